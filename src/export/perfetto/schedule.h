/* Turns rows of `sched` and of _state_change back into the scheduler's events, from which loading makes those rows. */
#pragma once

#include "base/map.h"
#include "export/perfetto/bundles.h"
#include "export/perfetto/frame.h"

enum { DEFAULT_PRIORITY = 120 };

/* Start with schedule_init() on all zeros. Give it everything in the order of time. */
struct schedule {
    struct perfetto_export *export;
    struct bundles *bundles;
    struct scheduled_cpu *cpus;
    uint32_t *first_cpus;     /* by machine: the CPU for events that have none */
    struct map state_numbers; /* by machine and string */
    struct map symbols;       /* by machine and string */
};

/* A row of `sched`. */
struct run {
    int64_t ts, dur;
    uint32_t ucpu, utid;
    string_id end_state;
    int32_t priority;
};

/* A thread that leaves a CPU on which it was not seen to arrive. */
struct leaver {
    uint32_t utid; /* or NO_THREAD */
    string_id state;
};

struct waking {
    int64_t ts;
    uint32_t ucpu, utid, waker; /* NO_THREAD if unknown */
    int32_t flags;              /* -1 if unknown */
    int32_t priority, target_cpu;
};

void schedule_init(struct schedule *schedule, struct bundles *bundles);
void schedule_free(struct schedule *schedule);

/* schedule_carry.c. Adds the runs and states that began before `from` and last into it. Call it first. */
void schedule_carry_in(struct schedule *schedule, int64_t from);

/* These leave out the threads that the cut does. */
void schedule_add_run(struct schedule *schedule, const struct run *run, struct leaver leaver);
void schedule_add_waking(struct schedule *schedule, const struct waking *waking);
void schedule_add_blocked_reason(struct schedule *schedule, int64_t ts, uint32_t ucpu, uint32_t logger, uint32_t utid,
                                 string_id function, bool waits_for_io);

/* Gives a thread that is not running its state, with no switch. */
void schedule_add_state(struct schedule *schedule, int64_t ts, uint32_t ucpu, struct leaver thread);

/* Ends the CPU's run if it ended before `ts`. Call before adding any other event of that CPU. */
void schedule_reach(struct schedule *schedule, uint32_t ucpu, int64_t ts);

/* Says that no file covered the time before `resumed_ts` on the CPU's machine, so threads' states end there. */
void schedule_add_resumption(struct schedule *schedule, int64_t ts, uint32_t ucpu, int64_t resumed_ts);
