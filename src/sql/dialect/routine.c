#include "sql/dialect/routine.h"

/* Each level takes a kilobyte or two of the C stack. */
enum { MAX_CALL_DEPTH = 1000 };

static bool fail(struct call *call, char *message)
{
    sqlite3_free(call->failure);
    call->failure = message;
    return false;
}

static bool fail_in_sqlite(struct call *call)
{
    return fail(call, sqlite3_mprintf("%s", sqlite3_errmsg(call->routine->session->db)));
}

static bool is_number(int type)
{
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static bool check_arguments(struct call *call, int count, sqlite3_value **values)
{
    const struct routine *routine = call->routine;
    for (size_t i = 0; i < (size_t)count; i++) {
        const struct field *field = &routine->arguments.items[min_u64(i, routine->arguments.count - 1)];
        int type = sqlite3_value_type(values[i]);
        if (field->type && type != SQLITE_NULL && type != field->type && !(is_number(type) && is_number(field->type)))
            return fail(call, sqlite3_mprintf("%s: the argument %s must be %s", routine->name, field->name.text,
                                              field->type_name));
    }
    return true;
}

static bool prepare(struct call *call, int count)
{
    const struct routine *routine = call->routine;
    sqlite3 *db = routine->session->db;
    char *delegation = NULL;
    if (routine->delegate) {
        sqlite3_str *text = sqlite3_str_new(db);
        sqlite3_str_appendf(text, "SELECT \"%w\"(", routine->delegate);
        for (int i = 0; i < count; i++)
            sqlite3_str_appendall(text, i ? ", ?" : "?");
        sqlite3_str_appendall(text, ")");
        delegation = sqlite3_str_finish(text);
    }
    int status = sqlite3_prepare_v3(db, routine->delegate ? delegation : routine->sql, -1, SQLITE_PREPARE_PERSISTENT,
                                    &call->statement, NULL);
    sqlite3_free(delegation);
    return status == SQLITE_OK || fail_in_sqlite(call);
}

bool call_begin(struct call *call, int count, sqlite3_value **values)
{
    struct routine *routine = call->routine;
    if (!check_arguments(call, count, values))
        return false;
    call->statement = routine->idle.count ? routine->idle.items[--routine->idle.count] : NULL;
    if (call->statement && routine->delegate && sqlite3_bind_parameter_count(call->statement) != count) {
        sqlite3_finalize(call->statement);
        call->statement = NULL;
    }
    if (!call->statement && !prepare(call, count))
        return false;
    for (int i = 0, end = sqlite3_bind_parameter_count(call->statement); i < end; i++) {
        sqlite3_value *value = values[routine->delegate ? i : routine->argument_of[i]];
        if (sqlite3_bind_value(call->statement, i + 1, value) != SQLITE_OK)
            return fail_in_sqlite(call);
    }
    return true;
}

int call_step(struct call *call)
{
    struct dialect *dialect = call->routine->session->dialect;
    if (dialect->call_depth == MAX_CALL_DEPTH) {
        fail(call, sqlite3_mprintf("%s: calls are nested more than %d deep", call->routine->name, MAX_CALL_DEPTH));
        return -1;
    }
    dialect->call_depth++;
    int status = sqlite3_step(call->statement);
    dialect->call_depth--;
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return status == SQLITE_ROW;
    fail_in_sqlite(call);
    return -1;
}

static bool grow_idle(void *context, struct error *error)
{
    (void)error;
    struct routine *routine = context;
    vector_reserve(&routine->idle, 1);
    return true;
}

void call_end(struct call *call)
{
    struct routine *routine = call->routine;
    struct error ignored;
    sqlite3_reset(call->statement);
    if (call->statement && (routine->idle.count < routine->idle.capacity || error_guard(grow_idle, routine, &ignored)))
        routine->idle.items[routine->idle.count++] = call->statement;
    else
        sqlite3_finalize(call->statement);
    sqlite3_free(call->failure);
    *call = (struct call){routine};
}

void routines_drop_idle(struct dialect *dialect)
{
    vector_each(listed, &dialect->routines) {
        struct routine *routine = *listed;
        while (routine->idle.count)
            sqlite3_finalize(routine->idle.items[--routine->idle.count]);
    }
}

void routines_free(struct dialect *dialect)
{
    vector_each(routine, &dialect->routines)
        vector_free(&(*routine)->idle);
    vector_free(&dialect->routines);
}

static bool return_one_value(struct call *call, sqlite3_context *context)
{
    int stepped = call_step(call);
    if (stepped <= 0)
        return stepped == 0;
    sqlite3_result_value(context, sqlite3_column_value(call->statement, 0));
    stepped = call_step(call);
    return stepped > 0 ? fail(call, sqlite3_mprintf("%s: its query gives more than one row", call->routine->name))
                       : stepped == 0;
}

static void call_scalar(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct routine *registered = sqlite3_user_data(context);
    struct call call = {registered->current ? registered->current : registered};
    if (!registered->current)
        fail(&call, sqlite3_mprintf("no such function: %s", registered->name));
    if (!registered->current || !call_begin(&call, count, values) || !return_one_value(&call, context))
        sqlite3_result_error(context, call.failure ? call.failure : "out of memory", -1);
    call_end(&call);
}

int scalar_function_register(struct routine *routine)
{
    int count = routine->arguments.variadic ? -1 : (int)routine->arguments.count;
    return sqlite3_create_function(routine->session->db, routine->name, count, SQLITE_UTF8, routine, call_scalar, NULL,
                                   NULL);
}
