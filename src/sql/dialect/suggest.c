#include "sql/dialect/suggest.h"

#include <ctype.h>

#include "sql/dialect/token.h"

bool suggest_parse(const char *message, struct unknown_name *unknown)
{
    static const char *const leads[] = {[UNKNOWN_TABLE] = "no such table: ",
                                        [UNKNOWN_COLUMN] = "no such column: ",
                                        [UNKNOWN_FUNCTION] = "no such function: "};
    for (unsigned kind = 0; kind < COUNT_OF(leads); kind++) {
        if (str_starts_with(str_from(message), str_from(leads[kind]))) {
            const char *dot = strrchr(message, '.');
            *unknown = (struct unknown_name){kind, str_from(dot ? dot + 1 : message + strlen(leads[kind]))};
            return true;
        }
    }
    return false;
}

/* The insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edit_distance(struct str a, struct str b)
{
    uint8_t cost[MAX_SUGGESTED_NAME][MAX_SUGGESTED_NAME];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t least = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
                least = min_u64(cost[i - 1][j - 1] + differ, min_u64(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                least = min_u64(least, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a.size][b.size];
}

struct search {
    sqlite3 *db;
    struct str wanted;
    char *nearest;
    size_t distance; /* that a candidate must beat */
};

static void consider(struct search *search, struct str name)
{
    if (name.size == 0 || name.size >= MAX_SUGGESTED_NAME || (*name.data == '_' && *search->wanted.data != '_'))
        return;
    size_t distance = edit_distance(search->wanted, name);
    /* "duration" for "dur" is far by edits, but a likely slip. */
    size_t shared = min_u64(name.size, search->wanted.size);
    if (shared >= 3 && sqlite3_strnicmp(name.data, search->wanted.data, (int)shared) == 0)
        distance = min_u64(distance, search->wanted.size / 3 + 1);
    if (distance > 0 && distance < search->distance) {
        search->distance = distance;
        *(char *)mempcpy(search->nearest, name.data, name.size) = '\0';
    }
}

static void consider_rows(struct search *search, const char *sql, struct str parameter)
{
    sqlite3_stmt *names;
    if (sqlite3_prepare_v2(search->db, sql, -1, &names, NULL) != SQLITE_OK)
        return;
    if (parameter.size)
        sqlite3_bind_text(names, 1, parameter.data, (int)parameter.size, SQLITE_STATIC);
    while (sqlite3_step(names) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(names, 0);
        consider(search, str_from(name ? name : ""));
    }
    sqlite3_finalize(names);
}

static void consider_names_in(struct search *search, const char *sql, bool wants_column)
{
    enum { MAX_TABLES = 200 };
    struct token before = {0};
    size_t tables = 0;
    for (struct token token = token_at(sql); token.kind != TOKEN_END; before = token, token = token_after(token)) {
        if (token.kind != TOKEN_WORD)
            continue;
        bool may_be_table = token_is(before, "from") || token_is(before, "join") || token_is(before, ",");
        if (wants_column && may_be_table && tables++ < MAX_TABLES)
            consider_rows(search, "SELECT name FROM pragma_table_info(?)", token.text);
        if (wants_column ? token_is(before, "as")
                         : (token_is(before, "with") || token_is(before, ",")) && token_is(token_after(token), "as"))
            consider(search, token.text);
    }
}

bool suggest_nearest(struct sql_session *session, const struct unknown_name *unknown, const char *sql,
                     char nearest[MAX_SUGGESTED_NAME])
{
    if (unknown->name.size >= MAX_SUGGESTED_NAME)
        return false;
    struct search search = {session->db, unknown->name, nearest, unknown->name.size / 3 + 2};
    nearest[0] = '\0';
    if (unknown->kind == UNKNOWN_FUNCTION)
        consider_rows(&search, "SELECT DISTINCT name FROM pragma_function_list ORDER BY 1", STR(""));
    else
        consider_names_in(&search, sql, unknown->kind == UNKNOWN_COLUMN);
    if (unknown->kind == UNKNOWN_TABLE)
        consider_rows(&search,
                      "SELECT name FROM pragma_module_list WHERE name <> 'perfetto_table'"
                      " UNION SELECT name FROM (SELECT * FROM sqlite_schema"
                      " UNION ALL SELECT * FROM sqlite_temp_schema) WHERE type IN ('table', 'view')",
                      STR(""));
    return nearest[0];
}
