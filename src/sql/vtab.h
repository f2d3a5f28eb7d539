/* What all of our virtual tables have in common. */
#pragma once

#include "sql/session.h"

struct vtab {
    sqlite3_vtab base;
    struct sql_session *session;
};

/* "INTEGER", "REAL" or "TEXT". */
const char *vtab_column_type(const struct table_schema *table, const struct column_schema *column);

/*
 * The body of an xConnect: declares the columns, and makes a zeroed table of `size` bytes that starts with a struct
 * vtab. With a `primary_key` the table has no rowid.
 */
int vtab_connect(struct sql_session *session, const struct table_schema *schema, const char *primary_key, size_t size,
                 sqlite3_vtab **table);

/* The same, for columns that a CREATE TABLE declares. The second ends the builder. */
int vtab_connect_declared(struct sql_session *session, const char *declaration, size_t size, sqlite3_vtab **table);
int vtab_connect_built(struct sql_session *session, sqlite3_str *declaration, size_t size, sqlite3_vtab **table);
int vtab_disconnect(sqlite3_vtab *table);

/* The body of an xOpen: makes a zeroed cursor of `size` bytes. */
int vtab_open(size_t size, sqlite3_vtab_cursor **cursor);

/* The start of a cursor whose xFilter lists all of its rows, and the methods that go through them. */
struct list_cursor {
    sqlite3_vtab_cursor base;
    size_t at, count;
};

int list_cursor_next(sqlite3_vtab_cursor *cursor);
int list_cursor_eof(sqlite3_vtab_cursor *cursor);
int list_cursor_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid);

/* Runs what may raise, since nothing may unwind through SQLite. Returns SQLite's status. */
int vtab_guard(sqlite3_vtab *table, bool (*action)(void *context, struct error *error), void *context);

/* For the xBestIndex of a table that reads the trace: see sql_session_may_read(). Returns SQLite's status. */
int vtab_may_read(sqlite3_vtab *table);

/* The body of the xBestIndex of a costly table function whose one argument is this hidden column. */
int vtab_take_argument(sqlite3_index_info *info, int column);

/* The same for a cheap one, which gives a few rows for an id. */
int vtab_take_id(sqlite3_index_info *info, int column);

/* Whether the constraint compares text byte by byte. */
bool vtab_is_binary(sqlite3_index_info *info, int constraint);

/* The constraint's right-hand side if that is a literal, or else NULL. */
sqlite3_value *vtab_literal(sqlite3_index_info *info, int constraint);

/* A value that is not NULL, as text. May raise. */
struct str vtab_text(sqlite3_value *value);

/* A value as a numeric column is compared with it: text that reads as a number is that number. */
struct number {
    int type; /* SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_NULL, or another for what is above every number */
    int64_t integer;
    double real;
};

/* May raise. */
struct number vtab_number(sqlite3_value *value);

/* Finds the integer that equals the value, if there is one. May raise. */
bool vtab_integer(sqlite3_value *value, int64_t *integer);
