/* Intel's xe. Each tile has one or two GTs, numbered across the device; the first renders. */
#include "record/counters/device.h"

static const struct sensor_type of_gt[] = {
    {"freq0/act_freq", "Frequency", CLOCK_MHZ, 1, SENSOR_FREQUENCY, "The actual clock."},
    {"freq0/cur_freq", "Requested frequency", CLOCK_MHZ, 1, SENSOR_SLOW, "The clock that was asked for."},
    {"gtidle/idle_residency_ms", "Idle", BUSY_PERCENT, 0.1, SENSOR_TOTAL,
     "The share of time in the power-saving state C6."},
};

static void open_device(struct device *device)
{
    device->has_fdinfo = true;
    const char **tiles = paths_matching(device->arena, device->path, "tile[0-9]*");
    for (const char **tile = tiles; *tile; tile++) {
        const char **gts = paths_matching(device->arena, *tile, "gt[0-9]*");
        for (const char **gt = gts; *gt; gt++)
            device_add_sensors(device, *gt, tiles[1] || gts[1] ? last_part(*gt) : "", of_gt, COUNT_OF(of_gt));
    }
    device_add_hwmon(device);
}

const struct device_driver xe_sampler = {"xe", "Intel", .open = open_device};
