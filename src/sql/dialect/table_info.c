#include "sql/dialect/table_info.h"

#include "sql/column.h"
#include "sql/dialect/user_table.h"
#include "sql/vtab.h"

enum { ID, NAME, COL_TYPE, NULLABLE, SORTED, TABLE_NAME };

/* Perfetto's codes. */
enum { NEVER_NULL = 0, DENSE_NULLS = 4 };
enum { ORDER_OF_IDS = 0, ORDER_RISING = 2, ORDER_NONE = 3 };

struct info_row {
    const char *name, *type;
    int nullable, sorted;
};

struct info_cursor {
    struct list_cursor list;
    sqlite3_value *table_name;
    VECTOR(struct info_row) rows;
    struct arena names;
};

static struct info_row describe(const struct column *column)
{
    if (column->type == COLUMN_ROW_ID)
        return (struct info_row){NULL, "id", NEVER_NULL, ORDER_OF_IDS};
    int64_t keys[BLOCK_ROWS], least = 0, most = 0, last = INT64_MIN;
    bool has_null = false, rises = column->type != COLUMN_STRING;
    struct row_list all = {NULL, 0, column->table->row_count};
    for (uint32_t first = 0; first < all.count; first += BLOCK_ROWS) {
        struct row_list batch = row_list_batch(all, first);
        column_read_keys(column, batch, keys);
        for (uint32_t i = 0; i < batch.count; last = keys[i++]) {
            has_null |= keys[i] == CELL_NULL;
            rises &= keys[i] >= last;
            least = keys[i] == CELL_NULL ? least : min_i64(least, keys[i]);
            most = max_i64(most, keys[i]);
        }
    }
    const char *integer = least >= 0 && most <= UINT32_MAX          ? "uint32"
                          : least >= INT32_MIN && most <= INT32_MAX ? "int32"
                                                                    : "int64";
    const char *type = column->type == COLUMN_STRING ? "string" : column->type == COLUMN_REAL ? "double" : integer;
    return (struct info_row){NULL, type, has_null ? DENSE_NULLS : NEVER_NULL,
                             rises && !has_null ? ORDER_RISING : ORDER_NONE};
}

static void list_columns(struct info_cursor *cursor, const struct table_schema *schema, const struct table *rows)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column_schema *column = schema_resolve(schema, &schema->columns[i]);
        vector_push(&cursor->rows, describe(&(struct column){NULL, rows, column->type, column->stored}));
        vector_last(&cursor->rows)->name = arena_copy(&cursor->names, str_from(schema->columns[i].name)).data;
    }
}

static bool list_table(void *context, struct error *error)
{
    struct info_cursor *cursor = context;
    struct sql_session *session = ((struct vtab *)cursor->list.base.pVtab)->session;
    if (!cursor->table_name || sqlite3_value_type(cursor->table_name) != SQLITE_TEXT)
        return error_set(error, "perfetto_table_info takes a table's name");
    const char *name = vtab_text(cursor->table_name).data;
    const struct user_table *table = user_table_find(session->dialect, name);
    if (table) {
        list_columns(cursor, &table->schema, &table->rows);
        vector_push(&cursor->rows, {"_auto_id", "id", NEVER_NULL, ORDER_OF_IDS});
        return true;
    }
    for (int id = 0; id < TABLE_COUNT; id++) {
        if (sqlite3_stricmp(table_schemas[id].name, name) == 0) {
            list_columns(cursor, &table_schemas[id], store_table(session->store, id));
            return sql_session_may_read(session, error);
        }
    }
    return error_set(error, "perfetto_table_info: %s is not a packed table", name);
}

static int info_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    return vtab_connect_declared(
        session,
        "CREATE TABLE x(id INTEGER, name TEXT, col_type TEXT, nullable INTEGER, sorted INTEGER, table_name HIDDEN)",
        sizeof(struct vtab), table);
}

static int info_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    return vtab_take_argument(info, TABLE_NAME);
}

static int info_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct info_cursor), cursor);
}

static void clear(struct info_cursor *cursor)
{
    sqlite3_value_free(cursor->table_name);
    vector_free(&cursor->rows);
    arena_free(&cursor->names);
    cursor->list.at = 0;
}

static int info_close(sqlite3_vtab_cursor *base)
{
    clear((struct info_cursor *)base);
    free(base);
    return SQLITE_OK;
}

static int info_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)plan, (void)unused;
    struct info_cursor *cursor = (struct info_cursor *)base;
    clear(cursor);
    cursor->table_name = count ? sqlite3_value_dup(values[0]) : NULL;
    int status = vtab_guard(base->pVtab, list_table, cursor);
    cursor->list.count = cursor->rows.count;
    return status;
}

static int info_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct info_cursor *cursor = (struct info_cursor *)base;
    const struct info_row *row = &cursor->rows.items[cursor->list.at];
    if (column == TABLE_NAME)
        sqlite3_result_value(call, cursor->table_name);
    else if (column == NAME || column == COL_TYPE)
        sqlite3_result_text(call, column == NAME ? row->name : row->type, -1, SQLITE_TRANSIENT);
    else
        sqlite3_result_int(call, column == ID         ? (int)cursor->list.at
                                 : column == NULLABLE ? row->nullable
                                                      : row->sorted);
    return SQLITE_OK;
}

bool table_info_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = info_connect,
        .xBestIndex = info_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = info_open,
        .xClose = info_close,
        .xFilter = info_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = info_column,
        .xRowid = list_cursor_rowid,
    };
    return sqlite3_create_module(session->db, "perfetto_table_info", &module, session) == SQLITE_OK;
}
