/* What a session's Perfetto statements have defined. */
#pragma once

#include "base/vector.h"
#include "sql/session.h"

struct dialect {
    VECTOR(struct user_table *) tables; /* NULL where one was dropped */
    sqlite3_module table_module;
    bool making_table;
    VECTOR(struct user_index) indexes;

    /* What is replaced stays in these two, since a running statement may be using it. The last of a name counts. */
    VECTOR(struct macro *) macros;
    VECTOR(struct routine *) routines;
    unsigned call_depth;

    VECTOR(struct module) modules;
    unsigned include_depth;
    struct arena names;

    /* A script's last statement runs after the script has gone, so the lines that show its place are kept. */
    const sqlite3_stmt *last_statement;
    struct error last_place;
};

/* Sets the session's `dialect`, and registers what its statements rely on. */
bool dialect_open(struct sql_session *session);

/* Closes the connection too, since each holds parts of the other. */
void dialect_close(struct sql_session *session);
