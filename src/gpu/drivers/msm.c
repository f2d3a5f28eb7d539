/*
 * Qualcomm's Adreno under the mainline driver. A job's key is `id`. msm_gpu_submit comes before the ioctl is validated
 * and the scheduler queues the job; _flush follows the scheduler's run; _retired comes late, from a worker.
 *
 * A6xx and later stamp each job with their always-on counter, and _flush carries a reading of it. Older GPUs log no
 * _flush, and 0 for the stamps. The rings are priorities of one engine, so a job's span may enclose its preemptors'.
 */

#include "clock/tick_fit.h"
#include "gpu/counters.h"
#include "gpu/drivers/drm_sched.h"
#include "gpu/incidents.h"
#include "gpu/preemption.h"

#include <stdio.h>

#define TICKS_PER_SECOND 19.2e6

enum {
    MAX_RINGS = 10,
    SLACK_NS = 100000, /* how far a job may seem to run outside its events */
};

struct submit {
    int64_t flush_ts, retire_ts;
    uint64_t flush_ticks, start_ticks, end_ticks;
    uint32_t id;
};

struct msm {
    struct gpus *gpus;
    struct sched_jobs *sched;
    string_id name, rings[MAX_RINGS];
    VECTOR(struct submit) submits; /* by job index */
    struct map by_id;              /* jobs that have not retired */
    struct tick_fit fit;
    bool logs_flushes;
};

enum { ID, PID, RING, SEQNO, TICKS, START_TICKS, END_TICKS };

static const struct event_field job_fields[] = {
    [ID] = {"id", FIELD_INT},
    [PID] = {"pid", FIELD_INT},
    [RING] = {"ringid", FIELD_INT},
    [SEQNO] = {"seqno", FIELD_INT},
    [TICKS] = {"ticks", FIELD_INT},
    [START_TICKS] = {"start_ticks", FIELD_INT},
    [END_TICKS] = {"end_ticks", FIELD_INT},
};

enum { EVICTED, ACTIVE_EVICTED };

static const struct event_field shrink_fields[] = {
    [EVICTED] = {"evicted", FIELD_INT},
    [ACTIVE_EVICTED] = {"active_evicted", FIELD_INT},
};

static const struct event_field frequency_fields[] = {{"freq", FIELD_INT}};
static const struct event_field power_fields[] = {{"dummy", FIELD_UNUSED}};

#define SYSTEM "drm_msm_gpu"
#define FIRST_SYSTEM "drm_msm" /* in the kernels that have only the jobs' events */

static const char *const submit_patterns[] = {"id={id} pid={pid} ring={ringid} bos={nr_bos} cmds={nr_cmds}", NULL};
static const char *const flush_patterns[] = {"id={id} pid={pid} ring={ringid}:{seqno} ticks={ticks}", NULL};
static const char *const retired_patterns[] = {
    "id={id} pid={pid} ring={ringid}:{seqno} elapsed={elapsed} ns mhz={clock} start={start_ticks} end={end_ticks}",
    NULL};

static const struct event_type
    job_submit = {SYSTEM, "msm_gpu_submit", EVENT_FIELDS(job_fields), .patterns = submit_patterns},
    job_flush = {SYSTEM, "msm_gpu_submit_flush", EVENT_FIELDS(job_fields), .patterns = flush_patterns},
    job_retired = {SYSTEM, "msm_gpu_submit_retired", EVENT_FIELDS(job_fields), .patterns = retired_patterns},
    old_submit = {FIRST_SYSTEM, "msm_gpu_submit", EVENT_FIELDS(job_fields), .patterns = submit_patterns},
    old_flush = {FIRST_SYSTEM, "msm_gpu_submit_flush", EVENT_FIELDS(job_fields), .patterns = flush_patterns},
    old_retired = {FIRST_SYSTEM, "msm_gpu_submit_retired", EVENT_FIELDS(job_fields), .patterns = retired_patterns},
    freq_change = {SYSTEM, "msm_gpu_freq_change", EVENT_FIELDS(frequency_fields), EVENT_PATTERNS("new_freq={freq}")},
    suspend = {SYSTEM, "msm_gpu_suspend", EVENT_FIELDS(power_fields), EVENT_PATTERNS("{dummy}")},
    resume = {SYSTEM, "msm_gpu_resume", EVENT_FIELDS(power_fields), EVENT_PATTERNS("{dummy}")},
    shrink = {SYSTEM, "msm_gem_shrink", EVENT_FIELDS(shrink_fields),
              EVENT_PATTERNS("nr_to_scan={nr_to_scan} pg, purged={purged} pg, evicted={evicted} pg, "
                             "active_purged={active_purged} pg, active_evicted={active_evicted} pg")};

static struct gpu_job *find(const struct msm *msm, const struct kernel_event *event)
{
    uint32_t index = map_get(&msm->by_id, (uint32_t)event_u64(event, ID), 0);
    return index == MAP_MISSING ? NULL : &msm->gpus->jobs.items[index];
}

static struct submit *submit_of(struct msm *msm, const struct gpu_job *job)
{
    return vector_at(&msm->submits, gpu_job_index(msm->gpus, job));
}

static struct gpu_job *advance(struct msm *msm, struct gpu_job *job, enum sched_stage stage,
                               const struct kernel_event *event)
{
    uint64_t ring = event_u64(event, RING);
    struct sched_names names = {.driver = msm->name, .ring = ring < MAX_RINGS ? msm->rings[ring] : STRING_NONE};
    job = sched_jobs_advance(msm->sched, job, stage, &names, event);
    submit_of(msm, job)->id = (uint32_t)event_u64(event, ID);
    map_put(&msm->by_id, (uint32_t)event_u64(event, ID), 0, gpu_job_index(msm->gpus, job));
    return job;
}

/* `pid` is the submitter's thread, and text prints the ring's seqno signed. */
static void note_numbers(const struct msm *msm, struct gpu_job *job, const struct kernel_event *event)
{
    if (job->utid == NO_ID && (int32_t)event_int(event, PID) > 0)
        job->utid = threads_get(msm->gpus->machine->threads, (int32_t)event_int(event, PID));
    if (job->context == CELL_NULL)
        job->seqno = (uint32_t)event_u64(event, SEQNO);
}

/* If the scheduler never queued this thread's last submission, that was refused. Its row serves again. */
static struct gpu_job *take_refused_job(struct msm *msm, const struct kernel_event *event)
{
    struct gpu_job *job = sched_jobs_just_logged(msm->sched, STAGE_DRIVER_QUEUED, msm->name, event);
    if (!job || !msm->sched->logs_jobs)
        return NULL;
    map_remove(&msm->by_id, submit_of(msm, job)->id, 0);
    job->queued_ts = CELL_NULL;
    sched_jobs_record(msm->sched, job)->ring = STRING_NONE;
    return job;
}

static void on_submit(void *msm, const struct kernel_event *event)
{
    advance(msm, take_refused_job(msm, event), STAGE_DRIVER_QUEUED, event);
}

static void on_flush(void *state, const struct kernel_event *event)
{
    struct msm *msm = state;
    struct gpu_job *job = sched_jobs_join_run(msm->sched, find(msm, event), msm->name, event);
    job = advance(msm, job, STAGE_DRIVER_RUN, event);
    note_numbers(msm, job, event);
    struct submit *submit = submit_of(msm, job);
    submit->flush_ts = event->ts;
    submit->flush_ticks = event_u64(event, TICKS);
    msm->logs_flushes = true;
    if (submit->flush_ticks)
        tick_fit_add(&msm->fit, event->ts, submit->flush_ticks, TICK_LOOSE);
}

/* A job that a recovery threw away retires with the stamps of an earlier one. */
static bool has_own_stamps(const struct submit *submit)
{
    return submit->start_ticks && submit->flush_ticks <= submit->start_ticks &&
           submit->start_ticks <= submit->end_ticks;
}

static void on_retired(void *state, const struct kernel_event *event)
{
    struct msm *msm = state;
    struct gpu_job *job = find(msm, event);
    if (!job) {
        if (!msm->sched->logs_jobs)
            gpu_stray_end(msm->gpus, NO_ID, event->ts);
        return;
    }
    map_remove(&msm->by_id, (uint32_t)event_u64(event, ID), 0);
    note_numbers(msm, job, event);
    gpu_job_signal(msm->gpus, job, event);
    struct submit *submit = submit_of(msm, job);
    submit->retire_ts = event->ts;
    submit->start_ticks = event_u64(event, START_TICKS);
    submit->end_ticks = event_u64(event, END_TICKS);
    if (has_own_stamps(submit))
        tick_fit_add(&msm->fit, event->ts, submit->end_ticks, TICK_BOUND);
}

static void on_freq_change(void *state, const struct kernel_event *event)
{
    gpu_count_frequency(((struct msm *)state)->gpus, 0, event->ts, 1000 * (double)event_u64(event, 0));
}

static void on_suspend(void *state, const struct kernel_event *event)
{
    gpu_count_power(((struct msm *)state)->gpus, 0, event->ts, false);
}

static void on_resume(void *state, const struct kernel_event *event)
{
    gpu_count_power(((struct msm *)state)->gpus, 0, event->ts, true);
}

/* Purged pages are ones that user space had given up. */
static void on_shrink(void *state, const struct kernel_event *event)
{
    struct gpus *gpus = ((struct msm *)state)->gpus;
    if (event_u64(event, EVICTED) || event_u64(event, ACTIVE_EVICTED))
        gpu_incident_add(gpus, INCIDENT_EVICTION, gpu_by_number(gpus, 0), event->name, event);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&job_submit, on_submit},
        {&job_flush, on_flush},
        {&job_retired, on_retired},
        {&freq_change, on_freq_change, PER_FILE},
        {&suspend, on_suspend, PER_FILE},
        {&resume, on_resume, PER_FILE},
        {&shrink, on_shrink},
        {&old_submit, on_submit},
        {&old_flush, on_flush},
        {&old_retired, on_retired},
    };
    struct msm *msm = state;
    *msm = (struct msm){gpus, drm_sched_jobs(gpus), store_intern(gpus->machine->store, "msm")};
    for (unsigned i = 0; i < MAX_RINGS; i++) {
        char name[16];
        snprintf(name, sizeof name, "ring%u", i);
        msm->rings[i] = store_intern(gpus->machine->store, name);
    }
    machine_subscribe(gpus->machine, events, COUNT_OF(events), msm);
}

/* The fit takes a restart of the counter for a late event if it lost little time, and then puts jobs too early. */
static bool starts_too_early(const struct gpu_job *job, const struct submit *submit, int64_t start_ts)
{
    /* The flush may be logged after the GPU has begun, but the scheduler's run cannot. */
    int64_t run_ts = job->submit_ts < submit->flush_ts ? job->submit_ts : CELL_NULL;
    return start_ts + SLACK_NS < max_i64(job->queued_ts, run_ts);
}

/* Without a reading of its own, a job may belong to a run of the counter that only late retirements show. */
static bool convert(const struct msm *msm, const struct submit *submit, struct job_span *span, int64_t *error_ns)
{
    int64_t near_ts = submit->flush_ticks ? submit->flush_ts : submit->retire_ts;
    struct tick_time start, end;
    if (!has_own_stamps(submit) || !tick_fit_convert(&msm->fit, submit->start_ticks, near_ts, &start) ||
        !tick_fit_convert(&msm->fit, submit->end_ticks, near_ts, &end) || start.ts > end.ts)
        return false;
    if (!submit->flush_ticks && start.error_ns >= TICK_ERROR_UNMEASURED_NS)
        return false;
    if (starts_too_early(&msm->gpus->jobs.items[span->job], submit, start.ts))
        return false;
    span->ts = start.ts;
    span->end_ts = end.ts;
    *error_ns = max_i64(*error_ns, max_i64(start.error_ns, end.error_ns));
    return true;
}

static void time_by_ticks(struct msm *msm)
{
    int64_t samples = (int64_t)msm->fit.samples.count; /* solving frees them */
    tick_fit_solve(&msm->fit, TICKS_PER_SECOND);
    struct job_span *spans = NEW_ARRAY(struct job_span, msm->submits.count);
    size_t count = 0;
    int64_t error_ns = 0;
    for (size_t i = 0; i < msm->submits.count; i++) {
        spans[count].job = (uint32_t)i;
        count += convert(msm, &msm->submits.items[i], &spans[count], &error_ns);
    }
    if (count > 0) {
        gpu_add_nested_runs(msm->gpus, spans, count);
        uint32_t ugpu = msm->gpus->engines.items[msm->gpus->jobs.items[spans[0].job].engine].ugpu;
        gpu_add_clock_fit(msm->gpus, ugpu, (int64_t)msm->fit.pieces.count, samples,
                          error_ns < TICK_ERROR_UNMEASURED_NS ? error_ns : CELL_NULL,
                          tick_fit_rate_error_ppm(&msm->fit));
    }
    free(spans);
}

/* No event shows a job going to the hardware, so its queueing stands in. */
static void time_by_queueing(struct msm *msm)
{
    for (size_t i = 0; i < msm->submits.count; i++) {
        if (msm->submits.items[i].retire_ts)
            msm->gpus->jobs.items[i].ts = msm->gpus->jobs.items[i].queued_ts;
    }
}

static void finish(void *state)
{
    struct msm *msm = state;
    if (msm->logs_flushes)
        time_by_ticks(msm);
    else if (!msm->sched->logs_jobs)
        time_by_queueing(msm);
}

static void release(void *state)
{
    struct msm *msm = state;
    vector_free(&msm->submits);
    map_free(&msm->by_id);
    tick_fit_free(&msm->fit);
}

const struct gpu_driver msm_driver = {sizeof(struct msm), start, finish, release};
