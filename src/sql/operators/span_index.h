/* Finds a span join's rows by one column's value and a range of `ts`, for when it is the inner table of a join. */
#pragma once

#include "sql/operators/span_sweep.h"

enum { NO_COLUMN = -1 };

/* Start with {.column = ...}, which may be NO_COLUMN. */
struct span_index {
    int column;
    bool is_built;
    piece_list pieces;
    VECTOR(struct span_entry) entries; /* by key, and then by `ts` */
};

struct span_entry {
    int64_t key;
    const struct piece *piece;
};

/* Makes all of the join's rows. May raise. */
void span_index_build(struct span_index *index, struct span_input *input);

/*
 * Sets `found` to the first of the entries with `ts` from `low` to `high` whose column may equal `value`, and returns
 * how many there are. SQLite must compare the values again. May raise.
 */
size_t span_index_find(const struct span_index *index, sqlite3_value *value, int64_t low, int64_t high,
                       const struct span_entry **found);

void span_index_free(struct span_index *index);
