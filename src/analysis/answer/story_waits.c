/* The story's paragraph on what each process's jobs wait for. */
#include "analysis/answer/story.h"
#include "analysis/answer/words.h"
#include "analysis/phrases.h"

/* A group is mentioned if its jobs spend this fraction of their time waiting, and wait as much of the first group's. */
enum { MAX_GROUPS = 3, NOTABLE_FRACTION = 10 };

static int64_t waiting_ns(const struct job_group *group)
{
    return group->latency_ns - group->ns[CAUSE_GPU_RUNNING];
}

static struct shown show_mean(const struct job_group *group, int64_t ns)
{
    return show_duration(ns / group->jobs);
}

static struct words queueing_words(const struct story *story, const struct job_group *group)
{
    int64_t ns = group->ns[CAUSE_ENGINE_BUSY];
    bool is_own = group->behind_own_ns >= group->culprit_ns;
    int64_t main_ns = is_own ? group->behind_own_ns : group->culprit_ns;
    struct words whose = is_own ? words_of("its own earlier jobs") : owner_words(&story->owners, group->culprit);
    if (main_ns == 0)
        return words_of("behind other jobs");
    if (is_worth_saying(ns - main_ns, ns))
        return words_of("behind other jobs (%s behind %s)", show_mean(group, main_ns).text, whose.text);
    return words_of("behind %s", whose.text);
}

static struct words wait_words(const struct story *story, const struct job_group *group, enum cause cause)
{
    switch (cause) {
    case CAUSE_ENGINE_BUSY:
        return queueing_words(story, group);
    case CAUSE_DEPENDENCY:
        if (!is_worth_saying(group->held_idle_ns, group->ns[cause]))
            return words_of("held by fences");
        return words_of("held by fences (%s of that with the engine idle)",
                        show_share(group->held_idle_ns, group->ns[cause]).text);
    case CAUSE_UNKNOWN:
        return group->unknown_detail ? words_of("unknown (it would take %s to explain it)", group->unknown_detail)
                                     : words_of("unknown");
    case CAUSE_SCHEDULER_LATE:
        return words_of("ready with the engine free");
    case CAUSE_SIGNAL:
        return words_of("until the CPU learns of the end");
    default:
        return words_of("%s", cause_label(cause));
    }
}

static void write_group(struct page *page, const struct story *story, const struct job_group *group)
{
    page_write(page, STYLE_STRONG, "Jobs of %s on %s", owner_words(&story->owners, group->owner).text,
               engine_words(story->store, group->engine).text);
    /* Each phrase is held back until its punctuation is known, so that the two wrap together. */
    struct words phrase = words_of("have a mean latency of %s", show_mean(group, group->latency_ns).text);
    char punctuation = ':';
    bool is_taken[CAUSE_COUNT] = {0};
    for (enum cause cause; (cause = take_largest_cause(group->ns, is_taken)) != CAUSE_COUNT;) {
        if (cause != CAUSE_GPU_RUNNING && !is_worth_saying(group->ns[cause], group->latency_ns))
            continue;
        page_write(page, STYLE_PLAIN, " %s%c", phrase.text, punctuation);
        phrase = words_of("%s %s", show_mean(group, group->ns[cause]).text, wait_words(story, group, cause).text);
        punctuation = ',';
    }
    page_write(page, STYLE_PLAIN, " %s.", phrase.text);
    page_write(page, STYLE_FAINT, " The %s is job %u.",
               group->jobs == 1 ? "only one" : words_of("slowest of %s", show_count(group->jobs).text).text,
               group->worst_job);
    page_end_line(page);
}

void story_write_waits(struct page *page, const struct story *story)
{
    size_t shown = 0;
    int64_t least_ns = 0;
    vector_each(group, &story->waits.groups) {
        if (waiting_ns(group) <= max_i64(least_ns, group->latency_ns / NOTABLE_FRACTION))
            continue;
        if (shown++ == 0) {
            least_ns = waiting_ns(group) / NOTABLE_FRACTION;
            page_end_line(page);
        }
        write_group(page, story, group);
        if (shown == (page->is_terse ? 1 : MAX_GROUPS))
            return;
    }
}
