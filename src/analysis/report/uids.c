/* GPU time by Android uid, from the driver's work periods. */
#include "analysis/report/report.h"

static int compare_uids(const void *left, const void *right)
{
    const struct report_uid *a = left, *b = right;
    return a->gpu_ns != b->gpu_ns ? COMPARE(b->gpu_ns, a->gpu_ns) : COMPARE(a->uid, b->uid);
}

static void find_selected_uids(const struct report *report, struct map *uids)
{
    const struct table *processes = store_table(report->store, TABLE_PROCESS);
    for (uint32_t upid = 0; upid < processes->row_count; upid++) {
        if (owners_include(&report->owners, owners_find(&report->owners, upid, CELL_NULL)))
            map_put(uids, (uint64_t)table_get(processes, PROCESS_UID, upid),
                    (uint64_t)table_get(processes, PROCESS_MACHINE_ID, upid), 0);
    }
}

/* Nothing says when in a period the GPU worked, so a part of it gets its share. */
static int64_t active_in_window(const struct window *window, const struct table *periods, uint32_t row)
{
    int64_t ts = table_get(periods, PERIOD_TS, row), dur = table_get(periods, PERIOD_DUR, row);
    wide_sum ns = window_overlap(window, ts, time_after(ts, dur));
    return dur ? figure_from(ns * table_get(periods, PERIOD_ACTIVE_DUR, row) / dur) : 0;
}

void report_add_uids(struct report *report)
{
    const struct table *periods = store_table(report->store, TABLE_GPU_WORK_PERIOD);
    struct map index_of = {0}, selected = {0};
    if (report->process_filter && periods->row_count)
        find_selected_uids(report, &selected);
    for (uint32_t row = 0; row < periods->row_count; row++) {
        int64_t ugpu = table_get(periods, PERIOD_UGPU, row), uid = table_get(periods, PERIOD_UID, row);
        struct report_gpu *gpu = &report->gpus.items[ugpu];
        int64_t ns = active_in_window(gpu->window, periods, row);
        if (ns == 0 ||
            (report->process_filter && map_get(&selected, (uint64_t)uid, gpu->window->machine) == MAP_MISSING))
            continue;
        uint32_t index = map_get(&index_of, (uint64_t)ugpu, (uint64_t)uid);
        if (index == MAP_MISSING) {
            index = (uint32_t)gpu->uids.count;
            map_put(&index_of, (uint64_t)ugpu, (uint64_t)uid, index);
            vector_push(&gpu->uids, (struct report_uid){uid});
        }
        figure_add(&gpu->uids.items[index].gpu_ns, ns);
    }
    vector_each(gpu, &report->gpus)
        vector_sort(&gpu->uids, compare_uids);
    map_free(&index_of);
    map_free(&selected);
}
