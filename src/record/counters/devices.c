/* Finds the GPUs, and hands each to its driver's file. */
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "record/counters/device.h"

static const struct device_driver *const drivers[] = {&amdgpu_sampler,  &i915_sampler, &xe_sampler,
                                                      &msm_sampler,     &kgsl_sampler, &panfrost_sampler,
                                                      &panthor_sampler, &nvml_sampler};

static void open_other(struct device *device)
{
    device_add_devfreq(device);
    device_add_hwmon(device);
    if (device->frequency.name)
        device_add_thermal_zones(device);
}

static const struct device_driver other_sampler = {"", "", .open = open_other};

static const struct device_driver *find_driver(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (strcmp(drivers[i]->name, name) == 0)
            return drivers[i];
    }
    return &other_sampler;
}

/* The name in the kernel's events and in fdinfo, where the node hangs on a transport or on a display controller. */
static const char *drm_driver_name(const char *bound)
{
    static const char *const names[][2] = {
        {"virtio*", "virtio_gpu"}, {"msm[-_]*", "msm"}, {"mdp4", "msm"}, {"adreno", "msm"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (fnmatch(names[i][0], bound, 0) == 0)
            return names[i][1];
    }
    return bound;
}

struct device *devices_add(struct devices *devices, const char *path, const char *address, const char *driver)
{
    vector_each(known, &devices->all) {
        if (strcmp(known->address, address) == 0)
            return NULL;
    }
    const char *folder = *path ? arena_format(&devices->arena, "%s/drm", path) : "";
    const char *card = *paths_matching(&devices->arena, folder, "card*");
    vector_push(&devices->all,
                {find_driver(driver), &devices->arena, devices->root, (uint32_t)devices->all.count, path, address,
                 driver, "", card ? card : "", paths_matching(&devices->arena, folder, "*"), .status_fd = -1});
    return vector_last(&devices->all);
}

/* A display controller has a card too, but only a GPU has a render node. */
static void find_render_nodes(struct devices *devices)
{
    struct arena *arena = &devices->arena;
    const char *class = arena_format(arena, "%s/sys/class/drm", devices->root);
    for (const char **node = paths_matching(arena, class, "renderD*"); *node; node++) {
        const char *path = arena_format(arena, "%s/device", *node), *driver = link_name(arena, path, "driver");
        if (*driver)
            devices_add(devices, path, link_name(arena, *node, "device"), drm_driver_name(driver));
    }
}

bool device_is_pci(const struct device *device)
{
    return fnmatch("*????:??:??.?", device->address, 0) == 0;
}

void device_check_sleep(struct device *device)
{
    if (device->status_fd < 0 && *device->path && !device->awake.name) {
        device->awake = (struct series){"Awake", "0 while runtime power management has the GPU suspended.", ON_OR_OFF};
        device->status_fd =
            open(arena_format(device->arena, "%s/power/runtime_status", device->path), O_RDONLY | O_CLOEXEC);
    }
    char buffer[32];
    struct str status = read_afresh(device->status_fd, buffer, sizeof(buffer));
    device->is_asleep = str_starts_with(status, STR("suspend")) || str_starts_with(status, STR("resuming"));
}

void devices_open(struct devices *devices)
{
    find_render_nodes(devices);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (drivers[i]->find)
            drivers[i]->find(devices);
    }
    vector_each(device, &devices->all) {
        device->ops->open(device);
        device_check_sleep(device);
    }
}

void devices_close(struct devices *devices)
{
    vector_each(device, &devices->all) {
        if (device->ops->close)
            device->ops->close(device);
        vector_each(sensor, &device->sensors)
            close(sensor->fd);
        vector_free(&device->sensors);
        if (device->status_fd >= 0)
            close(device->status_fd);
    }
    vector_free(&devices->all);
    arena_free(&devices->arena);
}
