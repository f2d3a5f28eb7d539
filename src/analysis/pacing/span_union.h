/* A union of intervals, which tells quickly how much of any stretch it covers. All zeros is empty. */
#pragma once

#include "analysis/figure.h"
#include "base/vector.h"

struct covered_span {
    int64_t start, end, ns_before;
};

struct span_union {
    VECTOR(struct covered_span) list;
    size_t near; /* where the last question's answer lay */
};

/* Intervals must come in the order of their starts. */
static inline void span_union_add(struct span_union *spans, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    int64_t ns_before = 0;
    if (spans->list.count) {
        struct covered_span *last = vector_last(&spans->list);
        if (start <= last->end) {
            last->end = max_i64(last->end, end);
            return;
        }
        ns_before = time_after(last->ns_before, time_between(last->start, last->end));
    }
    vector_push(&spans->list, (struct covered_span){start, end, ns_before});
}

/* How many spans start before `ts`. The search widens from the last answer, as questions come nearly in order. */
static inline size_t span_union_place(struct span_union *spans, int64_t ts)
{
    const struct covered_span *items = spans->list.items;
    size_t low = spans->near, high = low;
    for (size_t step = 1; low > 0 && items[low - 1].start >= ts; step *= 2) {
        high = low - 1;
        low -= min_u64(step, low);
    }
    for (size_t step = 1; high < spans->list.count && items[high].start < ts; step *= 2) {
        low = high + 1;
        high = min_u64(high + step, spans->list.count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].start < ts)
            low = middle + 1;
        else
            high = middle;
    }
    return spans->near = low;
}

static inline int64_t span_union_before(struct span_union *spans, int64_t ts)
{
    size_t place = span_union_place(spans, ts);
    if (place == 0)
        return 0;
    const struct covered_span *span = &spans->list.items[place - 1];
    return time_after(span->ns_before, time_between(span->start, min_i64(ts, span->end)));
}

static inline int64_t span_union_within(struct span_union *spans, int64_t start, int64_t end)
{
    if (start >= end)
        return 0;
    int64_t before = span_union_before(spans, start);
    return span_union_before(spans, end) - before;
}
