/* The order in which marks at one time are taken, so that outer slices open before inner ones. */
#pragma once

#include "model/slices.h"

/* Only `mark` is for the caller. */
struct tie {
    int64_t track, dur, rank;
    slice_handle mark, turn_taker;
};

/* Start with the first three members. */
struct ties {
    const struct table *marks;
    const uint32_t *order; /* of all marks by time, or NULL if they are in it */
    uint32_t track_count;
    VECTOR(struct tie) tied, by_rank;
    int64_t *paired_ranks; /* by mark, once they are needed */
};

/* Reorders the marks in `tied`, which has those of one time as they came. Each track keeps its turns. */
void ties_settle(struct ties *ties);

void ties_free(struct ties *ties);
