/* Puts rows in the order of their values, in linear time. */
#pragma once

#include "sql/column.h"

/* The working memory, kept here so that a raise loses none. All zeros is ready for use. */
struct sorter {
    VECTOR(int64_t) keys;
    VECTOR(uint32_t) counts; /* none if the last sort did not count */
    int64_t counted_from;
    VECTOR(struct ranked_string) strings;
    VECTOR(uint32_t) ranks; /* by string id; 0 unless it is in `strings` */
};

enum sort_order {
    SORT_ASCENDING,
    SORT_DESCENDING,
    SORT_BY_KEY, /* Cheaper for strings, but their order must never show. */
};

/*
 * A stable sort of `rows` by one column, NULL being the least. Returns the sorted list, to be freed.
 * May raise.
 */
uint32_t *sorter_sort(struct sorter *sorter, const struct column *column, enum sort_order order, struct row_list rows);

/* After a sort by key that counted: where the rows with this key end. It is from the least key to the greatest. */
static inline uint32_t sorter_end_of(const struct sorter *sorter, int64_t key)
{
    return sorter->counts.items[key - sorter->counted_from];
}

void sorter_free(struct sorter *sorter);
