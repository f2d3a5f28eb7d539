#include "sql/store_tables.h"

#include "sql/column_index.h"
#include "sql/plan.h"
#include "sql/vtab.h"

struct store_vtab {
    struct vtab base;
    struct store_vtab *next, **link; /* in the session's list, and what points here */
    enum table_id id;                /* TABLE_COUNT if it is none of the trace's */
    struct scan *spare_scan;         /* A subquery opens its cursors again for every row. */
    size_t column_count;
    struct column columns[]; /* the rowid, and then the declared ones */
};

/* A column's cells for the current batch, read when SQLite first asks for one. */
struct batch_column {
    const struct column *column;
    enum column_type type;
    uint64_t batch_number;
    int64_t *cells;
    /* Grouped rows repeat a string many times. */
    int64_t last_string;
    struct str last_text;
};

struct store_cursor {
    sqlite3_vtab_cursor base;
    struct row_list batch;
    uint32_t at;
    uint64_t batch_number;
    struct plan *plan; /* NULL for a look-up */
    struct fold fold;
    sqlite3_value **values;
    struct scan *scan; /* NULL until one is needed */
    struct batch_column columns[];
};

int store_vtab_connect(struct sql_session *session, const struct table_schema *schema, const struct store *strings,
                       const struct table *rows, sqlite3_vtab **table)
{
    size_t size = sizeof(struct store_vtab) + (schema->column_count + 1) * sizeof(struct column);
    int status = vtab_connect(session, schema, NULL, size, table);
    if (status != SQLITE_OK)
        return status;

    struct store_vtab *vtab = (struct store_vtab *)*table;
    vtab->next = session->packed_tables;
    if (vtab->next)
        vtab->next->link = &vtab->next;
    vtab->link = &session->packed_tables;
    *vtab->link = vtab;
    vtab->id = TABLE_COUNT;
    vtab->column_count = schema->column_count;
    vtab->columns[0] = (struct column){strings, rows, COLUMN_ROW_ID};
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column_schema *column = schema_resolve(schema, &schema->columns[i]);
        vtab->columns[i + 1] = (struct column){strings, rows, column->type, column->stored};
    }
    return SQLITE_OK;
}

static int store_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                         char **message)
{
    (void)db, (void)count, (void)message;
    struct sql_session *session = context;
    enum table_id id = 0;
    while (sqlite3_stricmp(table_schemas[id].name, words[0]) != 0)
        id++;
    int status = store_vtab_connect(session, &table_schemas[id], session->store, &session->store->tables[id], table);
    if (status == SQLITE_OK)
        ((struct store_vtab *)*table)->id = id;
    return status;
}

void store_vtab_want_index(sqlite3_vtab *table, size_t column)
{
    ((struct store_vtab *)table)->columns[column + 1].rows_searched = INT64_MAX;
}

sqlite3_vtab *store_vtab_next(const struct sql_session *session, sqlite3_vtab *table)
{
    return (sqlite3_vtab *)(table ? ((struct store_vtab *)table)->next : session->packed_tables);
}

struct column *store_vtab_columns(sqlite3_vtab *table)
{
    return ((struct store_vtab *)table)->columns + 1;
}

static void delete_scan(struct scan *scan)
{
    if (scan)
        scan_free(scan);
    free(scan);
}

static int store_disconnect(sqlite3_vtab *table)
{
    struct store_vtab *vtab = (struct store_vtab *)table;
    *vtab->link = vtab->next;
    if (vtab->next)
        vtab->next->link = vtab->link;
    for (size_t i = 0; i <= vtab->column_count; i++)
        column_index_free(&vtab->columns[i]);
    delete_scan(vtab->spare_scan);
    return vtab_disconnect(table);
}

struct planning {
    struct store_vtab *vtab;
    sqlite3_index_info *info;
};

/* A table is derived when a query first plans to read it, so every later step finds it filled. */
static bool plan_query(void *context, struct error *error)
{
    const struct planning *planning = context;
    if (planning->vtab->id != TABLE_COUNT) {
        if (!sql_session_may_read(planning->vtab->base.session, error))
            return false;
        store_table(planning->vtab->base.session->store, planning->vtab->id);
    }
    plan_choose(planning->vtab->base.session, planning->vtab->columns + 1, planning->info);
    return true;
}

static int store_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    return vtab_guard(table, plan_query, &(struct planning){(struct store_vtab *)table, info});
}

static int store_open(sqlite3_vtab *table, sqlite3_vtab_cursor **opened)
{
    const struct store_vtab *vtab = (struct store_vtab *)table;
    int status = vtab_open(sizeof(struct store_cursor) + vtab->column_count * sizeof(struct batch_column), opened);
    struct store_cursor *cursor = (struct store_cursor *)*opened;
    for (size_t i = 0; status == SQLITE_OK && i < vtab->column_count; i++)
        cursor->columns[i] = (struct batch_column){&vtab->columns[i + 1], vtab->columns[i + 1].type};
    return status;
}

static int store_close(sqlite3_vtab_cursor *base)
{
    struct store_cursor *cursor = (struct store_cursor *)base;
    struct store_vtab *vtab = (struct store_vtab *)base->pVtab;
    for (size_t i = 0; i < vtab->column_count; i++)
        free(cursor->columns[i].cells);
    struct sql_session *session = vtab->base.session;
    if (session->last_scan == base)
        session->last_scan = NULL;
    /* One that has listed its rows may be large. */
    if (cursor->scan && !cursor->scan->listed && !vtab->spare_scan)
        vtab->spare_scan = cursor->scan;
    else
        delete_scan(cursor->scan);
    fold_free(&cursor->fold);
    free(cursor);
    return SQLITE_OK;
}

static void read_batch(const struct store_cursor *cursor, const struct column *column, int64_t *cells)
{
    const struct column *columns = ((struct store_vtab *)cursor->base.pVtab)->columns;
    const struct column *sorted_by[MAX_SORTS];
    for (size_t i = 0; i < cursor->plan->sort_count; i++) {
        sorted_by[i] = &columns[cursor->plan->sorts[i].column];
        if (sorted_by[i] == column) {
            column_read_grouped_cells(sorted_by, i + 1, cursor->batch, cells);
            return;
        }
    }
    column_read_cells(column, cursor->batch, cells);
}

static bool read_values(sqlite3_vtab_cursor *base, int index, struct values *values)
{
    const struct store_cursor *cursor = (struct store_cursor *)base;
    const struct column *column = &store_vtab_columns(base->pVtab)[index];
    read_batch(cursor, column, values->cells);
    values_from_cells(values, column, cursor->batch.count);
    return true;
}

static void next_batch(struct store_cursor *cursor)
{
    do {
        cursor->batch = scan_next(cursor->scan);
        struct batch batch = {&cursor->base, cursor->batch.count, read_values};
        cursor->at = fold_begin(&cursor->fold, &cursor->plan->fold, batch);
    } while (cursor->at && cursor->at == cursor->batch.count);
    cursor->batch_number++;
}

static bool start_scan(void *context, struct error *error)
{
    (void)error;
    struct store_cursor *cursor = context;
    struct store_vtab *vtab = (struct store_vtab *)cursor->base.pVtab;
    struct column *columns = vtab->columns;
    const struct plan *plan = cursor->plan;
    if (!cursor->scan) {
        cursor->scan = vtab->spare_scan ? vtab->spare_scan : NEW(struct scan);
        vtab->spare_scan = NULL;
    }
    struct scan *scan = cursor->scan;
    vtab->base.session->last_scan = &cursor->base;
    scan->backwards = plan->backwards;
    scan->filter_count = plan->filter_count;
    for (size_t i = 0; i < plan->filter_count; i++)
        row_filter_set(&scan->filters[i], &columns[plan->filters[i].column], plan->filters[i].op, cursor->values[i]);
    scan_start(scan, columns->table);
    const struct column *sorted_by[MAX_SORTS];
    for (size_t i = plan->sort_count; i-- > 0;) {
        sorted_by[i] = &columns[plan->sorts[i].column];
        scan_sort(scan, sorted_by[i], plan->sorts[i].descending);
    }
    if (plan->distinct)
        scan_drop_repeats(scan, sorted_by, plan->sort_count);
    next_batch(cursor);
    return true;
}

static void go_to_row(struct store_cursor *cursor, int64_t id)
{
    const struct table *table = ((struct store_vtab *)cursor->base.pVtab)->columns->table;
    cursor->batch = (struct row_list){NULL, (uint32_t)id, id >= 0 && id < table->row_count};
}

static bool look_up_converted(void *context, struct error *error)
{
    (void)error;
    struct store_cursor *cursor = context;
    int64_t id;
    go_to_row(cursor, vtab_integer(cursor->values[0], &id) ? id : -1);
    return true;
}

static int store_filter(sqlite3_vtab_cursor *base, int kind, const char *plan, int count, sqlite3_value **values)
{
    (void)count;
    struct store_cursor *cursor = (struct store_cursor *)base;
    cursor->plan = (struct plan *)plan;
    cursor->values = values;
    cursor->at = 0;
    cursor->fold.is_active = false;
    if (kind == PLAN_SCAN)
        return vtab_guard(base->pVtab, start_scan, cursor);
    int type = sqlite3_value_type(values[0]);
    if (unlikely(type != SQLITE_INTEGER && type != SQLITE_NULL))
        return vtab_guard(base->pVtab, look_up_converted, cursor);
    go_to_row(cursor, type == SQLITE_INTEGER ? sqlite3_value_int64(values[0]) : -1);
    return SQLITE_OK;
}

static int store_next(sqlite3_vtab_cursor *base)
{
    struct store_cursor *cursor = (struct store_cursor *)base;
    cursor->at = cursor->fold.is_active ? fold_next(&cursor->fold) : cursor->at + 1;
    if (cursor->at == cursor->batch.count && cursor->plan)
        next_batch(cursor);
    return SQLITE_OK;
}

const char *store_cursor_plan_name(const sqlite3_vtab_cursor *base)
{
    const struct store_cursor *cursor = (const struct store_cursor *)base;
    return cursor->plan ? cursor->plan->fold.name : "look-up";
}

struct batch store_cursor_batch(sqlite3_vtab_cursor *base, uint32_t *at)
{
    const struct store_cursor *cursor = (struct store_cursor *)base;
    *at = cursor->at;
    return (struct batch){base, cursor->batch.count, read_values};
}

void store_cursor_skip_batch(sqlite3_vtab_cursor *base)
{
    struct store_cursor *cursor = (struct store_cursor *)base;
    cursor->at = cursor->batch.count - 1;
}

static int store_eof(sqlite3_vtab_cursor *base)
{
    const struct store_cursor *cursor = (struct store_cursor *)base;
    return cursor->at >= cursor->batch.count;
}

/* Reading a whole batch at once lets the cache misses of scattered rows overlap. */
__attribute__((noinline)) static int64_t read_cell(const struct store_cursor *cursor, struct batch_column *held)
{
    enum { FEW_ROWS = 16 };
    uint32_t row = row_list_get(cursor->batch, cursor->at);
    if (held->type == COLUMN_ROW_ID)
        return row;
    /* The first row may be all that SQLite is shown. */
    bool is_many = cursor->plan && cursor->batch.count > FEW_ROWS && cursor->at > 0 && !cursor->fold.is_active;
    if (is_many && !held->cells)
        held->cells = malloc(BLOCK_ROWS * sizeof(*held->cells));
    if (!is_many || !held->cells)
        return table_get(held->column->table, held->column->stored, row);
    read_batch(cursor, held->column, held->cells);
    held->batch_number = cursor->batch_number;
    return held->cells[cursor->at];
}

static int store_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int index)
{
    struct store_cursor *cursor = (struct store_cursor *)base;
    struct batch_column *held = &cursor->columns[index];
    bool is_read = held->batch_number == cursor->batch_number && cursor->plan;
    int64_t cell = is_read ? held->cells[cursor->at] : read_cell(cursor, held);
    if (cell == CELL_NULL)
        return SQLITE_OK;
    if (held->type == COLUMN_REAL) {
        sqlite3_result_double(call, cell_real(cell));
    } else if (held->type != COLUMN_STRING) {
        sqlite3_result_int64(call, cell);
    } else if (cell != STRING_NONE) {
        if (cell != held->last_string) {
            held->last_string = cell;
            held->last_text = store_text(held->column->store, cell);
        }
        sqlite3_result_text(call, held->last_text.data, (int)held->last_text.size, SQLITE_STATIC);
    }
    return SQLITE_OK;
}

static int store_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct store_cursor *cursor = (struct store_cursor *)base;
    *rowid = row_list_get(cursor->batch, cursor->at);
    return SQLITE_OK;
}

const sqlite3_module store_vtab_module = {
    .xConnect = store_connect,
    .xBestIndex = store_best_index,
    .xDisconnect = store_disconnect,
    .xOpen = store_open,
    .xClose = store_close,
    .xFilter = store_filter,
    .xNext = store_next,
    .xEof = store_eof,
    .xColumn = store_column,
    .xRowid = store_rowid,
};

bool store_tables_register(struct sql_session *session)
{
    for (int id = 0; id < TABLE_COUNT; id++) {
        if (sqlite3_create_module(session->db, table_schemas[id].name, &store_vtab_module, session) != SQLITE_OK)
            return false;
    }
    return true;
}
