/* Stretches of time in order and without overlap, to look up what was going on at a moment. */
#pragma once

#include "analysis/figure.h"
#include "base/vector.h"

struct span {
    int64_t start, end;
    int64_t id; /* a job or a slice */
};

typedef VECTOR(struct span) span_list;

/* Spans must come in the order of their starts. The earlier one keeps what two share. */
static inline void spans_add(span_list *spans, struct span span)
{
    if (spans->count)
        span.start = max_i64(span.start, vector_last(spans)->end);
    if (span.start < span.end)
        vector_push(spans, span);
}

/* The span that holds `ts`, or NULL. Lowers `*until` to where the answer changes. */
static inline const struct span *spans_at(const span_list *spans, int64_t ts, int64_t *until)
{
    size_t next = vector_count_up_to(spans, ts);
    if (next && spans->items[next - 1].end > ts) {
        *until = min_i64(*until, spans->items[next - 1].end);
        return &spans->items[next - 1];
    }
    if (next < spans->count)
        *until = min_i64(*until, spans->items[next].start);
    return NULL;
}
