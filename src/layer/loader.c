/* The layer's side of the loader's interface: joins the chains of instances and devices, and hands out functions. */
#include <unistd.h>

#include "layer/additions.h"
#include "layer/connection.h"
#include "layer/gpu_number.h"

struct instance {
    struct handle_entry entry;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    struct instance_functions next;
};

static struct handle_table instances;

/* The loader's structure for instances starts as that for devices does. A layer is meant to advance its link. */
static void *find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *info = find_in_chain(chain, type);
    while (info && info->function != function)
        info = find_in_chain(info->pNext, type);
    return (void *)info;
}

static VkResult create_instance(const VkInstanceCreateInfo *given, const VkAllocationCallbacks *allocator,
                                VkInstance *handle)
{
    VkLayerInstanceCreateInfo *link =
        find_loader_info(given->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    if (!link)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetInstanceProcAddr get = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    /* The loader keeps an instance extension from the drivers that lack it. */
    VkInstanceCreateInfo info = *given;
    name_list names = {0};
    bool is_version_1_1 = info.pApplicationInfo && info.pApplicationInfo->apiVersion >= VK_API_VERSION_1_1;
    bool has_properties2 = is_version_1_1;
    if (!has_properties2 && secure_getenv(LAYER_SOCKET_VARIABLE))
        has_properties2 = add_extension(&info.ppEnabledExtensionNames, &info.enabledExtensionCount,
                                        VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME, &names);
    VkResult result = ((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(&info, allocator, handle);
    free(names.items);
    if (result != VK_SUCCESS)
        return result;
    struct instance *instance = handles_add(&instances, dispatch_key(*handle), sizeof(*instance));
    if (!instance) {
        ((PFN_vkDestroyInstance)get(*handle, "vkDestroyInstance"))(*handle, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    instance->handle = *handle;
    instance->GetInstanceProcAddr = get;
    if (has_properties2)
        instance->next.GetPhysicalDeviceProperties2 = (PFN_vkGetPhysicalDeviceProperties2)get(
            *handle, is_version_1_1 ? "vkGetPhysicalDeviceProperties2" : "vkGetPhysicalDeviceProperties2KHR");
#define CALL(name) instance->next.name = (PFN_vk##name)get(*handle, "vk" #name);
#include "layer/instance_functions.def"
    instance->next.GetPhysicalDeviceCalibrateableTimeDomainsKHR =
        (PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)get(*handle,
                                                                "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR");
    return VK_SUCCESS;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    struct instance *instance = handles_find(&instances, dispatch_key(handle));
    PFN_vkDestroyInstance destroy = instance->next.DestroyInstance;
    handles_remove(&instance->entry);
    destroy(handle, allocator);
}

static void load_functions(struct device *device, struct instance *instance, PFN_vkGetDeviceProcAddr get)
{
    struct device_functions *next = &device->next;
    next->GetDeviceProcAddr = get;
#define HOOK(name) next->name = (PFN_vk##name)get(device->handle, "vk" #name);
#define CALL(name) HOOK(name)
#define ALIAS(name, suffix)                                                                                            \
    next->name = next->name ? next->name : (PFN_vk##name)get(device->handle, "vk" #name #suffix);
#include "layer/functions.def"
    /* These belong to an instance extension, so loaders differ in where they look for them. */
    if (!next->CmdBeginDebugUtilsLabelEXT || !next->SetDebugUtilsObjectNameEXT) {
        next->CmdBeginDebugUtilsLabelEXT = instance->next.CmdBeginDebugUtilsLabelEXT;
        next->CmdEndDebugUtilsLabelEXT = instance->next.CmdEndDebugUtilsLabelEXT;
        next->SetDebugUtilsObjectNameEXT = instance->next.SetDebugUtilsObjectNameEXT;
    }
}

static void describe_device(struct device *device, struct instance *instance, VkPhysicalDevice gpu,
                            const VkDeviceCreateInfo *info)
{
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(gpu, &properties);
    memcpy(device->name, properties.deviceName, sizeof(device->name));
    device->gpu_number = find_gpu_number(&instance->next, gpu, properties.deviceType);
    device->tick_ns = properties.limits.timestampPeriod;
    instance->next.GetPhysicalDeviceMemoryProperties(gpu, &device->memory);
    uint32_t count = 0;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(gpu, &count, NULL);
    count = (uint32_t)min_u64(count, MAX_FAMILIES);
    instance->next.GetPhysicalDeviceQueueFamilyProperties(gpu, &count, device->families);
    const VkDeviceGroupDeviceCreateInfo *group =
        find_in_chain(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    device->is_group = group && group->physicalDeviceCount > 1;
    device->is_profiled = secure_getenv(LAYER_PROFILE_VARIABLE) != NULL;
}

static VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    VkLayerDeviceCreateInfo *link = find_loader_info(given->pNext, type, VK_LAYER_LINK_INFO);
    VkLayerDeviceCreateInfo *callback = find_loader_info(given->pNext, type, VK_LOADER_DATA_CALLBACK);
    struct instance *instance = handles_find(&instances, dispatch_key(gpu));
    if (!link || !instance)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetDeviceProcAddr get = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    int socket = callback ? connection_dial() : -1;
    struct additions additions = {*given};
    if (socket >= 0 && instance->next.GetPhysicalDeviceProperties2)
        additions_choose(&additions, &instance->next, gpu);
    VkResult result = create(gpu, &additions.info, allocator, handle);
    free(additions.extensions.items);

    struct device *device =
        result == VK_SUCCESS ? handles_add(&layer_devices, dispatch_key(*handle), sizeof(*device)) : NULL;
    if (!device) {
        if (socket >= 0)
            close(socket);
        if (result != VK_SUCCESS)
            return result;
        ((PFN_vkDestroyDevice)get(*handle, "vkDestroyDevice"))(*handle, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    device->handle = *handle;
    load_functions(device, instance, get);
    if (socket < 0)
        return VK_SUCCESS;
    device->next.SetDeviceLoaderData = callback->u.pfnSetDeviceLoaderData;
    if (additions.has_host_reset)
        device->next.ResetQueryPool = (PFN_vkResetQueryPool)get(*handle, "vkResetQueryPoolEXT");
    if (additions.calibration)
        device->next.GetCalibratedTimestamps =
            (PFN_vkGetCalibratedTimestampsEXT)get(*handle, additions.calibration->get_timestamps);
    describe_device(device, instance, gpu, given);
    device_start(device, socket);
    return VK_SUCCESS;
}

/* The layer's function of that name, if it has one and the next layer has too; or else the next layer's. */
static PFN_vkVoidFunction hook_or(const char *name, PFN_vkVoidFunction next)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } hooks[] = {
#define HOOK(name) {"vk" #name, (PFN_vkVoidFunction)layer_##name},
#define ALIAS(name, suffix) {"vk" #name #suffix, (PFN_vkVoidFunction)layer_##name},
#define CALL(name)
#include "layer/functions.def"
    };
    for (size_t i = 0; next && i < COUNT_OF(hooks); i++) {
        if (strcmp(name, hooks[i].name) == 0)
            return hooks[i].function;
    }
    return next;
}

static PFN_vkVoidFunction get_device_function(VkDevice handle, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)get_device_function;
    struct device *device = device_of(handle);
    PFN_vkVoidFunction next = device->next.GetDeviceProcAddr(handle, name);
    return device->tracking || strcmp(name, "vkDestroyDevice") == 0 ? hook_or(name, next) : next;
}

static PFN_vkVoidFunction get_instance_function(VkInstance handle, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {{"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_instance_function},
               {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)get_device_function},
               {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
               {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
               {"vkCreateDevice", (PFN_vkVoidFunction)create_device}};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (strcmp(name, own[i].name) == 0)
            return own[i].function;
    }
    struct instance *instance = handle ? handles_find(&instances, dispatch_key(handle)) : NULL;
    return instance ? hook_or(name, instance->GetInstanceProcAddr(handle, name)) : NULL;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *terms)
{
    enum { INTERFACE_VERSION = 2 };
    if (terms->loaderLayerInterfaceVersion < INTERFACE_VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    terms->loaderLayerInterfaceVersion = INTERFACE_VERSION;
    terms->pfnGetInstanceProcAddr = get_instance_function;
    terms->pfnGetDeviceProcAddr = get_device_function;
    terms->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
