/* What the layer keeps for a VkDevice, and the functions that it puts in the driver's place. */
#pragma once

#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <time.h>
#include <vulkan/vk_layer.h>

#include "layer/array.h"
#include "layer/handles.h"
#include "layer/protocol.h"

/* Newer than the headers that we may be built with. The layer reads none of their structures. */
typedef void(VKAPI_PTR *command_with_info)(VkCommandBuffer buffer, const void *info);
#define PFN_vkCmdEndRendering2 command_with_info
#define PFN_vkCmdBeginPerTileExecutionQCOM command_with_info
#define PFN_vkCmdEndPerTileExecutionQCOM command_with_info
enum { RENDERING_CONTENTS_INLINE_BIT = 0x10, QUEUE_INTERNALLY_SYNCHRONIZED_BIT = 0x4 };

#define HOOK(name) __typeof__(*(PFN_vk##name)0) layer_##name;
#define ALIAS(name, suffix)
#define CALL(name)
#include "layer/functions.def"

/* Those of the next layer, or of the driver. */
struct device_functions {
#define HOOK(name) PFN_vk##name name;
#define ALIAS(name, suffix)
#define CALL(name) PFN_vk##name name;
#include "layer/functions.def"
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps; /* NULL without the extension */
    PFN_vkResetQueryPool ResetQueryPool; /* NULL unless a transfer queue needs it, and it could be enabled */
    PFN_vkSetDeviceLoaderData SetDeviceLoaderData;
};

enum { MAX_FAMILIES = 32, MAX_NAME = 128 /* bytes of a label or an object's name, with its NUL */ };

/* As struct layer_counts, which the collector fills from these. */
struct device_counts {
    _Atomic uint64_t submits, presents, stages, unsupported, no_room, unfinished, unreliable;
    _Atomic uint64_t stages_skipped, calls_dropped, application_ns;
};

struct device {
    struct handle_entry entry;
    VkDevice handle;
    struct device_functions next;

    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    uint32_t gpu_number;
    double tick_ns;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[MAX_FAMILIES];
    bool is_group, is_profiled;

    struct tracking *tracking;   /* NULL if no recorder listened, and then the layer only passes calls on */
    _Atomic bool is_recording;   /* until the recorder or the device is gone */
    _Atomic uint32_t most_views; /* of any multiview subpass so far */
    struct device_counts counts;
};

struct tracking {
    struct handle_table pools, command_buffers, queues;
    struct queue *_Atomic first_queue;
    struct recordings *recordings;
    pthread_mutex_t overlap_lock;
    struct calls *calls;
    struct collector *_Atomic collector; /* whoever takes it from here stops it */
    int wake_fd;
    pid_t pid;
};

/* By the loader's dispatch table, which a device shares with its queues and command buffers. */
extern struct handle_table layer_devices;

static inline uint64_t dispatch_key(const void *dispatchable)
{
    return *(const uintptr_t *)dispatchable;
}

static inline struct device *device_of(const void *dispatchable)
{
    struct device *device = handles_find(&layer_devices, dispatch_key(dispatchable));
    if (!device)
        __builtin_unreachable(); /* only a device that the layer made leads to its functions */
    return device;
}

/* From outside is for transfer queues: see transfer.h. */
enum measuring { MEASURE_NOTHING, MEASURE_FROM_OUTSIDE, MEASURE_STAGES };

static inline enum measuring family_measuring(const VkQueueFamilyProperties *family)
{
    if (family->timestampValidBits == 0)
        return MEASURE_NOTHING;
    if (family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT))
        return MEASURE_STAGES;
    return family->queueFlags & VK_QUEUE_TRANSFER_BIT ? MEASURE_FROM_OUTSIDE : MEASURE_NOTHING;
}

static inline enum measuring device_measuring(const struct device *device, uint32_t family)
{
    if (device->is_group || family >= MAX_FAMILIES)
        return MEASURE_NOTHING;
    enum measuring measuring = family_measuring(&device->families[family]);
    return measuring == MEASURE_FROM_OUTSIDE && !device->next.ResetQueryPool ? MEASURE_NOTHING : measuring;
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* The trace's clock. */
static inline int64_t layer_now(void)
{
    return clock_ns(CLOCK_BOOTTIME);
}

/* These two go around the layer's own work in the application's threads. */
static inline int64_t profile_begin(const struct device *device)
{
    return unlikely(device->is_profiled) ? layer_now() : 0;
}

static inline void profile_end(struct device *device, int64_t begin)
{
    if (unlikely(begin))
        device->counts.application_ns += (uint64_t)(layer_now() - begin);
}

static inline const void *find_in_chain(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

/* How much of a name fits in MAX_NAME, without cutting a UTF-8 character. */
static inline size_t name_size(const char *name)
{
    size_t size = strnlen(name, MAX_NAME - 1);
    while (size > 0 && (name[size] & 0xc0) == 0x80)
        size--;
    return size;
}

/* Begins to measure, with the recorder's socket, which it takes over. On failure the device goes unmeasured. */
void device_start(struct device *device, int socket);

/* A primary command buffer of the layer's own, or NULL. */
VkCommandBuffer device_new_command_buffer(struct device *device, VkCommandPool pool);

/* Tells the collector not to wait for its next round. */
void device_wake_collector(struct device *device);
