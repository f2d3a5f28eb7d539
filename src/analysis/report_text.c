/* The report as one screen of text. Long lists are cut to their largest items; the JSON has them all. */
#include <inttypes.h>

#include "analysis/page.h"
#include "analysis/report.h"
#include "analysis/top.h"

enum {
    MAX_GPUS = 4,
    MAX_ENGINES = 6,
    MAX_PROCESSES = 6,
    MAX_CPUS = 8,
    MAX_LEVELS = 3,
    MAX_DISPLAYS = 3,
    MAX_PROBLEMS = 6,
};

static const char *or_unnamed(const char *name)
{
    return name && *name ? name : "(unnamed)";
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* Every trace has slivers of unknown time at its start. */
static bool is_worth_saying(int64_t unknown_ns, int64_t whole)
{
    return unknown_ns > whole / 20;
}

static void write_more(struct page *page, size_t count, size_t shown)
{
    if (count <= shown)
        return;
    page_write(page, STYLE_FAINT, "and %s more", show_count((int64_t)(count - shown)).text);
    page_end_line(page);
}

/* Starts a line whose text stands clear of its label. */
static void write_label(struct page *page, const char *label)
{
    page_write(page, STYLE_FAINT, "%-12s", label);
    page_hang(page);
}

static const char *without_folders(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static void write_title(struct page *page, const struct report *report)
{
    const struct table *files = store_table(report->store, TABLE_TRACE_FILE);
    char span[PAGE_COLUMNS] = ": no time was recorded";
    if (report->window.ns)
        snprintf(span, sizeof(span), ": %s from %s", show_duration(report->window.ns).text,
                 show_timestamp(report->window.start).text);
    if (files->row_count == 1)
        page_name(page, STYLE_STRONG, without_folders(store_text(report->store, table_get(files, FILE_NAME, 0)).data),
                  PAGE_COLUMNS - strlen(span));
    else
        page_write(page, STYLE_STRONG, "%u files", files->row_count);
    page_write(page, STYLE_PLAIN, "%s", span);
    if (report->process_filter)
        page_write(page, STYLE_WARNING, " (process %.60s only)", report->process_filter);
    page_end_line(page);
}

/* Such as "1800 MHz 62.0%, 800 MHz 30.1%, 2 more", as shares of `whole`. Unknown time takes one of `limit` places. */
static void describe_levels(char *text, size_t size, const residency *levels, bool while_busy, int64_t whole,
                            size_t limit)
{
    struct top top = {limit};
    int64_t known = 0;
    vector_each(level, levels) {
        int64_t ns = while_busy ? level->busy_ns : level->ns;
        known += ns;
        if (ns)
            top_offer(&top, (size_t)(level - levels->items), ns);
    }
    bool says_unknown = known && is_worth_saying(whole - known, whole);
    size_t used = 0, shown = min_u64(top.count, limit - says_unknown);
    *text = '\0';
    for (size_t i = 0; i < shown && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s %s", i ? ", " : "",
                                 show_frequency(levels->items[top.indexes[i]].khz).text,
                                 show_share(top.sizes[i], whole).text);
    if (top.offered > shown && used < size)
        used += (size_t)snprintf(text + used, size - used, ", %zu more", top.offered - shown);
    if (says_unknown && used < size)
        snprintf(text + used, size - used, ", unknown %s", show_share(whole - known, whole).text);
}

static void write_levels(struct page *page, const char *label, const residency *levels, bool while_busy, int64_t whole)
{
    char text[256];
    describe_levels(text, sizeof(text), levels, while_busy, whole, MAX_LEVELS);
    if (!*text)
        return;
    write_label(page, label);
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
        grid_bar(&grid, engine->busy.ns, report->window.ns);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(engine->busy.ns, report->window.ns).text);
        grid_figure(&grid, show_count(engine->jobs.count));
        add_percentiles(&grid, &engine->jobs.duration);
        add_percentiles(&grid, &engine->jobs.latency);
    }
    page_grid(page, &grid);
    write_more(page, top->offered, top->count);
}

static void write_waiting(struct page *page, const struct report *report, const struct report_engine *engine)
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
                   show_share(times[i], report->window.ns).text);
    }
    if (written) {
        page_write(page, STYLE_FAINT, " of the time");
        page_end_line(page);
    }
}

static void write_gpu(struct page *page, const struct report *report, size_t ugpu, size_t max_engines)
{
    const struct report_gpu *gpu = &report->gpus.items[ugpu];
    struct top top = {max_engines};
    int64_t untimed = 0;
    vector_each(id, &gpu->engines) {
        const struct report_engine *engine = &report->engines.items[*id];
        untimed += engine->untimed_jobs;
        if (engine->jobs.count || engine->busy.ns > 0)
            top_offer(&top, *id, engine->busy.ns);
    }
    page_end_line(page);
    page_write(page, STYLE_STRONG, "GPU %zu", ugpu);
    bool has_driver = gpu->driver && (!gpu->name || strcmp(gpu->name, gpu->driver) != 0);
    if (gpu->name || has_driver)
        page_write(page, STYLE_PLAIN, " (%.60s%s%.30s)", gpu->name ? gpu->name : "",
                   gpu->name && has_driver ? ", " : "", has_driver ? gpu->driver : "");
    if (gpu->busy_ns != UNKNOWN)
        page_write(page, STYLE_STRONG, " was %s busy", show_share(gpu->busy_ns, report->window.ns).text);
    page_end_line(page);

    write_engines(page, report, &top);
    if (top.count)
        write_waiting(page, report, &report->engines.items[top.indexes[0]]);
    if (untimed) {
        write_label(page, "not counted");
        page_write(page, STYLE_PLAIN, "%s job%s whose start or end the trace does not show", show_count(untimed).text,
                   plural(untimed));
        page_end_line(page);
    }
    write_levels(page, "clock", &gpu->frequency, false, report->window.ns);
    write_levels(page, "while busy", &gpu->frequency, true, gpu->busy_ns);
}

static void write_gpus(struct page *page, const struct report *report)
{
    struct top top = {MAX_GPUS};
    vector_each(gpu, &report->gpus) {
        if (gpu->engines.count)
            top_offer(&top, (size_t)(gpu - report->gpus.items), gpu->busy_ns);
    }
    for (size_t i = 0; i < top.count; i++)
        write_gpu(page, report, top.indexes[i], top.count > 2 ? MAX_ENGINES / 2 : MAX_ENGINES);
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
        if (gpu->engines.count || !gpu->frequency.count || count++ >= MAX_GPUS)
            continue;
        char label[32];
        snprintf(label, sizeof(label), "GPU %td clock ", gpu - report->gpus.items);
        write_levels(page, label, &gpu->frequency, false, report->window.ns);
    }
    write_more(page, count, MAX_GPUS);
}

static void add_owner(struct grid *grid, const struct report_process *process)
{
    const struct owner_label *who = &process->who;
    if (who->name && *who->name == '/')
        grid_text(grid, STYLE_PLAIN, "%s", without_folders(who->name));
    else if (process->thread_name)
        grid_text(grid, STYLE_PLAIN, "(has %.100s)", process->thread_name);
    else
        grid_text(grid, STYLE_PLAIN, "%s", who->owner == NO_OWNER ? "(unknown)" : or_unnamed(who->name));
    if (who->pid == UNKNOWN)
        grid_text(grid, STYLE_PLAIN, "-");
    else
        grid_text(grid, STYLE_PLAIN, "%s%" PRId64, who->is_thread ? "tid " : "", who->pid);
}

static void write_gpu_processes(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {
        {"process", GRID_NAME}, {"pid"},          {"GPU"}, {"jobs"},
        {"mean run"},           {"mean latency"}, {"CPU"}, {"engine", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t count = 0;
    vector_each(process, &report->processes) {
        if (process->engine_count == 0 || count++ >= MAX_PROCESSES)
            continue;
        const struct job_figures *jobs = &process->jobs;
        add_owner(&grid, process);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(process->gpu_ns, report->window.ns).text);
        grid_figure(&grid, show_count(jobs->count));
        grid_figure(&grid, show_duration(jobs->duration.count ? jobs->duration.mean : UNKNOWN));
        grid_figure(&grid, show_duration(jobs->latency.count ? jobs->latency.mean : UNKNOWN));
        grid_figure(&grid, show_share(process->who.owner == NO_OWNER ? UNKNOWN : process->cpu_ns, report->window.ns));
        const char *engine = or_unnamed(report->engines.items[process->main_engine].name);
        if (process->engine_count > 1)
            grid_text(&grid, STYLE_PLAIN, "%.100s +%u", engine, process->engine_count - 1);
        else
            grid_text(&grid, STYLE_PLAIN, "%s", engine);
    }
    if (count)
        page_end_line(page);
    page_grid(page, &grid);
    write_more(page, count, MAX_PROCESSES);
}

static void write_cpu_heading(struct page *page, const struct report *report)
{
    int64_t count = 0, busy_ns = 0;
    const struct report_cpu *busiest = NULL;
    vector_each(cpu, &report->cpus) {
        if (cpu->busy_ns == UNKNOWN)
            continue;
        count++;
        figure_add(&busy_ns, cpu->busy_ns);
        busiest = busiest && busiest->busy_ns >= cpu->busy_ns ? busiest : cpu;
    }
    if (!busiest)
        return;
    page_write(page, STYLE_STRONG, "%" PRId64 " CPU%s %s %s busy", count, plural(count), count == 1 ? "was" : "were",
               show_share(busy_ns, figure_from((wide_sum)report->window.ns * count)).text);
    if (count > 1 && busy_ns && report->has_runs)
        page_write(page, STYLE_PLAIN, "; CPU %" PRId64 " most, at %s", busiest->cpu,
                   show_share(busiest->busy_ns, report->window.ns).text);
    page_end_line(page);
}

static void write_cpus(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {{"cpu", GRID_NAME}, {"", GRID_BAR}, {"busy"},
                                                 {"unknown"},        {"busy at"},    {"clock", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    struct top top = {MAX_CPUS};
    vector_each(cpu, &report->cpus)
        top_offer(&top, (size_t)(cpu - report->cpus.items), report->cpus.count > MAX_CPUS ? cpu->busy_ns : 0);
    for (size_t i = 0; i < top.count; i++) {
        const struct report_cpu *cpu = &report->cpus.items[top.indexes[i]];
        char levels[128];
        describe_levels(levels, sizeof(levels), &cpu->frequency, false, report->window.ns, 2);
        grid_text(&grid, STYLE_PLAIN, "%" PRId64, cpu->cpu);
        grid_bar(&grid, cpu->busy_ns, report->window.ns);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(cpu->busy_ns, report->window.ns).text);
        bool says_unknown = report->has_sched && is_worth_saying(cpu->unknown_ns, report->window.ns);
        grid_figure(&grid, show_share(says_unknown ? cpu->unknown_ns : UNKNOWN, report->window.ns));
        grid_figure(&grid, show_frequency(residency_mean_khz(&cpu->frequency, true)));
        grid_text(&grid, STYLE_PLAIN, "%s", levels);
    }
    page_grid(page, &grid);
    write_more(page, top.offered, top.count);
}

static void write_cpu_processes(struct page *page, const struct report *report)
{
    static const struct grid_column columns[] = {{"process", GRID_NAME}, {"pid"}, {"CPU"}, {"time"}, {"cycles"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    size_t count = report->has_sched ? report->processes.count : 0;
    for (size_t i = 0; i < min_u64(count, MAX_PROCESSES); i++) {
        const struct report_process *process = &report->processes.items[i];
        add_owner(&grid, process);
        grid_text(&grid, STYLE_STRONG, "%s", show_share(process->cpu_ns, report->window.ns).text);
        grid_figure(&grid, show_duration(process->cpu_ns));
        grid_figure(&grid, show_large(process->cpu_cycles));
    }
    if (count)
        page_end_line(page);
    page_grid(page, &grid);
    write_more(page, count, MAX_PROCESSES);
}

static void write_displays(struct page *page, const struct report *report)
{
    for (size_t i = 0; i < min_u64(report->displays.count, MAX_DISPLAYS); i++) {
        const struct report_display *display = &report->displays.items[i];
        page_write(page, STYLE_STRONG, "CRTC %" PRId64, display->crtc);
        page_write(page, STYLE_PLAIN, " logged %s vblank%s", show_count(display->vblanks).text,
                   plural(display->vblanks));
        if (display->period_ns > 0)
            page_write(page, STYLE_PLAIN, " at %.1f Hz", (double)NS_PER_SECOND / (double)display->period_ns);
        page_end_line(page);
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

static void write_how_to_record(struct page *page, const struct report *report)
{
    page_end_line(page);
    page_write(page, STYLE_STRONG, "%s",
               report->has_jobs ? "No GPU job has both a start and an end." : "Found no GPU jobs.");
    page_write(page, STYLE_PLAIN, " To record those of a DRM driver:");
    page_end_line(page);
    /* -i skips the events that a kernel lacks. */
    fputs("  sudo trace-cmd record -i -e gpu_scheduler -e amdgpu -e dma_fence \\\n"
          "    -e drm:drm_vblank_event -e sched sleep 5\n",
          page->out);
}

void report_write_text(const struct report *report, FILE *out, bool colour)
{
    struct page page = {.out = out, .colour = colour};
    write_title(&page, report);
    write_gpu_clocks(&page, report);
    write_gpus(&page, report);
    write_gpu_processes(&page, report);
    if (report->displays.count || (report->has_runs ? report->has_sched : report->cpus.count > 0))
        page_end_line(&page);
    write_displays(&page, report);
    write_cpu_heading(&page, report);
    if (!report->has_runs) {
        write_cpus(&page, report);
        write_cpu_processes(&page, report);
    }
    write_problems(&page, report);
    if (!report->has_runs)
        write_how_to_record(&page, report);
}
