/*
 * Intel's xe. Every queue has a scheduler of its own, and the GuC firmware decides which runs, unseen. A submitter logs
 * xe_hw_fence_create, xe_sched_job_exec and the scheduler's queueing in a row; xe_sched_job_run follows the scheduler's
 * run. The key is the hardware fence's address with its seqno: every queue's seqnos begin alike, and addresses are
 * reused. xe_hw_fence_try_signal is a mere poll. The driver has no event for its frequency.
 */

#include "gpu/counters.h"
#include "gpu/drivers/drm_sched.h"
#include "gpu/incidents.h"

#include <stdio.h>

/* With this error, a long-running queue's job is ended as soon as it is run, though it goes on. */
enum { ERROR_LONG_RUNNING = -95 };
enum { GUC_STATE_KILLED = 1 << 7 };

struct hardware_fence {
    int64_t ts;
    uint64_t address, context;
    uint32_t seqno;
};

struct xe_job {
    uint64_t context; /* of its hardware fence, which is the queue's for life; 0 if unknown */
    uint32_t job, queue;
    bool is_long_running;
};

/* An incident on the queue of this job, whose engine is settled only at the finish. */
struct queue_incident {
    uint32_t incident, job;
};

struct xe {
    struct gpus *gpus;
    struct sched_jobs *sched;
    string_id name;
    VECTOR(struct xe_job) jobs;
    VECTOR(struct hardware_fence) new_fences; /* by thread_slot() */
    VECTOR(struct hardware_fence) stray_ends;
    VECTOR(struct queue_incident) queue_incidents;
    struct map by_fence;     /* indexes in `jobs`, until they are freed */
    struct map last_started; /* indexes in `jobs`, by GPU and queue */
};

/* Until Linux 6.11 no event names the device. */
enum { DEVICE, FENCE, SEQNO, GUC_ID, GT, LRC_SEQNO, ERROR, GUC_STATE };
enum { FENCE_CONTEXT = SEQNO + 1 };
enum { QUEUE_GUC_ID = DEVICE + 1, QUEUE_GT };

static const struct event_field job_fields[] = {
    [DEVICE] = {"dev", FIELD_NAME}, [FENCE] = {"fence", FIELD_POINTER},
    [SEQNO] = {"seqno", FIELD_INT}, [GUC_ID] = {"guc_id", FIELD_INT},
    [GT] = {"gt_id", FIELD_INT},    [LRC_SEQNO] = {"lrc_seqno", FIELD_INT},
    [ERROR] = {"error", FIELD_INT}, [GUC_STATE] = {"guc_state", FIELD_INT},
    {"batch_addr", FIELD_UNUSED},   {"flags", FIELD_UNUSED},
};

#define JOB_TAIL "guc_id={guc_id}, batch_addr={batch_addr}, guc_state={guc_state}, flags={flags}, error={error}"

static const char *const job_patterns[] = {
    ("dev={dev}, fence={fence}, seqno={seqno}, lrc_seqno={lrc_seqno}, gt={gt_id}, " JOB_TAIL),
    ("dev={dev}, fence={fence}, seqno={seqno}, lrc_seqno={lrc_seqno}, " JOB_TAIL),
    ("fence={fence}, seqno={seqno}, lrc_seqno={lrc_seqno}, " JOB_TAIL),
    ("fence={fence}, seqno={seqno}, " JOB_TAIL),
    NULL,
};

static const struct event_field fence_fields[] = {
    [DEVICE] = {"dev", FIELD_NAME},
    [FENCE] = {"fence", FIELD_POINTER},
    [SEQNO] = {"seqno", FIELD_INT},
    [FENCE_CONTEXT] = {"ctx", FIELD_INT},
};

static const char *const fence_patterns[] = {"dev={dev}, ctx={ctx}, fence={fence}, seqno={seqno}",
                                             "ctx={ctx}, fence={fence}, seqno={seqno}", NULL};

static const struct event_field queue_fields[] = {
    [DEVICE] = {"dev", FIELD_NAME},
    [QUEUE_GUC_ID] = {"guc_id", FIELD_INT},
    [QUEUE_GT] = {"gt_id", FIELD_INT},
};

#define QUEUE_TAIL                                                                                                     \
    "{class}:{logical_mask}, gt={gt_id}, width={width}, guc_id={guc_id}, guc_state={guc_state}, flags={flags}"
#define VMA_TAIL "asid={asid}, start={start}, end={end}, userptr={ptr}"

static const struct event_field device_fields[] = {[DEVICE] = {"dev", FIELD_NAME}};
static const struct event_field vma_fields[] = {[DEVICE] = {"dev", FIELD_NAME}, {"ptr", FIELD_INT}};
static const char *const queue_patterns[] = {("dev={dev}, " QUEUE_TAIL), QUEUE_TAIL, NULL};
static const char *const vma_patterns[] = {("dev={dev}, vma={vma}, vm={vm}, " VMA_TAIL),
                                           ("dev={dev}, vma={vma}, " VMA_TAIL), ("vma={vma}, " VMA_TAIL), NULL};
static const char *const power_patterns[] = {"dev={dev} caller_function={caller}", NULL};

static const struct event_type
    job_exec = {"xe", "xe_sched_job_exec", EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_run = {"xe", "xe_sched_job_run", EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_free = {"xe", "xe_sched_job_free", EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_error = {"xe", "xe_sched_job_set_error", EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_timedout = {"xe", "xe_sched_job_timedout", EVENT_FIELDS(job_fields), .patterns = job_patterns},
    fence_create = {"xe", "xe_hw_fence_create", EVENT_FIELDS(fence_fields), .patterns = fence_patterns},
    fence_signal = {"xe", "xe_hw_fence_signal", EVENT_FIELDS(fence_fields), .patterns = fence_patterns},
    queue_reset = {"xe", "xe_exec_queue_reset", EVENT_FIELDS(queue_fields), .patterns = queue_patterns},
    memory_error = {"xe", "xe_exec_queue_memory_cat_error", EVENT_FIELDS(queue_fields), .patterns = queue_patterns},
    vma_pagefault = {"xe", "xe_vma_pagefault", EVENT_FIELDS(vma_fields), .patterns = vma_patterns},
    vma_evict = {"xe", "xe_vma_evict", EVENT_FIELDS(vma_fields), .patterns = vma_patterns},
    runtime_suspend = {"xe", "xe_pm_runtime_suspend", EVENT_FIELDS(device_fields), .patterns = power_patterns},
    runtime_resume = {"xe", "xe_pm_runtime_resume", EVENT_FIELDS(device_fields), .patterns = power_patterns},
    system_suspend = {"xe", "xe_pm_suspend", EVENT_FIELDS(device_fields), .patterns = power_patterns},
    system_resume = {"xe", "xe_pm_resume", EVENT_FIELDS(device_fields), .patterns = power_patterns};

static uint32_t gpu_of(const struct xe *xe, const struct kernel_event *event)
{
    return event_has(event, DEVICE) ? gpu_by_device(xe->gpus, event_name(event, DEVICE)) : gpu_by_number(xe->gpus, 0);
}

/* GuC ids count per GT, which older job events leave out. */
static uint32_t queue_key(uint64_t gt, uint64_t guc_id)
{
    return (uint32_t)(uint8_t)gt << 16 | (uint16_t)guc_id;
}

/* A parallel queue's job has a chain of hardware fences, whose own seqno is not theirs. */
static uint32_t job_seqno(const struct kernel_event *event)
{
    return (uint32_t)event_u64(event, event_has(event, LRC_SEQNO) ? LRC_SEQNO : SEQNO);
}

/* The queue stands in for an address that is hidden. */
static uint64_t job_address(const struct kernel_event *event)
{
    uint64_t address = event_u64(event, FENCE);
    return address ? address : queue_key(event_u64(event, GT), event_u64(event, GUC_ID));
}

static struct xe_job *find(const struct xe *xe, uint64_t address, uint32_t seqno)
{
    uint32_t index = map_get(&xe->by_fence, address, seqno);
    return index == MAP_MISSING ? NULL : &xe->jobs.items[index];
}

static struct xe_job *find_logged(const struct xe *xe, const struct kernel_event *event)
{
    struct xe_job *own = find(xe, job_address(event), job_seqno(event));
    return own && own->queue == queue_key(event_u64(event, GT), event_u64(event, GUC_ID)) ? own : NULL;
}

static struct gpu_job *job_of(const struct xe *xe, const struct xe_job *own)
{
    return own ? &xe->gpus->jobs.items[own->job] : NULL;
}

static struct gpu_job *advance(const struct xe *xe, struct gpu_job *job, enum sched_stage stage,
                               const struct kernel_event *event)
{
    struct sched_names names = {.driver = xe->name, .device = event_name(event, DEVICE)};
    job = sched_jobs_advance(xe->sched, job, stage, &names, event);
    if (job->context == CELL_NULL)
        job->seqno = job_seqno(event);
    return job;
}

static struct xe_job *add(struct xe *xe, const struct gpu_job *job, const struct kernel_event *event)
{
    map_put(&xe->by_fence, job_address(event), job_seqno(event), (uint32_t)xe->jobs.count);
    vector_push(&xe->jobs, (struct xe_job){.job = gpu_job_index(xe->gpus, job),
                                           .queue = queue_key(event_u64(event, GT), event_u64(event, GUC_ID))});
    return vector_last(&xe->jobs);
}

static struct hardware_fence read_fence(const struct kernel_event *event)
{
    return (struct hardware_fence){event->ts, event_u64(event, FENCE), event_u64(event, FENCE_CONTEXT),
                                   (uint32_t)event_u64(event, SEQNO)};
}

static void on_fence_create(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    *vector_at(&xe->new_fences, thread_slot(xe->gpus->machine, event->utid)) = read_fence(event);
}

static void on_exec(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    const struct gpu_job *job = advance(xe, NULL, STAGE_DRIVER_QUEUED, event);
    struct xe_job *own = add(xe, job, event);
    struct hardware_fence *made = vector_at(&xe->new_fences, thread_slot(xe->gpus->machine, event->utid));
    if (made->context && made->address == event_u64(event, FENCE) && made->seqno == job_seqno(event)) {
        own->context = made->context;
        gpu_fence_attach(xe->gpus, made->context, made->seqno, job);
    }
    made->context = 0;
}

static void on_run(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    struct xe_job *own = find_logged(xe, event);
    if (own && gpu_job_signalled(job_of(xe, own)))
        own = NULL;
    struct gpu_job *job = sched_jobs_join_run(xe->sched, job_of(xe, own), xe->name, event);
    job = advance(xe, job, STAGE_DRIVER_RUN, event);
    if (!own)
        own = add(xe, job, event);
    own->job = gpu_job_index(xe->gpus, job);
    if (own->context)
        xe->gpus->fences.items[gpu_fence_get(xe->gpus, own->context, job_seqno(event))].job = own->job;
    map_put(&xe->last_started, gpu_of(xe, event), own->queue, (uint32_t)(own - xe->jobs.items));
}

static void on_fence_signal(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    struct hardware_fence fence = read_fence(event);
    uint32_t known = gpu_fence_find(xe->gpus, fence.context, fence.seqno);
    if (known != NO_ID)
        gpu_fence_signal(xe->gpus, known, event);
    if (gpu_fence_job(xe->gpus, fence.context, fence.seqno))
        return;
    struct xe_job *own = fence.address ? find(xe, fence.address, fence.seqno) : NULL;
    if (own && !own->context) {
        own->context = fence.context;
        gpu_job_signal_unkeyed(xe->gpus, job_of(xe, own), event);
    } else if (!xe->sched->logs_jobs) {
        vector_push(&xe->stray_ends, fence);
    }
}

static void on_free(void *state, const struct kernel_event *event)
{
    map_remove(&((struct xe *)state)->by_fence, job_address(event), job_seqno(event));
}

static void on_error(void *xe, const struct kernel_event *event)
{
    struct xe_job *own = find_logged(xe, event);
    if (own && (int32_t)event_int(event, ERROR) == ERROR_LONG_RUNNING)
        own->is_long_running = true;
}

static struct gpu_incident *add_incident(const struct xe *xe, enum incident_kind kind, const struct kernel_event *event)
{
    struct gpu_incident *incident = gpu_incident_add(xe->gpus, kind, gpu_of(xe, event), event->name, event);
    incident->driver = event_has(event, DEVICE) ? STRING_NONE : xe->name;
    return incident;
}

/* The timeout handler also clears away the jobs of a queue that was closed, as when its process is killed. */
static void on_timedout(void *xe, const struct kernel_event *event)
{
    if (event_u64(event, GUC_STATE) & GUC_STATE_KILLED)
        return;
    const struct xe_job *own = find_logged(xe, event);
    add_incident(xe, INCIDENT_HANG, event)->job = own ? own->job : NO_ID;
}

static void add_queue_incident(struct xe *xe, enum incident_kind kind, const struct kernel_event *event)
{
    uint32_t ugpu = gpu_of(xe, event);
    uint64_t guc_id = event_u64(event, QUEUE_GUC_ID);
    uint32_t last = map_get(&xe->last_started, ugpu, queue_key(event_u64(event, QUEUE_GT), guc_id));
    if (last == MAP_MISSING)
        last = map_get(&xe->last_started, ugpu, queue_key(0, guc_id));
    if (last != MAP_MISSING)
        vector_push(&xe->queue_incidents,
                    (struct queue_incident){(uint32_t)xe->gpus->incidents.count, xe->jobs.items[last].job});
    add_incident(xe, kind, event);
}

static void on_queue_reset(void *xe, const struct kernel_event *event)
{
    add_queue_incident(xe, INCIDENT_RESET, event);
}

static void on_memory_error(void *xe, const struct kernel_event *event)
{
    add_queue_incident(xe, INCIDENT_PAGE_FAULT, event);
}

static void on_pagefault(void *xe, const struct kernel_event *event)
{
    add_incident(xe, INCIDENT_PAGE_FAULT, event);
}

static void on_evict(void *xe, const struct kernel_event *event)
{
    add_incident(xe, INCIDENT_EVICTION, event);
}

static void on_suspend(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    gpu_count_power(xe->gpus, gpu_number_of(xe->gpus, gpu_of(xe, event)), event->ts, false);
}

static void on_resume(void *state, const struct kernel_event *event)
{
    struct xe *xe = state;
    gpu_count_power(xe->gpus, gpu_number_of(xe->gpus, gpu_of(xe, event)), event->ts, true);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&fence_create, on_fence_create},
        {&job_exec, on_exec},
        {&job_run, on_run},
        {&fence_signal, on_fence_signal},
        {&job_free, on_free},
        {&job_error, on_error},
        {&job_timedout, on_timedout},
        {&queue_reset, on_queue_reset},
        {&memory_error, on_memory_error},
        {&vma_pagefault, on_pagefault},
        {&vma_evict, on_evict},
        {&runtime_suspend, on_suspend, PER_FILE},
        {&runtime_resume, on_resume, PER_FILE},
        {&system_suspend, on_suspend, PER_FILE},
        {&system_resume, on_resume, PER_FILE},
    };
    struct xe *xe = state;
    *xe = (struct xe){gpus, drm_sched_jobs(gpus), store_intern(gpus->machine->store, "xe")};
    machine_subscribe(gpus->machine, events, COUNT_OF(events), xe);
}

/* Only the scheduler's events name a queue. Without them it is called by its GuC id, and told by its context. */
static uint32_t nameless_queue(const struct xe *xe, const struct xe_job *own, uint32_t ugpu)
{
    char name[16];
    snprintf(name, sizeof name, "guc%u", own->queue & UINT16_MAX);
    struct gpu_engine engine = {ugpu, store_intern(xe->gpus->machine->store, name),
                                own->context ? (uint32_t)own->context : own->queue, .kind = ENGINE_QUEUE};
    return gpu_engine_get(xe->gpus, &engine);
}

/* Fills `by_context` with each hardware context's engine. */
static void place_nameless_jobs(struct xe *xe, struct map *by_context)
{
    struct map by_queue = {0};
    vector_each(own, &xe->jobs) {
        struct gpu_job *job = job_of(xe, own);
        uint32_t ugpu = xe->gpus->engines.items[job->engine].ugpu;
        if (!sched_jobs_record(xe->sched, job)->ring) {
            uint32_t engine =
                own->context ? map_get(by_context, own->context, 0) : map_get(&by_queue, ugpu, own->queue);
            job->engine = engine != MAP_MISSING ? engine : nameless_queue(xe, own, ugpu);
        }
        map_put(&by_queue, ugpu, own->queue, job->engine);
        map_put(by_context, own->context, 0, job->engine);
    }
    map_free(&by_queue);
}

static void finish(void *state)
{
    struct xe *xe = state;
    struct map by_context = {0};
    place_nameless_jobs(xe, &by_context);
    vector_each(end, &xe->stray_ends) {
        uint32_t engine = map_get(&by_context, end->context, 0);
        if (engine != MAP_MISSING)
            gpu_stray_end(xe->gpus, engine, end->ts);
    }
    map_free(&by_context);
    vector_each(own, &xe->jobs) {
        if (own->is_long_running)
            job_of(xe, own)->signal_ts = job_of(xe, own)->unkeyed_signal_ts = CELL_NULL;
    }
    vector_each(link, &xe->queue_incidents)
        xe->gpus->incidents.items[link->incident].engine = xe->gpus->jobs.items[link->job].engine;
}

static void release(void *state)
{
    struct xe *xe = state;
    vector_free(&xe->jobs);
    vector_free(&xe->new_fences);
    vector_free(&xe->stray_ends);
    vector_free(&xe->queue_incidents);
    map_free(&xe->by_fence);
    map_free(&xe->last_started);
}

const struct gpu_driver xe_driver = {sizeof(struct xe), start, finish, release};
