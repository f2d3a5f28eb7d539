/* Threads that wait for a kgsl timestamp. The exit does not say which, so the two events pair by thread. */

#include "gpu/drivers/kgsl.h"

struct kgsl_wait {
    int64_t ts, end_ts;
    uint32_t utid, context, timestamp, batch;
};

enum { CONTEXT, TIMESTAMP };

static const struct event_field entry_fields[] = {
    [CONTEXT] = {"context_id", FIELD_INT},
    [TIMESTAMP] = {"wait_ts", FIELD_INT},
};

static const struct event_field exit_fields[] = {{"curr_ts", FIELD_INT}};

static const struct event_type wait_entry = {
    "kgsl", "kgsl_waittimestamp_entry", EVENT_FIELDS(entry_fields),
    EVENT_PATTERNS("d_name={device_name} ctx={context_id} curr_ts={curr_ts} ts={wait_ts} timeout={timeout}")};
static const struct event_type wait_exit = {"kgsl", "kgsl_waittimestamp_exit", EVENT_FIELDS(exit_fields),
                                            EVENT_PATTERNS("d_name={device_name} curr_ts={curr_ts} result={result}")};

static void on_entry(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    uint32_t context = (uint32_t)event_u64(event, CONTEXT), timestamp = (uint32_t)event_u64(event, TIMESTAMP);
    uint32_t batch = kgsl_find_batch(kgsl, context, timestamp);
    vector_push(&kgsl->waits, (struct kgsl_wait){event->ts, CELL_NULL, event->utid, context, timestamp, batch});
    *vector_at(&kgsl->open_waits, thread_slot(kgsl->gpus->machine, event->utid)) = (uint32_t)kgsl->waits.count;
}

static void on_exit_wait(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    uint32_t *open = vector_at(&kgsl->open_waits, thread_slot(kgsl->gpus->machine, event->utid));
    if (*open == 0) {
        problems_add(kgsl->gpus->machine->problems, PROBLEM_GPU_WAIT_CUT, 1, event->ts);
        return;
    }
    struct kgsl_wait *wait = &kgsl->waits.items[*open - 1];
    wait->end_ts = event->ts;
    /* A context that numbers its own batches may wait for one that it has yet to queue. */
    if (wait->batch == NO_ID)
        wait->batch = kgsl_find_batch(kgsl, wait->context, wait->timestamp);
    *open = 0;
}

void kgsl_waits_start(struct kgsl *kgsl)
{
    static const struct subscription events[] = {{&wait_entry, on_entry}, {&wait_exit, on_exit_wait}};
    machine_subscribe(kgsl->gpus->machine, events, COUNT_OF(events), kgsl);
}

void kgsl_waits_finish(struct kgsl *kgsl)
{
    struct gpus *gpus = kgsl->gpus;
    vector_each(wait, &kgsl->waits) {
        uint32_t work = wait->batch == NO_ID ? NO_ID : kgsl->batches.items[wait->batch].work;
        uint32_t job = work == NO_ID ? NO_ID : kgsl->batches.items[work].job;
        if (job != NO_ID)
            gpu_job_add_wait(gpus, &gpus->jobs.items[job], wait->utid, wait->ts, wait->end_ts);
        else
            problems_add(gpus->machine->problems, PROBLEM_GPU_WAIT_CUT, 1, wait->ts);
    }
}
