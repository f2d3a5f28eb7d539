/* A constraint on one column, turned into a test of keys that gives what SQLite's comparison would. */
#pragma once

#include <sqlite3.h>

#include "base/map.h"
#include "sql/column.h"

/* Besides SQLite's SQLITE_INDEX_CONSTRAINT_*: an equality whose value is the whole list of an IN. */
enum { CONSTRAINT_IN = 1 };

/* All zeros is ready for row_filter_set(). */
struct row_filter {
    struct column *column;
    /* It keeps the keys from `low` to `high`, or if `inverted` all others. NULL goes by `keeps_null` alone. */
    int64_t low, high;
    bool inverted, keeps_null;

    /* For IN, a key in that range must be one of these as well. */
    bool has_list;
    VECTOR(int64_t) list;
    struct map members;
    VECTOR(double) numbers; /* of a list that a text column is compared with */

    /* For LIKE and GLOB, its string must match instead. */
    int pattern_op; /* or 0 */
    VECTOR(char) pattern;
};

static inline bool row_filter_is_pattern(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_LIKE || op == SQLITE_INDEX_CONSTRAINT_GLOB;
}

/* Only some literals. `literal` may be NULL. */
bool row_filter_takes_pattern(sqlite3_value *literal);

bool row_filter_supports(const struct column *column, int op);

/* If not, the filter may keep too much, and SQLite must check again. `literal` is the value, or NULL if not known. */
bool row_filter_is_exact(const struct column *column, int op, sqlite3_value *literal);

/* May raise. */
void row_filter_set(struct row_filter *filter, struct column *column, int op, sqlite3_value *value);
void row_filter_free(struct row_filter *filter);

/* Whether it keeps just the keys from `low` to `high`. */
static inline bool row_filter_is_range(const struct row_filter *filter)
{
    return !filter->inverted && !filter->keeps_null && !filter->has_list && !filter->pattern_op;
}

/* Whether the block that holds `row` is sure to have nothing to keep. */
bool row_filter_rejects_block(const struct row_filter *filter, uint32_t row);

/* Writes those of up to BLOCK_ROWS rows that pass to `kept`, which may be their own list. Returns how many. */
uint32_t row_filter_apply(const struct row_filter *filter, struct row_list rows, uint32_t *kept);

/* Roughly the share of the table's rows that it keeps. */
double row_filter_selectivity(const struct row_filter *filter);
