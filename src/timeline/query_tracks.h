/* Tracks made of a query's rows. One never changes once it is listed, and lasts as long as the timeline. */
#pragma once

#include "timeline/lane.h"
#include "timeline/rows.h"
#include "timeline/timeline.h"

struct query_tracks *query_tracks_new(void);
void query_tracks_free(struct query_tracks *tracks);

/* An ITEM_QUERY. Its texts live as long as the timeline. */
struct query_item {
    const char *uri, *track_name;
    struct query_row row; /* as it was given */
    uint32_t depth;
    bool of_values;
};

/* False if there is none. */
bool query_tracks_find(struct query_tracks *tracks, int64_t id, struct query_item *item);

/* NULL if no track has that URI. */
const struct row_lanes *query_tracks_lanes(struct query_tracks *tracks, struct str uri, bool *of_values);
