/* Functions that read the trace. */
#include "sql/functions/function.h"
#include "sql/vtab.h"

struct extraction {
    const struct invoked *call;
    struct str key;
};

static bool return_if_wanted(void *context, const struct arg *arg)
{
    const struct extraction *extraction = context;
    if (!str_equal(arg->key, extraction->key))
        return true;
    if (arg->type == ARG_STRING)
        function_return_text(extraction->call, arg->text);
    else if (arg->type == ARG_REAL)
        sqlite3_result_double(extraction->call->context, arg->real);
    else if (arg->type != ARG_NULL)
        sqlite3_result_int64(extraction->call->context, arg->integer);
    return false;
}

static bool extract_arg(const struct invoked *call, struct error *error)
{
    int64_t set;
    if (!vtab_integer(call->values[0], &set))
        return error_set(error, "the first argument must be an arg_set_id");
    struct extraction extraction = {call, vtab_text(call->values[1])};
    args_visit(&call->session->args, set, (struct arg_visitor){return_if_wanted, &extraction, extraction.key});
    return true;
}

static uint64_t bound(const struct invoked *call, unsigned column)
{
    return (uint64_t)table_get(store_table(call->session->store, TABLE_TRACE_BOUNDS), column, 0);
}

static bool return_time(const struct invoked *call, uint64_t time, struct error *error)
{
    sqlite3_result_int64(call->context, (int64_t)time);
    return sql_session_may_read(call->session, error);
}

static bool trace_start(const struct invoked *call, struct error *error)
{
    return return_time(call, bound(call, BOUNDS_START_TS), error);
}

static bool trace_end(const struct invoked *call, struct error *error)
{
    return return_time(call, bound(call, BOUNDS_END_TS), error);
}

static bool trace_dur(const struct invoked *call, struct error *error)
{
    return return_time(call, bound(call, BOUNDS_END_TS) - bound(call, BOUNDS_START_TS), error);
}

const struct function trace_functions[] = {
    {"extract_arg", extract_arg, 2},
    {"trace_start", trace_start, 0},
    {"trace_end", trace_end, 0},
    {"trace_dur", trace_dur, 0},
    {0},
};
