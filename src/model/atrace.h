/* What the model of markers shares with the events that drivers use in their place. */
#pragma once

#include "model/machine.h"

struct atrace;

/* `phase` is B, E, I or C; any other counts as malformed. A `pid` of 0 says nothing about the writer's process. */
void atrace_take_kernel_marker(struct atrace *atrace, const struct kernel_event *event, char phase, int64_t pid,
                               string_id name, int64_t value);

void vendor_markers_subscribe(struct machine *machine, struct atrace *atrace);
