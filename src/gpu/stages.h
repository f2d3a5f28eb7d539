/*
 * Render stages: stretches of work that a driver timed on the GPU and reported from user space. An importer adds
 * them in any order, and places them when its file is done. They are the rows of _gpu_stage.
 */
#pragma once

#include "base/map.h"
#include "model/slices.h"

/* In place of a upid, in a key that stages of any process find. */
#define ANY_PROCESS (NO_ID - 1)

struct gpus;

struct stage_queue {
    uint32_t ugpu, file;
    string_id name, description;
    string_id engine; /* queues may share one; STRING_NONE if the queue's stages are no work */
};

/* A call that gave work to the GPU, such as vkQueueSubmit. */
struct stage_submit {
    int64_t ts;
    uint32_t submission_id;
    uint32_t utid, upid; /* or NO_ID */
    slice_handle slice;
};

/* A debug name, which holds from `ts` on. */
struct object_name {
    int64_t ts, handle;
    unsigned column; /* of _gpu_stage, where such handles stand */
    uint32_t upid;   /* or NO_ID */
    string_id name;
};

enum stage_link_kind { LINK_SLICE_SUBMITS, LINK_SLICE_WAITS, LINK_STAGE_WAITS };

/* An arrow to or from the stages that have this event id. */
struct stage_link {
    uint64_t event_id;
    enum stage_link_kind kind;
    uint32_t other; /* a slice_handle, or a row of _gpu_stage */
};

struct stage_in_job {
    uint32_t job;
    slice_handle stage;
};

/* All zeros is empty. Importers push to the vectors. */
struct gpu_stages {
    VECTOR(uint32_t) rows; /* of _gpu_stage: those of this machine that are placed and are no copies, rising */
    VECTOR(struct stage_queue) queues;
    VECTOR(struct stage_submit) submits;
    VECTOR(struct object_name) names;
    VECTOR(struct stage_link) links;
    VECTOR(struct stage_in_job) in_jobs;                   /* see gpus_link_stages() */
    uint32_t placed_stages, placed_queues, placed_submits; /* those of earlier files */
    uint32_t arg_source;                                   /* 0 until there are stages */
};

/* Call before adding a file's stages. */
void gpu_stages_begin_file(struct gpus *gpus);

/* Gives each of this file's stages its slice, debug names, submit and arrows, and finds the outermost. */
void gpu_stages_place(struct gpus *gpus);

void gpu_stages_free(struct gpu_stages *stages);

/* Adds the source that shows a stage's row as arguments. Returns the "file" for arg_set_in_file(). */
uint32_t gpu_stage_args_start(struct store *store);
