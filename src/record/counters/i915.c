/* Intel's i915. Its files are the card's, not the device's. The actual frequency reads 0 while the GPU rests in RC6. */
#include "record/counters/device.h"

enum { ACTUAL, REQUESTED, RESIDENCY, SENSOR_COUNT };

static const struct sensor_type of_gt[SENSOR_COUNT] = {
    {"rps_act_freq_mhz", "Frequency", CLOCK_MHZ, 1, SENSOR_FREQUENCY, "The actual clock."},
    {"rps_cur_freq_mhz", "Requested frequency", CLOCK_MHZ, 1, SENSOR_SLOW, "The clock that was asked for."},
    {"rc6_residency_ms", "Idle", BUSY_PERCENT, 0.1, SENSOR_TOTAL, "The share of time in the power-saving state RC6."},
};

/* Older kernels have no folder for each GT. */
static void add_whole_card(struct device *device)
{
    struct sensor_type types[SENSOR_COUNT];
    memcpy(types, of_gt, sizeof(types));
    types[ACTUAL].file = "gt_act_freq_mhz";
    types[REQUESTED].file = "gt_cur_freq_mhz";
    types[RESIDENCY].file = "power/rc6_residency_ms";
    device_add_sensors(device, device->card, "", types, SENSOR_COUNT);
}

static void open_device(struct device *device)
{
    device->has_fdinfo = true;
    if (*device->card) {
        const char **gts = paths_matching(device->arena, arena_format(device->arena, "%s/gt", device->card), "gt*");
        for (const char **gt = gts; *gt; gt++)
            device_add_sensors(device, *gt, gts[1] ? last_part(*gt) : "", of_gt, SENSOR_COUNT);
        if (device->sensors.count == 0)
            add_whole_card(device);
    }
    device_add_hwmon(device);
}

const struct device_driver i915_sampler = {"i915", "Intel", .open = open_device};
