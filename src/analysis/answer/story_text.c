/* The story as text: the findings, most important first, then the worst frames or jobs, and where to go next. */
#include <inttypes.h>

#include "analysis/advice.h"
#include "analysis/answer/story.h"
#include "analysis/answer/words.h"
#include "analysis/phrases.h"

enum { MAX_INCIDENT_KINDS = 5, TWO_SCREENS = 60, THREE_SCREENS = 72, MAX_ROWS = 5, MIN_ROWS = 2 };

static void write_title(struct page *page, const struct story *story)
{
    if (story->window.ns)
        page_write(page, STYLE_FAINT, "%s from %s", show_duration(story->window.ns).text,
                   show_moment(story->window.start).text);
    else
        page_write(page, STYLE_FAINT, "No time was recorded");
    if (story->process_filter)
        page_write(page, STYLE_WARNING, " (process %.60s only)", story->process_filter);
    page_end_line(page);
}

/* The first of each kind, and how many followed. */
static void write_incidents(struct page *page, const struct story *story)
{
    const struct table *incidents = store_table(story->store, TABLE_GPU_INCIDENT);
    struct {
        int64_t kind, count;
        uint32_t first;
    } tallies[MAX_INCIDENT_KINDS] = {0};
    vector_each(row, &story->incidents) {
        int64_t kind = table_get(incidents, INCIDENT_KIND, *row);
        size_t at = 0;
        while (at + 1 < COUNT_OF(tallies) && tallies[at].count && tallies[at].kind != kind)
            at++;
        if (tallies[at].count++ == 0) {
            tallies[at].kind = kind;
            tallies[at].first = *row;
        }
    }
    if (story->incidents.count)
        page_end_line(page);
    for (size_t at = 0; at < COUNT_OF(tallies) && tallies[at].count; at++) {
        page_write(page, STYLE_WARNING, "%s", incident_words(story->store, tallies[at].first).text);
        if (tallies[at].count > 1)
            page_write(page, STYLE_PLAIN, " %s more followed.", show_count(tallies[at].count - 1).text);
        page_end_line(page);
    }
}

static void write_pacing(struct page *page, const struct story *story)
{
    struct page trial = {.max_rows = page->max_rows, .is_terse = page->is_terse};
    pacing_write_sentences(&trial, &story->pacing);
    if (trial.lines)
        page_end_line(page);
    pacing_write_sentences(page, &story->pacing);
}

static void write_findings(struct page *page, const struct story *story)
{
    write_incidents(page, story);
    write_pacing(page, story);
    story_write_waits(page, story);
    if (story->idle.gpus.count)
        page_end_line(page);
    idle_write_text(&story->idle, page);
}

static void add_worst_row(struct grid *grid, const struct answer *answer)
{
    const struct share *main = answer_share_at(answer, answer->first_share);
    int64_t overrun = answer->subject.kind == SUBJECT_FRAME
                          ? frame_overrun_ns(store_table(answer->store, TABLE_FRAME), answer->subject.id)
                          : UNKNOWN;
    struct owner_label who = owners_label(&answer->owners, subject_owner(answer));
    grid_text(grid, STYLE_PLAIN, "%u", answer->subject.id);
    grid_text(grid, STYLE_PLAIN, "%s",
              who.name             ? without_folders(who.name)
              : who.pid == UNKNOWN ? "-"
                                   : words_of("%" PRId64, who.pid).text);
    grid_figure(grid, show_duration(answer->latency_ns));
    grid_figure(grid, show_duration(overrun > 0 ? overrun : UNKNOWN));
    grid_text(grid, STYLE_PLAIN, "%s", main ? cause_label(main->cause) : "-");
    grid_figure(grid, show_duration(main ? main->ns : UNKNOWN));
    int64_t origin = table_get(store_table(answer->store, TABLE_TRACE_BOUNDS), BOUNDS_START_TS, 0);
    grid_figure(grid, show_duration(answer->latency_ns ? max_i64(time_between(origin, answer->explanation.start), 0)
                                                       : UNKNOWN));
}

static void write_if_usual(struct page *page, const struct story *story)
{
    enum { USUAL_FRACTION = 10 };
    const struct subject *worst = &story->answers.items->subject;
    const struct paced_frame *frame = worst->kind == SUBJECT_FRAME ? pacing_find(&story->pacing, worst->id) : NULL;
    if (!frame || frame->is_missed)
        return;
    int64_t median = story->pacing.series.items[frame->series].time.p50;
    if (frame->overrun_ns != UNKNOWN)
        page_write(page, STYLE_PLAIN, " were not missed");
    else if (frame->excess_ns <= median / USUAL_FRACTION)
        page_write(page, STYLE_PLAIN, " are hardly worse than the median, %s", show_duration(median).text);
}

static void write_pauses(struct page *page, const struct story *story)
{
    if (story->pauses.count == 0)
        return;
    const struct paced_frame *first = pacing_find(&story->pacing, story->pauses.items[0]);
    page_end_line(page);
    page_write(page, STYLE_PLAIN, "Left out as %s with nothing to draw: frame %u (%s)%s.",
               story->pauses.count == 1 ? "a likely pause" : "likely pauses", first->id,
               show_duration(time_between(first->ts, first->end)).text,
               story->pauses.count == 1 ? "" : words_of(" and %zu more", story->pauses.count - 1).text);
    page_end_line(page);
}

static void write_worst(struct page *page, const struct story *story)
{
    const char *noun = subject_noun(story->answers.items->subject.kind);
    const struct grid_column columns[] = {
        {noun}, {"process", GRID_NAME}, {"took"}, {"late by"}, {"main cause", GRID_NAME}, {"for"}, {"at"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < min_u64(story->answers.count, GRID_MAX_ROWS); i++)
        add_worst_row(&grid, &story->answers.items[i]);
    page_end_line(page);
    page_write(page, STYLE_STRONG, "The worst %ss", is_step(story->answers.items) ? "step" : noun);
    write_if_usual(page, story);
    page_end_line(page);
    page_grid(page, &grid);
    write_more(page, story->answers.count, GRID_MAX_ROWS);
}

static void write_answer(struct page *page, const struct answer *answer)
{
    if (page->lines)
        page_end_line(page);
    answer_write_sentences(page, answer);
    if (answer->shares.count > 1) {
        page_end_line(page);
        answer_write_table(page, answer);
    }
}

/* The job to ask about next: the first other one that has much of the blame. */
static int64_t next_job(const struct answer *answer)
{
    answer_each_share(share, answer, answer->first_share)
    {
        int64_t job = part_blamed_job(answer_main_culprit(answer, share)->longest);
        if (job != UNKNOWN && is_worth_saying(share->ns, answer->latency_ns) &&
            (answer->subject.kind != SUBJECT_JOB || job != answer->subject.id))
            return job;
    }
    return UNKNOWN;
}

static void write_command(struct page *page, struct words command, const char *purpose)
{
    page_write(page, STYLE_FAINT, "Next, `fenceline %s` %s.", command.text, purpose);
    page_end_line(page);
}

static void write_next(struct page *page, const struct story *story)
{
    const struct answer *first = story->answers.items;
    int64_t job = next_job(first);
    page_end_line(page);
    if (job != UNKNOWN)
        write_command(page, words_of("why TRACE --job %" PRId64, job), "follows the job to blame");
    else if (!story->details_all && story->answers.count > 1)
        write_command(page, words_of("why TRACE --%s %u", subject_noun(first->subject.kind), first[1].subject.id),
                      "explains the next worst");
    else
        write_command(page, words_of("view TRACE"), "shows it on the timeline");
}

static void write_advice(struct page *page, const struct story *story)
{
    bool has_frames = store_table(story->store, TABLE_FRAME)->row_count;
    bool has_jobs = store_table(story->store, TABLE_GPU_JOB)->row_count;
    if (story->answers.count == 0 && story->pauses.count == 0) {
        page_end_line(page);
        page_write(page, STYLE_STRONG, "%s",
                   has_frames || has_jobs ? "No whole frame or GPU job begins in this selection."
                                          : "There is no frame or GPU job to explain.");
        if (!has_frames)
            page_write(page, STYLE_PLAIN, " If a slice or marker shows frames, name it with --frame-marker.");
        page_end_line(page);
    }
    if (store_table(story->store, TABLE_GPU_JOB_RUN)->row_count == 0)
        advice_write(page, story->store, STYLE_STRONG);
}

static void write_sections(struct page *page, const struct story *story)
{
    if (!story->has_subject)
        write_title(page, story);
    if (!story->details_all)
        write_findings(page, story);
    if (story->answers.count > 1)
        write_worst(page, story);
    write_pauses(page, story);
    vector_each(answer, &story->answers) {
        if (story->details_all || answer == story->answers.items)
            write_answer(page, answer);
    }
    if (!story->has_subject)
        write_advice(page, story);
    if (story->answers.count)
        write_next(page, story);
}

static bool fits(const struct story *story, size_t max_rows, size_t lines)
{
    struct page trial = {.max_rows = max_rows};
    write_sections(&trial, story);
    return trial.lines <= lines;
}

void story_write_text(const struct story *story, FILE *out, bool colour)
{
    struct page page = {.out = out, .colour = colour, .max_rows = MAX_ROWS};
    while (!story->details_all && page.max_rows > MIN_ROWS && !fits(story, page.max_rows, TWO_SCREENS))
        page.max_rows--;
    page.is_terse = !story->details_all && !fits(story, page.max_rows, THREE_SCREENS);
    write_sections(&page, story);
}
