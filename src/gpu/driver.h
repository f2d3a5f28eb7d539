/* What a driver is: one file in drivers/, and one line in drivers/all.def. */
#pragma once

#include "gpu/gpus.h"

/* Its state is `size` zeroed bytes. */
struct gpu_driver {
    size_t size;
    void (*start)(void *state, struct gpus *gpus); /* subscribes to its events */
    void (*finish)(void *state); /* optional. The gaps are settled, and no start has been inferred yet */
    void (*free)(void *state);   /* optional */
};

#define DRIVER(name) extern const struct gpu_driver name##_driver;
#include "gpu/drivers/all.def"

/* The state of a driver that stands earlier in the list. */
void *gpu_driver_state(const struct gpus *gpus, const struct gpu_driver *driver);
