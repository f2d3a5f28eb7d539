/* The mean and percentiles of some values. One sort can serve any number of groups, as none keeps its values. */
#pragma once

#include "analysis/figure.h"

/* Start with zeros, set `count`, then add that many values. With a count of 0 the figures mean nothing. */
struct distribution {
    uint32_t count, added;
    int64_t mean, p50, p95, p99, max;
    wide_sum sum;
};

/* Values must come in ascending order. A percentile is the least value with that share of all at or below it. */
static inline void distribution_add(struct distribution *distribution, int64_t value)
{
    uint64_t below = (uint64_t)distribution->added++ * 100, count = distribution->count;
    if (below < 50 * count)
        distribution->p50 = value;
    if (below < 95 * count)
        distribution->p95 = value;
    if (below < 99 * count)
        distribution->p99 = value;
    distribution->max = value;
    distribution->sum += value;
    if (distribution->added == count)
        distribution->mean = figure_from(distribution->sum / distribution->count);
}
