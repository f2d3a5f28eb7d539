/* The ends of i915's requests that only the whole trace shows: those by global number, and those of unseen requests. */

#include "gpu/drivers/i915.h"

/* The ring's first interrupt since the request was numbered that has reached its number, or NULL. */
static const struct i915_notify *find_notify(const struct i915_ring *ring, const struct i915_request *request)
{
    const struct i915_notify *notifies = ring->notifies.items;
    size_t low = 0, high = ring->notifies.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (notifies[middle].ts >= request->numbered_ts &&
            (notifies[middle].ts > request->retire_ts || (int32_t)(notifies[middle].global - request->global) >= 0))
            high = middle;
        else
            low = middle + 1;
    }
    return low < ring->notifies.count && notifies[low].ts <= request->retire_ts ? &notifies[low] : NULL;
}

static void end_by_notify(struct i915 *i915, const struct i915_request *request)
{
    const struct i915_notify *notify = request->global ? find_notify(&i915->rings.items[request->ring], request) : NULL;
    if (!notify)
        return;
    /* The request's own interrupt may have been lost. */
    if (notify->global != request->global && gaps_between(&i915->gpus->gaps, request->numbered_ts, notify->ts))
        return;
    struct gpu_job *job = i915_job(i915, request);
    i915_log(i915, I915_SIGNALLED, (struct i915_names){NO_ID, request->timeline, (uint32_t)job->seqno}, notify->ts);
    if (job->signal_ts == CELL_NULL || notify->ts < job->signal_ts)
        job->signal_ts = notify->ts;
}

/* A signal names no engine, but other requests of its context may. One of no known context may be no request's. */
static void place_stray(struct i915 *i915, struct i915_stray *stray)
{
    if (stray->timeline == NO_ID && !i915->ctx_is_hw_id)
        stray->timeline = map_get(&i915->timeline_by_context, (uint32_t)stray->context, 0);
    if (stray->engine == NO_ID && stray->timeline != NO_ID)
        stray->engine = i915->timelines.items[stray->timeline].engine;
    if (stray->engine != NO_ID)
        gpu_stray_end(i915->gpus, stray->engine, stray->ts);
}

void i915_settle_ends(struct i915 *i915)
{
    vector_each(request, &i915->requests) {
        if (i915->ctx_is_hw_id)
            i915_job(i915, request)->signal_ts = request->out_ts;
        end_by_notify(i915, request);
    }
    vector_each(stray, &i915->strays)
        place_stray(i915, stray);
}
