/* What CREATE VIRTUAL TABLE says about a span join: its two sides, and the columns that they give it. */
#pragma once

#include "sql/session.h"

enum { LEFT, RIGHT, SIDES };

/* A join's first columns. Without a partition, the sides' own columns begin at JOIN_PARTITION. */
enum { JOIN_TS, JOIN_DUR, JOIN_PARTITION };

struct span_side {
    char *table;     /* as SQL */
    char *partition; /* NULL if it has none */
    bool has_dur;
    bool kept; /* Its time is in the result even where the other side has no span. */
};

struct span_column {
    char *name, *type;
    int side; /* SIDES for `ts`, `dur` and the partition */
};

struct span_definition {
    const char *kind; /* such as "SPAN_JOIN" */
    struct span_side sides[SIDES];
    VECTOR(struct span_column) columns;
};

static inline bool span_is_partitioned(const struct span_definition *join)
{
    return join->sides[LEFT].partition || join->sides[RIGHT].partition;
}

/* Reads each side's "table [PARTITIONED column]", and declares the join's columns to SQLite. May raise. */
bool span_definition_declare(struct span_definition *join, sqlite3 *db, const char *const arguments[SIDES],
                             struct error *error);
void span_definition_free(struct span_definition *join);
