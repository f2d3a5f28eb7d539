/* Calls that present a frame. The frame lasts from the return of one to the return of the thread's next. */
#include "analysis/frames/finder.h"

/* Before Android 12 the queue lives in SurfaceFlinger, whose binder threads log every app's queueBuffer again. */
static bool is_binder_thread(struct store *store, int64_t utid)
{
    struct str name = store_text(store, table_get(store_table(store, TABLE_THREAD), THREAD_NAME, (uint32_t)utid));
    return str_starts_with(name, STR("Binder")) || str_starts_with(name, STR("binder"));
}

static void mark_returns(struct frame_finder *finder, enum slice_role role, enum frame_rank rank)
{
    struct map outermost = {0}; /* by thread, its latest call: layers repeat a call inside itself */
    for (size_t i = 0; i < finder->slices[role].count; i++) {
        const struct found_slice *call = &finder->slices[role].items[i];
        int64_t utid = call->owner.utid;
        if (call->end_ts == CELL_NULL ||
            (role == ROLE_QUEUE_BUFFER && (utid == CELL_NULL || is_binder_thread(finder->store, utid))))
            continue;
        int64_t series = thread_key(call->owner);
        uint32_t outer = map_get(&outermost, (uint64_t)series, 0);
        if (outer != MAP_MISSING && call->end_ts <= finder->slices[role].items[outer].end_ts)
            continue;
        map_put(&outermost, (uint64_t)series, 0, (uint32_t)i);
        vector_push(&finder->marks, {call->owner, call->end_ts, call->id, series, call->name, rank});
    }
    map_free(&outermost);
}

void presents_find_marks(struct frame_finder *finder)
{
    mark_returns(finder, ROLE_PRESENT, RANK_PRESENT);
    mark_returns(finder, ROLE_QUEUE_BUFFER, RANK_QUEUE_BUFFER);
}
