/* Follows command pools and command buffers through their lives. */
#include "layer/command_buffer.h"

enum { MAX_STAMPS = 16384 }; /* of the stages within one command buffer */

struct command_pool {
    struct handle_entry entry;
    VkCommandPool handle;
    enum measuring measuring;
    struct command_buffer *first;
};

static struct command_pool *find_pool(struct device *device, VkCommandPool handle)
{
    return device->tracking ? handles_find(&device->tracking->pools, HANDLE_KEY(handle)) : NULL;
}

static void forget(struct command_buffer *buffer)
{
    recording_release(buffer->recording);
    *buffer->link = buffer->next;
    if (buffer->next)
        buffer->next->link = buffer->link;
    handles_remove(&buffer->entry);
}

static void forget_pool(void *record)
{
    struct command_pool *pool = record;
    while (pool->first)
        forget(pool->first);
    handles_remove(&pool->entry);
}

void command_buffers_free(struct device *device)
{
    handles_visit(&device->tracking->pools, forget_pool);
    handles_free(&device->tracking->pools);
    handles_free(&device->tracking->command_buffers);
}

VkResult layer_CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkCommandPool *created)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, created);
    if (result != VK_SUCCESS || !device->tracking)
        return result;
    struct command_pool *pool = handles_add(&device->tracking->pools, HANDLE_KEY(*created), sizeof(*pool));
    if (pool) {
        pool->handle = *created;
        if (!(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT))
            pool->measuring = device_measuring(device, info->queueFamilyIndex);
    }
    return result;
}

void layer_DestroyCommandPool(VkDevice handle, VkCommandPool destroyed, const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);
    struct command_pool *pool = find_pool(device, destroyed);
    if (pool)
        forget_pool(pool);
    device->next.DestroyCommandPool(handle, destroyed, allocator);
}

VkResult layer_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                      VkCommandBuffer *handles)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, handles);
    int64_t begin = profile_begin(device);
    struct command_pool *pool = result == VK_SUCCESS ? find_pool(device, info->commandPool) : NULL;
    for (uint32_t i = 0; pool && i < info->commandBufferCount; i++) {
        struct command_buffer *buffer =
            handles_add(&device->tracking->command_buffers, (uintptr_t)handles[i], sizeof(*buffer));
        if (!buffer)
            break;
        buffer->device = device;
        buffer->pool = pool;
        buffer->handle = handles[i];
        buffer->is_secondary = info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
        buffer->measuring = pool->measuring;
        buffer->link = &pool->first;
        buffer->next = pool->first;
        if (buffer->next)
            buffer->next->link = &buffer->next;
        pool->first = buffer;
    }
    profile_end(device, begin);
    return result;
}

void layer_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer *handles)
{
    struct device *device = device_of(handle);
    int64_t begin = profile_begin(device);
    for (uint32_t i = 0; i < count; i++) {
        struct command_buffer *buffer = command_buffer_find(device, handles[i]);
        if (buffer && buffer->prologue)
            device->next.FreeCommandBuffers(handle, pool, 1, &buffer->prologue);
        if (buffer)
            forget(buffer);
    }
    profile_end(device, begin);
    device->next.FreeCommandBuffers(handle, pool, count, handles);
}

void device_note_views(struct device *device, uint32_t view_mask)
{
    uint32_t views = (uint32_t)__builtin_popcount(view_mask), most = device->most_views;
    while (views > most && !atomic_compare_exchange_weak(&device->most_views, &most, views))
        continue;
}

void command_buffer_mark(struct command_buffer *buffer, struct mark mark, const char *name)
{
    struct recording *recording = buffer->recording;
    if (!recording)
        return;
    struct device *device = buffer->device;
    bool is_allowed =
        buffer->is_in_pass ? !buffer->is_closed && !buffer->is_per_tile : buffer->suspension != SUSPENSION_OPEN;
    VkQueryPool pool;
    uint32_t query;
    mark.stamp = NO_STAMP;
    if (is_allowed && (recording->stamp_count < MAX_STAMPS || mark.kind == STAGE_COMMAND_BUFFER))
        mark.stamp = recording_take_stamp(recording, buffer->is_in_pass ? device->most_views : 1, &pool, &query);
    if (mark.stamp != NO_STAMP)
        device->next.CmdWriteTimestamp(buffer->handle, STAMP_STAGE, pool, query);
    recording_add_mark(recording, mark, name);
}

static bool begin_primary(struct command_buffer *buffer)
{
    if (!buffer->prologue)
        buffer->prologue = device_new_command_buffer(buffer->device, buffer->pool->handle);
    if (!buffer->prologue)
        return false;
    uint32_t stamp = recording_take_stamp(buffer->recording, 1, &buffer->first_pool, &buffer->first_query);
    recording_add_mark(buffer->recording, (struct mark){STAGE_COMMAND_BUFFER, .stamp = stamp}, NULL);
    return stamp != NO_STAMP;
}

static void begin_secondary(struct command_buffer *buffer, const VkCommandBufferBeginInfo *info)
{
    buffer->is_in_pass = info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
    if (!buffer->is_in_pass)
        return;
    /* It may run twice in one pass, where its queries cannot be reset. */
    buffer->is_closed = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    const VkCommandBufferInheritanceRenderingInfo *rendering =
        find_in_chain(info->pInheritanceInfo->pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    if (rendering)
        device_note_views(buffer->device, rendering->viewMask);
}

static void drop_recording(struct command_buffer *buffer)
{
    recording_release(buffer->recording);
    buffer->recording = NULL;
}

static void begin_recording(struct command_buffer *buffer, const VkCommandBufferBeginInfo *info)
{
    drop_recording(buffer);
    buffer->usage = info->flags;
    buffer->suspension = SUSPENSION_UNCHANGED;
    buffer->is_in_pass = buffer->is_closed = buffer->is_per_tile = buffer->will_suspend = false;
    if (buffer->measuring == MEASURE_STAGES && buffer->device->is_recording)
        buffer->recording = recording_new(buffer->device->tracking->recordings);
    if (!buffer->recording)
        return;
    buffer->recording->is_shared = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    if (buffer->is_secondary)
        begin_secondary(buffer, info);
    else if (!begin_primary(buffer))
        drop_recording(buffer);
}

/* A reset needs no hook: nothing can be submitted until the next begin, and the prologue is reset with its pool. */
VkResult layer_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.BeginCommandBuffer(handle, info);
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer && result == VK_SUCCESS)
        begin_recording(buffer, info);
    profile_end(device, begin);
    return result;
}

static bool record_prologue(struct command_buffer *buffer)
{
    const struct device_functions *next = &buffer->device->next;
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = buffer->usage};
    info.flags &= VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT | VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    if (next->BeginCommandBuffer(buffer->prologue, &info) != VK_SUCCESS)
        return false;
    recording_reset_queries(buffer->recording, buffer->prologue);
    next->CmdWriteTimestamp(buffer->prologue, STAMP_STAGE, buffer->first_pool, buffer->first_query);
    return next->EndCommandBuffer(buffer->prologue) == VK_SUCCESS;
}

VkResult layer_EndCommandBuffer(VkCommandBuffer handle)
{
    struct device *device = device_of(handle);
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    if (buffer && buffer->recording && !buffer->is_secondary) {
        command_buffer_mark(buffer, (struct mark){STAGE_COMMAND_BUFFER, .is_end = true}, NULL);
        /* The recording stays, as the command buffer still writes to its queries. */
        if (!record_prologue(buffer)) {
            device->next.FreeCommandBuffers(device->handle, buffer->pool->handle, 1, &buffer->prologue);
            buffer->prologue = NULL;
        }
    }
    profile_end(device, begin);
    return device->next.EndCommandBuffer(handle);
}

void layer_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *handles)
{
    struct device *device = device_of(handle);
    int64_t begin = profile_begin(device);
    struct command_buffer *buffer = command_buffer_find(device, handle);
    uint32_t done = 0;
    for (uint32_t i = 0; buffer && i < count; i++) {
        struct command_buffer *secondary = command_buffer_find(device, handles[i]);
        if (!secondary)
            continue;
        struct recording *executed = buffer->recording ? secondary->recording : NULL;
        const struct executed *earlier = executed && executed->is_shared && executed->stamp_count
                                             ? recording_find_secondary(buffer->recording, executed)
                                             : NULL;
        if (earlier && (buffer->is_in_pass || buffer->suspension == SUSPENSION_OPEN)) {
            recording_forget_results(buffer->recording, earlier);
        } else if (earlier) {
            if (i > done)
                device->next.CmdExecuteCommands(handle, i - done, handles + done);
            done = i;
            recording_save_results(buffer->recording, earlier, handle);
        }
        if (executed && executed->marks.count && !recording_add_secondary(buffer->recording, executed))
            buffer->recording->is_damaged = true;
        if (secondary->suspension != SUSPENSION_UNCHANGED)
            buffer->suspension = secondary->suspension;
    }
    profile_end(device, begin);
    device->next.CmdExecuteCommands(handle, count - done, handles + done);
}
