/*
 * A statement's whole result, column by column. Any row may bring a new type, so only the last row settles what a
 * column is. It borrows nothing from the session or the trace, and once read it never changes.
 */
#pragma once

#include "export/rows.h"
#include "fenceline.h"

enum { VALUE_TYPE_COUNT = FENCELINE_BLOB + 1 };

/* Distinct values, end to end. */
struct dictionary {
    VECTOR(int64_t) offsets; /* one more than there are values */
    VECTOR(char) bytes;
    struct map by_hash; /* only while reading */
};

struct result_column {
    char *name;
    VECTOR(uint8_t) types; /* each an enum fenceline_type */
    VECTOR(int64_t) cells; /* an integer, a real's bits, an index in a dictionary, or 0 for NULL */
    struct dictionary texts, blobs;
    bool has_type[VALUE_TYPE_COUNT];
    bool has_replacements; /* some text was not UTF-8 */
};

struct fenceline_columns {
    atomic_size_t users;
    size_t row_count, column_count;
    struct result_column *columns;
};

/* It has one user. */
struct fenceline_columns *columns_new(void);

/* Takes the remaining rows. Call it once. */
bool columns_read(struct fenceline_columns *result, struct rows *rows, struct error *error);

struct fenceline_columns *columns_retain(struct fenceline_columns *result);
void columns_release(struct fenceline_columns *result);

static inline struct str dictionary_get(const struct dictionary *dictionary, int64_t index)
{
    const int64_t *offsets = &dictionary->offsets.items[index];
    return (struct str){dictionary->bytes.items + offsets[0], (size_t)(offsets[1] - offsets[0])};
}
