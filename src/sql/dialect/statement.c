#include "sql/dialect/statement.h"

#include <stdarg.h>

#include "base/escape.h"
#include "sql/dialect/module.h"
#include "sql/dialect/suggest.h"

void statement_free(struct statement *statement)
{
    sql_text_free(&statement->text);
    arena_free(&statement->arena);
}

/* What does not fit is dropped. */
static FILE *open_end_of(struct error *error)
{
    size_t size = strlen(error->message);
    error->message[sizeof(error->message) - 1] = '\0';
    return fmemopen(error->message + size, sizeof(error->message) - 1 - size, "w");
}

void error_escape(struct error *error)
{
    enum { CAUSE_COLUMNS = 500 };
    struct error cause = *error;
    error->message[0] = '\0';
    FILE *out = open_end_of(error);
    if (!out) {
        error_set(error, "out of memory");
        return;
    }
    escape_terminal(out, str_from(cause.message), CAUSE_COLUMNS);
    fclose(out);
}

/* Returns the columns taken. A tab takes one. */
static size_t write_code(FILE *out, struct str code, size_t max_columns)
{
    size_t columns = 0;
    while (code.size && columns < max_columns) {
        const char *end = code.data + code.size;
        struct str part = str_split(&code, '\t');
        columns += escape_terminal(out, part, max_columns - columns);
        if (part.data + part.size < end)
            columns += escape_terminal(out, STR(" "), 1);
    }
    return columns;
}

static void write_line_with_caret(FILE *out, const char *line, const char *at)
{
    enum { BYTES_BEFORE = 70, COLUMNS_AFTER = 50 };
    line += min_u64(strspn(line, " \t"), (size_t)(at - line));
    bool is_cut = at - line > BYTES_BEFORE;
    for (line = is_cut ? at - BYTES_BEFORE : line; is_cut && (*line & 0xc0) == 0x80 && line < at;)
        line++;
    fputs(is_cut ? "\n    …" : "\n    ", out);
    size_t column = is_cut + write_code(out, str_between(line, at), SIZE_MAX);
    write_code(out, (struct str){at, strcspn(at, "\r\n")}, COLUMNS_AFTER);
    fprintf(out, "\n    %*s^", (int)column, "");
}

static void add_place(struct error *error, const char *relation, struct place place)
{
    FILE *out = open_end_of(error);
    if (!out)
        return;
    size_t number = place.source->first_line;
    const char *line = place.source->text;
    for (const char *end; (end = memchr(line, '\n', (size_t)(place.at - line))); line = end + 1)
        number++;
    fprintf(out, "\n  %s ", relation);
    escape_terminal(out, str_from(place.source->name ? place.source->name : "line"), SIZE_MAX);
    fprintf(out, "%c%zu:", place.source->name ? ':' : ' ', number);
    write_line_with_caret(out, line, place.at);
    fclose(out);
}

void statement_add_place(const struct statement *statement, const char *relation, const char *at)
{
    if (statement->session->interrupted || statement->session->read_empty_trace)
        return;
    struct piece piece = sql_text_locate(&statement->text, (size_t)(at - statement->text.bytes.items));
    add_place(statement->error, relation, piece.origin);
    if (piece.call.source)
        add_place(statement->error, "in the macro called at", piece.call);
}

bool statement_fail(const struct statement *statement, const char *at, const char *format, ...)
{
    if (statement->session->interrupted || statement->session->read_empty_trace)
        return sql_session_fail(statement->session, statement->error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(statement->error->message, sizeof(statement->error->message), format, arguments);
    va_end(arguments);
    error_escape(statement->error);
    statement_add_place(statement, "at", at);
    return false;
}

/* Where the SQL first has this name, or else its start. */
static const char *find_name(const char *sql, struct str name)
{
    for (struct token token = token_at(sql); token.kind != TOKEN_END; token = token_after(token)) {
        bool quoted = token.kind == TOKEN_QUOTED && *token.text.data != '\'';
        if (same_name(quoted ? (struct str){token.text.data + 1, token.text.size - 2} : token.text, name))
            return token.text.data;
    }
    return sql;
}

bool statement_fail_in_sqlite(const struct statement *statement, const char *sql)
{
    struct sql_session *session = statement->session;
    struct error cause;
    sql_session_fail(session, &cause);
    int offset = sqlite3_error_offset(session->db);
    const char *at = offset >= 0 && (size_t)offset <= strlen(sql) ? sql + offset : sql;
    if (strcmp(cause.message, "incomplete input") == 0) {
        for (struct token token = token_at(sql); token.kind != TOKEN_END; token = token_after(token))
            at = token_end(token);
    }
    struct unknown_name unknown;
    if (!suggest_parse(cause.message, &unknown))
        return statement_fail(statement, at, "%s", cause.message);

    /* SQLite gives no offset for a table, and for a name inside a view, one into the view's own text. */
    if (offset < 0 || !memmem(at, strnlen(at, strlen(cause.message)), unknown.name.data, unknown.name.size))
        at = find_name(sql, unknown.name);
    const char *module =
        unknown.kind == UNKNOWN_COLUMN ? NULL : modules_find_definition(session->dialect, unknown.name);
    if (module)
        return statement_fail(statement, at, "%s (it needs INCLUDE PERFETTO MODULE %s)", cause.message, module);
    char nearest[MAX_SUGGESTED_NAME];
    if (suggest_nearest(session, &unknown, sql, nearest))
        return statement_fail(statement, at, "%s (did you mean %s?)", cause.message, nearest);
    return statement_fail(statement, at, "%s", cause.message);
}

bool statement_prepare_rest(struct statement *statement, sqlite3_stmt **prepared)
{
    const char *sql = statement->next.text.data, *tail;
    if (sqlite3_prepare_v2(statement->session->db, sql, -1, prepared, &tail) != SQLITE_OK)
        return statement_fail_in_sqlite(statement, sql);
    struct token after = token_at(tail);
    if (*prepared && after.kind == TOKEN_END)
        return true;
    sqlite3_finalize(*prepared);
    *prepared = NULL;
    return statement_fail(statement, after.text.data, "expected one statement");
}

bool statement_execute(const struct statement *statement, const char *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return error_set(statement->error, "out of memory");
    int status = sqlite3_exec(statement->session->db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK || statement_fail(statement, at, "%s", sqlite3_errmsg(statement->session->db));
}

bool statement_finds_row(const struct statement *statement, const char *sql, const char *parameter)
{
    sqlite3_stmt *query;
    bool found = sqlite3_prepare_v2(statement->session->db, sql, -1, &query, NULL) == SQLITE_OK &&
                 sqlite3_bind_text(query, 1, parameter, -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(query) == SQLITE_ROW;
    sqlite3_finalize(query);
    return found;
}
