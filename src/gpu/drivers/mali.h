/* What kbase's events show, for drivers that stand after it. */
#pragma once

#include "gpu/driver.h"

/* Whether the trace has Mali jobs, all of them on GPU 0. */
bool mali_is_only_gpu(const struct gpus *gpus);
