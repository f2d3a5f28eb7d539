/* Decides what bound each frame. */
#include "analysis/pacing/busy_times.h"
#include "base/cleanup.h"

/* Shares of a frame's time: that one side must fill alone, or both in turn, and that a fence must hold it for. */
#define BINDING_SHARE 0.75
#define JOINT_SHARE 0.85
#define HELD_SHARE 0.1

static int64_t khz_at(const struct gpu_record *gpu, int64_t ts)
{
    size_t taken = vector_count_up_to(&gpu->steps, ts);
    return taken ? gpu->steps.items[taken - 1].khz : UNKNOWN;
}

/* Leaves the stretches' union, in order. */
static void unite(stretch_list *stretches)
{
    vector_sort_by_first(stretches);
    size_t count = 0;
    vector_each(stretch, stretches) {
        struct stretch *last = count ? &stretches->items[count - 1] : NULL;
        if (last && stretch->start <= last->end)
            last->end = max_i64(last->end, stretch->end);
        else if (stretch->start < stretch->end)
            stretches->items[count++] = *stretch;
    }
    stretches->count = count;
}

/* The length of united stretches, or with `busy` how much of that it covers. */
static int64_t measure_union(const stretch_list *stretches, struct span_union *busy)
{
    int64_t ns = 0;
    vector_each(stretch, stretches)
        ns = time_after(ns, busy ? span_union_within(busy, stretch->start, stretch->end)
                                 : time_between(stretch->start, stretch->end));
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
static void weigh_jobs(struct busy_times *times, struct paced_frame *frame, struct frame_series *series,
                       struct load *load)
{
    const struct table *links = times->links, *jobs = times->jobs;
    struct gpu_record *gpu = NULL;
    int64_t longest_ns = -1;
    times->runs.count = times->outstanding.count = 0;
    for (uint32_t row = table_lower_bound(links, FRAME_JOB_FRAME_ID, frame->id);
         row < links->row_count && table_get(links, FRAME_JOB_FRAME_ID, row) == frame->id; row++) {
        uint32_t job = (uint32_t)table_get(links, FRAME_JOB_JOB_ID, row);
        int64_t ts = table_get(jobs, JOB_TS, job), dur = table_get(jobs, JOB_DUR, job);
        int64_t queued = table_get(jobs, JOB_QUEUED_TS, job), ugpu = table_get(jobs, JOB_UGPU, job);
        if (ts == UNKNOWN || (uint64_t)ugpu >= times->gpus.count)
            continue;
        int64_t end = time_after(ts, dur);
        vector_push(&times->runs, (struct stretch){ts, end});
        vector_push(&times->outstanding, (struct stretch){queued == UNKNOWN ? ts : min_i64(queued, ts), end});
        load->held_ns = max_i64(load->held_ns, job < times->held_ns.count ? times->held_ns.items[job] : 0);
        if (dur > longest_ns) {
            longest_ns = dur;
            gpu = &times->gpus.items[ugpu];
            frame->gpu_khz = khz_at(gpu, time_after(ts, dur / 2));
        }
    }
    if (!gpu)
        return;
    unite(&times->runs);
    unite(&times->outstanding);
    frame->gpu_ns = measure_union(&times->runs, NULL);
    load->outstanding_ns = measure_union(&times->outstanding, NULL);
    load->gpu_ns = min_i64(measure_union(&times->outstanding, &gpu->busy),
                           span_union_within(&gpu->busy, load->span.start, load->span.end));
    int64_t utid = table_get(times->frames, FRAME_RENDER_UTID, frame->id);
    utid = utid == UNKNOWN ? table_get(times->frames, FRAME_UTID, frame->id) : utid;
    if ((uint64_t)utid < times->threads.count)
        load->both_ns = measure_union(&times->runs, &times->threads.items[utid].active);
    if (series->evidence != EVIDENCE_JOBS) {
        series->evidence = EVIDENCE_JOBS;
        series->gpu_busy_ns = 0;
        vector_each(part, &pacer_window(times->pacer, series->machine)->parts)
            figure_add(&series->gpu_busy_ns, span_union_within(&gpu->busy, part->start, part->end));
    }
}

static void weigh_completion_waits(const struct busy_times *times, struct paced_frame *frame,
                                   struct frame_series *series, struct load *load)
{
    uint64_t upid = (uint64_t)table_get(times->frames, FRAME_UPID, frame->id);
    if (upid >= times->processes.count || !times->processes.items[upid].traces_completion)
        return;
    struct span_union *waits = &times->processes.items[upid].completion_waits;
    frame->gpu_ns = load->gpu_ns = span_union_within(waits, load->span.start, load->span.end);
    if (series->evidence == EVIDENCE_NONE)
        series->evidence = EVIDENCE_COMPLETION_WAITS;
}

/* Two threads work in turn on one frame, which is what its deadline feels; but at once on two, which sets the rate. */
static int64_t weigh_threads(const struct busy_times *times, const struct paced_frame *frame, struct stretch span)
{
    int64_t utids[] = {table_get(times->frames, FRAME_UTID, frame->id),
                       table_get(times->frames, FRAME_RENDER_UTID, frame->id)};
    int64_t total = UNKNOWN, most = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(utids); i++) {
        if ((uint64_t)utids[i] >= times->threads.count || times->threads.items[utids[i]].active.list.count == 0)
            continue;
        int64_t ns = span_union_within(&times->threads.items[utids[i]].active, span.start, span.end);
        figure_add(&total, ns);
        most = max_i64(most, ns);
    }
    return frame->is_missed ? min_i64(total, time_between(span.start, span.end)) : most;
}

/* A missed frame is judged from when it should have begun to its end; any other until the next begins, if later. */
static struct stretch span_of(const struct busy_times *times, const struct paced_frame *frame,
                              const struct frame_series *series)
{
    if (frame->is_missed) {
        int64_t expected_ts = table_get(times->frames, FRAME_EXPECTED_TS, frame->id);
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

static void find_bounds(void *context)
{
    struct busy_times *times = context;
    struct pacer *pacer = times->pacer;
    busy_times_find(times, pacer);
    vector_each(frame, &pacer->pacing->frames) {
        struct frame_series *series = &pacer->pacing->series.items[frame->series];
        struct load load = {span_of(times, frame, series), .gpu_ns = UNKNOWN};
        frame->cpu_ns = load.cpu_ns = weigh_threads(times, frame, load.span);
        frame->gpu_ns = frame->gpu_khz = UNKNOWN;
        weigh_jobs(times, frame, series, &load);
        if (load.gpu_ns == UNKNOWN)
            weigh_completion_waits(times, frame, series, &load);
        load.keeps_up = !frame->is_missed && keeps_up_with_vblank(pacer->pacing, series, load.span);
        frame->bound = judge(&load, frame, series);
        /* With the CPU's part unknown, a GPU that filled over half of the frame may still be the greater part. */
        frame->clears_gpu =
            load.gpu_ns != UNKNOWN && frame->bound != BOUND_GPU &&
            (frame->bound != BOUND_UNKNOWN ||
             (!series_has_steps(series) && load.gpu_ns <= time_between(load.span.start, load.span.end) / 2));
    }
}

static void release(void *times)
{
    busy_times_free(times);
}

void pacer_find_bounds(struct pacer *pacer)
{
    with_cleanup(find_bounds, release, &(struct busy_times){pacer});
}
