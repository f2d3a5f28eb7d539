/* Functions that read the trace. */
#include "sql/functions/function.h"
#include "sql/vtab.h"

static bool extract_arg(const struct invoked *call, struct error *error)
{
    int64_t set;
    if (!vtab_integer(call->values[0], &set))
        return error_set(error, "the first argument must be an arg_set_id");
    struct arg_question question = {ARGS_FIRST_WITH_KEY, vtab_text(call->values[1])};
    struct arg_range found = arg_finder_find(&call->session->args, set, &question);
    if (found.count == 0)
        return true;
    struct arg arg = arg_list_get(found.list, found.first);
    if (arg.type == ARG_STRING)
        function_return_text(call, arg.text);
    else if (arg.type == ARG_REAL)
        sqlite3_result_double(call->context, arg.real);
    else if (arg.type != ARG_NULL)
        sqlite3_result_int64(call->context, arg.integer);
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
