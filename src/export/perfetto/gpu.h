/* The GPUs' part of the export. It writes the tracks too, since a job's slice carries its life and its arrows. */
#pragma once

#include "base/map.h"
#include "export/perfetto/parts.h"
#include "import/perfetto/gpu_records.h"

void perfetto_write_gpus_and_tracks(struct perfetto_export *export);

/* The rest is for its parts. */

struct gpu_batch {
    struct proto_writer writer;
    int64_t base_ts;
    bool has_base;
};

/* gpu_batches.c: records, gathered into a packet for each machine. Start with {export}. */
struct gpu_batches {
    struct perfetto_export *export;
    VECTOR(struct gpu_batch) by_machine;
    struct map text_ids; /* (machine, string_id) */
    const bool *kept_jobs;
};

/*
 * `cells` are by the columns of struct saved_file, with the store's ids. What the cut does not keep is not named, and
 * a record that needs it is left out.
 */
void gpu_batches_add(struct gpu_batches *batches, uint32_t machine, enum record_kind kind, uint32_t id,
                     const int64_t *cells);
void gpu_batches_flush(struct gpu_batches *batches);
void gpu_batches_free(struct gpu_batches *batches);

/* gpu_descriptor.c: declares the records to readers that do not know them. */
void perfetto_describe_gpu_records(struct perfetto_export *export);

struct job_addition {
    uint32_t id; /* of a job, or of an arrow */
    bool is_arrow;
};

/* gpu_slices.c: every track, with the jobs' arguments and arrows. `kept_jobs` is by id. */
struct job_slices {
    struct perfetto_export *export;
    const bool *kept_jobs;
    VECTOR(int64_t) slices; /* each gets the addition at its index */
    VECTOR(struct job_addition) additions;
    uint32_t *order;
    size_t next;
    uint32_t flow_count;
    struct map drawn;                /* the rows of `flow`, by their slices */
    VECTOR(uint64_t) untimed_tracks; /* by engine: a uuid, or 0 */
};

void job_slices_write(struct job_slices *slices);
void job_slices_free(struct job_slices *slices);
