/* The GPUs that a recording samples, and the table of operations that each driver's file fills in. */
#pragma once

#include "record/counters/files.h"
#include "record/counters/series.h"

enum sensor_kind {
    SENSOR_FREQUENCY, /* the GPU's own clock; a GPU has one at most */
    SENSOR_FAST,      /* read for every sample */
    SENSOR_SLOW,      /* read only in full rounds */
    SENSOR_TOTAL,     /* a running total, whose growth each second is recorded in full rounds */
};

/* A file that holds one number, which `scale` turns into the quantity's unit. */
struct sensor_type {
    const char *file, *name;
    enum quantity quantity;
    double scale;
    enum sensor_kind kind;
    const char *description;
};

struct sensor {
    struct series series;
    enum sensor_kind kind;
    int fd;
    double scale;
    double total; /* NAN unless the last reading, at `total_ts`, was good */
    int64_t total_ts;
};

struct round {
    struct series_writer *writer;
    int64_t ts;
    bool is_full; /* slow sensors and processes are read too */
};

struct device {
    const struct device_driver *ops;
    struct arena *arena;
    const char *root;
    uint32_t id;         /* its gpu_id in the trace */
    const char *path;    /* its folder in sysfs, or "" */
    const char *address; /* the kernel's name for it, such as "0000:03:00.0" or "fb000000.gpu" */
    const char *driver, *name;
    const char *card;   /* the path of its cardN, or "" */
    const char **nodes; /* the paths of its DRM nodes, and then NULL */

    VECTOR(struct sensor) sensors;
    unsigned offered;          /* a bit for each quantity */
    bool has_fdinfo;           /* the driver is known to give each client's usage */
    const char *lack, *remedy; /* something that the user can switch on, and how; or NULL */
    bool engines_unmeasured;   /* fdinfo's engine times stand still, whatever runs */

    int status_fd;
    bool is_asleep;
    struct series awake, frequency;
    uint64_t failed_reads;
    void *state; /* the driver's */
};

struct devices {
    const char *root;
    struct arena arena;
    VECTOR(struct device) all;
};

struct device_driver {
    const char *name, *vendor;

    /* Optional: adds the GPUs that have no DRM render node. */
    void (*find)(struct devices *devices);

    /* Adds the sensors. It must not wake the GPU. */
    void (*open)(struct device *device);

    /* Optional, for what is in no file. Called for a sleeping GPU too. */
    void (*sample)(struct device *device, const struct round *round);
    void (*close)(struct device *device);
};

extern const struct device_driver amdgpu_sampler, i915_sampler, xe_sampler, msm_sampler, kgsl_sampler, panfrost_sampler,
    panthor_sampler, nvml_sampler;

/* Finds and opens every GPU under `devices->root`. */
void devices_open(struct devices *devices);
void devices_close(struct devices *devices);

/* Returns NULL if the GPU is known already. The pointer lasts until the next is added. */
struct device *devices_add(struct devices *devices, const char *path, const char *address, const char *driver);

bool device_is_pci(const struct device *device);

/* Sets `is_asleep` from the kernel's runtime power management, which does not touch the GPU. */
void device_check_sleep(struct device *device);

/* Adds those whose files can be opened. `part`, such as "gt1", follows their names unless it is "". */
void device_add_sensors(struct device *device, const char *folder, const char *part, const struct sensor_type *types,
                        size_t count);
void device_sample(struct device *device, const struct round *round);

/* The kernel's common interfaces. */
void device_add_hwmon(struct device *device);
void device_add_devfreq(struct device *device);
void device_add_thermal_zones(struct device *device);
