/* A thread's time: its waits for jobs' fences, and its states in between. */

#include "analysis/why/job_stages.h"
#include "analysis/why/thread_states.h"

void explain_wake_up(struct explainer *explainer, struct part part, struct explanation *explanation)
{
    struct thread_index *threads = explainer_threads(explainer);
    part.cause = CAUSE_SIGNAL;
    if (!thread_is_scheduled(threads, (uint32_t)part.utid)) {
        explanation_add(explanation, part);
    } else if (explanation_open(explanation, part)) {
        part.depth++;
        thread_states_add(threads, part, explanation);
    }
}

static void add_fence_wait(struct explainer *explainer, struct part part, uint32_t job, int64_t done_ts,
                           struct explanation *explanation)
{
    struct part waking = part;
    part.cause = CAUSE_DEPENDENCY;
    part.other_job = job;
    waking.start = part.end = max_i64(part.start, min_i64(part.end, done_ts));
    part.slice = thread_slice_around(explainer_threads(explainer), (uint32_t)part.utid, part.start, part.end);
    if (explanation_open(explanation, part) && may_follow(explainer, part.depth, job))
        explain_job_between(explainer, job, part.start, part.end, part.depth + 1, explanation);
    waking.other_job = job;
    explain_wake_up(explainer, waking, explanation);
}

void explain_thread_for(struct explainer *explainer, struct part whole, struct explanation *explanation)
{
    struct store *store = explainer->store;
    struct thread_index *threads = explainer_threads(explainer);
    struct rows waits = rows_with(&threads->waits, store_table(store, TABLE_GPU_WAIT), WAIT_UTID,
                                  store_table(store, TABLE_THREAD)->row_count, whole.utid);
    for (uint32_t at = rows_seek(waits, WAIT_TS, whole.start); at < waits.count; at++) {
        uint32_t job = (uint32_t)rows_get(waits, WAIT_JOB_ID, at);
        int64_t ts = rows_get(waits, WAIT_TS, at), done_ts = job_done_ts(store_table(store, TABLE_GPU_JOB), job);
        if (ts >= whole.end)
            break;
        struct part before = whole, wait = whole;
        before.end = wait.start = max_i64(ts, whole.start);
        wait.end = min_i64(time_after(ts, rows_get(waits, WAIT_DUR, at)), whole.end);
        if (wait.end <= wait.start || job == whole.job || (done_ts != UNKNOWN && done_ts <= ts))
            continue;
        thread_states_add(threads, before, explanation);
        add_fence_wait(explainer, wait, job, done_ts == UNKNOWN ? INT64_MAX : done_ts, explanation);
        whole.start = wait.end;
    }
    thread_states_add(threads, whole, explanation);
}

void explain_thread_between(struct explainer *explainer, uint32_t utid, int64_t start, int64_t end, unsigned depth,
                            struct explanation *explanation)
{
    struct part whole = part_of(CAUSE_UNKNOWN, start, end, depth);
    whole.utid = utid;
    explain_thread_for(explainer, whole, explanation);
}
