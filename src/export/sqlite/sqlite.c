/* The new database is attached to a session as `out`, and SQLite copies the rows. */
#include "export/sqlite/sqlite.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/scan.h"
#include "base/cleanup.h"
#include "base/input.h"
#include "base/sort.h"
#include "export/sqlite/fd_vfs.h"
#include "export/sqlite/kept_rows.h"
#include "sql/args_table.h"
#include "sql/views.h"
#include "sql/vtab.h"

struct database {
    struct store *store;
    const struct cut *cut;
    struct output *output;
    struct input *spill; /* where it is built if the output is written in place, since SQLite must seek */
    struct fd_vfs vfs;
    struct sql_session session;
    struct kept_rows kept;
    sqlite3_stmt *statement;
    VECTOR(int64_t) arg_sets;
    uint32_t *arg_set_order;
};

static void check(const struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW)
        return;
    if (database->vfs.failure && database->spill)
        error_raise("cannot write the database to a temporary file: %s (TMPDIR names another folder)",
                    strerror(database->vfs.failure));
    if (database->vfs.failure)
        output_fail(database->output, database->vfs.failure);
    error_raise("cannot write %s: %s", database->output->name, sqlite3_errmsg(database->session.db));
}

static void run_text(const struct database *database, char *sql)
{
    if (!sql)
        error_raise("out of memory");
    int status = sqlite3_exec(database->session.db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    check(database, status);
}

#define RUN(database, ...) run_text(database, sqlite3_mprintf(__VA_ARGS__))

static void prepare(struct database *database, const char *sql)
{
    sqlite3_finalize(database->statement);
    check(database, sqlite3_prepare_v2(database->session.db, sql, -1, &database->statement, NULL));
}

/* _kept(table, row) is the row if the cut keeps it, and else NULL. */
static void kept_or_null(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const struct database *database = sqlite3_user_data(call);
    int table = sqlite3_value_int(values[0]);
    int64_t row = sqlite3_value_int64(values[1]);
    if (sqlite3_value_type(values[1]) == SQLITE_INTEGER && is_row_of(&database->store->tables[table], row) &&
        database->kept.of[table][row])
        sqlite3_result_int64(call, row);
}

/* Copies what a view shows of the kept rows of its table. */
static void copy_rows(struct database *database, const struct view *view, const char *row_column)
{
    sqlite3_str *sql = sqlite3_str_new(database->session.db);
    struct view_column column;
    sqlite3_str_appendf(sql, "CREATE TABLE out.%s (", view->name);
    for (size_t i = 0; (column = view_column_at(view, i)).name; i++) {
        sqlite3_str_appendf(sql, "%s\n  \"%w\" %s%s", i ? "," : "", column.name, column.type,
                            strcmp(column.name, "id") == 0 ? " PRIMARY KEY" : "");
    }
    sqlite3_str_appendf(sql, "\n); INSERT OR FAIL INTO out.%s SELECT", view->name);
    for (size_t i = 0; (column = view_column_at(view, i)).name; i++) {
        enum table_id named = table_named_by(view->table, column.name);
        sqlite3_str_appendall(sql, i ? ", " : " ");
        if (named != TABLE_COUNT && database->kept.of[named])
            sqlite3_str_appendf(sql, "_kept(%d, \"%w\")", named, column.name);
        else
            sqlite3_str_appendf(sql, "\"%w\"", column.name);
    }
    sqlite3_str_appendf(sql, " FROM main.%s", view->name);
    if (database->kept.of[view->table])
        sqlite3_str_appendf(sql, " WHERE _kept(%d, %s) IS NOT NULL", view->table, row_column);
    run_text(database, sqlite3_str_finish(sql));
}

/* The views of tracks need their private table. */
static bool is_exported(enum table_id table)
{
    return table_schemas[table].name[0] != '_' || table == TABLE_TRACK;
}

static bool needs_our_code(const struct view *view)
{
    bool needs = view->track_types || !is_exported(view->table);
    for (size_t i = 0; i < MAX_ADDED_COLUMNS; i++)
        needs |= view->added[i].expression && strstr(view->added[i].expression, "extract_arg");
    return needs;
}

static void copy_view(struct database *database, const struct view *view)
{
    if (needs_our_code(view)) {
        copy_rows(database, view, "id");
        return;
    }
    prepare(database, "SELECT substr(sql, length('CREATE VIEW ') + 1) FROM main.sqlite_master WHERE name = ?");
    check(database, sqlite3_bind_text(database->statement, 1, view->name, -1, SQLITE_STATIC));
    check(database, sqlite3_step(database->statement));
    const unsigned char *rest = sqlite3_column_text(database->statement, 0);
    char *sql = rest ? sqlite3_mprintf("CREATE VIEW out.%s", rest) : NULL;
    sqlite3_reset(database->statement);
    run_text(database, sql);
}

static void gather_arg_sets(struct database *database, enum table_id table, unsigned column)
{
    const bool *kept = database->kept.of[table];
    struct scan scan = {store_table(database->store, table), 1, {column}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[0][i] != CELL_NULL && (!kept || kept[scan.first + i]))
                vector_push(&database->arg_sets, scan.cells[0][i]);
        }
    }
}

static void copy_table(struct database *database, enum table_id table)
{
    const struct table_schema *schema = &table_schemas[table];
    copy_rows(database, &(struct view){.name = schema->name, .table = table}, "rowid");
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].type == COLUMN_ARG_SET)
            gather_arg_sets(database, table, schema->columns[i].stored);
    }
}

/* The table is its own index by set, and is filled in that order. */
static void copy_args(struct database *database)
{
    sqlite3_str *sql = sqlite3_str_new(database->session.db);
    sqlite3_str_appendall(sql, "CREATE TABLE out.args (");
    for (size_t i = 0; i < args_schema.column_count; i++) {
        const struct column_schema *column = &args_schema.columns[i];
        sqlite3_str_appendf(sql, "\n  \"%w\" %s,", column->name, vtab_column_type(&args_schema, column));
    }
    sqlite3_str_appendall(sql, "\n  PRIMARY KEY (arg_set_id, id)\n) WITHOUT ROWID");
    run_text(database, sqlite3_str_finish(sql));

    const int64_t *sets = database->arg_sets.items;
    const uint32_t *order = database->arg_set_order = sort_indexes(sets, database->arg_sets.count);
    prepare(database, "INSERT OR FAIL INTO out.args SELECT * FROM main.args WHERE arg_set_id = ?");
    for (size_t i = 0; i < database->arg_sets.count; i++) {
        if (i > 0 && sets[order[i]] == sets[order[i - 1]])
            continue;
        sqlite3_bind_int64(database->statement, 1, sets[order[i]]);
        check(database, sqlite3_step(database->statement));
        sqlite3_reset(database->statement);
    }
}

static void send_spill(const struct database *database)
{
    struct output *output = database->output;
    for (ssize_t got;
         (got = read(database->vfs.fd, output_reserve(output, OUTPUT_BUFFER_BYTES), OUTPUT_BUFFER_BYTES));) {
        if (got < 0 && errno != EINTR)
            error_raise("cannot read a temporary file: %s", strerror(errno));
        output->next += max_i64(got, 0);
    }
}

static void write_database(void *context)
{
    struct database *database = context;
    if (!database->output->target)
        database->spill = input_new_spill();
    if (!fd_vfs_register(&database->vfs, database->spill ? input_fd(database->spill) : database->output->fd))
        error_raise("out of memory");
    struct error error;
    if (!sql_session_open(&database->session, database->store, &error))
        error_raise("%s", error.message);
    kept_rows_find(&database->kept, database->cut);
    check(database,
          sqlite3_create_function(database->session.db, "_kept", 2, SQLITE_UTF8, database, kept_or_null, NULL, NULL));
    RUN(database,
        "ATTACH 'file:export?vfs=%q' AS out; PRAGMA out.page_size = 8192; PRAGMA out.journal_mode = OFF; BEGIN",
        database->vfs.name);

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (is_exported(table))
            copy_table(database, table);
    }
    for (size_t i = 0; i < view_count; i++)
        copy_view(database, &views[i]);
    copy_args(database);
    RUN(database,
        "CREATE TABLE out.fenceline_column (table_name TEXT, table_doc TEXT, name TEXT, type TEXT, doc TEXT);"
        "INSERT INTO out.fenceline_column SELECT * FROM main.fenceline_column;"
        "CREATE UNIQUE INDEX out.thread_by_utid ON thread (utid);"
        "CREATE UNIQUE INDEX out.process_by_upid ON process (upid);"
        "UPDATE out.trace_bounds SET start_ts = max(start_ts, %lld), end_ts = min(end_ts, %lld); COMMIT",
        (long long)database->cut->from, (long long)time_after(database->cut->to, 1));
    if (database->spill)
        send_spill(database);
}

static void release(void *context)
{
    struct database *database = context;
    sqlite3_finalize(database->statement);
    sql_session_close(&database->session);
    sqlite3_vfs_unregister(&database->vfs.base);
    input_free(database->spill);
    kept_rows_free(&database->kept);
    vector_free(&database->arg_sets);
    free(database->arg_set_order);
}

void export_sqlite(struct store *store, const struct cut *cut, struct output *output)
{
    struct database database = {store, cut, output};
    with_cleanup(write_database, release, &database);
}
