/* When frames' threads and the GPUs were busy, from one pass each over the scheduler's, the GPUs' and the programs'
 * records. */
#pragma once

#include "analysis/pacing/pacer.h"
#include "analysis/pacing/spans.h"

struct thread_record {
    struct span_union active;
    int64_t left_ts, woken_ts; /* the last of each */
    bool is_preempted, is_woken;
};

struct process_record {
    struct span_union completion_waits;
    bool traces_completion;
};

struct clock_step {
    int64_t ts, khz;
};

struct gpu_record {
    struct span_union busy;
    VECTOR(struct clock_step) steps;
};

struct binder {
    struct pacer *pacer;
    const struct table *frames, *links, *jobs;
    VECTOR(struct thread_record) threads;    /* by utid */
    VECTOR(struct process_record) processes; /* by upid */
    VECTOR(struct gpu_record) gpus;          /* by ugpu */
    figure_list held_ns;                     /* by job */
    stretch_list runs, outstanding;          /* of the frame in hand */
};

void binder_init(struct binder *binder, struct pacer *pacer);
void binder_free(struct binder *binder);
