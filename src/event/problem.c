#include "event/problem.h"

const struct problem_kind problem_kinds[PROBLEM_COUNT] = {
#define PROBLEM(id, name, severity, place, description, advice)                                                        \
    {name, SEVERITY_##severity, PLACE_##place, description, advice},
#include "event/problems/all.def"
};

void problems_merge(struct problems *into, const struct problems *from)
{
    for (int id = 0; id < PROBLEM_COUNT; id++)
        problems_add(into, id, from->of[id].count, from->of[id].first_place);
}
