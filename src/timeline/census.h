/* What each track, thread, CPU and engine holds, from one pass over the large tables. */
#pragma once

#include "timeline/rows.h"

struct track_census {
    uint32_t items;                     /* slices, states or values */
    uint32_t jobs;                      /* those of its slices that show a job */
    uint32_t engine;                    /* that of the first such job */
    uint32_t depth, depth_without_jobs; /* 0 if it has no such slices */
};

/* Of a thread, or summed over a process. */
struct activity {
    int64_t cpu_ns, gpu_ns;
    uint32_t jobs, frames, slices;
    bool has_states;
    bool uses_gpu;
    bool has_arrows; /* one may begin or end at the thread */
};

struct engine_census {
    int64_t busy_ns;
    uint32_t jobs;
    bool has_queue; /* the trace shows when some job was queued */
};

struct census {
    struct track_census *tracks;
    struct activity *threads, *processes;
    struct engine_census *engines;
    bool *cpu_has_sched;
};

/* Also fills `timeline->slice_jobs`. Start with all zeros, and free it even if this raises. */
void census_take(struct census *census, struct timeline *timeline);
void census_free(struct census *census);
