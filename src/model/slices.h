/* Slices, from beginnings, ends and whole slices that come in any order. They are paired and nested at the end. */
#pragma once

#include "event/problem.h"
#include "store/store.h"

/* How far out an end looks for its beginning, so that ends that have none cannot take quadratic time. */
enum { MAX_END_SEARCH = 256 };

/* A thread's own clocks at a mark, each CELL_NULL if unknown. The lengths are for whole slices. */
struct thread_clocks {
    int64_t ts, dur, instructions, instruction_delta;
};

/* `ts`, and a whole slice's end, are within TS_MAX of 0. */
struct slice_mark {
    int64_t ts;
    uint32_t track;
    string_id name, category;
    int64_t arg_set;                    /* 0 for none */
    const struct thread_clocks *thread; /* or NULL */
};

/* A slice has no id until the end. Until then, this stands for it. */
typedef uint32_t slice_handle;

struct slice_reference {
    enum table_id table;
    unsigned column;
};

struct slices {
    struct store *store;
    struct table marks;
    bool has_thread_clocks;
    int64_t start_ts, end_ts;
    VECTOR(struct slice_reference) references;
    VECTOR(struct nested_slice) nested;
};

void slices_init(struct slices *slices, struct store *store);
void slices_free(struct slices *slices);

slice_handle slices_begin(struct slices *slices, const struct slice_mark *mark);

/* Ends the innermost open slice on the track that has the mark's category, if any, and no other name than its. */
slice_handle slices_end(struct slices *slices, const struct slice_mark *mark);

/* Says that a beginning has lost its end. The slice gets no duration, and encloses nothing. */
void slices_abandon(struct slices *slices, slice_handle beginning);

/* The slices open on the track get no duration, and enclose nothing further. A cut can be taken back. */
slice_handle slices_cut(struct slices *slices, uint32_t track, int64_t ts);
void slices_withdraw_cut(struct slices *slices, slice_handle cut);

/* For arguments that are known only after the mark. */
void slices_set_args(struct slices *slices, slice_handle slice, int64_t arg_set);

/* An instant has a `dur` of 0. */
slice_handle slices_add(struct slices *slices, const struct slice_mark *mark, int64_t dur);

/* A slice that was nested before, and keeps its place. `dur` may be -1, and `parent` NULL. Add parents first. */
slice_handle slices_add_nested(struct slices *slices, const struct slice_mark *mark, int64_t dur, uint32_t depth,
                               const slice_handle *parent);

/* These stand for the innermost slice on the track at that time, and the next to begin there. There may be none. */
slice_handle slices_enclosing(struct slices *slices, uint32_t track, int64_t ts);
slice_handle slices_next(struct slices *slices, uint32_t track, int64_t ts);

/* For a mark whose track is known only later. */
void slices_move(struct slices *slices, slice_handle mark, uint32_t track);

/* Counts a time that has no mark into the stretch of the marks. */
void slices_widen_bounds(struct slices *slices, int64_t ts);

/* The stretch of the marks since the last call. The start is the later if there were none. */
void slices_take_bounds(struct slices *slices, int64_t *start_ts, int64_t *end_ts);

/* Says that a column holds slice handles, or NULLs, which slices_finish() is to turn into ids. May be repeated. */
void slices_referenced_by(struct slices *slices, enum table_id table, unsigned column);

/* Fills `slice`. */
void slices_finish(struct slices *slices, struct problems *problems);
