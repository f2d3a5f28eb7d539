/* The one virtual-table module that shows every table of the store. */
#pragma once

#include "sql/session.h"

bool store_tables_register(struct sql_session *session);
