/* The tables' and columns' numbers, names and meanings, all made from tables/all.def. */
#pragma once

#include <stddef.h>

enum table_id {
#define TABLE(id, name, doc) TABLE_##id,
#define ROW_ID(name, doc)
#define COLUMN(id, name, type, doc)
#define ALIAS(id, name, doc)
#define END_TABLE(id)
#include "store/tables/all.def"
    TABLE_COUNT
};

#define TABLE(id, name, doc) enum {
#define ROW_ID(name, doc)
#define COLUMN(id, name, type, doc) id,
#define ALIAS(id, name, doc)
#define END_TABLE(id)                                                                                                  \
    id##_COLUMN_COUNT                                                                                                  \
    }                                                                                                                  \
    ;
#include "store/tables/all.def"

enum column_type {
    COLUMN_ROW_ID,
    COLUMN_INT,
    COLUMN_SORTED,  /* integers that never fall from row to row, and are never NULL */
    COLUMN_ARG_SET, /* integers; two cells may name the same stored set, but not the same place in a file */
    COLUMN_REAL,
    COLUMN_STRING,
    COLUMN_ALIAS,
};

struct column_schema {
    const char *name, *doc;
    enum column_type type;
    unsigned stored; /* the column of the struct table; none for a row id */
};

struct table_schema {
    const char *name, *doc;
    const struct column_schema *columns;
    size_t column_count;
    unsigned stored_count;
};

extern const struct table_schema table_schemas[TABLE_COUNT];

/* The column that an alias stands for, or else the column itself. */
const struct column_schema *schema_resolve(const struct table_schema *table, const struct column_schema *column);
