/* Merges decoded chunks into one stream in the order of time, holding only those that overlap the present. */
#pragma once

#include "load/decode_queue.h"
#include "load/duplicates.h"
#include "model/machine.h"

struct merge_cursor {
    int64_t ts;
    struct kernel_event *event;
    struct decoded *decoded;
};

/* Start with the first. Events go to their source's machine. */
struct merge {
    struct decode_queue *queue;

    VECTOR(struct merge_cursor) heap;
    int64_t last_ts; /* of the last event handed on, if last_chunk has a source */
    struct planned_chunk last_chunk;
    struct duplicates duplicates;
};

enum merge_state {
    MERGE_MORE,
    MERGE_DONE,
    MERGE_TOO_LATE, /* a chunk began before events that were handed on: replan, and use new machines */
};

/* Takes in one more chunk. */
enum merge_state merge_step(struct merge *merge);
void merge_free(struct merge *merge);
