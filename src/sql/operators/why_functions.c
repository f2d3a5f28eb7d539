/* why_job(id) and why_frame(id): the parts of a job's or a frame's time, a row each. */
#include "analysis/answer/words.h"
#include "sql/operators/operators.h"
#include "sql/vtab.h"

enum {
    WHY_TS,
    WHY_DUR,
    WHY_DEPTH,
    WHY_IS_ROOT,
    WHY_CAUSE,
    WHY_UTID,
    WHY_JOB_ID,
    WHY_OTHER_UTID,
    WHY_OTHER_JOB_ID,
    WHY_SLICE_ID,
    WHY_DETAIL,
    WHY_DESCRIPTION,
    WHY_SUBJECT_ID,
    WHY_SUMMARY
};

static const char declaration[] =
    "CREATE TABLE x(ts INTEGER, dur INTEGER, depth INTEGER, is_root INTEGER, cause TEXT, utid INTEGER, job_id INTEGER, "
    "other_utid INTEGER, other_job_id INTEGER, slice_id INTEGER, detail TEXT, description TEXT, "
    "subject_id INTEGER HIDDEN, summary TEXT HIDDEN)";

/* The explainer's indexes outlast a query, so that a join over many ids makes them once. */
struct why_vtab {
    struct vtab base;
    enum subject_kind kind;
    struct explainer explainer;
};

struct why_cursor {
    struct list_cursor list;
    sqlite3_value *argument;
    struct answer answer;
};

static int why_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                       char **message)
{
    (void)db, (void)count, (void)message;
    struct sql_session *session = context;
    int status = vtab_connect_declared(session, declaration, sizeof(struct why_vtab), table);
    if (status != SQLITE_OK)
        return status;
    struct why_vtab *vtab = (struct why_vtab *)*table;
    vtab->kind = sqlite3_stricmp(words[0], "why_job") == 0 ? SUBJECT_JOB : SUBJECT_FRAME;
    vtab->explainer.store = session->store;
    return SQLITE_OK;
}

static int why_disconnect(sqlite3_vtab *table)
{
    explainer_free(&((struct why_vtab *)table)->explainer);
    return vtab_disconnect(table);
}

static int why_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    if (vtab_may_read(table) != SQLITE_OK)
        return SQLITE_ERROR;
    return vtab_take_id(info, WHY_SUBJECT_ID);
}

static int why_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct why_cursor), cursor);
}

static int why_close(sqlite3_vtab_cursor *cursor)
{
    answer_free(&((struct why_cursor *)cursor)->answer);
    free(cursor);
    return SQLITE_OK;
}

static bool explain(void *context, struct error *error)
{
    struct why_cursor *cursor = context;
    struct why_vtab *vtab = (struct why_vtab *)cursor->list.base.pVtab;
    const char *noun = subject_noun(vtab->kind);
    int64_t id;
    if (cursor->argument && sqlite3_value_type(cursor->argument) == SQLITE_NULL)
        return true;
    if (!cursor->argument || !vtab_integer(cursor->argument, &id))
        return error_set(error, "why_%s: the argument must be a %s's id", noun, noun);
    if (!subject_check(vtab->explainer.store, vtab->kind, id, error))
        return error_prefix(error, words_of("why_%s", noun).text);
    answer_explain(&cursor->answer, &vtab->explainer, (struct subject){vtab->kind, (uint32_t)id});
    cursor->list.count = cursor->answer.explanation.parts.count;
    return true;
}

static int why_filter(sqlite3_vtab_cursor *base, int kind, const char *plan, int count, sqlite3_value **values)
{
    (void)kind, (void)plan;
    struct why_cursor *cursor = (struct why_cursor *)base;
    cursor->argument = count ? values[0] : NULL;
    cursor->list.at = cursor->list.count = 0;
    answer_free(&cursor->answer);
    return vtab_guard(base->pVtab, explain, cursor);
}

static bool finish(void *answer, struct error *error)
{
    (void)error;
    answer_finish(answer);
    return true;
}

static int give_summary(struct why_cursor *cursor, sqlite3_context *call)
{
    struct answer *answer = &cursor->answer;
    int status = answer->sentences.count ? SQLITE_OK : vtab_guard(cursor->list.base.pVtab, finish, answer);
    if (status != SQLITE_OK)
        return status;
    sqlite3_str *text = sqlite3_str_new(NULL);
    vector_each(sentence, &answer->sentences)
        sqlite3_str_appendf(text, "%s%s", sentence == answer->sentences.items ? "" : " ", sentence->text);
    status = sqlite3_str_errcode(text);
    sqlite3_result_text(call, sqlite3_str_finish(text), -1, sqlite3_free);
    return status;
}

static int why_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int index)
{
    struct why_cursor *cursor = (struct why_cursor *)base;
    const struct answer *answer = &cursor->answer;
    const struct part *part = &answer->explanation.parts.items[cursor->list.at];
    const int64_t figures[WHY_SUMMARY] = {
        [WHY_TS] = part->start,
        [WHY_DUR] = time_between(part->start, part->end),
        [WHY_DEPTH] = part->depth,
        [WHY_IS_ROOT] = answer_is_root(answer, part),
        [WHY_UTID] = part->utid,
        [WHY_JOB_ID] = part->job,
        [WHY_OTHER_UTID] = part->other_utid,
        [WHY_OTHER_JOB_ID] = part->other_job,
        [WHY_SLICE_ID] = part->slice,
        [WHY_SUBJECT_ID] = answer->subject.id,
    };
    if (index == WHY_SUMMARY)
        return give_summary(cursor, call);
    if (index == WHY_CAUSE || index == WHY_DETAIL)
        sqlite3_result_text(call, index == WHY_CAUSE ? cause_name(part->cause) : part->detail, -1, SQLITE_STATIC);
    else if (index == WHY_DESCRIPTION)
        sqlite3_result_text(call, answer_clause(answer, part, 1).text, -1, SQLITE_TRANSIENT);
    else if (figures[index] != UNKNOWN)
        sqlite3_result_int64(call, figures[index]);
    return SQLITE_OK;
}

static int why_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct why_cursor *cursor = (struct why_cursor *)base;
    *rowid = (sqlite3_int64)((uint64_t)cursor->answer.subject.id << 32 | cursor->list.at);
    return SQLITE_OK;
}

bool why_functions_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = why_connect,
        .xBestIndex = why_best_index,
        .xDisconnect = why_disconnect,
        .xOpen = why_open,
        .xClose = why_close,
        .xFilter = why_filter,
        .xNext = list_cursor_next,
        .xEof = list_cursor_eof,
        .xColumn = why_column,
        .xRowid = why_rowid,
    };
    return sqlite3_create_module(session->db, "why_job", &module, session) == SQLITE_OK &&
           sqlite3_create_module(session->db, "why_frame", &module, session) == SQLITE_OK;
}
