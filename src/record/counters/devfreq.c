/* The clock of any GPU that devfreq governs. */
#include "record/counters/device.h"

void device_add_devfreq(struct device *device)
{
    static const struct sensor_type type = {"cur_freq", "Frequency", CLOCK_MHZ, 1e-6, SENSOR_FREQUENCY, "The clock."};
    const char *parent = arena_format(device->arena, "%s/devfreq", device->path);
    for (const char **folder = paths_matching(device->arena, parent, "*"); *folder; folder++)
        device_add_sensors(device, *folder, "", &type, 1);
}
