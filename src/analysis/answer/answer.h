/* An explanation of one job or frame, made ready for people: its causes ranked, and a few sentences. */
#pragma once

#include "analysis/json_writer.h"
#include "analysis/owners.h"
#include "analysis/page.h"
#include "analysis/why/explainer.h"
#include "base/error.h"
#include "base/map.h"

struct subject {
    enum subject_kind { SUBJECT_JOB, SUBJECT_FRAME } kind;
    uint32_t id;
};

#define NO_SHARE UINT32_MAX

/* The parts of a share that have the same thread, process or hold to blame. */
struct culprit {
    uint32_t share;
    int64_t ns;
    int64_t jobs;               /* how many different ones are to blame */
    const struct part *longest; /* stands for them all */
};

/* All the time that one cause took, within the subject or within another share. */
struct share {
    uint32_t parent; /* or NO_SHARE */
    enum cause cause;
    int64_t ns;
    uint32_t first_child, next_sibling;    /* largest first; or NO_SHARE */
    uint32_t first_culprit, culprit_count; /* in `culprits`, largest first */
};

struct sentence {
    const char *text;
    bool is_warning;
};

/* All zeros is empty. */
struct answer {
    struct store *store;
    struct owners owners;
    struct subject subject;
    struct explanation explanation;
    int64_t latency_ns;
    uint32_t first_share; /* or NO_SHARE. It and its siblings add up to `latency_ns` */
    VECTOR(struct share) shares;
    VECTOR(struct culprit) culprits;
    int64_t root_ns[CAUSE_COUNT]; /* of the parts with none within them, which add up too */
    VECTOR(struct sentence) sentences;
    struct arena texts;
    struct map share_by_key, culprit_by_key, counted_jobs;
};

/* "job" or "frame". */
const char *subject_noun(enum subject_kind kind);

/* Fails, naming the ids that there are, unless `id` is one. */
bool subject_check(struct store *store, enum subject_kind kind, int64_t id, struct error *error);

/* Fills only the explanation of an empty answer, which is enough for answer_clause(). */
void answer_explain(struct answer *answer, struct explainer *explainer, struct subject subject);

/* After answer_explain(): ranks the causes, and adds the sentences. */
void answer_finish(struct answer *answer);

/* Leaves it empty. */
void answer_free(struct answer *answer);

static inline const struct culprit *answer_main_culprit(const struct answer *answer, const struct share *share)
{
    return &answer->culprits.items[share->first_culprit];
}

#define answer_each_share(share, answer, first)                                                                        \
    for (const struct share *(share) = answer_share_at(answer, first); (share);                                        \
         (share) = answer_share_at(answer, (share)->next_sibling))

static inline const struct share *answer_share_at(const struct answer *answer, uint32_t index)
{
    return index == NO_SHARE ? NULL : &answer->shares.items[index];
}

static inline bool answer_is_root(const struct answer *answer, const struct part *part)
{
    return part == vector_last(&answer->explanation.parts) || part[1].depth <= part->depth;
}

/* A share that a table lists, and how many others it lies within. */
struct listed_share {
    const struct share *share;
    unsigned depth;
};

/* Lists every cause of the subject's own time, each followed by the large ones within it. Returns how many. */
size_t answer_list(const struct answer *answer, struct listed_share rows[GRID_MAX_ROWS]);

/* The largest cause with any time that is not yet taken, or CAUSE_COUNT. */
enum cause take_largest_cause(const int64_t ns[CAUSE_COUNT], bool is_taken[CAUSE_COUNT]);

/* After answer_finish(). */
bool answer_may_be_pause(const struct answer *answer);

/* How far a frame ended after its deadline, or UNKNOWN. */
int64_t frame_overrun_ns(const struct table *frames, uint32_t frame);

void answer_write_sentences(struct page *page, const struct answer *answer);
void answer_write_table(struct page *page, const struct answer *answer);

/* An object in the open array. */
void answer_write_json(struct json_writer *json, const struct answer *answer);

/* The keys "process" and "pid". */
void write_owner_json(struct json_writer *json, const struct owners *owners, uint32_t owner);

/* An array of the causes that took any time, largest first. */
void write_causes_json(struct json_writer *json, const char *key, const int64_t ns[CAUSE_COUNT]);
