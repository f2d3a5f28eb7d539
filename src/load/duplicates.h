/*
 * Finds the kernel events that several files of one machine hold. While files overlap, events wait here for a moment
 * on their way from the merge to their machine. Of each set of equal ones, one goes on as the event and the rest as
 * copies.
 */
#pragma once

#include "base/map.h"
#include "load/source.h"
#include "model/machine.h"

/* One file's waiting events of one kind that have no match yet, as places in the queue. */
struct duplicates_lane {
    const struct source *source;
    size_t first, last;
};

/* The events of one name on one CPU. */
struct duplicates_stream {
    VECTOR(struct duplicates_lane) lanes;
    size_t next_lane;  /* after the one that was last joined */
    uint32_t top_rank; /* No lane's file has a higher tie_rank. */
};

/* All zeros is empty. */
struct duplicates {
    VECTOR(uint64_t) queue;
    size_t dropped, head;    /* places count words from the first that was ever queued */
    int64_t contested_until; /* an event up to here may match a waiting one */

    VECTOR(uint32_t) open_chunks; /* by file */
    VECTOR(uint32_t) open_files;  /* by machine */
    uint32_t crowded_machines;    /* those with more than one open file */

    VECTOR(struct duplicates_stream) streams;
    struct map stream_of;
    uint16_t kinds[EVENT_MAX_TYPES]; /* by type: the first of the same name, or 0 until that is looked up */
};

/* A chunk is open while the merge is taking events from it. */
void duplicates_open_chunk(struct duplicates *duplicates, const struct source *source);
void duplicates_close_chunk(struct duplicates *duplicates, const struct source *source);

/* Events before the returned time may go straight to their machine, if no further chunk begins before `next_ts`. */
int64_t duplicates_clear_until(const struct duplicates *duplicates, int64_t next_ts);

/* Takes any other event, in the order of time. */
void duplicates_take(struct duplicates *duplicates, const struct source *source, struct kernel_event *event,
                     int64_t next_ts);

/* Hands on all that waits. */
void duplicates_flush(struct duplicates *duplicates);
void duplicates_free(struct duplicates *duplicates);
