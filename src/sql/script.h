/* Splits SQL into statements, and runs them. All of a user's SQL comes through here. */
#pragma once

#include "sql/dialect/statement.h"

/* Returns what follows the spaces, semicolons and closed comments at the front. */
const char *script_skip_blank(const char *sql);

/* The bytes that the first statement takes, with its semicolon, or 0 if it has not ended. */
size_t script_statement_size(const char *sql);

/*
 * Runs every statement but the last, which it prepares. `*last` is NULL if there is none, or it is one of Perfetto's,
 * which give no rows. With no `last`, runs them all. Takes over the source.
 */
bool script_run(struct sql_session *session, struct sql_source *source, sqlite3_stmt **last, struct error *error);

/* Returns 1 on a row, 0 past the last, and -1 on failure. Must not be called again after 0 or -1. */
int script_step(struct sql_session *session, sqlite3_stmt *statement, struct error *error);
