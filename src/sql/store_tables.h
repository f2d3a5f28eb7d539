/* The one virtual-table module that shows every table of the store. */
#pragma once

#include "sql/fold/values.h"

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

/* For direct_scan.h, on a cursor that scans. `at` is its row in the batch, or past them if it has none. */
const char *store_cursor_plan_name(const sqlite3_vtab_cursor *base);
struct batch store_cursor_batch(sqlite3_vtab_cursor *base, uint32_t *at);

/* The cursor's next row will be the first of its next batch. */
void store_cursor_skip_batch(sqlite3_vtab_cursor *base);
