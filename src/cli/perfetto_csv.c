#include "perfetto_csv.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Perfetto prints nothing of a statement that fails. A result is held back up to this size, and streams from then on.
 */
enum { HELD_BYTES = 16 << 20 };
enum { REAL_BYTES = 256 }; /* where Perfetto cuts a huge number */

struct printer {
    FILE *held;
    char *bytes;
    size_t size;
    bool is_terminal, has_printed;
};

/* Quotes inside are not doubled, and a NUL ends the text. Only a terminal gets control characters spelled out. */
static void put_text(const struct printer *printer, const char *text)
{
    putc_unlocked('"', printer->held);
    if (printer->is_terminal)
        fenceline_write_text(printer->held, text ? text : "");
    else
        fputs_unlocked(text ? text : "", printer->held);
    putc_unlocked('"', printer->held);
}

static void put_value(const struct printer *printer, const struct fenceline_cursor *cursor, size_t column)
{
    char real[REAL_BYTES];
    switch (fenceline_cursor_type(cursor, column)) {
    case FENCELINE_NULL:
        put_text(printer, "[NULL]");
        break;
    case FENCELINE_INTEGER:
        fprintf(printer->held, "%" PRId64, fenceline_cursor_integer(cursor, column));
        break;
    case FENCELINE_REAL:
        if (snprintf(real, sizeof(real), "%f", fenceline_cursor_real(cursor, column)) > 0)
            fputs_unlocked(real, printer->held);
        break;
    case FENCELINE_TEXT:
        put_text(printer, fenceline_cursor_text(cursor, column, NULL));
        break;
    case FENCELINE_BLOB:
        put_text(printer, "<raw bytes>");
        break;
    }
}

/* False if memory ran out, for which a memory stream has no flag. */
static bool put_line(const struct printer *printer, const struct fenceline_cursor *cursor, bool is_header)
{
    errno = 0;
    for (size_t column = 0, count = fenceline_cursor_column_count(cursor); column < count; column++) {
        if (is_header)
            put_text(printer, fenceline_cursor_column_name(cursor, column));
        else
            put_value(printer, cursor, column);
        putc_unlocked(column + 1 < count ? ',' : '\n', printer->held);
    }
    return errno != ENOMEM;
}

static bool release(struct printer *printer, struct fenceline_error *error)
{
    if (fflush(printer->held) != 0 || ferror(printer->held) ||
        fwrite(printer->bytes, 1, printer->size, stdout) != printer->size || fflush(stdout) != 0) {
        snprintf(error->message, sizeof(error->message), "cannot write the result: %s", strerror(errno));
        return false;
    }
    return fseek(printer->held, 0, SEEK_SET) == 0;
}

static bool is_silent(const struct fenceline_cursor *cursor, bool has_row)
{
    if (fenceline_cursor_column_count(cursor) != 1)
        return fenceline_cursor_column_count(cursor) == 0;
    const char *name = fenceline_cursor_column_name(cursor, 0);
    return (name && strcmp(name, "suppress_query_output") == 0) || (has_row && fenceline_cursor_is_void(cursor, 0));
}

static bool print_result(struct printer *printer, struct fenceline_cursor *cursor, struct fenceline_error *error)
{
    int stepped = fenceline_cursor_next(cursor, error);
    if (stepped < 0 || is_silent(cursor, stepped)) {
        while (stepped > 0)
            stepped = fenceline_cursor_next(cursor, error);
        return stepped == 0;
    }
    if (printer->has_printed)
        putc_unlocked('\n', printer->held);
    printer->has_printed = true;
    if (!put_line(printer, cursor, true))
        return false;
    for (; stepped > 0; stepped = fenceline_cursor_next(cursor, error)) {
        if (!put_line(printer, cursor, false) || (ftell(printer->held) > HELD_BYTES && !release(printer, error)))
            return false;
    }
    return stepped == 0 && release(printer, error);
}

static bool run_statements(struct printer *printer, struct runner place, const char *sql, struct fenceline_error *error)
{
    bool done = true;
    while (done && *sql) {
        size_t size = fenceline_statement_size(sql);
        size = size ? size : strlen(sql);
        char *statement = strndup(sql, size);
        struct fenceline_cursor *cursor =
            statement ? fenceline_query_from(place.session, statement, place.file, place.line, error) : NULL;
        done = cursor && print_result(printer, cursor, error);
        fenceline_cursor_close(cursor);
        free(statement);
        for (; size > 0; size--)
            place.line += *sql++ == '\n';
    }
    return done;
}

enum status perfetto_csv_run(const struct runner *runner, const char *sql)
{
    if (fenceline_sql_is_blank(sql))
        return command_fail("No valid SQL to run");
    struct printer printer = {.is_terminal = isatty(STDOUT_FILENO)};
    struct fenceline_error error = {"out of memory"}; /* the one failure that sets no message */
    printer.held = open_memstream(&printer.bytes, &printer.size);
    bool done = printer.held && run_statements(&printer, *runner, sql, &error);
    if (printer.held)
        fclose(printer.held);
    free(printer.bytes);
    return done ? STATUS_DONE : runner_print_error(NULL, error.message);
}
