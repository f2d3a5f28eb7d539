#include "runner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool runner_set_format(struct runner *runner, const char *name)
{
    static const char *const names[] = {
        [FENCELINE_ROWS_TABLE] = "table", [FENCELINE_ROWS_CSV] = "csv", [FENCELINE_ROWS_JSON] = "json"};
    for (size_t format = 0; format < sizeof(names) / sizeof(names[0]); format++) {
        if (strcmp(name, names[format]) == 0) {
            runner->output.format = (enum fenceline_rows_format)format;
            return true;
        }
    }
    return false;
}

/* The lines that show the place are indented, which tells them from a line break in a file's name. */
enum status runner_print_error(const char *subject, char *message)
{
    fputs("fenceline: ", stderr);
    if (subject) {
        fenceline_write_text(stderr, subject);
        fputs(": ", stderr);
    }
    for (char *line = message, *end; line; line = end ? end + 1 : NULL) {
        if ((end = strstr(line, "\n  ")))
            *end = '\0';
        fenceline_write_text(stderr, line);
        fputc('\n', stderr);
    }
    return STATUS_FAILED;
}

enum status runner_run(const struct runner *runner, const char *sql)
{
    struct fenceline_error error;
    struct fenceline_cursor *cursor = fenceline_query_from(runner->session, sql, runner->file, runner->line, &error);
    bool done = cursor && fenceline_cursor_write(cursor, stdout, &runner->output, &error);
    fenceline_cursor_close(cursor);
    return done ? STATUS_DONE : runner_print_error(NULL, error.message);
}

/* Returns NULL, or the cause of the failure. */
static const char *read_text(FILE *file, char **text)
{
    size_t capacity = 0;
    ssize_t size = getdelim(text, &capacity, '\0', file);
    if (size < 0)
        return feof(file) ? "it is empty" : strerror(errno);
    return (*text)[size - 1] == '\0' ? "it is not UTF-8 text" : NULL;
}

char *runner_read_file(const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    char *text = NULL;
    const char *cause = file ? read_text(file, &text) : strerror(errno);
    if (file && !is_stdin)
        fclose(file);
    if (!cause)
        return text;
    command_fail("cannot read SQL from %s: %s", is_stdin ? "standard input" : path, cause);
    free(text);
    return NULL;
}

const char *runner_skip_bom(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

enum status runner_write_times(const char *path, int64_t load_ns, int64_t query_ns, const char *line_end)
{
    FILE *file = fopen(path, "we");
    if (file)
        fprintf(file, "%" PRId64 ",%" PRId64 "%s", load_ns, query_ns, line_end);
    return file && fclose(file) == 0 ? STATUS_DONE : command_fail("cannot write %s: %s", path, strerror(errno));
}
