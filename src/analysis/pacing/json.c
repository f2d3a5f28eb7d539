/* The frames' findings as JSON. Its keys are a contract: add to them, but never change one. */
#include "analysis/pacing/pacing.h"

static void write_who(struct json_writer *json, const struct owner_label *who)
{
    json_figure(json, "pid", who->pid);
    json_text(json, "process", who->name);
    json_bool(json, "is_thread", who->is_thread);
}

static void write_machine(struct json_writer *json, const struct pacing *pacing, int64_t machine)
{
    const struct table *machines = store_table(pacing->store, TABLE_MACHINE);
    if (machines->row_count > 1) {
        json_figure(json, "machine_id", machine);
        json_text(json, "machine", text_or_null(pacing->store, table_get(machines, MACHINE_NAME, (uint32_t)machine)));
    }
}

static void write_bounds(struct json_writer *json, const char *key, const int64_t *counts)
{
    json_record(json, key);
    for (enum frame_bound bound = 0; bound < BOUND_COUNT; bound++)
        json_figure(json, frame_bound_name(bound), counts[bound]);
    json_end(json);
}

static void write_markers(struct json_writer *json, const marker_list *markers)
{
    json_array(json, "markers");
    vector_each(marker, markers) {
        json_record(json, NULL);
        json_text(json, "text", marker->text);
        json_figure(json, "found_in", marker->intervals);
        json_figure(json, "searched", marker->searched);
        json_bool(json, "is_alarming", marker->is_alarming);
        json_end(json);
    }
    json_end(json);
}

static void write_series(struct json_writer *json, const struct pacing *pacing, const struct frame_series *series)
{
    static const char *const evidence[] = {NULL, "jobs", "completion_waits"};
    json_object(json, NULL);
    write_who(json, &series->who);
    write_machine(json, pacing, series->machine);
    json_text(json, "name", series->name);
    json_text(json, "source", series->source);
    json_bool(json, "is_display", series->is_display);
    json_figure(json, "frames", series->frames);
    json_real(json, "fps", series->fps);
    json_real(json, "low_fps", series->low_fps);
    json_distribution(json, "time_ns", &series->time);
    json_figure(json, "missed", series->missed);
    json_figure(json, "stuffed", series->stuffed);
    write_bounds(json, "bound", series->bound);
    write_bounds(json, "missed_bound", series->missed_bound);
    json_figure(json, "gpu_cleared", series->gpu_cleared);
    json_text(json, "gpu_evidence", evidence[series->evidence]);
    json_distribution(json, "gpu_ns", &series->gpu);
    json_array(json, "gpu_by_frequency");
    vector_each(level, &series->clocks) {
        json_record(json, NULL);
        json_figure(json, "khz", level->khz);
        json_figure(json, "frames", level->frames);
        json_figure(json, "gpu_ns", level->gpu_ns);
        json_end(json);
    }
    json_end(json);
    write_markers(json, &series->markers);
    json_end(json);
}

static void write_crtc(struct json_writer *json, const struct pacing *pacing, const struct crtc_pacing *crtc)
{
    json_object(json, NULL);
    json_figure(json, "crtc", crtc->crtc);
    write_machine(json, pacing, crtc->machine);
    json_figure(json, "period_ns", crtc->period_ns);
    json_figure(json, "intervals", crtc->intervals);
    json_figure(json, "unknown_intervals", crtc->unknown_intervals);
    json_array(json, "processes");
    vector_each(phase, &crtc->phases) {
        json_record(json, NULL);
        write_who(json, &phase->who);
        json_figure(json, "intervals", phase->intervals);
        json_bool(json, "is_locked", phase->is_locked);
        json_figure(json, "lead_ns", phase->lead_ns);
        json_figure(json, "spread_ns", phase->spread_ns);
        json_figure(json, "wait_ns", phase->wait_ns);
        json_figure(json, "gpu_ns", phase->gpu_ns);
        json_end(json);
    }
    json_end(json);
    write_markers(json, &crtc->markers);
    json_end(json);
}

void pacing_write_json(struct json_writer *json, const struct pacing *pacing)
{
    json_array(json, "frame_series");
    vector_each(series, &pacing->series)
        write_series(json, pacing, series);
    json_end(json);
    json_array(json, "vblank_phases");
    vector_each(crtc, &pacing->crtcs)
        write_crtc(json, pacing, crtc);
    json_end(json);
}
