#include "gpu/preemption.h"

#include "base/sort.h"

struct sweep {
    struct gpus *gpus;
    const struct job_span *spans;
    uint32_t *preempted; /* by span: the one that had the engine before it */
    struct engine_holder {
        uint32_t span;
        int64_t since_ts;
    } * holders; /* by engine */
};

/* By start. Of spans that start together, the longer comes first, as the one that is preempted. */
static uint32_t *order_spans(const struct job_span *spans, size_t count)
{
    int64_t *keys = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = TS_MAX - spans[i].end_ts;
    uint32_t *by_end = sort_indexes(keys, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = spans[by_end[i]].ts;
    uint32_t *order = sort_indexes(keys, count);
    for (size_t i = 0; i < count; i++)
        order[i] = by_end[order[i]];
    free(by_end);
    free(keys);
    return order;
}

static void run_until(struct sweep *sweep, struct engine_holder *holder, int64_t ts)
{
    while (holder->span != NO_ID) {
        const struct job_span *span = &sweep->spans[holder->span];
        struct gpu_job *job = &sweep->gpus->jobs.items[span->job];
        int64_t end_ts = min_i64(span->end_ts, ts);
        if (end_ts > holder->since_ts) {
            gpu_job_add_run(sweep->gpus, job, holder->since_ts, end_ts, TIMING_GPU);
            holder->since_ts = end_ts;
        }
        if (span->end_ts > ts)
            break;
        if (job->timing == TIMING_UNKNOWN)
            gpu_job_add_run(sweep->gpus, job, span->ts, span->ts, TIMING_GPU);
        /* Where spans overlap without nesting, the runs are cut but the job keeps what was measured. */
        job->ts = span->ts;
        job->end_ts = span->end_ts;
        holder->span = sweep->preempted[holder->span];
    }
    holder->since_ts = ts;
}

void gpu_add_nested_runs(struct gpus *gpus, const struct job_span *spans, size_t count)
{
    if (count == 0)
        return;
    struct sweep sweep = {gpus, spans, NEW_ARRAY(uint32_t, count),
                          NEW_ARRAY(struct engine_holder, gpus->engines.count)};
    for (size_t i = 0; i < gpus->engines.count; i++)
        sweep.holders[i].span = NO_ID;
    uint32_t *order = order_spans(spans, count);
    for (size_t i = 0; i < count; i++) {
        const struct job_span *span = &spans[order[i]];
        assert(span->ts <= span->end_ts);
        struct engine_holder *holder = &sweep.holders[gpus->jobs.items[span->job].engine];
        run_until(&sweep, holder, span->ts);
        sweep.preempted[order[i]] = holder->span;
        holder->span = order[i];
    }
    for (size_t i = 0; i < gpus->engines.count; i++)
        run_until(&sweep, &sweep.holders[i], TS_AFTER_ALL);
    free(order);
    free(sweep.holders);
    free(sweep.preempted);
}
