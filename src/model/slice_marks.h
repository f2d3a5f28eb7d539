/* How slices wait to be nested: as rows of a table of marks. For slices.c, nesting.c and ties.c. */
#pragma once

#include "model/slices.h"

enum {
    MARK_TS,
    MARK_DUR,
    MARK_TRACK,
    MARK_NAME,
    MARK_CATEGORY,
    MARK_ARG_SET,
    MARK_THREAD_TS,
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

#define NO_SLICE UINT32_MAX

/* Whether an end with this name and category, either of which it may lack, fits the beginning. */
static inline bool mark_may_end(const struct table *marks, slice_handle beginning, int64_t name, int64_t category)
{
    if (category != STRING_NONE && category != table_get(marks, MARK_CATEGORY, beginning))
        return false;
    int64_t own_name = name == STRING_NONE ? name : table_get(marks, MARK_NAME, beginning);
    return own_name == name || own_name == STRING_NONE;
}

/* Fills `slice`. Returns each mark's slice or NO_SLICE, to be freed. */
uint32_t *nest_marks(const struct slices *slices, struct problems *problems);
