/*
 * Measures how much of a report must run on one thread, and prints what that allows on more cores. It loads on a single
 * thread, where every job runs inside one of the calls that the linker wraps here.
 */
#include <fenceline.h>
#include <stdio.h>
#include <time.h>

#include "base/workers.h"

enum { MANY_CORES = 16, REPEATS = 5 };

typedef void loop_body(void *context, size_t index, unsigned worker);

struct costs {
    double all;
    double piped;        /* in jobs that may run beside the owner */
    double loops;        /* in loops that the owner waits for */
    double loops_spread; /* what those would take on MANY_CORES */
};

static struct costs costs;
static unsigned depth;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

struct timed_loop {
    loop_body *run;
    void *context;
    double sum, longest;
};

static void time_turn(void *context, size_t index, unsigned worker)
{
    struct timed_loop *loop = context;
    double began = now();
    depth++;
    loop->run(loop->context, index, worker);
    depth--;
    double seconds = now() - began;
    loop->sum += seconds;
    loop->longest = larger(loop->longest, seconds);
}

static void count_loop(const struct timed_loop *loop)
{
    if (depth)
        return;
    costs.loops += loop->sum;
    costs.loops_spread += larger(loop->longest, loop->sum / MANY_CORES);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(workers_wait) __real_workers_wait, __wrap_workers_wait;
__typeof__(workers_for_each) __real_workers_for_each, __wrap_workers_for_each;
__typeof__(parallel_for) __real_parallel_for, __wrap_parallel_for;

void __wrap_workers_wait(struct workers *workers, struct job *job)
{
    double began = now();
    depth++;
    __real_workers_wait(workers, job);
    if (--depth == 0)
        costs.piped += now() - began;
}

void __wrap_workers_for_each(struct workers *workers, size_t count, loop_body *run, void *context)
{
    struct timed_loop loop = {run, context};
    __real_workers_for_each(workers, count, time_turn, &loop);
    count_loop(&loop);
}

void __wrap_parallel_for(unsigned threads, size_t count, loop_body *run, void *context)
{
    struct timed_loop loop = {run, context};
    __real_parallel_for(threads, count, time_turn, &loop);
    count_loop(&loop);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool measure(const char *path, struct fenceline_error *error)
{
    costs = (struct costs){0};
    double began = now();
    struct fenceline_open_options options = {sizeof(options), .threads = 1};
    struct fenceline_trace *trace = fenceline_open(&path, 1, &options, error);
    struct fenceline_report *report = trace ? fenceline_report_new(trace, NULL, error) : NULL;
    bool done = report != NULL;
    fenceline_report_free(report);
    fenceline_close(trace);
    costs.all = now() - began;
    return done;
}

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct costs best = {0};
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            struct fenceline_error error;
            if (!measure(paths[i], &error)) {
                fprintf(stderr, "%s\n", error.message);
                return 1;
            }
            if (repeat == 0 || costs.all < best.all)
                best = costs;
        }
        double serial = best.all - best.piped - best.loops;
        printf(
            "%s: %.3f s on one thread; %.0f%% serial, %.0f%% beside that, %.0f%% in loops; at best %.1fx on %d cores\n",
            paths[i], best.all, 100 * serial / best.all, 100 * best.piped / best.all, 100 * best.loops / best.all,
            best.all / (larger(serial, best.piped / (MANY_CORES - 1)) + best.loops_spread), MANY_CORES);
    }
    return 0;
}
