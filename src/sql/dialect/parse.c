#include "sql/dialect/parse.h"

static void advance(struct statement *statement)
{
    statement->next = token_after(statement->next);
}

bool parse_accept(struct statement *statement, const char *spelling)
{
    bool found = token_is(statement->next, spelling);
    if (found)
        advance(statement);
    return found;
}

static bool fail_expecting(const struct statement *statement, const char *what)
{
    return statement_fail(statement, statement->next.text.data, "syntax error: expected %s", what);
}

bool parse_expect(struct statement *statement, const char *spelling)
{
    return parse_accept(statement, spelling) || fail_expecting(statement, spelling);
}

bool parse_end(struct statement *statement)
{
    return statement->next.kind == TOKEN_END || fail_expecting(statement, "the end of the statement");
}

bool parse_name(struct statement *statement, const char *what, struct name *name)
{
    struct token token = statement->next;
    *name = (struct name){"", token.text.data};
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED)
        return fail_expecting(statement, what);
    char *text = arena_alloc(&statement->arena, token.text.size + 1), *end = text;
    size_t quote = token.kind == TOKEN_QUOTED;
    for (size_t i = quote; i < token.text.size - quote; i++) {
        *end++ = token.text.data[i];
        i += quote && token.text.data[i] == token_end(token)[-1];
    }
    *end = '\0';
    name->text = text;
    advance(statement);
    return true;
}

/* "(table.column)", which says what an id refers to. */
static bool parse_reference(struct statement *statement)
{
    struct name name;
    return parse_name(statement, "a table's name", &name) && parse_expect(statement, ".") &&
           parse_name(statement, "a column's name", &name) && parse_expect(statement, ")");
}

bool parse_type(struct statement *statement, struct field *field)
{
    static const struct {
        const char *name;
        int type;
    } types[] = {
        {"LONG", SQLITE_INTEGER},      {"INT", SQLITE_INTEGER},
        {"UINT", SQLITE_INTEGER},      {"BOOL", SQLITE_INTEGER},
        {"BOOLEAN", SQLITE_INTEGER},   {"DURATION", SQLITE_INTEGER},
        {"TIMESTAMP", SQLITE_INTEGER}, {"ARGSETID", SQLITE_INTEGER},
        {"ID", SQLITE_INTEGER},        {"JOINID", SQLITE_INTEGER},
        {"DOUBLE", SQLITE_FLOAT},      {"FLOAT", SQLITE_FLOAT},
        {"STRING", SQLITE_TEXT},       {"BYTES", SQLITE_BLOB},
        {"PROTO", SQLITE_BLOB},        {"ANY", 0},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (parse_accept(statement, types[i].name)) {
            field->type_name = types[i].name;
            field->type = types[i].type;
            return !strstr(types[i].name, "ID") || !parse_accept(statement, "(") || parse_reference(statement);
        }
    }
    return fail_expecting(statement, "a type: LONG, DOUBLE, BOOLEAN, STRING, BYTES, TIMESTAMP, DURATION, ARGSETID, ID "
                                     "or JOINID(table.column)");
}

static bool parse_field(struct statement *statement, bool of_macro, const struct fields *earlier, struct field *field)
{
    struct name type;
    *field = (struct field){0};
    if (!parse_name(statement, "a name and its type", &field->name))
        return false;
    if (fields_find(earlier, str_from(field->name.text)) >= 0)
        return statement_fail(statement, field->name.at, "%s is declared twice", field->name.text);
    return of_macro ? parse_name(statement, "a type, such as Expr", &type) : parse_type(statement, field);
}

static bool parse_field_list(struct statement *statement, bool of_macro, struct fields *fields)
{
    enum { MAX_FIELDS = 2000 }; /* SQLite's limit on columns */
    *fields = (struct fields){arena_alloc(&statement->arena, MAX_FIELDS * sizeof(struct field))};
    if (token_is(statement->next, ")") || statement->next.kind == TOKEN_END)
        return true;
    do {
        if (fields->count == MAX_FIELDS)
            return statement_fail(statement, statement->next.text.data, "more than %d names in a list", MAX_FIELDS);
        if (!parse_field(statement, of_macro, fields, &fields->items[fields->count]))
            return false;
        fields->count++;
    } while (parse_accept(statement, ","));
    fields->variadic = !of_macro && parse_accept(statement, ".");
    for (int dots = 1; fields->variadic && dots < 3; dots++) {
        if (!parse_expect(statement, "."))
            return false;
    }
    return true;
}

bool parse_fields(struct statement *statement, bool of_macro, struct fields *fields)
{
    return parse_expect(statement, "(") && parse_field_list(statement, of_macro, fields) &&
           parse_expect(statement, ")");
}

int fields_find(const struct fields *fields, struct str name)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (same_name(str_from(fields->items[i].name.text), name))
            return (int)i;
    }
    return -1;
}

static bool has_column(sqlite3_stmt *query, int count, const char *name)
{
    for (int i = 0; i < count; i++) {
        if (sqlite3_stricmp(sqlite3_column_name(query, i), name) == 0)
            return true;
    }
    return false;
}

static bool check_query(const struct statement *statement, const struct fields *columns, sqlite3_stmt *query)
{
    const char *at = statement->next.text.data;
    int count = sqlite3_column_count(query);
    if (count == 0 || !sqlite3_stmt_readonly(query))
        return fail_expecting(statement, "a SELECT");
    for (size_t i = 0; columns && i < columns->count; i++) {
        struct name name = columns->items[i].name;
        if (!has_column(query, count, name.text))
            return statement_fail(statement, name.at, "the column %s is declared, but the query lacks it", name.text);
    }
    for (int i = 0; columns && i < count; i++) {
        const char *name = sqlite3_column_name(query, i);
        if (!name)
            return error_set(statement->error, "out of memory");
        if (has_column(query, i, name))
            return statement_fail(statement, at, "the query has two columns named %s", name);
        if (columns->count && fields_find(columns, str_from(name)) < 0)
            return statement_fail(statement, at, "the query's column %s is not declared", name);
    }
    return true;
}

bool parse_query(struct statement *statement, const struct fields *columns, sqlite3_stmt **query)
{
    if (statement_prepare_rest(statement, query) && check_query(statement, columns, *query))
        return true;
    sqlite3_finalize(*query);
    *query = NULL;
    return false;
}
