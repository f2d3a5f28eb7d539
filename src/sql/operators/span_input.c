#include "sql/operators/span_input.h"

#include <inttypes.h>

#include "base/sort.h"
#include "sql/vtab.h"

/* The columns of a side's statement. */
enum { READ_TS, READ_DUR, READ_PARTITION, READ_CELLS };

struct reading {
    struct span_input *input;
    int side;
    sqlite3_stmt *statement;
};

static struct span_value keep_value(struct span_input *input, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER)
        return (struct span_value){type, sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT)
        return (struct span_value){type, (int64_t)load_u64(&(double){sqlite3_value_double(value)})};
    if (type == SQLITE_NULL)
        return (struct span_value){type};
    return (struct span_value){type, string_cache_intern(input->strings, vtab_text(value))};
}

/* NULL for a row whose partition is NULL, which joins nothing. */
static span_list *find_list(const struct reading *reading)
{
    struct span_input *input = reading->input;
    const struct span_side *side = &input->join->sides[reading->side];
    if (!side->partition)
        return &input->sides[reading->side].all;
    sqlite3_value *given = sqlite3_column_value(reading->statement, READ_PARTITION);
    struct span_value value = keep_value(input, given);
    if (unlikely(value.type != SQLITE_INTEGER && value.type != SQLITE_TEXT)) {
        if (value.type == SQLITE_NULL)
            return NULL;
        if (!vtab_integer(given, &value.cell))
            error_raise("the partition %s of %s must hold integers or text", side->partition, side->table);
        value.type = SQLITE_INTEGER;
    }
    uint32_t index = map_get(&input->partition_of, (uint64_t)value.type, (uint64_t)value.cell);
    if (unlikely(index == MAP_MISSING)) {
        index = (uint32_t)input->partitions.count;
        vector_push(&input->partitions, {value, value.type == SQLITE_TEXT ? span_input_bytes(input, value) : STR("")});
        map_put(&input->partition_of, (uint64_t)value.type, (uint64_t)value.cell, index);
    }
    return &input->partitions.items[index].spans[reading->side];
}

static void add_span(const struct reading *reading, span_list *list)
{
    const struct span_layout *layout = &reading->input->sides[reading->side];
    vector_reserve(list, layout->words);
    struct span *span = (struct span *)(list->items + list->count);
    list->count += layout->words;
    span->ts = sqlite3_value_int64(sqlite3_column_value(reading->statement, READ_TS));
    span->dur = sqlite3_value_int64(sqlite3_column_value(reading->statement, READ_DUR));
    if (span->ts > 0)
        span->dur = min_i64(span->dur, INT64_MAX - span->ts);
    uint8_t *types = (uint8_t *)(span->cells + layout->cell_count);
    for (unsigned i = 0; i < layout->cell_count; i++) {
        struct span_value value =
            keep_value(reading->input, sqlite3_column_value(reading->statement, READ_CELLS + (int)i));
        span->cells[i] = value.cell;
        types[i] = (uint8_t)value.type;
    }
}

static bool read_rows(void *context, struct error *error)
{
    const struct reading *reading = context;
    int status;
    while ((status = sqlite3_step(reading->statement)) == SQLITE_ROW) {
        span_list *list = find_list(reading);
        if (list)
            add_span(reading, list);
    }
    return status == SQLITE_DONE || sql_session_fail(reading->input->session, error);
}

/* Chooses the side's cells, and returns the SQL that reads them. It asks for no order, which SQLite is slow to make. */
static char *lay_out(struct span_input *input, int side, uint64_t used, const char *conditions)
{
    const struct span_side *source = &input->join->sides[side];
    struct span_layout *layout = &input->sides[side];
    sqlite3_str *sql = sqlite3_str_new(input->session->db);
    sqlite3_str_appendf(sql, "SELECT side.ts, %s, ", source->has_dur ? "side.dur" : "0");
    sqlite3_str_appendf(sql, source->partition ? "side.\"%w\"" : "0", source->partition);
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

static bool read_side(struct span_input *input, int side, uint64_t used, const char *conditions, struct error *error)
{
    char *sql = lay_out(input, side, used, conditions);
    if (!sql)
        error_raise("out of memory");
    struct reading reading = {input, side};
    int status = sqlite3_prepare_v2(input->session->db, sql, -1, &reading.statement, NULL);
    sqlite3_free(sql);
    bool read = status == SQLITE_OK ? error_guard(read_rows, &reading, error) : sql_session_fail(input->session, error);
    sqlite3_finalize(reading.statement);
    return read;
}

static bool is_in_order(const span_list *list, size_t words)
{
    for (size_t at = words; at < list->count; at += words) {
        if (list->items[at] < list->items[at - words])
            return false;
    }
    return true;
}

static void sort_spans(span_list *list, size_t words)
{
    size_t count = list->count / words;
    int64_t *sorted = memory_resize(NULL, list->count, sizeof(*sorted));
    for (size_t i = 0; i < count; i++)
        sorted[i] = list->items[i * words];
    uint32_t *order = sort_indexes(sorted, count);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * words, list->items + order[i] * words, words * sizeof(*sorted));
    free(order);
    free(list->items);
    *list = (span_list){sorted, list->count, list->count};
}

static void swap_with_next(int64_t *span, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        int64_t first = span[i];
        span[i] = span[words + i];
        span[words + i] = first;
    }
}

/* Says where the failure in `error` is. */
static bool fail_in(const struct span_side *side, const struct span_partition *partition, struct error *error)
{
    struct error place;
    if (!side->partition)
        error_set(&place, "in %s", side->table);
    else if (partition->value.type == SQLITE_TEXT)
        error_set(&place, "in %s, partition %s = '%.200s'", side->table, side->partition, partition->text.data);
    else
        error_set(&place, "in %s, partition %s = %" PRId64, side->table, side->partition, partition->value.cell);
    return error_prefix(error, place.message);
}

static bool put_in_order(span_list *list, size_t words, struct error *error)
{
    if (!is_in_order(list, words))
        sort_spans(list, words);
    for (size_t at = 0; at < list->count; at += words) {
        const struct span *span = (struct span *)(list->items + at);
        if (span->dur < -1)
            return error_set(error, "the span at ts %" PRId64 " has dur %" PRId64, span->ts, span->dur);
        const struct span *before = at ? (struct span *)(list->items + at - words) : NULL;
        if (!before || span->ts >= span_end(before))
            continue;
        if (span->ts != before->ts || !span_is_instant(span))
            return error_set(error, "the span at ts %" PRId64 " overlaps the one from %" PRId64 " to %" PRId64,
                             span->ts, before->ts, span_end(before));
        swap_with_next(list->items + at - words, words);
    }
    return true;
}

/* Spans that can be in no result are dropped, so they may overlap. */
static bool check_side(struct span_input *input, int side, struct error *error)
{
    const struct span_side *source = &input->join->sides[side];
    vector_each(partition, &input->partitions) {
        span_list *list = span_input_list(input, partition, side);
        if (!source->kept && span_input_list(input, partition, !side)->count == 0)
            list->count = 0;
        if (!put_in_order(list, input->sides[side].words, error))
            return fail_in(source, partition, error);
        if (!source->partition)
            break;
    }
    return true;
}

/* As SQLite would: numbers, and then text. */
static int compare_partitions(const void *left, const void *right)
{
    const struct span_partition *a = left, *b = right;
    if (a->value.type != b->value.type)
        return COMPARE(a->value.type, b->value.type);
    if (a->value.type == SQLITE_INTEGER)
        return COMPARE(a->value.cell, b->value.cell);
    int order = memcmp(a->text.data, b->text.data, min_u64(a->text.size, b->text.size));
    return order ? order : COMPARE(a->text.size, b->text.size);
}

bool span_input_read(struct span_input *input, uint64_t used, const char *const conditions[SIDES], struct error *error)
{
    input->strings = NEW(struct string_cache);
    input->strings->pool = string_pool_new();
    (void)vector_at(&input->cell_of, input->join->columns.count - 1);
    if (!span_is_partitioned(input->join))
        (void)vector_at(&input->partitions, 0);
    if (!read_side(input, LEFT, used, conditions[LEFT], error) ||
        !read_side(input, RIGHT, used, conditions[RIGHT], error))
        return false;
    map_free(&input->partition_of);
    vector_sort(&input->partitions, compare_partitions);
    return check_side(input, LEFT, error) && check_side(input, RIGHT, error);
}

void span_input_free(struct span_input *input)
{
    for (int side = 0; side < SIDES; side++) {
        vector_each(partition, &input->partitions)
            vector_free(&partition->spans[side]);
        vector_free(&input->sides[side].all);
    }
    vector_free(&input->partitions);
    vector_free(&input->cell_of);
    map_free(&input->partition_of);
    if (input->strings && input->strings->pool)
        string_pool_free(input->strings->pool);
    free(input->strings);
}
