/* Walks the rows of a table that lie in a stretch of time, reading all columns a block at a time. */
#pragma once

#include "analysis/figure.h"
#include "store/table.h"

enum { CURSOR_COLUMNS = 8 };

struct cursor {
    const struct table *table;
    uint32_t row, end;
    int64_t cells[CURSOR_COLUMNS][BLOCK_ROWS];
};

static inline void cursor_load(struct cursor *cursor)
{
    for (unsigned column = 0; column < cursor->table->column_count; column++)
        table_read(cursor->table, column, cursor->row / BLOCK_ROWS * BLOCK_ROWS, BLOCK_ROWS, cursor->cells[column]);
}

static inline void cursor_init(struct cursor *cursor, const struct table *table, unsigned ts_column, int64_t from,
                               int64_t to)
{
    cursor->table = table;
    cursor->row = table_lower_bound(table, ts_column, from);
    cursor->end = table_lower_bound(table, ts_column, time_after(to, 1));
    cursor_load(cursor);
}

static ALWAYS_INLINE bool cursor_has_row(const struct cursor *cursor)
{
    return cursor->row < cursor->end;
}

static ALWAYS_INLINE int64_t cell(const struct cursor *cursor, unsigned column)
{
    return cursor->cells[column][cursor->row % BLOCK_ROWS];
}

static ALWAYS_INLINE void cursor_advance(struct cursor *cursor)
{
    if (unlikely(++cursor->row % BLOCK_ROWS == 0))
        cursor_load(cursor);
}
