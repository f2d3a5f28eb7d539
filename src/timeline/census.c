#include "timeline/census.h"

#include "analysis/figure.h"
#include "analysis/scan.h"
#include "store/tables/state_change.h"

static uint32_t rows_in(const struct store *store, enum table_id table)
{
    return store->tables[table].row_count;
}

static void note_gpu_user(struct activity *activity, int64_t ns, uint32_t jobs)
{
    activity->gpu_ns = time_after(activity->gpu_ns, ns);
    activity->jobs += jobs;
    activity->uses_gpu = activity->has_arrows = true;
}

static void count_jobs(struct census *census, struct store *store)
{
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 4, {JOB_ENGINE_ID, JOB_DUR, JOB_UTID, JOB_UPID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct engine_census *engine = &census->engines[scan.cells[0][i]];
            int64_t ns = max_i64(scan.cells[1][i], 0), utid = scan.cells[2][i], upid = scan.cells[3][i];
            engine->busy_ns = time_after(engine->busy_ns, ns);
            engine->jobs++;
            if (utid != CELL_NULL)
                note_gpu_user(&census->threads[utid], ns, 1);
            if (upid != CELL_NULL)
                note_gpu_user(&census->processes[upid], ns, 1);
        }
    }
    struct scan waits = {store_table(store, TABLE_GPU_WAIT), 1, {WAIT_UTID}};
    while (scan_next(&waits)) {
        for (uint32_t i = 0; i < waits.count; i++) {
            if (waits.cells[0][i] != CELL_NULL)
                note_gpu_user(&census->threads[waits.cells[0][i]], 0, 0);
        }
    }
}

static void find_queues_and_slices(struct census *census, struct timeline *timeline)
{
    struct store *store = timeline->store;
    if (rows_in(store, TABLE_GPU_JOB))
        timeline->slice_jobs = NEW_ARRAY(uint32_t, rows_in(store, TABLE_SLICE));
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 3, {JOB_ENGINE_ID, JOB_QUEUED_TS, JOB_SLICE_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            census->engines[scan.cells[0][i]].has_queue |= scan.cells[1][i] != CELL_NULL;
            if (is_row_of(&store->tables[TABLE_SLICE], scan.cells[2][i]))
                timeline->slice_jobs[scan.cells[2][i]] = scan.first + i + 1;
        }
    }
}

static void count_slices(struct census *census, const struct timeline *timeline)
{
    const struct table *jobs = store_table(timeline->store, TABLE_GPU_JOB);
    struct scan scan = {store_table(timeline->store, TABLE_SLICE), 2, {SLICE_TRACK_ID, SLICE_DEPTH}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct track_census *track = &census->tracks[scan.cells[0][i]];
            uint32_t depth = (uint32_t)scan.cells[1][i] + 1, job = timeline_job_of_slice(timeline, scan.first + i);
            track->items++;
            track->depth = (uint32_t)max_u64(track->depth, depth);
            if (job == NO_JOB)
                track->depth_without_jobs = (uint32_t)max_u64(track->depth_without_jobs, depth);
            else if (track->jobs++ == 0)
                track->engine = (uint32_t)table_get(jobs, JOB_ENGINE_ID, job);
        }
    }
}

static void count_items(struct census *census, const struct table *table, unsigned track_column)
{
    struct scan scan = {table, 1, {track_column}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++)
            census->tracks[scan.cells[0][i]].items++;
    }
}

static void count_sched(struct census *census, struct store *store)
{
    struct scan scan = {store_table(store, TABLE_SCHED), 3, {SCHED_UTID, SCHED_DUR, SCHED_UCPU}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct activity *thread = &census->threads[scan.cells[0][i]];
            thread->cpu_ns = time_after(thread->cpu_ns, max_i64(scan.cells[1][i], 0));
            thread->has_states = true;
            census->cpu_has_sched[scan.cells[2][i]] = true;
        }
    }
}

/* A thread that was woken and never ran has states too. This spares deriving `thread_state`. */
static void count_state_changes(struct census *census, struct store *store)
{
    struct scan scan = {store_table(store, TABLE_STATE_CHANGE), 3, {CHANGE_KIND, CHANGE_UTID, CHANGE_VALUE}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t kind = scan.cells[0][i];
            if (kind == CHANGE_WOKEN || kind == CHANGE_LEFT_CPU)
                census->threads[scan.cells[1][i]].has_states = true;
            if (kind == CHANGE_WOKEN && scan.cells[2][i] != CELL_NULL)
                census->threads[scan.cells[2][i]].has_arrows = true;
        }
    }
}

static void sum_tracks(struct census *census, struct store *store)
{
    const struct table *tracks = store_table(store, TABLE_TRACK);
    string_id gpu_memory = store_intern(store, "process_gpu_memory");
    for (uint32_t id = 0; id < tracks->row_count; id++) {
        const struct track_census *track = &census->tracks[id];
        int64_t utid = table_get(tracks, TRACK_UTID, id), upid = table_get(tracks, TRACK_UPID, id);
        struct activity *owner = utid != CELL_NULL   ? &census->threads[utid]
                                 : upid != CELL_NULL ? &census->processes[upid]
                                                     : NULL;
        if (!owner || track->jobs)
            continue;
        string_id type = cell_string(table_get(tracks, TRACK_TYPE, id));
        owner->slices += track->depth ? track->items : 0;
        owner->uses_gpu |= type == gpu_memory && track->items;
    }
}

static void count_frames(struct census *census, struct store *store)
{
    struct scan scan = {store_table(store, TABLE_FRAME), 2, {FRAME_UPID, FRAME_UTID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[0][i] != CELL_NULL)
                census->processes[scan.cells[0][i]].frames++;
            else if (scan.cells[1][i] != CELL_NULL)
                census->threads[scan.cells[1][i]].frames++;
        }
    }
}

static void sum_threads(struct census *census, struct store *store)
{
    const struct table *threads = store_table(store, TABLE_THREAD);
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        struct activity *thread = &census->threads[utid];
        int64_t upid = table_get(threads, THREAD_UPID, utid);
        if (store_is_idle(store, utid)) {
            *thread = (struct activity){0};
        } else if (upid != CELL_NULL) {
            struct activity *process = &census->processes[upid];
            process->cpu_ns = time_after(process->cpu_ns, thread->cpu_ns);
            process->slices += thread->slices;
            process->uses_gpu |= thread->uses_gpu;
        }
    }
}

void census_take(struct census *census, struct timeline *timeline)
{
    struct store *store = timeline->store;
    census->tracks = NEW_ARRAY(struct track_census, rows_in(store, TABLE_TRACK));
    census->threads = NEW_ARRAY(struct activity, rows_in(store, TABLE_THREAD));
    census->processes = NEW_ARRAY(struct activity, rows_in(store, TABLE_PROCESS));
    census->engines = NEW_ARRAY(struct engine_census, rows_in(store, TABLE_GPU_ENGINE));
    census->cpu_has_sched = NEW_ARRAY(bool, rows_in(store, TABLE_CPU));

    count_jobs(census, store);
    find_queues_and_slices(census, timeline);
    count_slices(census, timeline);
    count_items(census, store_table(store, TABLE_COUNTER), COUNTER_TRACK_ID);
    count_items(census, store_table(store, TABLE_TRACK_STATE), TRACK_STATE_TRACK_ID);
    count_sched(census, store);
    count_state_changes(census, store);
    sum_tracks(census, store);
    count_frames(census, store);
    sum_threads(census, store);
}

void census_free(struct census *census)
{
    free(census->tracks);
    free(census->threads);
    free(census->processes);
    free(census->engines);
    free(census->cpu_has_sched);
}
