/* Takes marks in order, pairs beginnings with ends, and works out which slice encloses which. */
#include "base/cleanup.h"
#include "model/mark_order.h"
#include "model/slice_marks.h"
#include "store/args.h"

#define STILL_OPEN INT64_MAX

struct enclosing {
    int64_t ts, end;
    uint32_t id;
    string_id name, category;
};

struct track_now {
    VECTOR(struct enclosing) stack;
    VECTOR(uint32_t) awaiting_next; /* slots of ids */
};

struct nesting {
    struct slices *model;
    struct slice_ids *ids;
    struct problems *problems;
    struct table *slices;
    VECTOR(struct track_now) tracks;
};

static bool encloses(const struct enclosing *outer, int64_t ts, int64_t end)
{
    return outer->end == STILL_OPEN || (ts < outer->end && (end <= outer->end || end == STILL_OPEN));
}

static ALWAYS_INLINE uint32_t open_slice(struct nesting *nesting, struct track_now *track,
                                         const struct ordered_mark *mark, const struct thread_clocks *clocks)
{
    int64_t ts = mark->ts, end = mark->dur < 0 ? STILL_OPEN : ts + mark->dur;
    bool overlaps = false;
    size_t depth = track->stack.count;
    for (; depth && !encloses(&track->stack.items[depth - 1], ts, end); depth--)
        overlaps |= track->stack.items[depth - 1].end > ts;
    if (unlikely(overlaps))
        problems_add(nesting->problems, PROBLEM_SLICE_OVERLAPS, 1, ts);

    struct row row = table_append(nesting->slices);
    row_set(row, SLICE_TS, ts);
    row_set(row, SLICE_DUR, max_i64(mark->dur, -1));
    row_set(row, SLICE_TRACK_ID, mark->track);
    row_set(row, SLICE_CATEGORY, mark->category);
    row_set(row, SLICE_NAME, mark->name);
    row_set(row, SLICE_ARG_SET_ID, mark->arg_set);
    row_set(row, SLICE_DEPTH, (int64_t)depth);
    row_set(row, SLICE_PARENT_ID, depth ? track->stack.items[depth - 1].id : CELL_NULL);
    if (clocks) {
        row_set(row, SLICE_THREAD_TS, clocks->ts);
        row_set(row, SLICE_THREAD_DUR, clocks->dur);
        row_set(row, SLICE_INSTRUCTIONS, clocks->instructions);
        row_set(row, SLICE_INSTRUCTION_DELTA, clocks->instruction_delta);
    }
    track->stack.count = depth;
    vector_reserve(&track->stack, 1);
    track->stack.items[depth] = (struct enclosing){ts, end, row.id, mark->name, mark->category};
    track->stack.count = depth + (mark->dur != DUR_ABANDONED);
    while (unlikely(track->awaiting_next.count))
        nesting->ids->ids.items[track->awaiting_next.items[--track->awaiting_next.count]] = row.id;
    return row.id;
}

static void merge_args(struct nesting *nesting, uint32_t slice, int64_t more)
{
    int64_t first = table_get(nesting->slices, SLICE_ARG_SET_ID, slice), both = CELL_NULL;
    if (first != CELL_NULL) {
        args_include(nesting->model->store, &both, first);
        args_include(nesting->model->store, &both, more);
    }
    table_set(nesting->slices, SLICE_ARG_SET_ID, slice, first == CELL_NULL ? more : both);
}

static void set_difference(struct table *slices, uint32_t slice, unsigned from_column, int64_t to, unsigned column)
{
    int64_t from = table_get(slices, from_column, slice), difference;
    if (from != CELL_NULL && to != CELL_NULL && !__builtin_sub_overflow(to, from, &difference))
        table_set(slices, column, slice, difference);
}

static ALWAYS_INLINE void end_slice(struct nesting *nesting, const struct enclosing *open,
                                    const struct ordered_mark *mark, const struct thread_clocks *clocks)
{
    table_set(nesting->slices, SLICE_DUR, open->id, mark->ts - open->ts);
    if (mark->arg_set != CELL_NULL)
        merge_args(nesting, open->id, mark->arg_set);
    if (clocks) {
        set_difference(nesting->slices, open->id, SLICE_THREAD_TS, clocks->ts, SLICE_THREAD_DUR);
        set_difference(nesting->slices, open->id, SLICE_INSTRUCTIONS, clocks->instructions, SLICE_INSTRUCTION_DELTA);
    }
}

static ALWAYS_INLINE uint32_t close_slice(struct nesting *nesting, struct track_now *track,
                                          const struct ordered_mark *mark, const struct thread_clocks *clocks)
{
    while (track->stack.count && vector_last(&track->stack)->end <= mark->ts)
        track->stack.count--;
    for (size_t above = 0; above < min_u64(track->stack.count, MAX_END_SEARCH); above++) {
        struct enclosing *open = vector_last(&track->stack) - above;
        if (unlikely(open->end != STILL_OPEN || !end_fits(mark->name, mark->category, open->name, open->category)))
            continue;
        uint32_t id = open->id;
        end_slice(nesting, open, mark, clocks);
        if (unlikely(above))
            memmove(open, open + 1, above * sizeof(*open));
        track->stack.count--;
        return id;
    }
    problems_add(nesting->problems, PROBLEM_END_WITHOUT_BEGIN, 1, mark->ts);
    return NO_SLICE;
}

static uint32_t find_enclosing(struct track_now *track, int64_t ts)
{
    while (track->stack.count && vector_last(&track->stack)->end < ts)
        track->stack.count--;
    return track->stack.count ? vector_last(&track->stack)->id : NO_SLICE;
}

static ALWAYS_INLINE uint32_t take_mark(struct nesting *nesting, const struct ordered_mark *mark,
                                        const struct thread_clocks *clocks)
{
    struct track_now *track = &nesting->tracks.items[mark->track];
    if (mark->dur == DUR_END)
        return close_slice(nesting, track, mark, clocks);
    if (likely(mark->dur >= DUR_BEGIN || mark->dur == DUR_ABANDONED))
        return open_slice(nesting, track, mark, clocks);
    if (mark->dur == DUR_FIND_ENCLOSING)
        return find_enclosing(track, mark->ts);
    if (mark->dur == DUR_CUT)
        track->stack.count = 0;
    else if (mark->dur == DUR_FIND_NEXT)
        vector_push(&track->awaiting_next, mark->id_slot);
    return NO_SLICE;
}

static void take_marks(void *context, const struct ordered_mark *marks, const struct thread_clocks *clocks,
                       size_t count)
{
    struct nesting *nesting = context;
    uint32_t *ids = nesting->ids->ids.items;
    for (size_t i = 0; i < count; i++)
        ids[marks[i].id_slot] = take_mark(nesting, &marks[i], clocks ? &clocks[i] : NULL);
}

static void nest(void *context)
{
    struct nesting *nesting = context;
    (void)vector_at(&nesting->tracks, nesting->model->store->tables[TABLE_TRACK].row_count);
    take_marks_in_order(nesting->model, nesting->ids, take_marks, nesting);
}

static void free_nesting(void *context)
{
    struct nesting *nesting = context;
    vector_each(track, &nesting->tracks) {
        vector_free(&track->stack);
        vector_free(&track->awaiting_next);
    }
    vector_free(&nesting->tracks);
}

void nest_marks(struct slices *slices, struct slice_ids *ids, struct problems *problems)
{
    with_cleanup(nest, free_nesting, &(struct nesting){slices, ids, problems, &slices->store->tables[TABLE_SLICE]});
}
