#include "sql/operators/event_text.h"

#include "event/event_type.h"
#include "event/task_state.h"

struct held_arg {
    struct arg arg;
    bool is_written;
};

/* A line break from the trace would start an event of its own. */
void event_text_append(sqlite3_str *line, struct str text)
{
    if (text.size && text.data[text.size - 1] == '\n')
        text.size--;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        sqlite3_str_appendchar(line, 1, (char)(c == '\n' || c == '\r' || c == '\0' ? ' ' : c));
    }
}

static void append_value(sqlite3_str *line, const struct arg *arg)
{
    if (arg->type == ARG_STRING)
        event_text_append(line, arg->text);
    else if (arg->type == ARG_REAL)
        sqlite3_str_appendf(line, "%!.15g", arg->real);
    else if (arg->type != ARG_NULL)
        sqlite3_str_appendf(line,
                            arg->type == ARG_POINTER ? "0x%llx"
                            : arg->type == ARG_UINT  ? "%llu"
                                                     : "%lld",
                            (long long)arg->integer);
}

static bool hold_arg(void *context, const struct arg *arg)
{
    struct event_text *event = context;
    struct held_arg held = {*arg};
    held.arg.key = arena_copy(&event->texts, arg->key);
    if (arg->type == ARG_STRING)
        held.arg.text = arena_copy(&event->texts, arg->text);
    vector_push(&event->args, held);
    return true;
}

static struct held_arg *find_arg(const struct event_text *event, struct str key)
{
    vector_each(held, &event->args) {
        if (str_equal(held->arg.key, key))
            return held;
    }
    return NULL;
}

/* The end state of the CPU's row in `sched` that ends at `ts`, or empty. */
static struct str state_in_sched(struct store *store, int64_t ts, int64_t ucpu)
{
    const struct table *sched = store_table(store, TABLE_SCHED);
    for (uint32_t row = table_lower_bound(sched, SCHED_TS, ts); row-- > 0;) {
        if (table_get(sched, SCHED_UCPU, row) == ucpu)
            return store_text(store, table_get(sched, SCHED_END_STATE, row));
    }
    return (struct str){0};
}

/* Linux 4.14 gave the higher bits of prev_state new meanings. The reader knew which, so `sched` has those right. */
static void spell_task_state(struct event_text *event, struct store *store, int64_t ts, int64_t ucpu)
{
    enum { FIRST_CHANGED_STATE = 64 };
    struct held_arg *state = find_arg(event, STR("prev_state"));
    if (!state || state->arg.type == ARG_STRING)
        return;
    char letters[16];
    struct str text = (uint64_t)state->arg.integer < FIRST_CHANGED_STATE
                          ? task_state_spell((unsigned)state->arg.integer, letters)
                          : state_in_sched(store, ts, ucpu);
    if (text.size == 0)
        return;
    state->arg.text = arena_copy(&event->texts, text);
    state->arg.type = ARG_STRING;
}

/* A pattern's text up to its next "{name}" or "{name:syntax}". */
struct pattern_part {
    struct str text, name, syntax;
};

static struct pattern_part take_part(struct str *pattern)
{
    struct pattern_part part = {str_split(pattern, '{')};
    part.syntax = str_split(pattern, '}');
    part.name = str_split(&part.syntax, ':');
    return part;
}

/* The argument that fills a part, or NULL. */
static struct held_arg *find_filling(const struct event_text *event, const struct event_type *type,
                                     struct pattern_part part)
{
    int index = event_type_find_field(type, part.name);
    struct held_arg *held = find_arg(event, part.name);
    if (!held && index >= 0 && type->fields[index].other_name)
        held = find_arg(event, str_from(type->fields[index].other_name));
    return held;
}

/* How many arguments the pattern shows; 0 if it needs one that the event lacks, or spells one in its own way. */
static size_t count_shown(const struct event_text *event, const struct event_type *type, struct str pattern)
{
    size_t count = 0;
    for (struct pattern_part part; (part = take_part(&pattern)).name.size; count++) {
        int index = event_type_find_field(type, part.name);
        if (!find_filling(event, type, part) || (index >= 0 && type->fields[index].words) ||
            (part.syntax.size && !str_equal(part.syntax, STR("x"))))
            return 0;
    }
    return count;
}

static void append_pattern(const struct event_text *event, const struct event_type *type, struct str pattern,
                           sqlite3_str *line)
{
    sqlite3_str_appendchar(line, 1, ' ');
    while (pattern.size) {
        struct pattern_part part = take_part(&pattern);
        event_text_append(line, part.text);
        struct held_arg *held = part.name.size ? find_filling(event, type, part) : NULL;
        if (!held)
            break;
        if (part.syntax.size && held->arg.type != ARG_STRING)
            sqlite3_str_appendf(line, "%llx", (long long)held->arg.integer);
        else
            append_value(line, &held->arg);
        held->is_written = true;
    }
}

/* Takes the first of the patterns that show most. */
static void append_declared(const struct event_text *event, const struct store *store, struct str name,
                            sqlite3_str *line)
{
    const struct event_type *best_type = NULL;
    struct str best = {0};
    size_t most = 0;
    vector_each(type, &store->event_types) {
        if (!(*type)->patterns || !str_equal(name, str_from((*type)->name)))
            continue;
        for (const char *const *pattern = (*type)->patterns; *pattern; pattern++) {
            size_t shown = count_shown(event, *type, str_from(*pattern));
            if (shown > most) {
                most = shown;
                best = str_from(*pattern);
                best_type = *type;
            }
        }
    }
    if (best_type)
        append_pattern(event, best_type, best, line);
}

void event_text_write(struct event_text *event, struct sql_session *session, uint32_t row, sqlite3_str *line)
{
    const struct table *events = store_table(session->store, TABLE_FTRACE_EVENT);
    struct str name = store_text(session->store, table_get(events, FTRACE_NAME, row));
    int64_t set = table_get(events, FTRACE_ARG_SET_ID, row);
    if (set != CELL_NULL)
        args_visit(&session->args.reader, set, (struct arg_visitor){hold_arg, event});
    bool is_marker = str_equal(name, STR("print"));
    sqlite3_str_appendchar(line, 1, ' ');
    event_text_append(line, is_marker ? STR("tracing_mark_write") : name);
    sqlite3_str_appendchar(line, 1, ':');

    /* A marker is its message, and an event that was text of no known form is that text. */
    const struct held_arg *whole = find_arg(event, is_marker ? STR("buf") : STR("text"));
    if (whole && (is_marker || whole == event->args.items)) {
        sqlite3_str_appendchar(line, 1, ' ');
        append_value(line, &whole->arg);
        return;
    }
    if (str_equal(name, STR("sched_switch")))
        spell_task_state(event, session->store, table_get(events, FTRACE_TS, row), table_get(events, FTRACE_UCPU, row));
    append_declared(event, session->store, name, line);
    vector_each(held, &event->args) {
        if (held->is_written)
            continue;
        sqlite3_str_appendchar(line, 1, ' ');
        event_text_append(line, held->arg.key);
        sqlite3_str_appendchar(line, 1, '=');
        append_value(line, &held->arg);
    }
}

void event_text_free(struct event_text *event)
{
    vector_free(&event->args);
    arena_free(&event->texts);
}
