/*
 * Broadcom's v3d, as in the Raspberry Pi 4 and 5. Each unit takes one job at a time, and the driver logs when it starts
 * the job and when the interrupt comes, so its times need no inferring. Both events carry a seqno that counts per unit.
 * The start follows the scheduler's run in the same thread, and shares no key with it. A machine has one such GPU.
 */

#include "gpu/drivers/drm_sched.h"
#include "gpu/incidents.h"

enum unit_id { BIN, RENDER, TFU, CSD, UNIT_COUNT };

struct unit {
    string_id ring;
    bool is_busy, was_reset;
    uint32_t job;
    uint64_t seqno;
    int64_t start_ts;
};

/* The ioctl names the render job's command list, which gives that job an owner where the scheduler's events do not. */
struct ioctl {
    int64_t ts;
    uint32_t utid, job;
    uint32_t unstarted; /* more than 1 when one list is queued again before it has run */
    bool ambiguous;
};

struct v3d {
    struct gpus *gpus;
    struct sched_jobs *sched;
    string_id name;
    struct unit units[UNIT_COUNT];
    VECTOR(struct ioctl) ioctls;
    struct map ioctl_by_list;
};

enum { DEVICE, SEQNO, IS_RENDER, LIST_START, LIST_END };

static const struct field_word list_words[] = {{"BCL", 0}, {"RCL", 1}, {NULL}};

static const struct event_field fields[] = {
    [DEVICE] = {"dev", FIELD_UNUSED},
    [SEQNO] = {"seqno", FIELD_INT},
    [IS_RENDER] = {"is_render", FIELD_INT, .words = list_words},
    [LIST_START] = {"ctnqba", FIELD_INT, .other_name = "ct1qba"},
    [LIST_END] = {"ctnqea", FIELD_INT, .other_name = "ct1qea"},
};

static const char *const seqno_patterns[] = {"dev={dev}, seqno={seqno}", NULL};

static const struct event_type cl_ioctl = {"v3d", "v3d_submit_cl_ioctl", EVENT_FIELDS(fields),
                                           EVENT_PATTERNS("dev={dev}, RCL {ctnqba}..{ctnqea}")},
                               submit_cl = {"v3d", "v3d_submit_cl", EVENT_FIELDS(fields),
                                            EVENT_PATTERNS(
                                                "dev={dev}, {is_render}, seqno={seqno}, {ctnqba}..{ctnqea}")},
                               submit_tfu = {"v3d", "v3d_submit_tfu", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               submit_csd = {"v3d", "v3d_submit_csd", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               bcl_irq = {"v3d", "v3d_bcl_irq", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               rcl_irq = {"v3d", "v3d_rcl_irq", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               tfu_irq = {"v3d", "v3d_tfu_irq", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               csd_irq = {"v3d", "v3d_csd_irq", EVENT_FIELDS(fields), .patterns = seqno_patterns},
                               reset_begin = {"v3d", "v3d_reset_begin", EVENT_FIELDS(fields),
                                              EVENT_PATTERNS("dev={dev}")};

static void on_cl_ioctl(void *state, const struct kernel_event *event)
{
    struct v3d *v3d = state;
    uint64_t start = event_u64(event, LIST_START), end = event_u64(event, LIST_END);
    uint32_t earlier = map_get(&v3d->ioctl_by_list, start, end);
    if (earlier != MAP_MISSING) {
        v3d->ioctls.items[earlier].ambiguous = true;
        v3d->ioctls.items[earlier].unstarted++;
        return;
    }
    map_put(&v3d->ioctl_by_list, start, end, (uint32_t)v3d->ioctls.count);
    vector_push(&v3d->ioctls, (struct ioctl){event->ts, event->utid, NO_ID, 1});
}

static void match_ioctl(struct v3d *v3d, uint32_t job, const struct kernel_event *event)
{
    uint64_t start = event_u64(event, LIST_START), end = event_u64(event, LIST_END);
    uint32_t index = map_get(&v3d->ioctl_by_list, start, end);
    if (index == MAP_MISSING)
        return;
    v3d->ioctls.items[index].job = job;
    if (--v3d->ioctls.items[index].unstarted == 0)
        map_remove(&v3d->ioctl_by_list, start, end);
}

static struct gpu_job *find_starting_job(const struct v3d *v3d, const struct unit *unit,
                                         const struct kernel_event *event)
{
    struct gpu_job *job = sched_jobs_just_logged(v3d->sched, STAGE_RUN, v3d->name, event);
    if (job && v3d->gpus->engines.items[job->engine].name == unit->ring)
        return job;
    /* A reset starts the innocent jobs again, with new seqnos and without the scheduler's event. */
    job = unit->is_busy && unit->was_reset && v3d->sched->logs_jobs ? &v3d->gpus->jobs.items[unit->job] : NULL;
    return job && !gpu_job_signalled(job) ? job : NULL;
}

static void start_job(struct v3d *v3d, enum unit_id id, const struct kernel_event *event)
{
    struct unit *unit = &v3d->units[id];
    struct gpu_job *job = find_starting_job(v3d, unit, event);
    job = sched_jobs_advance(v3d->sched, job, STAGE_DRIVER_RUN, &(struct sched_names){.ring = unit->ring}, event);
    *unit = (struct unit){unit->ring, true, false, gpu_job_index(v3d->gpus, job), event_u64(event, SEQNO), event->ts};
    if (job->context == CELL_NULL)
        job->seqno = (int64_t)unit->seqno;
    if (id == RENDER)
        match_ioctl(v3d, unit->job, event);
}

static void end_job(struct v3d *v3d, enum unit_id id, const struct kernel_event *event)
{
    struct unit *unit = &v3d->units[id];
    if (unit->is_busy && unit->seqno == event_u64(event, SEQNO) && unit->start_ts <= event->ts) {
        struct gpu_job *job = &v3d->gpus->jobs.items[unit->job];
        gpu_job_signal(v3d->gpus, job, event);
        gpu_job_add_run(v3d->gpus, job, unit->start_ts, event->ts, TIMING_KERNEL);
    } else if (!v3d->sched->logs_jobs) {
        problems_add(v3d->gpus->machine->problems, PROBLEM_GPU_END_UNMATCHED, 1, event->ts);
    }
    unit->is_busy = false;
}

static void on_submit_cl(void *v3d, const struct kernel_event *event)
{
    start_job(v3d, event_int(event, IS_RENDER) ? RENDER : BIN, event);
}

static void on_submit_tfu(void *v3d, const struct kernel_event *event)
{
    start_job(v3d, TFU, event);
}

static void on_submit_csd(void *v3d, const struct kernel_event *event)
{
    start_job(v3d, CSD, event);
}

static void on_bcl_irq(void *v3d, const struct kernel_event *event)
{
    end_job(v3d, BIN, event);
}

static void on_rcl_irq(void *v3d, const struct kernel_event *event)
{
    end_job(v3d, RENDER, event);
}

static void on_tfu_irq(void *v3d, const struct kernel_event *event)
{
    end_job(v3d, TFU, event);
}

static void on_csd_irq(void *v3d, const struct kernel_event *event)
{
    end_job(v3d, CSD, event);
}

/* A timeout resets every unit. It is laid to the one that has been busy the longest. */
static void on_reset(void *state, const struct kernel_event *event)
{
    struct v3d *v3d = state;
    const struct unit *stuck = NULL;
    for (struct unit *unit = v3d->units; unit < v3d->units + UNIT_COUNT; unit++) {
        if (unit->is_busy && !unit->was_reset && (!stuck || unit->start_ts < stuck->start_ts))
            stuck = unit;
        unit->was_reset = true;
    }
    struct gpu_incident *incident =
        gpu_incident_add(v3d->gpus, INCIDENT_RESET, gpu_by_number(v3d->gpus, 0), event->name, event);
    if (stuck)
        incident->engine = v3d->gpus->jobs.items[stuck->job].engine;
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&cl_ioctl, on_cl_ioctl},     {&submit_cl, on_submit_cl}, {&submit_tfu, on_submit_tfu},
        {&submit_csd, on_submit_csd}, {&bcl_irq, on_bcl_irq},     {&rcl_irq, on_rcl_irq},
        {&tfu_irq, on_tfu_irq},       {&csd_irq, on_csd_irq},     {&reset_begin, on_reset},
    };
    static const char *const rings[] = {
        [BIN] = "v3d_bin", [RENDER] = "v3d_render", [TFU] = "v3d_tfu", [CSD] = "v3d_csd"};
    struct v3d *v3d = state;
    *v3d = (struct v3d){gpus, drm_sched_jobs(gpus), store_intern(gpus->machine->store, "v3d")};
    for (size_t i = 0; i < UNIT_COUNT; i++)
        v3d->units[i].ring = store_intern(gpus->machine->store, rings[i]);
    machine_subscribe(gpus->machine, events, COUNT_OF(events), v3d);
}

static void finish(void *state)
{
    struct v3d *v3d = state;
    vector_each(ioctl, &v3d->ioctls) {
        struct gpu_job *job = ioctl->job != NO_ID && !ioctl->ambiguous ? &v3d->gpus->jobs.items[ioctl->job] : NULL;
        if (job && job->queued_ts == CELL_NULL && ioctl->ts <= job->submit_ts &&
            !gaps_between(&v3d->gpus->gaps, ioctl->ts, job->submit_ts)) {
            job->queued_ts = ioctl->ts;
            job->utid = ioctl->utid;
        }
    }
}

static void release(void *state)
{
    struct v3d *v3d = state;
    vector_free(&v3d->ioctls);
    map_free(&v3d->ioctl_by_list);
}

const struct gpu_driver v3d_driver = {sizeof(struct v3d), start, finish, release};
