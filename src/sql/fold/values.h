/* Works out a loop's terms for a batch of rows, exactly as SQLite would, or else not at all. */
#pragma once

#include "sql/fold/loop.h"

/* One term's values, all of one type. NULL is CELL_NULL, or among reals a NaN. */
struct values {
    int type;                    /* SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT */
    struct string_pool *strings; /* whose ids stand for text */
    union {
        int64_t cells[BLOCK_ROWS];
        double reals[BLOCK_ROWS];
    };
};

static inline bool values_is_null(const struct values *values, size_t index)
{
    return values->type == SQLITE_FLOAT ? isnan(values->reals[index]) : values->cells[index] == CELL_NULL;
}

/* Gives a column's cells, which `values` holds, their type. */
void values_from_cells(struct values *values, const struct column *column, size_t count);

/* The rows that a cursor is about to give. */
struct batch {
    sqlite3_vtab_cursor *cursor;
    uint32_t count;
    /* Fails if the values are not of one type. */
    bool (*read)(sqlite3_vtab_cursor *cursor, int column, struct values *values);
};

struct evaluation {
    const struct loop *loop;
    struct batch batch;
    uint64_t known;        /* a bit for each term; none at the start of a batch */
    struct values *values; /* by term */
};

/* NULL if SQLite must do it: the term would convert text, or overflow. */
const struct values *values_of(struct evaluation *evaluation, uint8_t term);

/* Lists the rows that are not dropped. Fails as values_of() does. */
bool values_test(struct evaluation *evaluation, uint16_t *passed, uint32_t *count);
