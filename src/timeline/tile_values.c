/* Tiles of values: a counter's steps, and the load that spans make. */
#include "timeline/tile.h"

static void add_step(struct tile *tile, int64_t ts, double value, uint32_t id)
{
    vector_push(&tile->steps,
                (struct tile_step){ts - tile->start, id == LANE_NO_ID ? -1 : (int64_t)id, value, value, value});
}

/* `sum` begins with the value in force at the bucket's start, if there is one. */
static void add_bucket(struct tile *tile, struct lane_summary sum, int64_t end)
{
    lane_summary_add_step(&sum, (struct lane_item){end, CELL_NULL});
    double mean = sum.known ? sum.integral / (double)sum.known : sum.max;
    /* Rounding or overflow must not take it out of range. */
    mean = mean >= sum.min ? (mean <= sum.max ? mean : sum.max) : sum.min;
    vector_push(&tile->steps, (struct tile_step){sum.first_ts - tile->start, -1, mean, sum.min, sum.max});
    tile->exact = false;
}

static void find_bounds(struct tile *tile, const struct lane *lane)
{
    struct lane_cursor cursor;
    struct lane_summary all = {0};
    lane_seek(&cursor, lane, INT64_MIN);
    lane_take_steps(&cursor, INT64_MAX, &all);
    if (all.count && !isnan(all.min)) {
        tile->least = all.min;
        tile->most = all.max;
    }
}

/* The step in force. It is `owed` until it is in the tile: at the tile's start, and after a merged bucket. */
struct held_step {
    struct lane_item step;
    bool exists, is_owed;
};

static void settle(struct tile *tile, struct held_step *held, int64_t next_ts)
{
    if (held->is_owed && max_i64(held->step.ts, tile->start) < next_ts)
        add_step(tile, held->step.ts, step_value(held->step.cell), held->step.id);
    held->is_owed = false;
}

static void merge_bucket(struct tile *tile, struct lane_cursor *cursor, struct lane_item first, struct held_step *held)
{
    int64_t start = tile_bucket_start(tile, first.ts), end = start + tile->bucket;
    struct lane_summary sum = {0};
    settle(tile, held, start);
    if (held->exists && first.ts > start)
        lane_summary_add_step(&sum, (struct lane_item){start, held->step.cell});
    lane_summary_add_step(&sum, first);
    lane_take_steps(cursor, end, &sum);
    add_bucket(tile, sum, end);
    *held = (struct held_step){{end, cell_from_real(sum.last), sum.id}, true, true};
}

void tile_fill_values(struct tile *tile, const struct row_lanes *lanes)
{
    if (lanes->count == 0)
        return;
    find_bounds(tile, lanes->items);
    bool merges = tile_count_items(tile, lanes) > TILE_EXACT_ITEMS;
    struct lane_cursor cursor;
    struct held_step held = {0};
    if (lane_seek(&cursor, lanes->items, tile->start))
        held = (struct held_step){cursor.items[cursor.at++], true, true};
    for (const struct lane_item *item; (item = lane_peek(&cursor)) && item->ts < tile->end;) {
        struct lane_item step = *item;
        cursor.at++;
        const struct lane_item *next = merges ? lane_peek(&cursor) : NULL;
        if (next && next->ts < tile_bucket_start(tile, step.ts) + tile->bucket) {
            merge_bucket(tile, &cursor, step, &held);
        } else {
            settle(tile, &held, step.ts);
            add_step(tile, step.ts, step_value(step.cell), step.id);
            held = (struct held_step){step, true};
        }
    }
    settle(tile, &held, tile->end);
}

static void add_load(struct tile *tile, int64_t ts, double load)
{
    if (tile->steps.count == 0 || vector_last(&tile->steps)->value != load)
        add_step(tile, ts, load, LANE_NO_ID);
}

static void add_edges(struct tile *tile, const struct lane *lane)
{
    struct lane_cursor cursor;
    lane_seek(&cursor, lane, tile->start);
    for (const struct lane_item *item; (item = lane_peek(&cursor)) && item->ts < tile->end; cursor.at++) {
        vector_push(&tile->edges, (struct tile_edge){item->ts, 1});
        vector_push(&tile->edges, (struct tile_edge){item->ts + span_dur(item->cell), -1});
    }
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct tile_edge *)a)->ts, ((const struct tile_edge *)b)->ts);
}

static void add_exact_loads(struct tile *tile, size_t lane_count)
{
    vector_sort(&tile->edges, by_time);
    int64_t since = tile->start, busy = 0;
    for (size_t i = 0; i < tile->edges.count && tile->edges.items[i].ts < tile->end; i++) {
        const struct tile_edge *edge = &tile->edges.items[i];
        if (edge->ts > since) {
            add_load(tile, since, (double)busy / (double)lane_count);
            since = edge->ts;
        }
        busy += edge->change;
    }
    add_load(tile, since, (double)busy / (double)lane_count);
}

static void add_busy_times(const struct tile *tile, const struct lane *lane, double busy[TILE_BUCKETS])
{
    struct lane_cursor cursor;
    int64_t covered_until = tile->start;
    if (lane_seek(&cursor, lane, tile->start)) {
        const struct lane_item *before = &cursor.items[cursor.at++];
        covered_until = before->ts + span_dur(before->cell);
    }
    for (int bucket = 0; bucket < TILE_BUCKETS; bucket++) {
        int64_t start = tile->start + bucket * tile->bucket, end = start + tile->bucket;
        int64_t carried_in = max_i64(covered_until - start, 0);
        struct lane_summary sum = {0};
        lane_take_spans(&cursor, end, INT64_MAX, &sum);
        covered_until = sum.count ? sum.end : covered_until;
        busy[bucket] += (double)(carried_in + sum.busy - max_i64(covered_until - end, 0));
    }
}

void tile_fill_load(struct tile *tile, const struct row_lanes *rows, size_t row_count)
{
    size_t lane_count = 0, item_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        lane_count += rows[row].count;
        item_count += tile_count_items(tile, &rows[row]);
    }
    lane_count = max_u64(lane_count, 1);
    tile->most = 1;
    tile->exact = item_count <= TILE_EXACT_ITEMS;
    double busy[TILE_BUCKETS] = {0};
    for (size_t row = 0; row < row_count; row++) {
        vector_each(lane, &rows[row]) {
            if (tile->exact)
                add_edges(tile, lane);
            else
                add_busy_times(tile, lane, busy);
        }
    }
    if (tile->exact)
        add_exact_loads(tile, lane_count);
    for (int bucket = 0; bucket < TILE_BUCKETS && !tile->exact; bucket++)
        add_load(tile, tile->start + bucket * tile->bucket, busy[bucket] / (double)tile->bucket / (double)lane_count);
}
