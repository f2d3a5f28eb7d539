/* The SQL functions that Fenceline adds to SQLite's. */
#pragma once

#include "sql/session.h"

bool functions_register(struct sql_session *session);
