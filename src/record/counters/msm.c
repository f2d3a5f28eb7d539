/* Qualcomm's Adreno under msm. The DRM nodes belong to the display controller; the GPU is a device of its own. */
#include "record/counters/device.h"

static void open_device(struct device *device)
{
    const char *bound = arena_format(device->arena, "%s/sys/bus/platform/drivers/adreno", device->root);
    const char *gpu = *paths_matching(device->arena, bound, "*.*");
    if (gpu)
        device->path = gpu;
    device->has_fdinfo = true;
    device_add_devfreq(device);
    device_add_thermal_zones(device);
}

const struct device_driver msm_sampler = {"msm", "Qualcomm", .open = open_device};
