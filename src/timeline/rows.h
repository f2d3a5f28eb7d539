/* The timeline's rows: which there are, in the page's order, and what each one shows. */
#pragma once

#include "analysis/why/explainer.h"
#include "base/map.h"
#include "store/store.h"

/* With what a row's `subject` is. */
enum row_source {
    ROW_JOBS,           /* a gpu_engine: its runs, as items of gpu_job */
    ROW_QUEUE_DEPTH,    /* a gpu_engine: how many jobs are queued and have not begun */
    ROW_GPU_LOAD,       /* a gpu: the share of time in which any engine is busy */
    ROW_VBLANKS,        /* a CRTC of the row's machine */
    ROW_FRAMES,         /* a series, as the outline numbers them */
    ROW_SCHED,          /* a ucpu */
    ROW_THREAD_STATES,  /* a utid */
    ROW_SLICES,         /* a track */
    ROW_TRACK_STATES,   /* a track */
    ROW_COUNTER,        /* a track */
    ROW_ALL_GPUS_LOAD,  /* none: the mean over GPUs, for the overview */
    ROW_ALL_CPUS_LOAD,  /* none: the mean over CPUs */
    ROW_ALL_SLICES_LOAD /* none: the share of time in any slice, for a trace with nothing else */
};

struct timeline_row {
    const char *uri;
    enum row_source source;
    uint32_t subject, machine;
    bool without_jobs; /* ROW_SLICES: leaves out the slices of jobs, which their engine's row shows */
};

/* Complete once timeline_new() returns, except for `summaries` and what follows it, which have locks. */
struct timeline {
    struct store *store;
    int64_t origin, duration;
    VECTOR(struct timeline_row) rows;
    uint32_t *slice_jobs; /* by slice, 1 more than its job, or 0; NULL in a trace without jobs */
    struct outline *outline;
    struct summaries *summaries;
    struct search *search;
    struct query_tracks *query_tracks;
    pthread_mutex_t explainer_lock;
    struct explainer explainer; /* shared, so that its indexes are made once */
};

/* NULL if there is none. */
const struct timeline_row *timeline_row_by_uri(const struct timeline *timeline, struct str uri);
const struct timeline_row *timeline_row_of(const struct timeline *timeline, enum row_source source, uint32_t subject);

/* Where the machine's schedule next breaks off, from `ts` on. Files may lie hours apart. */
int64_t timeline_schedule_end(const struct timeline *timeline, int64_t machine, int64_t ts);

#define NO_JOB UINT32_MAX

/* The job that a slice shows, or NO_JOB. */
static inline uint32_t timeline_job_of_slice(const struct timeline *timeline, uint32_t slice)
{
    return timeline->slice_jobs ? timeline->slice_jobs[slice] - 1 : NO_JOB;
}
