/* Hands over the marks in the order in which they are to be nested, while workers sort those that follow. */
#pragma once

#include "model/slice_ids.h"

struct ordered_mark {
    int64_t ts, dur, arg_set;
    uint32_t track;
    string_id name, category;
    uint32_t id_slot; /* see slice_ids.h */
};

/* `clocks` has one for each mark, or is NULL if no mark has any. */
typedef void marks_taker(void *context, const struct ordered_mark *marks, const struct thread_clocks *clocks,
                         size_t count);

/* Uses up the marks. */
void take_marks_in_order(struct slices *slices, const struct slice_ids *ids, marks_taker *take, void *context);
