/* The details of an item. Those of jobs and of scheduling have files of their own. */
#include <inttypes.h>

#include "analysis/scan.h"
#include "base/cleanup.h"
#include "timeline/query_tracks.h"
#include "timeline/sheet.h"

static void add_track_owner(struct sheet *sheet, uint32_t track)
{
    struct store *store = sheet->store;
    int64_t utid = store_cell(store, TABLE_TRACK, TRACK_UTID, track);
    if (utid != CELL_NULL)
        sheet_owner(sheet, utid);
    else
        sheet_process(sheet, store_cell(store, TABLE_TRACK, TRACK_UPID, track));
    sheet_integer(sheet, "CPU", store_cell(store, TABLE_TRACK, TRACK_CPU, track));
}

/* A flow leaves its slice as late as it can, without running backwards. */
static void add_flow(struct sheet *sheet, const char *kind, struct place from, struct place to)
{
    sheet_arrow(sheet, kind, place_at(from, max_i64(from.ts, min_i64(place_end(&from), to.ts))), to);
}

static void add_flows(struct sheet *sheet, uint32_t slice)
{
    const struct table *flows = store_table(sheet->store, TABLE_FLOW), *jobs = store_table(sheet->store, TABLE_GPU_JOB);
    sheet_section(sheet, "Flows");
    each_row_with(flow, flows, FLOW_SLICE_IN, slice)
        add_flow(sheet, "flow", sheet_link_to(sheet, "From", ITEM_SLICE, table_get(flows, FLOW_SLICE_OUT, flow)),
                 sheet->place);
    each_row_with(flow, flows, FLOW_SLICE_OUT, slice) {
        /* A launch has its own arrow. */
        uint32_t to = (uint32_t)table_get(flows, FLOW_SLICE_IN, flow), job = timeline_job_of_slice(sheet->timeline, to);
        if (job == NO_JOB || table_get(jobs, JOB_LAUNCH_SLICE_ID, job) != slice)
            add_flow(sheet, "flow", sheet->place, sheet_link_to(sheet, "To", ITEM_SLICE, to));
    }
}

static void add_jobs_of_slice(struct sheet *sheet, uint32_t slice)
{
    const struct table *jobs = store_table(sheet->store, TABLE_GPU_JOB);
    const struct table *stages = store_table(sheet->store, TABLE_GPU_JOB_STAGE);
    const struct table *incidents = store_table(sheet->store, TABLE_GPU_INCIDENT);
    sheet_section(sheet, "GPU jobs");
    if (timeline_job_of_slice(sheet->timeline, slice) != NO_JOB)
        sheet_link_to(sheet, "Job", ITEM_JOB, timeline_job_of_slice(sheet->timeline, slice));
    each_row_with(row, stages, JOB_STAGE_SLICE_ID, slice)
        sheet_link_to(sheet, "Part of", ITEM_JOB, table_get(stages, JOB_STAGE_JOB_ID, row));
    each_row_with(row, incidents, INCIDENT_SLICE_ID, slice)
        sheet_link_to(sheet, "Struck", ITEM_JOB, table_get(incidents, INCIDENT_JOB_ID, row));
    each_row_with(job, jobs, JOB_LAUNCH_SLICE_ID, slice)
        add_flow(sheet, "submit", sheet->place, sheet_link_to(sheet, "Launched", ITEM_JOB, job));
}

static void describe_slice(struct sheet *sheet, uint32_t slice)
{
    const struct table *slices = store_table(sheet->store, TABLE_SLICE);
    uint32_t track = (uint32_t)table_get(slices, SLICE_TRACK_ID, slice);
    sheet_begin(sheet, "Slice");
    sheet_text(sheet, "Category", store_cell_text(sheet->store, TABLE_SLICE, SLICE_CATEGORY, slice));
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", table_get(slices, SLICE_DUR, slice));
    if (table_get(slices, SLICE_THREAD_DUR, slice) >= 0)
        sheet_duration(sheet, "CPU time", table_get(slices, SLICE_THREAD_DUR, slice));
    sheet_text(sheet, "Track", store_cell_text(sheet->store, TABLE_TRACK, TRACK_NAME, track));
    add_track_owner(sheet, track);
    sheet_link_to(sheet, "Within", ITEM_SLICE, table_get(slices, SLICE_PARENT_ID, slice));
    each_row_with(frame, store_table(sheet->store, TABLE_FRAME), FRAME_SLICE_ID, slice)
        sheet_link_to(sheet, "Frame", ITEM_FRAME, frame);
    add_jobs_of_slice(sheet, slice);
    add_flows(sheet, slice);
    sheet_args(sheet, table_get(slices, SLICE_ARG_SET_ID, slice));
}

static void describe_track_state(struct sheet *sheet, uint32_t id)
{
    const struct table *states = store_table(sheet->store, TABLE_TRACK_STATE);
    uint32_t track = (uint32_t)table_get(states, TRACK_STATE_TRACK_ID, id);
    sheet_begin(sheet, "State");
    sheet_text(sheet, "Category", store_cell_text(sheet->store, TABLE_TRACK_STATE, TRACK_STATE_CATEGORY, id));
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", table_get(states, TRACK_STATE_DUR, id));
    sheet_text(sheet, "Track", store_cell_text(sheet->store, TABLE_TRACK, TRACK_NAME, track));
    add_track_owner(sheet, track);
    sheet_args(sheet, table_get(states, TRACK_STATE_ARG_SET_ID, id));
}

static double value_of(const struct table *values, uint32_t id)
{
    int64_t cell = table_get(values, COUNTER_VALUE, id);
    return cell == CELL_NULL ? NAN : cell_real(cell);
}

static void describe_counter(struct sheet *sheet, uint32_t id)
{
    const struct table *values = store_table(sheet->store, TABLE_COUNTER);
    uint32_t track = (uint32_t)table_get(values, COUNTER_TRACK_ID, id), after_previous = id;
    while (after_previous > 0 && table_get(values, COUNTER_TRACK_ID, after_previous - 1) != track)
        after_previous--;
    const char *unit = store_cell_text(sheet->store, TABLE_TRACK, TRACK_UNIT, track);
    sheet_begin(sheet, "Counter");
    sheet_real(sheet, "Value", value_of(values, id), unit);
    if (after_previous > 0)
        sheet_real(sheet, "Change", value_of(values, id) - value_of(values, after_previous - 1), unit);
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", sheet->place.dur);
    add_track_owner(sheet, track);
    sheet_text(sheet, "Description", store_cell_text(sheet->store, TABLE_TRACK, TRACK_DESCRIPTION, track));
    sheet_text(sheet, "File",
               store_cell_text(sheet->store, TABLE_TRACE_FILE, FILE_NAME,
                               store_cell(sheet->store, TABLE_TRACK, TRACK_TRACE_FILE_ID, track)));
    sheet_args(sheet, table_get(values, COUNTER_ARG_SET_ID, id));
}

static void describe_vblank(struct sheet *sheet, uint32_t id)
{
    const struct table *vblanks = store_table(sheet->store, TABLE_VBLANK);
    sheet_begin(sheet, "Vblank");
    sheet_time(sheet, "Time", sheet->place.ts);
    sheet_integer(sheet, "CRTC", table_get(vblanks, VBLANK_CRTC, id));
    sheet_integer(sheet, "Sequence", table_get(vblanks, VBLANK_SEQ, id));
    for (uint32_t before = id; before-- > 0;) {
        struct place other = place_of(sheet->timeline, ITEM_VBLANK, before);
        if (other.uri == sheet->place.uri) {
            sheet_duration(sheet, "Since the one before", time_between(other.ts, sheet->place.ts));
            break;
        }
    }
}

static void describe_frame(struct sheet *sheet, uint32_t id)
{
    struct store *store = sheet->store;
    const struct table *frames = store_table(store, TABLE_FRAME), *jobs = store_table(store, TABLE_FRAME_JOB);
    int64_t missed = table_get(frames, FRAME_MISSED, id);
    sheet_explain(sheet, (struct subject){SUBJECT_FRAME, id});
    sheet_begin(sheet, "Frame");
    sheet_integer(sheet, "Id", id);
    sheet_process(sheet, table_get(frames, FRAME_UPID, id));
    sheet_thread(sheet, "Thread", table_get(frames, FRAME_UTID, id));
    sheet_thread(sheet, "Rendered by", table_get(frames, FRAME_RENDER_UTID, id));
    sheet_text(sheet, "Source", store_cell_text(store, TABLE_FRAME, FRAME_SOURCE, id));
    sheet_text(sheet, "Deadline", missed == CELL_NULL ? "None is known" : missed ? "Missed" : "Met");
    sheet_text(sheet, "Jank type", store_cell_text(store, TABLE_FRAME, FRAME_JANK_TYPE, id));
    sheet_section(sheet, "Times");
    if (table_get(frames, FRAME_EXPECTED_TS, id) != CELL_NULL)
        sheet_time(sheet, "Due to start", table_get(frames, FRAME_EXPECTED_TS, id));
    sheet_time(sheet, "Start", sheet->place.ts);
    sheet_duration(sheet, "Duration", table_get(frames, FRAME_DUR, id));
    if (table_get(frames, FRAME_DEADLINE_TS, id) != CELL_NULL)
        sheet_time(sheet, "Due to end", table_get(frames, FRAME_DEADLINE_TS, id));
    sheet_section(sheet, "Links");
    sheet_link_to(sheet, "Slice", ITEM_SLICE, table_get(frames, FRAME_SLICE_ID, id));
    for (uint32_t row = table_lower_bound(jobs, FRAME_JOB_FRAME_ID, id);
         row < jobs->row_count && table_get(jobs, FRAME_JOB_FRAME_ID, row) == id; row++)
        sheet_link_to(sheet, "Job", ITEM_JOB, table_get(jobs, FRAME_JOB_JOB_ID, row));
}

static void describe_query_item(struct sheet *sheet, int64_t id)
{
    struct query_item item = {0};
    query_tracks_find(sheet->timeline->query_tracks, id, &item);
    sheet_begin(sheet, "Query row");
    sheet_text(sheet, "Track", item.track_name);
    sheet_time(sheet, "Start", item.row.ts);
    if (item.of_values)
        sheet_real(sheet, "Value", item.row.value, NULL);
    else
        sheet_duration(sheet, "Duration", item.row.dur);
}

static void describe(void *context)
{
    struct sheet *sheet = context;
    struct item_ref item = sheet->place.item;
    switch (item.table) {
    case ITEM_JOB:
        sheet_describe_job(sheet, (uint32_t)item.id);
        break;
    case ITEM_SLICE:
        describe_slice(sheet, (uint32_t)item.id);
        break;
    case ITEM_SCHED:
        sheet_describe_sched(sheet, (uint32_t)item.id);
        break;
    case ITEM_THREAD_STATE:
        sheet_describe_thread_state(sheet, (uint32_t)item.id);
        break;
    case ITEM_TRACK_STATE:
        describe_track_state(sheet, (uint32_t)item.id);
        break;
    case ITEM_COUNTER:
        describe_counter(sheet, (uint32_t)item.id);
        break;
    case ITEM_VBLANK:
        describe_vblank(sheet, (uint32_t)item.id);
        break;
    case ITEM_FRAME:
        describe_frame(sheet, (uint32_t)item.id);
        break;
    default:
        describe_query_item(sheet, item.id);
    }
    sheet_end(sheet);
}

bool timeline_write_details(struct timeline *timeline, struct item_ref item, FILE *out, struct error *error)
{
    struct query_item query_item;
    if (item.table == ITEM_QUERY ? !query_tracks_find(timeline->query_tracks, item.id, &query_item)
                                 : !is_row_of(store_table(timeline->store, item_table_id(item.table)), item.id))
        return error_set(error, "that table has no row %" PRId64, item.id);

    struct sheet sheet = {.timeline = timeline,
                          .store = timeline->store,
                          .json = {.out = out},
                          .place = place_of(timeline, item.table, item.id),
                          .args = {.store = timeline->store}};
    with_cleanup(describe, sheet_free, &sheet);
    return true;
}
