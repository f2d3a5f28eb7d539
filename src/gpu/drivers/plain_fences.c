/*
 * Jobs from fences alone, for a driver whose own events we do not read or the trace lacks. Each timeline is an engine.
 * A fence is queued when it is emitted, or else when it is made, and ends when it is signalled.
 *
 * Most fences must not become jobs: they stand for no GPU work, or for a job that other events log under other
 * numbers. So fences are only noted as they come, and judged when the whole trace is known.
 */

#include "gpu/drivers/dma_fence.h"

enum fence_class {
    NO_WORK,
    /* It may be the hardware fence of a job that is logged anyway, so it counts only in a trace without jobs. */
    WORK_IF_ALONE,
    OWN_WORK,
};

/* GPU drivers that log their jobs in no other way that we read. */
static const char *const own_drivers[] = {"radeon", "qxl", "vmwgfx", "vc4", "host1x", "tegra"};

/* The starts of names of drivers and timelines. */
static const char *const no_work_names[] = {
    "drm_sched", "amd_sched", /* two more fences for each job */
    "mali",      "kgsl",      /* Android's sync points, which mark places between jobs */
    "dma_fence", "dma-fence", "unbound", "stub", "detached", "signaled", /* containers, workers and stand-ins */
    "vgem",      "amdkfd",    "clflush", "sde",  "mdss",     "conn",
};

/* Parts of such names: sw_sync and its kin, displays, cameras and video. */
static const char *const no_work_words[] = {"sync", "crtc", "disp", "decon", "hwc", "present", "cam", "v4l"};

struct timeline {
    string_id driver, name;
    enum fence_class class;
    uint32_t engine; /* NO_ID until it has a job */
};

struct noted_fence {
    int64_t ts;
    uint32_t fence, timeline, context, seqno, utid, file;
    bool is_emitted;
};

/* The signal of a fence that was made before the trace began. */
struct stray_signal {
    int64_t ts;
    uint32_t timeline;
};

struct plain_fences {
    struct gpus *gpus;
    string_id virtio;
    VECTOR(struct timeline) timelines;
    VECTOR(struct noted_fence) noted;
    VECTOR(uint32_t) noted_by_fence; /* an index in `noted`, plus 1 */
    VECTOR(struct stray_signal) strays;
    struct map timeline_by_names, gpu_by_driver, next_by_context;
    int64_t next_gpu_number;
};

static bool is_no_work(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(no_work_names); i++) {
        if (strncasecmp(name, no_work_names[i], strlen(no_work_names[i])) == 0)
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(no_work_words); i++) {
        if (strcasestr(name, no_work_words[i]))
            return true;
    }
    return false;
}

static enum fence_class classify(const struct store *store, string_id driver, string_id timeline)
{
    if (driver == STRING_NONE || timeline == STRING_NONE)
        return NO_WORK;
    const char *name = store_text(store, driver).data;
    if (is_no_work(name) || is_no_work(store_text(store, timeline).data))
        return NO_WORK;
    for (size_t i = 0; i < COUNT_OF(own_drivers); i++) {
        if (strcmp(name, own_drivers[i]) == 0)
            return OWN_WORK;
    }
    return WORK_IF_ALONE;
}

static bool is_work(const struct timeline *timeline, bool is_alone)
{
    return timeline->class == OWN_WORK || (timeline->class == WORK_IF_ALONE && is_alone);
}

/* NO_ID if its fences can be no jobs. */
static uint32_t timeline_of(struct plain_fences *plain, const struct kernel_event *event)
{
    string_id driver = event_name(event, FENCE_DRIVER), name = event_name(event, FENCE_TIMELINE);
    uint32_t index = map_get(&plain->timeline_by_names, driver, name);
    if (index == MAP_MISSING) {
        index = (uint32_t)plain->timelines.count;
        vector_push(&plain->timelines,
                    (struct timeline){driver, name, classify(plain->gpus->machine->store, driver, name), NO_ID});
        map_put(&plain->timeline_by_names, driver, name, index);
    }
    return is_work(&plain->timelines.items[index], plain->gpus->jobs.count == 0) ? index : NO_ID;
}

static struct noted_fence *find_noted(const struct plain_fences *plain, uint32_t fence)
{
    uint32_t place = fence < plain->noted_by_fence.count ? plain->noted_by_fence.items[fence] : 0;
    return place ? &plain->noted.items[place - 1] : NULL;
}

static void note(struct plain_fences *plain, const struct kernel_event *event, bool is_emitted)
{
    struct gpus *gpus = plain->gpus;
    uint32_t timeline = timeline_of(plain, event);
    if (timeline == NO_ID)
        return;
    uint32_t context = (uint32_t)event_u64(event, FENCE_CONTEXT), seqno = (uint32_t)event_u64(event, FENCE_SEQNO);
    uint32_t fence = gpu_fence_get(gpus, context, seqno);
    const struct noted_fence *made = find_noted(plain, fence);
    if (made && (!is_emitted || made->is_emitted || gpus->fences.items[fence].signal_ts != CELL_NULL))
        fence = gpu_fence_renew(gpus, context, seqno);
    struct noted_fence noted = {event->ts,           fence,     timeline, context, seqno, event->utid,
                                gpus->machine->file, is_emitted};
    uint32_t *place = vector_at(&plain->noted_by_fence, fence);
    if (*place == 0)
        *place = (uint32_t)plain->noted.count + 1;
    *vector_at(&plain->noted, *place - 1) = noted;
}

/* virtio-gpu numbers a fence only when it emits it. */
static void on_init(void *state, const struct kernel_event *event)
{
    struct plain_fences *plain = state;
    if (event_name(event, FENCE_DRIVER) != plain->virtio || event_u64(event, FENCE_SEQNO) != 0)
        note(plain, event, false);
}

static void on_emit(void *plain, const struct kernel_event *event)
{
    note(plain, event, true);
}

static void on_signaled(void *state, const struct kernel_event *event)
{
    struct plain_fences *plain = state;
    uint32_t timeline = timeline_of(plain, event);
    if (timeline != NO_ID &&
        !find_noted(plain, gpu_fence_find(plain->gpus, event_u64(event, FENCE_CONTEXT), event_u64(event, FENCE_SEQNO))))
        vector_push(&plain->strays, (struct stray_signal){event->ts, timeline});
}

/* Fences name no device, so each driver has one GPU. */
static uint32_t gpu_of(struct plain_fences *plain, string_id driver)
{
    uint32_t ugpu = map_get(&plain->gpu_by_driver, driver, 0);
    if (ugpu == MAP_MISSING) {
        ugpu = gpu_by_number(plain->gpus, plain->next_gpu_number++);
        map_put(&plain->gpu_by_driver, driver, 0, ugpu);
    }
    return ugpu;
}

static void pass_gpus_with_jobs(struct plain_fences *plain)
{
    vector_each(engine, &plain->gpus->engines) {
        int64_t number = gpu_number_of(plain->gpus, engine->ugpu);
        if (number < UINT32_MAX)
            plain->next_gpu_number = max_i64(plain->next_gpu_number, number + 1);
    }
}

static void add_job(struct plain_fences *plain, const struct noted_fence *noted)
{
    struct gpus *gpus = plain->gpus;
    struct timeline *timeline = &plain->timelines.items[noted->timeline];
    if (timeline->engine == NO_ID)
        timeline->engine = gpu_engine_get(gpus, &(struct gpu_engine){.ugpu = gpu_of(plain, timeline->driver),
                                                                     .name = timeline->name,
                                                                     .driver = timeline->driver,
                                                                     .kind = ENGINE_QUEUE});
    struct gpu_job *job = gpu_job_add(gpus, timeline->engine);
    struct gpu_fence *fence = &gpus->fences.items[noted->fence];
    fence->job = gpu_job_index(gpus, job);
    job->file = noted->file;
    job->utid = noted->utid;
    job->context = noted->context;
    job->seqno = noted->seqno;
    job->queued_ts = job->ts = noted->ts;
    job->submit_ts = noted->is_emitted ? noted->ts : CELL_NULL;
    job->signal_ts = fence->signal_ts >= noted->ts ? fence->signal_ts : CELL_NULL;
}

/* A fence that nobody waits for may be signalled late, but its work ended before that of the next in its context. */
static void correct_late_signals(struct plain_fences *plain, size_t first_job)
{
    struct gpu_job *jobs = plain->gpus->jobs.items;
    for (size_t i = plain->gpus->jobs.count; i-- > first_job;) {
        if (jobs[i].signal_ts == CELL_NULL)
            continue;
        uint32_t next = map_get(&plain->next_by_context, (uint64_t)jobs[i].context, jobs[i].engine);
        bool is_late = next != MAP_MISSING && jobs[next].seqno > jobs[i].seqno && jobs[next].end_ts < jobs[i].signal_ts;
        jobs[i].end_ts = is_late ? jobs[next].end_ts : jobs[i].signal_ts;
        if (is_late)
            jobs[i].retired_together = jobs[next].retired_together = true;
        map_put(&plain->next_by_context, (uint64_t)jobs[i].context, jobs[i].engine, (uint32_t)i);
    }
}

static void finish(void *state)
{
    struct plain_fences *plain = state;
    struct gpus *gpus = plain->gpus;
    size_t first_job = gpus->jobs.count;
    bool is_alone = first_job == 0 && gpus->stages.placed_stages == 0;
    if (!is_alone)
        pass_gpus_with_jobs(plain);
    vector_each(noted, &plain->noted) {
        if (is_work(&plain->timelines.items[noted->timeline], is_alone) &&
            gpus->fences.items[noted->fence].job == NO_ID)
            add_job(plain, noted);
    }
    correct_late_signals(plain, first_job);
    vector_each(stray, &plain->strays) {
        if (plain->timelines.items[stray->timeline].engine != NO_ID)
            gpu_stray_end(gpus, plain->timelines.items[stray->timeline].engine, stray->ts);
    }
}

static void start(void *state, struct gpus *gpus)
{
    *(struct plain_fences *)state = (struct plain_fences){gpus, store_intern(gpus->machine->store, "virtio_gpu")};
    dma_fence_subscribe(gpus, FENCE_INIT, on_init, state);
    dma_fence_subscribe(gpus, FENCE_EMIT, on_emit, state);
    dma_fence_subscribe(gpus, FENCE_SIGNALED, on_signaled, state);
}

static void release(void *state)
{
    struct plain_fences *plain = state;
    vector_free(&plain->timelines);
    vector_free(&plain->noted);
    vector_free(&plain->noted_by_fence);
    vector_free(&plain->strays);
    map_free(&plain->timeline_by_names);
    map_free(&plain->gpu_by_driver);
    map_free(&plain->next_by_context);
}

const struct gpu_driver plain_fences_driver = {sizeof(struct plain_fences), start, finish, release};
