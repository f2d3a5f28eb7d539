/* A run's jobs and render stages as samples, each with its time, its cycles and the names that it counts for. */
#include "analysis/diff/run.h"

#define UNNAMED "(unnamed)"

struct run_owner *run_owner(struct run *run, uint32_t owner)
{
    struct run_owner *note = &run->owner_notes[owner == NO_OWNER ? run->owners.count : owner];
    if (unlikely(note->name == STRING_NONE)) {
        const char *name = owners_label(&run->owners, owner).name;
        /* The builds that are compared often lie in different folders. */
        name = name && *name == '/' ? strrchr(name, '/') + 1 : name;
        name = name && *name ? name : UNNAMED;
        note->name = string_pool_intern(run->diff->names, str_from(name));
        note->item = diff_item_like(run->diff, (struct diff_item){ITEM_PROCESS, name});
    }
    return note;
}

static double cycles_until(const struct clock_step *step, int64_t ts)
{
    return step->cycles_before + (double)time_between(step->ts, ts) * step->khz / 1e6;
}

static void add_clock_step(struct run *run, size_t ugpu, int64_t ts, int64_t cell)
{
    __auto_type steps = vector_at(&run->clocks, ugpu);
    double khz = cell != CELL_NULL && cell_real(cell) > 0 && cell_real(cell) <= MAX_KHZ ? cell_real(cell) : 0;
    vector_push(steps, (struct clock_step){ts, khz, steps->count ? cycles_until(vector_last(steps), ts) : 0});
}

static void read_clocks(struct run *run)
{
    const struct table *tracks = store_table(run->store, TABLE_TRACK), *gpus = store_table(run->store, TABLE_GPU);
    string_id type = string_pool_find(run->store->strings, STR("gpu_frequency"));
    struct scan scan = {store_table(run->store, TABLE_COUNTER), 3, {COUNTER_TRACK_ID, COUNTER_TS, COUNTER_VALUE}};
    while (type != STRING_NONE && scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t track = (uint32_t)scan.cells[0][i];
            if (cell_string(table_get(tracks, TRACK_TYPE, track)) != type)
                continue;
            int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
            if (is_row_of(gpus, ugpu))
                add_clock_step(run, (size_t)ugpu, scan.cells[1][i], scan.cells[2][i]);
        }
    }
}

/* NULL where the clock is unknown. */
static const struct clock_step *step_at(const struct run *run, int64_t ugpu, int64_t ts)
{
    if ((uint64_t)ugpu >= run->clocks.count)
        return NULL;
    const struct clock_step *steps = run->clocks.items[ugpu].items;
    size_t taken = vector_count_up_to(&run->clocks.items[ugpu], ts);
    return taken && steps[taken - 1].khz > 0 ? &steps[taken - 1] : NULL;
}

static double cycles_in(const struct run *run, int64_t ugpu, int64_t ts, int64_t dur)
{
    int64_t end = time_after(ts, dur);
    const struct clock_step *first = step_at(run, ugpu, ts), *last = step_at(run, ugpu, end - (end > ts));
    if (!first || !last)
        return NAN;
    return first == last ? (double)dur * first->khz / 1e6 : fmax(cycles_until(last, end) - cycles_until(first, ts), 0);
}

/* By bus address or name, since ids follow the order in which the GPUs happened to appear. */
static bool gpu_precedes(const struct run *run, const struct table *gpus, uint32_t a, uint32_t b)
{
    static const unsigned columns[] = {GPU_PCI_BDF, GPU_NAME};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        int order = strcmp(store_text(run->store, table_get(gpus, columns[i], a)).data,
                           store_text(run->store, table_get(gpus, columns[i], b)).data);
        if (order)
            return order < 0;
    }
    return table_get(gpus, GPU_GPU, a) < table_get(gpus, GPU_GPU, b);
}

/* An engine whose name an earlier GPU of its machine has too is "gfx #2". */
static void name_engines(struct run *run)
{
    const struct table *engines = store_table(run->store, TABLE_GPU_ENGINE), *gpus = store_table(run->store, TABLE_GPU);
    enum { MAX_NAMESAKES = 64 };
    struct map last_of = {0};
    uint32_t count = engines->row_count, *previous = NEW_ARRAY(uint32_t, 2 * (size_t)count + 1);
    uint32_t *places = previous + count;
    for (uint32_t engine = 0; engine < count; engine++) {
        uint32_t ugpu = (uint32_t)table_get(engines, ENGINE_UGPU, engine), seen = 0;
        uint64_t machine = (uint64_t)table_get(gpus, GPU_MACHINE_ID, ugpu);
        uint64_t name = (uint64_t)table_get(engines, ENGINE_NAME, engine);
        previous[engine] = map_get(&last_of, machine, name);
        map_put(&last_of, machine, name, engine);
        for (uint32_t other = previous[engine]; other != MAP_MISSING && seen++ < MAX_NAMESAKES;
             other = previous[other]) {
            uint32_t other_gpu = (uint32_t)table_get(engines, ENGINE_UGPU, other);
            places[gpu_precedes(run, gpus, ugpu, other_gpu) ? other : engine] += other_gpu != ugpu;
        }
    }
    for (uint32_t engine = 0; engine < count; engine++) {
        const char *name = store_text(run->store, table_get(engines, ENGINE_NAME, engine)).data;
        char *label = places[engine] ? memory_format("%s #%u", name, places[engine] + 1) : memory_format("%s", name);
        vector_push(&run->engine_items, diff_item_like(run->diff, (struct diff_item){ITEM_ENGINE, label}));
        free(label);
    }
    map_free(&last_of);
    free(previous);
}

static uint32_t named_item(struct run *run, enum item_kind kind, int64_t name)
{
    uint32_t item = map_get(&run->named_items, kind, (uint64_t)name);
    if (unlikely(item == NO_ITEM)) {
        const char *text = text_or_null(run->store, name);
        item = diff_item_like(run->diff, (struct diff_item){kind, text ? text : UNNAMED});
        map_put(&run->named_items, kind, (uint64_t)name, item);
    }
    return item;
}

/* From a job's stretches on its engine, so that time spent preempted is not its own. */
static void cost_jobs(struct run *run)
{
    const struct table *engines = store_table(run->store, TABLE_GPU_ENGINE);
    struct scan scan = {store_table(run->store, TABLE_GPU_JOB_RUN), 4, {RUN_JOB_ID, RUN_ENGINE_ID, RUN_TS, RUN_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ugpu = table_get(engines, ENGINE_UGPU, (uint32_t)scan.cells[1][i]);
            int64_t dur = max_i64(scan.cells[3][i], 0);
            struct job_cost *cost = vector_at(&run->job_costs, scan.cells[0][i]);
            cost->ns += (double)dur;
            cost->cycles += cycles_in(run, ugpu, scan.cells[2][i], dur);
        }
    }
}

static void add_job(struct run *run, const struct table *jobs, uint32_t job, string_id stream)
{
    int64_t ts = table_get(jobs, JOB_TS, job), queued = table_get(jobs, JOB_QUEUED_TS, job);
    int64_t first = queued != CELL_NULL ? queued : ts != CELL_NULL ? ts : table_get(jobs, JOB_SUBMIT_TS, job);
    uint32_t owner = job_owner(&run->owners, job);
    if (first == CELL_NULL || !owners_include(&run->owners, owner) || !window_contains(&run->window, first))
        return;
    if (ts == CELL_NULL || job >= run->job_costs.count) {
        run_spoil_frame(run, owner, first);
        return;
    }
    uint32_t engine = (uint32_t)table_get(jobs, JOB_ENGINE_ID, job);
    bool is_stream = cell_string(table_get(store_table(run->store, TABLE_GPU_ENGINE), ENGINE_KIND, engine)) == stream;
    struct job_cost cost = run->job_costs.items[job];
    double latency = queued == CELL_NULL ? NAN : fmax((double)time_between(queued, ts), 0);
    struct sample sample = {first, cost.ns, cost.cycles, latency, owner};
    sample.items[SLOT_PROCESS] = run_owner(run, owner)->item;
    sample.items[SLOT_ENGINE] = run->engine_items.items[engine];
    sample.items[SLOT_NAME] = is_stream ? named_item(run, ITEM_KERNEL, table_get(jobs, JOB_NAME, job)) : NO_ITEM;
    for (unsigned slot = 0; is_stream && slot < SLOT_COUNT; slot++)
        run->diff->items.items[sample.items[slot]].is_on_stream = true;
    vector_push(&run->samples, sample);
    run->gpu_ns += cost.ns;
}

static int compare_stages(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->ts != b->ts || a->ns != b->ns)
        return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->ns, b->ns);
    return COMPARE(a->owner, b->owner);
}

static void add_stages(struct run *run)
{
    const struct table *slices = store_table(run->store, TABLE_SLICE);
    size_t first = run->samples.count;
    double outermost_ns = 0;
    struct scan scan = {
        store_table(run->store, TABLE_GPU_STAGE), 4, {STAGE_SLICE_ID, STAGE_UGPU, STAGE_UPID, STAGE_IS_COPY}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t slice = (uint32_t)scan.cells[0][i], owner = owners_find(&run->owners, scan.cells[2][i], CELL_NULL);
            if (!is_row_of(slices, scan.cells[0][i]) || scan.cells[3][i] == 1 || !owners_include(&run->owners, owner))
                continue;
            int64_t ts = table_get(slices, SLICE_TS, slice), dur = table_get(slices, SLICE_DUR, slice);
            if (dur < 0 || !window_contains(&run->window, ts))
                continue;
            uint32_t item = named_item(run, ITEM_STAGE, table_get(slices, SLICE_NAME, slice));
            double cycles = cycles_in(run, scan.cells[1][i], ts, dur);
            vector_push(&run->samples,
                        (struct sample){ts, (double)dur, cycles, NAN, owner, NO_BIN, {NO_ITEM, NO_ITEM, item}});
            outermost_ns += table_get(slices, SLICE_PARENT_ID, slice) == CELL_NULL ? (double)dur : 0;
        }
    }
    if (run->samples.count > first)
        qsort(run->samples.items + first, run->samples.count - first, sizeof(struct sample), compare_stages);
    run->gpu_ns = fmax(run->gpu_ns, outermost_ns);
}

void run_add_work(struct run *run)
{
    read_clocks(run);
    name_engines(run);
    cost_jobs(run);
    const struct table *jobs = store_table(run->store, TABLE_GPU_JOB);
    string_id stream = store_intern(run->store, "stream");
    for (uint32_t job = 0; job < jobs->row_count; job++)
        add_job(run, jobs, job, stream);
    vector_free(&run->job_costs);
    add_stages(run);
}
