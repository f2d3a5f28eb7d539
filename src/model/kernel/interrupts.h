/* For other models whose slices belong inside soft interrupts. */
#pragma once

#include "model/machine.h"

/* The CPU's track of soft interrupts in the present file. */
uint32_t interrupts_soft_track(struct machine *machine, uint32_t cpu);

/* Whether the event's thread has entered, and not left, a soft interrupt of the kinds that run BH work. */
bool interrupts_in_tasklets(struct machine *machine, const struct kernel_event *event);
