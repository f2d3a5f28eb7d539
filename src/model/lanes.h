/*
 * Asynchronous slices of one name may overlap without nesting. Each therefore takes a lane, which is a track of its
 * own, and gives it back when it ends.
 */
#pragma once

#include "model/tracks.h"

#define NO_LANE UINT32_MAX

struct lane {
    uint32_t track;
    uint32_t depth;                  /* slices open on it */
    uint32_t next_free;              /* of its group */
    uint32_t first_free, lane_count; /* in a group's first lane only */
};

/* Start with {.tracks = tracks}. Calls come in the order of time. */
struct lanes {
    struct tracks *tracks;
    VECTOR(struct lane) lanes;
    struct map groups, open;
};

/* `group` is a track's key without its detail. Slices with one cookie share a lane, and nest. Returns the track. */
uint32_t lanes_begin(struct lanes *lanes, const struct track_key *group, int64_t cookie);

/* Returns NO_LANE if no slice with this cookie is open. */
uint32_t lanes_end(struct lanes *lanes, const struct track_key *group, int64_t cookie);

bool lanes_is_open(struct lanes *lanes, const struct track_key *group, int64_t cookie);

/* A track with nothing open on it, for an instant. */
uint32_t lanes_free_track(struct lanes *lanes, const struct track_key *group);

void lanes_free(struct lanes *lanes);
