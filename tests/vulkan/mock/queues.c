/* The mock driver's device: its clock, its queues' threads, and what waits for them. */
#include "mock.h"

int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ns / 1000000000, ns % 1000000000};
}

static uint64_t ticks_at(VkDevice device, int64_t monotonic_ns)
{
    return ((uint64_t)((double)monotonic_ns / TICK_NS) + device->tick_offset) & device->tick_mask;
}

static VkResult calibrate(VkDevice device, uint32_t count, const VkCalibratedTimestampInfoEXT *infos, uint64_t *values,
                          uint64_t *deviation)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC), raw = clock_ns(CLOCK_MONOTONIC_RAW);
    for (uint32_t i = 0; i < count; i++) {
        if (infos[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT)
            values[i] = ticks_at(device, now);
        else
            values[i] = (uint64_t)(infos[i].timeDomain == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT ? now : raw);
    }
    *deviation = (uint64_t)(clock_ns(CLOCK_MONOTONIC) - now) + (uint64_t)TICK_NS;
    return VK_SUCCESS;
}

static void work(VkQueue queue, uint64_t ns)
{
    queue->now += (int64_t)ns;
    struct timespec end = timespec_of(queue->now);
    pthread_mutex_unlock(&queue->device->lock);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    pthread_mutex_lock(&queue->device->lock);
}

/* With the lock held, except while it works or waits. */
static void run_command(VkQueue queue, const struct command *command)
{
    VkDevice device = queue->device;
    struct query *query = command->object;
    struct counter *counter = command->object;
    VkCommandBuffer buffer = command->object;
    switch (command->kind) {
    case START:
        if (queue->now < (int64_t)command->value)
            queue->now = (int64_t)command->value;
        break;
    case WORK:
        work(queue, command->value);
        break;
    case TIMESTAMP:
        require(query->state == QUERY_RESET, "a query is reset before it is written");
        *query = (struct query){ticks_at(device, queue->now), QUERY_AVAILABLE};
        break;
    case RESET_QUERIES:
        for (uint64_t i = 0; i < command->value; i++)
            query[i].state = QUERY_RESET;
        break;
    case COPY_QUERIES:
        copy_results(query, command->value, command->to, command->size, command->flags);
        break;
    case FILL:
        for (uint64_t at = 0; at < command->size; at += 4)
            __atomic_store_n((uint32_t *)(command->to + at), (uint32_t)command->value, __ATOMIC_RELEASE);
        break;
    case COPY:
        memcpy(command->to, command->object, command->size);
        break;
    case EXECUTE:
        for (size_t i = 0; i < buffer->commands.count; i++)
            run_command(queue, &buffer->commands.items[i]);
        break;
    case WAIT:
        while (counter->value < command->value)
            pthread_cond_wait(&device->changed, &device->lock);
        queue->now = clock_ns(CLOCK_MONOTONIC);
        break;
    case SIGNAL:
        counter->value = command->value;
        pthread_cond_broadcast(&device->changed);
        break;
    }
}

static void *run_queue(void *context)
{
    VkQueue queue = context;
    VkDevice device = queue->device;
    struct commands running = {0};
    pthread_mutex_lock(&device->lock);
    while (!device->is_closing) {
        if (!queue->submitted.count) {
            queue->is_busy = false;
            pthread_cond_broadcast(&device->changed);
            pthread_cond_wait(&queue->has_work, &device->lock);
            continue;
        }
        struct commands taken = queue->submitted;
        queue->submitted = (struct commands){running.items, 0, running.capacity};
        running = taken;
        for (const struct command *command = running.items; command < running.items + running.count; command++) {
            run_command(queue, command);
            if (command->kind == EXECUTE)
                ((VkCommandBuffer)command->object)->pending--;
        }
    }
    pthread_mutex_unlock(&device->lock);
    free(running.items);
    return NULL;
}

static void add_wait(VkQueue queue, void *semaphore, uint64_t value)
{
    bool is_timeline = ((struct counter *)semaphore)->is_timeline;
    append(&queue->submitted, (struct command){WAIT, semaphore, is_timeline ? value : 1});
    if (!is_timeline)
        append(&queue->submitted, (struct command){SIGNAL, semaphore, 0});
}

static void add_signal(VkQueue queue, void *counter, uint64_t value)
{
    append(&queue->submitted, (struct command){SIGNAL, counter, ((struct counter *)counter)->is_timeline ? value : 1});
}

static void add_buffer(VkQueue queue, VkCommandBuffer buffer)
{
    require(buffer->pool->family == queue->family, "a command buffer goes to a queue of its family");
    require(!buffer->pending++ || buffer->is_simultaneous, "a pending command buffer is not submitted again");
    append(&queue->submitted, (struct command){EXECUTE, buffer});
}

static void begin_submit(VkQueue queue)
{
    pthread_mutex_lock(&queue->device->lock);
    append(&queue->submitted, (struct command){START, .value = (uint64_t)clock_ns(CLOCK_MONOTONIC)});
}

static VkResult end_submit(VkQueue queue, VkFence fence)
{
    if (fence) {
        require(!((struct counter *)fence)->value, "a submitted fence is not yet signalled");
        add_signal(queue, fence, 1);
    }
    queue->is_busy = true;
    pthread_mutex_unlock(&queue->device->lock);
    pthread_cond_signal(&queue->has_work);
    return VK_SUCCESS;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    begin_submit(queue);
    for (uint32_t index = 0; index < count; index++) {
        const VkSubmitInfo *batch = &batches[index];
        const VkTimelineSemaphoreSubmitInfo *values =
            find_in_chain(batch->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++)
            add_wait(queue, batch->pWaitSemaphores[i],
                     values && i < values->waitSemaphoreValueCount ? values->pWaitSemaphoreValues[i] : 0);
        for (uint32_t i = 0; i < batch->commandBufferCount; i++)
            add_buffer(queue, batch->pCommandBuffers[i]);
        for (uint32_t i = 0; i < batch->signalSemaphoreCount; i++)
            add_signal(queue, batch->pSignalSemaphores[i],
                       values && i < values->signalSemaphoreValueCount ? values->pSignalSemaphoreValues[i] : 0);
    }
    return end_submit(queue, fence);
}

static VkResult submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
    begin_submit(queue);
    for (uint32_t index = 0; index < count; index++) {
        const VkSubmitInfo2 *batch = &batches[index];
        for (uint32_t i = 0; i < batch->waitSemaphoreInfoCount; i++)
            add_wait(queue, batch->pWaitSemaphoreInfos[i].semaphore, batch->pWaitSemaphoreInfos[i].value);
        for (uint32_t i = 0; i < batch->commandBufferInfoCount; i++)
            add_buffer(queue, batch->pCommandBufferInfos[i].commandBuffer);
        for (uint32_t i = 0; i < batch->signalSemaphoreInfoCount; i++)
            add_signal(queue, batch->pSignalSemaphoreInfos[i].semaphore, batch->pSignalSemaphoreInfos[i].value);
    }
    return end_submit(queue, fence);
}

static VkResult wait_for_queue(VkQueue queue)
{
    pthread_mutex_lock(&queue->device->lock);
    while (queue->is_busy)
        pthread_cond_wait(&queue->device->changed, &queue->device->lock);
    pthread_mutex_unlock(&queue->device->lock);
    return VK_SUCCESS;
}

static VkResult wait_for_device(VkDevice device)
{
    for (VkQueue queue = device->queues; queue < device->queues + COUNT_OF(device->queues); queue++)
        wait_for_queue(queue);
    return VK_SUCCESS;
}

static VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info, const void *allocator,
                              VkDevice *created)
{
    VkDevice device = *created = allocate(sizeof(*device));
    set_loader_magic_value(device);
    pthread_mutex_init(&device->lock, NULL);
    pthread_cond_init(&device->changed, NULL);
    device->tick_mask = UINT64_MAX >> (64 - setting("MOCK_TIMESTAMP_BITS", 64));
    device->tick_offset = -ticks_at(device, clock_ns(CLOCK_MONOTONIC) + setting("MOCK_WRAP_MS", -1000) * 1000000);
    for (VkQueue queue = device->queues; queue < device->queues + COUNT_OF(device->queues); queue++) {
        set_loader_magic_value(queue);
        queue->device = device;
        queue->family = (uint32_t)(queue - device->queues) / QUEUES_PER_FAMILY;
        pthread_cond_init(&queue->has_work, NULL);
        require(!pthread_create(&queue->thread, NULL, run_queue, queue), "out of threads");
    }
    return VK_SUCCESS;
}

static void destroy_device(VkDevice device, const void *allocator)
{
    wait_for_device(device);
    pthread_mutex_lock(&device->lock);
    device->is_closing = true;
    pthread_mutex_unlock(&device->lock);
    for (VkQueue queue = device->queues; queue < device->queues + COUNT_OF(device->queues); queue++) {
        pthread_cond_signal(&queue->has_work);
        pthread_join(queue->thread, NULL);
        free(queue->submitted.items);
    }
    free(device);
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    *queue = &device->queues[family * QUEUES_PER_FAMILY + index];
}

static void get_queue2(VkDevice device, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    get_queue(device, info->queueFamilyIndex, info->queueIndex, queue);
}

static VkResult create_counter(VkDevice device, const VkFenceCreateInfo *info, const void *allocator,
                               struct counter **counter)
{
    const VkSemaphoreTypeCreateInfo *type = find_in_chain(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    *counter = allocate(sizeof(**counter));
    if (type)
        **counter = (struct counter){type->initialValue, type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE};
    else if (info->sType == VK_STRUCTURE_TYPE_FENCE_CREATE_INFO)
        (*counter)->value = info->flags & VK_FENCE_CREATE_SIGNALED_BIT;
    return VK_SUCCESS;
}

static VkResult set_counter(VkDevice device, void *counter, uint64_t value)
{
    pthread_mutex_lock(&device->lock);
    ((struct counter *)counter)->value = value;
    if (value)
        pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
    return VK_SUCCESS;
}

static VkResult get_counter(VkDevice device, void *counter, uint64_t *value)
{
    pthread_mutex_lock(&device->lock);
    *value = ((struct counter *)counter)->value;
    pthread_mutex_unlock(&device->lock);
    return VK_SUCCESS;
}

static VkResult wait_for_counter(VkDevice device, void *counter, uint64_t value, uint64_t timeout)
{
    struct timespec end = timespec_of(clock_ns(CLOCK_MONOTONIC) + (int64_t)(timeout & (UINT64_MAX >> 2)));
    VkResult result = VK_SUCCESS;
    pthread_mutex_lock(&device->lock);
    while (result == VK_SUCCESS && ((struct counter *)counter)->value < value) {
        if (!timeout || pthread_cond_clockwait(&device->changed, &device->lock, CLOCK_MONOTONIC, &end))
            result = VK_TIMEOUT;
    }
    pthread_mutex_unlock(&device->lock);
    return result;
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout)
{
    require(all || count == 1, "the mock waits only for all fences");
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = wait_for_counter(device, fences[i], 1, timeout);
    return result;
}

static VkResult reset_fences(VkDevice device, uint32_t count, const VkFence *fences)
{
    for (uint32_t i = 0; i < count; i++)
        set_counter(device, fences[i], 0);
    return VK_SUCCESS;
}

static VkResult get_fence(VkDevice device, VkFence fence)
{
    return wait_for_counter(device, fence, 1, 0) ? VK_NOT_READY : VK_SUCCESS;
}

static VkResult get_event(VkDevice device, VkEvent event)
{
    return wait_for_counter(device, event, 1, 0) ? VK_EVENT_RESET : VK_EVENT_SET;
}

static VkResult reset_event(VkDevice device, VkEvent event)
{
    return set_counter(device, event, 0);
}

static VkResult wait_for_semaphore(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    require(info->semaphoreCount == 1, "the mock waits for one semaphore at a time");
    return wait_for_counter(device, *info->pSemaphores, *info->pValues, timeout);
}

static VkResult signal_semaphore(VkDevice device, const VkSemaphoreSignalInfo *info)
{
    return set_counter(device, info->semaphore, info->value);
}

const struct entry queue_entries[] = {
    ENTRY(CreateDevice, create_device),
    ENTRY(DestroyDevice, destroy_device),
    ENTRY(GetDeviceQueue, get_queue),
    ENTRY(GetDeviceQueue2, get_queue2),
    ENTRY(GetCalibratedTimestampsEXT, calibrate),
    ENTRY(QueueSubmit, submit),
    ENTRY(QueueSubmit2, submit2),
    ENTRY(QueueWaitIdle, wait_for_queue),
    ENTRY(DeviceWaitIdle, wait_for_device),
    ENTRY(CreateFence, create_counter),
    ENTRY(WaitForFences, wait_for_fences),
    ENTRY(ResetFences, reset_fences),
    ENTRY(GetFenceStatus, get_fence),
    ENTRY(CreateEvent, create_counter),
    ENTRY(GetEventStatus, get_event),
    ENTRY(ResetEvent, reset_event),
    ENTRY(CreateSemaphore, create_counter),
    ENTRY(GetSemaphoreCounterValue, get_counter),
    ENTRY(WaitSemaphores, wait_for_semaphore),
    ENTRY(SignalSemaphore, signal_semaphore),
    {0},
};
