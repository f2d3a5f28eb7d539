/*
 * Qualcomm's kgsl. A command batch is queued on its context, submitted to a ring buffer, and retired. The ring buffers
 * are priorities of one engine, except for that of LPAC, the compute pipe that runs beside it on A7xx and later. The
 * key is the context and a timestamp that counts per context; context ids are reused.
 *
 * Not all that is queued is work. A sync object has timestamp 0. A marker has a flag. A bind has neither, but retires
 * with no ticks and was never submitted.
 */

#include "gpu/drivers/kgsl.h"

enum { FLAG_MARKER = 0x2, FLAG_END_OF_FRAME = 0x100, FLAG_SYNC = 0x400 };
enum { LPAC_RING = 4 };

enum {
    TOGETHER_NS = 20000,   /* the dispatcher logs the batches that it finds finished faster than this */
    DISORDER_NS = 1000000, /* events further apart than this are in the order of what they report */
};

static const struct field_word flag_words[] = {
    {"MARKER", FLAG_MARKER},   {"IB_LIST", 0x4}, {"CTX_SWITCH", 0x8}, {"EOF", FLAG_END_OF_FRAME}, {"SYNC", FLAG_SYNC},
    {"PWR_CONSTRAINT", 0x800}, {NULL},
};

enum { CONTEXT, TIMESTAMP, PRIORITY, FLAGS };
enum { QUEUED_DEPTH = FLAGS + 1 };
enum { SYNC_TICKS = PRIORITY + 1 };
enum { SUBMITTED_TICKS = FLAGS + 1, SUBMITTED_SECS, SUBMITTED_USECS, SUBMITTED_RING };
enum { RETIRED_START = FLAGS + 1, RETIRED_END, RETIRED_RING };
enum { ISSUED_RESULT = PRIORITY };

static const struct event_field queued_fields[] = {
    [CONTEXT] = {"id", FIELD_INT, 1},          [TIMESTAMP] = {"timestamp", FIELD_INT, 2},
    [PRIORITY] = {"prio", FIELD_INT, 5},       [FLAGS] = {"flags", FIELD_INT, 4, flag_words},
    [QUEUED_DEPTH] = {"queued", FIELD_INT, 3},
};

static const struct event_field sync_fields[] = {
    [CONTEXT] = {"id", FIELD_INT, 1},
    [TIMESTAMP] = {"timestamp", FIELD_INT, 2},
    [PRIORITY] = {"prio", FIELD_INT, 4},
    [SYNC_TICKS] = {"ticks", FIELD_INT, 3},
};

static const struct event_field submitted_fields[] = {
    [CONTEXT] = {"id", FIELD_INT, 1},
    [TIMESTAMP] = {"timestamp", FIELD_INT, 2},
    [PRIORITY] = {"prio", FIELD_INT, 8},
    [FLAGS] = {"flags", FIELD_INT, 4, flag_words},
    [SUBMITTED_TICKS] = {"ticks", FIELD_INT, 5},
    [SUBMITTED_SECS] = {"secs", FIELD_INT, 6},
    [SUBMITTED_USECS] = {"usecs", FIELD_INT, 7},
    [SUBMITTED_RING] = {"rb_id", FIELD_INT, 9},
    {"inflight", FIELD_UNUSED, 3},
    {"rptr", FIELD_UNUSED, 10},
    {"wptr", FIELD_UNUSED, 11},
    {"q_inflight", FIELD_UNUSED, 12},
    {"dispatch_queue", FIELD_UNUSED, 13},
};

static const struct event_field retired_fields[] = {
    [CONTEXT] = {"id", FIELD_INT, 1},
    [TIMESTAMP] = {"timestamp", FIELD_INT, 2},
    [PRIORITY] = {"prio", FIELD_INT, 8},
    [FLAGS] = {"flags", FIELD_INT, 5, flag_words},
    [RETIRED_START] = {"start", FIELD_INT, 6},
    [RETIRED_END] = {"retire", FIELD_INT, 7},
    [RETIRED_RING] = {"rb_id", FIELD_INT, 9},
    {"inflight", FIELD_UNUSED, 3},
    {"recovery", FIELD_UNUSED, 4},
    {"rptr", FIELD_UNUSED, 10},
    {"wptr", FIELD_UNUSED, 11},
    {"q_inflight", FIELD_UNUSED, 12},
    {"fault_recovery", FIELD_UNUSED, 13},
    {"dispatch_queue", FIELD_UNUSED, 14},
    {"submitted_to_rb", FIELD_UNUSED, 15},
    {"retired_on_gmu", FIELD_UNUSED, 16},
    {"active", FIELD_UNUSED, 17},
};

static const struct event_field issued_fields[] = {
    [CONTEXT] = {"drawctxt_id", FIELD_INT},
    [TIMESTAMP] = {"timestamp", FIELD_INT},
    [ISSUED_RESULT] = {"result", FIELD_INT},
    [FLAGS] = {"flags", FIELD_INT, .words = flag_words},
};

static const struct event_field context_fields[] = {[CONTEXT] = {"id", FIELD_INT}};

/* Each list of patterns runs from the newest kernels to Linux 3.4. The microseconds of `time` are not padded. */
#define KEY_3 "ctx={id} ts={timestamp} "
#define KEY_4 "ctx={id} ctx_prio={prio} ts={timestamp} "
#define SUBMITTED_3 "inflight={inflight} flags={flags} ticks={ticks} time={secs}.{usecs}"
#define SUBMITTED_4 KEY_4 SUBMITTED_3 " rb_id={rb_id} r/w={rptr:x}/{wptr:x}, q_inflight={q_inflight}"
#define RETIRED_3 "inflight={inflight} recovery={recovery} flags={flags} start={start} retire={retire}"
#define RETIRED_4 KEY_4 RETIRED_3 " rb_id={rb_id}, r/w={rptr:x}/{wptr:x}, q_inflight={q_inflight}"
#define RETIRED_5                                                                                                      \
    RETIRED_4 ", dq_id={dispatch_queue}, submitted_to_rb={submitted_to_rb} retired_on_gmu={retired_on_gmu}"

static const struct event_type queued = {
    "kgsl", "adreno_cmdbatch_queued", 534, EVENT_FIELDS(queued_fields),
    EVENT_PATTERNS(KEY_4 "queued={queued} flags={flags}", KEY_3 "queued={queued} flags={flags}")};
static const struct event_type synced = {"kgsl", "adreno_cmdbatch_sync", 536, EVENT_FIELDS(sync_fields),
                                         EVENT_PATTERNS(KEY_4 "ticks={ticks}")};
static const struct event_type submitted = {
    "kgsl", "adreno_cmdbatch_submitted", 535, EVENT_FIELDS(submitted_fields),
    EVENT_PATTERNS(SUBMITTED_4 " dq_id={dispatch_queue}", SUBMITTED_4, KEY_4 SUBMITTED_3, KEY_3 SUBMITTED_3,
                   KEY_3 "inflight={inflight} flags={flags}", KEY_3 "inflight={inflight}")};
static const struct event_type retired = {"kgsl", "adreno_cmdbatch_retired", 537, EVENT_FIELDS(retired_fields),
                                          EVENT_PATTERNS(RETIRED_5 " active={active}", RETIRED_5, RETIRED_4,
                                                         KEY_4 RETIRED_3, KEY_3 RETIRED_3,
                                                         KEY_3 "inflight={inflight} recovery={recovery} flags={flags}",
                                                         KEY_3 "inflight={inflight} recovery={recovery}")};
static const struct event_type issued = {
    "kgsl", "kgsl_issueibcmds", EVENT_FIELDS(issued_fields),
    EVENT_PATTERNS(("d_name={device_name} ctx={drawctxt_id} ib={ibdesc_addr} numibs={numibs} ts={timestamp} "
                    "flags={flags} result={result} type={drawctxt_type}"))};
static const struct event_type context_created = {
    "kgsl", "kgsl_context_create", EVENT_FIELDS(context_fields),
    EVENT_PATTERNS("d_name={device_name} ctx={id} flags={flags} priority={priority} type={type}",
                   "d_name={device_name} ctx={id} flags={flags}")};

static uint32_t engine_of(struct kgsl *kgsl, const struct kgsl_batch *batch)
{
    uint32_t *index = batch->is_lpac ? &kgsl->lpac_engine : &kgsl->engine;
    if (*index == NO_ID) {
        struct store *store = kgsl->gpus->machine->store;
        struct gpu_engine engine = {gpu_by_number(kgsl->gpus, 0),
                                    store_intern(store, batch->is_lpac ? "kgsl-lpac" : "kgsl-3d0"),
                                    .driver = store_intern(store, "kgsl")};
        *index = gpu_engine_get(kgsl->gpus, &engine);
    }
    return *index;
}

static struct kgsl_context new_context(uint32_t generation)
{
    return (struct kgsl_context){generation, NO_ID, NO_ID, NO_ID, NO_ID, .known_since_ts = CELL_NULL};
}

struct kgsl_context *kgsl_context(struct kgsl *kgsl, uint32_t id)
{
    uint32_t index = map_get(&kgsl->context_by_id, id, 0);
    if (index != MAP_MISSING)
        return &kgsl->contexts.items[index];
    map_put(&kgsl->context_by_id, id, 0, (uint32_t)kgsl->contexts.count);
    vector_push(&kgsl->contexts, new_context(0));
    return vector_last(&kgsl->contexts);
}

uint32_t kgsl_find_batch(struct kgsl *kgsl, uint32_t context, uint32_t timestamp)
{
    return map_get(&kgsl->batch_by_key, (uint64_t)kgsl_context(kgsl, context)->generation << 32 | context, timestamp);
}

static struct kgsl_context *context_of(struct kgsl *kgsl, const struct kernel_event *event)
{
    return kgsl_context(kgsl, (uint32_t)event_u64(event, CONTEXT));
}

static void on_context_created(void *kgsl, const struct kernel_event *event)
{
    struct kgsl_context *context = context_of(kgsl, event);
    *context = new_context(context->generation + 1);
}

/* Whether the event's timestamp is no later than that of a batch, which may be NO_ID. Timestamps wrap. */
static bool goes_back(const struct kgsl *kgsl, const struct kernel_event *event, uint32_t batch)
{
    return batch != NO_ID &&
           (int32_t)((uint32_t)event_u64(event, TIMESTAMP) - kgsl->batches.items[batch].timestamp) <= 0;
}

static struct kgsl_batch *add_batch(struct kgsl *kgsl, const struct kernel_event *event)
{
    uint32_t id = (uint32_t)event_u64(event, CONTEXT), timestamp = (uint32_t)event_u64(event, TIMESTAMP);
    uint32_t index = (uint32_t)kgsl->batches.count;
    struct kgsl_context *context = kgsl_context(kgsl, id);
    bool is_marker = event_u64(event, FLAGS) & FLAG_MARKER;
    context->last_work = is_marker ? context->last_work : index;
    map_put(&kgsl->batch_by_key, (uint64_t)context->generation << 32 | id, timestamp, index);
    vector_push(&kgsl->batches, (struct kgsl_batch){
                                    .queued_ts = CELL_NULL,
                                    .retired_ts = CELL_NULL,
                                    .priority = CELL_NULL,
                                    .submitted_ts = CELL_NULL,
                                    .known_since_ts = CELL_NULL,
                                    .context = id,
                                    .timestamp = timestamp,
                                    .job = NO_ID,
                                    .utid = NO_ID,
                                    .file = kgsl->gpus->machine->file,
                                    .work = context->last_work,
                                    .gate = NO_ID,
                                    .is_marker = is_marker,
                                    .is_lpac = context->is_lpac,
                                });
    return vector_last(&kgsl->batches);
}

/* The batch of an event that comes after `queued`. A context that goes back over what it has retired is a new one. */
static struct kgsl_batch *get_batch(struct kgsl *kgsl, const struct kernel_event *event)
{
    uint32_t last = context_of(kgsl, event)->last_retired;
    uint32_t index = kgsl_find_batch(kgsl, (uint32_t)event_u64(event, CONTEXT), (uint32_t)event_u64(event, TIMESTAMP));
    bool is_over = index != NO_ID && kgsl->batches.items[index].retired_ts != CELL_NULL;
    if (is_over || (goes_back(kgsl, event, last) && event->ts - kgsl->batches.items[last].retired_ts > DISORDER_NS)) {
        on_context_created(kgsl, event);
        index = NO_ID;
    }
    return index != NO_ID ? &kgsl->batches.items[index] : add_batch(kgsl, event);
}

static struct gpu_job *get_job(struct kgsl *kgsl, struct kgsl_batch *batch)
{
    if (batch->job == NO_ID)
        batch->job = gpu_job_index(kgsl->gpus, gpu_job_add(kgsl->gpus, engine_of(kgsl, batch)));
    return &kgsl->gpus->jobs.items[batch->job];
}

static void note_details(struct kgsl_batch *batch, const struct kernel_event *event)
{
    batch->ends_frame |= (event_u64(event, FLAGS) & FLAG_END_OF_FRAME) != 0;
    if (event_has(event, PRIORITY))
        batch->priority = event_int(event, PRIORITY);
}

/* A context keeps its ring buffer for life. */
static void note_ring(struct kgsl *kgsl, struct kgsl_batch *batch, int64_t ring)
{
    batch->is_lpac = kgsl_context(kgsl, batch->context)->is_lpac = ring == LPAC_RING;
}

/* Only this event runs in the thread that the batch belongs to. */
static void on_queued(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    struct kgsl_context *context = context_of(kgsl, event);
    uint32_t depth = (uint32_t)event_u64(event, QUEUED_DEPTH);
    bool is_sync_object = event_u64(event, TIMESTAMP) == 0 || event_u64(event, FLAGS) & FLAG_SYNC;
    if (!is_sync_object &&
        (goes_back(kgsl, event, context->last_queued) || goes_back(kgsl, event, context->last_retired)))
        on_context_created(kgsl, event);
    context->entries++;
    if (depth <= 1)
        context->known_since_ts = event->ts;
    if (is_sync_object) {
        kgsl_syncs_queue_object(kgsl, context);
        return;
    }
    context->last_queued = (uint32_t)kgsl->batches.count;
    struct kgsl_batch *batch = add_batch(kgsl, event);
    batch->queued_ts = event->ts;
    batch->utid = event->utid;
    batch->known_since_ts = context->known_since_ts;
    note_details(batch, event);
    kgsl_syncs_queue_batch(kgsl, context, batch, depth);
}

static void submit(struct kgsl *kgsl, struct kgsl_batch *batch, const struct kernel_event *event)
{
    struct kgsl_context *context = context_of(kgsl, event);
    context->known_since_ts = max_i64(context->known_since_ts, batch->queued_ts);
    kgsl_syncs_submit(kgsl, batch, event->ts);
    if (batch->is_marker)
        return;
    struct gpu_job *job = get_job(kgsl, batch);
    if (job->submit_ts == CELL_NULL)
        job->submit_ts = event->ts;
}

/* After a fault, the batches in flight are submitted again. At any other time that is a new use of the key. */
static struct kgsl_batch *get_batch_to_submit(struct kgsl *kgsl, const struct kernel_event *event)
{
    struct kgsl_batch *batch = get_batch(kgsl, event);
    if (batch->submitted_ts == CELL_NULL || batch->faults != kgsl->faults)
        return batch;
    on_context_created(kgsl, event);
    return add_batch(kgsl, event);
}

/* Despite its name, this is logged as the ring is written, just before `submitted`. */
static void on_issued(void *kgsl, const struct kernel_event *event)
{
    if (event_int(event, ISSUED_RESULT) == 0)
        submit(kgsl, get_batch_to_submit(kgsl, event), event);
}

static void on_sync(void *state, const struct kernel_event *event)
{
    kgsl_clock_synced(&((struct kgsl *)state)->clock, event->ts, event_u64(event, SYNC_TICKS));
}

static void on_submitted(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    struct kgsl_batch *batch = get_batch_to_submit(kgsl, event);
    batch->submitted_ts = event->ts;
    batch->submitted_ticks = event_u64(event, SUBMITTED_TICKS);
    batch->submitted_cpu_us = event_u64(event, SUBMITTED_SECS) * 1000000 + event_u64(event, SUBMITTED_USECS);
    batch->faults = kgsl->faults;
    batch->has_hung = false;
    note_details(batch, event);
    note_ring(kgsl, batch, event_int(event, SUBMITTED_RING));
    submit(kgsl, batch, event);
    kgsl_clock_submitted(&kgsl->clock, batch);
}

static void on_retired(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    struct kgsl_batch *batch = get_batch(kgsl, event);
    batch->retired_ts = event->ts;
    batch->start_ticks = event_u64(event, RETIRED_START);
    batch->retire_ticks = event_u64(event, RETIRED_END);
    note_details(batch, event);
    note_ring(kgsl, batch, event_int(event, RETIRED_RING));
    if (batch->is_marker || (batch->job == NO_ID && !batch->start_ticks && !batch->retire_ticks))
        return;
    struct gpu_job *job = get_job(kgsl, batch);
    gpu_job_signal(kgsl->gpus, job, event);
    job->retired_together = kgsl->last_retired_ts != CELL_NULL && event->ts - kgsl->last_retired_ts < TOGETHER_NS;
    kgsl->last_retired_ts = event->ts;
    context_of(kgsl, event)->last_retired = (uint32_t)(batch - kgsl->batches.items);
    kgsl_clock_retired(&kgsl->clock, batch);
}

/* A batch that was not seen on the GPU is work that never got there, or whose events are missing, or else a bind. */
static void settle_unsubmitted(struct kgsl *kgsl, struct kgsl_batch *batch)
{
    if (batch->retired_ts != CELL_NULL && kgsl->clock.readings > 0)
        return;
    if (batch->queued_ts != CELL_NULL)
        get_job(kgsl, batch)->signal_ts = batch->retired_ts;
    else
        gpu_stray_end(kgsl->gpus, engine_of(kgsl, batch), batch->retired_ts);
}

static void finish(void *state)
{
    struct kgsl *kgsl = state;
    vector_each(batch, &kgsl->batches) {
        if (batch->job == NO_ID && !batch->is_marker)
            settle_unsubmitted(kgsl, batch);
        if (batch->job == NO_ID)
            continue;
        struct gpu_job *job = get_job(kgsl, batch);
        job->engine = engine_of(kgsl, batch);
        job->context = batch->context;
        job->seqno = batch->timestamp;
        job->priority = batch->priority;
        job->queued_ts = batch->queued_ts;
        job->utid = batch->utid;
        job->file = batch->file;
        job->ends_frame = batch->ends_frame;
    }
    kgsl_clock_finish(kgsl);
    kgsl_syncs_finish(kgsl);
    kgsl_waits_finish(kgsl);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&queued, on_queued},       {&issued, on_issued},   {&synced, on_sync},
        {&submitted, on_submitted}, {&retired, on_retired}, {&context_created, on_context_created},
    };
    struct kgsl *kgsl = state;
    *kgsl = (struct kgsl){.gpus = gpus, .engine = NO_ID, .lpac_engine = NO_ID, .last_retired_ts = CELL_NULL};
    machine_subscribe(gpus->machine, events, COUNT_OF(events), kgsl);
    kgsl_syncs_start(kgsl);
    kgsl_waits_start(kgsl);
    kgsl_faults_start(kgsl);
}

static void release(void *state)
{
    struct kgsl *kgsl = state;
    vector_free(&kgsl->batches);
    vector_free(&kgsl->contexts);
    vector_free(&kgsl->gates);
    vector_free(&kgsl->syncpoints);
    vector_free(&kgsl->waits);
    vector_free(&kgsl->open_waits);
    map_free(&kgsl->batch_by_key);
    map_free(&kgsl->context_by_id);
    map_free(&kgsl->first_open_syncpoint);
    map_free(&kgsl->last_open_syncpoint);
    kgsl_clock_free(&kgsl->clock);
}

const struct gpu_driver kgsl_driver = {sizeof(struct kgsl), start, finish, release};
