/* A table's rows grouped by one column, such as each thread's rows of `sched`. It costs two passes over that column. */
#pragma once

#include "store/store.h"

#define NO_GROUP UINT32_MAX

/* All zeros is not built yet. */
struct row_groups {
    const struct table *table;
    uint32_t group_count, *starts, *rows;
};

/* In the table's order. */
struct rows {
    const struct table *table;
    const uint32_t *ids;
    uint32_t count;
};

/* A row's group is its cell, or `group_of[cell]` if that is given. Rows with no such group are left out. */
void row_groups_build(struct row_groups *groups, const struct table *table, unsigned column, const uint32_t *group_of,
                      uint32_t group_count);
void row_groups_free(struct row_groups *groups);

static inline struct rows row_groups_get(const struct row_groups *groups, int64_t group)
{
    if (!groups->rows || (uint64_t)group >= groups->group_count)
        return (struct rows){groups->table};
    return (struct rows){groups->table, groups->rows + groups->starts[group],
                         groups->starts[group + 1] - groups->starts[group]};
}

/* Builds the groups on first use. */
static inline struct rows rows_with(struct row_groups *groups, const struct table *table, unsigned column,
                                    uint32_t group_count, int64_t group)
{
    if (unlikely(!groups->table))
        row_groups_build(groups, table, column, NULL, group_count);
    return row_groups_get(groups, group);
}

static inline int64_t rows_get(struct rows rows, unsigned column, uint32_t at)
{
    assert(at < rows.count);
    return table_get(rows.table, column, rows.ids[at]);
}

/* How many of the rows have at most `cell` in a sorted column. */
uint32_t rows_up_to(struct rows rows, unsigned column, int64_t cell);

/* The last of those, or else the first row. */
static inline uint32_t rows_seek(struct rows rows, unsigned column, int64_t cell)
{
    uint32_t count = rows_up_to(rows, column, cell);
    return count ? count - 1 : 0;
}
