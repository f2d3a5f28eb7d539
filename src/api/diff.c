/* Comparing runs, for callers outside the library. */
#include "analysis/diff/diff.h"
#include "api/trace.h"

struct fenceline_diff {
    struct diff diff;
};

struct diff_call {
    struct fenceline_diff *handle;
    struct diff_request request;
    enum side side;
    struct store *store; /* NULL for a run that is skipped */
    const char *name, *reason;
};

static bool create(void *context, struct error *error)
{
    struct diff_call *call = context;
    (void)error;
    call->handle = NEW(struct fenceline_diff);
    diff_init(&call->handle->diff, call->request);
    return true;
}

struct fenceline_diff *fenceline_diff_new(const struct fenceline_diff_options *options, struct fenceline_error *error)
{
    struct fenceline_diff_options ours;
    api_copy_options(&ours, sizeof(ours), options);
    double fail_above = ours.has_guard ? fmax(ours.fail_above_percent / 100, 0) : NAN;
    struct diff_call call = {.request = {ours.from, ours.to, ours.process, fail_above}};
    if (api_call(create, &call, error))
        return call.handle;
    fenceline_diff_free(call.handle);
    return NULL;
}

static bool add(void *context, struct error *error)
{
    struct diff_call *call = context;
    struct diff *diff = &call->handle->diff;
    if (diff->is_finished)
        return error_set(error, "the comparison is finished, and takes no more runs");
    if (call->store)
        return diff_add_run(diff, call->side, call->store, call->name, error);
    vector_push(&diff->sides[call->side].skipped,
                (struct diff_skipped){diff_keep(diff, call->name), diff_keep(diff, call->reason)});
    return true;
}

bool fenceline_diff_add(struct fenceline_diff *diff, enum fenceline_diff_side side, const struct fenceline_trace *trace,
                        const char *name, struct fenceline_error *error)
{
    struct diff_call call = {diff, .side = side == FENCELINE_AFTER, trace->store, name};
    return api_call(add, &call, error);
}

bool fenceline_diff_skip(struct fenceline_diff *diff, enum fenceline_diff_side side, const char *name,
                         const char *reason, struct fenceline_error *error)
{
    struct diff_call call = {diff, .side = side == FENCELINE_AFTER, NULL, name, reason};
    return api_call(add, &call, error);
}

static bool finish(void *context, struct error *error)
{
    struct diff *diff = context;
    if (diff->sides[SIDE_BEFORE].runs.count == 0 || diff->sides[SIDE_AFTER].runs.count == 0)
        return error_set(error, "each side needs at least one run");
    if (!diff->is_finished)
        diff_finish(diff);
    return true;
}

enum fenceline_diff_outcome fenceline_diff_finish(struct fenceline_diff *diff, struct fenceline_error *error)
{
    static const enum fenceline_diff_outcome outcomes[] = {[DIFF_PASSED] = FENCELINE_DIFF_PASSED,
                                                           [DIFF_REGRESSED] = FENCELINE_DIFF_REGRESSED,
                                                           [DIFF_UNDECIDED] = FENCELINE_DIFF_UNDECIDED};
    return api_call(finish, &diff->diff, error) ? outcomes[diff->diff.outcome] : FENCELINE_DIFF_ERROR;
}

void fenceline_diff_write(const struct fenceline_diff *diff, FILE *out, enum fenceline_report_format format)
{
    if (format == FENCELINE_REPORT_JSON)
        diff_write_json(&diff->diff, out);
    else
        diff_write_text(&diff->diff, out, format == FENCELINE_REPORT_COLOUR_TEXT);
}

void fenceline_diff_free(struct fenceline_diff *diff)
{
    if (diff)
        diff_free(&diff->diff);
    free(diff);
}
