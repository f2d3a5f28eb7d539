/* The SQL part of fenceline.h. */
#include "api/query.h"

#include <errno.h>

#include "api/trace.h"
#include "load/loader.h"
#include "sql/dialect/legacy.h"
#include "sql/dialect/module.h"
#include "sql/parameters.h"

struct fenceline_session {
    struct sql_session sql;
};

struct opening {
    struct fenceline_trace *trace;
    struct fenceline_session *session;
};

static bool open_session(void *context, struct error *error)
{
    struct opening *opening = context;
    opening->session = NEW(struct fenceline_session);
    if (!sql_session_open(&opening->session->sql, opening->trace->store, error))
        return false;
    opening->session->sql.why_empty = loader_why_empty(opening->trace->loader);
    return true;
}

struct fenceline_session *fenceline_session_open(struct fenceline_trace *trace, struct fenceline_error *error)
{
    struct opening opening = {trace};
    if (api_call(open_session, &opening, error))
        return opening.session;
    fenceline_session_close(opening.session);
    return NULL;
}

void fenceline_session_close(struct fenceline_session *session)
{
    if (session)
        sql_session_close(&session->sql);
    free(session);
}

void fenceline_session_interrupt(struct fenceline_session *session)
{
    sql_session_interrupt(&session->sql);
}

struct adding {
    struct dialect *dialect;
    const char *folder, *name;
};

static bool add_package(void *context, struct error *error)
{
    const struct adding *adding = context;
    return modules_add_package(adding->dialect, adding->folder, adding->name, error);
}

bool fenceline_session_add_package(struct fenceline_session *session, const char *folder, const char *name,
                                   struct fenceline_error *error)
{
    return api_call(add_package, &(struct adding){session->sql.dialect, folder, name}, error);
}

size_t fenceline_statement_size(const char *sql)
{
    return script_statement_size(sql);
}

bool fenceline_sql_is_blank(const char *sql)
{
    return *script_skip_blank(sql) == '\0';
}

struct querying {
    struct sql_session *session;
    const char *sql, *file;
    size_t first_line;
    struct fenceline_cursor *cursor;
};

static bool run_query(void *context, struct error *error)
{
    struct querying *querying = context;
    querying->cursor = NEW(struct fenceline_cursor);
    querying->cursor->rows.session = querying->session;
    querying->session->interrupted = querying->session->read_empty_trace = false;
    struct sql_source *source = sql_source_new(querying->file, querying->first_line, str_from(querying->sql));
    return script_run(querying->session, source, &querying->cursor->rows.statement, error);
}

struct fenceline_cursor *fenceline_query(struct fenceline_session *session, const char *sql,
                                         struct fenceline_error *error)
{
    return fenceline_query_from(session, sql, NULL, 1, error);
}

struct fenceline_cursor *fenceline_query_from(struct fenceline_session *session, const char *sql, const char *file,
                                              size_t first_line, struct fenceline_error *error)
{
    struct querying querying = {&session->sql, sql, file, first_line};
    if (api_call(run_query, &querying, error))
        return querying.cursor;
    fenceline_cursor_close(querying.cursor);
    return NULL;
}

struct binding {
    struct querying querying;
    const struct fenceline_parameter *theirs;
    struct sql_parameters ours;
};

static bool run_with_parameters(void *context, struct error *error)
{
    struct binding *binding = context;
    struct sql_parameters *ours = &binding->ours;
    ours->items = NEW_ARRAY(struct fenceline_parameter, ours->count);
    for (size_t i = 0; i < ours->count; i++)
        api_copy_options(&ours->items[i], sizeof(*ours->items),
                         (const char *)binding->theirs + i * binding->theirs->size);
    return run_query(&binding->querying, error) && parameters_check_used(ours, error);
}

struct fenceline_cursor *fenceline_query_with(struct fenceline_session *session, const char *sql,
                                              const struct fenceline_parameter *parameters, size_t parameter_count,
                                              struct fenceline_error *error)
{
    struct binding binding = {{&session->sql, sql, NULL, 1}, parameters, {.count = parameter_count}};
    session->sql.parameters = &binding.ours;
    bool ran = api_call(run_with_parameters, &binding, error);
    session->sql.parameters = NULL;
    free(binding.ours.items);
    if (ran)
        return binding.querying.cursor;
    fenceline_cursor_close(binding.querying.cursor);
    return NULL;
}

void fenceline_cursor_close(struct fenceline_cursor *cursor)
{
    if (cursor)
        sqlite3_finalize(cursor->rows.statement);
    free(cursor);
}

static bool step(void *rows, struct error *error)
{
    return rows_next(rows, error) >= 0;
}

int fenceline_cursor_next(struct fenceline_cursor *cursor, struct fenceline_error *error)
{
    return api_call(step, &cursor->rows, error) ? !cursor->rows.ended : -1;
}

size_t fenceline_cursor_column_count(const struct fenceline_cursor *cursor)
{
    return (size_t)sqlite3_column_count(cursor->rows.statement);
}

const char *fenceline_cursor_column_name(const struct fenceline_cursor *cursor, size_t column)
{
    return column < fenceline_cursor_column_count(cursor) ? sqlite3_column_name(cursor->rows.statement, (int)column)
                                                          : NULL;
}

enum fenceline_type fenceline_cursor_type(const struct fenceline_cursor *cursor, size_t column)
{
    static const enum fenceline_type types[] = {
        [SQLITE_INTEGER] = FENCELINE_INTEGER, [SQLITE_FLOAT] = FENCELINE_REAL, [SQLITE_TEXT] = FENCELINE_TEXT,
        [SQLITE_BLOB] = FENCELINE_BLOB,       [SQLITE_NULL] = FENCELINE_NULL,
    };
    return types[sqlite3_column_type(cursor->rows.statement, (int)column)];
}

int64_t fenceline_cursor_integer(const struct fenceline_cursor *cursor, size_t column)
{
    return sqlite3_column_int64(cursor->rows.statement, (int)column);
}

double fenceline_cursor_real(const struct fenceline_cursor *cursor, size_t column)
{
    return sqlite3_column_double(cursor->rows.statement, (int)column);
}

bool fenceline_cursor_is_void(const struct fenceline_cursor *cursor, size_t column)
{
    return legacy_is_void(sqlite3_column_value(cursor->rows.statement, (int)column));
}

const char *fenceline_cursor_text(const struct fenceline_cursor *cursor, size_t column, size_t *size)
{
    const char *text = (const char *)sqlite3_column_text(cursor->rows.statement, (int)column);
    if (size)
        *size = (size_t)sqlite3_column_bytes(cursor->rows.statement, (int)column);
    return text;
}

struct writing {
    struct rows *rows;
    FILE *out;
    struct fenceline_rows_options options;
};

static bool write_in_format(const struct writing *writing, struct error *error)
{
    switch (writing->options.format) {
    case FENCELINE_ROWS_TABLE:
        return rows_write_table(writing->rows, writing->out, error);
    case FENCELINE_ROWS_CSV:
        return rows_write_csv(writing->rows, writing->out, writing->options.raw, error);
    case FENCELINE_ROWS_JSON:
        return rows_write_json(writing->rows, writing->out, error);
    }
    return error_set(error, "there is no format %d for rows", (int)writing->options.format);
}

static bool write_rows(void *context, struct error *error)
{
    const struct writing *writing = context;
    bool queried = write_in_format(writing, error);
    if (fflush(writing->out) != 0 || ferror(writing->out))
        return error_set(error, "cannot write the result: %s", strerror(errno));
    return queried;
}

bool fenceline_cursor_write(struct fenceline_cursor *cursor, FILE *out, const struct fenceline_rows_options *options,
                            struct fenceline_error *error)
{
    struct writing writing = {&cursor->rows, out};
    api_copy_options(&writing.options, sizeof(writing.options), options);
    flockfile(out);
    bool written = api_call(write_rows, &writing, error);
    funlockfile(out);
    return written;
}
