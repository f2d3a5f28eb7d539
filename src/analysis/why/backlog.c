#include "analysis/why/backlog.h"

#include "analysis/scan.h"
#include "base/sort.h"

struct builder {
    struct backlogs *backlogs;
    struct store *store;
    const struct owners *owners;
    const struct table *jobs, *engines;
    struct job_index *index;
};

static int64_t cell_of(const struct builder *builder, unsigned column, int64_t job)
{
    return table_get(builder->jobs, column, (uint32_t)job);
}

static bool is_selected(const struct builder *builder, int64_t job)
{
    const struct owners *owners = builder->owners;
    return !owners->selected || owners_include(owners, job_owner(owners, job));
}

static struct backlog *backlog_of(const struct builder *builder, int64_t engine)
{
    return &builder->backlogs->gpus[table_get(builder->engines, ENGINE_UGPU, (uint32_t)engine)];
}

static void sort_spans(span_list *spans)
{
    int64_t *starts = NEW_ARRAY(int64_t, spans->count);
    for (size_t i = 0; i < spans->count; i++)
        starts[i] = spans->items[i].start;
    uint32_t *order = sort_indexes(starts, spans->count);
    free(starts);
    span_list sorted = {0};
    vector_reserve(&sorted, spans->count);
    for (size_t i = 0; i < spans->count; i++)
        spans_add(&sorted, spans->items[order[i]]);
    vector_free(spans);
    *spans = sorted;
    free(order);
}

static void add_runs(struct builder *builder)
{
    struct scan scan = {
        store_table(builder->store, TABLE_GPU_JOB_RUN), 4, {RUN_JOB_ID, RUN_ENGINE_ID, RUN_TS, RUN_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t engine = scan.cells[1][i], ts = scan.cells[2][i];
            struct span run = {ts, time_after(ts, max_i64(scan.cells[3][i], 0)), scan.cells[0][i]};
            struct backlog *backlog = backlog_of(builder, engine);
            if (is_selected(builder, run.id))
                vector_push(&backlog->runs, run);
            else
                spans_add(&backlog->others, run);
        }
    }
}

static void add_span(span_list *spans, int64_t start, int64_t end, uint32_t job)
{
    if (start != CELL_NULL && start < end)
        vector_push(spans, {start, end, job});
}

/* A stream runs its jobs in order, so only the stages in which the job is first in line count. */
static void add_stream_job(struct builder *builder, uint32_t job, struct backlog *backlog)
{
    struct job_life *life = &builder->index->lives[0];
    job_life_find(builder->index, job, life);
    vector_each(stage, &life->stages) {
        if (stage->cause == CAUSE_LAUNCH_OVERHEAD) {
            add_span(&backlog->ready, stage->start, stage->end, job);
        } else if (stage->cause == CAUSE_DEPENDENCY) {
            add_span(&backlog->held, stage->start, stage->end, job);
            if (stage->other_job != UNKNOWN)
                map_put(&builder->backlogs->blocker_of_job, job, 0, (uint32_t)stage->other_job);
        } else if (stage->cause == CAUSE_UNKNOWN && stage->if_busy == CAUSE_COUNT) {
            add_span(&backlog->unclear, stage->start, stage->end, job);
        }
    }
}

/* A job whose end was lost is taken to be over once later work begins. */
static int64_t last_trace_of(const struct builder *builder, const struct backlog *backlog, uint32_t job, int64_t from)
{
    if (cell_of(builder, JOB_SIGNAL_TS, job) != CELL_NULL)
        return cell_of(builder, JOB_SIGNAL_TS, job);
    if (str_equal(store_text(builder->store, cell_of(builder, JOB_STATUS, job)), STR("unfinished")))
        return INT64_MAX;
    size_t next = vector_count_up_to(&backlog->runs, from);
    return next < backlog->runs.count ? backlog->runs.items[next].start : INT64_MAX;
}

static void add_driver_job(struct builder *builder, uint32_t job, struct backlog *backlog, int64_t queued,
                           int64_t start)
{
    int64_t ready = cell_of(builder, JOB_READY_TS, job), submit = cell_of(builder, JOB_SUBMIT_TS, job);
    int64_t released = ready != CELL_NULL ? ready : submit;
    int64_t end = start != CELL_NULL ? start : last_trace_of(builder, backlog, job, max_i64(queued, submit));
    add_span(ready != CELL_NULL ? &backlog->held : &backlog->unclear, queued,
             released == CELL_NULL ? end : min_i64(released, end), job);
    if (start != CELL_NULL) {
        add_span(&backlog->ready, released, start, job);
        return;
    }
    add_span(&backlog->ready, ready, submit, job);
    add_span(&backlog->untimed, max_i64(released, submit), end, job);
}

static void add_jobs(struct builder *builder)
{
    struct scan scan = {builder->jobs, 3, {JOB_ENGINE_ID, JOB_QUEUED_TS, JOB_TS}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t engine = scan.cells[0][i], queued = scan.cells[1][i], start = scan.cells[2][i];
            if (!is_row_of(builder->engines, engine))
                continue;
            backlog_of(builder, engine)->shows_queueing |= queued != CELL_NULL;
            if (!is_selected(builder, scan.first + i))
                continue;
            if (builder->index->turns.engines[engine].is_stream && start != CELL_NULL)
                add_stream_job(builder, scan.first + i, backlog_of(builder, engine));
            else
                add_driver_job(builder, scan.first + i, backlog_of(builder, engine), queued, start);
        }
    }
}

static void add_blockers(struct builder *builder)
{
    struct map *blockers = &builder->backlogs->blocker_of_job;
    struct scan scan = {store_table(builder->store, TABLE_GPU_JOB_DEP), 2, {DEP_JOB_ID, DEP_NEEDS_JOB_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t job = scan.cells[0][i], needed = scan.cells[1][i];
            if (!is_row_of(builder->jobs, needed))
                continue;
            uint32_t known = map_get(blockers, (uint64_t)job, 0);
            if (known == MAP_MISSING ||
                cell_of(builder, JOB_SIGNAL_TS, needed) > cell_of(builder, JOB_SIGNAL_TS, known))
                map_put(blockers, (uint64_t)job, 0, (uint32_t)needed);
        }
    }
}

/* A hold explains a wait even where the job's ready time is not known. One with no end lasts until the submission. */
static void add_holds(struct builder *builder)
{
    struct scan scan = {store_table(builder->store, TABLE_GPU_JOB_HOLD), 3, {HOLD_JOB_ID, HOLD_TS, HOLD_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t job = scan.cells[0][i], ts = scan.cells[1][i], dur = scan.cells[2][i];
            if (!is_row_of(builder->jobs, job) || !is_selected(builder, job))
                continue;
            map_put(&builder->backlogs->hold_of_job, (uint64_t)job, 0, scan.first + i);
            int64_t engine = cell_of(builder, JOB_ENGINE_ID, job);
            int64_t end = dur != CELL_NULL ? time_after(ts, dur) : cell_of(builder, JOB_SUBMIT_TS, job);
            if (is_row_of(builder->engines, engine) && cell_of(builder, JOB_READY_TS, job) == CELL_NULL)
                add_span(&backlog_of(builder, engine)->held, max_i64(ts, cell_of(builder, JOB_QUEUED_TS, job)), end,
                         (uint32_t)job);
        }
    }
}

void backlogs_build(struct backlogs *backlogs, struct job_index *index, const struct owners *owners)
{
    struct store *store = index->store;
    struct builder builder = {backlogs, store, owners, index->jobs, store_table(store, TABLE_GPU_ENGINE), index};
    backlogs->gpus = NEW_ARRAY(struct backlog, store_table(store, TABLE_GPU)->row_count);
    backlogs->count = store_table(store, TABLE_GPU)->row_count;
    for (uint32_t id = 0; id < builder.engines->row_count; id++)
        backlog_of(&builder, id)->has_streams |= index->turns.engines[id].is_stream;
    add_runs(&builder);
    add_jobs(&builder);
    add_blockers(&builder);
    add_holds(&builder);
    for (struct backlog *backlog = backlogs->gpus; backlog < backlogs->gpus + backlogs->count; backlog++) {
        sort_spans(&backlog->held);
        sort_spans(&backlog->unclear);
        sort_spans(&backlog->untimed);
        sort_spans(&backlog->ready);
    }
}

void backlogs_free(struct backlogs *backlogs)
{
    for (uint32_t ugpu = 0; ugpu < backlogs->count; ugpu++) {
        struct backlog *backlog = &backlogs->gpus[ugpu];
        vector_free(&backlog->runs);
        vector_free(&backlog->others);
        vector_free(&backlog->held);
        vector_free(&backlog->unclear);
        vector_free(&backlog->untimed);
        vector_free(&backlog->ready);
    }
    free(backlogs->gpus);
    map_free(&backlogs->blocker_of_job);
    map_free(&backlogs->hold_of_job);
}
