/*
 * PyTorch's profiler, Kineto, writes Chrome JSON. Its kernels, copies and fills are jobs, and each is tied to the call
 * that launched it by a number that they share. The JSON importer shows every whole slice to this.
 */
#pragma once

#include "import/importer.h"

struct kineto_event {
    int64_t ts, dur;
    int64_t correlation, stream, device; /* its arguments, or CELL_NULL */
    string_id name, category;
    uint32_t utid;
    slice_handle slice;
    int64_t pid, tid;
};

enum { KINETO_CATEGORY_COUNT = 16 };

/* A call to the CUDA, HIP or XPU runtime or driver. */
struct kineto_call {
    int64_t ts, end_ts, correlation;
    string_id name;
    uint32_t utid;
    slice_handle slice;
};

/* What a call synchronised with, where the profiler was asked to say. */
struct kineto_sync {
    int64_t stream, device;
};

struct kineto_device {
    int64_t number;
    string_id name;
};

struct kineto {
    struct import *import;
    string_id categories[KINETO_CATEGORY_COUNT];
    size_t first_job;
    VECTOR(int64_t) correlations; /* of the jobs from first_job on */
    VECTOR(struct kineto_call) calls;
    VECTOR(struct kineto_sync) syncs;
    VECTOR(struct kineto_device) devices;
    struct map engine_of_stream, sync_of_correlation;
    struct map page_of_correlation; /* in `call_pages` */
    VECTOR(uint32_t) call_pages;    /* by correlation: an index in `calls` */
    uint32_t *launches;             /* at the end, for each of `correlations`: an index in `calls`, or MAP_MISSING */
    VECTOR(uint32_t) engines;
    int64_t start_ts, end_ts; /* of the steps and jobs */
    uint32_t upid;            /* of the host's events */
    bool has_many_processes, has_xpu_calls;
    bool is_declared; /* the file's head is Kineto's */

    /* The last job or call, if it lacks a correlation. */
    struct kineto_event unlinked;
    void (*link)(struct kineto *kineto, const struct kineto_event *event);
};

void kineto_init(struct kineto *kineto, struct import *import);
void kineto_free(struct kineto *kineto);

/* Events and devices may come in any order. */
void kineto_add(struct kineto *kineto, const struct kineto_event *event);

/* Optional, a little before kineto_add(): fetches what an event with this correlation will need into the cache. */
void kineto_expect(const struct kineto *kineto, int64_t correlation);

void kineto_name_device(struct kineto *kineto, int64_t number, string_id name);

/* Until 2024, ROCm's builds gave a job's or call's number only as the id of a flow event right after it. */
void kineto_add_flow(struct kineto *kineto, uint32_t utid, int64_t ts, int64_t id);

void kineto_finish(struct kineto *kineto);

/* For its parts. */

/* The call that launched the job at this place in `correlations`, or NULL. */
static inline const struct kineto_call *kineto_launch_of(const struct kineto *kineto, size_t place)
{
    return kineto->launches[place] == MAP_MISSING ? NULL : &kineto->calls.items[kineto->launches[place]];
}

void kineto_find_waits(struct kineto *kineto);
