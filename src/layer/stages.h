/* Turns a finished batch's marks and timestamps into stages that nest. */
#pragma once

#include "layer/gpu_clock.h"
#include "layer/queue.h"

enum { MAX_OPEN_STAGES = 64 };

struct stage {
    int64_t ts, end_ts; /* `end_ts` is 0 if the stage is to be left out */
    const struct mark *mark;
    const char *name; /* a label's */
    VkCommandBuffer command_buffer;
};

struct open_stage {
    const struct mark *mark;
    const char *name;
    size_t stage; /* its current piece, or SIZE_MAX */
};

/* What the collector keeps for a queue. */
struct queue_reader {
    struct gpu_clock clock;
    int64_t busy_until;
    ARRAY(struct stage) stages; /* of the latest batch, each before those within it */

    struct open_stage open[MAX_OPEN_STAGES]; /* between batches, only labels */
    size_t open_count, too_deep;
    char open_names[MAX_OPEN_STAGES][MAX_NAME];
};

/* Fills the reader's stages, which refer to the batch's recordings. The batch had finished by `done_ts`. */
void stages_read(struct queue *queue, const struct batch *batch, int64_t done_ts);

/* Call it before the batch's recordings are let go. */
void stages_keep_open_labels(struct queue_reader *reader);
