/* Where each process's GPU work falls between a CRTC's vblanks. Without page flips that is all a trace can say. */
#include "analysis/frames/frames.h"
#include "analysis/pacing/pacer.h"
#include "base/cleanup.h"
#include "base/map.h"

/* A busy process takes a hundredth of the GPU's time. One in step strays by less than a tenth of the period. */
enum { MAX_CRTCS_PER_MACHINE = 16, MIN_INTERVALS = 3, BUSY_DIVISOR = 100, LOCKED_DIVISOR = 10 };

struct crtc_record {
    struct crtc_pacing crtc;
    stretch_list intervals;
    int64_t last_ts, last_seq;
};

struct submitter {
    uint32_t owner;
    size_t interval; /* the latest in which it submitted, plus 1 */
    int64_t longest_ns;
    figure_list leads, waits, runs; /* one for each interval */
};

typedef VECTOR(struct crtc_record) crtc_records;
typedef VECTOR(struct submitter) submitter_list;

struct phase_pass {
    const struct pacer *pacer;
    crtc_records records;
    submitter_list submitters; /* of the CRTC in hand */
};

static void add_vblank(struct crtc_record *record, const struct window *window, int64_t ts, int64_t seq)
{
    uint32_t step = (uint32_t)seq - (uint32_t)record->last_seq;
    if (step == 1 && ts > record->last_ts && ts <= window_unbroken_until(window, record->last_ts))
        vector_push(&record->intervals, (struct stretch){record->last_ts, ts});
    else if (step < INT32_MAX)
        record->crtc.unknown_intervals += step;
    record->last_ts = ts;
    record->last_seq = seq;
}

static void gather_intervals(const struct pacer *pacer, crtc_records *records)
{
    struct map index_of = {0};
    struct scan scan = {
        store_table(pacer->store, TABLE_VBLANK), 4, {VBLANK_TS, VBLANK_MACHINE_ID, VBLANK_CRTC, VBLANK_SEQ}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ts = scan.cells[0][i], machine = scan.cells[1][i], crtc = scan.cells[2][i], seq = scan.cells[3][i];
            if ((uint64_t)crtc >= MAX_CRTCS_PER_MACHINE || !window_contains(pacer_window(pacer, machine), ts))
                continue;
            uint32_t index = map_get(&index_of, (uint64_t)machine, (uint64_t)crtc);
            if (index != MAP_MISSING) {
                add_vblank(&records->items[index], pacer_window(pacer, machine), ts, seq);
                continue;
            }
            map_put(&index_of, (uint64_t)machine, (uint64_t)crtc, (uint32_t)records->count);
            vector_push(records, (struct crtc_record){{machine, crtc}, .last_ts = ts, .last_seq = seq});
        }
    }
    map_free(&index_of);
}

/* Page flips are named "crtc 0", or "crtc 0 (client 2)". */
static bool has_page_flips(const struct pacer *pacer, const struct crtc_pacing *crtc)
{
    const struct table *frames = store_table(pacer->store, TABLE_FRAME);
    string_id source = string_pool_find(pacer->store->strings, STR(FRAME_SOURCE_FLIP));
    for (uint32_t row = 0; source != STRING_NONE && row < frames->row_count; row++) {
        if (table_get(frames, FRAME_SOURCE, row) != source || table_get(frames, FRAME_MACHINE_ID, row) != crtc->machine)
            continue;
        struct str name = str_skip(store_text(pacer->store, table_get(frames, FRAME_NAME, row)), strlen("crtc "));
        int64_t number;
        if (str_to_int(str_split(&name, ' '), &number) && number == crtc->crtc)
            return true;
    }
    return false;
}

static void add_job(struct submitter *submitter, size_t interval, int64_t lead, int64_t wait, int64_t dur)
{
    if (submitter->interval != interval + 1) {
        submitter->interval = interval + 1;
        submitter->longest_ns = -1;
        vector_push(&submitter->leads, 0);
        vector_push(&submitter->waits, 0);
        vector_push(&submitter->runs, 0);
    }
    figure_add(vector_last(&submitter->runs), dur);
    if (dur > submitter->longest_ns) {
        submitter->longest_ns = dur;
        *vector_last(&submitter->leads) = lead;
        *vector_last(&submitter->waits) = wait;
    }
}

/* Jobs are in the order of their earliest times, which is when they were queued if that is known. */
static void gather_jobs(const struct pacer *pacer, const struct crtc_record *record, submitter_list *submitters)
{
    const struct table *gpus = store_table(pacer->store, TABLE_GPU);
    struct scan scan = {store_table(pacer->store, TABLE_GPU_JOB), 4, {JOB_QUEUED_TS, JOB_TS, JOB_DUR, JOB_UGPU}};
    struct map index_of = {0};
    size_t at = 0;
    while (at < record->intervals.count && scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t queued = scan.cells[0][i], ts = scan.cells[1][i], ugpu = scan.cells[3][i];
            while (at < record->intervals.count && record->intervals.items[at].end <= queued)
                at++;
            if (at == record->intervals.count || queued < record->intervals.items[at].start || ts == UNKNOWN ||
                !is_row_of(gpus, ugpu) || table_get(gpus, GPU_MACHINE_ID, (uint32_t)ugpu) != record->crtc.machine)
                continue;
            uint32_t owner = job_owner(pacer->owners, scan.first + i);
            if (owner == NO_OWNER || !owners_include(pacer->owners, owner))
                continue;
            uint32_t index = map_get(&index_of, owner, 0);
            if (index == MAP_MISSING) {
                index = (uint32_t)submitters->count;
                map_put(&index_of, owner, 0, index);
                vector_push(submitters, (struct submitter){owner});
            }
            add_job(&submitters->items[index], at, time_between(queued, record->intervals.items[at].end),
                    time_between(queued, ts), scan.cells[2][i]);
        }
    }
    map_free(&index_of);
}

static int64_t spread_of(const figure_list *sorted)
{
    return time_between(sorted->items[sorted->count / 4], sorted->items[sorted->count - 1 - sorted->count / 4]);
}

static void measure_lead(struct vblank_phase *phase, figure_list *leads, int64_t period)
{
    phase->lead_ns = distribution_of(leads).p50;
    phase->spread_ns = spread_of(leads);
    /* Submissions on either side of the vblank are near each other, though their leads are a period apart. */
    vector_each(lead, leads)
        *lead = *lead > period / 2 ? *lead - period : *lead;
    int64_t median = distribution_of(leads).p50;
    if (spread_of(leads) < phase->spread_ns) {
        phase->lead_ns = median < 0 ? median + period : median;
        phase->spread_ns = spread_of(leads);
    }
}

static int compare_phases(const void *left, const void *right)
{
    const struct vblank_phase *a = left, *b = right;
    wide_sum a_ns = (wide_sum)a->gpu_ns * a->intervals, b_ns = (wide_sum)b->gpu_ns * b->intervals;
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->who.owner, b->who.owner);
}

static void free_submitters(submitter_list *submitters)
{
    vector_each(submitter, submitters) {
        vector_free(&submitter->leads);
        vector_free(&submitter->waits);
        vector_free(&submitter->runs);
    }
    vector_free(submitters);
}

static void measure_crtc(struct phase_pass *pass, struct crtc_record *record)
{
    const struct pacer *pacer = pass->pacer;
    struct crtc_pacing *crtc = &record->crtc;
    wide_sum known_ns = 0;
    vector_each(interval, &record->intervals)
        known_ns += time_between(interval->start, interval->end);
    crtc->intervals = (int64_t)record->intervals.count;
    crtc->period_ns = crtc->intervals ? figure_from(known_ns / crtc->intervals) : UNKNOWN;

    gather_jobs(pacer, record, &pass->submitters);
    vector_each(submitter, &pass->submitters) {
        struct distribution runs = distribution_of(&submitter->runs);
        if (runs.count >= MIN_INTERVALS && runs.sum * BUSY_DIVISOR >= known_ns) {
            struct vblank_phase phase = {owners_label(pacer->owners, submitter->owner), runs.count, .gpu_ns = runs.p50,
                                         .wait_ns = distribution_of(&submitter->waits).p50};
            measure_lead(&phase, &submitter->leads, crtc->period_ns);
            phase.is_locked = phase.spread_ns < crtc->period_ns / LOCKED_DIVISOR;
            vector_push(&crtc->phases, phase);
        }
    }
    free_submitters(&pass->submitters);
    vector_sort(&crtc->phases, compare_phases);
    record->intervals.count = min_u64(record->intervals.count, MAX_MARKER_INTERVALS);
    pacer_find_markers(pacer, &record->intervals, crtc->machine, NO_OWNER, &crtc->markers);
}

static int compare_crtcs(const void *left, const void *right)
{
    const struct crtc_pacing *a = left, *b = right;
    return a->machine != b->machine ? COMPARE(a->machine, b->machine) : COMPARE(a->crtc, b->crtc);
}

static void run_pass(void *context)
{
    struct phase_pass *pass = context;
    struct pacing *pacing = pass->pacer->pacing;
    gather_intervals(pass->pacer, &pass->records);
    vector_each(record, &pass->records) {
        if (!has_page_flips(pass->pacer, &record->crtc)) {
            measure_crtc(pass, record);
            vector_push(&pacing->crtcs, record->crtc);
        }
    }
    vector_sort(&pacing->crtcs, compare_crtcs);
}

static void release_pass(void *context)
{
    struct phase_pass *pass = context;
    vector_each(record, &pass->records)
        vector_free(&record->intervals);
    vector_free(&pass->records);
    free_submitters(&pass->submitters);
}

void pacer_add_crtcs(struct pacer *pacer)
{
    with_cleanup(run_pass, release_pass, &(struct phase_pass){pacer});
}
