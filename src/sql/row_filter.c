#include "sql/row_filter.h"

#include "base/sort.h"
#include "sql/pattern.h"
#include "sql/vtab.h"

#define LEAST_KEY (CELL_NULL + 1)

/* SQLite refuses a very long one. */
enum { MAX_PATTERN_BYTES = 1000 };

bool row_filter_takes_pattern(sqlite3_value *literal)
{
    return literal && sqlite3_value_type(literal) == SQLITE_TEXT && sqlite3_value_bytes(literal) <= MAX_PATTERN_BYTES;
}

bool row_filter_supports(const struct column *column, int op)
{
    switch (op) {
    case CONSTRAINT_IN:
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_NE:
    case SQLITE_INDEX_CONSTRAINT_IS:
    case SQLITE_INDEX_CONSTRAINT_ISNOT:
    case SQLITE_INDEX_CONSTRAINT_ISNULL:
    case SQLITE_INDEX_CONSTRAINT_ISNOTNULL:
        return true;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return column->type != COLUMN_STRING;
    case SQLITE_INDEX_CONSTRAINT_LIKE:
    case SQLITE_INDEX_CONSTRAINT_GLOB:
        return column->type == COLUMN_STRING;
    default:
        return false;
    }
}

bool row_filter_is_exact(const struct column *column, int op, sqlite3_value *literal)
{
    if (column->type != COLUMN_STRING)
        return true;
    /* SQLite does not tell the collation of an inequality. */
    if (op == SQLITE_INDEX_CONSTRAINT_NE || op == SQLITE_INDEX_CONSTRAINT_ISNOT)
        return false;
    if (op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS)
        return literal && sqlite3_value_type(literal) == SQLITE_TEXT;
    return true;
}

/* Where a value lies among the keys: on `key`, or between it and the one before (-1) or after (1). */
struct place {
    int64_t key;
    int side;
};

static const struct place above_all = {INT64_MAX, 1}, below_all = {LEAST_KEY, -1};

static struct place place_among_integers(struct number number)
{
    if (number.type == SQLITE_INTEGER)
        return number.integer == CELL_NULL ? below_all : (struct place){number.integer, 0};
    if (fabs(number.real) >= 0x1p63)
        return number.real > 0 ? above_all : below_all;
    return (struct place){(int64_t)floor(number.real), number.real != floor(number.real)};
}

static struct place place_among_reals(struct number number)
{
    if (number.type == SQLITE_FLOAT)
        return (struct place){key_from_real(number.real), 0};
    /* A large integer may lie between two reals. */
    double nearest = (double)number.integer;
    int side = nearest >= 0x1p63 || number.integer < (int64_t)nearest ? -1 : number.integer > (int64_t)nearest;
    return (struct place){key_from_real(nearest), side};
}

/* For a value that is not NULL. */
static struct place place_of(const struct column *column, sqlite3_value *value)
{
    if (column->type == COLUMN_STRING) {
        bool is_text = sqlite3_value_type(value) == SQLITE_TEXT;
        string_id id = is_text ? string_pool_find(column->store->strings, vtab_text(value)) : STRING_NONE;
        return id == STRING_NONE ? above_all : (struct place){id, 0};
    }
    struct number number = vtab_number(value);
    if (number.type != SQLITE_INTEGER && number.type != SQLITE_FLOAT)
        return above_all;
    return column->type == COLUMN_REAL ? place_among_reals(number) : place_among_integers(number);
}

static void keep_range(struct row_filter *filter, int64_t low, int64_t high)
{
    filter->low = low;
    filter->high = high;
}

/* The filter keeps nothing so far. */
static void keep_compared(struct row_filter *filter, int op, struct place place)
{
    if (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE) {
        bool past = place.side > 0 || (place.side == 0 && op == SQLITE_INDEX_CONSTRAINT_GT);
        if (!past || place.key < INT64_MAX)
            keep_range(filter, place.key + past, INT64_MAX);
    } else if (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE) {
        bool before = place.side < 0 || (place.side == 0 && op == SQLITE_INDEX_CONSTRAINT_LT);
        keep_range(filter, LEAST_KEY, place.key - before);
    } else {
        if (place.side == 0)
            keep_range(filter, place.key, place.key);
        filter->inverted = op == SQLITE_INDEX_CONSTRAINT_NE || op == SQLITE_INDEX_CONSTRAINT_ISNOT;
    }
}

static bool is_number_against_text(const struct column *column, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    return column->type == COLUMN_STRING && (type == SQLITE_INTEGER || type == SQLITE_FLOAT);
}

static void add_member(struct row_filter *filter, int64_t key)
{
    if (map_get(&filter->members, (uint64_t)key, 0) != MAP_MISSING)
        return;
    map_put(&filter->members, (uint64_t)key, 0, 0);
    vector_push(&filter->list, key);
    keep_range(filter, min_i64(filter->low, key), max_i64(filter->high, key));
}

/* SQLite has made text of a list's numbers, unless they come from a column. Then text is compared as a number. */
static void add_texts_of_numbers(struct row_filter *filter)
{
    struct string_pool *strings = filter->column->store->strings;
    vector_sort(&filter->numbers, compare_reals);
    for (string_id id = 1, end = (string_id)string_pool_count(strings); id < end; id++) {
        double real;
        if (str_to_real(string_pool_get(strings, id), &real) && !isnan(real) &&
            bsearch(&real, filter->numbers.items, filter->numbers.count, sizeof(real), compare_reals))
            add_member(filter, id);
    }
}

static void keep_listed(struct row_filter *filter, sqlite3_value *list)
{
    filter->has_list = true;
    filter->list.count = filter->numbers.count = 0;
    map_free(&filter->members);
    sqlite3_value *value;
    int status = sqlite3_vtab_in_first(list, &value);
    for (; status == SQLITE_OK; status = sqlite3_vtab_in_next(list, &value)) {
        struct place place = place_of(filter->column, value);
        if (place.side == 0)
            add_member(filter, place.key);
        else if (is_number_against_text(filter->column, value))
            vector_push(&filter->numbers, sqlite3_value_double(value));
    }
    if (status != SQLITE_DONE)
        error_raise("%s", sqlite3_errstr(status));
    if (filter->numbers.count)
        add_texts_of_numbers(filter);
}

static void keep_matching(struct row_filter *filter, int op, struct str text)
{
    vector_reserve(&filter->pattern, text.size + 1);
    memcpy(filter->pattern.items, text.data, text.size + 1);
    filter->pattern_op = op;
    keep_range(filter, LEAST_KEY, INT64_MAX);
}

void row_filter_set(struct row_filter *filter, struct column *column, int op, sqlite3_value *value)
{
    filter->column = column;
    filter->inverted = filter->keeps_null = filter->has_list = false;
    filter->pattern_op = 0;
    keep_range(filter, INT64_MAX, LEAST_KEY);
    if (op == CONSTRAINT_IN) {
        keep_listed(filter, value);
    } else if (row_filter_is_pattern(op)) {
        keep_matching(filter, op, vtab_text(value));
    } else if (op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL ||
               sqlite3_value_type(value) == SQLITE_NULL) {
        filter->keeps_null = op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_IS;
        if (op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL || op == SQLITE_INDEX_CONSTRAINT_ISNOT)
            keep_range(filter, LEAST_KEY, INT64_MAX);
    } else {
        filter->keeps_null = op == SQLITE_INDEX_CONSTRAINT_ISNOT;
        /* Which of the two is converted depends on where the number came from, which only SQLite knows. */
        if (is_number_against_text(column, value))
            keep_range(filter, LEAST_KEY, INT64_MAX);
        else
            keep_compared(filter, op, place_of(column, value));
    }
}

void row_filter_free(struct row_filter *filter)
{
    vector_free(&filter->list);
    vector_free(&filter->numbers);
    map_free(&filter->members);
    vector_free(&filter->pattern);
}

bool row_filter_rejects_block(const struct row_filter *filter, uint32_t row)
{
    const struct column *column = filter->column;
    if (filter->inverted || filter->keeps_null || column->type == COLUMN_REAL || column->type == COLUMN_ROW_ID ||
        row >= column->table->packed_rows)
        return false;
    const struct block *block = table_block(column->table, column->stored, row);
    if (block->bits == 64)
        return false;
    return filter->high < block->base ||
           (filter->low > block->base && (uint64_t)filter->low - (uint64_t)block->base > block_reach(block));
}

WITH_AVX2_CLONE static void test_range(const struct row_filter *filter, const int64_t *restrict keys, size_t count,
                                       uint32_t *restrict passes)
{
    int64_t low = filter->low, high = filter->high;
    uint32_t inverted = filter->inverted, keeps_null = filter->keeps_null;
    for (size_t i = 0; i < count; i++) {
        uint32_t inside = (keys[i] >= low) & (keys[i] <= high), is_null = keys[i] == CELL_NULL;
        passes[i] = (is_null & keeps_null) | ((is_null ^ 1) & (inside ^ inverted));
    }
}

WITH_AVX2_CLONE static void test_short_list(const struct row_filter *filter, const int64_t *restrict keys, size_t count,
                                            uint32_t *restrict passes)
{
    memset(passes, 0, count * sizeof(*passes));
    for (size_t member = 0; member < filter->list.count; member++) {
        int64_t key = filter->list.items[member];
        for (size_t i = 0; i < count; i++)
            passes[i] |= keys[i] == key;
    }
}

/* May change the keys. */
static void test_keys(const struct row_filter *filter, int64_t *keys, size_t count, uint32_t *passes)
{
    enum { SHORT_LIST = 12 };
    if (filter->pattern_op) {
        pattern_match(filter->pattern.items, filter->pattern_op == SQLITE_INDEX_CONSTRAINT_GLOB,
                      filter->column->store->strings, keys, count);
        for (size_t i = 0; i < count; i++)
            passes[i] = keys[i] == 1;
        return;
    }
    if (filter->has_list && filter->list.count <= SHORT_LIST) {
        test_short_list(filter, keys, count, passes);
        return;
    }
    test_range(filter, keys, count, passes);
    for (size_t i = 0; filter->has_list && i < count; i++)
        passes[i] = passes[i] && map_get(&filter->members, (uint64_t)keys[i], 0) != MAP_MISSING;
}

/* A search for one value keeps few rows, so most runs of this many can be passed over. */
enum { RUN = 16 };

static bool none_pass(const uint32_t passes[RUN])
{
    uint32_t any = 0;
    for (size_t i = 0; i < RUN; i++)
        any |= passes[i];
    return !any;
}

uint32_t row_filter_apply(const struct row_filter *filter, struct row_list rows, uint32_t *kept)
{
    assert(rows.count <= BLOCK_ROWS);
    int64_t keys[BLOCK_ROWS];
    uint32_t passes[BLOCK_ROWS], count = 0;
    column_read_keys(filter->column, rows, keys);
    test_keys(filter, keys, rows.count, passes);
    for (uint32_t first = 0; first < rows.count; first += RUN) {
        uint32_t end = (uint32_t)min_u64(first + RUN, rows.count);
        if (end - first == RUN && none_pass(passes + first))
            continue;
        for (uint32_t i = first; i < end; i++) {
            kept[count] = row_list_get(rows, i);
            count += passes[i];
        }
    }
    return count;
}

double row_filter_selectivity(const struct row_filter *filter)
{
    int64_t keys[SAMPLE_ROWS];
    uint32_t passes[SAMPLE_ROWS], passed = 0;
    size_t count = column_sample(filter->column, keys);
    test_keys(filter, keys, count, passes);
    for (size_t i = 0; i < count; i++)
        passed += passes[i];
    return (passed + 0.25) / ((double)count + 0.25);
}
