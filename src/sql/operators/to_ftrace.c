/* to_ftrace(id): a row of `ftrace_event` as a line of ftrace text. */
#include "sql/operators/event_text.h"
#include "sql/operators/operators.h"
#include "sql/vtab.h"

enum { COMM_WIDTH = 16 };

struct event_line {
    struct sql_session *session;
    sqlite3_value *id;
    sqlite3_str *text;
    struct event_text event;
};

static void append_thread(sqlite3_str *line, struct store *store, int64_t utid)
{
    const struct table *threads = store_table(store, TABLE_THREAD);
    int64_t tid = 0, pid = CELL_NULL;
    struct str name = {0};
    if (utid != CELL_NULL) {
        int64_t upid = table_get(threads, THREAD_UPID, (uint32_t)utid);
        tid = table_get(threads, THREAD_TID, (uint32_t)utid);
        pid = upid == CELL_NULL ? CELL_NULL : table_get(store_table(store, TABLE_PROCESS), PROCESS_PID, (uint32_t)upid);
        name = store_text(store, table_get(threads, THREAD_NAME, (uint32_t)utid));
    }
    if (tid == 0 || name.size == 0)
        name = tid == 0 ? STR("<idle>") : STR("<...>");
    name.size = min_u64(name.size, COMM_WIDTH);
    sqlite3_str_appendchar(line, COMM_WIDTH - (int)name.size, ' ');
    event_text_append(line, name);
    sqlite3_str_appendf(line, pid > 0 ? "-%-5lld (%5lld)" : "-%-5lld (-----)", (long long)tid, (long long)pid);
}

/* The kernel's letters for masked interrupts (0x01, 0x80), a wish to reschedule (0x02, 0x04, 0x20) and the context. */
static void append_flags(sqlite3_str *line, int64_t flags)
{
    enum { NMI = 0x40 };
    if (flags == CELL_NULL) {
        sqlite3_str_appendall(line, " ....");
        return;
    }
    sqlite3_str_appendf(line, " %c%c%c.", ".dbD"[(flags & 1) | (flags >> 6 & 2)],
                        ".lnLpbNB"[(flags >> 1 & 3) | (flags >> 3 & 4)],
                        (flags & NMI ? "zZzZ" : ".hsH")[flags >> 3 & 3]);
}

/* The kernel prints microseconds, but a time that has nanoseconds keeps them. */
static void append_time(sqlite3_str *line, int64_t ts)
{
    unsigned long long ns = ts < 0 ? -(uint64_t)ts : (uint64_t)ts, fraction = ns % 1000000000;
    bool is_fine = fraction % 1000 != 0;
    sqlite3_str_appendf(line, " %s%llu.%0*llu:", ts < 0 ? "-" : "", ns / 1000000000, is_fine ? 9 : 6,
                        is_fine ? fraction : fraction / 1000);
}

static bool write_line(void *context, struct error *error)
{
    struct event_line *line = context;
    struct store *store = line->session->store;
    const struct table *events = store_table(store, TABLE_FTRACE_EVENT);
    int64_t id;
    if (!vtab_integer(line->id, &id) || (uint64_t)id >= events->row_count)
        return error_set(error, "to_ftrace: the argument must be an id in ftrace_event");
    uint32_t row = (uint32_t)id;
    append_thread(line->text, store, table_get(events, FTRACE_UTID, row));
    sqlite3_str_appendf(line->text, " [%03lld]", (long long)max_i64(table_get(events, FTRACE_CPU, row), 0));
    append_flags(line->text, table_get(events, FTRACE_COMMON_FLAGS, row));
    append_time(line->text, table_get(events, FTRACE_TS, row));
    event_text_write(&line->event, line->session, row, line->text);
    return sqlite3_str_errcode(line->text) == SQLITE_OK || error_set(error, "out of memory");
}

static void to_ftrace(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    struct event_line line = {sqlite3_user_data(call), values[0], sqlite3_str_new(NULL)};
    struct error error;
    bool written = error_guard(write_line, &line, &error);
    sqlite3_result_text(call, sqlite3_str_finish(line.text), -1, sqlite3_free);
    event_text_free(&line.event);
    if (!written)
        sqlite3_result_error(call, error.message, -1);
}

bool to_ftrace_register(struct sql_session *session)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    return sqlite3_create_function(session->db, "to_ftrace", 1, flags, session, to_ftrace, NULL, NULL) == SQLITE_OK;
}
