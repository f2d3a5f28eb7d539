#include "sql/dialect/dialect.h"

#include "sql/dialect/user_table.h"

bool dialect_open(struct sql_session *session)
{
    session->dialect = NEW(struct dialect);
    return user_tables_register(session);
}

void dialect_close(struct sql_session *session)
{
    struct dialect *dialect = session->dialect;
    sqlite3_close(session->db);
    if (dialect)
        user_tables_free(dialect);
    free(dialect);
}
