/* What the layer makes for a queue: a mapped ring for results, command buffers that fill it, and fences. */
#include "layer/queue.h"

enum { WAKE_EVERY_BATCHES = MAX_BATCHES / 16 };

static void add_queue(struct device *device, VkQueue handle, uint32_t family, uint32_t index,
                      VkDeviceQueueCreateFlags flags)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* two threads may ask for one queue */
    if (!device->tracking || !handle)
        return;
    pthread_mutex_lock(&lock);
    struct queue *queue =
        queue_find(device, handle) ? NULL : handles_add(&device->tracking->queues, (uintptr_t)handle, sizeof(*queue));
    if (queue) {
        queue->device = device;
        queue->handle = handle;
        queue->family = family;
        queue->index = index;
        queue->measuring = device_measuring(device, family);
        queue->needs_lock = flags & QUEUE_INTERNALLY_SYNCHRONIZED_BIT;
        pthread_mutex_init(&queue->submit_lock, NULL);
        queue->next = device->tracking->first_queue;
        device->tracking->first_queue = queue;
    }
    pthread_mutex_unlock(&lock);
}

void layer_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    struct device *device = device_of(handle);
    device->next.GetDeviceQueue(handle, family, index, queue);
    add_queue(device, *queue, family, index, 0);
}

void layer_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    struct device *device = device_of(handle);
    device->next.GetDeviceQueue2(handle, info, queue);
    add_queue(device, *queue, info->queueFamilyIndex, info->queueIndex, info->flags);
}

/* Tries once, at the first submit. */
static bool prepare(struct queue *queue)
{
    if (likely(queue->batches))
        return queue->is_ready;
    queue->batches = calloc(MAX_BATCHES, sizeof(struct batch *));
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = queue->family};
    VkCommandPool pool;
    if (!queue->batches ||
        queue->device->next.CreateCommandPool(queue->device->handle, &info, NULL, &pool) != VK_SUCCESS)
        return false;
    queue->pool = pool;
    queue->is_ready =
        queue->measuring == MEASURE_FROM_OUTSIDE || stamp_buffer_make(&queue->ring, queue->device, RING_STAMPS);
    return queue->is_ready;
}

static void make_batch(struct queue *queue)
{
    struct batch *batch = calloc(1, sizeof(*batch));
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!batch || queue->device->next.CreateFence(queue->device->handle, &info, NULL, &batch->fence) != VK_SUCCESS) {
        free(batch);
        return;
    }
    batch->next_made = queue->made_batches;
    queue->made_batches = queue->free_batches = batch;
}

static void keep_for_reuse(struct queue *queue, struct batch *batch)
{
    batch->next_free = queue->free_batches;
    queue->free_batches = batch;
}

struct batch *queue_begin_batch(struct queue *queue)
{
    if (!prepare(queue))
        return NULL;
    for (uint64_t collected = queue->collected; queue->reclaimed < collected; queue->reclaimed++) {
        struct batch *done = queue->batches[queue->reclaimed % MAX_BATCHES];
        queue->ring_begin = done->ring_end;
        if (!done->is_stranded)
            keep_for_reuse(queue, done);
    }
    if (queue->submitted - queue->reclaimed == MAX_BATCHES)
        return NULL;
    if (!queue->free_batches)
        make_batch(queue);
    struct batch *batch = queue->free_batches;
    if (!batch)
        return NULL;
    queue->free_batches = batch->next_free;
    batch->own_used = 0;
    batch->ring_end = queue->ring_end;
    batch->follows_gap = queue->has_gap;
    return batch;
}

void queue_publish(struct queue *queue, struct batch *batch)
{
    bool passes_quarter = batch->ring_end / (RING_STAMPS / 4) != queue->ring_end / (RING_STAMPS / 4);
    queue->ring_end = batch->ring_end;
    queue->batches[queue->submitted % MAX_BATCHES] = batch;
    if (++queue->submitted % WAKE_EVERY_BATCHES == 0 || passes_quarter)
        device_wake_collector(queue->device);
}

void batch_drop_executions(struct batch *batch, size_t first)
{
    while (batch->executions.count > first)
        recording_release(batch->executions.items[--batch->executions.count].recording);
}

void queue_abandon(struct queue *queue, struct batch *batch)
{
    batch_drop_executions(batch, 0);
    keep_for_reuse(queue, batch);
}

bool batch_add(struct queue *queue, struct batch *batch, struct execution execution)
{
    uint64_t count = execution.recording->stamp_count, begin = batch->ring_end;
    if (begin % RING_STAMPS + count > RING_STAMPS)
        begin += RING_STAMPS - begin % RING_STAMPS;
    if (begin + count - queue->ring_begin > RING_STAMPS || !array_reserve(&batch->executions, 1))
        return false;
    batch->ring_end = begin + count;
    execution.place = begin % RING_STAMPS;
    execution.recording->references++;
    array_next(&batch->executions) = execution;
    return true;
}

VkCommandBuffer batch_begin_own(struct queue *queue, struct batch *batch)
{
    if (batch->own_used == batch->own.count) {
        VkCommandBuffer made =
            array_reserve(&batch->own, 1) ? device_new_command_buffer(queue->device, queue->pool) : NULL;
        if (!made)
            return NULL;
        array_next(&batch->own) = made;
    }
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkCommandBuffer buffer = batch->own.items[batch->own_used++];
    return queue->device->next.BeginCommandBuffer(buffer, &info) == VK_SUCCESS ? buffer : NULL;
}

VkCommandBuffer batch_record_copier(struct queue *queue, struct batch *batch, size_t first)
{
    const struct device_functions *next = &queue->device->next;
    VkCommandBuffer copier = batch_begin_own(queue, batch);
    if (copier) {
        for (size_t i = first; i < batch->executions.count; i++) {
            const struct execution *execution = &batch->executions.items[i];
            recording_copy_results(execution->recording, copier, queue->ring.handle, execution->place);
        }
        stamp_buffer_barrier(queue->device, copier, true);
        if (next->EndCommandBuffer(copier) == VK_SUCCESS)
            return copier;
    }
    queue->device->counts.no_room += batch->executions.count - first;
    batch_drop_executions(batch, first);
    return NULL;
}

static void free_queue(struct queue *queue)
{
    const struct device_functions *next = &queue->device->next;
    VkDevice device = queue->device->handle;
    /* The application's work is done, but a fence of the layer's comes after the last that it could wait for. */
    if (queue->collected < queue->submitted) {
        struct batch *last = queue->batches[(queue->submitted - 1) % MAX_BATCHES];
        if (!last->is_stranded)
            next->WaitForFences(device, 1, &last->fence, VK_TRUE, NS_PER_SECOND);
    }
    while (queue->made_batches) {
        struct batch *batch = queue->made_batches;
        queue->made_batches = batch->next_made;
        batch_drop_executions(batch, 0);
        next->DestroyFence(device, batch->fence, NULL);
        free(batch->own.items);
        free(batch->executions.items);
        free(batch);
    }
    if (queue->pool)
        next->DestroyCommandPool(device, queue->pool, NULL);
    stamp_buffer_free(&queue->ring, queue->device);
    free(queue->batches);
    submit_scratch_free(queue->scratch);
    pthread_mutex_destroy(&queue->submit_lock);
}

void queues_free(struct device *device)
{
    for (struct queue *queue = device->tracking->first_queue; queue; queue = queue->next)
        free_queue(queue);
    handles_free(&device->tracking->queues);
}
