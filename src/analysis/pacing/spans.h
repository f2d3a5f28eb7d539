/* A union of intervals, which tells quickly how much of any stretch it covers. All zeros is empty. */
#pragma once

#include "analysis/figure.h"
#include "base/vector.h"

struct covered_span {
    int64_t start, end, ns_before;
};

typedef VECTOR(struct covered_span) span_union;

/* Intervals must come in the order of their starts. */
static inline void span_union_add(span_union *spans, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    int64_t ns_before = 0;
    if (spans->count) {
        struct covered_span *last = vector_last(spans);
        if (start <= last->end) {
            last->end = max_i64(last->end, end);
            return;
        }
        ns_before = time_after(last->ns_before, time_between(last->start, last->end));
    }
    vector_push(spans, (struct covered_span){start, end, ns_before});
}

static inline int64_t span_union_before(const span_union *spans, int64_t ts)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start < ts)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return 0;
    const struct covered_span *span = &spans->items[low - 1];
    return time_after(span->ns_before, time_between(span->start, min_i64(ts, span->end)));
}

static inline int64_t span_union_within(const span_union *spans, int64_t start, int64_t end)
{
    return start < end ? span_union_before(spans, end) - span_union_before(spans, start) : 0;
}
