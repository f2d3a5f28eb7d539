/*
 * The GPUs that a recorder listed by the kernel's names for them. Its counters and stages number them by that list,
 * while the kernel's events number them as they appear, so they keep rows of their own until the drivers have finished.
 */
#pragma once

#include "base/map.h"
#include "base/string_pool.h"
#include "base/vector.h"

struct gpus;

/* What is unknown is STRING_NONE. */
struct listed_gpu {
    uint32_t ugpu;
    string_id device, driver, card;
};

struct listed_gpus {
    VECTOR(struct listed_gpu) all;
    struct map ugpu_by_number, files; /* the second is a set */
};

/* Says that the file being imported numbers GPUs by a list, in which this one has this place. */
void gpus_add_listed(struct gpus *gpus, uint32_t number, struct listed_gpu gpu);

/* The GPU that a packet's gpu_id means. */
uint32_t gpu_by_packet_id(struct gpus *gpus, uint32_t number);

bool gpu_is_listed(const struct gpus *gpus, uint32_t ugpu);

/* Makes each of the kernel's GPUs one with the listed GPU that it is. */
void gpus_join_listed(struct gpus *gpus);
void listed_gpus_free(struct listed_gpus *listed);
