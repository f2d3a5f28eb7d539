#include "timeline/place.h"

#include "timeline/outline.h"
#include "timeline/query_tracks.h"
#include "timeline/summaries.h"

static const struct {
    const char *name;
    enum table_id id;
} item_tables[] = {
    [ITEM_JOB] = {"gpu_job", TABLE_GPU_JOB},
    [ITEM_SLICE] = {"slice", TABLE_SLICE},
    [ITEM_SCHED] = {"sched", TABLE_SCHED},
    [ITEM_THREAD_STATE] = {"thread_state", TABLE_THREAD_STATE},
    [ITEM_COUNTER] = {"counter", TABLE_COUNTER},
    [ITEM_VBLANK] = {"vblank", TABLE_VBLANK},
    [ITEM_TRACK_STATE] = {"state", TABLE_TRACK_STATE},
    [ITEM_FRAME] = {"frame", TABLE_FRAME},
    [ITEM_QUERY] = {"query", TABLE_COUNT},
};

bool item_table_from_name(struct str name, enum item_table *table)
{
    for (size_t i = 0; i < COUNT_OF(item_tables); i++) {
        if (str_equal(name, str_from(item_tables[i].name))) {
            *table = (enum item_table)i;
            return true;
        }
    }
    return false;
}

const char *item_table_name(enum item_table table)
{
    return item_tables[table].name;
}

enum table_id item_table_id(enum item_table table)
{
    return item_tables[table].id;
}

const char *in_words(const char *word, const char *const (*words)[2], size_t count)
{
    for (size_t i = 0; word && i < count; i++) {
        if (strcmp(word, words[i][0]) == 0)
            return words[i][1];
    }
    return word;
}

const char *state_in_words(const char *state)
{
    static const char *const words[][2] = {
        {"R", "Runnable"},
        {"R+", "Runnable (preempted)"},
        {"S", "Sleeping"},
        {"D", "Uninterruptible sleep"},
        {"DK", "Uninterruptible sleep (killable)"},
        {"T", "Stopped"},
        {"t", "Stopped by a tracer"},
        {"X", "Dead"},
        {"x", "Dead"},
        {"Z", "Exited (zombie)"},
        {"P", "Parked"},
        {"I", "Idle"},
        {"W", "Waking"},
    };
    return in_words(state, words, COUNT_OF(words));
}

static const char *uri_of(const struct timeline_row *row)
{
    return row ? row->uri : NULL;
}

struct place place_on_thread(const struct timeline *timeline, int64_t utid, int64_t ts)
{
    uint32_t row = utid == CELL_NULL ? NO_ROW : timeline->outline->thread_rows[utid];
    return (struct place){.uri = uri_of(timeline_row_at(timeline, row)), .ts = ts};
}

int64_t job_shown_ts(const struct timeline *timeline, uint32_t job)
{
    static const unsigned columns[] = {JOB_TS, JOB_QUEUED_TS, JOB_READY_TS, JOB_SUBMIT_TS, JOB_SIGNAL_TS};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        int64_t ts = table_get(&timeline->store->tables[TABLE_GPU_JOB], columns[i], job);
        if (ts != CELL_NULL)
            return ts;
    }
    return timeline->origin;
}

uint32_t job_next_run(struct store *store, uint32_t job, uint32_t previous)
{
    const struct table *runs = store_table(store, TABLE_GPU_JOB_RUN);
    int64_t ts = store_cell(store, TABLE_GPU_JOB, JOB_TS, job);
    if (ts == CELL_NULL)
        return NO_RUN;
    int64_t end = time_after(ts, store_cell(store, TABLE_GPU_JOB, JOB_DUR, job));
    uint32_t run = previous == NO_RUN ? table_lower_bound(runs, RUN_TS, ts) : previous + 1;
    for (; run < runs->row_count && table_get(runs, RUN_TS, run) <= end; run++) {
        if (table_get(runs, RUN_JOB_ID, run) == job)
            return run;
    }
    return NO_RUN;
}

/* Kernel jobs have no names, and go by whom they ran for. */
static const char *job_name(struct store *store, uint32_t job)
{
    const char *name = store_cell_text(store, TABLE_GPU_JOB, JOB_NAME, job);
    if (!name)
        name = store_cell_text(store, TABLE_PROCESS, PROCESS_NAME, store_cell(store, TABLE_GPU_JOB, JOB_UPID, job));
    if (!name)
        name = store_cell_text(store, TABLE_THREAD, THREAD_NAME, store_cell(store, TABLE_GPU_JOB, JOB_UTID, job));
    return name ? name : "job";
}

static struct place place_of_job(struct timeline *timeline, uint32_t job)
{
    struct store *store = timeline->store;
    uint32_t run = job_next_run(store, job, NO_RUN);
    int64_t engine = run == NO_RUN ? store_cell(store, TABLE_GPU_JOB, JOB_ENGINE_ID, job)
                                   : store_cell(store, TABLE_GPU_JOB_RUN, RUN_ENGINE_ID, run);
    return (struct place){{ITEM_JOB, job},
                          uri_of(timeline_row_of(timeline, ROW_JOBS, (uint32_t)engine)),
                          job_shown_ts(timeline, job),
                          max_i64(store_cell(store, TABLE_GPU_JOB, JOB_DUR, job), 0),
                          summaries_item_depth(timeline->summaries, ROW_JOBS, job),
                          job_name(store, job)};
}

static int64_t track_end(struct store *store, int64_t track)
{
    int64_t file = store_cell(store, TABLE_TRACK, TRACK_TRACE_FILE_ID, (uint32_t)track);
    return store_cell(store, TABLE_TRACE_FILE, FILE_END_TS, (uint32_t)file);
}

/* For the tables whose items last from a `ts` for a `dur`. One without an end lasts as far as its record goes. */
static struct place place_of_span(const struct timeline *timeline, enum item_table kind, uint32_t id)
{
    static const struct {
        unsigned ts, dur, row, utid; /* `row` is a track, unless the item is of scheduling */
    } all_columns[] = {
        [ITEM_SLICE] = {SLICE_TS, SLICE_DUR, SLICE_TRACK_ID},
        [ITEM_TRACK_STATE] = {TRACK_STATE_TS, TRACK_STATE_DUR, TRACK_STATE_TRACK_ID},
        [ITEM_SCHED] = {SCHED_TS, SCHED_DUR, SCHED_UCPU, SCHED_UTID},
        [ITEM_THREAD_STATE] = {STATE_TS, STATE_DUR, STATE_UTID, STATE_UTID},
    };
    const __typeof__(*all_columns) *columns = &all_columns[kind];
    const struct table *table = store_table(timeline->store, item_table_id(kind));
    struct place place = {
        .item = {kind, id}, .ts = table_get(table, columns->ts, id), .dur = table_get(table, columns->dur, id)};
    if (place.dur >= 0)
        return place;
    int64_t row = table_get(table, columns->row, id), end;
    if (kind == ITEM_SCHED || kind == ITEM_THREAD_STATE) {
        uint32_t next = next_row_with(table, columns->row, row, id + 1);
        uint32_t utid = (uint32_t)table_get(table, columns->utid, id);
        end = timeline_schedule_end(timeline, store_cell(timeline->store, TABLE_THREAD, THREAD_MACHINE_ID, utid),
                                    place.ts);
        end = next < table->row_count ? min_i64(end, table_get(table, columns->ts, next)) : end;
    } else {
        end = track_end(timeline->store, row);
    }
    place.dur = time_between(place.ts, max_i64(end, place.ts));
    return place;
}

static struct place place_of_slice(struct timeline *timeline, uint32_t slice)
{
    struct store *store = timeline->store;
    int64_t track = store_cell(store, TABLE_SLICE, SLICE_TRACK_ID, slice);
    const struct timeline_row *row = timeline_row_at(timeline, timeline->outline->track_rows[track]);
    uint32_t job = timeline_job_of_slice(timeline, slice);
    if (job != NO_JOB && (row->source == ROW_JOBS || row->without_jobs))
        return place_of_job(timeline, job);
    struct place place = place_of_span(timeline, ITEM_SLICE, slice);
    place.uri = uri_of(row);
    place.depth = timeline->outline->track_depths[track] + (uint32_t)store_cell(store, TABLE_SLICE, SLICE_DEPTH, slice);
    place.name = store_cell_text(store, TABLE_SLICE, SLICE_NAME, slice);
    return place;
}

static struct place place_of_sched(const struct timeline *timeline, uint32_t id)
{
    struct store *store = timeline->store;
    struct place place = place_of_span(timeline, ITEM_SCHED, id);
    place.uri = uri_of(timeline_row_of(timeline, ROW_SCHED, (uint32_t)store_cell(store, TABLE_SCHED, SCHED_UCPU, id)));
    place.name = store_cell_text(store, TABLE_THREAD, THREAD_NAME, store_cell(store, TABLE_SCHED, SCHED_UTID, id));
    return place;
}

static struct place place_of_thread_state(const struct timeline *timeline, uint32_t id)
{
    struct store *store = timeline->store;
    struct place place = place_of_span(timeline, ITEM_THREAD_STATE, id);
    place.uri = place_on_thread(timeline, store_cell(store, TABLE_THREAD_STATE, STATE_UTID, id), place.ts).uri;
    place.name = state_in_words(store_cell_text(store, TABLE_THREAD_STATE, STATE_STATE, id));
    return place;
}

static struct place place_of_track_state(const struct timeline *timeline, uint32_t id)
{
    struct place place = place_of_span(timeline, ITEM_TRACK_STATE, id);
    int64_t track = store_cell(timeline->store, TABLE_TRACK_STATE, TRACK_STATE_TRACK_ID, id);
    place.uri = uri_of(timeline_row_at(timeline, timeline->outline->track_rows[track]));
    place.name = store_cell_text(timeline->store, TABLE_TRACK_STATE, TRACK_STATE_VALUE, id);
    return place;
}

/* A value holds until its counter's next, or the end of its file. */
static struct place place_of_counter(const struct timeline *timeline, uint32_t id)
{
    struct store *store = timeline->store;
    const struct table *values = store_table(store, TABLE_COUNTER);
    uint32_t track = (uint32_t)table_get(values, COUNTER_TRACK_ID, id);
    uint32_t next = next_row_with(values, COUNTER_TRACK_ID, track, id + 1);
    int64_t ts = table_get(values, COUNTER_TS, id);
    int64_t end = next < values->row_count ? table_get(values, COUNTER_TS, next) : track_end(store, track);
    uint32_t row = timeline->outline->track_rows[track];
    return (struct place){.item = {ITEM_COUNTER, id},
                          .uri = timeline->rows.items[row].uri,
                          .ts = ts,
                          .dur = time_between(ts, max_i64(end, ts)),
                          .name = timeline->outline->entries.items[row].name};
}

static struct place place_of_vblank(const struct timeline *timeline, uint32_t id)
{
    const struct table *vblanks = store_table(timeline->store, TABLE_VBLANK);
    uint32_t machine = (uint32_t)table_get(vblanks, VBLANK_MACHINE_ID, id);
    uint32_t crtc = (uint32_t)table_get(vblanks, VBLANK_CRTC, id);
    return (struct place){.item = {ITEM_VBLANK, id},
                          .uri = uri_of(outline_vblank_row(timeline->outline, machine, crtc)),
                          .ts = table_get(vblanks, VBLANK_TS, id),
                          .name = "Vblank"};
}

static struct place place_of_frame(struct timeline *timeline, uint32_t id)
{
    const char *name = store_cell_text(timeline->store, TABLE_FRAME, FRAME_NAME, id);
    return (struct place){{ITEM_FRAME, id},
                          uri_of(timeline_row_of(timeline, ROW_FRAMES, timeline->outline->frame_series[id])),
                          store_cell(timeline->store, TABLE_FRAME, FRAME_TS, id),
                          max_i64(store_cell(timeline->store, TABLE_FRAME, FRAME_DUR, id), 0),
                          summaries_item_depth(timeline->summaries, ROW_FRAMES, id),
                          name ? name : "Frame"};
}

static struct place place_of_query_item(struct timeline *timeline, int64_t id)
{
    struct query_item item = {0};
    query_tracks_find(timeline->query_tracks, id, &item);
    const char *name = string_pool_get(timeline->store->strings, item.row.name).data;
    return (struct place){{ITEM_QUERY, id}, item.uri,
                          item.row.ts,      item.of_values ? 0 : timeline_length(timeline, item.row.ts, item.row.dur),
                          item.depth,       name && *name ? name : item.track_name};
}

struct place place_of(struct timeline *timeline, enum item_table table, int64_t id)
{
    switch (table) {
    case ITEM_JOB:
        return place_of_job(timeline, (uint32_t)id);
    case ITEM_SLICE:
        return place_of_slice(timeline, (uint32_t)id);
    case ITEM_SCHED:
        return place_of_sched(timeline, (uint32_t)id);
    case ITEM_THREAD_STATE:
        return place_of_thread_state(timeline, (uint32_t)id);
    case ITEM_TRACK_STATE:
        return place_of_track_state(timeline, (uint32_t)id);
    case ITEM_COUNTER:
        return place_of_counter(timeline, (uint32_t)id);
    case ITEM_VBLANK:
        return place_of_vblank(timeline, (uint32_t)id);
    case ITEM_FRAME:
        return place_of_frame(timeline, (uint32_t)id);
    default:
        return place_of_query_item(timeline, id);
    }
}

void place_write(const struct timeline *timeline, struct json_writer *json, const char *key, const struct place *place)
{
    json_record(json, key);
    json_text(json, "table", item_tables[place->item.table].name);
    json_figure(json, "id", place->item.id);
    json_text(json, "uri", place->uri ? place->uri : "");
    json_figure(json, "ts", timeline_time(timeline, place->ts));
    json_figure(json, "dur", place->dur);
    json_figure(json, "depth", place->depth);
    json_text(json, "name", place->name ? place->name : "");
    json_end(json);
}
