#include "analysis/why/row_groups.h"

#include "analysis/scan.h"

static uint64_t group_at(const uint32_t *group_of, int64_t cell)
{
    return group_of && cell != CELL_NULL ? group_of[cell] : (uint64_t)cell;
}

void row_groups_build(struct row_groups *groups, const struct table *table, unsigned column, const uint32_t *group_of,
                      uint32_t group_count)
{
    *groups = (struct row_groups){table, group_count};
    if (table->row_count == 0)
        return;
    /* Counts go two places up, so that filling leaves each start in its own place. */
    uint32_t *starts = groups->starts = NEW_ARRAY(uint32_t, (size_t)group_count + 2);
    struct scan scan = {table, 1, {column}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint64_t group = group_at(group_of, scan.cells[0][i]);
            if (group < group_count)
                starts[group + 2]++;
        }
    }
    for (size_t group = 0; group < group_count; group++)
        starts[group + 2] += starts[group + 1];
    groups->rows = NEW_ARRAY(uint32_t, (size_t)starts[(size_t)group_count + 1] + 1);
    for (scan.first = 0; scan_next(&scan);) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint64_t group = group_at(group_of, scan.cells[0][i]);
            if (group < group_count)
                groups->rows[starts[group + 1]++] = scan.first + i;
        }
    }
}

void row_groups_free(struct row_groups *groups)
{
    free(groups->starts);
    free(groups->rows);
}

uint32_t rows_up_to(struct rows rows, unsigned column, int64_t cell)
{
    uint32_t low = 0, high = rows.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (rows_get(rows, column, middle) <= cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
