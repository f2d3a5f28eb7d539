#include "analysis/frames/frames.h"

#include "analysis/frames/finder.h"
#include "base/cleanup.h"

static const char *const source_names[RANK_COUNT] = {
    [RANK_MARKER] = FRAME_SOURCE_MARKER,
    [RANK_TIMELINE] = FRAME_SOURCE_TIMELINE,
    [RANK_CHOREOGRAPHER] = FRAME_SOURCE_CHOREOGRAPHER,
    [RANK_STEP] = FRAME_SOURCE_STEP,
    [RANK_PRESENT] = FRAME_SOURCE_PRESENT,
    [RANK_GPUVIS] = FRAME_SOURCE_GPUVIS,
    [RANK_FRAME_SLICE] = FRAME_SOURCE_SLICE,
    [RANK_QUEUE_BUFFER] = FRAME_SOURCE_PRESENT,
    [RANK_KGSL] = FRAME_SOURCE_KGSL,
    [RANK_FLIP] = FRAME_SOURCE_FLIP,
};

static void write_frames(const struct frame_finder *finder, struct table *table)
{
    string_id sources[RANK_COUNT];
    for (int rank = 0; rank < RANK_COUNT; rank++)
        sources[rank] = store_intern(finder->store, source_names[rank]);
    vector_each(frame, &finder->frames) {
        int64_t dur;
        if (frame->end_ts == CELL_NULL || __builtin_sub_overflow(frame->end_ts, frame->ts, &dur))
            dur = -1;
        struct row row = table_append(table);
        row_set(row, FRAME_UPID, frame->owner.upid);
        row_set(row, FRAME_NAME, frame->name);
        row_set(row, FRAME_SOURCE, sources[frame->rank]);
        row_set(row, FRAME_TS, frame->ts);
        row_set(row, FRAME_DUR, dur);
        row_set(row, FRAME_EXPECTED_TS, frame->expected_ts);
        row_set(row, FRAME_DEADLINE_TS, frame->deadline_ts);
        row_set(row, FRAME_MISSED, frame->missed);
        row_set(row, FRAME_JANK_TYPE, frame->jank_type);
        row_set(row, FRAME_IS_DISPLAY, frame->is_display);
        row_set(row, FRAME_IS_STUFFED, frame->is_stuffed);
        row_set(row, FRAME_UTID, frame->owner.utid);
        row_set(row, FRAME_RENDER_UTID, frame->render_utid);
        row_set(row, FRAME_SLICE_ID, frame->slice);
        row_set(row, FRAME_MACHINE_ID, frame->owner.machine);
    }
}

static void release_finder(void *context)
{
    struct frame_finder *finder = context;
    arg_reader_free(&finder->args);
    for (int role = 0; role < ROLE_COUNT; role++)
        vector_free(&finder->slices[role]);
    vector_free(&finder->breaks);
    vector_free(&finder->marks);
    vector_free(&finder->frames);
}

/* The jobs are linked in the same go, since a frame's end may depend on them. */
static void find_frames(void *context)
{
    struct frame_finder *finder = context;
    struct store *store = finder->store;
    slices_find(finder);
    timeline_find_frames(finder);
    choreographer_find_frames(finder);
    steps_find_frames(finder);
    presents_find_marks(finder);
    markers_find_marks(finder);
    kgsl_find_marks(finder);
    marks_pair(finder);
    flips_find_frames(finder);
    frames_choose(finder);

    table_clear(&store->tables[TABLE_FRAME_JOB]);
    frames_link_jobs(finder, &store->tables[TABLE_FRAME_JOB]);
    write_frames(finder, &store->tables[TABLE_FRAME]);
}

static void derive_frames(struct store *store, struct table *table)
{
    (void)table;
    with_cleanup(find_frames, release_finder, &(struct frame_finder){store, .args = {.store = store}});
    store_derive_later(store, TABLE_FRAME_JOB, NULL);
}

static void derive_frame_jobs(struct store *store, struct table *table)
{
    (void)table;
    store_table(store, TABLE_FRAME);
}

void frames_derive_later(struct store *store)
{
    store_derive_later(store, TABLE_FRAME, derive_frames);
    store_derive_later(store, TABLE_FRAME_JOB, derive_frame_jobs);
}

bool frames_have_marker(struct store *store)
{
    const struct table *frames = store_table(store, TABLE_FRAME);
    string_id source = store_intern(store, FRAME_SOURCE_MARKER);
    for (uint32_t row = 0; row < frames->row_count; row++) {
        if (table_get(frames, FRAME_SOURCE, row) == source)
            return true;
    }
    return false;
}
