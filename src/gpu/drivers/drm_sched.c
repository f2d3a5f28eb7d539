/*
 * The DRM scheduler, which most drivers use. It logs a job when the submitter queues it, when it goes to the hardware
 * and when that has finished.
 *
 *   until Linux 6.16                                        since 6.17
 *   drm_sched_job, drm_run_job, drm_sched_process_job       drm_sched_job_queue, _run, _done
 *   the key is the address of the finished fence            the key is that fence's context and seqno
 *   drm_sched_job_wait_dep                                  drm_sched_job_add_dep, _unschedulable
 *
 * A job has two fences with one seqno. The finished one has context C. The scheduled one has C - 1, and signals when
 * the job goes to the hardware: it is no end. Until 4.15 the scheduler was part of amdgpu, and called amd_sched.
 */

#include "gpu/drivers/drm_sched.h"

#include "gpu/drivers/dma_fence.h"

/* The scheduler's fences that a thread has made since it last queued a job. */
struct new_fences {
    int64_t ts;
    uint32_t context, seqno;
    string_id ring;
    enum { FENCES_NONE, FENCES_HALF, FENCES_PAIR } state;
    bool ambiguous;
};

/* A signal of a fence that is no known job's. Unless `is_end`, it may be a scheduled fence's. */
struct unclaimed {
    int64_t ts;
    uint32_t context;
    bool is_end;
};

struct drm_sched {
    struct sched_jobs jobs;
    struct gpus *gpus;
    string_id fence_driver, old_fence_driver, amdgpu, powervr;
    bool logs_deps, logs_ends;
    VECTOR(struct new_fences) new_fences; /* by thread_slot() */
    VECTOR(struct unclaimed) unclaimed;
};

struct sched_jobs *drm_sched_jobs(const struct gpus *gpus)
{
    return &((struct drm_sched *)gpu_driver_state(gpus, &drm_sched_driver))->jobs;
}

static bool is_our_fence(const struct drm_sched *sched, const struct kernel_event *event)
{
    string_id driver = event_name(event, FENCE_DRIVER);
    return driver == sched->fence_driver || driver == sched->old_fence_driver;
}

static void depend(struct drm_sched *sched, const struct gpu_job *job, uint64_t context, uint64_t seqno,
                   enum dep_kind kind)
{
    if (!job)
        return;
    sched->logs_deps = true;
    const struct gpu_job *scheduled =
        gpu_fence_job(sched->gpus, context, seqno) ? NULL : sched_jobs_by_fence(&sched->jobs, context + 1, seqno);
    uint32_t fence = scheduled ? gpu_fence_attach(sched->gpus, context, seqno, scheduled)
                               : gpu_fence_get(sched->gpus, context, seqno);
    sched->gpus->fences.items[fence].at_submit |= scheduled != NULL;
    gpu_job_depend(sched->gpus, job, fence, kind);
}

/* Until Linux 6.16. */

enum { OLD_ENTITY, OLD_FENCE, OLD_RING, OLD_ID };

static const struct event_field old_job_fields[] = {
    [OLD_ENTITY] = {"entity", FIELD_POINTER, 1},
    [OLD_FENCE] = {"fence", FIELD_POINTER, 2},
    [OLD_RING] = {"name", FIELD_NAME, 6},
    [OLD_ID] = {"id", FIELD_INT, 4},
    {"job_count", FIELD_UNUSED, 5},
    {"hw_job_count", FIELD_UNUSED, 3},
};

static const char *const old_job_patterns[] = {
    "entity={entity}, id={id}, fence={fence}, ring={name}, job count:{job_count}, hw job count:{hw_job_count}",
    "entity={entity}, sched job={sched_job}, fence={fence}, ring={name}, job count:{job_count}, "
    "hw job count:{hw_job_count}",
    NULL,
};

static const struct event_field old_end_fields[] = {{"fence", FIELD_POINTER, 1}};
static const char *const old_end_patterns[] = {"fence={fence} signaled", NULL};

enum { WAIT_DEP_RING, WAIT_DEP_ID, WAIT_DEP_FENCE, WAIT_DEP_CONTEXT, WAIT_DEP_SEQNO };

static const struct event_field wait_dep_fields[] = {
    [WAIT_DEP_RING] = {"name", FIELD_NAME},      [WAIT_DEP_ID] = {"id", FIELD_INT},
    [WAIT_DEP_FENCE] = {"fence", FIELD_POINTER}, [WAIT_DEP_CONTEXT] = {"ctx", FIELD_INT},
    [WAIT_DEP_SEQNO] = {"seqno", FIELD_INT},
};

static const struct event_type
    old_queue = {"gpu_scheduler", "drm_sched_job", 411, EVENT_FIELDS(old_job_fields), .patterns = old_job_patterns},
    old_run = {"gpu_scheduler", "drm_run_job", 412, EVENT_FIELDS(old_job_fields), .patterns = old_job_patterns},
    old_end = {"gpu_scheduler", "drm_sched_process_job", 413, EVENT_FIELDS(old_end_fields),
               .patterns = old_end_patterns},
    amd_queue = {"gpu_sched", "amd_sched_job", EVENT_FIELDS(old_job_fields), .patterns = old_job_patterns},
    amd_end = {"gpu_sched", "amd_sched_process_job", EVENT_FIELDS(old_end_fields), .patterns = old_end_patterns},
    wait_dep = {"gpu_scheduler", "drm_sched_job_wait_dep", EVENT_FIELDS(wait_dep_fields),
                EVENT_PATTERNS("job ring={name}, id={id}, depends fence={fence}, context={ctx}, seq={seqno}")};

static struct gpu_job *log_old(struct drm_sched *sched, enum sched_stage stage, const struct kernel_event *event)
{
    struct sched_names names = {
        .ring = event_name(event, OLD_RING),
        .has_id = event_has(event, OLD_ID),
        .id = event_u64(event, OLD_ID),
        .address = event_u64(event, OLD_FENCE),
        .entity = event_u64(event, OLD_ENTITY),
    };
    return sched_jobs_log(&sched->jobs, stage, &names, event);
}

/*
 * Most drivers make a fence of their own as they run a job, and threads may wait on that one. amdgpu can make several,
 * and the first is then no end. powervr makes its fence before the run, so one that follows is the next job's.
 */
static void on_hardware_fence(struct drm_sched *sched, const struct kernel_event *event)
{
    string_id driver = event_name(event, FENCE_DRIVER);
    const struct gpu_job *job = sched_jobs_just_logged(&sched->jobs, STAGE_RUN, driver, event);
    struct sched_job *record = job ? sched_jobs_record(&sched->jobs, job) : NULL;
    if (!record || record->driver != driver || record->hardware_timeline || driver == sched->amdgpu ||
        driver == sched->powervr)
        return;
    record->hardware_timeline = event_name(event, FENCE_TIMELINE);
    gpu_fence_attach(sched->gpus, event_u64(event, FENCE_CONTEXT), event_u64(event, FENCE_SEQNO), job);
}

/* The submitter makes a job's two fences just before it queues the job. Nothing else here gives their numbers. */
static void on_fence_init(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    if (!is_our_fence(sched, event)) {
        on_hardware_fence(sched, event);
        return;
    }
    struct new_fences *last = vector_at(&sched->new_fences, thread_slot(sched->gpus->machine, event->utid));
    struct new_fences made = {event->ts, (uint32_t)event_u64(event, FENCE_CONTEXT),
                              (uint32_t)event_u64(event, FENCE_SEQNO), event_name(event, FENCE_TIMELINE), FENCES_HALF};
    if (last->state == FENCES_HALF && made.context == last->context + 1 && made.seqno == last->seqno) {
        last->context = made.context;
        last->state = FENCES_PAIR;
        return;
    }
    /* With several jobs made before any is queued, there is no telling which is which. */
    made.ambiguous = last->state != FENCES_NONE;
    *last = made;
}

static void on_old_queue(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    struct gpu_job *job = log_old(sched, STAGE_QUEUED, event);
    struct new_fences *made = vector_at(&sched->new_fences, thread_slot(sched->gpus->machine, event->utid));
    string_id ring = sched_jobs_record(&sched->jobs, job)->ring;
    if (made->state == FENCES_PAIR && !made->ambiguous && (ring == made->ring || ring == STRING_NONE))
        sched_jobs_guess_fence(&sched->jobs, job, made->context, made->seqno, made->ts, event->ts);
    made->state = FENCES_NONE;
}

static void on_old_run(void *sched, const struct kernel_event *event)
{
    log_old(sched, STAGE_RUN, event);
}

static void on_old_end(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    if (!event_has(event, 0)) {
        problems_add(sched->gpus->machine->problems, PROBLEM_GPU_ADDRESS_HIDDEN, 1, event->ts);
        return;
    }
    sched->logs_ends = true;
    struct gpu_job *job = sched_jobs_at(&sched->jobs, event_u64(event, 0));
    map_remove(&sched->jobs.by_address, event_u64(event, 0), 0);
    if (job)
        gpu_job_signal_unkeyed(sched->gpus, job, event);
    else
        gpu_stray_end(sched->gpus, NO_ID, event->ts);
}

/* Logged for each dependency in turn, met or not. The fence is the dependency's, and is given both ways. */
static void on_wait_dep(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    uint64_t context = event_u64(event, WAIT_DEP_CONTEXT), seqno = event_u64(event, WAIT_DEP_SEQNO);
    struct gpu_job *needed = sched_jobs_at(&sched->jobs, event_u64(event, WAIT_DEP_FENCE));
    if (needed)
        sched_jobs_guess_fence(&sched->jobs, needed, context, seqno, max_i64(needed->queued_ts, needed->submit_ts),
                               event->ts);
    depend(sched, sched_jobs_waiting(&sched->jobs, event_name(event, WAIT_DEP_RING), event_u64(event, WAIT_DEP_ID)),
           context, seqno, DEP_LISTED);
}

/* Since Linux 6.17. Every event begins with the job's finished fence. */

enum { CONTEXT, SEQNO };
enum { JOB_RING = SEQNO + 1, JOB_DEVICE };
enum { NEEDS_CONTEXT = SEQNO + 1, NEEDS_SEQNO };

static const struct event_field job_fields[] = {
    [CONTEXT] = {"fence_context", FIELD_INT, 5},
    [SEQNO] = {"fence_seqno", FIELD_INT, 6},
    [JOB_RING] = {"name", FIELD_NAME, 1},
    [JOB_DEVICE] = {"dev", FIELD_NAME, 4},
    {"job_count", FIELD_UNUSED, 2},
    {"hw_job_count", FIELD_UNUSED, 3},
    {"client_id", FIELD_UNUSED, 7},
};

static const char *const job_patterns[] = {
    "dev={dev}, fence={fence_context}:{fence_seqno}, ring={name}, job count:{job_count}, "
    "hw job count:{hw_job_count}, client_id:{client_id}",
    NULL,
};

static const struct event_field done_fields[] = {
    [CONTEXT] = {"fence_context", FIELD_INT, 1},
    [SEQNO] = {"fence_seqno", FIELD_INT, 2},
};

static const struct event_field dep_fields[] = {
    [CONTEXT] = {"fence_context", FIELD_INT, 1},
    [SEQNO] = {"fence_seqno", FIELD_INT, 2},
    [NEEDS_CONTEXT] = {"ctx", FIELD_INT, 3},
    [NEEDS_SEQNO] = {"seqno", FIELD_INT, 4},
};

static const struct event_type
    job_queue = {"gpu_scheduler", "drm_sched_job_queue", 593, EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_run = {"gpu_scheduler", "drm_sched_job_run", 594, EVENT_FIELDS(job_fields), .patterns = job_patterns},
    job_done = {"gpu_scheduler", "drm_sched_job_done", 592, EVENT_FIELDS(done_fields),
                EVENT_PATTERNS("fence={fence_context}:{fence_seqno} signaled")},
    add_dep = {"gpu_scheduler", "drm_sched_job_add_dep", 591, EVENT_FIELDS(dep_fields),
               EVENT_PATTERNS("fence={fence_context}:{fence_seqno} depends on fence={ctx}:{seqno}")},
    unschedulable = {"gpu_scheduler", "drm_sched_job_unschedulable", 595, EVENT_FIELDS(dep_fields),
                     EVENT_PATTERNS("fence={fence_context}:{fence_seqno} depends on unsignalled fence={ctx}:{seqno}")};

static void log_job(struct drm_sched *sched, enum sched_stage stage, const struct kernel_event *event)
{
    struct sched_names names = {
        .device = event_name(event, JOB_DEVICE),
        .ring = event_name(event, JOB_RING),
        .has_fence = true,
        .context = event_u64(event, CONTEXT),
        .seqno = event_u64(event, SEQNO),
    };
    sched_jobs_log(&sched->jobs, stage, &names, event);
}

static struct gpu_job *job_of(const struct drm_sched *sched, const struct kernel_event *event)
{
    return sched_jobs_by_fence(&sched->jobs, event_u64(event, CONTEXT), event_u64(event, SEQNO));
}

static void on_queue(void *sched, const struct kernel_event *event)
{
    log_job(sched, STAGE_QUEUED, event);
}

static void on_run(void *sched, const struct kernel_event *event)
{
    log_job(sched, STAGE_RUN, event);
}

static void on_done(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    sched->logs_ends = true;
    if (!job_of(sched, event))
        vector_push(&sched->unclaimed, (struct unclaimed){event->ts, (uint32_t)event_u64(event, CONTEXT), true});
    uint32_t fence = gpu_fence_get(sched->gpus, event_u64(event, CONTEXT), event_u64(event, SEQNO));
    gpu_fence_signal(sched->gpus, fence, event);
}

static void on_add_dep(void *sched, const struct kernel_event *event)
{
    depend(sched, job_of(sched, event), event_u64(event, NEEDS_CONTEXT), event_u64(event, NEEDS_SEQNO), DEP_LISTED);
}

/* Only for a dependency that blocks, but also for those that the driver adds late. */
static void on_unschedulable(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    sched->gpus->blockers_logged = true;
    depend(sched, job_of(sched, event), event_u64(event, NEEDS_CONTEXT), event_u64(event, NEEDS_SEQNO), DEP_BLOCKING);
}

/* Jobs from before the trace began. */

static void on_fence_signaled(void *state, const struct kernel_event *event)
{
    struct drm_sched *sched = state;
    if (sched->logs_ends || !is_our_fence(sched, event))
        return;
    uint64_t context = event_u64(event, FENCE_CONTEXT), seqno = event_u64(event, FENCE_SEQNO);
    if (!gpu_fence_job(sched->gpus, context, seqno) && !gpu_fence_job(sched->gpus, context + 1, seqno))
        vector_push(&sched->unclaimed, (struct unclaimed){event->ts, (uint32_t)context, false});
}

/* The other jobs of a context show which engine it uses, and that its fences are finished ones. */
static void place_unclaimed_ends(struct drm_sched *sched)
{
    if (sched->unclaimed.count == 0)
        return;
    struct map engines = {0};
    for (size_t i = sched->jobs.jobs.count; i-- > 0;) {
        const struct gpu_job *job = &sched->gpus->jobs.items[i];
        if (sched->jobs.jobs.items[i].stage != STAGE_NONE && job->context != CELL_NULL)
            map_put(&engines, (uint32_t)job->context, 0, job->engine);
    }
    vector_each(signal, &sched->unclaimed) {
        uint32_t engine = map_get(&engines, signal->context, 0);
        if (engine != MAP_MISSING || signal->is_end)
            gpu_stray_end(sched->gpus, engine, signal->ts);
    }
    map_free(&engines);
}

static void on_loss(void *state, const struct kernel_event *notice)
{
    sched_jobs_note_loss(&((struct drm_sched *)state)->jobs, notice);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&old_queue, on_old_queue},
        {&old_run, on_old_run},
        {&old_end, on_old_end},
        {&wait_dep, on_wait_dep},
        {&amd_queue, on_old_queue},
        {&amd_end, on_old_end},
        {&job_queue, on_queue},
        {&job_run, on_run},
        {&job_done, on_done},
        {&add_dep, on_add_dep},
        {&unschedulable, on_unschedulable},
        {&notice_lost, on_loss},
        {&notice_overwritten, on_loss},
    };
    struct drm_sched *sched = state;
    sched->gpus = sched->jobs.gpus = gpus;
    sched->fence_driver = store_intern(gpus->machine->store, "drm_sched");
    sched->old_fence_driver = store_intern(gpus->machine->store, "amd_sched");
    sched->amdgpu = store_intern(gpus->machine->store, "amdgpu");
    sched->powervr = store_intern(gpus->machine->store, "powervr");
    machine_subscribe(gpus->machine, events, COUNT_OF(events), sched);
    dma_fence_subscribe(gpus, FENCE_INIT, on_fence_init, sched);
    dma_fence_subscribe(gpus, FENCE_SIGNALED, on_fence_signaled, sched);
}

static void finish(void *state)
{
    struct drm_sched *sched = state;
    sched_jobs_finish(&sched->jobs);
    place_unclaimed_ends(sched);
    for (size_t i = 0; i < sched->jobs.jobs.count; i++) {
        /* Old kernels, which number their jobs, log a job's dependencies only as its turn comes. */
        const struct sched_job *record = &sched->jobs.jobs.items[i];
        if (record->stage >= (record->has_id ? STAGE_RUN : STAGE_QUEUED))
            sched->gpus->jobs.items[i].deps_logged = sched->logs_deps;
    }
}

static void release(void *state)
{
    struct drm_sched *sched = state;
    sched_jobs_free(&sched->jobs);
    vector_free(&sched->new_fences);
    vector_free(&sched->unclaimed);
}

const struct gpu_driver drm_sched_driver = {sizeof(struct drm_sched), start, finish, release};
