/* The results of one query on several traces, read as one result with a label before each row. */
#pragma once

#include "export/rows.h"
#include "fenceline.h"

/* A result that borrows nothing from its trace. Unlike fenceline_columns, it keeps text that is not UTF-8 as it is. */
struct fenceline_part {
    char *label;
    VECTOR(char *) names;
    VECTOR(char) cells; /* row by row: a type, 8 bytes of value or size, then any text */
};

/* `part` starts zeroed, and must be freed even if this fails or raises. */
bool part_read(struct fenceline_part *part, const char *label, struct rows *rows, struct error *error);
void part_free(struct fenceline_part *part);

struct parts {
    const char *label_name;
    const struct fenceline_part *(*next)(void *context);
    void *context;

    const struct fenceline_part *part;
    size_t offset;
    sqlite3 *db;
    sqlite3_stmt *statement;
};

/* Makes `rows` give the parts' rows. Close `parts` even if this fails or raises. */
bool parts_open(struct parts *parts, struct rows *rows, struct error *error);
void parts_close(struct parts *parts);
