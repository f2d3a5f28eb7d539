/* The program under the name trace_processor_shell: Perfetto's flags, and its everyday subcommands. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "packages.h"
#include "perfetto_csv.h"
#include "serve.h"
#include "shell.h"

enum {
    SQL = SERVE_OPTION_COUNT,
    SQL_FILE,
    INTERACTIVE,
    PERF_FILE,
    EXPORT,
    HTTPD,
    HTTP_ADDRESS,
    FILE_ACCESS,
    VERSION,
    /* As the subcommands spell some of those. */
    OTHER_SQL_FILE,
    OTHER_EXPORT,
    OTHER_PORT,
    OTHER_ADDRESS,
    FIRST_IGNORED,
    FIRST_REFUSED = FIRST_IGNORED + 5
};

static const struct command_option options[MAX_COMMAND_OPTIONS] = {
    SERVE_OPTIONS("http-port"),
    [SQL] = {"query-string", 'Q', "SQL", "run these statements, and print each one's rows as Perfetto's CSV"},
    [SQL_FILE] = {"query-file", 'q', "FILE", "the same, from a file ('-' is standard input)"},
    [INTERACTIVE] = {"interactive", 'i', NULL, "then open Fenceline's shell, which is also the default"},
    [PERF_FILE] = {"perf-file", 'p', "FILE", "write the nanoseconds spent loading and querying"},
    [EXPORT] = {"export", 'e', "FILE", "write the tables as an SQLite database"},
    [HTTPD] = {"httpd", 'D', NULL, "serve Perfetto's Python client, which may upload the trace"},
    [HTTP_ADDRESS] = {"http-ip-address", 0, "IP"},
    [FILE_ACCESS] = {"allow-sql-file-access"},
    [VERSION] = {"version", 'v'},
    [OTHER_SQL_FILE] = {"query-file", 'f', "FILE"},
    [OTHER_EXPORT] = {"output", 'o', "FILE"},
    [OTHER_PORT] = {"port", 0, "N"},
    [OTHER_ADDRESS] = {"ip-address", 0, "IP"},

    /* They tune Perfetto's memory, checks or shell. Events are always sorted, and raw ones cost little. */
    [FIRST_IGNORED] = {"no-ftrace-raw"},
    {"full-sort"},
    {"wide", 'W'},
    {"dev"},
    {"extra-checks"},

    [FIRST_REFUSED] = {"run-metrics", 0, "NAMES"},
    {"pre-metrics", 0, "FILE"},
    {"metrics-output", 0, "FORMAT"},
    {"metric-extension", 0, "DIR"},
    {"summary"},
    {"summary-metrics-v2", 0, "IDS"},
    {"summary-metadata-query", 0, "ID"},
    {"summary-spec", 0, "FILE"},
    {"summary-format", 0, "FORMAT"},
    {"metatrace", 'm', "FILE"},
    {"metatrace-buffer-capacity", 0, "N"},
    {"metatrace-categories", 0, "NAMES"},
    {"stdiod"},
    {"http-additional-cors-origins", 0, "ORIGINS"},
    {"override-sql-package", 0, "DIR"},
    {"override-stdlib", 0, "DIR"},
    {"register-files-dir", 0, "DIR"},
    {"dev-flag", 0, "FLAG"},
    {"analyze-trace-proto-content"},
    {"crop-track-events"},
};

static bool take_word(struct invocation *invocation, const char *word)
{
    if (invocation->path_count == 0 || strcmp(invocation->paths[0], word) != 0)
        return false;
    invocation->paths++;
    invocation->path_options++;
    invocation->path_count--;
    return true;
}

/* Turns `query`, `interactive`, `server http` and `export sqlite` into flags. Returns NULL, or what is wrong. */
static const char *read_subcommand(struct invocation *invocation)
{
    static const int spellings[][2] = {
        {SQL_FILE, OTHER_SQL_FILE}, {EXPORT, OTHER_EXPORT}, {SERVE_PORT, OTHER_PORT}, {HTTP_ADDRESS, OTHER_ADDRESS}};
    static const char *const absent[] = {"metrics", "summarize", "convert", "bundle", "util"};
    const char **values = invocation->values;
    for (size_t i = 0; i < sizeof(spellings) / sizeof(spellings[0]); i++) {
        if (values[spellings[i][1]])
            values[spellings[i][0]] = values[spellings[i][1]];
    }
    for (size_t i = 0; i < sizeof(absent) / sizeof(absent[0]); i++) {
        if (take_word(invocation, absent[i]))
            return "of Perfetto's subcommands, Fenceline has query, interactive, server and export";
    }
    if (take_word(invocation, "server")) {
        values[HTTPD] = "";
        return take_word(invocation, "http") ? NULL : "Fenceline's only server is 'server http'";
    }
    if (take_word(invocation, "export"))
        return take_word(invocation, "sqlite") && values[EXPORT] ? NULL : "the only export is 'export sqlite -o FILE'";
    if (!take_word(invocation, "query"))
        take_word(invocation, "interactive");
    else if (invocation->path_count == 2)
        values[SQL] = invocation->paths[--invocation->path_count];
    else if (!values[SQL] && !values[SQL_FILE])
        values[SQL_FILE] = "-";
    return NULL;
}

/* Returns NULL, or what is wrong. */
static const char *check_flags(const struct invocation *invocation)
{
    const char *const *values = invocation->values, *address = values[HTTP_ADDRESS];
    bool has_sql = values[SQL] || values[SQL_FILE];
    if (values[SQL] && values[SQL_FILE])
        return "give either -Q or -q";
    if (values[HTTPD] && (has_sql || values[EXPORT]))
        return "-D only serves, so it does not go with -q, -Q or -e";
    if (values[EXPORT] && (has_sql || values[INTERACTIVE]))
        return "-e only exports, so it does not go with -q, -Q or -i";
    if (values[PERF_FILE] && (!has_sql || values[INTERACTIVE]))
        return "--perf-file goes with -q or -Q, and not with -i";
    if (values[HTTPD] && values[FILE_ACCESS])
        return "--allow-sql-file-access does not go with -D, as every user of this machine can send SQL";
    if (address && strcmp(address, "127.0.0.1") != 0 && strcmp(address, "localhost") != 0)
        return "Fenceline listens only on 127.0.0.1; `ssh -L` reaches it from elsewhere";
    if (invocation->path_count == 0 && !values[HTTPD])
        return "no trace was named";
    if (invocation->path_count > 1)
        return "name one trace; `fenceline query` and `fenceline serve` merge several";
    bool reads_sql_from_stdin = values[SQL_FILE] ? strcmp(values[SQL_FILE], "-") == 0 : !values[SQL] && !values[EXPORT];
    if (!values[HTTPD] && (reads_sql_from_stdin || values[INTERACTIVE]) && strcmp(invocation->paths[0], "-") == 0)
        return "standard input holds the trace, so give the SQL with -Q or in a file";
    return NULL;
}

static enum status export_tables(const struct invocation *invocation)
{
    const char *path = invocation->values[EXPORT];
    struct fenceline_export_options request = {sizeof(request), FENCELINE_EXPORT_SQLITE};
    struct fenceline_error error;
    if (!fenceline_check_export(invocation->paths, invocation->path_count, path, &request, &error))
        return command_fail("%s", error.message);
    command_survive_size_limit();
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    command_warn(trace);
    bool written = fenceline_export(trace, path, &request, &error);
    fenceline_close(trace);
    return written ? STATUS_DONE : command_fail("%s", error.message);
}

/* `sql`, and the `file` that it is from, may be NULL. */
static enum status load_and_query(struct invocation *invocation, const char *sql, const char *file)
{
    int64_t began = command_now_ns();
    invocation->allow_empty = sql != NULL;
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    command_warn(trace);
    struct fenceline_error error;
    struct runner runner = {fenceline_session_open(trace, &error), {sizeof(runner.output)}, file, 1};
    int64_t loaded = command_now_ns();

    enum status status = STATUS_DONE;
    if (!runner.session || !packages_add(invocation, SERVE_SQL_PACKAGE, runner.session, &error))
        status = command_fail("%s", error.message);
    else if (sql)
        status = perfetto_csv_run(&runner, sql);
    /* Perfetto's file has no line end. */
    if (status == STATUS_DONE && invocation->values[PERF_FILE])
        status = runner_write_times(invocation->values[PERF_FILE], loaded - began, command_now_ns() - loaded, "");
    runner.file = NULL;
    if (status == STATUS_DONE && (!sql || invocation->values[INTERACTIVE]))
        status = shell_run(&runner);
    fenceline_session_close(runner.session);
    fenceline_close(trace);
    return status;
}

static enum status query(struct invocation *invocation)
{
    const char *path = invocation->values[SQL_FILE];
    signal(SIGPIPE, SIG_DFL);
    if (!path)
        return load_and_query(invocation, invocation->values[SQL], NULL);
    char *text = runner_read_file(path);
    enum status status =
        text ? load_and_query(invocation, runner_skip_bom(text), strcmp(path, "-") == 0 ? NULL : path) : STATUS_FAILED;
    free(text);
    return status;
}

static enum status run(const struct invocation *given)
{
    struct invocation invocation = *given;
    if (invocation.values[VERSION]) {
        printf("fenceline %s\n", fenceline_version());
        return STATUS_DONE;
    }
    for (int i = FIRST_REFUSED; options[i].name; i++) {
        if (invocation.values[i])
            return command_misused(given->command, "this is Fenceline, which does not have Perfetto's --%s",
                                   options[i].name);
    }
    const char *fault = read_subcommand(&invocation);
    fault = fault ? fault : check_flags(&invocation);
    if (fault)
        return command_misused(given->command, "%s", fault);
    if (invocation.values[HTTPD])
        return serve_run(&invocation);
    return invocation.values[EXPORT] ? export_tables(&invocation) : query(&invocation);
}

const struct command trace_processor_command = {"trace_processor_shell",
                                                "Fenceline, with the everyday flags of Perfetto's program",
                                                options,
                                                run,
                                                "[TRACE]",
                                                .needs_no_trace = true,
                                                .is_program = true};
