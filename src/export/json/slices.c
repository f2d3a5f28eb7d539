/* Slices, with their arguments. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/scan.h"
#include "export/json/writer.h"

static void begin_arg(struct json_export *json)
{
    output_text(json->out, json->has_args ? STR(",") : STR(",\"args\":{"));
    json->has_args = true;
}

/* Keys stay flat, as in "shape[0].size", which is how readers spell nested ones. They put "args." back in front. */
static bool put_arg(void *context, const struct arg *arg)
{
    struct json_export *json = context;
    struct output *out = json->out;
    begin_arg(json);
    put_string(out, str_skip(arg->key, str_starts_with(arg->key, STR("args.")) ? strlen("args.") : 0));
    PUT(out, ":");
    switch (arg->type) {
    case ARG_NULL:
        PUT(out, "null");
        break;
    case ARG_INT:
        put_integer(out, arg->integer);
        break;
    case ARG_UINT:
        put_unsigned(out, (uint64_t)arg->integer);
        break;
    case ARG_POINTER:
        output_reserve(out, 24);
        out->next += snprintf(out->next, 24, "\"0x%" PRIx64 "\"", (uint64_t)arg->integer);
        break;
    case ARG_BOOL:
        output_text(out, arg->integer ? STR("true") : STR("false"));
        break;
    case ARG_REAL:
        put_real(out, arg->real);
        break;
    case ARG_STRING:
        put_string(out, arg->text);
        break;
    }
    return true;
}

static void put_args(struct json_export *json, uint32_t slice)
{
    int64_t set = table_get(json->slices, SLICE_ARG_SET_ID, slice);
    json->has_args = false;
    if (set != CELL_NULL)
        args_visit(&json->args, set, (struct arg_visitor){put_arg, json});
    if (json->slice_notes && json->slice_notes[slice].job) {
        begin_arg(json);
        json_put_job(json, json->slice_notes[slice].job - 1);
    }
    if (json->has_args)
        PUT(json->out, "}");
}

static void put_name(struct json_export *json, uint32_t slice, bool needs_category)
{
    struct str category = json_text(json, json->slices, SLICE_CATEGORY, slice);
    PUT(json->out, ",\"name\":");
    put_string(json->out, json_text(json, json->slices, SLICE_NAME, slice));
    if (category.size || needs_category) {
        PUT(json->out, ",\"cat\":");
        put_string(json->out, category.size ? category : STR("async"));
    }
}

static void put_time(struct json_export *json, struct str key, int64_t ns)
{
    if (ns != CELL_NULL) {
        output_text(json->out, key);
        put_microseconds(json->out, ns);
    }
}

static void write_plain(struct json_export *json, uint32_t slice, uint32_t track, int64_t ts, int64_t dur)
{
    unsigned shape = json->track_notes[track].shape;
    bool is_on_lane = shape == SHAPE_LANE || dur != 0;
    /* Viewers join no arrow to an instant. */
    bool is_instant = dur == 0 && !(json->slice_notes && json->slice_notes[slice].has_arrow);
    struct lane lane = is_on_lane ? json_track_lane(json, track) : json_track_process(json, track);
    json_begin_event_at(json, (char)(is_instant ? 'i' : dur < 0 ? 'B' : 'X'), lane, ts);
    put_time(json, STR(",\"tts\":"), table_get(json->slices, SLICE_THREAD_TS, slice));
    if (is_instant) {
        PUT(json->out, ",\"s\":");
        put_string(json->out, is_on_lane ? STR("t") : shape == SHAPE_PROCESS_INSTANT ? STR("p") : STR("g"));
    } else if (dur >= 0) {
        put_time(json, STR(",\"dur\":"), dur);
        put_time(json, STR(",\"tdur\":"), table_get(json->slices, SLICE_THREAD_DUR, slice));
    }
    put_name(json, slice, false);
    put_args(json, slice);
    PUT(json->out, "}");
}

/* Slices nest if they share an id and a category, so the id is the outermost one's. */
static void begin_async(struct json_export *json, char phase, uint32_t slice, uint32_t track, int64_t ts)
{
    const struct track_note *note = &json->track_notes[track];
    bool is_local = table_get(json->tracks, TRACK_UPID, track) != CELL_NULL;
    json_begin_event_at(json, phase, json_track_process(json, track), ts);
    output_text(json->out, is_local ? STR(",\"id2\":{\"local\":\"") : STR(",\"id2\":{\"global\":\""));
    put_unsigned(json->out, note->open.count ? note->open.items[0] : slice);
    PUT(json->out, "\"}");
    put_name(json, slice, true);
}

static void end_async_inside(struct json_export *json, uint32_t track, int64_t parent)
{
    struct track_note *note = &json->track_notes[track];
    for (; note->open.count && *vector_last(&note->open) != parent; note->open.count--) {
        uint32_t slice = *vector_last(&note->open);
        int64_t dur = table_get(json->slices, SLICE_DUR, slice);
        if (dur >= 0) {
            begin_async(json, 'e', slice, track, time_after(table_get(json->slices, SLICE_TS, slice), dur));
            PUT(json->out, "}");
        }
    }
}

static void write_async(struct json_export *json, uint32_t slice, uint32_t track, int64_t ts, int64_t dur)
{
    end_async_inside(json, track, table_get(json->slices, SLICE_PARENT_ID, slice));
    begin_async(json, dur ? 'b' : 'n', slice, track, ts);
    put_args(json, slice);
    PUT(json->out, "}");
    if (dur)
        vector_push(&json->track_notes[track].open, slice);
}

/* An async track is named after its slices, so one with a name of its own needs a lane. */
static void choose_shape(struct json_export *json, uint32_t track)
{
    static const struct {
        const char *type;
        unsigned shape;
    } shapes[] = {{"atrace_async_slice", SHAPE_ASYNC},
                  {"legacy_async_process_slice", SHAPE_ASYNC},
                  {"legacy_async_global_slice", SHAPE_ASYNC},
                  {"chrome_process_instant", SHAPE_PROCESS_INSTANT},
                  {"legacy_chrome_global_instants", SHAPE_GLOBAL_INSTANT}};
    struct str type = json_text(json, json->tracks, TRACK_TYPE, track);
    json->track_notes[track].shape = SHAPE_LANE;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (str_equal(type, str_from(shapes[i].type)))
            json->track_notes[track].shape = shapes[i].shape;
    }
}

void json_write_slices(struct json_export *json)
{
    struct scan scan = {json->slices, 3, {SLICE_TS, SLICE_DUR, SLICE_TRACK_ID}};
    while (scan_next(&scan) && scan.cells[0][0] <= json->cut->to) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t slice = scan.first + i, track = (uint32_t)scan.cells[2][i];
            if (!cut_keeps_slice(json->cut, slice))
                continue;
            if (unlikely(json->track_notes[track].shape == SHAPE_UNKNOWN))
                choose_shape(json, track);
            if (json->track_notes[track].shape == SHAPE_ASYNC)
                write_async(json, slice, track, scan.cells[0][i], scan.cells[1][i]);
            else
                write_plain(json, slice, track, scan.cells[0][i], scan.cells[1][i]);
        }
    }
    for (uint32_t track = 0; track < json->tracks->row_count; track++)
        end_async_inside(json, track, CELL_NULL);
}
