/* A function written in SQL, scalar or table-valued, and the calling of it. */
#pragma once

#include "sql/dialect/dialect.h"
#include "sql/dialect/parse.h"

/* It, and all that it points to, lives as long as the session. */
struct routine {
    struct sql_session *session;
    const char *name;
    struct fields arguments;
    struct fields columns; /* none if it is scalar */
    const char *delegate;  /* the function that it is another name for, or NULL */

    const char *sql;
    int *argument_of; /* each of the SQL's parameters */
    int *result_of;   /* each declared column */
    bool is_defined;

    /* Of the scalar one that SQLite was given: the definition in force. SQLite's cannot change while a query runs. */
    struct routine *current;
    bool is_registered;
    VECTOR(sqlite3_stmt *) idle; /* A call that is under way has a statement of its own. */
};

struct call {
    struct routine *routine;
    sqlite3_stmt *statement;
    char *failure; /* to be freed by sqlite3_free(); NULL after a failure means no memory */
};

/* These return false or -1 on failure, and never raise. A call must be ended whatever happens. */
bool call_begin(struct call *call, int count, sqlite3_value **values);
int call_step(struct call *call);
void call_end(struct call *call);

/* Prepared statements hold on to the table functions that they were prepared with. */
void routines_drop_idle(struct dialect *dialect);
void routines_free(struct dialect *dialect);

/* Each gives SQLite the routine under its name, and returns SQLite's status. */
int scalar_function_register(struct routine *routine);
int table_function_register(struct routine *routine);
