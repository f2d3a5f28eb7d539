/* A tile in the making, and the three kinds of them. */
#pragma once

#include "timeline/families.h"
#include "timeline/timeline.h"

/* A tile with no more items than this shows each of them. */
enum { TILE_EXACT_ITEMS = 1000 };

struct tile_span {
    int64_t ts, dur, depth, id, name, hue, flags, count, busy;
};

struct tile_step {
    int64_t ts, id;
    double value, min, max;
};

struct tile_edge {
    int64_t ts, change;
};

/* A text of the trace or else, for what has no name, a word and a number. */
struct tile_text {
    string_id string;
    const char *word;
    int64_t number;
    bool is_numbered; /* the number follows the text too */
};

/* Its buffers are freed by whoever guards the work. */
struct tile {
    const struct timeline *timeline;
    int64_t start, end, bucket;
    bool exact;

    VECTOR(struct tile_span) spans;
    VECTOR(struct tile_text) texts;
    struct map text_places;
    VECTOR(struct tile_step) steps;
    double least, most;
    VECTOR(struct tile_edge) edges;
};

/* How many items begin in the tile. */
static inline size_t tile_count_items(const struct tile *tile, const struct row_lanes *lanes)
{
    struct lane_cursor cursor;
    size_t count = 0;
    vector_each(lane, lanes)
        count += lane_seek(&cursor, lane, tile->end) - lane_seek(&cursor, lane, tile->start);
    return count;
}

/* The start of the bucket that holds a time in the tile. */
static inline int64_t tile_bucket_start(const struct tile *tile, int64_t ts)
{
    return ts & -tile->bucket;
}

void tile_fill_spans(struct tile *tile, const struct row_lanes *lanes, enum item_table table);
void tile_fill_values(struct tile *tile, const struct row_lanes *lanes);

/* The mean share of time in a span, over those of the rows that have a lane. */
void tile_fill_load(struct tile *tile, const struct row_lanes *rows, size_t row_count);

void tile_write_spans(const struct tile *tile, FILE *out);
void tile_write_steps(const struct tile *tile, FILE *out);
