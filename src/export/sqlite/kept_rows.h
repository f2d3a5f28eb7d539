/* Which rows of each table a cut keeps. It goes by the columns' names, so a new table is cut like the others. */
#pragma once

#include "export/cut.h"

/* Start with all zeros. */
struct kept_rows {
    bool *of[TABLE_COUNT]; /* by row; NULL if the table is kept whole */
};

void kept_rows_find(struct kept_rows *kept, const struct cut *cut);
void kept_rows_free(struct kept_rows *kept);

/* The table whose rows a column of `table` names, or TABLE_COUNT. */
enum table_id table_named_by(enum table_id table, const char *column);
