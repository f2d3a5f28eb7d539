/* What each source of rows puts in its lanes. */
#include "timeline/families.h"

#include "analysis/scan.h"
#include "base/sort.h"
#include "timeline/outline.h"

struct builder {
    struct family *family;
    const struct timeline *timeline;
    struct store *store;
    int64_t origin, duration;
    struct scan scan;
};

static struct scan *start_scan(struct builder *builder, enum table_id table, const unsigned *columns, unsigned count)
{
    struct scan *scan = &builder->scan;
    scan->table = store_table(builder->store, table);
    scan->first = scan->count = 0;
    scan->column_count = count;
    memcpy(scan->columns, columns, count * sizeof(*columns));
    return scan;
}

#define SCAN(builder, table, ...)                                                                                      \
    start_scan(builder, table, (unsigned[]){__VA_ARGS__}, sizeof((unsigned[]){__VA_ARGS__}) / sizeof(unsigned))

/* Makes a row for each of a table's, and returns the table. */
static const struct table *add_rows_for(struct builder *builder, enum table_id id)
{
    const struct table *table = store_table(builder->store, id);
    if (table->row_count)
        (void)vector_at(&builder->family->rows, table->row_count - 1);
    return table;
}

static struct lane *lane_of(struct builder *builder, int64_t subject, int64_t depth)
{
    return row_lanes_at(&builder->family->rows.items[subject], (size_t)depth);
}

static int64_t file_end(const struct builder *builder, int64_t file)
{
    const struct table *files = &builder->store->tables[TABLE_TRACE_FILE];
    int64_t end = is_row_of(files, file) ? table_get(files, FILE_END_TS, (uint32_t)file) : CELL_NULL;
    return lane_time(end == CELL_NULL ? builder->origin + builder->duration : end, builder->origin);
}

static int64_t track_end(const struct builder *builder, int64_t track)
{
    return file_end(builder, table_get(&builder->store->tables[TABLE_TRACK], TRACK_TRACE_FILE_ID, (uint32_t)track));
}

/* `ts` is on the trace's clock, and the result on the lanes'. */
static int64_t schedule_end(const struct builder *builder, int64_t machine, int64_t ts)
{
    return lane_time(max_i64(timeline_schedule_end(builder->timeline, machine, ts), ts), builder->origin);
}

static void build_jobs(struct builder *builder)
{
    struct family *family = builder->family;
    const struct table *engines = add_rows_for(builder, TABLE_GPU_ENGINE);
    struct scan *scan = SCAN(builder, TABLE_GPU_JOB_RUN, RUN_TS, RUN_DUR, RUN_ENGINE_ID, RUN_JOB_ID);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), engine = scan->cells[2][i];
            uint32_t job = (uint32_t)scan->cells[3][i];
            if (!is_row_of(engines, engine))
                continue;
            uint8_t depth =
                row_lanes_stack(&family->rows.items[engine], ts, lane_end(ts, scan->cells[1][i]), job, false);
            uint8_t *known = vector_at(&family->depths, job);
            *known = *known ? *known : depth + 1;
        }
    }
}

/* A job whose start is unknown waited until the hardware got it, or else until it ended. */
static bool find_wait(const struct builder *builder, uint32_t job, int64_t *from, int64_t *until)
{
    const struct table *jobs = &builder->store->tables[TABLE_GPU_JOB];
    static const unsigned starts[] = {JOB_QUEUED_TS, JOB_READY_TS, JOB_SUBMIT_TS};
    static const unsigned ends[] = {JOB_TS, JOB_SUBMIT_TS, JOB_SIGNAL_TS};
    int64_t start = CELL_NULL, end = CELL_NULL;
    for (size_t i = 0; i < COUNT_OF(starts) && start == CELL_NULL; i++)
        start = table_get(jobs, starts[i], job);
    for (size_t i = 0; i < COUNT_OF(ends) && end == CELL_NULL; i++)
        end = table_get(jobs, ends[i], job);
    *from = lane_time(start, builder->origin);
    *until = lane_time(end, builder->origin);
    if (end == CELL_NULL && str_equal(store_text(builder->store, table_get(jobs, JOB_STATUS, job)), STR("unfinished")))
        *until = file_end(builder, table_get(jobs, JOB_TRACE_FILE_ID, job));
    return start != CELL_NULL && *until > *from;
}

/* `scratch` gets two times for each job, and then two cells for each engine. */
static void build_queue_depths(struct builder *builder)
{
    struct family *family = builder->family;
    const struct table *engines = add_rows_for(builder, TABLE_GPU_ENGINE);
    const struct table *jobs = store_table(builder->store, TABLE_GPU_JOB);
    size_t edge_count = (size_t)jobs->row_count * 2;
    (void)vector_at(&family->scratch, edge_count + (size_t)engines->row_count * 2);
    int64_t *edges = family->scratch.items, *depths = edges + edge_count, *since = depths + engines->row_count;
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        int64_t *wait = &edges[(size_t)job * 2];
        if (!is_row_of(engines, table_get(jobs, JOB_ENGINE_ID, job)) || !find_wait(builder, job, wait, wait + 1))
            wait[0] = wait[1] = 0;
    }
    family->order = sort_indexes(edges, edge_count);
    for (size_t i = 0; i < edge_count; i++) {
        uint32_t edge = family->order[i];
        if (edges[edge] == edges[edge ^ 1])
            continue;
        /* Changes at one moment are one step, so a step is added only when a later change comes. */
        int64_t engine = table_get(jobs, JOB_ENGINE_ID, edge / 2);
        if (edges[edge] > since[engine])
            lane_add_step(lane_of(builder, engine, 0), since[engine], depths[engine], LANE_NO_ID);
        since[engine] = edges[edge];
        depths[engine] += edge % 2 ? -1 : 1;
    }
    for (uint32_t engine = 0; engine < engines->row_count; engine++)
        lane_add_step(lane_of(builder, engine, 0), max_i64(since[engine], 0), 0, LANE_NO_ID);
}

static void build_gpu_loads(struct builder *builder)
{
    const struct table *gpus = add_rows_for(builder, TABLE_GPU);
    const struct table *engines = store_table(builder->store, TABLE_GPU_ENGINE);
    struct scan *scan = SCAN(builder, TABLE_GPU_JOB_RUN, RUN_TS, RUN_DUR, RUN_ENGINE_ID);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), engine = scan->cells[2][i];
            int64_t gpu = is_row_of(engines, engine) ? table_get(engines, ENGINE_UGPU, (uint32_t)engine) : CELL_NULL;
            if (is_row_of(gpus, gpu))
                lane_cover(lane_of(builder, gpu, 0), ts, lane_end(ts, scan->cells[1][i]));
        }
    }
}

static void build_vblanks(struct builder *builder)
{
    struct family *family = builder->family;
    struct scan *scan = SCAN(builder, TABLE_VBLANK, VBLANK_TS, VBLANK_MACHINE_ID, VBLANK_CRTC);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            uint32_t machine = (uint32_t)scan->cells[1][i], crtc = (uint32_t)scan->cells[2][i];
            uint32_t row = map_get(&family->crtcs, machine, crtc);
            if (row == MAP_MISSING) {
                row = (uint32_t)family->rows.count;
                vector_push(&family->rows, (struct row_lanes){0});
                map_put(&family->crtcs, machine, crtc, row);
            }
            int64_t ts = lane_time(scan->cells[0][i], builder->origin);
            lane_add_span(lane_of(builder, row, 0), ts, ts, scan->first + i, false);
        }
    }
}

static void build_frames(struct builder *builder)
{
    struct family *family = builder->family;
    struct scan *scan = SCAN(builder, TABLE_FRAME, FRAME_TS, FRAME_DUR);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            uint32_t frame = scan->first + i;
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), dur = scan->cells[1][i];
            struct row_lanes *lanes = vector_at(&family->rows, builder->timeline->outline->frame_series[frame]);
            uint8_t depth = row_lanes_stack(lanes, ts, lane_end(ts, dur), frame, dur < 0);
            *vector_at(&family->depths, frame) = depth + 1;
        }
    }
}

static void build_sched(struct builder *builder)
{
    const struct table *cpus = add_rows_for(builder, TABLE_CPU);
    struct scan *scan = SCAN(builder, TABLE_SCHED, SCHED_TS, SCHED_DUR, SCHED_UCPU, SCHED_UTID);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), dur = scan->cells[1][i];
            int64_t cpu = scan->cells[2][i];
            if (!is_row_of(cpus, cpu))
                continue;
            struct lane *lane = lane_of(builder, cpu, 0);
            if (store_is_idle(builder->store, scan->cells[3][i])) {
                lane_cut(lane, ts);
                continue;
            }
            int64_t end =
                dur >= 0 ? lane_end(ts, dur)
                         : schedule_end(builder, table_get(cpus, CPU_MACHINE_ID, (uint32_t)cpu), scan->cells[0][i]);
            lane_add_span(lane, ts, end, scan->first + i, dur < 0);
        }
    }
}

/* Threads that sleep or are dead are left out, or a merged span would always be full, and nearly always a sleep. */
static void build_thread_states(struct builder *builder)
{
    static const char *const resting_names[] = {"S", "I", "X", "Z", "x"};
    string_id resting[COUNT_OF(resting_names)];
    const struct table *threads = add_rows_for(builder, TABLE_THREAD);
    struct scan *scan = SCAN(builder, TABLE_THREAD_STATE, STATE_TS, STATE_DUR, STATE_UTID, STATE_STATE);
    for (size_t r = 0; r < COUNT_OF(resting); r++)
        resting[r] = string_pool_find(builder->store->strings, str_from(resting_names[r]));
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), dur = scan->cells[1][i];
            int64_t utid = scan->cells[2][i];
            if (!is_row_of(threads, utid) || store_is_idle(builder->store, utid))
                continue;
            string_id state = cell_string(scan->cells[3][i]);
            bool rests = state == STRING_NONE;
            for (size_t r = 0; r < COUNT_OF(resting); r++)
                rests |= state == resting[r];
            struct lane *lane = lane_of(builder, utid, 0);
            if (rests) {
                lane_cut(lane, ts);
                continue;
            }
            int64_t end = dur >= 0 ? lane_end(ts, dur)
                                   : schedule_end(builder, table_get(threads, THREAD_MACHINE_ID, (uint32_t)utid),
                                                  scan->cells[0][i]);
            lane_add_span(lane, ts, end, scan->first + i, dur < 0);
        }
    }
}

static void build_slices(struct builder *builder, bool as_load)
{
    const struct table *tracks = store_table(builder->store, TABLE_TRACK);
    (void)vector_at(&builder->family->rows, as_load ? 0 : tracks->row_count);
    const struct outline *outline = builder->timeline->outline;
    struct scan *scan = SCAN(builder, TABLE_SLICE, SLICE_TS, SLICE_DUR, SLICE_TRACK_ID, SLICE_DEPTH);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), dur = scan->cells[1][i];
            int64_t track = scan->cells[2][i];
            if (!is_row_of(tracks, track))
                continue;
            const struct timeline_row *row = &builder->timeline->rows.items[outline->track_rows[track]];
            bool shows_jobs = row->source == ROW_SLICES && !row->without_jobs;
            if (!as_load && !shows_jobs && timeline_job_of_slice(builder->timeline, scan->first + i) != NO_JOB)
                continue;
            int64_t end = dur >= 0 ? lane_end(ts, dur) : max_i64(track_end(builder, track), ts);
            int64_t depth = outline->track_depths[track] + max_i64(scan->cells[3][i], 0);
            if (as_load)
                lane_cover(lane_of(builder, 0, 0), ts, end);
            else
                lane_add_span(lane_of(builder, row->subject, depth), ts, end, scan->first + i, dur < 0);
        }
    }
}

static void build_track_states(struct builder *builder)
{
    const struct table *states = store_table(builder->store, TABLE_TRACK_STATE);
    add_rows_for(builder, TABLE_TRACK);
    builder->family->order = table_order(states, TRACK_STATE_TS);
    for (uint32_t i = 0; i < states->row_count; i++) {
        uint32_t id = builder->family->order[i];
        int64_t ts = lane_time(table_get(states, TRACK_STATE_TS, id), builder->origin);
        int64_t dur = table_get(states, TRACK_STATE_DUR, id), track = table_get(states, TRACK_STATE_TRACK_ID, id);
        int64_t end = dur >= 0 ? lane_end(ts, dur) : max_i64(track_end(builder, track), ts);
        lane_add_span(lane_of(builder, track, 0), ts, end, id, dur < 0);
    }
}

/* `scratch` gets each track's last time. */
static void build_counters(struct builder *builder)
{
    struct family *family = builder->family;
    const struct table *tracks = add_rows_for(builder, TABLE_TRACK);
    (void)vector_at(&family->scratch, tracks->row_count);
    struct scan *scan = SCAN(builder, TABLE_COUNTER, COUNTER_TS, COUNTER_TRACK_ID, COUNTER_VALUE);
    while (scan_next(scan)) {
        for (uint32_t i = 0; i < scan->count; i++) {
            int64_t ts = lane_time(scan->cells[0][i], builder->origin), track = scan->cells[1][i];
            if (!is_row_of(tracks, track))
                continue;
            lane_add_step(lane_of(builder, track, 0), ts, scan->cells[2][i], scan->first + i);
            family->scratch.items[track] = ts;
        }
    }
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (family->rows.items[track].count)
            lane_add_step(lane_of(builder, track, 0), max_i64(track_end(builder, track), family->scratch.items[track]),
                          CELL_NULL, LANE_NO_ID);
    }
}

static void free_scratch(struct family *family)
{
    vector_free(&family->scratch);
    free(family->order);
    family->order = NULL;
}

void family_build(struct family *family, const struct timeline *timeline, enum row_source source)
{
    static void (*const builds[])(struct builder *) = {[ROW_JOBS] = build_jobs,
                                                       [ROW_QUEUE_DEPTH] = build_queue_depths,
                                                       [ROW_GPU_LOAD] = build_gpu_loads,
                                                       [ROW_VBLANKS] = build_vblanks,
                                                       [ROW_FRAMES] = build_frames,
                                                       [ROW_SCHED] = build_sched,
                                                       [ROW_THREAD_STATES] = build_thread_states,
                                                       [ROW_TRACK_STATES] = build_track_states,
                                                       [ROW_COUNTER] = build_counters};
    struct builder builder = {family, timeline, timeline->store, timeline->origin, timeline->duration};
    if (source == ROW_SLICES || source == ROW_ALL_SLICES_LOAD)
        build_slices(&builder, source == ROW_ALL_SLICES_LOAD);
    else
        builds[source](&builder);
    free_scratch(family);
    vector_each(row, &family->rows)
        row_lanes_finish(row);
}

void family_free(struct family *family)
{
    vector_each(row, &family->rows)
        row_lanes_free(row);
    vector_free(&family->rows);
    map_free(&family->crtcs);
    vector_free(&family->depths);
    free_scratch(family);
}
