/* From a tile's key to the lanes that it shows. */
#include "timeline/tile.h"

#include "base/cleanup.h"
#include "timeline/query_tracks.h"

/* Lanes hold no time beyond such a tile, and its edges cannot overflow. */
enum { MAX_LEVEL = 52 };
#define MAX_START (2 * LANE_TIME_LIMIT)

struct request {
    struct tile tile;
    struct str uri;
    FILE *out;
};

static const struct row_lanes *lanes_of(const struct family *family, const struct timeline_row *row)
{
    static const struct row_lanes none;
    uint32_t place = row->source == ROW_VBLANKS ? map_get(&family->crtcs, row->machine, row->subject) : row->subject;
    return place < family->rows.count ? &family->rows.items[place] : &none;
}

/* Returns whether it is a tile of values. */
static bool fill_row(struct tile *tile, const struct timeline_row *row)
{
    static const enum item_table tables[] = {[ROW_JOBS] = ITEM_JOB,
                                             [ROW_VBLANKS] = ITEM_VBLANK,
                                             [ROW_SCHED] = ITEM_SCHED,
                                             [ROW_THREAD_STATES] = ITEM_THREAD_STATE,
                                             [ROW_SLICES] = ITEM_SLICE,
                                             [ROW_FRAMES] = ITEM_FRAME,
                                             [ROW_TRACK_STATES] = ITEM_TRACK_STATE};
    enum row_source source = row->source == ROW_ALL_GPUS_LOAD   ? ROW_GPU_LOAD
                             : row->source == ROW_ALL_CPUS_LOAD ? ROW_SCHED
                                                                : row->source;
    const struct family *family = summaries_family(tile->timeline->summaries, source);
    switch (row->source) {
    case ROW_ALL_GPUS_LOAD:
    case ROW_ALL_CPUS_LOAD:
    case ROW_ALL_SLICES_LOAD:
        tile_fill_load(tile, family->rows.items, family->rows.count);
        return true;
    case ROW_GPU_LOAD:
        tile_fill_load(tile, lanes_of(family, row), 1);
        return true;
    case ROW_QUEUE_DEPTH:
    case ROW_COUNTER:
        tile_fill_values(tile, lanes_of(family, row));
        return true;
    default:
        tile_fill_spans(tile, lanes_of(family, row), tables[source]);
        return false;
    }
}

static void fill_and_write(void *context)
{
    struct request *request = context;
    struct tile *tile = &request->tile;
    const struct timeline_row *row = timeline_row_by_uri(tile->timeline, request->uri);
    bool of_values = false;
    const struct row_lanes *lanes =
        row ? NULL : query_tracks_lanes(tile->timeline->query_tracks, request->uri, &of_values);
    if (row)
        of_values = fill_row(tile, row);
    else if (lanes && of_values)
        tile_fill_values(tile, lanes);
    else if (lanes)
        tile_fill_spans(tile, lanes, ITEM_QUERY);

    if (!row && !lanes)
        fputs("null", request->out);
    else if (of_values)
        tile_write_steps(tile, request->out);
    else
        tile_write_spans(tile, request->out);
}

static void free_buffers(void *context)
{
    struct request *request = context;
    vector_free(&request->tile.spans);
    vector_free(&request->tile.texts);
    map_free(&request->tile.text_places);
    vector_free(&request->tile.steps);
    vector_free(&request->tile.edges);
}

bool timeline_write_tile(struct timeline *timeline, struct tile_key key, FILE *out)
{
    int64_t length = key.level >= 0 && key.level <= MAX_LEVEL ? (int64_t)TILE_BUCKETS << key.level : 0;
    if (length == 0 || key.index > MAX_START / length || key.index < -MAX_START / length) {
        fputs("null", out);
        return true;
    }
    int64_t start = key.index * length;
    struct request request = {{timeline, start, start + length, length / TILE_BUCKETS, true}, key.uri, out};
    with_cleanup(fill_and_write, free_buffers, &request);
    return request.tile.exact || key.level == 0;
}
