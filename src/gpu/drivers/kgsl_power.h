/* What Android's own events need to know of kgsl. */
#pragma once

#include "gpu/driver.h"

/* Takes note of a frequency in Android's event. True if kgsl has just logged the same change in one of its own. */
bool kgsl_repeats_frequency(const struct gpus *gpus, uint64_t freq_khz);
