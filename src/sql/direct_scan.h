/*
 * Reads a statement's rows by the batch, if they come straight from a loop that fold/loop.h knows, as those of a view
 * or of a join by id do. SQLite then gives only the first row of each batch, which is many times as fast.
 */
#pragma once

#include "sql/fold/values.h"

/* Start with {session, statement}, before the statement's first step. */
struct direct_scan {
    struct sql_session *session;
    sqlite3_stmt *statement;
    bool (*accepts)(void *context); /* If set, it sees each batch first, and may leave it to SQLite. */
    void *context;
    bool has_ended; /* Its LIMIT is reached, and it must not be stepped again. */

    /* The rows last taken are at these places in each column's values. */
    uint32_t count;
    const uint16_t *rows;

    uint64_t rows_given, next_try, limit;
    struct direct_work *work;
};

/* For each row that SQLite gives. Takes those that follow it, if it can, and returns how many. May raise. */
uint32_t direct_scan_take(struct direct_scan *scan);

/* A column of the rows taken, or NULL if in all of them it is as in SQLite's row. */
const struct values *direct_scan_column(const struct direct_scan *scan, size_t column);

void direct_scan_free(struct direct_scan *scan);
