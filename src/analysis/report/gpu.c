/* The GPUs' part of the report: engines, their jobs, and the processes that those ran for. */
#include "analysis/report/report.h"
#include "base/cleanup.h"
#include "base/sort.h"

#define NO_ROW UINT32_MAX

/* An engine and an owner that have jobs together. */
struct user {
    uint32_t engine; /* NO_ROW if their jobs are left out */
    uint32_t owner;
    uint32_t process, share; /* NO_ROW until they have a job or a run in the window */
};

/* What every pass needs to know of a job. */
struct job_key {
    uint32_t user : 31, began_inside : 1;
};

struct gpu_pass {
    struct report *report;
    const struct table *jobs, *runs;
    VECTOR(struct user) users;
    struct map user_of;
    struct job_key *keys;
    int64_t *values;  /* to sort picked jobs, or runs, by */
    uint32_t *picked; /* for each of the values, its job's user */
    uint32_t picked_count;
    int64_t *ends;    /* of the picked phases */
    uint32_t *by_end; /* the runs */
    struct clocks *clocks;
};

void report_add_devices(struct report *report)
{
    const struct store *store = report->store;
    const struct table *gpus = store_table(report->store, TABLE_GPU);
    const struct table *engines = store_table(report->store, TABLE_GPU_ENGINE);
    for (uint32_t ugpu = 0; ugpu < gpus->row_count; ugpu++) {
        const struct report_machine *machine = &report->machines.items[table_get(gpus, GPU_MACHINE_ID, ugpu)];
        vector_push(&report->gpus, (struct report_gpu){text_or_null(store, table_get(gpus, GPU_NAME, ugpu)),
                                                       text_or_null(store, table_get(gpus, GPU_DRIVER, ugpu)), UNKNOWN,
                                                       table_get(gpus, GPU_GPU, ugpu), &machine->window,
                                                       &machine->job_window, COVERAGE_EMPTY});
    }
    for (uint32_t id = 0; id < engines->row_count; id++) {
        struct report_engine engine = {.name = text_or_null(store, table_get(engines, ENGINE_NAME, id)),
                                       .kind = text_or_null(store, table_get(engines, ENGINE_KIND, id)),
                                       .ugpu = (uint32_t)table_get(engines, ENGINE_UGPU, id)};
        engine.is_stream = engine.kind && strcmp(engine.kind, "stream") == 0;
        engine.busy = engine.queued = engine.runnable = engine.waited = COVERAGE_EMPTY;
        assert(engine.ugpu < gpus->row_count);
        engine.window = report->gpus.items[engine.ugpu].job_window;
        report->machines.items[engine.window->machine].has_jobs = true;
        vector_push(&report->engines, engine);
        vector_push(&report->gpus.items[engine.ugpu].engines, id);
    }
}

static uint32_t find_user(struct gpu_pass *pass, int64_t engine, uint32_t owner)
{
    uint32_t index = map_get(&pass->user_of, (uint64_t)engine, owner);
    if (index == MAP_MISSING) {
        bool counts = (uint64_t)engine < pass->report->engines.count && owners_include(&pass->report->owners, owner);
        index = (uint32_t)pass->users.count;
        map_put(&pass->user_of, (uint64_t)engine, owner, index);
        vector_push(&pass->users, (struct user){counts ? (uint32_t)engine : NO_ROW, owner, NO_ROW, NO_ROW});
    }
    return index;
}

static struct user *user_of_job(const struct gpu_pass *pass, int64_t job)
{
    return &pass->users.items[pass->keys[job].user];
}

/* Gives the user its share and its process, if it has none yet. */
static struct report_share *share_of(struct report *report, struct user *user)
{
    struct report_engine *engine = &report->engines.items[user->engine];
    if (unlikely(user->share == NO_ROW)) {
        user->process = report_process_of(report, user->owner);
        user->share = (uint32_t)engine->shares.count;
        vector_push(&engine->shares, (struct report_share){owners_label(&report->owners, user->owner)});
    }
    return &engine->shares.items[user->share];
}

static int64_t earliest_ts(const struct table *jobs, uint32_t job)
{
    static const unsigned columns[] = {JOB_QUEUED_TS, JOB_READY_TS, JOB_SUBMIT_TS, JOB_SIGNAL_TS};
    int64_t ts = CELL_NULL;
    for (size_t i = 0; i < COUNT_OF(columns) && ts == CELL_NULL; i++)
        ts = table_get(jobs, columns[i], job);
    return ts;
}

/* Returns whether it began in the window. */
static bool count_job(struct gpu_pass *pass, uint32_t job, int64_t ts, struct user *user)
{
    struct report *report = pass->report;
    struct report_engine *engine = &report->engines.items[user->engine];
    if (ts == CELL_NULL) {
        engine->untimed_jobs += window_contains(engine->window, earliest_ts(pass->jobs, job));
        return false;
    }
    if (!window_contains(engine->window, ts))
        return false;
    share_of(report, user)->jobs++;
    report->processes.items[user->process].jobs.count++;
    engine->jobs.count++;
    return true;
}

static void count_jobs(struct gpu_pass *pass)
{
    struct scan scan = {pass->jobs, 4, {JOB_ENGINE_ID, JOB_UPID, JOB_UTID, JOB_TS}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0, job = scan.first; i < scan.count; i++, job++) {
            uint32_t owner = owners_find(&pass->report->owners, scan.cells[1][i], scan.cells[2][i]);
            uint32_t index = find_user(pass, scan.cells[0][i], owner);
            struct user *user = &pass->users.items[index];
            pass->keys[job] =
                (struct job_key){index, user->engine != NO_ROW && count_job(pass, job, scan.cells[3][i], user)};
        }
    }
}

static void pick(struct gpu_pass *pass, uint32_t what, int64_t value)
{
    pass->values[pass->picked_count] = value;
    pass->picked[pass->picked_count++] = what;
}

enum measure { MEASURE_DURATION, MEASURE_LATENCY };

static struct distribution *distribution_of(struct job_figures *jobs, enum measure measure)
{
    return measure == MEASURE_DURATION ? &jobs->duration : &jobs->latency;
}

static void add_distributions(struct gpu_pass *pass, enum measure measure)
{
    struct report_engine *engines = pass->report->engines.items;
    struct report_process *processes = pass->report->processes.items;
    struct scan scan = {
        pass->jobs, 3, {measure == MEASURE_DURATION ? JOB_DUR : JOB_QUEUED_TS, JOB_TS, JOB_RETIRED_TOGETHER}};
    for (pass->picked_count = 0; scan_next(&scan);) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct job_key key = pass->keys[scan.first + i];
            int64_t cell = scan.cells[0][i];
            if (!key.began_inside || cell == CELL_NULL)
                continue;
            const struct user *user = &pass->users.items[key.user];
            if (measure == MEASURE_DURATION && scan.cells[2][i] == 1) {
                engines[user->engine].retired_together_jobs++;
                continue;
            }
            pick(pass, key.user, measure == MEASURE_DURATION ? cell : time_between(cell, scan.cells[1][i]));
            distribution_of(&engines[user->engine].jobs, measure)->count++;
            distribution_of(&processes[user->process].jobs, measure)->count++;
        }
    }
    uint32_t *order = sort_indexes(pass->values, pass->picked_count);
    for (uint32_t first = 0; first < pass->picked_count; first += BLOCK_ROWS) {
        /* In a loop of their own, these loads from all over memory wait side by side. */
        uint32_t count = (uint32_t)min_u64(pass->picked_count - first, BLOCK_ROWS), users[BLOCK_ROWS];
        int64_t values[BLOCK_ROWS];
        for (uint32_t i = 0; i < count; i++) {
            users[i] = pass->picked[order[first + i]];
            values[i] = pass->values[order[first + i]];
        }
        for (uint32_t i = 0; i < count; i++) {
            const struct user *user = &pass->users.items[users[i]];
            distribution_add(distribution_of(&engines[user->engine].jobs, measure), values[i]);
            distribution_add(distribution_of(&processes[user->process].jobs, measure), values[i]);
        }
    }
    free(order);
}

enum phase { PHASE_QUEUED, PHASE_RUNNABLE };

static void add_phase(struct gpu_pass *pass, enum phase phase)
{
    struct report *report = pass->report;
    int64_t *ends = pass->ends = memory_resize(NULL, pass->jobs->row_count, sizeof(*ends));
    struct scan scan = {pass->jobs, 3, {JOB_READY_TS, JOB_SUBMIT_TS, phase == PHASE_QUEUED ? JOB_QUEUED_TS : JOB_TS}};
    for (pass->picked_count = 0; scan_next(&scan);) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ready = scan.cells[0][i] != CELL_NULL ? scan.cells[0][i] : scan.cells[1][i];
            int64_t start = phase == PHASE_QUEUED ? scan.cells[2][i] : ready;
            int64_t end = phase == PHASE_QUEUED ? ready : scan.cells[2][i];
            if (start == CELL_NULL || end == CELL_NULL || user_of_job(pass, scan.first + i)->engine == NO_ROW)
                continue;
            ends[pass->picked_count] = end;
            pick(pass, pass->keys[scan.first + i].user, start);
        }
    }
    uint32_t *order = sort_indexes(pass->values, pass->picked_count);
    for (uint32_t i = 0; i < pass->picked_count; i++) {
        struct report_engine *engine = &report->engines.items[pass->users.items[pass->picked[order[i]]].engine];
        coverage_add(phase == PHASE_QUEUED ? &engine->queued : &engine->runnable, engine->window,
                     pass->values[order[i]], ends[order[i]]);
    }
    free(order);
    free(ends);
    pass->ends = NULL;
}

/* Some drivers log waits with events of their own, so one's waits do not show that another's were recorded. */
static void find_known_waits(struct gpu_pass *pass, struct scan waits)
{
    struct map drivers = {0};
    while (scan_next(&waits)) {
        for (uint32_t i = 0; i < waits.count; i++) {
            if (is_row_of(pass->jobs, waits.cells[0][i]))
                map_put(&drivers, (uint64_t)table_get(pass->jobs, JOB_DRIVER, (uint32_t)waits.cells[0][i]), 0, 0);
        }
    }
    const struct table *engines = store_table(pass->report->store, TABLE_GPU_ENGINE);
    for (uint32_t id = 0; id < engines->row_count; id++) {
        bool known = map_get(&drivers, (uint64_t)table_get(engines, ENGINE_DRIVER, id), 0) != MAP_MISSING;
        pass->report->engines.items[id].waited.ns = known ? 0 : UNKNOWN;
    }
    map_free(&drivers);
}

static void add_wait(struct report_engine *engine, int64_t ts, int64_t dur)
{
    coverage_add(&engine->waited, engine->window, ts, time_after(ts, dur));
}

static void add_waits(struct gpu_pass *pass)
{
    struct report *report = pass->report;
    struct scan scan = {store_table(report->store, TABLE_GPU_WAIT), 3, {WAIT_JOB_ID, WAIT_TS, WAIT_DUR}};
    find_known_waits(pass, scan);
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t job = scan.cells[0][i], ts = scan.cells[1][i], dur = scan.cells[2][i];
            if (is_row_of(pass->jobs, job) && user_of_job(pass, job)->engine != NO_ROW && dur >= 0)
                add_wait(&report->engines.items[user_of_job(pass, job)->engine], ts, dur);
        }
    }
}

struct run {
    int64_t start, end;
    int64_t ns; /* in the window; 0 if the job is left out */
    uint32_t engine, user;
    struct device_clock *device;
};

static ALWAYS_INLINE struct run make_run(struct gpu_pass *pass, int64_t job, int64_t ts, int64_t dur, int64_t engine_id)
{
    const struct report_engine *engine = &pass->report->engines.items[engine_id];
    struct run run = {ts,
                      time_after(ts, max_i64(dur, 0)),
                      0,
                      (uint32_t)engine_id,
                      pass->keys[job].user,
                      &pass->clocks->devices[engine->ugpu]};
    struct user user = pass->users.items[run.user];
    if (user.engine == NO_ROW)
        return run;
    run.ns = window_overlap(engine->window, run.start, run.end);
    if (unlikely(user.engine != run.engine))
        run.user = find_user(pass, engine_id, user.owner);
    return run;
}

static struct run read_run(struct gpu_pass *pass, uint32_t row)
{
    return make_run(pass, table_get(pass->runs, RUN_JOB_ID, row), table_get(pass->runs, RUN_TS, row),
                    table_get(pass->runs, RUN_DUR, row), table_get(pass->runs, RUN_ENGINE_ID, row));
}

/* Runs may overlap, so a run's cycles are the clock's reading at its end less that at its start. */
static void add_reading(const struct run *run, struct usage *usage, int sign)
{
    struct usage reading = clock_reading(run->device);
    usage->clocked_ns = figure_from(usage->clocked_ns + (wide_sum)sign * reading.clocked_ns);
    usage->khz_ns += sign * reading.khz_ns;
}

static void start_run(struct gpu_pass *pass, struct run run)
{
    struct report *report = pass->report;
    struct report_engine *engine = &report->engines.items[run.engine];
    /* Any run, counted or not, shows that the trace can time this engine. */
    coverage_add(&engine->busy, engine->window, run.start, run.ns ? run.end : run.start);
    coverage_add(&report->gpus.items[engine->ugpu].busy, engine->window, run.start, run.ns ? run.end : run.start);
    if (run.ns == 0)
        return;
    struct user *user = &pass->users.items[run.user];
    figure_add(&share_of(report, user)->gpu_ns, run.ns);
    struct usage *usage = &report->processes.items[user->process].gpu;
    figure_add(&usage->ns, run.ns);
    clocks_advance(pass->clocks, run.device, run.start);
    if (pass->clocks->any_known)
        add_reading(&run, usage, -1);
    run.device->work_is_busy = true;
    run.device->work_until = max_i64(run.device->work_until, run.end);
}

static void end_run(struct gpu_pass *pass, struct run run)
{
    if (run.ns == 0)
        return;
    clocks_advance(pass->clocks, run.device, run.end);
    add_reading(&run, &pass->report->processes.items[pass->users.items[run.user].process].gpu, 1);
}

static void add_runs(struct gpu_pass *pass)
{
    uint32_t ends = pass->clocks->any_known ? pass->runs->row_count : 0, ended = 0;
    for (uint32_t row = 0; row < ends; row++)
        pass->values[row] = read_run(pass, row).end;
    const uint32_t *by_end = pass->by_end = sort_indexes(pass->values, ends);
    struct scan scan = {pass->runs, 4, {RUN_JOB_ID, RUN_TS, RUN_DUR, RUN_ENGINE_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            while (ended < ends && pass->values[by_end[ended]] < scan.cells[1][i])
                end_run(pass, read_run(pass, by_end[ended++]));
            start_run(pass, make_run(pass, scan.cells[0][i], scan.cells[1][i], scan.cells[2][i], scan.cells[3][i]));
        }
    }
    while (ended < ends)
        end_run(pass, read_run(pass, by_end[ended++]));

    clocks_finish(pass->clocks);
    vector_each(gpu, &pass->report->gpus) {
        struct device_clock *device = &pass->clocks->devices[gpu - pass->report->gpus.items];
        gpu->busy_ns = gpu->busy.ns;
        pass->report->machines.items[gpu->window->machine].has_runs |= gpu->busy_ns != UNKNOWN;
        gpu->off_ns = device->off_ns;
        gpu->frequency = device->levels;
        device->levels = (residency){0};
    }
}

static int compare_shares(const void *left, const void *right)
{
    const struct report_share *a = left, *b = right;
    if (a->gpu_ns != b->gpu_ns)
        return COMPARE(b->gpu_ns, a->gpu_ns);
    return a->who.pid != b->who.pid ? COMPARE(a->who.pid, b->who.pid) : COMPARE(a->who.owner, b->who.owner);
}

static void finish_shares(struct report *report)
{
    vector_each(engine, &report->engines) {
        vector_sort(&engine->shares, compare_shares);
        vector_each(share, &engine->shares) {
            uint32_t index = report_process_of(report, share->who.owner);
            struct report_process *process = &report->processes.items[index];
            if (process->engine_count++ == 0 || share->gpu_ns > process->main_engine_ns) {
                process->main_engine = (uint32_t)(engine - report->engines.items);
                process->main_engine_ns = share->gpu_ns;
            }
        }
    }
}

static void run_pass(void *context)
{
    struct gpu_pass *pass = context;
    struct report *report = pass->report;
    pass->keys = NEW_ARRAY(struct job_key, pass->jobs->row_count);
    pass->picked = NEW_ARRAY(uint32_t, pass->jobs->row_count);
    pass->values = NEW_ARRAY(int64_t, max_u64(pass->jobs->row_count, pass->runs->row_count));
    pass->clocks = clocks_new(report, DEVICE_GPU);
    report->has_jobs = pass->jobs->row_count > 0;
    report->has_runs = pass->runs->row_count > 0;
    report->has_gpu_clock = pass->clocks->any_known;

    count_jobs(pass);
    add_distributions(pass, MEASURE_DURATION);
    add_distributions(pass, MEASURE_LATENCY);
    add_phase(pass, PHASE_QUEUED);
    add_phase(pass, PHASE_RUNNABLE);
    add_waits(pass);
    add_runs(pass);
    finish_shares(report);
}

static void release_pass(void *context)
{
    struct gpu_pass *pass = context;
    if (pass->clocks)
        clocks_free(pass->clocks);
    map_free(&pass->user_of);
    vector_free(&pass->users);
    free(pass->values);
    free(pass->picked);
    free(pass->keys);
    free(pass->ends);
    free(pass->by_end);
}

void report_add_gpus(struct report *report)
{
    struct gpu_pass pass = {report, store_table(report->store, TABLE_GPU_JOB),
                            store_table(report->store, TABLE_GPU_JOB_RUN)};
    with_cleanup(run_pass, release_pass, &pass);
}
