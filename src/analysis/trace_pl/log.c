/* Gathers i915's logged events into batches, as trace.pl does, but without giving up on one that lacks some. */

#include "analysis/trace_pl/trace_pl.h"
#include "store/tables/i915_log.h"

/* The ring under which a request's signal is kept, since that names none. */
#define ANY_RING UINT32_MAX

struct logged {
    int64_t us, context;
    uint32_t ring, timeline, seqno;
};

static uint32_t find_index(const struct batch_log *log, uint32_t ring, uint32_t timeline, uint32_t seqno)
{
    return map_get(&log->batch_by_key, (uint64_t)ring << 32 | timeline, seqno);
}

static struct pl_batch *find(const struct batch_log *log, uint32_t ring, const struct logged *event)
{
    uint32_t index = find_index(log, ring, event->timeline, event->seqno);
    return index == MAP_MISSING ? NULL : &log->batches.items[index];
}

static struct pl_batch *get(struct batch_log *log, const struct logged *event)
{
    struct pl_batch *batch = find(log, event->ring, event);
    if (batch)
        return batch;
    map_put(&log->batch_by_key, (uint64_t)event->ring << 32 | event->timeline, event->seqno,
            (uint32_t)log->batches.count);
    vector_push(&log->batches,
                (struct pl_batch){CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL,
                                  event->context, event->ring, event->timeline, event->seqno});
    return vector_last(&log->batches);
}

static void take_add(struct batch_log *log, const struct logged *event)
{
    get(log, event)->queued = event->us;
    if (event->ring == VIRTUAL_RING && map_get(&log->virtual_by_timeline, event->timeline, 0) == MAP_MISSING) {
        map_put(&log->virtual_by_timeline, event->timeline, 0, (uint32_t)log->virtual_timelines.count);
        vector_push(&log->virtual_timelines, event->timeline);
    }
}

/* What came before the trace began takes no time. */
static void fill_early_times(struct pl_batch *batch, int64_t start)
{
    if (batch->ready == CELL_NULL)
        batch->ready = batch->queued != CELL_NULL ? batch->queued : start;
    if (batch->queued == CELL_NULL)
        batch->queued = batch->ready;
}

/* Each `in` starts the batch afresh. */
static void take_in(struct batch_log *log, const struct logged *event, bool in_later_port)
{
    struct pl_batch *batch = get(log, event), *origin = find(log, VIRTUAL_RING, event);
    if (origin) {
        fill_early_times(origin, event->us);
        origin->start = event->us;
        batch->queued = origin->queued;
        batch->ready = origin->ready;
    }
    fill_early_times(batch, event->us);
    batch->start = event->us;
    batch->end = CELL_NULL;
    batch->in_later_port = in_later_port;
    batch->is_dropped = false;
    batch->is_virtual = map_get(&log->virtual_by_timeline, event->timeline, 0) != MAP_MISSING;
}

static void take_out(struct batch_log *log, const struct logged *event, bool completed)
{
    struct pl_batch *batch = find(log, event->ring, event);
    if (!batch || batch->start == CELL_NULL || batch->end != CELL_NULL)
        return;
    batch->is_dropped = !completed;
    if (completed)
        batch->end = event->us;
}

/* A wait that began on a virtual ring stays there. */
static void take_wait_end(struct batch_log *log, const struct logged *event)
{
    struct pl_batch *batch = find(log, event->ring, event);
    if (!batch || batch->wait_from == CELL_NULL)
        batch = find(log, VIRTUAL_RING, event);
    if (batch && batch->wait_from != CELL_NULL)
        batch->wait_to = event->us;
}

static void keep_earliest(int64_t *time, int64_t us)
{
    if (*time == CELL_NULL || us < *time)
        *time = us;
}

static void take(struct batch_log *log, enum i915_log_kind kind, const struct logged *event)
{
    switch (kind) {
    case I915_ADDED:
        take_add(log, event);
        break;
    case I915_SUBMITTED:
        keep_earliest(&get(log, event)->ready, event->us);
        break;
    case I915_IN_FIRST_PORT:
    case I915_IN_LATER_PORT:
        take_in(log, event, kind == I915_IN_LATER_PORT);
        break;
    case I915_OUT_COMPLETED:
    case I915_OUT_UNFINISHED:
        take_out(log, event, kind == I915_OUT_COMPLETED);
        break;
    case I915_SIGNALLED:
        keep_earliest(&get(log, event)->signal, event->us);
        break;
    case I915_WAIT_BEGAN:
        keep_earliest(&get(log, event)->wait_from, event->us);
        break;
    case I915_WAIT_ENDED:
        take_wait_end(log, event);
        break;
    }
}

static uint32_t ring_of(struct batch_log *log, string_id label, bool is_virtual, const struct trace_pl_options *options)
{
    uint32_t ring = map_get(&log->ring_by_label, label, 0);
    if (ring != MAP_MISSING)
        return ring;
    bool is_ignored = false;
    for (size_t i = 0; i < options->ignored_ring_count; i++)
        is_ignored |= str_equal(store_text(log->store, label), str_from(options->ignored_rings[i]));
    ring = (uint32_t)log->rings.count;
    map_put(&log->ring_by_label, label, 0, ring);
    vector_push(&log->rings, (struct batch_ring){label, is_virtual, is_ignored});
    return ring;
}

static uint32_t timeline_of(struct batch_log *log, int64_t id)
{
    uint32_t timeline = map_get(&log->timeline_by_id, (uint64_t)id, 0);
    if (timeline == MAP_MISSING) {
        timeline = (uint32_t)log->timeline_by_id.count;
        map_put(&log->timeline_by_id, (uint64_t)id, 0, timeline);
    }
    return timeline;
}

void batch_log_read(struct batch_log *log, struct store *store, const struct trace_pl_options *options)
{
    const struct table *table = store_table(store, TABLE_I915_LOG);
    log->store = store;
    vector_push(&log->rings, (struct batch_ring){.is_virtual = true});
    for (uint32_t row = 0; row < table->row_count; row++) {
        struct logged event = {(table_get(table, I915_LOG_TS, row) + 500) / 1000,
                               table_get(table, I915_LOG_CONTEXT, row), ANY_RING,
                               timeline_of(log, table_get(table, I915_LOG_TIMELINE, row)),
                               (uint32_t)table_get(table, I915_LOG_SEQNO, row)};
        string_id label = cell_string(table_get(table, I915_LOG_RING, row));
        if (label != STRING_NONE) {
            uint32_t ring = ring_of(log, label, table_get(table, I915_LOG_IS_VIRTUAL, row), options);
            if (log->rings.items[ring].is_ignored)
                continue;
            event.ring = log->rings.items[ring].is_virtual ? VIRTUAL_RING : ring;
        }
        take(log, (enum i915_log_kind)table_get(table, I915_LOG_KIND, row), &event);
    }
    vector_each(batch, &log->batches) {
        uint32_t signalled = find_index(log, ANY_RING, batch->timeline, batch->seqno);
        if (signalled != MAP_MISSING)
            batch->signal = log->batches.items[signalled].signal;
    }
}

void batch_log_free(struct batch_log *log)
{
    vector_free(&log->batches);
    vector_free(&log->rings);
    vector_free(&log->virtual_timelines);
    vector_free(&log->counted);
    map_free(&log->ring_by_label);
    map_free(&log->timeline_by_id);
    map_free(&log->batch_by_key);
    map_free(&log->virtual_by_timeline);
}
