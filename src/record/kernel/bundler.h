/* Gathers the pages of one CPU at a time into Perfetto's ftrace bundles, and writes them. */
#pragma once

#include "record/kernel/encoder.h"
#include "record/kernel/tasks.h"

/* What is kept of a CPU between its bundles. All zeros but `cpu` is its start. */
struct cpu_stream {
    unsigned cpu;
    uint64_t last_ts;
    int32_t running_tid;
    bool knows_running, has_lost;
};

/* The packed columns of compact switches, or of compact wakings. */
struct compact_columns {
    struct proto_writer deltas, flags, fields[SCHED_FIELD_COUNT];
    uint64_t last_ts;
};

/* All zeros but the first four is ready for use. */
struct bundler {
    struct sink *sink;
    uint32_t sequence_id;
    struct event_encoder *encoder;
    struct task_lister *tasks; /* or NULL */
    struct proto_writer events, comms, packet;
    struct compact_columns switches, wakings;
    struct map comm_indexes;
    uint64_t gap_count, unreadable_count;
    bool has_begun;
};

/* `page` is padded. Flush before giving another CPU's. */
void bundler_add_page(struct bundler *bundler, struct cpu_stream *stream, struct str page,
                      const struct tracing *tracing);
void bundler_flush(struct bundler *bundler, struct cpu_stream *stream);
void bundler_free(struct bundler *bundler);
