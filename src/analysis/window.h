/* The time that an analysis accounts for: what the files recorded in full, within the range that the user asked for. */
#pragma once

#include "analysis/figure.h"
#include "base/error.h"
#include "store/store.h"

struct window_part {
    int64_t start, end;
    int64_t ns_before; /* in the parts before this one */
};

#define ALL_MACHINES UINT32_MAX

struct window {
    int64_t start, end, ns;
    int64_t last_instant;  /* `end`, or just before it if the trace goes on: adjoining ranges share no event */
    int64_t incomplete_ns; /* left out of the range because only some CPUs' events survive */
    int64_t from, to;      /* the range that was asked for, within the trace */
    int64_t trace_end;
    uint32_t machine; /* or ALL_MACHINES */
    /* By machine: a file counts only from its first kernel event to its last. The window of all owns it. */
    bool *follows_kernel;
    bool *bystanders;                 /* by file: those that add no time. The window of all owns it */
    bool *blind_to_jobs;              /* by file: those that add none for jobs. Likewise */
    VECTOR(struct window_part) parts; /* in order, with unrecorded time between them */
};

/*
 * `from` and `to` are offsets from the trace's start ("1.5s"), timestamps ("@4394.25s") or NULL. Fails if they are
 * malformed or leave no time. Free the window either way.
 */
bool window_init(struct window *window, struct store *store, const char *from, const char *to, struct error *error);

/* The part of `all` that one machine's files recorded. It may be empty, and must be freed before `all`. */
void window_init_machine(struct window *window, const struct window *all, struct store *store, uint32_t machine);

/* The same without the kernel's files that recorded no GPU work, if another did: in those no engine is known to idle.
 */
void window_init_jobs(struct window *window, const struct window *all, struct store *store, uint32_t machine);
void window_free(struct window *window);

/* Replaces times[0] and times[1] with what `from` and `to` mean, where they are not NULL. */
bool window_parse_range(const char *from, const char *to, int64_t trace_start, int64_t times[2], struct error *error);

/* Ends the error's message with the range to choose from. Returns false. */
bool window_add_trace_range(struct error *error, int64_t start, int64_t end);

bool window_parts_contain(const struct window *window, int64_t ts);

static inline bool window_contains(const struct window *window, int64_t ts)
{
    if (unlikely(window->parts.count != 1))
        return window_parts_contain(window, ts);
    return ts >= window->start && ts <= min_i64(window->end, window->last_instant);
}

/* The end of the part that holds `ts`, or INT64_MIN. */
int64_t window_unbroken_until(const struct window *window, int64_t ts);

/* How much of the window lies before `ts`. */
int64_t window_ns_before(const struct window *window, int64_t ts);

/* How much of [start, end] lies in the window. */
static ALWAYS_INLINE int64_t window_overlap(const struct window *window, int64_t start, int64_t end)
{
    if (unlikely(window->parts.count > 1))
        return max_i64(window_ns_before(window, end) - window_ns_before(window, start), 0);
    start = min_i64(max_i64(start, window->start), window->end);
    return max_i64(min_i64(end, window->end), start) - start;
}

/* Measures a union of intervals that come in the order of their starts. Start with COVERAGE_EMPTY. */
struct coverage {
    int64_t reach, ns;
};

/* Its `ns` is unknown until it is given an interval, in the window or not. */
#define COVERAGE_EMPTY ((struct coverage){INT64_MIN, UNKNOWN})

static inline void coverage_add(struct coverage *coverage, const struct window *window, int64_t start, int64_t end)
{
    figure_add(&coverage->ns, window_overlap(window, max_i64(start, coverage->reach), end));
    coverage->reach = max_i64(coverage->reach, end);
}
