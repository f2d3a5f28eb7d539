/* perfetto_table_info(name): how a packed table's columns are held, in Perfetto's terms. */
#pragma once

#include "sql/session.h"

bool table_info_register(struct sql_session *session);
