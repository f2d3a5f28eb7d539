/* Arithmetic on figures that may be unknown, and on times that a damaged trace may make absurd. */
#pragma once

#include "store/cell.h"

/* A figure that the trace cannot give. */
#define UNKNOWN CELL_NULL

/* Above any real clock, and low enough that no sum of time x frequency overflows. */
#define MAX_KHZ 1e9

/* For sums over overlapping intervals, and for products of time and frequency. */
typedef __int128 wide_sum;

/* The nearest figure that is not UNKNOWN. */
static inline int64_t figure_from(wide_sum sum)
{
    return sum > INT64_MAX ? INT64_MAX : sum < -INT64_MAX ? -INT64_MAX : (int64_t)sum;
}

static inline int64_t time_after(int64_t ts, int64_t dur)
{
    int64_t sum;
    return unlikely(__builtin_add_overflow(ts, dur, &sum)) ? figure_from((wide_sum)ts + dur) : sum;
}

static inline int64_t time_between(int64_t start, int64_t end)
{
    return figure_from((wide_sum)end - start);
}

/* Adding to an unknown total, even 0, makes it known. */
static inline void figure_add(int64_t *total, int64_t part)
{
    *total = *total == UNKNOWN ? part : figure_from((wide_sum)*total + part);
}
