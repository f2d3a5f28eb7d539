/* Writes the outline, with what else the page needs before it can draw. */
#include <inttypes.h>

#include "analysis/units.h"
#include "analysis/warnings.h"
#include "analysis/window.h"
#include "base/cleanup.h"
#include "timeline/outline.h"
#include "timeline/place.h"
#include "timeline/summaries.h"

struct writer {
    struct timeline *timeline;
    const struct outline *outline;
    struct json_writer json;
    struct window window, machine_window;
};

static void write_optional(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_text(json, key, text);
}

static void write_row(struct writer *writer, uint32_t id)
{
    static const struct {
        const char *kind, *table;
    } sources[] = {
        [ROW_JOBS] = {"jobs", "gpu_job"},
        [ROW_QUEUE_DEPTH] = {"counter"},
        [ROW_GPU_LOAD] = {"load"},
        [ROW_VBLANKS] = {"marks", "vblank"},
        [ROW_FRAMES] = {"slices", "frame"},
        [ROW_SCHED] = {"sched", "sched"},
        [ROW_THREAD_STATES] = {"states", "thread_state"},
        [ROW_SLICES] = {"slices", "slice"},
        [ROW_TRACK_STATES] = {"slices", "state"},
        [ROW_COUNTER] = {"counter", "counter"},
        [ROW_ALL_GPUS_LOAD] = {"load"},
        [ROW_ALL_CPUS_LOAD] = {"load"},
        [ROW_ALL_SLICES_LOAD] = {"load"},
    };
    struct json_writer *json = &writer->json;
    const struct timeline_row *row = &writer->timeline->rows.items[id];
    const struct outline_entry *entry = &writer->outline->entries.items[id];
    json_record(json, NULL);
    json_text(json, "uri", row->uri);
    json_text(json, "name", entry->name);
    write_optional(json, "note", entry->note);
    write_optional(json, "description", entry->description);
    json_text(json, "kind", sources[row->source].kind);
    json_figure(json, "machine", row->machine);
    if (entry->cpu_plus_1)
        json_figure(json, "cpu", entry->cpu_plus_1 - 1);
    json_figure(json, "depth",
                row->source == ROW_JOBS || row->source == ROW_FRAMES
                    ? summaries_row_depth(writer->timeline->summaries, row->source, row->subject)
                    : max_i64(entry->depth, 1));
    write_optional(json, "unit", entry->unit);
    write_optional(json, "table", sources[row->source].table);
    json_end(json);
}

/* Groups nest four deep at most, whatever the trace. */
static void write_children(struct writer *writer, const struct outline_group *parent)
{
    struct json_writer *json = &writer->json;
    const struct outline *outline = writer->outline;
    json_array(json, "groups");
    for (uint32_t child = 0; child < parent->child_count; child++) {
        const struct outline_group *group = outline_child(outline, parent, child);
        json_record(json, NULL);
        json_text(json, "uri", group->uri);
        json_text(json, "name", group->name);
        write_optional(json, "note", group->note);
        json_text(json, "kind", group->kind);
        json_bool(json, "collapsed", group->collapsed);
        json_array(json, "tracks");
        for (uint32_t i = 0; i < group->row_count; i++)
            write_row(writer, outline->row_order.items[group->first_row + i]);
        json_end(json);
        write_children(writer, group);
        json_end(json);
    }
    json_end(json);
}

static void write_files(struct writer *writer)
{
    struct store *store = writer->timeline->store;
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    const char *first = files->row_count ? basename(store_text(store, table_get(files, FILE_NAME, 0)).data) : "";
    char title[512];
    if (files->row_count > 1)
        snprintf(title, sizeof(title), "%.400s and %u more", first, files->row_count - 1);
    json_text(&writer->json, "title", files->row_count > 1 ? title : first);
    json_array(&writer->json, "files");
    for (uint32_t file = 0; file < files->row_count; file++)
        json_text(&writer->json, NULL, store_text(store, table_get(files, FILE_NAME, file)).data);
    json_end(&writer->json);
}

static void write_warnings(struct writer *writer)
{
    struct store *store = writer->timeline->store;
    json_array(&writer->json, "warnings");
    for (uint32_t row = 0; row < store_table(store, TABLE_STATS)->row_count; row++) {
        char *warning = warning_of_stat(store, row);
        write_optional(&writer->json, NULL, warning);
        free(warning);
    }
    json_end(&writer->json);
}

static void write_range(struct writer *writer, int64_t start, int64_t end)
{
    json_figure(&writer->json, "start", timeline_time(writer->timeline, start));
    json_figure(&writer->json, "end", timeline_time(writer->timeline, end));
}

struct loss {
    int64_t start, end, machine, cpu;
    const char *label;
};

static void write_loss(struct writer *writer, struct loss loss)
{
    json_record(&writer->json, NULL);
    write_range(writer, loss.start, loss.end);
    json_figure(&writer->json, "machine", loss.machine);
    if (loss.cpu != CELL_NULL)
        json_figure(&writer->json, "cpu", loss.cpu);
    json_text(&writer->json, "label", loss.label);
    json_end(&writer->json);
}

static void write_lost_events(struct writer *writer)
{
    const struct table *spans = store_table(writer->timeline->store, TABLE_LOST_SPAN);
    const struct table *files = store_table(writer->timeline->store, TABLE_TRACE_FILE);
    for (uint32_t row = 0; row < spans->row_count; row++) {
        int64_t ts = table_get(spans, LOST_TS, row), count = table_get(spans, LOST_COUNT, row);
        int64_t machine = table_get(files, FILE_MACHINE_ID, (uint32_t)table_get(spans, LOST_TRACE_FILE_ID, row));
        int64_t dur = table_get(spans, LOST_DUR, row);
        ts = ts == CELL_NULL ? writer->timeline->origin : ts;
        char label[64] = "Events lost";
        if (count > 0)
            snprintf(label, sizeof(label), "%s event%s lost", show_count(count).text, count == 1 ? "" : "s");
        write_loss(writer, (struct loss){ts, time_after(ts, timeline_length(writer->timeline, ts, dur)), machine,
                                         table_get(spans, LOST_CPU, row), label});
    }
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t start = table_get(files, FILE_START_TS, file), end = table_get(files, FILE_COMPLETE_TS, file);
        if (start != CELL_NULL && end > start)
            write_loss(writer, (struct loss){start, end, table_get(files, FILE_MACHINE_ID, file), CELL_NULL,
                                             "Some CPUs' events were overwritten"});
    }
}

static void write_gaps(struct writer *writer)
{
    struct store *store = writer->timeline->store;
    struct window *window = &writer->machine_window;
    for (uint32_t machine = 0; machine < store_table(store, TABLE_MACHINE)->row_count; machine++) {
        window_init_machine(window, &writer->window, store, machine);
        for (size_t i = 1; i < window->parts.count; i++)
            write_loss(writer, (struct loss){window->parts.items[i - 1].end, window->parts.items[i].start, machine,
                                             CELL_NULL, "Not recorded"});
        window_free(window);
    }
}

static void write_times(struct writer *writer)
{
    const struct timeline *timeline = writer->timeline;
    char origin[24];
    snprintf(origin, sizeof(origin), "%" PRId64, timeline->origin);
    json_text(&writer->json, "origin", origin);
    json_figure(&writer->json, "duration", timeline->duration);
    json_record(&writer->json, "focus");
    if (writer->window.start < writer->window.end)
        write_range(writer, writer->window.start, writer->window.end);
    else
        write_range(writer, timeline->origin, time_after(timeline->origin, timeline->duration));
    json_end(&writer->json);
}

/* The overview of a trace that has no load to show. */
static void write_first_counter(struct writer *writer)
{
    const struct outline *outline = writer->outline;
    const struct outline_group *group = &outline->groups.items[ROOT_GROUP];
    while (group->row_count == 0 && group->child_count)
        group = outline_child(outline, group, 0);
    uint32_t row = group->row_count ? outline->row_order.items[group->first_row] : NO_ROW;
    if (row != NO_ROW && writer->timeline->rows.items[row].source == ROW_COUNTER)
        write_row(writer, row);
}

static void write_all(void *context)
{
    struct writer *writer = context;
    const struct outline *outline = writer->outline;
    struct error error;
    if (!window_init(&writer->window, writer->timeline->store, NULL, NULL, &error))
        error_raise("%s", error.message);
    json_record(&writer->json, NULL);
    write_files(writer);
    write_times(writer);
    write_warnings(writer);
    write_children(writer, &outline->groups.items[ROOT_GROUP]);
    json_array(&writer->json, "overview");
    for (uint32_t row = outline->listed_rows; row < outline->entries.count; row++)
        write_row(writer, row);
    if (outline->listed_rows == outline->entries.count)
        write_first_counter(writer);
    json_end(&writer->json);
    json_array(&writer->json, "lost");
    write_lost_events(writer);
    write_gaps(writer);
    json_end(&writer->json);
    json_end(&writer->json);
}

static void free_windows(void *context)
{
    struct writer *writer = context;
    window_free(&writer->machine_window);
    window_free(&writer->window);
}

void timeline_write_outline(struct timeline *timeline, FILE *out)
{
    struct writer writer = {timeline, timeline->outline, {.out = out}};
    with_cleanup(write_all, free_windows, &writer);
}
