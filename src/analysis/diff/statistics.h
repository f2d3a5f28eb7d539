/* How sure a mean is when neighbouring samples are alike, and how sure the ratio of two such means is. */
#pragma once

#include "base/compiler.h"

enum { MAX_BINS = 256, MIN_SAMPLES = 10, MIN_RUNS = 3 };

/* A run's samples, in order, added up in bins. The figure is the sum of `amount` over the sum of `per`. */
struct bins {
    unsigned count;
    struct bin {
        double amount, per;
    } items[MAX_BINS];
};

struct estimate {
    double mean;
    double variance; /* of the mean, over its square; NaN with too few samples */
    double freedom;  /* the variance's degrees of freedom */
    int64_t samples;
};

/* The mean is NaN if every `per` is 0. */
struct estimate estimate_from_bins(const struct bins *bins, int64_t samples);

/* One figure over the runs of one side. Start with zeros. */
struct tally {
    uint32_t runs, sure_runs; /* the latter had samples enough */
    int64_t samples;
    double mean, squares;     /* of the runs' means, and of their deviations from it */
    double variance, freedom; /* sums over the sure runs */
};

void tally_add(struct tally *tally, struct estimate run);

/* The logarithm of after over before. `error` is its standard error; NaN with too few samples. */
struct ratio {
    double log, error;
    unsigned freedom;
};

struct ratio ratio_between(const struct tally *before, const struct tally *after);

/* The change, as a share of before, that the true one is below with this `chance`. NaN with too few samples. */
double ratio_bound(struct ratio ratio, double chance);

/* The chance of a ratio this far from 1, either way, if nothing changed. */
double ratio_p_value(struct ratio ratio);
