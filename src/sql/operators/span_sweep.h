/* Makes a span join's rows, by partition and then by time, in one pass over both sides. */
#pragma once

#include "sql/operators/span_input.h"

/* A row of the join. */
struct piece {
    int64_t ts, dur;
    const struct span_partition *partition;
    const struct span *spans[SIDES]; /* NULL for a side that has a gap there */
};

typedef VECTOR(struct piece) piece_list;

/* Start with {input}. */
struct span_sweep {
    struct span_input *input;
    size_t partitions_begun;
    const struct span_partition *partition;
    struct sweep_side {
        const int64_t *next, *end;
        size_t words;
        bool kept;
    } sides[SIDES];
    int64_t now;
    const struct span *last_left_instant;
};

/* Adds rows until `pieces` has at least `count`, or there are no more. May raise, as it does if interrupted. */
void span_sweep_fill(struct span_sweep *sweep, piece_list *pieces, size_t count);

/* One of a row's columns, which must be among those used. */
static inline struct span_value piece_value(const struct span_input *input, const struct piece *piece, int column)
{
    if (column <= JOIN_DUR)
        return (struct span_value){SQLITE_INTEGER, column == JOIN_TS ? piece->ts : piece->dur};
    int side = input->join->columns.items[column].side;
    if (side == SIDES)
        return piece->partition->value;
    const struct span *span = piece->spans[side];
    return span ? span_cell(&input->sides[side], span, input->cell_of.items[column]) : (struct span_value){SQLITE_NULL};
}

/*
 * A hash that tells a row from the others, whatever conditions the sides were read with. SQLite needs that of a rowid
 * when it searches once for each term of an OR.
 */
uint64_t piece_identity(const struct span_input *input, const struct piece *piece);
