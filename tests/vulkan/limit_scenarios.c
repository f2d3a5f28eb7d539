/* Scenarios that the layer can follow only in part, or must merely survive. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

static VkCommandBuffer one_dispatch(const struct gpu *gpu, VkCommandBufferUsageFlags usage, uint32_t microseconds)
{
    VkCommandBuffer buffer = begin_new(gpu, usage);
    dispatch(gpu, buffer, microseconds);
    CHECK(vkEndCommandBuffer(buffer));
    return buffer;
}

static void deep_labels(struct gpu *gpu)
{
    enum { DEPTH = 70 };
    VkCommandBuffer buffer = begin_new(gpu, 0);
    for (int i = 0; i < DEPTH; i++)
        begin_label(gpu, buffer, "deep");
    dispatch(gpu, buffer, 50);
    for (int i = 0; i < DEPTH; i++)
        gpu->end_label(buffer);
    dispatch(gpu, buffer, 30);
    end_and_run(gpu, buffer);
}

/* Runs one command buffer with device masks, and then without. */
static void device_masks(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_dispatch(gpu, 0, 50);
    VkDeviceGroupSubmitInfo masks = {VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, .commandBufferCount = 1,
                                     .pCommandBufferDeviceMasks = &(uint32_t){1}};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &masks, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    CHECK(vkQueueSubmit(gpu->queues->handle, 1, &info, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu->queues->handle));
    run(gpu, buffer);
}

/* None of the submits can finish until all are made. */
static void flood(struct gpu *gpu)
{
    enum { SUBMITS = 2100 };
    VkCommandBuffer buffer = one_dispatch(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, 1);
    struct submission first = {{buffer}, new_gate(gpu), .is_quiet = true};
    submit(gpu, gpu->queues, &first);
    VkSubmitInfo again = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    for (int i = 1; i < SUBMITS; i++)
        CHECK(vkQueueSubmit(gpu->queues->handle, 1, &again, VK_NULL_HANDLE));
    open_gate(gpu, first.gate);
    finish(gpu, &first);
    CHECK(vkQueueWaitIdle(gpu->queues->handle));
    vkDestroySemaphore(gpu->device, first.gate, NULL);
}

/* One run waits on the first queue while two pass on the second. Then the queues take turns, ten times. */
static void run_on_two_queues(struct gpu *gpu, const VkCommandBuffer buffers[2])
{
    struct submission held = {{buffers[0]}, new_gate(gpu)};
    submit(gpu, gpu->queues, &held);
    for (int i = 0; i < 2 + 10; i++) {
        if (i == 2) {
            open_gate(gpu, held.gate);
            finish(gpu, &held);
        }
        int turn = i < 2 ? 1 : i % 2;
        struct submission submission = {{buffers[turn]}};
        submit(gpu, &gpu->queues[turn], &submission);
        finish(gpu, &submission);
    }
    vkDestroySemaphore(gpu->device, held.gate, NULL);
}

static void two_queues(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_dispatch(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, 50);
    run_on_two_queues(gpu, (VkCommandBuffer[]){buffer, buffer});
}

static void two_queues_one_secondary(struct gpu *gpu)
{
    VkCommandBuffer shared = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, VK_NULL_HANDLE);
    dispatch(gpu, shared, 50);
    CHECK(vkEndCommandBuffer(shared));
    VkCommandBuffer primaries[] = {begin_new(gpu, 0), begin_new(gpu, 0)};
    for (int i = 0; i < 2; i++) {
        vkCmdExecuteCommands(primaries[i], 1, &shared);
        CHECK(vkEndCommandBuffer(primaries[i]));
    }
    run_on_two_queues(gpu, primaries);
}

/* The child runs the exit handlers. */
static void forks(struct gpu *gpu)
{
    run(gpu, one_dispatch(gpu, 0, 50));
    pid_t child = fork();
    if (child == 0) {
        close(STDOUT_FILENO);
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    check(status ? VK_ERROR_UNKNOWN : VK_SUCCESS, "the child");
    run(gpu, one_dispatch(gpu, 0, 30));
}

const struct scenario limit_scenarios[] = {SCENARIO(deep_labels),
                                           SCENARIO(device_masks),
                                           SCENARIO(flood),
                                           SCENARIO(forks),
                                           SCENARIO(two_queues),
                                           SCENARIO(two_queues_one_secondary),
                                           {0}};
