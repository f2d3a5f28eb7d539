/* Functions that turn the trace's time into another clock's, by the readings in clock_snapshot. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "sql/functions/function.h"
#include "sql/vtab.h"

/* Perfetto's numbers. */
enum { WALL_CLOCK = 1, MONOTONIC_CLOCK = 3 };

static int compare_readings(const void *left, const void *right)
{
    const struct clock_row *a = left, *b = right;
    if (a->clock != b->clock)
        return COMPARE(a->clock, b->clock);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->value, b->value);
}

static void load_readings(struct sql_session *session)
{
    const struct table *table = store_table(session->store, TABLE_CLOCK_SNAPSHOT);
    vector_reserve(&session->clock_rows, table->row_count);
    for (uint32_t row = 0; row < table->row_count; row++) {
        vector_push(&session->clock_rows,
                    {table_get(table, CLOCK_ROW_CLOCK_ID, row), table_get(table, CLOCK_ROW_TS, row),
                     table_get(table, CLOCK_ROW_VALUE, row)});
    }
    vector_sort(&session->clock_rows, compare_readings);
}

static int64_t shift(const struct clock_row *reading, int64_t ts)
{
    return (int64_t)((uint64_t)reading->value + (uint64_t)ts - (uint64_t)reading->ts);
}

/* CELL_NULL if the trace has no reading of the clock. */
static int64_t convert(const struct invoked *call, int64_t clock)
{
    struct sql_session *session = call->session;
    int64_t ts;
    if (!vtab_integer(call->values[0], &ts))
        error_raise("the argument must be a timestamp");
    if (session->clock_rows.count == 0)
        load_readings(session);
    const struct clock_row *rows = session->clock_rows.items, wanted = {clock, ts, INT64_MAX};
    size_t after = 0;
    for (size_t end = session->clock_rows.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (compare_readings(&rows[middle], &wanted) <= 0)
            after = middle + 1;
        else
            end = middle;
    }
    bool has_next = after < session->clock_rows.count && rows[after].clock == clock;
    if (after == 0 || rows[after - 1].clock != clock)
        return has_next ? shift(&rows[after], ts) : CELL_NULL;
    /* The monotonic clock stands still in suspend, and must not pass its next reading. */
    bool may_stall = has_next && clock == MONOTONIC_CLOCK;
    return min_i64(shift(&rows[after - 1], ts), may_stall ? rows[after].value : INT64_MAX);
}

static bool return_converted(const struct invoked *call, int64_t clock, struct error *error)
{
    int64_t time = convert(call, clock);
    if (time != CELL_NULL)
        sqlite3_result_int64(call->context, time);
    return sql_session_may_read(call->session, error);
}

static bool to_monotonic(const struct invoked *call, struct error *error)
{
    return return_converted(call, MONOTONIC_CLOCK, error);
}

static bool to_realtime(const struct invoked *call, struct error *error)
{
    return return_converted(call, WALL_CLOCK, error);
}

static bool abs_time_str(const struct invoked *call, struct error *error)
{
    int64_t time = convert(call, WALL_CLOCK);
    struct tm parts;
    if (time >= 0 && gmtime_r(&(time_t){time / NS_PER_SECOND}, &parts)) {
        char text[48];
        size_t size = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
        snprintf(text + size, sizeof(text) - size, ".%09" PRId64, (int64_t)(time % NS_PER_SECOND));
        function_return_text(call, str_from(text));
    }
    return sql_session_may_read(call->session, error);
}

const struct function clock_functions[] = {
    {"to_monotonic", to_monotonic, 1},
    {"to_realtime", to_realtime, 1},
    {"abs_time_str", abs_time_str, 1},
    {0},
};
