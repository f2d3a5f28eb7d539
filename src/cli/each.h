/* `fenceline query --each`: one query on many traces, each loaded alone, printed as one result. */
#pragma once

#include "runner.h"

/* Readies each new session, on any thread. */
typedef bool each_prepare(const struct invocation *invocation, struct fenceline_session *session,
                          struct fenceline_error *error);

enum status each_run(const struct invocation *invocation, const struct runner *runner, const char *sql,
                     each_prepare *prepare);
