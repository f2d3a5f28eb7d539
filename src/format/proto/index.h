/* Where things are in a Perfetto trace, and what decoding them depends on. It does not change after index_finish(). */
#pragma once

#include "clock/clock_graph.h"
#include "format/format.h"
#include "format/proto/exported_machine.h"
#include "format/proto/guests.h"
#include "format/proto/schema.h"
#include "format/proto/survey.h"

#define NO_BUNDLE UINT32_MAX

/* Our number, in a guest's trace, for the boot clock of its host. */
enum { CLOCK_NUMBER_HOST_BOOT = CLOCK_NUMBER_FIRST_SCOPED - 2 };

/* Bytes of the file, or of the spill that holds its compressed packets unpacked. */
struct extent {
    uint64_t offset;
    uint32_t size;
    bool in_spill;
    int64_t place; /* in the file, for messages */
};

/* Whole packets, about RUN_BYTES of them. In order, the runs hold every whole packet, and none is compressed. */
struct packet_run {
    struct extent extent;
    uint64_t position; /* the offset it would have if nothing were compressed */
    bool has_others;   /* it holds more than kernel events */
};

struct bundle {
    struct extent extent;
    uint64_t position; /* the offset it would have if nothing were compressed. An event's args_ref is its position */
    clock_key clock;
    int64_t first_ts, previous_end, last_read; /* on that clock */
    uint32_t compact_at, compact_size;
    uint32_t stream, next;   /* a stream is one recorder's bundles of one CPU */
    uint32_t last_switching; /* the latest before it with compact switches, unless events were lost since */
    uint32_t generation;     /* of interned symbols */
    uint16_t cpu;
    bool is_first_of_cpu, follows_loss, damaged;
};

struct bundle_stream {
    uint32_t first, last, last_switching;
    int64_t last_ts; /* -1 if unknown */
    bool has_lost;
};

struct process_tree {
    struct extent extent;
    clock_key clock;
    int64_t ts;
};

struct kept_message {
    struct str bytes;
    int64_t place;
};

struct sequence {
    uint32_t generation, default_clock;
    bool has_bundles;
};

enum kernel_age { KERNEL_UNKNOWN, KERNEL_BEFORE_4_14, KERNEL_SINCE_4_14 };

struct proto_index {
    struct trace_file *file;
    struct input *spill;
    struct guests guests;
    struct schemas schemas;
    struct clock_graph clocks;
    struct map symbols; /* by generation and interned id */
    enum kernel_age kernel_age;
    bool is_export;   /* by Fenceline: only the scheduler's events mean anything to the models */
    int64_t start_ts; /* kernel events before this are left over from an earlier recording */
    struct exported_machine exported_machine;

    VECTOR(struct packet_run) runs;
    VECTOR(struct bundle) bundles; /* those with events, in the file's order */
    VECTOR(struct bundle_stream) streams;
    VECTOR(struct process_tree) trees;
    VECTOR(struct kept_message) track_descriptors; /* which may follow the events that need them */
    struct arena kept_bytes;

    /* Only for building. */
    uint64_t position;
    VECTOR(struct sequence) sequences;
    VECTOR(struct clock_reading) readings;
    VECTOR(bool) cpu_has_bundles;
    struct map sequence_by_id, stream_by_cpu;
    uint32_t generation_count, last_bundle_sequence;
    clock_key primary_clock, start_clock;
    int64_t last_ftrace_ts;
    uint64_t lost_at_start, lost_events;
    bool keeps_old_events, has_system_info, knows_host_clock;
};

/* `index` starts as all zeros. Add the surveys in the file's order. */
void index_init(struct proto_index *index, struct trace_file *file);
void index_add(struct proto_index *index, const struct survey *survey);
void index_finish(struct proto_index *index);
void index_free(struct proto_index *index);

static inline struct str index_load(const struct proto_index *index, const struct extent *extent, byte_buffer *buffer)
{
    return input_load(extent->in_spill ? index->spill : index->file->input, extent->offset, extent->size, buffer);
}

/* A time on the trace's clock, or as it is if it cannot be converted. */
static inline int64_t index_trace_time(const struct proto_index *index, clock_key clock, int64_t ticks)
{
    int64_t ts;
    return clock_graph_convert(&index->clocks, &(struct clock_cursor){0}, clock, ticks, &ts) ? ts : ticks;
}

/* STRING_NONE if the trace lacks it. */
static inline string_id index_symbol(const struct proto_index *index, const struct bundle *bundle, uint64_t id)
{
    uint32_t name = map_get(&index->symbols, bundle->generation, id);
    return name == MAP_MISSING ? STRING_NONE : name;
}

/* Add a ClockSnapshot, and a RemoteClockSync. */
void index_add_snapshot(struct proto_index *index, uint32_t sequence_id, struct str snapshot);
void index_add_remote_clock(struct proto_index *index, uint32_t sequence_id, struct str sync);

/* Adds the facts of a SystemInfo. */
void index_add_system_info(struct proto_index *index, struct str info);

/* Adds what a message in FIELD_OWN_FRAME says to the reader. Raises if the export is too new. */
void index_add_own_frame(struct proto_index *index, struct str frame);
