/* Follows a frame from when it should have begun: its thread, its render thread, and then its work on the GPU. */
#include "analysis/frames/frames.h"
#include "analysis/pacing/android.h"
#include "analysis/scan.h"
#include "analysis/why/job_stages.h"
#include "analysis/why/thread_states.h"

/* A job from its first known time to its last, or the slice of a GPU-completion wait. */
struct gpu_work {
    int64_t start, end, job, slice;
};

struct walk {
    struct explainer *explainer;
    struct explanation *explanation;
    int64_t ts, end, upid, utid, render_utid;
    int64_t handed_over, drawn; /* to the render thread; by it */
    VECTOR(struct gpu_work) work;
    size_t next_work;
    bool is_unscheduled_step;
};

static int compare_work(const void *left, const void *right)
{
    const struct gpu_work *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(a->slice, b->slice);
}

static void find_jobs(struct walk *walk, uint32_t frame)
{
    const struct table *links = store_table(walk->explainer->store, TABLE_FRAME_JOB);
    const struct table *jobs = store_table(walk->explainer->store, TABLE_GPU_JOB);
    for (uint32_t row = table_lower_bound(links, FRAME_JOB_FRAME_ID, frame);
         row < links->row_count && table_get(links, FRAME_JOB_FRAME_ID, row) == frame; row++) {
        uint32_t job = (uint32_t)table_get(links, FRAME_JOB_JOB_ID, row);
        int64_t ts = table_get(jobs, JOB_TS, job);
        int64_t times[] = {table_get(jobs, JOB_QUEUED_TS, job), table_get(jobs, JOB_SUBMIT_TS, job), ts,
                           ts == UNKNOWN ? UNKNOWN : time_after(ts, table_get(jobs, JOB_DUR, job)),
                           table_get(jobs, JOB_SIGNAL_TS, job)};
        struct gpu_work work = {INT64_MAX, INT64_MIN, job, UNKNOWN};
        for (size_t i = 0; i < COUNT_OF(times); i++) {
            work.start = times[i] == UNKNOWN ? work.start : min_i64(work.start, times[i]);
            work.end = max_i64(work.end, times[i]);
        }
        if (work.start < work.end)
            vector_push(&walk->work, work);
    }
}

/* The thread of a slice, or UNKNOWN. */
static int64_t thread_of(struct store *store, uint32_t slice)
{
    int64_t track = table_get(store_table(store, TABLE_SLICE), SLICE_TRACK_ID, slice);
    return table_get(store_table(store, TABLE_TRACK), TRACK_UTID, (uint32_t)track);
}

/* The render thread's slice for this frame: the DrawFrame that bears its number, or else the first that fits. */
static void find_drawing(struct walk *walk, int64_t frame_slice)
{
    struct store *store = walk->explainer->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    struct str number = {0};
    if (is_row_of(slices, frame_slice))
        number = last_word(store_text(store, table_get(slices, SLICE_NAME, (uint32_t)frame_slice)));
    int best = 0;
    for (uint32_t row = table_lower_bound(slices, SLICE_TS, walk->ts);
         row < slices->row_count && table_get(slices, SLICE_TS, row) < walk->end; row++) {
        if (table_get(slices, SLICE_DEPTH, row) != 0 || thread_of(store, row) != walk->render_utid)
            continue;
        struct str name = store_text(store, table_get(slices, SLICE_NAME, row));
        int fit = !str_starts_with(name, STR("DrawFrame")) ? 1 : str_equal(last_word(name), number) ? 3 : 2;
        if (fit <= best)
            continue;
        best = fit;
        int64_t dur = table_get(slices, SLICE_DUR, row);
        walk->handed_over = table_get(slices, SLICE_TS, row);
        walk->drawn = dur < 0 || fit == 1 ? walk->end : min_i64(time_after(walk->handed_over, dur), walk->end);
    }
}

/* Whether a slice of the frame's threads bears its token. Otherwise the frame timeline could only assume them. */
static bool are_threads_shown(const struct walk *walk, int64_t frame_slice)
{
    enum { EARLY_NS = 1000000 };
    struct store *store = walk->explainer->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    struct str token = last_word(store_text(store, table_get(slices, SLICE_NAME, (uint32_t)frame_slice)));
    for (uint32_t row = table_lower_bound(slices, SLICE_TS, time_after(walk->explanation->start, -EARLY_NS));
         row < slices->row_count && table_get(slices, SLICE_TS, row) < walk->end; row++) {
        int64_t utid = thread_of(store, row);
        if (utid != UNKNOWN && (utid == walk->utid || utid == walk->render_utid) &&
            str_equal(last_word(store_text(store, table_get(slices, SLICE_NAME, row))), token))
            return true;
    }
    return false;
}

static void find_completion_waits(struct walk *walk, int64_t from)
{
    struct store *store = walk->explainer->store;
    const struct table *slices = store_table(store, TABLE_SLICE), *threads = store_table(store, TABLE_THREAD);
    for (uint32_t row = table_lower_bound(slices, SLICE_TS, from);
         row < slices->row_count && table_get(slices, SLICE_TS, row) < walk->end; row++) {
        if (completion_kind_of(store_text(store, table_get(slices, SLICE_NAME, row))) != COMPLETION_WAIT)
            continue;
        int64_t utid = thread_of(store, row), ts = table_get(slices, SLICE_TS, row);
        int64_t dur = table_get(slices, SLICE_DUR, row);
        if (utid != UNKNOWN && dur > 0 && table_get(threads, THREAD_UPID, (uint32_t)utid) == walk->upid)
            vector_push(&walk->work, (struct gpu_work){ts, time_after(ts, dur), UNKNOWN, row});
    }
}

/* A step with nothing on the GPU waits for the thread that launches next, which in a backward pass is another. */
static void add_host(struct walk *walk, int64_t start, int64_t end)
{
    int64_t utid = walk->utid;
    struct job_index *index = explainer_jobs(walk->explainer);
    if (walk->next_work < walk->work.count && walk->work.items[walk->next_work].job != UNKNOWN) {
        int64_t launcher = table_get(index->jobs, JOB_UTID, (uint32_t)walk->work.items[walk->next_work].job);
        utid = launcher == UNKNOWN ? utid : launcher;
    }
    const struct hosts *hosts = job_hosts(index);
    while (start < end) {
        struct part part = part_of(CAUSE_HOST, start, end, 0);
        part.utid = utid;
        part.slice = hosts_operator_at(hosts, hosts_thread(hosts, utid), start, &part.end);
        part.detail = part.slice == UNKNOWN ? "outside any operator" : NULL;
        explanation_add(walk->explanation, part);
        start = part.end;
    }
}

/* Time in which none of the frame's GPU work was outstanding. `utid` is UNKNOWN if no thread can answer for it. */
static void add_thread(struct walk *walk, int64_t utid, int64_t start, int64_t end)
{
    if (start >= end)
        return;
    if (walk->is_unscheduled_step) {
        add_host(walk, start, end);
        return;
    }
    if (utid != UNKNOWN) {
        explain_thread_between(walk->explainer, (uint32_t)utid, start, end, 0, walk->explanation);
        return;
    }
    struct part part = part_of(CAUSE_UNKNOWN, start, end, 0);
    part.detail = walk->work.count ? "sched_switch and the program's markers (atrace's gfx and view)"
                                   : "the GPU driver's events, gpu.renderstages, or atrace's gfx and view";
    explanation_add(walk->explanation, part);
}

/* Gives a stretch in which the thread is not known to be busy to whatever GPU work was outstanding. */
static void add_wait(struct walk *walk, int64_t utid, int64_t start, int64_t end)
{
    while (start < end && walk->next_work < walk->work.count) {
        const struct gpu_work *work = &walk->work.items[walk->next_work];
        if (work->start >= end)
            break;
        int64_t from = max_i64(start, work->start), to = min_i64(end, work->end);
        if (from < to) {
            add_thread(walk, utid, start, from);
            if (work->job != UNKNOWN) {
                explain_job_between(walk->explainer, (uint32_t)work->job, from, to, 0, walk->explanation);
            } else {
                struct part part = part_of(CAUSE_GPU_RUNNING, from, to, 0);
                part.slice = work->slice;
                part.detail = "by Android's wait for GPU completion";
                explanation_add(walk->explanation, part);
            }
            start = to;
        }
        walk->next_work += work->end <= end;
    }
    add_thread(walk, utid, start, end);
}

typedef void add_function(struct walk *walk, int64_t start, int64_t end);

/* A thread that runs, or waits for a CPU or a fence, is what holds the frame up, whatever the GPU does meanwhile. */
static void add_stage(struct walk *walk, int64_t utid, int64_t start, int64_t end, add_function *add_rest)
{
    if (start >= end || utid == UNKNOWN) {
        add_rest(walk, start, end);
        return;
    }
    struct explanation own = {start, end};
    explain_thread_between(walk->explainer, (uint32_t)utid, start, end, 0, &own);
    int64_t rest = start; /* where the time that the thread does not account for began */
    bool is_kept = false;
    vector_each(part, &own.parts) {
        if (part->depth == 0)
            is_kept = part->cause != CAUSE_UNKNOWN && part->cause != CAUSE_THREAD_BLOCKED;
        if (is_kept && part->depth == 0) {
            add_rest(walk, rest, part->start);
            rest = part->end;
        }
        if (is_kept)
            explanation_add(walk->explanation, *part);
    }
    add_rest(walk, rest, end);
    explanation_free(&own);
}

static void add_main_wait(struct walk *walk, int64_t start, int64_t end)
{
    add_wait(walk, walk->utid, start, end);
}

static void add_render_wait(struct walk *walk, int64_t start, int64_t end)
{
    add_wait(walk, walk->render_utid, start, end);
}

/* With no slice to show the handover, the render thread has the frame whenever it is busy and the main one is not. */
static void add_render_turns(struct walk *walk, int64_t start, int64_t end)
{
    add_stage(walk, walk->render_utid, start, end, add_main_wait);
}

/* Without any sign of the GPU, the scheduler's events alone would not explain an unknown stretch. */
static void ask_for_gpu_events(struct walk *walk)
{
    vector_each(part, &walk->explanation->parts) {
        if (part->depth == 0 && part->cause == CAUSE_UNKNOWN && part->utid != UNKNOWN)
            part->detail = "sched_switch and sched_waking, with the GPU driver's events or gpu.renderstages";
    }
}

void explain_frame(struct explainer *explainer, uint32_t frame, struct explanation *explanation)
{
    const struct table *frames = store_table(explainer->store, TABLE_FRAME);
    struct walk walk = {explainer, explanation, table_get(frames, FRAME_TS, frame)};
    walk.handed_over = walk.drawn = walk.end = time_after(walk.ts, max_i64(table_get(frames, FRAME_DUR, frame), 0));
    walk.upid = table_get(frames, FRAME_UPID, frame);
    walk.utid = table_get(frames, FRAME_UTID, frame);
    walk.render_utid = table_get(frames, FRAME_RENDER_UTID, frame);
    int64_t expected_ts = table_get(frames, FRAME_EXPECTED_TS, frame);
    explanation->start = expected_ts == UNKNOWN ? walk.ts : min_i64(expected_ts, walk.ts);
    explanation->end = walk.end;

    struct str source = store_text(explainer->store, table_get(frames, FRAME_SOURCE, frame));
    int64_t slice = table_get(frames, FRAME_SLICE_ID, frame);
    walk.is_unscheduled_step = walk.utid != UNKNOWN && str_equal(source, STR(FRAME_SOURCE_STEP)) &&
                               !thread_is_scheduled(explainer_threads(explainer), (uint32_t)walk.utid);
    bool assumes_threads =
        walk.utid != UNKNOWN && str_equal(source, STR(FRAME_SOURCE_TIMELINE)) && !are_threads_shown(&walk, slice);
    if (!assumes_threads && walk.render_utid != UNKNOWN)
        find_drawing(&walk, slice);
    find_jobs(&walk, frame);
    if (walk.work.count == 0 && walk.upid != UNKNOWN)
        find_completion_waits(&walk, walk.handed_over < walk.end ? walk.handed_over : walk.ts);
    vector_sort(&walk.work, compare_work);

    if (explanation->start < walk.ts) {
        struct part late = part_of(CAUSE_LATE_START, explanation->start, walk.ts, 0);
        late.utid = walk.utid;
        explanation_add(explanation, late);
        if (walk.utid != UNKNOWN)
            explain_thread_between(explainer, (uint32_t)walk.utid, late.start, late.end, 1, explanation);
    }
    add_stage(&walk, walk.utid, walk.ts, walk.handed_over, assumes_threads ? add_render_turns : add_main_wait);
    add_stage(&walk, walk.render_utid, walk.handed_over, walk.drawn, add_render_wait);
    add_wait(&walk, UNKNOWN, walk.drawn, walk.end);
    if (walk.work.count == 0 && store_table(explainer->store, TABLE_GPU_JOB)->row_count == 0)
        ask_for_gpu_events(&walk);
    vector_free(&walk.work);
    explain_circumstances(explainer, explanation);
    if (assumes_threads)
        vector_push(&explanation->remarks, remark_of(REMARK_THREADS_ASSUMED, walk.ts, UNKNOWN));
}
