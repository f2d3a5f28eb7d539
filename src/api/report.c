/* The report, for callers outside the library. */
#include "analysis/report/report.h"
#include "analysis/trace_pl/trace_pl.h"
#include "api/trace.h"

struct fenceline_report {
    struct report report;
};

struct report_call {
    struct store *store;
    struct report_request request;
    struct window window;
    struct fenceline_report *result;
};

static bool check_range(void *context, struct error *error)
{
    struct report_call *call = context;
    return window_init(&call->window, call->store, call->request.from, call->request.to, error);
}

bool fenceline_check_range(const struct fenceline_trace *trace, const char *from, const char *to,
                           struct fenceline_error *error)
{
    struct report_call call = {trace->store, {from, to}};
    bool valid = api_call(check_range, &call, error);
    window_free(&call.window);
    return valid;
}

static bool compute(void *context, struct error *error)
{
    struct report_call *call = context;
    call->result = NEW(struct fenceline_report);
    return report_compute(&call->result->report, call->store, call->request, error);
}

struct fenceline_report *fenceline_report_new(const struct fenceline_trace *trace,
                                              const struct fenceline_report_options *options,
                                              struct fenceline_error *error)
{
    struct fenceline_report_options ours = {0};
    api_copy_options(&ours, sizeof(ours), options);
    struct report_call call = {trace->store, {ours.from, ours.to, ours.process}};
    if (api_call(compute, &call, error))
        return call.result;
    fenceline_report_free(call.result);
    return NULL;
}

void fenceline_report_write(const struct fenceline_report *report, FILE *out, enum fenceline_report_format format)
{
    if (format == FENCELINE_REPORT_JSON)
        report_write_json(&report->report, out);
    else
        report_write_text(&report->report, out, format == FENCELINE_REPORT_COLOUR_TEXT);
}

void fenceline_report_free(struct fenceline_report *report)
{
    if (report)
        report_free(&report->report);
    free(report);
}

struct trace_pl_call {
    struct store *store;
    struct trace_pl_options options;
    FILE *out;
    struct batch_log log;
};

static bool write_trace_pl(void *context, struct error *error)
{
    struct trace_pl_call *call = context;
    return trace_pl_write(&call->log, call->store, &call->options, call->out, error);
}

bool fenceline_write_trace_pl(const struct fenceline_trace *trace, const struct fenceline_trace_pl_options *options,
                              FILE *out, struct fenceline_error *error)
{
    struct fenceline_trace_pl_options ours = {0};
    api_copy_options(&ours, sizeof(ours), options);
    struct trace_pl_call call = {
        trace->store, {ours.split_requests, ours.avg_delay_stats, ours.ignored_rings, ours.ignored_ring_count}, out};
    bool written = api_call(write_trace_pl, &call, error);
    batch_log_free(&call.log);
    return written;
}
