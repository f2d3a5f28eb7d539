/* An answer's sentences: what the subject is, its main causes down the chain, and what happened meanwhile. */
#include <inttypes.h>

#include "analysis/answer/words.h"
#include "analysis/phrases.h"

/* A cause gets a sentence if it has this fraction of the whole. */
enum { SAID_FRACTION = 10, MAX_SAID_CAUSES = 3, MAX_SAID_DEPTH = 3, MAX_SAID_INCIDENTS = 3 };

/* The sentence for a cause leaves out its lesser culprits if they have no more than this fraction of it. */
enum { NEGLIGIBLE_FRACTION = 200 };

static void say(struct answer *answer, bool is_warning, struct words words)
{
    vector_push(&answer->sentences,
                (struct sentence){arena_copy(&answer->texts, str_from(words.text)).data, is_warning});
}

static struct words of_owner(const struct answer *answer)
{
    uint32_t owner = subject_owner(answer);
    return owner == NO_OWNER ? words_of("%s", "") : words_of(" of %s", owner_words(&answer->owners, owner).text);
}

static void say_job(struct answer *answer)
{
    const struct table *jobs = store_table(answer->store, TABLE_GPU_JOB);
    uint32_t id = answer->subject.id;
    const char *name = text_or_null(answer->store, table_get(jobs, JOB_NAME, id));
    struct words job =
        words_of("Job %u%s%s on %s", id, name ? words_of(" (%s)", short_name(name).text).text : "",
                 of_owner(answer).text, engine_words(answer->store, table_get(jobs, JOB_ENGINE_ID, id)).text);
    if (answer->latency_ns)
        say(answer, false,
            words_of("%s took %s from %s.", job.text, show_duration(answer->latency_ns).text,
                     show_moment(answer->explanation.start).text));
    else
        say(answer, false, words_of("%s shows at one moment only, so there is no time to explain.", job.text));
    struct str status = store_text(answer->store, table_get(jobs, JOB_STATUS, id));
    if (str_equal(status, STR("unfinished")))
        say(answer, true, words_of("It was unfinished when the trace ended."));
    else if (str_equal(status, STR("lost")))
        say(answer, true, words_of("Its end is missing from the trace."));
}

static struct words deadline_words(const struct table *frames, uint32_t id)
{
    int64_t missed = table_get(frames, FRAME_MISSED, id), overrun = frame_overrun_ns(frames, id);
    if (missed == UNKNOWN)
        return words_of("%s", "");
    int64_t margin = missed || overrun == UNKNOWN ? overrun : -overrun;
    return words_of(", and %s its deadline%s", missed ? "missed" : "met",
                    margin > 0 ? words_of(" by %s", show_duration(margin).text).text : "");
}

static struct words frame_words(const struct answer *answer)
{
    uint32_t id = answer->subject.id;
    const char *name = slice_name(answer, table_get(store_table(answer->store, TABLE_FRAME), FRAME_SLICE_ID, id));
    return is_step(answer) && name ? words_of("%s (frame %u)", short_name(name).text, id) : words_of("Frame %u", id);
}

/* A late start is often the fault of the frame before. */
static void say_predecessor(struct answer *answer)
{
    enum { MAX_FRAMES_BACK = 1000 };
    const struct table *frames = store_table(answer->store, TABLE_FRAME);
    uint32_t id = answer->subject.id;
    int64_t ts = table_get(frames, FRAME_TS, id), due = answer->explanation.start;
    for (uint32_t other = id; due < ts && other-- > 0 && id - other <= MAX_FRAMES_BACK;) {
        if (table_get(frames, FRAME_UPID, other) != table_get(frames, FRAME_UPID, id) ||
            table_get(frames, FRAME_NAME, other) != table_get(frames, FRAME_NAME, id))
            continue;
        int64_t start = table_get(frames, FRAME_TS, other),
                end = time_after(start, table_get(frames, FRAME_DUR, other));
        int64_t ns = time_between(max_i64(due, start), min_i64(end, ts));
        if (ns > answer->latency_ns / SAID_FRACTION)
            say(answer, false,
                words_of("Frame %u was still being made for %s of its late start.", other, show_duration(ns).text));
        return;
    }
}

static void say_frame(struct answer *answer)
{
    const struct table *frames = store_table(answer->store, TABLE_FRAME);
    uint32_t id = answer->subject.id;
    int64_t ts = table_get(frames, FRAME_TS, id), start = answer->explanation.start;
    if (answer->latency_ns)
        say(answer, false,
            words_of("%s%s took %s from %s%s%s.", frame_words(answer).text, of_owner(answer).text,
                     show_duration(answer->latency_ns).text, show_moment(start).text,
                     start < ts ? ", when it was due" : "", deadline_words(frames, id).text));
    else
        say(answer, false,
            words_of("Frame %u%s at %s has no time to explain.", id, of_owner(answer).text, show_moment(ts).text));
    if (table_get(frames, FRAME_DUR, id) < 0)
        say(answer, true, words_of("Its end is not in the trace."));
    if (table_get(frames, FRAME_IS_STUFFED, id) == 1)
        say(answer, false,
            table_get(frames, FRAME_MISSED, id) == 1
                ? words_of("Android counts it as late in its own right, as well as queued behind earlier buffers.")
                : words_of("It queued behind earlier buffers."));
    say_predecessor(answer);
}

static struct words spent_on(enum cause cause)
{
    static const char *const phrases[CAUSE_COUNT] = {
        [CAUSE_DEPENDENCY] = "waiting for fences",
        [CAUSE_SCHEDULER_LATE] = "waiting for the scheduler",
        [CAUSE_SIGNAL] = "on signals and wake-ups",
        [CAUSE_LAUNCH_OVERHEAD] = "on launches",
    };
    return words_of("was spent %s", phrases[cause] ? phrases[cause] : cause_label(cause));
}

static void say_share(struct answer *answer, const struct share *share)
{
    const struct culprit *culprit = answer_main_culprit(answer, share);
    struct words clause = answer_clause(answer, culprit->longest, culprit->jobs);
    bool is_within = share->parent != NO_SHARE;
    struct words size =
        words_of("%s%s", show_duration(share->ns).text,
                 is_within ? "" : words_of(" (%s)", show_share(share->ns, answer->latency_ns).text).text);
    if (share->cause == CAUSE_UNKNOWN || share->ns - culprit->ns <= share->ns / NEGLIGIBLE_FRACTION)
        say(answer, false, words_of("%s %s, %s.", is_within ? "Within that, for" : "For", size.text, clause.text));
    else
        say(answer, false,
            words_of("%s%s %s: for %s, %s.", is_within ? "Within that, " : "", size.text, spent_on(share->cause).text,
                     show_duration(culprit->ns).text, clause.text));
}

/* Slices show where a thread was, even if nothing shows whether it ran. */
static void say_whereabouts(struct answer *answer, const struct share *share)
{
    const struct culprit *first = answer_main_culprit(answer, share);
    for (const struct culprit *culprit = first; culprit < first + share->culprit_count; culprit++) {
        const char *name = slice_name(answer, culprit->longest->slice);
        if (name && culprit->longest->utid != UNKNOWN) {
            say(answer, false,
                words_of("For %s of that, %s was in %s.", show_duration(culprit->ns).text,
                         thread_words(&answer->owners, culprit->longest->utid).text, short_name(name).text));
            return;
        }
    }
}

static void say_causes(struct answer *answer)
{
    int64_t least = answer->latency_ns / SAID_FRACTION;
    size_t said = 0;
    answer_each_share(share, answer, answer->first_share)
    {
        bool is_notable_unknown = share->cause == CAUSE_UNKNOWN && is_worth_saying(share->ns, answer->latency_ns);
        if (said && !is_notable_unknown && (said >= MAX_SAID_CAUSES || share->ns < least))
            continue;
        said++;
        const struct share *link = share;
        for (unsigned depth = 0; link && depth <= MAX_SAID_DEPTH && (depth == 0 || link->ns >= least); depth++) {
            say_share(answer, link);
            if (link->cause == CAUSE_UNKNOWN)
                say_whereabouts(answer, link);
            link = answer_share_at(answer, link->first_child);
        }
    }
}

static void say_incidents(struct answer *answer)
{
    int64_t count = 0;
    vector_each(remark, &answer->explanation.remarks) {
        if (remark->kind == REMARK_INCIDENT && count++ < MAX_SAID_INCIDENTS)
            say(answer, true, incident_words(answer->store, (uint32_t)remark->incident));
    }
    if (count > MAX_SAID_INCIDENTS)
        say(answer, true, words_of("It logged %s more.", show_count(count - MAX_SAID_INCIDENTS).text));
}

static void say_frequency(struct answer *answer)
{
    const struct remark *costliest = NULL;
    int64_t cost_ns = 0;
    bool is_steady = true;
    vector_each(remark, &answer->explanation.remarks) {
        if (remark->kind != REMARK_LOW_FREQUENCY)
            continue;
        figure_add(&cost_ns, max_i64(remark->cost_ns, 0));
        is_steady &= !costliest || remark->khz == costliest->khz;
        costliest = !costliest || remark->cost_ns > costliest->cost_ns ? remark : costliest;
    }
    if (costliest)
        say(answer, true,
            words_of("The GPU ran %sat %s, below its top of %s, which could have cost up to %s.",
                     is_steady ? "" : "in part ", show_frequency(costliest->khz).text,
                     show_frequency(costliest->top_khz).text, show_duration(cost_ns).text));
}

static void say_once(struct answer *answer, enum remark_kind kind, const char *text)
{
    vector_each(remark, &answer->explanation.remarks) {
        if (remark->kind == kind) {
            say(answer, false, words_of("%s", text));
            return;
        }
    }
}

void answer_add_sentences(struct answer *answer)
{
    if (answer->subject.kind == SUBJECT_JOB)
        say_job(answer);
    else
        say_frame(answer);
    say_causes(answer);
    if (answer_may_be_pause(answer))
        say(answer, false, words_of("It has no deadline, so this may be a pause with nothing to draw."));
    say_incidents(answer);
    say_frequency(answer);
    say_once(answer, REMARK_INFERRED, "Starts on the GPU are inferred, as the trace does not log them.");
    say_once(answer, REMARK_THREADS_ASSUMED,
             "No slice shows who drew it, so the main thread and any RenderThread are assumed.");
}
