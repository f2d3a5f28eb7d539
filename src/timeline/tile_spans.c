/* Tiles of spans: which to merge, and what each is called and coloured by. */
#include "analysis/scan.h"
#include "timeline/query_tracks.h"
#include "timeline/tile.h"

enum { FLAG_INFERRED = 1, FLAG_UNFINISHED = 2 };

static void add_span(struct tile *tile, int64_t depth, const struct lane_summary *sum)
{
    vector_push(&tile->spans, (struct tile_span){sum->first_ts - tile->start, sum->end - sum->first_ts, depth, sum->id,
                                                 .flags = span_is_unfinished(sum->longest_cell) ? FLAG_UNFINISHED : 0,
                                                 sum->count, sum->busy});
    tile->exact &= sum->count == 1;
}

static void add_lane(struct tile *tile, const struct lane *lane, int64_t depth, bool merges)
{
    struct lane_cursor cursor;
    lane_seek(&cursor, lane, tile->start);
    for (const struct lane_item *item; (item = lane_peek(&cursor)) && item->ts < tile->end;) {
        int64_t dur = span_dur(item->cell);
        struct lane_summary sum = {item->ts, item->ts, 1, item->id, {{item->ts + dur, dur, item->cell}}};
        cursor.at++;
        if (sum.first_ts < tile->start && sum.end <= tile->start)
            continue;
        if (merges && sum.first_ts >= tile->start && dur < tile->bucket)
            lane_take_spans(&cursor, tile_bucket_start(tile, sum.first_ts) + tile->bucket, tile->bucket, &sum);
        add_span(tile, depth, &sum);
    }
}

static int64_t place_text(struct tile *tile, struct tile_text text)
{
    uint64_t kind = text.string == STRING_NONE ? (uintptr_t)text.word : text.is_numbered ? ~(uint64_t)text.string : 0;
    uint64_t which = text.string == STRING_NONE || text.is_numbered ? (uint64_t)text.number : text.string;
    uint32_t place = map_get(&tile->text_places, kind, which);
    if (place == MAP_MISSING) {
        place = (uint32_t)tile->texts.count;
        vector_push(&tile->texts, text);
        map_put(&tile->text_places, kind, which, place);
    }
    return place;
}

static struct tile_text plain_text(int64_t cell)
{
    return (struct tile_text){cell_string(cell)};
}

static struct tile_text process_text(const struct store *store, int64_t upid)
{
    const struct table *processes = &store->tables[TABLE_PROCESS];
    return (struct tile_text){cell_string(table_get(processes, PROCESS_NAME, (uint32_t)upid)), "pid",
                              table_get(processes, PROCESS_PID, (uint32_t)upid)};
}

static struct tile_text thread_text(const struct store *store, int64_t utid)
{
    const struct table *threads = &store->tables[TABLE_THREAD];
    if (!is_row_of(threads, utid))
        return plain_text(CELL_NULL);
    return (struct tile_text){cell_string(table_get(threads, THREAD_NAME, (uint32_t)utid)), "tid",
                              table_get(threads, THREAD_TID, (uint32_t)utid)};
}

/* The process or, where the trace does not show it, the thread. */
static struct tile_text owner_text(const struct store *store, int64_t upid, int64_t utid)
{
    if (upid == CELL_NULL && is_row_of(&store->tables[TABLE_THREAD], utid))
        upid = table_get(&store->tables[TABLE_THREAD], THREAD_UPID, (uint32_t)utid);
    return is_row_of(&store->tables[TABLE_PROCESS], upid) ? process_text(store, upid) : thread_text(store, utid);
}

/* Two processes of one name get a colour each. */
static struct tile_text numbered(struct tile_text text)
{
    text.is_numbered = text.number != CELL_NULL;
    return text;
}

/* The rows lie far apart, so the CPU is made to wait for many at once: for their blocks, and then for their cells. */
static void prefetch_cells(const struct tile *tile, const struct table *table, unsigned column)
{
    vector_each(span, &tile->spans) {
        if (span->id < table->packed_rows)
            __builtin_prefetch(table_block(table, column, (uint32_t)span->id));
    }
    vector_each(span, &tile->spans) {
        if (span->id < table->packed_rows) {
            const struct block *block = table_block(table, column, (uint32_t)span->id);
            __builtin_prefetch(block->codes + span->id % BLOCK_ROWS * block->bits / 8);
        }
    }
}

/* `name` holds the cell until it is placed. */
static void fetch_cells(struct tile *tile, enum table_id id, unsigned column)
{
    const struct table *table = store_table(tile->timeline->store, id);
    prefetch_cells(tile, table, column);
    vector_each(span, &tile->spans)
        span->name = table_get(table, column, (uint32_t)span->id);
}

static void name_plainly(struct tile *tile)
{
    vector_each(span, &tile->spans)
        span->name = span->hue = place_text(tile, plain_text(span->name));
}

static void name_jobs(struct tile *tile)
{
    struct store *store = tile->timeline->store;
    const struct table *jobs = store_table(store, TABLE_GPU_JOB);
    string_id inferred = string_pool_find(store->strings, STR("inferred"));
    vector_each(span, &tile->spans) {
        uint32_t job = (uint32_t)span->id;
        span->name = table_get(jobs, JOB_NAME, job);
        span->hue = table_get(jobs, JOB_UPID, job);
        span->flags |= inferred != STRING_NONE && table_get(jobs, JOB_TIMING, job) == inferred ? FLAG_INFERRED : 0;
    }
    vector_each(span, &tile->spans) {
        int64_t utid = span->hue == CELL_NULL ? table_get(jobs, JOB_UTID, (uint32_t)span->id) : CELL_NULL;
        struct tile_text owner = owner_text(store, span->hue, utid);
        span->hue = place_text(tile, numbered(owner));
        span->name = place_text(tile, cell_string(span->name) == STRING_NONE ? owner : plain_text(span->name));
    }
}

static void name_sched(struct tile *tile)
{
    fetch_cells(tile, TABLE_SCHED, SCHED_UTID);
    vector_each(span, &tile->spans) {
        span->hue = place_text(tile, numbered(owner_text(tile->timeline->store, CELL_NULL, span->name)));
        span->name = place_text(tile, thread_text(tile->timeline->store, span->name));
    }
}

static void name_vblanks(struct tile *tile)
{
    vector_each(span, &tile->spans)
        span->name = span->hue = place_text(tile, (struct tile_text){STRING_NONE, "vblank", CELL_NULL});
}

static void name_frames(struct tile *tile)
{
    fetch_cells(tile, TABLE_FRAME, FRAME_MISSED);
    vector_each(span, &tile->spans) {
        const char *word = span->name == 1 ? "Missed frame" : "Frame";
        span->hue = place_text(tile, (struct tile_text){STRING_NONE, word, CELL_NULL});
        span->name = place_text(tile, (struct tile_text){STRING_NONE, word, span->id});
    }
}

static void fetch_query_names(struct tile *tile)
{
    struct query_item item;
    vector_each(span, &tile->spans)
        span->name = query_tracks_find(tile->timeline->query_tracks, span->id, &item) ? item.row.name : STRING_NONE;
}

void tile_fill_spans(struct tile *tile, const struct row_lanes *lanes, enum item_table table)
{
    size_t count = tile_count_items(tile, lanes);
    vector_reserve(&tile->spans, min_u64(count, TILE_EXACT_ITEMS));
    for (size_t depth = 0; depth < lanes->count; depth++)
        add_lane(tile, &lanes->items[depth], (int64_t)depth, count > TILE_EXACT_ITEMS);

    if (table == ITEM_JOB) {
        name_jobs(tile);
    } else if (table == ITEM_SCHED) {
        name_sched(tile);
    } else if (table == ITEM_FRAME) {
        name_frames(tile);
    } else if (table == ITEM_VBLANK) {
        name_vblanks(tile);
    } else {
        if (table == ITEM_SLICE)
            fetch_cells(tile, TABLE_SLICE, SLICE_NAME);
        else if (table == ITEM_TRACK_STATE)
            fetch_cells(tile, TABLE_TRACK_STATE, TRACK_STATE_VALUE);
        else if (table == ITEM_THREAD_STATE)
            fetch_cells(tile, TABLE_THREAD_STATE, STATE_STATE);
        else
            fetch_query_names(tile);
        name_plainly(tile);
    }
}
