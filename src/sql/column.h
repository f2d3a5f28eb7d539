/*
 * A stored column as queries see it. Filters, indexes and sorts work on keys: integers that are equal where the values
 * are, with CELL_NULL for NULL. The keys of numbers are also in the numbers' order; those of strings are their ids.
 */
#pragma once

#include "store/store.h"

enum { SAMPLE_ROWS = 256 };

struct column {
    const struct store *store;
    const struct table *table;
    enum column_type type; /* never an alias */
    unsigned stored;

    double distinct, id_count;  /* estimates, or 0 until someone asks */
    uint64_t rows_searched;     /* for equal values, without an index */
    struct column_index *index; /* NULL until it pays */
};

static inline bool column_is_ordered(const struct column *column)
{
    return column->type == COLUMN_ROW_ID || column->type == COLUMN_SORTED;
}

static inline int64_t key_from_real(double real)
{
    int64_t bits = (int64_t)load_u64(&real);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/* Some rows of a table: those listed, or if `rows` is NULL, those from `first` on. */
struct row_list {
    const uint32_t *rows;
    uint32_t first, count;
};

static inline uint32_t row_list_get(struct row_list list, uint32_t index)
{
    return list.rows ? list.rows[list.first + index] : list.first + index;
}

static inline struct row_list row_list_part(struct row_list list, uint32_t first, uint32_t count)
{
    return (struct row_list){list.rows, list.first + first, count};
}

/* Up to BLOCK_ROWS rows from `first` on. */
static inline struct row_list row_list_batch(struct row_list list, uint32_t first)
{
    return row_list_part(list, first, (uint32_t)min_u64(BLOCK_ROWS, list.count - first));
}

void column_read_cells(const struct column *column, struct row_list rows, int64_t *cells);
void column_read_keys(const struct column *column, struct row_list rows, int64_t *keys);

/* Turns the cells of a string column into keys. */
void column_keys_from_strings(int64_t *cells, size_t count);

/* Faster, for rows that are sorted by these columns, none of them the row id. Reads the last. */
void column_read_grouped_cells(const struct column *const *columns, size_t count, struct row_list rows, int64_t *cells);

/* Reads the keys of up to SAMPLE_ROWS rows from all over the table, and returns how many. */
size_t column_sample(const struct column *column, int64_t keys[SAMPLE_ROWS]);

/* Roughly how many different values there are; at least 1. */
double column_distinct(struct column *column);

/* The same for a column of ids that another table has a row for each of, however few of them are common. */
double column_id_count(struct column *column);

/* In an ordered column, the rows whose keys are from `low` to `high`. */
struct row_list column_range(const struct column *column, int64_t low, int64_t high);
