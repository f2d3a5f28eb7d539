#include "sql/dialect/user_table.h"

#include "sql/store_tables.h"
#include "sql/vtab.h"

struct user_table *user_table_new(unsigned column_count)
{
    struct user_table *table = NEW(struct user_table);
    table->columns = NEW_ARRAY(struct column_schema, column_count);
    table->schema = (struct table_schema){"", "", table->columns, column_count, column_count};
    table->rows.column_count = column_count;
    table->store = NEW(struct store);
    table->store->strings = string_pool_new();
    return table;
}

void user_table_free(struct user_table *table)
{
    if (!table)
        return;
    table_clear(&table->rows);
    string_pool_free(table->store->strings);
    arena_free(&table->names);
    free(table->store);
    free(table->columns);
    free(table);
}

struct user_table *user_table_find(const struct dialect *dialect, const char *name)
{
    for (size_t i = dialect->tables.count; i-- > 0;) {
        struct user_table *table = dialect->tables.items[i];
        if (table && sqlite3_stricmp(table->schema.name, name) == 0)
            return table;
    }
    return NULL;
}

struct renaming {
    struct user_table *table;
    const char *name;
};

static bool rename_table(void *context, struct error *error)
{
    (void)error;
    const struct renaming *renaming = context;
    renaming->table->schema.name = arena_copy(&renaming->table->names, str_from(renaming->name)).data;
    return true;
}

static bool take_name(struct user_table *table, const char *name)
{
    struct error ignored;
    return strcmp(table->schema.name, name) == 0 ||
           error_guard(rename_table, &(struct renaming){table, name}, &ignored);
}

/* It takes the name that it is connected under, since a renaming may have been rolled back. */
static int user_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **vtab,
                        char **message)
{
    (void)db;
    struct sql_session *session = context;
    int64_t number;
    if (count != 4 || !str_to_int(str_from(words[3]), &number) || (uint64_t)number >= session->dialect->tables.count ||
        !session->dialect->tables.items[number]) {
        *message = sqlite3_mprintf("%s has no rows; make it with CREATE PERFETTO TABLE", words[2]);
        return SQLITE_ERROR;
    }
    struct user_table *table = session->dialect->tables.items[number];
    if (!take_name(table, words[2]))
        return SQLITE_NOMEM;
    int status = store_vtab_connect(session, &table->schema, table->store, &table->rows, vtab);
    if (status == SQLITE_OK)
        table->vtab = *vtab;
    return status;
}

/* A second name for the same rows would outlive them, so the module is not for CREATE VIRTUAL TABLE by hand. */
static int user_create(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **vtab,
                       char **message)
{
    struct dialect *dialect = ((struct sql_session *)context)->dialect;
    return user_connect(db, context, dialect->making_table ? count : 0, words, vtab, message);
}

static struct user_table **owner_of(sqlite3_vtab *vtab)
{
    vector_each(table, &((struct vtab *)vtab)->session->dialect->tables) {
        if (*table && (*table)->vtab == vtab)
            return table;
    }
    return NULL;
}

static int user_disconnect(sqlite3_vtab *vtab)
{
    struct user_table **table = owner_of(vtab);
    if (table)
        (*table)->vtab = NULL;
    return store_vtab_module.xDisconnect(vtab);
}

static int user_rename(sqlite3_vtab *vtab, const char *name)
{
    struct user_table **table = owner_of(vtab);
    return !table || take_name(*table, name) ? SQLITE_OK : SQLITE_NOMEM;
}

static int user_destroy(sqlite3_vtab *vtab)
{
    struct user_table **table = owner_of(vtab);
    /* A transaction may yet be rolled back, and then the rows are wanted again. */
    if (table && sqlite3_get_autocommit(((struct vtab *)vtab)->session->db)) {
        user_table_free(*table);
        *table = NULL;
    }
    return user_disconnect(vtab);
}

bool user_tables_register(struct sql_session *session)
{
    sqlite3_module *module = &session->dialect->table_module;
    *module = store_vtab_module;
    module->xCreate = user_create;
    module->xConnect = user_connect;
    module->xDisconnect = user_disconnect;
    module->xRename = user_rename;
    module->xDestroy = user_destroy;
    return sqlite3_create_module(session->db, USER_TABLE_MODULE, module, session) == SQLITE_OK;
}

void user_tables_free(struct dialect *dialect)
{
    vector_each(table, &dialect->tables)
        user_table_free(*table);
    vector_free(&dialect->tables);
    vector_free(&dialect->indexes);
}
