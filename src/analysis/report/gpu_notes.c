/* What a GPU's figures do not show: incidents, what held jobs back, and how far its clocks agree with the trace's. */
#include "analysis/report/report.h"
#include "base/sort.h"

/* Counts one of the kind. There are few kinds, and they stay in the order in which they first came. */
static void tally(const struct report *report, tally_list *list, int64_t kind_cell, int64_t ts)
{
    const char *kind = text_or_null(report->store, kind_cell);
    vector_each(entry, list) {
        if (entry->kind == kind) {
            entry->count++;
            return;
        }
    }
    vector_push(list, (struct report_tally){kind, 1, ts});
}

/* An incident of no known process may have been anyone's, and stays under --process. */
static void add_incidents(struct report *report)
{
    struct scan scan = {
        store_table(report->store, TABLE_GPU_INCIDENT), 4, {INCIDENT_TS, INCIDENT_UGPU, INCIDENT_UPID, INCIDENT_KIND}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ts = scan.cells[0][i], upid = scan.cells[2][i];
            if (window_contains(report->gpus.items[scan.cells[1][i]].window, ts) &&
                (upid == CELL_NULL || owners_include(&report->owners, owners_find(&report->owners, upid, CELL_NULL))))
                tally(report, &report->gpus.items[scan.cells[1][i]].incidents, scan.cells[3][i], ts);
        }
    }
}

/* Of several fits on one GPU, the errors are the worst. */
static void add_clock_fits(struct report *report)
{
    const struct table *fits = store_table(report->store, TABLE_GPU_CLOCK_FIT);
    for (uint32_t row = 0; row < fits->row_count; row++) {
        struct report_clock_fit *fit = &report->gpus.items[table_get(fits, FIT_UGPU, row)].clock_fit;
        if (!fit->exists)
            *fit = (struct report_clock_fit){true, .error_ns = UNKNOWN, .rate_error_ppm = NAN};
        fit->pieces += table_get(fits, FIT_PIECES, row);
        fit->samples += table_get(fits, FIT_SAMPLES, row);
        fit->error_ns = max_i64(fit->error_ns, table_get(fits, FIT_ERROR_NS, row));
        int64_t ppm = table_get(fits, FIT_RATE_ERROR_PPM, row);
        if (ppm != CELL_NULL && (isnan(fit->rate_error_ppm) || fabs(cell_real(ppm)) > fabs(fit->rate_error_ppm)))
            fit->rate_error_ppm = cell_real(ppm);
    }
}

/* A job's wait in the kernel, and how much of it holds cover. */
struct held_wait {
    int64_t start, end, reach, held_ns;
    int64_t longest_ns, kind; /* of its longest hold */
};

static struct held_wait *read_waits(const struct table *jobs)
{
    struct held_wait *waits = NEW_ARRAY(struct held_wait, jobs->row_count);
    struct scan scan = {jobs, 3, {JOB_QUEUED_TS, JOB_SUBMIT_TS, JOB_TS}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t start = scan.cells[0][i], end = scan.cells[1][i] != CELL_NULL ? scan.cells[1][i] : scan.cells[2][i];
            if (start != CELL_NULL && end != CELL_NULL)
                waits[scan.first + i] = (struct held_wait){start, end, start};
        }
    }
    return waits;
}

/* Old kernels do not log when a hold ends. It is then taken to last until the job is submitted. */
static void cover_waits(const struct table *holds, struct held_wait *waits)
{
    struct scan scan = {holds, 4, {HOLD_JOB_ID, HOLD_TS, HOLD_DUR, HOLD_KIND}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct held_wait *wait = &waits[scan.cells[0][i]];
            int64_t start = max_i64(scan.cells[1][i], wait->start);
            int64_t dur = scan.cells[2][i];
            int64_t end = dur == CELL_NULL ? wait->end : min_i64(time_after(scan.cells[1][i], dur), wait->end);
            if (end <= start)
                continue;
            wait->held_ns += max_i64(end - max_i64(start, wait->reach), 0);
            wait->reach = max_i64(wait->reach, end);
            if (end - start > wait->longest_ns) {
                wait->longest_ns = end - start;
                wait->kind = scan.cells[3][i];
            }
        }
    }
}

static void add_long_waits(struct report *report)
{
    const struct table *jobs = store_table(report->store, TABLE_GPU_JOB);
    const struct table *holds = store_table(report->store, TABLE_GPU_JOB_HOLD);
    if (holds->row_count == 0)
        return;
    report->has_holds = true;
    struct held_wait *waits = read_waits(jobs);
    cover_waits(holds, waits);
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        const struct held_wait *wait = &waits[job];
        int64_t ns = time_between(wait->start, wait->end);
        uint32_t owner = job_owner(&report->owners, job);
        struct report_gpu *gpu = &report->gpus.items[table_get(jobs, JOB_UGPU, job)];
        if (ns <= LONG_WAIT_NS || !window_contains(gpu->window, wait->end) || !owners_include(&report->owners, owner))
            continue;
        gpu->long_waits++;
        if (wait->held_ns >= ns - wait->held_ns)
            tally(report, &gpu->holds, wait->kind, wait->start);
    }
    free(waits);
}

static void add_stage_links(struct report *report)
{
    struct scan scan = {
        store_table(report->store, TABLE_GPU_STAGE), 4, {STAGE_OVERHANG, STAGE_TS, STAGE_UGPU, STAGE_UPID}};
    if (store_table(report->store, TABLE_GPU_JOB)->row_count == 0)
        return;
    VECTOR(int64_t) overhangs = {0};
    VECTOR(struct distribution *) owners = {0};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t overhang = scan.cells[0][i];
            if (overhang == CELL_NULL ||
                !window_contains(report->gpus.items[scan.cells[2][i]].window, scan.cells[1][i]) ||
                !owners_include(&report->owners, owners_find(&report->owners, scan.cells[3][i], CELL_NULL)))
                continue;
            struct report_gpu *gpu = &report->gpus.items[scan.cells[2][i]];
            if (overhang < 0) {
                gpu->unlinked_stages++;
                continue;
            }
            gpu->overhang.count++;
            vector_push(&overhangs, overhang);
            vector_push(&owners, &gpu->overhang);
        }
    }
    uint32_t *order = sort_indexes(overhangs.items, overhangs.count);
    for (size_t i = 0; i < overhangs.count; i++)
        distribution_add(owners.items[order[i]], overhangs.items[order[i]]);
    free(order);
    vector_free(&owners);
    vector_free(&overhangs);
}

void report_add_gpu_notes(struct report *report)
{
    add_incidents(report);
    add_clock_fits(report);
    add_long_waits(report);
    add_stage_links(report);
}
