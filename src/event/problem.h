/* Counts of what was wrong with a trace, each with the first place where it was seen. They become `stats`. */
#pragma once

#include "base/compiler.h"

enum problem_id {
#define PROBLEM(id, name, severity, place, description, advice) PROBLEM_##id,
#include "event/problems/all.def"
    PROBLEM_COUNT
};

/* All but SEVERITY_INFO give a warning and stand in the report. */
enum severity { SEVERITY_INFO, SEVERITY_DATA_LOSS, SEVERITY_ERROR };

/* What a problem's place is: a byte offset in the uncompressed file, a timestamp, or nothing. */
enum place_kind { PLACE_OFFSET, PLACE_TIME, PLACE_NONE };

struct problem_kind {
    const char *name;
    enum severity severity;
    enum place_kind place;
    const char *description, *advice;
};

extern const struct problem_kind problem_kinds[PROBLEM_COUNT];

/* All zeros is none. */
struct problems {
    struct problem {
        uint64_t count;
        int64_t first_place;
    } of[PROBLEM_COUNT];
};

static inline void problems_add(struct problems *problems, enum problem_id id, uint64_t count, int64_t place)
{
    struct problem *problem = &problems->of[id];
    if (count && (problem->count == 0 || place < problem->first_place))
        problem->first_place = place;
    problem->count = min_u64(problem->count + min_u64(count, INT64_MAX), INT64_MAX);
}

void problems_merge(struct problems *into, const struct problems *from);
