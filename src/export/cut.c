#include "export/cut.h"

#include "analysis/scan.h"
#include "analysis/window.h"
#include "base/sort.h"

static bool choose_range(struct cut *cut, const char *from, const char *to, struct error *error)
{
    const struct table *bounds = store_table(cut->store, TABLE_TRACE_BOUNDS);
    bool has_events = bounds->row_count && table_get(bounds, BOUNDS_START_TS, 0) != CELL_NULL;
    int64_t start = has_events ? table_get(bounds, BOUNDS_START_TS, 0) : 0;
    int64_t end = has_events ? table_get(bounds, BOUNDS_END_TS, 0) : 0;
    int64_t times[] = {start, end};
    if (!window_parse_range(from, to, start, times, error))
        return window_add_trace_range(error, start, end);
    if ((from || to) && max_i64(times[0], start) >= min_i64(times[1], end) && (times[0] > start || times[1] < end)) {
        error_set(error, "the range holds no recorded time");
        return window_add_trace_range(error, start, end);
    }
    /* As in the report, adjoining ranges share no instant. */
    cut->from = times[0] > start ? times[0] : INT64_MIN;
    cut->to = times[1] < end ? times[1] - 1 : INT64_MAX;
    return true;
}

static bool is_chosen(const struct cut *cut, int64_t upid, int64_t utid)
{
    return owners_include(&cut->owners, owners_find(&cut->owners, upid, utid));
}

static bool is_job_chosen(const struct cut *cut, uint32_t job)
{
    const struct table *jobs = store_table(cut->store, TABLE_GPU_JOB);
    return !cut_has_process(cut) || is_chosen(cut, table_get(jobs, JOB_UPID, job), table_get(jobs, JOB_UTID, job));
}

static void mark_foreign_tracks(struct cut *cut)
{
    const struct table *tracks = store_table(cut->store, TABLE_TRACK);
    cut->foreign_tracks = NEW_ARRAY(bool, tracks->row_count);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        int64_t upid = table_get(tracks, TRACK_UPID, track), utid = table_get(tracks, TRACK_UTID, track);
        int64_t parent = table_get(tracks, TRACK_PARENT_ID, track);
        if (upid != CELL_NULL || utid != CELL_NULL)
            cut->foreign_tracks[track] = !is_chosen(cut, upid, utid);
        else if (is_row_of(tracks, parent))
            cut->foreign_tracks[track] = cut->foreign_tracks[parent];
    }
}

static void mark_slice(struct cut *cut, int64_t slice, bool is_foreign)
{
    if (is_row_of(store_table(cut->store, TABLE_SLICE), slice))
        cut->foreign_slices[slice] = is_foreign;
}

/* Of a table that gives slices a process. Those with none are nobody's, and stay. */
static void mark_slices_by_process(struct cut *cut, enum table_id table, unsigned slice_column, unsigned upid_column)
{
    struct scan scan = {store_table(cut->store, table), 2, {slice_column, upid_column}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[1][i] != CELL_NULL)
                mark_slice(cut, scan.cells[0][i], !cut_keeps_process(cut, scan.cells[1][i]));
        }
    }
}

static void mark_foreign_slices(struct cut *cut)
{
    const struct table *slices = store_table(cut->store, TABLE_SLICE), *jobs = store_table(cut->store, TABLE_GPU_JOB);
    cut->foreign_slices = NEW_ARRAY(bool, slices->row_count);
    mark_slices_by_process(cut, TABLE_GPU_STAGE, STAGE_SLICE_ID, STAGE_UPID);
    mark_slices_by_process(cut, TABLE_GPU_INCIDENT, INCIDENT_SLICE_ID, INCIDENT_UPID);
    for (uint32_t job = 0; job < jobs->row_count; job++)
        mark_slice(cut, table_get(jobs, JOB_SLICE_ID, job), !is_job_chosen(cut, job));
    struct scan scan = {slices, 1, {SLICE_TRACK_ID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++)
            cut->foreign_slices[scan.first + i] |= cut->foreign_tracks[scan.cells[0][i]];
    }
}

bool cut_init(struct cut *cut, struct store *store, const char *from, const char *to, const char *process,
              struct error *error)
{
    cut->store = store;
    owners_init(&cut->owners, store);
    if (!choose_range(cut, from, to, error))
        return false;
    if (!process)
        return true;
    if (!owners_select(&cut->owners, process))
        return error_set(error, "no process has the name or pid '%.100s'; the report lists the busiest", process);
    mark_foreign_tracks(cut);
    mark_foreign_slices(cut);
    return true;
}

void cut_free(struct cut *cut)
{
    owners_free(&cut->owners);
    free(cut->foreign_tracks);
    free(cut->foreign_slices);
}

bool cut_keeps_slice(const struct cut *cut, uint32_t slice_id)
{
    if (cut->foreign_slices && cut->foreign_slices[slice_id])
        return false;
    const struct table *slices = &cut->store->tables[TABLE_SLICE];
    return !cut_has_range(cut) ||
           cut_keeps_span(cut, table_get(slices, SLICE_TS, slice_id), table_get(slices, SLICE_DUR, slice_id));
}

bool cut_keeps_job(const struct cut *cut, uint32_t job_id)
{
    if (!is_job_chosen(cut, job_id))
        return false;
    if (!cut_has_range(cut))
        return true;
    const struct table *jobs = store_table(cut->store, TABLE_GPU_JOB);
    int64_t ts = table_get(jobs, JOB_TS, job_id), dur = table_get(jobs, JOB_DUR, job_id);
    int64_t times[] = {table_get(jobs, JOB_QUEUED_TS, job_id),
                       table_get(jobs, JOB_READY_TS, job_id),
                       table_get(jobs, JOB_SUBMIT_TS, job_id),
                       table_get(jobs, JOB_SIGNAL_TS, job_id),
                       ts,
                       ts == CELL_NULL || dur < 0 ? CELL_NULL : time_after(ts, dur)};
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        first = times[i] == CELL_NULL ? first : min_i64(first, times[i]);
        last = max_i64(last, times[i]);
    }
    bool is_unfinished = str_equal(store_text(cut->store, table_get(jobs, JOB_STATUS, job_id)), STR("unfinished"));
    return first <= last && cut_keeps_span(cut, first, is_unfinished ? -1 : time_between(first, last));
}

static bool has_file_ended(const struct cut *cut, uint32_t track)
{
    const struct table *files = store_table(cut->store, TABLE_TRACE_FILE);
    int64_t file = table_get(store_table(cut->store, TABLE_TRACK), TRACK_TRACE_FILE_ID, track);
    int64_t end = is_row_of(files, file) ? table_get(files, FILE_END_TS, (uint32_t)file) : CELL_NULL;
    return end != CELL_NULL && end < cut->from;
}

uint32_t *cut_carried_counters(const struct cut *cut, size_t *count)
{
    uint32_t track_count = store_table(cut->store, TABLE_TRACK)->row_count;
    struct scan scan = {store_table(cut->store, TABLE_COUNTER), 2, {COUNTER_TS, COUNTER_TRACK_ID}};
    uint32_t *rows = NEW_ARRAY(uint32_t, track_count); /* at first by track: 1 more than its row, or 0 */
    while (scan_next(&scan) && scan.cells[0][0] <= cut->from) {
        for (uint32_t i = 0; i < scan.count && scan.cells[0][i] <= cut->from; i++)
            rows[scan.cells[1][i]] = scan.cells[0][i] < cut->from ? scan.first + i + 1 : 0;
    }
    *count = 0;
    for (uint32_t track = 0; track < track_count; track++) {
        if (rows[track] && cut_keeps_track(cut, track) && !has_file_ended(cut, track))
            rows[(*count)++] = rows[track] - 1;
    }
    qsort(rows, *count, sizeof(*rows), compare_u32);
    return rows;
}

uint32_t cut_count_early_events(const struct cut *cut)
{
    const struct table *events = store_table(cut->store, TABLE_FTRACE_EVENT);
    uint32_t count = 0, end = table_lower_bound(events, FTRACE_TS, min_i64(time_after(cut->to, 1), 0));
    for (uint32_t row = table_lower_bound(events, FTRACE_TS, cut->from); row < end; row++)
        count += cut_keeps_thread(cut, table_get(events, FTRACE_UTID, row));
    return count;
}
