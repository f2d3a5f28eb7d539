/* The ways of using Vulkan that the layer must follow. The arguments name those to run, in turn. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

enum { ROUNDS = 40, THREADS = 4, FRAMES_IN_FLIGHT = 3 };

static VkCommandBuffer one_pass(const struct gpu *gpu, VkCommandBufferUsageFlags usage, uint32_t microseconds)
{
    VkCommandBuffer buffer = begin_new(gpu, usage);
    render_pass(gpu, buffer, microseconds);
    CHECK(vkEndCommandBuffer(buffer));
    return buffer;
}

static void run_together(struct gpu *gpu, struct submission submission)
{
    submit(gpu, gpu->queues, &submission);
    finish(gpu, &submission);
}

static void rendering(const struct gpu *gpu, VkCommandBuffer buffer, VkRenderingFlags flags, uint32_t microseconds)
{
    begin_rendering(gpu, buffer, flags, 0);
    clear(buffer, microseconds);
    vkCmdEndRendering(buffer);
}

static void labelled_clear(const struct gpu *gpu, VkCommandBuffer buffer, const char *label, uint32_t microseconds)
{
    begin_label(gpu, buffer, label);
    clear(buffer, microseconds);
    gpu->end_label(buffer);
}

static void passes(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    render_pass(gpu, buffer, 100);

    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass2(buffer, &pass, &(VkSubpassBeginInfo){VK_STRUCTURE_TYPE_SUBPASS_BEGIN_INFO});
    clear(buffer, 200);
    vkCmdEndRenderPass2(buffer, &(VkSubpassEndInfo){VK_STRUCTURE_TYPE_SUBPASS_END_INFO});

    prepare_image(gpu, buffer);
    rendering(gpu, buffer, 0, 300);
    end_and_run(gpu, buffer);
}

static void suspended(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    prepare_image(gpu, buffer);
    rendering(gpu, buffer, VK_RENDERING_SUSPENDING_BIT, 100);
    rendering(gpu, buffer, VK_RENDERING_RESUMING_BIT, 200);
    end_and_run(gpu, buffer);
}

static void suspended_across(struct gpu *gpu)
{
    struct submission all = {{begin_new(gpu, 0), begin_new(gpu, 0), begin_new(gpu, 0)}};
    prepare_image(gpu, all.buffers[0]);
    rendering(gpu, all.buffers[0], VK_RENDERING_SUSPENDING_BIT, 100);
    rendering(gpu, all.buffers[1], VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT, 200);
    rendering(gpu, all.buffers[2], VK_RENDERING_RESUMING_BIT, 300);
    dispatch(gpu, all.buffers[2], 50);
    for (int i = 0; i < 3; i++)
        CHECK(vkEndCommandBuffer(all.buffers[i]));
    run_together(gpu, all);
    run_together(gpu, all);
}

/* Within these passes a timestamp takes a query for each view. */
static void multiview(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    VkRenderPassBeginInfo pass = pass_over(&gpu->multiview);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    labelled_clear(gpu, buffer, "eyes", 100);
    vkCmdEndRenderPass(buffer);

    prepare_image(gpu, buffer);
    begin_rendering(gpu, buffer, 0, 3);
    labelled_clear(gpu, buffer, "eyes", 200);
    vkCmdEndRendering(buffer);
    end_and_run(gpu, buffer);
}

static void dispatches(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    dispatch(gpu, buffer, 10);
    vkCmdDispatchBase(buffer, 1, 0, 0, 20, 1, 1);
    vkCmdDispatchIndirect(buffer, gpu->buffer, 0);
    end_and_run(gpu, buffer);
}

static void labels(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    begin_label(gpu, buffer, "scene");
    begin_label(gpu, buffer, "culling");
    dispatch(gpu, buffer, 50);
    gpu->end_label(buffer);
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    clear(buffer, 100);
    labelled_clear(gpu, buffer, "sky", 200);
    vkCmdEndRenderPass(buffer);
    gpu->end_label(buffer);
    end_and_run(gpu, buffer);
}

static void labels_across(struct gpu *gpu)
{
    struct submission both = {{begin_new(gpu, 0), begin_new(gpu, 0)}};
    begin_label(gpu, both.buffers[0], "shadows");
    render_pass(gpu, both.buffers[0], 100);
    render_pass(gpu, both.buffers[1], 200);
    gpu->end_label(both.buffers[1]);
    render_pass(gpu, both.buffers[1], 400);
    CHECK(vkEndCommandBuffer(both.buffers[0]));
    CHECK(vkEndCommandBuffer(both.buffers[1]));
    run_together(gpu, both);
}

static void long_buffer(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    for (uint32_t i = 0; i < 1000; i++)
        dispatch(gpu, buffer, 1 + i % 7);
    end_and_run(gpu, buffer);
}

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

static VkCommandBuffer begin_secondary(const struct gpu *gpu, VkCommandBufferUsageFlags usage, VkRenderPass within)
{
    VkCommandBuffer buffer = new_buffer(gpu, gpu->pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    VkCommandBufferInheritanceInfo inherited = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, NULL, within};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage, &inherited};
    CHECK(vkBeginCommandBuffer(buffer, &info));
    return buffer;
}

static void secondaries(struct gpu *gpu)
{
    VkCommandBuffer compute = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, VK_NULL_HANDLE);
    dispatch(gpu, compute, 50);
    CHECK(vkEndCommandBuffer(compute));
    VkCommandBuffer draws = begin_secondary(gpu, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, gpu->plain.pass);
    labelled_clear(gpu, draws, "terrain", 200);
    clear(draws, 100);
    CHECK(vkEndCommandBuffer(draws));

    VkCommandBuffer buffer = begin_new(gpu, 0);
    vkCmdExecuteCommands(buffer, 2, (VkCommandBuffer[]){compute, compute});
    VkRenderPassBeginInfo pass = pass_over(&gpu->plain);
    vkCmdBeginRenderPass(buffer, &pass, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(buffer, 1, &draws);
    vkCmdEndRenderPass(buffer);
    end_and_run(gpu, buffer);
    run(gpu, buffer);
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
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphore gate;
    CHECK(vkCreateSemaphore(gpu->device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, NULL,
                            &gate));
    struct submission pending[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        pending[i] = (struct submission){{one_pass(gpu, 0, 100)}, i ? VK_NULL_HANDLE : gate};
        submit(gpu, gpu->queues, &pending[i]);
    }
    usleep(100000);
    printf("opened %lld\n", (long long)clock_ns(CLOCK_BOOTTIME));
    CHECK(vkSignalSemaphore(gpu->device,
                            &(VkSemaphoreSignalInfo){VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1}));
    for (int i = 0; i < ROUNDS; i++)
        finish(gpu, &pending[i]);
    vkDestroySemaphore(gpu->device, gate, NULL);
}

static void name_object(const struct gpu *gpu, VkObjectType type, const void *object, const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type,
                                          (uintptr_t)object, name};
    CHECK(gpu->set_name(gpu->device, &info));
}

static void names(struct gpu *gpu)
{
    VkCommandBuffer buffer = one_pass(gpu, 0, 100);
    name_object(gpu, VK_OBJECT_TYPE_COMMAND_BUFFER, buffer, "main");
    name_object(gpu, VK_OBJECT_TYPE_RENDER_PASS, gpu->plain.pass, "opaque");
    name_object(gpu, VK_OBJECT_TYPE_FRAMEBUFFER, gpu->plain.framebuffer, "screen");
    run(gpu, buffer);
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

/* Breaks a rule harmlessly, to show that validation is heard. */
static void invalid(struct gpu *gpu)
{
    VkCommandBuffer buffer = begin_new(gpu, 0);
    vkCmdFillBuffer(buffer, gpu->buffer, 1, 4, 0);
    CHECK(vkEndCommandBuffer(buffer));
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

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */

static const struct scenario {
    const char *name;
    void (*run)(struct gpu *gpu);
} scenarios[] = {
    SCENARIO(passes),        SCENARIO(suspended),    SCENARIO(suspended_across),
    SCENARIO(multiview),     SCENARIO(dispatches),   SCENARIO(labels),
    SCENARIO(labels_across), SCENARIO(long_buffer),  SCENARIO(reuse),
    SCENARIO(rerecord),      SCENARIO(free_at_once), SCENARIO(recorded_early),
    SCENARIO(simultaneous),  SCENARIO(batches),      SCENARIO(secondaries),
    SCENARIO(threads),       SCENARIO(queues),       SCENARIO(gated),
    SCENARIO(names),         SCENARIO(no_clean_up),  SCENARIO(endless),
    SCENARIO(invalid),       SCENARIO(benchmark),
};

int main(int argc, char **argv)
{
    struct gpu gpu = {0};
    gpu_open(&gpu);
    for (int i = 1; i < argc; i++) {
        const struct scenario *scenario = scenarios;
        while (strcmp(scenario->name, argv[i]) != 0) {
            if (++scenario == scenarios + COUNT_OF(scenarios))
                check(VK_ERROR_UNKNOWN, argv[i]);
        }
        printf("scenario %s %lld\n", scenario->name, (long long)clock_ns(CLOCK_BOOTTIME));
        scenario->run(&gpu);
    }
    gpu_close(&gpu);
    return 0;
}
