#include "shell_schema.h"

#include <string.h>
#include <strings.h>

/* `own` is what the user created, and `tables` is that and the built-in ones. */
#define WITH_TABLES                                                                                                    \
    "WITH own AS (SELECT name, sql FROM (SELECT * FROM sqlite_schema UNION ALL SELECT * FROM sqlite_temp_schema)"      \
    "  WHERE type IN ('table', 'view') AND name NOT IN (SELECT table_name FROM fenceline_column)),"                    \
    " tables AS (SELECT table_name AS name, table_doc AS doc FROM fenceline_column UNION SELECT name, '' FROM own) "

typedef void row_visitor(void *context, const struct fenceline_cursor *row);

static bool for_each_row(struct fenceline_session *session, const char *sql, row_visitor *visit, void *context,
                         struct fenceline_error *error)
{
    struct fenceline_cursor *cursor = fenceline_query(session, sql, error);
    int stepped = -1;
    while (cursor && (stepped = fenceline_cursor_next(cursor, error)) > 0)
        visit(context, cursor);
    fenceline_cursor_close(cursor);
    return stepped == 0;
}

static const char *text_of(const struct fenceline_cursor *row, size_t column)
{
    const char *text = fenceline_cursor_text(row, column, NULL);
    return text ? text : "";
}

struct listing {
    const char *wanted;
    bool found;
};

static void print_table(void *context, const struct fenceline_cursor *row)
{
    enum { NAME_WIDTH = 22 };
    const char *name = text_of(row, 0), *doc = text_of(row, 1);
    if (!strcasestr(name, ((struct listing *)context)->wanted))
        return;
    fenceline_write_text(stdout, name);
    if (*doc)
        printf("%*s %s", NAME_WIDTH - (int)strnlen(name, NAME_WIDTH), "", doc);
    putchar('\n');
}

enum status schema_print_tables(struct fenceline_session *session, const char *part)
{
    struct fenceline_error error;
    bool listed = for_each_row(session, WITH_TABLES "SELECT name, doc FROM tables ORDER BY name", print_table,
                               &(struct listing){part}, &error);
    return listed ? STATUS_DONE : command_fail("%s", error.message);
}

static void print_line(void *context, const struct fenceline_cursor *row)
{
    struct listing *listing = context;
    if (*listing->wanted && strcasecmp(listing->wanted, text_of(row, 0)) != 0)
        return;
    if (listing->found && fenceline_cursor_integer(row, 1) < 0)
        putchar('\n');
    listing->found = true;
    fenceline_write_text(stdout, text_of(row, 2));
    putchar('\n');
}

enum status schema_print_columns(struct fenceline_session *session, const char *table)
{
    static const char sql[] =
        WITH_TABLES "SELECT table_name, -1, table_name || ': ' || table_doc FROM fenceline_column"
                    " UNION SELECT table_name, rowid, printf('  %-21s %-8s %s', name, type, doc) FROM fenceline_column"
                    " UNION SELECT name, -1, iif(sql LIKE 'CREATE VIRTUAL TABLE % USING perfetto_table(%)',"
                    "  'CREATE PERFETTO TABLE ' || name || '(' || (SELECT group_concat(c.name || ' ' || c.type, ', ')"
                    "   FROM pragma_table_info(own.name) c) || ')', replace(sql, char(10), ' ')) || ';'"
                    " FROM own ORDER BY 1, 2";
    struct fenceline_error error;
    struct listing listing = {table};
    if (!for_each_row(session, sql, print_line, &listing, &error))
        return command_fail("%s", error.message);
    return listing.found ? STATUS_DONE : command_fail("no such table: %s", table);
}

static void offer(void *completion, const struct fenceline_cursor *row)
{
    completion_offer(completion, text_of(row, 0));
}

void schema_offer_names(struct fenceline_session *session, bool with_columns, struct completion *completion)
{
    for_each_row(session, WITH_TABLES "SELECT name FROM tables", offer, completion, NULL);
    if (!with_columns)
        return;
    for_each_row(session, "SELECT name FROM fenceline_column", offer, completion, NULL);
    /* Apart from the others, since a view of a dropped table makes it fail. */
    for_each_row(session, WITH_TABLES "SELECT c.name FROM own, pragma_table_info(own.name) c", offer, completion, NULL);
}
