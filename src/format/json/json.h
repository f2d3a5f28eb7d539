/* Chrome's trace format in JSON, as its importer sees it. */
#pragma once

#include "format/format.h"
#include "format/json/event.h"
#include "format/json/value.h"

/* A member of the outermost object. */
struct json_top_value {
    string_id key;
    uint64_t offset, size;
};

struct json_reader {
    struct trace_file *file;
    bool use_avx2;
    uint64_t start; /* after any byte order mark and chatter */
    VECTOR(struct json_top_value) top_values;
    uint64_t noted_until; /* what lies before this is in top_values and in the file's facts and embedded traces */
    VECTOR(struct json_key_filter) key_filters; /* by region of the file */
};

/* Adds the facts that tell the file's machine, from the members that stand before the events. */
void json_peek_at_machine(struct trace_file *file, struct str head);

/* The phases whose meaning is in their arguments. For the others, a sink must not read `args.data`. */
static inline bool json_phase_has_args_text(char phase)
{
    return phase == 'C' || phase == 'M' || phase == 'T' || phase == 'c';
}

/* All on the caller's thread. */
struct json_sink {
    void *context;
    /* In the file's order. The events, which all have a phase, and their texts are valid during the call only. */
    void (*take)(void *context, const struct chrome_event *events, size_t count);
    void (*progress)(void *context, uint64_t bytes);
    struct problems *problems;
};

/* Reads only until that is clear. Fails as json_read_events() would. */
bool json_check_is_trace(const struct json_reader *reader, struct error *error);

/* Reads the whole file, on all threads. Fails if it turns out to be no trace. */
bool json_read_events(struct json_reader *reader, const struct json_sink *sink, struct error *error);

/*
 * The text of a member of the outermost object, such as "deviceProperties", for value.h. Empty if none has been read
 * so far; some come after the events.
 */
struct str json_top_value(const struct json_reader *reader, const char *key, byte_buffer *buffer);

/* References for read_args(): to an event's "args", and to its name and category, which are a flow's arguments. */
static inline uint64_t json_args_ref(const struct chrome_event *event)
{
    return event->args_offset << 1;
}

static inline uint64_t json_flow_args_ref(const struct chrome_event *event)
{
    return event->offset << 1 | 1;
}
