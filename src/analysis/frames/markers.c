/* Markers that begin frames: the one that the user names, and those of programs that were written for GPUVis. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/frames/finder.h"
#include "analysis/scan.h"
#include "event/kernel_event.h"

struct text_search {
    struct str wanted;
    bool is_found;
};

static void mark_slice(struct frame_finder *finder, const struct found_slice *slice, string_id name,
                       enum frame_rank rank)
{
    vector_push(&finder->marks, {slice->owner, slice->ts, slice->id, owner_key(slice->owner), name, rank});
}

static void mark_frame_slices(struct frame_finder *finder)
{
    struct store *store = finder->store;
    const struct table *slices = store_table(store, TABLE_SLICE);
    vector_each(slice, &finder->slices[ROLE_FRAME]) {
        if (str_equal(store_text(store, table_get(slices, SLICE_CATEGORY, slice->id)), STR("gpuvis")))
            mark_slice(finder, slice, slice->name, RANK_GPUVIS);
        else if (slice->owner.utid != CELL_NULL)
            mark_slice(finder, slice, slice->name, RANK_FRAME_SLICE);
    }
}

static void mark_event(struct frame_finder *finder, uint32_t row, string_id name, enum frame_rank rank)
{
    const struct table *events = store_table(finder->store, TABLE_FTRACE_EVENT);
    struct frame_owner owner = owner_of_thread(finder, table_get(events, FTRACE_UTID, row));
    int64_t series = rank == RANK_PRESENT ? thread_key(owner) : owner_key(owner);
    vector_push(&finder->marks, {owner, table_get(events, FTRACE_TS, row), CELL_NULL, series, name, rank});
}

static void mark_known_texts(struct frame_finder *finder)
{
    struct scan scan = {store_table(finder->store, TABLE_PLAIN_MARKER), 1, {PLAIN_MARKER_FRAME_NAME}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            string_id name = cell_string(scan.cells[0][i]);
            if (name != STRING_NONE)
                mark_event(finder, (uint32_t)table_get(scan.table, PLAIN_MARKER_EVENT_ID, scan.first + i), name,
                           role_of_name(store_text(finder->store, name)) == ROLE_FRAME ? RANK_GPUVIS : RANK_PRESENT);
        }
    }
}

static bool look_at_text(void *context, const struct arg *arg)
{
    struct text_search *search = context;
    if (arg->type != ARG_STRING || !str_equal(arg->key, STR("buf")))
        return true;
    struct str text = arg->text;
    while (text.size && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    search->is_found = is_numbered(text, search->wanted);
    return false;
}

static void mark_texts(struct frame_finder *finder, string_id name)
{
    const struct table *events = store_table(finder->store, TABLE_FTRACE_EVENT);
    string_id print = string_pool_find(finder->store->strings, STR("print"));
    for (uint32_t first = 0; print != STRING_NONE && first < events->row_count; first += BLOCK_ROWS) {
        uint32_t rows[BLOCK_ROWS], count = find_rows(events, FTRACE_NAME, first, events->row_count, print, rows);
        for (uint32_t i = 0; i < count; i++) {
            struct text_search search = {store_text(finder->store, name)};
            args_visit(&finder->args, table_get(events, FTRACE_ARG_SET_ID, rows[i]),
                       (struct arg_visitor){look_at_text, &search, STR("buf")});
            if (search.is_found)
                mark_event(finder, rows[i], name, RANK_MARKER);
        }
    }
}

/* An event that interrupts log belongs to no thread, and one that names a CRTC is a series for each. */
static void share_out_events(struct frame_finder *finder, size_t first, bool is_from_interrupts)
{
    static const char *const keys[] = {"crtc"};
    const struct table *events = store_table(finder->store, TABLE_FTRACE_EVENT);
    for (size_t i = first; i < finder->marks.count; i++) {
        struct frame_mark *mark = &finder->marks.items[i];
        int64_t crtc;
        read_cells(finder, table_get(events, FTRACE_ARG_SET_ID, (uint32_t)mark->series), keys, 1, &crtc);
        if (is_from_interrupts || crtc != CELL_NULL)
            mark->owner.upid = mark->owner.utid = CELL_NULL;
        mark->series = crtc == CELL_NULL ? owner_key(mark->owner) : crtc;
        if (crtc != CELL_NULL) {
            char name[160];
            snprintf(name, sizeof(name), "%.100s crtc %" PRId64, store_text(finder->store, mark->name).data, crtc);
            mark->name = store_intern(finder->store, name);
        }
    }
}

static void mark_kernel_events(struct frame_finder *finder, string_id name)
{
    struct scan scan = {store_table(finder->store, TABLE_FTRACE_EVENT), 1, {FTRACE_NAME}};
    size_t first = finder->marks.count;
    bool is_from_interrupts = false;
    while (scan_next(&scan)) {
        for (uint32_t i = 0, row = scan.first; i < scan.count; i++, row++) {
            if (scan.cells[0][i] != name)
                continue;
            struct frame_owner owner = owner_of_thread(finder, table_get(scan.table, FTRACE_UTID, row));
            is_from_interrupts |= owner.utid == CELL_NULL ||
                                  (table_get(scan.table, FTRACE_COMMON_FLAGS, row) & (FLAG_HARDIRQ | FLAG_SOFTIRQ));
            vector_push(&finder->marks,
                        {owner, table_get(scan.table, FTRACE_TS, row), CELL_NULL, row, name, RANK_MARKER});
        }
    }
    share_out_events(finder, first, is_from_interrupts);
}

void markers_find_marks(struct frame_finder *finder)
{
    struct store *store = finder->store;
    size_t before = finder->marks.count;
    vector_each(slice, &finder->slices[ROLE_MARKER])
        mark_slice(finder, slice, store->frame_marker, RANK_MARKER);
    if (store->frame_marker != STRING_NONE && finder->marks.count == before)
        mark_kernel_events(finder, store->frame_marker);
    if (store_text(store, store->frame_marker).size && finder->marks.count == before)
        mark_texts(finder, store->frame_marker);
    mark_known_texts(finder);
    mark_frame_slices(finder);
}
