/* The aggregates of SQLite's percentile extension, which Perfetto builds in. They also work over a moving window. */
#include "base/sort.h"
#include "sql/functions/function.h"
#include "sql/vtab.h"

static const struct kind {
    const char *name;
    double whole; /* the second argument that asks for the greatest value */
    int count;    /* of arguments */
    bool is_discrete;
} kinds[] = {{"median", 1, 1}, {"percentile", 100, 2}, {"percentile_cont", 1, 2}, {"percentile_disc", 1, 2, true}};

struct sample {
    VECTOR(double) values;
    double share;
    bool has_share;
    bool is_sorted; /* Once a window has asked for a result, the values are kept in order. */
};

struct adding {
    const struct kind *kind;
    struct sample *sample;
    sqlite3_value **values;
};

static size_t count_below(const struct sample *sample, double value)
{
    size_t low = 0, high = sample->values.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sample->values.items[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool take_share(const struct adding *adding, struct error *error)
{
    const struct kind *kind = adding->kind;
    double share = 0.5;
    if (kind->count > 1) {
        struct number number = vtab_number(adding->values[1]);
        share = (number.type == SQLITE_INTEGER ? (double)number.integer : number.real) / kind->whole;
        if ((number.type != SQLITE_INTEGER && number.type != SQLITE_FLOAT) || share < 0 || share > 1)
            return error_set(error, "the second argument must be a number from 0 to %g", kind->whole);
    }
    if (adding->sample->has_share && share != adding->sample->share)
        return error_set(error, "the second argument must be the same for every row");
    adding->sample->share = share;
    adding->sample->has_share = true;
    return true;
}

static bool push_value(void *context, struct error *error)
{
    const struct adding *adding = context;
    struct sample *sample = adding->sample;
    if (!sample)
        return error_set(error, "out of memory");
    if (!take_share(adding, error))
        return false;
    int type = sqlite3_value_type(adding->values[0]);
    if (type == SQLITE_NULL)
        return true;
    if ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) || isinf(sqlite3_value_double(adding->values[0])))
        return error_set(error, "the values must be finite numbers");
    double value = sqlite3_value_double(adding->values[0]);
    size_t at = sample->is_sorted ? count_below(sample, value) : sample->values.count;
    vector_push(&sample->values, value);
    double *place = sample->values.items + at;
    memmove(place + 1, place, (sample->values.count - 1 - at) * sizeof(*place));
    *place = value;
    return true;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct adding adding = {sqlite3_user_data(context), sqlite3_aggregate_context(context, sizeof(struct sample)),
                            values};
    struct error error;
    if (error_guard(push_value, &adding, &error))
        return;
    error_prefix(&error, adding.kind->name);
    sqlite3_result_error(context, error.message, -1);
}

/* NULL if it has no values. */
static struct sample *sorted_sample(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);
    if (!sample || sample->values.count == 0)
        return NULL;
    if (!sample->is_sorted)
        vector_sort(&sample->values, compare_reals);
    sample->is_sorted = true;
    return sample;
}

static void remove_value(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct sample *sample = sorted_sample(context);
    if (!sample || sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    size_t at = min_u64(count_below(sample, sqlite3_value_double(values[0])), sample->values.count - 1);
    double *place = sample->values.items + at;
    memmove(place, place + 1, (--sample->values.count - at) * sizeof(*place));
}

static void return_current(sqlite3_context *context)
{
    const struct kind *kind = sqlite3_user_data(context);
    const struct sample *sample = sorted_sample(context);
    if (!sample)
        return;
    double rank = sample->share * (double)(sample->values.count - 1), beyond = rank - floor(rank);
    const double *below = &sample->values.items[(size_t)rank];
    sqlite3_result_double(context, kind->is_discrete || beyond == 0 ? *below : *below + (below[1] - *below) * beyond);
}

static void return_final(sqlite3_context *context)
{
    return_current(context);
    struct sample *sample = sqlite3_aggregate_context(context, 0);
    if (sample)
        vector_free(&sample->values);
}

bool percentile_functions_register(sqlite3 *db)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (sqlite3_create_window_function(db, kinds[i].name, kinds[i].count, FUNCTION_FLAGS, (void *)&kinds[i],
                                           add_value, return_final, return_current, remove_value, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}
