/*
 * Brings back saved engines and jobs. Ids mean nothing across files, so a job is known again by what it is and when:
 * by all its times or, if one file saw only a part of its life, by its seqno and the time it was queued or submitted.
 */
#include "gpu/restoring.h"
#include "gpu/words.h"

enum key_kind { KEY_WHOLE, KEY_SUBMITTED, KEY_QUEUED };

struct key {
    uint64_t hash, time;
};

static uint64_t hash_cells(const int64_t *cells, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = hash_pair(hash, (uint64_t)cells[i]) + hash * 31;
    return hash;
}

/* Equal keys are told apart by their order, so two jobs that look alike in one file stay two. */
static struct key numbered(struct map *counts, struct key key)
{
    uint32_t before = map_get(counts, key.hash, key.time) + 1; /* MAP_MISSING becomes 0 */
    map_put(counts, key.hash, key.time, before);
    return (struct key){key.hash + before, key.time};
}

/* The GPU is no part of it, since one file may number GPUs otherwise than another. */
static struct key job_key(const struct gpu_job *job, string_id engine, enum key_kind kind)
{
    const int64_t cells[] = {kind,    engine,      job->name,      job->context,   job->seqno,
                             job->ts, job->end_ts, job->queued_ts, job->submit_ts, job->signal_ts};
    if (kind != KEY_WHOLE)
        return (struct key){hash_cells(cells, 5), (uint64_t)(kind == KEY_QUEUED ? job->queued_ts : job->submit_ts)};
    return (struct key){hash_cells(cells, COUNT_OF(cells)), (uint64_t)job->ts};
}

/* The stages of one submission, and the kernels of one graph, share a seqno or a time of queueing. */
static bool has_partial_key(const struct gpu_job *job, enum key_kind kind)
{
    bool is_measured = job->timing != TIMING_UNKNOWN && job->submit_ts == CELL_NULL && job->signal_ts == CELL_NULL;
    return !is_measured && job->seqno != CELL_NULL &&
           (kind == KEY_QUEUED ? job->queued_ts : job->submit_ts) != CELL_NULL;
}

static void index_job(struct restoring *self, uint32_t index)
{
    struct gpu_job job = self->gpus->jobs.items[index];
    string_id engine = self->gpus->engines.items[job.engine].name;
    if (job.timing == TIMING_UNKNOWN)
        job.ts = job.end_ts = CELL_NULL;
    struct key key = numbered(&self->job_counts, job_key(&job, engine, KEY_WHOLE));
    map_put(&self->job_by_key, key.hash, key.time, index);
    for (enum key_kind kind = KEY_SUBMITTED; kind <= KEY_QUEUED; kind++) {
        key = job_key(&job, engine, kind);
        if (has_partial_key(&job, kind))
            map_put(&self->job_by_key, key.hash, key.time, index);
    }
}

static bool claim(struct restoring *self, uint32_t index, uint32_t file)
{
    if (index == NO_ID || *vector_at(&self->claimers, index) == file + 1)
        return false;
    self->claimers.items[index] = file + 1;
    return true;
}

static uint32_t find_job(struct restoring *self, const struct gpu_job *job, string_id engine)
{
    struct key key = numbered(&self->file_counts, job_key(job, engine, KEY_WHOLE));
    uint32_t index = map_get(&self->job_by_key, key.hash, key.time);
    if (claim(self, index, job->file))
        return index;
    for (enum key_kind kind = KEY_SUBMITTED; kind <= KEY_QUEUED; kind++) {
        key = job_key(job, engine, kind);
        index = has_partial_key(job, kind) ? map_get(&self->job_by_key, key.hash, key.time) : NO_ID;
        if (claim(self, index, job->file))
            return index;
    }
    return NO_ID;
}

/* Its engine is the saved row. */
static struct gpu_job read_job(const struct restoring *self, const struct saved_file *saved, uint32_t row)
{
    const struct table *jobs = &saved->tables[TABLE_GPU_JOB];
    const struct store *store = self->gpus->machine->store;
    int64_t ts = table_get(jobs, JOB_TS, row);
    return (struct gpu_job){
        .context = table_get(jobs, JOB_CONTEXT, row),
        .seqno = table_get(jobs, JOB_SEQNO, row),
        .priority = table_get(jobs, JOB_PRIORITY, row),
        .queued_ts = table_get(jobs, JOB_QUEUED_TS, row),
        .ready_ts = table_get(jobs, JOB_READY_TS, row),
        .submit_ts = table_get(jobs, JOB_SUBMIT_TS, row),
        .signal_ts = table_get(jobs, JOB_SIGNAL_TS, row),
        .unkeyed_signal_ts = CELL_NULL,
        .ts = ts,
        .end_ts = ts == CELL_NULL ? CELL_NULL : ts + table_get(jobs, JOB_DUR, row),
        .engine = (uint32_t)table_get(jobs, JOB_ENGINE_ID, row),
        .file = saved->file,
        .utid = id_from_cell(table_get(jobs, JOB_UTID, row)),
        .upid = id_from_cell(table_get(jobs, JOB_UPID, row)),
        .name = cell_string(table_get(jobs, JOB_NAME, row)),
        .slice = id_from_cell(table_get(jobs, JOB_SLICE_ID, row)),
        .launch_slice = id_from_cell(table_get(jobs, JOB_LAUNCH_SLICE_ID, row)),
        .timing = (uint8_t)WORD_INDEX(job_timing_words, store_text(store, table_get(jobs, JOB_TIMING, row))),
        .status = (uint8_t)WORD_INDEX(job_status_words, store_text(store, table_get(jobs, JOB_STATUS, row))),
        .is_own_run = ts != CELL_NULL && table_get(jobs, SAVED_JOB_RAN_WHOLE, row) == 1,
        .retired_together = table_get(jobs, JOB_RETIRED_TOGETHER, row) == 1,
        .is_saved = true,
    };
}

static void fill_time(int64_t *cell, int64_t other)
{
    *cell = *cell == CELL_NULL ? other : *cell;
}

static void fill_id(uint32_t *id, uint32_t other)
{
    *id = *id == NO_ID ? other : *id;
}

/* The job takes what only `other` knows. True if that includes when it ran. */
static bool complete_job(struct gpu_job *job, const struct gpu_job *other)
{
    fill_time(&job->priority, other->priority);
    fill_time(&job->queued_ts, other->queued_ts);
    fill_time(&job->ready_ts, other->ready_ts);
    fill_time(&job->submit_ts, other->submit_ts);
    fill_time(&job->signal_ts, other->signal_ts);
    fill_id(&job->utid, other->utid);
    fill_id(&job->upid, other->upid);
    fill_id(&job->launch_slice, other->launch_slice);
    if (job->is_saved)
        fill_id(&job->slice, other->slice);
    if (other->status > job->status ? other->status != STATUS_LOST || job->status != STATUS_DONE
                                    : other->status == STATUS_DONE && job->status == STATUS_LOST)
        job->status = other->status;
    if (job->timing != TIMING_UNKNOWN || other->timing == TIMING_UNKNOWN)
        return false;
    job->ts = other->ts;
    job->end_ts = other->end_ts;
    job->timing = other->timing;
    job->is_own_run = other->is_own_run;
    job->retired_together = other->retired_together;
    fill_id(&job->slice, other->slice);
    return true;
}

/* Streams are numbered per process, so a stream's key has the process of its jobs. */
static struct key engine_key(const struct gpu_engine *engine, uint32_t upid, bool of_stages)
{
    const int64_t cells[] = {engine->name, engine->driver, engine->kind, of_stages,
                             engine->kind == ENGINE_STREAM ? upid : 0};
    return (struct key){hash_cells(cells, COUNT_OF(cells)), engine->ugpu};
}

static uint32_t process_of(const struct gpus *gpus, const struct gpu_job *job)
{
    return job->upid == NO_ID && job->utid != NO_ID ? threads_upid(gpus->machine->threads, job->utid) : job->upid;
}

/* Takes in what the drivers, or the render stages, have made since the last call. */
static void index_others(struct restoring *self, bool of_stages)
{
    const struct gpus *gpus = self->gpus;
    uint32_t *last_jobs = NEW_ARRAY(uint32_t, gpus->engines.count); /* plus 1 */
    for (size_t job = self->indexed_jobs; job < gpus->jobs.count; job++)
        last_jobs[gpus->jobs.items[job].engine] = (uint32_t)job + 1;
    for (size_t i = self->indexed_engines; i < gpus->engines.count; i++) {
        if (last_jobs[i] == 0)
            continue;
        uint32_t upid = process_of(gpus, &gpus->jobs.items[last_jobs[i] - 1]);
        struct key key = numbered(&self->engine_counts, engine_key(&gpus->engines.items[i], upid, of_stages));
        map_put(&self->engine_by_key, key.hash, key.time, (uint32_t)i);
    }
    free(last_jobs);
}

static bool is_of_stages(const struct saved_file *saved, int64_t engine)
{
    return table_get(&saved->tables[TABLE_GPU_ENGINE], SAVED_ENGINE_OF_STAGES, (uint32_t)engine) == 1;
}

/* A job that is there already also shows which engine its saved one is. */
static void match_jobs(struct restoring *self, struct restored_file *file, bool of_stages)
{
    struct gpus *gpus = self->gpus;
    const struct table *tables = file->saved->tables;
    for (; self->indexed_jobs < gpus->jobs.count; self->indexed_jobs++)
        index_job(self, (uint32_t)self->indexed_jobs);
    for (uint32_t row = 0; gpus->jobs.count && row < tables[TABLE_GPU_JOB].row_count; row++) {
        if (is_of_stages(file->saved, table_get(&tables[TABLE_GPU_JOB], JOB_ENGINE_ID, row)) != of_stages)
            continue;
        struct gpu_job job = read_job(self, file->saved, row);
        uint32_t index =
            find_job(self, &job, cell_string(table_get(&tables[TABLE_GPU_ENGINE], ENGINE_NAME, job.engine)));
        if (index == NO_ID)
            continue;
        file->jobs[row] = index;
        file->engines[job.engine] = gpus->jobs.items[index].engine;
        file->gives_runs[row] = complete_job(&gpus->jobs.items[index], &job);
    }
    map_free(&self->file_counts);
}

/* By saved engine: the process of its last job. To be freed. */
static uint32_t *find_processes(const struct saved_file *saved)
{
    const struct table *jobs = &saved->tables[TABLE_GPU_JOB];
    uint32_t *upids = NEW_ARRAY(uint32_t, saved->tables[TABLE_GPU_ENGINE].row_count);
    for (uint32_t row = 0; row < jobs->row_count; row++)
        upids[table_get(jobs, JOB_ENGINE_ID, row)] = id_from_cell(table_get(jobs, JOB_UPID, row));
    return upids;
}

/* `is_closed` is by ugpu, and keeps a GPU from getting engines. */
static void add_engines(struct restoring *self, struct restored_file *file, bool of_stages, const bool *is_closed)
{
    struct gpus *gpus = self->gpus;
    const struct table *engines = &file->saved->tables[TABLE_GPU_ENGINE];
    uint32_t *upids = find_processes(file->saved);
    for (uint32_t row = 0; row < engines->row_count; row++) {
        struct str kind = store_text(gpus->machine->store, table_get(engines, ENGINE_KIND, row));
        struct gpu_engine engine = {.ugpu = (uint32_t)table_get(engines, ENGINE_UGPU, row),
                                    .name = cell_string(table_get(engines, ENGINE_NAME, row)),
                                    .driver = cell_string(table_get(engines, ENGINE_DRIVER, row)),
                                    .kind = (enum engine_kind)WORD_INDEX(engine_kind_words, kind)};
        if (is_of_stages(file->saved, row) != of_stages || is_closed[engine.ugpu])
            continue;
        struct key key = numbered(&self->file_counts, engine_key(&engine, upids[row], of_stages));
        fill_id(&file->engines[row], map_get(&self->engine_by_key, key.hash, key.time));
        if (file->engines[row] != NO_ID)
            continue;
        file->engines[row] = (uint32_t)gpus->engines.count;
        vector_push(&gpus->engines, engine);
        map_put(&self->engine_by_key, key.hash, key.time, file->engines[row]);
    }
    map_free(&self->file_counts);
    free(upids);
}

static void add_jobs(struct restoring *self, struct restored_file *file, bool of_stages)
{
    const struct table *jobs = &file->saved->tables[TABLE_GPU_JOB];
    for (uint32_t row = 0; row < jobs->row_count; row++) {
        int64_t engine = table_get(jobs, JOB_ENGINE_ID, row);
        if (file->jobs[row] != NO_ID || file->engines[engine] == NO_ID ||
            is_of_stages(file->saved, engine) != of_stages)
            continue;
        struct gpu_job job = read_job(self, file->saved, row);
        job.engine = file->engines[engine];
        file->jobs[row] = (uint32_t)self->gpus->jobs.count;
        file->gives_runs[row] = true;
        vector_push(&self->gpus->jobs, job);
    }
}

void restore_jobs(struct restoring *self, bool of_stages)
{
    struct gpus *gpus = self->gpus;
    /* As with a recording, stages are no jobs on a GPU whose jobs are known otherwise. */
    bool *is_closed = NEW_ARRAY(bool, gpus->machine->store->tables[TABLE_GPU].row_count);
    vector_each(job, &gpus->jobs)
        is_closed[gpus->engines.items[job->engine].ugpu] |= of_stages && job->engine < self->kernel_engines;
    if (self->may_repeat)
        index_others(self, of_stages);
    vector_each(file, &self->files) {
        if (self->may_repeat)
            match_jobs(self, file, of_stages);
        add_engines(self, file, of_stages, is_closed);
        add_jobs(self, file, of_stages);
    }
    self->indexed_engines = gpus->engines.count;
    free(is_closed);
}
