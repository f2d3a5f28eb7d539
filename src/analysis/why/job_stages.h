/* A job's life as a few stages. A stage's cause may still depend on whether the engine was busy. */
#pragma once

#include "analysis/blind_spots.h"
#include "analysis/why/engine_turns.h"
#include "analysis/why/explainer.h"
#include "analysis/why/hosts.h"
#include "analysis/why/row_groups.h"

/* Chains of dependencies are followed to this depth. */
enum { MAX_WHY_DEPTH = 8 };

struct stage {
    int64_t start, end;
    enum cause cause;
    /* Where another job had `engine`, the cause is this instead. CAUSE_COUNT if that makes no difference. */
    enum cause if_busy;
    uint32_t engine;
    bool is_measured; /* so it holds even where events were lost */
    int64_t other_job;
    const char *detail;
};

/* The stages follow each other from the job's first known time to its last. */
struct job_life {
    int64_t start, end;
    int64_t submit_ts; /* or UNKNOWN */
    bool has_ended;
    uint32_t engine;
    VECTOR(struct stage) stages;
};

struct job_index {
    struct store *store;
    const struct table *jobs;
    struct all_turns turns;
    blind_spots blind_spots;
    struct hosts hosts;
    bool has_hosts;
    struct row_groups runs, deps, holds, waits, of_thread, frequencies;
    uint32_t *held_ahead; /* by job: the one before it in its context that was held longest, or NO_GROUP */
    int64_t *top_khz;     /* by ugpu */
    const char **advice;  /* by engine: the events that show what holds a job in the queue */
    string_id inferred, lost;
    struct job_life lives[MAX_WHY_DEPTH + 1]; /* scratch, by depth */
    int64_t chain[MAX_WHY_DEPTH + 1];         /* 1 more than the job being explained at each depth, or 0 */
};

extern const char end_is_missing[];

struct job_index *explainer_jobs(struct explainer *explainer);
void job_index_free(struct job_index *index);

/* Replaces what `life` held. */
void job_life_find(struct job_index *index, uint32_t job, struct job_life *life);

/* When the CPU learned that the job had ended, or else when it ended, or UNKNOWN. */
int64_t job_done_ts(const struct table *jobs, uint32_t job);

/* Whether a part at this depth may have the job's parts within it: not too deep, and not round in a circle. */
bool may_follow(struct explainer *explainer, unsigned depth, int64_t job);

/* Built on first use. */
const struct hosts *job_hosts(struct job_index *index);

/* Another stream's job held it until `held_until`. The rest is launch overhead, but for the unknown stretch. */
struct stream_wait {
    int64_t awaited_job, held_until;
    int64_t unknown_from, unknown_until;
};

/* For a job whose own stream was free from `free_ts`. */
struct stream_wait stream_wait_find(struct job_index *index, uint32_t job, int64_t free_ts, int64_t start_ts);
