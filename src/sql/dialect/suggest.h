/* Finds the name that a misspelt one was most likely meant to be. */
#pragma once

#include "sql/session.h"

enum { MAX_SUGGESTED_NAME = 96 };

struct unknown_name {
    enum { UNKNOWN_TABLE, UNKNOWN_COLUMN, UNKNOWN_FUNCTION } kind;
    struct str name; /* without what qualifies it */
};

/* Whether SQLite's message is about a name that it does not know. */
bool suggest_parse(const char *message, struct unknown_name *unknown);

/* False if none is near. Columns are those of the tables that `sql` names, and its own aliases. */
bool suggest_nearest(struct sql_session *session, const struct unknown_name *unknown, const char *sql,
                     char nearest[MAX_SUGGESTED_NAME]);
