/* What is worked out once about all jobs. */

#include "analysis/why/job_stages.h"

static const char *advice_for(struct str driver, bool is_stream)
{
    static const struct {
        const char *driver, *events;
    } known[] = {
        {"kgsl", "kgsl:syncpoint_* and kgsl:adreno_cmdbatch_*"},
        {"i915", "i915:i915_request_submit, _in and _out (CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS)"},
        {"mali", "mali:mali_job_slots_event, and a record of when jobs are queued"},
        {"virtio_gpu", "virtio_gpu:* and dma_fence:*"},
    };
    static const char *const scheduled[] = {"amdgpu",  "xe",      "msm",     "v3d",      "lima",
                                            "panthor", "nouveau", "etnaviv", "panfrost", "drm_sched"};
    if (is_stream)
        return "a record of all events, kernels and programs on the GPU";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (str_equal(driver, str_from(known[i].driver)))
            return known[i].events;
    }
    bool is_scheduled = driver.size == 0;
    for (size_t i = 0; i < COUNT_OF(scheduled); i++)
        is_scheduled |= str_equal(driver, str_from(scheduled[i]));
    return is_scheduled ? "gpu_scheduler:* on a kernel new enough for drm_sched_job_wait_dep or _add_dep"
                        : "dma_fence:dma_fence_emit, or the driver's own events for submissions and dependencies";
}

/* From when the job no longer stopped its context's queue, as far as the trace shows. */
static int64_t unblocked_ts(const struct table *jobs, uint32_t job)
{
    int64_t ts = table_get(jobs, JOB_READY_TS, job);
    if (ts == CELL_NULL)
        ts = table_get(jobs, JOB_SUBMIT_TS, job);
    return ts == CELL_NULL ? INT64_MAX : ts;
}

/* A context's queue is served in order, so a job that is ready may still sit behind one that is not. */
static void find_held_ahead(struct job_index *index)
{
    const struct table *jobs = index->jobs;
    struct map latest = {};
    index->held_ahead = NEW_ARRAY(uint32_t, jobs->row_count + 1);
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        index->held_ahead[job] = NO_GROUP;
        uint64_t engine = (uint64_t)table_get(jobs, JOB_ENGINE_ID, job);
        if (index->turns.engines[engine].is_stream || table_get(jobs, JOB_QUEUED_TS, job) == CELL_NULL)
            continue;
        int64_t context = table_get(jobs, JOB_CONTEXT, job), submit_ts = table_get(jobs, JOB_SUBMIT_TS, job);
        uint64_t queue = engine << 1 | (context == CELL_NULL);
        uint64_t key = (uint64_t)(context == CELL_NULL ? table_get(jobs, JOB_UTID, job) : context);
        uint32_t ahead = map_get(&latest, queue, key);
        int64_t ahead_ts = ahead == MAP_MISSING ? INT64_MIN : unblocked_ts(jobs, ahead);
        if (ahead_ts > unblocked_ts(jobs, job) && (submit_ts == CELL_NULL || ahead_ts <= submit_ts))
            index->held_ahead[job] = ahead;
        else
            map_put(&latest, queue, key, job);
    }
    map_free(&latest);
}

struct job_index *explainer_jobs(struct explainer *explainer)
{
    if (likely(explainer->jobs))
        return explainer->jobs;
    struct store *store = explainer->store;
    struct job_index *index = explainer->jobs = NEW(struct job_index);
    index->store = store;
    index->jobs = store_table(store, TABLE_GPU_JOB);
    index->inferred = store_intern(store, "inferred");
    index->lost = store_intern(store, "lost");
    all_turns_find(&index->turns, store);
    find_held_ahead(index);
    const struct table *engines = store_table(store, TABLE_GPU_ENGINE);
    index->advice = NEW_ARRAY(const char *, engines->row_count + 1);
    for (uint32_t id = 0; id < engines->row_count; id++)
        index->advice[id] =
            advice_for(store_text(store, table_get(engines, ENGINE_DRIVER, id)), index->turns.engines[id].is_stream);
    return index;
}

const struct hosts *job_hosts(struct job_index *index)
{
    if (likely(index->has_hosts))
        return &index->hosts;
    /* A PyTorch trace has streams, or no GPU at all. */
    bool may_have_operators = index->turns.engine_count == 0;
    for (uint32_t id = 0; id < index->turns.engine_count; id++)
        may_have_operators |= index->turns.engines[id].is_stream;
    hosts_index(&index->hosts, index->store, may_have_operators);
    index->has_hosts = true;
    return &index->hosts;
}

void job_index_free(struct job_index *index)
{
    if (!index)
        return;
    struct row_groups *groups[] = {&index->runs,  &index->deps,      &index->holds,
                                   &index->waits, &index->of_thread, &index->frequencies};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        row_groups_free(groups[i]);
    for (size_t i = 0; i < COUNT_OF(index->lives); i++)
        vector_free(&index->lives[i].stages);
    hosts_free(&index->hosts);
    all_turns_free(&index->turns);
    vector_free(&index->blind_spots);
    free(index->held_ahead);
    free(index->top_khz);
    free((void *)index->advice);
    free(index);
}
