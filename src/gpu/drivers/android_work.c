/*
 * Android's gpu_work_period: how long the GPU worked for one uid within a period. It is a total and no job. It is
 * logged after the period, whose times are on CLOCK_MONOTONIC_RAW.
 */

#include <stdio.h>

#include "clock/clock_graph.h"
#include "gpu/counters.h"
#include "gpu/driver.h"
#include "store/args.h"

enum { DEVICE, UID, START_NS, END_NS, ACTIVE_NS };

static const struct event_field fields[] = {
    [DEVICE] = {"gpu_id", FIELD_INT, 1},
    [UID] = {"uid", FIELD_INT, 2},
    [START_NS] = {"start_time_ns", FIELD_INT, 3},
    [END_NS] = {"end_time_ns", FIELD_INT, 4},
    [ACTIVE_NS] = {"total_active_duration_ns", FIELD_INT, 5},
};

static const struct event_type work_period = {"power", "gpu_work_period", 488, EVENT_FIELDS(fields)};

/* Stands for the trace's clock, whichever that is. */
enum { TRACE_CLOCK = CLOCK_NUMBER_FIRST_SCOPED };

struct period {
    int64_t raw_ts, dur, active_ns, logged_ts;
    uint32_t ugpu, uid, file;
};

struct file_lag {
    bool is_known;
    int64_t least_ns; /* from a period's end to its event, across the two clocks */
};

struct android_work {
    struct gpus *gpus;
    VECTOR(struct period) periods;
    VECTOR(struct file_lag) lags; /* by file */
    struct clock_graph clocks;
    struct clock_cursor cursor;
};

static void on_period(void *state, const struct kernel_event *event)
{
    struct android_work *work = state;
    struct machine *machine = work->gpus->machine;
    uint64_t start = event_u64(event, START_NS), end = event_u64(event, END_NS), active = event_u64(event, ACTIVE_NS);
    if (!event_has(event, START_NS) || end < start || end > TS_MAX || active > TS_MAX) {
        problems_add(machine->problems, PROBLEM_GPU_WORK_PERIOD_INVALID, 1, event->ts);
        return;
    }
    vector_push(&work->periods, (struct period){(int64_t)start, (int64_t)(end - start), (int64_t)active, event->ts,
                                                gpu_by_number(work->gpus, event_int(event, DEVICE)),
                                                (uint32_t)event_u64(event, UID), machine->file});
    struct file_lag *lag = vector_at(&work->lags, machine->file);
    int64_t lag_ns = event->ts - (int64_t)end;
    *lag = (struct file_lag){true, lag->is_known ? min_i64(lag->least_ns, lag_ns) : lag_ns};
}

/* Each file has a shift of its own, so its periods go by its own snapshots. */
static clock_key raw_clock_of(int64_t file)
{
    return (uint64_t)file << 32 | CLOCK_NUMBER_MONOTONIC_RAW;
}

static void read_snapshots(struct android_work *work)
{
    const struct table *table = &work->gpus->machine->store->tables[TABLE_CLOCK_SNAPSHOT];
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (table_get(table, CLOCK_ROW_CLOCK_ID, row) != CLOCK_NUMBER_MONOTONIC_RAW ||
            table_get(table, CLOCK_ROW_MACHINE_ID, row) != work->gpus->machine->id)
            continue;
        const struct clock_reading readings[] = {
            {raw_clock_of(table_get(table, CLOCK_ROW_TRACE_FILE_ID, row)), table_get(table, CLOCK_ROW_VALUE, row)},
            {TRACE_CLOCK, table_get(table, CLOCK_ROW_TS, row)}};
        clock_graph_add_snapshot(&work->clocks, readings, COUNT_OF(readings));
    }
    clock_graph_finish(&work->clocks, TRACE_CLOCK);
}

/* Only Perfetto records how the clocks relate. Elsewhere the promptest event is taken to come as its period ends. */
static int64_t start_of(struct android_work *work, const struct period *period)
{
    int64_t ts;
    if (clock_graph_convert(&work->clocks, &work->cursor, raw_clock_of(period->file), period->raw_ts, &ts))
        return ts;
    problems_add(work->gpus->machine->problems, PROBLEM_GPU_WORK_PERIOD_ESTIMATED, 1, period->logged_ts);
    return period->raw_ts + work->lags.items[period->file].least_ns;
}

static uint32_t track_of(struct gpus *gpus, const struct period *period)
{
    static const struct track_type type = {"android_gpu_work_period", SCOPE_GPU};
    struct store *store = gpus->machine->store;
    struct table *tracks = &store->tables[TABLE_TRACK];
    uint32_t tracks_before = tracks->row_count;
    uint32_t track = gpu_track_get(gpus, &(struct track_key){&type, period->file, period->ugpu, .detail = period->uid},
                                   period->ugpu);
    if (track >= tracks_before) {
        int64_t dimensions = table_get(tracks, TRACK_DIMENSION_ARG_SET_ID, track);
        args_add(store, &dimensions, store_intern(store, "uid"), ARG_INT, period->uid);
    }
    return track;
}

/* As in Perfetto, the name is the active share, and the active time stands as the slice's thread time. */
static void add_slice(struct gpus *gpus, const struct period *period, int64_t ts)
{
    char name[40];
    snprintf(name, sizeof(name), "%%%.2f", period->dur ? 100 * ((double)period->active_ns / (double)period->dur) : 0);
    struct thread_clocks active = {ts, period->active_ns, CELL_NULL, CELL_NULL};
    struct slice_mark mark = {ts, track_of(gpus, period), store_intern(gpus->machine->store, name), .thread = &active};
    slices_add(gpus->machine->slices, &mark, period->dur);
}

static void finish(void *state)
{
    struct android_work *work = state;
    struct machine *machine = work->gpus->machine;
    struct table *table = &machine->store->tables[TABLE_GPU_WORK_PERIOD];
    if (work->periods.count == 0)
        return;
    read_snapshots(work);
    vector_each(period, &work->periods) {
        int64_t ts = start_of(work, period);
        if (ts < -TS_MAX || ts > TS_MAX - period->dur) {
            problems_add(machine->problems, PROBLEM_GPU_WORK_PERIOD_INVALID, 1, period->logged_ts);
            continue;
        }
        add_slice(work->gpus, period, ts);
        struct row row = table_append(table);
        row_set(row, PERIOD_TS, ts);
        row_set(row, PERIOD_DUR, period->dur);
        row_set(row, PERIOD_UGPU, period->ugpu);
        row_set(row, PERIOD_UID, period->uid);
        row_set(row, PERIOD_ACTIVE_DUR, period->active_ns);
    }
}

static void start(void *state, struct gpus *gpus)
{
    ((struct android_work *)state)->gpus = gpus;
    machine_subscribe(gpus->machine, &(struct subscription){&work_period, on_period}, 1, state);
}

static void release(void *state)
{
    struct android_work *work = state;
    vector_free(&work->periods);
    vector_free(&work->lags);
    clock_graph_free(&work->clocks);
}

const struct gpu_driver android_work_driver = {sizeof(struct android_work), start, finish, release};
