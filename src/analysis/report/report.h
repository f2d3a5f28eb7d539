/*
 * What the GPUs and CPUs did in a window, and for whom. docs/report.md defines each figure; any may be UNKNOWN.
 *
 * A section is a part of struct report, a report_add_*() that fills it, and a function in each of text*.c and json.c.
 * Names are borrowed from the store, and NULL where it has none.
 */
#pragma once

#include <stdio.h>

#include "analysis/distribution.h"
#include "analysis/owners.h"
#include "analysis/pacing/pacing.h"
#include "analysis/report/frequency.h"

/* Of the jobs that began in the window. */
struct job_figures {
    struct distribution duration, latency;
    int64_t count;
};

struct report_machine {
    const char *name;
    const char *label;                /* never NULL */
    struct window window, job_window; /* see window_init_jobs() */
    bool has_jobs, has_runs, has_sched;
};

/* One process's use of one engine. */
struct report_share {
    struct owner_label who;
    int64_t jobs, gpu_ns;
};

struct report_engine {
    const char *name, *kind;
    uint32_t ugpu;
    const struct window *window; /* its machine's job_window */
    bool is_stream;
    struct job_figures jobs;
    int64_t untimed_jobs, retired_together_jobs;
    struct coverage busy, queued, runnable, waited;
    VECTOR(struct report_share) shares; /* largest first */
};

/* The stages, kernels or slices of one name. */
struct report_work {
    wide_sum timed_ns; /* the whole lengths of the `timed_count` that began in the window and have an end */
    const char *name;
    int64_t count, timed_count, mean_ns;
    int64_t total_ns, inner_ns, self_ns;
};

typedef VECTOR(struct report_work) work_list; /* by self time */

struct report_counter {
    const char *name, *unit;
    uint32_t track;
    int64_t sampled_ns, nonzero_ns;
    double mean, nonzero_mean, max; /* or NaN */
};

/* The incidents, or the long waits, of one kind. */
struct report_tally {
    const char *kind;
    int64_t count, first_ts;
};

typedef VECTOR(struct report_tally) tally_list;

/* A job that took longer than this from being queued to being submitted had a long wait. */
enum { LONG_WAIT_NS = 1000000 };

struct report_clock_fit {
    bool exists;
    int64_t pieces, samples, error_ns;
    double rate_error_ppm; /* or NaN */
};

/* From Android's work periods. */
struct report_uid {
    int64_t uid, gpu_ns;
};

struct report_gpu {
    const char *name, *driver;
    int64_t busy_ns, number;
    const struct window *window, *job_window; /* its machine's */
    struct coverage busy;
    residency frequency;
    VECTOR(uint32_t) engines;
    work_list stages, kernels;
    VECTOR(struct report_counter) counters;
    VECTOR(struct report_uid) uids; /* largest first */
    int64_t unsampled_counters, off_ns;
    tally_list incidents, holds;
    int64_t long_waits;
    struct report_clock_fit clock_fit;
    struct distribution overhang; /* of the stages that are linked to jobs */
    int64_t unlinked_stages;
};

struct report_cpu {
    int64_t cpu, busy_ns, unknown_ns;
    residency frequency;
    uint32_t ucpu;
    const struct window *window; /* its machine's */
};

struct report_process {
    struct owner_label who;
    const char *thread_name; /* of one of its threads, if it has no name of its own */
    struct job_figures jobs;
    struct usage gpu, cpu;
    int64_t gpu_ns, gpu_cycles, cpu_ns, cpu_cycles;
    uint32_t engine_count, main_engine;
    int64_t main_engine_ns;
};

struct report_display {
    int64_t machine, ugpu, crtc, vblanks, period_ns;
};

struct report_problem {
    const char *name, *message, *advice;
    int64_t count;
};

struct report {
    struct store *store;
    struct window window;       /* of all machines */
    const char *process_filter; /* or NULL */
    bool has_jobs, has_runs, has_sched, has_counters, has_holds, has_gpu_clock,
        has_cpu_clock; /* anywhere in the trace */

    VECTOR(struct report_machine) machines; /* by id */
    VECTOR(struct report_gpu) gpus;         /* by ugpu */
    VECTOR(struct report_engine) engines;   /* by id */
    VECTOR(struct report_cpu) cpus;
    VECTOR(struct report_process) processes; /* by GPU time, then CPU time; one may have NO_OWNER */
    work_list slices;                        /* only if there is nothing else to show */
    VECTOR(struct report_display) displays;
    struct pacing pacing;
    VECTOR(struct report_problem) problems;

    struct owners owners;
    struct map process_of_owner; /* until `processes` is sorted */
    struct usage *thread_usages; /* by utid, until they are added to `processes` */
    struct arena texts;
};

/* Each may be NULL. See window_init() and owners_select(). */
struct report_request {
    const char *from, *to, *process;
};

/* Fills a zeroed report, which must be freed even if this fails or raises. */
bool report_compute(struct report *report, struct store *store, struct report_request request, struct error *error);
void report_free(struct report *report);

void report_write_text(const struct report *report, FILE *out, bool colour);
void report_write_json(const struct report *report, FILE *out);

/* For the sections. */

void report_add_devices(struct report *report);
void report_add_gpus(struct report *report);
void report_add_gpu_notes(struct report *report);
void report_add_stages(struct report *report);
void report_add_kernels(struct report *report);
void report_add_counters(struct report *report);
void report_add_uids(struct report *report);
void report_add_cpus(struct report *report);
void report_add_slices(struct report *report);
void report_add_displays(struct report *report);

/* `machine` may be UNKNOWN, for the window of all. */
static inline const struct window *report_window(const struct report *report, int64_t machine)
{
    return machine == UNKNOWN ? &report->window : &report->machines.items[machine].window;
}

/* The owner's index in `processes`, to which it is added if need be. */
uint32_t report_process_of(struct report *report, uint32_t owner);
