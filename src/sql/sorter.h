/* Puts rows in the order of their values, in linear time. */
#pragma once

#include "sql/column.h"

/* The working memory, kept here so that a raise loses none. All zeros is ready for use. */
struct sorter {
    VECTOR(int64_t) keys;
    VECTOR(uint32_t) counts;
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

void sorter_free(struct sorter *sorter);
