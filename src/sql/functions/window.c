/* Aggregates that also work over a moving window. */
#include "sql/functions/function.h"
#include "sql/vtab.h"

/* Rows leave a window oldest first, so the newest value goes only when all have. */
struct last_value {
    sqlite3_value *value;
    int64_t count;
};

static void last_add(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    struct last_value *last = sqlite3_aggregate_context(context, sizeof(*last));
    if (last) {
        sqlite3_value_free(last->value);
        *last = (struct last_value){sqlite3_value_dup(values[0]), last->count + 1};
    }
    if (!last || !last->value)
        sqlite3_result_error_nomem(context);
}

static void last_remove(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct last_value *last = sqlite3_aggregate_context(context, 0);
    if (last && sqlite3_value_type(values[0]) != SQLITE_NULL)
        last->count--;
}

static void last_current(sqlite3_context *context)
{
    const struct last_value *last = sqlite3_aggregate_context(context, 0);
    if (last && last->count && last->value)
        sqlite3_result_value(context, last->value);
}

static void last_finish(sqlite3_context *context)
{
    last_current(context);
    struct last_value *last = sqlite3_aggregate_context(context, 0);
    if (last)
        sqlite3_value_free(last->value);
}

/* Each row's separator and then its value. The first separator in the window is not shown. */
struct joined {
    VECTOR(char) bytes;
    VECTOR(size_t) starts; /* of each row's value */
    size_t first_row;
};

struct joining {
    struct joined *joined;
    sqlite3_value **values;
    size_t limit;
};

static void append(struct joined *joined, struct str text)
{
    vector_reserve(&joined->bytes, text.size + 1);
    memcpy(joined->bytes.items + joined->bytes.count, text.data, text.size);
    joined->bytes.count += text.size;
}

static bool append_row(void *context, struct error *error)
{
    const struct joining *joining = context;
    struct joined *joined = joining->joined;
    if (!joined)
        return error_set(error, "out of memory");
    if (sqlite3_value_type(joining->values[1]) != SQLITE_NULL)
        append(joined, vtab_text(joining->values[1]));
    vector_push(&joined->starts, joined->bytes.count);
    append(joined, vtab_text(joining->values[0]));
    return joined->bytes.count - joined->starts.items[joined->first_row] <= joining->limit ||
           error_set(error, "string or blob too big");
}

static void join_add(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    struct joining joining = {sqlite3_aggregate_context(context, sizeof(struct joined)), values,
                              (size_t)sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1)};
    struct error error;
    if (!error_guard(append_row, &joining, &error))
        sqlite3_result_error(context, error.message, -1);
}

static void join_remove(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct joined *joined = sqlite3_aggregate_context(context, 0);
    if (joined && sqlite3_value_type(values[0]) != SQLITE_NULL)
        joined->first_row++;
}

static void join_current(sqlite3_context *context)
{
    const struct joined *joined = sqlite3_aggregate_context(context, 0);
    if (!joined || joined->first_row >= joined->starts.count || !joined->bytes.items)
        return;
    size_t start = joined->starts.items[joined->first_row];
    sqlite3_result_text64(context, joined->bytes.items + start, joined->bytes.count - start, SQLITE_TRANSIENT,
                          SQLITE_UTF8);
}

static void join_finish(sqlite3_context *context)
{
    join_current(context);
    struct joined *joined = sqlite3_aggregate_context(context, 0);
    if (joined) {
        vector_free(&joined->bytes);
        vector_free(&joined->starts);
    }
}

bool window_functions_register(sqlite3 *db)
{
    return sqlite3_create_window_function(db, "last_non_null", 1, FUNCTION_FLAGS, NULL, last_add, last_finish,
                                          last_current, last_remove, NULL) == SQLITE_OK &&
           sqlite3_create_window_function(db, "string_agg", 2, FUNCTION_FLAGS, NULL, join_add, join_finish,
                                          join_current, join_remove, NULL) == SQLITE_OK;
}
