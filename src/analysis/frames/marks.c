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
    int64_t dur;
    if (start->ts == end->ts || __builtin_sub_overflow(end->ts, start->ts, &dur) || end->ts == INT64_MAX ||
        breaks_between(finder, start->owner.machine, start->ts, end->ts))
        return;
    bool marks_begin = start->rank == RANK_MARKER || start->rank == RANK_GPUVIS;
    const struct frame_mark *own = marks_begin ? start : end;
    struct found_frame *frame = frame_add(finder, own->rank, own->owner, start->ts, end->ts);
    frame->name = name;
    frame->slice = own->slice;

    /* A job that was queued at the very mark is that mark's. */
    frame->jobs_from += !marks_begin;
    frame->jobs_to += !marks_begin;
}

void marks_pair(struct frame_finder *finder)
{
    vector_sort(&finder->marks, compare_marks);
    struct map taken = {0};
    string_id name = STRING_NONE;
    for (size_t i = 1; i < finder->marks.count; i++) {
        const struct frame_mark *start = &finder->marks.items[i - 1], *end = start + 1;
        if (compare_series(start, end)) {
            name = STRING_NONE;
            continue;
        }
        if (name == STRING_NONE)
            name = name_series(finder, &taken, start);
        add_frame(finder, start, end, name);
    }
    map_free(&taken);
}
