/*
 * Walks ftrace_event, `sched` and _state_change together. The schedule is written from the last two, with the CPU and
 * other details of the raw event behind each row. All other raw events become generic ones, from which neither
 * Perfetto nor Fenceline derives anything.
 */
#include <stdio.h>

#include "event/kernel_event.h"
#include "event/task_state.h"
#include "export/cut.h"
#include "export/perfetto/schedule.h"
#include "model/thread_state.h"
#include "store/args.h"

enum { CURSOR_COLUMNS = 8 };
_Static_assert((int)SCHED_COLUMN_COUNT <= CURSOR_COLUMNS && (int)STATE_CHANGE_COLUMN_COUNT <= CURSOR_COLUMNS &&
                   (int)FTRACE_EVENT_COLUMN_COUNT <= CURSOR_COLUMNS,
               "");

/* The rows of a table that lie in the cut, read a block at a time. */
struct cursor {
    const struct table *table;
    uint32_t row, end;
    int64_t cells[CURSOR_COLUMNS][BLOCK_ROWS];
};

static void cursor_load(struct cursor *cursor)
{
    for (unsigned column = 0; column < cursor->table->column_count; column++)
        table_read(cursor->table, column, cursor->row / BLOCK_ROWS * BLOCK_ROWS, BLOCK_ROWS, cursor->cells[column]);
}

static void cursor_init(struct cursor *cursor, const struct table *table, unsigned ts_column, int64_t from, int64_t to)
{
    cursor->table = table;
    cursor->row = table_lower_bound(table, ts_column, from);
    cursor->end = table_lower_bound(table, ts_column, time_after(to, 1));
    cursor_load(cursor);
}

static ALWAYS_INLINE bool cursor_has_row(const struct cursor *cursor)
{
    return cursor->row < cursor->end;
}

static ALWAYS_INLINE int64_t cell(const struct cursor *cursor, unsigned column)
{
    return cursor->cells[column][cursor->row % BLOCK_ROWS];
}

static ALWAYS_INLINE void cursor_advance(struct cursor *cursor)
{
    if (unlikely(++cursor->row % BLOCK_ROWS == 0))
        cursor_load(cursor);
}

enum raw_kind { RAW_SWITCH, RAW_WAKING, RAW_BLOCKED, RAW_WAKEUP, RAW_WAKEUP_NEW, RAW_NEW_TASK, RAW_OTHER };

struct walk {
    struct perfetto_export *export;
    struct bundles bundles;
    struct schedule schedule;
    struct arg_reader args;
    struct cursor raw, runs, changes;
    struct leaver leaver; /* at the next run's switch */
    string_id names[RAW_OTHER], counter_names[3];
    uint32_t *first_cpus; /* by machine */
    uint32_t *last_rows;  /* by CPU or by thread, while the state at the cut's start is found */
};

/* What the raw event behind a change adds to it. */
struct origin {
    uint32_t ucpu, utid;
    int64_t flags, pid, priority, target_cpu;
    unsigned found;
};

static int64_t thread_cell(const struct walk *walk, unsigned column, int64_t utid)
{
    return table_get(&walk->export->store->tables[TABLE_THREAD], column, (uint32_t)utid);
}

/* For a change that no raw event is behind. */
static struct origin no_origin(const struct walk *walk, int64_t utid)
{
    uint32_t machine = (uint32_t)thread_cell(walk, THREAD_MACHINE_ID, utid);
    return (struct origin){walk->first_cpus[machine], machine, CELL_NULL, .priority = 120};
}

static ALWAYS_INLINE bool change_is_next(const struct walk *walk)
{
    return cursor_has_row(&walk->changes) &&
           (!cursor_has_row(&walk->runs) || cell(&walk->changes, CHANGE_SCHED_ROWS) <= walk->runs.row);
}

static int32_t waking_flags(int64_t in_interrupt, int64_t logged)
{
    if (in_interrupt == CELL_NULL)
        return FLAGS_UNKNOWN;
    if (logged != CELL_NULL && ((logged & (FLAG_HARDIRQ | FLAG_SOFTIRQ)) != 0) == in_interrupt)
        return (int32_t)(logged & 0xff);
    return in_interrupt ? FLAG_HARDIRQ : 0;
}

static void skip_empty_changes(struct cursor *changes)
{
    while (cursor_has_row(changes) && unlikely(cell(changes, CHANGE_KIND) == CHANGE_NONE))
        cursor_advance(changes);
}

static void take_change(struct walk *walk, const struct origin *origin)
{
    struct cursor *changes = &walk->changes;
    int64_t ts = cell(changes, CHANGE_TS), kind = cell(changes, CHANGE_KIND);
    int64_t value = cell(changes, CHANGE_VALUE), flag = cell(changes, CHANGE_FLAG);
    uint32_t utid = (uint32_t)cell(changes, CHANGE_UTID);
    cursor_advance(changes);
    skip_empty_changes(changes);
    if (kind == CHANGE_RECORD_RESUMED) {
        schedule_add_resumption(&walk->schedule, ts, origin->ucpu, value);
    } else if (kind == CHANGE_WOKEN) {
        schedule_add_waking(&walk->schedule,
                            &(struct waking){ts, origin->ucpu, utid, value == CELL_NULL ? NO_THREAD : (uint32_t)value,
                                             waking_flags(flag, origin->flags), (int32_t)origin->priority,
                                             (int32_t)origin->target_cpu});
    } else if (kind == CHANGE_BLOCKED_REASON) {
        schedule_add_blocked_reason(&walk->schedule, ts, origin->ucpu, origin->utid, utid, cell_string(value), flag);
    } else if (!change_is_next(walk) && cursor_has_row(&walk->runs) && cell(&walk->runs, SCHED_TS) == ts &&
               thread_cell(walk, THREAD_MACHINE_ID, cell(&walk->runs, SCHED_UTID)) ==
                   thread_cell(walk, THREAD_MACHINE_ID, utid)) {
        walk->leaver = (struct leaver){utid, cell_string(value)};
    } else {
        schedule_add_state(&walk->schedule, ts, origin->ucpu, (struct leaver){utid, cell_string(value)});
    }
}

static void take_lone_change(struct walk *walk)
{
    struct origin origin = no_origin(walk, cell(&walk->changes, CHANGE_UTID));
    take_change(walk, &origin);
}

static void take_run(struct walk *walk)
{
    struct cursor *runs = &walk->runs;
    struct run run = {cell(runs, SCHED_TS),
                      cell(runs, SCHED_DUR),
                      (uint32_t)cell(runs, SCHED_UCPU),
                      (uint32_t)cell(runs, SCHED_UTID),
                      cell_string(cell(runs, SCHED_END_STATE)),
                      (int32_t)cell(runs, SCHED_PRIORITY)};
    cursor_advance(runs);
    schedule_add_run(&walk->schedule, &run, walk->leaver);
    walk->leaver.utid = NO_THREAD;
}

/* Takes the rows that no raw event was found for. */
static ALWAYS_INLINE void take_rows_before(struct walk *walk, int64_t ts)
{
    for (;;) {
        if (change_is_next(walk)) {
            if (likely(cell(&walk->changes, CHANGE_TS) >= ts))
                return;
            take_lone_change(walk);
        } else {
            if (likely(!cursor_has_row(&walk->runs) || cell(&walk->runs, SCHED_TS) >= ts))
                return;
            take_run(walk);
        }
    }
}

static void match_switch(struct walk *walk)
{
    if (!cursor_has_row(&walk->runs) || cell(&walk->runs, SCHED_TS) != cell(&walk->raw, FTRACE_TS) ||
        cell(&walk->runs, SCHED_UCPU) != cell(&walk->raw, FTRACE_UCPU))
        return;
    while (unlikely(change_is_next(walk)))
        take_lone_change(walk);
    take_run(walk);
}

static bool note_origin(void *context, const struct arg *arg)
{
    struct origin *origin = context;
    int64_t *field = str_equal(arg->key, STR("pid"))          ? &origin->pid
                     : str_equal(arg->key, STR("prio"))       ? &origin->priority
                     : str_equal(arg->key, STR("target_cpu")) ? &origin->target_cpu
                                                              : NULL;
    if (field && (arg->type == ARG_INT || arg->type == ARG_UINT)) {
        *field = arg->integer;
        origin->found++;
    }
    return origin->found < 3;
}

static void match_change(struct walk *walk, enum state_change kind)
{
    const struct cursor *raw = &walk->raw, *changes = &walk->changes;
    if (change_is_next(walk) && unlikely(cell(changes, CHANGE_KIND) == CHANGE_RECORD_RESUMED) &&
        cell(changes, CHANGE_TS) == cell(raw, FTRACE_TS))
        take_lone_change(walk);
    if (!change_is_next(walk) || cell(changes, CHANGE_TS) != cell(raw, FTRACE_TS) || cell(changes, CHANGE_KIND) != kind)
        return;
    int64_t utid = cell(changes, CHANGE_UTID);
    struct origin origin = no_origin(walk, utid);
    if (thread_cell(walk, THREAD_MACHINE_ID, cell(raw, FTRACE_UTID)) != origin.utid)
        return;
    origin.ucpu = (uint32_t)cell(raw, FTRACE_UCPU);
    origin.utid = (uint32_t)cell(raw, FTRACE_UTID);
    origin.flags = cell(raw, FTRACE_COMMON_FLAGS);
    args_visit(&walk->args, cell(raw, FTRACE_ARG_SET_ID), (struct arg_visitor){note_origin, &origin});
    /* The second is for a trace that is itself an export. */
    if (origin.pid == thread_cell(walk, THREAD_TID, utid) || origin.pid == perfetto_tid(walk->export, (uint32_t)utid))
        take_change(walk, &origin);
}

static bool put_generic_field(void *context, const struct arg *arg)
{
    struct proto_writer *writer = context;
    size_t field = proto_begin(writer, GENERIC_FIELD);
    proto_put_bytes(writer, GENERIC_KEY, arg->key);
    if (arg->type == ARG_STRING) {
        proto_put_bytes(writer, GENERIC_TEXT, arg->text);
    } else if (arg->type == ARG_REAL) {
        char text[32];
        snprintf(text, sizeof(text), "%.15g", arg->real);
        proto_put_bytes(writer, GENERIC_TEXT, str_from(text));
    } else if (arg->type != ARG_NULL) {
        proto_put_int(writer, arg->type == ARG_UINT || arg->type == ARG_POINTER ? GENERIC_UINT : GENERIC_INT,
                      arg->integer);
    }
    proto_end(writer, field);
    return true;
}

/* These are written from their counters, as the kernel's own events. */
static bool is_written_as_counter(const struct walk *walk, int64_t name)
{
    return name == walk->counter_names[0] || name == walk->counter_names[1] || name == walk->counter_names[2];
}

static void add_generic(struct walk *walk)
{
    const struct cursor *raw = &walk->raw;
    uint32_t ucpu = (uint32_t)cell(raw, FTRACE_UCPU), utid = (uint32_t)cell(raw, FTRACE_UTID);
    if (!cut_keeps_thread(walk->export->cut, utid))
        return;
    schedule_reach(&walk->schedule, ucpu, cell(raw, FTRACE_TS));
    if (is_written_as_counter(walk, cell(raw, FTRACE_NAME)))
        return;
    struct proto_writer *writer = bundles_begin_event(
        &walk->bundles, ucpu, cell(raw, FTRACE_TS), (uint64_t)perfetto_tid(walk->export, utid), FTRACE_GENERIC, false);
    proto_put_bytes(writer, GENERIC_NAME, store_text(walk->export->store, cell(raw, FTRACE_NAME)));
    args_visit(&walk->args, cell(raw, FTRACE_ARG_SET_ID), (struct arg_visitor){put_generic_field, writer});
    bundles_end_event(&walk->bundles);
}

/*
 * A raw event of the first three kinds that made no row is left out. Perfetto prints all events of one name by the
 * layout of the first, which a generic one would spoil.
 */
static void take_raw_event(struct walk *walk)
{
    take_rows_before(walk, cell(&walk->raw, FTRACE_TS));
    enum raw_kind kind = RAW_SWITCH;
    while (kind < RAW_OTHER && walk->names[kind] != cell(&walk->raw, FTRACE_NAME))
        kind++;
    if (kind == RAW_SWITCH)
        match_switch(walk);
    else if (kind != RAW_OTHER)
        match_change(walk, kind == RAW_BLOCKED ? CHANGE_BLOCKED_REASON : CHANGE_WOKEN);
    if (kind > RAW_BLOCKED)
        add_generic(walk);
}

/* Sets last_rows, for each of `count` values of a column, to 1 + the last row before `end` that has it, or 0. */
static void find_last_rows(struct walk *walk, const struct table *table, unsigned column, uint32_t count, uint32_t end)
{
    walk->last_rows = memory_resize(walk->last_rows, max_u64(count, 1), sizeof(uint32_t));
    memset(walk->last_rows, 0, count * sizeof(uint32_t));
    int64_t cells[BLOCK_ROWS];
    for (uint32_t first = 0; first < end; first += BLOCK_ROWS) {
        size_t read = table_read(table, column, first, min_u64(BLOCK_ROWS, end - first), cells);
        for (uint32_t i = 0; i < read; i++)
            walk->last_rows[cells[i]] = first + i + 1;
    }
}

/* Whether a row of `sched` or of thread_state that began before the cut lasts into it. */
static bool reaches_cut(const struct walk *walk, int64_t ts, int64_t dur, int64_t machine)
{
    const struct cut *cut = walk->export->cut;
    if (dur >= 0)
        return cut_keeps_span(cut, ts, dur);
    const struct table *files = store_table(walk->export->store, TABLE_TRACE_FILE);
    for (uint32_t file = 0; file < files->row_count; file++) {
        if (table_get(files, FILE_MACHINE_ID, file) == machine && table_get(files, FILE_START_TS, file) < cut->from &&
            table_get(files, FILE_END_TS, file) >= cut->from)
            return true;
    }
    return false;
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Those that are under way at the cut's start are kept whole. */
static void carry_runs(struct walk *walk, int64_t from)
{
    const struct table *sched = walk->runs.table;
    uint32_t cpu_count = store_table(walk->export->store, TABLE_CPU)->row_count;
    find_last_rows(walk, sched, SCHED_UCPU, cpu_count, walk->runs.row);
    qsort(walk->last_rows, cpu_count, sizeof(uint32_t), compare_rows);
    for (uint32_t i = 0; i < cpu_count; i++) {
        if (!walk->last_rows[i])
            continue;
        uint32_t row = walk->last_rows[i] - 1;
        struct run run = {table_get(sched, SCHED_TS, row),
                          table_get(sched, SCHED_DUR, row),
                          (uint32_t)table_get(sched, SCHED_UCPU, row),
                          (uint32_t)table_get(sched, SCHED_UTID, row),
                          cell_string(table_get(sched, SCHED_END_STATE, row)),
                          (int32_t)table_get(sched, SCHED_PRIORITY, row)};
        /* One that ends just then is left out, but its thread's state still has to begin. */
        if (run.dur >= 0 && run.ts + run.dur == from)
            schedule_add_state(&walk->schedule, from, run.ucpu, (struct leaver){run.utid, run.end_state});
        else if (run.ts >= 0 && reaches_cut(walk, run.ts, run.dur, thread_cell(walk, THREAD_MACHINE_ID, run.utid)))
            schedule_add_run(&walk->schedule, &run, walk->leaver);
    }
}

/* Most threads sleep for long, so their states begin with the cut, lest it open in a viewer as wide as the trace. */
static void carry_states(struct walk *walk, int64_t from)
{
    struct store *store = walk->export->store;
    const struct table *states = store_table(store, TABLE_THREAD_STATE);
    uint32_t thread_count = store->tables[TABLE_THREAD].row_count;
    find_last_rows(walk, states, STATE_UTID, thread_count, table_lower_bound(states, STATE_TS, from));
    for (uint32_t utid = 0; utid < thread_count; utid++) {
        if (!walk->last_rows[utid])
            continue;
        uint32_t row = walk->last_rows[utid] - 1;
        struct origin origin = no_origin(walk, utid);
        string_id state = cell_string(table_get(states, STATE_STATE, row));
        if (table_get(states, STATE_CPU, row) != CELL_NULL ||
            task_state_from_letters(store_text(store, state)) & (TASK_EXIT_DEAD | TASK_ZOMBIE | TASK_DEAD) ||
            !reaches_cut(walk, table_get(states, STATE_TS, row), table_get(states, STATE_DUR, row), origin.utid))
            continue;
        schedule_add_state(&walk->schedule, from, origin.ucpu, (struct leaver){utid, state});
        if (table_get(states, STATE_IO_WAIT, row) != CELL_NULL)
            schedule_add_blocked_reason(&walk->schedule, from, origin.ucpu, origin.utid, utid,
                                        cell_string(table_get(states, STATE_BLOCKED_FUNCTION, row)),
                                        table_get(states, STATE_IO_WAIT, row));
    }
}

static void start_walk(struct walk *walk, struct perfetto_export *export, int64_t from)
{
    static const char *const names[RAW_OTHER] = {"sched_switch", "sched_waking",     "sched_blocked_reason",
                                                 "sched_wakeup", "sched_wakeup_new", "task_newtask"};
    struct store *store = export->store;
    walk->export = export;
    walk->args.store = store;
    walk->leaver.utid = NO_THREAD;
    bundles_init(&walk->bundles, export);
    schedule_init(&walk->schedule, &walk->bundles);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        walk->names[i] = store_intern(store, names[i]);
    static const char *const counter_names[] = {"cpu_frequency", "cpu_idle", "gpu_frequency"};
    for (size_t i = 0; i < COUNT_OF(counter_names); i++)
        walk->counter_names[i] = store_intern(store, counter_names[i]);
    const struct table *cpus = store_table(store, TABLE_CPU);
    walk->first_cpus = NEW_ARRAY(uint32_t, store->tables[TABLE_MACHINE].row_count);
    for (uint32_t ucpu = cpus->row_count; ucpu-- > 0;)
        walk->first_cpus[table_get(cpus, CPU_MACHINE_ID, ucpu)] = ucpu;
    cursor_init(&walk->raw, store_table(store, TABLE_FTRACE_EVENT), FTRACE_TS, from, export->cut->to);
    cursor_init(&walk->runs, store_table(store, TABLE_SCHED), SCHED_TS, from, export->cut->to);
    cursor_init(&walk->changes, store_table(store, TABLE_STATE_CHANGE), CHANGE_TS, from, export->cut->to);
    skip_empty_changes(&walk->changes);
}

static void write_events(struct perfetto_export *export, void *state)
{
    struct walk *walk = state;
    int64_t from = max_i64(export->cut->from, 0);
    start_walk(walk, export, from);
    if (walk->runs.row > 0 || walk->changes.row > 0) {
        carry_runs(walk, from);
        carry_states(walk, from);
    }
    for (; cursor_has_row(&walk->raw); cursor_advance(&walk->raw))
        take_raw_event(walk);
    take_rows_before(walk, INT64_MAX);
    for (uint32_t ucpu = 0; ucpu < store_table(export->store, TABLE_CPU)->row_count; ucpu++)
        schedule_reach(&walk->schedule, ucpu, INT64_MAX);
    bundles_flush(&walk->bundles);
}

static void release(void *state)
{
    struct walk *walk = state;
    bundles_free(&walk->bundles);
    schedule_free(&walk->schedule);
    arg_reader_free(&walk->args);
    free(walk->first_cpus);
    free(walk->last_rows);
}

void perfetto_write_kernel_events(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(struct walk), write_events, release);
}
