#include "sql/dialect/counter_runs.h"

#include "sql/vtab.h"

/* NULL is CELL_NULL, or NaN. */
struct sample {
    int64_t id, ts, track;
    double value;
};

typedef VECTOR(struct sample) sample_list;

struct adding {
    sample_list *samples;
    sqlite3_value **values;
};

static bool read_integer(sqlite3_value *value, int64_t *integer)
{
    *integer = CELL_NULL;
    return sqlite3_value_type(value) == SQLITE_NULL || vtab_integer(value, integer);
}

static bool push_sample(void *context, struct error *error)
{
    const struct adding *adding = context;
    sqlite3_value **values = adding->values;
    struct sample sample;
    if (!adding->samples)
        return error_set(error, "out of memory");
    if (!read_integer(values[0], &sample.id) || !vtab_integer(values[1], &sample.ts) ||
        !read_integer(values[2], &sample.track))
        return error_set(error, "counter_leading_intervals: id, ts and track_id must be integers");
    sample.value = sqlite3_value_type(values[3]) == SQLITE_NULL ? NAN : sqlite3_value_double(values[3]);
    vector_push(adding->samples, sample);
    return true;
}

static void add_sample(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct error error;
    if (!error_guard(push_sample, &(struct adding){sqlite3_aggregate_context(call, sizeof(sample_list)), values},
                     &error))
        sqlite3_result_error(call, error.message, -1);
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->id, b->id);
}

static bool repeats(const struct sample *a, const struct sample *b)
{
    return a->track == b->track && a->value == b->value;
}

/* Of a run of equal values, the first two and the last before a change are kept, so that deltas show its ends. */
static void return_runs(sqlite3_context *call)
{
    sample_list *samples = sqlite3_aggregate_context(call, 0);
    if (!samples || !samples->items)
        return;
    vector_sort(samples, compare_samples);
    struct sample *all = samples->items;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        bool changes = i + 1 < samples->count && all[i + 1].track == all[i].track && !repeats(&all[i], &all[i + 1]);
        if (changes || kept < 2 || !repeats(&all[i], &all[kept - 1]) || !repeats(&all[i], &all[kept - 2]))
            all[kept++] = all[i];
    }
    sqlite3_result_blob64(call, all, kept * sizeof(*all), free);
}

enum { ID, TS, DUR, TRACK_ID, VALUE, NEXT_VALUE, DELTA_VALUE, RUNS };

struct runs_cursor {
    struct list_cursor list;
    struct sample *samples;
    int64_t end_ts;
};

static int runs_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    return vtab_connect_declared(session,
                                 "CREATE TABLE x(id INTEGER, ts INTEGER, dur INTEGER, track_id INTEGER, value REAL,"
                                 " next_value REAL, delta_value REAL, runs HIDDEN)",
                                 sizeof(struct vtab), table);
}

static int runs_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    return vtab_take_argument(info, RUNS);
}

static int runs_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct runs_cursor), cursor);
}

static int runs_close(sqlite3_vtab_cursor *base)
{
    free(((struct runs_cursor *)base)->samples);
    free(base);
    return SQLITE_OK;
}

static int runs_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)plan, (void)unused;
    struct runs_cursor *cursor = (struct runs_cursor *)base;
    const void *blob = count ? sqlite3_value_blob(values[0]) : NULL;
    size_t rows = blob ? (size_t)sqlite3_value_bytes(values[0]) / sizeof(struct sample) : 0;
    free(cursor->samples);
    cursor->samples = rows ? malloc(rows * sizeof(struct sample)) : NULL;
    cursor->list.count = cursor->samples ? rows : 0;
    cursor->list.at = 0;
    if (cursor->samples)
        memcpy(cursor->samples, blob, rows * sizeof(struct sample));
    const struct store *store = ((struct vtab *)base->pVtab)->session->store;
    cursor->end_ts = table_get(&store->tables[TABLE_TRACE_BOUNDS], BOUNDS_END_TS, 0);
    return cursor->list.count == rows ? SQLITE_OK : SQLITE_NOMEM;
}

static int runs_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct runs_cursor *cursor = (struct runs_cursor *)base;
    const struct sample *now = &cursor->samples[cursor->list.at];
    bool has_next = cursor->list.at + 1 < cursor->list.count && now[1].track == now->track;
    int64_t integer = column == ID ? now->id : column == TS ? now->ts : now->track;
    if (column == DUR)
        integer = (int64_t)((uint64_t)(has_next ? now[1].ts : cursor->end_ts) - (uint64_t)now->ts);
    if (column <= TRACK_ID && integer != CELL_NULL)
        sqlite3_result_int64(call, integer);
    else if (column == VALUE)
        sqlite3_result_double(call, now->value);
    else if (column == NEXT_VALUE && has_next)
        sqlite3_result_double(call, now[1].value);
    else if (column == DELTA_VALUE && cursor->list.at > 0 && now[-1].track == now->track)
        sqlite3_result_double(call, now->value - now[-1].value);
    return SQLITE_OK;
}

bool counter_runs_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = runs_connect,
        .xBestIndex = runs_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = runs_open,
        .xClose = runs_close,
        .xFilter = runs_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = runs_column,
        .xRowid = list_cursor_rowid,
    };
    return sqlite3_create_module(session->db, "_counter_intervals", &module, session) == SQLITE_OK &&
           sqlite3_create_function(session->db, "_counter_runs", 4, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, NULL,
                                   add_sample, return_runs) == SQLITE_OK;
}
