/* Runs the input as SQL on the sample trace, in a session that is confined as a server's is. */
#include "api/trace.h"
#include "export/rows.h"
#include "fuzz.h"
#include "mutate.h"
#include "server/console.h"
#include "sql/script.h"

struct run {
    struct rows rows;
    struct str sql;
    uint64_t hash;
};

static bool run_and_write(void *context, struct error *error)
{
    struct run *run = context;
    if (!script_run(run->rows.session, sql_source_new("input", 1, run->sql), &run->rows.statement, error))
        return false;
    if (run->hash % 3 == 0)
        return rows_write_table(&run->rows, fuzz_sink(), error);
    return run->hash % 3 == 1 ? rows_write_csv(&run->rows, fuzz_sink(), false, error)
                              : rows_write_json(&run->rows, fuzz_sink(), error);
}

static struct sql_session *open_session(void)
{
    struct sql_session *session = NEW(struct sql_session);
    struct error error;
    fuzz_require(sql_session_open(session, fuzz_sample_trace()->store, &error), error.message);
    fuzz_require(console_confine(session->db), "cannot confine the session");
    return session;
}

static bool may_define_something(const char *sql)
{
    static const char *const words[] = {"create", "drop",  "include",   "import",
                                        "alter",  "begin", "savepoint", "analyze"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(sql, words[i]))
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Opening a session costs more than most queries, so those that only read share one. */
    static struct sql_session *shared;
    fuzz_budget_sql();
    if (!shared)
        shared = open_session();
    char *sql = memory_copy_text((struct str){(const char *)data, size});
    fuzz_require(fenceline_statement_size(sql) <= size, "the first statement is longer than the script");
    fenceline_sql_is_blank(sql);

    struct sql_session *session = may_define_something(sql) ? open_session() : shared;
    struct run run = {{.session = session}, str_from(sql), fuzz_hash(data, size)};
    struct error error;
    error_guard(run_and_write, &run, &error);
    sqlite3_finalize(run.rows.statement);
    if (session != shared) {
        sql_session_close(session);
        free(session);
    }
    free(sql);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_text(data, size, max_size, seed);
}
