/* Values that a caller gives for a script's ?, :name, @name and $name. */
#pragma once

#include "fenceline.h"
#include "sql/dialect/statement.h"

struct sql_parameters {
    struct fenceline_parameter *items;
    size_t count;
    size_t next; /* no earlier one is left for a ? */
};

/* Gives each of the statement's parameters its value. Does nothing unless the session has `parameters`. */
bool parameters_bind(const struct statement *statement, sqlite3_stmt *prepared);

/* Fails if a value without a name is left over. */
bool parameters_check_used(struct sql_parameters *parameters, struct error *error);
