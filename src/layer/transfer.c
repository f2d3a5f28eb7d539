/* Writes and reads the timestamps around a transfer queue's command buffers. */
#include "layer/transfer.h"

static VkCommandBuffer record_stamp(struct queue *queue, struct batch *batch, struct recording *recording, bool is_end)
{
    struct device *device = queue->device;
    VkQueryPool pool;
    uint32_t query, stamp = recording_take_stamp(recording, 1, &pool, &query);
    VkCommandBuffer buffer = stamp == NO_STAMP ? NULL : batch_begin_own(queue, batch);
    if (!buffer)
        return NULL;
    recording_add_mark(recording, (struct mark){STAGE_COMMAND_BUFFER, is_end, stamp}, NULL);
    device->next.ResetQueryPool(device->handle, pool, query, 1);
    device->next.CmdWriteTimestamp(buffer, STAMP_STAGE, pool, query);
    return device->next.EndCommandBuffer(buffer) == VK_SUCCESS ? buffer : NULL;
}

bool transfer_add(struct queue *queue, struct batch *batch, VkCommandBuffer handle,
                  VkCommandBuffer around[TRANSFER_STAMPS])
{
    struct recording *recording = recording_new(queue->device->tracking->recordings);
    if (!recording)
        return false;
    around[0] = record_stamp(queue, batch, recording, false);
    around[1] = record_stamp(queue, batch, recording, true);
    bool is_added = around[0] && around[1] && !recording->is_damaged &&
                    batch_add(queue, batch, (struct execution){recording, handle});
    recording_release(recording);
    return is_added;
}

bool transfer_read(struct device *device, const struct execution *execution, uint64_t results[TRANSFER_STAMPS])
{
    const struct query_run *run = execution->recording->runs.items;
    return device->next.GetQueryPoolResults(device->handle, run->pool, run->first, TRANSFER_STAMPS,
                                            TRANSFER_STAMPS * sizeof(*results), results, sizeof(*results),
                                            VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}
