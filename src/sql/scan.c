#include "sql/scan.h"

#include "base/sort.h"
#include "sql/column_index.h"

/* Batches start small and double, so that LIMIT and EXISTS pay only for what they read. */
enum { FIRST_BATCH_ROWS = 16 };

/* Checking this few rows is faster than another look-up. */
enum { FEW_ROWS = 8 };

/* Merging the rows of an IN's keys beats a scan only if they are fewer by this factor. */
enum { MERGE_COST = 16 };

/* How many of the list's rows are below `row`. */
static uint32_t rows_below(struct row_list list, uint32_t row)
{
    uint32_t low = 0, high = list.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (row_list_get(list, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The part of a rising list that lies in a range. */
static struct row_list clip(struct row_list list, struct row_list range)
{
    uint32_t end = range.first + range.count;
    if (list.count == 0 || (row_list_get(list, 0) >= range.first && row_list_get(list, list.count - 1) < end))
        return list;
    uint32_t first = rows_below(list, range.first);
    return row_list_part(list, first, rows_below(list, end) - first);
}

static void take_list(struct scan *scan, uint32_t *rows, uint32_t count)
{
    free(scan->listed);
    scan->listed = rows;
    scan->candidates = (struct row_list){rows, 0, count};
}

static bool narrow_to_key(struct scan *scan, const struct row_filter *filter, struct row_list range)
{
    struct row_list found = clip(column_index_find(filter->column, filter->low), range);
    if (found.count >= scan->candidates.count)
        return false;
    scan->candidates = found;
    return true;
}

static bool narrow_to_list(struct scan *scan, const struct row_filter *filter, struct row_list range)
{
    uint64_t total = 0;
    vector_each(key, &filter->list)
        total += clip(column_index_find(filter->column, *key), range).count;
    if (total * MERGE_COST > scan->candidates.count)
        return false;
    take_list(scan, NEW_ARRAY(uint32_t, total + 1), (uint32_t)total);
    uint32_t *next = scan->listed;
    vector_each(key, &filter->list) {
        struct row_list found = clip(column_index_find(filter->column, *key), range);
        for (uint32_t i = 0; i < found.count; i++)
            *next++ = row_list_get(found, i);
    }
    qsort(scan->listed, total, sizeof(*next), compare_u32);
    return true;
}

/* Takes the candidates from the index that gives the fewest. Its filter then needs no checking. */
static void narrow_by_indexes(struct scan *scan)
{
    struct row_list range = scan->candidates;
    size_t best = MAX_FILTERS;
    for (size_t i = 0; i < scan->unchecked_count && scan->candidates.count > FEW_ROWS; i++) {
        const struct row_filter *filter = scan->unchecked[i];
        bool one_key = row_filter_is_range(filter) && filter->low == filter->high;
        if ((one_key || filter->has_list) &&
            column_index_prepare(filter->column, &scan->sorter, scan->candidates.count) &&
            (one_key ? narrow_to_key(scan, filter, range) : narrow_to_list(scan, filter, range)))
            best = i;
    }
    if (best < MAX_FILTERS)
        scan->unchecked[best] = scan->unchecked[--scan->unchecked_count];
}

void scan_start(struct scan *scan, const struct table *table)
{
    scan->candidates = (struct row_list){NULL, 0, table->row_count};
    scan->unchecked_count = 0;
    scan->batch_size = FIRST_BATCH_ROWS;
    for (size_t i = 0; i < scan->filter_count; i++) {
        const struct row_filter *filter = &scan->filters[i];
        if (row_filter_is_range(filter) && filter->low > filter->high)
            scan->candidates.count = 0;
        else if (row_filter_is_range(filter) && column_is_ordered(filter->column))
            scan->candidates = clip(scan->candidates, column_range(filter->column, filter->low, filter->high));
        else
            scan->unchecked[scan->unchecked_count++] = filter;
    }
    narrow_by_indexes(scan);
}

/* Takes candidates from the front or the back. Those of a range stay within one block. */
static struct row_list take_candidates(struct scan *scan)
{
    struct row_list *left = &scan->candidates;
    uint32_t count = (uint32_t)min_u64(left->count, scan->batch_size);
    scan->batch_size = (uint32_t)min_u64(scan->batch_size * 2, BLOCK_ROWS);
    if (!left->rows) {
        uint32_t last = left->first + left->count - 1;
        count =
            (uint32_t)min_u64(count, scan->backwards ? last % BLOCK_ROWS + 1 : BLOCK_ROWS - left->first % BLOCK_ROWS);
    }
    struct row_list taken = row_list_part(*left, scan->backwards ? left->count - count : 0, count);
    *left = row_list_part(*left, scan->backwards ? 0 : count, left->count - count);
    return taken;
}

static struct row_list check(struct scan *scan, struct row_list rows)
{
    for (size_t i = 0; !rows.rows && i < scan->unchecked_count; i++) {
        if (row_filter_rejects_block(scan->unchecked[i], rows.first))
            return (struct row_list){0};
    }
    for (size_t i = 0; rows.count && i < scan->unchecked_count; i++) {
        uint32_t kept = row_filter_apply(scan->unchecked[i], rows, scan->batch);
        if (kept < rows.count)
            rows = (struct row_list){scan->batch, 0, kept};
    }
    return rows;
}

static struct row_list reverse(struct scan *scan, struct row_list rows)
{
    for (uint32_t front = 0; front < (rows.count + 1) / 2; front++) {
        uint32_t back = rows.count - 1 - front, first = row_list_get(rows, front);
        scan->batch[front] = row_list_get(rows, back);
        scan->batch[back] = first;
    }
    return (struct row_list){scan->batch, 0, rows.count};
}

struct row_list scan_next(struct scan *scan)
{
    while (scan->candidates.count) {
        struct row_list rows = check(scan, take_candidates(scan));
        if (rows.count)
            return scan->backwards ? reverse(scan, rows) : rows;
    }
    return (struct row_list){0};
}

/* Leaves only candidates that pass, in the order that they would have come. */
static void check_all(struct scan *scan)
{
    uint32_t *passed = memory_resize(NULL, scan->candidates.count, sizeof(*passed)), count = 0;
    for (struct row_list rows; (rows = scan_next(scan)).count;) {
        for (uint32_t i = 0; i < rows.count; i++)
            passed[count++] = row_list_get(rows, i);
    }
    take_list(scan, passed, count);
    scan->unchecked_count = 0;
    scan->backwards = false;
}

void scan_sort(struct scan *scan, const struct column *column, bool descending)
{
    if (scan->candidates.count > 1 && (scan->unchecked_count || scan->backwards))
        check_all(scan);
    if (scan->candidates.count <= 1)
        return;
    enum sort_order order = descending ? SORT_DESCENDING : SORT_ASCENDING;
    take_list(scan, sorter_sort(&scan->sorter, column, order, scan->candidates), scan->candidates.count);
}

void scan_drop_repeats(struct scan *scan, const struct column *const *columns, size_t count)
{
    struct row_list rows = scan->candidates;
    if (rows.count <= 1)
        return;
    uint32_t kept = 1;
    /* Each batch starts with the last row of the one before. */
    for (uint32_t first = 0; first + 1 < rows.count; first += BLOCK_ROWS - 1) {
        struct row_list batch = row_list_batch(rows, first);
        bool differs[BLOCK_ROWS] = {0};
        for (size_t column = 0; column < count; column++) {
            int64_t keys[BLOCK_ROWS];
            column_read_keys(columns[column], batch, keys);
            for (uint32_t i = 1; i < batch.count; i++)
                differs[i] |= keys[i] != keys[i - 1];
        }
        for (uint32_t i = 1; i < batch.count; i++) {
            if (differs[i])
                scan->listed[kept++] = row_list_get(batch, i);
        }
    }
    scan->candidates.count = kept;
}

void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < MAX_FILTERS; i++)
        row_filter_free(&scan->filters[i]);
    free(scan->listed);
    sorter_free(&scan->sorter);
}
