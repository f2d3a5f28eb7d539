/* Reads one side of a span join, and deals its rows out to their partitions. */
#include "sql/direct_scan.h"
#include "sql/operators/span_input.h"
#include "sql/vtab.h"

/* The columns of a side's statement. `ts` stands in for a `dur` or partition that it lacks. */
enum { READ_TS, READ_DUR, READ_PARTITION, READ_CELLS };

#define NO_PARTITION UINT32_MAX

enum { RECENT_PARTITIONS = 64 };

struct reading {
    struct span_input *input;
    int side;
    struct direct_scan scan;
    size_t column_count;
    VECTOR(struct span_value) values; /* of SQLite's row */
    struct recent_partition {
        struct span_value value;
        uint32_t index;
    } recent[RECENT_PARTITIONS];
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

/* Its index, or NO_PARTITION for NULL, which joins nothing. */
static uint32_t find_partition(const struct reading *reading, struct span_value value)
{
    struct span_input *input = reading->input;
    const struct span_side *side = &input->join->sides[reading->side];
    if (unlikely(value.type != SQLITE_INTEGER && value.type != SQLITE_TEXT)) {
        if (value.type == SQLITE_NULL)
            return NO_PARTITION;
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
    return index;
}

static ALWAYS_INLINE span_list *find_list(struct reading *reading, struct span_value value)
{
    struct recent_partition *recent = &reading->recent[(uint64_t)value.cell % RECENT_PARTITIONS];
    if (unlikely(recent->value.cell != value.cell || recent->value.type != value.type))
        *recent = (struct recent_partition){value, find_partition(reading, value)};
    return recent->index == NO_PARTITION ? NULL : &reading->input->partitions.items[recent->index].spans[reading->side];
}

/* From the batch if there is one, or else as in SQLite's row. */
static ALWAYS_INLINE struct span_value value_of(const struct reading *reading, const struct values *batch,
                                                size_t column, size_t row)
{
    return batch ? value_at(reading->input, batch, row) : reading->values.items[column];
}

/* As in Perfetto, a `ts` or `dur` that is NULL counts as 0. */
static ALWAYS_INLINE int64_t time_of(const struct reading *reading, const struct values *batch, size_t column,
                                     size_t row)
{
    if (!batch)
        return reading->values.items[column].cell;
    return batch->cells[row] == CELL_NULL ? 0 : batch->cells[row];
}

static void add_spans(struct reading *reading, const struct values *const *batch, const uint16_t *rows, size_t count)
{
    const struct span_side *side = &reading->input->join->sides[reading->side];
    struct span_layout *layout = &reading->input->sides[reading->side];
    const struct values *starts = batch ? batch[READ_TS] : NULL, *lengths = batch ? batch[READ_DUR] : NULL;
    const struct values *partitions = batch ? batch[READ_PARTITION] : NULL;
    size_t words = layout->words, cell_count = layout->cell_count;
    bool has_dur = side->has_dur, is_partitioned = side->partition != NULL;
    for (const uint16_t *row = rows; row < rows + count; row++) {
        span_list *list =
            is_partitioned ? find_list(reading, value_of(reading, partitions, READ_PARTITION, *row)) : &layout->all;
        if (!list)
            continue;
        vector_reserve(list, words);
        struct span *span = (struct span *)(list->items + list->count);
        list->count += words;
        int64_t ts = time_of(reading, starts, READ_TS, *row);
        int64_t dur = has_dur ? time_of(reading, lengths, READ_DUR, *row) : 0;
        span->ts = ts;
        span->dur = ts > 0 ? min_i64(dur, INT64_MAX - ts) : dur;
        uint8_t *types = (uint8_t *)(span->cells + cell_count);
        for (size_t i = 0; i < cell_count; i++) {
            struct span_value value = value_of(reading, batch ? batch[READ_CELLS + i] : NULL, READ_CELLS + i, *row);
            span->cells[i] = value.cell;
            types[i] = (uint8_t)value.type;
        }
    }
}

/* SQLite converts any others. */
static bool has_integer_times(void *scan)
{
    const struct values *starts = direct_scan_column(scan, READ_TS), *lengths = direct_scan_column(scan, READ_DUR);
    return (!starts || starts->type == SQLITE_INTEGER) && (!lengths || lengths->type == SQLITE_INTEGER);
}

static void add_batch(struct reading *reading)
{
    const struct values *batch[MAX_LOOP_TERMS] = {0};
    for (size_t column = 0; column < reading->column_count; column++)
        batch[column] = direct_scan_column(&reading->scan, column);
    add_spans(reading, batch, reading->scan.rows, reading->scan.count);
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
        add_spans(reading, NULL, &(uint16_t){0}, 1);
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
    struct reading reading = {input, side, {input->session, .accepts = has_integer_times, .context = &reading.scan}};
    int status = sqlite3_prepare_v2(input->session->db, sql, -1, &reading.scan.statement, NULL);
    sqlite3_free(sql);
    bool read = status == SQLITE_OK ? error_guard(read_rows, &reading, error) : sql_session_fail(input->session, error);
    sqlite3_finalize(reading.scan.statement);
    direct_scan_free(&reading.scan);
    vector_free(&reading.values);
    return read;
}
