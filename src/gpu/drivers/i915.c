/*
 * Intel's i915. A request is queued (`queue`, `add`), becomes ready (`submit`), is given to the back end (`execute`),
 * and goes `in` a hardware port and `out` of it, perhaps several times. A stock kernel logs none of the last four, and
 * GuC logs no `out`. It ends at its fence's signal or its completed `out`; `retire` comes long after.
 *
 * Its key is its context and seqno. The engine is no part of that, since a virtual one turns into a physical one.
 */

#include "gpu/drivers/i915.h"

#include "gpu/counters.h"
#include "gpu/drivers/dma_fence.h"
#include "gpu/incidents.h"

/* Notes what any of a request's events may be the first to show. */
static void update(struct i915 *i915, struct i915_request *request, uint32_t ring, const struct kernel_event *event)
{
    uint32_t engine = i915->rings.items[ring].engine, global = (uint32_t)event_int(event, I915_GLOBAL);
    if (engine != NO_ID) {
        request->ring = ring;
        i915_job(i915, request)->engine = i915->timelines.items[request->timeline].engine = engine;
    }
    /* A preempted request is numbered afresh. */
    if (global && request->global && global != request->global)
        request->numbered_ts = event->ts;
    if (global)
        request->global = global;
}

static struct i915_request *find(struct i915 *i915, struct i915_names names, const struct kernel_event *event)
{
    struct i915_request *request = i915_request_find(i915, names.timeline, names.seqno);
    if (request)
        update(i915, request, names.ring, event);
    return request;
}

static struct i915_request *get(struct i915 *i915, struct i915_names names, const struct kernel_event *event)
{
    struct i915_request *request = i915_request_find(i915, names.timeline, names.seqno);
    request = request ? request : i915_request_add(i915, names, event->ts);
    update(i915, request, names.ring, event);
    return request;
}

/* A seqno that goes back shows that the context's number has passed to a new one. */
static struct i915_request *take_queued(struct i915 *i915, struct i915_names *names, const struct kernel_event *event)
{
    const struct i915_request *known = i915_request_find(i915, names->timeline, names->seqno);
    const struct i915_timeline *old = &i915->timelines.items[names->timeline];
    bool is_pending = known && !known->was_added && !gpu_job_signalled(i915_job(i915, known));
    if (!is_pending && (known || (old->has_queued && (int32_t)(names->seqno - old->queued_seqno) <= 0)))
        names->timeline = i915_timeline_add(i915, names->ring, event);
    i915->timelines.items[names->timeline].has_queued = true;
    i915->timelines.items[names->timeline].queued_seqno = names->seqno;

    struct i915_request *request = get(i915, *names, event);
    struct gpu_job *job = i915_job(i915, request);
    job->queued_ts = event->ts;
    /* The kernel adds requests of its own from interrupts. */
    if (event->tid != 0 && (event->flags == FLAGS_UNKNOWN || !(event->flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ))))
        job->utid = event->utid;
    return request;
}

static void on_queue(void *i915, const struct kernel_event *event)
{
    struct i915_names names = i915_names(i915, event);
    take_queued(i915, &names, event);
}

static void on_add(void *i915, const struct kernel_event *event)
{
    struct i915_names names = i915_names(i915, event);
    take_queued(i915, &names, event)->was_added = true;
    i915_log(i915, I915_ADDED, names, event->ts);
}

static void set_once(int64_t *cell, int64_t value)
{
    if (*cell == CELL_NULL)
        *cell = value;
}

static void on_submit(void *i915, const struct kernel_event *event)
{
    struct i915_names names = i915_names(i915, event);
    set_once(&i915_job(i915, get(i915, names, event))->ready_ts, event->ts);
    i915_log(i915, I915_SUBMITTED, names, event->ts);
}

static void on_execute(void *i915, const struct kernel_event *event)
{
    set_once(&get(i915, i915_names(i915, event), event)->execute_ts, event->ts);
}

static void add_step(struct i915 *i915, const struct i915_request *request, enum i915_step_kind kind, int64_t ts)
{
    uint32_t index = (uint32_t)(request - i915->requests.items);
    vector_push(&i915->steps, (struct i915_step){ts, index, i915_job(i915, request)->engine, kind});
}

/* Until Linux 4.16 only its coming in again shows that a request left unfinished. */
static void take_back_out(struct i915 *i915, struct i915_request *request)
{
    struct gpu_job *job = i915_job(i915, request);
    i915->steps.items[request->out_step].kind = STEP_OUT_UNFINISHED;
    if (job->signal_ts == request->out_ts)
        job->signal_ts = CELL_NULL;
    request->out_ts = CELL_NULL;
    request->out_step = NO_ID;
}

static void on_in(void *i915, const struct kernel_event *event)
{
    struct i915_names names = i915_names(i915, event);
    struct i915_request *request = get(i915, names, event);
    struct gpu_job *job = i915_job(i915, request);
    if (request->out_step != NO_ID)
        take_back_out(i915, request);
    set_once(&job->submit_ts, event->ts);
    if (event_has(event, I915_PRIO))
        set_once(&job->priority, (int32_t)event_int(event, I915_PRIO));
    bool is_first = event_int(event, I915_PORT) == 0;
    add_step(i915, request, is_first ? STEP_IN_FIRST_PORT : STEP_IN_LATER_PORT, event->ts);
    i915_log(i915, is_first ? I915_IN_FIRST_PORT : I915_IN_LATER_PORT, names, event->ts);
}

/* Its signal and its `out` are one end. */
static struct i915_stray *get_stray(struct i915 *i915, uint64_t context, uint32_t seqno, int64_t ts)
{
    uint32_t index = map_get(&i915->stray_by_key, (uint32_t)context, seqno);
    if (index != MAP_MISSING)
        return &i915->strays.items[index];
    map_put(&i915->stray_by_key, (uint32_t)context, seqno, (uint32_t)i915->strays.count);
    vector_push(&i915->strays, (struct i915_stray){ts, context, NO_ID, NO_ID});
    return vector_last(&i915->strays);
}

static void on_out(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    struct i915_names names = i915_names(i915, event);
    struct i915_request *request = find(i915, names, event);
    bool completed = !event_has(event, I915_COMPLETED) || event_int(event, I915_COMPLETED);
    i915_log(i915, completed ? I915_OUT_COMPLETED : I915_OUT_UNFINISHED, names, event->ts);
    if (!request) {
        if (completed) {
            struct i915_stray *stray = get_stray(i915, event_u64(event, I915_CTX), names.seqno, event->ts);
            stray->timeline = names.timeline;
            stray->engine = i915->rings.items[names.ring].engine;
        }
        return;
    }
    if (!event_has(event, I915_COMPLETED))
        request->out_step = (uint32_t)i915->steps.count;
    add_step(i915, request, completed ? STEP_OUT_COMPLETED : STEP_OUT_UNFINISHED, event->ts);
    if (completed) {
        set_once(&request->out_ts, event->ts);
        gpu_job_signal(i915->gpus, i915_job(i915, request), event);
    }
}

/* On a stock kernel this may be the only event to give the global number, or a virtual request's engine. */
static void on_retire(void *i915, const struct kernel_event *event)
{
    struct i915_request *request = find(i915, i915_names(i915, event), event);
    if (request)
        request->retire_ts = event->ts;
}

/* dma_fence_wait() calls i915's own wait, and the two pairs of events are then one wait. */
static void on_wait_begin(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    struct gpus *gpus = i915->gpus;
    struct i915_names names = i915_names(i915, event);
    const struct i915_request *request = find(i915, names, event);
    i915_log(i915, I915_WAIT_BEGAN, names, event->ts);
    if (!request)
        return;
    struct i915_waiter *waiter = vector_at(&i915->waiters, thread_slot(i915->gpus->machine, event->utid));
    uint32_t open = *vector_at(&gpus->open_waits, thread_slot(gpus->machine, event->utid));
    waiter->is_nested = open && open != waiter->own_wait && gpus->waits.items[open - 1].fence == request->fence;
    if (waiter->is_nested)
        return;
    gpu_wait_begin(gpus, request->fence, event);
    waiter->own_wait = gpus->open_waits.items[thread_slot(gpus->machine, event->utid)];
}

static void on_wait_end(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    struct i915_names names = i915_names(i915, event);
    const struct i915_request *request = find(i915, names, event);
    struct i915_waiter *waiter = vector_at(&i915->waiters, thread_slot(i915->gpus->machine, event->utid));
    i915_log(i915, I915_WAIT_ENDED, names, event->ts);
    if (request && !waiter->is_nested)
        gpu_wait_end(i915->gpus, request->fence, event);
    waiter->is_nested = false;
}

/* The fence has ended its job already. Its driver is "i915" or a PCI address, and its timeline by now "signaled". */
static void on_signaled(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    bool named = event_name(event, FENCE_DRIVER) == i915->name;
    bool renamed = event_name(event, FENCE_TIMELINE) == i915->signaled;
    if (!named && !renamed)
        return;
    uint64_t context = event_u64(event, FENCE_CONTEXT);
    struct i915_names names = {NO_ID, map_get(&i915->timeline_by_context, (uint32_t)context, 0),
                               (uint32_t)event_int(event, FENCE_SEQNO)};
    if (!i915_request_find(i915, names.timeline, names.seqno))
        get_stray(i915, context, names.seqno, event->ts);
    else if (named && renamed && !i915->ctx_is_hw_id)
        i915_log(i915, I915_SIGNALLED, names, event->ts);
}

static void on_notify(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    uint32_t ring = i915_ring(i915, event);
    vector_push(&i915->rings.items[ring].notifies,
                (struct i915_notify){event->ts, (uint32_t)event_int(event, I915_SEQNO)});
}

static void on_complete(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    if (!event_has(event, I915_CTX)) {
        on_notify(i915, event);
        return;
    }
    struct i915_request *request = find(i915, i915_names(i915, event), event);
    if (request) {
        set_once(&request->out_ts, event->ts);
        gpu_job_signal(i915->gpus, i915_job(i915, request), event);
    }
}

static void on_frequency(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    gpu_count_frequency_of(i915->gpus, i915_first_card(i915), event->ts,
                           (double)event_int(event, I915_FREQ_MHZ) * 1000);
    i915->frequency_count += !i915->gpus->machine->is_copy;
    i915->last_frequency_ts = event->ts;
}

static void on_eviction(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    uint32_t ugpu = i915_card(i915, event_int(event, I915_DEV));
    gpu_incident_add(i915->gpus, INCIDENT_EVICTION, ugpu, event->name, event)->utid = event->utid;
}

/* GuC has reset a context that hung. It names it by a number that no request's event gives. */
static void on_reset(void *state, const struct kernel_event *event)
{
    struct i915 *i915 = state;
    gpu_incident_add(i915->gpus, INCIDENT_RESET, i915_first_card(i915), event->name, event);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct i915_handlers handlers = {
        .request = {on_queue, on_add, on_submit, on_execute, on_in, on_out, on_retire, on_wait_begin, on_wait_end},
        .notify = on_notify,
        .complete = on_complete,
        .frequency = on_frequency,
        .eviction = on_eviction,
        .reset = on_reset,
    };
    struct store *store = gpus->machine->store;
    *(struct i915 *)state =
        (struct i915){gpus, store_intern(store, "i915"), store_intern(store, "signaled"), .first_ugpu = NO_ID};
    i915_subscribe(gpus, &handlers, state);
    dma_fence_subscribe(gpus, FENCE_SIGNALED, on_signaled, state);
}

static void finish(void *state)
{
    struct i915 *i915 = state;
    if (i915->card_by_minor.count > 1 && i915->frequency_count)
        problems_add(i915->gpus->machine->problems, PROBLEM_GPU_FREQUENCY_UNCLEAR, i915->frequency_count,
                     i915->last_frequency_ts);
    if (i915->requests.count == 0)
        return;
    i915_settle_ends(i915);
    i915_find_runs(i915);
}

static void release(void *state)
{
    struct i915 *i915 = state;
    vector_each(ring, &i915->rings)
        vector_free(&ring->notifies);
    vector_free(&i915->rings);
    vector_free(&i915->timelines);
    vector_free(&i915->requests);
    vector_free(&i915->steps);
    vector_free(&i915->strays);
    vector_free(&i915->waiters);
    map_free(&i915->card_by_minor);
    map_free(&i915->ring_by_key);
    map_free(&i915->timeline_by_key);
    map_free(&i915->timeline_by_context);
    map_free(&i915->request_by_key);
    map_free(&i915->stray_by_key);
}

const struct gpu_driver i915_driver = {sizeof(struct i915), start, finish, release};
