#include "sql/sorter.h"

#include "base/sort.h"

/* Up to this many different keys are sorted by counting. Their counters stay in the CPU's cache. */
enum { MAX_COUNTED_KEYS = 1 << 16 };

struct ranked_string {
    struct str text;
    string_id id;
};

/* One sort. A range's keys are read again for each pass, which is cheaper than touching fresh memory to hold them. */
struct sort {
    struct sorter *sorter;
    const struct column *column;
    struct row_list rows;
    bool ranked, descending;
    int64_t least, most; /* of the keys that are not NULL */
    const int64_t *held; /* the keys of listed rows */
};

/* `rows` is a part of the sort's. */
static void read_stored_keys(const struct sort *sort, struct row_list rows, int64_t *keys)
{
    if (!sort->held)
        column_read_keys(sort->column, rows, keys);
    else if (keys != sort->held)
        memcpy(keys, sort->held + (rows.first - sort->rows.first), rows.count * sizeof(*keys));
}

static int compare_strings(const void *left, const void *right)
{
    return str_compare(((const struct ranked_string *)left)->text, ((const struct ranked_string *)right)->text);
}

/* Gives each string in the rows its place, from 1, in `ranks`. */
static void rank_strings(const struct sort *sort)
{
    struct sorter *sorter = sort->sorter;
    const struct column *column = sort->column;
    struct row_list rows = sort->rows;
    vector_each(string, &sorter->strings)
        sorter->ranks.items[string->id] = 0;
    sorter->strings.count = 0;
    (void)vector_at(&sorter->ranks, string_pool_count(column->store->strings));
    uint32_t *ranks = sorter->ranks.items;
    for (uint32_t at = 0; at < rows.count; at += BLOCK_ROWS) {
        int64_t cells[BLOCK_ROWS];
        struct row_list batch = row_list_batch(rows, at);
        read_stored_keys(sort, batch, cells);
        for (uint32_t i = 0; i < batch.count; i++) {
            string_id id = cell_string(cells[i]);
            if (unlikely(!ranks[id] && id != STRING_NONE)) {
                vector_push(&sorter->strings, {store_text(column->store, id), id});
                ranks[id] = 1;
            }
        }
    }
    vector_sort(&sorter->strings, compare_strings);
    for (size_t i = 0; i < sorter->strings.count; i++)
        ranks[sorter->strings.items[i].id] = (uint32_t)i + 1;
}

WITH_AVX2_CLONE static void widen_extent(struct sort *sort, const int64_t *keys, size_t count)
{
    /* Taking 1 away turns NULL into the largest number. */
    int64_t below = sort->least - 1, most = sort->most;
    for (size_t i = 0; i < count; i++) {
        below = min_i64(below, (int64_t)((uint64_t)keys[i] - 1));
        most = max_i64(most, keys[i]);
    }
    sort->least = below + 1;
    sort->most = most;
}

static void measure(struct sort *sort)
{
    if (sort->ranked) {
        rank_strings(sort);
        sort->least = 1;
        sort->most = (int64_t)sort->sorter->strings.count;
        return;
    }
    sort->least = INT64_MAX;
    sort->most = CELL_NULL;
    for (uint32_t at = 0; at < sort->rows.count; at += BLOCK_ROWS) {
        int64_t keys[BLOCK_ROWS];
        struct row_list batch = row_list_batch(sort->rows, at);
        read_stored_keys(sort, batch, keys);
        widen_extent(sort, keys, batch.count);
    }
    sort->most = max_i64(sort->most, sort->least);
}

/* Reads keys that rise in the order wanted, and lie from `least` - 1 to `most`. */
WITH_AVX2_CLONE static void read_keys(const struct sort *sort, struct row_list rows, int64_t *keys)
{
    int64_t null = sort->least - 1;
    read_stored_keys(sort, rows, keys);
    if (sort->ranked) {
        const uint32_t *ranks = sort->sorter->ranks.items;
        for (size_t i = 0; i < rows.count; i++)
            keys[i] = ranks[cell_string(keys[i])];
    } else {
        for (size_t i = 0; i < rows.count; i++)
            keys[i] = max_i64(keys[i], null);
    }
    uint64_t mirror = (uint64_t)null + (uint64_t)sort->most;
    for (size_t i = 0; sort->descending && i < rows.count; i++)
        keys[i] = (int64_t)(mirror - (uint64_t)keys[i]);
}

static uint32_t *sort_by_counting(const struct sort *sort, size_t key_count)
{
    struct sorter *sorter = sort->sorter;
    sorter->counts.count = 0;
    (void)vector_at(&sorter->counts, key_count);
    uint32_t *starts = sorter->counts.items, *sorted = memory_resize(NULL, sort->rows.count, sizeof(*sorted));
    int64_t keys[BLOCK_ROWS], base = sorter->counted_from = sort->least - 1;
    for (uint32_t at = 0; at < sort->rows.count; at += BLOCK_ROWS) {
        struct row_list batch = row_list_batch(sort->rows, at);
        read_keys(sort, batch, keys);
        for (uint32_t i = 0; i < batch.count; i++)
            starts[keys[i] - base + 1]++;
    }
    for (size_t key = 1; key < key_count; key++)
        starts[key] += starts[key - 1];
    for (uint32_t at = 0; at < sort->rows.count; at += BLOCK_ROWS) {
        struct row_list batch = row_list_batch(sort->rows, at);
        read_keys(sort, batch, keys);
        for (uint32_t i = 0; i < batch.count; i++)
            sorted[starts[keys[i] - base]++] = row_list_get(batch, i);
    }
    return sorted;
}

static uint32_t *sort_by_digits(const struct sort *sort)
{
    struct sorter *sorter = sort->sorter;
    sorter->counts.count = 0;
    vector_reserve(&sorter->keys, sort->rows.count + 1);
    read_keys(sort, sort->rows, sorter->keys.items);
    uint32_t *sorted = sort_indexes(sorter->keys.items, sort->rows.count);
    vector_free(&sorter->keys);
    for (uint32_t i = 0; i < sort->rows.count; i++)
        sorted[i] = row_list_get(sort->rows, sorted[i]);
    return sorted;
}

uint32_t *sorter_sort(struct sorter *sorter, const struct column *column, enum sort_order order, struct row_list rows)
{
    struct sort sort = {sorter, column, rows, column->type == COLUMN_STRING && order != SORT_BY_KEY,
                        order == SORT_DESCENDING};
    if (rows.rows) {
        vector_reserve(&sorter->keys, rows.count + 1);
        column_read_keys(column, rows, sorter->keys.items);
        sort.held = sorter->keys.items;
    }
    measure(&sort);
    uint64_t span = (uint64_t)sort.most - (uint64_t)(sort.least - 1);
    return span < MAX_COUNTED_KEYS ? sort_by_counting(&sort, span + 1) : sort_by_digits(&sort);
}

void sorter_free(struct sorter *sorter)
{
    vector_free(&sorter->keys);
    vector_free(&sorter->counts);
    vector_free(&sorter->strings);
    vector_free(&sorter->ranks);
}
