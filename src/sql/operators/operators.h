/* SQL's operators. Each of these registers some with a session, and returns false if SQLite refuses. */
#pragma once

#include "sql/operators/interval_overlaps.h"

/* SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN. */
bool span_joins_register(struct sql_session *session);

/* ancestor_slice(), descendant_slice(), slice_is_ancestor(), and the functions that follow flows. */
bool slice_functions_register(struct sql_session *session);

bool to_ftrace_register(struct sql_session *session);
bool why_idle_register(struct sql_session *session);

/* why_job() and why_frame(). */
bool why_functions_register(struct sql_session *session);

static inline bool operators_register(struct sql_session *session)
{
    return span_joins_register(session) && slice_functions_register(session) && to_ftrace_register(session) &&
           interval_overlaps_register(session) && why_idle_register(session) && why_functions_register(session);
}
