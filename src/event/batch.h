/* The events of one chunk of a file, back to back, as a reader makes them. */
#pragma once

#include "base/prefetch.h"
#include "base/vector.h"
#include "event/kernel_event.h"
#include "event/problem.h"

/* The kernel's own limit for an event is a page, or a larger sub-buffer. Text past this is cut off. */
enum { EVENT_MAX_WORDS = 16 << 10 };

struct event_batch {
    VECTOR(uint64_t) words;
    int64_t last_ts;
    bool is_irregular; /* It has a notice, or an event that is earlier than the one before. */
    struct problems problems;
};

static inline void event_batch_clear(struct event_batch *batch)
{
    *batch = (struct event_batch){{batch->words.items, 0, batch->words.capacity}, .last_ts = INT64_MIN};
}

/*
 * Starts an event with no name, no thread and no values. It is part of the batch only after event_commit(), so a
 * reader drops it by starting another. Events may come in any order of time, but order is faster.
 */
static ALWAYS_INLINE struct kernel_event *event_begin(struct event_batch *batch, uint16_t type, size_t field_count,
                                                      int64_t ts, uint16_t cpu)
{
    vector_reserve(&batch->words, EVENT_MAX_WORDS + 1);
    struct kernel_event *event = (struct kernel_event *)(batch->words.items + batch->words.count);
    prefetch_ahead_of_writes(event);
    *event = (struct kernel_event){
        .ts = ts,
        .cpu = cpu,
        .type = type,
        .words = (uint16_t)(sizeof(*event) / 8 + field_count),
        .flags = FLAGS_UNKNOWN,
    };
    return event;
}

static inline void event_set(struct kernel_event *event, unsigned field, int64_t value)
{
    event->values[field] = value;
    event->present |= 1U << field;
}

static inline void event_set_text(struct kernel_event *event, unsigned field, struct str text)
{
    size_t offset = (size_t)event->words * 8, size = min_u64(text.size, (size_t)EVENT_MAX_WORDS * 8 - offset);
    memcpy((char *)event + offset, text.data, size);
    event->words += (uint16_t)((size + 7) / 8);
    event_set(event, field, (int64_t)(offset << 32 | size));
}

static inline void event_commit(struct event_batch *batch, const struct kernel_event *event)
{
    batch->words.count += event->words;
    if (unlikely(event->ts < batch->last_ts || event->name == STRING_NONE))
        batch->is_irregular = true;
    batch->last_ts = event->ts;
}

static inline struct kernel_event *event_after(struct kernel_event *event)
{
    return (struct kernel_event *)((uint64_t *)event + event->words);
}
