/* The parts of an FtraceEventBundle: one CPU's events, as messages of their own and as compact sched's columns. */
#pragma once

#include "base/string_pool.h"
#include "base/vector.h"
#include "format/proto/tags.h"

/* All but the events. Times are on the bundle's clock. */
struct bundle_summary {
    uint64_t cpu, clock;
    int64_t first_ts, last_ts; /* last_ts is exact only if there is a previous_end */
    int64_t previous_end;      /* -1 if the recorder does not write it */
    int64_t last_read;
    int64_t ftrace_ts, boot_ts;
    uint32_t compact_at, compact_size, descriptors_at; /* from the bundle's start */
    uint32_t recorder_errors;
    bool has_cpu, has_events, has_switches, has_descriptors, lost_events, damaged;
};

void bundle_summarize(struct str bundle, struct bundle_summary *summary);

struct ftrace_event {
    int64_t ts; /* -1 if it has none */
    int32_t tid;
    int16_t flags;
    uint32_t number; /* 0 if it has no payload */
    struct str payload;
};

/* False if the event is damaged. */
static ALWAYS_INLINE bool ftrace_event_parse(struct str message, struct ftrace_event *event)
{
    *event = (struct ftrace_event){.ts = -1, .tid = -1, .flags = -1};
    struct wire wire = wire_of(message);
    /* The recorder always begins with these two. Reading them here spares two unpredictable branches. */
    if (likely(message.size && *wire.at == FTRACE_TIMESTAMP)) {
        uint64_t ts, tid;
        const char *at = wire_long_varint(wire.at + 1, &ts);
        if (likely(*at == FTRACE_PID && (at = wire_long_varint(at + 1, &tid)) <= wire.end)) {
            event->ts = (int64_t)ts;
            event->tid = (int32_t)tid;
            wire.at = at;
        }
    }
    struct wire_field field;
    if (message.size && wire_next_int(&wire, FTRACE_EVENT_FLAGS, &field))
        event->flags = (int16_t)(field.value & 0xff);
    while (wire_next(&wire, &field)) {
        if (likely(wire_type(&field) == WIRE_BYTES)) {
            event->number = wire_number(&field);
            event->payload = wire_bytes(&field);
        } else if (field.tag == FTRACE_TIMESTAMP) {
            event->ts = (int64_t)field.value;
        } else if (field.tag == FTRACE_PID) {
            event->tid = (int32_t)field.value;
        } else if (field.tag == FTRACE_EVENT_FLAGS) {
            event->flags = (int16_t)(field.value & 0xff);
        }
    }
    return wire_is_done(&wire) && event->ts >= 0;
}

/* A field of a GenericFtraceEvent. `value` has the tag 0 if there is none. */
static inline struct str generic_field_parse(struct str message, struct wire_field *value)
{
    struct str key = STR("");
    *value = (struct wire_field){0};
    struct wire wire = wire_of(message);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == GENERIC_KEY)
            key = wire_bytes(&field);
        else if (field.tag == GENERIC_TEXT || field.tag == GENERIC_INT || field.tag == GENERIC_UINT)
            *value = field;
    }
    return key;
}

/* A switch has a state, and a waking a target CPU and flags. `comm` is a string_id, and `flags` -1 if unknown. */
enum compact_column {
    COLUMN_TS,
    COLUMN_PID,
    COLUMN_PRIO,
    COLUMN_COMM,
    COLUMN_STATE_OR_CPU,
    COLUMN_FLAGS,
    COLUMN_COUNT
};

struct compact_row {
    int64_t of[COLUMN_COUNT];
};

struct compact_rows {
    VECTOR(struct compact_row) rows;
    const char *stamps; /* the column of times. It has a byte or more for each row, which gives each row a place */
};

/* Reusable. All zeros is empty. */
struct compact_sched {
    struct compact_rows switches, wakings;
    VECTOR(string_id) comms;
};

/* Returns how many events are damaged. Those that lack only a name are kept. */
size_t compact_sched_decode(struct compact_sched *compact, struct str message, struct string_cache *strings);
void compact_sched_free(struct compact_sched *compact);
