/* Recordings and their queries. Both are used again, so a program that has warmed up causes no allocation. */
#include "layer/recording.h"

#include "layer/buffer.h"

/* A block holds one timestamp of the 32 views that a view mask can name. */
enum { BLOCK_QUERIES = 32, POOL_BLOCKS = 128, MAX_POOLS = 256 };
enum { POOL_QUERIES = POOL_BLOCKS * BLOCK_QUERIES };

struct query_block {
    struct query_block *next;
    VkQueryPool pool;
    uint32_t first, pool_number;
};

struct recordings {
    struct device *device;
    pthread_mutex_t lock; /* taken once for a recording or a block */
    struct recording *free_recordings;
    struct query_block *free_blocks;
    struct query_block *pools[MAX_POOLS]; /* each pool's blocks */
    size_t pool_count;
    struct stamp_buffer saved; /* a place for each query; made when a secondary first repeats */
};

struct recordings *recordings_new(struct device *device)
{
    struct recordings *recordings = calloc(1, sizeof(*recordings));
    if (recordings) {
        recordings->device = device;
        pthread_mutex_init(&recordings->lock, NULL);
    }
    return recordings;
}

void recordings_free(struct recordings *recordings)
{
    if (!recordings)
        return;
    for (struct recording *recording = recordings->free_recordings, *next; recording; recording = next) {
        next = recording->next_free;
        free(recording->marks.items);
        free(recording->runs.items);
        free(recording->text.items);
        free(recording->secondaries.items);
        free(recording->latest_runs.items);
        free(recording);
    }
    for (size_t i = 0; i < recordings->pool_count; i++) {
        recordings->device->next.DestroyQueryPool(recordings->device->handle, recordings->pools[i]->pool, NULL);
        free(recordings->pools[i]);
    }
    stamp_buffer_free(&recordings->saved, recordings->device);
    pthread_mutex_destroy(&recordings->lock);
    free(recordings);
}

static void add_pool(struct recordings *recordings)
{
    struct device *device = recordings->device;
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = POOL_QUERIES};
    struct query_block *blocks = recordings->pool_count < MAX_POOLS ? calloc(POOL_BLOCKS, sizeof(*blocks)) : NULL;
    VkQueryPool pool;
    if (!blocks || device->next.CreateQueryPool(device->handle, &info, NULL, &pool) != VK_SUCCESS) {
        free(blocks);
        return;
    }
    for (uint32_t i = 0; i < POOL_BLOCKS; i++)
        blocks[i] = (struct query_block){i + 1 < POOL_BLOCKS ? &blocks[i + 1] : NULL, pool, i * BLOCK_QUERIES,
                                         (uint32_t)recordings->pool_count};
    recordings->pools[recordings->pool_count++] = recordings->free_blocks = blocks;
}

static bool take_block(struct recording *recording)
{
    struct recordings *recordings = recording->owner;
    pthread_mutex_lock(&recordings->lock);
    if (!recordings->free_blocks)
        add_pool(recordings);
    struct query_block *block = recordings->free_blocks;
    if (block) {
        recordings->free_blocks = block->next;
        block->next = recording->blocks;
        recording->blocks = block;
        recording->block_used = 0;
    }
    pthread_mutex_unlock(&recordings->lock);
    return block != NULL;
}

struct recording *recording_new(struct recordings *recordings)
{
    pthread_mutex_lock(&recordings->lock);
    struct recording *recording = recordings->free_recordings;
    if (recording)
        recordings->free_recordings = recording->next_free;
    pthread_mutex_unlock(&recordings->lock);
    recording = recording ? recording : calloc(1, sizeof(*recording));
    if (!recording)
        return NULL;
    recording->owner = recordings;
    recording->references = 1;
    recording->is_shared = recording->is_damaged = false;
    recording->stamp_count = 0;
    recording->latest_runs.count = 0;
    recording->marks.count = recording->runs.count = recording->text.count = recording->secondaries.count = 0;
    return recording;
}

void recording_release(struct recording *recording)
{
    if (!recording || --recording->references > 0)
        return;
    for (size_t i = 0; i < recording->secondaries.count; i++)
        recording_release(recording->secondaries.items[i].recording);
    struct recordings *recordings = recording->owner;
    pthread_mutex_lock(&recordings->lock);
    while (recording->blocks) {
        struct query_block *block = recording->blocks;
        recording->blocks = block->next;
        block->next = recordings->free_blocks;
        recordings->free_blocks = block;
    }
    recording->next_free = recordings->free_recordings;
    recordings->free_recordings = recording;
    pthread_mutex_unlock(&recordings->lock);
}

static bool reserve_queries(struct recording *recording, uint32_t count)
{
    return (recording->blocks && recording->block_used + count <= BLOCK_QUERIES) || take_block(recording);
}

static bool ends_at(const struct query_run *run, VkQueryPool pool, uint32_t query)
{
    return run->pool == pool && run->read == run->taken && run->first + run->read == query;
}

/* A run stays within a block. */
uint32_t recording_take_stamp(struct recording *recording, uint32_t views, VkQueryPool *pool, uint32_t *query)
{
    if (!array_reserve(&recording->runs, 1) || !reserve_queries(recording, views))
        return NO_STAMP;
    *pool = recording->blocks->pool;
    *query = recording->blocks->first + recording->block_used;
    recording->block_used += views;
    struct query_run *next = recording->runs.items + recording->runs.count;
    if (*query % BLOCK_QUERIES && recording->runs.count && ends_at(next - 1, *pool, *query)) {
        next[-1].read++;
        next[-1].taken += views;
    } else {
        array_next(&recording->runs) = (struct query_run){*pool, *query, 1, views};
    }
    return recording->stamp_count++;
}

void recording_add_mark(struct recording *recording, struct mark mark, const char *name)
{
    size_t size = name ? name_size(name) : 0;
    if (!array_reserve(&recording->marks, 1) || (name && !array_reserve(&recording->text, size + 1))) {
        recording->is_damaged = true;
        return;
    }
    if (name) {
        mark.name = (uint32_t)recording->text.count;
        *(char *)mempcpy(recording->text.items + mark.name, name, size) = '\0';
        recording->text.count += size + 1;
    }
    array_next(&recording->marks) = mark;
}

bool recording_add_secondary(struct recording *recording, struct recording *secondary)
{
    if (!array_reserve(&recording->secondaries, 1) || !array_reserve(&recording->runs, secondary->runs.count) ||
        !array_reserve(&recording->marks, secondary->marks.count) ||
        !array_reserve(&recording->text, secondary->text.count))
        return false;
    secondary->references++;
    array_next(&recording->secondaries) = (struct executed){secondary, recording->marks.count, recording->runs.count};
    for (size_t i = 0; i < secondary->marks.count; i++) {
        struct mark mark = secondary->marks.items[i];
        mark.stamp += mark.stamp == NO_STAMP ? 0 : recording->stamp_count;
        mark.name += (uint32_t)recording->text.count;
        array_next(&recording->marks) = mark;
    }
    for (size_t i = 0; i < secondary->runs.count; i++)
        array_next(&recording->runs) = secondary->runs.items[i];
    for (size_t i = 0; i < secondary->text.count; i++)
        array_next(&recording->text) = secondary->text.items[i];
    recording->stamp_count += secondary->stamp_count;
    recording->is_shared |= secondary->is_shared;
    recording->is_damaged |= secondary->is_damaged;
    return true;
}

const struct executed *recording_find_secondary(const struct recording *recording, const struct recording *secondary)
{
    for (size_t i = recording->secondaries.count; i-- > 0;) {
        if (recording->secondaries.items[i].recording == secondary)
            return &recording->secondaries.items[i];
    }
    return NULL;
}

void recording_forget_results(struct recording *recording, const struct executed *executed)
{
    for (size_t i = 0; i < executed->recording->marks.count; i++)
        recording->marks.items[executed->first_mark + i].stamp = NO_STAMP;
}

static void copy_run(const struct recordings *recordings, const struct query_run *run, VkCommandBuffer into,
                     VkBuffer buffer, size_t place)
{
    const struct device_functions *next = &recordings->device->next;
    const size_t size = sizeof(uint64_t);
    if (run->is_saved)
        next->CmdCopyBuffer(into, recordings->saved.handle, buffer, 1,
                            &(VkBufferCopy){run->saved_at * size, place * size, run->read * size});
    else
        next->CmdCopyQueryPoolResults(into, run->pool, run->first, run->read, buffer, place * size, size,
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

/* The recording takes queries that it never writes, for the sake of their places in the buffer. */
static bool save_run(struct recording *recording, struct query_run *run, VkCommandBuffer into)
{
    if (run->is_saved || !reserve_queries(recording, run->read))
        return false;
    run->saved_at = recording->blocks->pool_number * POOL_QUERIES + recording->blocks->first + recording->block_used;
    recording->block_used += run->read;
    copy_run(recording->owner, run, into, recording->owner->saved.handle, run->saved_at);
    run->is_saved = true;
    return true;
}

void recording_save_results(struct recording *recording, const struct executed *executed, VkCommandBuffer into)
{
    struct recordings *recordings = recording->owner;
    pthread_mutex_lock(&recordings->lock);
    bool is_saved = recordings->saved.stamps ||
                    stamp_buffer_make(&recordings->saved, recordings->device, (size_t)MAX_POOLS * POOL_QUERIES);
    pthread_mutex_unlock(&recordings->lock);
    stamp_buffer_barrier(recordings->device, into, false); /* after the copier of an earlier submit */
    for (size_t i = 0; is_saved && i < executed->recording->runs.count; i++)
        is_saved = save_run(recording, &recording->runs.items[executed->first_run + i], into);
    stamp_buffer_barrier(recordings->device, into, false);
    if (!is_saved)
        recording_forget_results(recording, executed);
    recording_reset_queries(executed->recording, into);
}

void recording_reset_queries(const struct recording *recording, VkCommandBuffer into)
{
    for (size_t i = 0; i < recording->runs.count; i++) {
        const struct query_run *run = &recording->runs.items[i];
        recording->owner->device->next.CmdResetQueryPool(into, run->pool, run->first, run->taken);
    }
}

void recording_copy_results(const struct recording *recording, VkCommandBuffer into, VkBuffer buffer, size_t place)
{
    for (size_t i = 0; i < recording->runs.count; i++) {
        const struct query_run *run = &recording->runs.items[i];
        copy_run(recording->owner, run, into, buffer, place);
        place += run->read;
    }
}
