/* Power, voltage and temperature, from the device's hwmon folders and from a system-on-chip's thermal zones. */
#include <strings.h>

#include "record/counters/device.h"

/* Here `file` is a pattern. hwmon counts in microwatts, microjoules, millivolts and thousandths of a degree. */
static const struct sensor_type channels[] = {
    {"power[0-9]*_input", "Power", WATTS, 1e-6, SENSOR_SLOW, "Power drawn. On an APU it includes the CPU's."},
    {"power[0-9]*_average", "Average power", WATTS, 1e-6, SENSOR_SLOW,
     "Power drawn, as the firmware averages it. On an APU it includes the CPU's."},
    {"energy[0-9]*_input", "Power", WATTS, 1e-6, SENSOR_TOTAL, "Energy used, over the time between two readings."},
    {"in[0-9]*_input", "Voltage", VOLTS, 1e-3, SENSOR_SLOW, "Supply voltage."},
    {"temp[0-9]*_input", "Temperature", CELSIUS, 1e-3, SENSOR_SLOW, "Temperature."},
};

static void add_channels(struct device *device, const char *folder, struct sensor_type type, const char *chip)
{
    const char **paths = paths_matching(device->arena, folder, type.file);
    for (const char **path = paths; *path; path++) {
        type.file = last_part(*path);
        const char *channel = arena_format(device->arena, "%.*s", (int)strcspn(type.file, "_"), type.file);
        const char *label = first_line(device->arena, folder, arena_format(device->arena, "%s_label", channel));
        device_add_sensors(device, folder, *label ? label : paths[1] ? channel : chip, &type, 1);
    }
}

void device_add_hwmon(struct device *device)
{
    const char **folders =
        paths_matching(device->arena, arena_format(device->arena, "%s/hwmon", device->path), "hwmon*");
    for (const char **folder = folders; *folder; folder++) {
        const char *chip = folders[1] ? first_line(device->arena, *folder, "name") : "";
        for (size_t i = 0; i < COUNT_OF(channels); i++)
            add_channels(device, *folder, channels[i], chip);
    }
}

/* Only a zone's name, such as "gpu-thermal", "gpuss0-thermal" or Exynos's "g3d-thermal", ties it to the GPU. */
void device_add_thermal_zones(struct device *device)
{
    static const struct sensor_type type = {"temp", "Temperature", CELSIUS, 1e-3, SENSOR_SLOW, "Temperature."};
    const char *class = arena_format(device->arena, "%s/sys/class/thermal", device->root);
    for (const char **zone = paths_matching(device->arena, class, "thermal_zone*"); *zone; zone++) {
        const char *name = first_line(device->arena, *zone, "type");
        if (strncasecmp(name, "gpu", 3) == 0 || strncasecmp(name, "g3d", 3) == 0)
            device_add_sensors(device, *zone, name, &type, 1);
    }
}
