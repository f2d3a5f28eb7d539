/* Scenarios of extensions that lavapipe lacks, most of them newer than our headers. The mock needs none enabled. */
#include <stdlib.h>

#include "program.h"

static void call(const struct gpu *gpu, const char *name, VkCommandBuffer buffer)
{
    ((void (*)(VkCommandBuffer, const void *))vkGetDeviceProcAddr(gpu->device, name))(buffer, NULL);
}

static void end_rendering2(struct gpu *gpu)
{
    struct submission both = {{begin_new(gpu, 0), begin_new(gpu, 0)}};
    for (uint32_t i = 0; i < 2; i++) {
        begin_rendering(gpu, both.buffers[i], i ? VK_RENDERING_RESUMING_BIT : VK_RENDERING_SUSPENDING_BIT, 0);
        clear(both.buffers[i], 100 * (i + 1));
        call(gpu, i ? "vkCmdEndRendering2KHR" : "vkCmdEndRendering2EXT", both.buffers[i]);
        CHECK(vkEndCommandBuffer(both.buffers[i]));
    }
    run_together(gpu, both);
}

static void per_tile(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    begin_rendering(gpu, buffer, 0, 0);
    call(gpu, "vkCmdBeginPerTileExecutionQCOM", buffer);
    dispatch(gpu, buffer, 50);
    call(gpu, "vkCmdEndPerTileExecutionQCOM", buffer);
    dispatch(gpu, buffer, 30);
    vkCmdEndRendering(buffer);
    end_and_run(gpu, buffer);
}

static void mixed_contents(struct gpu *gpu)
{
    enum { CONTENTS_INLINE = 0x10 };
    VkCommandBuffer buffer = begin_new(gpu, 0);
    begin_rendering(gpu, buffer, VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT | CONTENTS_INLINE, 0);
    begin_label(gpu, buffer, "inline");
    clear(buffer, 100);
    gpu->end_label(buffer);
    vkCmdEndRendering(buffer);
    end_and_run(gpu, buffer);
}

/* A wait, and then a poll. */
static void acquire2(struct gpu *gpu)
{
    PFN_vkAcquireNextImage2KHR acquire =
        (PFN_vkAcquireNextImage2KHR)vkGetDeviceProcAddr(gpu->device, "vkAcquireNextImage2KHR");
    VkAcquireNextImageInfoKHR info = {VK_STRUCTURE_TYPE_ACQUIRE_NEXT_IMAGE_INFO_KHR, .timeout = 1};
    CHECK(acquire(gpu->device, &info, &(uint32_t){0}));
    info.timeout = 0;
    CHECK(acquire(gpu->device, &info, &(uint32_t){0}));
}

enum { THREADS = 4, SUBMITS = 400 };

struct submitter {
    VkQueue queue;
    VkCommandBuffer buffer;
    pthread_barrier_t *start;
    pthread_t thread;
};

static void *submit_often(void *context)
{
    const struct submitter *self = context;
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &self->buffer};
    pthread_barrier_wait(self->start);
    for (int i = 0; i < SUBMITS; i++)
        CHECK(vkQueueSubmit(self->queue, 1, &info, VK_NULL_HANDLE));
    return NULL;
}

/* Threads submit to one queue with no lock of their own. It is the mock's second for compute, which is still unused. */
static void internally_synchronized(struct gpu *gpu)
{
    enum { INTERNALLY_SYNCHRONIZED = 0x4, FAMILY = 1 };
    VkDeviceQueueInfo2 info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, NULL, INTERNALLY_SYNCHRONIZED, FAMILY, 1};
    VkQueue queue;
    vkGetDeviceQueue2(gpu->device, &info, &queue);
    VkCommandPool pool = new_pool(gpu, FAMILY);
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    struct submitter all[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        all[i] = (struct submitter){queue, new_buffer(gpu, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY), &start};
        begin(all[i].buffer, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
        dispatch(gpu, all[i].buffer, i + 1);
        CHECK(vkEndCommandBuffer(all[i].buffer));
        if (pthread_create(&all[i].thread, NULL, submit_often, &all[i]))
            abort();
    }
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(all[i].thread, NULL);
    CHECK(vkQueueWaitIdle(queue));
    vkDestroyCommandPool(gpu->device, pool, NULL);
}

const struct scenario extension_scenarios[] = {SCENARIO(end_rendering2),          SCENARIO(per_tile),
                                               SCENARIO(mixed_contents),          SCENARIO(acquire2),
                                               SCENARIO(internally_synchronized), {0}};
