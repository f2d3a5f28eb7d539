/* The report as the page gets it, from the server or from an exported file. */
#pragma once

#include "analysis/report/report.h"

/* Does not raise. */
bool report_answer_json(struct store *store, struct report_request request, FILE *out, struct error *error);
