/*
 * Flows, and the arrows from threads to the GPU jobs that they submitted. An arrow's end names a lane and a time, and
 * readers join it to the innermost slice there, so each end is put where its slice has no child.
 */
#include "analysis/scan.h"
#include "export/json/writer.h"

struct arrow_end {
    struct lane lane;
    int64_t first, bare, last; /* the slice's start, its first time without a child, and its end */
};

/* Only slices on lanes can be joined. */
static void note_arrow_at(struct json_export *json, int64_t slice)
{
    if (is_row_of(json->slices, slice)) {
        json->slice_notes[slice].has_arrow = true;
        json->track_notes[table_get(json->slices, SLICE_TRACK_ID, (uint32_t)slice)].shape = SHAPE_LANE;
    }
}

static void find_bare_times(struct json_export *json)
{
    struct scan scan = {json->slices, 3, {SLICE_TS, SLICE_DUR, SLICE_PARENT_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            int64_t ts = scan.cells[0][i], dur = scan.cells[1][i], parent = scan.cells[2][i];
            json->slice_notes[scan.first + i].bare_ts = ts;
            if (is_row_of(json->slices, parent) && ts <= json->slice_notes[parent].bare_ts)
                json->slice_notes[parent].bare_ts = dur < 0 ? INT64_MAX : time_after(time_after(ts, dur), 1);
        }
    }
}

void json_note_arrows(struct json_export *json)
{
    const struct table *flows = store_table(json->store, TABLE_FLOW);
    if (flows->row_count == 0 && json->jobs->row_count == 0)
        return;
    json->slice_notes = NEW_ARRAY(struct slice_note, json->slices->row_count);
    find_bare_times(json);
    for (uint32_t job = 0; job < json->jobs->row_count; job++) {
        int64_t slice = table_get(json->jobs, JOB_SLICE_ID, job);
        if (is_row_of(json->slices, slice))
            json->slice_notes[slice].job = job + 1;
        note_arrow_at(json, slice);
        note_arrow_at(json, table_get(json->jobs, JOB_LAUNCH_SLICE_ID, job));
    }
    for (uint32_t flow = 0; flow < flows->row_count; flow++) {
        int64_t from = table_get(flows, FLOW_SLICE_OUT, flow), to = table_get(flows, FLOW_SLICE_IN, flow);
        note_arrow_at(json, from);
        note_arrow_at(json, to);
        struct slice_note *note = &json->slice_notes[to];
        note->is_from_launch |= note->job && table_get(json->jobs, JOB_LAUNCH_SLICE_ID, note->job - 1) == from;
    }
}

void json_put_job(struct json_export *json, uint32_t job)
{
    static const struct {
        const char *key;
        unsigned column;
        bool is_text;
    } fields[] = {{"driver", JOB_DRIVER, true}, {"status", JOB_STATUS, true}, {"timing", JOB_TIMING, true},
                  {"context", JOB_CONTEXT},     {"seqno", JOB_SEQNO},         {"priority", JOB_PRIORITY},
                  {"queued_ts", JOB_QUEUED_TS}, {"ready_ts", JOB_READY_TS},   {"submit_ts", JOB_SUBMIT_TS},
                  {"signal_ts", JOB_SIGNAL_TS}};
    PUT(json->out, "\"job\":{\"id\":");
    put_unsigned(json->out, job);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int64_t cell = table_get(json->jobs, fields[i].column, job);
        if (cell == CELL_NULL)
            continue;
        PUT(json->out, ",\"");
        output_text(json->out, str_from(fields[i].key));
        PUT(json->out, "\":");
        fields[i].is_text ? put_string(json->out, store_text(json->store, cell)) : put_integer(json->out, cell);
    }
    PUT(json->out, "}");
}

static struct arrow_end end_at_slice(struct json_export *json, uint32_t slice)
{
    int64_t ts = table_get(json->slices, SLICE_TS, slice), dur = table_get(json->slices, SLICE_DUR, slice);
    int64_t last = dur < 0 ? INT64_MAX : time_after(ts, dur), bare = json->slice_notes[slice].bare_ts;
    struct lane lane = json_track_lane(json, (uint32_t)table_get(json->slices, SLICE_TRACK_ID, slice));
    return (struct arrow_end){lane, ts, bare < last ? bare : ts, last};
}

static void write_end(struct json_export *json, char phase, struct lane lane, int64_t ts, uint64_t id)
{
    json_begin_event_at(json, phase, lane, ts);
    PUT(json->out, ",\"name\":\"flow\",\"cat\":\"flow\",\"id\":");
    put_unsigned(json->out, id);
    output_text(json->out, phase == 'f' ? STR(",\"bp\":\"e\"}") : STR("}"));
}

/* The format has no arrow that leads back in time. */
static void write_arrow(struct json_export *json, struct arrow_end from, struct arrow_end to, uint64_t id)
{
    int64_t start = from.bare <= to.bare ? from.bare : from.first, end = max_i64(start, to.bare);
    if (end > to.last)
        return;
    write_end(json, 's', from.lane, start, id);
    write_end(json, 'f', to.lane, end, id);
}

static bool is_kept_slice(const struct json_export *json, int64_t slice)
{
    return is_row_of(json->slices, slice) && cut_keeps_slice(json->cut, (uint32_t)slice);
}

/* Where no call is known to have launched a job, a mark on its thread stands for one. */
static bool write_submission(struct json_export *json, uint32_t job, struct arrow_end *end)
{
    int64_t utid = table_get(json->jobs, JOB_UTID, job), ts = table_get(json->jobs, JOB_QUEUED_TS, job);
    ts = ts == CELL_NULL ? table_get(json->jobs, JOB_SUBMIT_TS, job) : ts;
    if (ts == CELL_NULL || !is_row_of(json->threads, utid) || !cut_keeps_thread(json->cut, utid) ||
        !cut_keeps_job(json->cut, job))
        return false;
    *end = (struct arrow_end){json_thread_lane(json, (uint32_t)utid), ts, ts, ts};
    json_begin_event_at(json, 'X', end->lane, ts);
    PUT(json->out, ",\"dur\":0,\"name\":\"GPU submit\",\"cat\":\"gpu_submit\",\"args\":{");
    json_put_job(json, job);
    PUT(json->out, "}}");
    return true;
}

static void write_job_arrow(struct json_export *json, uint32_t job, uint64_t id)
{
    int64_t slice = table_get(json->jobs, JOB_SLICE_ID, job), launch = table_get(json->jobs, JOB_LAUNCH_SLICE_ID, job);
    struct arrow_end from;
    if (is_kept_slice(json, launch))
        from = end_at_slice(json, (uint32_t)launch);
    else if (launch != CELL_NULL || !write_submission(json, job, &from))
        return;
    if (is_kept_slice(json, slice) && !json->slice_notes[slice].is_from_launch)
        write_arrow(json, from, end_at_slice(json, (uint32_t)slice), id);
}

void json_write_arrows(struct json_export *json)
{
    const struct table *flows = store_table(json->store, TABLE_FLOW);
    uint64_t id = 0;
    for (uint32_t flow = 0; flow < flows->row_count; flow++) {
        int64_t from = table_get(flows, FLOW_SLICE_OUT, flow), to = table_get(flows, FLOW_SLICE_IN, flow);
        if (is_kept_slice(json, from) && is_kept_slice(json, to))
            write_arrow(json, end_at_slice(json, (uint32_t)from), end_at_slice(json, (uint32_t)to), ++id);
    }
    for (uint32_t job = 0; job < json->jobs->row_count; job++)
        write_job_arrow(json, job, ++id);
}
