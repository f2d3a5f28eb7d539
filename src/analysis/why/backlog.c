#include "analysis/why/backlog.h"

#include "analysis/scan.h"
#include "base/sort.h"

struct builder {
    struct backlogs *backlogs;
    struct store *store;
    const struct owners *owners;
    const struct table *jobs, *engines;
    bool *is_stream;       /* by engine */
    span_list stream_ends; /* by their ends, which stand in `start` */
    struct stream {
        int64_t launch_ts, end;
    } * streams; /* by engine: its last job */
};

static int64_t cell_of(const struct builder *builder, unsigned column, int64_t job)
{
    return table_get(builder->jobs, column, (uint32_t)job);
}

static bool is_selected(const struct builder *builder, int64_t job)
{
    const struct owners *owners = builder->owners;
    return !owners->selected || owners_include(owners, owners_find(owners, cell_of(builder, JOB_UPID, job),
                                                                   cell_of(builder, JOB_UTID, job)));
}

static struct backlog *backlog_of(const struct builder *builder, int64_t engine)
{
    return &builder->backlogs->gpus[table_get(builder->engines, ENGINE_UGPU, (uint32_t)engine)];
}

static void sort_spans(span_list *spans, bool drops_overlap)
{
    int64_t *starts = NEW_ARRAY(int64_t, spans->count);
    for (size_t i = 0; i < spans->count; i++)
        starts[i] = spans->items[i].start;
    uint32_t *order = sort_indexes(starts, spans->count);
    span_list sorted = {0};
    for (size_t i = 0; i < spans->count; i++) {
        if (drops_overlap)
            spans_add(&sorted, spans->items[order[i]]);
        else
            vector_push(&sorted, spans->items[order[i]]);
    }
    vector_free(spans);
    *spans = sorted;
    free(order);
    free(starts);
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
            if (builder->is_stream[engine])
                vector_push(&builder->stream_ends, {run.end, run.end, run.id});
        }
    }
    sort_spans(&builder->stream_ends, false);
}

static void add_span(span_list *spans, int64_t start, int64_t end, uint32_t job)
{
    if (start != CELL_NULL && start < end)
        vector_push(spans, {start, end, job});
}

/* The process's job on another stream that was launched before `wait_ts` and ended last in (`from`, `until`]. */
static int64_t find_awaited(const struct builder *builder, uint32_t job, int64_t wait_ts, int64_t from, int64_t until)
{
    enum { MAX_STEPS = 64 };
    size_t at = spans_started_by(&builder->stream_ends, until);
    for (int step = 0; step < MAX_STEPS && at-- > 0 && builder->stream_ends.items[at].end > from; step++) {
        int64_t other = builder->stream_ends.items[at].id;
        if (cell_of(builder, JOB_ENGINE_ID, other) != cell_of(builder, JOB_ENGINE_ID, job) &&
            cell_of(builder, JOB_UPID, other) == cell_of(builder, JOB_UPID, job) &&
            cell_of(builder, JOB_QUEUED_TS, other) <= wait_ts)
            return other;
    }
    return UNKNOWN;
}

/*
 * A stream runs its jobs in order, so only the first in line counts. It was held if its thread made a stream wait for
 * an event since this stream's last launch, and it began only after earlier work on another stream had ended.
 */
static void add_stream_job(struct builder *builder, uint32_t job, int64_t engine, int64_t queued, int64_t start)
{
    struct stream *stream = &builder->streams[engine];
    struct backlog *backlog = backlog_of(builder, engine);
    const span_list *waits = &hosts_thread(&builder->backlogs->hosts, cell_of(builder, JOB_UTID, job))->stream_waits;
    int64_t from = max_i64(queued, stream->end), awaited = UNKNOWN;
    size_t count = spans_started_by(waits, queued);
    if (count && waits->items[count - 1].start > stream->launch_ts)
        awaited = find_awaited(builder, job, waits->items[count - 1].start, from, start);
    if (awaited != UNKNOWN)
        map_put(&builder->backlogs->blocker_of_job, job, 0, (uint32_t)awaited);
    if (queued != CELL_NULL && is_selected(builder, job))
        add_span(awaited == UNKNOWN ? &backlog->ready : &backlog->held, from, start, job);
    *stream = (struct stream){queued, max_i64(stream->end, time_after(start, cell_of(builder, JOB_DUR, job)))};
}

/* A job whose end was lost is taken to be over once later work begins. */
static int64_t last_trace_of(const struct builder *builder, const struct backlog *backlog, uint32_t job, int64_t from)
{
    if (cell_of(builder, JOB_SIGNAL_TS, job) != CELL_NULL)
        return cell_of(builder, JOB_SIGNAL_TS, job);
    if (str_equal(store_text(builder->store, cell_of(builder, JOB_STATUS, job)), STR("unfinished")))
        return INT64_MAX;
    size_t next = spans_started_by(&backlog->runs, from);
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
            if (builder->is_stream[engine] && start != CELL_NULL)
                add_stream_job(builder, scan.first + i, engine, queued, start);
            else if (is_selected(builder, scan.first + i))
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

void backlogs_build(struct backlogs *backlogs, struct store *store, const struct owners *owners)
{
    struct builder builder = {backlogs, store, owners, store_table(store, TABLE_GPU_JOB),
                              store_table(store, TABLE_GPU_ENGINE)};
    backlogs->count = store_table(store, TABLE_GPU)->row_count;
    backlogs->gpus = NEW_ARRAY(struct backlog, backlogs->count);
    builder.is_stream = NEW_ARRAY(bool, builder.engines->row_count);
    builder.streams = NEW_ARRAY(struct stream, builder.engines->row_count);
    bool has_streams = false;
    for (uint32_t id = 0; id < builder.engines->row_count; id++) {
        builder.is_stream[id] =
            str_equal(store_text(store, table_get(builder.engines, ENGINE_KIND, id)), STR("stream"));
        builder.streams[id] = (struct stream){INT64_MIN, INT64_MIN};
        backlog_of(&builder, id)->has_streams |= builder.is_stream[id];
        has_streams |= builder.is_stream[id];
    }
    hosts_index(&backlogs->hosts, store, has_streams);
    add_runs(&builder);
    add_jobs(&builder);
    add_blockers(&builder);
    add_holds(&builder);
    for (struct backlog *backlog = backlogs->gpus; backlog < backlogs->gpus + backlogs->count; backlog++) {
        sort_spans(&backlog->held, true);
        sort_spans(&backlog->unclear, true);
        sort_spans(&backlog->untimed, true);
        sort_spans(&backlog->ready, true);
    }
    vector_free(&builder.stream_ends);
    free(builder.streams);
    free(builder.is_stream);
}

void backlogs_free(struct backlogs *backlogs)
{
    for (struct backlog *backlog = backlogs->gpus; backlog < backlogs->gpus + backlogs->count; backlog++) {
        vector_free(&backlog->runs);
        vector_free(&backlog->others);
        vector_free(&backlog->held);
        vector_free(&backlog->unclear);
        vector_free(&backlog->untimed);
        vector_free(&backlog->ready);
    }
    free(backlogs->gpus);
    hosts_free(&backlogs->hosts);
    map_free(&backlogs->blocker_of_job);
    map_free(&backlogs->hold_of_job);
}
