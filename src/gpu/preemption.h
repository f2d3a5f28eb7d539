/* Splits jobs that the GPU timed from first start to last end into runs: a preempted job's span encloses others. */
#pragma once

#include "gpu/gpus.h"

struct job_span {
    int64_t ts, end_ts;
    uint32_t job;
};

/*
 * Gives each span's job its runs, with TIMING_GPU. An engine belongs to the job that started last and has not ended, so
 * its runs never overlap. The spans may be of several engines, and in any order. A job has one at most.
 */
void gpu_add_nested_runs(struct gpus *gpus, const struct job_span *spans, size_t count);
