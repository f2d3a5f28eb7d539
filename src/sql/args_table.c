#include "sql/args_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "sql/vtab.h"

enum { ID, SET, FLAT_KEY, KEY, INT_VALUE, STRING_VALUE, REAL_VALUE, VALUE_TYPE, DISPLAY_VALUE };

static const struct column_schema columns[] = {
    [ID] = {"id", "A number that rises within a set.", COLUMN_INT},
    [SET] = {"arg_set_id", "The set. Join on this: the number itself means nothing.", COLUMN_INT},
    [FLAT_KEY] = {"flat_key", "`key` without its array indexes.", COLUMN_STRING},
    [KEY] = {"key", "Its name, such as `prev_pid` or `caller[2]`.", COLUMN_STRING},
    [INT_VALUE] = {"int_value", "The value of an `int`, `uint`, `pointer` or `bool`.", COLUMN_INT},
    [STRING_VALUE] = {"string_value", "The value of a `string`.", COLUMN_STRING},
    [REAL_VALUE] = {"real_value", "The value of a `real`.", COLUMN_REAL},
    [VALUE_TYPE] = {"value_type", "One of those types, or `null`.", COLUMN_STRING},
    [DISPLAY_VALUE] = {"display_value", "The value as text.", COLUMN_STRING},
};

const struct table_schema args_schema = {
    "args", "The arguments of events, slices and tracks. They are decoded when a query asks for them.", columns,
    COUNT_OF(columns)};

static const char *const type_names[] = {
    [ARG_NULL] = "null", [ARG_INT] = "int",   [ARG_UINT] = "uint",     [ARG_POINTER] = "pointer",
    [ARG_BOOL] = "bool", [ARG_REAL] = "real", [ARG_STRING] = "string",
};

/* The bits of idxNum, in the order of xFilter's values. */
enum { BY_SET = 1, BY_KEY = 2 };

enum { IDS_PER_SET = 4096 };

struct args_cursor {
    sqlite3_vtab_cursor base;
    struct sql_session *session;
    int plan;
    sqlite3_value **values;

    struct arg_question question;
    VECTOR(char) key;

    int64_t set;
    struct arg_list held; /* of that set */
    size_t at;

    /* Where a full scan finds its next set. */
    unsigned table, column;
    uint32_t row;
    VECTOR(bool) is_listed; /* for each stored set, which several rows may share */
};

static int args_connect(sqlite3 *db, void *session, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    return vtab_connect(session, &args_schema, "arg_set_id, id", sizeof(struct vtab), table);
}

static int find_equality(sqlite3_index_info *info, int column)
{
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        /* For IN, SQLite would decode everything once for each key. */
        if (constraint->usable && constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            (column == SET || (vtab_is_binary(info, i) && !sqlite3_vtab_in(info, i, -1))))
            return i;
    }
    return -1;
}

static int args_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    if (vtab_may_read(table) != SQLITE_OK)
        return SQLITE_ERROR;
    int set = find_equality(info, SET), key = find_equality(info, KEY), used = 0;
    sqlite3_value *literal = key >= 0 ? vtab_literal(info, key) : NULL;
    if (set >= 0) {
        info->idxNum |= BY_SET;
        info->aConstraintUsage[set] = (struct sqlite3_index_constraint_usage){++used, true};
    }
    /* A key from another table must not tempt SQLite to scan once for each of that table's rows. */
    if (key >= 0 && (set >= 0 || literal)) {
        bool exact = literal && sqlite3_value_type(literal) == SQLITE_TEXT;
        info->idxNum |= BY_KEY;
        info->aConstraintUsage[key] = (struct sqlite3_index_constraint_usage){++used, exact};
    }
    /* A full scan decodes every file again, so any plan with look-ups is better. */
    info->estimatedCost = set >= 0 ? (key >= 0 ? 40 : 60) : (literal ? 1e11 : 2e11);
    info->estimatedRows = (set >= 0 ? 1 : 1000000) * (info->idxNum & BY_KEY ? 1 : 8);
    return SQLITE_OK;
}

static int args_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return vtab_open(sizeof(struct args_cursor), cursor);
}

static int args_close(sqlite3_vtab_cursor *base)
{
    struct args_cursor *cursor = (struct args_cursor *)base;
    vector_free(&cursor->key);
    arg_list_free(&cursor->held);
    vector_free(&cursor->is_listed);
    free(cursor);
    return SQLITE_OK;
}

static void decode_set(struct args_cursor *cursor, int64_t set)
{
    cursor->set = set;
    cursor->at = 0;
    arg_list_clear(&cursor->held);
    struct arg_range found = arg_finder_find(&cursor->session->args, set, &cursor->question);
    if (found.count)
        arg_list_add_range(&cursor->held, found);
}

static bool is_new_set(struct args_cursor *cursor, int64_t set)
{
    if (set == CELL_NULL || set >> ARG_REF_BITS)
        return set != CELL_NULL;
    bool was_listed = *vector_at(&cursor->is_listed, set);
    cursor->is_listed.items[set] = true;
    return !was_listed;
}

/* Moves to the next cell of any column that names sets. */
static bool next_set(struct args_cursor *cursor, int64_t *set)
{
    for (; cursor->table < TABLE_COUNT; cursor->table++, cursor->column = 0) {
        const struct table_schema *schema = &table_schemas[cursor->table];
        for (; cursor->column < schema->column_count; cursor->column++, cursor->row = 0) {
            if (schema->columns[cursor->column].type != COLUMN_ARG_SET)
                continue;
            const struct table *table = store_table(cursor->session->store, cursor->table);
            while (cursor->row < table->row_count) {
                *set = table_get(table, schema->columns[cursor->column].stored, cursor->row++);
                if (is_new_set(cursor, *set))
                    return true;
            }
        }
    }
    return false;
}

static bool scan_on(void *context, struct error *error)
{
    struct args_cursor *cursor = context;
    for (int64_t set; cursor->at == cursor->held.args.count && next_set(cursor, &set);) {
        if (cursor->session->interrupted)
            return error_set(error, "interrupted");
        decode_set(cursor, set);
    }
    return true;
}

/* How a number compares with text depends on where it came from, so SQLite checks such a key itself. */
static void take_key(struct args_cursor *cursor, sqlite3_value *value)
{
    cursor->question = (struct arg_question){ARGS_ALL};
    if (!value || sqlite3_value_type(value) != SQLITE_TEXT)
        return;
    struct str key = vtab_text(value);
    vector_reserve(&cursor->key, key.size + 1);
    memcpy(cursor->key.items, key.data, key.size);
    cursor->question = (struct arg_question){ARGS_WITH_KEY, {cursor->key.items, key.size}};
}

static bool start(void *context, struct error *error)
{
    struct args_cursor *cursor = context;
    bool by_set = cursor->plan & BY_SET;
    take_key(cursor, cursor->plan & BY_KEY ? cursor->values[by_set] : NULL);
    arg_list_clear(&cursor->held);
    cursor->at = 0;
    if (!by_set) {
        cursor->table = cursor->column = cursor->row = 0;
        vector_free(&cursor->is_listed);
        return scan_on(cursor, error);
    }
    int64_t set;
    if (vtab_integer(cursor->values[0], &set))
        decode_set(cursor, set);
    return true;
}

static int args_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)unused, (void)count;
    struct args_cursor *cursor = (struct args_cursor *)base;
    cursor->session = ((struct vtab *)base->pVtab)->session;
    cursor->plan = plan;
    cursor->values = values;
    return vtab_guard(base->pVtab, start, cursor);
}

static int args_next(sqlite3_vtab_cursor *base)
{
    struct args_cursor *cursor = (struct args_cursor *)base;
    if (++cursor->at < cursor->held.args.count || cursor->plan & BY_SET)
        return SQLITE_OK;
    return vtab_guard(base->pVtab, scan_on, cursor);
}

static int args_eof(sqlite3_vtab_cursor *base)
{
    const struct args_cursor *cursor = (struct args_cursor *)base;
    return cursor->at >= cursor->held.args.count;
}

static void return_text(sqlite3_context *call, struct str text)
{
    sqlite3_result_text64(call, text.data, text.size, SQLITE_TRANSIENT, SQLITE_UTF8);
}

static void return_flat_key(sqlite3_context *call, struct str key)
{
    char *flat = sqlite3_malloc64(key.size + 1);
    if (!flat) {
        sqlite3_result_error_nomem(call);
        return;
    }
    size_t size = 0;
    for (size_t at = 0; at < key.size; at++) {
        size_t end = at + 1;
        while (key.data[at] == '[' && end < key.size && key.data[end] >= '0' && key.data[end] <= '9')
            end++;
        if (end > at + 1 && end < key.size && key.data[end] == ']')
            at = end;
        else
            flat[size++] = key.data[at];
    }
    sqlite3_result_text64(call, flat, size, sqlite3_free, SQLITE_UTF8);
}

static void return_display_value(sqlite3_context *call, const struct arg *arg)
{
    char text[40];
    switch (arg->type) {
    case ARG_NULL:
        return;
    case ARG_STRING:
        return_text(call, arg->text);
        return;
    case ARG_INT:
        snprintf(text, sizeof(text), "%" PRId64, arg->integer);
        break;
    case ARG_UINT:
        snprintf(text, sizeof(text), "%" PRIu64, (uint64_t)arg->integer);
        break;
    case ARG_POINTER:
        snprintf(text, sizeof(text), "0x%" PRIx64, (uint64_t)arg->integer);
        break;
    case ARG_BOOL:
        snprintf(text, sizeof(text), "%s", arg->integer ? "true" : "false");
        break;
    case ARG_REAL:
        sqlite3_snprintf(sizeof(text), text, "%!.15g", arg->real); /* as CAST does */
        break;
    }
    return_text(call, str_from(text));
}

/*
 * A set's id and a position together can take more than 63 bits. So from the seventh file on, the stretches of the
 * files are numbered as the session meets them, and that number stands for the set's upper bits.
 */
static int64_t id_of(struct sql_session *session, int64_t set, size_t position)
{
    enum { PLAIN_ORIGINS = 7, STRETCH_BITS = 24 };
    uint64_t number = (uint64_t)set, stretch = number >> STRETCH_BITS;
    if (number >> ARG_REF_BITS >= PLAIN_ORIGINS) {
        if (map_get(&session->arg_stretches, stretch, 0) == MAP_MISSING)
            map_put(&session->arg_stretches, stretch, 0, (uint32_t)session->arg_stretches.count);
        number = (uint64_t)PLAIN_ORIGINS << ARG_REF_BITS |
                 (uint64_t)map_get(&session->arg_stretches, stretch, 0) << STRETCH_BITS | number % (1 << STRETCH_BITS);
    }
    return (int64_t)((number * IDS_PER_SET + position) & INT64_MAX);
}

struct position_search {
    struct str key;
    size_t earlier, position; /* `earlier` counts down those with the same key */
};

static bool count_until_found(void *context, const struct arg *arg)
{
    struct position_search *search = context;
    if (str_equal(arg->key, search->key) && search->earlier-- == 0)
        return false;
    search->position++;
    return true;
}

/* Readers pass over other keys without counting them, so the set is decoded again, whole. */
static size_t position_in_set(const struct args_cursor *cursor)
{
    if (cursor->question.extent == ARGS_ALL)
        return cursor->at;
    struct position_search search = {cursor->question.key, cursor->at};
    args_visit(&cursor->session->args.reader, cursor->set, (struct arg_visitor){count_until_found, &search});
    return search.position;
}

struct numbering {
    const struct args_cursor *cursor;
    sqlite3_context *call;
};

static bool return_id(void *context, struct error *error)
{
    (void)error;
    const struct numbering *numbering = context;
    const struct args_cursor *cursor = numbering->cursor;
    sqlite3_result_int64(numbering->call, id_of(cursor->session, cursor->set, position_in_set(cursor)));
    return true;
}

static int args_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct args_cursor *cursor = (struct args_cursor *)base;
    struct arg arg = arg_list_get(&cursor->held, cursor->at);
    if (cursor->question.extent != ARGS_ALL)
        arg.key = cursor->question.key;

    struct error error;
    if (column == ID && !error_guard(return_id, &(struct numbering){cursor, call}, &error))
        sqlite3_result_error(call, error.message, -1);
    else if (column == SET)
        sqlite3_result_int64(call, cursor->set);
    else if (column == FLAT_KEY)
        return_flat_key(call, arg.key);
    else if (column == KEY)
        return_text(call, arg.key);
    else if (column == INT_VALUE && arg.type != ARG_NULL && arg.type != ARG_REAL && arg.type != ARG_STRING)
        sqlite3_result_int64(call, arg.integer);
    else if (column == STRING_VALUE && arg.type == ARG_STRING)
        return_text(call, arg.text);
    else if (column == REAL_VALUE && arg.type == ARG_REAL)
        sqlite3_result_double(call, arg.real);
    else if (column == VALUE_TYPE)
        sqlite3_result_text(call, type_names[arg.type], -1, SQLITE_STATIC);
    else if (column == DISPLAY_VALUE)
        return_display_value(call, &arg);
    return SQLITE_OK;
}

bool args_table_register(struct sql_session *session)
{
    static const sqlite3_module module = {
        .xConnect = args_connect,
        .xBestIndex = args_best_index,
        .xDisconnect = vtab_disconnect,
        .xOpen = args_open,
        .xClose = args_close,
        .xFilter = args_filter,
        .xNext = args_next,
        .xEof = args_eof,
        .xColumn = args_column,
    };
    return sqlite3_create_module(session->db, args_schema.name, &module, session) == SQLITE_OK;
}
