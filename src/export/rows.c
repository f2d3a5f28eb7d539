#include "export/rows.h"

int rows_next(struct rows *rows, struct error *error)
{
    int stepped = 0;
    if (rows->statement && !rows->ended)
        stepped =
            rows->step ? rows->step(rows->step_context, error) : script_step(rows->session, rows->statement, error);
    rows->ended = stepped <= 0;
    if (rows->ended)
        sqlite3_reset(rows->statement);
    return stepped;
}
