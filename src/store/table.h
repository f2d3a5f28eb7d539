/* Rows of cells, stored by column. The newest rows lie in a plain tail, which is packed into blocks when it fills. */
#pragma once

#include <assert.h>

#include "base/vector.h"
#include "store/block.h"

/* Not a power of two, or all of a row's cells would compete for one set of the CPU's cache. */
enum { TAIL_STRIDE = BLOCK_ROWS + 8 };

/* Start with {.column_count = n}. Any number of threads may read a table that none is writing. */
struct table {
    uint32_t column_count, row_count;
    uint32_t packed_rows, tail_end;
    int64_t *tail;
    VECTOR(struct block) blocks; /* for each BLOCK_ROWS rows, one for each column */

    /* A bit for each column whose full blocks are seldom written again: see block_pack_final(). */
    uint32_t final_columns;
    struct arena arena;
};

/* A new row, whose cells are NULL. It can be filled with row_set() until the next is appended. */
struct row {
    int64_t *cells;
    uint32_t id;
};

void table_make_room(struct table *table);

static inline struct row table_append(struct table *table)
{
    if (unlikely(table->row_count == table->tail_end))
        table_make_room(table);
    uint32_t id = table->row_count++;
    return (struct row){table->tail + id % BLOCK_ROWS, id};
}

static inline void row_set(struct row row, unsigned column, int64_t cell)
{
    row.cells[(size_t)column * TAIL_STRIDE] = cell;
}

static inline struct block *table_block(const struct table *table, unsigned column, uint32_t row)
{
    return &table->blocks.items[(size_t)(row >> BLOCK_BITS) * table->column_count + column];
}

static inline int64_t table_get(const struct table *table, unsigned column, uint32_t row)
{
    assert(column < table->column_count && row < table->row_count);
    if (row >= table->packed_rows)
        return table->tail[(size_t)column * TAIL_STRIDE + row % BLOCK_ROWS];
    return block_get(table_block(table, column, row), row % BLOCK_ROWS);
}

static inline void table_set(struct table *table, unsigned column, uint32_t row, int64_t cell)
{
    assert(column < table->column_count && row < table->row_count);
    if (likely(row >= table->packed_rows))
        table->tail[(size_t)column * TAIL_STRIDE + row % BLOCK_ROWS] = cell;
    else
        block_set(table_block(table, column, row), row % BLOCK_ROWS, cell);
}

/* Copies up to `count` cells from row `first` on, and returns how many. Much faster than table_get() for a scan. */
size_t table_read(const struct table *table, unsigned column, uint32_t first, size_t count, int64_t *cells);

/* Replaces every cell of a column. Much faster than table_set() on many old rows. */
void table_write(struct table *table, unsigned column, const int64_t *cells);

/* The same for the blocks that hold the rows from `first` up to `end`. `cells` is indexed by row. */
void table_read_blocks(const struct table *table, unsigned column, uint32_t first, uint32_t end, int64_t *cells);
void table_write_blocks(struct table *table, unsigned column, uint32_t first, uint32_t end, const int64_t *cells);

/* Makes one column share the memory of another. Neither may be written after that. */
void table_share_column(struct table *table, unsigned from, unsigned to);

/* The tables must have as many rows, and neither column may be final. */
void table_swap_columns(struct table *a, unsigned column_of_a, struct table *b, unsigned column_of_b);

/* The first row whose cell is not below `cell`, in a sorted column. */
uint32_t table_lower_bound(const struct table *table, unsigned column, int64_t cell);

/* Widens the range to hold a column's cells from row `first` on. None may be NULL. */
void table_widen_range(const struct table *table, unsigned column, uint32_t first, int64_t *least, int64_t *most);

bool table_is_sorted(const struct table *table, unsigned column);

/* Returns the rows in the order of a column, with ties as they stand, to be freed. */
uint32_t *table_order(const struct table *table, unsigned column);

/* Makes row i of what was row order[i]. */
void table_reorder(struct table *table, const uint32_t *order);

/* Puts the rows in the order of a column, with ties as they stand. */
void table_sort(struct table *table, unsigned column);

/* Leaves an empty table, ready for use. */
void table_clear(struct table *table);
