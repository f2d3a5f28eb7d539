/* Single cells, for code that reads a few from many tables. */
#pragma once

#include "store/store.h"

static inline int64_t store_cell(struct store *store, enum table_id table, unsigned column, uint32_t row)
{
    return table_get(store_table(store, table), column, row);
}

/* NULL if the cell is, if its text is empty, or if `row` is a NULL cell. */
static inline const char *store_cell_text(struct store *store, enum table_id table, unsigned column, int64_t row)
{
    if (row == CELL_NULL)
        return NULL;
    struct str text = store_text(store, store_cell(store, table, column, (uint32_t)row));
    return text.size ? text.data : NULL;
}

/* The next row from `row` on whose cell is `cell`, or the number of rows. */
uint32_t next_row_with(const struct table *table, unsigned column, int64_t cell, uint32_t row);

#define each_row_with(row, table, column, cell)                                                                        \
    for (uint32_t row = next_row_with(table, column, cell, 0); (row) < (table)->row_count;                             \
         (row) = next_row_with(table, column, cell, (row) + 1))
