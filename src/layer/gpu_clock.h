/* Relates a queue's timestamps to the trace's clock. */
#pragma once

#include "layer/device.h"

struct clock_pair {
    uint64_t ticks;
    int64_t ts; /* 0 if there is none */
    int64_t error_ns;
};

struct gpu_clock {
    struct device *device;
    uint64_t mask;              /* of timestampValidBits */
    double tick_ns;             /* as measured, where it can be */
    struct clock_pair latest;   /* calibration */
    struct clock_pair baseline; /* from which the rate is measured */
    struct clock_pair estimate; /* the start of the last batch */
};

/* A batch's work: its first and last timestamps, and what is known of it on the trace's clock. */
struct tick_span {
    uint64_t first, last;
    int64_t dur, not_before, not_after;
};

void gpu_clock_init(struct gpu_clock *clock, struct device *device, uint32_t family);

/* Call it after work has finished and before placing that work. Does nothing without the extension. */
void gpu_clock_calibrate(struct gpu_clock *clock);

/* The ticks from one timestamp to a later one, across a wrap. 0 if the second is a little earlier. */
static inline uint64_t gpu_clock_ticks_between(const struct gpu_clock *clock, uint64_t from, uint64_t to)
{
    uint64_t ticks = (to - from) & clock->mask;
    return ticks > clock->mask - clock->mask / 16 ? 0 : ticks;
}

/* Limited to hours, so that a driver's nonsense overflows nothing. */
static inline int64_t gpu_clock_ns(const struct gpu_clock *clock, uint64_t ticks)
{
    double ns = (double)ticks * clock->tick_ns + 0.5;
    return ns < 1e13 ? (int64_t)ns : (int64_t)1e13;
}

/* When the work began. */
int64_t gpu_clock_place(struct gpu_clock *clock, const struct tick_span *span);
