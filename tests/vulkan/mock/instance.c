/* What the mock driver says of itself, and how the loader finds its functions. */
#include <stdio.h>

#include "mock.h"

struct VkPhysicalDevice_T {
    VK_LOADER_DATA loader;
};

struct VkInstance_T {
    VK_LOADER_DATA loader;
    struct VkPhysicalDevice_T gpu;
};

void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "mock driver: %s\n", rule);
        abort();
    }
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    require(memory, "out of memory");
    return memory;
}

long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

const void *find_in_chain(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static VkResult enumerate(const void *items, uint32_t available, size_t size, uint32_t *count, void *to)
{
    if (!to || *count > available)
        *count = available;
    if (to)
        memcpy(to, items, *count * size);
    return *count < available ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const void *allocator, VkInstance *instance)
{
    *instance = allocate(sizeof(**instance));
    set_loader_magic_value(*instance);
    set_loader_magic_value(&(*instance)->gpu);
    return VK_SUCCESS;
}

static void destroy_instance(VkInstance instance, const void *allocator)
{
    free(instance);
}

static VkResult get_version(uint32_t *version)
{
    *version = VK_API_VERSION_1_3;
    return VK_SUCCESS;
}

static VkResult get_instance_extensions(const char *layer, uint32_t *count, VkExtensionProperties *to)
{
    *count = 0;
    return VK_SUCCESS;
}

static VkResult get_gpus(VkInstance instance, uint32_t *count, VkPhysicalDevice *to)
{
    VkPhysicalDevice gpu = &instance->gpu;
    return enumerate(&gpu, 1, sizeof(VkPhysicalDevice), count, to);
}

static VkResult get_extensions(VkPhysicalDevice gpu, const char *layer, uint32_t *count, VkExtensionProperties *to)
{
    VkExtensionProperties offered[3] = {{VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME, 1}};
    uint32_t offered_count = 1;
    if (setting("MOCK_CALIBRATED", 1))
        offered[offered_count++] = (VkExtensionProperties){VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME, 2};
    if (setting("MOCK_PCI_BUS", 0))
        offered[offered_count++] = (VkExtensionProperties){VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, 2};
    return enumerate(offered, offered_count, sizeof(*to), count, to);
}

static VkResult get_time_domains(VkPhysicalDevice gpu, uint32_t *count, VkTimeDomainEXT *to)
{
    const VkTimeDomainEXT domains[] = {VK_TIME_DOMAIN_DEVICE_EXT, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT,
                                       VK_TIME_DOMAIN_CLOCK_MONOTONIC_RAW_EXT};
    return enumerate(domains, COUNT_OF(domains), sizeof(*to), count, to);
}

static void get_properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *to)
{
    *to = (VkPhysicalDeviceProperties){
        .apiVersion = VK_API_VERSION_1_3,
        .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .deviceName = "Mock GPU",
        .limits = {.timestampPeriod = (float)(TICK_NS * (1 + (double)setting("MOCK_PERIOD_ERROR_PPM", 0) / 1e6)),
                   .nonCoherentAtomSize = 64,
                   .maxMemoryAllocationCount = 4096}};
}

static void get_properties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *to)
{
    get_properties(gpu, &to->properties);
    for (VkBaseOutStructure *link = to->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT) {
            VkPhysicalDevicePCIBusInfoPropertiesEXT *pci = (VkPhysicalDevicePCIBusInfoPropertiesEXT *)link;
            pci->pciDomain = pci->pciDevice = pci->pciFunction = 0;
            pci->pciBus = (uint32_t)setting("MOCK_PCI_BUS", 0);
        }
    }
}

static void get_features(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures *to)
{
    *to = (VkPhysicalDeviceFeatures){0};
}

static void get_features2(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures2 *to)
{
    get_features(gpu, &to->features);
    for (VkBaseOutStructure *link = to->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES)
            ((VkPhysicalDeviceHostQueryResetFeatures *)link)->hostQueryReset = VK_TRUE;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES)
            ((VkPhysicalDeviceTimelineSemaphoreFeatures *)link)->timelineSemaphore = VK_TRUE;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
            VkPhysicalDeviceVulkan12Features *features = (VkPhysicalDeviceVulkan12Features *)link;
            features->hostQueryReset = features->timelineSemaphore = VK_TRUE;
        }
    }
}

static void get_families(VkPhysicalDevice gpu, uint32_t *count, VkQueueFamilyProperties *to)
{
    uint32_t bits = (uint32_t)setting("MOCK_TIMESTAMP_BITS", 64);
    const VkQueueFamilyProperties families[FAMILY_COUNT] = {
        [GRAPHICS_FAMILY] = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 2, bits},
        [COMPUTE_FAMILY] = {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, bits},
        [TRANSFER_FAMILY] = {VK_QUEUE_TRANSFER_BIT, 1, bits},
        [UNTIMED_FAMILY] = {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, 0},
    };
    enumerate(families, FAMILY_COUNT, sizeof(*to), count, to);
}

/* As on a discrete GPU, the host cannot see the first type. */
static void get_memory(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties *to)
{
    *to = (VkPhysicalDeviceMemoryProperties){
        .memoryTypeCount = 2,
        .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                        {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
        .memoryHeapCount = 2,
        .memoryHeaps = {{1 << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {1 << 30, 0}}};
}

static void unused(void)
{
    require(false, "a function that the loader asks for, but the mock lacks, was called");
}

static PFN_vkVoidFunction find_function(void *object, const char *name);

static const struct entry instance_entries[] = {
    ENTRY(CreateInstance, create_instance),
    ENTRY(DestroyInstance, destroy_instance),
    ENTRY(EnumerateInstanceVersion, get_version),
    ENTRY(EnumerateInstanceExtensionProperties, get_instance_extensions),
    ENTRY(EnumeratePhysicalDevices, get_gpus),
    ENTRY(EnumerateDeviceExtensionProperties, get_extensions),
    ENTRY(GetDeviceProcAddr, find_function),
    ENTRY(GetPhysicalDeviceCalibrateableTimeDomainsEXT, get_time_domains),
    ENTRY(GetPhysicalDeviceProperties, get_properties),
    ENTRY(GetPhysicalDeviceProperties2, get_properties2),
    ENTRY(GetPhysicalDeviceFeatures, get_features),
    ENTRY(GetPhysicalDeviceFeatures2, get_features2),
    ENTRY(GetPhysicalDeviceQueueFamilyProperties, get_families),
    ENTRY(GetPhysicalDeviceMemoryProperties, get_memory),
    ENTRY(GetPhysicalDeviceFormatProperties, unused),
    ENTRY(GetPhysicalDeviceImageFormatProperties, unused),
    ENTRY(GetPhysicalDeviceSparseImageFormatProperties, unused),
    {0},
};

static PFN_vkVoidFunction find_function(void *object, const char *name)
{
    const struct entry *tables[] = {instance_entries, command_entries, object_entries, queue_entries};
    if (strstr(name, "Calibrate") && !setting("MOCK_CALIBRATED", 1))
        return NULL;
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (const struct entry *entry = tables[table]; entry->name; entry++) {
            if (strcmp(entry->name, name) == 0)
                return entry->function;
        }
    }
    return NULL;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *pName)
{
    return find_function(instance, pName);
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *pName)
{
    return strstr(pName, "GetPhysicalDevice") ? find_function(instance, pName) : NULL;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *pVersion)
{
    *pVersion = 5;
    return VK_SUCCESS;
}
