#include "sql/functions.h"

#include "sql/vtab.h"

struct extraction {
    sqlite3_context *call;
    sqlite3_value **values;
    struct str key;
};

static bool return_if_wanted(void *context, const struct arg *arg)
{
    const struct extraction *extraction = context;
    if (!str_equal(arg->key, extraction->key))
        return true;
    if (arg->type == ARG_STRING)
        sqlite3_result_text64(extraction->call, arg->text.size ? arg->text.data : "", arg->text.size, SQLITE_TRANSIENT,
                              SQLITE_UTF8);
    else if (arg->type == ARG_REAL)
        sqlite3_result_double(extraction->call, arg->real);
    else if (arg->type != ARG_NULL)
        sqlite3_result_int64(extraction->call, arg->integer);
    return false;
}

static bool extract(void *context, struct error *error)
{
    struct extraction *extraction = context;
    struct sql_session *session = sqlite3_user_data(extraction->call);
    int64_t set;
    if (!vtab_integer(extraction->values[0], &set))
        return error_set(error, "EXTRACT_ARG: the first argument must be an arg_set_id");
    extraction->key = vtab_text(extraction->values[1]);
    args_visit(&session->args, set, (struct arg_visitor){return_if_wanted, extraction, extraction->key});
    return true;
}

static void extract_arg(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL || sqlite3_value_type(values[1]) == SQLITE_NULL)
        return;
    struct error error;
    if (!error_guard(extract, &(struct extraction){call, values}, &error))
        sqlite3_result_error(call, error.message, -1);
}

bool functions_register(struct sql_session *session)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    return sqlite3_create_function(session->db, "extract_arg", 2, flags, session, extract_arg, NULL, NULL) == SQLITE_OK;
}
