/* Slices, from beginnings, ends and whole slices that come in any order. They are paired and nested at the end. */
#pragma once

#include "event/problem.h"
#include "store/store.h"

struct slice_mark {
    int64_t ts;
    uint32_t track;
    string_id name, category;
    int64_t arg_set; /* 0 for none */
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
    VECTOR(struct slice_reference) references;
};

void slices_init(struct slices *slices, struct store *store);
void slices_free(struct slices *slices);

slice_handle slices_begin(struct slices *slices, const struct slice_mark *mark);

/* Ends the innermost open slice on the track; if the mark has a name, the innermost with that name. */
void slices_end(struct slices *slices, const struct slice_mark *mark);

/* An instant has a `dur` of 0. */
slice_handle slices_add(struct slices *slices, const struct slice_mark *mark, int64_t dur);

/* Says that a column holds slice handles, or NULLs, which slices_finish() is to turn into ids. */
void slices_referenced_by(struct slices *slices, enum table_id table, unsigned column);

/* Fills `slice`. */
void slices_finish(struct slices *slices, struct problems *problems);
