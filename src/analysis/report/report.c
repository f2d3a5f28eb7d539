#include "analysis/report/report.h"

#include "event/recorder_facts.h"

#include <inttypes.h>

#include "analysis/units.h"
#include "base/workers.h"

enum { MAX_CANDIDATES = 5 };

uint32_t report_process_of(struct report *report, uint32_t owner)
{
    uint32_t index = map_get(&report->process_of_owner, owner, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)report->processes.count;
        vector_push(&report->processes, (struct report_process){owners_label(&report->owners, owner)});
        map_put(&report->process_of_owner, owner, 0, index);
    }
    return index;
}

static int compare_processes(const void *left, const void *right)
{
    const struct report_process *a = left, *b = right;
    if (a->gpu.ns != b->gpu.ns)
        return COMPARE(b->gpu.ns, a->gpu.ns);
    if (a->jobs.count != b->jobs.count)
        return COMPARE(b->jobs.count, a->jobs.count);
    if (a->cpu.ns != b->cpu.ns)
        return COMPARE(b->cpu.ns, a->cpu.ns);
    if (a->who.pid == b->who.pid && a->who.machine != b->who.machine)
        return COMPARE(a->who.machine, b->who.machine);
    return a->who.pid != b->who.pid ? COMPARE(a->who.pid, b->who.pid) : COMPARE(a->who.owner, b->who.owner);
}

static void charge_cpu_time(struct report *report)
{
    for (uint32_t utid = 0; utid < report->owners.threads->row_count; utid++) {
        const struct usage *usage = &report->thread_usages[utid];
        uint32_t owner = owners_find(&report->owners, CELL_NULL, utid);
        if (usage->ns == 0 || owner == NO_OWNER || !owners_include(&report->owners, owner))
            continue;
        uint32_t process = report_process_of(report, owner);
        struct usage *total = &report->processes.items[process].cpu;
        figure_add(&total->ns, usage->ns);
        figure_add(&total->clocked_ns, usage->clocked_ns);
        total->khz_ns += usage->khz_ns;
    }
    free(report->thread_usages);
    report->thread_usages = NULL;
}

static void borrow_thread_names(struct report *report)
{
    const struct table *threads = report->owners.threads;
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        int64_t upid = table_get(threads, THREAD_UPID, utid);
        uint32_t index = map_get(&report->process_of_owner, (uint64_t)upid, 0);
        struct report_process *process = index == MAP_MISSING ? NULL : &report->processes.items[index];
        if (process && !process->who.name && !process->thread_name)
            process->thread_name = text_or_null(report->store, table_get(threads, THREAD_NAME, utid));
    }
}

static void finish_processes(struct report *report)
{
    /* A process that was asked for is shown even if it did nothing. */
    for (uint32_t owner = 0; report->owners.selected && owner < report->owners.count; owner++) {
        if (report->owners.selected[owner])
            report_process_of(report, owner);
    }
    vector_each(process, &report->processes) {
        struct report_machine any = {
            .has_jobs = report->has_jobs, .has_runs = report->has_runs, .has_sched = report->has_sched};
        const struct report_machine *machine =
            process->who.machine == UNKNOWN ? &any : &report->machines.items[process->who.machine];
        process->jobs.count = machine->has_jobs ? process->jobs.count : UNKNOWN;
        process->gpu_ns = machine->has_runs ? process->gpu.ns : UNKNOWN;
        process->gpu_cycles = machine->has_runs && report->has_gpu_clock ? usage_cycles(&process->gpu) : UNKNOWN;
        process->cpu_ns = machine->has_sched ? process->cpu.ns : UNKNOWN;
        process->cpu_cycles = machine->has_sched && report->has_cpu_clock ? usage_cycles(&process->cpu) : UNKNOWN;
    }
    borrow_thread_names(report);
    map_free(&report->process_of_owner);
    vector_sort(&report->processes, compare_processes);
}

/* Adds a problem that is in no `stats` row. The message is copied. */
static void add_problem(struct report *report, struct report_problem problem)
{
    problem.message = arena_copy(&report->texts, str_from(problem.message)).data;
    vector_push(&report->problems, problem);
}

/* Records reach a ring late, so a few are from before its start. Leaving those out is what the user asked for. */
static bool is_ring_start(struct store *store, int64_t ts)
{
    const struct table *facts = store_table(store, TABLE_METADATA);
    string_id name = store_intern(store, ATTRIBUTE_PREFIX RING_START_KEY);
    for (uint32_t row = 0; row < facts->row_count; row++) {
        if (table_get(facts, METADATA_NAME, row) == name && table_get(facts, METADATA_INT_VALUE, row) == ts)
            return true;
    }
    return false;
}

static void note_window(struct report *report, const struct report_machine *machine)
{
    const struct window *window = &machine->window;
    char message[256], where[80] = "";
    if (report->machines.count > 1)
        snprintf(where, sizeof(where), " of %.60s", machine->label);
    if (window->incomplete_ns && !is_ring_start(report->store, window->start)) {
        snprintf(message, sizeof(message), "The figures%s leave out %s in which some CPUs' records had not yet begun",
                 where, show_duration(window->incomplete_ns).text);
        add_problem(report, (struct report_problem){"window_moved", message, NULL, 1});
    }
    if (window->parts.count > 1) {
        snprintf(message, sizeof(message), "The figures%s leave out %s between the files, which is unknown, not idle",
                 where, show_duration(window->end - window->start - window->ns).text);
        add_problem(report, (struct report_problem){"window_gaps", message, NULL, (int64_t)window->parts.count - 1});
    }
    if (machine->job_window.ns < window->ns) {
        snprintf(message, sizeof(message),
                 "The GPU figures%s leave out %s that only files without jobs cover, which is unknown, not idle", where,
                 show_duration(window->ns - machine->job_window.ns).text);
        add_problem(report, (struct report_problem){"window_without_jobs", message, NULL, 1});
    }
}

static void add_machines(struct report *report)
{
    const struct table *table = store_table(report->store, TABLE_MACHINE);
    for (uint32_t id = 0; id < table->row_count; id++) {
        struct report_machine *machine = vector_at(&report->machines, id);
        char label[32];
        snprintf(label, sizeof(label), "machine %u", id);
        machine->name = text_or_null(report->store, table_get(table, MACHINE_NAME, id));
        machine->label = machine->name ? machine->name : arena_copy(&report->texts, str_from(label)).data;
        window_init_machine(&machine->window, &report->window, report->store, id);
        window_init_jobs(&machine->job_window, &report->window, report->store, id);
    }
    vector_each(machine, &report->machines)
        note_window(report, machine);
}

static void add_stats(struct report *report)
{
    const struct store *store = report->store;
    const struct table *stats = store_table(report->store, TABLE_STATS);
    for (uint32_t row = 0; row < stats->row_count; row++) {
        int64_t count = table_get(stats, STATS_VALUE, row);
        if (count <= 0 || str_equal(store_text(store, table_get(stats, STATS_SEVERITY, row)), STR("info")))
            continue;
        vector_push(&report->problems,
                    (struct report_problem){store_text(store, table_get(stats, STATS_NAME, row)).data,
                                            store_text(store, table_get(stats, STATS_MESSAGE, row)).data,
                                            text_or_null(store, table_get(stats, STATS_ADVICE, row)), count});
    }
}

/* Names the busiest processes whose names hold `part`, and returns how many. */
static size_t list_candidates(const struct report *report, const char *part, struct error *error)
{
    size_t count = 0;
    vector_each(process, &report->processes) {
        if (count == MAX_CANDIDATES || !process->who.name || !strcasestr(process->who.name, part))
            continue;
        struct error so_far = *error;
        error_set(error, "%s%s %.60s (%" PRId64 ")", so_far.message, count++ ? "," : "; try", process->who.name,
                  process->who.pid);
    }
    return count;
}

static void add_pacing(struct report *report)
{
    pacing_compute(&report->pacing, report->store, &report->window, &report->owners);
}

/* These run side by side, so none may touch what another writes. The slowest come first. */
static void (*const sections[])(struct report *report) = {
    add_pacing,         report_add_gpus,      report_add_cpus, report_add_counters, report_add_stages,
    report_add_kernels, report_add_gpu_notes, report_add_uids, report_add_displays,
};

static void add_section(void *report, size_t index, unsigned worker)
{
    (void)worker;
    sections[index](report);
}

bool report_compute(struct report *report, struct store *store, struct report_request request, struct error *error)
{
    report->store = store;
    if (!window_init(&report->window, store, request.from, request.to, error))
        return false;
    owners_init(&report->owners, store);
    bool found = !request.process || owners_select(&report->owners, request.process);
    if (!found)
        owners_free(&report->owners); /* The whole report then gives the candidates. */
    else if (request.process)
        report->process_filter = arena_copy(&report->texts, str_from(request.process)).data;

    add_machines(report);
    add_stats(report);
    report_add_devices(report);
    parallel_for(store->threads, COUNT_OF(sections), add_section, report);
    charge_cpu_time(report);
    report_add_slices(report);
    finish_processes(report);

    if (!found) {
        error_set(error, "the trace has no process '%.100s'", request.process);
        if (list_candidates(report, request.process, error) == 0)
            list_candidates(report, "", error);
    }
    return found;
}

void report_free(struct report *report)
{
    vector_each(gpu, &report->gpus) {
        vector_free(&gpu->frequency);
        vector_free(&gpu->engines);
        vector_free(&gpu->stages);
        vector_free(&gpu->kernels);
        vector_free(&gpu->counters);
        vector_free(&gpu->uids);
        vector_free(&gpu->incidents);
        vector_free(&gpu->holds);
    }
    vector_each(engine, &report->engines)
        vector_free(&engine->shares);
    vector_each(cpu, &report->cpus)
        vector_free(&cpu->frequency);
    vector_free(&report->gpus);
    vector_free(&report->engines);
    vector_free(&report->cpus);
    vector_free(&report->processes);
    vector_free(&report->slices);
    vector_free(&report->displays);
    pacing_free(&report->pacing);
    vector_free(&report->problems);
    vector_each(machine, &report->machines) {
        window_free(&machine->window);
        window_free(&machine->job_window);
    }
    vector_free(&report->machines);
    window_free(&report->window);
    owners_free(&report->owners);
    map_free(&report->process_of_owner);
    free(report->thread_usages);
    arena_free(&report->texts);
}
