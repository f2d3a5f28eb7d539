/* One cheap pass over all jobs: which took longest, and what each process's jobs wait for on each engine. */
#pragma once

#include "analysis/owners.h"
#include "analysis/why/explainer.h"
#include "analysis/window.h"

/* One owner's jobs on one engine. */
struct job_group {
    uint32_t engine, owner; /* the owner may be NO_OWNER */
    int64_t jobs;
    int64_t latency_ns;      /* the sum of their latencies */
    int64_t ns[CAUSE_COUNT]; /* adds up to `latency_ns`; divide by `jobs` for a mean */
    int64_t held_idle_ns;    /* of ns[CAUSE_DEPENDENCY], how much passed with nothing running on the engine */
    int64_t behind_own_ns;   /* of ns[CAUSE_ENGINE_BUSY], how much was behind the owner's own jobs */
    /* The other owner that they waited behind for longest. Unless `culprit_ns` is 0; it may be NO_OWNER. */
    uint32_t culprit;
    int64_t culprit_ns;
    const char *unknown_detail; /* what would explain most of ns[CAUSE_UNKNOWN], or NULL */
    uint32_t worst_job;
};

struct ranked_job {
    uint32_t job;
    int64_t latency_ns;
};

/* All zeros is empty. */
struct job_waits {
    int64_t jobs;
    VECTOR(struct ranked_job) worst; /* longest first */
    VECTOR(struct job_group) groups; /* most waiting first: `latency_ns` less the time spent running */
};

/*
 * A job's latency here runs from its first known time to its last, and a job counts if the first is in the window and
 * its owner is selected. explain_job() adds the submitting and the waiting thread's time at either end.
 */
void job_waits_find(struct explainer *explainer, const struct window *window, const struct owners *owners,
                    size_t worst_count, struct job_waits *waits);
void job_waits_free(struct job_waits *waits);
