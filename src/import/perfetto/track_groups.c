#include "import/perfetto/track_groups.h"

#include "model/tracks.h"

#define NO_FREE_LANE UINT32_MAX

struct group_mark {
    int64_t ts;
    uint64_t member;
    uint32_t track, order;
    slice_handle mark;
    int step;
};

struct group_lane {
    uint32_t track, depth, next_free;
};

void track_groups_add(struct track_groups *groups, uint32_t track, uint64_t member, int64_t ts, int step,
                      slice_handle mark)
{
    vector_push(&groups->marks, {ts, member, track, (uint32_t)groups->marks.count, mark, step});
}

static int compare_marks(const void *left, const void *right)
{
    const struct group_mark *a = left, *b = right;
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->order, b->order);
}

/* The first lanes have details from 0 up, so those below 0 are free. */
static uint32_t copy_track(struct machine *machine, uint32_t first)
{
    struct table *table = &machine->store->tables[TABLE_TRACK];
    struct track_key key = machine->tracks->keys.items[first];
    key.detail = -(int64_t)table->row_count;
    uint32_t track = tracks_get(machine->tracks, &key);
    table_set(table, TRACK_PARENT_ID, track, table_get(table, TRACK_PARENT_ID, first));
    table_set(table, TRACK_SOURCE_ARG_SET_ID, track, table_get(table, TRACK_SOURCE_ARG_SET_ID, first));
    return track;
}

static void place_mark(struct track_groups *groups, struct machine *machine, const struct group_mark *mark,
                       uint32_t *first_free)
{
    uint32_t at = map_get(&groups->lane_by_member, mark->track, mark->member);
    if (at == MAP_MISSING) {
        if (*first_free == NO_FREE_LANE) {
            *first_free = (uint32_t)groups->lanes.count;
            vector_push(&groups->lanes,
                        {*first_free ? copy_track(machine, mark->track) : mark->track, 0, NO_FREE_LANE});
        }
        at = *first_free;
    }
    struct group_lane *lane = &groups->lanes.items[at];
    if (mark->step > 0 && lane->depth++ == 0) {
        *first_free = lane->next_free;
        map_put(&groups->lane_by_member, mark->track, mark->member, at);
    } else if (mark->step < 0 && lane->depth > 0 && --lane->depth == 0) {
        map_remove(&groups->lane_by_member, mark->track, mark->member);
        lane->next_free = *first_free;
        *first_free = at;
    }
    if (at > 0 && mark->mark != NO_MARK)
        slices_move(machine->slices, mark->mark, lane->track);
}

void track_groups_finish(struct track_groups *groups, struct machine *machine)
{
    vector_sort(&groups->marks, compare_marks);
    uint32_t first_free = NO_FREE_LANE;
    vector_each(mark, &groups->marks) {
        if (mark > groups->marks.items && mark[-1].track != mark->track) {
            groups->lanes.count = 0;
            first_free = NO_FREE_LANE;
        }
        place_mark(groups, machine, mark, &first_free);
    }
}

void track_groups_free(struct track_groups *groups)
{
    vector_free(&groups->marks);
    vector_free(&groups->lanes);
    map_free(&groups->lane_by_member);
}
