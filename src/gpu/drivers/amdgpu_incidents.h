/* The part of amdgpu that notes page faults, evictions and resets. */
#pragma once

#include "gpu/gpus.h"

struct amdgpu_incidents {
    struct gpus *gpus;
    int64_t reset_until;
};

void amdgpu_incidents_start(struct amdgpu_incidents *incidents, struct gpus *gpus);
void amdgpu_job_run_again(struct amdgpu_incidents *incidents, const struct gpu_job *job,
                          const struct kernel_event *event);
