/* When jobs became ready: at the latest of being queued and of their dependencies being met. */

#include "gpu/finish.h"

#define NEVER_SEEN TS_AFTER_ALL

/* When the dependency was met: TS_BEFORE_ALL if before it was named, NEVER_SEEN if the trace does not say. */
static int64_t met_at(const struct gpus *gpus, const struct gpu_dep *dep)
{
    const struct gpu_fence *fence = &gpus->fences.items[dep->fence];
    int64_t ts = fence->signal_ts;
    if (fence->job != NO_ID) {
        const struct gpu_job *needed = &gpus->jobs.items[fence->job];
        const struct gpu_job *job = &gpus->jobs.items[dep->job];
        bool same_ring = dep->kind == DEP_LISTED && needed->engine == job->engine && needed->priority == job->priority;
        ts = fence->at_submit || same_ring ? needed->submit_ts : needed->signal_ts;
    } else if (ts == CELL_NULL && dep->kind == DEP_LISTED && gpus->blockers_logged) {
        ts = TS_BEFORE_ALL;
    }
    return ts == CELL_NULL ? NEVER_SEEN : ts;
}

void gpus_find_ready_times(struct gpus *gpus)
{
    int64_t *met = NEW_ARRAY(int64_t, gpus->jobs.count);
    for (size_t i = 0; i < gpus->jobs.count; i++)
        met[i] = TS_BEFORE_ALL;
    vector_each(dep, &gpus->deps)
        met[dep->job] = max_i64(met[dep->job], met_at(gpus, dep));
    vector_each(job, &gpus->jobs) {
        int64_t ready = max_i64(job->queued_ts, met[gpu_job_index(gpus, job)]);
        if (!job->deps_logged || job->queued_ts == CELL_NULL || ready == NEVER_SEEN)
            continue;
        /* A dependency may be named at any time until the job is submitted. */
        int64_t until = job->submit_ts != CELL_NULL ? job->submit_ts : TS_AFTER_ALL;
        if (!gaps_between(&gpus->gaps, job->queued_ts, until))
            job->ready_ts = min_i64(ready, until);
    }
    free(met);
}
