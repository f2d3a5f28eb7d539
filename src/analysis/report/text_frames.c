/* The text's frames, and the phase of the work against vblank. */
#include "analysis/pacing/sentences.h"
#include "analysis/report/text.h"

enum { MAX_SERIES = 4, MAX_PHASES = 2, MAX_MARKERS = 2 };

static void add_rate(struct grid *grid, enum style style, double fps)
{
    if (isfinite(fps))
        grid_text(grid, style, "%.*f", fps < 10 ? 2 : fps < 100 ? 1 : 0, fps);
    else
        grid_text(grid, STYLE_PLAIN, "-");
}

/* The commonest bound, with its share. */
static void add_bound(struct grid *grid, const struct frame_series *series)
{
    static const char *const names[] = {"CPU", "GPU", "neither", "unknown"};
    size_t most = 0;
    for (size_t bound = 1; bound < BOUND_COUNT; bound++)
        most = series->bound[bound] > series->bound[most] ? bound : most;
    if (series->bound[most] == series->frames)
        grid_text(grid, STYLE_PLAIN, "%s", names[most]);
    else
        grid_text(grid, STYLE_PLAIN, "%s %d%%", names[most], (int)(series->bound[most] * 100 / series->frames));
}

static void add_series(struct grid *grid, const struct report *report, const struct frame_series *series)
{
    bool is_marked = series->is_display && series->who.owner != NO_OWNER;
    grid_text(grid, STYLE_PLAIN, "%s%s", is_marked ? "display: " : "", series_label_of(&report->pacing, series).text);
    add_machine(grid, report, series->machine);
    grid_figure(grid, show_count(series->frames));
    add_rate(grid, STYLE_STRONG, series->fps);
    add_rate(grid, STYLE_PLAIN, series->frames >= MIN_FRAMES_FOR_LOW ? series->low_fps : NAN);
    grid_figure(grid, show_duration(series->time.p50));
    grid_figure(grid, show_duration(series->time.p99));
    grid_text(grid, series->missed > 0 ? STYLE_WARNING : STYLE_PLAIN, "%s", show_count(series->missed).text);
    add_bound(grid, series);
}

static void write_markers(struct page *page, const marker_list *markers)
{
    if (markers->count == 0 || (page->is_terse && !markers->items[0].is_alarming))
        return;
    write_label(page, "recurring");
    size_t shown = 0;
    for (; shown < min_u64(markers->count, MAX_MARKERS); shown++) {
        const struct recurring_marker *marker = &markers->items[shown];
        if (shown && page->column + strlen(marker->text) + sizeof(", \"\", 999 more") > PAGE_COLUMNS)
            break;
        page_write(page, STYLE_PLAIN, "%s\"", shown ? ", " : "");
        page_name(page, marker->is_alarming ? STYLE_WARNING : STYLE_PLAIN, marker->text, PAGE_COLUMNS - 24);
        page_write(page, STYLE_PLAIN, "\"");
    }
    if (markers->count > shown)
        page_write(page, STYLE_FAINT, ", %zu more", markers->count - shown);
    page_end_line(page);
}

/* Of the first series. */
static void write_notes(struct page *page, const struct pacing *pacing)
{
    const struct frame_series *series = pacing->series.items;
    if (series->stuffed) {
        write_label(page, "stuffed");
        page_write(page, STYLE_PLAIN, "%s of the first row's frames queued behind earlier buffers",
                   show_count(series->stuffed).text);
        page_end_line(page);
    }
    if (has_clock_story(series)) {
        write_label(page, "by clock");
        write_clock_story(page, series);
        page_end_line(page);
    } else if (series->gpu.count) {
        write_label(page, series->evidence == EVIDENCE_JOBS ? "GPU time" : "GPU wait");
        page_write(page, STYLE_PLAIN, "%s a %s%s, p99 %s", show_duration(series->gpu.p50).text, series_noun(series),
                   pacing->series.count > 1 ? " in the first row" : "", show_duration(series->gpu.p99).text);
        page_end_line(page);
    }
}

void text_write_frames(struct page *page, const struct report *report)
{
    bool has_steps = report->pacing.series.count && series_has_steps(report->pacing.series.items);
    const struct grid_column columns[] = {{has_steps ? "steps of" : "frames of", GRID_NAME},
                                          {"machine"},
                                          {"count"},
                                          {"fps"},
                                          {"1% low"},
                                          {"time p50"},
                                          {"p99"},
                                          {"missed"},
                                          {"bound by"}};
    const struct pacing *pacing = &report->pacing;
    if (pacing->series.count == 0)
        return;
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t shown = min_u64(pacing->series.count, page->is_terse ? 1 : page_rows(page, MAX_SERIES));
    const struct frame_series *display = pacing->series.items;
    while (display < vector_last(&pacing->series) && !display->is_display)
        display++;
    /* The display's own frames come last, but get a row if there are several. */
    bool adds_display = display->is_display && shown > 2 && display >= pacing->series.items + shown;
    for (size_t i = 0; i < shown; i++)
        add_series(&grid, report, adds_display && i + 1 == shown ? display : &pacing->series.items[i]);
    page_end_line(page);
    page_grid(page, &grid);
    write_more(page, pacing->series.count, shown);
    if (!page->is_terse)
        write_notes(page, pacing);
    write_markers(page, &pacing->series.items->markers);
}

void text_write_phases(struct page *page, const struct report *report, const struct report_display *display)
{
    vector_each(crtc, &report->pacing.crtcs) {
        if (crtc->machine != display->machine || crtc->crtc != display->crtc || !crtc_is_followed(crtc))
            continue;
        size_t shown = 0;
        vector_each(phase, &crtc->phases) {
            if (!phase->is_locked || shown == (page->is_terse ? 1 : MAX_PHASES))
                continue;
            write_label(page, shown++ ? "" : "phase");
            write_phase(page, crtc, phase);
            page_end_line(page);
        }
        if (report->pacing.series.count == 0 || report->pacing.series.items->markers.count == 0)
            write_markers(page, &crtc->markers);
    }
}
