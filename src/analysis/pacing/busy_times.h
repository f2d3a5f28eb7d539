/* When frames' threads and the GPUs were busy, from one pass over each table that tells. */
#pragma once

#include "analysis/pacing/pacer.h"
#include "analysis/pacing/span_union.h"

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

struct busy_times {
    struct pacer *pacer;
    const struct table *frames, *links, *jobs;
    VECTOR(struct thread_record) threads;    /* by utid */
    VECTOR(struct process_record) processes; /* by upid */
    VECTOR(struct gpu_record) gpus;          /* by ugpu */
    figure_list held_ns;                     /* by job */
    stretch_list runs, outstanding;          /* of the frame in hand */
};

void busy_times_find(struct busy_times *times, struct pacer *pacer);
void busy_times_free(struct busy_times *times);
