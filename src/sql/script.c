#include "sql/script.h"

#include <limits.h>

/* Returns `at` itself unless a closed comment starts there. */
static const char *skip_comment(const char *at)
{
    if (at[0] == '-' && at[1] == '-')
        return strchrnul(at, '\n');
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

const char *script_skip_blank(const char *sql)
{
    for (;;) {
        const char *next = skip_comment(sql + strspn(sql, " \t\r\n\f;"));
        if (next == sql)
            return sql;
        sql = next;
    }
}

/* The next semicolon outside quotes and comments, or NULL. */
static const char *find_semicolon(const char *at)
{
    while ((at = strpbrk(at, ";'\"`[-/")) && *at != ';') {
        if (*at != '-' && *at != '/') {
            at = strchr(at + 1, *at == '[' ? ']' : *at);
            if (!at)
                return NULL;
            at++;
        } else if (skip_comment(at) != at) {
            at = skip_comment(at);
        } else if (at[0] == '/' && at[1] == '*') {
            return NULL;
        } else {
            at++;
        }
    }
    return at;
}

size_t script_statement_size(const char *sql)
{
    for (const char *end = sql; (end = find_semicolon(end));) {
        /* A trigger's body has semicolons of its own. */
        size_t size = (size_t)(++end - sql);
        char *statement = strndup(sql, size);
        bool complete = !statement || sqlite3_complete(statement);
        free(statement);
        if (complete)
            return size;
    }
    return 0;
}

int script_step(struct sql_session *session, sqlite3_stmt *statement, struct error *error)
{
    /* SQLite forgets an interrupt that comes between two statements. */
    int status = session->interrupted ? SQLITE_INTERRUPT : sqlite3_step(statement);
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return status == SQLITE_ROW;
    if (status == SQLITE_INTERRUPT)
        error_set(error, "interrupted");
    else
        sql_session_fail(session, error);
    return -1;
}

static bool run_to_end(struct sql_session *session, sqlite3_stmt *statement, struct error *error)
{
    int stepped = statement != NULL;
    while (stepped > 0)
        stepped = script_step(session, statement, error);
    sqlite3_finalize(statement);
    return stepped == 0;
}

bool script_run(struct sql_session *session, const char *sql, sqlite3_stmt **last, struct error *error)
{
    session->interrupted = false;
    *last = NULL;
    for (sql = script_skip_blank(sql); *sql;) {
        size_t size = script_statement_size(sql);
        size = size ? size : strlen(sql);
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(session->db, sql, (int)min_u64(size, INT_MAX), &statement, NULL) != SQLITE_OK)
            return sql_session_fail(session, error);
        sql = script_skip_blank(sql + size);
        if (!*sql)
            *last = statement;
        else if (!run_to_end(session, statement, error))
            return false;
    }
    return true;
}
