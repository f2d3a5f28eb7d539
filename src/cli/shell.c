#include "shell.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "line_editor.h"
#include "shell_schema.h"

enum { MAX_NESTED_FILES = 16 };

struct shell {
    struct runner *runner;
    bool timed, quitting;
    unsigned nested_files;
    char *pending; /* the lines of a statement that has not ended */
    size_t pending_size;
    size_t lines_read; /* from the current file; the runner has the line that `pending` starts on */
};

/* A signal handler can reach only globals. */
static struct fenceline_session *_Atomic interruptible;
static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
    fenceline_session_interrupt(interruptible);
}

static enum status run_file(struct shell *shell, FILE *file);

static enum status run_statement(const struct shell *shell, const char *sql)
{
    if (fenceline_sql_is_blank(sql))
        return STATUS_DONE;
    int64_t began = command_now_ns();
    enum status status = interrupted ? command_fail("interrupted") : runner_run(shell->runner, sql);
    if (shell->timed && status == STATUS_DONE)
        fprintf(stderr, "Time: %.3f ms\n", (double)(command_now_ns() - began) / 1e6);
    return status;
}

static enum status dot_mode(struct shell *shell, const char *name)
{
    return runner_set_format(shell->runner, name) ? STATUS_DONE : command_fail(".mode takes table, csv or json");
}

static enum status dot_quit(struct shell *shell, const char *unused)
{
    (void)unused;
    shell->quitting = true;
    return STATUS_DONE;
}

static enum status dot_read(struct shell *shell, const char *path)
{
    if (!*path)
        return command_fail(".read takes a file's name");
    if (shell->nested_files == MAX_NESTED_FILES)
        return command_fail("%s: .read is nested more than %d deep", path, MAX_NESTED_FILES);
    FILE *file = fopen(path, "re");
    if (!file)
        return command_fail("cannot read SQL from %s: %s", path, strerror(errno));
    const char *outer_file = shell->runner->file;
    size_t outer_lines = shell->lines_read;
    shell->runner->file = path;
    shell->lines_read = 0;
    shell->nested_files++;
    enum status status = run_file(shell, file);
    shell->nested_files--;
    shell->runner->file = outer_file;
    shell->lines_read = outer_lines;
    fclose(file);
    return status;
}

static enum status dot_schema(struct shell *shell, const char *table)
{
    return schema_print_columns(shell->runner->session, table);
}

static enum status dot_tables(struct shell *shell, const char *part)
{
    return schema_print_tables(shell->runner->session, part);
}

static enum status dot_timer(struct shell *shell, const char *setting)
{
    if (*setting && strcmp(setting, "on") != 0 && strcmp(setting, "off") != 0)
        return command_fail(".timer takes on or off");
    shell->timed = *setting ? strcmp(setting, "on") == 0 : !shell->timed;
    return STATUS_DONE;
}

static enum status dot_help(struct shell *shell, const char *unused);

static const struct dot_command {
    const char *name, *argument, *help;
    enum status (*run)(struct shell *shell, const char *argument);
} dot_commands[] = {
    {".tables", "[TEXT]", "list the tables and views, or those with TEXT in their names", dot_tables},
    {".schema", "[TABLE]", "show a table's columns and what they mean", dot_schema},
    {".mode", "FORMAT", "print rows as table, csv or json", dot_mode},
    {".timer", "[on|off]", "show how long each statement takes", dot_timer},
    {".read", "FILE", "run a file's statements and commands", dot_read},
    {".help", "", "show this", dot_help},
    {".quit", "", "leave; so does Ctrl-D", dot_quit},
    {".exit", "", "the same", dot_quit},
    {0},
};

static enum status dot_help(struct shell *shell, const char *unused)
{
    (void)shell, (void)unused;
    for (const struct dot_command *command = dot_commands; command->name; command++)
        printf("%-8s %-9s %s\n", command->name, command->argument, command->help);
    puts("\nEnd a statement with ';'. Tab completes names. Ctrl-C stops a query or clears the line, and Ctrl-R "
         "searches.");
    return STATUS_DONE;
}

static enum status run_dot_command(struct shell *shell, const char *line)
{
    size_t name_size = strcspn(line, " \t\r\n;");
    const struct dot_command *command = dot_commands;
    while (command->name && (strlen(command->name) != name_size || strncmp(line, command->name, name_size) != 0))
        command++;
    if (!command->name)
        return command_fail("there is no command %.*s; try .help", (int)name_size, line);

    const char *start = line + name_size + strspn(line + name_size, " \t"), *end = strchr(start, '\0');
    while (end > start && strchr(" \t\r\n;", end[-1]))
        end--;
    char *argument = strndup(start, (size_t)(end - start));
    enum status status = argument ? command->run(shell, argument) : command_fail("out of memory");
    free(argument);
    fflush(stdout);
    return status;
}

/* Runs the pending statements that have ended. A failure drops the rest. */
static enum status run_ended(struct shell *shell)
{
    char *rest = shell->pending;
    for (size_t size; (size = fenceline_statement_size(rest)); rest += size) {
        char next = rest[size];
        rest[size] = '\0';
        if (run_statement(shell, rest) != STATUS_DONE) {
            shell->pending_size = 0;
            return STATUS_FAILED;
        }
        for (const char *at = rest; (at = strchr(at, '\n')); at++)
            shell->runner->line++;
        rest[size] = next;
    }
    shell->pending_size -= (size_t)(rest - shell->pending);
    memmove(shell->pending, rest, shell->pending_size + 1);
    return STATUS_DONE;
}

static enum status take_line(struct shell *shell, const char *line)
{
    const char *first = line + strspn(line, " \t");
    shell->lines_read++;
    if (shell->pending_size == 0)
        shell->runner->line = shell->lines_read;
    if (shell->pending_size == 0 && *first == '.')
        return run_dot_command(shell, first);

    size_t size = strlen(line);
    char *pending = realloc(shell->pending, shell->pending_size + size + 1);
    if (!pending)
        return command_fail("out of memory");
    shell->pending = pending;
    memcpy(pending + shell->pending_size, line, size + 1);
    shell->pending_size += size;
    enum status status = strchr(line, ';') || strstr(line, "*/") ? run_ended(shell) : STATUS_DONE;
    if (fenceline_sql_is_blank(pending))
        shell->pending_size = 0;
    return status;
}

static enum status run_file(struct shell *shell, FILE *file)
{
    enum status status = STATUS_DONE;
    char *line = NULL;
    size_t capacity = 0;
    for (bool first = true; status == STATUS_DONE && !shell->quitting; first = false) {
        ssize_t size = getline(&line, &capacity, file);
        if (size < 0 && !feof(file))
            status = command_fail("cannot read SQL: %s", strerror(errno));
        else if (size < 0)
            break;
        else if (strlen(line) != (size_t)size)
            status = command_fail("cannot read SQL: it is not UTF-8 text");
        else
            status = take_line(shell, first ? runner_skip_bom(line) : line);
    }
    free(line);
    /* The last statement needs no semicolon. */
    if (status == STATUS_DONE && shell->pending_size)
        status = run_statement(shell, shell->pending);
    shell->pending_size = 0;
    return status;
}

static void offer_names(void *context, enum name_kind kind, struct completion *completion)
{
    const struct shell *shell = context;
    if (kind != NAME_OF_COMMAND)
        schema_offer_names(shell->runner->session, kind == NAME_OF_ANYTHING, completion);
    for (const struct dot_command *command = dot_commands; kind == NAME_OF_COMMAND && command->name; command++)
        completion_offer(completion, command->name);
}

static void converse(struct shell *shell, struct line_editor *editor)
{
    fputs("End a statement with ';'. Try .tables, .schema gpu_job or .help.\n", stderr);
    while (!shell->quitting) {
        const char *line;
        bool continues = shell->pending_size > 0;
        enum line_result result = line_editor_read(editor, continues ? "      ...> " : "fenceline> ", continues, &line);
        interrupted = false;
        if (!continues)
            shell->lines_read = 0;
        if (result == LINE_READ)
            take_line(shell, line);
        else
            shell->pending_size = 0;
        shell->quitting |= result == LINE_END_OF_INPUT;
    }
}

static enum status run_on_terminal(struct shell *shell)
{
    struct line_editor *editor = line_editor_open(offer_names, shell);
    if (!editor)
        return command_fail("cannot set up line editing");
    interruptible = shell->runner->session;
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, &before);
    converse(shell, editor);
    sigaction(SIGINT, &before, NULL);
    line_editor_close(editor);
    return STATUS_DONE;
}

enum status shell_run(struct runner *runner)
{
    struct shell shell = {runner};
    enum status status = isatty(STDIN_FILENO) ? run_on_terminal(&shell) : run_file(&shell, stdin);
    free(shell.pending);
    return status;
}
