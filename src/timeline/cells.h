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
