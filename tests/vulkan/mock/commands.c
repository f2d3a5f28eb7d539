/* The mock driver's command pools and buffers. */
#include "mock.h"

void append(struct commands *commands, struct command command)
{
    if (commands->count == commands->capacity) {
        commands->capacity = 2 * commands->capacity + 16;
        struct command *grown = realloc(commands->items, commands->capacity * sizeof(command));
        require(grown, "out of memory");
        commands->items = grown;
    }
    commands->items[commands->count++] = command;
}

static VkResult reset_buffer(VkCommandBuffer buffer, VkFlags flags)
{
    pthread_mutex_lock(&buffer->device->lock);
    require(!buffer->pending, "a pending command buffer is not reset or freed");
    pthread_mutex_unlock(&buffer->device->lock);
    buffer->commands.count = 0;
    return VK_SUCCESS;
}

static VkResult begin(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    reset_buffer(buffer, 0);
    buffer->is_simultaneous = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    return VK_SUCCESS;
}

static VkResult allocate_buffers(VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *buffers)
{
    VkCommandPool pool = info->commandPool;
    for (uint32_t i = 0; i < info->commandBufferCount; i++) {
        VkCommandBuffer buffer = allocate(sizeof(*buffer));
        *buffer = (struct VkCommandBuffer_T){.device = device, .pool = pool, .next = pool->buffers};
        set_loader_magic_value(buffer);
        if (buffer->next)
            buffer->next->link = &buffer->next;
        buffer->link = &pool->buffers;
        buffers[i] = pool->buffers = buffer;
    }
    return VK_SUCCESS;
}

static void free_buffer(VkCommandBuffer buffer)
{
    reset_buffer(buffer, 0);
    free(buffer->commands.items);
    free(buffer);
}

static void free_buffers(VkDevice device, VkCommandPool pool, uint32_t count, const VkCommandBuffer *buffers)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!buffers[i])
            continue;
        *buffers[i]->link = buffers[i]->next;
        if (buffers[i]->next)
            buffers[i]->next->link = buffers[i]->link;
        free_buffer(buffers[i]);
    }
}

static VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo *info, const void *allocator,
                            VkCommandPool *pool)
{
    *pool = allocate(sizeof(**pool));
    (*pool)->family = info->queueFamilyIndex;
    return VK_SUCCESS;
}

static VkResult reset_pool(VkDevice device, VkCommandPool pool, VkFlags flags)
{
    for (VkCommandBuffer buffer = pool->buffers; buffer; buffer = buffer->next)
        reset_buffer(buffer, 0);
    return VK_SUCCESS;
}

static void destroy_pool(VkDevice device, VkCommandPool pool, const void *allocator)
{
    for (VkCommandBuffer buffer = pool ? pool->buffers : NULL, next; buffer; buffer = next) {
        next = buffer->next;
        free_buffer(buffer);
    }
    free(pool);
}

static VkResult ignore(void)
{
    return VK_SUCCESS;
}

static void work(VkCommandBuffer buffer, uint64_t microseconds)
{
    append(&buffer->commands, (struct command){WORK, .value = microseconds * 1000});
}

static void clear(VkCommandBuffer buffer, uint32_t count, const VkClearAttachment *attachments, uint32_t rect_count,
                  const VkClearRect *rects)
{
    work(buffer, rects->rect.extent.width);
}

static void dispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z)
{
    work(buffer, (uint64_t)x * y * z);
}

static void dispatch_base(VkCommandBuffer buffer, uint32_t base_x, uint32_t base_y, uint32_t base_z, uint32_t x,
                          uint32_t y, uint32_t z)
{
    dispatch(buffer, x, y, z);
}

/* Unlike a real driver, it reads the arguments now. */
static void dispatch_indirect(VkCommandBuffer buffer, VkBuffer arguments, VkDeviceSize offset)
{
    const VkDispatchIndirectCommand *groups = (const VkDispatchIndirectCommand *)(arguments->data + offset);
    dispatch(buffer, groups->x, groups->y, groups->z);
}

static void fill(VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset, VkDeviceSize size, uint32_t word)
{
    size = size == VK_WHOLE_SIZE ? to->size - offset : size;
    require(offset + size <= to->size, "a fill lies within its buffer");
    work(buffer, size / 4);
    append(&buffer->commands, (struct command){FILL, .value = word, .to = to->data + offset, .size = size});
}

static void copy(VkCommandBuffer buffer, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *parts)
{
    for (const VkBufferCopy *part = parts; part < parts + count; part++)
        append(&buffer->commands, (struct command){COPY, from->data + part->srcOffset, .to = to->data + part->dstOffset,
                                                   .size = part->size});
}

static void write_timestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query)
{
    require(buffer->pool->family != UNTIMED_FAMILY, "timestamps are written only where timestampValidBits is not 0");
    require(!buffer->is_per_tile, "no timestamp is written in per-tile execution");
    require(query < pool->count, "queries lie within their pool");
    append(&buffer->commands, (struct command){TIMESTAMP, pool->queries + query});
}

static void reset_queries(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count)
{
    require(buffer->pool->family != TRANSFER_FAMILY, "a transfer queue does not reset queries");
    require(first + count <= pool->count, "queries lie within their pool");
    append(&buffer->commands, (struct command){RESET_QUERIES, pool->queries + first, count});
}

static void copy_queries(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count, VkBuffer to,
                         VkDeviceSize offset, VkDeviceSize stride, VkQueryResultFlags flags)
{
    require(buffer->pool->family != TRANSFER_FAMILY, "a transfer queue does not copy queries");
    require(first + count <= pool->count && offset + count * stride <= to->size, "a copy lies within its objects");
    append(&buffer->commands,
           (struct command){COPY_QUERIES, pool->queries + first, count, to->data + offset, stride, flags});
}

static void set_event(VkCommandBuffer buffer, VkEvent event, VkPipelineStageFlags stages)
{
    require(buffer->pool->family != TRANSFER_FAMILY, "a transfer queue does not set events");
    append(&buffer->commands, (struct command){SIGNAL, event, 1});
}

static void execute(VkCommandBuffer buffer, uint32_t count, const VkCommandBuffer *secondaries)
{
    for (uint32_t i = 0; i < count; i++)
        append(&buffer->commands, (struct command){EXECUTE, secondaries[i]});
}

static void toggle_per_tile(VkCommandBuffer buffer, const void *info)
{
    buffer->is_per_tile = !buffer->is_per_tile;
}

const struct entry command_entries[] = {
    ENTRY(CreateCommandPool, create_pool),
    ENTRY(ResetCommandPool, reset_pool),
    ENTRY(DestroyCommandPool, destroy_pool),
    ENTRY(AllocateCommandBuffers, allocate_buffers),
    ENTRY(FreeCommandBuffers, free_buffers),
    ENTRY(ResetCommandBuffer, reset_buffer),
    ENTRY(BeginCommandBuffer, begin),
    ENTRY(EndCommandBuffer, ignore),
    ENTRY(CmdBeginRenderPass, ignore),
    ENTRY(CmdEndRenderPass, ignore),
    ENTRY(CmdBeginRenderPass2, ignore),
    ENTRY(CmdEndRenderPass2, ignore),
    ENTRY(CmdBeginRendering, ignore),
    ENTRY(CmdEndRendering, ignore),
    ENTRY(CmdEndRendering2EXT, ignore),
    ENTRY(CmdEndRendering2KHR, ignore),
    ENTRY(CmdBeginPerTileExecutionQCOM, toggle_per_tile),
    ENTRY(CmdEndPerTileExecutionQCOM, toggle_per_tile),
    ENTRY(AcquireNextImage2KHR, ignore),
    ENTRY(CmdBindPipeline, ignore),
    ENTRY(CmdPipelineBarrier, ignore),
    ENTRY(CmdClearAttachments, clear),
    ENTRY(CmdDispatch, dispatch),
    ENTRY(CmdDispatchBase, dispatch_base),
    ENTRY(CmdDispatchIndirect, dispatch_indirect),
    ENTRY(CmdFillBuffer, fill),
    ENTRY(CmdCopyBuffer, copy),
    ENTRY(CmdWriteTimestamp, write_timestamp),
    ENTRY(CmdResetQueryPool, reset_queries),
    ENTRY(CmdCopyQueryPoolResults, copy_queries),
    ENTRY(CmdSetEvent, set_event),
    ENTRY(CmdExecuteCommands, execute),
    {0},
};
