/* Runs SQL and prints its rows, for `query` and its shell alike. */
#pragma once

#include "command.h"

struct runner {
    struct fenceline_session *session;
    struct fenceline_rows_options output;
    const char *file; /* where the SQL comes from, or NULL */
    size_t line;      /* on which it starts */
};

/* Whether `name` is that of a format. */
bool runner_set_format(struct runner *runner, const char *name);

/* Prints the last statement's rows, or says what failed. */
enum status runner_run(const struct runner *runner, const char *sql);

/* Says why a query failed, and where. Cuts `message` into lines. `subject` may be NULL. */
enum status runner_print_error(const char *subject, char *message);

/* Returns the file's text, to be freed, or NULL after saying why not. The path "-" is standard input. */
char *runner_read_file(const char *path);

const char *runner_skip_bom(const char *text);

/* For --perf-file. */
enum status runner_write_times(const char *path, int64_t load_ns, int64_t query_ns, const char *line_end);
