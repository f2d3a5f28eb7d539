/* One traced machine: what its models share, and how they get its events. */
#pragma once

#include "base/map.h"
#include "event/kernel_event.h"
#include "event/problem.h"
#include "model/slices.h"
#include "model/threads.h"
#include "model/tracks.h"

/* Events come in the order of time. `model` is the pointer that was subscribed. */
typedef void event_handler(void *model, const struct kernel_event *event);

struct subscription {
    const struct event_type *type;
    event_handler *handle;
    enum { AS_ITS_MODEL, PER_FILE } copies; /* see model_type.counts_once */
};

struct cpu_record {
    int64_t first_ts, last_ts; /* of its events so far, the one being handled included */
    bool seen;
    uint32_t running_utid;
    uint32_t file_plus_1; /* of its last event */
};

struct subscriber {
    event_handler *handle;
    void *model;
    bool takes_copies;
};

/* What all machines add to, so that ids are unique in the whole trace. */
struct machine_commons {
    struct store *store;
    struct problems problems; /* those of no one machine */
    struct threads threads;
    struct tracks tracks;
    struct slices slices;
    struct string_cache names;
    struct table event_threads; /* becomes ftrace_event.utid */
};

struct machine_commons *machine_commons_new(struct store *store);
void machine_commons_free(struct machine_commons *commons);

/* What a recorder says of a CPU. A number may be CELL_NULL. */
struct cpu_description {
    string_id processor;
    int64_t capacity, cluster;
};

struct machine {
    uint32_t id;
    uint32_t file; /* the trace_file of the event being handled */
    struct store *store;
    struct problems *problems;
    struct threads *threads;
    struct tracks *tracks;
    struct slices *slices;
    struct string_cache *names;
    struct table *event_threads;
    struct thread_slices *thread_slices; /* set when its model starts */
    struct interrupts *interrupts;       /* likewise */
    VECTOR(struct cpu_record) cpus;
    VECTOR(struct cpu_description) cpu_descriptions;
    struct map left_at;      /* by file and CPU: an index in `left_ts` */
    VECTOR(int64_t) left_ts; /* the file's last event there, before another file's came */
    bool is_copy;            /* the event being handled */
    bool counts_once;        /* the model being started */

    struct event_catalog *catalog;
    VECTOR(struct subscriber) subscribers[EVENT_MAX_TYPES];
};

/* `catalog` gains the types that models subscribe to. */
struct machine *machine_new(struct machine_commons *commons, struct event_catalog *catalog);
void machine_free(struct machine *machine);

/* Makes it this machine's turn: tids and pids mean its tasks until another is entered. */
static inline void machine_enter(struct machine *machine, uint32_t file)
{
    machine->file = file;
    machine->threads->machine = machine->id;
}

/*
 * Slots count one machine's threads, processes or tracks from 0. Models index their vectors by them, for by ids each
 * machine's would grow with all the others.
 */
static inline uint32_t thread_slot(const struct machine *machine, uint32_t utid)
{
    return machine->threads->threads.items[utid].slot;
}

static inline uint32_t process_slot(const struct machine *machine, uint32_t upid)
{
    return machine->threads->processes.items[upid].slot;
}

static inline uint32_t track_slot(const struct machine *machine, uint32_t track)
{
    return machine->tracks->slots.items[track];
}

/* Notes the event's CPU and thread, and hands it to its subscribers. */
void machine_take_event(struct machine *machine, struct kernel_event *event);

/* The same for an event that another file holds too, and speaks for. Only subscribers that work per file get it. */
void machine_take_copy(struct machine *machine, struct kernel_event *event);

/* The time of the CPU's last event in the present file, or TS_BEFORE_ALL. */
int64_t machine_last_ts_in_file(const struct machine *machine, uint16_t cpu);

/* The handlers of one type are called in the order in which they subscribed. */
void machine_subscribe(struct machine *machine, const struct subscription *subscriptions, size_t count, void *model);

/* Does nothing unless this is the type's last handler, which may be the one that is running. */
void machine_unsubscribe_last(struct machine *machine, uint16_t type, event_handler *handle);

/* Says that the file's record is whole only from `ts` on, which moves the start of the report's window. */
void machine_record_begins(struct machine *machine, uint32_t file, int64_t ts);

/*
 * Turns events into rows. The loader allocates a zeroed model of this size, and calls free() even if start() raised.
 * Every machine has one, and there may be thousands, so caches should grow with their use.
 */
struct model_type {
    size_t size;
    void (*start)(void *model, struct machine *machine);
    /* Optional. The threads' processes and the files' start_ts and end_ts are final; slices may still be added. */
    void (*finish)(void *model);
    void (*free)(void *model); /* optional */
    /* It makes the machine's rows, not a file's tracks, so of an event that several files hold it gets only one. */
    bool counts_once;
};
