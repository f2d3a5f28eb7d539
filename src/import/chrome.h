/* What the parts of the importer of Chrome's JSON share. */
#pragma once

#include "format/json/json.h"
#include "import/importer.h"
#include "import/kineto.h"
#include "model/lanes.h"
#include "model/slices.h"
#include "model/threads.h"

/* Who logged an event. */
struct chrome_thread {
    int64_t pid, tid;
    uint32_t utid, upid;
    uint32_t track; /* NO_ID until it has a slice */
    bool known;
};

/* An asynchronous event, which waits for the others because lanes are given out in the order of time. */
struct chrome_async {
    int64_t ts, arg_set;
    uint64_t cookie, bind_id;
    string_id name, category;
    uint32_t upid; /* NO_ID if its id is global */
    uint16_t flags;
    char phase; /* 'b', 'e' or 'n' */

    /* Once it has begun. */
    string_id root_name;
    uint32_t outer; /* the open event around it, or MAP_MISSING */
};

struct chrome {
    struct import *import;
    struct machine *machine;
    struct json_reader *reader;
    string_id no_name;
    bool has_events;

    bool ids_are_reused; /* so the thread that a tid means depends on the time */
    struct chrome_thread recent[256];

    VECTOR(struct chrome_async) async;
    struct lanes lanes;
    struct map innermost_async; /* of the open ones, by cookie */

    struct kineto kineto;

    bool has_states;
    byte_buffer name, text;
    struct string_cache strings;
};

static inline void chrome_count(struct chrome *chrome, enum problem_id problem, const struct chrome_event *event)
{
    problems_add(chrome->import->problems, problem, 1, (int64_t)event->offset);
}

/* 0 if it has no arguments. */
static inline int64_t chrome_arg_set(const struct chrome *chrome, const struct chrome_event *event)
{
    return event->args.size ? arg_set_in_file(chrome->machine->file, json_args_ref(event)) : 0;
}

/* chrome_flows.c: the phases s, t and f, and a slice's bind_id, if its flags show one. */
void chrome_take_flow(struct chrome *chrome, const struct chrome_event *event, uint32_t track);
void chrome_bind_flow(struct chrome *chrome, int64_t ts, uint64_t bind_id, unsigned flags, slice_handle slice);

/* chrome_async.c: the phases b, e and n, and the older S, T, p and F. */
void chrome_take_async(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread);
void chrome_finish_async(struct chrome *chrome);

/* chrome_values.c: the phases whose meaning is in their arguments. */
void chrome_take_counter(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread);
void chrome_take_metadata(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread);

/* chrome_clock.c: the phase c, if it has an id; and the members that name the clock, once all have been read. */
bool chrome_take_clock_sync(struct chrome *chrome, const struct chrome_event *event);
void chrome_describe_clock(struct chrome *chrome);

/* chrome_states.c: the phase T without an id. */
void chrome_take_state(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread);
void chrome_finish_states(struct chrome *chrome);
