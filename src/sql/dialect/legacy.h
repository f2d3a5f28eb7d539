/* The functions that older Perfetto queries call in place of statements: create_function() and its kin. */
#pragma once

#include "sql/session.h"

bool legacy_register(struct sql_session *session);

/* Whether it is what these functions return, which SQL sees as NULL. */
bool legacy_is_void(sqlite3_value *value);
