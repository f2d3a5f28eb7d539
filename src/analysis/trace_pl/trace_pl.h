/* The accounting of IGT's trace.pl for i915, faults included, for the scripts that read its lines. In microseconds. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/map.h"
#include "store/store.h"

struct trace_pl_options {
    bool split_requests, avg_delay_stats;
    const char *const *ignored_rings;
    size_t ignored_ring_count;
};

/* What one ring logged of one request. A time that it did not log is CELL_NULL. */
struct pl_batch {
    int64_t queued, ready, start, end, signal;
    int64_t wait_from, wait_to;
    int64_t context;
    uint32_t ring, timeline, seqno;
    bool in_later_port;
    bool is_dropped;     /* it left the port unfinished */
    bool is_merged;      /* it logged no `out` */
    bool is_unsignalled; /* merged, and with no signal either */
    bool is_virtual;
};

struct batch_ring {
    string_id label;
    bool is_virtual, is_ignored;
};

struct batch_log {
    const struct store *store;
    VECTOR(struct pl_batch) batches;
    VECTOR(struct batch_ring) rings;    /* the first stands for all virtual ones */
    VECTOR(uint32_t) virtual_timelines; /* in the order of their first requests */
    VECTOR(uint32_t) counted;           /* the batches that reached a physical ring, in the order of their starts */
    struct map ring_by_label, timeline_by_id, batch_by_key, virtual_by_timeline;
};

enum { VIRTUAL_RING = 0 };

/* log.c. Free the log whether this returns or raises. */
void batch_log_read(struct batch_log *log, struct store *store, const struct trace_pl_options *options);
void batch_log_free(struct batch_log *log);

/* merged.c. Gives merged batches their ends, splits them if asked to, and fills `counted`. */
void batch_log_correct(struct batch_log *log, bool split_requests);

/* Fails, having written nothing, if there is nothing to account for. `log` starts as zeros, and is the caller's to
 * free. */
bool trace_pl_write(struct batch_log *log, struct store *store, const struct trace_pl_options *options, FILE *out,
                    struct error *error);
