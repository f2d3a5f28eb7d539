/* Starts and ends the measuring of a device, also when the program exits without destroying it. */
#include "layer/device.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "layer/calls.h"
#include "layer/collector.h"
#include "layer/command_buffer.h"
#include "layer/queue.h"

struct handle_table layer_devices;

static void stop_collector(struct device *device, bool is_exiting)
{
    /* A forked child has its parent's records, but not its threads. */
    if (!device->tracking || device->tracking->pid != getpid())
        return;
    struct collector *collector = atomic_exchange(&device->tracking->collector, NULL);
    if (collector)
        collector_stop(collector, is_exiting);
}

static void stop_at_exit(void *device)
{
    stop_collector(device, true);
}

static void stop_collectors(void)
{
    handles_visit(&layer_devices, stop_at_exit);
}

static void free_tracking(struct device *device)
{
    struct tracking *tracking = device->tracking;
    queues_free(device);
    command_buffers_free(device);
    recordings_free(tracking->recordings);
    calls_free(tracking->calls);
    pthread_mutex_destroy(&tracking->overlap_lock);
    if (tracking->wake_fd >= 0)
        close(tracking->wake_fd);
    device->tracking = NULL;
    free(tracking);
}

void device_start(struct device *device, int socket)
{
    struct tracking *tracking = calloc(1, sizeof(*tracking));
    if (!tracking) {
        close(socket);
        return;
    }
    tracking->pid = getpid();
    tracking->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    tracking->recordings = recordings_new(device);
    tracking->calls = calls_new();
    pthread_mutex_init(&tracking->overlap_lock, NULL);
    device->tracking = tracking;
    device->most_views = 1;
    device->is_recording = true;
    if (tracking->wake_fd >= 0 && tracking->recordings && tracking->calls)
        tracking->collector = collector_start(device, socket);
    if (!tracking->collector) {
        device->is_recording = false;
        free_tracking(device);
        close(socket);
        return;
    }
    /* Anew for each device, so that it runs before the exit handlers of that device's driver. */
    atexit(stop_collectors);
}

void layer_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct device *device = device_of(handle);
    stop_collector(device, false);
    if (device->tracking && device->tracking->pid == getpid())
        free_tracking(device);
    PFN_vkDestroyDevice destroy = device->next.DestroyDevice;
    handles_remove(&device->entry);
    destroy(handle, allocator);
}

VkCommandBuffer device_new_command_buffer(struct device *device, VkCommandPool pool)
{
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY, .commandBufferCount = 1};
    VkCommandBuffer buffer;
    if (device->next.AllocateCommandBuffers(device->handle, &info, &buffer) != VK_SUCCESS)
        return NULL;
    device->next.SetDeviceLoaderData(device->handle, buffer);
    return buffer;
}

void device_wake_collector(struct device *device)
{
    eventfd_write(device->tracking->wake_fd, 1);
}
