/* What the steps of pacing_compute() share. */
#pragma once

#include "analysis/pacing/pacing.h"
#include "analysis/scan.h"

typedef VECTOR(int64_t) figure_list;

struct stretch {
    int64_t start, end;
};

typedef VECTOR(struct stretch) stretch_list;

struct pacer {
    struct pacing *pacing;
    struct store *store;
    const struct owners *owners;
    VECTOR(struct window) windows; /* by machine */
    const struct window *all;

    uint32_t *by_series; /* indexes in pacing.frames */
    figure_list values;  /* of the series in hand, as is the next */
    VECTOR(struct frames_at_clock) clocked;
};

static inline const struct window *pacer_window(const struct pacer *pacer, int64_t machine)
{
    return (uint64_t)machine < pacer->windows.count ? &pacer->windows.items[machine] : pacer->all;
}

/* Sorts the values, and sums them up. */
struct distribution distribution_of(figure_list *values);

/* Fills in each frame's bound and its CPU and GPU figures, and each series' evidence. */
void pacer_find_bounds(struct pacer *pacer);
void pacer_add_crtcs(struct pacer *pacer);

/* Only so many of a series' first frames, or of a CRTC's first intervals, are searched for markers. */
enum { MAX_MARKER_INTERVALS = 500 };

/* `intervals` are in order. With NO_OWNER, any thread of the machine counts. */
void pacer_find_markers(const struct pacer *pacer, const stretch_list *intervals, int64_t machine, uint32_t owner,
                        marker_list *markers);
