/* Makes a frame of the time between each two marks of a series. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/frames/finder.h"

static int compare_series(const struct frame_mark *a, const struct frame_mark *b)
{
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->owner.machine != b->owner.machine ? COMPARE(a->owner.machine, b->owner.machine)
                                                : COMPARE(a->series, b->series);
}

static int compare_marks(const void *left, const void *right)
{
    const struct frame_mark *a = left, *b = right;
    if (compare_series(a, b))
        return compare_series(a, b);
    if (a->ts != b->ts)
        return COMPARE(a->ts, b->ts);
    return a->slice != b->slice ? COMPARE(a->slice, b->slice) : COMPARE(a->owner.utid, b->owner.utid);
}

/* Where a process's name and source would not tell two threads' series apart, the later one gets its tid. */
static string_id name_series(struct frame_finder *finder, struct map *taken, const struct frame_mark *first)
{
    struct store *store = finder->store;
    struct str stem = store_text(store, first->name);
    string_id name = first->rank == RANK_MARKER ? first->name : string_pool_intern(store->strings, known_name(stem));
    uint64_t key = (uint64_t)name << 8 | first->rank;
    bool is_taken = map_get(taken, (uint64_t)first->owner.upid, key) != MAP_MISSING;
    map_put(taken, (uint64_t)first->owner.upid, key, 0);
    if (!is_taken || first->owner.utid == CELL_NULL)
        return name;
    char text[256];
    snprintf(text, sizeof(text), "%.200s (thread %" PRId64 ")", store_text(store, name).data,
             table_get(store_table(store, TABLE_THREAD), THREAD_TID, (uint32_t)first->owner.utid));
    return store_intern(store, text);
}

static void add_frame(struct frame_finder *finder, const struct frame_mark *start, const struct frame_mark *end,
                      string_id name)
{
    const struct frame_mark *own = rank_marks_beginnings(start->rank) ? start : end;
    struct found_frame *frame = frame_add(finder, own->rank, own->owner, start->ts, end->ts);
    frame->name = name;
    frame->slice = own->slice;

    /* A job that was queued at the very mark is that mark's. */
    frame->jobs_from += !rank_marks_beginnings(start->rank);
    frame->jobs_to += !rank_marks_beginnings(start->rank) && end->ts < INT64_MAX;
}

/* A slice that begins a frame shows that there was one, even if the next beginning is not in the trace. */
static void add_unended(struct frame_finder *finder, const struct frame_mark *start, string_id name)
{
    if (!rank_marks_beginnings(start->rank) || start->slice == CELL_NULL)
        return;
    int64_t dur = table_get(store_table(finder->store, TABLE_SLICE), SLICE_DUR, (uint32_t)start->slice);
    if (dur == 0)
        return;
    struct found_frame *frame = frame_add(finder, start->rank, start->owner, start->ts, CELL_NULL);
    frame->name = name;
    frame->slice = start->slice;
    frame->jobs_to = start->ts + max_i64(dur, 0);
}

void marks_pair(struct frame_finder *finder)
{
    vector_sort(&finder->marks, compare_marks);
    struct map taken = {0};
    string_id name = STRING_NONE;
    vector_each(start, &finder->marks) {
        const struct frame_mark *end = start + 1;
        bool is_last = start == vector_last(&finder->marks) || compare_series(start, end);
        if (name == STRING_NONE)
            name = name_series(finder, &taken, start);
        if (is_last || breaks_between(finder, start->owner.machine, start->ts, end->ts))
            add_unended(finder, start, name);
        else if (start->ts < end->ts)
            add_frame(finder, start, end, name);
        if (is_last)
            name = STRING_NONE;
    }
    map_free(&taken);
}
