#include "sql/column_index.h"

/* What building an index costs, in scans of its column. */
enum { SCANS_PER_BUILD = 3 };

/* Keys are split evenly into buckets, so a look-up starts at or next to its answer. */
struct column_index {
    uint32_t *rows;   /* by key */
    uint32_t *starts; /* of each bucket in `rows`, and then the end */
    int64_t least, most;
    unsigned shift; /* from a key's distance above the least, to its bucket */
};

static int64_t key_at(const struct column *column, uint32_t position)
{
    int64_t key;
    column_read_keys(column, (struct row_list){column->index->rows, position, 1}, &key);
    return key;
}

/* The first position from `low` on whose key is above `key`, or `high`. */
static uint32_t upper_bound(const struct column *column, uint32_t low, uint32_t high, int64_t key)
{
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (key_at(column, middle) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t bucket_of(const struct column_index *index, int64_t key)
{
    return ((uint64_t)key - (uint64_t)index->least) >> index->shift;
}

static void build(struct column *column, struct sorter *sorter)
{
    uint32_t count = column->table->row_count;
    column_index_free(column); /* An earlier try may have run out of memory. */
    struct column_index *index = column->index = NEW(struct column_index);
    index->rows = sorter_sort(sorter, column, SORT_BY_KEY, (struct row_list){NULL, 0, count});
    uint32_t nulls = upper_bound(column, 0, count, CELL_NULL);
    if (nulls < count) {
        index->least = key_at(column, nulls);
        index->most = key_at(column, count - 1);
    }
    while (bucket_of(index, index->most) > count)
        index->shift++;

    size_t buckets = bucket_of(index, index->most) + 1;
    uint32_t *starts = index->starts = NEW_ARRAY(uint32_t, buckets + 1);
    if (sorter->counts.count && !index->shift && nulls < count) {
        starts[0] = nulls;
        for (size_t bucket = 0; bucket < buckets; bucket++)
            starts[bucket + 1] = sorter_end_of(sorter, index->least + (int64_t)bucket);
        return;
    }
    for (uint32_t first = 0; first < count; first += BLOCK_ROWS) {
        int64_t keys[BLOCK_ROWS];
        struct row_list batch = row_list_batch((struct row_list){NULL, 0, count}, first);
        column_read_keys(column, batch, keys);
        for (uint32_t i = 0; i < batch.count; i++)
            starts[keys[i] == CELL_NULL ? 0 : bucket_of(index, keys[i]) + 1]++;
    }
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
}

bool column_index_prepare(struct column *column, struct sorter *sorter, uint32_t rows)
{
    if (column_is_ordered(column) || (column->index && column->index->starts))
        return true;
    column->rows_searched += rows;
    if (column->rows_searched <= (uint64_t)SCANS_PER_BUILD * column->table->row_count)
        return false;
    build(column, sorter);
    return true;
}

struct row_list column_index_find(const struct column *column, int64_t key)
{
    if (column_is_ordered(column))
        return column_range(column, key, key);
    const struct column_index *index = column->index;
    if (key < index->least || key > index->most)
        return (struct row_list){0};
    uint32_t first = index->starts[bucket_of(index, key)], end = index->starts[bucket_of(index, key) + 1];
    if (index->shift) {
        first = upper_bound(column, first, end, key - 1);
        end = upper_bound(column, first, end, key);
    }
    return (struct row_list){index->rows, first, end - first};
}

void column_index_free(struct column *column)
{
    if (!column->index)
        return;
    free(column->index->rows);
    free(column->index->starts);
    free(column->index);
    column->index = NULL;
}
