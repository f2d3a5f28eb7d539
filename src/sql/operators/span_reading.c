/* Reads one side of a span join, and deals its rows out to their partitions. */
#include "sql/direct_scan.h"
#include "sql/operators/span_input.h"
#include "sql/vtab.h"

/* The columns of a side's statement. `ts` stands in for a `dur` or partition that it lacks. */
enum { READ_TS, READ_DUR, READ_PARTITION, READ_CELLS };

struct reading {
    struct span_input *input;
    int side;
    struct direct_scan scan;
    size_t column_count;
    VECTOR(struct span_value) values; /* row after row */
};

static struct span_value value_from_real(double real)
{
    return (struct span_value){SQLITE_FLOAT, (int64_t)load_u64(&real)};
}

static struct span_value value_from_sqlite(struct span_input *input, sqlite3_value *value, bool as_integer)
{
    int type = as_integer ? SQLITE_INTEGER : sqlite3_value_type(value);
    if (type == SQLITE_INTEGER)
        return (struct span_value){type, sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT)
        return value_from_real(sqlite3_value_double(value));
    if (type == SQLITE_NULL)
        return (struct span_value){type};
    return (struct span_value){type, string_cache_intern(input->strings, vtab_text(value))};
}

static ALWAYS_INLINE struct span_value value_at(struct span_input *input, const struct values *values, size_t index)
{
    if (values_is_null(values, index))
        return (struct span_value){SQLITE_NULL};
    int64_t cell = values->cells[index];
    if (values->type == SQLITE_TEXT)
        cell = string_cache_intern(input->strings, string_pool_get(values->strings, (string_id)cell));
    return (struct span_value){values->type, cell};
}

/* NULL for a row whose partition is NULL, which joins nothing. */
static ALWAYS_INLINE span_list *find_list(const struct reading *reading, struct span_value value)
{
    struct span_input *input = reading->input;
    const struct span_side *side = &input->join->sides[reading->side];
    if (!side->partition)
        return &input->sides[reading->side].all;
    if (unlikely(value.type != SQLITE_INTEGER && value.type != SQLITE_TEXT)) {
        if (value.type == SQLITE_NULL)
            return NULL;
        double real = span_value_real(value);
        if (value.type != SQLITE_FLOAT || fabs(real) >= 0x1p63 || real != floor(real))
            error_raise("the partition %s of %s must hold integers or text", side->partition, side->table);
        value = (struct span_value){SQLITE_INTEGER, (int64_t)real};
    }
    uint32_t index = map_get(&input->partition_of, (uint64_t)value.type, (uint64_t)value.cell);
    if (unlikely(index == MAP_MISSING)) {
        index = (uint32_t)input->partitions.count;
        vector_push(&input->partitions, {value, value.type == SQLITE_TEXT ? span_input_bytes(input, value) : STR("")});
        map_put(&input->partition_of, (uint64_t)value.type, (uint64_t)value.cell, index);
    }
    return &input->partitions.items[index].spans[reading->side];
}

/* As in Perfetto, a `ts` or `dur` that is NULL counts as 0. */
static ALWAYS_INLINE void add_span(const struct reading *reading, const struct span_value *values)
{
    span_list *list = find_list(reading, values[READ_PARTITION]);
    if (!list)
        return;
    const struct span_layout *layout = &reading->input->sides[reading->side];
    vector_reserve(list, layout->words);
    struct span *span = (struct span *)(list->items + list->count);
    list->count += layout->words;
    span->ts = values[READ_TS].cell;
    span->dur = reading->input->join->sides[reading->side].has_dur ? values[READ_DUR].cell : 0;
    if (span->ts > 0)
        span->dur = min_i64(span->dur, INT64_MAX - span->ts);
    uint8_t *types = (uint8_t *)(span->cells + layout->cell_count);
    for (unsigned i = 0; i < layout->cell_count; i++) {
        span->cells[i] = values[READ_CELLS + i].cell;
        types[i] = (uint8_t)values[READ_CELLS + i].type;
    }
}

static int64_t integer_from(const struct reading *reading, struct span_value value)
{
    if (value.type == SQLITE_FLOAT) {
        double real = span_value_real(value);
        return real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
    }
    return value.type == SQLITE_TEXT ? strtoll(span_input_bytes(reading->input, value).data, NULL, 10) : value.cell;
}

/* The values hold SQLite's row, which the batch follows. */
static void add_batch(struct reading *reading)
{
    const struct direct_scan *scan = &reading->scan;
    size_t width = reading->column_count;
    vector_reserve(&reading->values, width * (scan->count + 1));
    struct span_value *rows = reading->values.items + width;
    for (size_t column = 0; column < width; column++) {
        const struct values *values = direct_scan_column(scan, column);
        for (uint32_t i = 0; i < scan->count; i++)
            rows[i * width + column] =
                values ? value_at(reading->input, values, scan->rows[i]) : reading->values.items[column];
        for (uint32_t i = 0; column <= READ_DUR && values && values->type != SQLITE_INTEGER && i < scan->count; i++)
            rows[i * width + column].cell = integer_from(reading, rows[i * width + column]);
    }
    for (uint32_t i = 0; i < scan->count; i++)
        add_span(reading, rows + i * width);
}

static bool read_rows(void *context, struct error *error)
{
    struct reading *reading = context;
    sqlite3_stmt *statement = reading->scan.statement;
    reading->column_count = (size_t)sqlite3_column_count(statement);
    vector_reserve(&reading->values, reading->column_count);
    int status = SQLITE_DONE;
    while (!reading->scan.has_ended && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (size_t i = 0; i < reading->column_count; i++) {
            sqlite3_value *value = sqlite3_column_value(statement, (int)i);
            reading->values.items[i] = value_from_sqlite(reading->input, value, i <= READ_DUR);
        }
        add_span(reading, reading->values.items);
        if (direct_scan_take(&reading->scan))
            add_batch(reading);
    }
    return status == SQLITE_DONE || reading->scan.has_ended || sql_session_fail(reading->input->session, error);
}

/* Chooses the side's cells, and returns the SQL that reads them. It asks for no order, which SQLite is slow to make. */
static char *lay_out(struct span_input *input, int side, uint64_t used, const char *conditions)
{
    const struct span_side *source = &input->join->sides[side];
    struct span_layout *layout = &input->sides[side];
    sqlite3_str *sql = sqlite3_str_new(input->session->db);
    sqlite3_str_appendf(sql, "SELECT side.ts, %s, ", source->has_dur ? "side.dur" : "side.ts");
    sqlite3_str_appendf(sql, "side.\"%w\"", source->partition ? source->partition : "ts");
    for (size_t i = 0; i < input->join->columns.count; i++) {
        const struct span_column *column = &input->join->columns.items[i];
        if (column->side == side && used >> min_u64(i, 63) & 1) {
            input->cell_of.items[i] = layout->cell_count++;
            sqlite3_str_appendf(sql, ", side.\"%w\"", column->name);
        }
    }
    layout->words = sizeof(struct span) / sizeof(int64_t) + layout->cell_count + (layout->cell_count + 7) / 8;
    sqlite3_str_appendf(sql, " FROM %s AS side WHERE 1%s", source->table, conditions);
    return sqlite3_str_finish(sql);
}

bool span_input_read_side(struct span_input *input, int side, uint64_t used, const char *conditions,
                          struct error *error)
{
    char *sql = lay_out(input, side, used, conditions);
    if (!sql)
        error_raise("out of memory");
    struct reading reading = {input, side, {input->session}};
    int status = sqlite3_prepare_v2(input->session->db, sql, -1, &reading.scan.statement, NULL);
    sqlite3_free(sql);
    bool read = status == SQLITE_OK ? error_guard(read_rows, &reading, error) : sql_session_fail(input->session, error);
    sqlite3_finalize(reading.scan.statement);
    direct_scan_free(&reading.scan);
    vector_free(&reading.values);
    return read;
}
