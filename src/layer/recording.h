/*
 * What the layer put into a command buffer between its begin and its end: the queries, and what each stands for. A
 * recording outlives its command buffer while results are due, or while a primary that executes it lives.
 */
#pragma once

#include "layer/device.h"

#define NO_STAMP UINT32_MAX

/* Each timestamp waits for the work before it. So stages divide the time, where the GPU in fact overlaps them. */
#define STAMP_STAGE VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT

enum stage_kind { STAGE_COMMAND_BUFFER, STAGE_RENDER_PASS, STAGE_DISPATCH, STAGE_LABEL, STAGE_KINDS };

/* The begin or the end of a stage. */
struct mark {
    uint8_t kind;
    bool is_end;
    uint32_t stamp;   /* its place among the recording's results, or NO_STAMP */
    uint32_t name;    /* a label's, in `text` */
    uint32_t size[3]; /* a pass's width and height, or a dispatch's groups; zeros if unknown */
    uint64_t render_pass, framebuffer;
};

/* Consecutive queries. In a multiview pass a timestamp takes one for each view, of which only the first is read. */
struct query_run {
    VkQueryPool pool;
    uint32_t first, read, taken;
    bool is_saved; /* its results are moved to a buffer before the queries are used again */
    uint32_t saved_at;
};

struct executed {
    struct recording *recording;
    size_t first_mark, first_run;
};

/* A shared recording's latest measured run on one queue: see overlap.h. */
struct latest_run {
    const struct queue *queue;
    uint64_t batch;
    size_t place, stamp_count; /* of its primary's results in the ring */
    uint64_t spoilt_until;     /* its runs in batches before this one may have another queue's times */
};

struct recording {
    struct recordings *owner;
    struct recording *next_free;
    _Atomic uint32_t references;
    bool is_shared;  /* it, or a secondary within it, may run again before it has finished */
    bool is_damaged; /* a mark is missing, for lack of memory */
    uint32_t stamp_count;

    /* These include those of its secondaries. */
    ARRAY(struct mark) marks;
    ARRAY(struct query_run) runs;
    ARRAY(char) text;

    ARRAY(struct executed) secondaries;
    ARRAY(struct latest_run) latest_runs; /* under the device's overlap_lock */
    struct query_block *blocks;           /* the latest first */
    uint32_t block_used;
};

struct recordings *recordings_new(struct device *device);
void recordings_free(struct recordings *recordings);

/* An empty recording with one reference, or NULL. */
struct recording *recording_new(struct recordings *recordings);
void recording_release(struct recording *recording);

/* Takes queries for one timestamp, which the caller must write. Returns its place, or NO_STAMP. */
uint32_t recording_take_stamp(struct recording *recording, uint32_t views, VkQueryPool *pool, uint32_t *query);

/* `name` is a label's, or NULL. */
void recording_add_mark(struct recording *recording, struct mark mark, const char *name);

/* Takes in a secondary. Returns false without memory. */
bool recording_add_secondary(struct recording *recording, struct recording *secondary);

/* The secondary's latest execution within the recording, or NULL. */
const struct executed *recording_find_secondary(const struct recording *recording, const struct recording *secondary);

/* Records commands that set an execution's results aside, and ready its queries for another. */
void recording_save_results(struct recording *recording, const struct executed *executed, VkCommandBuffer into);

/* Gives up an execution's results. */
void recording_forget_results(struct recording *recording, const struct executed *executed);

/* Record the commands that reset all its queries, and that copy their results. */
void recording_reset_queries(const struct recording *recording, VkCommandBuffer into);
void recording_copy_results(const struct recording *recording, VkCommandBuffer into, VkBuffer buffer, size_t place);
