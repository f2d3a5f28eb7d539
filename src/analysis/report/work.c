/* Time by the name of the work: render stages, the kernels, copies and fills of compute streams, and slices. */
#include "analysis/report/report.h"

struct work_pass {
    struct report *report;
    struct map index_of;         /* by ugpu and name */
    const struct window *window; /* of the work in hand */
};

static struct report_work *work_named(struct work_pass *pass, work_list *list, int64_t ugpu, int64_t name)
{
    uint32_t index = map_get(&pass->index_of, (uint64_t)ugpu, (uint64_t)name);
    if (unlikely(index == MAP_MISSING)) {
        index = (uint32_t)list->count;
        map_put(&pass->index_of, (uint64_t)ugpu, (uint64_t)name, index);
        vector_push(list, (struct report_work){.name = text_or_null(pass->report->store, name)});
    }
    return &list->items[index];
}

/* Returns its time in the window. One with no end counts, but takes no time. */
static int64_t add_work(struct work_pass *pass, work_list *list, int64_t ugpu, int64_t name, int64_t ts, int64_t dur)
{
    const struct window *window = pass->window;
    int64_t ns = window_overlap(window, ts, time_after(ts, max_i64(dur, 0)));
    bool begins_inside = window_contains(window, ts);
    if (!begins_inside && ns == 0)
        return 0;
    struct report_work *work = work_named(pass, list, ugpu, name);
    work->total_ns = time_after(work->total_ns, ns);
    work->count += begins_inside;
    if (begins_inside && dur >= 0) {
        work->timed_count++;
        work->timed_ns += dur;
    }
    return ns;
}

static int compare_work(const void *left, const void *right)
{
    const struct report_work *a = left, *b = right;
    if (a->self_ns != b->self_ns)
        return COMPARE(b->self_ns, a->self_ns);
    return a->name && b->name ? strcmp(a->name, b->name) : COMPARE(!a->name, !b->name);
}

static void finish_list(work_list *list)
{
    vector_each(work, list) {
        work->self_ns = max_i64(work->total_ns - work->inner_ns, 0);
        work->mean_ns = work->timed_count ? figure_from(work->timed_ns / work->timed_count) : UNKNOWN;
    }
    vector_sort(list, compare_work);
}

static bool is_included(const struct report *report, int64_t upid, int64_t utid)
{
    return !report->owners.selected || owners_include(&report->owners, owners_find(&report->owners, upid, utid));
}

static void add_slice(struct work_pass *pass, work_list *list, int64_t ugpu, const struct table *slices, uint32_t slice)
{
    int64_t ns = add_work(pass, list, ugpu, table_get(slices, SLICE_NAME, slice), table_get(slices, SLICE_TS, slice),
                          table_get(slices, SLICE_DUR, slice));
    int64_t parent = table_get(slices, SLICE_PARENT_ID, slice);
    if (ns == 0 || parent == CELL_NULL)
        return;
    struct report_work *outer = work_named(pass, list, ugpu, table_get(slices, SLICE_NAME, (uint32_t)parent));
    outer->inner_ns = time_after(outer->inner_ns, ns);
}

void report_add_stages(struct report *report)
{
    struct work_pass pass = {report};
    const struct table *slices = store_table(report->store, TABLE_SLICE);
    struct scan scan = {
        store_table(report->store, TABLE_GPU_STAGE), 4, {STAGE_SLICE_ID, STAGE_UGPU, STAGE_UPID, STAGE_IS_COPY}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t slice = scan.cells[0][i], ugpu = scan.cells[1][i];
            if (!is_row_of(slices, slice) || (uint64_t)ugpu >= report->gpus.count || scan.cells[3][i] == 1 ||
                !is_included(report, scan.cells[2][i], CELL_NULL))
                continue;
            pass.window = report->gpus.items[ugpu].job_window;
            add_slice(&pass, &report->gpus.items[ugpu].stages, ugpu, slices, (uint32_t)slice);
        }
    }
    map_free(&pass.index_of);
    vector_each(gpu, &report->gpus)
        finish_list(&gpu->stages);
}

void report_add_kernels(struct report *report)
{
    bool has_streams = false;
    vector_each(engine, &report->engines)
        has_streams |= engine->is_stream;
    struct work_pass pass = {report};
    const struct table *jobs = store_table(report->store, TABLE_GPU_JOB);
    struct scan scan = {jobs, 4, {JOB_ENGINE_ID, JOB_NAME, JOB_TS, JOB_DUR}};
    while (has_streams && scan_next(&scan)) {
        for (uint32_t i = 0, job = scan.first; i < scan.count; i++, job++) {
            const struct report_engine *engine = &report->engines.items[scan.cells[0][i]];
            pass.window = engine->window;
            if (engine->is_stream && scan.cells[2][i] != CELL_NULL &&
                is_included(report, table_get(jobs, JOB_UPID, job), table_get(jobs, JOB_UTID, job)))
                add_work(&pass, &report->gpus.items[engine->ugpu].kernels, engine->ugpu, scan.cells[1][i],
                         scan.cells[2][i], scan.cells[3][i]);
        }
    }
    map_free(&pass.index_of);
    vector_each(gpu, &report->gpus)
        finish_list(&gpu->kernels);
}

/* The slices that began lately, and their files. */
struct began {
    const struct table *tracks;
    int64_t ts;
    struct map file_of;
};

/* Whether another file has the same slice on the same thread. Slices come in the order of time. */
static bool is_copy(struct began *began, const struct table *slices, uint32_t slice, int64_t utid)
{
    enum { MAX_REMEMBERED = 1024 };
    int64_t ts = table_get(slices, SLICE_TS, slice);
    if (ts != began->ts && began->file_of.count > MAX_REMEMBERED)
        map_free(&began->file_of);
    began->ts = ts;
    uint64_t what = (uint64_t)utid << 32 | cell_string(table_get(slices, SLICE_NAME, slice));
    uint64_t when = hash_pair((uint64_t)ts, (uint64_t)table_get(slices, SLICE_DUR, slice));
    uint32_t track = (uint32_t)table_get(slices, SLICE_TRACK_ID, slice);
    uint32_t file = (uint32_t)table_get(began->tracks, TRACK_TRACE_FILE_ID, track);
    uint32_t first = map_get(&began->file_of, what, when);
    if (first == MAP_MISSING)
        map_put(&began->file_of, what, when, file);
    return first != MAP_MISSING && first != file;
}

void report_add_slices(struct report *report)
{
    if (report->has_runs || report->has_sched || report->has_counters)
        return;
    struct work_pass pass = {report};
    const struct table *tracks = store_table(report->store, TABLE_TRACK);
    bool has_many_files = store_table(report->store, TABLE_TRACE_FILE)->row_count > 1;
    struct began began = {.tracks = tracks};
    struct scan scan = {store_table(report->store, TABLE_SLICE), 2, {SLICE_TRACK_ID, SLICE_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t utid = table_get(tracks, TRACK_UTID, (uint32_t)scan.cells[0][i]);
            if (scan.cells[1][i] <= 0 || utid == CELL_NULL || !is_included(report, CELL_NULL, utid))
                continue;
            if (has_many_files && is_copy(&began, scan.table, scan.first + i, utid))
                continue;
            pass.window = report_window(report, table_get(tracks, TRACK_MACHINE_ID, (uint32_t)scan.cells[0][i]));
            add_slice(&pass, &report->slices, 0, scan.table, scan.first + i);
        }
    }
    map_free(&pass.index_of);
    map_free(&began.file_of);
    finish_list(&report->slices);
}
