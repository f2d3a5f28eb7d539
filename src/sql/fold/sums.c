#include "sql/fold/sums.h"

#include "sql/functions/function.h"

/* Later versions of SQLite make up for rounding as they add. */
enum { FIRST_UNKNOWN_VERSION = 3041000 };

/* The sum of integers is kept both ways, since a real may yet follow, and avg() and total() never overflow. */
struct sum {
    int64_t count, integer;
    double real;
    bool is_real, has_overflowed;
};

static ALWAYS_INLINE void add_integer(struct sum *sum, int64_t integer)
{
    sum->count++;
    sum->real += (double)integer;
    if (!sum->is_real && unlikely(__builtin_add_overflow(sum->integer, integer, &sum->integer)))
        sum->is_real = sum->has_overflowed = true;
}

static ALWAYS_INLINE void add_real(struct sum *sum, double real)
{
    sum->count++;
    sum->real += real;
    sum->is_real = true;
}

void sum_count(struct sum *sum, const struct values *values, const uint16_t *rows, size_t count)
{
    size_t nulls = 0;
    for (size_t i = 0; values && i < count; i++)
        nulls += values_is_null(values, rows[i]);
    sum->count += (int64_t)(count - nulls);
}

void sum_add(struct sum *sum, const struct values *values, const uint16_t *rows, size_t count)
{
    struct sum copy = *sum; /* It stays in registers. */
    for (size_t i = 0; i < count; i++) {
        if (values_is_null(values, rows[i]))
            continue;
        if (values->type == SQLITE_FLOAT)
            add_real(&copy, values->reals[rows[i]]);
        else
            add_integer(&copy, values->cells[rows[i]]);
    }
    *sum = copy;
}

/* NULL without memory. */
static struct sum *begin_step(sqlite3_context *call)
{
    struct folding *folding = sqlite3_user_data(call);
    struct sum *sum = sqlite3_aggregate_context(call, sizeof(*sum));
    if (!sum)
        sqlite3_result_error_nomem(call);
    folding->recent_sums[folding->step_count++ % RECENT_SUMS] = sum;
    return sum;
}

static void count_step(sqlite3_context *call, int count, sqlite3_value **values)
{
    struct sum *sum = begin_step(call);
    if (sum)
        sum->count += count == 0 || sqlite3_value_type(values[0]) != SQLITE_NULL;
}

static void count_take_back(sqlite3_context *call, int count, sqlite3_value **values)
{
    struct sum *sum = sqlite3_aggregate_context(call, 0);
    if (sum)
        sum->count -= count == 0 || sqlite3_value_type(values[0]) != SQLITE_NULL;
}

static void sum_step(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct sum *sum = begin_step(call);
    int type = sum ? sqlite3_value_numeric_type(values[0]) : SQLITE_NULL;
    if (type == SQLITE_INTEGER)
        add_integer(sum, sqlite3_value_int64(values[0]));
    else if (type != SQLITE_NULL)
        add_real(sum, sqlite3_value_double(values[0]));
}

static void sum_take_back(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct sum *sum = sqlite3_aggregate_context(call, 0);
    int type = sum ? sqlite3_value_numeric_type(values[0]) : SQLITE_NULL;
    if (type == SQLITE_NULL)
        return;
    sum->count--;
    sum->real -= sqlite3_value_double(values[0]);
    if (type == SQLITE_INTEGER)
        sum->integer = (int64_t)((uint64_t)sum->integer - (uint64_t)sqlite3_value_int64(values[0]));
}

static struct sum sum_so_far(sqlite3_context *call)
{
    const struct sum *sum = sqlite3_aggregate_context(call, 0);
    return sum ? *sum : (struct sum){0};
}

static void give_count(sqlite3_context *call)
{
    sqlite3_result_int64(call, sum_so_far(call).count);
}

static void give_sum(sqlite3_context *call)
{
    struct sum sum = sum_so_far(call);
    if (sum.count <= 0)
        return;
    if (sum.has_overflowed)
        sqlite3_result_error(call, "integer overflow", -1);
    else if (sum.is_real)
        sqlite3_result_double(call, sum.real);
    else
        sqlite3_result_int64(call, sum.integer);
}

static void give_total(sqlite3_context *call)
{
    sqlite3_result_double(call, sum_so_far(call).real);
}

static void give_mean(sqlite3_context *call)
{
    struct sum sum = sum_so_far(call);
    if (sum.count > 0)
        sqlite3_result_double(call, sum.real / (double)sum.count);
}

bool sums_register(struct sql_session *session)
{
    static const struct {
        const char *name;
        int argument_count;
        void (*give)(sqlite3_context *call);
    } functions[] = {{"count", 0, give_count},
                     {"count", 1, give_count},
                     {"sum", 1, give_sum},
                     {"total", 1, give_total},
                     {"avg", 1, give_mean}};
    session->folding.is_on = sqlite3_libversion_number() < FIRST_UNKNOWN_VERSION;
    for (size_t i = 0; session->folding.is_on && i < COUNT_OF(functions); i++) {
        bool counts = functions[i].give == give_count;
        if (sqlite3_create_window_function(session->db, functions[i].name, functions[i].argument_count, FUNCTION_FLAGS,
                                           &session->folding, counts ? count_step : sum_step, functions[i].give,
                                           functions[i].give, counts ? count_take_back : sum_take_back,
                                           NULL) != SQLITE_OK)
            return false;
    }
    return true;
}
