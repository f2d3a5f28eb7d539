/* The CPUs' part of the report: one pass over `sched`, in step with the frequency counters. */
#include "analysis/report/report.h"

enum { SCANNED_TS, SCANNED_DUR, SCANNED_CPU, SCANNED_UTID };

struct cpu_pass {
    struct report *report;
    const struct table *sched;
    struct clocks *clocks;
    uint32_t *last_rows;  /* by CPU: 1 + its last row */
    struct usage *usages; /* by utid */
    bool *counts_as_busy; /* by utid */
};

static void find_last_rows(struct cpu_pass *pass)
{
    uint32_t missing = pass->clocks->device_count;
    int64_t cpus[BLOCK_ROWS];
    for (uint32_t end = pass->sched->row_count; end > 0 && missing > 0;) {
        uint32_t first = (end - 1) / BLOCK_ROWS * BLOCK_ROWS;
        table_read(pass->sched, SCHED_UCPU, first, end - first, cpus);
        for (; end > first; end--) {
            uint32_t *last = &pass->last_rows[cpus[end - 1 - first]];
            if (unlikely(*last == 0)) {
                *last = end;
                missing--;
            }
        }
    }
}

/* A row with no end lasts until the schedule breaks off, unless its CPU has a later row: then its end was lost. */
static int64_t end_of_open_row(const struct cpu_pass *pass, uint32_t row, int64_t ucpu)
{
    const struct table *files = store_table(pass->report->store, TABLE_TRACE_FILE);
    uint32_t machine = pass->clocks->devices[ucpu].window->machine;
    int64_t ts = table_get(pass->sched, SCHED_TS, row), end = INT64_MAX;
    for (uint32_t file = 0; file < files->row_count; file++) {
        if (table_get(files, FILE_MACHINE_ID, file) == machine && table_get(files, FILE_SCHED_END_TS, file) >= ts)
            end = min_i64(end, table_get(files, FILE_SCHED_END_TS, file));
    }
    for (row++; row < pass->last_rows[ucpu] && table_get(pass->sched, SCHED_TS, row) <= end; row++) {
        if (table_get(pass->sched, SCHED_UCPU, row) == ucpu)
            return ts;
    }
    return end;
}

/* Makes the row its CPU's work in progress, which is charged piece by piece as the frequency changes. */
static void start_row(const struct cpu_pass *pass, const struct scan *scan, uint32_t i)
{
    int64_t ts = scan->cells[SCANNED_TS][i], dur = scan->cells[SCANNED_DUR][i];
    int64_t cpu = scan->cells[SCANNED_CPU][i], utid = scan->cells[SCANNED_UTID][i];
    struct device_clock *device = &pass->clocks->devices[cpu];
    clocks_advance(pass->clocks, device, ts);
    device->payer = &pass->usages[utid];
    device->work_is_busy = pass->counts_as_busy[utid];
    device->work_until = likely(dur >= 0) ? time_after(ts, dur) : end_of_open_row(pass, scan->first + i, cpu);
    device->unbroken_until = window_unbroken_until(device->window, ts);
}

/* Most rows lie wholly in the window and end before any frequency changes, and those are booked at once. */
static void charge_block(const struct cpu_pass *pass, const struct scan *scan)
{
    int64_t next_change_ts = pass->clocks->next_change_ts;
    struct device_clock *devices = pass->clocks->devices;
    struct usage *usages = pass->usages;
    const bool *counts_as_busy = pass->counts_as_busy;
    for (uint32_t i = 0, count = scan->count; i < count; i++) {
        int64_t ts = scan->cells[SCANNED_TS][i], dur = scan->cells[SCANNED_DUR][i], end = time_after(ts, dur);
        int64_t utid = scan->cells[SCANNED_UTID][i];
        struct device_clock *device = &devices[scan->cells[SCANNED_CPU][i]];
        if (likely(dur >= 0 && end <= min_i64(next_change_ts, device->unbroken_until) &&
                   (end <= device->until || ts >= device->until))) {
            clock_book(device, &usages[utid], counts_as_busy[utid], dur, ts < device->until ? dur : 0);
        } else {
            start_row(pass, scan, i);
            next_change_ts = pass->clocks->next_change_ts;
        }
    }
}

static void add_cpu_rows(const struct cpu_pass *pass)
{
    struct report *report = pass->report;
    const struct table *cpus = store_table(report->store, TABLE_CPU);
    for (uint32_t ucpu = 0; ucpu < cpus->row_count; ucpu++) {
        struct device_clock *device = &pass->clocks->devices[ucpu];
        if (!pass->last_rows[ucpu] && !device->levels.count)
            continue;
        vector_push(&report->cpus,
                    (struct report_cpu){table_get(cpus, CPU_CPU, ucpu),
                                        pass->last_rows[ucpu] ? device->busy_ns : UNKNOWN,
                                        device->window->ns - device->work_ns, device->levels, ucpu, device->window});
        report->machines.items[device->window->machine].has_sched |= pass->last_rows[ucpu] > 0;
        device->levels = (residency){0};
    }
}

void report_add_cpus(struct report *report)
{
    uint32_t thread_count = report->owners.threads->row_count;
    struct cpu_pass pass = {report, store_table(report->store, TABLE_SCHED), clocks_new(report, DEVICE_CPU)};
    pass.last_rows = NEW_ARRAY(uint32_t, pass.clocks->device_count);
    pass.usages = report->thread_usages = NEW_ARRAY(struct usage, thread_count);
    pass.counts_as_busy = NEW_ARRAY(bool, thread_count);
    for (uint32_t utid = 0; utid < thread_count; utid++) {
        uint32_t owner = owners_find(&report->owners, CELL_NULL, utid);
        pass.counts_as_busy[utid] = owner != NO_OWNER && owners_include(&report->owners, owner);
    }
    report->has_sched = pass.sched->row_count > 0;
    report->has_cpu_clock = pass.clocks->any_known;

    find_last_rows(&pass);
    struct scan scan = {pass.sched, 4, {SCHED_TS, SCHED_DUR, SCHED_UCPU, SCHED_UTID}};
    while (scan_next(&scan) && scan.cells[SCANNED_TS][0] < report->window.end)
        charge_block(&pass, &scan);
    clocks_finish(pass.clocks);
    add_cpu_rows(&pass);

    clocks_free(pass.clocks);
    free(pass.last_rows);
    free(pass.counts_as_busy);
}
