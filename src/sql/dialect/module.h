/* INCLUDE PERFETTO MODULE. A package's files are listed when it is added, so no path is ever made from SQL. */
#pragma once

#include "sql/dialect/dialect.h"
#include "sql/dialect/statement.h"

struct module {
    const char *name;
    const char *sql;  /* of a built-in one */
    const char *path; /* of a user's */
    enum { MODULE_UNUSED, MODULE_RUNNING, MODULE_INCLUDED, MODULE_HIDDEN } state;
};

void modules_add_built_in(struct dialect *dialect);

/* The name of a built-in module that would define this table, view or function if it were included, or NULL. */
const char *modules_find_definition(const struct dialect *dialect, struct str name);

/* Makes FOLDER/a/b.sql the module NAME.a.b. With no `name`, it is the folder's own. */
bool modules_add_package(struct dialect *dialect, const char *folder, const char *name, struct error *error);

/* Starts at the module's name. */
bool include_module(struct statement *statement);
