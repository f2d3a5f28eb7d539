#include "sql/functions.h"

#include "sql/functions/function.h"

struct binding {
    struct sql_session *session;
    const struct function *function;
};

static bool run_body(void *context, struct error *error)
{
    const struct invoked *call = context;
    const struct function *function = ((struct binding *)sqlite3_user_data(call->context))->function;
    return function->body(call, error) || error_prefix(error, function->name);
}

static void invoke(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct binding *binding = sqlite3_user_data(context);
    for (int i = 0; i < count && !binding->function->takes_null; i++) {
        if (sqlite3_value_type(values[i]) == SQLITE_NULL)
            return;
    }
    struct error error;
    if (!error_guard(run_body, &(struct invoked){binding->session, context, count, values}, &error))
        sqlite3_result_error(context, error.message, -1);
}

bool functions_register(struct sql_session *session)
{
    static const struct function *const lists[] = {trace_functions, clock_functions, text_functions, regexp_functions};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct function *function = lists[i]; function->name; function++) {
            struct binding *binding = NEW(struct binding);
            *binding = (struct binding){session, function};
            if (sqlite3_create_function_v2(session->db, function->name, function->count, FUNCTION_FLAGS, binding,
                                           invoke, NULL, NULL, free) != SQLITE_OK)
                return false;
        }
    }
    return window_functions_register(session->db) && percentile_functions_register(session->db);
}

void function_return_text(const struct invoked *call, struct str text)
{
    sqlite3_result_text64(call->context, text.size ? text.data : "", text.size, SQLITE_TRANSIENT, SQLITE_UTF8);
}

void function_return_built(sqlite3_context *context, sqlite3_str *text)
{
    int status = sqlite3_str_errcode(text), size = sqlite3_str_length(text);
    char *built = sqlite3_str_finish(text);
    if (status != SQLITE_OK)
        sqlite3_result_error_code(context, status);
    else
        sqlite3_result_text(context, built ? built : "", size, SQLITE_TRANSIENT);
    sqlite3_free(built);
}
