/* One statement with its macros expanded, which knows where each part was written, so that an error can point there. */
#pragma once

#include "base/vector.h"
#include "sql/dialect/token.h"
#include "sql/session.h"

/* SQL as someone wrote it. It lives while a script runs it, or a macro's body is in it. */
struct sql_source {
    char *name; /* NULL if it is no file */
    char *text;
    size_t first_line;
    unsigned users;
};

struct sql_source *sql_source_new(const char *name, size_t first_line, struct str text);
void sql_source_release(struct sql_source *source);

struct place {
    struct sql_source *source;
    const char *at;
};

/* A run of a statement's text that was written in one piece. */
struct piece {
    size_t start;
    struct place origin;
    struct place call; /* the outermost macro call that brought it in, if any */
};

struct sql_text {
    VECTOR(char) bytes; /* with a NUL after the last */
    VECTOR(struct piece) pieces;
};

void sql_text_append(struct sql_text *text, struct str bytes, struct place origin, struct place call);

/* The piece that holds the byte at `offset`, cut to start there. */
struct piece sql_text_locate(const struct sql_text *text, size_t offset);
void sql_text_append_part(struct sql_text *text, const struct sql_text *from, struct str part);
void sql_text_free(struct sql_text *text);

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
