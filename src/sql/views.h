/* The views that give our tables Perfetto's names and columns. Their SQL and their docs derive from one declaration. */
#pragma once

#include "sql/session.h"

/* A column that the view's table lacks. */
struct view_column {
    const char *name, *type, *expression, *doc;
    /* In a view with `track_types`, in place of an expression: an argument of the slice, or else a column of its track.
     */
    const char *key;
    unsigned track_column;
};

enum { MAX_ADDED_COLUMNS = 16 };

struct view {
    const char *name, *doc;
    enum table_id table; /* called `t` in the SQL */
    const char *columns; /* of that table, with spaces between; NULL for all */
    const char *clauses; /* what follows "FROM table t", or NULL */
    struct view_column added[MAX_ADDED_COLUMNS];
    const char *track_types; /* with spaces between: it shows the slices on these, through slice_views.h */
};

extern const struct view views[];
extern const size_t view_count;

/* The view's column at `index`, or one whose name is NULL past the last. */
struct view_column view_column_at(const struct view *view, size_t index);

bool views_create(struct sql_session *session);
