/* Finds the rows that pass some filters, in a given order, a batch at a time. */
#pragma once

#include "sql/row_filter.h"
#include "sql/sorter.h"

enum { MAX_FILTERS = 16 };

/* All zeros is ready for use. */
struct scan {
    /* The caller sets these before scan_start(). */
    struct row_filter filters[MAX_FILTERS];
    size_t filter_count;
    bool backwards;

    struct row_list candidates;                      /* not looked at yet */
    const struct row_filter *unchecked[MAX_FILTERS]; /* what a candidate may still fail */
    size_t unchecked_count;
    uint32_t batch_size;

    uint32_t *listed; /* the candidates, if neither a range nor an index holds them */
    struct sorter sorter;
    uint32_t batch[BLOCK_ROWS];
};

/* Narrows the table down by ordered columns and indexes. The rows then come in their own order. May raise. */
void scan_start(struct scan *scan, const struct table *table);

/* A stable sort of the rows to come: for several columns, start with the last. May raise. */
void scan_sort(struct scan *scan, const struct column *column, bool descending);

/* After scan_sort() by these columns: keeps the first of the rows that agree in them all. */
void scan_drop_repeats(struct scan *scan, const struct column *const *columns, size_t count);

/* The next rows, valid until the next call; none at the end. */
struct row_list scan_next(struct scan *scan);

void scan_free(struct scan *scan);
