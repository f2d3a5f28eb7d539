/* The comparison as a page of text. */
#include "analysis/diff/diff.h"
#include "analysis/phrases.h"

enum { MAX_CHANGES = 12, MAX_LISTED = 5, MAX_CAUSES = 3, NAME_COLUMNS = 48 };

static struct shown show_change(double change)
{
    struct shown shown = {"-"};
    if (fabs(change) >= 9)
        snprintf(shown.text, sizeof(shown.text), "×%.3g", change + 1);
    else if (!isnan(change))
        snprintf(shown.text, sizeof(shown.text), "%+.*f%%", fabs(change) < 0.9995, 100 * change);
    return shown;
}

static struct shown show_value(const struct diff_figure *figure, enum side side)
{
    double value = figure->sides[side].mean;
    int64_t whole = llround(fmin(fabs(value), 9e18));
    enum unit unit = metrics[figure->metric].unit;
    return unit == UNIT_NS ? show_duration(whole) : unit == UNIT_KHZ ? show_frequency(whole) : show_real(value);
}

/* A series is best known by its process. */
static void name_item(char *text, size_t size, const struct diff_item *item)
{
    snprintf(text, size, "%s %s%s%s", item_kind_names[item->kind], item->process ? item->process : "",
             item->process ? " " : "", item->name);
}

static void write_item(struct page *page, const struct diff_item *item)
{
    char name[256];
    name_item(name, sizeof(name), item);
    page_name(page, STYLE_STRONG, name, NAME_COLUMNS);
}

static void write_side(struct page *page, const char *title, const struct diff_side *side)
{
    int64_t ns = 0;
    vector_each(run, &side->runs)
        ns = time_after(ns, run->ns);
    page_write(page, STYLE_STRONG, "%s ", title);
    page_hang(page);
    if (side->runs.count == 1)
        page_write(page, STYLE_PLAIN, "%s, %s", side->runs.items[0].name, show_duration(ns).text);
    else
        page_write(page, STYLE_PLAIN, "%zu runs, %s in all", side->runs.count, show_duration(ns).text);
    if (side->skipped.count)
        page_write(page, STYLE_WARNING, "; skipped %s", side->skipped.items[0].name);
    if (side->skipped.count > 1)
        page_write(page, STYLE_WARNING, " and %zu more", side->skipped.count - 1);
    page_end_line(page);
}

static void write_table(struct page *page, const struct diff *diff, struct diff_figure *const *figures, size_t count)
{
    static const struct grid_column columns[] = {{"what", GRID_NAME},     {"figure", GRID_NAME},
                                                 {"before", GRID_FIGURE}, {"after", GRID_FIGURE},
                                                 {"change", GRID_FIGURE}, {"95% interval", GRID_FIGURE}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < count; i++) {
        const struct diff_figure *figure = figures[i];
        char name[sizeof(grid.cells[0].text)];
        name_item(name, sizeof(name), &diff->items.items[figure->item]);
        grid_text(&grid, STYLE_PLAIN, "%s", name);
        grid_text(&grid, STYLE_PLAIN, "%s", metrics[figure->metric].label);
        grid_figure(&grid, show_value(figure, SIDE_BEFORE));
        grid_figure(&grid, show_value(figure, SIDE_AFTER));
        grid_text(&grid, figure->fails ? STYLE_WARNING : STYLE_PLAIN, "%s", show_change(figure->change).text);
        if (figure->verdict == VERDICT_TOO_FEW)
            grid_text(&grid, STYLE_FAINT, "too few");
        else
            grid_text(&grid, STYLE_PLAIN, "%s..%s", show_change(figure->low).text, show_change(figure->high).text);
    }
    page_grid(page, &grid);
}

static void write_cause(struct page *page, const struct diff *diff, const struct diff_figure *figure)
{
    static const enum metric factors[] = {METRIC_JOBS_PER_FRAME, METRIC_TIME_PER_JOB, METRIC_CYCLES_PER_JOB,
                                          METRIC_CLOCK};
    write_item(page, &diff->items.items[figure->item]);
    page_write(page, STYLE_PLAIN, ": %s", figure->cause);
    page->indent = 2;
    const char *lead = " (";
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        const struct diff_figure *factor = diff_find(diff, figure->item, factors[i]);
        if (factor) {
            page_write(page, STYLE_PLAIN, "%s%s %s", lead, metrics[factors[i]].label, show_change(factor->change).text);
            lead = ", ";
        }
    }
    page_write(page, STYLE_PLAIN, ")");
    page_end_line(page);
}

static void write_changes(struct page *page, const struct diff *diff)
{
    size_t count = 0, clear = 0, too_few = 0;
    vector_each(figure, &diff->ranked) {
        count += (*figure)->is_main;
        clear += (*figure)->is_main && (*figure)->verdict >= VERDICT_HIGHER;
        too_few += (*figure)->is_main && (*figure)->verdict == VERDICT_TOO_FEW;
    }
    if (count == 0)
        page_write(page, STYLE_WARNING, "Nothing to compare: the sides share no timed GPU work and no frames.");
    else if (too_few == count)
        page_write(page, STYLE_WARNING, "Too few samples to tell whether anything changed");
    else if (clear == 0)
        page_write(page, STYLE_STRONG, "No clear change in %zu figure%s", count - too_few, plural(count - too_few));
    else
        page_write(page, STYLE_STRONG, "%zu of %zu figure%s changed", clear, count - too_few, plural(count - too_few));
    if (too_few && too_few < count)
        page_write(page, STYLE_PLAIN, "; too few samples for %zu more", too_few);
    page_end_line(page);
    size_t shown = clear ? min_u64(clear, MAX_CHANGES) : min_u64(count, MAX_LISTED);
    write_table(page, diff, diff->ranked.items, shown);
    if (clear > shown) {
        page_write(page, STYLE_FAINT, "and %zu smaller, which --format json lists", clear - shown);
        page_end_line(page);
    }
    for (size_t i = 0, causes = 0; i < shown && causes < MAX_CAUSES; i++) {
        if (!diff->ranked.items[i]->cause)
            continue;
        if (causes++ == 0)
            page_end_line(page);
        write_cause(page, diff, diff->ranked.items[i]);
    }
}

static void write_unmatched(struct page *page, const char *title, const struct diff_item *const *items, size_t count)
{
    const struct grid_column columns[] = {{title, GRID_NAME}, {"count", GRID_FIGURE}, {"share", GRID_FIGURE}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < min_u64(count, MAX_LISTED); i++) {
        char name[sizeof(grid.cells[0].text)];
        name_item(name, sizeof(name), items[i]);
        grid_text(&grid, STYLE_PLAIN, "%s", name);
        grid_figure(&grid, show_count(items[i]->sides[SIDE_BEFORE].count + items[i]->sides[SIDE_AFTER].count));
        grid_figure(&grid, show_share((int64_t)ceil(items[i]->share * 1e9), 1000000000));
    }
    if (count)
        page_end_line(page);
    page_grid(page, &grid);
    if (count > MAX_LISTED) {
        page_write(page, STYLE_FAINT, "and %zu more", count - MAX_LISTED);
        page_end_line(page);
    }
}

static void write_failures(struct page *page, const struct diff *diff)
{
    page_write(page, STYLE_WARNING, "FAILED: %zu of %zu guarded figure%s rose by more than %g%%", diff->failed_count,
               diff->guarded_count, plural(diff->guarded_count), 100 * diff->request.fail_above);
    page_end_line(page);
    size_t listed = 0;
    vector_each(ranked, &diff->ranked) {
        const struct diff_figure *figure = *ranked;
        if (!figure->fails || listed++ >= MAX_LISTED)
            continue;
        page_write(page, STYLE_PLAIN, "  ");
        page_hang(page);
        write_item(page, &diff->items.items[figure->item]);
        page_write(page, STYLE_PLAIN, ": %s %s, at least %s", metrics[figure->metric].label,
                   show_change(figure->change).text, show_change(figure->at_least).text);
        page_end_line(page);
    }
}

/* Says how large a regression the samples leave room for, in the largest item. */
static void write_pass(struct page *page, const struct diff *diff)
{
    const struct diff_figure *largest = NULL;
    vector_each(figure, &diff->figures) {
        if (figure->is_guarded && figure->metric != METRIC_LATENCY &&
            (!largest || diff->items.items[figure->item].share > diff->items.items[largest->item].share))
            largest = figure;
    }
    page_write(page, STYLE_STRONG, "Passed: none of %zu guarded figure%s clearly rose by more than %g%%.",
               diff->guarded_count, plural(diff->guarded_count), 100 * diff->request.fail_above);
    page_end_line(page);
    if (!largest || largest->high <= diff->request.fail_above)
        return;
    write_item(page, &diff->items.items[largest->item]);
    page_write(page, STYLE_PLAIN, ": %s could still be %s. More or longer runs would tell.",
               metrics[largest->metric].label, show_change(largest->high).text);
    page_end_line(page);
}

void diff_write_text(const struct diff *diff, FILE *out, bool colour)
{
    struct page page = {out, colour, SIZE_MAX};
    write_side(&page, "Before", &diff->sides[SIDE_BEFORE]);
    write_side(&page, "After ", &diff->sides[SIDE_AFTER]);
    page_end_line(&page);
    write_changes(&page, diff);
    write_unmatched(&page, "appeared", diff->appeared.items, diff->appeared.count);
    write_unmatched(&page, "vanished", diff->vanished.items, diff->vanished.count);
    if (isnan(diff->request.fail_above))
        return;
    page_end_line(&page);
    if (diff->outcome == DIFF_REGRESSED) {
        write_failures(&page, diff);
    } else if (diff->outcome == DIFF_PASSED) {
        write_pass(&page, diff);
    } else if (diff->missing) {
        page_write(&page, STYLE_WARNING, "UNDECIDED: most of the GPU's work vanished, with ");
        write_item(&page, diff->missing);
        page_end_line(&page);
    } else {
        page_write(&page, STYLE_WARNING, "UNDECIDED: no figure that matters has enough samples on both sides.");
        page_end_line(&page);
    }
}
