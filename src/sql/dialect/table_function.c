/* Shows a table-valued routine as a virtual table, whose hidden columns are its arguments. */
#include "sql/dialect/routine.h"
#include "sql/vtab.h"

struct function_vtab {
    sqlite3_vtab base;
    struct routine *routine;
};

struct function_cursor {
    sqlite3_vtab_cursor base;
    struct call call;
    bool ended;
    int64_t row;
    sqlite3_value *arguments[];
};

static int function_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                            char **message)
{
    (void)count, (void)words, (void)message;
    static const char *const types[] = {
        "", [SQLITE_INTEGER] = "INTEGER", [SQLITE_FLOAT] = "REAL", [SQLITE_TEXT] = "TEXT", [SQLITE_BLOB] = "BLOB"};
    struct routine *routine = context;
    sqlite3_str *text = sqlite3_str_new(db);
    for (size_t i = 0; i < routine->columns.count; i++) {
        const struct field *column = &routine->columns.items[i];
        sqlite3_str_appendf(text, "%s\"%w\" %s", i ? ", " : "CREATE TABLE x(", column->name.text, types[column->type]);
    }
    for (size_t i = 0; i < routine->arguments.count; i++)
        sqlite3_str_appendf(text, ", \"$%w\" HIDDEN", routine->arguments.items[i].name.text);
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    int status = sql ? sqlite3_declare_vtab(db, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    if (status != SQLITE_OK)
        return status;
    struct function_vtab *vtab = calloc(1, sizeof(*vtab));
    if (!vtab)
        return SQLITE_NOMEM;
    vtab->routine = routine;
    *table = &vtab->base;
    return SQLITE_OK;
}

/* A plan that lacks arguments is only made dear: SQLite asks about each side of an OR without them. */
static int function_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const struct routine *routine = ((struct function_vtab *)table)->routine;
    int given = 0;
    for (size_t argument = 0; argument < routine->arguments.count; argument++) {
        int i = 0;
        while (i < info->nConstraint && (info->aConstraint[i].iColumn != (int)(routine->columns.count + argument) ||
                                         info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ))
            i++;
        if (i < info->nConstraint && !info->aConstraint[i].usable)
            return SQLITE_CONSTRAINT;
        if (i < info->nConstraint)
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++given, true};
    }
    /* Running a query again for each row of another table is to be avoided where the arguments allow. */
    info->estimatedRows = 100;
    info->estimatedCost = given == (int)routine->arguments.count ? 1e6 : 1e30;
    return SQLITE_OK;
}

static int function_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    struct routine *routine = ((struct function_vtab *)table)->routine;
    int status = vtab_open(sizeof(struct function_cursor) + routine->arguments.count * sizeof(sqlite3_value *), cursor);
    if (status == SQLITE_OK)
        ((struct function_cursor *)*cursor)->call.routine = routine;
    return status;
}

static void end_call(struct function_cursor *cursor)
{
    call_end(&cursor->call);
    for (size_t i = 0; i < cursor->call.routine->arguments.count; i++) {
        sqlite3_value_free(cursor->arguments[i]);
        cursor->arguments[i] = NULL;
    }
}

static int function_close(sqlite3_vtab_cursor *base)
{
    end_call((struct function_cursor *)base);
    free(base);
    return SQLITE_OK;
}

static int pass_on_failure(struct function_cursor *cursor)
{
    sqlite3_free(cursor->base.pVtab->zErrMsg);
    cursor->base.pVtab->zErrMsg = cursor->call.failure;
    cursor->call.failure = NULL;
    return SQLITE_ERROR;
}

static int function_next(sqlite3_vtab_cursor *base)
{
    struct function_cursor *cursor = (struct function_cursor *)base;
    int stepped = call_step(&cursor->call);
    cursor->ended = stepped <= 0;
    cursor->row++;
    return stepped < 0 ? pass_on_failure(cursor) : SQLITE_OK;
}

static int function_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)plan, (void)unused;
    struct function_cursor *cursor = (struct function_cursor *)base;
    const struct routine *routine = cursor->call.routine;
    end_call(cursor);
    int wanted = (int)routine->arguments.count;
    if (count != wanted || !routine->is_defined) {
        cursor->call.failure =
            sqlite3_mprintf("%s takes %d argument%s, not %d", routine->name, wanted, wanted == 1 ? "" : "s", count);
        return pass_on_failure(cursor);
    }
    for (int i = 0; i < count; i++) {
        if (!(cursor->arguments[i] = sqlite3_value_dup(values[i])))
            return SQLITE_NOMEM;
    }
    cursor->row = -1;
    return call_begin(&cursor->call, count, values) ? function_next(base) : pass_on_failure(cursor);
}

static int function_eof(sqlite3_vtab_cursor *base)
{
    return ((struct function_cursor *)base)->ended;
}

static int function_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct function_cursor *cursor = (struct function_cursor *)base;
    const struct routine *routine = cursor->call.routine;
    int argument = column - (int)routine->columns.count;
    sqlite3_result_value(context, argument >= 0
                                      ? cursor->arguments[argument]
                                      : sqlite3_column_value(cursor->call.statement, routine->result_of[column]));
    return SQLITE_OK;
}

static int function_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((struct function_cursor *)base)->row;
    return SQLITE_OK;
}

int table_function_register(struct routine *routine)
{
    static const sqlite3_module module = {
        .xConnect = function_connect,
        .xBestIndex = function_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = function_open,
        .xClose = function_close,
        .xFilter = function_filter,
        .xNext = function_next,
        .xEof = function_eof,
        .xColumn = function_column,
        .xRowid = function_rowid,
    };
    return sqlite3_create_module(routine->session->db, routine->name, &module, routine);
}
