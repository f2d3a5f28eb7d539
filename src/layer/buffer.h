/* A buffer of the layer's own, for timestamps, that the host can read. */
#pragma once

#include "layer/device.h"

/* All zeros is none. */
struct stamp_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint64_t *stamps; /* NULL unless it is ready for use */
};

/* Leaves none on failure. */
bool stamp_buffer_make(struct stamp_buffer *buffer, struct device *device, size_t stamps);
void stamp_buffer_free(struct stamp_buffer *buffer, struct device *device);

/* Orders the copies before it with the copies, or the host's reads, after it. */
void stamp_buffer_barrier(struct device *device, VkCommandBuffer into, bool is_for_host);
