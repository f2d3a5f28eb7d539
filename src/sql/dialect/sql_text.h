/* SQL with its macros expanded, which knows where each part was written. */
#pragma once

#include "base/vector.h"

/* SQL as someone wrote it. It lives while a script runs it, or a macro's body is in it. */
struct sql_source {
    char *name; /* NULL if it is no file */
    char *text;
    size_t first_line;
    unsigned users;
};

struct sql_source *sql_source_new(const char *name, size_t first_line, struct str text);
void sql_source_release(struct sql_source *source);

struct place {
    struct sql_source *source;
    const char *at;
};

/* A run of a statement's text that was written in one piece. */
struct piece {
    size_t start;
    struct place origin;
    struct place call; /* the outermost macro call that brought it in, if any */
};

struct sql_text {
    VECTOR(char) bytes; /* with a NUL after the last */
    VECTOR(struct piece) pieces;
};

void sql_text_append(struct sql_text *text, struct str bytes, struct place origin, struct place call);

/* The piece that holds the byte at `offset`, cut to start there. */
struct piece sql_text_locate(const struct sql_text *text, size_t offset);
void sql_text_append_part(struct sql_text *text, const struct sql_text *from, struct str part);
void sql_text_free(struct sql_text *text);
