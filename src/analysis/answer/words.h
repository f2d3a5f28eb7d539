/* How answers name threads, jobs and causes. Names are cut short, and are not yet escaped. */
#pragma once

#include "analysis/answer/answer.h"

/* Returned by value, as a struct shown is. */
struct words {
    char text[512];
};

PRINTF_LIKE(1) struct words words_of(const char *format, ...);

/* Cuts a long name, between characters. */
struct words short_name(const char *name);

struct words owner_words(const struct owners *owners, uint32_t owner); /* "Xorg (1150)" */
struct words thread_words(const struct owners *owners, int64_t utid);  /* "RenderThread (2013)" */
struct words engine_words(struct store *store, int64_t engine);        /* "gfx", or "gfx of GPU 1" among several */

uint32_t subject_owner(const struct answer *answer);

/* NULL for UNKNOWN. */
const char *slice_name(const struct answer *answer, int64_t slice);

/* The job that is to blame for a part, which for a run is the job itself; or UNKNOWN. */
static inline int64_t part_blamed_job(const struct part *part)
{
    return part->cause == CAUSE_GPU_RUNNING ? part->job : part->other_job;
}

/* For a table, as in "behind other jobs". */
const char *cause_label(enum cause cause);

/* What happened in a part, as in "it waited behind job 7 of Xorg (1150)". `jobs` counts those that it stands for. */
struct words answer_clause(const struct answer *answer, const struct part *part, int64_t jobs);

/* Who or what is to blame, for a table. May be empty. */
struct words answer_blame(const struct answer *answer, const struct culprit *culprit);

/* A sentence on a row of gpu_incident. */
struct words incident_words(struct store *store, uint32_t row);

void answer_add_sentences(struct answer *answer);

/* Whether the subject is one of PyTorch's profiler steps. */
bool is_step(const struct answer *answer);
