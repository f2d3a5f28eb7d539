/*
 * Which thread and process a tid or pid means at this point in the trace. Ids are reused once their task is gone.
 * A utid or upid is unique in the whole trace; a tid or pid is one of the machine whose turn it is.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

#define NO_ID UINT32_MAX

/* A name gives way only to one of the same rank or higher. */
enum name_rank {
    NAME_NONE,
    NAME_RECALLED, /* from the kernel's cache of names, read after the trace and perhaps cut short */
    NAME_LOGGED,   /* a field of an event */
    NAME_LISTED,   /* from /proc */
    NAME_FIXED,
};

struct thread {
    int64_t tid;
    int64_t start_ts, end_ts; /* or CELL_NULL */
    int64_t exit_ts;          /* the last sign of its exit, which stands in for an end that was not logged */
    int64_t arg_set;          /* or 0 */
    bool is_dead;             /* it has left its CPU for good */
    string_id name;
    enum name_rank name_rank;
    uint32_t machine, slot;
    uint32_t upid;        /* or NO_ID */
    uint32_t predecessor; /* the utid of the thread that had its tid before, or NO_ID */
    uint32_t cloner;      /* the utid of the thread that made it in its own process, or NO_ID */
};

struct process {
    int64_t pid;
    int64_t start_ts, end_ts, uid; /* or CELL_NULL */
    int64_t arg_set;               /* or 0 */
    string_id name, cmdline;
    uint32_t machine, slot;
    uint32_t parent_upid, parent_utid, predecessor; /* or NO_ID */
};

struct threads {
    uint32_t machine;                               /* see machine_enter() */
    bool reuses_tids;                               /* a thread was seen to start under the tid of an earlier one */
    VECTOR(struct thread) threads;                  /* by utid */
    VECTOR(struct process) processes;               /* by upid */
    VECTOR(uint32_t) thread_counts, process_counts; /* by machine */
    struct map by_tid, by_pid, by_pid_and_tid;
    struct recent_tid {
        int64_t tid;
        uint32_t utid, machine;
    } recent[1 << 15]; /* in front of by_tid; all zeros is the first machine's idle thread */
};

/* Adds the idle thread of the machine whose turn it is. All machines do so in order, before any other thread. */
void threads_add_idle(struct threads *threads, struct store *store);
void threads_free(struct threads *threads);

static inline uint32_t threads_idle(const struct threads *threads)
{
    return threads->machine;
}

/* Machines that run one program have the same tids, which the golden section keeps from driving each other out. */
static inline struct recent_tid *threads_recent(struct threads *threads, int64_t tid)
{
    return &threads->recent[((uint64_t)tid + (uint64_t)threads->machine * 20251) % COUNT_OF(threads->recent)];
}

uint32_t threads_get_uncached(struct threads *threads, int64_t tid);

/* The utid of the living thread with this tid, which is added if there is none. */
static inline uint32_t threads_get(struct threads *threads, int64_t tid)
{
    const struct recent_tid *recent = threads_recent(threads, tid);
    return likely(recent->tid == tid && recent->machine == threads->machine) ? recent->utid
                                                                             : threads_get_uncached(threads, tid);
}

/* The latest thread with this tid, living or not, or NO_ID. */
uint32_t threads_find(const struct threads *threads, int64_t tid);

/* The upid of the living process with this pid, which is added, with its main thread, if there is none. */
uint32_t threads_get_process(struct threads *threads, int64_t pid);

/* As threads_get(), for a thread known to be in this process. A tid that was in another is a new thread. */
uint32_t threads_get_in_process(struct threads *threads, int64_t tid, int64_t pid);

/*
 * For use once all kernel events are in: the process or thread that had these numbers at a time, added if there was
 * none. Programs may number their threads per process. With TS_MAX it is the last; a `pid` of NO_PID is unknown.
 */
#define NO_PID INT64_MIN
uint32_t threads_process_at(struct threads *threads, int64_t pid, int64_t ts);
uint32_t threads_thread_at(struct threads *threads, int64_t pid, int64_t tid, int64_t ts);

/* Puts a thread in a process, unless it has one. */
void threads_adopt(struct threads *threads, uint32_t utid, int64_t pid);

/* A new thread, which takes over the tid; or a new process with its main thread. Both return the utid. */
uint32_t threads_start(struct threads *threads, int64_t tid, int64_t ts);
uint32_t threads_start_process(struct threads *threads, int64_t pid, int64_t ts, uint32_t parent_utid);

/* The kernel has freed the thread. A main thread is freed last, and its process ends with it. */
void threads_end(struct threads *threads, int64_t tid, int64_t ts);

static inline void threads_name(struct threads *threads, uint32_t utid, string_id name, enum name_rank rank)
{
    struct thread *thread = &threads->threads.items[utid];
    if (name != STRING_NONE && rank >= thread->name_rank) {
        thread->name = name;
        thread->name_rank = rank;
    }
}

/* A thread's process is often learned late, so ask in a model's finish(). NO_ID if the trace never says. */
static inline uint32_t threads_upid(const struct threads *threads, uint32_t utid)
{
    return threads->threads.items[utid].upid;
}

static inline int64_t cell_from_id(uint32_t id)
{
    return id == NO_ID ? CELL_NULL : id;
}

/* Adds what the kernel remembered after the trace to the last thread with this tid, if there was one. */
void threads_recall(struct threads *threads, int64_t tid, int64_t pid, string_id name);

/* Works out what is left to know, once all events are in. */
void threads_settle(struct threads *threads);

/* Fills `thread` and `process`. */
void threads_write(const struct threads *threads, struct store *store);
