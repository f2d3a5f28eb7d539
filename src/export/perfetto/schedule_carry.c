/* Opens a cut's schedule with what began before it: the run on each CPU, and the state of each thread. */
#include "base/cleanup.h"
#include "base/sort.h"
#include "event/task_state.h"
#include "export/cut.h"
#include "export/perfetto/schedule.h"

struct carry {
    struct schedule *schedule;
    struct store *store;
    int64_t from;
    uint32_t *last_rows; /* by CPU or by thread */
};

/* Sets last_rows, for each of `count` values of a column, to 1 + the last row before `end` that has it, or 0. */
static void find_last_rows(struct carry *carry, const struct table *table, unsigned column, uint32_t count,
                           uint32_t end)
{
    carry->last_rows = memory_resize(carry->last_rows, max_u64(count, 1), sizeof(uint32_t));
    memset(carry->last_rows, 0, count * sizeof(uint32_t));
    int64_t cells[BLOCK_ROWS];
    for (uint32_t first = 0; first < end; first += BLOCK_ROWS) {
        size_t read = table_read(table, column, first, min_u64(BLOCK_ROWS, end - first), cells);
        for (uint32_t i = 0; i < read; i++)
            carry->last_rows[cells[i]] = first + i + 1;
    }
}

/* Whether a row of `sched` or of thread_state that began before the cut lasts into it. */
static bool reaches_cut(const struct carry *carry, int64_t ts, int64_t dur, int64_t machine)
{
    const struct cut *cut = carry->schedule->export->cut;
    if (dur >= 0)
        return cut_keeps_span(cut, ts, dur);
    const struct table *files = store_table(carry->store, TABLE_TRACE_FILE);
    for (uint32_t file = 0; file < files->row_count; file++) {
        if (table_get(files, FILE_MACHINE_ID, file) == machine && table_get(files, FILE_START_TS, file) < cut->from &&
            table_get(files, FILE_END_TS, file) >= cut->from)
            return true;
    }
    return false;
}

/* The runs that are under way are kept whole. */
static void carry_runs(struct carry *carry, int64_t from)
{
    const struct table *sched = store_table(carry->store, TABLE_SCHED);
    uint32_t cpu_count = store_table(carry->store, TABLE_CPU)->row_count;
    find_last_rows(carry, sched, SCHED_UCPU, cpu_count, table_lower_bound(sched, SCHED_TS, from));
    qsort(carry->last_rows, cpu_count, sizeof(uint32_t), compare_u32);
    for (uint32_t i = 0; i < cpu_count; i++) {
        if (!carry->last_rows[i])
            continue;
        uint32_t row = carry->last_rows[i] - 1;
        struct run run = {table_get(sched, SCHED_TS, row),
                          table_get(sched, SCHED_DUR, row),
                          (uint32_t)table_get(sched, SCHED_UCPU, row),
                          (uint32_t)table_get(sched, SCHED_UTID, row),
                          cell_string(table_get(sched, SCHED_END_STATE, row)),
                          (int32_t)table_get(sched, SCHED_PRIORITY, row)};
        /* One that ends just then is left out, but its thread's state still has to begin. */
        if (run.dur >= 0 && run.ts + run.dur == from)
            schedule_add_state(carry->schedule, from, run.ucpu, (struct leaver){run.utid, run.end_state});
        else if (run.ts >= 0 &&
                 reaches_cut(carry, run.ts, run.dur, thread_cell(carry->schedule->export, THREAD_MACHINE_ID, run.utid)))
            schedule_add_run(carry->schedule, &run, (struct leaver){NO_THREAD});
    }
}

/* Most threads sleep for long, so their states begin with the cut, lest it open in a viewer as wide as the trace. */
static void carry_states(struct carry *carry, int64_t from)
{
    struct store *store = carry->store;
    const struct table *states = store_table(store, TABLE_THREAD_STATE);
    uint32_t thread_count = store->tables[TABLE_THREAD].row_count;
    find_last_rows(carry, states, STATE_UTID, thread_count, table_lower_bound(states, STATE_TS, from));
    for (uint32_t utid = 0; utid < thread_count; utid++) {
        if (!carry->last_rows[utid])
            continue;
        uint32_t row = carry->last_rows[utid] - 1;
        uint32_t machine = (uint32_t)thread_cell(carry->schedule->export, THREAD_MACHINE_ID, utid);
        uint32_t ucpu = carry->schedule->first_cpus[machine];
        string_id state = cell_string(table_get(states, STATE_STATE, row));
        if (table_get(states, STATE_CPU, row) != CELL_NULL ||
            task_state_from_letters(store_text(store, state)) & (TASK_EXIT_DEAD | TASK_ZOMBIE | TASK_DEAD) ||
            !reaches_cut(carry, table_get(states, STATE_TS, row), table_get(states, STATE_DUR, row), machine))
            continue;
        schedule_add_state(carry->schedule, from, ucpu, (struct leaver){utid, state});
        if (table_get(states, STATE_IO_WAIT, row) != CELL_NULL)
            schedule_add_blocked_reason(carry->schedule, from, ucpu, machine, utid,
                                        cell_string(table_get(states, STATE_BLOCKED_FUNCTION, row)),
                                        table_get(states, STATE_IO_WAIT, row));
    }
}

static void carry_all(void *context)
{
    struct carry *carry = context;
    carry_runs(carry, carry->from);
    carry_states(carry, carry->from);
}

static void release(void *context)
{
    free(((struct carry *)context)->last_rows);
}

void schedule_carry_in(struct schedule *schedule, int64_t from)
{
    with_cleanup(carry_all, release, &(struct carry){schedule, schedule->export->store, from});
}
