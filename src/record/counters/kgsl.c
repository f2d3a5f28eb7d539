/* Qualcomm's Adreno under kgsl, which is no DRM driver. Its files give what the driver remembers, and wake nothing. */
#include "record/counters/device.h"

static const struct sensor_type sensors[] = {
    {"gpuclk", "Frequency", CLOCK_MHZ, 1e-6, SENSOR_FREQUENCY, "The clock of the active power level."},
    {"gpu_busy_percentage", "Busy", BUSY_PERCENT, 1, SENSOR_SLOW, "How busy the GPU was in the driver's last window."},
};

static const struct sensor_type allocated = {
    "page_alloc", "Memory used", MEMORY_BYTES, 1, SENSOR_SLOW, "Pages that the driver has allocated."};

static void find(struct devices *devices)
{
    const char *class = arena_format(&devices->arena, "%s/sys/class/kgsl", devices->root);
    for (const char **path = paths_matching(&devices->arena, class, "kgsl-3d*"); *path; path++)
        devices_add(devices, *path, last_part(*path), "kgsl");
}

static void open_device(struct device *device)
{
    device->name = first_line(device->arena, device->path, "gpu_model");
    device_add_sensors(device, device->path, "", sensors, COUNT_OF(sensors));
    device_add_sensors(device, arena_format(device->arena, "%s/sys/class/kgsl/kgsl", device->root), "", &allocated, 1);
    device_add_thermal_zones(device);
}

const struct device_driver kgsl_sampler = {"kgsl", "Qualcomm", find, open_device};
