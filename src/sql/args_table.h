/* The `args` table, which decodes one set of arguments at a time. */
#pragma once

#include "sql/session.h"

extern const struct table_schema args_schema;

bool args_table_register(struct sql_session *session);
