#include "sql/dialect/dialect.h"

#include "sql/dialect/counter_runs.h"
#include "sql/dialect/legacy.h"
#include "sql/dialect/macro.h"
#include "sql/dialect/module.h"
#include "sql/dialect/routine.h"
#include "sql/dialect/table_info.h"
#include "sql/dialect/user_table.h"
#include "sql/script.h"

static const char prelude[] = "CREATE PERFETTO MACRO cast_int(x Expr) RETURNS Expr AS CAST($x AS INTEGER);\n"
                              "CREATE PERFETTO MACRO cast_double(x Expr) RETURNS Expr AS CAST($x AS REAL);\n"
                              "CREATE PERFETTO MACRO cast_string(x Expr) RETURNS Expr AS CAST($x AS TEXT);\n";

bool dialect_open(struct sql_session *session)
{
    session->dialect = NEW(struct dialect);
    modules_add_built_in(session->dialect);
    struct error error;
    if (!script_run(session, sql_source_new("built-in macros", 1, str_from(prelude)), NULL, &error))
        error_raise("%s", error.message);
    return user_tables_register(session) && table_info_register(session) && legacy_register(session) &&
           counter_runs_register(session);
}

void dialect_close(struct sql_session *session)
{
    struct dialect *dialect = session->dialect;
    if (dialect)
        routines_drop_idle(dialect);
    sqlite3_close(session->db);
    if (!dialect)
        return;
    user_tables_free(dialect);
    macros_free(dialect);
    routines_free(dialect);
    vector_free(&dialect->modules);
    arena_free(&dialect->names);
    free(dialect);
}
