/* What a job waited for once it was first in its CUDA or HIP stream. Jobs and idle gaps both go by this. */

#include "analysis/why/job_stages.h"

/* A machine's streams are numbered together, and this keeps a search short however many there are. */
enum { MAX_STREAM_DISTANCE = 256 };

/*
 * A launch reaches a free stream within microseconds, or within milliseconds if the GPU must wake up first. After a
 * longer wait the trace lacks something: another program's work, an event, or kernels that were dropped.
 */
enum { USUAL_LAUNCH_NS = 20000, MAX_HANDOVER_NS = 100000, MAX_WAKE_UP_NS = 5000000 };

/* What the other streams did while the job waited. */
struct neighbours {
    const struct turn *awaited; /* the process's work that was launched before the wait call, and ended last */
    int64_t last_end;           /* of any work on the job's GPU, or UNKNOWN */
    bool is_gpu_busy;           /* when the job started */
};

/* The start of the thread's last StreamWaitEvent since the stream's previous launch, or UNKNOWN. */
static int64_t wait_call_ts(struct job_index *index, uint32_t job, struct engine_turns *stream, int64_t free_ts)
{
    const span_list *calls = &hosts_thread(job_hosts(index), table_get(index->jobs, JOB_UTID, job))->stream_waits;
    size_t count = vector_count_up_to(calls, table_get(index->jobs, JOB_QUEUED_TS, job));
    size_t at = engine_turn_after(stream, free_ts);
    int64_t previous_ts = at ? table_get(index->jobs, JOB_QUEUED_TS, stream->list.items[at - 1].job) : INT64_MIN;
    return count && calls->items[count - 1].start > previous_ts ? calls->items[count - 1].start : UNKNOWN;
}

static struct neighbours find_neighbours(struct job_index *index, uint32_t job, int64_t call_ts, struct span wait)
{
    const struct table *engines = store_table(index->store, TABLE_GPU_ENGINE), *jobs = index->jobs;
    int64_t own = table_get(jobs, JOB_ENGINE_ID, job), upid = table_get(jobs, JOB_UPID, job);
    struct neighbours found = {.last_end = UNKNOWN};
    for (int64_t id = max_i64(own - MAX_STREAM_DISTANCE, 0);
         id < min_i64(own + MAX_STREAM_DISTANCE, engines->row_count); id++) {
        struct engine_turns *other = &index->turns.engines[id];
        if (id == own || other->machine != index->turns.engines[own].machine)
            continue;
        bool shares_gpu = table_get(engines, ENGINE_UGPU, (uint32_t)id) == table_get(jobs, JOB_UGPU, job);
        size_t ended = engine_turn_after(other, wait.end);
        if (shares_gpu && ended < other->list.count)
            found.is_gpu_busy |= table_get(jobs, JOB_TS, other->list.items[ended].job) < wait.end;
        const struct turn *turn = ended ? &other->list.items[ended - 1] : NULL;
        if (!turn || turn->end <= wait.start)
            continue;
        found.last_end = shares_gpu ? max_i64(found.last_end, turn->end) : found.last_end;
        int64_t other_upid = table_get(jobs, JOB_UPID, turn->job);
        if (call_ts != UNKNOWN && (other_upid == upid || other_upid == UNKNOWN) &&
            table_get(jobs, JOB_QUEUED_TS, turn->job) <= call_ts && (!found.awaited || turn->end > found.awaited->end))
            found.awaited = turn;
    }
    return found;
}

static int64_t returned_ts(const struct job_index *index, uint32_t job)
{
    const struct table *slices = store_table(index->store, TABLE_SLICE);
    int64_t call = table_get(index->jobs, JOB_LAUNCH_SLICE_ID, job);
    if (call == CELL_NULL)
        return table_get(index->jobs, JOB_QUEUED_TS, job);
    return time_after(table_get(slices, SLICE_TS, (uint32_t)call), table_get(slices, SLICE_DUR, (uint32_t)call));
}

struct stream_wait stream_wait_find(struct job_index *index, uint32_t job, int64_t free_ts, int64_t start_ts)
{
    struct stream_wait wait = {UNKNOWN, free_ts, start_ts, start_ts};
    int64_t ns = time_between(free_ts, start_ts);
    if (ns <= USUAL_LAUNCH_NS)
        return wait;
    struct engine_turns *stream = &index->turns.engines[table_get(index->jobs, JOB_ENGINE_ID, job)];
    int64_t call_ts = wait_call_ts(index, job, stream, free_ts);
    if (call_ts == UNKNOWN && ns <= MAX_HANDOVER_NS)
        return wait;
    struct neighbours others = find_neighbours(index, job, call_ts, (struct span){free_ts, start_ts});
    if (others.awaited) {
        wait.awaited_job = others.awaited->job;
        wait.held_until = others.awaited->end;
    }
    int64_t returned = returned_ts(index, job), launched = max_i64(wait.held_until, returned);
    int64_t quiet_since = max_i64(launched, others.last_end);
    bool was_asleep = quiet_since == returned && !others.is_gpu_busy;
    if (time_between(launched, start_ts) <= (was_asleep ? MAX_WAKE_UP_NS : MAX_HANDOVER_NS))
        return wait;
    wait.unknown_from = launched;
    wait.unknown_until = time_between(quiet_since, start_ts) <= MAX_HANDOVER_NS ? quiet_since : start_ts;
    return wait;
}
