#include "timeline/cells.h"

uint32_t next_row_with(const struct table *table, unsigned column, int64_t cell, uint32_t row)
{
    int64_t cells[64];
    for (size_t count; row < table->row_count; row += (uint32_t)count) {
        count = table_read(table, column, row, COUNT_OF(cells), cells);
        for (uint32_t i = 0; i < count; i++) {
            if (cells[i] == cell)
                return row + i;
        }
    }
    return table->row_count;
}
