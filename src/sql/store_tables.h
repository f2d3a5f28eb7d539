/* The one virtual-table module that shows every table of the store. */
#pragma once

#include "sql/session.h"

bool store_tables_register(struct sql_session *session);

/* For a module that serves packed tables from elsewhere: the methods to copy, and the body of its xConnect. */
extern const sqlite3_module store_vtab_module;
int store_vtab_connect(struct sql_session *session, const struct table_schema *schema, const struct store *strings,
                       const struct table *rows, sqlite3_vtab **table);

/* Has a column's index built at the next search of it, rather than once searches have paid for it. */
void store_vtab_want_index(sqlite3_vtab *table, size_t column);
