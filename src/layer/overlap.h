/*
 * A simultaneous-use command buffer has one set of queries, so runs on two queues may overwrite each other's times.
 * This finds the runs that were due on two queues together. It does not follow semaphores, which may keep them apart.
 */
#pragma once

#include "layer/queue.h"

/*
 * For a shared recording that is about to be submitted in the queue's next batch. `execution` is NULL if this run is
 * not measured; it can spoil others all the same.
 */
void overlap_note_run(struct queue *queue, struct recording *recording, const struct execution *execution);

/* For the collector: whether the oldest batch that is due has a run whose times may be another's. */
bool overlap_spoils(const struct queue *queue, const struct batch *batch);
