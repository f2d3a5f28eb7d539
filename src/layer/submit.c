/*
 * Rewrites submits. Each measured command buffer gets its prologue before it, and each VkSubmitInfo a command buffer
 * at its end that copies the results. Nothing is put between a suspended render pass and its resumption.
 */
#include "layer/calls.h"
#include "layer/command_buffer.h"
#include "layer/overlap.h"
#include "layer/transfer.h"

/* Kept from one submit to the next. Only the arrays of the function that was called are used. */
struct submit_scratch {
    ARRAY(VkSubmitInfo) infos;
    ARRAY(VkCommandBuffer) handles;
    ARRAY(VkSubmitInfo2) infos2;
    ARRAY(VkCommandBufferSubmitInfo) handles2;
};

/* The command buffers of a VkSubmitInfo, or of a VkSubmitInfo2. */
struct given {
    const VkCommandBuffer *handles;
    const VkCommandBufferSubmitInfo *handles2;
    uint32_t count;
    bool is_second;
};

struct submit {
    struct device *device;
    struct queue *queue;
    struct submit_scratch *scratch; /* NULL if the call is passed on as it is */
    struct batch *batch;            /* from the first measured execution on */
    size_t copied;                  /* of the batch's executions */
    bool has_shared;                /* among those that are not copied yet */
    bool is_second, has_gap;
    int64_t profile;
    struct call call;
};

static _Atomic uint32_t last_submission; /* a trace ties stages to submits by process, not by device */

void submit_scratch_free(struct submit_scratch *scratch)
{
    if (!scratch)
        return;
    free(scratch->infos.items);
    free(scratch->handles.items);
    free(scratch->infos2.items);
    free(scratch->handles2.items);
    free(scratch);
}

static VkCommandBuffer given_at(struct given given, uint32_t i)
{
    return given.is_second ? given.handles2[i].commandBuffer : given.handles[i];
}

static void put_own(struct submit *submit, VkCommandBuffer handle)
{
    if (submit->is_second)
        array_next(&submit->scratch->handles2) =
            (VkCommandBufferSubmitInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = handle};
    else
        array_next(&submit->scratch->handles) = handle;
}

static void put_given(struct submit *submit, struct given given, uint32_t i)
{
    if (given.is_second)
        array_next(&submit->scratch->handles2) = given.handles2[i];
    else
        put_own(submit, given.handles[i]);
}

static void put_copier(struct submit *submit)
{
    if (!submit->batch || submit->copied == submit->batch->executions.count)
        return;
    VkCommandBuffer copier = batch_record_copier(submit->queue, submit->batch, submit->copied);
    if (copier)
        put_own(submit, copier);
    submit->has_gap |= !copier;
    submit->copied = submit->batch->executions.count;
    submit->has_shared = false;
}

static bool is_instrumented(const struct command_buffer *buffer)
{
    return buffer && buffer->recording && buffer->prologue;
}

/* `is_measured` says that it is the batch's latest execution. */
static void put_prologue(struct submit *submit, const struct command_buffer *buffer, bool is_measured)
{
    put_own(submit, buffer->prologue);
    if (!buffer->recording->is_shared)
        return;
    const struct batch *batch = submit->batch;
    overlap_note_run(submit->queue, buffer->recording,
                     is_measured ? &batch->executions.items[batch->executions.count - 1] : NULL);
}

static bool has_batch(struct submit *submit)
{
    if (!submit->batch && submit->device->is_recording)
        submit->batch = queue_begin_batch(submit->queue);
    return submit->batch != NULL;
}

static bool add_execution(struct submit *submit, const struct command_buffer *buffer, bool continues)
{
    if (!is_instrumented(buffer) || buffer->recording->is_damaged || !has_batch(submit))
        return false;
    struct execution execution = {buffer->recording, buffer->handle, .continues = continues};
    return batch_add(submit->queue, submit->batch, execution);
}

/* Puts the command buffers from `first` that suspended passes join, which is mostly one. Returns their end. */
static uint32_t put_chain(struct submit *submit, struct given given, uint32_t first)
{
    struct device *device = submit->device;
    uint32_t end = first;
    bool is_shared = false, is_suspended = false;
    do {
        const struct command_buffer *buffer = command_buffer_find(device, given_at(given, end++));
        is_shared |= is_instrumented(buffer) && buffer->recording->is_shared;
        if (buffer && buffer->suspension != SUSPENSION_UNCHANGED)
            is_suspended = buffer->suspension == SUSPENSION_OPEN;
    } while (is_suspended && end < given.count);

    /* It may be about to reset queries whose results are still to be copied. */
    if (is_shared && submit->has_shared)
        put_copier(submit);
    submit->has_shared |= is_shared;

    bool continues = false;
    for (uint32_t i = first; i < end; i++) {
        const struct command_buffer *buffer = command_buffer_find(device, given_at(given, i));
        continues = add_execution(submit, buffer, continues);
        if (is_instrumented(buffer))
            put_prologue(submit, buffer, continues);
        submit->has_gap |= !continues;
        if (!continues && buffer && buffer->measuring == MEASURE_NOTHING)
            device->counts.unsupported++;
        else if (!continues && device->is_recording)
            device->counts.no_room++;
    }
    for (uint32_t i = first; i < end; i++)
        put_given(submit, given, i);
    return end;
}

static void put_transfer(struct submit *submit, struct given given, uint32_t i)
{
    VkCommandBuffer around[TRANSFER_STAMPS];
    if (has_batch(submit) && transfer_add(submit->queue, submit->batch, given_at(given, i), around)) {
        put_own(submit, around[0]);
        put_given(submit, given, i);
        put_own(submit, around[1]);
        submit->copied++;
    } else {
        put_given(submit, given, i);
        submit->device->counts.no_room += submit->device->is_recording;
    }
}

static void put_all(struct submit *submit, struct given given)
{
    for (uint32_t i = 0; i < given.count;) {
        const struct command_buffer *buffer = command_buffer_find(submit->device, given_at(given, i));
        if (buffer && buffer->measuring == MEASURE_FROM_OUTSIDE)
            put_transfer(submit, given, i++);
        else
            i = put_chain(submit, given, i);
    }
    put_copier(submit);
}

static void note_handles(struct submit *submit, struct given given)
{
    for (uint32_t i = 0; i < given.count && submit->call.buffer_count < CALL_MAX_BUFFERS; i++)
        submit->call.buffers[submit->call.buffer_count++] = (uintptr_t)given_at(given, i);
}

static void begin_submit(struct submit *submit, VkQueue handle, const char *function)
{
    submit->device = device_of(handle);
    submit->profile = profile_begin(submit->device);
    submit->queue = queue_find(submit->device, handle);
    submit->call = (struct call){CALL_SUBMIT, .ts = layer_now(), .function = function, .object = (uintptr_t)handle,
                                 .number = ++last_submission};
    submit->device->counts.submits++;
    if (submit->queue && submit->queue->needs_lock)
        pthread_mutex_lock(&submit->queue->submit_lock);
}

/* Makes all the room that rewriting can need, so that what was put does not move. */
static bool reserve(struct submit *submit, size_t infos, size_t handles)
{
    struct queue *queue = submit->queue;
    if (queue && !queue->scratch)
        queue->scratch = calloc(1, sizeof(*queue->scratch));
    struct submit_scratch *scratch = queue ? queue->scratch : NULL;
    if (scratch) {
        scratch->infos.count = scratch->handles.count = scratch->infos2.count = scratch->handles2.count = 0;
        size_t most = 3 * handles + 1; /* with a prologue and a copier each */
        if (submit->is_second ? array_reserve(&scratch->infos2, infos + 1) && array_reserve(&scratch->handles2, most)
                              : array_reserve(&scratch->infos, 2 * infos + 1) && array_reserve(&scratch->handles, most))
            submit->scratch = scratch;
    }
    if (!submit->scratch) {
        submit->device->counts.no_room += handles;
        submit->has_gap = true;
    }
    return submit->scratch != NULL;
}

/* Returns the fence to submit with: the application's, or else the layer's. */
static VkFence before_driver(struct submit *submit, VkFence fence)
{
    if (submit->batch && submit->batch->executions.count == 0) {
        queue_abandon(submit->queue, submit->batch);
        submit->batch = NULL;
    }
    profile_end(submit->device, submit->profile);
    return !fence && submit->batch ? submit->batch->fence : fence;
}

static VkResult after_driver(struct submit *submit, VkFence fence, VkResult result)
{
    struct device *device = submit->device;
    struct batch *batch = submit->batch;
    int64_t begin = profile_begin(device);
    if (batch && result == VK_SUCCESS) {
        batch->submission = submit->call.number;
        batch->submit_ts = submit->call.ts;
        /* The application may reset or destroy its fence at any time, so an empty submit carries the layer's. */
        batch->is_stranded = fence && device->next.QueueSubmit(submit->queue->handle, 0, NULL, batch->fence) != 0;
        queue_publish(submit->queue, batch);
        submit->queue->has_gap = false;
    } else if (batch && result == VK_ERROR_DEVICE_LOST) {
        device->counts.unfinished += batch->executions.count; /* it may be pending, so it is not used again */
    } else if (batch) {
        queue_abandon(submit->queue, batch);
    }
    if (submit->queue)
        submit->queue->has_gap |= submit->has_gap;
    if (submit->queue && submit->queue->needs_lock)
        pthread_mutex_unlock(&submit->queue->submit_lock);
    submit->call.end_ts = layer_now();
    calls_add(device, &submit->call);
    profile_end(device, begin);
    return result;
}

/* Its chain has a device mask for each command buffer, so none can be added. The queries are reset all the same. */
static void put_group_info(struct submit *submit, const VkSubmitInfo *info)
{
    struct submit_scratch *scratch = submit->scratch;
    VkSubmitInfo resets = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pCommandBuffers = scratch->handles.items + scratch->handles.count};
    for (uint32_t i = 0; i < info->commandBufferCount; i++) {
        const struct command_buffer *buffer = command_buffer_find(submit->device, info->pCommandBuffers[i]);
        if (is_instrumented(buffer)) {
            put_prologue(submit, buffer, false);
            resets.commandBufferCount++;
        }
    }
    if (resets.commandBufferCount)
        array_next(&scratch->infos) = resets;
    array_next(&scratch->infos) = *info;
    submit->device->counts.unsupported += info->commandBufferCount;
    submit->has_gap |= info->commandBufferCount > 0;
}

static void put_info(struct submit *submit, VkSubmitInfo info)
{
    struct submit_scratch *scratch = submit->scratch;
    size_t first = scratch->handles.count;
    put_all(submit, (struct given){info.pCommandBuffers, .count = info.commandBufferCount});
    info.pCommandBuffers = scratch->handles.items + first;
    info.commandBufferCount = (uint32_t)(scratch->handles.count - first);
    array_next(&scratch->infos) = info;
}

static void put_info2(struct submit *submit, VkSubmitInfo2 info)
{
    struct submit_scratch *scratch = submit->scratch;
    size_t first = scratch->handles2.count;
    put_all(submit, (struct given){NULL, info.pCommandBufferInfos, info.commandBufferInfoCount, true});
    info.pCommandBufferInfos = scratch->handles2.items + first;
    info.commandBufferInfoCount = (uint32_t)(scratch->handles2.count - first);
    array_next(&scratch->infos2) = info;
}

VkResult layer_QueueSubmit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    struct submit submit = {0};
    begin_submit(&submit, handle, "vkQueueSubmit");
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        note_handles(&submit, (struct given){infos[i].pCommandBuffers, .count = infos[i].commandBufferCount});
        total += infos[i].commandBufferCount;
    }
    if (reserve(&submit, count, total)) {
        for (uint32_t i = 0; i < count; i++) {
            if (find_in_chain(infos[i].pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO))
                put_group_info(&submit, &infos[i]);
            else
                put_info(&submit, infos[i]);
        }
        infos = submit.scratch->infos.items;
        count = (uint32_t)submit.scratch->infos.count;
    }
    VkFence used = before_driver(&submit, fence);
    return after_driver(&submit, fence, submit.device->next.QueueSubmit(handle, count, infos, used));
}

VkResult layer_QueueSubmit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
    struct submit submit = {.is_second = true};
    begin_submit(&submit, handle, "vkQueueSubmit2");
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        note_handles(&submit,
                     (struct given){NULL, infos[i].pCommandBufferInfos, infos[i].commandBufferInfoCount, true});
        total += infos[i].commandBufferInfoCount;
    }
    if (reserve(&submit, count, total)) {
        for (uint32_t i = 0; i < count; i++)
            put_info2(&submit, infos[i]);
        infos = submit.scratch->infos2.items;
    }
    VkFence used = before_driver(&submit, fence);
    return after_driver(&submit, fence, submit.device->next.QueueSubmit2(handle, count, infos, used));
}
