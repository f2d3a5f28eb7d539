/* The mock driver's memory, buffers and query pools, and the objects that hold nothing. */
#include "mock.h"

static VkResult succeed(void)
{
    return VK_SUCCESS;
}

static VkResult create_empty(VkDevice device, const void *info, const void *allocator, void **object)
{
    *object = allocate(1);
    return VK_SUCCESS;
}

static VkResult create_pipeline(VkDevice device, VkPipelineCache cache, uint32_t count, const void *infos,
                                const void *allocator, void **pipelines)
{
    require(count == 1, "the mock makes one pipeline at a time");
    return create_empty(device, infos, allocator, pipelines);
}

static void destroy(VkDevice device, void *object, const void *allocator)
{
    free(object);
}

static VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info, const void *allocator, void **memory)
{
    *memory = allocate(info->allocationSize);
    memset(*memory, 0xa5, info->allocationSize);
    return VK_SUCCESS;
}

static VkResult map_memory(VkDevice device, char *memory, VkDeviceSize offset, VkDeviceSize size, VkFlags flags,
                           void **data)
{
    *data = memory + offset;
    return VK_SUCCESS;
}

static VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *info, const void *allocator, VkBuffer *buffer)
{
    *buffer = allocate(sizeof(**buffer));
    (*buffer)->size = info->size;
    return VK_SUCCESS;
}

static void get_buffer_needs(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    *needs = (VkMemoryRequirements){buffer->size, 16, 3};
}

static void get_image_needs(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    *needs = (VkMemoryRequirements){16, 16, 3};
}

static VkResult bind_buffer(VkDevice device, VkBuffer buffer, char *memory, VkDeviceSize offset)
{
    buffer->data = memory + offset;
    return VK_SUCCESS;
}

static VkResult create_queries(VkDevice device, const VkQueryPoolCreateInfo *info, const void *allocator,
                               VkQueryPool *pool)
{
    *pool = allocate(sizeof(**pool) + info->queryCount * sizeof(struct query));
    (*pool)->count = info->queryCount;
    return VK_SUCCESS;
}

static void reset_queries(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count)
{
    require(first + count <= pool->count, "queries lie within their pool");
    pthread_mutex_lock(&device->lock);
    for (uint32_t i = 0; i < count; i++)
        pool->queries[first + i].state = QUERY_RESET;
    pthread_mutex_unlock(&device->lock);
}

bool copy_results(const struct query *queries, uint64_t count, char *to, uint64_t stride, VkQueryResultFlags flags)
{
    size_t width = flags & VK_QUERY_RESULT_64_BIT ? 8 : 4;
    bool has_all = true;
    for (uint64_t i = 0; i < count; i++, to += stride) {
        require(queries[i].state != QUERY_UNDEFINED, "a query is reset before it is read");
        uint64_t is_available = queries[i].state == QUERY_AVAILABLE;
        require(is_available || !(flags & VK_QUERY_RESULT_WAIT_BIT), "a wait for a query would stall, or never end");
        if (is_available)
            memcpy(to, &queries[i].ticks, width);
        if (flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
            memcpy(to + width, &is_available, width);
        has_all &= is_available;
    }
    return has_all;
}

static VkResult get_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *to,
                            VkDeviceSize stride, VkQueryResultFlags flags)
{
    require(first + count <= pool->count, "queries lie within their pool");
    pthread_mutex_lock(&device->lock);
    bool has_all = copy_results(pool->queries + first, count, to, stride, flags);
    pthread_mutex_unlock(&device->lock);
    return has_all ? VK_SUCCESS : VK_NOT_READY;
}

#define EMPTY_OBJECT(name) ENTRY(Create##name, create_empty), ENTRY(Destroy##name, destroy)

const struct entry object_entries[] = {
    EMPTY_OBJECT(Image),
    EMPTY_OBJECT(ImageView),
    EMPTY_OBJECT(RenderPass),
    EMPTY_OBJECT(Framebuffer),
    EMPTY_OBJECT(ShaderModule),
    EMPTY_OBJECT(PipelineLayout),
    ENTRY(CreateRenderPass2, create_empty),
    ENTRY(CreateComputePipelines, create_pipeline),
    ENTRY(DestroyPipeline, destroy),
    ENTRY(AllocateMemory, allocate_memory),
    ENTRY(FreeMemory, destroy),
    ENTRY(MapMemory, map_memory),
    ENTRY(UnmapMemory, succeed),
    ENTRY(InvalidateMappedMemoryRanges, succeed),
    ENTRY(FlushMappedMemoryRanges, succeed),
    ENTRY(CreateBuffer, create_buffer),
    ENTRY(DestroyBuffer, destroy),
    ENTRY(GetBufferMemoryRequirements, get_buffer_needs),
    ENTRY(GetImageMemoryRequirements, get_image_needs),
    ENTRY(BindBufferMemory, bind_buffer),
    ENTRY(BindImageMemory, succeed),
    ENTRY(CreateQueryPool, create_queries),
    ENTRY(DestroyQueryPool, destroy),
    ENTRY(ResetQueryPool, reset_queries),
    ENTRY(ResetQueryPoolEXT, reset_queries),
    ENTRY(GetQueryPoolResults, get_results),
    ENTRY(DestroyFence, destroy),
    ENTRY(DestroySemaphore, destroy),
    ENTRY(DestroyEvent, destroy),
    {0},
};
