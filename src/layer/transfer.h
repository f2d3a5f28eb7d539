/*
 * Times command buffers on transfer queues, which can neither reset queries nor copy their results. Each execution
 * gets queries of its own, reset on the host and written by a command buffer of the layer's on either side.
 */
#pragma once

#include "layer/queue.h"

enum { TRANSFER_STAMPS = 2 };

/* Adds an execution of `handle`, which must be submitted between the two of `around`. False if there is no room. */
bool transfer_add(struct queue *queue, struct batch *batch, VkCommandBuffer handle,
                  VkCommandBuffer around[TRANSFER_STAMPS]);

/* For a finished execution. */
bool transfer_read(struct device *device, const struct execution *execution, uint64_t results[TRANSFER_STAMPS]);
