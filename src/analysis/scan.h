/* Reads a few columns of a table, a block at a time. */
#pragma once

#include "store/table.h"

enum { SCAN_MAX_COLUMNS = 4 };

/* Start with {table, column_count, {columns}}. cells[c][i] is then columns[c] of row `first + i`. */
struct scan {
    const struct table *table;
    unsigned column_count, columns[SCAN_MAX_COLUMNS];
    uint32_t first, count;
    int64_t cells[SCAN_MAX_COLUMNS][BLOCK_ROWS];
};

/* False after the last block. */
static inline bool scan_next(struct scan *scan)
{
    scan->first += scan->count;
    for (unsigned c = 0; c < scan->column_count; c++)
        scan->count = (uint32_t)table_read(scan->table, scan->columns[c], scan->first, BLOCK_ROWS, scan->cells[c]);
    return scan->count > 0;
}

/* Whether the cell names a row of the table; NULL does not. */
static inline bool is_row_of(const struct table *table, int64_t cell)
{
    return (uint64_t)cell < table->row_count;
}
