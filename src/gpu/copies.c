#include "gpu/copies.h"

#include "gpu/gpus.h"

struct work {
    int64_t ts; /* CELL_NULL for what cannot be a copy */
    uint64_t rest;
};

typedef struct work work_reader(const struct gpus *gpus, size_t index);

static struct work make_work(uint32_t ugpu, string_id queue, string_id name, int64_t ts, int64_t dur)
{
    return (struct work){ts, hash_pair(hash_pair((uint64_t)queue << 32 | name, ugpu), (uint64_t)dur)};
}

/* `count` items have been added so far, the present file's included. */
static bool is_copy(struct gpus *gpus, struct earlier_work *earlier, work_reader *read, size_t count, struct work work)
{
    if (earlier->file_plus_1 == 0)
        *earlier = (struct earlier_work){.first_ts = INT64_MAX, .last_ts = INT64_MIN};
    for (; earlier->file_plus_1 != gpus->machine->file + 1 && earlier->count < count; earlier->count++) {
        int64_t ts = read(gpus, earlier->count).ts;
        earlier->first_ts = ts == CELL_NULL ? earlier->first_ts : min_i64(earlier->first_ts, ts);
        earlier->last_ts = max_i64(earlier->last_ts, ts);
    }
    earlier->file_plus_1 = gpus->machine->file + 1;
    if (likely(work.ts < earlier->first_ts || work.ts > earlier->last_ts))
        return false;
    while (earlier->indexed < earlier->count) {
        struct work known = read(gpus, earlier->indexed++);
        if (known.ts != CELL_NULL)
            map_put(&earlier->keys, (uint64_t)known.ts, known.rest, 0);
    }
    bool found = map_get(&earlier->keys, (uint64_t)work.ts, work.rest) != MAP_MISSING;
    problems_add(gpus->machine->problems, PROBLEM_JOB_COPIES, found, work.ts);
    return found;
}

static struct work read_job(const struct gpus *gpus, size_t index)
{
    const struct gpu_job *job = &gpus->jobs.items[index];
    const struct gpu_engine *engine = &gpus->engines.items[job->engine];
    if (!job->is_own_run)
        return (struct work){CELL_NULL};
    return make_work(engine->ugpu, engine->name, job->name, job->ts, job->end_ts - job->ts);
}

bool gpu_job_is_copy(struct gpus *gpus, uint32_t engine, uint32_t name, int64_t ts, int64_t end_ts)
{
    if (gpus->machine->store->tables[TABLE_TRACE_FILE].row_count == 1)
        return false;
    const struct gpu_engine *own = &gpus->engines.items[engine];
    return is_copy(gpus, &gpus->earlier_jobs, read_job, gpus->jobs.count,
                   make_work(own->ugpu, own->name, name, ts, end_ts - ts));
}

static struct work stage_in_row(const struct gpus *gpus, uint32_t row)
{
    const struct table *table = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    const struct stage_queue *queue = &gpus->stages.queues.items[table_get(table, STAGE_QUEUE, row)];
    return make_work(queue->ugpu, queue->name, cell_string(table_get(table, STAGE_NAME, row)),
                     table_get(table, STAGE_TS, row), table_get(table, STAGE_DUR, row));
}

static struct work read_stage(const struct gpus *gpus, size_t index)
{
    return stage_in_row(gpus, gpus->stages.rows.items[index]);
}

bool gpu_stage_is_copy(struct gpus *gpus, uint32_t row)
{
    return gpus->machine->store->tables[TABLE_TRACE_FILE].row_count > 1 &&
           is_copy(gpus, &gpus->earlier_stages, read_stage, gpus->stages.rows.count, stage_in_row(gpus, row));
}
