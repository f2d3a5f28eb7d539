/* Notes incidents, and finds the jobs that they befell. */

#include "gpu/incidents.h"

#include "base/sort.h"
#include "gpu/finish.h"

struct gpu_incident *gpu_incident_add(struct gpus *gpus, enum incident_kind kind, uint32_t ugpu, string_id name,
                                      const struct kernel_event *event)
{
    vector_push(&gpus->incidents, (struct gpu_incident){
                                      .ts = event->ts,
                                      .args_ref = event->args_ref,
                                      .ugpu = ugpu,
                                      .file = gpus->machine->file,
                                      .engine = NO_ID,
                                      .job = NO_ID,
                                      .utid = NO_ID,
                                      .upid = NO_ID,
                                      .name = name,
                                      .kind = kind,
                                  });
    return vector_last(&gpus->incidents);
}

/* An engine's stretches in the order of their starts, read by a time that only grows. */
struct stretches {
    VECTOR(struct gpu_run) list;
    size_t next;
};

struct occupancy {
    struct stretches runs;
    struct stretches pending; /* jobs with no known start, from their submission until they must have ended */
};

static const struct gpu_run *stretch_at(struct stretches *stretches, int64_t ts)
{
    while (stretches->next < stretches->list.count && stretches->list.items[stretches->next].end_ts < ts)
        stretches->next++;
    if (stretches->next == stretches->list.count || stretches->list.items[stretches->next].ts > ts)
        return NULL;
    return &stretches->list.items[stretches->next];
}

static int compare_runs(const void *a, const void *b)
{
    const struct gpu_run *x = a, *y = b;
    return x->ts != y->ts ? COMPARE(x->ts, y->ts) : COMPARE(x->job, y->job);
}

/* A job with no end was over by the time that a later one on its engine ended. */
static void list_pending(const struct gpus *gpus, struct occupancy *engines)
{
    int64_t *submits = NEW_ARRAY(int64_t, gpus->jobs.count), *later_end = NEW_ARRAY(int64_t, gpus->engines.count);
    for (size_t i = 0; i < gpus->engines.count; i++)
        later_end[i] = TS_AFTER_ALL;
    for (size_t i = 0; i < gpus->jobs.count; i++) {
        const struct gpu_job *job = &gpus->jobs.items[i];
        int64_t ts = job->submit_ts != CELL_NULL ? job->submit_ts : job->ts;
        submits[i] = ts != CELL_NULL ? ts : TS_AFTER_ALL;
    }
    uint32_t *order = sort_indexes(submits, gpus->jobs.count);
    for (size_t i = gpus->jobs.count; i-- > 0;) {
        const struct gpu_job *job = &gpus->jobs.items[order[i]];
        if (submits[order[i]] == TS_AFTER_ALL)
            continue;
        int64_t end = job->end_ts != CELL_NULL ? job->end_ts : job->signal_ts;
        if (end == CELL_NULL)
            end = later_end[job->engine];
        later_end[job->engine] = min_i64(later_end[job->engine], end);
        if (job->timing == TIMING_UNKNOWN)
            vector_push(&engines[job->engine].pending.list,
                        (struct gpu_run){submits[order[i]], end, order[i], job->engine});
    }
    free(order);
    free(later_end);
    free(submits);
}

static struct occupancy *find_occupancy(const struct gpus *gpus)
{
    struct occupancy *engines = NEW_ARRAY(struct occupancy, gpus->engines.count);
    vector_each(run, &gpus->runs)
        vector_push(&engines[run->engine].runs.list, *run);
    vector_each(job, &gpus->jobs) {
        if (job->is_own_run)
            vector_push(&engines[job->engine].runs.list,
                        (struct gpu_run){job->ts, job->end_ts, gpu_job_index(gpus, job), job->engine});
    }
    list_pending(gpus, engines);
    for (size_t i = 0; i < gpus->engines.count; i++) {
        vector_sort(&engines[i].runs.list, compare_runs);
        vector_sort(&engines[i].pending.list, compare_runs);
    }
    return engines;
}

static uint32_t job_running_at(const struct gpus *gpus, struct occupancy *engine, int64_t ts)
{
    const struct gpu_run *run = stretch_at(&engine->runs, ts);
    if (run)
        return run->job;
    run = stretch_at(&engine->pending, ts);
    return run && !gaps_between(&gpus->gaps, run->ts, ts) ? run->job : NO_ID;
}

/* The gravest incident counts. Those that a job survives hide no missing end. */
static void set_status(struct gpu_job *job, enum incident_kind kind)
{
    static const enum job_status statuses[] = {
        [INCIDENT_HANG] = STATUS_HUNG,          [INCIDENT_RESET] = STATUS_RESET,
        [INCIDENT_PAGE_FAULT] = STATUS_FAULTED, [INCIDENT_EVICTION] = STATUS_EVICTED,
        [INCIDENT_THROTTLE] = STATUS_THROTTLED,
    };
    bool lacks_end = job->status == STATUS_UNFINISHED || job->status == STATUS_LOST;
    if (statuses[kind] > job->status && (statuses[kind] >= STATUS_RESET || !lacks_end))
        job->status = statuses[kind];
}

static bool needs_job(const struct gpu_incident *incident)
{
    return incident->job == NO_ID && incident->engine != NO_ID &&
           (incident->kind == INCIDENT_HANG || incident->kind == INCIDENT_RESET ||
            (incident->kind == INCIDENT_PAGE_FAULT && incident->upid != NO_ID));
}

/* A page fault may be logged after another process has taken the engine. */
static bool could_befall(const struct gpus *gpus, const struct gpu_incident *incident, const struct gpu_job *job)
{
    return incident->kind != INCIDENT_PAGE_FAULT || job->upid == incident->upid ||
           (job->utid != NO_ID && threads_upid(gpus->machine->threads, job->utid) == incident->upid);
}

void gpus_blame_incidents(struct gpus *gpus)
{
    int64_t *times = NEW_ARRAY(int64_t, gpus->incidents.count);
    for (size_t i = 0; i < gpus->incidents.count; i++)
        times[i] = gpus->incidents.items[i].ts;
    uint32_t *order = sort_indexes(times, gpus->incidents.count);
    free(times);
    struct occupancy *engines = NULL;
    for (size_t i = 0; i < gpus->incidents.count; i++) {
        struct gpu_incident *incident = &gpus->incidents.items[order[i]];
        if (needs_job(incident)) {
            engines = engines ? engines : find_occupancy(gpus);
            uint32_t job = job_running_at(gpus, &engines[incident->engine], incident->ts);
            if (job != NO_ID && could_befall(gpus, incident, &gpus->jobs.items[job]))
                incident->job = job;
        }
        if (incident->job != NO_ID) {
            struct gpu_job *job = &gpus->jobs.items[incident->job];
            set_status(job, incident->kind);
            incident->engine = job->engine;
        }
        if (incident->engine != NO_ID)
            incident->ugpu = gpus->engines.items[incident->engine].ugpu;
    }
    for (size_t i = 0; engines && i < gpus->engines.count; i++) {
        vector_free(&engines[i].runs.list);
        vector_free(&engines[i].pending.list);
    }
    free(engines);
    free(order);
}
