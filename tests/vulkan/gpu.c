/* The test program's device, and the few objects that its scenarios share. */
#include <stdio.h>
#include <stdlib.h>

#include "program.h"

#define FORMAT VK_FORMAT_R8G8B8A8_UNORM

void check(VkResult result, const char *call)
{
    if (result != VK_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", call, result);
        abort();
    }
}

static void open_instance(struct gpu *gpu)
{
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
                                 .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    CHECK(vkCreateInstance(&info, NULL, &gpu->instance));
    CHECK(vkEnumeratePhysicalDevices(gpu->instance, &(uint32_t){1}, &gpu->physical));
}

static void open_device(struct gpu *gpu)
{
    static const float priorities[MAX_QUEUES];
    VkQueueFamilyProperties families[MAX_QUEUES];
    VkDeviceQueueCreateInfo wanted[MAX_QUEUES];
    uint32_t family_count = MAX_QUEUES;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &family_count, families);
    for (uint32_t family = 0; family < family_count; family++)
        wanted[family] =
            (VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                      .queueCount = families[family].queueCount, .pQueuePriorities = priorities};

    VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                            .synchronization2 = VK_TRUE, .dynamicRendering = VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13,
                                            .timelineSemaphore = VK_TRUE};
    VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12,
                                            .multiview = VK_TRUE};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &v11, .queueCreateInfoCount = family_count,
                               .pQueueCreateInfos = wanted};
    CHECK(vkCreateDevice(gpu->physical, &info, NULL, &gpu->device));

    for (uint32_t family = 0; family < family_count; family++) {
        for (uint32_t index = 0; index < families[family].queueCount && gpu->queue_count < MAX_QUEUES; index++) {
            struct queue *queue = &gpu->queues[gpu->queue_count++];
            *queue = (struct queue){NULL, family, families[family].queueFlags, PTHREAD_MUTEX_INITIALIZER};
            vkGetDeviceQueue(gpu->device, family, index, &queue->handle);
        }
    }
}

static VkDeviceMemory new_memory(const struct gpu *gpu, const VkMemoryRequirements *needs)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs->size};
    while (!(memory.memoryTypes[info.memoryTypeIndex].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        info.memoryTypeIndex++;
    VkDeviceMemory allocated;
    CHECK(vkAllocateMemory(gpu->device, &info, NULL, &allocated));
    return allocated;
}

static void make_image(struct gpu *gpu)
{
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = FORMAT,
                              .extent = {MAX_MICROSECONDS, 1, 1},
                              .mipLevels = 1,
                              .arrayLayers = 2,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    CHECK(vkCreateImage(gpu->device, &info, NULL, &gpu->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu->device, gpu->image, &needs);
    gpu->image_memory = new_memory(gpu, &needs);
    CHECK(vkBindImageMemory(gpu->device, gpu->image, gpu->image_memory, 0));

    VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = gpu->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .format = FORMAT,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2}};
    CHECK(vkCreateImageView(gpu->device, &view, NULL, &gpu->view));
}

static void make_buffer(struct gpu *gpu)
{
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = sizeof(uint32_t) * MAX_MICROSECONDS,
                               .usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(gpu->device, &info, NULL, &gpu->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, gpu->buffer, &needs);
    gpu->buffer_memory = new_memory(gpu, &needs);
    CHECK(vkBindBufferMemory(gpu->device, gpu->buffer, gpu->buffer_memory, 0));

    void *data;
    CHECK(vkMapMemory(gpu->device, gpu->buffer_memory, 0, VK_WHOLE_SIZE, 0, &data));
    *(VkDispatchIndirectCommand *)data = (VkDispatchIndirectCommand){INDIRECT_GROUPS, 1, 1};
    vkUnmapMemory(gpu->device, gpu->buffer_memory);
}

static struct target new_target(const struct gpu *gpu, uint32_t views)
{
    VkAttachmentDescription attachment = {.format = FORMAT,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkAttachmentReference reference = {0, VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &reference};
    VkRenderPassMultiviewCreateInfo multiview = {VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, .subpassCount = 1,
                                                 .pViewMasks = &views};
    VkRenderPassCreateInfo pass = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   views ? &multiview : NULL,
                                   .attachmentCount = 1,
                                   .pAttachments = &attachment,
                                   .subpassCount = 1,
                                   .pSubpasses = &subpass};
    struct target target;
    CHECK(vkCreateRenderPass(gpu->device, &pass, NULL, &target.pass));

    VkFramebufferCreateInfo framebuffer = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = target.pass,
                                           .attachmentCount = 1,
                                           .pAttachments = &gpu->view,
                                           .width = MAX_MICROSECONDS,
                                           .height = 1,
                                           .layers = 1};
    CHECK(vkCreateFramebuffer(gpu->device, &framebuffer, NULL, &target.framebuffer));
    return target;
}

/* A compute shader in SPIR-V that does nothing. Each instruction starts with its length and its opcode. */
/* clang-format off */
static const uint32_t nothing[] = {
    0x07230203, 0x10000, 0, 5, 0,      /* version 1.0, with ids below 5 */
    2 << 16 | 17, 1,                   /* OpCapability Shader */
    3 << 16 | 14, 0, 1,                /* OpMemoryModel Logical GLSL450 */
    5 << 16 | 15, 5, 1, 0x6e69616d, 0, /* OpEntryPoint GLCompute %1 "main" */
    6 << 16 | 16, 1, 17, 1, 1, 1,      /* OpExecutionMode %1 LocalSize 1 1 1 */
    2 << 16 | 19, 2,                   /* %2 = OpTypeVoid */
    3 << 16 | 33, 3, 2,                /* %3 = OpTypeFunction %2 */
    5 << 16 | 54, 2, 1, 0, 3,          /* %1 = OpFunction %2 None %3 */
    2 << 16 | 248, 4,                  /* %4 = OpLabel */
    1 << 16 | 253,                     /* OpReturn */
    1 << 16 | 56,                      /* OpFunctionEnd */
};
/* clang-format on */

static void make_pipeline(struct gpu *gpu)
{
    VkShaderModuleCreateInfo source = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof(nothing),
                                       .pCode = nothing};
    VkShaderModule shader;
    CHECK(vkCreateShaderModule(gpu->device, &source, NULL, &shader));
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    CHECK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &gpu->layout));
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, .layout = gpu->layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = shader,
                                                  .pName = "main"}};
    CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &gpu->pipeline));
    vkDestroyShaderModule(gpu->device, shader, NULL);
}

VkCommandPool new_pool(const struct gpu *gpu, uint32_t family)
{
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(gpu->device, &info, NULL, &pool));
    return pool;
}

#define FIND(name) (PFN_##name) vkGetInstanceProcAddr(gpu->instance, #name)

void gpu_open(struct gpu *gpu)
{
    open_instance(gpu);
    open_device(gpu);
    make_image(gpu);
    make_buffer(gpu);
    make_pipeline(gpu);
    gpu->plain = new_target(gpu, 0);
    gpu->multiview = new_target(gpu, 3);
    gpu->pool = new_pool(gpu, gpu->queues[0].family);
    gpu->begin_label = FIND(vkCmdBeginDebugUtilsLabelEXT);
    gpu->end_label = FIND(vkCmdEndDebugUtilsLabelEXT);
    gpu->set_name = FIND(vkSetDebugUtilsObjectNameEXT);
}

void gpu_close(struct gpu *gpu)
{
    VkDevice device = gpu->device;
    vkDestroyCommandPool(device, gpu->pool, NULL);
    vkDestroyFramebuffer(device, gpu->plain.framebuffer, NULL);
    vkDestroyFramebuffer(device, gpu->multiview.framebuffer, NULL);
    vkDestroyRenderPass(device, gpu->plain.pass, NULL);
    vkDestroyRenderPass(device, gpu->multiview.pass, NULL);
    vkDestroyPipeline(device, gpu->pipeline, NULL);
    vkDestroyPipelineLayout(device, gpu->layout, NULL);
    vkDestroyBuffer(device, gpu->buffer, NULL);
    vkDestroyImageView(device, gpu->view, NULL);
    vkDestroyImage(device, gpu->image, NULL);
    vkFreeMemory(device, gpu->buffer_memory, NULL);
    vkFreeMemory(device, gpu->image_memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}
