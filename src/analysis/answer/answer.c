/* Gathers an explanation's parts into shares and culprits, and ranks them. */
#include "analysis/answer/answer.h"

#include <inttypes.h>

#include "analysis/answer/words.h"
#include "analysis/scan.h"

/* A share within another is listed if it has this fraction of the whole. */
enum { LISTED_FRACTION = 20, MAX_LISTED_DEPTH = 4 };

const char *subject_noun(enum subject_kind kind)
{
    return kind == SUBJECT_JOB ? "job" : "frame";
}

bool subject_check(struct store *store, enum subject_kind kind, int64_t id, struct error *error)
{
    const struct table *table = store_table(store, kind == SUBJECT_JOB ? TABLE_GPU_JOB : TABLE_FRAME);
    if (is_row_of(table, id))
        return true;
    if (table->row_count == 0)
        return error_set(error, "there is no %s %" PRId64 ": the trace has no %ss", subject_noun(kind), id,
                         subject_noun(kind));
    return error_set(error, "there is no %s %" PRId64 ": %s.id runs from 0 to %u", subject_noun(kind), id,
                     kind == SUBJECT_JOB ? "gpu_job" : "frame", table->row_count - 1);
}

void answer_explain(struct answer *answer, struct explainer *explainer, struct subject subject)
{
    struct explanation *explanation = &answer->explanation;
    answer->store = explainer->store;
    answer->subject = subject;
    answer->first_share = NO_SHARE;
    owners_init(&answer->owners, answer->store);
    explainer_begin(explainer);
    if (subject.kind == SUBJECT_JOB)
        explain_job(explainer, subject.id, explanation);
    else
        explain_frame(explainer, subject.id, explanation);
    explainer_end(explainer);
    answer->latency_ns = explanation->parts.count ? time_between(explanation->start, explanation->end) : 0;
}

static uint32_t share_of(struct answer *answer, uint32_t parent, enum cause cause)
{
    uint32_t index = map_get(&answer->share_by_key, parent, cause);
    if (index == MAP_MISSING) {
        index = (uint32_t)answer->shares.count;
        vector_push(&answer->shares, (struct share){parent, cause, 0, NO_SHARE, NO_SHARE});
        map_put(&answer->share_by_key, parent, cause, index);
    }
    return index;
}

static uint64_t hash_of_text(const char *text)
{
    uint64_t hash = 0;
    for (; text && *text; text++)
        hash = hash_pair(hash, (unsigned char)*text);
    return hash;
}

/* Jobs are blamed by their process, and a running thread by what it was doing. */
static uint64_t blame_key(const struct answer *answer, const struct part *part)
{
    if (part->cause == CAUSE_UNKNOWN)
        return hash_pair(hash_of_text(part->detail), hash_of_text(slice_name(answer, part->slice)));
    int64_t job = part_blamed_job(part);
    uint64_t who = job != UNKNOWN ? job_owner(&answer->owners, job) : hash_pair(part->utid, part->other_utid);
    bool goes_by_slice = job == UNKNOWN && part->other_utid == UNKNOWN;
    return hash_pair(
        who, hash_pair(hash_of_text(part->detail), goes_by_slice ? hash_of_text(slice_name(answer, part->slice)) : 0));
}

static int64_t length_of(const struct part *part)
{
    return time_between(part->start, part->end);
}

/* `first_of_job`, if given, holds 1 more than the first culprit of each job, and spares most of them the map. */
static bool is_new_job(struct answer *answer, uint32_t *first_of_job, uint32_t culprit, int64_t job)
{
    if (first_of_job && (first_of_job[job] == 0 || first_of_job[job] == culprit + 1)) {
        bool is_new = first_of_job[job] == 0;
        first_of_job[job] = culprit + 1;
        return is_new;
    }
    if (map_get(&answer->counted_jobs, culprit, (uint64_t)job) != MAP_MISSING)
        return false;
    map_put(&answer->counted_jobs, culprit, (uint64_t)job, 0);
    return true;
}

static void add_blame(struct answer *answer, uint32_t *first_of_job, uint32_t share, const struct part *part)
{
    uint64_t key = blame_key(answer, part);
    uint32_t index = map_get(&answer->culprit_by_key, share, key);
    if (index == MAP_MISSING) {
        index = (uint32_t)answer->culprits.count;
        vector_push(&answer->culprits, (struct culprit){.share = share, .longest = part});
        map_put(&answer->culprit_by_key, share, key, index);
    }
    struct culprit *culprit = &answer->culprits.items[index];
    figure_add(&culprit->ns, length_of(part));
    if (length_of(part) > length_of(culprit->longest))
        culprit->longest = part;
    int64_t job = part_blamed_job(part);
    culprit->jobs += job != UNKNOWN && is_new_job(answer, first_of_job, index, job);
}

static void gather(struct answer *answer)
{
    enum { MAX_JOBS_PER_PART = 16 };
    uint32_t share = NO_SHARE, jobs = store_table(answer->store, TABLE_GPU_JOB)->row_count;
    uint32_t *first_of_job =
        answer->explanation.parts.count > jobs / MAX_JOBS_PER_PART ? NEW_ARRAY(uint32_t, jobs + 1) : NULL;
    unsigned levels = 0; /* from the subject down to `share` */
    vector_each(part, &answer->explanation.parts) {
        for (; levels > part->depth; levels--)
            share = answer->shares.items[share].parent;
        share = share_of(answer, share, part->cause);
        levels++;
        figure_add(&answer->shares.items[share].ns, length_of(part));
        add_blame(answer, first_of_job, share, part);
        if (answer_is_root(answer, part))
            figure_add(&answer->root_ns[part->cause], length_of(part));
    }
    free(first_of_job);
}

static int compare_culprits(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;
    if (a->share != b->share)
        return COMPARE(a->share, b->share);
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->longest, b->longest);
}

/* A share has at most one sibling for each cause, so inserting is cheap. */
static void rank(struct answer *answer)
{
    struct share *shares = answer->shares.items;
    for (uint32_t index = 0; index < answer->shares.count; index++) {
        struct share *share = &shares[index];
        uint32_t *link = share->parent == NO_SHARE ? &answer->first_share : &shares[share->parent].first_child;
        while (*link != NO_SHARE && shares[*link].ns >= share->ns)
            link = &shares[*link].next_sibling;
        share->next_sibling = *link;
        *link = index;
    }
    vector_sort(&answer->culprits, compare_culprits);
    for (uint32_t index = (uint32_t)answer->culprits.count; index-- > 0;) {
        struct share *share = &shares[answer->culprits.items[index].share];
        share->first_culprit = index;
        share->culprit_count++;
    }
}

void answer_finish(struct answer *answer)
{
    gather(answer);
    rank(answer);
    answer_add_sentences(answer);
}

static size_t count_siblings(const struct answer *answer, uint32_t first)
{
    size_t count = 0;
    answer_each_share(share, answer, first) count++;
    return count;
}

size_t answer_list(const struct answer *answer, struct listed_share rows[GRID_MAX_ROWS])
{
    size_t count = 0, spare = GRID_MAX_ROWS - min_u64(count_siblings(answer, answer->first_share), GRID_MAX_ROWS);
    uint32_t next[MAX_LISTED_DEPTH + 1] = {answer->first_share};
    for (int depth = 0; depth >= 0 && count < GRID_MAX_ROWS;) {
        const struct share *share = answer_share_at(answer, next[depth]);
        if (!share || (depth > 0 && (spare == 0 || share->ns < answer->latency_ns / LISTED_FRACTION))) {
            depth--;
            continue;
        }
        rows[count++] = (struct listed_share){share, (unsigned)depth};
        spare -= depth > 0;
        next[depth] = share->next_sibling;
        if (depth < MAX_LISTED_DEPTH)
            next[++depth] = share->first_child;
    }
    return count;
}

enum cause take_largest_cause(const int64_t ns[CAUSE_COUNT], bool is_taken[CAUSE_COUNT])
{
    enum cause largest = CAUSE_COUNT;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!is_taken[cause] && ns[cause] > (largest == CAUSE_COUNT ? 0 : ns[largest]))
            largest = cause;
    }
    if (largest != CAUSE_COUNT)
        is_taken[largest] = true;
    return largest;
}

/* A frame that runs from one mark to the next also holds any time in which the program had nothing to draw. */
bool answer_may_be_pause(const struct answer *answer)
{
    enum { PAUSE_NS = 250 * 1000 * 1000 };
    const struct share *main = answer_share_at(answer, answer->first_share);
    if (answer->subject.kind != SUBJECT_FRAME || !main || main->ns < PAUSE_NS ||
        (main->cause != CAUSE_UNKNOWN && main->cause != CAUSE_THREAD_BLOCKED) || is_step(answer))
        return false;
    const struct part *longest = answer_main_culprit(answer, main)->longest;
    return longest->slice == UNKNOWN && longest->job == UNKNOWN &&
           table_get(store_table(answer->store, TABLE_FRAME), FRAME_MISSED, answer->subject.id) == UNKNOWN;
}

int64_t frame_overrun_ns(const struct table *frames, uint32_t frame)
{
    int64_t dur = table_get(frames, FRAME_DUR, frame), deadline = table_get(frames, FRAME_DEADLINE_TS, frame);
    if (dur < 0 || deadline == UNKNOWN)
        return UNKNOWN;
    return time_between(deadline, time_after(table_get(frames, FRAME_TS, frame), dur));
}

void answer_free(struct answer *answer)
{
    explanation_free(&answer->explanation);
    vector_free(&answer->shares);
    vector_free(&answer->culprits);
    vector_free(&answer->sentences);
    arena_free(&answer->texts);
    map_free(&answer->share_by_key);
    map_free(&answer->culprit_by_key);
    map_free(&answer->counted_jobs);
    *answer = (struct answer){0};
}
