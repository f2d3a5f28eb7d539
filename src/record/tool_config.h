/* The set-up with which other recorders take what a plan asks for. Does not touch the kernel. */
#pragma once

#include <stdio.h>

#include "record/recording.h"

/* A TraceConfig in protobuf's text format. Fails, having written nothing, for an event that Perfetto cannot name. */
bool write_perfetto_config(const struct record_plan *plan, FILE *out, struct error *error);

/* A shell command. `path` may be NULL. */
bool write_trace_cmd_line(const struct record_plan *plan, const char *path, FILE *out, struct error *error);
