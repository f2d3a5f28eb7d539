/* Which job a CUDA or HIP stream was waiting for. The trace names no dependency, only the call that made one. */

#include "analysis/why/job_stages.h"

/* A GPU's streams are numbered together, and this keeps the search short however many there are. */
enum { MAX_STREAM_DISTANCE = 256 };

/* The start of the thread's last StreamWaitEvent since the stream's previous launch, or UNKNOWN. */
static int64_t wait_call_ts(struct job_index *index, uint32_t job, struct engine_turns *stream, int64_t free_ts)
{
    if (!index->hosts.slices)
        hosts_index(&index->hosts, index->store, true);
    const span_list *calls = &hosts_thread(&index->hosts, table_get(index->jobs, JOB_UTID, job))->stream_waits;
    size_t count = spans_started_by(calls, table_get(index->jobs, JOB_QUEUED_TS, job));
    size_t at = engine_turn_after(stream, free_ts);
    int64_t previous_ts = at ? table_get(index->jobs, JOB_QUEUED_TS, stream->list.items[at - 1].job) : INT64_MIN;
    return count && calls->items[count - 1].start > previous_ts ? calls->items[count - 1].start : UNKNOWN;
}

const struct turn *stream_awaited_turn(struct job_index *index, uint32_t job, int64_t free_ts, int64_t start_ts)
{
    const struct table *engines = store_table(index->store, TABLE_GPU_ENGINE);
    int64_t own = table_get(index->jobs, JOB_ENGINE_ID, job), ugpu = table_get(index->jobs, JOB_UGPU, job);
    int64_t call_ts = wait_call_ts(index, job, &index->turns.engines[own], free_ts);
    if (call_ts == UNKNOWN)
        return NULL;
    const struct turn *last = NULL;
    for (int64_t id = max_i64(own - MAX_STREAM_DISTANCE, 0);
         id < min_i64(own + MAX_STREAM_DISTANCE, engines->row_count); id++) {
        struct engine_turns *other = &index->turns.engines[id];
        if (id == own || table_get(engines, ENGINE_UGPU, (uint32_t)id) != ugpu)
            continue;
        size_t ended = engine_turn_after(other, start_ts);
        const struct turn *turn = ended ? &other->list.items[ended - 1] : NULL;
        if (turn && turn->end > (last ? last->end : free_ts) &&
            table_get(index->jobs, JOB_QUEUED_TS, turn->job) <= call_ts)
            last = turn;
    }
    return last;
}
