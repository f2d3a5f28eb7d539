/* Perfetto's CREATE statements. Each starts at the name of what it makes. */
#pragma once

#include "sql/dialect/parse.h"

bool create_table(struct statement *statement, bool replace);
bool create_view(struct statement *statement, bool replace);
bool create_function(struct statement *statement, bool replace);
bool create_index(struct statement *statement, bool replace);
bool drop_index(struct statement *statement);
