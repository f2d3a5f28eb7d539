/*
 * CREATE and DROP PERFETTO INDEX. A packed table indexes a column by itself once searches have paid for that, so an
 * index only brings this forward. On one of SQLite's own tables, it is an index of SQLite's.
 */
#include "sql/dialect/create.h"
#include "sql/dialect/user_table.h"
#include "sql/store_tables.h"

static bool find_table(struct statement *statement, struct name *table)
{
    return parse_expect(statement, "ON") && parse_name(statement, "a table's name", table) &&
           statement_execute(statement, table->at, "SELECT 1 FROM \"%w\" LIMIT 0", table->text);
}

static struct user_index *find_index(struct dialect *dialect, struct name name, struct name table)
{
    const struct user_table *packed = user_table_find(dialect, table.text);
    vector_each(index, &dialect->indexes) {
        if (index->number == (packed ? packed->number : SIZE_MAX) && sqlite3_stricmp(index->name, name.text) == 0 &&
            sqlite3_stricmp(index->table, table.text) == 0)
            return index;
    }
    return NULL;
}

static bool parse_columns(struct statement *statement, struct name table)
{
    const struct user_table *packed = user_table_find(statement->session->dialect, table.text);
    do {
        struct name column;
        if (!parse_name(statement, "a column's name", &column) ||
            !statement_execute(statement, column.at, "SELECT \"%w\".\"%w\" FROM \"%w\" LIMIT 0", table.text,
                               column.text, table.text))
            return false;
        for (size_t i = 0; packed && packed->vtab && i < packed->schema.column_count; i++) {
            if (sqlite3_stricmp(packed->columns[i].name, column.text) == 0)
                store_vtab_want_index(packed->vtab, i);
        }
    } while (parse_accept(statement, ","));
    return parse_expect(statement, ")") && parse_end(statement);
}

/* Views and virtual tables have no columns that SQLite could index. */
static bool is_sqlites_own(const struct statement *statement, struct name table)
{
    return statement_finds_row(statement, "SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND rootpage > 0",
                               table.text);
}

bool create_index(struct statement *statement, bool replace)
{
    struct dialect *dialect = statement->session->dialect;
    struct name name, table;
    if (!parse_name(statement, "a name", &name) || !find_table(statement, &table))
        return false;
    const char *columns = statement->next.text.data;
    if (!parse_expect(statement, "(") || !parse_columns(statement, table))
        return false;
    /* Perfetto's indexes are named per table, and SQLite's per database. */
    if (is_sqlites_own(statement, table))
        return (!replace ||
                statement_execute(statement, name.at, "DROP INDEX IF EXISTS \"%w.%w\"", table.text, name.text)) &&
               statement_execute(statement, name.at, "CREATE INDEX \"%w.%w\" ON \"%w\"%s", table.text, name.text,
                                 table.text, columns);
    if (find_index(dialect, name, table))
        return replace || statement_fail(statement, name.at, "index %s.%s already exists", table.text, name.text);
    const struct user_table *packed = user_table_find(dialect, table.text);
    vector_push(&dialect->indexes,
                {arena_copy(&dialect->names, str_from(name.text)).data,
                 arena_copy(&dialect->names, str_from(table.text)).data, packed ? packed->number : SIZE_MAX});
    return true;
}

bool drop_index(struct statement *statement)
{
    struct dialect *dialect = statement->session->dialect;
    struct name name, table;
    if (!parse_name(statement, "a name", &name) || !find_table(statement, &table) || !parse_end(statement))
        return false;
    if (is_sqlites_own(statement, table))
        return statement_execute(statement, name.at, "DROP INDEX \"%w.%w\"", table.text, name.text);
    struct user_index *index = find_index(dialect, name, table);
    if (!index)
        return statement_fail(statement, name.at, "no such index: %s.%s", table.text, name.text);
    *index = dialect->indexes.items[--dialect->indexes.count];
    return true;
}
