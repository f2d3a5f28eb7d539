/* The text's CPUs, and the processes that used them. */
#include <inttypes.h>

#include "analysis/report/text.h"

enum { MAX_CPUS = 8, MAX_PROCESSES = 6, MAX_MACHINES = 4 };

static void write_heading(struct page *page, const struct report *report, const struct window *window)
{
    int64_t count = 0, busy_ns = 0;
    const struct report_cpu *busiest = NULL;
    vector_each(cpu, &report->cpus) {
        if (cpu->busy_ns == UNKNOWN || cpu->window != window)
            continue;
        count++;
        figure_add(&busy_ns, cpu->busy_ns);
        busiest = busiest && busiest->busy_ns >= cpu->busy_ns ? busiest : cpu;
    }
    if (!busiest)
        return;
    page_write(page, STYLE_STRONG, "%" PRId64 " CPU%s", count, plural(count));
    write_machine_name(page, report, window->machine);
    page_write(page, STYLE_STRONG, " %s %s busy", count == 1 ? "was" : "were",
               show_share(busy_ns, figure_from((wide_sum)window->ns * count)).text);
    if (count > 1 && busy_ns && report->has_runs)
        page_write(page, STYLE_PLAIN, "; CPU %" PRId64 " most, at %s", busiest->cpu,
                   show_share(busiest->busy_ns, window->ns).text);
    page_end_line(page);
}

void text_write_cpu_heading(struct page *page, const struct report *report)
{
    size_t count = 0, limit = page_rows(page, MAX_MACHINES);
    vector_each(machine, &report->machines) {
        if (machine->has_sched && count++ < limit)
            write_heading(page, report, &machine->window);
    }
    write_more(page, count, limit);
}

void text_write_cpus(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {{"cpu", GRID_NAME}, {"machine"}, {"", GRID_BAR},      {"busy"},
                                                 {"unknown"},        {"busy at"}, {"clock", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    struct top top = {page_rows(page, MAX_CPUS)};
    vector_each(cpu, &report->cpus)
        top_offer(&top, (size_t)(cpu - report->cpus.items), report->cpus.count > top.limit ? cpu->busy_ns : 0);
    for (size_t i = 0; i < top.count; i++) {
        const struct report_cpu *cpu = &report->cpus.items[top.indexes[i]];
        char levels[128];
        describe_levels(levels, sizeof(levels), &cpu->frequency, false, cpu->window->ns, 0, 2);
        grid_text(&grid, STYLE_PLAIN, "%" PRId64, cpu->cpu);
        add_machine(&grid, report, cpu->window->machine);
        grid_bar(&grid, cpu->busy_ns, cpu->window->ns);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(cpu->busy_ns, cpu->window->ns).text);
        bool says_unknown = report->has_sched && is_worth_saying(cpu->unknown_ns, cpu->window->ns);
        grid_figure(&grid, show_share(says_unknown ? cpu->unknown_ns : UNKNOWN, cpu->window->ns));
        grid_figure(&grid, show_frequency(residency_mean_khz(&cpu->frequency, true)));
        grid_text(&grid, STYLE_PLAIN, "%s", levels);
    }
    page_grid(page, &grid);
    write_more(page, top.offered, top.count);
}

void text_write_cpu_processes(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {
        {"process", GRID_NAME}, {"pid"}, {"machine"}, {"CPU"}, {"time"}, {"cycles"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t count = report->has_sched ? report->processes.count : 0, limit = page_rows(page, MAX_PROCESSES);
    for (size_t i = 0; i < min_u64(count, limit); i++) {
        const struct report_process *process = &report->processes.items[i];
        add_owner(&grid, report, process);
        grid_text(&grid, STYLE_STRONG, "%s",
                  show_share(process->cpu_ns, report_window(report, process->who.machine)->ns).text);
        grid_figure(&grid, show_duration(process->cpu_ns));
        grid_figure(&grid, show_large(process->cpu_cycles));
    }
    if (count)
        page_end_line(page);
    page_grid(page, &grid);
    write_more(page, count, limit);
}
