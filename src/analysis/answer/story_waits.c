/* The story's paragraph on what each process's jobs wait for. */
#include "analysis/answer/story.h"
#include "analysis/answer/words.h"
#include "analysis/report_text.h"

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

static void write_queueing(struct page *page, const struct story *story, const struct job_group *group)
{
    int64_t ns = group->ns[CAUSE_ENGINE_BUSY];
    bool is_own = group->behind_own_ns >= group->culprit_ns;
    int64_t main_ns = is_own ? group->behind_own_ns : group->culprit_ns;
    struct words whose = is_own ? words_of("its own earlier jobs") : owner_words(&story->owners, group->culprit);
    if (main_ns == 0)
        page_write(page, STYLE_PLAIN, "behind other jobs");
    else if (is_worth_saying(ns - main_ns, ns))
        page_write(page, STYLE_PLAIN, "behind other jobs (%s behind %s)", show_mean(group, main_ns).text, whose.text);
    else
        page_write(page, STYLE_PLAIN, "behind %s", whose.text);
}

static void write_wait(struct page *page, const struct story *story, const struct job_group *group, enum cause cause)
{
    page_write(page, STYLE_PLAIN, "%s ", show_mean(group, group->ns[cause]).text);
    if (cause == CAUSE_ENGINE_BUSY) {
        write_queueing(page, story, group);
    } else if (cause == CAUSE_DEPENDENCY) {
        page_write(page, STYLE_PLAIN, "held by fences");
        if (is_worth_saying(group->held_idle_ns, group->ns[cause]))
            page_write(page, STYLE_PLAIN, " (%s of that with the engine idle)",
                       show_share(group->held_idle_ns, group->ns[cause]).text);
    } else if (cause == CAUSE_UNKNOWN) {
        page_write(page, STYLE_PLAIN, "unknown");
        if (group->unknown_detail)
            page_write(page, STYLE_PLAIN, " (it would take %s)", group->unknown_detail);
    } else {
        page_write(page, STYLE_PLAIN, "%s",
                   cause == CAUSE_SCHEDULER_LATE ? "ready with the engine free"
                   : cause == CAUSE_SIGNAL       ? "until the CPU learns of the end"
                                                 : cause_label(cause));
    }
}

static void write_group(struct page *page, const struct story *story, const struct job_group *group)
{
    page_write(page, STYLE_STRONG, "Jobs of %s on %s", owner_words(&story->owners, group->owner).text,
               engine_words(story->store, group->engine).text);
    page_write(page, STYLE_PLAIN, " take %s on average: ", show_mean(group, group->latency_ns).text);
    bool is_taken[CAUSE_COUNT] = {0};
    const char *separator = "";
    for (enum cause cause; (cause = take_largest_cause(group->ns, is_taken)) != CAUSE_COUNT;) {
        if (cause != CAUSE_GPU_RUNNING && !is_worth_saying(group->ns[cause], group->latency_ns))
            continue;
        page_write(page, STYLE_PLAIN, "%s", separator);
        write_wait(page, story, group, cause);
        separator = ", ";
    }
    page_write(page, STYLE_PLAIN, ".");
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
        if (shown == MAX_GROUPS)
            return;
    }
}
