/* The `fenceline_column` table: the public tables' and views' columns, with their docs. */
#pragma once

#include "sql/session.h"

bool catalog_register(struct sql_session *session);
