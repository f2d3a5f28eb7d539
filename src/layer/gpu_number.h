/* Which of the recorder's GPUs a Vulkan device is, so that its stages land beside that GPU's counters and jobs. */
#pragma once

#include "layer/device.h"

struct gpu_queries {
    PFN_vkEnumerateDeviceExtensionProperties list_extensions;
    PFN_vkGetPhysicalDeviceProperties2 get_properties2; /* or NULL */
};

/* Its place in LAYER_GPUS_VARIABLE. A device that is not there, such as a software one, comes after the last. */
uint32_t find_gpu_number(VkPhysicalDevice gpu, VkPhysicalDeviceType type, struct gpu_queries queries);
