/*
 * Takes aggregates out of SQLite's row loop. Of each batch, a cursor shows SQLite only the first row of each group, and
 * the rows where a min() or max() is at its best. Each time that SQLite asks for the next row, the cursor adds those
 * that it skips to the sums that SQLite has just added to. Rows are added in SQLite's order, so every result is the
 * same.
 */
#pragma once

#include "sql/fold/values.h"

/* The start of a scan's plan, which lasts as long as its statement. */
struct fold_plan {
    char name[24]; /* SQLite takes a plan for a string, and shows this in EXPLAIN. */
    enum { FOLD_UNREAD, FOLD_POSSIBLE, FOLD_IMPOSSIBLE } state;
    uint64_t rows_given;
    struct loop loop;
};

/* For an xBestIndex that has made its choices: names the plan, so that its loop can be found in the program. */
void fold_plan_name(struct fold_plan *plan, const char *kind, const struct sql_session *session,
                    const sqlite3_index_info *info);

/* A cursor's part. All zeros is ready for use. */
struct fold {
    bool is_active; /* for this batch */
    struct fold_work *work;
};

/* For each new batch. Returns the first row to show, or the batch's size if there is none. */
uint32_t fold_begin(struct fold *fold, struct fold_plan *plan, struct batch batch);

/* For an xNext while the fold is active. Returns the next row to show, or the batch's size. */
uint32_t fold_next(struct fold *fold);

void fold_free(struct fold *fold);
