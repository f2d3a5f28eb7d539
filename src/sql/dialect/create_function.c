/* CREATE PERFETTO FUNCTION. */
#include "sql/dialect/create.h"
#include "sql/dialect/routine.h"

struct defining {
    struct statement *statement;
    struct dialect *dialect;
    struct name name;
    struct routine *routine;
    struct routine *registered; /* the scalar one that SQLite has under this name, or NULL */
    struct routine *replaced;
    sqlite3_stmt *query;
};

static const char *keep(struct dialect *dialect, const char *text)
{
    return arena_copy(&dialect->names, str_from(text)).data;
}

static void keep_fields(struct dialect *dialect, struct fields *fields)
{
    struct field *kept = arena_alloc(&dialect->names, fields->count * sizeof(*kept));
    for (size_t i = 0; i < fields->count; i++) {
        kept[i] = fields->items[i];
        kept[i].name.text = keep(dialect, kept[i].name.text);
    }
    fields->items = kept;
}

static bool parse_signature(struct defining *defining)
{
    struct statement *statement = defining->statement;
    struct routine routine = {statement->session};
    if (!parse_name(statement, "a name", &defining->name) || !parse_fields(statement, false, &routine.arguments) ||
        !parse_expect(statement, "RETURNS"))
        return false;
    bool is_table = parse_accept(statement, "TABLE");
    if (is_table ? !parse_fields(statement, false, &routine.columns) : !parse_type(statement, &(struct field){0}))
        return false;
    if (is_table && routine.columns.count == 0)
        return statement_fail(statement, defining->name.at, "%s returns a table of no columns", defining->name.text);
    routine.name = keep(defining->dialect, defining->name.text);
    keep_fields(defining->dialect, &routine.arguments);
    keep_fields(defining->dialect, &routine.columns);
    defining->routine = memcpy(arena_alloc(&defining->dialect->names, sizeof(routine)), &routine, sizeof(routine));
    return true;
}

/* As in SQLite, scalar functions that take different numbers of arguments are different functions. */
static bool is_same_function(const struct routine *a, const struct routine *b)
{
    if (sqlite3_stricmp(a->name, b->name) != 0 || !a->columns.count != !b->columns.count)
        return false;
    return a->columns.count || (a->arguments.variadic == b->arguments.variadic &&
                                (a->arguments.variadic || a->arguments.count == b->arguments.count));
}

static bool check_name(struct defining *defining, bool replace)
{
    const struct routine *routine = defining->routine;
    vector_each(other, &defining->dialect->routines) {
        if (!is_same_function(*other, routine))
            continue;
        defining->registered = (*other)->is_registered ? *other : defining->registered;
        defining->replaced = (*other)->is_defined ? *other : defining->replaced;
    }
    if (defining->replaced)
        return replace ||
               statement_fail(defining->statement, defining->name.at, "the function %s already exists", routine->name);
    if (routine->columns.count &&
        statement_finds_row(defining->statement, "SELECT 1 FROM pragma_table_xinfo(?)", routine->name))
        return statement_fail(defining->statement, defining->name.at, "a table named %s already exists", routine->name);
    return true;
}

static bool register_routine(struct defining *defining)
{
    struct routine *routine = defining->routine;
    if (!sqlite3_stricmp(routine->name, "like") || !sqlite3_stricmp(routine->name, "glob"))
        routine->session->hazards.lasting |= HAZARD_OWN_PATTERNS;
    if (!routine->columns.count && defining->registered)
        return true;
    int status = routine->columns.count ? table_function_register(routine) : scalar_function_register(routine);
    if (status != SQLITE_OK)
        return statement_fail(defining->statement, defining->name.at, "cannot create %s: %s", routine->name,
                              sqlite3_errstr(status));
    routine->is_registered = true;
    defining->registered = routine;
    return true;
}

static bool parse_delegate(struct defining *defining)
{
    struct statement *statement = defining->statement;
    struct name target;
    if (!parse_expect(statement, "TO") || !parse_name(statement, "a function's name", &target) || !parse_end(statement))
        return false;
    defining->routine->delegate = keep(defining->dialect, target.text);
    return statement_finds_row(statement, "SELECT 1 FROM pragma_function_list WHERE name = lower(?) AND type = 's'",
                               target.text) ||
           statement_fail(statement, target.at, "no such scalar function: %s", target.text);
}

/* Whether the body cannot be prepared until the function itself exists. */
static bool needs_itself(const struct defining *defining)
{
    const struct routine *routine = defining->routine;
    sqlite3 *db = routine->session->db;
    sqlite3_stmt *query;
    if (sqlite3_prepare_v2(db, defining->statement->next.text.data, -1, &query, NULL) == SQLITE_OK) {
        sqlite3_finalize(query);
        return false;
    }
    const char *message = sqlite3_errmsg(db), *last_word = strrchr(message, ' ');
    return last_word && token_is(token_at(last_word), routine->name) &&
           strstr(message, routine->columns.count ? "no such table" : " function");
}

static bool bind_names(struct defining *defining)
{
    struct routine *routine = defining->routine;
    const char *sql = defining->statement->next.text.data;
    int count = sqlite3_bind_parameter_count(defining->query);
    routine->argument_of = arena_alloc(&defining->dialect->names, (size_t)count * sizeof(int));
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_bind_parameter_name(defining->query, i + 1);
        name = name ? name : "?";
        routine->argument_of[i] = *name == '$' ? fields_find(&routine->arguments, str_from(name + 1)) : -1;
        if (routine->argument_of[i] < 0)
            return statement_fail(defining->statement, strstr(sql, name) ? strstr(sql, name) : sql,
                                  "%s is not an argument of %s", name, routine->name);
    }
    routine->result_of = arena_alloc(&defining->dialect->names, routine->columns.count * sizeof(int));
    for (int i = 0; i < (int)routine->columns.count; i++)
        routine->result_of[fields_find(&routine->columns, str_from(sqlite3_column_name(defining->query, i)))] = i;
    routine->sql = keep(defining->dialect, sql);
    return true;
}

static bool parse_body(struct defining *defining)
{
    struct statement *statement = defining->statement;
    const struct routine *routine = defining->routine;
    bool is_table = routine->columns.count;
    if (!is_table && parse_accept(statement, "DELEGATES"))
        return parse_delegate(defining);
    if (routine->arguments.variadic)
        return statement_fail(statement, defining->name.at, "only a function that delegates may take '...'");
    if (!parse_expect(statement, "AS") || (needs_itself(defining) && !register_routine(defining)) ||
        !parse_query(statement, is_table ? &routine->columns : NULL, &defining->query))
        return false;
    if (!is_table && sqlite3_column_count(defining->query) != 1)
        return statement_fail(statement, statement->next.text.data, "a scalar function's query must give one column");
    return bind_names(defining);
}

static bool define(void *context, struct error *error)
{
    (void)error;
    struct defining *defining = context;
    vector_push(&defining->dialect->routines, defining->routine);
    return parse_body(defining) && (defining->routine->is_registered || register_routine(defining));
}

bool create_function(struct statement *statement, bool replace)
{
    struct defining defining = {statement, statement->session->dialect};
    if (!parse_signature(&defining) || !check_name(&defining, replace))
        return false;
    struct routine *routine = defining.routine;
    routine->is_defined = error_guard(define, &defining, statement->error);
    sqlite3_finalize(defining.query);
    routines_drop_idle(defining.dialect);
    if (routine->is_defined)
        defining.registered->current = routine;
    else if (routine->columns.count && routine->is_registered)
        sqlite3_create_module(statement->session->db, routine->name, NULL, NULL);
    return routine->is_defined;
}
