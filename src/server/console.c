#include "server/console.h"

#include <inttypes.h>
#include <malloc.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "sql/dialect/module.h"

enum { WATCH_INTERVAL_NS = 20 * 1000 * 1000 };

struct query {
    struct console *console;
    const struct http_request *request;
    const char *ticket;
    rows_reader *read;
    void *context;
    struct rows rows;
    uint64_t memory_before;
    bool is_cancelled, is_too_large, is_done; /* under the console's lock */
};

struct console {
    struct store *store;
    struct console_options options;
    struct sql_session *session; /* opened by the first query */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct query *queries[HTTP_MAX_CONNECTIONS]; /* in the order that they came; the first has the session */
    size_t query_count;
};

struct console *console_new(struct store *store, const struct console_options *options)
{
    struct console *console = NEW(struct console);
    *console = (struct console){store, *options, NULL, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return console;
}

static void close_session(struct console *console)
{
    if (console->session)
        sql_session_close(console->session);
    free(console->session);
    console->session = NULL;
}

void console_free(struct console *console)
{
    if (console)
        close_session(console);
    free(console);
}

static bool is_listed(const char *name, const char *const *list)
{
    while (*list && strcasecmp(name, *list) != 0)
        list++;
    return *list;
}

/* VACUUM attaches its target, so it is refused with ATTACH. The dialect reads modules only from packages. */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view)
{
    (void)context, (void)database, (void)view;
    static const char *const describing_pragmas[] = {"table_info", "table_xinfo",   "table_list",  "index_list",
                                                     "index_info", "function_list", "module_list", NULL};
    static const char *const unsafe_functions[] = {"load_extension", "fts3_tokenizer", NULL};
    bool is_refused = action == SQLITE_ATTACH || (action == SQLITE_PRAGMA && !is_listed(first, describing_pragmas)) ||
                      (action == SQLITE_FUNCTION && is_listed(second, unsafe_functions));
    return is_refused ? SQLITE_DENY : SQLITE_OK;
}

bool console_confine(sqlite3 *db)
{
    static const char *const unsafe_modules[] = {"fts3", "fts3tokenize", "fts4", "fts4aux", "fts5", "fts5vocab"};
    for (size_t i = 0; i < COUNT_OF(unsafe_modules); i++)
        sqlite3_create_module(db, unsafe_modules[i], NULL, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, CONSOLE_MAX_VALUE_BYTES);
    /* A large sort would otherwise spill to a file, where the memory limit does not see it. */
    return sqlite3_exec(db, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL) == SQLITE_OK &&
           sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL) == SQLITE_OK &&
           sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL) == SQLITE_OK &&
           sqlite3_set_authorizer(db, authorize, NULL) == SQLITE_OK;
}

static bool open_session(void *context, struct error *error)
{
    struct console *console = context;
    console->session = NEW(struct sql_session);
    if (!sql_session_open(console->session, console->store, error))
        return false;
    console->session->why_empty = console->options.why_empty;
    for (size_t i = 0; i < console->options.package_count; i++) {
        const struct sql_package *package = &console->options.packages[i];
        if (!modules_add_package(console->session->dialect, package->folder, package->name, error))
            return false;
    }
    return console_confine(console->session->db) || sql_session_fail(console->session, error);
}

bool console_open(struct console *console, struct error *error)
{
    if (console->session || error_guard(open_session, console, error))
        return true;
    close_session(console);
    return false;
}

/* The whole process's, because the dialect's tables and operators allocate outside SQLite. */
static uint64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    const char *pages = fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return pages ? strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

/* With the lock held. Nothing signals a client's leaving, so this wakes to look. */
static void wait_briefly(struct query *query)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long ns = until.tv_nsec + WATCH_INTERVAL_NS;
    until = (struct timespec){until.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    pthread_cond_timedwait(&query->console->changed, &query->console->lock, &until);
    query->is_cancelled |= http_client_has_left(query->request);
}

static void *watch(void *context)
{
    struct query *query = context;
    struct console *console = query->console;
    pthread_mutex_lock(&console->lock);
    while (!query->is_done) {
        query->is_too_large |= resident_bytes() > query->memory_before + console->options.query_memory_bytes;
        if (query->is_cancelled || query->is_too_large)
            sql_session_interrupt(console->session);
        wait_briefly(query);
    }
    pthread_mutex_unlock(&console->lock);
    return NULL;
}

static bool run_and_read(void *context, struct error *error)
{
    struct query *query = context;
    struct sql_source *source = sql_source_new(NULL, 1, str_from(query->request->body.data));
    return script_run(query->rows.session, source, &query->rows.statement, error) &&
           query->read(query->context, &query->rows, error);
}

static void explain_failure(const struct query *query, struct error *error)
{
    struct error cause = *error;
    if (query->is_too_large)
        error_set(error, "the query took more than %" PRIu64 " MB of memory; --query-memory allows more",
                  query->console->options.query_memory_bytes / 1000000);
    else if (query->is_cancelled)
        error_set(error, "cancelled");
    else if (strstr(cause.message, "not authorized") || strstr(cause.message, "authorization denied"))
        error_set(error, "SQL from %s cannot use files, extensions or settings: %s", query->console->options.asker,
                  cause.message);
}

static bool run_watched(struct query *query, struct error *error)
{
    struct console *console = query->console;
    if (!console_open(console, error))
        return false;
    query->rows.session = console->session;
    console->session->interrupted = console->session->read_empty_trace = false;
    query->memory_before = resident_bytes();
    pthread_t watcher;
    int cause = pthread_create(&watcher, NULL, watch, query);
    if (cause)
        return error_set(error, "cannot start a thread: %s", strerror(cause));

    bool ran = error_guard(run_and_read, query, error);
    sqlite3_finalize(query->rows.statement);

    pthread_mutex_lock(&console->lock);
    query->is_done = true;
    pthread_cond_broadcast(&console->changed);
    if (!ran)
        explain_failure(query, error);
    pthread_mutex_unlock(&console->lock);
    pthread_join(watcher, NULL);
    /* Or else the next query's allowance would start on top of what this one freed. */
    if (query->is_too_large)
        malloc_trim(0);
    return ran;
}

static void leave_queue(struct console *console, const struct query *query)
{
    size_t kept = 0;
    for (size_t i = 0; i < console->query_count; i++) {
        if (console->queries[i] != query)
            console->queries[kept++] = console->queries[i];
    }
    console->query_count = kept;
    pthread_cond_broadcast(&console->changed);
}

bool console_run(struct console *console, const struct http_request *request, struct http_reply *reply,
                 rows_reader *read, void *context, struct error *error)
{
    struct query query = {console, request, http_parameter(request, "ticket"), read, context};
    pthread_mutex_lock(&console->lock);
    if (console->query_count == console->options.max_queries) {
        pthread_mutex_unlock(&console->lock);
        reply->failure = HTTP_TOO_MANY;
        return error_set(error, "%zu queries are running or waiting; cancel one", console->options.max_queries);
    }
    console->queries[console->query_count++] = &query;
    while (console->queries[0] != &query && !query.is_cancelled)
        wait_briefly(&query);
    bool has_turn = !query.is_cancelled;
    pthread_mutex_unlock(&console->lock);

    bool ran = has_turn ? run_watched(&query, error) : error_set(error, "cancelled");

    pthread_mutex_lock(&console->lock);
    leave_queue(console, &query);
    pthread_mutex_unlock(&console->lock);
    return ran;
}

bool console_cancel(struct console *console, const char *ticket)
{
    bool found = false;
    pthread_mutex_lock(&console->lock);
    for (size_t i = 0; i < console->query_count; i++) {
        struct query *query = console->queries[i];
        if (query->ticket && strcmp(query->ticket, ticket) == 0)
            found = query->is_cancelled = true;
    }
    pthread_cond_broadcast(&console->changed);
    pthread_mutex_unlock(&console->lock);
    return found;
}
