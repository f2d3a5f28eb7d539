#include "timeline/query_tracks.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/sort.h"

/* An item's id is its place among the rows of all the tracks. */
struct query_track {
    struct query_track *older;
    char uri[32], *name;
    bool of_values;
    uint32_t first_id, count;
    struct query_row *rows;
    uint8_t *depths;
    struct row_lanes lanes;
};

struct query_tracks {
    pthread_mutex_t adding;
    struct query_track *_Atomic newest;
    uint32_t count;
};

struct query_tracks *query_tracks_new(void)
{
    struct query_tracks *tracks = NEW(struct query_tracks);
    pthread_mutex_init(&tracks->adding, NULL);
    return tracks;
}

static void free_track(struct query_track *track)
{
    if (!track)
        return;
    row_lanes_free(&track->lanes);
    free(track->depths);
    free(track->rows);
    free(track->name);
    free(track);
}

void query_tracks_free(struct query_tracks *tracks)
{
    if (!tracks)
        return;
    for (struct query_track *track = tracks->newest, *older; track; track = older) {
        older = track->older;
        free_track(track);
    }
    pthread_mutex_destroy(&tracks->adding);
    free(tracks);
}

bool query_tracks_find(struct query_tracks *tracks, int64_t id, struct query_item *item)
{
    for (const struct query_track *track = tracks->newest; track; track = track->older) {
        uint64_t row = (uint64_t)id - track->first_id;
        if (row < track->count) {
            *item =
                (struct query_item){track->uri, track->name, track->rows[row], track->depths[row], track->of_values};
            return true;
        }
    }
    return false;
}

const struct row_lanes *query_tracks_lanes(struct query_tracks *tracks, struct str uri, bool *of_values)
{
    for (const struct query_track *track = tracks->newest; track; track = track->older) {
        if (str_equal(uri, str_from(track->uri))) {
            *of_values = track->of_values;
            return &track->lanes;
        }
    }
    return NULL;
}

struct addition {
    const struct timeline *timeline;
    struct str name;
    const struct query_row *rows;
    size_t count;
    bool of_values;

    struct query_track *track;
    int64_t *times;
    uint32_t *order;
};

static void fill_lanes(struct addition *addition)
{
    struct query_track *track = addition->track;
    const struct timeline *timeline = addition->timeline;
    addition->times = NEW_ARRAY(int64_t, track->count + 1);
    for (uint32_t row = 0; row < track->count; row++)
        addition->times[row] = lane_time(track->rows[row].ts, timeline->origin);
    addition->order = sort_indexes(addition->times, track->count);
    for (uint32_t i = 0; i < track->count; i++) {
        uint32_t row = addition->order[i], id = track->first_id + row;
        int64_t ts = addition->times[row], dur = track->rows[row].dur;
        int64_t end = dur >= 0 ? lane_end(ts, dur) : max_i64(lane_time(timeline->duration, 0), ts);
        if (track->of_values)
            lane_add_step(row_lanes_at(&track->lanes, 0), ts, cell_from_real(track->rows[row].value), id);
        else
            track->depths[row] = row_lanes_stack(&track->lanes, ts, end, id, dur < 0);
    }
    row_lanes_finish(&track->lanes);
}

static bool add(void *context, struct error *error)
{
    struct addition *addition = context;
    struct query_tracks *tracks = addition->timeline->query_tracks;
    struct query_track *older = tracks->newest;
    uint32_t first_id = older ? older->first_id + older->count : 0;
    if (addition->count >= LANE_NO_ID - first_id)
        return error_set(error, "the tracks made from queries have too many rows");

    struct query_track *track = addition->track = NEW(struct query_track);
    *track = (struct query_track){older, .of_values = addition->of_values, first_id, (uint32_t)addition->count};
    snprintf(track->uri, sizeof(track->uri), "/query_%" PRIu32, tracks->count);
    track->name = memory_copy_text(addition->name);
    track->depths = NEW_ARRAY(uint8_t, track->count + 1);
    track->rows = NEW_ARRAY(struct query_row, track->count + 1);
    for (uint32_t row = 0; row < track->count; row++)
        track->rows[row] = addition->rows[row];
    fill_lanes(addition);
    tracks->count++;
    tracks->newest = track;
    return true;
}

void timeline_add_query_track(struct timeline *timeline, struct str name, const struct query_row *rows, size_t count,
                              bool of_values, FILE *out)
{
    struct addition addition = {timeline, name, rows, count, of_values};
    struct error error;
    pthread_mutex_lock(&timeline->query_tracks->adding);
    bool added = error_guard(add, &addition, &error);
    pthread_mutex_unlock(&timeline->query_tracks->adding);
    free(addition.times);
    free(addition.order);
    if (!added) {
        free_track(addition.track);
        error_raise("%s", error.message);
    }
    fprintf(out, "{\"uri\":\"%s\",\"name\":", addition.track->uri);
    escape_json(out, name);
    fprintf(out, ",\"kind\":\"%s\",\"machine\":0,\"depth\":%" PRIu64 ",\"table\":\"query\"}",
            of_values ? "counter" : "slices", max_u64(addition.track->lanes.count, 1));
}
