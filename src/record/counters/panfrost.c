/* Arm's Mali under panfrost and panthor. To save power, both time jobs only while their `profiling` file says so. */
#include "record/counters/device.h"

static void open_mali(struct device *device, int time_and_cycles)
{
    /* Kernels without the file, such as 6.12 for panthor, may have nothing in fdinfo. */
    const char *profiling = first_line(device->arena, device->path, "profiling");
    device->has_fdinfo = *profiling;
    device_add_devfreq(device);
    device_add_thermal_zones(device);
    if (strcmp(profiling, "0") != 0)
        return;
    device->engines_unmeasured = true;
    device->lack = "engine time and cycles";
    device->remedy = arena_format(device->arena, "switch them on with `echo %d | sudo tee %s/profiling`",
                                  time_and_cycles, device->path);
}

static void open_panfrost(struct device *device)
{
    open_mali(device, 1);
}

/* Here the file is a mask: 1 for cycles, 2 for time. */
static void open_panthor(struct device *device)
{
    open_mali(device, 3);
}

const struct device_driver panfrost_sampler = {"panfrost", "Arm", .open = open_panfrost},
                           panthor_sampler = {"panthor", "Arm", .open = open_panthor};
