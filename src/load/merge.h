/* Merges decoded chunks into one stream in the order of time, holding only those that overlap the present. */
#pragma once

#include "load/decode_queue.h"
#include "load/duplicates.h"
#include "model/machine.h"

struct merge_cursor {
    struct kernel_event *event, *end;
    int64_t ts; /* of `event` */
    struct machine *machine;
    struct decoded *decoded;
    uint32_t file;
};

/* Start with the first. Events go to their source's machine. */
struct merge {
    struct decode_queue *queue;

    VECTOR(struct merge_cursor) cursors; /* in the order in which they win ties */
    VECTOR(uint64_t) tree;               /* Node n has the lesser key of nodes 2n and 2n + 1. */
    int64_t last_ts;                     /* of the last event handed on, if last_chunk has a source */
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
