#include "load/merge.h"

static ALWAYS_INLINE bool comes_before(const struct merge_cursor *a, const struct merge_cursor *b)
{
    if (likely(a->ts != b->ts))
        return a->ts < b->ts;
    return planned_chunk_compare_rank(&a->decoded->plan, &b->decoded->plan) < 0;
}

/* Puts `cursor` in the place of the heap's top. */
static ALWAYS_INLINE void sift_down(struct merge_cursor *heap, size_t count, struct merge_cursor cursor)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = child * 2 + 1) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &cursor))
            break;
        heap[at] = heap[child];
    }
    heap[at] = cursor;
}

static void push(struct merge *merge, struct merge_cursor cursor)
{
    vector_push(&merge->heap, cursor);
    struct merge_cursor *heap = merge->heap.items;
    size_t at = merge->heap.count - 1;
    for (; at > 0 && comes_before(&cursor, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = cursor;
}

static void hand_on_before(struct merge *merge, const struct merge_cursor *limit)
{
    struct merge_cursor *heap = merge->heap.items;
    const struct decoded *last = NULL;
    int64_t next_ts = limit ? limit->ts : INT64_MAX;
    int64_t clear_until =
        merge->queue->sources->count == 1 ? INT64_MAX : duplicates_clear_until(&merge->duplicates, next_ts);
    while (merge->heap.count && (!limit || comes_before(&heap[0], limit))) {
        struct merge_cursor cursor = heap[0];
        last = cursor.decoded;
        merge->last_ts = cursor.ts;
        const struct source *source = cursor.decoded->plan.source;

        struct kernel_event *event = cursor.event;
        cursor.event = event_after(event);
        __builtin_prefetch((char *)cursor.event + 384, 1); /* Another core wrote it. */
        __builtin_prefetch((char *)cursor.event + 448, 1);
        if (likely(cursor.ts < clear_until)) {
            machine_enter(source->machine, source->id);
            machine_take_event(source->machine, event);
        } else {
            duplicates_take(&merge->duplicates, source, event, next_ts);
            clear_until = duplicates_clear_until(&merge->duplicates, next_ts);
        }

        if (likely(cursor.event != cursor.decoded->end)) {
            cursor.ts = cursor.event->ts;
        } else {
            duplicates_close_chunk(&merge->duplicates, source);
            decode_queue_give_back(merge->queue, cursor.decoded);
            cursor = heap[--merge->heap.count];
        }
        sift_down(heap, merge->heap.count, cursor);
    }
    if (last)
        merge->last_chunk = last->plan;
}

static bool is_too_late(const struct merge *merge, const struct merge_cursor *cursor)
{
    if (!merge->last_chunk.source || cursor->ts > merge->last_ts)
        return false;
    return cursor->ts < merge->last_ts || planned_chunk_compare_rank(&cursor->decoded->plan, &merge->last_chunk) < 0;
}

enum merge_state merge_step(struct merge *merge)
{
    struct decoded *decoded = decode_queue_take(merge->queue);
    if (!decoded) {
        hand_on_before(merge, NULL);
        duplicates_flush(&merge->duplicates);
        return MERGE_DONE;
    }
    if (decoded->first == decoded->end) {
        decode_queue_give_back(merge->queue, decoded);
        return MERGE_MORE;
    }
    struct merge_cursor cursor = {decoded->first->ts, decoded->first, decoded};
    if (is_too_late(merge, &cursor))
        return MERGE_TOO_LATE;

    /* No later chunk was planned to begin before this one was. */
    struct merge_cursor limit = {min_i64(cursor.ts, decoded->plan.chunk.first_ts), NULL, decoded};
    hand_on_before(merge, &limit);
    duplicates_open_chunk(&merge->duplicates, decoded->plan.source);
    push(merge, cursor);
    return MERGE_MORE;
}

void merge_free(struct merge *merge)
{
    vector_free(&merge->heap);
    duplicates_free(&merge->duplicates);
}
