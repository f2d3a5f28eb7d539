/* Idle GPUs in sentences and short tables. */
#include <inttypes.h>

#include "analysis/top.h"
#include "analysis/why/idle.h"

/* More GPUs than this get a row each, and only the idlest gets its story. */
enum { MAX_STORIES = 2, MAX_ROWS = 5, NAME_COLUMNS = 40 };

static const struct wording {
    const char *label, *clause;
} wordings[CAUSE_COUNT] = {
    [CAUSE_NOTHING_SUBMITTED] = {"nothing submitted", "nothing had been submitted"},
    [CAUSE_LAUNCH_OVERHEAD] = {"launch overhead", "work was on its way to the GPU"},
    [CAUSE_DEPENDENCY] = {"dependency", "submitted work was held by a dependency"},
    [CAUSE_SYNCHRONISING] = {"synchronising", "the submitting thread was in a synchronising call"},
    [CAUSE_ENGINE_BUSY] = {"other processes", "the GPU was running other processes' work"},
    [CAUSE_UNKNOWN] = {"unknown", "the trace does not show why"},
};

static int64_t gpu_cell(struct store *store, const struct idle_gpu *gpu, unsigned column)
{
    return table_get(store_table(store, TABLE_GPU), column, gpu->ugpu);
}

/* NULL if there is only one. */
static const char *machine_name(struct store *store, const struct idle_gpu *gpu)
{
    const struct table *machines = store_table(store, TABLE_MACHINE);
    uint32_t machine = (uint32_t)gpu_cell(store, gpu, GPU_MACHINE_ID);
    return machines->row_count > 1 ? text_or_null(store, table_get(machines, MACHINE_NAME, machine)) : NULL;
}

static int64_t gpu_number(struct store *store, const struct idle_gpu *gpu)
{
    int64_t number = gpu_cell(store, gpu, GPU_GPU);
    return number == CELL_NULL ? gpu->ugpu : number;
}

static void write_verdict(struct page *page, const struct idle_gpu *gpu)
{
    const char *sure = idle_bound_by(gpu, false), *bound = idle_bound_by(gpu, true);
    if (!bound)
        return;
    page_write(page, STYLE_PLAIN, "%s",
               sure ? " It is " : " What bounds it is unknown; in the time that is explained, it is ");
    page_write(page, STYLE_STRONG, "bound by %s%s%s", strcmp(bound, "host") == 0 ? "the " : "", bound,
               strcmp(bound, "memory") == 0 ? " copies" : "");
    page_write(page, STYLE_PLAIN, ".");
}

static void write_summary(struct page *page, struct store *store, const struct idle_gpu *gpu)
{
    page_write(page, STYLE_STRONG, "GPU %" PRId64, gpu_number(store, gpu));
    if (machine_name(store, gpu)) {
        page_write(page, STYLE_PLAIN, " of ");
        page_name(page, STYLE_STRONG, machine_name(store, gpu), NAME_COLUMNS);
    }
    if (gpu->idle_ns == 0) {
        page_write(page, STYLE_PLAIN, " was never idle.");
    } else {
        enum cause cause = idle_main_cause(gpu->ns);
        page_write(page, STYLE_PLAIN, " %s for %s of %s (%s), in %s gap%s. For %s of that, %s.",
                   gpu->ns[CAUSE_ENGINE_BUSY] ? "ran none of this process's work" : "was idle",
                   show_duration(gpu->idle_ns).text, show_duration(gpu->window_ns).text,
                   show_share(gpu->idle_ns, gpu->window_ns).text, show_count(gpu->gap_count).text,
                   gpu->gap_count == 1 ? "" : "s", show_share(gpu->ns[cause], gpu->idle_ns).text,
                   wordings[cause].clause);
    }
    write_verdict(page, gpu);
    if (gpu->ns[CAUSE_UNKNOWN] > gpu->idle_ns / 20)
        page_write(page, STYLE_PLAIN, " To explain the unknown part, record %s.", gpu->missing_events);
    page_end_line(page);
}

static void write_grid(struct page *page, const struct grid *grid)
{
    if (grid->cell_count == 0)
        return;
    page_end_line(page);
    page_grid(page, grid);
}

static void write_causes(struct page *page, const struct idle_gpu *gpu)
{
    static const struct grid_column columns[] = {{"idle because", GRID_NAME}, {"time"}, {"share"}, {"", GRID_BAR}};
    struct grid grid = {columns, COUNT_OF(columns)};
    int64_t left[CAUSE_COUNT];
    memcpy(left, gpu->ns, sizeof(left));
    for (enum cause cause = idle_main_cause(left); left[cause] > 0; cause = idle_main_cause(left)) {
        grid_text(&grid, STYLE_PLAIN, "%s", wordings[cause].label);
        grid_figure(&grid, show_duration(left[cause]));
        grid_figure(&grid, show_share(left[cause], gpu->idle_ns));
        grid_bar(&grid, left[cause], gpu->idle_ns);
        left[cause] = 0;
    }
    write_grid(page, &grid);
}

static void grid_id(struct grid *grid, int64_t id)
{
    if (id == UNKNOWN)
        grid_text(grid, STYLE_PLAIN, "-");
    else
        grid_text(grid, STYLE_PLAIN, "%" PRId64, id);
}

static void write_gaps(struct page *page, struct store *store, const struct idle_gpu *gpu)
{
    static const struct grid_column columns[] = {{"longest gaps"}, {"length"}, {"next job"}, {"mostly", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < page_rows(page, min_u64((uint64_t)gpu->gap_count, IDLE_LONGEST_GAPS)); i++) {
        const struct idle_gap *gap = &gpu->longest[i];
        int64_t ns = time_between(gap->start, gap->end);
        const char *name = gap->slice_ns >= ns / 2 ? idle_gap_operator(store, gap) : NULL;
        grid_figure(&grid, show_timestamp(gap->start));
        grid_figure(&grid, show_duration(ns));
        grid_id(&grid, gap->next_job);
        if (name)
            grid_text(&grid, STYLE_PLAIN, "in %s", name);
        else
            grid_text(&grid, STYLE_PLAIN, "%s", wordings[idle_main_cause(gap->ns)].label);
    }
    write_grid(page, &grid);
}

static void write_operators(struct page *page, const struct idle_gpu *gpu)
{
    static const struct grid_column columns[] = {
        {"the host was in", GRID_NAME}, {"idle"}, {"share"}, {"gaps"}, {"worst slice"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < page_rows(page, min_u64(gpu->operators.count, MAX_ROWS)); i++) {
        const struct idle_operator *total = &gpu->operators.items[i];
        grid_text(&grid, total->name ? STYLE_PLAIN : STYLE_FAINT, "%s", total->name ? total->name : "(no operator)");
        grid_figure(&grid, show_duration(total->ns));
        grid_figure(&grid, show_share(total->ns, gpu->idle_ns));
        grid_figure(&grid, show_count(total->gaps));
        grid_id(&grid, total->slice);
    }
    write_grid(page, &grid);
}

static void write_kind(struct page *page, const struct kernel_times *times, unsigned kind, const char *verb)
{
    int64_t ns = kernel_time(times, kind, 0);
    if (ns > 0)
        page_write(page, STYLE_PLAIN, " It %s for %s, %s of that while computing.", verb, show_duration(ns).text,
                   show_share(kernel_time(times, kind | COMPUTING, 0), ns).text);
}

static void write_kernels(struct page *page, const struct idle_gpu *gpu)
{
    const struct kernel_times *times = &gpu->kernels;
    int64_t compute_ns = kernel_time(times, COMPUTING, 0);
    page_end_line(page);
    page_write(page, STYLE_PLAIN, "It computed for %s (%s).", show_duration(compute_ns).text,
               show_share(compute_ns, gpu->window_ns).text);
    write_kind(page, times, COMMUNICATING, "communicated");
    write_kind(page, times, COPYING, "copied or set memory");
    page_end_line(page);
    if (page->is_terse)
        return;

    static const struct grid_column columns[] = {{"top kernels", GRID_NAME}, {"time"}, {"runs"}, {"longest job"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < page_rows(page, min_u64(times->totals.count, MAX_ROWS)); i++) {
        const struct kernel_total *total = &times->totals.items[i];
        grid_text(&grid, STYLE_PLAIN, "%s", total->name ? total->name : "-");
        grid_figure(&grid, show_duration(total->ns));
        grid_figure(&grid, show_count(total->count));
        grid_id(&grid, total->longest_job);
    }
    write_grid(page, &grid);
}

static void write_story(struct page *page, struct store *store, const struct idle_gpu *gpu)
{
    write_summary(page, store, gpu);
    write_causes(page, gpu);
    if (!page->is_terse)
        write_gaps(page, store, gpu);
    if (gpu->has_streams) {
        if (!page->is_terse)
            write_operators(page, gpu);
        write_kernels(page, gpu);
    }
}

static void write_overview(struct page *page, const struct idle *idle)
{
    static const struct grid_column columns[] = {
        {"idlest GPUs", GRID_NAME}, {"idle"}, {"share"}, {"mostly", GRID_NAME}, {"bound by"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    struct top top = {MAX_TOP};
    vector_each(gpu, &idle->gpus)
        top_offer(&top, (size_t)(gpu - idle->gpus.items), gpu->idle_ns);
    for (size_t i = 0; i < top.count; i++) {
        const struct idle_gpu *gpu = &idle->gpus.items[top.indexes[i]];
        const char *machine = machine_name(idle->store, gpu), *bound = idle_bound_by(gpu, false);
        grid_text(&grid, STYLE_PLAIN, "GPU %" PRId64 "%s%s", gpu_number(idle->store, gpu), machine ? " of " : "",
                  machine ? machine : "");
        grid_figure(&grid, show_duration(gpu->idle_ns));
        grid_figure(&grid, show_share(gpu->idle_ns, gpu->window_ns));
        grid_text(&grid, STYLE_PLAIN, "%s", gpu->idle_ns ? wordings[idle_main_cause(gpu->ns)].label : "-");
        grid_text(&grid, STYLE_PLAIN, "%s", bound ? bound : gpu->has_streams ? "unknown" : "-");
    }
    page_grid(page, &grid);
    if (top.count < idle->gpus.count) {
        page_write(page, STYLE_FAINT, "JSON has all %zu GPUs.", idle->gpus.count);
        page_end_line(page);
    }
    page_end_line(page);
    write_story(page, idle->store, &idle->gpus.items[top.indexes[0]]);
}

void idle_write_text(const struct idle *idle, struct page *page)
{
    if (idle->gpus.count > (page->is_terse ? 1 : MAX_STORIES)) {
        write_overview(page, idle);
    } else {
        vector_each(gpu, &idle->gpus) {
            if (gpu != idle->gpus.items)
                page_end_line(page);
            write_story(page, idle->store, gpu);
        }
    }
    if (idle->gpus.count && collectives_apply(&idle->collectives)) {
        page_end_line(page);
        collectives_write_text(&idle->collectives, idle->store, page);
    }
}
