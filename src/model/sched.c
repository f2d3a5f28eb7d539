/* The scheduler's events: who ran where, and what thread_state will need besides. */
#include "event/own_events.h"
#include "event/task_state.h"
#include "model/cpu_models.h"
#include "model/sched_cycles.h"
#include "model/sched_seams.h"
#include "model/thread_state.h"
#include "model/threads.h"

struct sched_cpu {
    enum { CPU_UNSEEN, CPU_KNOWN, CPU_AFTER_GAP } knowledge;
    uint32_t row; /* the open one in `sched`, or NO_ID */
    int64_t since;
    int64_t tid, previous_tid;
    uint32_t file;
};

struct sched {
    struct machine *machine;
    struct threads *threads;
    struct table *table;
    VECTOR(struct sched_cpu) cpus;
    bool logs_waking;
    VECTOR(string_id) state_names;
    struct sched_seams seams;
};

static ALWAYS_INLINE string_id state_name(struct sched *sched, unsigned state)
{
    string_id *name = vector_at(&sched->state_names, state % TASK_STATE_LIMIT);
    if (unlikely(*name == STRING_NONE)) {
        char letters[16];
        *name = string_pool_intern(sched->machine->store->strings, task_state_spell(state, letters));
    }
    return *name;
}

/*
 * The thread that is woken or switched to. Without the events for births and deaths, the only sign that a tid is in
 * use again is a dead thread that comes back under another name. Under its own, it may just have napped while dying.
 */
static ALWAYS_INLINE uint32_t living_thread(struct threads *threads, int64_t tid, string_id name)
{
    uint32_t utid = threads_get(threads, tid);
    struct thread *thread = &threads->threads.items[utid];
    if (unlikely(thread->is_dead)) {
        thread->is_dead = false;
        if (name != STRING_NONE && name != thread->name && thread->name_rank == NAME_LOGGED) {
            threads_end(threads, tid, thread->exit_ts);
            utid = threads_start(threads, tid, CELL_NULL);
        } else {
            thread->exit_ts = CELL_NULL;
        }
    }
    threads_name(threads, utid, name, NAME_LOGGED);
    return utid;
}

enum { PREV_COMM, PREV_PID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO };
static const struct event_field switch_fields[] = {
    {"prev_comm", FIELD_NAME, 1},        {"prev_pid", FIELD_INT, 2},   {"prev_prio", FIELD_INT, 3},
    {"prev_state", FIELD_TASK_STATE, 4}, {"next_comm", FIELD_NAME, 5}, {"next_pid", FIELD_INT, 6},
    {"next_prio", FIELD_INT, 7},
};
static const struct event_type sched_switch = {
    "sched", "sched_switch", 4, EVENT_FIELDS(switch_fields),
    EVENT_PATTERNS(
        "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state} ==> "
        "next_comm={next_comm} next_pid={next_pid} next_prio={next_prio}",
        "{prev_comm}:{prev_pid} [{prev_prio}] {prev_state:plugin} ==> {next_comm}:{next_pid} [{next_prio}]")};

static ALWAYS_INLINE void switch_out(struct sched *sched, struct sched_cpu *cpu, int64_t tid,
                                     const struct kernel_event *event)
{
    unsigned state = (unsigned)event_int(event, PREV_STATE);
    uint32_t utid = threads_get(sched->threads, tid);
    threads_name(sched->threads, utid, event_name(event, PREV_COMM), NAME_LOGGED);
    if (unlikely(state & (TASK_EXIT_DEAD | TASK_ZOMBIE | TASK_DEAD)) && utid != threads_idle(sched->threads)) {
        sched->threads->threads.items[utid].is_dead = true;
        sched->threads->threads.items[utid].exit_ts = event->ts;
    }

    if (likely(cpu->row != NO_ID && cpu->tid == tid)) {
        table_set(sched->table, SCHED_DUR, cpu->row, event->ts - cpu->since);
        table_set(sched->table, SCHED_END_STATE, cpu->row, state_name(sched, state));
        if (unlikely(cpu->file != sched->machine->file))
            sched_seams_note_handover(&sched->seams, sched->machine->store, cpu->row, event_has(event, PREV_PID));
        return;
    }
    if (cpu->row != NO_ID && cpu->file == sched->machine->file)
        problems_add(sched->machine->problems, PROBLEM_SWITCH_MISMATCHED, 1, event->ts);
    thread_state_note(sched->machine->store, event->ts, CHANGE_LEFT_CPU, utid, state_name(sched, state), CELL_NULL);
}

static void on_switch(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    struct sched_cpu *cpu = vector_at(&sched->cpus, event->cpu);
    sched_seams_note_event(&sched->seams, sched->machine, event->ts);
    bool names_previous = event->tid != TID_RUNNING || event_has(event, PREV_PID);
    int64_t previous_tid = names_previous ? event_int(event, PREV_PID) : cpu->tid, tid = event_int(event, NEXT_PID);
    if (unlikely(cpu->knowledge != CPU_KNOWN)) {
        cpu->row = NO_ID;
    } else if (unlikely(tid == cpu->tid && previous_tid == cpu->previous_tid) && tid != previous_tid &&
               event->ts - cpu->since < NS_PER_SECOND / 10000) {
        /* Two buffers that record one event stamp it moments apart. */
        problems_add(sched->machine->problems, PROBLEM_SWITCH_REPEATED, 1, event->ts);
        return;
    }

    if (unlikely(tid == TID_NOBODY)) {
        switch_out(sched, cpu, previous_tid, event);
        *cpu = (struct sched_cpu){CPU_AFTER_GAP, NO_ID};
        sched->machine->cpus.items[event->cpu].running_utid = threads_idle(sched->threads);
        return;
    }

    uint32_t utid = living_thread(sched->threads, tid, event_name(event, NEXT_COMM));
    sched->machine->cpus.items[event->cpu].running_utid = utid;
    if (likely(names_previous || cpu->knowledge == CPU_KNOWN))
        switch_out(sched, cpu, previous_tid, event);

    /* Perfetto starts no row here either, and its users compare totals. */
    bool skipped = !names_previous && cpu->knowledge == CPU_UNSEEN;
    *cpu = (struct sched_cpu){CPU_KNOWN, NO_ID, event->ts, tid, previous_tid, sched->machine->file};
    if (unlikely(skipped)) {
        problems_add(sched->machine->problems, PROBLEM_FIRST_SWITCH_SKIPPED, 1, event->ts);
        return;
    }
    struct row row = table_append(sched->table);
    row_set(row, SCHED_TS, event->ts);
    row_set(row, SCHED_DUR, -1);
    row_set(row, SCHED_CPU, event->cpu);
    row_set(row, SCHED_UTID, utid);
    row_set(row, SCHED_PRIORITY, event_int(event, NEXT_PRIO));
    cpu->row = row.id;
}

/* Even if the same thread runs after the gap, others may have run in it. */
static void on_lost(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    struct sched_cpu *cpu = vector_at(&sched->cpus, event->cpu);
    if (cpu->knowledge == CPU_KNOWN) {
        cpu->knowledge = CPU_AFTER_GAP;
        sched->machine->cpus.items[event->cpu].running_utid = threads_idle(sched->threads);
    }
}

enum { WAKE_COMM, WAKE_PID };
static const struct event_field wake_fields[] = {{"comm", FIELD_NAME, 1},
                                                 {"pid", FIELD_INT, 2},
                                                 {"prio", FIELD_INT, 3},
                                                 {"success", FIELD_INT, 4},
                                                 {"target_cpu", FIELD_INT, 5}};
static const char *const wake_patterns[] = {
    "comm={comm} pid={pid} prio={prio} target_cpu={target_cpu}",
    "comm={comm} pid={pid} prio={prio} success={success} target_cpu={target_cpu}",
    "{comm}:{pid} [{prio}] CPU:{target_cpu}",
    "{comm}:{pid} [{prio}] success={success} CPU:{target_cpu}",
    "{comm}:{pid} [{prio}]<CANT FIND FIELD success> CPU:{target_cpu}",
    NULL,
};
static const struct event_type sched_waking = {"sched", "sched_waking", 20, EVENT_FIELDS(wake_fields), wake_patterns};
static const struct event_type sched_wakeup = {"sched", "sched_wakeup", 17, EVENT_FIELDS(wake_fields), wake_patterns};
static const struct event_type sched_wakeup_new = {"sched", "sched_wakeup_new", 114, EVENT_FIELDS(wake_fields),
                                                   wake_patterns};

static void on_woken(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    sched_seams_note_event(&sched->seams, sched->machine, event->ts);
    uint32_t utid = living_thread(sched->threads, event_int(event, WAKE_PID), event_name(event, WAKE_COMM));
    bool knows_waker = event->tid != TID_RUNNING || vector_at(&sched->cpus, event->cpu)->knowledge == CPU_KNOWN;
    int64_t in_irq = event->flags == FLAGS_UNKNOWN ? CELL_NULL : (event->flags & (FLAG_HARDIRQ | FLAG_SOFTIRQ)) != 0;
    thread_state_note(sched->machine->store, event->ts, CHANGE_WOKEN, utid, knows_waker ? event->utid : CELL_NULL,
                      in_irq);
}

static void on_waking(void *model, const struct kernel_event *event)
{
    ((struct sched *)model)->logs_waking = true;
    on_woken(model, event);
}

/* This may be logged on the woken thread's CPU, far from its waker, so it counts only where sched_waking is missing. */
static void on_wakeup(void *model, const struct kernel_event *event)
{
    if (!((struct sched *)model)->logs_waking)
        on_woken(model, event);
}

enum { BLOCKED_PID, BLOCKED_CALLER, BLOCKED_IO_WAIT };
static const struct event_field blocked_fields[] = {
    {"pid", FIELD_INT, 1}, {"caller", FIELD_SYMBOL, 2}, {"io_wait", FIELD_INT, 3}};
static const struct event_type sched_blocked_reason = {"sched", "sched_blocked_reason", 18,
                                                       EVENT_FIELDS(blocked_fields),
                                                       EVENT_PATTERNS("pid={pid} iowait={io_wait} caller={caller}")};

static void on_blocked_reason(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    uint32_t utid = threads_find(sched->threads, event_int(event, BLOCKED_PID));
    if (utid != NO_ID)
        thread_state_note(sched->machine->store, event->ts, CHANGE_BLOCKED_REASON, utid,
                          event_name(event, BLOCKED_CALLER), event_int(event, BLOCKED_IO_WAIT) != 0);
}

/* Our own export gives each thread its state with this, where a cut begins. */
enum { CARRIED_PID, CARRIED_STATE };
static const struct event_field carried_fields[] = {{"pid", FIELD_INT}, {"state", FIELD_NAME}};
static const struct event_type carried_state = {"fenceline", CARRIED_STATE_EVENT, 0, EVENT_FIELDS(carried_fields),
                                                EVENT_PATTERNS("pid={pid} state={state}")};

static void on_carried_state(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    unsigned state = task_state_from_letters(store_text(sched->machine->store, event_name(event, CARRIED_STATE)));
    thread_state_note(sched->machine->store, event->ts, CHANGE_LEFT_CPU,
                      threads_get(sched->threads, event_int(event, CARRIED_PID)), state_name(sched, state), CELL_NULL);
}

/* And this where its files had a gap. */
static const struct event_field resumed_fields[] = {{"ago", FIELD_INT}};
static const struct event_type record_resumed = {"fenceline", RECORD_RESUMED_EVENT, 0, EVENT_FIELDS(resumed_fields),
                                                 EVENT_PATTERNS("ago={ago}")};

static void on_record_resumed(void *model, const struct kernel_event *event)
{
    struct sched *sched = model;
    int64_t ago = event_int(event, 0);
    if (ago >= 0 && ago <= TS_MAX)
        thread_state_note(sched->machine->store, event->ts, CHANGE_RECORD_RESUMED, threads_idle(sched->threads),
                          event->ts - ago, CELL_NULL);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&sched_switch, on_switch},
        {&sched_waking, on_waking},
        {&sched_wakeup, on_wakeup},
        {&sched_wakeup_new, on_woken},
        {&notice_lost, on_lost},
        {&sched_blocked_reason, on_blocked_reason},
        {&carried_state, on_carried_state},
        {&record_resumed, on_record_resumed},
    };
    struct sched *sched = model;
    sched->machine = machine;
    sched->threads = machine->threads;
    sched->table = &machine->store->tables[TABLE_SCHED];
    sched->table->final_columns = ~(1U << SCHED_DUR | 1U << SCHED_END_STATE);
    machine->store->tables[TABLE_STATE_CHANGE].final_columns = UINT32_MAX;
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
    store_derive_later(machine->store, TABLE_THREAD_STATE, thread_state_derive);
    store_derive_later(machine->store, TABLE_SCHED_CYCLES, sched_cycles_derive);

    /* Interned together, the usual states get neighbouring ids, which pack into few bits. */
    for (unsigned state = 0; state <= TASK_DEAD; state = state ? state * 2 : 1)
        state_name(sched, state);
}

static void finish(void *model)
{
    struct sched *sched = model;
    sched_seams_finish(&sched->seams, sched->machine->store);
}

static void release(void *model)
{
    struct sched *sched = model;
    vector_free(&sched->cpus);
    vector_free(&sched->state_names);
    sched_seams_free(&sched->seams);
}

const struct model_type sched_model = {sizeof(struct sched), start, finish, release, .counts_once = true};
