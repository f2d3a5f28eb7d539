/* Finds the rows that hold a key. An index is built once searching without one has cost about as much. */
#pragma once

#include "sql/sorter.h"

/* Whether column_index_find() can be used. If not, a search of `rows` rows is counted against the column. May raise. */
bool column_index_prepare(struct column *column, struct sorter *sorter, uint32_t rows);

/* The rows, in their own order. Valid until the index is freed. */
struct row_list column_index_find(const struct column *column, int64_t key);

void column_index_free(struct column *column);
