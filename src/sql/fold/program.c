#include "sql/fold/program.h"

/* EXPLAIN's columns. */
enum { ADDRESS, OPCODE, P1, P2, P3, P4, P5 };

static const char *copy_text(struct program *program, int column)
{
    const char *text = (const char *)sqlite3_column_text(program->listing, column);
    return text ? arena_copy(&program->text, str_from(text)).data : "";
}

bool program_list(struct program *program, sqlite3_stmt *statement)
{
    program_free(program);
    /* SQLite compiles a statement again if a bound value may change its plan, and the listing has no such values. */
    if (sqlite3_bind_parameter_count(statement) && sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, false))
        return false;
    char *sql = sqlite3_mprintf("EXPLAIN %s", sqlite3_sql(statement));
    if (sql)
        sqlite3_prepare_v2(sqlite3_db_handle(statement), sql, -1, &program->listing, NULL);
    sqlite3_free(sql);
    sqlite3_stmt *row = program->listing;
    int status = SQLITE_ERROR;
    while (row && (status = sqlite3_step(row)) == SQLITE_ROW) {
        program->size += (size_t)sqlite3_column_int(row, ADDRESS) == program->code.count;
        vector_push(&program->code,
                    {copy_text(program, OPCODE), copy_text(program, P4), sqlite3_column_int(row, P1),
                     sqlite3_column_int(row, P2), sqlite3_column_int(row, P3), sqlite3_column_int(row, P5)});
    }
    sqlite3_finalize(row);
    program->listing = NULL;
    return status == SQLITE_DONE;
}

void program_free(struct program *program)
{
    sqlite3_finalize(program->listing);
    vector_free(&program->code);
    arena_free(&program->text);
    *program = (struct program){0};
}

const struct instruction *program_at(const struct program *program, int address)
{
    static const struct instruction nothing = {"", ""};
    return address >= 0 && address < program->size ? &program->code.items[address] : &nothing;
}

bool program_searches(const struct program *program, int address, const sqlite3_vtab *table)
{
    const struct instruction *search = &program->code.items[address];
    if (!instruction_is(search, "VFilter"))
        return false;
    char name[32];
    sqlite3_snprintf(sizeof(name), name, "vtab:%p", (const void *)table);
    while (address-- > 0) {
        const struct instruction *open = &program->code.items[address];
        if (instruction_is(open, "VOpen") && open->p1 == search->p1)
            return strcmp(open->p4, name) == 0;
    }
    return false;
}
