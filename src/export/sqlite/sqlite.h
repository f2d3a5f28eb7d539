/* Writes the public tables and views as an SQLite database that needs none of our functions. */
#pragma once

#include "base/output.h"
#include "export/cut.h"

/* Raises if writing fails. */
void export_sqlite(struct store *store, const struct cut *cut, struct output *output);
