/* Jobs, their fences, and who waits for those, as the events come. */

#include "gpu/finish.h"

_Static_assert(MAP_MISSING == NO_ID, "a failed look-up is returned as it is");

static ALWAYS_INLINE void init_job(struct gpu_job *job, uint32_t engine, uint32_t file)
{
    *job = (struct gpu_job){
        .context = CELL_NULL,
        .seqno = CELL_NULL,
        .priority = CELL_NULL,
        .queued_ts = CELL_NULL,
        .ready_ts = CELL_NULL,
        .submit_ts = CELL_NULL,
        .signal_ts = CELL_NULL,
        .unkeyed_signal_ts = CELL_NULL,
        .ts = CELL_NULL,
        .end_ts = CELL_NULL,
        .engine = engine,
        .file = file,
        .utid = NO_ID,
        .upid = NO_ID,
        .slice = NO_ID,
        .launch_slice = NO_ID,
    };
}

void gpu_job_init_measured(struct gpu_job *job, uint32_t engine, uint32_t file, int64_t ts, int64_t end_ts)
{
    assert(ts <= end_ts);
    init_job(job, engine, file);
    job->ts = ts;
    job->end_ts = end_ts;
    job->timing = TIMING_GPU;
    job->status = STATUS_DONE;
    job->is_own_run = true;
}

static struct gpu_job *next_job(struct gpus *gpus)
{
    vector_reserve(&gpus->jobs, 1);
    return &gpus->jobs.items[gpus->jobs.count++];
}

struct gpu_job *gpu_job_add(struct gpus *gpus, uint32_t engine)
{
    struct gpu_job *job = next_job(gpus);
    init_job(job, engine, gpus->machine->file);
    return job;
}

struct gpu_job *gpu_job_add_measured(struct gpus *gpus, uint32_t engine, int64_t ts, int64_t end_ts)
{
    struct gpu_job *job = next_job(gpus);
    gpu_job_init_measured(job, engine, gpus->machine->file, ts, end_ts);
    return job;
}

static void note_end(struct gpus *gpus, int64_t *ts, const struct kernel_event *event)
{
    if (*ts != CELL_NULL)
        return;
    *ts = event->ts;
    gpus->end_cpus_begin_ts = max_i64(gpus->end_cpus_begin_ts, gpus->machine->cpus.items[event->cpu].first_ts);
}

void gpu_job_signal(struct gpus *gpus, struct gpu_job *job, const struct kernel_event *event)
{
    note_end(gpus, &job->signal_ts, event);
}

void gpu_job_signal_unkeyed(struct gpus *gpus, struct gpu_job *job, const struct kernel_event *event)
{
    note_end(gpus, &job->unkeyed_signal_ts, event);
}

void gpu_stray_end(struct gpus *gpus, uint32_t engine, int64_t ts)
{
    vector_push(&gpus->stray_ends, (struct stray_end){ts, engine});
    problems_add(gpus->machine->problems, PROBLEM_GPU_END_UNMATCHED, 1, ts);
}

void gpu_job_add_run(struct gpus *gpus, struct gpu_job *job, int64_t ts, int64_t end_ts, enum job_timing timing)
{
    assert(ts <= end_ts && timing != TIMING_UNKNOWN && !job->is_own_run);
    bool first = job->timing == TIMING_UNKNOWN;
    job->ts = first ? ts : min_i64(job->ts, ts);
    job->end_ts = first ? end_ts : max_i64(job->end_ts, end_ts);
    job->timing = timing;
    vector_push(&gpus->runs, (struct gpu_run){ts, end_ts, gpu_job_index(gpus, job), job->engine});
}

uint32_t gpu_fence_find(const struct gpus *gpus, uint64_t context, uint64_t seqno)
{
    return map_get(&gpus->fence_by_key, (uint32_t)context, (uint32_t)seqno);
}

uint32_t gpu_fence_renew(struct gpus *gpus, uint64_t context, uint64_t seqno)
{
    uint32_t fence = (uint32_t)gpus->fences.count;
    vector_push(&gpus->fences, (struct gpu_fence){.signal_ts = CELL_NULL, .job = NO_ID});
    map_put(&gpus->fence_by_key, (uint32_t)context, (uint32_t)seqno, fence);
    return fence;
}

uint32_t gpu_fence_get(struct gpus *gpus, uint64_t context, uint64_t seqno)
{
    uint32_t fence = gpu_fence_find(gpus, context, seqno);
    return fence != NO_ID ? fence : gpu_fence_renew(gpus, context, seqno);
}

static struct gpu_job *job_ended_by(const struct gpus *gpus, const struct gpu_fence *fence)
{
    return fence->job == NO_ID || fence->at_submit ? NULL : &gpus->jobs.items[fence->job];
}

struct gpu_job *gpu_fence_job(const struct gpus *gpus, uint64_t context, uint64_t seqno)
{
    uint32_t fence = gpu_fence_find(gpus, context, seqno);
    return fence == NO_ID ? NULL : job_ended_by(gpus, &gpus->fences.items[fence]);
}

uint32_t gpu_fence_attach(struct gpus *gpus, uint64_t context, uint64_t seqno, const struct gpu_job *job)
{
    uint32_t fence = gpu_fence_find(gpus, context, seqno), index = gpu_job_index(gpus, job);
    if (fence != NO_ID && gpus->fences.items[fence].job == index)
        return fence;
    if (fence == NO_ID || gpus->fences.items[fence].job != NO_ID || gpus->fences.items[fence].signal_ts != CELL_NULL)
        fence = gpu_fence_renew(gpus, context, seqno);
    gpus->fences.items[fence].job = index;
    return fence;
}

void gpu_fence_signal(struct gpus *gpus, uint32_t fence, const struct kernel_event *event)
{
    struct gpu_fence *signalled = &gpus->fences.items[fence];
    if (signalled->signal_ts == CELL_NULL)
        signalled->signal_ts = event->ts;
    struct gpu_job *job = job_ended_by(gpus, signalled);
    if (job)
        gpu_job_signal(gpus, job, event);
}

void gpu_job_depend(struct gpus *gpus, const struct gpu_job *job, uint32_t fence, enum dep_kind kind)
{
    vector_push(&gpus->deps, (struct gpu_dep){gpu_job_index(gpus, job), fence, kind});
}

void gpu_job_add_hold(struct gpus *gpus, const struct gpu_job *job, int64_t ts, int64_t end_ts, string_id kind,
                      string_id name)
{
    assert(ts != CELL_NULL && (end_ts == CELL_NULL || ts <= end_ts));
    vector_push(&gpus->holds, (struct gpu_hold){ts, end_ts, gpu_job_index(gpus, job), kind, name});
}

void gpu_job_add_wait(struct gpus *gpus, const struct gpu_job *job, uint32_t utid, int64_t ts, int64_t end_ts)
{
    vector_push(&gpus->waits, (struct gpu_wait){ts, end_ts, utid, (uint32_t)gpus->fences.count});
    vector_push(&gpus->fences, (struct gpu_fence){.signal_ts = CELL_NULL, .job = gpu_job_index(gpus, job)});
}

void gpu_wait_begin(struct gpus *gpus, uint32_t fence, const struct kernel_event *event)
{
    vector_push(&gpus->waits, (struct gpu_wait){event->ts, CELL_NULL, event->utid, fence});
    *vector_at(&gpus->open_waits, thread_slot(gpus->machine, event->utid)) = (uint32_t)gpus->waits.count;
}

void gpu_wait_end(struct gpus *gpus, uint32_t fence, const struct kernel_event *event)
{
    uint32_t *open = vector_at(&gpus->open_waits, thread_slot(gpus->machine, event->utid));
    if (*open && gpus->waits.items[*open - 1].fence == fence)
        gpus->waits.items[*open - 1].end_ts = event->ts;
    else
        vector_push(&gpus->waits, (struct gpu_wait){CELL_NULL, event->ts, event->utid, fence});
    *open = 0;
}

void gpus_free(struct gpus *gpus)
{
    vector_free(&gpus->ugpus);
    vector_free(&gpus->merged);
    vector_free(&gpus->engines);
    vector_free(&gpus->jobs);
    vector_free(&gpus->fences);
    vector_free(&gpus->runs);
    vector_free(&gpus->deps);
    vector_free(&gpus->waits);
    vector_free(&gpus->stray_ends);
    vector_free(&gpus->holds);
    vector_free(&gpus->incidents);
    vector_free(&gpus->gaps.list);
    map_free(&gpus->earlier_jobs.keys);
    map_free(&gpus->earlier_stages.keys);
    file_gaps_free(&gpus->file_gaps);
    vector_free(&gpus->open_waits);
    vector_free(&gpus->drivers);
    map_free(&gpus->ugpu_by_number);
    map_free(&gpus->ugpu_by_device);
    map_free(&gpus->engine_by_name);
    map_free(&gpus->fence_by_key);
}
