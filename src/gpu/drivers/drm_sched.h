/* For the drivers that ride on the DRM scheduler. */
#pragma once

#include "gpu/driver.h"
#include "gpu/sched_jobs.h"

struct sched_jobs *drm_sched_jobs(const struct gpus *gpus);
