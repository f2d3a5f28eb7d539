/* The events that every driver's fences share, for drivers that read more into them. */
#pragma once

#include "gpu/driver.h"

enum fence_moment { FENCE_INIT, FENCE_EMIT, FENCE_SIGNALED, FENCE_WAIT_START, FENCE_WAIT_END };
enum { FENCE_DRIVER, FENCE_TIMELINE, FENCE_CONTEXT, FENCE_SEQNO };

/* Subscribes to the event under its old name and its new. */
void dma_fence_subscribe(struct gpus *gpus, enum fence_moment moment, event_handler *handle, void *state);
