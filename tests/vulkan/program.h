/*
 * A Vulkan program for the layer's tests. It needs no window. Work is given in the microseconds that it takes on the
 * mock driver. For each submit it prints a line: "submit", the CLOCK_BOOTTIME before the call and after the fence, and
 * the command buffers' handles.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(call) check(call, #call)

enum { MAX_QUEUES = 8, MAX_BUFFERS = 4, MAX_MICROSECONDS = 4096, INDIRECT_GROUPS = 30 };

struct queue {
    VkQueue handle;
    uint32_t family;
    VkQueueFlags abilities;
    pthread_mutex_t lock;
};

struct target {
    VkRenderPass pass;
    VkFramebuffer framebuffer;
};

struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    struct queue queues[MAX_QUEUES]; /* the first can draw */
    uint32_t queue_count;
    VkCommandPool pool; /* for the first queue */

    VkImage image;
    VkImageView view;
    VkBuffer buffer; /* starts with the arguments of an indirect dispatch */
    VkDeviceMemory image_memory, buffer_memory;
    struct target plain, multiview;
    VkPipelineLayout layout;
    VkPipeline pipeline;

    PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
    PFN_vkCmdEndDebugUtilsLabelEXT end_label;
    PFN_vkSetDebugUtilsObjectNameEXT set_name;
};

struct submission {
    VkCommandBuffer buffers[MAX_BUFFERS]; /* up to the first null */
    VkSemaphore gate;                     /* optional: a timeline that must reach 1 first */
    bool uses_submit2, is_quiet;

    int64_t submit_ns;
    VkFence fence;
};

struct scenario {
    const char *name;
    void (*run)(struct gpu *gpu);
};

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */

/* Each ends with an empty one. */
extern const struct scenario command_scenarios[], submit_scenarios[], limit_scenarios[], extension_scenarios[];

/* gpu.c */
void check(VkResult result, const char *call);
void gpu_open(struct gpu *gpu);
void gpu_close(struct gpu *gpu);
VkCommandPool new_pool(const struct gpu *gpu, uint32_t family);

/* work.c */
int64_t clock_ns(clockid_t clock);
VkCommandBuffer new_buffer(const struct gpu *gpu, VkCommandPool pool, VkCommandBufferLevel level);
void begin(VkCommandBuffer buffer, VkCommandBufferUsageFlags usage);
VkCommandBuffer begin_new(const struct gpu *gpu, VkCommandBufferUsageFlags usage);
VkCommandBuffer begin_secondary(const struct gpu *gpu, VkCommandBufferUsageFlags usage, VkRenderPass within);
VkRenderPassBeginInfo pass_over(const struct target *target);
void clear(VkCommandBuffer buffer, uint32_t microseconds);
void render_pass(const struct gpu *gpu, VkCommandBuffer buffer, uint32_t microseconds);
void prepare_image(const struct gpu *gpu, VkCommandBuffer buffer);
void begin_rendering(const struct gpu *gpu, VkCommandBuffer buffer, VkRenderingFlags flags, uint32_t views);
void dispatch(const struct gpu *gpu, VkCommandBuffer buffer, uint32_t microseconds);
void begin_label(const struct gpu *gpu, VkCommandBuffer buffer, const char *name);
VkSemaphore new_gate(const struct gpu *gpu);
void open_gate(const struct gpu *gpu, VkSemaphore gate);
void submit(const struct gpu *gpu, struct queue *queue, struct submission *submission);
void finish(const struct gpu *gpu, struct submission *submission);
void print_finished(const struct submission *submission);
VkCommandBuffer one_pass(const struct gpu *gpu, VkCommandBufferUsageFlags usage, uint32_t microseconds);

/* These submit to the first queue, and wait. */
void run_together(struct gpu *gpu, struct submission submission);
void run(struct gpu *gpu, VkCommandBuffer buffer);
void end_and_run(struct gpu *gpu, VkCommandBuffer buffer);
