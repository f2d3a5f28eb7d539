/* Hangs, resets, page faults, evictions and throttling. Each becomes an instant slice and a row of gpu_incident. */
#pragma once

#include "gpu/gpus.h"

/*
 * Notes an incident at the event's time, under a name for its slice. The caller then fills in what it knows of
 * `engine`, `job`, `upid` and `utid`. The pointer lasts until the next incident; an index in gpus->incidents lasts
 * for good, so a driver may name the job in its `finish`.
 *
 * The job gets the status `hung`, `reset`, `faulted`, `evicted` or `throttled`. A hang or reset that names an engine
 * and no job is laid to the job then running there; so is a page fault that names that job's process too. A job
 * brings its engine, GPU and process with it.
 */
struct gpu_incident *gpu_incident_add(struct gpus *gpus, enum incident_kind kind, uint32_t ugpu, string_id name,
                                      const struct kernel_event *event);
