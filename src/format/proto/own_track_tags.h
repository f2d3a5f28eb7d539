/*
 * The message in FIELD_OWN_TRACKS. It stands first in its packet and takes the packet over: loading reads from the
 * Perfetto message beside it only what a field here points to, so an empty one makes a packet Perfetto's alone.
 * docs/formats/export.md has the schema. Never change what a number means.
 */
#pragma once

#include "format/proto/own_tags.h"

enum {
    OWN_TRACK_ID = 1,   /* of the track that the packet describes, or that its slice, values or state are on */
    OWN_KIND = 2,       /* an enum own_kind */
    OWN_SLICE_ID = 3,   /* they rise through the file */
    OWN_DUR = 4,        /* absent if unfinished */
    OWN_PARENT_GAP = 5, /* the slice's id less its parent's */
    OWN_DEPTH = 6,
    OWN_THREAD_TS = 7, /* and the three other columns of thread clocks, in the order of `slice` */
    OWN_HAS_IDS = 11,  /* an annotation is of a class that names a thread, process or GPU */
    OWN_EARLIER = 12,  /* by how much the time is below 0, which a packet's cannot be */
    OWN_TRACK = 13,
    OWN_FLOW = 14,
};

enum own_kind {
    OWN_KIND_NONE,
    OWN_KIND_SLICE,         /* in track_event */
    OWN_KIND_VALUE,         /* in track_event */
    OWN_KIND_STATE,         /* in track_event */
    OWN_KIND_FTRACE_VALUES, /* the `state` of each event in ftrace_events */
    OWN_KIND_GPU_VALUES,    /* in gpu_counter_event, whose counter ids are track ids */
};

enum {
    OWN_TRACK_NAME = 1,
    OWN_TRACK_TYPE,
    OWN_TRACK_IS_COUNTER,
    OWN_TRACK_UNIT,
    OWN_TRACK_DESCRIPTION,
    OWN_TRACK_PARENT_ID,
    OWN_TRACK_TID,
    OWN_TRACK_PID,
    OWN_TRACK_CPU,
    OWN_TRACK_GPU,
    OWN_TRACK_GPU_ID,
    OWN_TRACK_DIMENSION,  /* DebugAnnotations */
    OWN_TRACK_SOURCE_ARG, /* DebugAnnotations */
    OWN_TRACK_GROUP,
    OWN_TRACK_FILE_ID,
};
enum { OWN_GROUP_ID = 1, OWN_GROUP_NAME, OWN_GROUP_DESCRIPTION };
enum { OWN_FLOW_OUT = 1, OWN_FLOW_IN, OWN_FLOW_TRACE_ID, OWN_FLOW_ARG };

/* The low bits of an annotation's name_iid say which argument it is, since Perfetto puts "debug." before them all. */
enum { NAME_CLASS_BITS = 3 };
enum name_class {
    CLASS_PLAIN,
    CLASS_DEBUG,
    CLASS_ARGS,
    CLASS_NOTE, /* no argument */
    /* These hold a tid, a pid or a GPU's number, and come back as the id of its row. */
    CLASS_UTID,
    CLASS_WRITER_UTID,
    CLASS_UPID,
    CLASS_UGPU,
    NAME_CLASS_COUNT
};

/* What stands before the name in the argument's key or, for an id, the whole key. */
static inline struct str name_class_key(enum name_class key_class)
{
    const struct str keys[] = {STR(""),     STR("debug."), STR("args."),
                               STR(""),     STR("utid"),   STR("legacy_event.passthrough_utid"),
                               STR("upid"), STR("ugpu")};
    return keys[key_class];
}

/* Perfetto's messages for the counters that its UI treats specially. */
enum {
    PACKET_GPU_COUNTERS = WIRE_LEN(52),
    GPU_COUNTERS_SAMPLE = WIRE_LEN(2),
    GPU_SAMPLE_ID = WIRE_INT(1),
    GPU_SAMPLE_INT = WIRE_INT(2),
    GPU_SAMPLE_REAL = WIRE_TAG(3, WIRE_FIXED64),
    POWER_CPU_FREQUENCY = WIRE_LEN(11),
    POWER_CPU_IDLE = WIRE_LEN(13),
    POWER_GPU_FREQUENCY = WIRE_LEN(332),
};

/* The CPUs' events have the state and then the CPU, and the GPU's has them the other way round. */
static inline uint32_t power_state_tag(uint32_t event_tag)
{
    return event_tag == POWER_GPU_FREQUENCY ? WIRE_INT(2) : WIRE_INT(1);
}

static inline uint32_t power_owner_tag(uint32_t event_tag)
{
    return event_tag == POWER_GPU_FREQUENCY ? WIRE_INT(1) : WIRE_INT(2);
}
