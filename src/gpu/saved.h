/*
 * The GPU tables that an export has saved. Their rows are final: they join the others after the inferring is done,
 * and a row that another file has given already is given once.
 */
#pragma once

#include "store/store.h"

struct gpus;

/*
 * One file's rows, in tables that mirror the store's. A job or an engine is named by its row here, a slice by its
 * handle, and the rest by their real ids. The importer has checked every cell.
 */
struct saved_file {
    uint32_t file;
    struct table tables[TABLE_COUNT];
};

/* Each table here has one more column than the store's, which these use. */
enum {
    SAVED_GPU_UGPU = GPU_COLUMN_COUNT,
    SAVED_ENGINE_OF_STAGES = GPU_ENGINE_COLUMN_COUNT, /* 1 if its jobs were made from render stages */
    SAVED_JOB_RAN_WHOLE = GPU_JOB_COLUMN_COUNT,       /* 1 if its one run is the job's own ts and dur */
    SAVED_STAGE_JOB = GPU_STAGE_COLUMN_COUNT,         /* as in gpu_job_stage */
    SAVED_MAX_COLUMNS = 32,
};

struct restoring;

struct saved_gpus {
    VECTOR(struct saved_file *) files;
    struct restoring *restoring;
};

/* Empty tables for the file that is being imported. */
struct saved_file *gpus_add_saved_file(struct gpus *gpus);

/* Before the render stages are linked, so that another file's stages find these jobs. */
void gpus_restore_jobs(struct gpus *gpus);

/* After the stages have become jobs: the jobs that were made from stages, and all that refers to jobs. */
void gpus_restore_rest(struct gpus *gpus);

void gpus_free_saved(struct gpus *gpus);
