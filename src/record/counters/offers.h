/* Tells the user what each GPU offers and what it lacks. */
#pragma once

#include "record/counters/device.h"
#include "record/source.h"

void counters_list(const struct record_settings *settings, const struct record_notes *notes);

/* Such as "GPU 0, amdgpu 0000:03:00.0". */
const char *device_title(const struct device *device);
