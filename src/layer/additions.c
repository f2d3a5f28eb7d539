/* Calibrated timestamps place work in time. Resetting queries on the host lets transfer queues be measured. */
#include "layer/additions.h"

static const struct calibration calibrations[] = {
    {"VK_EXT_calibrated_timestamps", "vkGetCalibratedTimestampsEXT"},
    {"VK_KHR_calibrated_timestamps", "vkGetCalibratedTimestampsKHR", .is_khr = true},
};

bool add_extension(const char *const **names, uint32_t *count, const char *name, name_list *copy)
{
    for (uint32_t i = 0; i < *count; i++) {
        if (strcmp((*names)[i], name) == 0)
            return true;
    }
    if (!array_reserve(copy, *count - copy->count + 1))
        return false;
    while (copy->count < *count) {
        const char *given = (*names)[copy->count];
        array_next(copy) = given;
    }
    array_next(copy) = name;
    *names = copy->items;
    ++*count;
    return true;
}

static bool enable(struct additions *additions, const char *name)
{
    VkDeviceCreateInfo *info = &additions->info;
    return add_extension(&info->ppEnabledExtensionNames, &info->enabledExtensionCount, name, &additions->extensions);
}

bool offers_extension(const struct instance_functions *next, VkPhysicalDevice gpu, const char *name)
{
    uint32_t count = 0;
    if (next->EnumerateDeviceExtensionProperties(gpu, NULL, &count, NULL) < 0)
        return false;
    VkExtensionProperties *offered = calloc(count + 1, sizeof(*offered));
    bool found = false;
    if (offered && next->EnumerateDeviceExtensionProperties(gpu, NULL, &count, offered) >= 0) {
        for (uint32_t i = 0; i < count; i++)
            found |= strcmp(offered[i].extensionName, name) == 0;
    }
    free(offered);
    return found;
}

static bool has_device_domain(const struct instance_functions *next, VkPhysicalDevice gpu,
                              const struct calibration *calibration)
{
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get = calibration->is_khr
                                                                 ? next->GetPhysicalDeviceCalibrateableTimeDomainsKHR
                                                                 : next->GetPhysicalDeviceCalibrateableTimeDomainsEXT;
    VkTimeDomainEXT domains[16];
    uint32_t count = COUNT_OF(domains);
    if (!get || get(gpu, &count, domains) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (domains[i] == VK_TIME_DOMAIN_DEVICE_EXT)
            return true;
    }
    return false;
}

static bool asks_for_transfer_queue(const struct instance_functions *next, VkPhysicalDevice gpu,
                                    const VkDeviceCreateInfo *info)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = 0;
    next->GetPhysicalDeviceQueueFamilyProperties(gpu, &count, NULL);
    count = (uint32_t)min_u64(count, MAX_FAMILIES);
    next->GetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        if (family < count && family_measuring(&families[family]) == MEASURE_FROM_OUTSIDE)
            return true;
    }
    return false;
}

/* 0 for a structure that the layer does not know. */
static size_t link_size(VkStructureType type)
{
    switch (type) {
    case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO:
        return sizeof(VkLayerDeviceCreateInfo);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
        return sizeof(VkPhysicalDeviceFeatures2);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan11Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan12Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan13Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES:
        return sizeof(VkPhysicalDeviceHostQueryResetFeatures);
    default:
        return 0;
    }
}

/* The application's structures may be read-only. Returns the copy of `last`, or NULL if one before it is unknown. */
static union chain_link *copy_chain_to(struct additions *additions, const void *last)
{
    const VkBaseInStructure *from = additions->info.pNext;
    for (size_t i = 0; i < COUNT_OF(additions->chain) && link_size(from->sType); i++, from = from->pNext) {
        memcpy(&additions->chain[i], from, link_size(from->sType));
        if (i > 0)
            additions->chain[i - 1].base.pNext = &additions->chain[i].base;
        if (from == last) {
            additions->info.pNext = additions->chain;
            return &additions->chain[i];
        }
    }
    return NULL;
}

/* The feature has two structures, of which a chain may hold one. */
static bool enable_host_reset(struct additions *additions)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES;
    const void *chain = additions->info.pNext;
    const VkPhysicalDeviceHostQueryResetFeatures *own = find_in_chain(chain, type);
    const VkPhysicalDeviceVulkan12Features *core =
        find_in_chain(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (!own && !core) {
        additions->chain->host_reset = (VkPhysicalDeviceHostQueryResetFeatures){type, (void *)chain, VK_TRUE};
        additions->info.pNext = additions->chain;
    } else if (!(core ? core->hostQueryReset : own->hostQueryReset)) {
        union chain_link *copy = copy_chain_to(additions, core ? (const void *)core : own);
        if (!copy)
            return false;
        *(core ? &copy->features12.hostQueryReset : &copy->host_reset.hostQueryReset) = VK_TRUE;
    }
    return true;
}

void additions_choose(struct additions *additions, const struct instance_functions *next, VkPhysicalDevice gpu)
{
    for (size_t i = 0; !additions->calibration && i < COUNT_OF(calibrations); i++) {
        const struct calibration *calibration = &calibrations[i];
        if (offers_extension(next, gpu, calibration->extension) && has_device_domain(next, gpu, calibration) &&
            enable(additions, calibration->extension))
            additions->calibration = calibration;
    }
    const char *host_reset = VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME;
    additions->has_host_reset = offers_extension(next, gpu, host_reset) &&
                                asks_for_transfer_queue(next, gpu, &additions->info) && enable(additions, host_reset) &&
                                enable_host_reset(additions);
}
