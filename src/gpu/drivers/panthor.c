/*
 * Arm's Valhall with firmware queues. Only the scheduler logs panthor's jobs (see sched_families.c). Newer kernels log
 * which parts of the GPU have power; nothing else has any unless the L2 cache does.
 */

#include "gpu/counters.h"
#include "gpu/driver.h"

enum { DEVICE, L2_BITMAP };

static const struct event_field fields[] = {
    [DEVICE] = {"dev_name", FIELD_NAME},
    [L2_BITMAP] = {"l2_bitmap", FIELD_INT},
    {"shader_bitmap", FIELD_UNUSED},
    {"tiler_bitmap", FIELD_UNUSED},
};

static const struct event_type power_status = {
    "panthor", "gpu_power_status", EVENT_FIELDS(fields),
    EVENT_PATTERNS("{dev_name}: shader_bitmap={shader_bitmap} tiler_bitmap={tiler_bitmap} l2_bitmap={l2_bitmap}")};

static void on_power_status(void *gpus, const struct kernel_event *event)
{
    if (!event_has(event, L2_BITMAP))
        return;
    int64_t number = gpu_number_of(gpus, gpu_by_device(gpus, event_name(event, DEVICE)));
    gpu_count_power(gpus, number, event->ts, event_u64(event, L2_BITMAP) != 0);
}

static void start(void *state, struct gpus *gpus)
{
    (void)state;
    machine_subscribe(gpus->machine, &(struct subscription){&power_status, on_power_status, PER_FILE}, 1, gpus);
}

const struct gpu_driver panthor_driver = {.start = start};
