/*
 * Tracks that a program wants shown as one: siblings with one name, or asynchronous events with one scope. A member
 * takes one of the group's lanes while it has a slice open. That needs the order of time, so the marks go on the
 * first lane as they come, and move at the end.
 */
#pragma once

#include "base/map.h"
#include "model/machine.h"
#include "model/slices.h"

#define NO_MARK UINT32_MAX

/* All zeros is empty. */
struct track_groups {
    VECTOR(struct group_mark) marks;
    VECTOR(struct group_lane) lanes;
    struct map lane_by_member;
};

/* A group is known by its first lane's track. `step` is 1 for a beginning, -1 for an end, and 0 for a point. */
void track_groups_add(struct track_groups *groups, uint32_t track, uint64_t member, int64_t ts, int step,
                      slice_handle mark);

void track_groups_finish(struct track_groups *groups, struct machine *machine);
void track_groups_free(struct track_groups *groups);
