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

/* Lists the rows from `first` on, up to `end` and BLOCK_ROWS at most, that hold `cell`. Returns how many. */
static inline uint32_t find_rows(const struct table *table, unsigned column, uint32_t first, uint32_t end, int64_t cell,
                                 uint32_t rows[BLOCK_ROWS])
{
    int64_t cells[BLOCK_ROWS];
    uint32_t count = (uint32_t)table_read(table, column, first, min_u64(end - first, BLOCK_ROWS), cells), found = 0;
    for (uint32_t i = 0; i < count; i++) {
        rows[found] = first + i; /* A branch would be a coin toss. */
        found += cells[i] == cell;
    }
    return found;
}

/* True only if the block's palette shows it. */
static inline bool is_all_unwanted(const struct block *block, const uint8_t *kinds, uint8_t unwanted)
{
    bool is_all = block->has_palette;
    for (size_t code = 0; is_all && code <= block->code_mask; code++)
        is_all = kinds[(uint32_t)(block->base + block_palette(block)[code])] == unwanted;
    return is_all;
}

/*
 * Like find_rows(), for a whole block, and the rows whose entry in `kinds` is not `unwanted`. The column holds indexes
 * of `kinds`, and NULL counts as 0.
 */
static inline uint32_t find_rows_unless(const struct table *table, unsigned column, uint32_t first,
                                        const uint8_t *kinds, uint8_t unwanted, uint32_t rows[BLOCK_ROWS])
{
    assert(first % BLOCK_ROWS == 0);
    if (first < table->packed_rows && is_all_unwanted(table_block(table, column, first), kinds, unwanted))
        return 0;
    int64_t cells[BLOCK_ROWS];
    uint32_t count = (uint32_t)table_read(table, column, first, BLOCK_ROWS, cells);
    size_t found = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++) {
        rows[found] = first + i;
        found += kinds[(uint32_t)cells[i]] != unwanted;
    }
    return (uint32_t)found;
}

/* Whether the cell names a row of the table; NULL does not. */
static inline bool is_row_of(const struct table *table, int64_t cell)
{
    return (uint64_t)cell < table->row_count;
}
