/*
 * CREATE PERFETTO TABLE and VIEW. A packed column holds values of one type, so a result with a blob, or with a column
 * of several types, becomes one of SQLite's own tables instead. Either way every value stays what it was.
 */
#include "sql/dialect/create.h"
#include "sql/dialect/user_table.h"
#include "sql/direct_scan.h"
#include "sql/parameters.h"

/* A plan numbers columns with a byte. */
enum { MAX_PACKED_COLUMNS = 254 };

/* A value that its packed column cannot hold. */
struct misfit {
    uint32_t row, column;
    sqlite3_value *value;
};

struct filling {
    int type; /* that of the first value, or 0 */
    const struct field *declared;
    bool rises, counts_rows;
    int64_t last;
};

struct making {
    struct statement *statement;
    struct name name;
    struct fields declared;
    bool replace;
    sqlite3_stmt *query, *insert;
    struct direct_scan scan;
    struct user_table *table;
    struct filling *columns;
    struct string_cache *strings;
    VECTOR(struct misfit) misfits;
};

static bool parse_head(struct statement *statement, struct name *name, struct fields *declared)
{
    *declared = (struct fields){0};
    struct name implementation;
    return parse_name(statement, "a name", name) &&
           (!parse_accept(statement, "USING") || parse_name(statement, "DATAFRAME", &implementation)) &&
           (!token_is(statement->next, "(") || parse_fields(statement, false, declared)) &&
           parse_expect(statement, "AS");
}

static void start_columns(struct making *making)
{
    unsigned count = (unsigned)sqlite3_column_count(making->query);
    struct user_table *table = making->table = user_table_new(count);
    table->schema.name = arena_copy(&table->names, str_from(making->name.text)).data;
    making->columns = NEW_ARRAY(struct filling, count);
    making->strings = NEW(struct string_cache);
    making->strings->pool = table->store->strings;
    for (unsigned i = 0; i < count; i++) {
        struct str name = arena_copy(&table->names, str_from(sqlite3_column_name(making->query, (int)i)));
        table->columns[i] = (struct column_schema){name.data, "", COLUMN_INT, i};
        const struct field *declared =
            making->declared.count ? &making->declared.items[fields_find(&making->declared, name)] : NULL;
        making->columns[i] = (struct filling){declared ? declared->type : 0, declared, true, true, INT64_MIN};
    }
}

/* CELL_NULL if the value, of the column's own type, would not come back the same. */
static int64_t cell_from(struct making *making, sqlite3_value *value, int type)
{
    if (type == SQLITE_INTEGER)
        return sqlite3_value_int64(value);
    if (type == SQLITE_FLOAT) {
        double real = sqlite3_value_double(value);
        return fpclassify(real) == FP_SUBNORMAL ? CELL_NULL : cell_from_real(real);
    }
    const char *text = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    if (!text)
        return CELL_NULL;
    return string_cache_intern(making->strings, (struct str){text, (size_t)sqlite3_value_bytes(value)});
}

static bool check_declared(const struct making *making, const struct field *declared, sqlite3_value *value)
{
    static const char *const kinds[] = {
        [SQLITE_INTEGER] = "an integer", [SQLITE_FLOAT] = "a real", [SQLITE_TEXT] = "text", [SQLITE_BLOB] = "a blob"};
    int type = sqlite3_value_type(value);
    if (!declared || !declared->type || declared->type == type ||
        (declared->type == SQLITE_FLOAT && type == SQLITE_INTEGER))
        return true;
    return statement_fail(making->statement, declared->name.at, "the column %s is declared %s, but row %u holds %s",
                          declared->name.text, declared->type_name, making->table->rows.row_count, kinds[type]);
}

static bool is_exact_as_real(int64_t integer)
{
    return (double)integer < 0x1p63 && (int64_t)(double)integer == integer;
}

static ALWAYS_INLINE void put_cell(struct filling *column, struct row row, unsigned index, int64_t cell)
{
    row_set(row, index, cell);
    column->rises &= cell != CELL_NULL && cell >= column->last;
    column->counts_rows &= cell == row.id;
    column->last = cell;
}

static bool take_value(struct making *making, struct row row, unsigned index)
{
    struct filling *column = &making->columns[index];
    sqlite3_value *value = sqlite3_column_value(making->query, (int)index);
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL) {
        put_cell(column, row, index, CELL_NULL);
        return true;
    }
    if (unlikely(type != column->type)) {
        if (!check_declared(making, column->declared, value))
            return false;
        if (!column->type)
            column->type = type;
        else if (column->declared && column->declared->type && is_exact_as_real(sqlite3_value_int64(value)))
            type = SQLITE_FLOAT;
    }
    int64_t cell = type == column->type ? cell_from(making, value, type) : CELL_NULL;
    if (unlikely(cell == CELL_NULL)) {
        vector_push(&making->misfits, {row.id, index});
        vector_last(&making->misfits)->value = sqlite3_value_dup(value);
        return vector_last(&making->misfits)->value || error_set(making->statement->error, "out of memory");
    }
    put_cell(column, row, index, cell);
    return true;
}

static bool batch_fits(void *context)
{
    const struct making *making = context;
    const struct direct_scan *scan = &making->scan;
    bool fits = making->misfits.count == 0;
    for (unsigned column = 0; fits && column < making->table->rows.column_count; column++) {
        const struct values *values = direct_scan_column(scan, column);
        for (uint32_t i = 0; values && values->type != making->columns[column].type && i < scan->count; i++)
            fits &= values_is_null(values, scan->rows[i]);
        for (uint32_t i = 0; values && values->type == SQLITE_FLOAT && i < scan->count; i++)
            fits &= fpclassify(values->reals[scan->rows[i]]) != FP_SUBNORMAL;
    }
    return fits;
}

static int64_t cell_at(struct making *making, const struct values *values, size_t index)
{
    int64_t cell = values->cells[index];
    if (values->type == SQLITE_TEXT && cell != CELL_NULL)
        return string_cache_intern(making->strings, string_pool_get(values->strings, (string_id)cell));
    return values->type == SQLITE_FLOAT ? cell_from_real(values->reals[index]) : cell;
}

static void take_batch(struct making *making)
{
    struct table *rows = &making->table->rows;
    const struct values *columns[MAX_LOOP_TERMS];
    unsigned count = rows->column_count;
    for (unsigned column = 0; column < count; column++)
        columns[column] = direct_scan_column(&making->scan, column);
    for (uint32_t i = 0; i < making->scan.count; i++) {
        struct row row = table_append(rows);
        for (unsigned column = 0; column < count; column++) {
            struct filling *filling = &making->columns[column];
            put_cell(filling, row, column,
                     columns[column] ? cell_at(making, columns[column], making->scan.rows[i]) : filling->last);
        }
    }
}

static bool read_rows(struct making *making)
{
    struct table *rows = &making->table->rows;
    making->scan = (struct direct_scan){making->statement->session, making->query, batch_fits, making};
    int status;
    while ((status = making->scan.has_ended ? SQLITE_DONE : sqlite3_step(making->query)) == SQLITE_ROW) {
        struct row row = table_append(rows);
        for (unsigned i = 0; i < rows->column_count; i++) {
            if (!take_value(making, row, i))
                return false;
        }
        if (direct_scan_take(&making->scan))
            take_batch(making);
    }
    sqlite3_reset(making->scan.has_ended ? making->query : NULL); /* No table can be dropped while it runs. */
    return status == SQLITE_DONE || statement_fail_in_sqlite(making->statement, making->statement->next.text.data);
}

static enum column_type packed_type(const struct filling *column)
{
    if (column->type == SQLITE_TEXT || column->type == SQLITE_FLOAT)
        return column->type == SQLITE_TEXT ? COLUMN_STRING : COLUMN_REAL;
    return column->counts_rows ? COLUMN_ROW_ID : column->rises ? COLUMN_SORTED : COLUMN_INT;
}

static bool publish_packed(struct making *making)
{
    struct dialect *dialect = making->statement->session->dialect;
    for (size_t i = 0; i < making->table->schema.column_count; i++)
        making->table->columns[i].type = packed_type(&making->columns[i]);
    making->table->number = dialect->tables.count;
    vector_push(&dialect->tables, making->table);
    dialect->making_table = true;
    bool made = statement_execute(making->statement, making->name.at, "CREATE VIRTUAL TABLE \"%w\" USING %s(%lld)",
                                  making->name.text, USER_TABLE_MODULE, (long long)making->table->number);
    dialect->making_table = false;
    if (made)
        making->table = NULL;
    else
        dialect->tables.count--;
    return made;
}

static void bind_cell(const struct making *making, uint32_t row, unsigned column)
{
    int64_t cell = table_get(&making->table->rows, column, row);
    int type = making->columns[column].type, parameter = (int)column + 1;
    if (cell == CELL_NULL) {
        sqlite3_bind_null(making->insert, parameter);
    } else if (type == SQLITE_TEXT) {
        struct str text = store_text(making->table->store, cell);
        sqlite3_bind_text(making->insert, parameter, text.data, (int)text.size, SQLITE_STATIC);
    } else if (type == SQLITE_FLOAT) {
        sqlite3_bind_double(making->insert, parameter, cell_real(cell));
    } else {
        sqlite3_bind_int64(making->insert, parameter, cell);
    }
}

static bool insert_rows(struct making *making)
{
    const struct table *rows = &making->table->rows;
    size_t next = 0;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        for (unsigned column = 0; column < rows->column_count; column++)
            bind_cell(making, row, column);
        for (; next < making->misfits.count && making->misfits.items[next].row == row; next++) {
            const struct misfit *misfit = &making->misfits.items[next];
            sqlite3_bind_value(making->insert, (int)misfit->column + 1, misfit->value);
        }
        sqlite3_step(making->insert);
        if (sqlite3_reset(making->insert) != SQLITE_OK || making->statement->session->interrupted)
            return false;
    }
    return true;
}

/* Its columns have no types, which would convert values. */
static bool publish_plain(struct making *making)
{
    sqlite3 *db = making->statement->session->db;
    sqlite3_str *create = sqlite3_str_new(db), *insert = sqlite3_str_new(db);
    sqlite3_str_appendf(create, "CREATE TABLE \"%w\"", making->name.text);
    sqlite3_str_appendf(insert, "INSERT INTO main.\"%w\" VALUES", making->name.text);
    for (size_t i = 0; i < making->table->schema.column_count; i++) {
        sqlite3_str_appendf(create, "%s\"%w\"", i ? ", " : "(", making->table->columns[i].name);
        sqlite3_str_appendall(insert, i ? ", ?" : "(?");
    }
    sqlite3_str_appendall(insert, ")");
    char *insert_sql = sqlite3_str_finish(insert);
    bool made = statement_execute(making->statement, making->name.at, "%z)", sqlite3_str_finish(create));
    if (made) {
        sqlite3_exec(db, "SAVEPOINT filling", NULL, NULL, NULL);
        made = (sqlite3_prepare_v2(db, insert_sql, -1, &making->insert, NULL) == SQLITE_OK && insert_rows(making)) ||
               statement_fail(making->statement, making->name.at, "%s", sqlite3_errmsg(db));
        sqlite3_exec(db, "RELEASE filling", NULL, NULL, NULL);
        char *drop = made ? NULL : sqlite3_mprintf("DROP TABLE main.\"%w\"", making->name.text);
        sqlite3_exec(db, drop, NULL, NULL, NULL);
        sqlite3_free(drop);
    }
    sqlite3_free(insert_sql);
    return made;
}

/* The old table goes last, so that the new one can be made from it, and a failure leaves it there. */
static bool make_table(void *context, struct error *error)
{
    (void)error;
    struct making *making = context;
    struct statement *statement = making->statement;
    if (!parse_head(statement, &making->name, &making->declared) ||
        !parse_query(statement, &making->declared, &making->query) || !parameters_bind(statement, making->query))
        return false;
    start_columns(making);
    if (!read_rows(making) ||
        (making->replace &&
         !statement_execute(statement, making->name.at, "DROP TABLE IF EXISTS main.\"%w\"", making->name.text)))
        return false;
    bool packs = making->misfits.count == 0 && making->table->schema.column_count <= MAX_PACKED_COLUMNS;
    return packs ? publish_packed(making) : publish_plain(making);
}

bool create_table(struct statement *statement, bool replace)
{
    struct making making = {statement, .replace = replace};
    bool made = error_guard(make_table, &making, statement->error);
    direct_scan_free(&making.scan);
    sqlite3_finalize(making.query);
    sqlite3_finalize(making.insert);
    vector_each(misfit, &making.misfits)
        sqlite3_value_free(misfit->value);
    vector_free(&making.misfits);
    user_table_free(making.table);
    free(making.columns);
    free(making.strings);
    return made;
}

bool create_view(struct statement *statement, bool replace)
{
    struct name name;
    struct fields declared;
    sqlite3_stmt *query;
    if (!parse_head(statement, &name, &declared) || !parse_query(statement, declared.count ? &declared : NULL, &query))
        return false;
    sqlite3_finalize(query);
    return (!replace || statement_execute(statement, name.at, "DROP VIEW IF EXISTS main.\"%w\"", name.text)) &&
           statement_execute(statement, name.at, "CREATE VIEW \"%w\" AS %s", name.text, statement->next.text.data);
}
