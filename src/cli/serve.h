/* Serves Perfetto's clients until it is told to stop, for `fenceline serve` and `trace_processor_shell -D` alike. */
#pragma once

#include "command.h"

/* The first options of a command that serves. */
enum { SERVE_PORT, SERVE_QUERY_MEMORY, SERVE_MAX_UPLOAD, SERVE_SQL_PACKAGE, SERVE_OPTION_COUNT };

#define SERVE_OPTIONS(port_name)                                                                                       \
    [SERVE_PORT] = {port_name, 0, "N", "listen on this port of 127.0.0.1 (default: 9001; 0 is any that is free)"},     \
    [SERVE_QUERY_MEMORY] = {"query-memory", 0, "MB", "stop a client's query that takes more memory (default: 2000)"},  \
    [SERVE_MAX_UPLOAD] = {"max-upload", 0, "MB", "refuse a larger trace from a client (default: 64000)"},              \
    [SERVE_SQL_PACKAGE] = {"add-sql-package", 0, "DIR",                                                                \
                           "let SQL include the modules in DIR, or DIR@NAME; may be repeated"}

enum status serve_run(const struct invocation *invocation);
