/*
 * Android's frame timeline. An app's frame ends when its buffer is ready, and its expected slice at the deadline.
 * A display frame ends when it is presented, but its expected slice may end with SurfaceFlinger's own work.
 */
#include "analysis/frames/finder.h"
#include "analysis/scan.h"

enum { LAYER, SURFACE_TOKEN, JANK_TYPE, PRESENT_TYPE, ON_TIME, KEY_COUNT };
static const char *const keys[KEY_COUNT] = {"Layer name", "Surface frame token", "Jank type", "Present type",
                                            "On time finish"};

/* The slices of one role, by process and by the vsync token that ends their names. */
struct by_token {
    struct map map;
    enum slice_role role;
};

static struct by_token index_tokens(struct frame_finder *finder, enum slice_role role)
{
    struct by_token index = {.role = role};
    for (size_t i = finder->slices[role].count; i-- > 0;) {
        const struct found_slice *slice = &finder->slices[role].items[i];
        int64_t token = trailing_number(store_text(finder->store, slice->name));
        if (token != CELL_NULL)
            map_put(&index.map, (uint64_t)slice->owner.upid, (uint64_t)token, (uint32_t)i);
    }
    return index;
}

static const struct found_slice *partner(struct frame_finder *finder, const struct by_token *index,
                                         const struct found_slice *actual)
{
    int64_t token = trailing_number(store_text(finder->store, actual->name));
    uint32_t at = map_get(&index->map, (uint64_t)actual->owner.upid, (uint64_t)token);
    return at == MAP_MISSING ? NULL : &finder->slices[index->role].items[at];
}

/*
 * SurfaceFlinger moves a stuffed frame's deadline to one refresh after the last latch. The trace holds only the
 * verdict on that deadline, not the deadline.
 */
static int64_t judge(const struct found_frame *frame, struct str present, bool is_on_time)
{
    if (frame->deadline_ts == CELL_NULL || frame->end_ts == CELL_NULL)
        return CELL_NULL;
    if (str_equal(present, STR("Dropped Frame")))
        return 1;
    if (frame->end_ts <= frame->deadline_ts)
        return 0;
    if (!frame->is_display)
        return !(frame->is_stuffed && is_on_time);
    return str_equal(present, STR("Late Present")) || (!is_on_time && !str_equal(present, STR("On-time Present")));
}

static struct found_frame *add_frame(struct frame_finder *finder, const struct found_slice *actual,
                                     const struct found_slice *expected)
{
    struct store *store = finder->store;
    int64_t cells[KEY_COUNT];
    read_cells(finder, table_get(store_table(store, TABLE_SLICE), SLICE_ARG_SET_ID, actual->id), keys, KEY_COUNT,
               cells);
    struct found_frame *frame = frame_add(finder, RANK_TIMELINE, actual->owner, actual->ts, actual->end_ts);
    frame->slice = actual->id;
    frame->is_display = cells[SURFACE_TOKEN] == CELL_NULL;
    frame->name = frame->is_display ? store_intern(store, "display") : cell_text(finder, cells[LAYER]);
    frame->jank_type = cell_text(finder, cells[JANK_TYPE]);
    const char *jank = store_text(store, frame->jank_type).data;
    frame->is_stuffed = strstr(jank, frame->is_display ? "SurfaceFlinger Stuffing" : "Buffer Stuffing") != NULL;
    if (expected) {
        frame->expected_ts = expected->ts;
        frame->deadline_ts = expected->end_ts;
    }
    frame->missed = judge(frame, store_text(store, cell_text(finder, cells[PRESENT_TYPE])), cells[ON_TIME] == 1);
    return frame;
}

/* By process: its main thread under key 0, and under key 1 its first RenderThread, whose name later ones inherit. */
static struct map index_usual_threads(struct store *store)
{
    const struct table *threads = store_table(store, TABLE_THREAD), *processes = store_table(store, TABLE_PROCESS);
    struct map usual = {0};
    for (uint32_t utid = 0; utid < threads->row_count; utid++) {
        int64_t upid = table_get(threads, THREAD_UPID, utid), tid = table_get(threads, THREAD_TID, utid);
        if (!is_row_of(processes, upid) || store_is_idle(store, utid))
            continue;
        if (tid == table_get(processes, PROCESS_PID, (uint32_t)upid)) {
            map_put(&usual, (uint64_t)upid, 0, utid);
        } else if (str_equal(store_text(store, table_get(threads, THREAD_NAME, utid)), STR("RenderThread"))) {
            uint32_t known = map_get(&usual, (uint64_t)upid, 1);
            if (known == MAP_MISSING || tid < table_get(threads, THREAD_TID, known))
                map_put(&usual, (uint64_t)upid, 1, utid);
        }
    }
    return usual;
}

static void assume_threads(const struct map *usual, struct found_frame *frame)
{
    uint32_t main = map_get(usual, (uint64_t)frame->owner.upid, 0);
    uint32_t render = map_get(usual, (uint64_t)frame->owner.upid, 1);
    if (main == MAP_MISSING)
        return;
    frame->owner.utid = main;
    if (render != MAP_MISSING && !frame->is_display)
        frame->render_utid = render;
}

void timeline_find_frames(struct frame_finder *finder)
{
    if (finder->slices[ROLE_ACTUAL].count == 0)
        return;
    struct by_token expected = index_tokens(finder, ROLE_EXPECTED), do_frames = index_tokens(finder, ROLE_DO_FRAME);
    struct by_token draws = index_tokens(finder, ROLE_DRAW_FRAME), commits = index_tokens(finder, ROLE_COMMIT);
    struct map usual = index_usual_threads(finder->store);
    vector_each(actual, &finder->slices[ROLE_ACTUAL]) {
        struct found_frame *frame = add_frame(finder, actual, partner(finder, &expected, actual));
        const struct found_slice *start = partner(finder, frame->is_display ? &commits : &do_frames, actual);
        const struct found_slice *draw = partner(finder, &draws, actual);
        if (start || draw)
            frame->owner.utid = (start ? start : draw)->owner.utid;
        else
            assume_threads(&usual, frame);
        if (draw && draw->owner.utid != frame->owner.utid)
            frame->render_utid = draw->owner.utid;
        if (draw)
            frame->jobs_from = draw->ts; /* Until then the render thread may still be busy with the last frame. */
    }
    map_free(&usual);
    map_free(&expected.map);
    map_free(&do_frames.map);
    map_free(&draws.map);
    map_free(&commits.map);
}
