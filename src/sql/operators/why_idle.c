/* why_idle: every stretch in which a GPU ran nothing, with its cause. */
#include "analysis/why/idle.h"
#include "sql/operators/operators.h"
#include "sql/vtab.h"

enum { UGPU, GAP, TS, DUR, CAUSE_NAME, JOB_ID, OTHER_JOB_ID, UTID, SLICE_ID, DETAIL };

/* The rows are worked out once for each statement, however often it scans them. */
struct idle_cursor {
    struct list_cursor list;
    struct explainer explainer;
    struct idle idle;
    bool is_filled;
};

static int idle_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    return vtab_connect_declared(session,
                                 "CREATE TABLE x(ugpu INTEGER, gap INTEGER, ts INTEGER, dur INTEGER, cause TEXT, "
                                 "job_id INTEGER, other_job_id INTEGER, utid INTEGER, slice_id INTEGER, detail TEXT)",
                                 sizeof(struct vtab), table);
}

static int idle_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    info->estimatedCost = 1e9;
    return vtab_may_read(table);
}

static int idle_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct idle_cursor), cursor);
}

static int idle_close(sqlite3_vtab_cursor *cursor)
{
    idle_free(&((struct idle_cursor *)cursor)->idle);
    explainer_free(&((struct idle_cursor *)cursor)->explainer);
    free(cursor);
    return SQLITE_OK;
}

static bool fill(void *context, struct error *error)
{
    struct idle_cursor *cursor = context;
    struct store *store = ((struct vtab *)cursor->list.base.pVtab)->session->store;
    struct window window;
    cursor->is_filled = window_init(&window, store, NULL, NULL, error);
    if (cursor->is_filled) {
        struct owners owners;
        owners_init(&owners, store);
        cursor->idle.keeps_parts = true;
        cursor->explainer.store = store;
        idle_compute(&cursor->idle, &cursor->explainer, &window, &owners);
        owners_free(&owners);
        cursor->list.count = cursor->idle.parts.count;
    }
    window_free(&window);
    return cursor->is_filled;
}

static int idle_filter(sqlite3_vtab_cursor *base, int kind, const char *plan, int count, sqlite3_value **values)
{
    (void)kind, (void)plan, (void)count, (void)values;
    struct idle_cursor *cursor = (struct idle_cursor *)base;
    cursor->list.at = 0;
    return cursor->is_filled ? SQLITE_OK : vtab_guard(base->pVtab, fill, cursor);
}

static int idle_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct idle_cursor *cursor = (struct idle_cursor *)base;
    const struct idle_part *row = &cursor->idle.parts.items[cursor->list.at];
    const struct part *part = &row->part;
    if (column == CAUSE_NAME || column == DETAIL) {
        sqlite3_result_text(call, column == CAUSE_NAME ? cause_name(part->cause) : part->detail, -1, SQLITE_STATIC);
        return SQLITE_OK;
    }
    const int64_t figures[] = {[UGPU] = row->ugpu,   [GAP] = row->gap,
                               [TS] = part->start,   [DUR] = time_between(part->start, part->end),
                               [JOB_ID] = part->job, [OTHER_JOB_ID] = part->other_job,
                               [UTID] = part->utid,  [SLICE_ID] = part->slice};
    if (figures[column] != UNKNOWN)
        sqlite3_result_int64(call, figures[column]);
    return SQLITE_OK;
}

bool why_idle_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = idle_connect,
        .xBestIndex = idle_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = idle_open,
        .xClose = idle_close,
        .xFilter = idle_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = idle_column,
        .xRowid = list_cursor_rowid,
    };
    return sqlite3_create_module(session->db, "why_idle", &module, session) == SQLITE_OK;
}
