/* What a session's Perfetto statements have defined. */
#pragma once

#include "base/vector.h"
#include "sql/session.h"

struct dialect {
    VECTOR(struct user_table *) tables; /* NULL where one was dropped */
    sqlite3_module table_module;
    bool making_table;
    VECTOR(struct user_index) indexes;
};

/* Sets the session's `dialect`, and registers what its statements rely on. */
bool dialect_open(struct sql_session *session);

/* Closes the connection too, since each holds parts of the other. */
void dialect_close(struct sql_session *session);
