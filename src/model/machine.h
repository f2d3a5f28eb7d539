/* One traced machine: what its models share, and how they get its events. */
#pragma once

#include "event/kernel_event.h"
#include "event/problem.h"
#include "store/store.h"

/* Events come in the order of time. `model` is the pointer that was subscribed. */
typedef void event_handler(void *model, const struct kernel_event *event);

struct subscription {
    const struct event_type *type;
    event_handler *handle;
};

struct cpu_record {
    int64_t first_ts, last_ts; /* of its events so far, the one being handled included */
    bool seen;
    uint32_t running_utid;
};

struct subscriber {
    event_handler *handle;
    void *model;
};

struct machine {
    uint32_t id;
    uint32_t file; /* the trace_file of the event being handled */
    struct store *store;
    struct problems *problems;
    struct threads *threads;
    struct tracks *tracks;
    struct slices *slices;
    struct thread_slices *thread_slices; /* set when its model starts */
    VECTOR(struct cpu_record) cpus;

    struct event_catalog *catalog;
    VECTOR(struct subscriber) subscribers[EVENT_MAX_TYPES];
};

/* `catalog` gains the types that models subscribe to. */
struct machine *machine_new(struct store *store, struct event_catalog *catalog);
void machine_free(struct machine *machine);

/* Notes the event's CPU and thread, adds it to ftrace_event, and hands it to its subscribers. */
void machine_take_event(struct machine *machine, struct kernel_event *event);

/* The handlers of one type are called in the order in which they subscribed. */
void machine_subscribe(struct machine *machine, const struct subscription *subscriptions, size_t count, void *model);

/* Says that the file's record is whole only from `ts` on, which moves the start of the report's window. */
void machine_record_begins(struct machine *machine, uint32_t file, int64_t ts);

/* Turns events into rows. The loader allocates a zeroed model of this size, and calls free() even if start() raised. */
struct model_type {
    size_t size;
    void (*start)(void *model, struct machine *machine);
    /* Optional. The threads' processes and the files' start_ts and end_ts are final; slices may still be added. */
    void (*finish)(void *model);
    void (*free)(void *model); /* optional */
};
