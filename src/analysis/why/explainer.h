/* Works out explanations. It belongs to one thread, and keeps the indexes that its answers needed. */
#pragma once

#include "analysis/why/explanation.h"

/* Start with {.store = store}. */
struct explainer {
    struct store *store;
    struct job_index *jobs;
    struct thread_index *threads;
    bool is_at_work;
};

/* Leaves it ready for use. */
void explainer_free(struct explainer *explainer);

/* Around each explanation. One that raised may have left an index half made, so the next starts afresh. */
void explainer_begin(struct explainer *explainer);
void explainer_end(struct explainer *explainer);

/* Each of these fills an empty explanation. */

/* From the submitting call, or the job's first known time, to its signal or the wake-up of its waiter. */
void explain_job(struct explainer *explainer, uint32_t job, struct explanation *explanation);

/* From when the frame should have begun to its end. */
void explain_frame(struct explainer *explainer, uint32_t frame, struct explanation *explanation);

/* Each of these adds parts that cover exactly [start, end], at `depth` and below. */

void explain_job_between(struct explainer *explainer, uint32_t job, int64_t start, int64_t end, unsigned depth,
                         struct explanation *explanation);

/* A wait for a job's fence is a DEPENDENCY, with the job's own parts within it. */
void explain_thread_between(struct explainer *explainer, uint32_t utid, int64_t start, int64_t end, unsigned depth,
                            struct explanation *explanation);

/* Adds the remarks for the jobs that the parts name. */
void explain_circumstances(struct explainer *explainer, struct explanation *explanation);
