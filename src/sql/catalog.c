#include "sql/catalog.h"

#include "sql/args_table.h"
#include "sql/views.h"
#include "sql/vtab.h"

static const struct column_schema columns[] = {
    {"table_name", "The table or view.", COLUMN_STRING},
    {"table_doc", "What that holds.", COLUMN_STRING},
    {"name", "The column.", COLUMN_STRING},
    {"type", "`INTEGER`, `REAL` or `TEXT`.", COLUMN_STRING},
    {"doc", "What it means.", COLUMN_STRING},
};

static const struct table_schema catalog_schema = {
    "fenceline_column", "The columns of every built-in table and view, in their order.", columns, COUNT_OF(columns)};

struct catalog_row {
    const char *texts[COUNT_OF(columns)];
};

struct catalog_cursor {
    struct list_cursor list;
    VECTOR(struct catalog_row) rows;
};

static void list_table(struct catalog_cursor *cursor, const struct table_schema *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column_schema *column = &table->columns[i];
        const char *type = vtab_column_type(table, column);
        struct catalog_row row = {{table->name, table->doc, column->name, type, column->doc}};
        vector_push(&cursor->rows, row);
    }
}

static void list_view(struct catalog_cursor *cursor, const struct view *view)
{
    struct view_column column;
    for (size_t i = 0; (column = view_column_at(view, i)).name; i++) {
        struct catalog_row row = {{view->name, view->doc, column.name, column.type, column.doc}};
        vector_push(&cursor->rows, row);
    }
}

static bool list_all(void *context, struct error *error)
{
    (void)error;
    struct catalog_cursor *cursor = context;
    for (int id = 0; id < TABLE_COUNT; id++) {
        if (table_schemas[id].name[0] != '_')
            list_table(cursor, &table_schemas[id]);
    }
    for (size_t i = 0; i < view_count; i++)
        list_view(cursor, &views[i]);
    list_table(cursor, &args_schema);
    list_table(cursor, &catalog_schema);
    cursor->list.count = cursor->rows.count;
    return true;
}

static int catalog_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                           char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    return vtab_connect(session, &catalog_schema, NULL, sizeof(struct vtab), table);
}

static int catalog_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    info->estimatedRows = 400;
    info->estimatedCost = 1600;
    return SQLITE_OK;
}

static int catalog_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct catalog_cursor), cursor);
}

static int catalog_close(sqlite3_vtab_cursor *base)
{
    struct catalog_cursor *cursor = (struct catalog_cursor *)base;
    vector_free(&cursor->rows);
    free(cursor);
    return SQLITE_OK;
}

static int catalog_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)plan, (void)unused, (void)count, (void)values;
    struct catalog_cursor *cursor = (struct catalog_cursor *)base;
    cursor->list.at = 0;
    return cursor->rows.count ? SQLITE_OK : vtab_guard(base->pVtab, list_all, cursor);
}

static int catalog_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct catalog_cursor *cursor = (struct catalog_cursor *)base;
    sqlite3_result_text(call, cursor->rows.items[cursor->list.at].texts[column], -1, SQLITE_STATIC);
    return SQLITE_OK;
}

bool catalog_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = catalog_connect,
        .xBestIndex = catalog_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = catalog_open,
        .xClose = catalog_close,
        .xFilter = catalog_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = catalog_column,
        .xRowid = list_cursor_rowid,
    };
    return sqlite3_create_module(session->db, catalog_schema.name, &module, session) == SQLITE_OK;
}
