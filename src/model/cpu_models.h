/* The models of everything but the GPU. Each is in the file of its name. */
#pragma once

#include "model/machine.h"
#include "model/tracks.h"

extern const struct model_type ring_buffer_model, task_model, sched_model, cpu_power_model, atrace_model;
extern const struct model_type thread_slices_model;

/* Counters that a recorder may poll as well. Both kinds of value go on one track. */
extern const struct track_type *const cpu_frequency_track, *const clock_frequency_track;
extern const struct track_type resident_memory_track, oom_score_track;

/* In kernel/. */
extern const struct model_type binder_model, interrupts_model, workqueue_model, suspend_model, device_counters_model,
    process_memory_model, syscalls_model, v4l2_model;
