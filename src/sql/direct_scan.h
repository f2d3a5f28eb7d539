/*
 * Takes over a statement that only copies columns from a scan of one packed table, as one on a simple view does. Its
 * rows can then be read by the batch, many times as fast as SQLite hands them over.
 */
#pragma once

#include "sql/column.h"
#include "sql/session.h"

enum { MAX_DIRECT_COLUMNS = 64 };

struct direct_scan {
    sqlite3_vtab_cursor *cursor;
    const struct column *columns[MAX_DIRECT_COLUMNS]; /* the statement's */
    uint64_t row_limit;                               /* the caller must stop after this many */
};

/*
 * For a statement that has just given its first row. If this succeeds, all of its rows come from
 * store_cursor_take_rows(), and it must not be stepped again.
 */
bool direct_scan_begin(struct direct_scan *scan, struct sql_session *session, sqlite3_stmt *statement);

/* The same, but it also takes a statement with a constant LIMIT. */
bool direct_scan_begin_limited(struct direct_scan *scan, struct sql_session *session, sqlite3_stmt *statement);
