/*
 * Puts a device's counter on the trace's clock, from events that carry a reading of it.
 *
 * An event is logged some time after its reading and never before, so the truth is the lower envelope of the samples.
 * The counter may drift, wrap at 32 bits, and jump, as when it restarts after a power collapse.
 */
#pragma once

#include "base/vector.h"

enum tick_sample_kind {
    TICK_TIGHT, /* logged as the counter was read */
    TICK_LOOSE, /* often logged at once, but the thread may have been held up */
    TICK_BOUND, /* always logged well after, as a job's end is */
};

/* The error that is stated for a time with too few samples near it to measure one. */
enum { TICK_ERROR_UNMEASURED_NS = 1000000 };

/* All zeros is an empty fit. */
struct tick_fit {
    double ns_per_tick; /* nominal */
    bool is_wide;       /* some reading needs more than 32 bits */
    VECTOR(struct tick_sample) samples;
    VECTOR(struct tick_epoch) epochs;
    VECTOR(struct tick_piece) pieces;
};

struct tick_time {
    int64_t ts;
    /* How far the samples nearby scatter. A delay that all of them share cannot be seen, and is not in it. */
    int64_t error_ns;
};

/* Samples may come in any order. */
void tick_fit_add(struct tick_fit *fit, int64_t ts, uint64_t ticks, enum tick_sample_kind kind);

/* Call this once, between adding and converting. `hz` is the counter's nominal rate. */
void tick_fit_solve(struct tick_fit *fit, double hz);

/*
 * When the counter read `ticks`. `near_ts` says which wrap or restart is meant: best is the time of the job's own
 * sample. False if there are no samples, or the result is no possible time.
 */
bool tick_fit_convert(const struct tick_fit *fit, uint64_t ticks, int64_t near_ts, struct tick_time *time);

/* How much faster than nominal the counter runs, on average. NAN if no piece is long enough to show it. */
double tick_fit_rate_error_ppm(const struct tick_fit *fit);

void tick_fit_free(struct tick_fit *fit);
