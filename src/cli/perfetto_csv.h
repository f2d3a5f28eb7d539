/* Prints results as Perfetto's trace_processor_shell does, byte for byte, for the scripts that read them. */
#pragma once

#include "runner.h"

/* Runs the statements and prints each one's result, or says what failed. */
enum status perfetto_csv_run(const struct runner *runner, const char *sql);
