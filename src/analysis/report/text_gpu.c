/* The text's GPUs, engines and the processes that used them. */
#include <inttypes.h>

#include "analysis/report/text.h"

enum { MAX_GPUS = 4, MAX_ENGINES = 6, MAX_PROCESSES = 6, MAX_LEVELS = 3, MAX_UIDS = 4 };

/* Time with the power off is neither at a frequency nor unknown. It is a share of the window, like the rest. */
static void write_clock(struct page *page, const char *label, const struct report_gpu *gpu)
{
    char text[256];
    int64_t off_ns = max_i64(gpu->off_ns, 0);
    describe_levels(text, sizeof(text), &gpu->frequency, false, gpu->window->ns, off_ns, MAX_LEVELS - (off_ns > 0));
    if (!*text && !off_ns)
        return;
    write_label(page, label);
    if (off_ns)
        page_write(page, STYLE_PLAIN, "off %s%s", show_share(off_ns, gpu->window->ns).text, *text ? ", " : "");
    page_write(page, STYLE_PLAIN, "%s", text);
    page_end_line(page);
}

static void write_busy_clock(struct page *page, const struct report_gpu *gpu)
{
    char text[256];
    describe_levels(text, sizeof(text), &gpu->frequency, true, gpu->busy_ns, 0, MAX_LEVELS);
    if (!*text)
        return;
    write_label(page, "while busy");
    page_write(page, STYLE_PLAIN, "%s", text);
    page_end_line(page);
}

static void add_percentiles(struct grid *grid, const struct distribution *distribution)
{
    grid_figure(grid, show_duration(distribution->count ? distribution->p50 : UNKNOWN));
    grid_figure(grid, show_duration(distribution->count ? distribution->p99 : UNKNOWN));
}

static void write_engines(struct page *page, const struct report *report, const struct top *top)
{
    static const struct grid_column columns[] = {{"engine", GRID_NAME}, {"", GRID_BAR}, {"busy"},        {"jobs"},
                                                 {"run p50"},           {"p99"},        {"latency p50"}, {"p99"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < top->count; i++) {
        const struct report_engine *engine = &report->engines.items[top->indexes[i]];
        bool is_queue = engine->kind && strcmp(engine->kind, "queue") == 0;
        grid_text(&grid, STYLE_PLAIN, "%s%s", or_unnamed(engine->name), is_queue ? " (queue)" : "");
        grid_bar(&grid, engine->busy.ns, engine->window->ns);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(engine->busy.ns, engine->window->ns).text);
        grid_figure(&grid, show_count(engine->jobs.count));
        add_percentiles(&grid, &engine->jobs.duration);
        add_percentiles(&grid, &engine->jobs.latency);
    }
    page_grid(page, &grid);
    write_more(page, top->offered, top->count);
}

static void write_waiting(struct page *page, const struct report_engine *engine)
{
    const char *const words[] = {"queued", "runnable", "waited on"};
    const int64_t times[] = {engine->queued.ns, engine->runnable.ns, engine->waited.ns};
    size_t written = 0;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (times[i] == UNKNOWN)
            continue;
        if (written++ == 0) {
            write_label(page, "backlog");
            page_name(page, STYLE_PLAIN, or_unnamed(engine->name), 24);
        }
        page_write(page, STYLE_PLAIN, "%s %s %s", written == 1 ? ":" : ",", words[i],
                   show_share(times[i], engine->window->ns).text);
    }
    if (written) {
        page_write(page, STYLE_FAINT, " of the time");
        page_end_line(page);
    }
}

/* Where the trace shows nothing but waits, the busiest engine need not be the one that threads wait for. */
static const struct report_engine *pick_backlog(const struct report *report, const struct report_gpu *gpu,
                                                const struct report_engine *busiest)
{
    if (busiest->queued.ns != UNKNOWN || busiest->runnable.ns != UNKNOWN)
        return busiest;
    const struct report_engine *most = busiest;
    vector_each(id, &gpu->engines)
        most = report->engines.items[*id].waited.ns > most->waited.ns ? &report->engines.items[*id] : most;
    return most->waited.ns > 0 ? most : NULL;
}

static void write_uncounted(struct page *page, const struct report *report, const struct report_gpu *gpu)
{
    int64_t untimed = 0, together = 0;
    vector_each(id, &gpu->engines) {
        untimed += report->engines.items[*id].untimed_jobs;
        together += report->engines.items[*id].retired_together_jobs;
    }
    if (untimed) {
        write_label(page, "not counted");
        page_write(page, STYLE_PLAIN, "%s job%s whose start or end the trace does not show", show_count(untimed).text,
                   plural(untimed));
        page_end_line(page);
    }
    if (together) {
        write_label(page, "run times");
        page_write(page, STYLE_PLAIN, "leave out %s job%s retired together with others", show_count(together).text,
                   plural(together));
        page_end_line(page);
    }
}

static void write_uids(struct page *page, const struct report_gpu *gpu)
{
    if (gpu->uids.count == 0)
        return;
    write_label(page, "by uid");
    for (size_t i = 0; i < gpu->uids.count && i < MAX_UIDS; i++)
        page_write(page, STYLE_PLAIN, "%s%" PRId64 ": %s", i ? ", " : "", gpu->uids.items[i].uid,
                   show_share(gpu->uids.items[i].gpu_ns, gpu->window->ns).text);
    if (gpu->uids.count > MAX_UIDS)
        page_write(page, STYLE_FAINT, ", %zu more", gpu->uids.count - MAX_UIDS);
    page_end_line(page);
}

static void write_gpu(struct page *page, const struct report *report, size_t ugpu, size_t share)
{
    const struct report_gpu *gpu = &report->gpus.items[ugpu];
    struct top top = {page_rows(page, share > 2 ? MAX_ENGINES / 2 : MAX_ENGINES)};
    vector_each(id, &gpu->engines) {
        const struct report_engine *engine = &report->engines.items[*id];
        if (engine->jobs.count || engine->busy.ns > 0)
            top_offer(&top, *id, engine->busy.ns);
    }
    page_end_line(page);
    page_write(page, STYLE_STRONG, "GPU %" PRId64, gpu->number);
    write_machine_name(page, report, gpu->window->machine);
    bool has_driver = gpu->driver && (!gpu->name || strcmp(gpu->name, gpu->driver) != 0);
    if (gpu->name || has_driver)
        page_write(page, STYLE_PLAIN, " (%.60s%s%.30s)", gpu->name ? gpu->name : "",
                   gpu->name && has_driver ? ", " : "", has_driver ? gpu->driver : "");
    if (gpu->busy_ns != UNKNOWN)
        page_write(page, STYLE_STRONG, " was %s busy", show_share(gpu->busy_ns, gpu->job_window->ns).text);
    page_end_line(page);

    text_write_incidents(page, gpu);
    write_engines(page, report, &top);
    const struct report_engine *backlog =
        top.count ? pick_backlog(report, gpu, &report->engines.items[top.indexes[0]]) : NULL;
    if (backlog && !page->is_terse)
        write_waiting(page, backlog);
    text_write_holds(page, gpu);
    write_uncounted(page, report, gpu);
    write_clock(page, "clock", gpu);
    write_busy_clock(page, gpu);
    if (!page->is_terse)
        text_write_agreement(page, gpu);
    write_uids(page, gpu);
    text_write_work(page, gpu, share);
    text_write_counters(page, gpu, share);
}

static bool has_section(const struct report_gpu *gpu)
{
    return gpu->engines.count || gpu->stages.count || gpu->counters.count || gpu->unsampled_counters ||
           gpu->uids.count || gpu->incidents.count;
}

static void write_sections(struct page *page, const struct report *report)
{
    struct top top = {page_rows(page, MAX_GPUS)};
    vector_each(gpu, &report->gpus) {
        if (has_section(gpu))
            top_offer(&top, (size_t)(gpu - report->gpus.items), gpu->busy_ns);
    }
    for (size_t i = 0; i < top.count; i++)
        write_gpu(page, report, top.indexes[i], top.count);
    if (top.offered > top.count) {
        page_end_line(page);
        page_write(page, STYLE_FAINT, "and %zu more GPU%s", top.offered - top.count,
                   plural((int64_t)(top.offered - top.count)));
        page_end_line(page);
    }
}

/* Of GPUs that logged their frequency and no jobs. */
static void write_gpu_clocks(struct page *page, const struct report *report)
{
    size_t count = 0;
    vector_each(gpu, &report->gpus) {
        if (has_section(gpu) || (!gpu->frequency.count && gpu->off_ns <= 0) || count++ >= MAX_GPUS)
            continue;
        char label[64];
        bool names_machine = report->machines.count > 1;
        snprintf(label, sizeof(label), "%.20s%sGPU %" PRId64 " clock ",
                 names_machine ? report->machines.items[gpu->window->machine].label : "", names_machine ? " " : "",
                 gpu->number);
        write_clock(page, label, gpu);
    }
    write_more(page, count, MAX_GPUS);
}

void text_write_gpus(struct page *page, const struct report *report)
{
    write_gpu_clocks(page, report);
    write_sections(page, report);
}

void text_write_gpu_processes(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {{"process", GRID_NAME},
                                                 {"pid"},
                                                 {"machine"},
                                                 {"GPU"},
                                                 {"cycles"},
                                                 {"jobs"},
                                                 {"mean run"},
                                                 {"latency"},
                                                 {"CPU"},
                                                 {"cycles"},
                                                 {"engine", GRID_SPARE}};
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t count = 0, limit = page_rows(page, MAX_PROCESSES);
    vector_each(process, &report->processes) {
        if (process->engine_count == 0 || count++ >= limit)
            continue;
        const struct job_figures *jobs = &process->jobs;
        int64_t window_ns = report_window(report, process->who.machine)->ns;
        int64_t job_window_ns =
            process->who.machine == UNKNOWN ? window_ns : report->engines.items[process->main_engine].window->ns;
        add_owner(&grid, report, process);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(process->gpu_ns, job_window_ns).text);
        grid_figure(&grid, show_large(process->gpu_cycles));
        grid_figure(&grid, show_count(jobs->count));
        grid_figure(&grid, show_duration(jobs->duration.count ? jobs->duration.mean : UNKNOWN));
        grid_figure(&grid, show_duration(jobs->latency.count ? jobs->latency.mean : UNKNOWN));
        grid_figure(&grid, show_share(process->who.owner == NO_OWNER ? UNKNOWN : process->cpu_ns, window_ns));
        grid_figure(&grid, show_large(process->who.owner == NO_OWNER ? UNKNOWN : process->cpu_cycles));
        const char *engine = or_unnamed(report->engines.items[process->main_engine].name);
        if (process->engine_count > 1)
            grid_text(&grid, STYLE_PLAIN, "%.100s +%u", engine, process->engine_count - 1);
        else
            grid_text(&grid, STYLE_PLAIN, "%s", engine);
    }
    if (count)
        page_end_line(page);
    page_grid(page, &grid);
    write_more(page, count, limit);
}
