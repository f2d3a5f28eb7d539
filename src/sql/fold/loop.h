/*
 * What SQLite does with each row of a scan, if that is only to look rows up by id, compute, test, group and aggregate.
 * It is read from the statement's program, so names, views, affinities and the join's order are all SQLite's own.
 */
#pragma once

#include "sql/column.h"
#include "sql/fold/program.h"
#include "sql/session.h"

enum { MAX_LOOP_TERMS = 40, MAX_LOOP_STEPS = 12, MAX_LOOP_TEXT = 160 };

enum term_kind {
    TERM_OUTER, /* not known, but the same for all of the scan's rows */
    TERM_INTEGER,
    TERM_REAL,      /* whose value is `number` */
    TERM_TEXT,      /* at offset `number` in the loop's text */
    TERM_SCANNED,   /* the scan's column `number`; -1 is the rowid */
    TERM_ROW,       /* `left` if the table of `column` has such a row, and otherwise NULL */
    TERM_LOOKED_UP, /* `column` in the row `left` */
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_REMAINDER,
};

/* A value for each row. Terms refer to earlier ones by their index. */
struct term {
    uint8_t kind, left, right;
    int64_t number;
    const struct column *column;
};

/* How two values compare. */
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, ONE_IS_NULL = 8, BOTH_ARE_NULL = 16 };

struct test {
    uint8_t left, right;
    uint8_t drops;                  /* the outcomes that end the row's turn */
    bool takes_numbers, takes_text; /* For other values, SQLite converts or collates. */
};

struct aggregate {
    enum { AGGREGATE_COUNT, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } kind;
    bool has_argument;
    uint8_t argument;
};

/* It owns nothing, so that it can lie in a plan. */
struct loop {
    uint8_t term_count, test_count, key_count, aggregate_count;
    struct term terms[MAX_LOOP_TERMS];
    struct test tests[MAX_LOOP_STEPS];
    uint8_t keys[MAX_LOOP_STEPS]; /* a new group begins where one changes */
    struct aggregate aggregates[MAX_LOOP_STEPS];
    char text[MAX_LOOP_TEXT];
};

/* Reads the loop that the VFilter at `address` begins. Fails on any instruction or shape that it does not know. */
bool loop_read(struct loop *loop, const struct sql_session *session, const struct program *program, int address);
