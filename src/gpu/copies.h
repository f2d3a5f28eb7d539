/* Finds the work, timed by the GPU itself, that an earlier file of the machine holds too. It then counts once. */
#pragma once

#include "base/map.h"

struct gpus;

/* All zeros is none. */
struct earlier_work {
    uint32_t file_plus_1; /* that is being imported */
    size_t count;         /* of the items before that file's */
    size_t indexed;       /* of those; they go into `keys` only once a file overlaps them */
    int64_t first_ts, last_ts;
    struct map keys;
};

/* Ask before adding a measured job. */
bool gpu_job_is_copy(struct gpus *gpus, uint32_t engine, uint32_t name, int64_t ts, int64_t end_ts);

/* Ask before adding a row of _gpu_stage to the machine's. */
bool gpu_stage_is_copy(struct gpus *gpus, uint32_t row);
