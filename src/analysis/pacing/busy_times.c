#include "analysis/pacing/busy_times.h"

#include "analysis/pacing/android.h"
#include "store/tables/state_change.h"

/* The wanted threads' rows of `_state_change`, a block at a time. */
struct changes {
    const struct table *table;
    const uint8_t *is_wanted; /* by utid */
    uint32_t next_first, at, count, rows[BLOCK_ROWS];
};

/* Takes in the wake-ups up to `ts`. */
static void note_wake_ups(struct busy_times *times, struct changes *changes, int64_t ts)
{
    const struct table *table = changes->table;
    for (;; changes->at++) {
        for (; changes->at == changes->count; changes->next_first += BLOCK_ROWS) {
            if (changes->next_first >= table->row_count)
                return;
            changes->count =
                find_rows_unless(table, CHANGE_UTID, changes->next_first, changes->is_wanted, 0, changes->rows);
            changes->at = 0;
        }
        uint32_t row = changes->rows[changes->at];
        if (table_get(table, CHANGE_TS, row) > ts)
            return;
        if (table_get(table, CHANGE_KIND, row) != CHANGE_WOKEN)
            continue;
        struct thread_record *thread = &times->threads.items[table_get(table, CHANGE_UTID, row)];
        thread->woken_ts = table_get(table, CHANGE_TS, row);
        thread->is_woken = thread->active.list.count == 0 || thread->woken_ts >= thread->left_ts;
    }
}

/* By utid: whether a frame is the thread's. Each of those gets a record. */
static uint8_t *find_wanted_threads(struct busy_times *times)
{
    struct store *store = times->pacer->store;
    uint8_t *is_wanted = NEW_ARRAY(uint8_t, store_table(store, TABLE_THREAD)->row_count);
    vector_each(frame, &times->pacer->pacing->frames) {
        int64_t utids[] = {table_get(times->frames, FRAME_UTID, frame->id),
                           table_get(times->frames, FRAME_RENDER_UTID, frame->id)};
        for (size_t i = 0; i < COUNT_OF(utids); i++) {
            if (utids[i] == UNKNOWN || store_is_idle(store, utids[i]))
                continue;
            (void)vector_at(&times->threads, utids[i]);
            is_wanted[utids[i]] = true;
        }
    }
    return is_wanted;
}

static void index_threads(struct busy_times *times)
{
    struct store *store = times->pacer->store;
    const struct table *sched = store_table(store, TABLE_SCHED);
    uint8_t *is_wanted = find_wanted_threads(times);
    struct changes changes = {store_table(store, TABLE_STATE_CHANGE), is_wanted};
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; times->threads.count && first < sched->row_count;
         first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(sched, SCHED_UTID, first, is_wanted, 0, rows);
        for (uint32_t i = 0; i < count; i++) {
            struct thread_record *thread = &times->threads.items[table_get(sched, SCHED_UTID, rows[i])];
            int64_t ts = table_get(sched, SCHED_TS, rows[i]);
            int64_t end = time_after(ts, max_i64(table_get(sched, SCHED_DUR, rows[i]), 0));
            note_wake_ups(times, &changes, ts);
            int64_t runnable_ts = thread->is_preempted ? thread->left_ts : thread->is_woken ? thread->woken_ts : ts;
            span_union_add(&thread->active, min_i64(runnable_ts, ts), end);
            thread->is_woken = false;
            thread->is_preempted = *store_text(store, table_get(sched, SCHED_END_STATE, rows[i])).data == 'R';
            thread->left_ts = end;
        }
    }
    free(is_wanted);
}

static void add_completion(struct busy_times *times, uint32_t slice, enum completion_kind kind)
{
    struct store *store = times->pacer->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    uint32_t track = (uint32_t)table_get(slices, SLICE_TRACK_ID, slice);
    int64_t utid = table_get(store_table(store, TABLE_TRACK), TRACK_UTID, track);
    int64_t upid = utid == UNKNOWN ? UNKNOWN : table_get(store_table(store, TABLE_THREAD), THREAD_UPID, (uint32_t)utid);
    if (upid == UNKNOWN)
        return;
    struct process_record *process = vector_at(&times->processes, upid);
    int64_t ts = table_get(slices, SLICE_TS, slice);
    process->traces_completion = true;
    if (kind == COMPLETION_WAIT)
        span_union_add(&process->completion_waits, ts, time_after(ts, table_get(slices, SLICE_DUR, slice)));
}

static void index_completion_waits(struct busy_times *times)
{
    struct store *store = times->pacer->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    uint8_t *kinds = NEW_ARRAY(uint8_t, string_pool_count(store->strings)); /* plus 1, once known */
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; first < slices->row_count; first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(slices, SLICE_NAME, first, kinds, COMPLETION_NONE + 1, rows);
        for (uint32_t i = 0; i < count; i++) {
            string_id name = cell_string(table_get(slices, SLICE_NAME, rows[i]));
            if (kinds[name] == 0)
                kinds[name] = (uint8_t)(completion_kind_of(store_text(store, name)) + 1);
            if (kinds[name] - 1 != COMPLETION_NONE)
                add_completion(times, rows[i], kinds[name] - 1);
        }
    }
    free(kinds);
}

static void index_clocks(struct busy_times *times)
{
    struct store *store = times->pacer->store;
    const struct table *tracks = store_table(store, TABLE_TRACK), *counter = store_table(store, TABLE_COUNTER);
    uint8_t *is_clock = NEW_ARRAY(uint8_t, tracks->row_count);
    bool any = false;
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        is_clock[track] = (uint64_t)table_get(tracks, TRACK_UGPU, track) < times->gpus.count &&
                          str_equal(store_text(store, table_get(tracks, TRACK_TYPE, track)), STR("gpu_frequency"));
        any |= is_clock[track];
    }
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; any && first < counter->row_count; first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(counter, COUNTER_TRACK_ID, first, is_clock, 0, rows);
        for (uint32_t i = 0; i < count; i++) {
            int64_t ugpu = table_get(tracks, TRACK_UGPU, (uint32_t)table_get(counter, COUNTER_TRACK_ID, rows[i]));
            double khz = cell_real(table_get(counter, COUNTER_VALUE, rows[i]));
            if (khz >= 1 && khz <= INT32_MAX)
                vector_push(&times->gpus.items[ugpu].steps,
                            (struct clock_step){table_get(counter, COUNTER_TS, rows[i]), llround(khz)});
        }
    }
    free(is_clock);
}

static void index_gpus(struct busy_times *times)
{
    struct store *store = times->pacer->store;
    const struct table *engines = store_table(store, TABLE_GPU_ENGINE), *holds = store_table(store, TABLE_GPU_JOB_HOLD);
    struct scan scan = {store_table(store, TABLE_GPU_JOB_RUN), 3, {RUN_ENGINE_ID, RUN_TS, RUN_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ugpu = table_get(engines, ENGINE_UGPU, (uint32_t)scan.cells[0][i]), ts = scan.cells[1][i];
            if (ugpu != UNKNOWN)
                span_union_add(&vector_at(&times->gpus, ugpu)->busy, ts, time_after(ts, scan.cells[2][i]));
        }
    }
    for (uint32_t row = 0; row < holds->row_count; row++) {
        int64_t job = table_get(holds, HOLD_JOB_ID, row);
        if (is_row_of(times->jobs, job)) {
            /* Where the release is not logged, the job's submission is the first sign of it. */
            int64_t *held = vector_at(&times->held_ns, job), dur = table_get(holds, HOLD_DUR, row);
            int64_t submit_ts = table_get(times->jobs, JOB_SUBMIT_TS, (uint32_t)job);
            if (dur == UNKNOWN && submit_ts != UNKNOWN)
                dur = time_between(table_get(holds, HOLD_TS, row), submit_ts);
            *held = max_i64(*held, dur);
        }
    }
    index_clocks(times);
}

void busy_times_find(struct busy_times *times, struct pacer *pacer)
{
    *times = (struct busy_times){pacer, store_table(pacer->store, TABLE_FRAME),
                                 store_table(pacer->store, TABLE_FRAME_JOB), store_table(pacer->store, TABLE_GPU_JOB)};
    index_threads(times);
    index_completion_waits(times);
    if (times->links->row_count)
        index_gpus(times);
}

void busy_times_free(struct busy_times *times)
{
    vector_each(thread, &times->threads)
        vector_free(&thread->active.list);
    vector_each(process, &times->processes)
        vector_free(&process->completion_waits.list);
    vector_each(gpu, &times->gpus) {
        vector_free(&gpu->busy.list);
        vector_free(&gpu->steps);
    }
    vector_free(&times->threads);
    vector_free(&times->processes);
    vector_free(&times->gpus);
    vector_free(&times->held_ns);
    vector_free(&times->runs);
    vector_free(&times->outstanding);
}
