#include "analysis/why/engine_turns.h"

#include "analysis/figure.h"
#include "analysis/scan.h"
#include "base/sort.h"

static void add_turn(struct engine_turns *engine, int64_t start, int64_t end, uint32_t job, enum turn_kind kind)
{
    struct turn turn = {start, end, 0, 0, job, kind};
    if (engine->list.count) {
        const struct turn *last = vector_last(&engine->list);
        int64_t ns = time_between(last->start, last->end);
        turn.start = max_i64(start, last->end);
        turn.busy_before = time_after(last->busy_before, last->kind == TURN_UNSURE ? 0 : ns);
        turn.unsure_before = time_after(last->unsure_before, last->kind == TURN_UNSURE ? ns : 0);
    }
    if (turn.start < end)
        vector_push(&engine->list, turn);
}

static void describe_engines(struct all_turns *turns, struct store *store)
{
    const struct table *engines = store_table(store, TABLE_GPU_ENGINE), *gpus = store_table(store, TABLE_GPU);
    string_id stream = store_intern(store, "stream"), queue = store_intern(store, "queue");
    turns->engines = NEW_ARRAY(struct engine_turns, engines->row_count + 1);
    turns->engine_count = engines->row_count;
    for (uint32_t id = 0; id < engines->row_count; id++) {
        int64_t kind = table_get(engines, ENGINE_KIND, id), ugpu = table_get(engines, ENGINE_UGPU, id);
        turns->engines[id].is_stream = kind == stream;
        turns->engines[id].is_queue = kind == queue;
        turns->engines[id].machine = is_row_of(gpus, ugpu) ? table_get(gpus, GPU_MACHINE_ID, (uint32_t)ugpu) : 0;
    }
}

static void add_runs(struct all_turns *turns, struct store *store)
{
    const struct table *jobs = store_table(store, TABLE_GPU_JOB);
    struct scan scan = {store_table(store, TABLE_GPU_JOB_RUN), 4, {RUN_TS, RUN_DUR, RUN_JOB_ID, RUN_ENGINE_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct engine_turns *engine = &turns->engines[scan.cells[3][i]];
            uint32_t job = (uint32_t)scan.cells[2][i];
            int64_t ts = scan.cells[0][i],
                    queued_ts = engine->is_stream ? table_get(jobs, JOB_QUEUED_TS, job) : CELL_NULL;
            /* A stream keeps its order, so whatever waits there is behind this job even if its launch is missing. */
            if (engine->is_stream && queued_ts == CELL_NULL && engine->list.count)
                queued_ts = vector_last(&engine->list)->end;
            add_turn(engine, queued_ts == CELL_NULL ? ts : min_i64(queued_ts, ts), time_after(ts, scan.cells[1][i]),
                     job, TURN_TIMED);
            engine->logs_ends = true;
        }
    }
}

/* Returns the earliest submission of a job that has no run, or INT64_MAX. */
static int64_t survey_jobs(struct all_turns *turns, struct store *store)
{
    int64_t earliest = INT64_MAX;
    uint32_t timed = 0;
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 2, {JOB_TS, JOB_SUBMIT_TS}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            timed += scan.cells[0][i] != CELL_NULL;
            if (scan.cells[0][i] == CELL_NULL && scan.cells[1][i] != CELL_NULL)
                earliest = min_i64(earliest, scan.cells[1][i]);
        }
    }
    turns->any_preempted = timed != store_table(store, TABLE_GPU_JOB_RUN)->row_count;
    return earliest;
}

/* The jobs that were submitted from `from` on, in that order. */
static uint32_t *submitted_since(const struct table *jobs, int64_t from, size_t *count)
{
    VECTOR(int64_t) times = {};
    VECTOR(uint32_t) ids = {};
    struct scan scan = {jobs, 1, {JOB_SUBMIT_TS}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[0][i] >= from) {
                vector_push(&times, scan.cells[0][i]);
                vector_push(&ids, scan.first + i);
            }
        }
    }
    uint32_t *order = sort_indexes(times.items, times.count);
    for (size_t i = 0; i < ids.count; i++)
        order[i] = ids.items[order[i]];
    *count = ids.count;
    vector_free(&times);
    vector_free(&ids);
    return order;
}

/* A job with no end had left its engine by the time that one submitted after it was seen there. */
static void bound_endless(struct all_turns *turns, struct store *store, const uint32_t *order, size_t count)
{
    const struct table *jobs = store_table(store, TABLE_GPU_JOB), *files = store_table(store, TABLE_TRACE_FILE);
    int64_t *bounds = NEW_ARRAY(int64_t, turns->engine_count);
    for (uint32_t i = 0; i < turns->engine_count; i++)
        bounds[i] = INT64_MAX;
    for (size_t i = count; i-- > 0;) {
        uint32_t job = order[i];
        int64_t *bound = &bounds[table_get(jobs, JOB_ENGINE_ID, job)], seen_ts = table_get(jobs, JOB_TS, job);
        if (seen_ts == CELL_NULL)
            seen_ts = table_get(jobs, JOB_SIGNAL_TS, job);
        if (seen_ts != CELL_NULL) {
            *bound = min_i64(*bound, seen_ts);
            continue;
        }
        int64_t file_end = table_get(files, FILE_END_TS, (uint32_t)table_get(jobs, JOB_TRACE_FILE_ID, job));
        map_put(&turns->endless, job, 0, (uint32_t)turns->endless_until.count);
        vector_push(&turns->endless_until, min_i64(*bound, file_end));
    }
    free(bounds);
}

/* Copies the runs to `merged` up to the turn's end, and gives the turn the time between them. */
static void weave(struct engine_turns *merged, struct engine_turns *runs, struct turn turn)
{
    for (; runs->last_found < runs->list.count; runs->last_found++) {
        const struct turn *run = &runs->list.items[runs->last_found];
        if (run->start >= turn.end)
            break;
        add_turn(merged, turn.start, run->start, turn.job, turn.kind);
        add_turn(merged, run->start, run->end, run->job, run->kind);
    }
    add_turn(merged, turn.start, turn.end, turn.job, turn.kind);
}

static void add_untimed(struct all_turns *turns, struct store *store, const uint32_t *order, size_t count)
{
    const struct table *jobs = store_table(store, TABLE_GPU_JOB);
    string_id lost = store_intern(store, "lost");
    struct engine_turns *merged = NEW_ARRAY(struct engine_turns, turns->engine_count);
    for (size_t i = 0; i < count; i++) {
        uint32_t job = order[i];
        if (table_get(jobs, JOB_TS, job) != CELL_NULL)
            continue;
        int64_t engine = table_get(jobs, JOB_ENGINE_ID, job);
        struct turn turn = {table_get(jobs, JOB_SUBMIT_TS, job), table_get(jobs, JOB_SIGNAL_TS, job), .job = job,
                            .kind = TURN_UNTIMED};
        if (turn.end == CELL_NULL) {
            turn.end = all_turns_endless_until(turns, job);
            if (table_get(jobs, JOB_STATUS, job) == lost || !turns->engines[engine].logs_ends)
                turn.kind = TURN_UNSURE;
        }
        weave(&merged[engine], &turns->engines[engine], turn);
    }
    for (uint32_t id = 0; id < turns->engine_count; id++) {
        struct engine_turns *engine = &turns->engines[id];
        if (merged[id].list.count == 0)
            continue;
        weave(&merged[id], engine, (struct turn){INT64_MAX, INT64_MAX});
        vector_free(&engine->list);
        engine->list = merged[id].list;
        engine->last_found = 0;
    }
    free(merged);
}

void all_turns_find(struct all_turns *turns, struct store *store)
{
    describe_engines(turns, store);
    add_runs(turns, store);
    int64_t first_untimed_ts = survey_jobs(turns, store);
    if (first_untimed_ts == INT64_MAX)
        return;
    size_t count;
    uint32_t *order = submitted_since(store_table(store, TABLE_GPU_JOB), first_untimed_ts, &count);
    bound_endless(turns, store, order, count);
    add_untimed(turns, store, order, count);
    free(order);
}

void all_turns_free(struct all_turns *turns)
{
    for (uint32_t i = 0; i < turns->engine_count; i++)
        vector_free(&turns->engines[i].list);
    free(turns->engines);
    map_free(&turns->endless);
    vector_free(&turns->endless_until);
}

int64_t all_turns_endless_until(const struct all_turns *turns, uint32_t job)
{
    uint32_t at = map_get(&turns->endless, job, 0);
    return at == MAP_MISSING ? UNKNOWN : turns->endless_until.items[at];
}

size_t engine_turn_after(struct engine_turns *engine, int64_t ts)
{
    const struct turn *turns = engine->list.items;
    size_t low = engine->last_found, high = low;
    for (size_t step = 1; low > 0 && turns[low - 1].end > ts; step *= 2) {
        high = low - 1;
        low -= min_u64(step, low);
    }
    for (size_t step = 1; high < engine->list.count && turns[high].end <= ts; step *= 2) {
        low = high + 1;
        high = min_u64(high + step, engine->list.count);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (turns[middle].end <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return engine->last_found = low;
}

struct engine_reading engine_read(struct engine_turns *engine, int64_t ts)
{
    if (engine->list.count == 0)
        return (struct engine_reading){};
    size_t at = engine_turn_after(engine, ts);
    const struct turn *turn = &engine->list.items[min_u64(at, engine->list.count - 1)];
    struct engine_reading reading = {at, turn->busy_before, turn->unsure_before};
    int64_t *total = turn->kind == TURN_UNSURE ? &reading.unsure_ns : &reading.busy_ns;
    *total = time_after(*total, max_i64(time_between(turn->start, min_i64(ts, turn->end)), 0));
    return reading;
}
