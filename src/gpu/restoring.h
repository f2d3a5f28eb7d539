/* What the steps of saved.h share. */
#pragma once

#include "gpu/gpus.h"

/* What a saved file's rows have become. */
struct restored_file {
    const struct saved_file *saved;
    uint32_t *engines, *jobs; /* by row: an index in struct gpus, or NO_ID */
    bool *gives_runs;         /* by job row: no other file has timed the job */
};

struct restoring {
    struct gpus *gpus;
    VECTOR(struct restored_file) files;
    bool may_repeat;       /* the machine has several files */
    size_t kernel_engines; /* those from here on have jobs made from render stages */

    /* For finding what another file has given. */
    size_t indexed_jobs, indexed_engines;
    struct map job_by_key, job_counts, engine_by_key, engine_counts, file_counts, giver_by_key;
    VECTOR(uint32_t) claimers; /* by job: the last file that gave it, plus 1 */
};

static inline uint32_t id_from_cell(int64_t cell)
{
    return cell == CELL_NULL ? NO_ID : (uint32_t)cell;
}

/* Adds every file's engines and jobs of one of the two sorts. */
void restore_jobs(struct restoring *restoring, bool of_stages);
