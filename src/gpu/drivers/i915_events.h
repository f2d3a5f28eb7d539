/* i915's events, in every layout that they have had. */
#pragma once

#include "gpu/driver.h"

enum i915_moment {
    REQUEST_QUEUE,
    REQUEST_ADD,
    REQUEST_SUBMIT,
    REQUEST_EXECUTE,
    REQUEST_IN,
    REQUEST_OUT,
    REQUEST_RETIRE,
    REQUEST_WAIT_BEGIN,
    REQUEST_WAIT_END,
    REQUEST_MOMENT_COUNT
};

/* An event has I915_CLASS and I915_INSTANCE since Linux 4.18, and I915_RING before. */
enum {
    I915_DEV,
    I915_RING,
    I915_CLASS,
    I915_INSTANCE,
    I915_CTX,
    I915_SEQNO,
    I915_GLOBAL,
    I915_PORT,
    I915_PRIO,
    I915_COMPLETED,
};

enum { I915_FREQ_MHZ };

struct i915_handlers {
    event_handler *request[REQUEST_MOMENT_COUNT];
    event_handler *notify;   /* I915_SEQNO is the global number that the engine has reached */
    event_handler *complete; /* the same, unless it has I915_CTX and so names one request */
    event_handler *frequency;
    event_handler *eviction; /* has I915_DEV only */
    event_handler *reset;
};

void i915_subscribe(struct gpus *gpus, const struct i915_handlers *handlers, void *state);
