#include "sql/operators/span_definition.h"

#include <ctype.h>

static struct str trim(struct str text)
{
    while (text.size && isspace((unsigned char)text.data[0]))
        text = str_skip(text, 1);
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

static char closing_quote(char opening)
{
    if (opening == '[')
        return ']';
    return strchr("\"'`", opening) ? opening : '\0';
}

/* Takes text up to the first space outside quotes and brackets: a table function's arguments are part of its name. */
static struct str take_word(struct str *rest)
{
    struct str text = trim(*rest);
    size_t size = 0;
    char quote = '\0';
    for (int depth = 0; size < text.size; size++) {
        char c = text.data[size];
        if (quote) {
            if (c == quote)
                quote = '\0';
        } else if (depth == 0 && isspace((unsigned char)c)) {
            break;
        } else {
            quote = closing_quote(c);
            depth += (c == '(') - (c == ')');
        }
    }
    *rest = str_skip(text, size);
    return (struct str){text.data, size};
}

static bool parse_side(struct span_side *side, const char *argument, struct error *error)
{
    struct str rest = str_from(argument), table = take_word(&rest), keyword = take_word(&rest);
    struct str column = take_word(&rest), partitioned = STR("PARTITIONED");
    side->table = memory_copy_text(table);
    if (keyword.size == 0)
        return true;
    if (keyword.size != partitioned.size || sqlite3_strnicmp(keyword.data, partitioned.data, (int)keyword.size) != 0 ||
        column.size == 0 || rest.size)
        return error_set(error, "expected \"table\" or \"table PARTITIONED column\", not \"%s\"", argument);
    if (column.size > 2 && closing_quote(column.data[0]))
        column = (struct str){column.data + 1, column.size - 2};
    side->partition = memory_copy_text(column);
    if (sqlite3_stricmp(side->partition, "ts") == 0 || sqlite3_stricmp(side->partition, "dur") == 0)
        return error_set(error, "%s cannot be partitioned by %s", side->table, side->partition);
    return true;
}

static void add_column(struct span_definition *join, const char *name, const char *type, int side)
{
    vector_push(&join->columns, {.side = side});
    vector_last(&join->columns)->name = memory_copy_text(str_from(name));
    vector_last(&join->columns)->type = type ? memory_copy_text(str_from(type)) : NULL;
}

static bool has_column(const struct span_definition *join, const char *name)
{
    vector_each(column, &join->columns) {
        if (sqlite3_stricmp(column->name, name) == 0)
            return true;
    }
    return false;
}

struct listing {
    struct span_definition *join;
    int side;
    sqlite3_stmt *statement;
};

static bool list_columns(void *context, struct error *error)
{
    const struct listing *listing = context;
    struct span_definition *join = listing->join;
    struct span_side *side = &join->sides[listing->side];
    bool has_ts = false, has_partition = false;
    for (int i = 0; i < sqlite3_column_count(listing->statement); i++) {
        const char *name = sqlite3_column_name(listing->statement, i);
        const char *type = sqlite3_column_decltype(listing->statement, i);
        if (!name)
            error_raise("out of memory");
        if (sqlite3_stricmp(name, "ts") == 0) {
            has_ts = true;
        } else if (sqlite3_stricmp(name, "dur") == 0) {
            side->has_dur = true;
        } else if (side->partition && sqlite3_stricmp(name, side->partition) == 0) {
            has_partition = true;
            if (type && !join->columns.items[JOIN_PARTITION].type)
                join->columns.items[JOIN_PARTITION].type = memory_copy_text(str_from(type));
        } else if (has_column(join, name)) {
            return error_set(error, "column %s is in both %s and %s; rename it or leave it out in a view", name,
                             join->sides[LEFT].table, join->sides[RIGHT].table);
        } else {
            add_column(join, name, type, listing->side);
        }
    }
    if (!has_ts || (side->partition && !has_partition))
        return error_set(error, "%s has no column %s", side->table, has_ts ? side->partition : "ts");
    return true;
}

static bool add_side_columns(struct span_definition *join, int side, sqlite3 *db, struct error *error)
{
    struct listing listing = {join, side};
    char *sql = memory_format("SELECT * FROM %s", join->sides[side].table);
    int status = sqlite3_prepare_v2(db, sql, -1, &listing.statement, NULL);
    free(sql);
    if (status != SQLITE_OK)
        return error_set(error, "%s", sqlite3_errmsg(db));
    bool listed = error_guard(list_columns, &listing, error);
    sqlite3_finalize(listing.statement);
    return listed;
}

static bool declare(const struct span_definition *join, sqlite3 *db, struct error *error)
{
    sqlite3_str *text = sqlite3_str_new(db);
    vector_each(column, &join->columns) {
        sqlite3_str_appendf(text, "%s\"%w\"", column == join->columns.items ? "CREATE TABLE x(" : ", ", column->name);
        if (column->type && *column->type)
            sqlite3_str_appendf(text, " \"%w\"", column->type);
    }
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    if (!sql)
        error_raise("out of memory");
    int status = sqlite3_declare_vtab(db, sql);
    sqlite3_free(sql);
    return status == SQLITE_OK || error_set(error, "%s", sqlite3_errmsg(db));
}

bool span_definition_declare(struct span_definition *join, sqlite3 *db, const char *const arguments[SIDES],
                             struct error *error)
{
    struct span_side *left = &join->sides[LEFT], *right = &join->sides[RIGHT];
    if (!parse_side(left, arguments[LEFT], error) || !parse_side(right, arguments[RIGHT], error))
        return false;
    if (left->partition && right->partition && sqlite3_stricmp(left->partition, right->partition) != 0)
        return error_set(error, "%s is partitioned by %s, but %s by %s", left->table, left->partition, right->table,
                         right->partition);
    add_column(join, "ts", "INTEGER", SIDES);
    add_column(join, "dur", "INTEGER", SIDES);
    if (span_is_partitioned(join))
        add_column(join, left->partition ? left->partition : right->partition, NULL, SIDES);
    if (!add_side_columns(join, LEFT, db, error) || !add_side_columns(join, RIGHT, db, error))
        return false;
    if (!left->has_dur && !right->has_dur)
        return error_set(error, "neither %s nor %s has a column dur", left->table, right->table);
    return declare(join, db, error);
}

void span_definition_free(struct span_definition *join)
{
    for (int side = 0; side < SIDES; side++) {
        free(join->sides[side].table);
        free(join->sides[side].partition);
    }
    vector_each(column, &join->columns) {
        free(column->name);
        free(column->type);
    }
    vector_free(&join->columns);
}
