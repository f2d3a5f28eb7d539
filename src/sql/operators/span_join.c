/* The virtual tables that SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN make. */
#include "sql/operators/operators.h"
#include "sql/operators/span_plan.h"
#include "sql/vtab.h"

enum { BATCH_PIECES = 512 };

static const struct join_kind {
    const char *name;
    bool kept[SIDES];
} kinds[] = {{"SPAN_JOIN"}, {"SPAN_LEFT_JOIN", {true, false}}, {"SPAN_OUTER_JOIN", {true, true}}};

/*
 * What was read for one plan. It lasts while the table has any cursor: a subquery opens its next cursor before it
 * closes the last, so that is until the statement ends, and the next statement sees any change to the sides.
 */
struct join_run {
    struct join_run *next;
    struct span_plan plan; /* owns its conditions */
    struct span_input input;
    bool is_read;
    struct span_index index;
};

struct join_vtab {
    struct vtab base;
    struct span_definition join;
    size_t cursor_count;
    struct join_run *runs;
    bool is_reading;
};

struct join_cursor {
    sqlite3_vtab_cursor base;
    struct join_run *run;
    size_t at, count;
    const struct span_entry *found; /* after a look-up; otherwise the rows are in `batch` */
    piece_list batch;
    struct span_sweep sweep;
    struct fold fold;

    /* xFilter's */
    const char *plan;
    sqlite3_value **values;
};

static int join_disconnect(sqlite3_vtab *table)
{
    span_definition_free(&((struct join_vtab *)table)->join);
    return vtab_disconnect(table);
}

struct connection {
    struct join_vtab *vtab;
    const char *const *arguments;
    int argument_count;
};

static bool declare(void *context, struct error *error)
{
    const struct connection *connection = context;
    if (connection->argument_count != SIDES)
        return error_set(error, "expected two tables");
    struct join_vtab *vtab = connection->vtab;
    return span_definition_declare(&vtab->join, vtab->base.session->db, connection->arguments, error);
}

static int join_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    enum { FIRST_ARGUMENT = 3 };
    const struct join_kind *kind = kinds;
    while (sqlite3_stricmp(kind->name, words[0]) != 0)
        kind++;
    struct join_vtab *vtab = calloc(1, sizeof(*vtab));
    if (!vtab)
        return SQLITE_NOMEM;
    vtab->base.session = session;
    vtab->join = (struct span_definition){kind->name, {{.kept = kind->kept[LEFT]}, {.kept = kind->kept[RIGHT]}}};
    struct error error;
    if (!error_guard(declare, &(struct connection){vtab, words + FIRST_ARGUMENT, count - FIRST_ARGUMENT}, &error)) {
        *message = sqlite3_mprintf("%s: %s", kind->name, error.message);
        join_disconnect(&vtab->base.base);
        return SQLITE_ERROR;
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    *table = &vtab->base.base;
    return SQLITE_OK;
}

/* If xCreate were xConnect itself, SQLite would offer a table named after the module. */
static int join_create(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                       char **message)
{
    return join_connect(db, session, count, words, table, message);
}

static int join_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    return span_plan_choose(((struct vtab *)table)->session, &((struct join_vtab *)table)->join, info);
}

static int join_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    int status = vtab_open(sizeof(struct join_cursor), cursor);
    ((struct join_vtab *)table)->cursor_count += status == SQLITE_OK;
    return status;
}

static void free_runs(struct join_vtab *vtab)
{
    while (vtab->runs) {
        struct join_run *run = vtab->runs;
        vtab->runs = run->next;
        for (int side = 0; side < SIDES; side++)
            free((char *)run->plan.conditions[side]);
        span_input_free(&run->input);
        span_index_free(&run->index);
        free(run);
    }
}

static int join_close(sqlite3_vtab_cursor *base)
{
    struct join_vtab *vtab = (struct join_vtab *)base->pVtab;
    if (--vtab->cursor_count == 0)
        free_runs(vtab);
    vector_free(&((struct join_cursor *)base)->batch);
    fold_free(&((struct join_cursor *)base)->fold);
    free(base);
    return SQLITE_OK;
}

static bool read_input(void *context, struct error *error)
{
    struct join_run *run = context;
    return span_input_read(&run->input, run->plan.used, run->plan.conditions, error);
}

/* NULL on failure. */
static struct join_run *start_run(struct join_vtab *vtab, const struct span_plan *plan, struct error *error)
{
    if (vtab->is_reading) {
        error_set(error, "%s: one of its sides reads the join itself", vtab->join.kind);
        return NULL;
    }
    struct join_run *run = NEW(struct join_run);
    *run = (struct join_run){vtab->runs,
                             {plan->used, .equal_column = plan->equal_column},
                             {&vtab->join, vtab->base.session},
                             .index = {plan->equal_column}};
    vtab->runs = run;
    for (int side = 0; side < SIDES; side++)
        run->plan.conditions[side] = memory_copy_text(str_from(plan->conditions[side]));
    vtab->is_reading = true;
    run->is_read = error_guard(read_input, run, error);
    vtab->is_reading = false;
    if (!run->is_read && !vtab->base.session->interrupted)
        error_prefix(error, vtab->join.kind);
    return run->is_read ? run : NULL;
}

static bool read_values(sqlite3_vtab_cursor *base, int column, struct values *values)
{
    const struct join_cursor *cursor = (struct join_cursor *)base;
    const struct span_input *input = &cursor->run->input;
    if (column < 0)
        return false;
    int type = SQLITE_NULL;
    for (size_t i = 0, count = cursor->count; i < count; i++) {
        struct span_value value = piece_value(input, &cursor->batch.items[i], column);
        if (value.type != SQLITE_NULL) {
            if ((type != SQLITE_NULL && value.type != type) || value.cell == CELL_NULL)
                return false;
            type = value.type;
        }
        values->cells[i] = value.type == SQLITE_NULL ? CELL_NULL : value.cell;
    }
    for (size_t i = 0; type == SQLITE_FLOAT && i < cursor->count; i++)
        values->reals[i] = values->cells[i] == CELL_NULL ? NAN : values->reals[i];
    values->type = type == SQLITE_NULL ? SQLITE_INTEGER : type;
    values->strings = input->strings->pool;
    return type != SQLITE_BLOB;
}

static bool next_batch(void *context, struct error *error)
{
    (void)error;
    struct join_cursor *cursor = context;
    do {
        cursor->at = cursor->count = cursor->batch.count = 0;
        span_sweep_fill(&cursor->sweep, &cursor->batch, BATCH_PIECES);
        cursor->count = cursor->batch.count;
        struct batch batch = {&cursor->base, (uint32_t)cursor->count, read_values};
        cursor->at = fold_begin(&cursor->fold, span_plan_fold(cursor->plan), batch);
    } while (cursor->at && cursor->at == cursor->count);
    return true;
}

/* A bound on `ts` that lets no match out. */
static int64_t bound(const struct join_cursor *cursor, int value, int64_t none)
{
    if (!value)
        return none;
    struct number number = vtab_number(cursor->values[value - 1]);
    if (number.type == SQLITE_FLOAT && fabs(number.real) < 0x1p63)
        return (int64_t)number.real;
    return number.type == SQLITE_INTEGER ? number.integer : number.type == SQLITE_NULL ? ~none : none;
}

static void look_up(struct join_cursor *cursor, const struct span_plan *plan)
{
    struct join_run *run = cursor->run;
    if (!run->index.is_built)
        span_index_build(&run->index, &run->input);
    cursor->count = span_index_find(&run->index, plan->equal_value ? cursor->values[plan->equal_value - 1] : NULL,
                                    bound(cursor, plan->low_value, INT64_MIN),
                                    bound(cursor, plan->high_value, INT64_MAX), &cursor->found);
}

/* The first search is a sweep, since it may be the only one. */
static bool start(void *context, struct error *error)
{
    struct join_cursor *cursor = context;
    struct join_vtab *vtab = (struct join_vtab *)cursor->base.pVtab;
    struct span_plan plan = span_plan_read(cursor->plan);
    cursor->at = cursor->count = cursor->batch.count = 0;
    cursor->found = NULL;
    cursor->fold.is_active = false;
    cursor->run = vtab->runs;
    while (cursor->run && !(cursor->run->is_read && span_plans_match(&cursor->run->plan, &plan)))
        cursor->run = cursor->run->next;
    if (cursor->run && (plan.equal_value || plan.low_value || plan.high_value)) {
        look_up(cursor, &plan);
        return true;
    }
    if (!cursor->run)
        cursor->run = start_run(vtab, &plan, error);
    if (!cursor->run)
        return false;
    cursor->sweep = (struct span_sweep){&cursor->run->input};
    return next_batch(cursor, error);
}

static int join_filter(sqlite3_vtab_cursor *base, int kind, const char *plan, int count, sqlite3_value **values)
{
    (void)kind, (void)count;
    struct join_cursor *cursor = (struct join_cursor *)base;
    cursor->plan = plan;
    cursor->values = values;
    return vtab_guard(base->pVtab, start, cursor);
}

static int join_next(sqlite3_vtab_cursor *base)
{
    struct join_cursor *cursor = (struct join_cursor *)base;
    cursor->at = cursor->fold.is_active ? fold_next(&cursor->fold) : cursor->at + 1;
    if (likely(cursor->at < cursor->count) || cursor->found)
        return SQLITE_OK;
    return vtab_guard(base->pVtab, next_batch, cursor);
}

static int join_eof(sqlite3_vtab_cursor *base)
{
    const struct join_cursor *cursor = (struct join_cursor *)base;
    return cursor->at >= cursor->count;
}

static const struct piece *current_piece(const struct join_cursor *cursor)
{
    return cursor->found ? cursor->found[cursor->at].piece : &cursor->batch.items[cursor->at];
}

static int join_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct join_cursor *cursor = (struct join_cursor *)base;
    const struct span_input *input = &cursor->run->input;
    struct span_value value = piece_value(input, current_piece(cursor), column);
    if (value.type == SQLITE_INTEGER) {
        sqlite3_result_int64(call, value.cell);
    } else if (value.type == SQLITE_FLOAT) {
        sqlite3_result_double(call, span_value_real(value));
    } else if (value.type != SQLITE_NULL) {
        struct str bytes = span_input_bytes(input, value);
        if (value.type == SQLITE_TEXT)
            sqlite3_result_text64(call, bytes.data, bytes.size, SQLITE_TRANSIENT, SQLITE_UTF8);
        else
            sqlite3_result_blob64(call, bytes.data, bytes.size, SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

static int join_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct join_cursor *cursor = (struct join_cursor *)base;
    *rowid = (sqlite3_int64)piece_identity(&cursor->run->input, current_piece(cursor));
    return SQLITE_OK;
}

bool span_joins_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xCreate = join_create,
        .xConnect = join_connect,
        .xBestIndex = join_best_index,
        .xDisconnect = join_disconnect,
        .xDestroy = join_disconnect,
        .xOpen = join_open,
        .xClose = join_close,
        .xFilter = join_filter,
        .xNext = join_next,
        .xEof = join_eof,
        .xColumn = join_column,
        .xRowid = join_rowid,
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (sqlite3_create_module(session->db, kinds[i].name, &module, session) != SQLITE_OK)
            return false;
    }
    return true;
}
