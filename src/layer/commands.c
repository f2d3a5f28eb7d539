/* Puts timestamps around render passes, dispatches and debug labels as the application records them. */
#include "layer/command_buffer.h"

static void mark(struct device *device, VkCommandBuffer handle, struct mark edge, const char *name)
{
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer)
        command_buffer_mark(buffer, edge, name);
    profile_end(device, begin);
}

static void mark_end(struct device *device, VkCommandBuffer handle, enum stage_kind kind)
{
    mark(device, handle, (struct mark){kind, .is_end = true}, NULL);
}

/* A pass's timestamps are outside it, where neither multiview nor its contents matter. Its suspended parts are one. */
static void begin_pass(struct device *device, VkCommandBuffer handle, struct mark edge, VkRenderingFlags flags)
{
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer) {
        if (!(flags & VK_RENDERING_RESUMING_BIT))
            command_buffer_mark(buffer, edge, NULL);
        buffer->is_in_pass = true;
        buffer->is_closed =
            flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT && !(flags & RENDERING_CONTENTS_INLINE_BIT);
        buffer->will_suspend = flags & VK_RENDERING_SUSPENDING_BIT;
    }
    profile_end(device, begin);
}

static void end_pass(struct device *device, VkCommandBuffer handle)
{
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer) {
        buffer->is_in_pass = false;
        buffer->suspension = buffer->will_suspend ? SUSPENSION_OPEN : SUSPENSION_NONE;
        if (!buffer->will_suspend)
            command_buffer_mark(buffer, (struct mark){STAGE_RENDER_PASS, .is_end = true}, NULL);
    }
    profile_end(device, begin);
}

static void begin_render_pass(struct device *device, VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
                              VkSubpassContents contents)
{
    struct mark edge = {STAGE_RENDER_PASS, .size = {info->renderArea.extent.width, info->renderArea.extent.height},
                        .render_pass = HANDLE_KEY(info->renderPass), .framebuffer = HANDLE_KEY(info->framebuffer)};
    bool has_secondaries = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
    begin_pass(device, handle, edge, has_secondaries ? VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT : 0);
}

static void next_subpass(struct device *device, VkCommandBuffer handle, VkSubpassContents contents)
{
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer)
        buffer->is_closed = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
}

VkResult layer_CreateRenderPass(VkDevice handle, const VkRenderPassCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    struct device *device = device_of(handle);
    const VkRenderPassMultiviewCreateInfo *views =
        find_in_chain(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    for (uint32_t i = 0; views && i < views->subpassCount; i++)
        device_note_views(device, views->pViewMasks[i]);
    return device->next.CreateRenderPass(handle, info, allocator, pass);
}

VkResult layer_CreateRenderPass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                 const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    struct device *device = device_of(handle);
    for (uint32_t i = 0; i < info->subpassCount; i++)
        device_note_views(device, info->pSubpasses[i].viewMask);
    return device->next.CreateRenderPass2(handle, info, allocator, pass);
}

void layer_CmdBeginRenderPass(VkCommandBuffer handle, const VkRenderPassBeginInfo *info, VkSubpassContents contents)
{
    struct device *device = device_of(handle);
    begin_render_pass(device, handle, info, contents);
    device->next.CmdBeginRenderPass(handle, info, contents);
}

void layer_CmdBeginRenderPass2(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
                               const VkSubpassBeginInfo *subpass)
{
    struct device *device = device_of(handle);
    begin_render_pass(device, handle, info, subpass->contents);
    device->next.CmdBeginRenderPass2(handle, info, subpass);
}

void layer_CmdNextSubpass(VkCommandBuffer handle, VkSubpassContents contents)
{
    struct device *device = device_of(handle);
    next_subpass(device, handle, contents);
    device->next.CmdNextSubpass(handle, contents);
}

void layer_CmdNextSubpass2(VkCommandBuffer handle, const VkSubpassBeginInfo *begin, const VkSubpassEndInfo *end)
{
    struct device *device = device_of(handle);
    next_subpass(device, handle, begin->contents);
    device->next.CmdNextSubpass2(handle, begin, end);
}

void layer_CmdEndRenderPass(VkCommandBuffer handle)
{
    struct device *device = device_of(handle);
    device->next.CmdEndRenderPass(handle);
    end_pass(device, handle);
}

void layer_CmdEndRenderPass2(VkCommandBuffer handle, const VkSubpassEndInfo *end)
{
    struct device *device = device_of(handle);
    device->next.CmdEndRenderPass2(handle, end);
    end_pass(device, handle);
}

void layer_CmdBeginRendering(VkCommandBuffer handle, const VkRenderingInfo *info)
{
    struct device *device = device_of(handle);
    VkExtent2D area = info->renderArea.extent;
    device_note_views(device, info->viewMask);
    begin_pass(device, handle, (struct mark){STAGE_RENDER_PASS, .size = {area.width, area.height}}, info->flags);
    device->next.CmdBeginRendering(handle, info);
}

void layer_CmdEndRendering(VkCommandBuffer handle)
{
    struct device *device = device_of(handle);
    device->next.CmdEndRendering(handle);
    end_pass(device, handle);
}

void layer_CmdEndRendering2(VkCommandBuffer handle, const void *info)
{
    struct device *device = device_of(handle);
    device->next.CmdEndRendering2(handle, info);
    end_pass(device, handle);
}

static void set_per_tile(struct device *device, VkCommandBuffer handle, bool is_per_tile)
{
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer)
        buffer->is_per_tile = is_per_tile;
}

void layer_CmdBeginPerTileExecutionQCOM(VkCommandBuffer handle, const void *info)
{
    struct device *device = device_of(handle);
    set_per_tile(device, handle, true);
    device->next.CmdBeginPerTileExecutionQCOM(handle, info);
}

void layer_CmdEndPerTileExecutionQCOM(VkCommandBuffer handle, const void *info)
{
    struct device *device = device_of(handle);
    device->next.CmdEndPerTileExecutionQCOM(handle, info);
    set_per_tile(device, handle, false);
}

void layer_CmdDispatch(VkCommandBuffer handle, uint32_t x, uint32_t y, uint32_t z)
{
    struct device *device = device_of(handle);
    mark(device, handle, (struct mark){STAGE_DISPATCH, .size = {x, y, z}}, NULL);
    device->next.CmdDispatch(handle, x, y, z);
    mark_end(device, handle, STAGE_DISPATCH);
}

void layer_CmdDispatchBase(VkCommandBuffer handle, uint32_t base_x, uint32_t base_y, uint32_t base_z, uint32_t x,
                           uint32_t y, uint32_t z)
{
    struct device *device = device_of(handle);
    mark(device, handle, (struct mark){STAGE_DISPATCH, .size = {x, y, z}}, NULL);
    device->next.CmdDispatchBase(handle, base_x, base_y, base_z, x, y, z);
    mark_end(device, handle, STAGE_DISPATCH);
}

void layer_CmdDispatchIndirect(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset)
{
    struct device *device = device_of(handle);
    mark(device, handle, (struct mark){STAGE_DISPATCH}, NULL);
    device->next.CmdDispatchIndirect(handle, buffer, offset);
    mark_end(device, handle, STAGE_DISPATCH);
}

void layer_CmdBeginDebugUtilsLabelEXT(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label)
{
    struct device *device = device_of(handle);
    device->next.CmdBeginDebugUtilsLabelEXT(handle, label);
    mark(device, handle, (struct mark){STAGE_LABEL}, label->pLabelName ? label->pLabelName : "");
}

void layer_CmdEndDebugUtilsLabelEXT(VkCommandBuffer handle)
{
    struct device *device = device_of(handle);
    mark_end(device, handle, STAGE_LABEL);
    device->next.CmdEndDebugUtilsLabelEXT(handle);
}

void layer_CmdDebugMarkerBeginEXT(VkCommandBuffer handle, const VkDebugMarkerMarkerInfoEXT *marker)
{
    struct device *device = device_of(handle);
    device->next.CmdDebugMarkerBeginEXT(handle, marker);
    mark(device, handle, (struct mark){STAGE_LABEL}, marker->pMarkerName ? marker->pMarkerName : "");
}

void layer_CmdDebugMarkerEndEXT(VkCommandBuffer handle)
{
    struct device *device = device_of(handle);
    mark_end(device, handle, STAGE_LABEL);
    device->next.CmdDebugMarkerEndEXT(handle);
}
