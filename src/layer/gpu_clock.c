/*
 * With calibrated timestamps, work is placed by a reading of the GPU's clock taken just after it, so drift has no time
 * to add up. Without them it is placed as early as the submits so far allow: never before its own submit, and, as that
 * is no later than the truth, never after its fence.
 */
#include "layer/gpu_clock.h"

enum { CALIBRATION_TRIES = 4, GOOD_CALIBRATION_NS = 5000, MAX_CALIBRATION_NS = 200000 };
#define RATE_BASELINE_NS (NS_PER_SECOND / 4)
#define MAX_RATE_ERROR 0.02 /* more means that the GPU's clock stopped or wrapped meanwhile */
#define MAX_DRIFT 0.001     /* assumed of a clock that cannot be calibrated */

void gpu_clock_init(struct gpu_clock *clock, struct device *device, uint32_t family)
{
    uint32_t bits = device->families[family].timestampValidBits;
    *clock = (struct gpu_clock){device, bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1, device->tick_ns};
}

/* The driver's timestampPeriod stands unless the readings rule it out. */
static void measure_rate(struct gpu_clock *clock)
{
    int64_t elapsed = clock->latest.ts - clock->baseline.ts;
    if (clock->baseline.ts && elapsed < RATE_BASELINE_NS)
        return;
    uint64_t ticks = (clock->latest.ticks - clock->baseline.ticks) & clock->mask;
    if (clock->baseline.ts && ticks) {
        double stated = clock->device->tick_ns, measured = (double)elapsed / (double)ticks;
        double error = (measured > stated ? measured - stated : stated - measured) / stated;
        double doubt = ((double)(clock->latest.error_ns + clock->baseline.error_ns) + stated) / (double)elapsed;
        if (error < MAX_RATE_ERROR)
            clock->tick_ns = error > doubt ? measured : stated;
    }
    clock->baseline = clock->latest;
}

/* Vulkan has no time domain for CLOCK_BOOTTIME, so the reading is taken between two of that clock. */
void gpu_clock_calibrate(struct gpu_clock *clock)
{
    struct device *device = clock->device;
    VkCalibratedTimestampInfoEXT info = {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                         .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    int64_t best = MAX_CALIBRATION_NS;
    clock->latest.ts = 0;
    for (int i = 0; device->next.GetCalibratedTimestamps && i < CALIBRATION_TRIES && best > GOOD_CALIBRATION_NS; i++) {
        uint64_t ticks, deviation;
        int64_t before = layer_now();
        VkResult result = device->next.GetCalibratedTimestamps(device->handle, 1, &info, &ticks, &deviation);
        int64_t took = layer_now() - before;
        if (result == VK_SUCCESS && took < best) {
            best = took;
            clock->latest = (struct clock_pair){ticks, before + took / 2, took / 2};
        }
    }
    if (clock->latest.ts)
        measure_rate(clock);
}

/* A wrap that went unseen only makes this earlier. */
static int64_t estimate_start(const struct gpu_clock *clock, const struct tick_span *span)
{
    if (!clock->estimate.ts)
        return span->not_before;
    int64_t elapsed = gpu_clock_ns(clock, gpu_clock_ticks_between(clock, clock->estimate.ticks, span->first));
    int64_t ts = clock->estimate.ts + (int64_t)((double)elapsed * (1 - MAX_DRIFT));
    return ts + span->dur > span->not_after ? span->not_before : ts;
}

int64_t gpu_clock_place(struct gpu_clock *clock, const struct tick_span *span)
{
    int64_t ts;
    if (clock->latest.ts) {
        int64_t age = gpu_clock_ns(clock, gpu_clock_ticks_between(clock, span->last, clock->latest.ticks));
        ts = min_i64(clock->latest.ts - age, span->not_after) - span->dur;
    } else {
        ts = estimate_start(clock, span);
    }
    ts = max_i64(ts, span->not_before);
    clock->estimate = (struct clock_pair){span->first, ts};
    return ts;
}
