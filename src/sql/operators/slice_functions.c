/* The table functions that take a slice's id and give rows of `slice` or `flow`, and slice_is_ancestor(). */
#include "sql/functions/function.h"
#include "sql/operators/operators.h"
#include "sql/operators/slice_graph.h"
#include "sql/vtab.h"

static const struct slice_function {
    const char *name;
    enum table_id table;
    slice_walk *walk;
} functions[] = {
    {"ancestor_slice", TABLE_SLICE, slice_graph_ancestors},
    {"descendant_slice", TABLE_SLICE, slice_graph_descendants},
    {"directly_connected_flow", TABLE_FLOW, slice_graph_connected_flows},
    {"following_flow", TABLE_FLOW, slice_graph_following_flows},
    {"preceding_flow", TABLE_FLOW, slice_graph_preceding_flows},
};

struct function_vtab {
    struct vtab base;
    const struct slice_function *function;
    const struct table_schema *schema;
    int column_count; /* The argument follows these. */
    struct slice_graph graph;
};

struct function_cursor {
    struct list_cursor list;
    sqlite3_value *argument;
    int64_t start;
    id_list rows;
};

/* The table's columns up to its first second name, which Perfetto's functions do not have. */
static int count_columns(const struct table_schema *schema)
{
    size_t count = 1;
    while (count < schema->column_count && schema->columns[count].type != COLUMN_ALIAS &&
           schema->columns[count].type != COLUMN_ROW_ID)
        count++;
    return (int)count;
}

static int function_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                            char **message)
{
    (void)count, (void)message;
    struct sql_session *session = context;
    const struct slice_function *function = functions;
    while (sqlite3_stricmp(function->name, words[0]) != 0)
        function++;
    const struct table_schema *schema = &table_schemas[function->table];
    int column_count = count_columns(schema);
    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendall(text, "CREATE TABLE x(");
    for (int i = 0; i < column_count; i++)
        sqlite3_str_appendf(text, "\"%w\" %s, ", schema->columns[i].name,
                            vtab_column_type(schema, &schema->columns[i]));
    sqlite3_str_appendall(text, "start_id INTEGER HIDDEN)");
    int status = vtab_connect_built(session, text, sizeof(struct function_vtab), table);
    if (status == SQLITE_OK)
        *(struct function_vtab *)*table =
            (struct function_vtab){{.session = session}, function, schema, column_count, {session->store}};
    return status;
}

static int function_disconnect(sqlite3_vtab *table)
{
    slice_graph_free(&((struct function_vtab *)table)->graph);
    return vtab_disconnect(table);
}

static int function_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    if (vtab_may_read(table) != SQLITE_OK)
        return SQLITE_ERROR;
    return vtab_take_id(info, ((struct function_vtab *)table)->column_count);
}

static int function_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct function_cursor), cursor);
}

static int function_close(sqlite3_vtab_cursor *cursor)
{
    vector_free(&((struct function_cursor *)cursor)->rows);
    free(cursor);
    return SQLITE_OK;
}

static bool walk(void *context, struct error *error)
{
    struct function_cursor *cursor = context;
    struct function_vtab *vtab = (struct function_vtab *)cursor->list.base.pVtab;
    if (cursor->argument && sqlite3_value_type(cursor->argument) == SQLITE_NULL)
        return true;
    if (!cursor->argument || !vtab_integer(cursor->argument, &cursor->start))
        return error_set(error, "%s: the argument must be a slice's id", vtab->function->name);
    if ((uint64_t)cursor->start >= store_table(vtab->graph.store, TABLE_SLICE)->row_count)
        return error_set(error, "%s: no slice has id %lld", vtab->function->name, (long long)cursor->start);
    vtab->function->walk(&vtab->graph, (uint32_t)cursor->start, &cursor->rows);
    cursor->list.count = cursor->rows.count;
    return true;
}

static int function_filter(sqlite3_vtab_cursor *base, int kind, const char *plan, int count, sqlite3_value **values)
{
    (void)kind, (void)plan;
    struct function_cursor *cursor = (struct function_cursor *)base;
    cursor->argument = count ? values[0] : NULL;
    cursor->list.at = cursor->list.count = cursor->rows.count = 0;
    return vtab_guard(base->pVtab, walk, cursor);
}

static int function_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int index)
{
    const struct function_cursor *cursor = (struct function_cursor *)base;
    const struct function_vtab *vtab = (struct function_vtab *)base->pVtab;
    uint32_t row = cursor->rows.items[cursor->list.at];
    if (index == 0 || index == vtab->column_count) {
        sqlite3_result_int64(call, index == 0 ? row : cursor->start);
        return SQLITE_OK;
    }
    const struct column_schema *column = &vtab->schema->columns[index];
    int64_t cell = table_get(store_table(vtab->graph.store, vtab->function->table), column->stored, row);
    if (cell == CELL_NULL)
        return SQLITE_OK;
    if (column->type == COLUMN_REAL) {
        sqlite3_result_double(call, cell_real(cell));
    } else if (column->type != COLUMN_STRING) {
        sqlite3_result_int64(call, cell);
    } else if (cell != STRING_NONE) {
        struct str text = store_text(vtab->graph.store, cell);
        sqlite3_result_text(call, text.data, (int)text.size, SQLITE_STATIC);
    }
    return SQLITE_OK;
}

static int function_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct function_cursor *cursor = (struct function_cursor *)base;
    *rowid = cursor->rows.items[cursor->list.at];
    return SQLITE_OK;
}

/* NULL unless both are slices' ids. */
static void slice_is_ancestor(sqlite3_context *call, int count, sqlite3_value **values)
{
    const struct table *slices = store_table(((struct sql_session *)sqlite3_user_data(call))->store, TABLE_SLICE);
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(values[i]) != SQLITE_INTEGER ||
            (uint64_t)sqlite3_value_int64(values[i]) >= slices->row_count)
            return;
    }
    int64_t ancestor = sqlite3_value_int64(values[0]), slice = sqlite3_value_int64(values[1]);
    do
        slice = table_get(slices, SLICE_PARENT_ID, (uint32_t)slice);
    while (slice != CELL_NULL && slice != ancestor);
    sqlite3_result_int(call, slice == ancestor);
}

bool slice_functions_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = function_connect,
        .xBestIndex = function_best_index,
        .xDisconnect = function_disconnect,
        .xOpen = function_open,
        .xClose = function_close,
        .xFilter = function_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = function_column,
        .xRowid = function_rowid,
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (sqlite3_create_module(session->db, functions[i].name, &module, session) != SQLITE_OK)
            return false;
    }
    return sqlite3_create_function(session->db, "slice_is_ancestor", 2, FUNCTION_FLAGS, session, slice_is_ancestor,
                                   NULL, NULL) == SQLITE_OK;
}
