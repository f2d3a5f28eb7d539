#include "load/merge.h"

#define NOBODY UINT64_MAX

static const struct planned_chunk *chunk_of(const struct merge *merge, uint64_t who)
{
    return &merge->cursors.items[(uint32_t)who].decoded->plan;
}

static ALWAYS_INLINE bool comes_before(const struct merge *merge, struct merge_key a, struct merge_key b)
{
    if (unlikely((((uint64_t)a.ts ^ (uint64_t)b.ts) | (a.who ^ b.who) >> 32) == 0))
        return a.who != NOBODY && chunk_of(merge, a.who)->chunk.rank < chunk_of(merge, b.who)->chunk.rank;
    int64_t wins_a_tie = a.who < b.who;
    return (__int128)a.ts - wins_a_tie < b.ts;
}

/* Who wins is a coin's toss to the processor, so no branch depends on it, and no address does. */
static ALWAYS_INLINE struct merge_key replay(struct merge *merge, uint32_t cursor, struct merge_key key)
{
    struct merge_key *tree = merge->tree.items;
    size_t node = merge->cursors.count + cursor;
    for (; node > 1; node /= 2) {
        tree[node] = key;
        struct merge_key rival = tree[node ^ 1];
        uint64_t loses = -(uint64_t)comes_before(merge, rival, key);
        key.ts ^= (key.ts ^ rival.ts) & (int64_t)loses;
        key.who ^= (key.who ^ rival.who) & loses;
    }
    return tree[node] = key;
}

static void double_cursors(struct merge *merge)
{
    size_t old = merge->cursors.count, count = old ? old * 2 : 1;
    (void)vector_at(&merge->tree, count * 2 - 1);
    (void)vector_at(&merge->cursors, count - 1);
    vector_reserve(&merge->free_cursors, count);
    struct merge_key *tree = merge->tree.items;
    for (size_t i = count; i-- > 0;) {
        tree[count + i] = i < old ? tree[old + i] : (struct merge_key){INT64_MAX, NOBODY};
        if (i >= old)
            vector_push(&merge->free_cursors, (uint32_t)i);
    }
    for (size_t node = count - 1; node > 0; node--)
        tree[node] = tree[node * 2 + comes_before(merge, tree[node * 2 + 1], tree[node * 2])];
}

static void push(struct merge *merge, struct decoded *decoded)
{
    if (merge->free_cursors.count == 0)
        double_cursors(merge);
    uint32_t cursor = merge->free_cursors.items[--merge->free_cursors.count];
    const struct source *source = decoded->plan.source;
    merge->cursors.items[cursor] = (struct merge_cursor){decoded->first, decoded->end, source, decoded};
    replay(merge, cursor, (struct merge_key){decoded->first->ts, (uint64_t)source->tie_rank << 32 | cursor});
}

/* `next` is the chunk that may have events from `next_ts` on, or NULL. */
static ALWAYS_INLINE bool is_due(const struct merge *merge, struct merge_key key, int64_t next_ts,
                                 const struct planned_chunk *next)
{
    if (likely(key.ts != next_ts))
        return key.ts < next_ts;
    return key.who != NOBODY && (!next || planned_chunk_compare_rank(chunk_of(merge, key.who), next) < 0);
}

static void hand_on_before(struct merge *merge, int64_t next_ts, const struct planned_chunk *next)
{
    if (merge->cursors.count == 0)
        return;
    const struct decoded *last = NULL;
    int64_t clear_until =
        merge->queue->sources->count == 1 ? INT64_MAX : duplicates_clear_until(&merge->duplicates, next_ts);
    for (struct merge_key key = merge->tree.items[1]; is_due(merge, key, next_ts, next);) {
        uint32_t place = (uint32_t)key.who;
        struct merge_cursor *cursor = &merge->cursors.items[place];
        const struct source *source = cursor->source;
        struct kernel_event *event = cursor->event;
        int64_t ts = merge->last_ts = key.ts;
        last = cursor->decoded;

        /* The winner is found first, so that its event arrives in the cache while the models take this one. */
        cursor->event = event_after(event);
        __builtin_prefetch((char *)cursor->event + 384, 1); /* Another core wrote it. */
        __builtin_prefetch((char *)cursor->event + 448, 1);
        bool is_spent = cursor->event == cursor->end;
        key = replay(merge, place,
                     unlikely(is_spent) ? (struct merge_key){INT64_MAX, NOBODY}
                                        : (struct merge_key){cursor->event->ts, key.who});
        const char *coming = (char *)merge->cursors.items[key.who & (merge->cursors.count - 1)].event;
        __builtin_prefetch(coming, 1);

        if (likely(ts < clear_until)) {
            machine_enter(source->machine, source->id);
            machine_take_event(source->machine, event);
        } else {
            duplicates_take(&merge->duplicates, source, event, next_ts);
            clear_until = duplicates_clear_until(&merge->duplicates, next_ts);
        }
        if (unlikely(is_spent)) {
            duplicates_close_chunk(&merge->duplicates, source);
            decode_queue_give_back(merge->queue, cursor->decoded);
            vector_push(&merge->free_cursors, place);
        }
    }
    if (last)
        merge->last_chunk = last->plan;
}

static bool is_too_late(const struct merge *merge, const struct decoded *decoded)
{
    int64_t ts = decoded->first->ts;
    if (!merge->last_chunk.source || ts > merge->last_ts)
        return false;
    return ts < merge->last_ts || planned_chunk_compare_rank(&decoded->plan, &merge->last_chunk) < 0;
}

enum merge_state merge_step(struct merge *merge)
{
    struct decoded *decoded = decode_queue_take(merge->queue);
    if (!decoded) {
        hand_on_before(merge, INT64_MAX, NULL);
        duplicates_flush(&merge->duplicates);
        return MERGE_DONE;
    }
    if (decoded->first == decoded->end) {
        decode_queue_give_back(merge->queue, decoded);
        return MERGE_MORE;
    }
    if (is_too_late(merge, decoded))
        return MERGE_TOO_LATE;

    /* No later chunk was planned to begin before this one was. */
    hand_on_before(merge, min_i64(decoded->first->ts, decoded->plan.chunk.first_ts), &decoded->plan);
    duplicates_open_chunk(&merge->duplicates, decoded->plan.source);
    push(merge, decoded);
    return MERGE_MORE;
}

void merge_free(struct merge *merge)
{
    vector_free(&merge->tree);
    vector_free(&merge->cursors);
    vector_free(&merge->free_cursors);
    duplicates_free(&merge->duplicates);
}
