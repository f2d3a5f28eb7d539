/* The pieces of grammar that Perfetto's statements share. Each fails with an error that points at the spot. */
#pragma once

#include "sql/dialect/statement.h"

/* Takes the next token if it is this word or symbol. */
bool parse_accept(struct statement *statement, const char *spelling);
bool parse_expect(struct statement *statement, const char *spelling);
bool parse_end(struct statement *statement);

struct name {
    const char *text; /* without quotes, in the statement's arena */
    const char *at;
};

/* `what` is for the error: "a table's name". */
bool parse_name(struct statement *statement, const char *what, struct name *name);

/* A column, an argument or a result. */
struct field {
    struct name name;
    const char *type_name;
    int type; /* SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT or SQLITE_BLOB; 0 for any */
};

struct fields {
    struct field *items; /* in the statement's arena */
    size_t count;
    bool variadic; /* the last may be repeated */
};

bool parse_type(struct statement *statement, struct field *field);

/* "(name TYPE, ...)". The types of a macro's arguments are not SQL's. */
bool parse_fields(struct statement *statement, bool of_macro, struct fields *fields);

/* The index of the field with this name, or -1. */
int fields_find(const struct fields *fields, struct str name);

/* Prepares the rest, which must only read. If there are `columns`, it must give just those, in any order. */
bool parse_query(struct statement *statement, const struct fields *columns, sqlite3_stmt **query);
