#include "sql/script.h"

#include <stdio.h>

#include "sql/dialect/create.h"
#include "sql/dialect/macro.h"
#include "sql/dialect/module.h"
#include "sql/parameters.h"

const char *script_skip_blank(const char *sql)
{
    while (*(sql = token_skip_space(sql)) == ';')
        sql++;
    return sql;
}

static bool is_trigger(struct token token)
{
    static const char *const optional[] = {"EXPLAIN", "QUERY", "PLAN", "CREATE", "TEMP", "TEMPORARY"};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        token = token_is(token, optional[i]) ? token_after(token) : token;
    return token_is(token, "TRIGGER");
}

size_t script_statement_size(const char *sql)
{
    /* A trigger's body has semicolons of its own, and ends with "; END". */
    bool in_trigger = is_trigger(token_at(sql));
    struct token before = {0};
    for (struct token token = token_at(sql); token.kind != TOKEN_END; before = token, token = token_after(token)) {
        if (token_is(token, ";") && !in_trigger)
            return (size_t)(token_end(token) - sql);
        if (token_is(before, ";") && token_is(token, "END"))
            in_trigger = false;
    }
    return 0;
}

int script_step(struct sql_session *session, sqlite3_stmt *statement, struct error *error)
{
    if (!sqlite3_stmt_busy(statement))
        hazards_note_text(&session->hazards, sqlite3_sql(statement));
    /* SQLite forgets an interrupt that comes between two statements. */
    int status = session->interrupted ? SQLITE_INTERRUPT : sqlite3_step(statement);
    if (status != SQLITE_ROW && statement == session->dialect->last_statement)
        arg_finder_rest(&session->args);
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return status == SQLITE_ROW;
    sql_session_fail(session, error);
    if (statement == session->dialect->last_statement && !session->interrupted && !session->read_empty_trace) {
        error_escape(error);
        size_t size = strlen(error->message);
        snprintf(error->message + size, sizeof(error->message) - size, "%s", session->dialect->last_place.message);
    }
    return -1;
}

static bool run_in_sqlite(struct statement *statement, sqlite3_stmt **last)
{
    sqlite3_stmt *prepared;
    if (!statement_prepare_rest(statement, &prepared))
        return false;
    if (!parameters_bind(statement, prepared)) {
        sqlite3_finalize(prepared);
        return false;
    }
    struct dialect *dialect = statement->session->dialect;
    if (last) {
        dialect->last_statement = prepared;
        dialect->last_place.message[0] = '\0';
        statement_add_place(&(struct statement){statement->session, &dialect->last_place, statement->text}, "at",
                            statement->next.text.data);
        *last = prepared;
        return true;
    }
    int status = SQLITE_ROW;
    while (status == SQLITE_ROW && !statement->session->interrupted)
        status = sqlite3_step(prepared);
    bool ran = status == SQLITE_DONE || statement_fail_in_sqlite(statement, statement->next.text.data);
    sqlite3_finalize(prepared);
    return ran;
}

static bool run_create(struct statement *statement, bool replace)
{
    static const struct {
        const char *kind;
        bool (*create)(struct statement *statement, bool replace);
    } kinds[] = {
        {"TABLE", create_table}, {"VIEW", create_view}, {"FUNCTION", create_function}, {"INDEX", create_index}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (parse_accept(statement, kinds[i].kind))
            return kinds[i].create(statement, replace);
    }
    return parse_expect(statement, "TABLE, VIEW, FUNCTION, MACRO or INDEX");
}

/* Takes all of the words, which have spaces between, or none. */
static bool accept_words(struct statement *statement, struct str words)
{
    struct token token = statement->next;
    for (; words.size; token = token_after(token)) {
        if (!same_name(token.text, str_split(&words, ' ')))
            return false;
    }
    statement->next = token;
    return true;
}

static bool run_statement(struct statement *statement, sqlite3_stmt **last)
{
    statement->next = token_at(statement->text.bytes.items);
    if (accept_words(statement, STR("CREATE PERFETTO MACRO")))
        return create_macro(statement, false);
    if (accept_words(statement, STR("CREATE OR REPLACE PERFETTO MACRO")))
        return create_macro(statement, true);
    if (!macros_expand(statement))
        return false;
    hazards_note_statement(&statement->session->hazards, statement->text.bytes.items);

    statement->next = token_at(statement->text.bytes.items);
    if (accept_words(statement, STR("INCLUDE PERFETTO")))
        return parse_expect(statement, "MODULE") && include_module(statement);
    if (accept_words(statement, STR("DROP PERFETTO")))
        return parse_expect(statement, "INDEX") && drop_index(statement);
    if (accept_words(statement, STR("CREATE PERFETTO")))
        return run_create(statement, false);
    if (accept_words(statement, STR("CREATE OR REPLACE PERFETTO")))
        return run_create(statement, true);
    return run_in_sqlite(statement, last);
}

struct running {
    struct sql_source *source;
    sqlite3_stmt **last;
    struct statement statement;
};

static bool run_statements(void *context, struct error *error)
{
    struct running *running = context;
    struct statement *statement = &running->statement;
    for (const char *sql = script_skip_blank(running->source->text); *sql;) {
        if (statement->session->interrupted)
            return sql_session_fail(statement->session, error);
        size_t size = script_statement_size(sql);
        struct str text = size ? (struct str){sql, size - 1} : str_from(sql);
        sql_text_append(&statement->text, text, (struct place){running->source, sql}, (struct place){0});
        sql = script_skip_blank(sql + text.size);
        if (!run_statement(statement, *sql ? NULL : running->last))
            return false;
        statement_free(statement);
        arg_finder_rest(&statement->session->args);
    }
    return true;
}

bool script_run(struct sql_session *session, struct sql_source *source, sqlite3_stmt **last, struct error *error)
{
    struct running running = {source, last, {session, error}};
    if (last)
        *last = NULL;
    bool ran = error_guard(run_statements, &running, error);
    statement_free(&running.statement);
    sql_source_release(source);
    return ran;
}
