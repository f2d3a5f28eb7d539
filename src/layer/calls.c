/* Notes presents, waits and debug names. */
#include "layer/calls.h"

#include <unistd.h>

enum { MAX_CALLS = 16384, WAKE_AT_CALLS = 1024 };

/* The application fills one half while the collector reads the other. */
struct calls {
    pthread_mutex_t lock;
    size_t filling, count;
    struct call halves[2][MAX_CALLS];
};

struct calls *calls_new(void)
{
    struct calls *calls = calloc(1, sizeof(*calls));
    if (calls)
        pthread_mutex_init(&calls->lock, NULL);
    return calls;
}

void calls_free(struct calls *calls)
{
    if (calls)
        pthread_mutex_destroy(&calls->lock);
    free(calls);
}

void calls_add(struct device *device, struct call *call)
{
    if (!device->is_recording)
        return;
    struct calls *calls = device->tracking->calls;
    call->tid = gettid();
    pthread_mutex_lock(&calls->lock);
    size_t place = calls->count;
    if (place < MAX_CALLS)
        calls->halves[calls->filling][calls->count++] = *call;
    pthread_mutex_unlock(&calls->lock);
    if (place == MAX_CALLS)
        device->counts.calls_dropped++;
    else if (place == WAKE_AT_CALLS)
        device_wake_collector(device);
}

const struct call *calls_take(struct calls *calls, size_t *count)
{
    pthread_mutex_lock(&calls->lock);
    const struct call *taken = calls->halves[calls->filling];
    *count = calls->count;
    calls->filling ^= 1;
    calls->count = 0;
    pthread_mutex_unlock(&calls->lock);
    return taken;
}

/* Notes a call that began at `ts` and has just returned. */
static VkResult returned(struct device *device, const char *function, int64_t ts, VkResult result)
{
    int64_t begin = profile_begin(device);
    calls_add(device, &(struct call){CALL_SLICE, .ts = ts, .end_ts = layer_now(), .function = function});
    profile_end(device, begin);
    return result;
}

VkResult layer_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    struct device *device = device_of(queue);
    device->counts.presents++;
    int64_t ts = layer_now();
    return returned(device, "vkQueuePresentKHR", ts, device->next.QueuePresentKHR(queue, info));
}

/* Here and below, a timeout of 0 is a poll, of which a program may make millions. */
VkResult layer_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout, VkSemaphore semaphore,
                                   VkFence fence, uint32_t *index)
{
    struct device *device = device_of(handle);
    int64_t ts = layer_now();
    VkResult result = device->next.AcquireNextImageKHR(handle, swapchain, timeout, semaphore, fence, index);
    return timeout ? returned(device, "vkAcquireNextImageKHR", ts, result) : result;
}

VkResult layer_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *index)
{
    struct device *device = device_of(handle);
    int64_t ts = layer_now();
    VkResult result = device->next.AcquireNextImage2KHR(handle, info, index);
    return info->timeout ? returned(device, "vkAcquireNextImage2KHR", ts, result) : result;
}

VkResult layer_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout)
{
    struct device *device = device_of(handle);
    int64_t ts = layer_now();
    VkResult result = device->next.WaitForFences(handle, count, fences, all, timeout);
    return timeout ? returned(device, "vkWaitForFences", ts, result) : result;
}

VkResult layer_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    struct device *device = device_of(handle);
    int64_t ts = layer_now();
    VkResult result = device->next.WaitSemaphores(handle, info, timeout);
    return timeout ? returned(device, "vkWaitSemaphores", ts, result) : result;
}

VkResult layer_QueueWaitIdle(VkQueue queue)
{
    struct device *device = device_of(queue);
    int64_t ts = layer_now();
    return returned(device, "vkQueueWaitIdle", ts, device->next.QueueWaitIdle(queue));
}

VkResult layer_DeviceWaitIdle(VkDevice handle)
{
    struct device *device = device_of(handle);
    int64_t ts = layer_now();
    return returned(device, "vkDeviceWaitIdle", ts, device->next.DeviceWaitIdle(handle));
}

VkResult layer_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    struct device *device = device_of(handle);
    VkObjectType type = info->objectType;
    /* A stage refers to no other objects. */
    if (type == VK_OBJECT_TYPE_COMMAND_BUFFER || type == VK_OBJECT_TYPE_RENDER_PASS ||
        type == VK_OBJECT_TYPE_FRAMEBUFFER) {
        struct call call = {CALL_OBJECT_NAME, .ts = layer_now(), .object = info->objectHandle, .number = type};
        if (info->pObjectName)
            memcpy(call.name, info->pObjectName, name_size(info->pObjectName));
        calls_add(device, &call);
    }
    return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}
