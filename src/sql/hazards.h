/* What SQLite does not tell a table, but the text of the statements does. Each hazard rules out a short cut. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* EXPLAIN shows a real of so many digits as it was written. */
enum { SURE_DIGITS = 15 };

enum hazard {
    HAZARD_OWN_PATTERNS = 1, /* A pragma or a function may have changed what LIKE or GLOB means. */
    HAZARD_LONG_REALS = 2,   /* of more than SURE_DIGITS */
    HAZARD_OUTER_JOIN = 4,
    HAZARD_ROWID = 8, /* SQLite leaves it out of the columns that it says a query uses. */
};

/* All zeros is ready for use. */
struct hazards {
    uint64_t statement_count; /* After another statement, the same SQL may give another program. */
    unsigned passing;         /* until the next statement */
    unsigned lasting;
};

/* Before each of a user's statements is prepared. */
void hazards_note_statement(struct hazards *hazards, const char *sql);

/* Before the first step of a statement that others may have overtaken, since SQLite may then plan it again. */
void hazards_note_text(struct hazards *hazards, const char *sql);

static inline bool hazards_include(const struct hazards *hazards, enum hazard hazard)
{
    return (hazards->passing | hazards->lasting) & hazard;
}

/*
 * Whether a table may drop the rows that fail a usable constraint with this operator. SQLite offers the table on the
 * left of an outer join some tests from the join's ON, though the rows that fail them must stay.
 */
bool hazards_allow_filter(const struct hazards *hazards, int op);
