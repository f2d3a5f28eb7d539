#include "analysis/diff/statistics.h"

#include <math.h>

enum { MIN_BATCHES = 4, MAX_BATCHES = 12, MEMORIES_PER_BATCH = 15, MAX_FREEDOM = 100, MAX_FREEDOM_OF_TWO_RUNS = 3 };

/* What each bin holds beyond its due, as a share of the whole amount. They add up to 0. */
struct residuals {
    unsigned count;
    double items[MAX_BINS];
};

static double lagged_product(const struct residuals *residuals, unsigned lag)
{
    double sum = 0;
    for (unsigned i = lag; i < residuals->count; i++)
        sum += residuals->items[i] * residuals->items[i - lag];
    return sum;
}

/* How many bins are worth one independent bin: the sum of the autocorrelations, while pairs of them are positive. */
static double memory_of(const struct residuals *residuals)
{
    double squares = lagged_product(residuals, 0), sum = 0, last = INFINITY;
    if (squares == 0)
        return 1;
    for (unsigned lag = 0; lag < residuals->count / 2; lag += 2) {
        last = fmin(last, lagged_product(residuals, lag) + lagged_product(residuals, lag + 1));
        if (last <= 0)
            break;
        sum += last;
    }
    /* A short run hides most of its memory, so it is also taken from the first lag, less that estimate's bias. */
    double count = residuals->count, first = lagged_product(residuals, 1) / squares;
    first = fmin(first + (1 + 4 * first) / count, 0.999);
    return fmin(fmax(2 * sum / squares - 1, (1 + first) / (1 - first)), 0.75 * count);
}

/* From the means of every stretch of `length` bins, which wastes less than cutting the run up once. */
static double batch_variance(const struct residuals *residuals, unsigned length)
{
    double sum = 0, squares = 0, count = residuals->count;
    for (unsigned i = 0; i < residuals->count; i++) {
        sum += residuals->items[i] - (i >= length ? residuals->items[i - length] : 0);
        squares += i + 1 >= length ? sum * sum : 0;
    }
    return squares * count * count / (length * (count - length) * (count - length + 1));
}

/* Batches are few and long, since noise can hide a slow drift from memory_of(). */
struct estimate estimate_from_bins(const struct bins *bins, int64_t samples)
{
    struct bin all = {0};
    for (unsigned i = 0; i < bins->count; i++)
        all = (struct bin){all.amount + bins->items[i].amount, all.per + bins->items[i].per};
    struct estimate estimate = {all.per > 0 ? all.amount / all.per : NAN, NAN, 0, samples};
    if (samples < MIN_SAMPLES || !(estimate.mean > 0))
        return estimate;
    struct residuals residuals = {0};
    for (const struct bin *bin = bins->items; bin < bins->items + bins->count; bin++) {
        if (bin->amount > 0 || bin->per > 0)
            residuals.items[residuals.count++] = bin->amount / all.amount - bin->per / all.per;
    }
    if (residuals.count < MIN_SAMPLES)
        return estimate;

    double count = residuals.count, memory = memory_of(&residuals);
    double batches = fmin(fmax(count / (MEMORIES_PER_BATCH * fmax(memory, 1)), MIN_BATCHES), MAX_BATCHES);
    estimate.variance = batch_variance(&residuals, (unsigned)lround(count / batches));
    /* Batches that are short beside the memory understate the variance. */
    if (memory > 1)
        estimate.variance = fmax(estimate.variance, lagged_product(&residuals, 0) * memory * count / (count - memory));
    /* Overlapping batches have half as many degrees again as separate ones, but the memory of few bins is a guess. */
    estimate.freedom = fmin(1.5 * (batches - 1), count / MIN_SAMPLES);
    return estimate;
}

void tally_add(struct tally *tally, struct estimate run)
{
    double step = run.mean - tally->mean;
    tally->mean += step / ++tally->runs;
    tally->squares += step * (run.mean - tally->mean);
    tally->samples += run.samples;
    if (!isnan(run.variance)) {
        tally->sure_runs++;
        tally->variance += run.variance;
        tally->freedom += run.freedom;
    }
}

struct spread {
    double variance, freedom;
};

/* Welch and Satterthwaite's degrees of freedom. */
static struct spread spread_sum(struct spread a, struct spread b)
{
    double sum = a.variance + b.variance;
    double doubt = a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
    return (struct spread){sum, doubt > 0 ? sum * sum / doubt : MAX_FREEDOM};
}

/*
 * Of the mean over all runs. Enough runs show it by themselves, and what all of them share, such as a benchmark's
 * scenes, then counts as no noise. Two can agree by luck, so it is no less than their own samples imply.
 */
static struct spread spread_of(const struct tally *tally)
{
    double runs = tally->runs, between = tally->squares / (tally->mean * tally->mean * runs * fmax(runs - 1, 1));
    if (tally->runs >= MIN_RUNS)
        return (struct spread){between, runs - 1};
    if (tally->sure_runs == 0)
        return (struct spread){NAN, 1};
    struct spread within = {tally->variance / tally->sure_runs / runs, tally->freedom};
    if (tally->runs == 1)
        return within;
    struct spread both = spread_sum(within, (struct spread){fmax(between - within.variance, 0), 1});
    return (struct spread){both.variance, fmin(both.freedom, MAX_FREEDOM_OF_TWO_RUNS)};
}

struct ratio ratio_between(const struct tally *before, const struct tally *after)
{
    if (!(before->mean > 0 && after->mean > 0))
        return (struct ratio){before->mean == after->mean ? 0 : before->mean > 0 ? -INFINITY : NAN, NAN, 1};
    struct spread sides[] = {spread_of(before), spread_of(after)}, sum = spread_sum(sides[0], sides[1]);
    if ((before->runs == 1) != (after->runs == 1) && !isnan(sum.variance)) {
        /* A lone run strays as far as one of the other side's does. */
        struct spread many = sides[before->runs == 1];
        double variance = many.variance * (before->runs + after->runs);
        sum = variance > sum.variance ? (struct spread){variance, many.freedom} : sum;
    }
    return (struct ratio){log(after->mean / before->mean), sqrt(sum.variance),
                          (unsigned)fmax(fmin(sum.freedom + 1e-6, MAX_FREEDOM), 1)};
}

/* The chance that Student's t is within sqrt(freedom) x tan(angle) of 0. For whole degrees it is a finite series. */
static double student_within(double angle, unsigned freedom)
{
    bool is_odd = freedom % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (unsigned power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double ratio_bound(struct ratio ratio, double chance)
{
    enum { HALVINGS = 40 };
    if (isnan(ratio.error))
        return NAN;
    double low = 0, high = M_PI_2;
    for (unsigned i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(student_within(middle, ratio.freedom) < fabs(2 * chance - 1) ? &low : &high) = middle;
    }
    return expm1(ratio.log + copysign(sqrt(ratio.freedom) * tan(low), chance - 0.5) * ratio.error);
}

double ratio_p_value(struct ratio ratio)
{
    /* Rounding must not pass for a change where every sample is the same. */
    if (isnan(ratio.error) || fabs(ratio.log) < 1e-9)
        return isnan(ratio.error) ? NAN : 1;
    return fmax(1 - student_within(atan2(fabs(ratio.log), ratio.error * sqrt(ratio.freedom)), ratio.freedom), 0);
}
