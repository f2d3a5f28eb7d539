/* Android without a frame timeline: Choreographer#doFrame, and each DrawFrame that begins inside it. */
#include "analysis/frames/finder.h"

struct pairing {
    struct frame_finder *finder;
    struct map latest; /* by process, its latest frame */
    string_id name;
};

static void begin_frame(struct pairing *pairing, const struct found_slice *slice)
{
    struct frame_finder *finder = pairing->finder;
    map_put(&pairing->latest, (uint64_t)owner_key(slice->owner), 0, (uint32_t)finder->frames.count);
    struct found_frame *frame = frame_add(finder, RANK_CHOREOGRAPHER, slice->owner, slice->ts, slice->end_ts);
    frame->name = pairing->name;
    frame->slice = slice->id;
}

/* The UI thread waits in doFrame while the render thread takes the frame over, so DrawFrame begins inside it. */
static void add_draw(struct pairing *pairing, const struct found_slice *draw)
{
    struct frame_finder *finder = pairing->finder;
    uint32_t at = map_get(&pairing->latest, (uint64_t)owner_key(draw->owner), 0);
    if (at == MAP_MISSING)
        return;
    struct found_frame *frame = &finder->frames.items[at];
    int64_t do_frame_dur = table_get(store_table(finder->store, TABLE_SLICE), SLICE_DUR, (uint32_t)frame->slice);
    if (frame->end_ts == CELL_NULL || draw->ts > frame->ts + do_frame_dur)
        return;
    if (frame->render_utid == CELL_NULL && draw->owner.utid != frame->owner.utid) {
        frame->render_utid = draw->owner.utid;
        frame->jobs_from = draw->ts;
    }
    frame->end_ts = draw->end_ts == CELL_NULL ? CELL_NULL : max_i64(frame->end_ts, draw->end_ts);
    frame->jobs_to = max_i64(frame->jobs_to, frame->end_ts);
}

static void drop_broken(struct frame_finder *finder, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < finder->frames.count; i++) {
        const struct found_frame *frame = &finder->frames.items[i];
        if (frame->end_ts == CELL_NULL || !breaks_between(finder, frame->owner.machine, frame->ts, frame->end_ts))
            finder->frames.items[kept++] = *frame;
    }
    finder->frames.count = kept;
}

void choreographer_find_frames(struct frame_finder *finder)
{
    struct pairing pairing = {finder, .name = store_intern(finder->store, "Choreographer#doFrame")};
    size_t first = finder->frames.count, next_draw = 0, draw_count = finder->slices[ROLE_DRAW_FRAME].count;
    const struct found_slice *draws = finder->slices[ROLE_DRAW_FRAME].items;
    vector_each(slice, &finder->slices[ROLE_DO_FRAME]) {
        for (; next_draw < draw_count && draws[next_draw].ts < slice->ts; next_draw++)
            add_draw(&pairing, &draws[next_draw]);
        begin_frame(&pairing, slice);
    }
    for (; next_draw < draw_count; next_draw++)
        add_draw(&pairing, &draws[next_draw]);
    drop_broken(finder, first);
    map_free(&pairing.latest);
}
