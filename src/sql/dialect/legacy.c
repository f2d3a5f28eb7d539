#include "sql/dialect/legacy.h"

#include "sql/script.h"

static const char void_type[] = "void";

struct rewriting {
    struct sql_session *session;
    char *sql;
};

static bool run(void *context, struct error *error)
{
    const struct rewriting *rewriting = context;
    if (!rewriting->sql)
        return error_set(error, "out of memory");
    return script_run(rewriting->session, sql_source_new(NULL, 1, str_from(rewriting->sql)), NULL, error);
}

static void run_rewritten(sqlite3_context *call, const char *format, int count, sqlite3_value **values)
{
    const unsigned char *texts[3] = {0};
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(values[i]) != SQLITE_TEXT) {
            sqlite3_result_error(call, "the arguments must be text", -1);
            return;
        }
        texts[i] = sqlite3_value_text(values[i]);
    }
    struct rewriting rewriting = {sqlite3_user_data(call), sqlite3_mprintf(format, texts[0], texts[1], texts[2])};
    struct error error;
    /* Its place is in text that the user never wrote, so only the cause is passed on. */
    if (!error_guard(run, &rewriting, &error))
        sqlite3_result_error(call, error.message, (int)strcspn(error.message, "\n"));
    else
        sqlite3_result_pointer(call, rewriting.session, void_type, NULL);
    sqlite3_free(rewriting.sql);
}

static void create_scalar(sqlite3_context *call, int count, sqlite3_value **values)
{
    run_rewritten(call, "CREATE OR REPLACE PERFETTO FUNCTION %s\nRETURNS %s\nAS %s", count, values);
}

static void create_tabular(sqlite3_context *call, int count, sqlite3_value **values)
{
    run_rewritten(call, "CREATE OR REPLACE PERFETTO FUNCTION %s\nRETURNS TABLE(%s\n) AS %s", count, values);
}

static void import(sqlite3_context *call, int count, sqlite3_value **values)
{
    run_rewritten(call, "INCLUDE PERFETTO MODULE %s", count, values);
}

bool legacy_is_void(sqlite3_value *value)
{
    return sqlite3_value_pointer(value, void_type);
}

bool legacy_register(struct sql_session *session)
{
    sqlite3 *db = session->db;
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    return sqlite3_create_function(db, "create_function", 3, flags, session, create_scalar, NULL, NULL) == SQLITE_OK &&
           sqlite3_create_function(db, "create_view_function", 3, flags, session, create_tabular, NULL, NULL) ==
               SQLITE_OK &&
           sqlite3_create_function(db, "import", 1, flags, session, import, NULL, NULL) == SQLITE_OK;
}
