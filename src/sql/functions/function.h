/* What the files of SQL functions share. */
#pragma once

#include "sql/session.h"

#define FUNCTION_FLAGS (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

struct invoked {
    struct sql_session *session;
    sqlite3_context *context;
    int count;
    sqlite3_value **values;
};

/* A scalar function. Its body may raise, and returns false to make the query fail. */
struct function {
    const char *name; /* NULL ends a list */
    bool (*body)(const struct invoked *call, struct error *error);
    int count;       /* of arguments; -1 for any */
    bool takes_null; /* Otherwise a NULL argument gives NULL. */
};

extern const struct function trace_functions[], clock_functions[], text_functions[], regexp_functions[];

bool window_functions_register(sqlite3 *db);
bool percentile_functions_register(sqlite3 *db);

void function_return_text(const struct invoked *call, struct str text);

/* Ends the builder. */
void function_return_built(sqlite3_context *context, sqlite3_str *text);
