#include "export/rows.h"

int rows_next(struct rows *rows, struct error *error)
{
    int stepped = rows->statement && !rows->ended ? script_step(rows->session, rows->statement, error) : 0;
    rows->ended = stepped <= 0;
    if (rows->ended)
        sqlite3_reset(rows->statement);
    return stepped;
}
