/*
 * Only a statement's program shows whether SQLite checks or computes anything itself. Programs may change between
 * SQLite's versions, so we look for one exact shape, and leave any other to SQLite.
 */
#include "sql/direct_scan.h"

#include "sql/store_tables.h"

/* EXPLAIN's columns. */
enum { OPCODE = 1, P1, P2, P3, P4 };

static bool has_text(sqlite3_stmt *program, int column, const char *text)
{
    const char *found = (const char *)sqlite3_column_text(program, column);
    return found && strcmp(found, text) == 0;
}

static bool next_is(sqlite3_stmt *program, const char *opcode)
{
    return sqlite3_step(program) == SQLITE_ROW && has_text(program, OPCODE, opcode);
}

/* From a VFilter on: a copy of each column, the result, the next row, and the program's end. */
static bool read_loop(struct direct_scan *scan, sqlite3_stmt *program, int column_count)
{
    int cursor = sqlite3_column_int(program, P1), first_register = 0;
    for (int i = 0; i < column_count; i++) {
        bool is_column = next_is(program, "VColumn");
        if ((!is_column && !has_text(program, OPCODE, "Rowid")) || sqlite3_column_int(program, P1) != cursor)
            return false;
        int target = sqlite3_column_int(program, is_column ? P3 : P2);
        first_register = i ? first_register : target;
        if (target != first_register + i)
            return false;
        scan->columns[i] = store_cursor_column(scan->cursor, is_column ? sqlite3_column_int(program, P2) : -1);
    }
    return next_is(program, "ResultRow") && sqlite3_column_int(program, P1) == first_register &&
           next_is(program, "VNext") && next_is(program, "Halt");
}

/* Whatever comes before the loop works out its constraints, and must give no rows. */
static bool read_program(struct direct_scan *scan, sqlite3_stmt *program, int column_count)
{
    char table[32];
    sqlite3_snprintf(sizeof(table), table, "vtab:%p", (void *)scan->cursor->pVtab);
    int cursor = -1;
    while (sqlite3_step(program) == SQLITE_ROW && !has_text(program, OPCODE, "ResultRow")) {
        if (cursor < 0 && has_text(program, OPCODE, "VOpen") && has_text(program, P4, table))
            cursor = sqlite3_column_int(program, P1);
        if (has_text(program, OPCODE, "VFilter") && sqlite3_column_int(program, P1) == cursor)
            return has_text(program, P4, "scan") && read_loop(scan, program, column_count);
    }
    return false;
}

bool direct_scan_begin(struct direct_scan *scan, struct sql_session *session, sqlite3_stmt *statement)
{
    int column_count = sqlite3_column_count(statement);
    scan->cursor = session->last_scan;
    if (!scan->cursor || column_count > MAX_DIRECT_COLUMNS)
        return false;
    char *sql = sqlite3_mprintf("EXPLAIN %s", sqlite3_sql(statement));
    sqlite3_stmt *program = NULL;
    bool is_direct = sql && sqlite3_prepare_v2(session->db, sql, -1, &program, NULL) == SQLITE_OK &&
                     read_program(scan, program, column_count);
    sqlite3_finalize(program);
    sqlite3_free(sql);
    return is_direct;
}
