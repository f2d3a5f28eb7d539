/* The one virtual-table module that shows every table of the store. */
#pragma once

#include "sql/column.h"
#include "sql/session.h"

bool store_tables_register(struct sql_session *session);

/* For a module that serves packed tables from elsewhere: the methods to copy, and the body of its xConnect. */
extern const sqlite3_module store_vtab_module;
int store_vtab_connect(struct sql_session *session, const struct table_schema *schema, const struct store *strings,
                       const struct table *rows, sqlite3_vtab **table);

/* The packed table after this one, or with NULL the first; NULL after the last. */
sqlite3_vtab *store_vtab_next(const struct sql_session *session, sqlite3_vtab *table);

/* For a module whose columns lie in several tables of equal length. The rowid is at -1. */
struct column *store_vtab_columns(sqlite3_vtab *table);

/* Has a column's index built at the next search of it, rather than once searches have paid for it. */
void store_vtab_want_index(sqlite3_vtab *table, size_t column);

/* For direct_scan.h. Column -1 is the rowid. */
const struct column *store_cursor_column(const sqlite3_vtab_cursor *cursor, int index);

/* A scan's next rows, valid until the next call; none at the end. */
struct row_list store_cursor_take_rows(sqlite3_vtab_cursor *base);
