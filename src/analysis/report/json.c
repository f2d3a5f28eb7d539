/* The report as JSON. Its keys are a contract: add to them, but never change one. */
#include "analysis/json_writer.h"
#include "analysis/report/report.h"

static void write_distributions(struct json_writer *json, const struct job_figures *jobs)
{
    json_distribution(json, "duration_ns", &jobs->duration);
    json_distribution(json, "latency_ns", &jobs->latency);
}

static void write_frequency(struct json_writer *json, const residency *levels, int64_t busy_ns)
{
    json_array(json, "frequency");
    vector_each(level, levels) {
        json_record(json, NULL);
        json_figure(json, "khz", level->khz);
        json_figure(json, "ns", level->ns);
        json_figure(json, "busy_ns", busy_ns == UNKNOWN ? UNKNOWN : level->busy_ns);
        json_end(json);
    }
    json_end(json);
}

static void write_owner(struct json_writer *json, const struct owner_label *who)
{
    json_figure(json, "pid", who->pid);
    json_text(json, "name", who->name);
    json_bool(json, "is_thread", who->is_thread);
}

/* With one machine, nothing needs telling apart. */
static void write_machine(struct json_writer *json, const struct report *report, int64_t machine)
{
    if (report->machines.count > 1) {
        json_figure(json, "machine_id", machine);
        json_text(json, "machine", report->machines.items[machine].name);
    }
}

static void write_machines(struct json_writer *json, const struct report *report)
{
    json_array(json, "machines");
    vector_each(machine, &report->machines) {
        json_record(json, NULL);
        json_figure(json, "id", machine->window.machine);
        json_text(json, "name", machine->name);
        json_figure(json, "start", machine->window.start);
        json_figure(json, "end", machine->window.end);
        json_figure(json, "window_ns", machine->window.ns);
        json_end(json);
    }
    json_end(json);
}

static void write_engine(struct json_writer *json, const struct report *report, uint32_t id)
{
    const struct report_engine *engine = &report->engines.items[id];
    json_object(json, NULL);
    json_figure(json, "id", id);
    json_text(json, "name", engine->name);
    json_text(json, "kind", engine->kind);
    json_figure(json, "jobs", engine->jobs.count);
    json_figure(json, "untimed_jobs", engine->untimed_jobs);
    json_figure(json, "retired_together_jobs", engine->retired_together_jobs);
    json_figure(json, "busy_ns", engine->busy.ns);
    json_figure(json, "idle_ns", engine->busy.ns == UNKNOWN ? UNKNOWN : engine->window->ns - engine->busy.ns);
    json_figure(json, "queued_ns", engine->queued.ns);
    json_figure(json, "runnable_ns", engine->runnable.ns);
    json_figure(json, "wait_ns", engine->waited.ns);
    write_distributions(json, &engine->jobs);
    json_array(json, "processes");
    vector_each(share, &engine->shares) {
        json_record(json, NULL);
        write_owner(json, &share->who);
        json_figure(json, "jobs", share->jobs);
        json_figure(json, "gpu_ns", share->gpu_ns);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_work(struct json_writer *json, const char *key, const work_list *list, bool nests)
{
    json_array(json, key);
    vector_each(work, list) {
        json_record(json, NULL);
        json_text(json, "name", work->name);
        json_figure(json, "count", work->count);
        json_figure(json, "total_ns", work->total_ns);
        if (nests)
            json_figure(json, "self_ns", work->self_ns);
        json_figure(json, "mean_ns", work->mean_ns);
        json_end(json);
    }
    json_end(json);
}

static void write_uids(struct json_writer *json, const struct report_gpu *gpu)
{
    json_array(json, "uids");
    vector_each(uid, &gpu->uids) {
        json_record(json, NULL);
        json_figure(json, "uid", uid->uid);
        json_figure(json, "gpu_ns", uid->gpu_ns);
        json_end(json);
    }
    json_end(json);
}

static void write_counters(struct json_writer *json, const struct report_gpu *gpu)
{
    json_array(json, "counters");
    vector_each(counter, &gpu->counters) {
        json_record(json, NULL);
        json_figure(json, "track_id", counter->track);
        json_text(json, "name", counter->name);
        json_text(json, "unit", counter->unit);
        json_real(json, "mean", counter->mean);
        json_real(json, "nonzero_mean", counter->nonzero_mean);
        json_real(json, "max", counter->max);
        json_figure(json, "sampled_ns", counter->sampled_ns);
        json_figure(json, "nonzero_ns", counter->nonzero_ns);
        json_end(json);
    }
    json_end(json);
    json_figure(json, "unsampled_counters", gpu->unsampled_counters);
}

static void write_tallies(struct json_writer *json, const char *key, const tally_list *list)
{
    json_array(json, key);
    vector_each(tally, list) {
        json_record(json, NULL);
        json_text(json, "kind", tally->kind);
        json_figure(json, "count", tally->count);
        json_figure(json, "first_ts", tally->first_ts);
        json_end(json);
    }
    json_end(json);
}

static void write_clock_fit(struct json_writer *json, const struct report_clock_fit *fit)
{
    if (!fit->exists) {
        json_figure(json, "clock_fit", UNKNOWN);
        return;
    }
    json_record(json, "clock_fit");
    json_figure(json, "pieces", fit->pieces);
    json_figure(json, "samples", fit->samples);
    json_figure(json, "error_ns", fit->error_ns);
    json_real(json, "rate_error_ppm", fit->rate_error_ppm);
    json_end(json);
}

static void write_stage_links(struct json_writer *json, const struct report_gpu *gpu)
{
    if (gpu->overhang.count == 0 && gpu->unlinked_stages == 0) {
        json_figure(json, "stage_links", UNKNOWN);
        return;
    }
    json_record(json, "stage_links");
    json_figure(json, "linked", gpu->overhang.count);
    json_figure(json, "outside", gpu->unlinked_stages);
    json_distribution(json, "overhang_ns", &gpu->overhang);
    json_end(json);
}

static void write_gpus(struct json_writer *json, const struct report *report)
{
    json_array(json, "gpus");
    vector_each(gpu, &report->gpus) {
        json_object(json, NULL);
        json_figure(json, "ugpu", gpu - report->gpus.items);
        json_figure(json, "gpu", gpu->number);
        write_machine(json, report, gpu->window->machine);
        json_text(json, "name", gpu->name);
        json_text(json, "driver", gpu->driver);
        if (gpu->job_window->ns < gpu->window->ns)
            json_figure(json, "window_ns", gpu->job_window->ns);
        json_figure(json, "busy_ns", gpu->busy_ns);
        write_frequency(json, &gpu->frequency, gpu->busy_ns);
        json_figure(json, "off_ns", gpu->off_ns);
        write_tallies(json, "incidents", &gpu->incidents);
        json_figure(json, "long_waits", report->has_holds ? gpu->long_waits : UNKNOWN);
        write_tallies(json, "holds", &gpu->holds);
        write_clock_fit(json, &gpu->clock_fit);
        write_stage_links(json, gpu);
        json_array(json, "engines");
        vector_each(id, &gpu->engines)
            write_engine(json, report, *id);
        json_end(json);
        write_work(json, "stages", &gpu->stages, true);
        write_work(json, "kernels", &gpu->kernels, false);
        write_counters(json, gpu);
        write_uids(json, gpu);
        json_end(json);
    }
    json_end(json);
}

static void write_cpus(struct json_writer *json, const struct report *report)
{
    json_array(json, "cpus");
    vector_each(cpu, &report->cpus) {
        json_object(json, NULL);
        json_figure(json, "cpu", cpu->cpu);
        if (report->machines.count > 1)
            json_figure(json, "ucpu", cpu->ucpu);
        write_machine(json, report, cpu->window->machine);
        json_figure(json, "busy_ns", cpu->busy_ns);
        json_figure(json, "unknown_ns", cpu->unknown_ns);
        write_frequency(json, &cpu->frequency, cpu->busy_ns);
        json_end(json);
    }
    json_end(json);
}

static void write_processes(struct json_writer *json, const struct report *report)
{
    json_array(json, "processes");
    vector_each(process, &report->processes) {
        if (process->who.owner == NO_OWNER)
            continue;
        json_record(json, NULL);
        write_owner(json, &process->who);
        write_machine(json, report, process->who.machine);
        json_figure(json, "jobs", process->jobs.count);
        json_figure(json, "gpu_ns", process->gpu_ns);
        json_figure(json, "gpu_cycles", process->gpu_cycles);
        json_figure(json, "gpu_clocked_ns", process->gpu_cycles == UNKNOWN ? UNKNOWN : process->gpu.clocked_ns);
        json_figure(json, "cpu_ns", process->cpu_ns);
        json_figure(json, "cpu_cycles", process->cpu_cycles);
        json_figure(json, "cpu_clocked_ns", process->cpu_cycles == UNKNOWN ? UNKNOWN : process->cpu.clocked_ns);
        if (process->jobs.count > 0)
            write_distributions(json, &process->jobs);
        json_end(json);
    }
    json_end(json);
}

static void write_displays(struct json_writer *json, const struct report *report)
{
    json_array(json, "displays");
    vector_each(display, &report->displays) {
        json_record(json, NULL);
        json_figure(json, "ugpu", display->ugpu);
        write_machine(json, report, display->machine);
        json_figure(json, "crtc", display->crtc);
        json_figure(json, "vblanks", display->vblanks);
        json_figure(json, "period_ns", display->period_ns);
        json_end(json);
    }
    json_end(json);
}

static void write_problems(struct json_writer *json, const struct report *report)
{
    json_array(json, "problems");
    vector_each(problem, &report->problems) {
        json_record(json, NULL);
        json_text(json, "name", problem->name);
        json_figure(json, "count", problem->count);
        json_text(json, "message", problem->message);
        json_text(json, "advice", problem->advice);
        json_end(json);
    }
    json_end(json);
}

void report_write_json(const struct report *report, FILE *out)
{
    struct json_writer json = {.out = out};
    json_object(&json, NULL);
    json_figure(&json, "start", report->window.start);
    json_figure(&json, "end", report->window.end);
    json_figure(&json, "window_ns", report->window.ns);
    if (report->machines.count > 1)
        write_machines(&json, report);
    write_gpus(&json, report);
    write_cpus(&json, report);
    write_processes(&json, report);
    if (report->slices.count)
        write_work(&json, "slices", &report->slices, true);
    write_displays(&json, report);
    pacing_write_json(&json, &report->pacing);
    write_problems(&json, report);
    json_end(&json);
}
