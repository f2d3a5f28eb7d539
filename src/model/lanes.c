#include "model/lanes.h"

/* A group is known by its first lane. */
static uint32_t group_of(struct lanes *lanes, const struct track_key *group)
{
    uint32_t track = tracks_get(lanes->tracks, group), first = map_get(&lanes->groups, track, 0);
    if (first == MAP_MISSING) {
        first = (uint32_t)lanes->lanes.count;
        vector_push(&lanes->lanes, {.track = track, .next_free = NO_LANE, .first_free = first, .lane_count = 1});
        map_put(&lanes->groups, track, 0, first);
    }
    return first;
}

static uint32_t free_lane(struct lanes *lanes, uint32_t first, const struct track_key *group)
{
    if (lanes->lanes.items[first].first_free == NO_LANE) {
        struct track_key key = *group;
        key.detail = lanes->lanes.items[first].lane_count++;
        vector_push(&lanes->lanes, {.track = tracks_get(lanes->tracks, &key), .next_free = NO_LANE});
        lanes->lanes.items[first].first_free = (uint32_t)lanes->lanes.count - 1;
    }
    return lanes->lanes.items[first].first_free;
}

uint32_t lanes_begin(struct lanes *lanes, const struct track_key *group, int64_t cookie)
{
    uint32_t first = group_of(lanes, group), lane = map_get(&lanes->open, first, (uint64_t)cookie);
    if (lane == MAP_MISSING) {
        lane = free_lane(lanes, first, group);
        lanes->lanes.items[first].first_free = lanes->lanes.items[lane].next_free;
        map_put(&lanes->open, first, (uint64_t)cookie, lane);
    }
    lanes->lanes.items[lane].depth++;
    return lanes->lanes.items[lane].track;
}

uint32_t lanes_end(struct lanes *lanes, const struct track_key *group, int64_t cookie)
{
    uint32_t first = group_of(lanes, group), lane = map_get(&lanes->open, first, (uint64_t)cookie);
    if (lane == MAP_MISSING)
        return NO_LANE;
    struct lane *all = lanes->lanes.items;
    if (--all[lane].depth == 0) {
        map_remove(&lanes->open, first, (uint64_t)cookie);
        all[lane].next_free = all[first].first_free;
        all[first].first_free = lane;
    }
    return all[lane].track;
}

bool lanes_is_open(struct lanes *lanes, const struct track_key *group, int64_t cookie)
{
    return map_get(&lanes->open, group_of(lanes, group), (uint64_t)cookie) != MAP_MISSING;
}

uint32_t lanes_free_track(struct lanes *lanes, const struct track_key *group)
{
    uint32_t lane = free_lane(lanes, group_of(lanes, group), group);
    return lanes->lanes.items[lane].track;
}

void lanes_free(struct lanes *lanes)
{
    vector_free(&lanes->lanes);
    map_free(&lanes->groups);
    map_free(&lanes->open);
}
