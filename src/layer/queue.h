/*
 * A queue, and the submits whose results are due. One thread at a time submits to a queue, so that thread and the
 * collector share its rings without a lock.
 */
#pragma once

#include "layer/buffer.h"
#include "layer/recording.h"

enum { MAX_BATCHES = 2048, RING_STAMPS = 1 << 18 };

/* One run of a primary command buffer. */
struct execution {
    struct recording *recording;
    VkCommandBuffer handle;
    size_t place;   /* of its results in the ring */
    bool continues; /* a render pass that the execution before it suspended */
};

/* What the layer added to one call of vkQueueSubmit. */
struct batch {
    struct batch *next_free, *next_made;
    VkFence fence;
    bool is_stranded; /* its fence could not be submitted, or reset */
    bool follows_gap; /* in what was measured on its queue */
    ARRAY(VkCommandBuffer) own;
    size_t own_used;
    ARRAY(struct execution) executions;
    uint64_t ring_end;
    uint32_t submission;
    int64_t submit_ts;
};

struct queue {
    struct handle_entry entry;
    struct device *device;
    struct queue *next;
    VkQueue handle;
    uint32_t family, index;
    enum measuring measuring;

    /* The application may leave it to an internally synchronized queue to keep its threads apart. */
    bool needs_lock;
    pthread_mutex_t submit_lock;

    /* The submitting thread's. */
    VkCommandPool pool;
    struct batch *free_batches, *made_batches;
    uint64_t reclaimed, ring_begin, ring_end;
    bool is_ready, has_gap;
    struct submit_scratch *scratch;

    /* Batches from `collected` to `submitted` are the collector's. */
    struct stamp_buffer ring;
    struct batch **batches;
    _Atomic uint64_t submitted, collected;

    struct queue_reader *reader; /* the collector's */
};

static inline struct queue *queue_find(struct device *device, VkQueue handle)
{
    return device->tracking ? handles_find(&device->tracking->queues, (uintptr_t)handle) : NULL;
}

/* An empty batch, or NULL if there is no room. It must be published or abandoned before the next. */
struct batch *queue_begin_batch(struct queue *queue);
void queue_publish(struct queue *queue, struct batch *batch);
void queue_abandon(struct queue *queue, struct batch *batch);

/* Gives the execution its place in the ring, and holds its recording. Returns false if there is no room. */
bool batch_add(struct queue *queue, struct batch *batch, struct execution execution);

/* One of the batch's own command buffers, begun; or NULL. */
VkCommandBuffer batch_begin_own(struct queue *queue, struct batch *batch);

/* A command buffer that copies the results of the executions from `first` on. On failure it drops those: NULL. */
VkCommandBuffer batch_record_copier(struct queue *queue, struct batch *batch, size_t first);

/* Lets go of the executions from `first` on. */
void batch_drop_executions(struct batch *batch, size_t first);

void submit_scratch_free(struct submit_scratch *scratch);
void queues_free(struct device *device);
