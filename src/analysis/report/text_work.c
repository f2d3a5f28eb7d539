/* The text's render stages, kernels, slices and counters. */
#include <ctype.h>

#include "analysis/report/text.h"

enum { MAX_WORK = 8 };

static size_t rows_for(const struct page *page, size_t most, size_t share)
{
    return max_u64(page_rows(page, most) / share, 1);
}

static void write_nested(struct page *page, int64_t window_ns, const char *heading, const work_list *stages,
                         size_t limit)
{
    const struct grid_column columns[] = {
        {heading, GRID_NAME}, {"", GRID_BAR}, {"self"}, {"total"}, {"count"}, {"mean"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < min_u64(stages->count, limit); i++) {
        const struct report_work *stage = &stages->items[i];
        grid_text(&grid, STYLE_PLAIN, "%s", or_unnamed(stage->name));
        grid_bar(&grid, stage->self_ns, window_ns);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(stage->self_ns, window_ns).text);
        grid_figure(&grid, show_duration(stage->total_ns));
        grid_figure(&grid, show_count(stage->count));
        grid_figure(&grid, show_duration(stage->mean_ns));
    }
    page_grid(page, &grid);
    write_more(page, stages->count, limit);
}

#define ANONYMOUS STR("(anonymous namespace)::")

/* The type ends at the last space, outside all brackets, before the parameters. "Memset (Device)" has none. */
static struct str without_return_type(struct str name)
{
    size_t start = 0;
    int64_t angles = 0, parentheses = 0;
    for (size_t i = 0; i < name.size; i++) {
        char letter = name.data[i];
        bool outside = angles == 0 && parentheses == 0;
        if (outside && letter == '(' && !str_starts_with(str_skip(name, i), ANONYMOUS))
            return i > start ? str_skip(name, start) : name;
        start = outside && letter == ' ' ? i + 1 : start;
        parentheses += (letter == '(') - (letter == ')');
        angles += parentheses ? 0 : (letter == '<') - (letter == '>');
    }
    return str_starts_with(name, STR("void ")) ? str_skip(name, 5) : name;
}

/* What tells C++ kernels apart comes after a return type and many namespaces, so those are left out. */
static void shorten_kernel_name(struct str name, char *text, size_t size)
{
    size_t used = 0;
    name = without_return_type(name);
    while (name.size && used + 1 < size) {
        if (str_starts_with(name, ANONYMOUS)) {
            name = str_skip(name, ANONYMOUS.size);
        } else if (str_starts_with(name, STR("::"))) {
            while (used && (isalnum((unsigned char)text[used - 1]) || text[used - 1] == '_'))
                used--;
            name = str_skip(name, 2);
        } else {
            text[used++] = *name.data;
            name = str_skip(name, 1);
        }
    }
    text[used] = '\0';
}

static void write_kernels(struct page *page, int64_t window_ns, const work_list *kernels, size_t limit)
{
    static const struct grid_column columns[] = {{"kernel", GRID_NAME}, {"GPU"}, {"total"}, {"count"}, {"mean"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < min_u64(kernels->count, limit); i++) {
        const struct report_work *kernel = &kernels->items[i];
        char name[sizeof(grid.cells[0].text)];
        shorten_kernel_name(str_from(or_unnamed(kernel->name)), name, sizeof(name));
        grid_text(&grid, STYLE_PLAIN, "%s", name);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(kernel->total_ns, window_ns).text);
        grid_figure(&grid, show_duration(kernel->total_ns));
        grid_figure(&grid, show_count(kernel->count));
        grid_figure(&grid, show_duration(kernel->mean_ns));
    }
    page_grid(page, &grid);
    write_more(page, kernels->count, limit);
}

void text_write_work(struct page *page, const struct report_gpu *gpu, size_t share)
{
    if (gpu->stages.count) {
        page_end_line(page);
        write_nested(page, gpu->job_window->ns, "stage", &gpu->stages, rows_for(page, MAX_WORK, share));
    }
    if (gpu->kernels.count) {
        page_end_line(page);
        write_kernels(page, gpu->job_window->ns, &gpu->kernels, rows_for(page, MAX_WORK, share));
    }
}

void text_write_slices(struct page *page, const struct report *report)
{
    if (report->slices.count) {
        page_end_line(page);
        write_nested(page, report->window.ns, "slice on a thread", &report->slices, page_rows(page, MAX_WORK));
    }
}

static void write_left_out(struct page *page, size_t more, size_t zero, size_t untimed, int64_t unsampled)
{
    const int64_t counts[] = {(int64_t)more, (int64_t)zero, (int64_t)untimed, unsampled};
    const char *const words[] = {"more", "always zero", "not sampled over this time", "declared but never sampled"};
    size_t written = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] == 0)
            continue;
        page_write(page, STYLE_FAINT, "%s%s %s", written++ ? ", " : "counters not shown: ", show_count(counts[i]).text,
                   words[i]);
    }
    if (written)
        page_end_line(page);
}

/* Counters have no common measure to rank them by, so they keep the driver's order. */
void text_write_counters(struct page *page, const struct report_gpu *gpu, size_t share)
{
    static const struct grid_column columns[] = {
        {"counter", GRID_NAME}, {"mean"}, {"when not 0"}, {"max"}, {"unit", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t limit = rows_for(page, GRID_MAX_ROWS, share), count = 0, zero = 0, untimed = 0;
    vector_each(counter, &gpu->counters) {
        untimed += counter->sampled_ns == 0;
        zero += counter->sampled_ns > 0 && counter->nonzero_ns == 0;
        if (counter->nonzero_ns == 0 || count++ >= limit)
            continue;
        grid_text(&grid, STYLE_PLAIN, "%s", or_unnamed(counter->name));
        grid_text(&grid, STYLE_STRONG, "%s", show_in_unit(counter->mean, counter->unit).text);
        grid_figure(&grid, show_in_unit(counter->nonzero_mean, counter->unit));
        grid_figure(&grid, show_in_unit(counter->max, counter->unit));
        grid_text(&grid, STYLE_PLAIN, "%s", counter->unit ? counter->unit : "");
    }
    if (count && gpu->engines.count)
        page_end_line(page);
    page_grid(page, &grid);
    write_left_out(page, count - min_u64(count, limit), zero, untimed, gpu->unsampled_counters);
}
