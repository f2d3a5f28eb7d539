/* Merges decoded chunks into one stream in the order of time, holding only those that overlap the present. */
#pragma once

#include "load/decode_queue.h"
#include "store/table.h"

/* The event follows it. */
struct merged_event {
    const struct source *source;
};

/* Events during which the same chunks are open. */
struct merged_stretch {
    size_t end;                             /* in words */
    int64_t next_ts;                        /* No chunk that is not yet open begins before this. */
    const struct source *opened, *finished; /* whose chunk, after these events; or NULL */
};

/* Pieces of one size keep both threads busy. Passing on one of this size costs little, and it stays in the cache. */
enum { MERGED_WORDS = 48 << 10 };

/* A piece of the stream. The events are copies, so that the next core reads them from one place. */
struct merged {
    VECTOR(uint64_t) words;
    VECTOR(struct merged_stretch) stretches;
};

static inline struct kernel_event *merged_event_body(struct merged_event *merged)
{
    return (struct kernel_event *)(merged + 1);
}

struct merge_cursor {
    struct kernel_event *event, *end;
    int64_t ts; /* of `event` */
    const struct source *source;
    struct decoded *decoded;
};

/* Start with the first. */
struct merge {
    struct table *raw_events; /* gains the rows of ftrace_event, without their threads */
    struct merged *out;
    VECTOR(struct decoded *) spent; /* for the caller to take */

    VECTOR(struct merge_cursor) cursors; /* in the order in which they win ties */
    VECTOR(uint64_t) tree;               /* Node n has the lesser key of nodes 2n and 2n + 1. */
    int64_t last_ts;                     /* of the last event handed on, if last_chunk has a source */
    struct planned_chunk last_chunk;
};

enum merge_result {
    MERGE_DONE,
    MERGE_FULL,     /* call it again with the same chunk, and an empty `out` */
    MERGE_TOO_LATE, /* the chunk begins before events that were handed on */
};

/* Adds to `out` all that comes before the chunk, and opens that. With NULL, adds all the rest. */
enum merge_result merge_add(struct merge *merge, struct decoded *decoded);
void merge_free(struct merge *merge);
