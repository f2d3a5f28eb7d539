/* Scenarios of how command buffers are submitted, and how they and the program end. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "program.h"

enum { ROUNDS = 40, THREADS = 4, FRAMES_IN_FLIGHT = 3 };

static void reuse(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_pass(gpu, 0, 100);
    for (int round = 0; round < ROUNDS; round++)
        run(gpu, buffer);
}

/* In turn by beginning again, resetting the buffer, and resetting its pool. */
static void rerecord(struct gpu *gpu)
{
    VkCommandPool pool = new_pool(gpu, 0);
    VkCommandBuffer buffer = new_buffer(gpu, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        begin(buffer, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        render_pass(gpu, buffer, 100 + round);
        end_and_run(gpu, buffer);
        if (round % 3 == 1)
            CHECK(vkResetCommandBuffer(buffer, 0));
        if (round % 3 == 2)
            CHECK(vkResetCommandPool(gpu->device, pool, 0));
    }
    vkDestroyCommandPool(gpu->device, pool, NULL);
}

static void free_at_once(struct gpu *gpu)
{
    for (uint32_t round = 0; round < ROUNDS; round++) {
        VkCommandPool pool = new_pool(gpu, 0);
        VkCommandBuffer buffer = new_buffer(gpu, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        begin(buffer, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        render_pass(gpu, buffer, 100 + round);
        end_and_run(gpu, buffer);
        if (round % 2)
            vkFreeCommandBuffers(gpu->device, pool, 1, &buffer);
        vkDestroyCommandPool(gpu->device, pool, NULL);
    }
}

static void recorded_early(struct gpu *gpu)
{
    VkCommandBuffer early = one_pass(gpu, 0, 700);
    one_pass(gpu, 0, 900); /* never runs */
    rerecord(gpu);
    usleep(300000);
    run(gpu, early);
}

static void simultaneous(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_pass(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, 500);
    run_together(gpu, (struct submission){{buffer, buffer, buffer}});
    struct submission pending[FRAMES_IN_FLIGHT] = {{{buffer}}, {{buffer}}, {{buffer}}};
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        submit(gpu, gpu->queues, &pending[i]);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        finish(gpu, &pending[i]);
}

static void batches(struct gpu *gpu)
{
    run_together(gpu, (struct submission){{one_pass(gpu, 0, 100), one_pass(gpu, 0, 200)}, .uses_submit2 = true});
    run_together(gpu, (struct submission){.is_quiet = true});
}

static void no_fence(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_pass(gpu, 0, 100);
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    struct submission submission = {{buffer}, .submit_ns = clock_ns(CLOCK_BOOTTIME)};
    CHECK(vkQueueSubmit(gpu->queues->handle, 1, &info, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu->queues->handle));
    print_finished(&submission);
}

static void second_device(struct gpu *gpu)
{
    struct gpu second = {0};
    gpu_open(&second);
    run(&second, one_pass(&second, 0, 200));
    gpu_close(&second);
    run(gpu, one_pass(gpu, 0, 100));
}

struct worker {
    struct gpu *gpu;
    struct queue *queue;
    uint32_t microseconds;
    pthread_t thread;
};

static void *work(void *context)
{
    const struct worker *worker = context;
    const struct gpu *gpu = worker->gpu;
    VkCommandPool pool = new_pool(gpu, worker->queue->family);
    VkCommandBuffer buffer = new_buffer(gpu, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    for (int round = 0; round < ROUNDS; round++) {
        begin(buffer, 0);
        if (worker->queue->abilities & VK_QUEUE_GRAPHICS_BIT)
            render_pass(gpu, buffer, worker->microseconds);
        else if (worker->queue->abilities & VK_QUEUE_COMPUTE_BIT)
            dispatch(gpu, buffer, worker->microseconds);
        else
            vkCmdFillBuffer(buffer, gpu->buffer, 64, sizeof(uint32_t) * worker->microseconds, 0);
        CHECK(vkEndCommandBuffer(buffer));
        struct submission submission = {{buffer}};
        submit(gpu, worker->queue, &submission);
        finish(gpu, &submission);
    }
    vkDestroyCommandPool(gpu->device, pool, NULL);
    return NULL;
}

/* The work of the nth takes n times `microseconds`. */
static void run_workers(struct gpu *gpu, uint32_t count, bool share_a_queue, uint32_t microseconds)
{
    struct worker workers[MAX_QUEUES];
    for (uint32_t i = 0; i < count; i++) {
        workers[i] = (struct worker){gpu, &gpu->queues[share_a_queue ? 0 : i], microseconds * (i + 1)};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
            abort();
    }
    for (uint32_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

static void threads(struct gpu *gpu)
{
    run_workers(gpu, THREADS, true, 100);
}

static void queues(struct gpu *gpu)
{
    run_workers(gpu, gpu->queue_count, false, 1000);
}

/* The gate opens only after many more calls, so a layer that waited for the first submit would hang. */
static void gated(struct gpu *gpu)
{
    VkSemaphore gate = new_gate(gpu);
    struct submission pending[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        pending[i] = (struct submission){{one_pass(gpu, 0, 100)}, i ? VK_NULL_HANDLE : gate};
        submit(gpu, gpu->queues, &pending[i]);
    }
    usleep(100000);
    printf("opened %lld\n", (long long)clock_ns(CLOCK_BOOTTIME));
    open_gate(gpu, gate);
    for (int i = 0; i < ROUNDS; i++)
        finish(gpu, &pending[i]);
    vkDestroySemaphore(gpu->device, gate, NULL);
}

static void no_clean_up(struct gpu *gpu)
{
    run(gpu, one_pass(gpu, 0, 100));
    exit(0);
}

static void endless(struct gpu *gpu)
{
    for (VkCommandBuffer buffer = one_pass(gpu, 0, 1000);; fflush(stdout))
        run(gpu, buffer);
}

/* Runs until its input ends, and then far more than a socket holds. */
static void until_told(struct gpu *gpu)
{
    reuse(gpu);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    VkCommandBuffer buffer = begin_new(gpu, 0);
    for (int pass = 0; pass < 100; pass++)
        render_pass(gpu, buffer, 0);
    CHECK(vkEndCommandBuffer(buffer));
    for (int round = 0; round < 3000; round++)
        run_together(gpu, (struct submission){{buffer}, .is_quiet = true});
    puts("done");
}

/* Prints the CPU time of all threads for each submit of ten newly recorded passes. */
static void benchmark(struct gpu *gpu)
{
    enum { SUBMITS = 5000 };
    struct submission frames[FRAMES_IN_FLIGHT];
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        frames[i] =
            (struct submission){{new_buffer(gpu, gpu->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY)}, .is_quiet = true};
    int64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID), own_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < SUBMITS + FRAMES_IN_FLIGHT; i++) {
        struct submission *frame = &frames[i % FRAMES_IN_FLIGHT];
        if (i >= FRAMES_IN_FLIGHT)
            finish(gpu, frame);
        if (i >= SUBMITS)
            continue;
        begin(frame->buffers[0], VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        for (int pass = 0; pass < 10; pass++)
            render_pass(gpu, frame->buffers[0], pass ? 0 : 100);
        CHECK(vkEndCommandBuffer(frame->buffers[0]));
        submit(gpu, gpu->queues, frame);
    }
    int64_t own = clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_start;
    usleep(200000); /* for the layer to collect the last results */
    int64_t all = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
    printf("cpu %d %lld %lld\n", SUBMITS, (long long)own, (long long)all);
}

const struct scenario submit_scenarios[] = {
    SCENARIO(reuse),        SCENARIO(rerecord),   SCENARIO(free_at_once), SCENARIO(recorded_early),
    SCENARIO(simultaneous), SCENARIO(batches),    SCENARIO(no_fence),     SCENARIO(second_device),
    SCENARIO(threads),      SCENARIO(queues),     SCENARIO(gated),        SCENARIO(no_clean_up),
    SCENARIO(endless),      SCENARIO(until_told), SCENARIO(benchmark),    {0}};
