/* Perfetto's macros: name!(arguments) stands for a body, with each $parameter replaced by its argument's text. */
#pragma once

#include "sql/dialect/dialect.h"
#include "sql/dialect/statement.h"

/* Starts at the macro's name. The statement's own macro calls must not have been expanded. */
bool create_macro(struct statement *statement, bool replace);

/* Replaces the statement's text by one with no macro calls. */
bool macros_expand(struct statement *statement);

void macros_free(struct dialect *dialect);
