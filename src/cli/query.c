/* `fenceline query`: SQL from an option or a file, or else a shell. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "each.h"
#include "packages.h"
#include "shell.h"

enum { SQL, SQL_FILE, FORMAT, RAW, PERF_FILE, SQL_PACKAGE, EACH };

static const struct command_option options[] = {
    [SQL] = {"sql", 'Q', "SQL", "run these statements, and print the last one's rows"},
    [SQL_FILE] = {"sql-file", 'q', "FILE", "the same, from a file ('-' is standard input)"},
    [FORMAT] = {"format", 0, "FORMAT", "table (the default), csv or json"},
    [RAW] = {"raw", 0, NULL, "in CSV, do not guard text that a spreadsheet would run"},
    [PERF_FILE] = {"perf-file", 0, "FILE", "write the nanoseconds spent loading and querying"},
    [SQL_PACKAGE] = {"add-sql-package", 0, "DIR", "let SQL include the modules in DIR, or DIR@NAME; may be repeated"},
    [EACH] = {"each", 0, NULL, "query each file, and each entry of a folder, as a trace of its own"},
    {0},
};

static bool add_packages(const struct invocation *invocation, struct fenceline_session *session,
                         struct fenceline_error *error)
{
    return packages_add(invocation, SQL_PACKAGE, session, error);
}

/* With no `sql`, runs the shell. */
static enum status load_and_query(const struct invocation *invocation, struct runner *runner, const char *sql)
{
    if (invocation->values[EACH])
        return each_run(invocation, runner, sql, add_packages);
    int64_t began = command_now_ns();
    struct invocation loading = *invocation;
    loading.allow_empty = sql != NULL;
    struct fenceline_trace *trace = command_load(&loading);
    if (!trace)
        return STATUS_FAILED;
    if (!fenceline_is_empty(trace))
        command_warn(trace);
    struct fenceline_error error;
    runner->session = fenceline_session_open(trace, &error);
    int64_t loaded = command_now_ns();

    enum status status;
    if (runner->session && add_packages(invocation, runner->session, &error))
        status = sql ? runner_run(runner, sql) : shell_run(runner);
    else
        status = command_fail("%s", error.message);
    /* Not before, or SQL that reads an empty file would say it twice. */
    if (status == STATUS_DONE && fenceline_is_empty(trace))
        command_warn(trace);
    if (status == STATUS_DONE && invocation->values[PERF_FILE])
        status = runner_write_times(invocation->values[PERF_FILE], loaded - began, command_now_ns() - loaded, "\n");
    fenceline_session_close(runner->session);
    fenceline_close(trace);
    return status;
}

static bool reads_trace_from_stdin(const struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->path_count; i++) {
        if (strcmp(invocation->paths[i], "-") == 0)
            return true;
    }
    return false;
}

static enum status run(const struct invocation *invocation)
{
    const char *const *values = invocation->values;
    struct runner runner = {.line = 1, .output = {.size = sizeof(runner.output), .raw = values[RAW] != NULL}};
    if (values[FORMAT] && !runner_set_format(&runner, values[FORMAT]))
        return command_misused(&query_command, "--format takes table, csv or json, not '%s'", values[FORMAT]);
    if (values[SQL] && values[SQL_FILE])
        return command_misused(&query_command, "give either -Q or -q");
    if (values[EACH] && !values[SQL] && !values[SQL_FILE])
        return command_misused(&query_command, "--each has no shell, so give the SQL with -Q or -q");
    if (values[EACH] && values[PERF_FILE])
        return command_misused(&query_command, "--perf-file times one trace, so it does not go with --each");
    bool sql_on_stdin = values[SQL_FILE] ? strcmp(values[SQL_FILE], "-") == 0 : !values[SQL];
    if (sql_on_stdin && reads_trace_from_stdin(invocation))
        return command_misused(&query_command, "standard input holds the trace, so give the SQL with -Q or in a file");

    /* A reader that has seen enough, such as head, ends us quietly even if our parent ignores the signal. */
    signal(SIGPIPE, SIG_DFL);
    if (!values[SQL_FILE])
        return load_and_query(invocation, &runner, values[SQL]);
    runner.file = sql_on_stdin ? NULL : values[SQL_FILE];
    char *text = runner_read_file(values[SQL_FILE]);
    enum status status = text ? load_and_query(invocation, &runner, runner_skip_bom(text)) : STATUS_FAILED;
    free(text);
    return status;
}

const struct command query_command = {"query", "run SQL on the trace's tables; with no SQL, open a shell", options,
                                      run};
