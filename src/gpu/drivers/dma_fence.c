/*
 * Fences, called dma_fence_* since Linux 4.10 and fence_* before. A fence is no job: it ends one, or holds one back,
 * only if a driver has said so. Its key is its context and seqno; its names can change when it signals.
 */

#include "gpu/drivers/dma_fence.h"

static const struct event_field fields[] = {
    [FENCE_DRIVER] = {"driver", FIELD_NAME, 2},
    [FENCE_TIMELINE] = {"timeline", FIELD_NAME, 4},
    [FENCE_CONTEXT] = {"context", FIELD_INT, 1},
    [FENCE_SEQNO] = {"seqno", FIELD_INT, 3},
};

static const char *const patterns[] = {"driver={driver} timeline={timeline} context={context} seqno={seqno}", NULL};

#define FENCE_EVENT(system, name, number)                                                                              \
    {                                                                                                                  \
        system, system "_" name, number, EVENT_FIELDS(fields), .patterns = patterns                                    \
    }

static const struct event_type types[][2] = {
    [FENCE_INIT] = {FENCE_EVENT("dma_fence", "init", 414), FENCE_EVENT("fence", "init", 316)},
    [FENCE_EMIT] = {FENCE_EVENT("dma_fence", "emit", 415), FENCE_EVENT("fence", "emit", 0)},
    [FENCE_SIGNALED] = {FENCE_EVENT("dma_fence", "signaled", 416), FENCE_EVENT("fence", "signaled", 319)},
    [FENCE_WAIT_START] = {FENCE_EVENT("dma_fence", "wait_start", 417), FENCE_EVENT("fence", "wait_start", 0)},
    [FENCE_WAIT_END] = {FENCE_EVENT("dma_fence", "wait_end", 418), FENCE_EVENT("fence", "wait_end", 0)},
};

void dma_fence_subscribe(struct gpus *gpus, enum fence_moment moment, event_handler *handle, void *state)
{
    const struct subscription both[] = {{&types[moment][0], handle}, {&types[moment][1], handle}};
    machine_subscribe(gpus->machine, both, COUNT_OF(both), state);
}

static void on_signaled(void *state, const struct kernel_event *event)
{
    struct gpus *gpus = state;
    gpus->blockers_logged = true;
    uint32_t fence = gpu_fence_find(gpus, event_u64(event, FENCE_CONTEXT), event_u64(event, FENCE_SEQNO));
    if (fence != NO_ID)
        gpu_fence_signal(gpus, fence, event);
}

static uint32_t fence_of(struct gpus *gpus, const struct kernel_event *event)
{
    return gpu_fence_get(gpus, event_u64(event, FENCE_CONTEXT), event_u64(event, FENCE_SEQNO));
}

static void on_wait_start(void *gpus, const struct kernel_event *event)
{
    gpu_wait_begin(gpus, fence_of(gpus, event), event);
}

/* A timeout or a signal also ends a wait, so this does not show that the job has ended. */
static void on_wait_end(void *gpus, const struct kernel_event *event)
{
    gpu_wait_end(gpus, fence_of(gpus, event), event);
}

static void start(void *state, struct gpus *gpus)
{
    (void)state;
    dma_fence_subscribe(gpus, FENCE_SIGNALED, on_signaled, gpus);
    dma_fence_subscribe(gpus, FENCE_WAIT_START, on_wait_start, gpus);
    dma_fence_subscribe(gpus, FENCE_WAIT_END, on_wait_end, gpus);
}

const struct gpu_driver dma_fence_driver = {.start = start};
