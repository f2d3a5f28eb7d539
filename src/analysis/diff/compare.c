/* Sets the sides against each other: which changes are clear, what lies behind them, and whether the guard fails. */
#include <math.h>

#include "analysis/diff/diff.h"

static const struct diff_item *item_of(const struct diff *diff, const struct diff_figure *figure)
{
    return &diff->items.items[figure->item];
}

static int compare_items(const void *left, const void *right)
{
    const struct diff_item *a = *(const struct diff_item *const *)left, *b = *(const struct diff_item *const *)right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a, b);
}

static void weigh_items(struct diff *diff)
{
    vector_each(item, &diff->items) {
        const struct presence *before = &item->sides[SIDE_BEFORE], *after = &item->sides[SIDE_AFTER];
        item->share = fmax(before->shares / (double)diff->sides[SIDE_BEFORE].runs.count,
                           after->shares / (double)diff->sides[SIDE_AFTER].runs.count);
        if (after->runs && !before->runs)
            vector_push(&diff->appeared, item);
        if (before->runs && !after->runs)
            vector_push(&diff->vanished, item);
    }
    vector_sort(&diff->appeared, compare_items);
    vector_sort(&diff->vanished, compare_items);
}

/* Work is judged by the frame. With too few frames, jobs stand in if each frame has as many of them as it had. */
static bool goes_by_frames(const struct diff *diff, uint32_t item)
{
    const struct diff_figure *time = diff_find(diff, item, METRIC_TIME_PER_FRAME);
    const struct diff_figure *jobs = diff_find(diff, item, METRIC_JOBS_PER_FRAME);
    return time && jobs && (!isnan(time->ratio.error) || fabs(jobs->ratio.log) > 0.01);
}

static bool is_main(const struct diff *diff, const struct diff_figure *figure)
{
    switch (figure->metric) {
    case METRIC_FRAME_TIME:
    case METRIC_LATENCY:
        return true;
    case METRIC_TIME_PER_FRAME:
    case METRIC_CYCLES_PER_FRAME:
        return goes_by_frames(diff, figure->item);
    case METRIC_TIME_PER_JOB:
    case METRIC_CYCLES_PER_JOB:
        return !goes_by_frames(diff, figure->item);
    case METRIC_JOB_RATE:
        return !diff_find(diff, figure->item, METRIC_JOBS_PER_FRAME);
    default:
        return false;
    }
}

/* The figure's part in what a user feels. A wait is only part of a job's life: doubling a short one matters little. */
static double part_felt(const struct diff *diff, const struct diff_figure *figure, enum side side)
{
    const struct diff_figure *time = diff_find(diff, figure->item, METRIC_TIME_PER_JOB);
    double wait = figure->sides[side].mean;
    if (figure->metric != METRIC_LATENCY || !time)
        return 1;
    return wait > 0 ? wait / (wait + time->sides[side].mean) : 0;
}

static bool is_cost(const struct diff *diff, const struct diff_figure *figure)
{
    return figure->is_main && figure->metric != METRIC_JOB_RATE &&
           (figure->metric != METRIC_LATENCY || !item_of(diff, figure)->is_on_stream);
}

static void describe(const struct diff *diff, struct diff_figure *figure)
{
    double before = figure->sides[SIDE_BEFORE].mean, after = figure->sides[SIDE_AFTER].mean;
    figure->change = expm1(figure->ratio.log);
    figure->low = ratio_bound(figure->ratio, DIFF_RISK / 2);
    figure->high = ratio_bound(figure->ratio, 1 - DIFF_RISK / 2);
    figure->p_value = ratio_p_value(figure->ratio);
    figure->verdict = isnan(figure->p_value) ? VERDICT_TOO_FEW : VERDICT_UNCLEAR;
    figure->is_main = is_main(diff, figure);
    figure->at_least = NAN;
    figure->weight = before == after ? 0 : fabs(after - before) / fmax(before, after);
    figure->weight *= item_of(diff, figure)->share * part_felt(diff, figure, after > before);
}

static int compare_p_values(const void *left, const void *right)
{
    const struct diff_figure *a = *(struct diff_figure *const *)left, *b = *(struct diff_figure *const *)right;
    return COMPARE(fmin(a->p_value, 2), fmin(b->p_value, 2));
}

/* Benjamini and Hochberg's rule, so that a thousand unchanged kernels do not yield fifty changes. */
static void find_clear_changes(struct diff *diff)
{
    vector_sort(&diff->ranked, compare_p_values);
    size_t tested = 0;
    vector_each(figure, &diff->ranked)
        tested += (*figure)->verdict != VERDICT_TOO_FEW;
    size_t clear = tested;
    while (clear && diff->ranked.items[clear - 1]->p_value > DIFF_RISK * (double)clear / (double)tested)
        clear--;
    for (size_t i = 0; i < clear; i++)
        diff->ranked.items[i]->verdict = diff->ranked.items[i]->change > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
}

/* GPU time is jobs x cycles per job / clock. The cause is the factor that moved it furthest, if that is clear. */
static const char *cause_of(const struct diff *diff, const struct diff_figure *figure)
{
    static const struct factor {
        enum metric metric;
        double power;
        const char *slower, *faster;
    } factors[] = {{METRIC_JOBS_PER_FRAME, 1, "more jobs", "fewer jobs"},
                   {METRIC_CYCLES_PER_JOB, 1, "more work", "less work"},
                   {METRIC_CLOCK, -1, "lower clock", "higher clock"},
                   {METRIC_TIME_PER_JOB, 1, "longer jobs", "shorter jobs"}};
    bool is_slower = figure->verdict == VERDICT_HIGHER, has_clock = diff_find(diff, figure->item, METRIC_CLOCK);
    const char *cause = NULL;
    double furthest = 0;
    for (const struct factor *factor = factors; factor < factors + COUNT_OF(factors); factor++) {
        const struct diff_figure *part = diff_find(diff, figure->item, factor->metric);
        if (!part || (factor->metric == METRIC_TIME_PER_JOB && has_clock) ||
            (factor->metric == METRIC_JOBS_PER_FRAME && figure->metric == METRIC_TIME_PER_JOB))
            continue;
        double move = part->ratio.log * factor->power * (is_slower ? 1 : -1);
        if (move > furthest) {
            furthest = move;
            cause = part->verdict < VERDICT_HIGHER ? NULL : is_slower ? factor->slower : factor->faster;
        }
    }
    return cause;
}

static const struct diff_item *main_process(const struct diff_item *const *items, size_t count)
{
    for (size_t i = 0; i < count && items[i]->share > 0.5; i++) {
        if (items[i]->kind == ITEM_PROCESS)
            return items[i];
    }
    return NULL;
}

/* A benchmark that crashed must not pass on what its compositor did. One that was renamed still has its engines. */
static enum diff_outcome outcome_of(struct diff *diff)
{
    if (!main_process(diff->appeared.items, diff->appeared.count))
        diff->missing = main_process(diff->vanished.items, diff->vanished.count);
    if (diff->missing && !diff->failed_count)
        return DIFF_UNDECIDED;
    return diff->failed_count ? DIFF_REGRESSED : diff->guarded_count ? DIFF_PASSED : DIFF_UNDECIDED;
}

static double size_of(const struct diff *diff, const struct diff_figure *figure)
{
    return item_of(diff, figure)->share *
           fmax(part_felt(diff, figure, SIDE_BEFORE), part_felt(diff, figure, SIDE_AFTER));
}

/* Returns the sum of their sizes. An engine that one process has to itself repeats its test, which counts once. */
static double choose_guarded(struct diff *diff)
{
    struct map tests = {0};
    double sizes = 0;
    vector_each(figure, &diff->figures) {
        figure->is_guarded = is_cost(diff, figure) && figure->verdict != VERDICT_TOO_FEW &&
                             item_of(diff, figure)->share >= DIFF_MIN_SHARE;
        if (!figure->is_guarded)
            continue;
        diff->guarded_count++;
        uint64_t before = load_u64((const char *)&figure->sides[SIDE_BEFORE].mean);
        uint64_t after = load_u64((const char *)&figure->sides[SIDE_AFTER].mean);
        sizes += map_get(&tests, before, after) == MAP_MISSING ? size_of(diff, figure) : 0;
        map_put(&tests, before, after, 0);
    }
    map_free(&tests);
    return sizes;
}

/* Bonferroni's rule, with the risk shared out by size, so that many small items do not blunt a large one's test. */
static void guard(struct diff *diff)
{
    double sizes = choose_guarded(diff);
    vector_each(figure, &diff->figures) {
        if (!figure->is_guarded)
            continue;
        /* At most half, so that a figure fails only if its interval lies above the threshold too. */
        double risk = DIFF_RISK * fmin(size_of(diff, figure) / sizes, 0.5);
        figure->at_least = ratio_bound(figure->ratio, risk);
        figure->fails = figure->at_least * part_felt(diff, figure, SIDE_BEFORE) > diff->request.fail_above + 1e-9;
        figure->verdict = figure->fails ? VERDICT_HIGHER : figure->verdict;
        diff->failed_count += figure->fails;
    }
    diff->outcome = outcome_of(diff);
}

static int compare_importance(const void *left, const void *right)
{
    const struct diff_figure *a = *(struct diff_figure *const *)left, *b = *(struct diff_figure *const *)right;
    bool a_is_clear = a->verdict >= VERDICT_HIGHER, b_is_clear = b->verdict >= VERDICT_HIGHER;
    if (a->is_main != b->is_main || a_is_clear != b_is_clear)
        return a->is_main != b->is_main ? COMPARE(b->is_main, a->is_main) : COMPARE(b_is_clear, a_is_clear);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a, b);
}

void diff_finish(struct diff *diff)
{
    diff->is_finished = true;
    weigh_items(diff);
    vector_each(figure, &diff->figures) {
        if (diff_find(diff, figure->item, figure->metric)) {
            figure->ratio = ratio_between(&figure->sides[SIDE_BEFORE], &figure->sides[SIDE_AFTER]);
            vector_push(&diff->ranked, figure);
        }
    }
    vector_each(figure, &diff->ranked)
        describe(diff, *figure);
    find_clear_changes(diff);
    if (!isnan(diff->request.fail_above))
        guard(diff);
    vector_each(figure, &diff->figures) {
        bool is_time = figure->metric == METRIC_TIME_PER_FRAME || figure->metric == METRIC_TIME_PER_JOB;
        if (is_time && figure->verdict >= VERDICT_HIGHER)
            figure->cause = cause_of(diff, figure);
        /* A higher rate of jobs, or a longer queue on a stream, may be good or bad, so it ranks lower. */
        figure->weight *= is_cost(diff, figure) ? 1 : 0.1;
    }
    vector_sort(&diff->ranked, compare_importance);
}
