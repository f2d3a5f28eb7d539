/* Takes marks in order, pairs beginnings with ends, and works out which slice encloses which. */
#include "model/slice_marks.h"
#include "model/ties.h"
#include "store/args.h"

#define STILL_OPEN INT64_MAX

struct enclosing {
    uint32_t id;
    slice_handle mark;
    int64_t ts, end;
};

struct track_now {
    VECTOR(struct enclosing) stack;
    VECTOR(slice_handle) awaiting_next;
};

struct nesting {
    struct store *store;
    const struct table *marks;
    struct table *slices;
    struct problems *problems;
    struct track_now *tracks;
    uint32_t *ids;      /* by mark */
    int64_t *durations; /* by slice; ends come too late to go into packed rows one by one */
    struct ties ties;
    bool has_thread_clocks;
};

static ALWAYS_INLINE int64_t cell_of(const struct nesting *nesting, slice_handle mark, unsigned column)
{
    return table_get(nesting->marks, column, mark);
}

static bool encloses(const struct enclosing *outer, int64_t ts, int64_t end)
{
    return outer->end == STILL_OPEN || (ts < outer->end && (end <= outer->end || end == STILL_OPEN));
}

static void copy_thread_clocks(const struct nesting *nesting, slice_handle mark, struct row row)
{
    row_set(row, SLICE_THREAD_TS, cell_of(nesting, mark, MARK_THREAD_TS));
    row_set(row, SLICE_THREAD_DUR, cell_of(nesting, mark, MARK_THREAD_DUR));
    row_set(row, SLICE_INSTRUCTIONS, cell_of(nesting, mark, MARK_INSTRUCTIONS));
    row_set(row, SLICE_INSTRUCTION_DELTA, cell_of(nesting, mark, MARK_INSTRUCTION_DELTA));
}

static uint32_t open_slice(struct nesting *nesting, slice_handle mark, int64_t ts, int64_t dur, int64_t track_id)
{
    struct track_now *track = &nesting->tracks[track_id];
    int64_t end = dur < 0 ? STILL_OPEN : ts + dur;
    bool overlaps = false;
    for (; track->stack.count && !encloses(vector_last(&track->stack), ts, end); track->stack.count--)
        overlaps |= vector_last(&track->stack)->end > ts;
    if (unlikely(overlaps))
        problems_add(nesting->problems, PROBLEM_SLICE_OVERLAPS, 1, ts);

    struct row row = table_append(nesting->slices);
    row_set(row, SLICE_TS, ts);
    row_set(row, SLICE_TRACK_ID, track_id);
    row_set(row, SLICE_CATEGORY, cell_of(nesting, mark, MARK_CATEGORY));
    row_set(row, SLICE_NAME, cell_of(nesting, mark, MARK_NAME));
    row_set(row, SLICE_ARG_SET_ID, cell_of(nesting, mark, MARK_ARG_SET));
    row_set(row, SLICE_DEPTH, (int64_t)track->stack.count);
    if (track->stack.count)
        row_set(row, SLICE_PARENT_ID, vector_last(&track->stack)->id);
    if (nesting->has_thread_clocks)
        copy_thread_clocks(nesting, mark, row);
    nesting->durations[row.id] = dur;
    vector_push(&track->stack, {row.id, mark, ts, end});
    while (unlikely(track->awaiting_next.count))
        nesting->ids[track->awaiting_next.items[--track->awaiting_next.count]] = row.id;
    return row.id;
}

static void merge_args(struct nesting *nesting, uint32_t slice, int64_t more)
{
    int64_t first = table_get(nesting->slices, SLICE_ARG_SET_ID, slice), both = CELL_NULL;
    if (first != CELL_NULL) {
        args_include(nesting->store, &both, first);
        args_include(nesting->store, &both, more);
    }
    table_set(nesting->slices, SLICE_ARG_SET_ID, slice, first == CELL_NULL ? more : both);
}

static void set_difference(struct nesting *nesting, const struct enclosing *open, slice_handle end,
                           unsigned mark_column, unsigned slice_column)
{
    int64_t from = cell_of(nesting, open->mark, mark_column), to = cell_of(nesting, end, mark_column), difference;
    if (from != CELL_NULL && to != CELL_NULL && !__builtin_sub_overflow(to, from, &difference))
        table_set(nesting->slices, slice_column, open->id, difference);
}

static void end_slice(struct nesting *nesting, const struct enclosing *open, slice_handle mark, int64_t ts)
{
    nesting->durations[open->id] = ts - open->ts;
    int64_t args = cell_of(nesting, mark, MARK_ARG_SET);
    if (args != CELL_NULL)
        merge_args(nesting, open->id, args);
    if (nesting->has_thread_clocks) {
        set_difference(nesting, open, mark, MARK_THREAD_TS, SLICE_THREAD_DUR);
        set_difference(nesting, open, mark, MARK_INSTRUCTIONS, SLICE_INSTRUCTION_DELTA);
    }
}

static uint32_t close_slice(struct nesting *nesting, slice_handle mark, int64_t ts, struct track_now *track)
{
    while (track->stack.count && vector_last(&track->stack)->end <= ts)
        track->stack.count--;
    int64_t name = cell_of(nesting, mark, MARK_NAME), category = cell_of(nesting, mark, MARK_CATEGORY);
    for (size_t above = 0; above < min_u64(track->stack.count, MAX_END_SEARCH); above++) {
        struct enclosing *open = vector_last(&track->stack) - above;
        if (open->end != STILL_OPEN || !mark_may_end(nesting->marks, open->mark, name, category))
            continue;
        uint32_t id = open->id;
        end_slice(nesting, open, mark, ts);
        if (above)
            memmove(open, open + 1, above * sizeof(*open));
        track->stack.count--;
        return id;
    }
    problems_add(nesting->problems, PROBLEM_END_WITHOUT_BEGIN, 1, ts);
    return NO_SLICE;
}

static uint32_t add_abandoned(struct nesting *nesting, slice_handle mark, int64_t ts, int64_t track_id)
{
    uint32_t id = open_slice(nesting, mark, ts, DUR_BEGIN, track_id);
    nesting->tracks[track_id].stack.count--;
    return id;
}

static uint32_t find_enclosing(struct track_now *track, int64_t ts)
{
    while (track->stack.count && vector_last(&track->stack)->end < ts)
        track->stack.count--;
    return track->stack.count ? vector_last(&track->stack)->id : NO_SLICE;
}

static void take_mark(struct nesting *nesting, slice_handle mark, int64_t ts)
{
    int64_t dur = cell_of(nesting, mark, MARK_DUR), track_id = cell_of(nesting, mark, MARK_TRACK);
    struct track_now *track = &nesting->tracks[track_id];
    uint32_t id = NO_SLICE;
    if (dur >= DUR_BEGIN)
        id = open_slice(nesting, mark, ts, dur, track_id);
    else if (dur == DUR_END)
        id = close_slice(nesting, mark, ts, track);
    else if (dur == DUR_FIND_ENCLOSING)
        id = find_enclosing(track, ts);
    else if (dur == DUR_ABANDONED)
        id = add_abandoned(nesting, mark, ts, track_id);
    else if (dur == DUR_CUT)
        track->stack.count = 0;
    else if (dur == DUR_FIND_NEXT)
        vector_push(&track->awaiting_next, mark);
    nesting->ids[mark] = id;
}

static void take_marks(struct nesting *nesting, const uint32_t *order)
{
    uint32_t count = nesting->marks->row_count;
    int64_t next_ts = count ? cell_of(nesting, order ? order[0] : 0, MARK_TS) : 0;
    for (uint32_t at = 0; at < count; at++) {
        slice_handle mark = order ? order[at] : at;
        int64_t ts = next_ts;
        next_ts = at + 1 < count ? cell_of(nesting, order ? order[at + 1] : at + 1, MARK_TS) : CELL_NULL;
        if (likely(next_ts != ts && nesting->ties.tied.count == 0)) {
            take_mark(nesting, mark, ts);
            continue;
        }
        vector_push(&nesting->ties.tied, {.mark = mark});
        if (next_ts == ts)
            continue;
        ties_settle(&nesting->ties);
        vector_each(tie, &nesting->ties.tied)
            take_mark(nesting, tie->mark, ts);
        nesting->ties.tied.count = 0;
    }
}

uint32_t *nest_marks(const struct slices *slices, struct problems *problems)
{
    const struct table *marks = &slices->marks;
    uint32_t track_count = slices->store->tables[TABLE_TRACK].row_count;
    uint32_t *order = table_is_sorted(marks, MARK_TS) ? NULL : table_order(marks, MARK_TS);
    struct nesting nesting = {
        .store = slices->store,
        .marks = marks,
        .slices = &slices->store->tables[TABLE_SLICE],
        .problems = problems,
        .tracks = NEW_ARRAY(struct track_now, track_count),
        .ids = NEW_ARRAY(uint32_t, marks->row_count),
        .durations = NEW_ARRAY(int64_t, marks->row_count),
        .ties = {marks, order, track_count},
        .has_thread_clocks = slices->has_thread_clocks,
    };
    take_marks(&nesting, order);
    table_write(nesting.slices, SLICE_DUR, nesting.durations);

    for (uint32_t track = 0; track < track_count; track++) {
        vector_free(&nesting.tracks[track].stack);
        vector_free(&nesting.tracks[track].awaiting_next);
    }
    ties_free(&nesting.ties);
    free(nesting.tracks);
    free(nesting.durations);
    free(order);
    return nesting.ids;
}
