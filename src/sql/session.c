#include "sql/session.h"

#include "sql/args_table.h"
#include "sql/catalog.h"
#include "sql/dialect/dialect.h"
#include "sql/fold/sums.h"
#include "sql/functions.h"
#include "sql/operators/operators.h"
#include "sql/store_tables.h"
#include "sql/views.h"

/* For a database in memory, this only says how much SQLite sorts before it turns to a file. 2 MB is the default. */
static const char settings[] = "PRAGMA cache_size = -8192";

bool sql_session_open(struct sql_session *session, struct store *store, struct error *error)
{
    session->store = session->args.reader.store = store;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    bool opened = sqlite3_open_v2(":memory:", &session->db, flags, NULL) == SQLITE_OK &&
                  sqlite3_exec(session->db, settings, NULL, NULL, NULL) == SQLITE_OK &&
                  store_tables_register(session) && args_table_register(session) && catalog_register(session) &&
                  functions_register(session) && sums_register(session) && operators_register(session) &&
                  views_create(session) && dialect_open(session);
    return opened || sql_session_fail(session, error);
}

void sql_session_close(struct sql_session *session)
{
    dialect_close(session);
    vector_free(&session->clock_rows);
    map_free(&session->arg_stretches);
    arg_finder_free(&session->args);
}

void sql_session_interrupt(struct sql_session *session)
{
    session->interrupted = true;
    sqlite3_interrupt(session->db);
}

bool sql_session_may_read(struct sql_session *session, struct error *error)
{
    session->read_empty_trace = session->why_empty != NULL;
    return !session->why_empty || sql_session_fail(session, error);
}

bool sql_session_fail(const struct sql_session *session, struct error *error)
{
    if (session->interrupted || session->read_empty_trace)
        return error_set(error, "%s", session->interrupted ? "interrupted" : session->why_empty);
    return error_set(error, "%s", sqlite3_errmsg(session->db));
}
