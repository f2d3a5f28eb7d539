/* Merges decoded chunks into one stream in the order of time, holding only those that overlap the present. */
#pragma once

#include "load/decode_queue.h"
#include "load/duplicates.h"
#include "model/machine.h"

struct merge_cursor {
    struct kernel_event *event, *end;
    const struct source *source;
    struct decoded *decoded;
};

/* The next event of a cursor. `who` is its file's tie_rank above its place in `cursors`, or all ones for none. */
struct merge_key {
    int64_t ts;
    uint64_t who;
};

/* Start with the first. Events go to their source's machine. */
struct merge {
    struct decode_queue *queue;

    /* A tournament: node n has the earlier of nodes 2n and 2n + 1, and cursor c is at cursors.count + c. */
    VECTOR(struct merge_key) tree;
    VECTOR(struct merge_cursor) cursors; /* their count is a power of two */
    VECTOR(uint32_t) free_cursors;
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
