/* Fills the GPU tables, and gives each job that has no slice of its own one. */

#include "base/sort.h"
#include "base/workers.h"
#include "gpu/finish.h"
#include "gpu/words.h"
#include "model/slices.h"
#include "model/tracks.h"
#include "store/args.h"

static const struct track_type job_track = {.type = "gpu_job", .scope = SCOPE_GPU};
static const struct track_type incident_track = {.type = "gpu_incident", .scope = SCOPE_GPU, .name = "GPU incidents"};

/* Fewer are not worth starting a thread. */
enum { MANY_JOBS = 10000 };

struct writer {
    struct gpus *gpus;
    struct store *store;
    uint32_t *engine_ids, *job_ids; /* the rows, by index */
    uint32_t *job_order;
    string_id timings[COUNT_OF(job_timing_words)], statuses[COUNT_OF(job_status_words)], category, nameless;
    int64_t frame_end_args; /* shared by the jobs that end a frame */
};

/* An engine may have been only a job's first guess. Those that were left with no job get no row. */
static void write_engines(struct writer *writer)
{
    struct gpus *gpus = writer->gpus;
    bool *used = NEW_ARRAY(bool, gpus->engines.count);
    vector_each(job, &gpus->jobs)
        used[job->engine] = true;
    vector_each(run, &gpus->runs)
        used[run->engine] = true;
    vector_each(incident, &gpus->incidents) {
        if (incident->engine != NO_ID)
            used[incident->engine] = true;
    }
    for (size_t i = 0; i < gpus->engines.count; i++) {
        const struct gpu_engine *engine = &gpus->engines.items[i];
        if (!used[i])
            continue;
        struct row row = table_append(&writer->store->tables[TABLE_GPU_ENGINE]);
        row_set(row, ENGINE_UGPU, engine->ugpu);
        row_set(row, ENGINE_NAME, engine->name);
        row_set(row, ENGINE_DRIVER, engine->driver);
        row_set(row, ENGINE_KIND, store_intern(writer->store, engine_kind_words[engine->kind]));
        writer->engine_ids[i] = row.id;
        if (gpu_driver_name(gpus, engine->ugpu) == STRING_NONE)
            gpu_set_driver_name(gpus, engine->ugpu, engine->driver);
    }
    free(used);
}

/* Kernel jobs have no names, so their slices are named for whom they ran. */
static string_id slice_name(const struct writer *writer, const struct gpu_job *job)
{
    const struct threads *threads = writer->gpus->machine->threads;
    string_id name = job->name;
    if (name == STRING_NONE && job->upid != NO_ID)
        name = threads->processes.items[job->upid].name;
    if (name == STRING_NONE && job->utid != NO_ID)
        name = threads->threads.items[job->utid].name;
    return name != STRING_NONE ? name : writer->nameless;
}

static slice_handle add_slice(struct writer *writer, const struct gpu_job *job)
{
    const struct machine *machine = writer->gpus->machine;
    const struct gpu_engine *engine = &writer->gpus->engines.items[job->engine];
    struct track_key key = {&job_track, job->file, engine->ugpu, engine->name, job->engine};
    struct slice_mark mark = {job->ts, tracks_get(machine->tracks, &key), slice_name(writer, job), writer->category};
    if (job->ends_frame) {
        if (writer->frame_end_args == CELL_NULL)
            args_add(writer->store, &writer->frame_end_args, store_intern(writer->store, "end_of_frame"), ARG_INT, 1);
        mark.arg_set = writer->frame_end_args;
    }
    return slices_add(machine->slices, &mark, job->end_ts - job->ts);
}

static void write_job(struct writer *writer, struct gpu_job *job)
{
    const struct gpu_engine *engine = &writer->gpus->engines.items[job->engine];
    if (job->upid == NO_ID && job->utid != NO_ID)
        job->upid = threads_upid(writer->gpus->machine->threads, job->utid);
    struct row row = table_append(&writer->store->tables[TABLE_GPU_JOB]);
    row_set(row, JOB_UGPU, engine->ugpu);
    row_set(row, JOB_ENGINE_ID, writer->engine_ids[job->engine]);
    row_set(row, JOB_DRIVER, engine->driver);
    row_set(row, JOB_NAME, job->name);
    row_set(row, JOB_CONTEXT, job->context);
    row_set(row, JOB_SEQNO, job->seqno);
    row_set(row, JOB_PRIORITY, job->priority);
    row_set(row, JOB_UTID, cell_from_id(job->utid));
    row_set(row, JOB_UPID, cell_from_id(job->upid));
    row_set(row, JOB_QUEUED_TS, job->queued_ts);
    row_set(row, JOB_READY_TS, job->ready_ts);
    row_set(row, JOB_SUBMIT_TS, job->submit_ts);
    row_set(row, JOB_SIGNAL_TS, job->signal_ts);
    row_set(row, JOB_TIMING, writer->timings[job->timing]);
    row_set(row, JOB_STATUS, writer->statuses[job->status]);
    row_set(row, JOB_LAUNCH_SLICE_ID, cell_from_id(job->launch_slice));
    row_set(row, JOB_TRACE_FILE_ID, job->file);
    row_set(row, JOB_RETIRED_TOGETHER, job->retired_together);
    if (job->timing != TIMING_UNKNOWN) {
        row_set(row, JOB_TS, job->ts);
        row_set(row, JOB_DUR, job->end_ts - job->ts);
        row_set(row, JOB_SLICE_ID,
                job->slice != NO_ID || job->is_saved ? cell_from_id(job->slice) : add_slice(writer, job));
    }
}

static int64_t earliest_time(const struct gpu_job *job)
{
    const int64_t times[] = {job->queued_ts, job->ready_ts, job->submit_ts, job->ts, job->signal_ts};
    int64_t earliest = TS_AFTER_ALL;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (times[i] != CELL_NULL)
            earliest = min_i64(earliest, times[i]);
    }
    return earliest;
}

static void number_jobs(struct writer *writer)
{
    const struct gpus *gpus = writer->gpus;
    int64_t *keys = NEW_ARRAY(int64_t, gpus->jobs.count);
    for (size_t i = 0; i < gpus->jobs.count; i++)
        keys[i] = earliest_time(&gpus->jobs.items[i]);
    writer->job_order = sort_indexes(keys, gpus->jobs.count);
    free(keys);
    for (uint32_t i = 0; i < gpus->jobs.count; i++)
        writer->job_ids[writer->job_order[i]] = writer->store->tables[TABLE_GPU_JOB].row_count + i;
}

static void write_jobs(struct writer *writer)
{
    struct gpus *gpus = writer->gpus;
    for (size_t i = 0; i < gpus->jobs.count; i++)
        write_job(writer, &gpus->jobs.items[writer->job_order[i]]);
    slices_referenced_by(gpus->machine->slices, TABLE_GPU_JOB, JOB_SLICE_ID);
    slices_referenced_by(gpus->machine->slices, TABLE_GPU_JOB, JOB_LAUNCH_SLICE_ID);
}

/* Runs are numbered through those that were noted, and on through the jobs. */
static struct gpu_run run_at(const struct gpus *gpus, size_t number)
{
    if (number < gpus->runs.count)
        return gpus->runs.items[number];
    const struct gpu_job *job = &gpus->jobs.items[number - gpus->runs.count];
    return (struct gpu_run){job->is_own_run ? job->ts : TS_AFTER_ALL, job->end_ts, gpu_job_index(gpus, job),
                            job->engine};
}

static void write_runs(const struct writer *writer)
{
    const struct gpus *gpus = writer->gpus;
    size_t count = gpus->runs.count;
    for (size_t i = 0; i < gpus->jobs.count; i++) {
        if (gpus->jobs.items[i].is_own_run)
            count = gpus->runs.count + i + 1;
    }
    int64_t *keys = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = run_at(gpus, i).ts;
    uint32_t *order = sort_indexes(keys, count);
    free(keys);
    for (size_t i = 0; i < count; i++) {
        struct gpu_run run = run_at(gpus, order[i]);
        if (run.ts == TS_AFTER_ALL)
            break;
        struct row row = table_append(&writer->store->tables[TABLE_GPU_JOB_RUN]);
        row_set(row, RUN_JOB_ID, writer->job_ids[run.job]);
        row_set(row, RUN_ENGINE_ID, writer->engine_ids[run.engine]);
        row_set(row, RUN_TS, run.ts);
        row_set(row, RUN_DUR, run.end_ts - run.ts);
    }
    free(order);
}

static void write_jobs_or_runs(void *writer, size_t part, unsigned worker)
{
    (void)worker;
    if (part == 0)
        write_jobs(writer);
    else
        write_runs(writer);
}

/* Several events may name one dependency, and it gets one row. */
static void write_deps(const struct writer *writer)
{
    const struct gpus *gpus = writer->gpus;
    int64_t *pairs = NEW_ARRAY(int64_t, gpus->deps.count);
    size_t count = 0;
    vector_each(dep, &gpus->deps) {
        uint32_t needed = gpus->fences.items[dep->fence].job;
        if (needed != NO_ID && needed != dep->job)
            pairs[count++] = (int64_t)((uint64_t)writer->job_ids[dep->job] << 32 | writer->job_ids[needed]);
    }
    uint32_t *order = sort_indexes(pairs, count);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && pairs[order[i]] == pairs[order[i - 1]])
            continue;
        struct row row = table_append(&writer->store->tables[TABLE_GPU_JOB_DEP]);
        row_set(row, DEP_JOB_ID, (uint32_t)(pairs[order[i]] >> 32));
        row_set(row, DEP_NEEDS_JOB_ID, (uint32_t)pairs[order[i]]);
    }
    free(order);
    free(pairs);
}

static void write_waits(const struct writer *writer)
{
    const struct gpus *gpus = writer->gpus;
    vector_each(wait, &gpus->waits) {
        uint32_t job = gpus->fences.items[wait->fence].job;
        if (job == NO_ID)
            continue;
        /* A thread that times out waits again for the same fence, so a gap could hide an end and a beginning. */
        if (wait->ts == CELL_NULL || wait->end_ts == CELL_NULL ||
            (!wait->is_saved && gaps_between(&gpus->gaps, wait->ts, wait->end_ts))) {
            problems_add(gpus->machine->problems, PROBLEM_GPU_WAIT_CUT, 1, max_i64(wait->ts, wait->end_ts));
            continue;
        }
        struct row row = table_append(&writer->store->tables[TABLE_GPU_WAIT]);
        row_set(row, WAIT_UTID, wait->utid);
        row_set(row, WAIT_JOB_ID, writer->job_ids[job]);
        row_set(row, WAIT_TS, wait->ts);
        row_set(row, WAIT_DUR, wait->end_ts - wait->ts);
    }
}

static void write_holds(const struct writer *writer)
{
    struct table *table = &writer->store->tables[TABLE_GPU_JOB_HOLD];
    vector_each(hold, &writer->gpus->holds) {
        struct row row = table_append(table);
        row_set(row, HOLD_JOB_ID, writer->job_ids[hold->job]);
        row_set(row, HOLD_TS, hold->ts);
        row_set(row, HOLD_DUR, hold->end_ts == CELL_NULL ? CELL_NULL : hold->end_ts - hold->ts);
        row_set(row, HOLD_KIND, hold->kind);
        row_set(row, HOLD_NAME, hold->name);
    }
}

static void write_stage_links(const struct writer *writer)
{
    vector_each(link, &writer->gpus->stages.in_jobs) {
        struct row row = table_append(&writer->store->tables[TABLE_GPU_JOB_STAGE]);
        row_set(row, JOB_STAGE_JOB_ID, writer->job_ids[link->job]);
        row_set(row, JOB_STAGE_SLICE_ID, link->stage);
    }
    slices_referenced_by(writer->gpus->machine->slices, TABLE_GPU_JOB_STAGE, JOB_STAGE_SLICE_ID);
}

static uint32_t incident_process(const struct gpus *gpus, const struct gpu_incident *incident)
{
    uint32_t upid = incident->upid;
    if (upid == NO_ID && incident->utid != NO_ID)
        upid = threads_upid(gpus->machine->threads, incident->utid);
    return upid == NO_ID && incident->job != NO_ID ? gpus->jobs.items[incident->job].upid : upid;
}

static slice_handle incident_slice(const struct machine *machine, const struct gpu_incident *incident, string_id name,
                                   string_id kind)
{
    if (incident->is_saved)
        return incident->slice;
    uint32_t track = tracks_get(machine->tracks, &(struct track_key){&incident_track, incident->file, incident->ugpu});
    struct slice_mark mark = {incident->ts, track, name, kind, arg_set_in_file(incident->file, incident->args_ref)};
    return slices_add(machine->slices, &mark, 0);
}

static void write_incidents(const struct writer *writer)
{
    const struct machine *machine = writer->gpus->machine;
    struct table *table = &writer->store->tables[TABLE_GPU_INCIDENT];
    vector_each(incident, &writer->gpus->incidents) {
        if (incident->is_repeat)
            continue;
        string_id kind = store_intern(writer->store, incident_kind_words[incident->kind]);
        string_id name = incident->name != STRING_NONE ? incident->name : kind;
        struct row row = table_append(table);
        row_set(row, INCIDENT_TS, incident->ts);
        row_set(row, INCIDENT_UGPU, incident->ugpu);
        row_set(row, INCIDENT_ENGINE_ID, incident->engine == NO_ID ? CELL_NULL : writer->engine_ids[incident->engine]);
        row_set(row, INCIDENT_JOB_ID, incident->job == NO_ID ? CELL_NULL : writer->job_ids[incident->job]);
        row_set(row, INCIDENT_UPID, cell_from_id(incident_process(writer->gpus, incident)));
        row_set(row, INCIDENT_KIND, kind);
        row_set(row, INCIDENT_NAME, name);
        row_set(row, INCIDENT_SLICE_ID, cell_from_id(incident_slice(machine, incident, name, kind)));
    }
    slices_referenced_by(machine->slices, TABLE_GPU_INCIDENT, INCIDENT_SLICE_ID);
}

void gpus_write(struct gpus *gpus)
{
    struct store *store = gpus->machine->store;
    struct writer writer = {
        .gpus = gpus,
        .store = store,
        .engine_ids = NEW_ARRAY(uint32_t, gpus->engines.count),
        .job_ids = NEW_ARRAY(uint32_t, gpus->jobs.count),
        .category = store_intern(store, "gpu_job"),
        .nameless = store_intern(store, "job"),
        .frame_end_args = CELL_NULL,
    };
    for (size_t i = 0; i < COUNT_OF(job_timing_words); i++)
        writer.timings[i] = store_intern(store, job_timing_words[i]);
    for (size_t i = 0; i < COUNT_OF(job_status_words); i++)
        writer.statuses[i] = store_intern(store, job_status_words[i]);
    write_engines(&writer);
    number_jobs(&writer);
    parallel_for(gpus->jobs.count < MANY_JOBS ? 1 : store->threads, 2, write_jobs_or_runs, &writer);
    write_deps(&writer);
    write_waits(&writer);
    write_holds(&writer);
    write_stage_links(&writer);
    write_incidents(&writer);
    free(writer.job_order);
    free(writer.job_ids);
    free(writer.engine_ids);
}
