/*
 * Programs write their markers to the top-level trace_marker. Only kernels with the option copy_trace_marker pass those
 * on to an instance. On the others we can but count them: to read them would take them from the top level's users.
 */
#pragma once

#include "record/kernel/instance.h"
#include "record/source.h"

enum { MARKERS_UNKNOWN = -1 };

/* How many writes have passed our instance by so far. Unknown while another tool traces at the top level. */
int64_t markers_missed(const struct tracing *tracing);

/* Warns if there are more than there were `before`. */
void markers_warn(const struct tracing *tracing, int64_t before, const struct record_notes *notes);

void markers_list(const struct tracing *tracing, const struct record_notes *notes);
