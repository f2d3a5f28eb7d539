/* One SQLite connection over a store, and what its tables and functions share. */
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/map.h"
#include "sql/fold/state.h"
#include "sql/hazards.h"
#include "store/arg_finder.h"

struct clock_row {
    int64_t clock, ts, value;
};

struct sql_session {
    sqlite3 *db;
    struct store *store;
    struct arg_finder args;
    VECTOR(struct clock_row) clock_rows; /* clock_snapshot in order, once a function has needed it */
    struct map arg_stretches;            /* for args.id */
    struct dialect *dialect;
    struct sql_parameters *parameters; /* while a script that was given some runs */
    const char *why_empty;             /* if the trace is an empty file: the error for whatever reads it */
    bool read_empty_trace;
    struct hazards hazards;
    struct folding folding;
    struct store_vtab *packed_tables; /* a list of those that are connected */
    sqlite3_vtab_cursor *last_scan;   /* of a packed table: the last to start, while it is open */
    atomic_bool interrupted;          /* for loops that run long without returning to SQLite */
};

/* `session` starts zeroed, and must be closed even if this fails or raises. */
bool sql_session_open(struct sql_session *session, struct store *store, struct error *error);
void sql_session_close(struct sql_session *session);

/* Safe in a signal handler. */
void sql_session_interrupt(struct sql_session *session);

/* For whatever is about to read the trace. Fails if that is an empty file. */
bool sql_session_may_read(struct sql_session *session, struct error *error);

/* Takes over the connection's last error. Returns false. */
bool sql_session_fail(const struct sql_session *session, struct error *error);
