/* The commands that scenarios are made of, and submitting them. */
#include <inttypes.h>
#include <stdio.h>

#include "program.h"

#define PATIENCE_NS UINT64_C(60000000000)

int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

VkCommandBuffer new_buffer(const struct gpu *gpu, VkCommandPool pool, VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, level, 1};
    VkCommandBuffer buffer;
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &buffer));
    return buffer;
}

void begin(VkCommandBuffer buffer, VkCommandBufferUsageFlags usage)
{
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    CHECK(vkBeginCommandBuffer(buffer, &info));
}

VkCommandBuffer begin_new(const struct gpu *gpu, VkCommandBufferUsageFlags usage)
{
    VkCommandBuffer buffer = new_buffer(gpu, gpu->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    begin(buffer, usage);
    return buffer;
}

VkCommandBuffer begin_secondary(const struct gpu *gpu, VkCommandBufferUsageFlags usage, VkRenderPass within)
{
    VkCommandBuffer buffer = new_buffer(gpu, gpu->pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    VkCommandBufferInheritanceInfo inherited = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, NULL, within};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage, &inherited};
    CHECK(vkBeginCommandBuffer(buffer, &info));
    return buffer;
}

VkRenderPassBeginInfo pass_over(const struct target *target)
{
    return (VkRenderPassBeginInfo){VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, .renderPass = target->pass,
                                   .framebuffer = target->framebuffer, .renderArea.extent = {MAX_MICROSECONDS, 1}};
}

void clear(VkCommandBuffer buffer, uint32_t microseconds)
{
    VkClearAttachment attachment = {VK_IMAGE_ASPECT_COLOR_BIT};
    VkClearRect area = {.rect.extent = {microseconds, 1}, .layerCount = 1};
    if (microseconds)
        vkCmdClearAttachments(buffer, 1, &attachment, 1, &area);
}

void render_pass(const struct gpu *gpu, VkCommandBuffer buffer, uint32_t microseconds)
{
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    clear(buffer, microseconds);
    vkCmdEndRenderPass(buffer);
}

void prepare_image(const struct gpu *gpu, VkCommandBuffer buffer)
{
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = gpu->image, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2}};
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0,
                         NULL, 1, &barrier);
}

void begin_rendering(const struct gpu *gpu, VkCommandBuffer buffer, VkRenderingFlags flags, uint32_t views)
{
    VkRenderingAttachmentInfo attachment = {VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageView = gpu->view,
                                            .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkRenderingInfo info = {VK_STRUCTURE_TYPE_RENDERING_INFO,
                            .flags = flags,
                            .renderArea.extent = {MAX_MICROSECONDS, 1},
                            .layerCount = 1,
                            .viewMask = views,
                            .colorAttachmentCount = 1,
                            .pColorAttachments = &attachment};
    vkCmdBeginRendering(buffer, &info);
}

void dispatch(const struct gpu *gpu, VkCommandBuffer buffer, uint32_t microseconds)
{
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->pipeline);
    vkCmdDispatch(buffer, microseconds, 1, 1);
}

void begin_label(const struct gpu *gpu, VkCommandBuffer buffer, const char *name)
{
    gpu->begin_label(buffer, &(VkDebugUtilsLabelEXT){VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name});
}

VkSemaphore new_gate(const struct gpu *gpu)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphore gate;
    CHECK(vkCreateSemaphore(gpu->device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, NULL,
                            &gate));
    return gate;
}

void open_gate(const struct gpu *gpu, VkSemaphore gate)
{
    VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1};
    CHECK(vkSignalSemaphore(gpu->device, &info));
}

static uint32_t count_buffers(const struct submission *submission)
{
    uint32_t count = 0;
    while (count < MAX_BUFFERS && submission->buffers[count])
        count++;
    return count;
}

static void submit1(VkQueue queue, const struct submission *submission)
{
    uint64_t open = 1;
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &open};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         submission->gate ? &values : NULL,
                         submission->gate != NULL,
                         &submission->gate,
                         &stages,
                         count_buffers(submission),
                         submission->buffers};
    CHECK(vkQueueSubmit(queue, 1, &info, submission->fence));
}

/* A batch for each command buffer. */
static void submit2(VkQueue queue, const struct submission *submission)
{
    VkCommandBufferSubmitInfo buffers[MAX_BUFFERS];
    VkSubmitInfo2 batches[MAX_BUFFERS];
    for (uint32_t i = 0; i < MAX_BUFFERS; i++) {
        buffers[i] = (VkCommandBufferSubmitInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                                 .commandBuffer = submission->buffers[i]};
        batches[i] = (VkSubmitInfo2){VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 1,
                                     .pCommandBufferInfos = &buffers[i]};
    }
    CHECK(vkQueueSubmit2(queue, count_buffers(submission), batches, submission->fence));
}

void submit(const struct gpu *gpu, struct queue *queue, struct submission *submission)
{
    VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    CHECK(vkCreateFence(gpu->device, &fence, NULL, &submission->fence));
    pthread_mutex_lock(&queue->lock);
    submission->submit_ns = clock_ns(CLOCK_BOOTTIME);
    (submission->uses_submit2 ? submit2 : submit1)(queue->handle, submission);
    pthread_mutex_unlock(&queue->lock);
}

void finish(const struct gpu *gpu, struct submission *submission)
{
    CHECK(vkWaitForFences(gpu->device, 1, &submission->fence, VK_TRUE, PATIENCE_NS));
    if (!submission->is_quiet)
        print_finished(submission);
    vkDestroyFence(gpu->device, submission->fence, NULL);
}

void print_finished(const struct submission *submission)
{
    int64_t fence_ns = clock_ns(CLOCK_BOOTTIME);
    flockfile(stdout);
    printf("submit %" PRId64 " %" PRId64, submission->submit_ns, fence_ns);
    for (uint32_t i = 0; i < count_buffers(submission); i++)
        printf(" %" PRIuPTR, (uintptr_t)submission->buffers[i]);
    putchar('\n');
    funlockfile(stdout);
}

void run(struct gpu *gpu, VkCommandBuffer buffer)
{
    run_together(gpu, (struct submission){{buffer}});
}

void end_and_run(struct gpu *gpu, VkCommandBuffer buffer)
{
    CHECK(vkEndCommandBuffer(buffer));
    run(gpu, buffer);
}

void run_together(struct gpu *gpu, struct submission submission)
{
    submit(gpu, gpu->queues, &submission);
    finish(gpu, &submission);
}

VkCommandBuffer one_pass(const struct gpu *gpu, VkCommandBufferUsageFlags usage, uint32_t microseconds)
{
    VkCommandBuffer buffer = begin_new(gpu, usage);
    render_pass(gpu, buffer, microseconds);
    CHECK(vkEndCommandBuffer(buffer));
    return buffer;
}
