/* How i915's events name cards, engines, contexts and requests. */

#include <stdio.h>

#include "gpu/drivers/i915.h"

/* A virtual engine's instance is -2, in 8 bits or in 16. */
enum { VIRTUAL_INSTANCE_8 = 0xfe, VIRTUAL_INSTANCE_16 = 0xfffe };

static uint32_t add_card(struct i915 *i915)
{
    uint32_t ugpu = gpu_add_device(i915->gpus);
    gpu_set_driver_name(i915->gpus, ugpu, i915->name);
    return ugpu;
}

uint32_t i915_first_card(struct i915 *i915)
{
    if (i915->first_ugpu == NO_ID)
        i915->first_ugpu = add_card(i915);
    return i915->first_ugpu;
}

uint32_t i915_card(struct i915 *i915, int64_t minor)
{
    uint32_t ugpu = map_get(&i915->card_by_minor, (uint32_t)minor, 0);
    if (ugpu != MAP_MISSING)
        return ugpu;
    char name[32];
    snprintf(name, sizeof(name), "card%u", (uint32_t)minor);
    ugpu = i915->card_by_minor.count ? add_card(i915) : i915_first_card(i915);
    struct store *store = i915->gpus->machine->store;
    table_set(&store->tables[TABLE_GPU], GPU_NAME, ugpu, store_intern(store, name));
    map_put(&i915->card_by_minor, (uint32_t)minor, 0, ugpu);
    return ugpu;
}

static uint32_t engine_named(struct i915 *i915, uint32_t ugpu, const char *name, enum engine_kind kind)
{
    string_id id = store_intern(i915->gpus->machine->store, name);
    return gpu_engine_get(i915->gpus, &(struct gpu_engine){ugpu, id, 0, i915->name, kind});
}

static struct i915_ring describe_ring(struct i915 *i915, const struct kernel_event *event)
{
    static const char *const classes[] = {"rcs", "bcs", "vcs", "vecs", "ccs"};
    uint16_t class = (uint16_t)event_int(event, I915_CLASS), instance = (uint16_t)event_int(event, I915_INSTANCE);
    char label[16], name[32];
    if (event_has(event, I915_CLASS)) {
        snprintf(label, sizeof(label), "%u:%u", class, instance);
        if (class < COUNT_OF(classes))
            snprintf(name, sizeof(name), "%s%u", classes[class], instance);
        else
            snprintf(name, sizeof(name), "engine%s", label);
    } else {
        /* Which engine a ring's number means has changed between kernels. */
        snprintf(label, sizeof(label), "%u", (uint32_t)event_int(event, I915_RING));
        snprintf(name, sizeof(name), "ring%s", label);
    }
    uint32_t ugpu = i915_card(i915, event_int(event, I915_DEV));
    bool is_virtual = instance == VIRTUAL_INSTANCE_8 || instance == VIRTUAL_INSTANCE_16;
    return (struct i915_ring){ugpu, is_virtual ? NO_ID : engine_named(i915, ugpu, name, ENGINE_HARDWARE),
                              store_intern(i915->gpus->machine->store, label)};
}

uint32_t i915_ring(struct i915 *i915, const struct kernel_event *event)
{
    uint64_t minor = (uint32_t)event_int(event, I915_DEV), key = (uint32_t)event_int(event, I915_RING);
    if (event_has(event, I915_CLASS))
        key = UINT64_C(1) << 32 | (uint32_t)event_int(event, I915_CLASS) << 16 |
              (uint16_t)event_int(event, I915_INSTANCE);
    uint32_t ring = map_get(&i915->ring_by_key, minor, key);
    if (ring == MAP_MISSING) {
        ring = (uint32_t)i915->rings.count;
        vector_push(&i915->rings, describe_ring(i915, event));
        map_put(&i915->ring_by_key, minor, key, ring);
    }
    return ring;
}

/* A context can move between engines only in the kernels that name engines by class. */
static uint64_t timeline_place(const struct i915 *i915, uint32_t ring, const struct kernel_event *event)
{
    return event_has(event, I915_CLASS) ? UINT64_C(1) << 32 | i915->rings.items[ring].ugpu : ring;
}

uint32_t i915_timeline_add(struct i915 *i915, uint32_t ring, const struct kernel_event *event)
{
    uint32_t index = (uint32_t)i915->timelines.count;
    uint64_t context = event_u64(event, I915_CTX);
    vector_push(&i915->timelines, (struct i915_timeline){event_has(event, I915_CTX) ? (int64_t)context : CELL_NULL,
                                                         NO_ID, (uint32_t)event_int(event, I915_SEQNO)});
    map_put(&i915->timeline_by_key, timeline_place(i915, ring, event), context, index);
    if (event_has(event, I915_CTX))
        map_put(&i915->timeline_by_context, (uint32_t)context, 0, index);
    return index;
}

struct i915_names i915_names(struct i915 *i915, const struct kernel_event *event)
{
    uint32_t ring = i915_ring(i915, event);
    uint64_t context = event_u64(event, I915_CTX);
    uint32_t timeline = map_get(&i915->timeline_by_key, timeline_place(i915, ring, event), context);
    if (timeline == MAP_MISSING) {
        if (!event_has(event, I915_CLASS) && map_get(&i915->timeline_by_context, (uint32_t)context, 0) != MAP_MISSING)
            i915->ctx_is_hw_id = true;
        timeline = i915_timeline_add(i915, ring, event);
    }
    return (struct i915_names){ring, timeline, (uint32_t)event_int(event, I915_SEQNO)};
}

struct i915_request *i915_request_find(const struct i915 *i915, uint32_t timeline, uint32_t seqno)
{
    uint32_t index = map_get(&i915->request_by_key, timeline, seqno);
    return index == MAP_MISSING ? NULL : &i915->requests.items[index];
}

/* Virtual engines run side by side, so each context's is a queue of its own. */
static uint32_t virtual_engine(struct i915 *i915, uint32_t ugpu, int64_t context)
{
    char name[32];
    snprintf(name, sizeof(name), "virtual%llu", (unsigned long long)context);
    return engine_named(i915, ugpu, name, ENGINE_QUEUE);
}

struct i915_request *i915_request_add(struct i915 *i915, struct i915_names names, int64_t ts)
{
    const struct i915_ring *ring = &i915->rings.items[names.ring];
    struct i915_timeline *timeline = &i915->timelines.items[names.timeline];
    bool has_context = timeline->context != CELL_NULL;
    timeline->engine = ring->engine != NO_ID ? ring->engine : virtual_engine(i915, ring->ugpu, timeline->context);
    struct gpu_job *job = gpu_job_add(i915->gpus, timeline->engine);
    job->context = timeline->context;
    job->seqno = names.seqno;
    /* Waits need a fence, so one without a context takes a number that no real one reaches. */
    uint32_t fence = gpu_fence_attach(i915->gpus, has_context ? (uint64_t)job->context : UINT32_MAX, names.seqno, job);
    map_put(&i915->request_by_key, names.timeline, names.seqno, (uint32_t)i915->requests.count);
    vector_push(&i915->requests, (struct i915_request){
                                     .execute_ts = CELL_NULL,
                                     .numbered_ts = ts,
                                     .out_ts = CELL_NULL,
                                     .retire_ts = TS_AFTER_ALL,
                                     .job = gpu_job_index(i915->gpus, job),
                                     .fence = fence,
                                     .timeline = names.timeline,
                                     .ring = names.ring,
                                     .global = has_context ? 0 : names.seqno,
                                     .out_step = NO_ID,
                                 });
    return vector_last(&i915->requests);
}

void i915_log(struct i915 *i915, enum i915_log_kind kind, struct i915_names names, int64_t ts)
{
    struct row row = table_append(&i915->gpus->machine->store->tables[TABLE_I915_LOG]);
    row_set(row, I915_LOG_TS, ts);
    row_set(row, I915_LOG_KIND, kind);
    row_set(row, I915_LOG_TIMELINE, (int64_t)i915->gpus->machine->id << 32 | names.timeline);
    row_set(row, I915_LOG_CONTEXT, i915->timelines.items[names.timeline].context);
    row_set(row, I915_LOG_SEQNO, names.seqno);
    if (names.ring != NO_ID) {
        row_set(row, I915_LOG_RING, i915->rings.items[names.ring].label);
        row_set(row, I915_LOG_IS_VIRTUAL, i915->rings.items[names.ring].engine == NO_ID);
    }
}
