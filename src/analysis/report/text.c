/* The report as one screen of text. Long lists are cut to their largest items; the JSON has them all. */
#include "analysis/report/text.h"

#include <inttypes.h>

#include "analysis/advice.h"

enum { SCREEN_LINES = 30, MIN_ROWS = 2, MAX_DISPLAYS = 3, MAX_PROBLEMS = 6 };

/* The traces that are embedded in a file are named after it. */
static bool is_one_file(const struct report *report, const struct table *files)
{
    for (uint32_t file = 1; file < files->row_count; file++) {
        struct str first = store_text(report->store, table_get(files, FILE_NAME, 0));
        struct str name = store_text(report->store, table_get(files, FILE_NAME, file));
        if (!str_starts_with(name, first) || !str_starts_with(str_skip(name, first.size), STR(": ")))
            return false;
    }
    return files->row_count > 0;
}

static void write_title(struct page *page, const struct report *report)
{
    const struct table *files = store_table(report->store, TABLE_TRACE_FILE);
    char span[PAGE_COLUMNS] = ": no time was recorded";
    int64_t start = report->window.start;
    start -= report->window.ns >= NS_PER_SECOND / 1000 ? start % 1000 : 0; /* Nanoseconds would be noise. */
    if (report->window.ns)
        snprintf(span, sizeof(span), ": %s from %s", show_duration(report->window.ns).text, show_timestamp(start).text);
    if (is_one_file(report, files))
        page_name(page, STYLE_STRONG, without_folders(store_text(report->store, table_get(files, FILE_NAME, 0)).data),
                  PAGE_COLUMNS - strlen(span));
    else
        page_write(page, STYLE_STRONG, "%u files", files->row_count);
    if (report->machines.count > 1)
        page_write(page, STYLE_STRONG, " of %zu machines", report->machines.count);
    page_write(page, STYLE_PLAIN, "%s", span);
    if (report->process_filter)
        page_write(page, STYLE_WARNING, " (process %.60s only)", report->process_filter);
    page_end_line(page);
}

static void write_displays(struct page *page, const struct report *report)
{
    for (size_t i = 0; i < min_u64(report->displays.count, MAX_DISPLAYS); i++) {
        const struct report_display *display = &report->displays.items[i];
        page_write(page, STYLE_STRONG, "CRTC %" PRId64, display->crtc);
        write_machine_name(page, report, display->machine);
        page_write(page, STYLE_PLAIN, " logged %s vblank%s", show_count(display->vblanks).text,
                   plural(display->vblanks));
        if (display->period_ns > 0)
            page_write(page, STYLE_PLAIN, " at %.1f Hz", (double)NS_PER_SECOND / (double)display->period_ns);
        page_end_line(page);
        text_write_phases(page, report, display);
    }
    write_more(page, report->displays.count, MAX_DISPLAYS);
}

static void write_problems(struct page *page, const struct report *report)
{
    if (report->problems.count)
        page_end_line(page);
    for (size_t i = 0; i < min_u64(report->problems.count, MAX_PROBLEMS); i++) {
        const struct report_problem *problem = &report->problems.items[i];
        page_write(page, STYLE_WARNING, "! ");
        page_hang(page);
        page_write(page, STYLE_PLAIN, "%s.", problem->message);
        if (problem->advice)
            page_write(page, STYLE_FAINT, " %s", problem->advice);
        page_end_line(page);
    }
    if (report->problems.count > MAX_PROBLEMS) {
        page_write(page, STYLE_WARNING, "! and %zu more: see --format json", report->problems.count - MAX_PROBLEMS);
        page_end_line(page);
    }
}

static void write_sections(struct page *page, const struct report *report)
{
    write_title(page, report);
    text_write_gpus(page, report);
    text_write_gpu_processes(page, report);
    text_write_frames(page, report);
    if (report->displays.count || (report->has_runs ? report->has_sched : report->cpus.count > 0))
        page_end_line(page);
    write_displays(page, report);
    text_write_cpu_heading(page, report);
    if (!report->has_runs) {
        text_write_cpus(page, report);
        text_write_cpu_processes(page, report);
        text_write_slices(page, report);
    }
    write_problems(page, report);
    if (!report->has_runs)
        advice_write(page, report->store, report->has_counters ? STYLE_PLAIN : STYLE_STRONG);
}

static bool fits(const struct report *report, size_t max_rows)
{
    struct page trial = {.max_rows = max_rows};
    write_sections(&trial, report);
    return trial.lines <= SCREEN_LINES;
}

void report_write_text(const struct report *report, FILE *out, bool colour)
{
    struct page page = {.out = out, .colour = colour, .max_rows = GRID_MAX_ROWS};
    while (page.max_rows > MIN_ROWS && !fits(report, page.max_rows))
        page.max_rows--;
    page.is_terse = page.max_rows == MIN_ROWS && !fits(report, MIN_ROWS);
    write_sections(&page, report);
}
