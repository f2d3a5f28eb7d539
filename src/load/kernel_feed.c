#include "load/kernel_feed.h"

#include "load/duplicates.h"
#include "load/merge.h"

/* How far chunks are taken ahead must not depend on the number of threads: see is_too_early() in duplicates.c. */
enum { WAITING_WORDS = MERGED_WORDS * 3 / 2, MAX_WAITING_CHUNKS = 16 };

/* What one thread writes for each event is kept off the other's cache lines. */
struct piece {
    struct merged merged;
    char gap[CACHE_LINE_BYTES];
};

struct merge_job {
    struct job job;
    struct decoded *chunks[MAX_WAITING_CHUNKS]; /* not yet open; NULL stands for the end */
    size_t chunk_count, opened;
    enum feed_state state;
    struct merge merge;
    struct table raw_events;
    char gap[CACHE_LINE_BYTES];
};

struct kernel_feed {
    struct merge_job merging;
    struct piece pieces[2];
    size_t steps;
    struct decode_queue *queue;
    struct machine_commons *commons;
    struct duplicates duplicates;
};

static void merge_chunks(struct job *job, unsigned worker)
{
    (void)worker;
    struct merge_job *merging = (struct merge_job *)job;
    merging->merge.out->words.count = merging->merge.out->stretches.count = 0;
    for (; merging->opened < merging->chunk_count; merging->opened++) {
        struct decoded *decoded = merging->chunks[merging->opened];
        enum merge_result result = merge_add(&merging->merge, decoded);
        if (result == MERGE_TOO_LATE)
            merging->state = FEED_TOO_LATE;
        if (result != MERGE_DONE)
            return;
        if (!decoded)
            merging->state = FEED_DONE;
    }
}

struct kernel_feed *kernel_feed_new(struct decode_queue *queue, struct machine_commons *commons)
{
    struct kernel_feed *feed = NEW(struct kernel_feed);
    feed->queue = queue;
    feed->commons = commons;
    feed->merging.job.run = merge_chunks;
    feed->merging.raw_events.column_count = table_schemas[TABLE_FTRACE_EVENT].stored_count;
    feed->merging.raw_events.final_columns = ~(1U << FTRACE_UTID);
    feed->merging.merge.raw_events = &feed->merging.raw_events;
    return feed;
}

static void refill_chunks(struct merge_job *merging, struct decode_queue *queue)
{
    size_t count = 0, words = 0;
    for (size_t next = merging->opened; count < MAX_WAITING_CHUNKS; next++) {
        if (next >= merging->chunk_count && words >= WAITING_WORDS)
            break;
        struct decoded *decoded = next < merging->chunk_count ? merging->chunks[next] : decode_queue_take(queue);
        merging->chunks[count++] = decoded;
        if (!decoded)
            break;
        words += decoded->batch.words.count;
    }
    merging->chunk_count = count;
    merging->opened = 0;
}

static void start_merging(struct kernel_feed *feed)
{
    struct merge_job *merging = &feed->merging;
    vector_each(decoded, &merging->merge.spent)
        decode_queue_give_back(feed->queue, *decoded);
    merging->merge.spent.count = 0;
    refill_chunks(merging, feed->queue);
    merging->merge.out = &feed->pieces[feed->steps++ % 2].merged;
    workers_submit_first(feed->queue->workers, &merging->job);
}

static void hand_on_stretch(struct kernel_feed *feed, uint64_t *next, const uint64_t *end, int64_t next_ts)
{
    struct duplicates *duplicates = &feed->duplicates;
    int64_t clear_until = feed->queue->sources->count == 1 ? INT64_MAX : duplicates_clear_until(duplicates, next_ts);
    while (next < end) {
        prefetch_ahead_of_writes(next);
        const struct source *source = ((struct merged_event *)next)->source;
        struct kernel_event *event = merged_event_body((struct merged_event *)next);
        next = (uint64_t *)event_after(event);
        if (likely(event->ts < clear_until)) {
            machine_enter(source->machine, source->id);
            machine_take_event(source->machine, event);
        } else {
            duplicates_take(duplicates, source, event, next_ts);
            clear_until = duplicates_clear_until(duplicates, next_ts);
        }
    }
}

static void hand_on(struct kernel_feed *feed, const struct merged *merged)
{
    size_t done = 0;
    vector_each(stretch, &merged->stretches) {
        if (done < stretch->end)
            hand_on_stretch(feed, merged->words.items + done, merged->words.items + stretch->end, stretch->next_ts);
        done = stretch->end;
        if (stretch->opened)
            duplicates_open_chunk(&feed->duplicates, stretch->opened);
        if (stretch->finished)
            duplicates_close_chunk(&feed->duplicates, stretch->finished);
    }
}

static void finish(struct kernel_feed *feed)
{
    duplicates_flush(&feed->duplicates);
    struct table *raw_events = &feed->commons->store->tables[TABLE_FTRACE_EVENT];
    *raw_events = feed->merging.raw_events;
    feed->merging.raw_events = (struct table){0};
    table_swap_columns(raw_events, FTRACE_UTID, &feed->commons->event_threads, 0);
}

enum feed_state kernel_feed_step(struct kernel_feed *feed)
{
    if (feed->steps == 0)
        start_merging(feed);
    workers_wait(feed->queue->workers, &feed->merging.job);
    enum feed_state state = feed->merging.state;
    const struct merged *merged = feed->merging.merge.out;
    if (state == FEED_MORE)
        start_merging(feed);
    if (state != FEED_TOO_LATE)
        hand_on(feed, merged);
    if (state == FEED_DONE)
        finish(feed);
    return state;
}

void kernel_feed_free(struct kernel_feed *feed)
{
    if (!feed)
        return;
    merge_free(&feed->merging.merge);
    table_clear(&feed->merging.raw_events);
    for (size_t i = 0; i < COUNT_OF(feed->pieces); i++) {
        vector_free(&feed->pieces[i].merged.words);
        vector_free(&feed->pieces[i].merged.stretches);
    }
    duplicates_free(&feed->duplicates);
    free(feed);
}
