/*
 * A Vulkan driver for tests. It draws nothing, but runs each queue on a thread, and its work takes known times: a
 * microsecond for each pixel of a cleared rectangle's width, each work group, and each word that is filled. It aborts
 * at a use of queries or command buffers that Vulkan forbids.
 *
 * MOCK_TIMESTAMP_BITS (64) is the width of its timestamps, which wrap MOCK_WRAP_MS (never) after the device is made.
 * MOCK_CALIBRATED=0 takes away VK_EXT_calibrated_timestamps.
 * MOCK_PERIOD_ERROR_PPM makes the timestampPeriod that it states too long.
 * MOCK_PCI_BUS gives it VK_EXT_pci_bus_info, and an address on that bus.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <vulkan/vk_icd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TICK_NS 62.5

enum { GRAPHICS_FAMILY, COMPUTE_FAMILY, TRANSFER_FAMILY, UNTIMED_FAMILY, FAMILY_COUNT, QUEUES_PER_FAMILY = 2 };

/* A fence, a semaphore or an event. */
struct counter {
    uint64_t value;
    bool is_timeline;
};

struct query {
    uint64_t ticks;
    enum { QUERY_UNDEFINED, QUERY_RESET, QUERY_AVAILABLE } state;
};

struct VkQueryPool_T {
    uint32_t count;
    struct query queries[];
};

struct VkBuffer_T {
    VkDeviceSize size;
    char *data;
};

struct command {
    enum { START, WORK, TIMESTAMP, RESET_QUERIES, COPY_QUERIES, FILL, COPY, EXECUTE, WAIT, SIGNAL } kind;
    void *object;
    uint64_t value; /* nanoseconds, queries, a word, or a counter's value */
    char *to;
    uint64_t size; /* in bytes; for COPY_QUERIES, the stride */
    VkQueryResultFlags flags;
};

struct commands {
    struct command *items;
    size_t count, capacity;
};

struct VkCommandPool_T {
    uint32_t family;
    VkCommandBuffer buffers;
};

struct VkCommandBuffer_T {
    VK_LOADER_DATA loader;
    VkDevice device;
    VkCommandPool pool;
    VkCommandBuffer next, *link;
    struct commands commands;
    bool is_simultaneous, is_per_tile;
    unsigned pending;
};

struct VkQueue_T {
    VK_LOADER_DATA loader;
    VkDevice device;
    uint32_t family;
    pthread_t thread;
    pthread_cond_t has_work;
    struct commands submitted;
    bool is_busy;
    int64_t now; /* how far its work has got; it sleeps until the real clock is there */
};

struct VkDevice_T {
    VK_LOADER_DATA loader;
    pthread_mutex_t lock; /* for queues, counters, queries and `pending` */
    pthread_cond_t changed;
    bool is_closing;
    uint64_t tick_offset, tick_mask;
    struct VkQueue_T queues[FAMILY_COUNT * QUEUES_PER_FAMILY];
};

struct entry {
    const char *name;
    PFN_vkVoidFunction function;
};

/* clang-format off */
#define ENTRY(name, function) {"vk" #name, (PFN_vkVoidFunction)(function)}
/* clang-format on */

/* Each ends with an empty entry. */
extern const struct entry command_entries[], object_entries[], queue_entries[];

void require(bool condition, const char *rule);
void *allocate(size_t size);
long setting(const char *name, long otherwise);
int64_t clock_ns(clockid_t clock);
const void *find_in_chain(const void *chain, VkStructureType type);
void append(struct commands *commands, struct command command);

/* With the device's lock held. False if a query has no result. */
bool copy_results(const struct query *queries, uint64_t count, char *to, uint64_t stride, VkQueryResultFlags flags);
