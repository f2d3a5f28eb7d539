#include "analysis/why/explanation.h"

static bool continues(const struct part *last, const struct part *part)
{
    return last->end == part->start && last->depth == part->depth && last->cause == part->cause &&
           last->utid == part->utid && last->job == part->job && last->other_utid == part->other_utid &&
           last->other_job == part->other_job && last->slice == part->slice && last->detail == part->detail;
}

void explanation_add(struct explanation *explanation, struct part part)
{
    if (part.end <= part.start)
        return;
    if (explanation->parts.count && continues(vector_last(&explanation->parts), &part))
        vector_last(&explanation->parts)->end = part.end;
    else
        vector_push(&explanation->parts, part);
}

bool explanation_open(struct explanation *explanation, struct part part)
{
    if (part.end > part.start)
        vector_push(&explanation->parts, part);
    return part.end > part.start;
}

void explanation_free(struct explanation *explanation)
{
    vector_free(&explanation->parts);
    vector_free(&explanation->remarks);
}

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
#define CAUSE(constant, name) name,
#include "analysis/why/causes.def"
#undef CAUSE
    };
    return names[cause];
}
