/*
 * When jobs ran. An engine runs one job at a time, so a job began when it was submitted or when the job before it
 * ended, whichever is later. Where that end could be missing from the trace, the start is left unknown.
 */

#include "base/sort.h"
#include "gpu/finish.h"

/* With fewer jobs than this and no end, they may all just be running. */
enum { MANY_JOBS = 8 };

/* The job that was submitted before another on its engine. */
struct job_before {
    int64_t submit_ts; /* CELL_NULL if there is none */
    bool has_end;
};

struct timing {
    struct gpus *gpus;
    struct engine_state {
        struct job_before last;  /* in the order of submission */
        int64_t free_ts;         /* the latest end so far */
        int64_t ended_submit_ts; /* of the last job that has an end */
    } * engines;
    struct job_before *job_before; /* by job */
    size_t next_stray;
    int64_t last_stray_ts; /* of the ends that belong to no known engine */
};

static int64_t submitted_at(const struct gpu_job *job)
{
    return cell_or(job->ts, job->submit_ts);
}

static int64_t ended_at(const struct gpu_job *job)
{
    return cell_or(job->end_ts, job->signal_ts);
}

static int64_t last_seen_at(const struct gpu_job *job)
{
    return max_i64(job->queued_ts, job->submit_ts);
}

static int compare_strays(const void *a, const void *b)
{
    return COMPARE(((const struct stray_end *)a)->ts, ((const struct stray_end *)b)->ts);
}

static void settle_signals(struct gpus *gpus)
{
    vector_each(job, &gpus->jobs) {
        int64_t ts = job->unkeyed_signal_ts;
        if (ts == CELL_NULL)
            continue;
        if (!gaps_between(&gpus->gaps, last_seen_at(job), ts))
            job->signal_ts = min_i64(cell_or(job->signal_ts, ts), ts);
        else if (job->signal_ts == CELL_NULL)
            gpu_stray_end(gpus, NO_ID, ts);
    }
    vector_sort(&gpus->stray_ends, compare_strays);
}

/* Links each job to the one before it. Returns the jobs in the order of their ends, then submissions, to be freed. */
static uint32_t *order_jobs(struct timing *timing)
{
    const struct gpu_job *jobs = timing->gpus->jobs.items;
    size_t count = timing->gpus->jobs.count;
    int64_t *keys = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = cell_or(submitted_at(&jobs[i]), cell_or(jobs[i].queued_ts, 0));
    uint32_t *by_submit = sort_indexes(keys, count);

    for (size_t i = 0; i < count; i++) {
        const struct gpu_job *job = &jobs[by_submit[i]];
        struct engine_state *engine = &timing->engines[job->engine];
        keys[i] = cell_or(ended_at(job), 0);
        if (submitted_at(job) == CELL_NULL)
            continue;
        timing->job_before[by_submit[i]] = engine->last;
        engine->last = (struct job_before){submitted_at(job), ended_at(job) != CELL_NULL};
        if (engine->last.has_end)
            engine->ended_submit_ts = submitted_at(job);
    }
    uint32_t *by_end = sort_indexes(keys, count);
    for (size_t i = 0; i < count; i++)
        by_end[i] = by_submit[by_end[i]];
    free(by_submit);
    free(keys);
    return by_end;
}

static void pass_strays_before(struct timing *timing, int64_t ts)
{
    for (; timing->next_stray < timing->gpus->stray_ends.count; timing->next_stray++) {
        const struct stray_end *stray = &timing->gpus->stray_ends.items[timing->next_stray];
        if (stray->ts >= ts)
            return;
        if (stray->engine == NO_ID)
            timing->last_stray_ts = stray->ts;
        else
            timing->engines[stray->engine].free_ts = max_i64(timing->engines[stray->engine].free_ts, stray->ts);
    }
}

/* Whether the engine was free of earlier jobs at `start`, as far as the trace can tell. */
static bool was_free(const struct timing *timing, uint32_t index, int64_t start, int64_t end)
{
    const struct gpus *gpus = timing->gpus;
    const struct job_before *before = &timing->job_before[index];
    if (before->has_end && !gaps_between(&gpus->gaps, before->submit_ts, submitted_at(&gpus->jobs.items[index])))
        return true;
    /* Only a gap can vouch that a missing end is past. */
    if (!before->has_end && before->submit_ts != CELL_NULL && !gaps_between(&gpus->gaps, before->submit_ts, start))
        return false;
    /* Some job that we cannot follow may be ahead. Its end would be lost, or be one that matched no job. */
    return !gaps_between(&gpus->gaps, start, end) && timing->last_stray_ts <= start;
}

static void infer_start(struct timing *timing, uint32_t index)
{
    struct gpus *gpus = timing->gpus;
    struct gpu_job *job = &gpus->jobs.items[index];
    int64_t end = ended_at(job);
    if (end == CELL_NULL)
        return;
    pass_strays_before(timing, end);
    struct engine_state *engine = &timing->engines[job->engine];
    int64_t start = max_i64(submitted_at(job), engine->free_ts);
    engine->free_ts = max_i64(engine->free_ts, end);
    if (job->timing != TIMING_UNKNOWN)
        return;
    if (!job->start_hidden && submitted_at(job) != CELL_NULL && start <= end && was_free(timing, index, start, end))
        gpu_job_add_run(gpus, job, start, end, TIMING_INFERRED);
    else
        problems_add(gpus->machine->problems, PROBLEM_GPU_START_UNKNOWN, 1, end);
}

static enum job_status find_status(const struct timing *timing, const struct gpu_job *job)
{
    if (ended_at(job) != CELL_NULL)
        return STATUS_DONE;
    bool overtaken = submitted_at(job) != CELL_NULL && submitted_at(job) < timing->engines[job->engine].ended_submit_ts;
    return overtaken || gaps_between(&timing->gpus->gaps, last_seen_at(job), TS_AFTER_ALL) ? STATUS_LOST
                                                                                           : STATUS_UNFINISHED;
}

static void count_endless_jobs(struct gpus *gpus)
{
    bool no_ends = gpus->jobs.count >= MANY_JOBS && gpus->stray_ends.count == 0;
    vector_each(job, &gpus->jobs)
        no_ends &= job->status != STATUS_DONE;
    /* A gap at the very beginning lies outside the window, and has its own warning. */
    const struct gap *first_gap = gpus->gaps.list.count ? gpus->gaps.list.items : NULL;
    int64_t whole_from = first_gap && first_gap->from == TS_BEFORE_ALL ? first_gap->to : TS_BEFORE_ALL;
    vector_each(job, &gpus->jobs) {
        if (job->status == STATUS_DONE)
            continue;
        bool lost = job->status == STATUS_LOST && last_seen_at(job) >= whole_from;
        enum problem_id problem = lost ? PROBLEM_GPU_END_LOST : PROBLEM_GPU_JOB_CUT;
        problems_add(gpus->machine->problems, no_ends ? PROBLEM_GPU_ENDS_NOT_RECORDED : problem, 1,
                     cell_or(last_seen_at(job), 0));
    }
}

static bool all_measured(const struct gpus *gpus)
{
    vector_each(job, &gpus->jobs) {
        if (!job->is_own_run)
            return false;
    }
    return true;
}

void gpus_time_jobs(struct gpus *gpus)
{
    if (all_measured(gpus))
        return;
    settle_signals(gpus);
    struct timing timing = {
        .gpus = gpus,
        .engines = NEW_ARRAY(struct engine_state, gpus->engines.count),
        .job_before = NEW_ARRAY(struct job_before, gpus->jobs.count),
        .last_stray_ts = CELL_NULL,
    };
    for (size_t i = 0; i < gpus->engines.count; i++)
        timing.engines[i] = (struct engine_state){{CELL_NULL}, CELL_NULL, CELL_NULL};
    uint32_t *order = order_jobs(&timing);
    for (size_t i = 0; i < gpus->jobs.count; i++)
        infer_start(&timing, order[i]);
    vector_each(job, &gpus->jobs) {
        if (job->status == STATUS_UNFINISHED)
            job->status = find_status(&timing, job);
    }
    count_endless_jobs(gpus);
    free(order);
    free(timing.job_before);
    free(timing.engines);
}
