/*
 * Only a statement's program shows whether SQLite checks or computes anything itself. Programs may change between
 * SQLite's versions, so we look for one exact shape, and leave any other to SQLite.
 */
#include "sql/direct_scan.h"

#include "sql/plan.h"
#include "sql/store_tables.h"

/* EXPLAIN's columns. */
enum { OPCODE = 1, P1, P2, P3, P4 };

static bool has_text(sqlite3_stmt *program, int column, const char *text)
{
    const char *found = (const char *)sqlite3_column_text(program, column);
    return found && strcmp(found, text) == 0;
}

static bool is_scan(sqlite3_stmt *program)
{
    const char *plan = (const char *)sqlite3_column_text(program, P4);
    return plan && strncmp(plan, SCAN_PLAN_NAME, strlen(SCAN_PLAN_NAME)) == 0;
}

static bool next_is(sqlite3_stmt *program, const char *opcode)
{
    return sqlite3_step(program) == SQLITE_ROW && has_text(program, OPCODE, opcode);
}

/* A constant LIMIT is the first integer that a program loads. Any other is checked by a MustBeInt. */
struct counter {
    int target, start; /* no register is 0 */
    bool is_computed;
};

static void watch_counter(struct counter *counter, sqlite3_stmt *program)
{
    if (!counter->target && has_text(program, OPCODE, "Integer")) {
        counter->start = sqlite3_column_int(program, P1);
        counter->target = sqlite3_column_int(program, P2);
    }
    counter->is_computed |= has_text(program, OPCODE, "MustBeInt");
}

static bool read_loop_end(struct direct_scan *scan, sqlite3_stmt *program, struct counter counter)
{
    scan->row_limit = UINT64_MAX;
    if (next_is(program, "DecrJumpZero")) {
        if (sqlite3_column_int(program, P1) != counter.target || counter.start <= 0 || counter.is_computed)
            return false;
        scan->row_limit = (uint64_t)counter.start;
        sqlite3_step(program);
    }
    return has_text(program, OPCODE, "VNext") && next_is(program, "Halt");
}

/* From a VFilter on: a copy of each column, the result, the next row, and the program's end. */
static bool read_loop(struct direct_scan *scan, sqlite3_stmt *program, int column_count, struct counter counter)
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
           read_loop_end(scan, program, counter);
}

/* Whatever comes before the loop works out its constraints, and must give no rows. */
static bool read_program(struct direct_scan *scan, sqlite3_stmt *program, int column_count)
{
    char table[32];
    sqlite3_snprintf(sizeof(table), table, "vtab:%p", (void *)scan->cursor->pVtab);
    int cursor = -1;
    struct counter counter = {0};
    while (sqlite3_step(program) == SQLITE_ROW && !has_text(program, OPCODE, "ResultRow")) {
        watch_counter(&counter, program);
        if (cursor < 0 && has_text(program, OPCODE, "VOpen") && has_text(program, P4, table))
            cursor = sqlite3_column_int(program, P1);
        if (has_text(program, OPCODE, "VFilter") && sqlite3_column_int(program, P1) == cursor)
            return is_scan(program) && read_loop(scan, program, column_count, counter);
    }
    return false;
}

bool direct_scan_begin_limited(struct direct_scan *scan, struct sql_session *session, sqlite3_stmt *statement)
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

bool direct_scan_begin(struct direct_scan *scan, struct sql_session *session, sqlite3_stmt *statement)
{
    return direct_scan_begin_limited(scan, session, statement) && scan->row_limit == UINT64_MAX;
}
