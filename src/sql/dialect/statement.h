/* One statement as it is parsed and run, and errors that point to their place in it. */
#pragma once

#include "sql/dialect/sql_text.h"
#include "sql/dialect/token.h"
#include "sql/session.h"

struct statement {
    struct sql_session *session;
    struct error *error;
    struct sql_text text;
    struct token next;  /* the first that has not been parsed */
    struct arena arena; /* for what is parsed out of it */
};

void statement_free(struct statement *statement);

/* Makes one short line of the message, so that text from a query or a trace cannot pass for a place. */
void error_escape(struct error *error);

/* Adds lines to the error that show where `at` was written. `relation` is "at", or the like. */
void statement_add_place(const struct statement *statement, const char *relation, const char *at);

/* Sets the error, with a caret under `at`, which points into the statement's text. Returns false. */
PRINTF_LIKE(3) bool statement_fail(const struct statement *statement, const char *at, const char *format, ...);

/* The same, for the connection's last error, which came from the SQL that starts at `sql`. */
bool statement_fail_in_sqlite(const struct statement *statement, const char *sql);

/* Prepares all that has not been parsed. */
bool statement_prepare_rest(struct statement *statement, sqlite3_stmt **prepared);

/* Runs SQL of our own making, with sqlite3_mprintf()'s format. A failure is shown at `at`. */
bool statement_execute(const struct statement *statement, const char *at, const char *format, ...);

/* Whether SQL of our own making, which has one parameter, gives a row. */
bool statement_finds_row(const struct statement *statement, const char *sql, const char *parameter);
