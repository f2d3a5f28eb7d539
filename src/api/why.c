/* `why`, for callers outside the library. */
#include "analysis/answer/story.h"
#include "api/trace.h"

struct fenceline_why {
    struct story story;
};

struct why_call {
    struct store *store;
    struct story_request request;
    struct fenceline_why *result;
};

static bool compute(void *context, struct error *error)
{
    struct why_call *call = context;
    call->result = NEW(struct fenceline_why);
    return story_compute(&call->result->story, call->store, &call->request, error);
}

struct fenceline_why *fenceline_why_new(const struct fenceline_trace *trace,
                                        const struct fenceline_why_options *options, struct fenceline_error *error)
{
    struct fenceline_why_options ours = {0};
    api_copy_options(&ours, sizeof(ours), options);
    struct why_call call = {trace->store,
                            {.from = ours.from,
                             .to = ours.to,
                             .process = ours.process,
                             .has_subject = ours.subject != FENCELINE_WHY_WORST,
                             .kind = ours.subject == FENCELINE_WHY_FRAME ? SUBJECT_FRAME : SUBJECT_JOB,
                             .id = ours.id,
                             .worst_count = ours.worst_count}};
    if (api_call(compute, &call, error))
        return call.result;
    fenceline_why_free(call.result);
    return NULL;
}

void fenceline_why_write(const struct fenceline_why *why, FILE *out, enum fenceline_report_format format)
{
    if (format == FENCELINE_REPORT_JSON)
        story_write_json(&why->story, out);
    else
        story_write_text(&why->story, out, format == FENCELINE_REPORT_COLOUR_TEXT);
}

void fenceline_why_free(struct fenceline_why *why)
{
    if (why)
        story_free(&why->story);
    free(why);
}
