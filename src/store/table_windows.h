/*
 * Reads a table in the order of a column, on all cores, and without an index of every row. The column's range is cut
 * into windows of a few thousand rows, which any thread can load and sort within its cache.
 */
#pragma once

#include "base/workers.h"
#include "store/table.h"

/* Windows are in order, and rows with equal cells share one. All zeros is empty. */
struct table_windows {
    struct table *table;
    unsigned column;
    size_t count;
    VECTOR(int64_t) starts;             /* of each window but the first */
    VECTOR(struct row_runs) found;      /* by stretch of the table, while planning */
    VECTOR(struct row_run) runs;        /* by window, and then by row */
    VECTOR(uint32_t) run_ends;          /* by window */
    VECTOR(uint16_t) released_by_block; /* how many of its rows */
};

/* One window's rows, as they stand in the table. Reusable. All zeros is empty. */
struct window_rows {
    VECTOR(uint32_t) ids;
    VECTOR(int64_t) cells;
    uint32_t *order; /* indexes of them by the column, with ties as they stand */
};

void table_windows_plan(struct table_windows *windows, struct table *table, unsigned column, struct workers *workers);
void table_windows_free(struct table_windows *windows);

/* Loads the first `column_count` columns, among which is that of the order. Any thread may call it. */
void table_window_load(const struct table_windows *windows, size_t window, unsigned column_count,
                       struct window_rows *rows);
void window_rows_free(struct window_rows *rows);

static inline const int64_t *window_column(const struct window_rows *rows, unsigned column)
{
    return rows->cells.items + column * rows->ids.count;
}

/* Says that a window's rows will not be read again, so that the table shrinks. Others may be loading meanwhile. */
void table_window_release(struct table_windows *windows, size_t window);

/* A pool of up to `threads`, but no more than the table can keep busy. */
struct workers *table_windows_workers(const struct table *table, unsigned threads);

/* table_sort() for large tables. */
void table_sort_by_windows(struct table *table, unsigned column, unsigned threads);
