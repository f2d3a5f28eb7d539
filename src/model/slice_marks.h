/* How slices wait to be nested: as rows of a table of marks. For the files that finish them. */
#pragma once

#include "model/slice_ids.h"

enum {
    MARK_TS,
    MARK_DUR,
    MARK_TRACK,
    MARK_NAME,
    MARK_CATEGORY,
    MARK_ARG_SET,
    MARK_THREAD_TS, /* This and the rest are added with the first mark that has them. */
    MARK_THREAD_DUR,
    MARK_INSTRUCTIONS,
    MARK_INSTRUCTION_DELTA,
    MARK_COLUMN_COUNT
};

/* What MARK_DUR holds for a mark that is no whole slice. */
enum {
    DUR_BEGIN = -1,
    DUR_END = -2,
    DUR_FIND_ENCLOSING = -3,
    DUR_FIND_NEXT = -4,
    DUR_ABANDONED = -5,
    DUR_CUT = -6,
    DUR_WITHDRAWN = -7
};

/* Whether an end with this name and category, either of which it may lack, fits a beginning with those. */
static inline bool end_fits(string_id name, string_id category, string_id begun_name, string_id begun_category)
{
    return (category == STRING_NONE || category == begun_category) &&
           (name == STRING_NONE || name == begun_name || begun_name == STRING_NONE);
}

/* Fills `slice` and the ids, and uses up the marks. */
void nest_marks(struct slices *slices, struct slice_ids *ids, struct problems *problems);
