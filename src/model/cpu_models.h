/* The models of everything but the GPU. Each is in the file of its name. */
#pragma once

#include "model/machine.h"

extern const struct model_type ring_buffer_model, task_model, sched_model, cpu_power_model, atrace_model;
