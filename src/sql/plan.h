/* Chooses which of a query's constraints and ordering a stored table takes over, and says what that will cost. */
#pragma once

#include "sql/fold/fold.h"
#include "sql/scan.h"

/* idxNum. */
enum plan_kind {
    PLAN_SCAN,    /* idxStr is a struct plan */
    PLAN_LOOK_UP, /* the one value is a row's id */
};

enum { MAX_SORTS = 8 };

struct plan {
    struct fold_plan fold;
    uint8_t filter_count, sort_count;
    bool backwards;
    bool distinct; /* Of rows that sort the same, one is enough. */
    struct {
        uint8_t column, op;
    } filters[MAX_FILTERS]; /* one for each of xFilter's values */
    struct {
        uint8_t column;
        bool descending;
    } sorts[MAX_SORTS]; /* the most significant first */
};

/* The body of an xBestIndex. `columns` has the table's columns, and before them, at -1, its rowid. May raise. */
void plan_choose(const struct sql_session *session, struct column *columns, sqlite3_index_info *info);
