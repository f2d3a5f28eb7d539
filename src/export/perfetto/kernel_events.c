/*
 * Walks ftrace_event, `sched` and _state_change together. The schedule is written from the last two, with the CPU and
 * other details of the raw event behind each row. All other raw events become generic ones, from which neither
 * Perfetto nor Fenceline derives anything.
 */
#include <stdio.h>

#include "event/kernel_event.h"
#include "export/cut.h"
#include "export/perfetto/cursor.h"
#include "export/perfetto/schedule.h"
#include "store/args.h"
#include "store/tables/state_change.h"

_Static_assert((int)SCHED_COLUMN_COUNT <= CURSOR_COLUMNS && (int)STATE_CHANGE_COLUMN_COUNT <= CURSOR_COLUMNS &&
                   (int)FTRACE_EVENT_COLUMN_COUNT <= CURSOR_COLUMNS,
               "a cursor holds every column");

enum raw_kind { RAW_SWITCH, RAW_WAKING, RAW_BLOCKED, RAW_WAKEUP, RAW_WAKEUP_NEW, RAW_NEW_TASK, RAW_OTHER };

struct walk {
    struct perfetto_export *export;
    struct bundles bundles;
    struct schedule schedule;
    struct arg_reader args;
    struct cursor raw, runs, changes;
    struct leaver leaver; /* at the next run's switch */
    string_id names[RAW_OTHER], counter_names[3];
};

/* What the raw event behind a change adds to it. */
struct origin {
    uint32_t ucpu, utid;
    int64_t flags, pid, priority, target_cpu;
    unsigned found;
};

/* For a change that no raw event is behind. */
static struct origin no_origin(const struct walk *walk, int64_t utid)
{
    uint32_t machine = (uint32_t)thread_cell(walk->export, THREAD_MACHINE_ID, utid);
    return (struct origin){walk->schedule.first_cpus[machine], machine, CELL_NULL, .priority = DEFAULT_PRIORITY};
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
               thread_cell(walk->export, THREAD_MACHINE_ID, cell(&walk->runs, SCHED_UTID)) ==
                   thread_cell(walk->export, THREAD_MACHINE_ID, utid)) {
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
    if (thread_cell(walk->export, THREAD_MACHINE_ID, cell(raw, FTRACE_UTID)) != origin.utid)
        return;
    origin.ucpu = (uint32_t)cell(raw, FTRACE_UCPU);
    origin.utid = (uint32_t)cell(raw, FTRACE_UTID);
    origin.flags = cell(raw, FTRACE_COMMON_FLAGS);
    args_visit(&walk->args, cell(raw, FTRACE_ARG_SET_ID), (struct arg_visitor){note_origin, &origin});
    /* The second is for a trace that is itself an export. */
    if (origin.pid == thread_cell(walk->export, THREAD_TID, utid) ||
        origin.pid == perfetto_tid(walk->export, (uint32_t)utid))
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

static void start_walk(struct walk *walk, struct perfetto_export *export, int64_t from)
{
    static const char *const names[RAW_OTHER] = {
        [RAW_SWITCH] = "sched_switch", [RAW_WAKING] = "sched_waking",         [RAW_BLOCKED] = "sched_blocked_reason",
        [RAW_WAKEUP] = "sched_wakeup", [RAW_WAKEUP_NEW] = "sched_wakeup_new", [RAW_NEW_TASK] = "task_newtask"};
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
    if (walk->runs.row > 0 || walk->changes.row > 0)
        schedule_carry_in(&walk->schedule, from);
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
}

void perfetto_write_kernel_events(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(struct walk), write_events, release);
}
