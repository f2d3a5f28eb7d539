/* The tables that CREATE PERFETTO TABLE makes: packed like the trace's own, and served by the same code. */
#pragma once

#include "sql/dialect/dialect.h"

#define USER_TABLE_MODULE "perfetto_table"

struct user_table {
    size_t number; /* its place in the dialect's list */
    struct table_schema schema;
    struct column_schema *columns;
    struct table rows;
    struct store *store; /* only for its strings, which go when the table does */
    struct arena names;
    sqlite3_vtab *vtab; /* NULL while SQLite is not connected to it */
};

struct user_index {
    const char *name, *table;
    size_t number; /* of a packed table, which tells it from a later one of the same name; or SIZE_MAX */
};

struct user_table *user_table_new(unsigned column_count);
void user_table_free(struct user_table *table);

/* NULL if no packed table has the name. */
struct user_table *user_table_find(const struct dialect *dialect, const char *name);

/* The module takes one argument: the table's number. */
bool user_tables_register(struct sql_session *session);
void user_tables_free(struct dialect *dialect);
