/* What tiles are made from: each row's items in the order of time, with sums over them. Any thread may ask. */
#pragma once

#include "timeline/rows.h"
#include "timeline/timeline.h"

/*
 * Starts a thread that sums up scheduling and counters; the rest waits until asked. The timeline's `store`, `origin`
 * and `duration` must be set. Freeing takes NULL.
 */
struct summaries *summaries_new(const struct timeline *timeline);
void summaries_free(struct summaries *summaries);
struct query_tracks *query_tracks_new(void);
void query_tracks_free(struct query_tracks *tracks);

/* ROW_JOBS and ROW_FRAMES stack what overlaps. At least 1. */
uint32_t summaries_row_depth(struct summaries *summaries, enum row_source source, uint32_t subject);

/* The depth of a frame, or of a job's first run; 0 if it has none. */
uint32_t summaries_item_depth(struct summaries *summaries, enum row_source source, uint32_t id);

/* An ITEM_QUERY. Its texts live as long as the timeline. */
struct query_item {
    const char *uri, *track_name;
    struct query_row row; /* as it was given */
    uint32_t depth;
    bool of_values;
};

/* False if there is none. */
bool query_tracks_find(struct query_tracks *tracks, int64_t id, struct query_item *item);
