#include "analysis/why/explainer.h"

#include "analysis/why/job_stages.h"
#include "analysis/why/thread_states.h"

void explainer_free(struct explainer *explainer)
{
    job_index_free(explainer->jobs);
    thread_index_free(explainer->threads);
    *explainer = (struct explainer){explainer->store};
}

void explainer_begin(struct explainer *explainer)
{
    if (explainer->is_at_work)
        explainer_free(explainer);
    explainer->is_at_work = true;
}

void explainer_end(struct explainer *explainer)
{
    explainer->is_at_work = false;
}
