/* The recorder's end of the Vulkan layer's socket: a thread that passes what any number of layers send to the sink. */
#pragma once

#include "layer/protocol.h"
#include "record/source.h"

struct vulkan_totals {
    struct layer_counts counts; /* summed over the connections */
    uint64_t damaged;           /* messages that were dropped */
    uint64_t silent;            /* connections that did not hang up when asked */
    uint64_t impatient;         /* connections that ended while we were not reading */
    struct error failure;       /* why the listener ended early, or empty */
};

struct vulkan_listener;

/* Only `settings->uid` may connect. Whatever the outcome, `*started` must be given to vulkan_listener_finish(). */
bool vulkan_listener_start(struct vulkan_listener **started, const struct record_settings *settings, struct sink *sink,
                           struct error *error);
const char *vulkan_listener_path(const struct vulkan_listener *listener);

/* Takes what the layers still hold, removes the socket, and frees the listener, which may be NULL. */
void vulkan_listener_finish(struct vulkan_listener *listener, struct vulkan_totals *totals);
