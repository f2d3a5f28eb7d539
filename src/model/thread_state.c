#include "model/thread_state.h"

#include "base/cleanup.h"
#include "model/threads.h"

struct thread_now {
    enum { UNKNOWN, RUNNING, RUNNABLE, BLOCKED } activity;
    bool end_is_lost;
    uint32_t row, blocked_row; /* the latter since it last ran, or NO_ID */
    int64_t since;
};

struct cpu_now {
    uint32_t utid;
    string_id end_state; /* STRING_NONE if the next switch on the CPU does not show this thread leaving */
};

struct replay {
    const struct store *store;
    struct table *states;
    string_id running, runnable;
    struct thread_now *threads;
    struct cpu_now *cpus;
    int64_t *resumed_ts, last_resumed_ts; /* by machine, and the latest of all */
    int64_t *durations; /* by row; a sleep ends so much later that its block would be packed over and over */

    const struct table *change_table;
    uint32_t next_change;
    int64_t changes[STATE_CHANGE_COLUMN_COUNT][BLOCK_ROWS];
    int64_t sched[SCHED_COLUMN_COUNT][BLOCK_ROWS];
};

static int64_t machine_of(const struct replay *replay, uint32_t utid)
{
    return table_get(&replay->store->tables[TABLE_THREAD], THREAD_MACHINE_ID, utid);
}

/* What a thread did before a time that no file covers says nothing about it afterwards. */
static ALWAYS_INLINE struct thread_now *thread_at(struct replay *replay, uint32_t utid)
{
    struct thread_now *thread = &replay->threads[utid];
    if (unlikely(thread->since < replay->last_resumed_ts) &&
        thread->since < replay->resumed_ts[machine_of(replay, utid)])
        thread->activity = UNKNOWN;
    return thread;
}

static ALWAYS_INLINE struct row enter(struct replay *replay, uint32_t utid, int64_t ts, string_id state)
{
    struct thread_now *thread = thread_at(replay, utid);
    if (thread->activity != UNKNOWN && !thread->end_is_lost)
        replay->durations[thread->row] = ts - thread->since;

    struct row row = table_append(replay->states);
    row_set(row, STATE_TS, ts);
    row_set(row, STATE_UTID, utid);
    row_set(row, STATE_STATE, state);
    replay->durations[row.id] = -1;

    if (state == replay->running)
        *thread = (struct thread_now){RUNNING, false, row.id, NO_ID, ts};
    else if (state == replay->runnable)
        *thread = (struct thread_now){RUNNABLE, false, row.id, thread->activity ? thread->blocked_row : NO_ID, ts};
    else
        *thread = (struct thread_now){BLOCKED, false, row.id, row.id, ts};
    return row;
}

static ALWAYS_INLINE void leave_cpu(struct replay *replay, uint32_t utid, int64_t ts, string_id state)
{
    /* If it was not seen to run, then whatever it did before ended at some unknown time. */
    replay->threads[utid].end_is_lost |= replay->threads[utid].activity != RUNNING;
    enter(replay, utid, ts, state);
}

static void wake(struct replay *replay, uint32_t utid, int64_t ts, int64_t waker, int64_t in_irq)
{
    const struct thread_now *thread = thread_at(replay, utid);
    if (thread->activity == RUNNABLE || (thread->activity == RUNNING && !thread->end_is_lost))
        return;
    struct row row = enter(replay, utid, ts, replay->runnable);
    row_set(row, STATE_WAKER_UTID, waker);
    row_set(row, STATE_IRQ_CONTEXT, in_irq);
    if (waker != CELL_NULL && thread_at(replay, (uint32_t)waker)->activity == RUNNING)
        row_set(row, STATE_WAKER_ID, replay->threads[waker].row);
}

static void apply_change(struct replay *replay, size_t at)
{
    uint32_t utid = (uint32_t)replay->changes[CHANGE_UTID][at];
    int64_t ts = replay->changes[CHANGE_TS][at], kind = replay->changes[CHANGE_KIND][at];
    int64_t value = replay->changes[CHANGE_VALUE][at], flag = replay->changes[CHANGE_FLAG][at];
    const struct thread_now *thread = thread_at(replay, utid);
    if (unlikely(kind == CHANGE_RECORD_RESUMED)) {
        replay->resumed_ts[machine_of(replay, utid)] = value;
        replay->last_resumed_ts = max_i64(replay->last_resumed_ts, value);
    }
    if (kind >= CHANGE_RECORD_RESUMED || store_is_idle(replay->store, utid))
        return;
    if (kind == CHANGE_WOKEN) {
        wake(replay, utid, ts, value, flag);
    } else if (kind == CHANGE_LEFT_CPU) {
        leave_cpu(replay, utid, ts, cell_string(value));
    } else if (thread->activity != UNKNOWN && thread->blocked_row != NO_ID) {
        table_set(replay->states, STATE_IO_WAIT, thread->blocked_row, flag);
        table_set(replay->states, STATE_BLOCKED_FUNCTION, thread->blocked_row, value ? value : CELL_NULL);
    }
}

static void load_changes(struct replay *replay)
{
    for (unsigned column = 0; column < STATE_CHANGE_COLUMN_COUNT; column++)
        table_read(replay->change_table, column, replay->next_change, BLOCK_ROWS, replay->changes[column]);
}

static ALWAYS_INLINE void apply_changes_before(struct replay *replay, uint32_t sched_row)
{
    while (replay->next_change < replay->change_table->row_count &&
           replay->changes[CHANGE_SCHED_ROWS][replay->next_change % BLOCK_ROWS] <= sched_row) {
        apply_change(replay, replay->next_change % BLOCK_ROWS);
        if (++replay->next_change % BLOCK_ROWS == 0)
            load_changes(replay);
    }
}

static ALWAYS_INLINE void apply_switch(struct replay *replay, size_t at)
{
    int64_t ts = replay->sched[SCHED_TS][at], ucpu = replay->sched[SCHED_UCPU][at];
    struct cpu_now *cpu = &replay->cpus[ucpu];
    if (!store_is_idle(replay->store, cpu->utid) && cpu->end_state != STRING_NONE)
        leave_cpu(replay, cpu->utid, ts, cpu->end_state);
    *cpu = (struct cpu_now){(uint32_t)replay->sched[SCHED_UTID][at], cell_string(replay->sched[SCHED_END_STATE][at])};
    if (!store_is_idle(replay->store, cpu->utid)) {
        struct row row = enter(replay, cpu->utid, ts, replay->running);
        row_set(row, STATE_CPU, replay->sched[SCHED_CPU][at]);
        row_set(row, STATE_UCPU, ucpu);
        replay->threads[cpu->utid].end_is_lost = cpu->end_state == STRING_NONE;
    }
}

static void replay_all(void *context)
{
    struct replay *replay = context;
    const struct store *store = replay->store;
    const struct table *sched = &store->tables[TABLE_SCHED];
    replay->change_table = &store->tables[TABLE_STATE_CHANGE];
    replay->threads = NEW_ARRAY(struct thread_now, store->tables[TABLE_THREAD].row_count);
    replay->cpus = NEW_ARRAY(struct cpu_now, store->tables[TABLE_CPU].row_count);
    replay->durations = NEW_ARRAY(int64_t, (size_t)sched->row_count * 2 + replay->change_table->row_count);
    replay->resumed_ts = NEW_ARRAY(int64_t, store->tables[TABLE_MACHINE].row_count);
    replay->last_resumed_ts = INT64_MIN;
    for (uint32_t machine = 0; machine < store->tables[TABLE_MACHINE].row_count; machine++)
        replay->resumed_ts[machine] = INT64_MIN;

    load_changes(replay);
    for (uint32_t row = 0; row < sched->row_count; row++) {
        static const unsigned needed[] = {SCHED_TS, SCHED_CPU, SCHED_UCPU, SCHED_UTID, SCHED_END_STATE};
        for (size_t i = 0; row % BLOCK_ROWS == 0 && i < COUNT_OF(needed); i++)
            table_read(sched, needed[i], row, BLOCK_ROWS, replay->sched[needed[i]]);
        apply_changes_before(replay, row);
        apply_switch(replay, row % BLOCK_ROWS);
    }
    apply_changes_before(replay, sched->row_count);
    table_write(replay->states, STATE_DUR, replay->durations);
}

static void free_replay(void *context)
{
    struct replay *replay = context;
    free(replay->durations);
    free(replay->resumed_ts);
    free(replay->cpus);
    free(replay->threads);
    free(replay);
}

void thread_state_derive(struct store *store, struct table *table)
{
    string_id running = store_intern(store, "Running"), runnable = store_intern(store, "R");
    struct replay *replay = NEW(struct replay);
    replay->store = store;
    replay->states = table;
    replay->running = running;
    replay->runnable = runnable;
    with_cleanup(replay_all, free_replay, replay);
}
