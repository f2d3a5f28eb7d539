/* Without the kernel's events, render stages are all that shows what a GPU did. */
#include "gpu/finish.h"

static void add_job(struct gpus *gpus, const struct table *stages, uint32_t row, uint32_t engine)
{
    int64_t ts = table_get(stages, STAGE_TS, row), upid = table_get(stages, STAGE_UPID, row);
    struct gpu_job *job = gpu_job_add_measured(gpus, engine, ts, ts + table_get(stages, STAGE_DUR, row));
    job->file = gpus->stages.queues.items[table_get(stages, STAGE_QUEUE, row)].file;
    job->name = cell_string(table_get(stages, STAGE_NAME, row));
    job->context = table_get(stages, STAGE_CONTEXT_ID, row);
    job->seqno = table_get(stages, STAGE_SUBMISSION_ID, row);
    job->slice = (slice_handle)table_get(stages, STAGE_SLICE_ID, row);
    job->upid = upid == CELL_NULL ? NO_ID : (uint32_t)upid;

    int64_t submit_index = table_get(stages, STAGE_SUBMIT, row);
    if (submit_index == CELL_NULL)
        return;
    const struct stage_submit *submit = &gpus->stages.submits.items[submit_index];
    job->queued_ts = submit->ts;
    job->launch_slice = submit->slice;
    job->utid = submit->utid;
    if (job->upid == NO_ID)
        job->upid = submit->upid;
}

/* By queue: its engine, or NO_ID if it is to have no jobs. */
static uint32_t *find_engines(struct gpus *gpus)
{
    bool *has_jobs = NEW_ARRAY(bool, gpus->machine->store->tables[TABLE_GPU].row_count);
    vector_each(job, &gpus->jobs)
        has_jobs[gpus->engines.items[job->engine].ugpu] = true;
    uint32_t *engines = NEW_ARRAY(uint32_t, gpus->stages.queues.count);
    for (size_t i = 0; i < gpus->stages.queues.count; i++) {
        const struct stage_queue *queue = &gpus->stages.queues.items[i];
        struct gpu_engine engine = {queue->ugpu, queue->engine, .kind = ENGINE_HARDWARE};
        engines[i] = has_jobs[queue->ugpu] || queue->engine == STRING_NONE ? NO_ID : gpu_engine_get(gpus, &engine);
    }
    free(has_jobs);
    return engines;
}

void gpus_add_stage_jobs(struct gpus *gpus)
{
    const struct table *stages = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    if (gpus->stages.rows.count == 0)
        return;
    uint32_t *engines = find_engines(gpus);
    vector_reserve(&gpus->jobs, gpus->stages.rows.count); /* Growing in steps would leave copies behind. */
    vector_each(listed, &gpus->stages.rows) {
        uint32_t row = *listed;
        uint32_t engine = engines[table_get(stages, STAGE_QUEUE, row)];
        if (engine != NO_ID && table_get(stages, STAGE_IS_OUTERMOST, row) == 1)
            add_job(gpus, stages, row, engine);
    }
    free(engines);
}
