/*
 * Arm's Mali-400 and 450. lima logs a job just before the scheduler queues it and just after that runs it, with the
 * numbers of the finished fence, which the scheduler's old events lack. Its pipes are gp (geometry) and pp (pixels).
 */

#include "gpu/drivers/drm_sched.h"

enum { TASK_ID, CONTEXT, SEQNO, PIPE };

static const struct event_field fields[] = {
    [TASK_ID] = {"task_id", FIELD_INT},
    [CONTEXT] = {"context", FIELD_INT},
    [SEQNO] = {"seqno", FIELD_INT},
    [PIPE] = {"pipe", FIELD_NAME},
};

static const char *const patterns[] = {
    "task={task_id}, context={context} seqno={seqno} pipe={pipe}",
    "context={context} seqno={seqno} pipe={pipe}", /* since Linux 6.17 */
    NULL,
};

static const struct event_type task_submit = {"lima", "lima_task_submit", EVENT_FIELDS(fields), .patterns = patterns};
static const struct event_type task_run = {"lima", "lima_task_run", EVENT_FIELDS(fields), .patterns = patterns};

static void log_task(struct sched_jobs *sched, enum sched_stage stage, const struct kernel_event *event)
{
    struct sched_names names = {
        .ring = event_name(event, PIPE),
        .has_id = event_has(event, TASK_ID),
        .id = event_u64(event, TASK_ID),
        .has_fence = true,
        .context = event_u64(event, CONTEXT),
        .seqno = event_u64(event, SEQNO),
    };
    sched_jobs_log(sched, stage, &names, event);
}

static void on_submit(void *sched, const struct kernel_event *event)
{
    log_task(sched, STAGE_DRIVER_QUEUED, event);
}

static void on_run(void *sched, const struct kernel_event *event)
{
    log_task(sched, STAGE_DRIVER_RUN, event);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {{&task_submit, on_submit}, {&task_run, on_run}};
    (void)state;
    machine_subscribe(gpus->machine, events, COUNT_OF(events), drm_sched_jobs(gpus));
}

const struct gpu_driver lima_driver = {.start = start};
