#include "sql/slice_views.h"

#include "sql/store_tables.h"
#include "sql/views.h"
#include "sql/vtab.h"

/* SQLite's mask of used columns has a bit each for this many. */
enum { MAX_COLUMNS = 63 };

/* It belongs to its module, and so lasts as long as the session. */
struct slice_view {
    sqlite3_module module;
    struct sql_session *session;
    const struct view *view;
    struct column_schema columns[MAX_COLUMNS];
    size_t column_count, inherited_count;

    bool is_listed;
    VECTOR(uint32_t) slices;
    uint64_t filled; /* a bit for each column */
    struct table cells[MAX_COLUMNS];
    struct store *strings; /* of arguments: other sessions are reading the trace's pool */
};

static bool is_listed_type(const struct store *store, int64_t type, const char *types)
{
    for (struct str rest = str_from(types); rest.size && cell_string(type) != STRING_NONE;) {
        if (str_equal(str_split(&rest, ' '), store_text(store, type)))
            return true;
    }
    return false;
}

static void list_slices(struct slice_view *view)
{
    struct store *store = view->session->store;
    const struct table *tracks = store_table(store, TABLE_TRACK), *slices = store_table(store, TABLE_SLICE);
    view->slices.count = 0;
    vector_reserve(&view->slices, slices->row_count + 1);
    bool *is_shown = NEW_ARRAY(bool, tracks->row_count + 1);
    for (uint32_t track = 0; track < tracks->row_count; track++)
        is_shown[track] = is_listed_type(store, table_get(tracks, TRACK_TYPE, track), view->view->track_types);
    int64_t track_of[BLOCK_ROWS];
    for (uint32_t first = 0; first < slices->row_count; first += BLOCK_ROWS) {
        size_t count = table_read(slices, SLICE_TRACK_ID, first, BLOCK_ROWS, track_of);
        for (uint32_t i = 0; i < count; i++) {
            view->slices.items[view->slices.count] = first + i;
            view->slices.count += is_shown[track_of[i]];
        }
    }
    free(is_shown);
    view->is_listed = true;
}

static const struct view_column *added_column(const struct slice_view *view, size_t index)
{
    return index < view->inherited_count ? NULL : &view->view->added[index - view->inherited_count];
}

/* The column of `slice` with this name, or NULL. */
static const struct column_schema *find_in_slice(const char *name)
{
    const struct table_schema *schema = &table_schemas[TABLE_SLICE];
    for (size_t i = 0; i < schema->column_count; i++) {
        if (strcmp(schema->columns[i].name, name) == 0)
            return schema_resolve(schema, &schema->columns[i]);
    }
    return NULL;
}

/* A column of the slice itself, or of its track. */
static void copy_column(struct slice_view *view, size_t index)
{
    const struct store *store = view->session->store;
    const struct view_column *added = added_column(view, index);
    const struct column_schema *source = find_in_slice(added ? "track_id" : view->columns[index].name);
    struct column column = {store, &store->tables[TABLE_SLICE], source->type, source->stored};
    struct row_list all = {view->slices.items, 0, (uint32_t)view->slices.count};
    for (uint32_t first = 0; first < all.count; first += BLOCK_ROWS) {
        int64_t cells[BLOCK_ROWS];
        struct row_list batch = row_list_batch(all, first);
        column_read_cells(&column, batch, cells);
        for (uint32_t i = 0; i < batch.count; i++) {
            row_set(table_append(&view->cells[index]), 0,
                    added ? table_get(&store->tables[TABLE_TRACK], added->track_column, (uint32_t)cells[i]) : cells[i]);
        }
    }
}

/* Drivers send their extra data as text, even where it is a number. */
static int64_t cell_from_arg(const struct slice_view *view, enum column_type type, const struct arg *arg)
{
    int64_t integer;
    if (arg->type == ARG_STRING && type == COLUMN_STRING)
        return string_pool_intern(view->strings->strings, arg->text);
    if (arg->type == ARG_STRING)
        return type == COLUMN_INT && str_to_int(arg->text, &integer) ? integer : CELL_NULL;
    if (arg->type == ARG_NULL || type == COLUMN_STRING)
        return CELL_NULL;
    if (type == COLUMN_REAL)
        return cell_from_real(arg->type == ARG_REAL ? arg->real : (double)arg->integer);
    return arg->type == ARG_REAL ? CELL_NULL : arg->integer;
}

struct decoding {
    struct slice_view *view;
    uint64_t missing; /* the columns that this row has no argument for yet */
    struct str keys[MAX_COLUMNS];
    struct row rows[MAX_COLUMNS];
};

static int first_column(uint64_t columns)
{
    return __builtin_ctzll(columns);
}

static bool take_arg(void *context, const struct arg *arg)
{
    struct decoding *decoding = context;
    for (uint64_t rest = decoding->missing; rest; rest &= rest - 1) {
        int i = first_column(rest);
        if (str_equal(arg->key, decoding->keys[i])) {
            row_set(decoding->rows[i], 0, cell_from_arg(decoding->view, decoding->view->columns[i].type, arg));
            decoding->missing &= ~(UINT64_C(1) << i);
        }
    }
    return decoding->missing != 0;
}

/* All in one pass, since decoding a set costs more than looking at its keys. */
static void decode_columns(struct slice_view *view, uint64_t columns)
{
    struct decoding decoding = {view};
    for (uint64_t rest = columns; rest; rest &= rest - 1)
        decoding.keys[first_column(rest)] = str_from(added_column(view, (size_t)first_column(rest))->key);
    struct str only_key = columns & (columns - 1) ? (struct str){0} : decoding.keys[first_column(columns)];
    vector_each(slice, &view->slices) {
        if (view->session->interrupted)
            error_raise("interrupted");
        for (uint64_t rest = decoding.missing = columns; rest; rest &= rest - 1)
            decoding.rows[first_column(rest)] = table_append(&view->cells[first_column(rest)]);
        int64_t set = table_get(&view->session->store->tables[TABLE_SLICE], SLICE_ARG_SET_ID, *slice);
        if (set != CELL_NULL)
            args_visit(&view->session->args.reader, set, (struct arg_visitor){take_arg, &decoding, only_key});
    }
}

struct filling {
    struct slice_view *view;
    uint64_t columns;
};

static bool fill(void *context, struct error *error)
{
    const struct filling *filling = context;
    struct slice_view *view = filling->view;
    if (!sql_session_may_read(view->session, error))
        return false;
    if (!view->is_listed)
        list_slices(view);
    uint64_t wanted = filling->columns & ~view->filled, keyed = 0;
    for (size_t i = 0; i < view->column_count; i++) {
        if (!(wanted >> i & 1))
            continue;
        table_clear(&view->cells[i]); /* An earlier try may have been interrupted. */
        if (added_column(view, i) && added_column(view, i)->key)
            keyed |= UINT64_C(1) << i;
        else
            copy_column(view, i);
    }
    if (keyed)
        decode_columns(view, keyed);
    view->filled |= wanted;
    return true;
}

/* The first column is always filled: it tells how many rows there are. */
static int view_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    struct slice_view *view = (struct slice_view *)table->pModule;
    int status = vtab_guard(table, fill, &(struct filling){view, info->colUsed | 1});
    return status == SQLITE_OK ? store_vtab_module.xBestIndex(table, info) : status;
}

static void describe_columns(struct slice_view *view)
{
    struct view_column column;
    view->column_count = view->inherited_count = 0;
    for (size_t i = 0; (column = view_column_at(view->view, i)).name; i++) {
        const struct column_schema *source = find_in_slice(column.name);
        enum column_type type = *column.type == 'T' ? COLUMN_STRING : *column.type == 'R' ? COLUMN_REAL : COLUMN_INT;
        bool rises = source && (source->type == COLUMN_ROW_ID || source->type == COLUMN_SORTED);
        view->columns[i] = (struct column_schema){column.name, column.doc, rises ? COLUMN_SORTED : type};
        view->cells[i].column_count = 1;
        view->column_count++;
        view->inherited_count += source != NULL;
    }
}

static bool make_strings(void *context, struct error *error)
{
    (void)error;
    struct slice_view *view = context;
    if (!view->strings)
        view->strings = store_new(NULL);
    if (!view->strings->strings)
        view->strings->strings = string_pool_new();
    return true;
}

static int view_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                        char **message)
{
    (void)db, (void)count, (void)words, (void)message;
    struct slice_view *view = context;
    if (!error_guard(make_strings, view, &(struct error){0}))
        return SQLITE_NOMEM;
    describe_columns(view);
    struct table_schema schema = {view->view->name, view->view->doc, view->columns, view->column_count};
    int status = store_vtab_connect(view->session, &schema, view->session->store, view->cells, table);
    for (size_t i = 0; status == SQLITE_OK && i < view->column_count; i++) {
        struct column *column = &store_vtab_columns(*table)[i];
        column->table = &view->cells[i];
        column->store = added_column(view, i) && added_column(view, i)->key ? view->strings : column->store;
    }
    return status;
}

static void view_free(void *context)
{
    struct slice_view *view = context;
    for (size_t i = 0; i < view->column_count; i++)
        table_clear(&view->cells[i]);
    if (view->strings)
        string_pool_free(view->strings->strings);
    store_free(view->strings);
    vector_free(&view->slices);
    free(view);
}

bool slice_views_register(struct sql_session *session)
{
    for (size_t i = 0; i < view_count; i++) {
        if (!views[i].track_types)
            continue;
        struct slice_view *view = NEW(struct slice_view);
        *view = (struct slice_view){store_vtab_module, session, &views[i]};
        view->module.xConnect = view_connect;
        view->module.xBestIndex = view_best_index;
        char name[64];
        sqlite3_snprintf(sizeof(name), name, SLICE_VIEW_PREFIX "%s", views[i].name);
        if (sqlite3_create_module_v2(session->db, name, &view->module, view, view_free) != SQLITE_OK)
            return false;
    }
    return true;
}
