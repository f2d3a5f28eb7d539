/* Scenarios of what a command buffer may hold. */
#include "program.h"

static void rendering(const struct gpu *gpu, VkCommandBuffer buffer, VkRenderingFlags flags, uint32_t microseconds)
{
    begin_rendering(gpu, buffer, flags, 0);
    clear(buffer, microseconds);
    vkCmdEndRendering(buffer);
}

static void labelled_clear(const struct gpu *gpu, VkCommandBuffer buffer, const char *label, uint32_t microseconds)
{
    begin_label(gpu, buffer, label);
    clear(buffer, microseconds);
    gpu->end_label(buffer);
}

static void passes(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    render_pass(gpu, buffer, 100);

    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass2(buffer, &pass, &(VkSubpassBeginInfo){VK_STRUCTURE_TYPE_SUBPASS_BEGIN_INFO});
    clear(buffer, 200);
    vkCmdEndRenderPass2(buffer, &(VkSubpassEndInfo){VK_STRUCTURE_TYPE_SUBPASS_END_INFO});

    prepare_image(gpu, buffer);
    rendering(gpu, buffer, 0, 300);
    end_and_run(gpu, buffer);
}

static void suspended(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    prepare_image(gpu, buffer);
    rendering(gpu, buffer, VK_RENDERING_SUSPENDING_BIT, 100);
    rendering(gpu, buffer, VK_RENDERING_RESUMING_BIT, 200);
    end_and_run(gpu, buffer);
}

static void suspended_across(struct gpu *gpu)
{
    struct submission all = {{begin_new(gpu, 0), begin_new(gpu, 0), begin_new(gpu, 0)}};
    prepare_image(gpu, all.buffers[0]);
    rendering(gpu, all.buffers[0], VK_RENDERING_SUSPENDING_BIT, 100);
    rendering(gpu, all.buffers[1], VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT, 200);
    rendering(gpu, all.buffers[2], VK_RENDERING_RESUMING_BIT, 300);
    dispatch(gpu, all.buffers[2], 50);
    for (int i = 0; i < 3; i++)
        CHECK(vkEndCommandBuffer(all.buffers[i]));
    run_together(gpu, all);
    run_together(gpu, all);
}

/* Within these passes a timestamp takes a query for each view. */
static void multiview(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    VkRenderPassBeginInfo pass = pass_over(&gpu->multiview);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    labelled_clear(gpu, buffer, "eyes", 100);
    vkCmdEndRenderPass(buffer);

    prepare_image(gpu, buffer);
    begin_rendering(gpu, buffer, 0, 3);
    labelled_clear(gpu, buffer, "eyes", 200);
    vkCmdEndRendering(buffer);
    end_and_run(gpu, buffer);
}

static void dispatches(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    dispatch(gpu, buffer, 10);
    vkCmdDispatchBase(buffer, 1, 0, 0, 20, 1, 1);
    vkCmdDispatchIndirect(buffer, gpu->buffer, 0);
    end_and_run(gpu, buffer);
}

static void labels(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    begin_label(gpu, buffer, "scene");
    begin_label(gpu, buffer, "culling");
    dispatch(gpu, buffer, 50);
    gpu->end_label(buffer);
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    clear(buffer, 100);
    labelled_clear(gpu, buffer, "sky", 200);
    vkCmdEndRenderPass(buffer);
    gpu->end_label(buffer);
    end_and_run(gpu, buffer);
}

static void labels_across(struct gpu *gpu)
{
    struct submission both = {{begin_new(gpu, 0), begin_new(gpu, 0)}};
    begin_label(gpu, both.buffers[0], "shadows");
    render_pass(gpu, both.buffers[0], 100);
    render_pass(gpu, both.buffers[1], 200);
    gpu->end_label(both.buffers[1]);
    render_pass(gpu, both.buffers[1], 400);
    CHECK(vkEndCommandBuffer(both.buffers[0]));
    CHECK(vkEndCommandBuffer(both.buffers[1]));
    run_together(gpu, both);
}

/* One begins before a pass and ends within it, and another the other way round. */
static void awkward_labels(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    begin_label(gpu, buffer, "before");
    dispatch(gpu, buffer, 50);
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    clear(buffer, 100);
    gpu->end_label(buffer);
    begin_label(gpu, buffer, "after");
    clear(buffer, 200);
    vkCmdEndRenderPass(buffer);
    dispatch(gpu, buffer, 400);
    gpu->end_label(buffer);
    end_and_run(gpu, buffer);
}

static void long_buffer(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    for (uint32_t i = 0; i < 1000; i++)
        dispatch(gpu, buffer, 1 + i % 7);
    end_and_run(gpu, buffer);
}

static void secondaries(struct gpu *gpu)
{
    VkCommandBuffer compute = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, VK_NULL_HANDLE);
    dispatch(gpu, compute, 50);
    CHECK(vkEndCommandBuffer(compute));
    VkCommandBuffer draws = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, gpu->plain.pass);
    labelled_clear(gpu, draws, "terrain", 200);
    clear(draws, 100);
    CHECK(vkEndCommandBuffer(draws));

    VkCommandBuffer buffer = begin_new(gpu, 0);
    vkCmdExecuteCommands(buffer, 2, (VkCommandBuffer[]){compute, compute});
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(buffer, 1, &draws);
    vkCmdEndRenderPass(buffer);
    end_and_run(gpu, buffer);
    run(gpu, buffer);
}

/* Nothing may come between the secondary that suspends a pass and the one that resumes it. */
static void suspended_secondaries(struct gpu *gpu)
{
    VkCommandBuffer parts[] = {begin_secondary(gpu, 0, VK_NULL_HANDLE), begin_secondary(gpu, 0, VK_NULL_HANDLE)};
    rendering(gpu, parts[0], VK_RENDERING_SUSPENDING_BIT, 100);
    rendering(gpu, parts[1], VK_RENDERING_RESUMING_BIT, 200);
    CHECK(vkEndCommandBuffer(parts[0]));
    CHECK(vkEndCommandBuffer(parts[1]));
    VkCommandBuffer buffer = begin_new(gpu, 0);
    prepare_image(gpu, buffer);
    vkCmdExecuteCommands(buffer, 2, parts);
    end_and_run(gpu, buffer);
}

static void shared_secondary(struct gpu *gpu)
{
    VkCommandBuffer shared = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, VK_NULL_HANDLE);
    dispatch(gpu, shared, 50);
    CHECK(vkEndCommandBuffer(shared));
    struct submission both = {{begin_new(gpu, 0), begin_new(gpu, 0)}};
    for (uint32_t i = 0; i < 2; i++) {
        render_pass(gpu, both.buffers[i], 100 * (i + 1));
        vkCmdExecuteCommands(both.buffers[i], 1, &shared);
        CHECK(vkEndCommandBuffer(both.buffers[i]));
    }
    run_together(gpu, both);
}

static void name_object(const struct gpu *gpu, VkObjectType type, const void *object, const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type,
                                          (uintptr_t)object, name};
    CHECK(gpu->set_name(gpu->device, &info));
}

static void names(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_pass(gpu, 0, 100);
    name_object(gpu, VK_OBJECT_TYPE_COMMAND_BUFFER, buffer, "main");
    name_object(gpu, VK_OBJECT_TYPE_RENDER_PASS, gpu->plain.pass, "opaque");
    name_object(gpu, VK_OBJECT_TYPE_FRAMEBUFFER, gpu->plain.framebuffer, "screen");
    run(gpu, buffer);
}

/* Breaks a rule harmlessly, to show that validation is heard. */
static void invalid(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    vkCmdFillBuffer(buffer, gpu->buffer, 1, 4, 0);
    CHECK(vkEndCommandBuffer(buffer));
}

const struct scenario command_scenarios[] = {SCENARIO(passes),
                                             SCENARIO(suspended),
                                             SCENARIO(suspended_across),
                                             SCENARIO(multiview),
                                             SCENARIO(dispatches),
                                             SCENARIO(labels),
                                             SCENARIO(labels_across),
                                             SCENARIO(awkward_labels),
                                             SCENARIO(long_buffer),
                                             SCENARIO(secondaries),
                                             SCENARIO(suspended_secondaries),
                                             SCENARIO(shared_secondary),
                                             SCENARIO(names),
                                             SCENARIO(invalid),
                                             {0}};
