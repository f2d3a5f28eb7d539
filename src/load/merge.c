#include "load/merge.h"

#include "store/args.h"

#define SPENT UINT64_MAX

/* How many of the open chunks win a tie against this one. */
static size_t place_of(const struct merge *merge, const struct planned_chunk *chunk)
{
    size_t low = 0, high = merge->cursors.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (planned_chunk_compare_rank(&merge->cursors.items[middle].decoded->plan, chunk) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void push(struct merge *merge, struct decoded *decoded)
{
    size_t place = place_of(merge, &decoded->plan);
    vector_reserve(&merge->cursors, 1);
    struct merge_cursor *cursor = merge->cursors.items + place;
    memmove(cursor + 1, cursor, (merge->cursors.count++ - place) * sizeof(*cursor));
    *cursor = (struct merge_cursor){decoded->first, decoded->end, decoded->first->ts, decoded->plan.source, decoded};
}

/*
 * The tournament of one round. A key is the time since `base` above the cursor's place, so one comparison settles ties
 * too. Times from `far` nanoseconds on are all alike, and wait for a later round.
 */
struct round {
    uint64_t *tree;
    int64_t base;
    uint64_t far;
    unsigned place_bits;
};

static ALWAYS_INLINE uint64_t key_of(struct round round, int64_t ts, size_t place)
{
    return min_u64((uint64_t)ts - (uint64_t)round.base, round.far) << round.place_bits | place;
}

static struct round start_round(struct merge *merge, int64_t base)
{
    size_t count = merge->cursors.count;
    unsigned bits = 64 - (unsigned)__builtin_clzll(max_u64(count - 1, 1));
    size_t leaves = (size_t)1 << bits;
    (void)vector_at(&merge->tree, 2 * leaves - 1);
    struct round round = {merge->tree.items, base, (UINT64_MAX >> bits) - 1, bits};
    for (size_t place = 0; place < leaves; place++)
        round.tree[leaves + place] = place < count ? key_of(round, merge->cursors.items[place].ts, place) : SPENT;
    for (size_t node = leaves - 1; node > 0; node--)
        round.tree[node] = min_u64(round.tree[2 * node], round.tree[2 * node + 1]);
    return round;
}

/* Who wins is a coin's toss to the processor, so no branch depends on it, and no address does. */
static ALWAYS_INLINE uint64_t replay(uint64_t *tree, size_t node, uint64_t key)
{
    do {
        tree[node] = key;
        key = min_u64(key, tree[node ^ 1]);
    } while ((node /= 2) > 1);
    return key;
}

static ALWAYS_INLINE void add_raw_event(struct table *table, const struct kernel_event *event, uint32_t file)
{
    struct row row = table_append(table);
    row_set(row, FTRACE_TS, event->ts);
    row_set(row, FTRACE_NAME, event->name);
    row_set(row, FTRACE_CPU, event->cpu);
    row_set(row, FTRACE_ARG_SET_ID, arg_set_in_file(file, event->args_ref));
    row_set(row, FTRACE_COMMON_FLAGS, event->flags == FLAGS_UNKNOWN ? CELL_NULL : event->flags);
}

/* Most events are short, and copying past their end costs less than a branch on their size. */
static ALWAYS_INLINE void add_copy(struct merged *out, const struct source *source, const struct kernel_event *event)
{
    size_t words = event->words;
    vector_reserve(&out->words, 1 + words + DECODED_PADDING_WORDS);
    struct merged_event *merged = (struct merged_event *)(out->words.items + out->words.count);
    prefetch_ahead_of_writes(merged);
    merged->source = source;
    if (likely(words <= DECODED_PADDING_WORDS))
        memcpy(merged_event_body(merged), event, DECODED_PADDING_WORDS * sizeof(uint64_t));
    else
        memcpy(merged_event_body(merged), event, words * sizeof(uint64_t));
    out->words.count += 1 + words;
}

static void end_stretch(struct merged *out, int64_t next_ts, const struct source *opened, const struct source *finished)
{
    vector_push(&out->stretches, {out->words.count, next_ts, opened, finished});
}

/* Hands on the events whose keys are below `limit`. */
WITH_AVX2_CLONE static void play_round(struct merge *merge, struct round round, uint64_t limit, int64_t next_ts)
{
    struct merge_cursor *cursors = merge->cursors.items, *cursor = NULL;
    size_t leaves = (size_t)1 << round.place_bits;
    struct merged *out = merge->out;
    struct table *raw_events = merge->raw_events;
    for (uint64_t key = round.tree[1]; key < limit && out->words.count < MERGED_WORDS;) {
        size_t place = key & (leaves - 1);
        cursor = &cursors[place];
        struct kernel_event *event = cursor->event, *after = cursor->event = event_after(event);
        merge->last_ts = cursor->ts;
        __builtin_prefetch((char *)after + 256);
        __builtin_prefetch((char *)after + 320);

        /* The winner is found first, so that the processor can go on to it while this one is copied. */
        bool is_spent = after == cursor->end;
        key = replay(round.tree, leaves + place,
                     unlikely(is_spent) ? SPENT : key_of(round, cursor->ts = after->ts, place));

        if (likely(event->name != STRING_NONE))
            add_raw_event(raw_events, event, cursor->source->id);
        add_copy(out, cursor->source, event);
        if (unlikely(is_spent))
            end_stretch(out, next_ts, NULL, cursor->source);
    }
    if (cursor)
        merge->last_chunk = cursor->decoded->plan;
}

/* Returns the earliest time of those that are left. */
static int64_t drop_spent_cursors(struct merge *merge)
{
    int64_t earliest = INT64_MAX;
    size_t kept = 0;
    vector_each(cursor, &merge->cursors) {
        if (unlikely(cursor->event == cursor->end)) {
            vector_push(&merge->spent, cursor->decoded);
        } else {
            earliest = min_i64(earliest, cursor->ts);
            merge->cursors.items[kept++] = *cursor;
        }
    }
    merge->cursors.count = kept;
    return earliest;
}

/* `next` is the chunk that may have events from `next_ts` on, or NULL. False if `out` filled first. */
static bool hand_on_before(struct merge *merge, int64_t next_ts, const struct planned_chunk *next)
{
    for (bool is_far = true; is_far;) {
        int64_t base = drop_spent_cursors(merge);
        if (merge->cursors.count == 0 || base > next_ts)
            break;
        struct round round = start_round(merge, base);
        is_far = (uint64_t)next_ts - (uint64_t)base >= round.far;
        size_t ties_due = is_far ? 0 : next ? place_of(merge, next) : merge->cursors.count;
        play_round(merge, round, key_of(round, next_ts, 0) + ties_due, next_ts);
        if (merge->out->words.count >= MERGED_WORDS)
            return false;
    }
    return true;
}

static bool is_too_late(const struct merge *merge, const struct decoded *decoded)
{
    int64_t ts = decoded->first->ts;
    if (!merge->last_chunk.source || ts > merge->last_ts)
        return false;
    return ts < merge->last_ts || planned_chunk_compare_rank(&decoded->plan, &merge->last_chunk) < 0;
}

enum merge_result merge_add(struct merge *merge, struct decoded *decoded)
{
    if (decoded && decoded->first == decoded->end) {
        vector_push(&merge->spent, decoded);
        return MERGE_DONE;
    }
    if (decoded && is_too_late(merge, decoded))
        return MERGE_TOO_LATE;

    /* No later chunk was planned to begin before this one was. */
    int64_t next_ts = decoded ? min_i64(decoded->first->ts, decoded->plan.chunk.first_ts) : INT64_MAX;
    bool is_done = hand_on_before(merge, next_ts, decoded ? &decoded->plan : NULL);
    end_stretch(merge->out, next_ts, is_done && decoded ? decoded->plan.source : NULL, NULL);
    if (is_done && decoded)
        push(merge, decoded);
    return is_done ? MERGE_DONE : MERGE_FULL;
}

void merge_free(struct merge *merge)
{
    vector_free(&merge->tree);
    vector_free(&merge->cursors);
    vector_free(&merge->spent);
}
