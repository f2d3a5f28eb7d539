#include "export/json/json.h"

#include "base/cleanup.h"
#include "export/json/writer.h"

void json_begin_event(struct json_export *json, char phase, struct lane lane)
{
    struct output *out = json->out;
    if (json->has_events)
        PUT(out, ",");
    json->has_events = true;
    PUT(out, "\n{\"ph\":\"");
    output_write(out, &phase, 1);
    PUT(out, "\",\"pid\":");
    put_integer(out, lane.pid);
    PUT(out, ",\"tid\":");
    put_integer(out, lane.tid);
}

void json_begin_event_at(struct json_export *json, char phase, struct lane lane, int64_t ts)
{
    json_begin_event(json, phase, lane);
    PUT(json->out, ",\"ts\":");
    put_microseconds(json->out, ts);
}

static void write_document(void *context)
{
    struct json_export *json = context;
    json->track_notes = NEW_ARRAY(struct track_note, json->tracks->row_count);
    json_lanes_start(json);
    json_note_arrows(json);

    PUT(json->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    bool has_scheduling = json_name_scheduled_threads(json);
    json_write_slices(json);
    json_write_arrows(json);
    json_write_counters(json);
    PUT(json->out, "\n]");
    if (has_scheduling) {
        PUT(json->out, ",\n\"systemTraceEvents\":\"");
        json_write_scheduling(json);
        PUT(json->out, "\"");
    }
    PUT(json->out, "}\n");
}

static void release(void *context)
{
    struct json_export *json = context;
    for (uint32_t track = 0; json->track_notes && track < json->tracks->row_count; track++)
        vector_free(&json->track_notes[track].open);
    free(json->track_notes);
    free(json->slice_notes);
    free(json->carried_counters);
    map_free(&json->counter_names);
    vector_free(&json->cpus);
    vector_free(&json->last_cpus);
    json_lanes_free(&json->lanes);
    arg_reader_free(&json->args);
}

void export_json(struct store *store, const struct cut *cut, struct output *output)
{
    struct json_export json = {
        .store = store,
        .cut = cut,
        .out = output,
        .slices = store_table(store, TABLE_SLICE),
        .tracks = store_table(store, TABLE_TRACK),
        .threads = store_table(store, TABLE_THREAD),
        .processes = store_table(store, TABLE_PROCESS),
        .jobs = store_table(store, TABLE_GPU_JOB),
        .args = {.store = store},
    };
    with_cleanup(write_document, release, &json);
}
