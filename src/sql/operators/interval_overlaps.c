#include "sql/operators/interval_overlaps.h"

#include "sql/vtab.h"

/* In the blob, each is followed by its partition's key. */
struct packed_interval {
    int64_t table, id, ts, dur, key_size;
};

typedef VECTOR(char) byte_list;

struct packing {
    byte_list *bytes;
    sqlite3_value **values;
};

static bool push_interval(void *context, struct error *error)
{
    const struct packing *packing = context;
    sqlite3_value **values = packing->values;
    if (!packing->bytes)
        return error_set(error, "out of memory");
    struct str key = sqlite3_value_type(values[4]) == SQLITE_NULL ? STR("") : vtab_text(values[4]);
    struct packed_interval packed = {sqlite3_value_int64(values[0]), .key_size = (int64_t)key.size};
    if (!vtab_integer(values[1], &packed.id) || !vtab_integer(values[2], &packed.ts) ||
        !vtab_integer(values[3], &packed.dur))
        return error_set(error, "_interval_intersect: id, ts and dur must be integers");
    if (packed.dur < 0)
        return error_set(error, "_interval_intersect: in table %d, the dur of id %lld is negative",
                         (int)packed.table + 1, (long long)packed.id);
    vector_reserve(packing->bytes, sizeof(packed) + key.size);
    memcpy(mempcpy(packing->bytes->items + packing->bytes->count, &packed, sizeof(packed)), key.data, key.size);
    packing->bytes->count += sizeof(packed) + key.size;
    return true;
}

static void pack_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct error error;
    if (!error_guard(push_interval, &(struct packing){sqlite3_aggregate_context(call, sizeof(byte_list)), values},
                     &error))
        sqlite3_result_error(call, error.message, -1);
}

static void return_packed(sqlite3_context *call)
{
    byte_list *bytes = sqlite3_aggregate_context(call, 0);
    if (bytes && bytes->items)
        sqlite3_result_blob64(call, bytes->items, bytes->count, free);
}

struct interval {
    int64_t table, id, ts, end;
    struct str key;
};

/* An interval holds its start and not its end, but an instant holds its own time. */
static int64_t last_moment(const struct interval *interval)
{
    return interval->end - (interval->end > interval->ts);
}

/* One table's intervals that have begun, and may not have ended. */
struct open_intervals {
    VECTOR(const struct interval *) list;
    int64_t last_moment;
    size_t chosen; /* for the current row */
};

enum { TS, DUR, KEY, FIRST_ID, PACKED = FIRST_ID + MAX_INTERSECTED_TABLES };

struct overlaps_cursor {
    sqlite3_vtab_cursor base;
    sqlite3_value *argument;
    byte_list blob;
    VECTOR(struct interval) intervals; /* by partition and time */
    int64_t table_count, row;
    size_t at; /* The current rows start with this interval. */
    struct open_intervals open[MAX_INTERSECTED_TABLES];
};

static int overlaps_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                            char **message)
{
    (void)count, (void)words, (void)message;
    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendall(text, "CREATE TABLE x(ts INTEGER, dur INTEGER, key TEXT");
    for (int i = 0; i < MAX_INTERSECTED_TABLES; i++)
        sqlite3_str_appendf(text, ", id_%d INTEGER", i);
    sqlite3_str_appendall(text, ", packed HIDDEN)");
    return vtab_connect_built(session, text, sizeof(struct vtab), table);
}

static int overlaps_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    return vtab_take_argument(info, PACKED);
}

static int overlaps_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct overlaps_cursor), cursor);
}

static int overlaps_close(sqlite3_vtab_cursor *base)
{
    struct overlaps_cursor *cursor = (struct overlaps_cursor *)base;
    for (int i = 0; i < MAX_INTERSECTED_TABLES; i++)
        vector_free(&cursor->open[i].list);
    vector_free(&cursor->blob);
    vector_free(&cursor->intervals);
    free(cursor);
    return SQLITE_OK;
}

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    int order =
        a->key.size != b->key.size ? COMPARE(a->key.size, b->key.size) : memcmp(a->key.data, b->key.data, a->key.size);
    return order ? order : a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->key.data, b->key.data);
}

/* The blob is a value like any other, so it is not trusted. */
static void unpack(struct overlaps_cursor *cursor, struct str rest)
{
    for (struct packed_interval packed; rest.size >= sizeof(packed); rest = str_skip(rest, (size_t)packed.key_size)) {
        memcpy(&packed, rest.data, sizeof(packed));
        rest = str_skip(rest, sizeof(packed));
        if ((uint64_t)packed.key_size > rest.size || packed.table < -MAX_INTERSECTED_TABLES ||
            packed.table >= MAX_INTERSECTED_TABLES || packed.dur < 0)
            error_raise("these are no packed intervals");
        /* One row only says how many tables there are, since any may be empty. */
        cursor->table_count = max_i64(cursor->table_count, packed.table < 0 ? -packed.table : packed.table + 1);
        int64_t end = packed.ts + min_i64(packed.dur, INT64_MAX - max_i64(packed.ts, 0));
        if (packed.table >= 0)
            vector_push(&cursor->intervals,
                        {packed.table, packed.id, packed.ts, end, {rest.data, (size_t)packed.key_size}});
    }
    vector_sort(&cursor->intervals, compare_intervals);
}

static void drop_ended(struct open_intervals *open, int64_t now)
{
    size_t kept = 0;
    vector_each(interval, &open->list) {
        if (last_moment(*interval) >= now)
            open->list.items[kept++] = *interval;
    }
    open->list.count = kept;
    open->chosen = 0;
}

/* Opens the interval at `at`. Returns whether it meets one of every other table. */
static bool open_next(struct overlaps_cursor *cursor)
{
    const struct interval *interval = &cursor->intervals.items[cursor->at];
    bool starts_partition = cursor->at == 0 || !str_equal(interval->key, interval[-1].key);
    for (int i = 0; starts_partition && i < cursor->table_count; i++)
        cursor->open[i].list.count = 0;
    struct open_intervals *own = &cursor->open[interval->table];
    own->last_moment = max_i64(own->list.count ? own->last_moment : INT64_MIN, last_moment(interval));
    vector_push(&own->list, interval);
    for (int i = 0; i < cursor->table_count; i++) {
        if (cursor->open[i].list.count == 0 || cursor->open[i].last_moment < interval->ts)
            return false;
    }
    /* Each that stays gives a row, which pays for looking at it. */
    for (int i = 0; i < cursor->table_count; i++) {
        if (i != interval->table)
            drop_ended(&cursor->open[i], interval->ts);
    }
    own->chosen = own->list.count - 1;
    return true;
}

static bool find_overlap(void *context, struct error *error)
{
    (void)error;
    struct overlaps_cursor *cursor = context;
    while (cursor->at < cursor->intervals.count && !open_next(cursor))
        cursor->at++;
    return true;
}

static bool start(void *context, struct error *error)
{
    struct overlaps_cursor *cursor = context;
    const void *blob = cursor->argument ? sqlite3_value_blob(cursor->argument) : NULL;
    size_t size = blob ? (size_t)sqlite3_value_bytes(cursor->argument) : 0;
    cursor->at = cursor->intervals.count = 0;
    cursor->row = cursor->table_count = 0;
    if (!blob)
        return true;
    vector_reserve(&cursor->blob, size + 1);
    unpack(cursor, (struct str){memcpy(cursor->blob.items, blob, size), size});
    return find_overlap(cursor, error);
}

static int overlaps_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)plan, (void)unused;
    ((struct overlaps_cursor *)base)->argument = count ? values[0] : NULL;
    return vtab_guard(base->pVtab, start, base);
}

static int overlaps_next(sqlite3_vtab_cursor *base)
{
    struct overlaps_cursor *cursor = (struct overlaps_cursor *)base;
    cursor->row++;
    for (int i = 0; i < cursor->table_count; i++) {
        struct open_intervals *open = &cursor->open[i];
        if (i == cursor->intervals.items[cursor->at].table)
            continue;
        if (++open->chosen < open->list.count)
            return SQLITE_OK;
        open->chosen = 0;
    }
    cursor->at++;
    return vtab_guard(base->pVtab, find_overlap, cursor);
}

static int overlaps_eof(sqlite3_vtab_cursor *base)
{
    const struct overlaps_cursor *cursor = (struct overlaps_cursor *)base;
    return cursor->at >= cursor->intervals.count;
}

static const struct interval *chosen(const struct overlaps_cursor *cursor, int table)
{
    return cursor->open[table].list.items[cursor->open[table].chosen];
}

static int overlaps_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct overlaps_cursor *cursor = (struct overlaps_cursor *)base;
    const struct interval *last = &cursor->intervals.items[cursor->at];
    if (column == TS) {
        sqlite3_result_int64(call, last->ts);
    } else if (column == DUR) {
        int64_t end = last->end;
        for (int i = 0; i < cursor->table_count; i++)
            end = min_i64(end, chosen(cursor, i)->end);
        sqlite3_result_int64(call, end - last->ts);
    } else if (column == KEY) {
        sqlite3_result_text64(call, last->key.data, last->key.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (column - FIRST_ID < cursor->table_count) {
        sqlite3_result_int64(call, chosen(cursor, column - FIRST_ID)->id);
    }
    return SQLITE_OK;
}

static int overlaps_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((struct overlaps_cursor *)base)->row;
    return SQLITE_OK;
}

bool interval_overlaps_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = overlaps_connect,
        .xBestIndex = overlaps_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = overlaps_open,
        .xClose = overlaps_close,
        .xFilter = overlaps_filter,
        .xNext = overlaps_next,
        .xEof = overlaps_eof,
        .xColumn = overlaps_column,
        .xRowid = overlaps_rowid,
    };
    return sqlite3_create_module(session->db, "_interval_overlaps", &module, session) == SQLITE_OK &&
           sqlite3_create_function(session->db, "_pack_intervals", 5, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, NULL,
                                   pack_row, return_packed) == SQLITE_OK;
}
