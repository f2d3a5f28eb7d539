#include "server/report_answer.h"

struct answering {
    struct store *store;
    struct report_request request;
    FILE *out;
    struct report report;
};

static bool compute_and_write(void *context, struct error *error)
{
    struct answering *answering = context;
    if (!report_compute(&answering->report, answering->store, answering->request, error))
        return false;
    report_write_json(&answering->report, answering->out);
    return true;
}

bool report_answer_json(struct store *store, struct report_request request, FILE *out, struct error *error)
{
    struct answering answering = {store, request, out};
    bool written = error_guard(compute_and_write, &answering, error);
    report_free(&answering.report);
    return written;
}
