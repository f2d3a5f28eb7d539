/* One thread's buffers and caches, and what it decodes with them. */
#pragma once

#include "format/proto/index.h"

/* A bundle that is kept for its arguments. */
struct open_bundle {
    const struct bundle *bundle;
    byte_buffer bytes;
    struct compact_sched compact;
    bool has_compact;

    /* The last compact switch of two bundles of the stream: this one or an earlier, and the one before that. */
    struct last_switch {
        const struct bundle *bundle;
        struct compact_row row;
        bool exists;
    } latest, earlier;
};

struct proto_decoder {
    const struct proto_index *index;
    struct string_cache strings;
    struct clock_cursor clock;
    byte_buffer bytes, cmdline;
    struct compact_sched compact;
    struct map unnamed; /* the names made up for event numbers */

    /* Events that are close in time lie in one bundle of each stream. */
    struct open_bundle open[256];
    struct open_bundle *last_open;
};

/* Adds a bundle's events in order of time, after a notice of any loss before them. */
void decode_bundle(struct proto_decoder *decoder, const struct bundle *bundle, struct event_batch *batch);

/* The time of the earliest thing that decode_bundle() adds, or less. */
int64_t bundle_start_ts(const struct proto_index *index, const struct bundle *bundle);

void decode_process_tree(struct proto_decoder *decoder, const struct process_tree *tree, int64_t ts,
                         struct event_batch *batch);

void read_event_args(struct proto_decoder *decoder, uint64_t ref, struct arg_visitor visitor);
