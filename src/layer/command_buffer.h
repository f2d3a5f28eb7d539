/*
 * The application's command buffers. Each primary has a prologue: a command buffer of the layer's, from the same pool,
 * that runs before it, resets its queries and takes its first timestamp. That cannot be done within it: the queries
 * are not known at its begin, and nothing may come before a render pass that it resumes.
 */
#pragma once

#include "layer/recording.h"

/* Whether a command buffer leaves a render pass suspended. One without passes leaves that as it was. */
enum suspension { SUSPENSION_UNCHANGED, SUSPENSION_OPEN, SUSPENSION_NONE };

struct command_buffer {
    struct handle_entry entry;
    struct device *device;
    struct command_pool *pool;
    struct command_buffer *next, **link; /* in its pool */
    VkCommandBuffer handle, prologue;
    bool is_secondary;
    enum measuring measuring;

    /* Since its latest begin. */
    struct recording *recording; /* NULL if it is not measured */
    VkCommandBufferUsageFlags usage;
    VkQueryPool first_pool; /* of the timestamp that the prologue takes */
    uint32_t first_query;
    enum suspension suspension;
    bool is_in_pass, will_suspend;
    bool is_closed;   /* to timestamps, by the subpass that it is in */
    bool is_per_tile; /* its commands run once for each tile, which allows no timestamps either */
};

static inline struct command_buffer *command_buffer_find(struct device *device, VkCommandBuffer handle)
{
    return device->tracking ? handles_find(&device->tracking->command_buffers, (uintptr_t)handle) : NULL;
}

/* Notes the begin or end of a stage, with a timestamp if one is allowed here. */
void command_buffer_mark(struct command_buffer *buffer, struct mark mark, const char *name);

void device_note_views(struct device *device, uint32_t view_mask);
void command_buffers_free(struct device *device);
