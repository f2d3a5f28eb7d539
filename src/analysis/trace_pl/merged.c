/* trace.pl's corrections for batches that were merged into one submission, or that waited in a later port. */

#include <inttypes.h>

#include "analysis/trace_pl/trace_pl.h"
#include "base/sort.h"

static struct pl_batch *counted_at(const struct batch_log *log, size_t position)
{
    return &log->batches.items[log->counted.items[position]];
}

static void reorder(struct batch_log *log, int64_t (*key_of)(const struct pl_batch *batch))
{
    int64_t *keys = NEW_ARRAY(int64_t, log->counted.count);
    for (size_t i = 0; i < log->counted.count; i++)
        keys[i] = key_of(counted_at(log, i));
    uint32_t *order = sort_indexes(keys, log->counted.count);
    for (size_t i = 0; i < log->counted.count; i++)
        order[i] = log->counted.items[order[i]];
    memcpy(log->counted.items, order, log->counted.count * sizeof(*order));
    free(order);
    free(keys);
}

static int64_t start_of(const struct pl_batch *batch)
{
    return batch->start;
}

static int64_t ring_of(const struct pl_batch *batch)
{
    return batch->ring;
}

static int64_t place_in_timeline(const struct pl_batch *batch)
{
    return (int64_t)batch->timeline << 32 | batch->seqno;
}

struct spelled {
    char text[40];
    uint32_t batch;
};

static int compare_spelled(const void *left, const void *right)
{
    const struct spelled *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    return order ? order : COMPARE(a->batch, b->batch);
}

/* The script orders batches that start in one microsecond by their keys as text, so that seqno 10 precedes 9. */
static void break_ties(struct batch_log *log)
{
    VECTOR(struct spelled) tied = {0};
    for (size_t first = 0, end = 0; first < log->counted.count; first = end) {
        while (end < log->counted.count && counted_at(log, end)->start == counted_at(log, first)->start)
            end++;
        if (end - first == 1)
            continue;
        tied.count = 0;
        for (size_t i = first; i < end; i++) {
            struct spelled key = {.batch = log->counted.items[i]};
            snprintf(key.text, sizeof(key.text), "%" PRIu64 "/%" PRIu32, (uint64_t)counted_at(log, i)->context,
                     counted_at(log, i)->seqno);
            vector_push(&tied, key);
        }
        vector_sort(&tied, compare_spelled);
        for (size_t i = first; i < end; i++)
            log->counted.items[i] = tied.items[i - first].batch;
    }
    vector_free(&tied);
}

/* A merged batch ends with the next of its context on that ring that has an `out`, else at its signal, else at once. */
static void end_merged(struct batch_log *log)
{
    struct map next_out = {0};
    for (size_t i = log->counted.count; i-- > 0;) {
        struct pl_batch *batch = counted_at(log, i);
        batch->is_merged = batch->end == CELL_NULL;
        batch->is_unsignalled = batch->is_merged && batch->signal == CELL_NULL;
        uint32_t next = map_get(&next_out, batch->ring, batch->timeline);
        if (!batch->is_merged)
            map_put(&next_out, batch->ring, batch->timeline, log->counted.items[i]);
        else if (next != MAP_MISSING)
            batch->end = log->batches.items[next].end;
        else
            batch->end = max_i64(batch->start, batch->signal);
        batch->signal = batch->signal == CELL_NULL ? batch->end : min_i64(batch->signal, batch->end);
    }
    map_free(&next_out);
}

static void start_after_earlier_port(struct batch_log *log)
{
    const struct pl_batch **last_out = NEW_ARRAY(const struct pl_batch *, log->rings.count);
    for (size_t i = 0; i < log->counted.count; i++) {
        struct pl_batch *batch = counted_at(log, i);
        const struct pl_batch *before = last_out[batch->ring];
        if (batch->in_later_port && before)
            batch->start = min_i64(before->end <= batch->end ? before->end : before->signal, batch->end);
        if (!batch->is_merged)
            last_out[batch->ring] = batch;
    }
    free((void *)last_out);
}

static void start_after_merged(struct batch_log *log)
{
    reorder(log, place_in_timeline);
    reorder(log, ring_of);
    for (size_t i = 1; i < log->counted.count; i++) {
        const struct pl_batch *before = counted_at(log, i - 1);
        struct pl_batch *batch = counted_at(log, i);
        if (before->ring == batch->ring && before->timeline == batch->timeline && before->is_merged &&
            before->signal < before->end)
            batch->start = min_i64(before->signal, batch->end);
    }
}

void batch_log_correct(struct batch_log *log, bool split_requests)
{
    vector_each(batch, &log->batches) {
        if (batch->start != CELL_NULL && !batch->is_dropped && batch->ring != VIRTUAL_RING)
            vector_push(&log->counted, (uint32_t)(batch - log->batches.items));
    }
    if (log->counted.count == 0)
        return;
    reorder(log, start_of);
    break_ties(log);
    end_merged(log);
    if (!split_requests)
        return;
    start_after_earlier_port(log);
    start_after_merged(log);
    reorder(log, start_of);
}
