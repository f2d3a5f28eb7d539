/* Chooses what a span join does with a query's constraints and order. SQLite still checks every constraint. */
#pragma once

#include "sql/fold/fold.h"
#include "sql/operators/span_index.h"

/* A plan is a string, which SQLite keeps for us. */
struct span_plan {
    uint64_t used;                 /* SQLite's mask of columns */
    const char *conditions[SIDES]; /* see span_input_read() */

    /* Those of xFilter's values that narrow a look-up, counted from 1; 0 for none. */
    int equal_value, low_value, high_value;
    int equal_column; /* or NO_COLUMN */
};

/* The body of an xBestIndex. */
int span_plan_choose(const struct sql_session *session, const struct span_definition *join, sqlite3_index_info *info);

/* The plan that xFilter is given. It points into `text`. */
struct span_plan span_plan_read(const char *text);

struct fold_plan *span_plan_fold(const char *text);

/* Whether two plans read the same input, and would index it alike. */
bool span_plans_match(const struct span_plan *a, const struct span_plan *b);
