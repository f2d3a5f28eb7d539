/* What the layer enables beyond what the application asked for, in a copy of its create info. */
#pragma once

#include "layer/device.h"

/* Fetched as the instance is made. Later, the loader answers the last layer with the first layer's functions. */
struct instance_functions {
#define CALL(name) PFN_vk##name name;
#include "layer/instance_functions.def"
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT GetPhysicalDeviceCalibrateableTimeDomainsKHR;
    PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2; /* or NULL, and then nothing can be added */
};

/* One of the two spellings of calibrated timestamps. */
struct calibration {
    const char *extension, *get_timestamps;
    bool is_khr;
};

typedef ARRAY(const char *) name_list;

struct additions {
    VkDeviceCreateInfo info;
    const struct calibration *calibration; /* NULL if the device has none */
    bool has_host_reset;

    /* What `info` may point to. */
    name_list extensions;
    union chain_link {
        VkBaseOutStructure base;
        VkLayerDeviceCreateInfo loader;
        VkPhysicalDeviceFeatures2 features;
        VkPhysicalDeviceVulkan11Features features11;
        VkPhysicalDeviceVulkan12Features features12;
        VkPhysicalDeviceVulkan13Features features13;
        VkPhysicalDeviceHostQueryResetFeatures host_reset;
    } chain[8];
};

bool offers_extension(const struct instance_functions *next, VkPhysicalDevice gpu, const char *name);

/* Makes the names hold `name`, by pointing them to `copy`, whose items the caller frees. False without memory. */
bool add_extension(const char *const **names, uint32_t *count, const char *name, name_list *copy);

/* Adds to `additions->info`. The caller frees the items of `additions->extensions`. */
void additions_choose(struct additions *additions, const struct instance_functions *next, VkPhysicalDevice gpu);
