/* Decides what bound each frame, from one pass each over the scheduler's, the GPUs' and the programs' records. */
#include "analysis/pacing/android.h"
#include "analysis/pacing/pacer.h"
#include "analysis/pacing/spans.h"
#include "store/tables/state_change.h"

/* Shares of a frame's time: that one side must fill alone, or both in turn, and that a fence must hold it for. */
#define BINDING_SHARE 0.75
#define JOINT_SHARE 0.85
#define HELD_SHARE 0.1

struct thread_record {
    span_union active;
    int64_t left_ts, woken_ts; /* the last of each */
    bool is_wanted, is_preempted, is_woken;
};

struct process_record {
    span_union completion_waits;
    bool traces_completion;
};

struct clock_step {
    int64_t ts, khz;
};

struct gpu_record {
    span_union busy;
    VECTOR(struct clock_step) steps;
};

struct binder {
    struct pacer *pacer;
    const struct table *frames, *links, *jobs;
    VECTOR(struct thread_record) threads;    /* by utid */
    VECTOR(struct process_record) processes; /* by upid */
    VECTOR(struct gpu_record) gpus;          /* by ugpu */
    figure_list held_ns;                     /* by job */
    stretch_list runs, outstanding;          /* of the frame in hand */
};

/* Takes in the wake-ups from row `*next` up to `ts`. */
static void note_wake_ups(struct binder *binder, const struct table *changes, uint32_t *next, int64_t ts)
{
    for (; *next < changes->row_count && table_get(changes, CHANGE_TS, *next) <= ts; ++*next) {
        uint64_t utid = (uint64_t)table_get(changes, CHANGE_UTID, *next);
        if (utid >= binder->threads.count || !binder->threads.items[utid].is_wanted ||
            table_get(changes, CHANGE_KIND, *next) != CHANGE_WOKEN)
            continue;
        struct thread_record *thread = &binder->threads.items[utid];
        thread->woken_ts = table_get(changes, CHANGE_TS, *next);
        thread->is_woken = thread->active.count == 0 || thread->woken_ts >= thread->left_ts;
    }
}

static void index_threads(struct binder *binder)
{
    struct store *store = binder->pacer->store;
    vector_each(frame, &binder->pacer->pacing->frames) {
        int64_t utids[] = {table_get(binder->frames, FRAME_UTID, frame->id),
                           table_get(binder->frames, FRAME_RENDER_UTID, frame->id)};
        for (size_t i = 0; i < COUNT_OF(utids); i++) {
            if (utids[i] != UNKNOWN && !store_is_idle(store, utids[i]))
                vector_at(&binder->threads, utids[i])->is_wanted = true;
        }
    }
    uint32_t next_change = 0;
    struct scan scan = {store_table(store, TABLE_SCHED), 1, {SCHED_UTID}};
    while (binder->threads.count && scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint64_t utid = (uint64_t)scan.cells[0][i];
            if (utid >= binder->threads.count || !binder->threads.items[utid].is_wanted)
                continue;
            struct thread_record *thread = &binder->threads.items[utid];
            int64_t ts = table_get(scan.table, SCHED_TS, scan.first + i);
            int64_t end = time_after(ts, max_i64(table_get(scan.table, SCHED_DUR, scan.first + i), 0));
            note_wake_ups(binder, store_table(store, TABLE_STATE_CHANGE), &next_change, ts);
            int64_t runnable_ts = thread->is_preempted ? thread->left_ts : thread->is_woken ? thread->woken_ts : ts;
            span_union_add(&thread->active, min_i64(runnable_ts, ts), end);
            thread->is_woken = false;
            thread->is_preempted =
                *store_text(store, table_get(scan.table, SCHED_END_STATE, scan.first + i)).data == 'R';
            thread->left_ts = end;
        }
    }
}

static void index_completion_waits(struct binder *binder)
{
    struct store *store = binder->pacer->store;
    const struct table *tracks = store_table(store, TABLE_TRACK), *threads = store_table(store, TABLE_THREAD);
    struct scan scan = {store_table(store, TABLE_SLICE), 1, {SLICE_NAME}};
    uint8_t *kinds = NEW_ARRAY(uint8_t, string_pool_count(store->strings)); /* plus 1, once known */
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            string_id name = cell_string(scan.cells[0][i]);
            if (kinds[name] == 0)
                kinds[name] = (uint8_t)(completion_kind_of(store_text(store, name)) + 1);
            if (kinds[name] - 1 == COMPLETION_NONE)
                continue;
            uint32_t row = scan.first + i;
            int64_t utid = table_get(tracks, TRACK_UTID, (uint32_t)table_get(scan.table, SLICE_TRACK_ID, row));
            int64_t upid = utid == UNKNOWN ? UNKNOWN : table_get(threads, THREAD_UPID, (uint32_t)utid);
            if (upid == UNKNOWN)
                continue;
            struct process_record *process = vector_at(&binder->processes, upid);
            int64_t ts = table_get(scan.table, SLICE_TS, row);
            process->traces_completion = true;
            if (kinds[name] - 1 == COMPLETION_WAIT)
                span_union_add(&process->completion_waits, ts, time_after(ts, table_get(scan.table, SLICE_DUR, row)));
        }
    }
    free(kinds);
}

static void index_clocks(struct binder *binder)
{
    struct store *store = binder->pacer->store;
    const struct table *tracks = store_table(store, TABLE_TRACK);
    string_id type = string_pool_find(store->strings, STR("gpu_frequency"));
    struct scan scan = {store_table(store, TABLE_COUNTER), 1, {COUNTER_TRACK_ID}};
    while (type != STRING_NONE && scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t track = (uint32_t)scan.cells[0][i];
            if (table_get(tracks, TRACK_TYPE, track) != type)
                continue;
            int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
            double khz = cell_real(table_get(scan.table, COUNTER_VALUE, scan.first + i));
            if ((uint64_t)ugpu < binder->gpus.count && khz >= 1 && khz <= INT32_MAX)
                vector_push(&binder->gpus.items[ugpu].steps,
                            (struct clock_step){table_get(scan.table, COUNTER_TS, scan.first + i), llround(khz)});
        }
    }
}

static void index_gpus(struct binder *binder)
{
    struct store *store = binder->pacer->store;
    const struct table *engines = store_table(store, TABLE_GPU_ENGINE), *holds = store_table(store, TABLE_GPU_JOB_HOLD);
    struct scan scan = {store_table(store, TABLE_GPU_JOB_RUN), 3, {RUN_ENGINE_ID, RUN_TS, RUN_DUR}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ugpu = table_get(engines, ENGINE_UGPU, (uint32_t)scan.cells[0][i]), ts = scan.cells[1][i];
            if (ugpu != UNKNOWN)
                span_union_add(&vector_at(&binder->gpus, ugpu)->busy, ts, time_after(ts, scan.cells[2][i]));
        }
    }
    for (uint32_t row = 0; row < holds->row_count; row++) {
        int64_t job = table_get(holds, HOLD_JOB_ID, row);
        if (is_row_of(binder->jobs, job)) {
            /* Where the release is not logged, the job's submission is the first sign of it. */
            int64_t *held = vector_at(&binder->held_ns, job), dur = table_get(holds, HOLD_DUR, row);
            int64_t submit_ts = table_get(binder->jobs, JOB_SUBMIT_TS, (uint32_t)job);
            if (dur == UNKNOWN && submit_ts != UNKNOWN)
                dur = time_between(table_get(holds, HOLD_TS, row), submit_ts);
            *held = max_i64(*held, dur);
        }
    }
    index_clocks(binder);
}

static int64_t khz_at(const struct gpu_record *gpu, int64_t ts)
{
    size_t low = 0, high = gpu->steps.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gpu->steps.items[middle].ts <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? gpu->steps.items[low - 1].khz : UNKNOWN;
}

static int compare_stretches(const void *a, const void *b)
{
    return COMPARE(((const struct stretch *)a)->start, ((const struct stretch *)b)->start);
}

/* The length of the stretches' union, or with `busy` how much of that it covers. */
static int64_t measure_union(stretch_list *stretches, const span_union *busy)
{
    vector_sort(stretches, compare_stretches);
    int64_t reach = INT64_MIN, ns = 0;
    vector_each(stretch, stretches) {
        int64_t start = max_i64(stretch->start, reach);
        if (start < stretch->end)
            ns =
                time_after(ns, busy ? span_union_within(busy, start, stretch->end) : time_between(start, stretch->end));
        reach = max_i64(reach, stretch->end);
    }
    return ns;
}

/* What the frame's time went on. */
struct load {
    struct stretch span;
    int64_t cpu_ns, gpu_ns, held_ns;
    int64_t both_ns;        /* in which a thread was active while its jobs ran */
    int64_t outstanding_ns; /* in which any of its jobs was queued or running */
    bool keeps_up;
};

/* The GPU counts while it works, for anyone, with a job of the frame outstanding; and only if it was busy meanwhile. */
static void weigh_jobs(struct binder *binder, struct paced_frame *frame, struct frame_series *series, struct load *load)
{
    const struct table *links = binder->links, *jobs = binder->jobs;
    const struct gpu_record *gpu = NULL;
    int64_t longest_ns = -1;
    binder->runs.count = binder->outstanding.count = 0;
    for (uint32_t row = table_lower_bound(links, FRAME_JOB_FRAME_ID, frame->id);
         row < links->row_count && table_get(links, FRAME_JOB_FRAME_ID, row) == frame->id; row++) {
        uint32_t job = (uint32_t)table_get(links, FRAME_JOB_JOB_ID, row);
        int64_t ts = table_get(jobs, JOB_TS, job), dur = table_get(jobs, JOB_DUR, job);
        int64_t queued = table_get(jobs, JOB_QUEUED_TS, job), ugpu = table_get(jobs, JOB_UGPU, job);
        if (ts == UNKNOWN || (uint64_t)ugpu >= binder->gpus.count)
            continue;
        int64_t end = time_after(ts, dur);
        vector_push(&binder->runs, (struct stretch){ts, end});
        vector_push(&binder->outstanding, (struct stretch){queued == UNKNOWN ? ts : min_i64(queued, ts), end});
        load->held_ns = max_i64(load->held_ns, job < binder->held_ns.count ? binder->held_ns.items[job] : 0);
        if (dur > longest_ns) {
            longest_ns = dur;
            gpu = &binder->gpus.items[ugpu];
            frame->gpu_khz = khz_at(gpu, time_after(ts, dur / 2));
        }
    }
    if (!gpu)
        return;
    frame->gpu_ns = measure_union(&binder->runs, NULL);
    load->outstanding_ns = measure_union(&binder->outstanding, NULL);
    load->gpu_ns = min_i64(measure_union(&binder->outstanding, &gpu->busy),
                           span_union_within(&gpu->busy, load->span.start, load->span.end));
    int64_t utid = table_get(binder->frames, FRAME_RENDER_UTID, frame->id);
    utid = utid == UNKNOWN ? table_get(binder->frames, FRAME_UTID, frame->id) : utid;
    if ((uint64_t)utid < binder->threads.count)
        load->both_ns = measure_union(&binder->runs, &binder->threads.items[utid].active);
    if (series->evidence != EVIDENCE_JOBS) {
        series->evidence = EVIDENCE_JOBS;
        series->gpu_busy_ns = 0;
        vector_each(part, &pacer_window(binder->pacer, series->machine)->parts)
            figure_add(&series->gpu_busy_ns, span_union_within(&gpu->busy, part->start, part->end));
    }
}

static void weigh_completion_waits(const struct binder *binder, struct paced_frame *frame, struct frame_series *series,
                                   struct load *load)
{
    uint64_t upid = (uint64_t)table_get(binder->frames, FRAME_UPID, frame->id);
    if (upid >= binder->processes.count || !binder->processes.items[upid].traces_completion)
        return;
    const span_union *waits = &binder->processes.items[upid].completion_waits;
    frame->gpu_ns = load->gpu_ns = span_union_within(waits, load->span.start, load->span.end);
    if (series->evidence == EVIDENCE_NONE)
        series->evidence = EVIDENCE_COMPLETION_WAITS;
}

/* Two threads work in turn on one frame, which is what its deadline feels; but at once on two, which sets the rate. */
static int64_t weigh_threads(const struct binder *binder, const struct paced_frame *frame, struct stretch span)
{
    int64_t utids[] = {table_get(binder->frames, FRAME_UTID, frame->id),
                       table_get(binder->frames, FRAME_RENDER_UTID, frame->id)};
    int64_t total = UNKNOWN, most = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(utids); i++) {
        if ((uint64_t)utids[i] >= binder->threads.count || binder->threads.items[utids[i]].active.count == 0)
            continue;
        int64_t ns = span_union_within(&binder->threads.items[utids[i]].active, span.start, span.end);
        figure_add(&total, ns);
        most = max_i64(most, ns);
    }
    return frame->is_missed ? min_i64(total, time_between(span.start, span.end)) : most;
}

/* A missed frame is judged from when it should have begun to its end; any other until the next begins, if later. */
static struct stretch span_of(const struct binder *binder, const struct paced_frame *frame,
                              const struct frame_series *series)
{
    if (frame->is_missed) {
        int64_t expected_ts = table_get(binder->frames, FRAME_EXPECTED_TS, frame->id);
        return (struct stretch){expected_ts == UNKNOWN ? frame->ts : min_i64(expected_ts, frame->ts), frame->end};
    }
    int64_t period = frame->period_ns == UNKNOWN ? series->period_ns : frame->period_ns;
    if (period == UNKNOWN && frame->overrun_ns != UNKNOWN)
        return (struct stretch){frame->ts, time_after(frame->end, max_i64(-frame->overrun_ns, 0))};
    return (struct stretch){frame->ts, max_i64(frame->end, time_after(frame->ts, max_i64(period, 0)))};
}

/* A program that makes every vblank may spin until it, so that a full frame shows no limit. */
static bool keeps_up_with_vblank(const struct pacing *pacing, const struct frame_series *series, struct stretch span)
{
    vector_each(crtc, &pacing->crtcs) {
        double period = (double)crtc->period_ns;
        if (crtc->machine == series->machine && crtc->period_ns > 0 &&
            fabs((double)series->period_ns - period) < period * 0.01 &&
            (double)time_between(span.start, span.end) < period * 1.1)
            return true;
    }
    return false;
}

static enum frame_bound judge(const struct load *load, const struct paced_frame *frame,
                              const struct frame_series *series)
{
    double whole = (double)max_i64(time_between(load->span.start, load->span.end), 1);
    bool knows_cpu = load->cpu_ns != UNKNOWN, knows_gpu = load->gpu_ns != UNKNOWN;
    double cpu = knows_cpu ? (double)load->cpu_ns / whole : 0, gpu = knows_gpu ? (double)load->gpu_ns / whole : 0;
    /* A thread that spins on a saturated GPU is not the limit. */
    if (gpu >= BINDING_SHARE && (gpu >= cpu || gpu >= JOINT_SHARE))
        return BOUND_GPU;
    if (cpu >= BINDING_SHARE)
        return BOUND_CPU;
    if (!knows_gpu)
        return BOUND_UNKNOWN;
    if (knows_cpu && !load->keeps_up && cpu + gpu - (double)load->both_ns / whole >= JOINT_SHARE)
        return cpu > gpu ? BOUND_CPU : BOUND_GPU;
    /* Nothing paces a training step: with nothing launched it waits for the host. */
    if (series_has_steps(series))
        return gpu > 0.5 ? BOUND_GPU : (double)load->outstanding_ns / whole <= 0.5 ? BOUND_CPU : BOUND_UNKNOWN;
    bool is_early = frame->overrun_ns != UNKNOWN && frame->overrun_ns < 0;
    return knows_cpu || is_early || load->keeps_up || (double)load->held_ns >= HELD_SHARE * whole ? BOUND_NEITHER
                                                                                                  : BOUND_UNKNOWN;
}

static void binder_free(struct binder *binder)
{
    vector_each(thread, &binder->threads)
        vector_free(&thread->active);
    vector_each(process, &binder->processes)
        vector_free(&process->completion_waits);
    vector_each(gpu, &binder->gpus) {
        vector_free(&gpu->busy);
        vector_free(&gpu->steps);
    }
    vector_free(&binder->threads);
    vector_free(&binder->processes);
    vector_free(&binder->gpus);
    vector_free(&binder->held_ns);
    vector_free(&binder->runs);
    vector_free(&binder->outstanding);
}

void pacer_bind_frames(struct pacer *pacer)
{
    struct binder binder = {pacer, store_table(pacer->store, TABLE_FRAME), store_table(pacer->store, TABLE_FRAME_JOB),
                            store_table(pacer->store, TABLE_GPU_JOB)};
    index_threads(&binder);
    index_completion_waits(&binder);
    if (binder.links->row_count)
        index_gpus(&binder);
    vector_each(frame, &pacer->pacing->frames) {
        struct frame_series *series = &pacer->pacing->series.items[frame->series];
        struct load load = {span_of(&binder, frame, series), .gpu_ns = UNKNOWN};
        frame->cpu_ns = load.cpu_ns = weigh_threads(&binder, frame, load.span);
        frame->gpu_ns = frame->gpu_khz = UNKNOWN;
        weigh_jobs(&binder, frame, series, &load);
        if (load.gpu_ns == UNKNOWN)
            weigh_completion_waits(&binder, frame, series, &load);
        load.keeps_up = !frame->is_missed && keeps_up_with_vblank(pacer->pacing, series, load.span);
        frame->bound = judge(&load, frame, series);
        /* With the CPU's part unknown, a GPU that filled over half of the frame may still be the greater part. */
        frame->clears_gpu =
            load.gpu_ns != UNKNOWN && frame->bound != BOUND_GPU &&
            (frame->bound != BOUND_UNKNOWN ||
             (!series_has_steps(series) && load.gpu_ns <= time_between(load.span.start, load.span.end) / 2));
    }
    binder_free(&binder);
}
