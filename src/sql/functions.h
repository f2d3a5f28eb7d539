/* The SQL functions that Fenceline adds to SQLite's: Perfetto's, and those of newer SQLites. */
#pragma once

#include "sql/session.h"

bool functions_register(struct sql_session *session);
