/* The steps that turn what the drivers noted into tables, in their order. */
#pragma once

#include "gpu/gpus.h"

/* Moves the window's start, and adds a gap, if the jobs show that a CPU's earlier events were overwritten. */
void gpus_find_late_record(struct gpus *gpus);

/* Decides which signals count, infers starts, and gives each job its status. */
void gpus_time_jobs(struct gpus *gpus);

/* Works out ready_ts from the dependencies. */
void gpus_find_ready_times(struct gpus *gpus);

/* Finds the job that each incident befell, and sets its status. */
void gpus_blame_incidents(struct gpus *gpus);

/* On a GPU that has both, finds the kernel's job for each render stage. */
void gpus_link_stages(struct gpus *gpus);

/* Makes two of the machine's GPUs one. */
void gpus_merge(struct gpus *gpus, uint32_t from, uint32_t into);

/* Makes a job as gpu_job_add_measured() does, in a place that the caller has reserved. */
void gpu_job_init_measured(struct gpu_job *job, uint32_t engine, uint32_t file, int64_t ts, int64_t end_ts);

/* On a GPU that has no jobs, makes one of each outermost render stage. */
void gpus_add_stage_jobs(struct gpus *gpus);

void gpus_write(struct gpus *gpus);
