/* The frames' findings in plain words. */
#include "analysis/pacing/sentences.h"

#include <inttypes.h>

#include "analysis/phrases.h"
#include "analysis/top.h"

enum { MAX_SERIES = 3, MAX_CRTCS = 3, MAX_PHASES = 3, MAX_MARKERS = 1, MIN_FRAMES_AT_CLOCK = 3 };

static struct series_label label_of(const struct owner_label *who, const char *otherwise)
{
    struct series_label label;
    if (who->name)
        snprintf(label.text, sizeof(label.text), "%s", *who->name == '/' ? without_folders(who->name) : who->name);
    else if (who->pid != UNKNOWN)
        snprintf(label.text, sizeof(label.text), "%s %" PRId64, who->is_thread ? "tid" : "pid", who->pid);
    else
        snprintf(label.text, sizeof(label.text), "%s", or_unnamed(otherwise));
    return label;
}

struct series_label series_label_of(const struct pacing *pacing, const struct frame_series *series)
{
    struct series_label owner = label_of(&series->who, series->name), label = owner;
    vector_each(other, &pacing->series) {
        if (other != series && other->who.owner == series->who.owner && other->is_display == series->is_display &&
            series->who.owner != NO_OWNER && series->name) {
            /* Android's layers are called "TX - package/activity#number". */
            struct str name = str_from(without_folders(series->name));
            name = str_skip(name, str_starts_with(name, STR("TX - ")) ? 5 : 0);
            const char *dot = memrchr(name.data, '.', name.size);
            snprintf(label.text, sizeof(label.text), "%.40s (%.40s)", owner.text, dot && dot[1] ? dot + 1 : name.data);
            break;
        }
    }
    return label;
}

/* The frequencies at which frames took the most and the least GPU time. */
static bool find_extremes(const struct frame_series *series, const struct frames_at_clock **slow,
                          const struct frames_at_clock **fast)
{
    *slow = *fast = NULL;
    vector_each(level, &series->clocks) {
        if (level->frames < MIN_FRAMES_AT_CLOCK || level->gpu_ns <= 0)
            continue;
        *slow = *slow && (*slow)->gpu_ns >= level->gpu_ns ? *slow : level;
        *fast = *fast && (*fast)->gpu_ns <= level->gpu_ns ? *fast : level;
    }
    return *slow != *fast;
}

bool has_clock_story(const struct frame_series *series)
{
    const struct frames_at_clock *slow, *fast;
    return find_extremes(series, &slow, &fast);
}

static void write_level(struct page *page, const struct frames_at_clock *level)
{
    page_write(page, STYLE_PLAIN, "%s", show_duration(level->gpu_ns).text);
    if (level->khz == UNKNOWN)
        page_write(page, STYLE_PLAIN, " before the clock was logged");
    else
        page_write(page, STYLE_PLAIN, " at %s", show_frequency(level->khz).text);
    page_write(page, STYLE_PLAIN, " (%s frames)", show_count(level->frames).text);
}

void write_clock_story(struct page *page, const struct frame_series *series)
{
    const struct frames_at_clock *slow, *fast;
    if (!find_extremes(series, &slow, &fast) || !slow || !fast)
        return;
    page_write(page, STYLE_PLAIN, "GPU time per frame is ");
    write_level(page, slow);
    page_write(page, STYLE_PLAIN, ", %.1f times the ", (double)slow->gpu_ns / (double)fast->gpu_ns);
    write_level(page, fast);
}

void write_phase(struct page *page, const struct crtc_pacing *crtc, const struct vblank_phase *phase)
{
    bool is_after = phase->lead_ns > crtc->period_ns - crtc->period_ns / 4 && phase->lead_ns <= crtc->period_ns;
    bool is_always = phase->intervals * 10 >= crtc->intervals * 9;
    page_write(page, STYLE_PLAIN, "%s submits %s %s %s vblank and runs for %s", label_of(&phase->who, NULL).text,
               show_duration(is_after ? crtc->period_ns - phase->lead_ns : phase->lead_ns).text,
               is_after ? "after" : "before", is_always ? "each" : "a", show_duration(phase->gpu_ns).text);
}

bool crtc_is_followed(const struct crtc_pacing *crtc)
{
    vector_each(phase, &crtc->phases) {
        if (phase->is_locked)
            return true;
    }
    return false;
}

static void write_machine(struct page *page, const struct pacing *pacing, int64_t machine)
{
    const struct table *machines = store_table(pacing->store, TABLE_MACHINE);
    if (machines->row_count < 2)
        return;
    const char *name = text_or_null(pacing->store, table_get(machines, MACHINE_NAME, (uint32_t)machine));
    if (name)
        page_write(page, STYLE_STRONG, " on %.40s", name);
    else
        page_write(page, STYLE_STRONG, " on machine %" PRId64, machine);
}

static void write_markers(struct page *page, const marker_list *markers, const char *unit)
{
    for (size_t i = 0; i < min_u64(markers->count, MAX_MARKERS) && markers->items[i].is_alarming; i++) {
        const struct recurring_marker *marker = &markers->items[i];
        page_write(page, STYLE_PLAIN, " %s %s logs", marker->intervals == marker->searched ? "Every" : "Nearly every",
                   unit);
        page_write(page, STYLE_WARNING, " \"%s\"", marker->text);
        page_write(page, STYLE_PLAIN, " (%s of %s).", show_count(marker->intervals).text,
                   show_count(marker->searched).text);
    }
}

static void write_bounds(struct page *page, const int64_t *counts, const char *what, const char *noun)
{
    static const char *const phrases[] = {"bound by the CPU", "bound by the GPU", "held by vsync, a fence or sleep",
                                          "unexplained"};
    struct top top = {BOUND_COUNT};
    for (size_t bound = 0; bound < BOUND_COUNT; bound++) {
        if (counts[bound])
            top_offer(&top, bound, counts[bound]);
    }
    if (top.count == 1) {
        page_write(page, STYLE_PLAIN, top.sizes[0] == 1 ? " The %s%s was %s." : " All %s%ss were %s.", what, noun,
                   phrases[top.indexes[0]]);
        return;
    }
    page_write(page, STYLE_PLAIN, " Of the %s%ss,", what, noun);
    for (size_t i = 0; i < top.count; i++) {
        const char *joint = i == 0 ? "" : i + 1 == top.count ? " and" : ",";
        const char *verb = top.sizes[i] == 1 ? " was" : " were";
        page_write(page, STYLE_PLAIN, "%s %s%s %s", joint, show_count(top.sizes[i]).text, i ? "" : verb,
                   phrases[top.indexes[i]]);
    }
    page_write(page, STYLE_PLAIN, ".");
}

static void write_verdict(struct page *page, const struct frame_series *series)
{
    if (series->missed > 0 && series->missed_bound[BOUND_UNKNOWN] < series->missed)
        write_bounds(page, series->missed_bound, "missed ", series_noun(series));
    else if (series->bound[BOUND_UNKNOWN] < series->frames)
        write_bounds(page, series->bound, "", series_noun(series));
    if (series->evidence == EVIDENCE_NONE) {
        page_write(page, STYLE_PLAIN,
                   " Whether the GPU is to blame is unknown: the %ss have neither GPU jobs nor GPU-completion waits.",
                   series_noun(series));
        return;
    }
    bool is_cleared = series->gpu_cleared * 10 >= series->frames * 8 && series->missed_bound[BOUND_GPU] == 0;
    bool is_blamed = series->bound[BOUND_GPU] * 2 > series->frames;
    if (is_cleared || is_blamed) {
        bool knows_busy = series->gpu_busy_ns != UNKNOWN;
        page_write(page, STYLE_STRONG, " It is %sbound by the GPU%c", is_cleared ? "not " : "", knows_busy ? ',' : '.');
        if (knows_busy)
            page_write(page, STYLE_PLAIN, " which is %s busy.",
                       show_share(series->gpu_busy_ns, series->window_ns).text);
    }
    page_write(page, STYLE_PLAIN, " ");
    if (has_clock_story(series))
        write_clock_story(page, series);
    else if (series->evidence == EVIDENCE_JOBS)
        page_write(page, STYLE_PLAIN, "GPU time per %s is %s", series_noun(series),
                   show_duration(series->gpu.p50).text);
    else
        page_write(page, STYLE_PLAIN, "The wait for GPU completion is %s a frame", show_duration(series->gpu.p50).text);
    page_write(page, STYLE_PLAIN, ".");
}

static void write_series(struct page *page, const struct pacing *pacing, const struct frame_series *series)
{
    page_write(page, STYLE_STRONG, "%s", series_label_of(pacing, series).text);
    write_machine(page, pacing, series->machine);
    page_write(page, STYLE_PLAIN, " %s %s %s%s", series->is_display ? "showed" : "made",
               show_count(series->frames).text, series_noun(series), plural(series->frames));
    if (isfinite(series->fps))
        page_write(page, STYLE_PLAIN, " at %.1f a second", series->fps);
    if (isfinite(series->low_fps) && series->frames >= MIN_FRAMES_FOR_LOW)
        page_write(page, STYLE_PLAIN, " (1%% low %.1f)", series->low_fps);
    if (series->missed > 0)
        page_write(page, STYLE_STRONG, ", and missed %s deadline%s", show_count(series->missed).text,
                   plural(series->missed));
    else if (series->missed == 0)
        page_write(page, STYLE_PLAIN, ", and missed no deadline");
    page_write(page, STYLE_PLAIN, ".");
    if (series->stuffed)
        page_write(page, STYLE_PLAIN, " %s queued behind earlier buffers.", show_count(series->stuffed).text);
    write_verdict(page, series);
    write_markers(page, &series->markers, "frame");
    page_end_line(page);
}

static void write_crtc(struct page *page, const struct pacing *pacing, const struct crtc_pacing *crtc)
{
    page_write(page, STYLE_STRONG, "CRTC %" PRId64, crtc->crtc);
    write_machine(page, pacing, crtc->machine);
    page_write(page, STYLE_PLAIN, " runs at %.1f Hz; with no page flips in the trace, its misses are unknown.",
               (double)NS_PER_SECOND / (double)crtc->period_ns);
    size_t shown = 0;
    vector_each(phase, &crtc->phases) {
        if (phase->is_locked && shown++ < MAX_PHASES) {
            page_write(page, STYLE_PLAIN, " ");
            write_phase(page, crtc, phase);
            page_write(page, STYLE_PLAIN, ".");
        }
    }
    const marker_list *told = pacing->series.count ? &pacing->series.items->markers : NULL;
    if (!told || !told->count || !crtc->markers.count || told->items->text != crtc->markers.items->text)
        write_markers(page, &crtc->markers, "vblank interval");
    if (crtc->unknown_intervals)
        page_write(page, STYLE_PLAIN, " Another %s of its intervals went unlogged.",
                   show_count(crtc->unknown_intervals).text);
    page_end_line(page);
}

/* Unless one series has them all. */
static void write_all_misses(struct page *page, const struct pacing *pacing)
{
    int64_t missed[2] = {0}, frames = 0; /* programs', then the display's */
    vector_each(series, &pacing->series) {
        missed[series->is_display] += max_i64(series->missed, 0);
        frames += series->is_display || series->missed == UNKNOWN ? 0 : series->frames;
    }
    if (missed[0] == 0 || (missed[0] == pacing->series.items->missed && missed[1] == 0))
        return;
    page_write(page, STYLE_STRONG, "Programs missed %s deadline%s", show_count(missed[0]).text, plural(missed[0]));
    page_write(page, STYLE_PLAIN, " in %s frames", show_count(frames).text);
    if (missed[1])
        page_write(page, STYLE_PLAIN, "; the display itself missed %s", show_count(missed[1]).text);
    page_write(page, STYLE_PLAIN, ".");
    page_end_line(page);
}

void pacing_write_sentences(struct page *page, const struct pacing *pacing)
{
    write_all_misses(page, pacing);
    size_t shown = 0;
    vector_each(series, &pacing->series) {
        const struct frame_series *first = pacing->series.items;
        bool is_main = series->frames * 4 >= first->frames && first->missed <= 0;
        bool is_missing = series->missed > 0 && series->missed * 4 >= first->missed;
        if (shown < MAX_SERIES && series->is_display == first->is_display && (is_main || is_missing)) {
            write_series(page, pacing, series);
            shown++;
        }
    }
    shown = 0;
    vector_each(crtc, &pacing->crtcs) {
        if (crtc_is_followed(crtc) && shown++ < MAX_CRTCS)
            write_crtc(page, pacing, crtc);
    }
}
