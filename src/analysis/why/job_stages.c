#include "analysis/why/job_stages.h"

const char end_is_missing[] = "the event that ends the job on the engine";

/* The job's times, each UNKNOWN or no later than the next. */
struct stager {
    struct job_index *index;
    struct job_life *life;
    uint32_t job;
    int64_t queued_ts, ready_ts, submit_ts, ts, end_ts, signal_ts;
    int64_t last_ts;
};

static int64_t job_end_ts(const struct table *jobs, uint32_t job)
{
    int64_t ts = table_get(jobs, JOB_TS, job);
    return ts == CELL_NULL ? UNKNOWN : time_after(ts, max_i64(table_get(jobs, JOB_DUR, job), 0));
}

int64_t job_done_ts(const struct table *jobs, uint32_t job)
{
    return max_i64(table_get(jobs, JOB_SIGNAL_TS, job), job_end_ts(jobs, job));
}

/* Adds a stage from where the last one ended. The caller may fill in more, even if it took no time. */
static struct stage *add_stage(struct stager *stager, int64_t end, enum cause cause, enum cause if_busy,
                               const char *detail)
{
    struct job_life *life = stager->life;
    vector_reserve(&life->stages, 1);
    struct stage *stage = &life->stages.items[life->stages.count];
    end = min_i64(end, stager->last_ts);
    *stage = (struct stage){life->end, end, cause, if_busy, life->engine, false, UNKNOWN, detail};
    if (end > life->end) {
        life->end = end;
        life->stages.count++;
    }
    return stage;
}

static void add_wait(struct stager *stager, int64_t end, enum cause if_free, const char *detail)
{
    add_stage(stager, end, if_free, CAUSE_ENGINE_BUSY, detail);
}

static void add_dependency(struct stager *stager, int64_t end, int64_t other_job, const char *detail)
{
    add_stage(stager, end, CAUSE_DEPENDENCY, CAUSE_COUNT, detail)->other_job = other_job;
}

static struct rows rows_of_job(const struct stager *stager, struct row_groups *groups, enum table_id table,
                               unsigned column)
{
    return rows_with(groups, store_table(stager->index->store, table), column, stager->index->jobs->row_count,
                     stager->job);
}

/* When a dependency stopped holding the job, which was held until `limit` at most. UNKNOWN if that is not seen. */
static int64_t met_ts(const struct stager *stager, uint32_t needed, int64_t limit, bool has_hold)
{
    const struct table *jobs = stager->index->jobs;
    int64_t done_ts = job_done_ts(jobs, needed), submit_ts = table_get(jobs, JOB_SUBMIT_TS, needed);
    if (done_ts != UNKNOWN && (done_ts <= limit || has_hold))
        return min_i64(done_ts, limit);
    /* A ring keeps its order, so there it is enough that the other job is submitted first. */
    if (table_get(jobs, JOB_ENGINE_ID, needed) == stager->life->engine && submit_ts != CELL_NULL && submit_ts <= limit)
        return submit_ts;
    return done_ts != UNKNOWN || table_get(jobs, JOB_STATUS, needed) != stager->index->lost ? limit : UNKNOWN;
}

/* The dependency that was met last takes all the time until then: meeting the others sooner would have saved none. */
static void add_dependencies(struct stager *stager, int64_t limit)
{
    struct job_index *index = stager->index;
    struct rows deps = rows_of_job(stager, &index->deps, TABLE_GPU_JOB_DEP, DEP_JOB_ID);
    struct rows holds = rows_of_job(stager, &index->holds, TABLE_GPU_JOB_HOLD, HOLD_JOB_ID);
    int64_t last_ts = UNKNOWN, last_job = UNKNOWN;
    for (uint32_t i = 0; i < deps.count; i++) {
        int64_t needed = rows_get(deps, DEP_NEEDS_JOB_ID, i), ts = met_ts(stager, (uint32_t)needed, limit, holds.count);
        if (ts > last_ts) {
            last_ts = ts;
            last_job = needed;
        }
    }
    if (deps.count)
        add_dependency(stager, last_ts, last_job, NULL);
    for (uint32_t i = 0; i < holds.count; i++) {
        int64_t dur = rows_get(holds, HOLD_DUR, i);
        int64_t end = dur == CELL_NULL ? limit : min_i64(time_after(rows_get(holds, HOLD_TS, i), dur), limit);
        const char *name = text_or_null(index->store, rows_get(holds, HOLD_NAME, i));
        add_dependency(stager, end, UNKNOWN, name ? name : text_or_null(index->store, rows_get(holds, HOLD_KIND, i)));
    }
    if (stager->ready_ts > stager->life->end)
        add_dependency(stager, stager->ready_ts, UNKNOWN, "a fence from outside the traced jobs");
}

static void add_held_ahead(struct stager *stager, int64_t limit)
{
    const struct job_index *index = stager->index;
    uint32_t ahead = index->held_ahead[stager->job];
    if (ahead == NO_GROUP)
        return;
    int64_t ready_ts = table_get(index->jobs, JOB_READY_TS, ahead);
    if (ready_ts != CELL_NULL)
        add_dependency(stager, min_i64(ready_ts, limit), ahead, "ahead of it in its context's queue");
    else
        add_wait(stager, min_i64(cell_or(table_get(index->jobs, JOB_SUBMIT_TS, ahead), limit), limit), CAUSE_UNKNOWN,
                 index->advice[stager->life->engine]);
}

static void add_kernel_queue(struct stager *stager)
{
    const char *advice = stager->index->advice[stager->life->engine];
    int64_t left_ts = cell_or(stager->submit_ts, cell_or(stager->ts, stager->last_ts));
    add_dependencies(stager, cell_or(stager->ready_ts, left_ts));
    add_held_ahead(stager, left_ts);
    bool saw_it_stay = stager->submit_ts != UNKNOWN || !stager->life->has_ended;
    if (stager->ready_ts != UNKNOWN && saw_it_stay)
        add_wait(stager, left_ts, CAUSE_SCHEDULER_LATE, NULL);
    else
        add_wait(stager, left_ts, CAUSE_UNKNOWN, advice);
}

static void add_hardware_queue(struct stager *stager)
{
    if (table_get(stager->index->jobs, JOB_TIMING, stager->job) == stager->index->inferred)
        add_wait(stager, stager->ts, CAUSE_UNKNOWN, "the submission of the job that ended here");
    else
        add_wait(stager, stager->ts, CAUSE_LAUNCH_OVERHEAD, "submitted, and the free engine had not begun it");
}

/* A job that began while another still ran was never alone at the front. */
static int64_t next_in_line_ts(struct engine_turns *engine, uint32_t job, int64_t ts)
{
    size_t at = engine_turn_after(engine, ts);
    if (at < engine->list.count && engine->list.items[at].start <= ts)
        return engine->list.items[at].job == job ? engine->list.items[at].start : ts;
    return at ? engine->list.items[at - 1].end : UNKNOWN;
}

/* A stream's earlier work comes first. After that the job is on its way, or the stream waits for an event. */
static void add_stream_queue(struct stager *stager)
{
    struct job_index *index = stager->index;
    struct engine_turns *engine = &index->turns.engines[stager->life->engine];
    const char *advice = index->advice[stager->life->engine];
    add_wait(stager, next_in_line_ts(engine, stager->job, stager->ts), CAUSE_UNKNOWN, advice);
    add_dependencies(stager, stager->ts);
    struct stream_wait wait = stream_wait_find(index, stager->job, stager->life->end, stager->ts);
    add_dependency(stager, wait.held_until, wait.awaited_job, NULL);
    add_stage(stager, wait.unknown_from, CAUSE_LAUNCH_OVERHEAD, CAUSE_COUNT, NULL);
    add_stage(stager, wait.unknown_until, CAUSE_UNKNOWN, CAUSE_COUNT, advice);
    add_stage(stager, stager->ts, CAUSE_LAUNCH_OVERHEAD, CAUSE_COUNT, NULL);
}

static void add_runs(struct stager *stager)
{
    struct job_index *index = stager->index;
    bool is_measured = table_get(index->jobs, JOB_TIMING, stager->job) != index->inferred;
    const char *detail =
        index->turns.engines[stager->life->engine].is_queue ? "first in its queue, which may share the hardware" : NULL;
    struct rows runs = {};
    if (index->turns.any_preempted)
        runs = rows_of_job(stager, &index->runs, TABLE_GPU_JOB_RUN, RUN_JOB_ID);
    for (uint32_t i = 1; i < runs.count; i++) {
        int64_t left_ts = time_after(rows_get(runs, RUN_TS, i - 1), rows_get(runs, RUN_DUR, i - 1));
        add_stage(stager, left_ts, CAUSE_GPU_RUNNING, CAUSE_COUNT, detail)->is_measured = is_measured;
        struct stage *away = add_stage(stager, rows_get(runs, RUN_TS, i), CAUSE_PREEMPTED, CAUSE_PREEMPTED, NULL);
        away->engine = (uint32_t)rows_get(runs, RUN_ENGINE_ID, i - 1);
        away->is_measured = is_measured;
    }
    add_stage(stager, stager->end_ts, CAUSE_GPU_RUNNING, CAUSE_COUNT, detail)->is_measured = is_measured;
}

/* A job that was submitted and has no run waited for those before it. Only if it never ended is the rest its own. */
static void add_untimed(struct stager *stager)
{
    struct engine_turns *engine = &stager->index->turns.engines[stager->life->engine];
    if (stager->life->has_ended) {
        add_stage(stager, stager->last_ts, CAUSE_UNKNOWN, CAUSE_COUNT, "the end of the job before it on the engine");
        return;
    }
    size_t at = engine_turn_after(engine, time_after(stager->last_ts, -1));
    bool had_engine = at < engine->list.count && engine->list.items[at].job == stager->job;
    add_wait(stager, had_engine ? engine->list.items[at].start : stager->last_ts, CAUSE_UNKNOWN, end_is_missing);
    add_stage(stager, stager->last_ts, CAUSE_GPU_RUNNING, CAUSE_COUNT, "it was not seen to end");
}

/* A job with no end lasts as long as its file, unless its end may be missing. */
static int64_t endless_until(const struct stager *stager)
{
    const struct job_index *index = stager->index;
    if (table_get(index->jobs, JOB_STATUS, stager->job) == index->lost ||
        !index->turns.engines[stager->life->engine].logs_ends)
        return UNKNOWN;
    if (stager->submit_ts != UNKNOWN)
        return all_turns_endless_until(&index->turns, stager->job);
    return table_get(store_table(index->store, TABLE_TRACE_FILE), FILE_END_TS,
                     (uint32_t)table_get(index->jobs, JOB_TRACE_FILE_ID, stager->job));
}

/* Clocks that disagree may put times out of order. The later step is believed. Returns the first time. */
static int64_t order_times(struct stager *stager)
{
    int64_t *latest_first[] = {&stager->signal_ts, &stager->end_ts,   &stager->ts,
                               &stager->submit_ts, &stager->ready_ts, &stager->queued_ts};
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(latest_first); i++) {
        if (*latest_first[i] == UNKNOWN)
            continue;
        next = *latest_first[i] = min_i64(*latest_first[i], next);
        stager->last_ts = max_i64(stager->last_ts, next);
    }
    return stager->last_ts == UNKNOWN ? 0 : next;
}

void job_life_find(struct job_index *index, uint32_t job, struct job_life *life)
{
    const struct table *jobs = index->jobs;
    struct stager stager = {index,
                            life,
                            job,
                            table_get(jobs, JOB_QUEUED_TS, job),
                            table_get(jobs, JOB_READY_TS, job),
                            table_get(jobs, JOB_SUBMIT_TS, job),
                            table_get(jobs, JOB_TS, job),
                            job_end_ts(jobs, job),
                            .last_ts = UNKNOWN};
    stager.signal_ts = max_i64(table_get(jobs, JOB_SIGNAL_TS, job), stager.end_ts);
    life->stages.count = 0;
    life->engine = (uint32_t)table_get(jobs, JOB_ENGINE_ID, job);
    life->start = life->end = order_times(&stager);
    life->submit_ts = stager.submit_ts;
    life->has_ended = stager.signal_ts != UNKNOWN;
    if (!life->has_ended)
        stager.last_ts = max_i64(stager.last_ts, endless_until(&stager));

    if (index->turns.engines[life->engine].is_stream && stager.ts != UNKNOWN)
        add_stream_queue(&stager);
    else
        add_kernel_queue(&stager);
    if (stager.ts == UNKNOWN) {
        if (stager.submit_ts != UNKNOWN)
            add_untimed(&stager);
        return;
    }
    add_hardware_queue(&stager);
    add_runs(&stager);
    add_stage(&stager, stager.signal_ts, CAUSE_SIGNAL, CAUSE_COUNT, NULL);
}
