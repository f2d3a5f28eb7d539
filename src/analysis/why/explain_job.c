/* One job's time, part by part: its stages, cut by who had the engine, with its submitter before and its waiter after.
 */

#include "analysis/why/job_stages.h"
#include "analysis/why/thread_states.h"
#include "event/kernel_event.h"

struct job_walk {
    struct explainer *explainer;
    struct job_index *index;
    struct explanation *explanation;
    const struct job_life *life;
    uint32_t job;
    unsigned depth;
};

static struct part own_part(const struct job_walk *walk, enum cause cause, int64_t start, int64_t end)
{
    struct part part = part_of(cause, start, end, walk->depth);
    part.job = walk->job;
    return part;
}

static bool is_submission(struct str event)
{
    static const char *const names[] = {"drm_run_job",      "drm_sched_job_run",        "amdgpu_sched_run_job",
                                        "xe_sched_job_run", "msm_gpu_submit_flush",     "lima_task_run",
                                        "i915_request_in",  "adreno_cmdbatch_submitted"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_equal(event, str_from(names[i])))
            return true;
    }
    return false;
}

/* The thread that logged the job's submission, or UNKNOWN. */
static int64_t scheduler_thread(const struct job_walk *walk)
{
    struct store *store = walk->index->store;
    const struct table *events = store_table(store, TABLE_FTRACE_EVENT), *threads = store_table(store, TABLE_THREAD);
    int64_t ts = walk->life->submit_ts, machine = walk->index->turns.engines[walk->life->engine].machine;
    uint32_t row = ts == UNKNOWN ? events->row_count : table_lower_bound(events, FTRACE_TS, ts);
    for (; row < events->row_count && table_get(events, FTRACE_TS, row) == ts; row++) {
        int64_t utid = table_get(events, FTRACE_UTID, row), flags = table_get(events, FTRACE_COMMON_FLAGS, row);
        if (utid != CELL_NULL && !store_is_idle(store, utid) && !(flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ)) &&
            table_get(threads, THREAD_MACHINE_ID, (uint32_t)utid) == machine &&
            is_submission(store_text(store, table_get(events, FTRACE_NAME, row))))
            return utid;
    }
    return UNKNOWN;
}

/* Adds the part, and within it what the thread was doing, if the trace shows that. */
static void add_with_thread(const struct job_walk *walk, struct part part, int64_t utid)
{
    struct thread_index *threads = explainer_threads(walk->explainer);
    if (utid == UNKNOWN || !thread_is_scheduled(threads, (uint32_t)utid)) {
        explanation_add(walk->explanation, part);
    } else if (explanation_open(walk->explanation, part)) {
        part = own_part(walk, CAUSE_UNKNOWN, part.start, part.end);
        part.depth++;
        part.utid = utid;
        thread_states_add(threads, part, walk->explanation);
    }
}

bool may_follow(struct explainer *explainer, unsigned depth, int64_t job)
{
    if (depth >= MAX_WHY_DEPTH)
        return false;
    for (unsigned i = 0; i <= depth; i++) {
        if (explainer_jobs(explainer)->chain[i] == job + 1)
            return false;
    }
    return true;
}

/* The stage's own cause, for time in which no other job is in the way. */
static void add_cause(const struct job_walk *walk, const struct stage *stage, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    struct part part = own_part(walk, stage->cause, start, end);
    part.other_job = stage->other_job;
    part.detail = stage->detail;
    if (stage->cause == CAUSE_SCHEDULER_LATE) {
        part.other_utid = scheduler_thread(walk);
        add_with_thread(walk, part, part.other_utid);
    } else if (stage->other_job == UNKNOWN || !may_follow(walk->explainer, walk->depth, stage->other_job)) {
        if (stage->cause == CAUSE_LAUNCH_OVERHEAD)
            part.slice = table_get(walk->index->jobs, JOB_LAUNCH_SLICE_ID, walk->job);
        explanation_add(walk->explanation, part);
    } else if (explanation_open(walk->explanation, part)) {
        explain_job_between(walk->explainer, (uint32_t)stage->other_job, start, end, walk->depth + 1,
                            walk->explanation);
    }
}

static void add_turns(const struct job_walk *walk, const struct stage *stage, int64_t start, int64_t end)
{
    struct engine_turns *engine = &walk->index->turns.engines[stage->engine];
    size_t at = stage->if_busy == CAUSE_COUNT ? engine->list.count : engine_turn_after(engine, start);
    for (; start < end && at < engine->list.count && engine->list.items[at].start < end; at++) {
        const struct turn *turn = &engine->list.items[at];
        add_cause(walk, stage, start, turn->start);
        struct part part = own_part(walk, stage->if_busy, max_i64(start, turn->start), min_i64(end, turn->end));
        if (turn->kind == TURN_UNSURE) {
            part.cause = CAUSE_UNKNOWN;
            part.detail = end_is_missing;
        } else if (turn->job != walk->job) {
            part.other_job = turn->job;
        }
        explanation_add(walk->explanation, part);
        start = part.end;
    }
    add_cause(walk, stage, start, end);
}

static void add_stage(const struct job_walk *walk, const struct stage *stage, int64_t start, int64_t end)
{
    struct job_index *index = walk->index;
    while (start < end && !stage->is_measured) {
        const struct blind_spot *spot =
            blind_spot_after(&index->blind_spots, index->store, index->turns.engines[stage->engine].machine, start);
        if (spot->start >= end)
            break;
        add_turns(walk, stage, start, spot->start);
        struct part blind = own_part(walk, CAUSE_UNKNOWN, max_i64(start, spot->start), min_i64(end, spot->end));
        blind.detail = spot->detail;
        explanation_add(walk->explanation, blind);
        start = blind.end;
    }
    add_turns(walk, stage, start, end);
}

static void add_submitter(const struct job_walk *walk, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    struct part part = own_part(walk, CAUSE_UNKNOWN, start, end);
    part.utid = table_get(walk->index->jobs, JOB_UTID, walk->job);
    if (part.utid != UNKNOWN && table_get(walk->index->jobs, JOB_QUEUED_TS, walk->job) != CELL_NULL) {
        explain_thread_for(walk->explainer, part, walk->explanation);
        return;
    }
    part.detail = "the event that queues the job";
    explanation_add(walk->explanation, part);
}

void explain_job_between(struct explainer *explainer, uint32_t job, int64_t start, int64_t end, unsigned depth,
                         struct explanation *explanation)
{
    if (end <= start)
        return;
    struct job_index *index = explainer_jobs(explainer);
    unsigned level = (unsigned)min_u64(depth, MAX_WHY_DEPTH);
    struct job_life *life = &index->lives[level];
    struct job_walk walk = {explainer, index, explanation, life, job, depth};
    job_life_find(index, job, life);
    index->chain[level] = (int64_t)job + 1;

    add_submitter(&walk, start, min_i64(end, life->start));
    vector_each(stage, &life->stages)
        add_stage(&walk, stage, max_i64(start, stage->start), min_i64(end, stage->end));
    struct part after = own_part(&walk, life->has_ended ? CAUSE_SIGNAL : CAUSE_UNKNOWN, max_i64(start, life->end), end);
    after.detail = life->has_ended ? NULL : end_is_missing;
    explanation_add(explanation, after);
    index->chain[level] = 0;
}

static bool is_submitting_call(struct str name)
{
    static const char *const words[] = {"ioctl", "Submit", "submit", "SwapBuffers", "glFlush", "QueuePresent"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (name.size && strstr(name.data, words[i]))
            return true;
    }
    return false;
}

/* When the thread queued the job before this one, or INT64_MIN. */
static int64_t previous_queued_ts(struct job_index *index, uint32_t utid, uint32_t job)
{
    struct rows own =
        rows_with(&index->of_thread, index->jobs, JOB_UTID, store_table(index->store, TABLE_THREAD)->row_count, utid);
    uint32_t low = 0, high = own.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (own.ids[middle] < job)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? rows_get(own, JOB_QUEUED_TS, low - 1) : INT64_MIN;
}

/* The start of the submitting call, or else the thread's last wake-up; but not before its previous submission. */
static int64_t submission_start(struct explainer *explainer, uint32_t job, int64_t queued_ts)
{
    struct job_index *index = explainer_jobs(explainer);
    const struct table *slices = store_table(index->store, TABLE_SLICE);
    int64_t utid = table_get(index->jobs, JOB_UTID, job), call = table_get(index->jobs, JOB_LAUNCH_SLICE_ID, job);
    if (call != CELL_NULL)
        return table_get(slices, SLICE_TS, (uint32_t)call);
    if (utid == CELL_NULL || table_get(index->jobs, JOB_QUEUED_TS, job) == CELL_NULL)
        return queued_ts;
    struct thread_index *threads = explainer_threads(explainer);
    int64_t floor = previous_queued_ts(index, (uint32_t)utid, job);
    for (int64_t slice = thread_slice_around(threads, (uint32_t)utid, queued_ts, queued_ts); slice != UNKNOWN;
         slice = table_get(slices, SLICE_PARENT_ID, (uint32_t)slice)) {
        if (is_submitting_call(store_text(index->store, table_get(slices, SLICE_NAME, (uint32_t)slice))))
            call = slice;
    }
    if (call != CELL_NULL)
        return max_i64(floor, table_get(slices, SLICE_TS, (uint32_t)call));
    return thread_awake_since(threads, (uint32_t)utid, floor, queued_ts);
}

/* The time from `done_ts` until the first of the threads that were waiting then went on. It may be empty. */
static struct part first_wake_up(struct job_index *index, uint32_t job, int64_t done_ts)
{
    struct rows waits =
        rows_with(&index->waits, store_table(index->store, TABLE_GPU_WAIT), WAIT_JOB_ID, index->jobs->row_count, job);
    struct part part = part_of(CAUSE_SIGNAL, done_ts, done_ts, 0);
    part.job = job;
    for (uint32_t i = 0; i < waits.count; i++) {
        int64_t ts = rows_get(waits, WAIT_TS, i), end = time_after(ts, rows_get(waits, WAIT_DUR, i));
        if (ts < done_ts && end >= done_ts && (part.utid == UNKNOWN || end < part.end)) {
            part.end = end;
            part.utid = rows_get(waits, WAIT_UTID, i);
        }
    }
    return part;
}

void explain_job(struct explainer *explainer, uint32_t job, struct explanation *explanation)
{
    struct job_index *index = explainer_jobs(explainer);
    struct job_life *life = &index->lives[0];
    job_life_find(index, job, life);
    struct part wake_up = first_wake_up(index, job, life->end);
    bool has_waiter = life->has_ended && wake_up.utid != UNKNOWN;
    explanation->start = min_i64(submission_start(explainer, job, life->start), life->start);
    explanation->end = has_waiter ? wake_up.end : life->end;
    explain_job_between(explainer, job, explanation->start, wake_up.start, 0, explanation);
    if (has_waiter)
        explain_wake_up(explainer, wake_up, explanation);
    explain_circumstances(explainer, explanation);
}
