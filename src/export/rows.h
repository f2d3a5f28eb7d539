/* Writes a statement's rows as an aligned table, CSV or JSON, as they come. */
#pragma once

#include <stdio.h>

#include "sql/script.h"

struct rows {
    struct sql_session *session;
    sqlite3_stmt *statement; /* NULL if there was none */
    bool ended;
    /* If set, moves the statement to its next row in place of the session. */
    int (*step)(void *context, struct error *error);
    void *step_context;
};

/* Returns 1 on a row, 0 past the last, and -1 on failure. */
int rows_next(struct rows *rows, struct error *error);

/* Each writes nothing if the first row fails, and stops early if `out` has an error, which the caller must check. */
bool rows_write_table(struct rows *rows, FILE *out, struct error *error);
bool rows_write_csv(struct rows *rows, FILE *out, bool raw, struct error *error);
bool rows_write_json(struct rows *rows, FILE *out, struct error *error);
