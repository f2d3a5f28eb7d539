#include "export/perfetto/schedule.h"

#include "event/task_state.h"
#include "export/cut.h"
#include "export/perfetto/frame.h"

enum { FTRACE_BLOCKED_REASON = 18, BLOCKED_PID = WIRE_INT(1), BLOCKED_CALLER = WIRE_INT(2), BLOCKED_IO = WIRE_INT(3) };
enum { PACKET_TASK_STATE = WIRE_LEN(117), TASK_COMM = WIRE_LEN(2), TASK_TID = WIRE_INT(3), TASK_STATE = WIRE_INT(4) };

/* What a reader of the events so far believes of a CPU. */
struct scheduled_cpu {
    uint32_t machine; /* and so the idle thread's utid */
    bool is_known;    /* `run` has begun, and nothing was lost since */
    struct run run;
};

void schedule_init(struct schedule *schedule, struct bundles *bundles)
{
    const struct table *cpus = store_table(bundles->export->store, TABLE_CPU);
    schedule->export = bundles->export;
    schedule->bundles = bundles;
    schedule->cpus = NEW_ARRAY(struct scheduled_cpu, cpus->row_count);
    schedule->first_cpus = NEW_ARRAY(uint32_t, bundles->export->store->tables[TABLE_MACHINE].row_count);
    for (uint32_t ucpu = cpus->row_count; ucpu-- > 0;) {
        schedule->cpus[ucpu].machine = (uint32_t)table_get(cpus, CPU_MACHINE_ID, ucpu);
        schedule->first_cpus[schedule->cpus[ucpu].machine] = ucpu;
    }
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->cpus);
    free(schedule->first_cpus);
    map_free(&schedule->state_numbers);
    map_free(&schedule->symbols);
}

/* As a kernel of this version would log it, or the nearest state that it has. */
static uint32_t kernel_state_number(unsigned state, int64_t version)
{
    if (version >= KERNEL_VERSION(4, 14))
        return (state & 0x1ff) | (state & TASK_DEAD ? TASK_EXIT_DEAD : 0);
    uint32_t preempted = version >= KERNEL_VERSION(4, 8) ? 0x1000 : 0x800;
    return (state & 0x3f) | (state & TASK_DEAD ? 0x40 : 0) | (state & TASK_WAKEKILL ? 0x80 : 0) |
           (state & TASK_WAKING ? 0x100 : 0) | (state & TASK_PARKED ? 0x200 : 0) | (state & TASK_NOLOAD ? 0x400 : 0) |
           (state & TASK_IDLE ? 0x400 | TASK_DISK : 0) | (state == TASK_PREEMPTED ? preempted : 0);
}

static uint32_t state_number(struct schedule *schedule, uint32_t machine, string_id name)
{
    uint32_t number = map_get(&schedule->state_numbers, machine, name);
    if (likely(number != MAP_MISSING))
        return number;
    struct str letters = store_text(schedule->export->store, name);
    unsigned state = task_state_from_letters(letters);
    int64_t version = perfetto_kernel_version(schedule->export->store, machine);
    number = kernel_state_number(state, version);
    char read[16];
    if (name != STRING_NONE &&
        !str_equal(task_state_spell(task_state_from_number(number, version < KERNEL_VERSION(4, 14)), read), letters))
        number |= (state + 1) << EXACT_STATE_SHIFT;
    map_put(&schedule->state_numbers, machine, name, number);
    return number;
}

static struct str thread_name(const struct schedule *schedule, uint32_t utid)
{
    return store_text(schedule->export->store, thread_cell(schedule->export, THREAD_NAME, utid));
}

/* In these events a thread is three fields in a row: its name, id and priority. */
static void put_thread(const struct schedule *schedule, struct proto_writer *writer, uint32_t first, uint32_t utid,
                       int32_t priority)
{
    proto_put_bytes(writer, WIRE_LEN(first), thread_name(schedule, utid));
    proto_put_int(writer, WIRE_INT(first + 1), perfetto_tid(schedule->export, utid));
    proto_put_int(writer, WIRE_INT(first + 2), priority);
}

static void add_full_switch(struct schedule *schedule, const struct run *previous, const struct run *next)
{
    uint32_t state = state_number(schedule, schedule->cpus[next->ucpu].machine, previous->end_state);
    struct proto_writer *writer =
        bundles_begin_event(schedule->bundles, next->ucpu, next->ts,
                            (uint64_t)perfetto_tid(schedule->export, previous->utid), FTRACE_SCHED_SWITCH, true);
    put_thread(schedule, writer, SWITCH_PREV_COMM, previous->utid, previous->priority);
    proto_put_uint(writer, WIRE_INT(SWITCH_PREV_STATE), state);
    put_thread(schedule, writer, SWITCH_NEXT_COMM, next->utid, next->priority);
    bundles_end_event(schedule->bundles);
}

/* From the CPU's run, which ends just then. */
static void add_switch(struct schedule *schedule, const struct scheduled_cpu *cpu, const struct run *next)
{
    if (unlikely(!bundles_fit_compact(schedule->bundles, next->ucpu, SECTION_SWITCHES, next->ts))) {
        add_full_switch(schedule, &cpu->run, next);
        return;
    }
    bundles_add_compact(schedule->bundles, next->ucpu, SECTION_SWITCHES,
                        (struct compact_event){next->ts, next->utid, next->priority,
                                               state_number(schedule, cpu->machine, cpu->run.end_state)});
}

static struct run run_of_nobody(const struct schedule *schedule, uint32_t ucpu, int64_t ts)
{
    return (struct run){ts, -1, ucpu, schedule->cpus[ucpu].machine, STRING_NONE, PRIORITY_OF_NOBODY};
}

void schedule_reach(struct schedule *schedule, uint32_t ucpu, int64_t ts)
{
    struct scheduled_cpu *cpu = &schedule->cpus[ucpu];
    if (likely(!cpu->is_known || cpu->run.dur < 0 || cpu->run.ts + cpu->run.dur >= ts))
        return;
    struct run nobody = run_of_nobody(schedule, ucpu, cpu->run.ts + cpu->run.dur);
    add_switch(schedule, cpu, &nobody);
    cpu->is_known = false;
}

/* Leaves the CPU's run unfinished. */
static void lose_track(struct schedule *schedule, uint32_t ucpu)
{
    if (schedule->cpus[ucpu].is_known)
        bundles_mark_loss(schedule->bundles, ucpu);
    schedule->cpus[ucpu].is_known = false;
}

void schedule_add_run(struct schedule *schedule, const struct run *run, struct leaver leaver)
{
    const struct cut *cut = schedule->export->cut;
    struct scheduled_cpu *cpu = &schedule->cpus[run->ucpu];
    schedule_reach(schedule, run->ucpu, run->ts);
    bool is_kept = cut_keeps_thread(cut, run->utid);
    bool has_leaver = leaver.utid != NO_THREAD && cut_keeps_thread(cut, leaver.utid);
    struct run next = is_kept ? *run : run_of_nobody(schedule, run->ucpu, run->ts);
    if (likely(cpu->is_known && cpu->run.dur >= 0)) {
        if (unlikely(has_leaver))
            schedule_add_state(schedule, run->ts, run->ucpu, leaver);
        add_switch(schedule, cpu, &next);
    } else {
        lose_track(schedule, run->ucpu);
        struct run previous = {.utid = has_leaver ? leaver.utid : cpu->machine,
                               .end_state = has_leaver ? leaver.state : STRING_NONE,
                               .priority = DEFAULT_PRIORITY};
        if (is_kept || has_leaver)
            add_full_switch(schedule, &previous, &next);
    }
    cpu->run = next;
    cpu->is_known = is_kept;
}

static void add_full_waking(struct schedule *schedule, const struct waking *waking)
{
    uint64_t pid = (uint64_t)perfetto_tid(schedule->export, waking->waker);
    struct proto_writer *writer =
        bundles_begin_event(schedule->bundles, waking->ucpu, waking->ts,
                            (uint64_t)(waking->flags + 1) << WAKER_FLAGS_SHIFT | pid, FTRACE_SCHED_WAKING, true);
    put_thread(schedule, writer, WAKING_COMM, waking->utid, waking->priority);
    proto_put_int(writer, WIRE_INT(WAKING_TARGET_CPU), waking->target_cpu);
    bundles_end_event(schedule->bundles);
}

/* A compact waking is by whoever runs on its CPU, and so by an unknown thread where that is not known. */
void schedule_add_waking(struct schedule *schedule, const struct waking *waking)
{
    if (!cut_keeps_thread(schedule->export->cut, waking->utid))
        return;
    const struct scheduled_cpu *cpu = &schedule->cpus[waking->ucpu];
    schedule_reach(schedule, waking->ucpu, waking->ts);
    if (unlikely(waking->waker == NO_THREAD)) {
        if (cpu->run.dur < 0)
            lose_track(schedule, waking->ucpu);
    } else if (!cpu->is_known || cpu->run.utid != waking->waker ||
               !bundles_fit_compact(schedule->bundles, waking->ucpu, SECTION_WAKINGS, waking->ts)) {
        add_full_waking(schedule, waking);
        return;
    }
    bundles_add_compact(
        schedule->bundles, waking->ucpu, SECTION_WAKINGS,
        (struct compact_event){waking->ts, waking->utid, waking->priority, waking->target_cpu, waking->flags});
}

static uint32_t intern_symbol(struct schedule *schedule, uint32_t machine, string_id name)
{
    uint32_t id = map_get(&schedule->symbols, machine, name);
    if (id != MAP_MISSING)
        return id;
    id = (uint32_t)schedule->symbols.count + 1;
    map_put(&schedule->symbols, machine, name, id);

    struct perfetto_export *export = schedule->export;
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    size_t interned = proto_begin(&export->writer, PACKET_INTERNED_DATA);
    size_t symbol = proto_begin(&export->writer, INTERNED_KERNEL_SYMBOL);
    proto_put_uint(&export->writer, INTERNED_STRING_ID, id);
    perfetto_put_text(export, INTERNED_STRING_TEXT, name);
    proto_end(&export->writer, symbol);
    proto_end(&export->writer, interned);
    perfetto_end_packet(export);
    return id;
}

void schedule_add_blocked_reason(struct schedule *schedule, int64_t ts, uint32_t ucpu, uint32_t logger, uint32_t utid,
                                 string_id function, bool waits_for_io)
{
    if (!cut_keeps_thread(schedule->export->cut, utid))
        return;
    schedule_reach(schedule, ucpu, ts);
    uint32_t caller = function == STRING_NONE ? 0 : intern_symbol(schedule, schedule->cpus[ucpu].machine, function);
    struct proto_writer *writer = bundles_begin_event(
        schedule->bundles, ucpu, ts, (uint64_t)perfetto_tid(schedule->export, logger), FTRACE_BLOCKED_REASON, true);
    proto_put_int(writer, BLOCKED_PID, perfetto_tid(schedule->export, utid));
    if (caller)
        proto_put_uint(writer, BLOCKED_CALLER, caller);
    proto_put_uint(writer, BLOCKED_IO, waits_for_io);
    bundles_end_event(schedule->bundles);
}

/* GenericKernelTaskStateEvent has fewer states than Linux. */
static unsigned generic_state(unsigned state)
{
    enum { RUNNABLE = 2, SLEEPING = 4, UNINTERRUPTIBLE = 5, STOPPED = 6 };
    if (state & TASK_DISK)
        return UNINTERRUPTIBLE;
    if (state & (TASK_STOPPED | TASK_TRACED))
        return STOPPED;
    return state & ~TASK_PREEMPTED ? SLEEPING : RUNNABLE;
}

/* Perfetto orders this among kernel events only by time, so it comes a nanosecond before those that follow it. */
static void write_state_for_perfetto(struct schedule *schedule, int64_t ts, uint32_t machine, struct leaver thread)
{
    struct perfetto_export *export = schedule->export;
    perfetto_begin_plain_packet(export, machine, max_i64(ts - 1, 0));
    size_t event = proto_begin(&export->writer, PACKET_TASK_STATE);
    proto_put_bytes(&export->writer, TASK_COMM, thread_name(schedule, thread.utid));
    proto_put_int(&export->writer, TASK_TID, perfetto_tid(export, thread.utid));
    proto_put_uint(&export->writer, TASK_STATE,
                   generic_state(task_state_from_letters(store_text(export->store, thread.state))));
    proto_end(&export->writer, event);
    proto_put_bytes(&export->writer, WIRE_LEN(FIELD_OWN_FRAME), STR("")); /* so that loading passes over it */
    perfetto_end_packet(export);
}

void schedule_add_state(struct schedule *schedule, int64_t ts, uint32_t ucpu, struct leaver thread)
{
    if (!cut_keeps_thread(schedule->export->cut, thread.utid) || store_is_idle(schedule->export->store, thread.utid))
        return;
    schedule_reach(schedule, ucpu, ts);
    write_state_for_perfetto(schedule, ts, schedule->cpus[ucpu].machine, thread);

    int32_t tid = perfetto_tid(schedule->export, thread.utid);
    struct proto_writer *writer = bundles_begin_event(schedule->bundles, ucpu, ts, (uint64_t)tid, FTRACE_GENERIC, true);
    proto_put_bytes(writer, GENERIC_NAME, STR(CARRIED_STATE_EVENT));
    size_t field = proto_begin(writer, GENERIC_FIELD);
    proto_put_bytes(writer, GENERIC_KEY, STR("pid"));
    proto_put_int(writer, GENERIC_INT, tid);
    proto_end(writer, field);
    field = proto_begin(writer, GENERIC_FIELD);
    proto_put_bytes(writer, GENERIC_KEY, STR("state"));
    proto_put_bytes(writer, GENERIC_TEXT, store_text(schedule->export->store, thread.state));
    proto_end(writer, field);
    bundles_end_event(schedule->bundles);
}

void schedule_add_resumption(struct schedule *schedule, int64_t ts, uint32_t ucpu, int64_t resumed_ts)
{
    schedule_reach(schedule, ucpu, ts);
    struct proto_writer *writer = bundles_begin_event(schedule->bundles, ucpu, ts, 0, FTRACE_GENERIC, true);
    proto_put_bytes(writer, GENERIC_NAME, STR(RECORD_RESUMED_EVENT));
    size_t field = proto_begin(writer, GENERIC_FIELD);
    proto_put_bytes(writer, GENERIC_KEY, STR("ago"));
    proto_put_int(writer, GENERIC_INT, ts - resumed_ts);
    proto_end(writer, field);
    bundles_end_event(schedule->bundles);
}
