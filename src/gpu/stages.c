/* Walks a file's render stages in the order of time, to nest them and to tie them to what came before. */
#include "base/sort.h"
#include "base/workers.h"
#include "gpu/counters.h"
#include "model/flows.h"
#include "store/args.h"

/* Past this many stages that overlap without nesting, the rest share the last lane. */
enum { MAX_LANES = 64 };

/* Fewer are not worth starting a thread. */
enum { MANY_STAGES = 10000 };

static const struct track_type stage_track = {"gpu_render_stage", SCOPE_GPU};

static const struct {
    unsigned handle, name;
} named_columns[] = {{STAGE_COMMAND_BUFFER, STAGE_COMMAND_BUFFER_NAME},
                     {STAGE_RENDER_PASS, STAGE_RENDER_PASS_NAME},
                     {STAGE_RENDER_TARGET, STAGE_RENDER_TARGET_NAME}};

struct stage {
    int64_t ts, end_ts, context, upid;
};

/* Stages that nest. They are of one context, for another's work within a stage's time is no part of that stage. */
struct stage_lane {
    VECTOR(int64_t) ends;
    int64_t context, upid;
    uint32_t track; /* plus 1 */
};

typedef VECTOR(struct stage_lane) lane_list;

struct placing {
    struct gpus *gpus;
    struct gpu_stages *stages;
    struct table *table;
    uint32_t count, *order; /* this file's rows; by time, the longest first */
};

static uint32_t upid_of(const struct table *table, uint32_t row)
{
    int64_t upid = table_get(table, STAGE_UPID, row);
    return upid == CELL_NULL ? NO_ID : (uint32_t)upid;
}

static struct stage stage_at(const struct table *table, uint32_t row)
{
    int64_t ts = table_get(table, STAGE_TS, row);
    return (struct stage){ts, ts + table_get(table, STAGE_DUR, row), table_get(table, STAGE_CONTEXT_ID, row),
                          table_get(table, STAGE_UPID, row)};
}

/* By row, but only this file's are read. For save_column() to put back. */
static int64_t *load_column(const struct placing *placing, unsigned column)
{
    int64_t *cells = memory_resize(NULL, placing->table->row_count, sizeof(*cells));
    table_read_blocks(placing->table, column, placing->stages->placed_stages, placing->table->row_count, cells);
    return cells;
}

static void save_column(const struct placing *placing, unsigned column, int64_t *cells)
{
    table_write_blocks(placing->table, column, placing->stages->placed_stages, placing->table->row_count, cells);
    free(cells);
}

static int compare_lengths(const void *left, const void *right, void *table)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_dur = table_get(table, STAGE_DUR, a), b_dur = table_get(table, STAGE_DUR, b);
    return a_dur != b_dur ? COMPARE(b_dur, a_dur) : COMPARE(a, b);
}

static uint32_t *order_stages(struct table *table, uint32_t first, uint32_t count)
{
    int64_t *times = NEW_ARRAY(int64_t, count);
    table_read(table, STAGE_TS, first, count, times);
    uint32_t *order = sort_indexes(times, count);
    for (uint32_t from = 0, to = 0; from < count; from = to) {
        for (int64_t ts = times[order[from]]; to < count && times[order[to]] == ts; to++)
            order[to] += first;
        if (to - from > 1)
            qsort_r(order + from, to - from, sizeof(*order), compare_lengths, table);
    }
    free(times);
    return order;
}

/* A lane with a stage around this one, or else the first that is free. */
static struct stage_lane *find_lane(lane_list *lanes, const struct stage *stage)
{
    struct stage_lane *free_lane = NULL;
    vector_each(lane, lanes) {
        while (lane->ends.count && *vector_last(&lane->ends) <= stage->ts)
            lane->ends.count--;
        if (lane->ends.count == 0)
            free_lane = free_lane ? free_lane : lane;
        else if (stage->end_ts <= *vector_last(&lane->ends) && lane->context == stage->context &&
                 lane->upid == stage->upid)
            return lane;
    }
    if (free_lane)
        return free_lane;
    if (lanes->count < MAX_LANES)
        vector_push(lanes, {0});
    vector_last(lanes)->ends.count = 0;
    return vector_last(lanes);
}

static struct stage_lane *enter_lane(lane_list *lanes, const struct stage *stage)
{
    struct stage_lane *lane = find_lane(lanes, stage);
    vector_push(&lane->ends, stage->end_ts);
    lane->context = stage->context;
    lane->upid = stage->upid;
    return lane;
}

static void free_lanes(lane_list *lists, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        vector_each(lane, &lists[i])
            vector_free(&lane->ends);
        vector_free(&lists[i]);
    }
    free(lists);
}

static uint32_t add_track(struct gpus *gpus, int64_t queue_index, int64_t lane)
{
    const struct stage_queue *queue = &gpus->stages.queues.items[queue_index];
    struct track_key key = {&stage_track, queue->file, queue->ugpu, queue->name, queue_index * MAX_LANES + lane};
    uint32_t track = gpu_track_get(gpus, &key, queue->ugpu);
    table_set(&gpus->machine->store->tables[TABLE_TRACK], TRACK_DESCRIPTION, track, queue->description);
    return track;
}

static void add_slices(const struct placing *placing)
{
    const struct gpu_stages *stages = placing->stages;
    size_t queue_count = stages->queues.count - stages->placed_queues;
    lane_list *lists = NEW_ARRAY(lane_list, queue_count);
    int64_t *slices = load_column(placing, STAGE_SLICE_ID);
    for (uint32_t i = 0; i < placing->count; i++) {
        uint32_t row = placing->order[i];
        struct stage stage = stage_at(placing->table, row);
        int64_t queue = table_get(placing->table, STAGE_QUEUE, row);
        lane_list *lanes = &lists[queue - stages->placed_queues];
        struct stage_lane *lane = enter_lane(lanes, &stage);
        if (lane->track == 0)
            lane->track = add_track(placing->gpus, queue, lane - lanes->items) + 1;
        struct slice_mark mark = {stage.ts, lane->track - 1, cell_string(table_get(placing->table, STAGE_NAME, row)),
                                  .arg_set = arg_set_in_file(stages->arg_source, row)};
        slices[row] = slices_add(placing->gpus->machine->slices, &mark, stage.end_ts - stage.ts);
    }
    save_column(placing, STAGE_SLICE_ID, slices);
    free_lanes(lists, queue_count);
}

static void find_outermost(const struct placing *placing)
{
    const struct gpu_stages *stages = placing->stages;
    const struct stage_queue *queues = stages->queues.items + stages->placed_queues;
    uint32_t queue_count = (uint32_t)stages->queues.count - stages->placed_queues;
    struct map last_of_engine = {0};
    for (uint32_t i = 0; i < queue_count; i++)
        map_put(&last_of_engine, queues[i].ugpu, queues[i].engine, i);

    lane_list *lists = NEW_ARRAY(lane_list, queue_count);
    int64_t *flags = load_column(placing, STAGE_IS_OUTERMOST);
    for (uint32_t i = 0; i < placing->count; i++) {
        uint32_t row = placing->order[i];
        const struct stage_queue *queue = &stages->queues.items[table_get(placing->table, STAGE_QUEUE, row)];
        struct stage stage = stage_at(placing->table, row);
        flags[row] = queue->engine != STRING_NONE &&
                     enter_lane(&lists[map_get(&last_of_engine, queue->ugpu, queue->engine)], &stage)->ends.count == 1;
    }
    save_column(placing, STAGE_IS_OUTERMOST, flags);
    free_lanes(lists, queue_count);
    map_free(&last_of_engine);
}

/* Each of the two writes a column of its own. */
static void nest_stages(void *placing, size_t part, unsigned worker)
{
    (void)worker;
    (part == 0 ? add_slices : find_outermost)(placing);
}

/* Handles and submission ids count per process, but a trace may leave out the process on either side. */
static void remember(struct map *map, uint32_t upid, int64_t key, uint32_t value)
{
    map_put(map, upid, (uint64_t)key, value);
    map_put(map, ANY_PROCESS, (uint64_t)key, value);
}

static uint32_t recall(const struct map *map, uint32_t upid, int64_t key)
{
    uint32_t value = map_get(map, upid == NO_ID ? ANY_PROCESS : upid, (uint64_t)key);
    return value != MAP_MISSING ? value : map_get(map, NO_ID, (uint64_t)key);
}

static int compare_submits(const void *left, const void *right)
{
    const struct stage_submit *a = left, *b = right;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->slice, b->slice);
}

static void match_submits(const struct placing *placing)
{
    struct stage_submit *submits = placing->stages->submits.items;
    uint32_t next = placing->stages->placed_submits, end = (uint32_t)placing->stages->submits.count;
    if (next == end)
        return;
    qsort(submits + next, end - next, sizeof(*submits), compare_submits);
    struct map latest = {0};
    int64_t *matches = load_column(placing, STAGE_SUBMIT);
    for (uint32_t i = 0; i < placing->count; i++) {
        uint32_t row = placing->order[i];
        for (int64_t ts = table_get(placing->table, STAGE_TS, row); next < end && submits[next].ts <= ts; next++)
            remember(&latest, submits[next].upid, submits[next].submission_id, next);
        int64_t submission_id = table_get(placing->table, STAGE_SUBMISSION_ID, row);
        matches[row] = cell_from_id(recall(&latest, upid_of(placing->table, row), submission_id));
    }
    save_column(placing, STAGE_SUBMIT, matches);
    map_free(&latest);
}

static void name_objects(const struct placing *placing, const uint32_t *by_time, unsigned handle_column,
                         unsigned name_column)
{
    const struct object_name *names = placing->stages->names.items;
    struct map latest = {0};
    int64_t *cells = load_column(placing, name_column);
    for (uint32_t i = 0, next = 0; i < placing->count; i++) {
        uint32_t row = placing->order[i];
        int64_t ts = table_get(placing->table, STAGE_TS, row);
        for (; next < placing->stages->names.count && names[by_time[next]].ts <= ts; next++) {
            const struct object_name *name = &names[by_time[next]];
            if (name->column == handle_column)
                remember(&latest, name->upid, name->handle, name->name);
        }
        int64_t handle = table_get(placing->table, handle_column, row);
        cells[row] = cell_from_id(recall(&latest, upid_of(placing->table, row), handle));
    }
    save_column(placing, name_column, cells);
    map_free(&latest);
}

static void apply_names(const struct placing *placing)
{
    size_t count = placing->stages->names.count;
    if (count == 0)
        return;
    int64_t *times = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = placing->stages->names.items[i].ts;
    uint32_t *by_time = sort_indexes(times, count);
    free(times);
    for (size_t i = 0; i < COUNT_OF(named_columns); i++)
        name_objects(placing, by_time, named_columns[i].handle, named_columns[i].name);
    free(by_time);
}

static slice_handle slice_of(const struct table *table, uint32_t row)
{
    return (slice_handle)table_get(table, STAGE_SLICE_ID, row);
}

/* Several stages may share an event id. Each has an arrow from their submitter, and the last has those to waiters. */
static void add_flows(const struct placing *placing)
{
    if (placing->stages->links.count == 0)
        return;
    const struct table *table = placing->table;
    struct store *store = placing->gpus->machine->store;
    struct map submitters = {0}, last_stages = {0};
    vector_each(link, &placing->stages->links) {
        if (link->kind == LINK_SLICE_SUBMITS)
            map_put(&submitters, link->event_id, 0, link->other);
    }
    for (uint32_t i = 0; i < placing->count; i++) {
        uint32_t row = placing->order[i];
        uint64_t event_id = (uint64_t)table_get(table, STAGE_EVENT_ID, row);
        map_put(&last_stages, event_id, 0, row);
        slice_handle submitter = map_get(&submitters, event_id, 0);
        if (submitter != MAP_MISSING)
            flows_link(store, table_get(table, STAGE_TS, row), submitter, slice_of(table, row));
    }
    vector_each(link, &placing->stages->links) {
        uint32_t row = map_get(&last_stages, link->event_id, 0);
        if (link->kind != LINK_SLICE_SUBMITS && row != MAP_MISSING)
            flows_link(store, table_get(table, STAGE_TS, row), slice_of(table, row),
                       link->kind == LINK_STAGE_WAITS ? slice_of(table, link->other) : link->other);
    }
    map_free(&submitters);
    map_free(&last_stages);
}

void gpu_stages_begin_file(struct gpus *gpus)
{
    gpus->stages.placed_stages = gpus->machine->store->tables[TABLE_GPU_STAGE].row_count;
}

void gpu_stages_place(struct gpus *gpus)
{
    struct gpu_stages *stages = &gpus->stages;
    struct table *table = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    struct placing placing = {gpus, stages, table, table->row_count - stages->placed_stages};
    if (placing.count) {
        if (stages->arg_source == 0) {
            stages->arg_source = gpu_stage_args_start(gpus->machine->store);
            slices_referenced_by(gpus->machine->slices, TABLE_GPU_STAGE, STAGE_SLICE_ID);
        }
        placing.order = order_stages(table, stages->placed_stages, placing.count);
        parallel_for(placing.count < MANY_STAGES ? 1 : gpus->machine->store->threads, 2, nest_stages, &placing);
        match_submits(&placing);
        apply_names(&placing);
        add_flows(&placing);
        free(placing.order);
    }
    for (; stages->placed_stages < table->row_count; stages->placed_stages++) {
        if (gpu_stage_is_copy(gpus, stages->placed_stages))
            table_set(table, STAGE_IS_COPY, stages->placed_stages, 1);
        else
            vector_push(&stages->rows, stages->placed_stages);
    }
    stages->placed_queues = (uint32_t)stages->queues.count;
    stages->placed_submits = (uint32_t)stages->submits.count;
    vector_free(&stages->names);
    vector_free(&stages->links);
}

void gpu_stages_free(struct gpu_stages *stages)
{
    vector_free(&stages->rows);
    vector_free(&stages->queues);
    vector_free(&stages->submits);
    vector_free(&stages->in_jobs);
    vector_free(&stages->names);
    vector_free(&stages->links);
}
