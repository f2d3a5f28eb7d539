#include "sql/vtab.h"

const char *vtab_column_type(const struct table_schema *table, const struct column_schema *column)
{
    enum column_type type = schema_resolve(table, column)->type;
    return type == COLUMN_STRING ? "TEXT" : type == COLUMN_REAL ? "REAL" : "INTEGER";
}

int vtab_connect_declared(struct sql_session *session, const char *declaration, size_t size, sqlite3_vtab **table)
{
    int status = sqlite3_declare_vtab(session->db, declaration);
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(session->db, SQLITE_VTAB_INNOCUOUS);
    struct vtab *vtab = calloc(1, size);
    if (!vtab)
        return SQLITE_NOMEM;
    vtab->session = session;
    *table = &vtab->base;
    return SQLITE_OK;
}

int vtab_connect_built(struct sql_session *session, sqlite3_str *declaration, size_t size, sqlite3_vtab **table)
{
    char *sql = sqlite3_str_finish(declaration);
    int status = sql ? vtab_connect_declared(session, sql, size, table) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return status;
}

int vtab_connect(struct sql_session *session, const struct table_schema *schema, const char *primary_key, size_t size,
                 sqlite3_vtab **table)
{
    sqlite3_str *text = sqlite3_str_new(session->db);
    for (size_t i = 0; i < schema->column_count; i++) {
        /* SQLite takes the first row in order for min() only if it knows that there is no NULL. */
        enum column_type type = schema_resolve(schema, &schema->columns[i])->type;
        sqlite3_str_appendf(text, "%s\"%w\" %s%s", i ? ", " : "CREATE TABLE x(", schema->columns[i].name,
                            vtab_column_type(schema, &schema->columns[i]),
                            type == COLUMN_ROW_ID || type == COLUMN_SORTED ? " NOT NULL" : "");
    }
    if (primary_key)
        sqlite3_str_appendf(text, ", PRIMARY KEY(%s)) WITHOUT ROWID", primary_key);
    else
        sqlite3_str_appendall(text, ")");
    return vtab_connect_built(session, text, size, table);
}

int vtab_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

int vtab_open(size_t size, sqlite3_vtab_cursor **cursor)
{
    *cursor = calloc(1, size);
    return *cursor ? SQLITE_OK : SQLITE_NOMEM;
}

int list_cursor_next(sqlite3_vtab_cursor *cursor)
{
    ((struct list_cursor *)cursor)->at++;
    return SQLITE_OK;
}

int list_cursor_eof(sqlite3_vtab_cursor *cursor)
{
    return ((struct list_cursor *)cursor)->at >= ((struct list_cursor *)cursor)->count;
}

int list_cursor_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((struct list_cursor *)cursor)->at;
    return SQLITE_OK;
}

int vtab_guard(sqlite3_vtab *table, bool (*action)(void *context, struct error *error), void *context)
{
    struct error error;
    if (likely(error_guard(action, context, &error)))
        return SQLITE_OK;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error.message);
    return SQLITE_ERROR;
}

static bool may_read(void *session, struct error *error)
{
    return sql_session_may_read(session, error);
}

int vtab_may_read(sqlite3_vtab *table)
{
    return vtab_guard(table, may_read, ((struct vtab *)table)->session);
}

int vtab_take_argument(sqlite3_index_info *info, int column)
{
    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].iColumn != column || info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
            continue;
        info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, true};
        info->estimatedRows = 10000;
        info->estimatedCost = 1e6;
        return info->aConstraint[i].usable ? SQLITE_OK : SQLITE_CONSTRAINT;
    }
    return SQLITE_OK;
}

int vtab_take_id(sqlite3_index_info *info, int column)
{
    enum { USUAL_ROWS = 8 };
    bool is_given = false;
    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].iColumn != column || info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
            continue;
        is_given = true;
        if (info->aConstraint[i].usable) {
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, true};
            info->estimatedCost = info->estimatedRows = USUAL_ROWS;
            return SQLITE_OK;
        }
    }
    /* SQLite also asks about each term of an OR alone, so a missing argument is no error until the plan is run. */
    info->estimatedCost = 1e99;
    return is_given ? SQLITE_CONSTRAINT : SQLITE_OK;
}

bool vtab_is_binary(sqlite3_index_info *info, int constraint)
{
    return sqlite3_stricmp(sqlite3_vtab_collation(info, constraint), "BINARY") == 0;
}

sqlite3_value *vtab_literal(sqlite3_index_info *info, int constraint)
{
    sqlite3_value *value;
    return sqlite3_vtab_rhs_value(info, constraint, &value) == SQLITE_OK ? value : NULL;
}

struct str vtab_text(sqlite3_value *value)
{
    const char *data = (const char *)sqlite3_value_text(value);
    if (!data)
        error_raise("out of memory");
    return (struct str){data, (size_t)sqlite3_value_bytes(value)};
}

static struct number read_number(sqlite3_value *value, int type)
{
    if (type == SQLITE_INTEGER)
        return (struct number){type, .integer = sqlite3_value_int64(value)};
    return (struct number){type, .real = type == SQLITE_FLOAT ? sqlite3_value_double(value) : 0};
}

struct number vtab_number(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type != SQLITE_TEXT)
        return read_number(value, type);
    /* Converting changes a value, and the statement may still need this one as text. */
    sqlite3_value *copy = sqlite3_value_dup(value);
    if (!copy)
        error_raise("out of memory");
    struct number number = read_number(copy, sqlite3_value_numeric_type(copy));
    sqlite3_value_free(copy);
    return number;
}

bool vtab_integer(sqlite3_value *value, int64_t *integer)
{
    if (likely(sqlite3_value_type(value) == SQLITE_INTEGER)) {
        *integer = sqlite3_value_int64(value);
        return true;
    }
    struct number number = vtab_number(value);
    bool whole = number.type == SQLITE_FLOAT && fabs(number.real) < 0x1p63 && number.real == floor(number.real);
    *integer = whole ? (int64_t)number.real : number.integer;
    return whole || number.type == SQLITE_INTEGER;
}
