/*
 * What holds kgsl's batches back. A context's queue is served in order, and a sync object stops it until all of that
 * object's syncpoints have expired: fences, and timestamps of other contexts. Syncpoints are logged before the entry
 * that they belong to is queued, and on Linux 3.x that may be the batch itself.
 */

#include "gpu/drivers/kgsl.h"

/* The sync objects and syncpoints that a context has between two batches. */
struct kgsl_gate {
    int64_t passed_ts; /* when a batch behind it was first submitted */
    int64_t open_ts;   /* when its syncpoints, and those of the gates ahead, had all expired */
    uint32_t ahead;    /* the context's gate before */
    uint32_t entry;    /* the number of its last entry in the context's queue */
    uint32_t first_job;
    string_id last_fence;
    bool has_batch;
    bool awaits_entry; /* it has syncpoints whose entry is not queued yet */
    bool is_unclear;   /* the trace does not say when it opened */
};

struct kgsl_syncpoint {
    int64_t ts, expired_ts;
    uint32_t gate;
    uint32_t next;  /* with the same key */
    uint32_t batch; /* that it waits for */
    string_id fence;
};

enum { OWNER, TARGET, TIMESTAMP };

static const struct event_field timestamp_fields[] = {
    [OWNER] = {"syncobj_context_id", FIELD_INT, .other_name = "cmdbatch_context_id"},
    [TARGET] = {"context_id", FIELD_INT},
    [TIMESTAMP] = {"timestamp", FIELD_INT},
};

static const struct event_field fence_fields[] = {
    [OWNER] = {"syncobj_context_id", FIELD_INT, .other_name = "cmdbatch_context_id"},
    [TARGET] = {"fence_name", FIELD_NAME},
};

static const char *const timestamp_patterns[] = {"ctx={syncobj_context_id} sync ctx={context_id} ts={timestamp}", NULL};
static const char *const fence_patterns[] = {"ctx={syncobj_context_id} fence={fence_name}", NULL};

static const struct event_type timestamp_added = {"kgsl", "syncpoint_timestamp", EVENT_FIELDS(timestamp_fields),
                                                  .patterns = timestamp_patterns};
static const struct event_type timestamp_expired = {"kgsl", "syncpoint_timestamp_expire",
                                                    EVENT_FIELDS(timestamp_fields), .patterns = timestamp_patterns};
static const struct event_type fence_added = {"kgsl", "syncpoint_fence", EVENT_FIELDS(fence_fields),
                                              .patterns = fence_patterns};
static const struct event_type fence_expired = {"kgsl", "syncpoint_fence_expire", EVENT_FIELDS(fence_fields),
                                                .patterns = fence_patterns};

static struct kgsl_gate *get_gate(struct kgsl *kgsl, struct kgsl_context *context)
{
    if (context->gate == NO_ID || kgsl->gates.items[context->gate].has_batch) {
        vector_push(&kgsl->gates, (struct kgsl_gate){CELL_NULL, CELL_NULL, context->gate, .first_job = NO_ID});
        context->gate = (uint32_t)kgsl->gates.count - 1;
    }
    return &kgsl->gates.items[context->gate];
}

void kgsl_syncs_queue_object(struct kgsl *kgsl, struct kgsl_context *context)
{
    struct kgsl_gate *gate = get_gate(kgsl, context);
    gate->is_unclear |= !gate->awaits_entry;
    gate->awaits_entry = false;
    gate->entry = context->entries;
}

void kgsl_syncs_queue_batch(struct kgsl *kgsl, struct kgsl_context *context, struct kgsl_batch *batch, uint32_t depth)
{
    batch->gate = context->gate;
    if (batch->gate == NO_ID)
        return;
    struct kgsl_gate *gate = &kgsl->gates.items[batch->gate];
    if (gate->awaits_entry)
        gate->entry = context->entries;
    gate->awaits_entry = false;
    gate->has_batch = true;
    batch->is_behind_gate = gate->passed_ts == CELL_NULL && depth > context->entries - gate->entry;
}

void kgsl_syncs_submit(struct kgsl *kgsl, const struct kgsl_batch *batch, int64_t ts)
{
    for (uint32_t i = batch->gate; i != NO_ID && kgsl->gates.items[i].passed_ts == CELL_NULL;
         i = kgsl->gates.items[i].ahead)
        kgsl->gates.items[i].passed_ts = ts;
}

struct syncpoint_key {
    uint64_t owner, target;
};

static struct syncpoint_key key_of(const struct kernel_event *event)
{
    return (struct syncpoint_key){
        event_u64(event, OWNER) << 1 | event_has(event, TIMESTAMP),
        event_u64(event, TARGET) << 32 | (uint32_t)event_u64(event, TIMESTAMP),
    };
}

/* Fences' names need not differ, so the open syncpoints of one key form a queue. */
static struct kgsl_syncpoint *add_syncpoint(struct kgsl *kgsl, const struct kernel_event *event)
{
    struct kgsl_context *context = kgsl_context(kgsl, (uint32_t)event_u64(event, OWNER));
    get_gate(kgsl, context)->awaits_entry = true;
    struct syncpoint_key key = key_of(event);
    uint32_t index = (uint32_t)kgsl->syncpoints.count,
             last = map_get(&kgsl->last_open_syncpoint, key.owner, key.target);
    if (last == MAP_MISSING)
        map_put(&kgsl->first_open_syncpoint, key.owner, key.target, index);
    else
        kgsl->syncpoints.items[last].next = index;
    map_put(&kgsl->last_open_syncpoint, key.owner, key.target, index);
    vector_push(&kgsl->syncpoints, (struct kgsl_syncpoint){event->ts, CELL_NULL, context->gate, NO_ID, NO_ID});
    return vector_last(&kgsl->syncpoints);
}

static void on_fence_added(void *kgsl, const struct kernel_event *event)
{
    add_syncpoint(kgsl, event)->fence = event_name(event, TARGET);
}

static void on_timestamp_added(void *kgsl, const struct kernel_event *event)
{
    uint32_t batch = kgsl_find_batch(kgsl, (uint32_t)event_u64(event, TARGET), (uint32_t)event_u64(event, TIMESTAMP));
    add_syncpoint(kgsl, event)->batch = batch;
}

/* A syncpoint whose gate has been passed expired unseen, and this event is a later one's. */
static void on_expired(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    struct syncpoint_key key = key_of(event);
    uint32_t index = map_remove(&kgsl->first_open_syncpoint, key.owner, key.target);
    for (bool found = false; index != NO_ID && !found;) {
        struct kgsl_syncpoint *syncpoint = &kgsl->syncpoints.items[index];
        found = kgsl->gates.items[syncpoint->gate].passed_ts == CELL_NULL;
        syncpoint->expired_ts = found ? event->ts : CELL_NULL;
        index = syncpoint->next;
    }
    if (index == NO_ID)
        map_remove(&kgsl->last_open_syncpoint, key.owner, key.target);
    else
        map_put(&kgsl->first_open_syncpoint, key.owner, key.target, index);
}

/* A fence that has signalled already is never logged as added, only as the expiry of one called "signaled". */
static void on_fence_expired(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    if (event_name(event, TARGET) != kgsl->signaled) {
        on_expired(kgsl, event);
        return;
    }
    struct kgsl_gate *gate = get_gate(kgsl, kgsl_context(kgsl, (uint32_t)event_u64(event, OWNER)));
    gate->awaits_entry = true;
    gate->open_ts = event->ts;
}

void kgsl_syncs_start(struct kgsl *kgsl)
{
    static const struct subscription events[] = {
        {&timestamp_added, on_timestamp_added},
        {&fence_added, on_fence_added},
        {&timestamp_expired, on_expired},
        {&fence_expired, on_fence_expired},
    };
    kgsl->signaled = store_intern(kgsl->gpus->machine->store, "signaled");
    machine_subscribe(kgsl->gpus->machine, events, COUNT_OF(events), kgsl);
}

/* The fence is kept out of the table of keys, since kgsl's contexts are not those of dma_fence. */
static void add_dependency(struct kgsl *kgsl, uint32_t job, const struct kgsl_batch *needed)
{
    struct gpus *gpus = kgsl->gpus;
    uint32_t needed_job = needed->work == NO_ID ? NO_ID : kgsl->batches.items[needed->work].job;
    if (job == NO_ID || needed_job == NO_ID)
        return;
    gpu_job_depend(gpus, &gpus->jobs.items[job], (uint32_t)gpus->fences.count, DEP_BLOCKING);
    vector_push(&gpus->fences, (struct gpu_fence){.signal_ts = CELL_NULL, .job = needed_job});
}

static void settle_syncpoint(struct kgsl *kgsl, const struct kgsl_syncpoint *syncpoint)
{
    struct kgsl_gate *gate = &kgsl->gates.items[syncpoint->gate];
    int64_t expired_ts = syncpoint->expired_ts;
    if (syncpoint->batch != NO_ID) {
        const struct kgsl_batch *needed = &kgsl->batches.items[syncpoint->batch];
        add_dependency(kgsl, gate->first_job, needed);
        /* One that is met already may be logged as expired before it is logged as added. */
        if (expired_ts == CELL_NULL)
            expired_ts = needed->retired_ts;
    }
    if (expired_ts == CELL_NULL || (!gate->is_unclear && expired_ts > gate->open_ts))
        gate->last_fence = syncpoint->fence;
    gate->is_unclear |= expired_ts == CELL_NULL;
    gate->open_ts = max_i64(gate->open_ts, expired_ts);
}

static void settle_gates(struct kgsl *kgsl)
{
    vector_each(batch, &kgsl->batches) {
        if (batch->gate != NO_ID && kgsl->gates.items[batch->gate].first_job == NO_ID)
            kgsl->gates.items[batch->gate].first_job = batch->job;
    }
    vector_each(syncpoint, &kgsl->syncpoints)
        settle_syncpoint(kgsl, syncpoint);
    vector_each(gate, &kgsl->gates) {
        const struct kgsl_gate *ahead = gate->ahead == NO_ID ? NULL : &kgsl->gates.items[gate->ahead];
        if (!ahead || (ahead->passed_ts != CELL_NULL && ahead->passed_ts <= gate->open_ts))
            continue;
        gate->is_unclear |= ahead->is_unclear;
        if (!gate->is_unclear && ahead->open_ts > gate->open_ts) {
            gate->open_ts = ahead->open_ts;
            gate->last_fence = ahead->last_fence;
        }
    }
}

static void explain_wait(struct kgsl *kgsl, const struct kgsl_batch *batch, string_id kind)
{
    struct gpus *gpus = kgsl->gpus;
    struct gpu_job *job = &gpus->jobs.items[batch->job];
    const struct kgsl_gate *gate = batch->gate == NO_ID ? NULL : &kgsl->gates.items[batch->gate];
    int64_t until = job->submit_ts != CELL_NULL ? job->submit_ts : TS_AFTER_ALL;
    bool saw_all = batch->known_since_ts != CELL_NULL && !gaps_between(&gpus->gaps, batch->known_since_ts, until);
    int64_t ready_ts = job->queued_ts;
    if (gate && gate->is_unclear && batch->is_behind_gate) {
        ready_ts = CELL_NULL;
        gpu_job_add_hold(gpus, job, job->queued_ts, CELL_NULL, kind, gate->last_fence);
    } else if (gate && !gate->is_unclear && gate->open_ts > job->queued_ts) {
        ready_ts = min_i64(gate->open_ts, until);
        gpu_job_add_hold(gpus, job, job->queued_ts, saw_all ? ready_ts : CELL_NULL, kind, gate->last_fence);
    }
    job->ready_ts = saw_all ? ready_ts : CELL_NULL;
}

void kgsl_syncs_finish(struct kgsl *kgsl)
{
    if (kgsl->batches.count == 0)
        return;
    settle_gates(kgsl);
    string_id kind = store_intern(kgsl->gpus->machine->store, "sync object");
    vector_each(batch, &kgsl->batches) {
        if (batch->job != NO_ID && batch->queued_ts != CELL_NULL)
            explain_wait(kgsl, batch, kind);
    }
}
