/*
 * What SQLite does with each row of a scan, if that is only to look rows up by id, compute and test, and then to
 * aggregate or give a result. It is read from the statement's program, so names, views, affinities and the join's order
 * are all SQLite's own.
 */
#pragma once

#include "sql/column.h"
#include "sql/fold/program.h"
#include "sql/session.h"

enum { MAX_LOOP_TERMS = 64, MAX_LOOP_STEPS = 12, MAX_LOOP_TEXT = 160 };

enum term_kind {
    /* The same for all of the scan's rows. */
    TERM_OUTER,   /* not known */
    TERM_INTEGER, /* `number`, which may be CELL_NULL */
    TERM_REAL,    /* `number` */
    TERM_TEXT,    /* at offset `number` in the loop's text */

    TERM_SCANNED,   /* the scan's column `number`; -1 is the rowid */
    TERM_ROW,       /* `left` if the table of `column` has such a row, and otherwise NULL */
    TERM_LOOKED_UP, /* `column` in the row `left` */
    TERM_LIKE,      /* of `left`, with the pattern at offset `number` in the loop's text */
    TERM_GLOB,
    TERM_CHOICE, /* `left` where `condition` holds, and otherwise `right` */
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_REMAINDER,

    /* Conditions, which are 0 or 1. */
    TERM_TEST, /* whether `left` compares with `right` in one of the ways in `number` */
    TERM_AND,
    TERM_OR,
    TERM_AND_NOT,
};

/* How two values compare; and which types a test takes, since SQLite would convert or collate the others. */
enum {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    ONE_IS_NULL = 8,
    BOTH_ARE_NULL = 16,
    TAKES_NUMBERS = 32,
    TAKES_TEXT = 64,
};

/* A value for each row. Terms refer to earlier ones by their index. */
struct term {
    uint8_t kind, left, right, condition;
    int64_t number;
    const struct column *column;
};

/* Every loop's first terms. */
enum { OUTER, NEVER, ALWAYS };

struct aggregate {
    enum { AGGREGATE_COUNT, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } kind;
    bool has_argument;
    uint8_t argument;
};

/* It has results, or else keys and aggregates. It owns nothing, so that it can lie in a plan. */
struct loop {
    uint8_t term_count, key_count, aggregate_count, result_count;
    struct term terms[MAX_LOOP_TERMS];
    uint8_t dropped;              /* the condition on which a row counts for nothing */
    uint8_t keys[MAX_LOOP_STEPS]; /* a new group begins where one changes */
    struct aggregate aggregates[MAX_LOOP_STEPS];
    uint8_t results[MAX_LOOP_TERMS];
    int limit_register; /* that counts results down, or 0 */
    char text[MAX_LOOP_TEXT];
};

static inline bool loop_is_constant(const struct loop *loop, uint8_t term)
{
    return loop->terms[term].kind <= TERM_TEXT;
}

/* Reads the loop that the VFilter at `address` begins. Fails on any instruction or shape that it does not know. */
bool loop_read(struct loop *loop, const struct sql_session *session, const struct program *program, int address);
