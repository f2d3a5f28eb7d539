/* Changes to a table that go by whole blocks, and so need no array as long as the table. */
#pragma once

#include "store/table.h"

/* Replaces a column's cells in the block that begins at row `first`. `cells` is indexed from there. */
void table_write_block(struct table *table, unsigned column, uint32_t first, const int64_t *cells);

/* Adds `count` rows from `cells`, which has one column after another. */
void table_append_columns(struct table *table, const int64_t *cells, size_t count);

/* Adds columns of NULLs, up to `column_count`. */
void table_add_columns(struct table *table, unsigned column_count);

/* Frees the block that holds this row, which must not be read again. Others may read the rest meanwhile. */
void table_forget_block(struct table *table, uint32_t row);
