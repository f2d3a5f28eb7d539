/* Without the kernel's events, render stages are all that shows what a GPU did. */
#include "base/cleanup.h"
#include "base/workers.h"
#include "gpu/finish.h"

/* Their memory's first use costs more than filling it, so large batches share that among the threads. */
enum { BATCH_JOBS = 32 << 10 };

struct making {
    struct gpus *gpus;
    uint32_t *engines; /* by queue */
    uint32_t *rows;    /* of the stages that become jobs */
    size_t count;
};

static void make_job(const struct making *making, uint32_t row, struct gpu_job *job)
{
    const struct gpus *gpus = making->gpus;
    const struct table *stages = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    int64_t queue = table_get(stages, STAGE_QUEUE, row);
    int64_t ts = table_get(stages, STAGE_TS, row), upid = table_get(stages, STAGE_UPID, row);
    gpu_job_init_measured(job, making->engines[queue], gpus->stages.queues.items[queue].file, ts,
                          ts + table_get(stages, STAGE_DUR, row));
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

static void make_batch(void *context, size_t batch, unsigned worker)
{
    (void)worker;
    const struct making *making = context;
    struct gpu_job *jobs = making->gpus->jobs.items + making->gpus->jobs.count;
    for (size_t i = batch * BATCH_JOBS; i < min_u64((batch + 1) * BATCH_JOBS, making->count); i++)
        make_job(making, making->rows[i], &jobs[i]);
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

static void make_jobs(void *context)
{
    struct making *making = context;
    struct gpus *gpus = making->gpus;
    const struct table *stages = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    making->engines = find_engines(gpus);
    making->rows = NEW_ARRAY(uint32_t, gpus->stages.rows.count);
    vector_each(row, &gpus->stages.rows) {
        if (making->engines[table_get(stages, STAGE_QUEUE, *row)] != NO_ID &&
            table_get(stages, STAGE_IS_OUTERMOST, *row) == 1)
            making->rows[making->count++] = *row;
    }
    vector_reserve(&gpus->jobs, making->count);
    parallel_for(gpus->machine->store->threads, (making->count + BATCH_JOBS - 1) / BATCH_JOBS, make_batch, making);
    gpus->jobs.count += making->count;
}

static void free_making(void *context)
{
    struct making *making = context;
    free(making->rows);
    free(making->engines);
}

void gpus_add_stage_jobs(struct gpus *gpus)
{
    if (gpus->stages.rows.count)
        with_cleanup(make_jobs, free_making, &(struct making){gpus});
}
