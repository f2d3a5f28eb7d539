/* AMD's amdgpu. Its clocks are in hwmon, in hertz; pp_dpm_sclk would give only the nearest of a few levels. */
#include "record/counters/device.h"

static const struct sensor_type clocks[] = {
    {"freq1_input", "Frequency", CLOCK_MHZ, 1e-6, SENSOR_FREQUENCY, "The graphics and compute clock."},
    {"freq2_input", "Memory frequency", CLOCK_MHZ, 1e-6, SENSOR_SLOW, "The memory's clock."},
};

static const struct sensor_type usage[] = {
    {"gpu_busy_percent", "Busy", BUSY_PERCENT, 1, SENSOR_FAST, "How busy the GPU is, as its firmware reckons."},
    {"mem_busy_percent", "Memory busy", BUSY_PERCENT, 1, SENSOR_SLOW, "How busy VRAM is, as the firmware reckons."},
    {"mem_info_vram_used", "VRAM used", MEMORY_BYTES, 1, SENSOR_SLOW, "Video memory in use."},
    {"mem_info_vis_vram_used", "Visible VRAM used", MEMORY_BYTES, 1, SENSOR_SLOW,
     "Video memory in use that the CPU can reach."},
    {"mem_info_gtt_used", "GTT used", MEMORY_BYTES, 1, SENSOR_SLOW, "System memory that is mapped for the GPU."},
};

static void open_device(struct device *device)
{
    device->name = first_line(device->arena, device->path, "product_name");
    device->has_fdinfo = true;
    const char *hwmon = arena_format(device->arena, "%s/hwmon", device->path);
    for (const char **folder = paths_matching(device->arena, hwmon, "hwmon*"); *folder; folder++)
        device_add_sensors(device, *folder, "", clocks, COUNT_OF(clocks));
    device_add_sensors(device, device->path, "", usage, COUNT_OF(usage));
    device_add_hwmon(device);
}

const struct device_driver amdgpu_sampler = {"amdgpu", "AMD", .open = open_device};
