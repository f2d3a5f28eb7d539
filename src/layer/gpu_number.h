/* Which of the recorder's GPUs a Vulkan device is, so that its stages land beside that GPU's counters and jobs. */
#pragma once

#include "layer/additions.h"

/* Its place in LAYER_GPUS_VARIABLE. A device that is not there, such as a software one, comes after the last. */
uint32_t find_gpu_number(const struct instance_functions *next, VkPhysicalDevice gpu, VkPhysicalDeviceType type);
