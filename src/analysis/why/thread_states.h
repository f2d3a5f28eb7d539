/* What one thread was doing, read from its own rows of `sched` and `slice`, so that `thread_state` is never derived. */
#pragma once

#include "analysis/blind_spots.h"
#include "analysis/why/explainer.h"
#include "analysis/why/row_groups.h"

struct thread_index {
    struct store *store;
    struct row_groups runs, changes, runs_of_cpu, slices, waits;
    blind_spots blind_spots;
};

struct thread_index *explainer_threads(struct explainer *explainer);
void thread_index_free(struct thread_index *index);

/* Whether the trace ever shows the thread on a CPU. */
bool thread_is_scheduled(struct thread_index *index, uint32_t utid);

/* Divides `whole`, whose `utid` and `job` the parts take over, into running, waiting for a CPU, blocked and unknown. */
void thread_states_add(struct thread_index *index, struct part whole, struct explanation *explanation);

/* When the thread last woke from a sleep of its own choosing, between `floor` and `ts`; else as far back as is known.
 */
int64_t thread_awake_since(struct thread_index *index, uint32_t utid, int64_t floor, int64_t ts);

/* The innermost of the thread's slices that holds all of [start, end], or UNKNOWN. */
int64_t thread_slice_around(struct thread_index *index, uint32_t utid, int64_t start, int64_t end);

/* As explain_thread_between(), for the thread and the time of `whole`, on behalf of its job if it has one. */
void explain_thread_for(struct explainer *explainer, struct part whole, struct explanation *explanation);

/* Adds `part` as the time from a job's signal until its waiter went on, with that thread's states within it. */
void explain_wake_up(struct explainer *explainer, struct part part, struct explanation *explanation);
