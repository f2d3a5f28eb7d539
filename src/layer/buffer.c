/* Makes and frees buffers for timestamps. */
#include "layer/buffer.h"

/* Vulkan promises a coherent type for every plain buffer. A cached one is faster to read. */
static uint32_t find_memory_type(const struct device *device, uint32_t allowed)
{
    const VkMemoryPropertyFlags needed = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t found = UINT32_MAX;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = device->memory.memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed || flags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return i;
        found = found == UINT32_MAX ? i : found;
    }
    return found;
}

static bool make(struct stamp_buffer *made, struct device *owner, size_t stamps)
{
    const struct device_functions *next = &owner->next;
    VkDevice device = owner->handle;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = stamps * sizeof(uint64_t),
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    if (next->CreateBuffer(device, &info, NULL, &buffer) != VK_SUCCESS)
        return false;
    made->handle = buffer;
    VkMemoryRequirements needs;
    next->GetBufferMemoryRequirements(device, buffer, &needs);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
                                       .memoryTypeIndex = find_memory_type(owner, needs.memoryTypeBits)};
    VkDeviceMemory memory;
    if (allocation.memoryTypeIndex == UINT32_MAX ||
        next->AllocateMemory(device, &allocation, NULL, &memory) != VK_SUCCESS)
        return false;
    made->memory = memory;
    void *mapped;
    if (next->BindBufferMemory(device, buffer, memory, 0) != VK_SUCCESS ||
        next->MapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped) != VK_SUCCESS)
        return false;
    made->stamps = mapped;
    return true;
}

bool stamp_buffer_make(struct stamp_buffer *buffer, struct device *device, size_t stamps)
{
    if (!make(buffer, device, stamps))
        stamp_buffer_free(buffer, device);
    return buffer->stamps != NULL;
}

void stamp_buffer_free(struct stamp_buffer *buffer, struct device *device)
{
    if (buffer->handle)
        device->next.DestroyBuffer(device->handle, buffer->handle, NULL);
    if (buffer->memory)
        device->next.FreeMemory(device->handle, buffer->memory, NULL);
    *buffer = (struct stamp_buffer){0};
}

void stamp_buffer_barrier(struct device *device, VkCommandBuffer into, bool is_for_host)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT};
    barrier.dstAccessMask =
        is_for_host ? VK_ACCESS_HOST_READ_BIT : VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    device->next.CmdPipelineBarrier(into, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    is_for_host ? VK_PIPELINE_STAGE_HOST_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
                                    &barrier, 0, NULL, 0, NULL);
}
