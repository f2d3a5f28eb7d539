#include "load/cpu_tables.h"

/* A table that names CPUs. Its `owner` column tells whose they are: it is a machine, or a row that has one. */
struct cpu_user {
    enum table_id table;
    unsigned cpu, ucpu, owner;
    enum table_id owners;
    unsigned machine_of_owner;
};

static const struct cpu_user users[] = {
    {TABLE_FTRACE_EVENT, FTRACE_CPU, FTRACE_UCPU, FTRACE_UTID, TABLE_THREAD, THREAD_MACHINE_ID},
    {TABLE_SCHED, SCHED_CPU, SCHED_UCPU, SCHED_UTID, TABLE_THREAD, THREAD_MACHINE_ID},
    {TABLE_THREAD_STATE, STATE_CPU, STATE_UCPU, STATE_UTID, TABLE_THREAD, THREAD_MACHINE_ID},
    {TABLE_LOST_SPAN, LOST_CPU, LOST_UCPU, LOST_TRACE_FILE_ID, TABLE_TRACE_FILE, FILE_MACHINE_ID},
    {TABLE_TRACK, TRACK_CPU, TRACK_UCPU, TRACK_MACHINE_ID, TABLE_MACHINE},
    {TABLE_CPU_FREQ, CPU_FREQ_CPU, CPU_FREQ_UCPU, CPU_FREQ_UCPU, TABLE_MACHINE},
};

/* Machine m has the rows of `cpu` from first_ucpus[m] up to first_ucpus[m + 1]. */
static void link_table(struct store *store, const struct cpu_user *user, const uint32_t *first_ucpus)
{
    struct table *table = &store->tables[user->table];
    int64_t *cells = NEW_ARRAY(int64_t, table->row_count), owners[BLOCK_ROWS];
    table_read(table, user->cpu, 0, table->row_count, cells);
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (row % BLOCK_ROWS == 0)
            table_read(table, user->owner, row, BLOCK_ROWS, owners);
        int64_t machine = owners[row % BLOCK_ROWS];
        if (user->owners != TABLE_MACHINE)
            machine = table_get(&store->tables[user->owners], user->machine_of_owner, (uint32_t)machine);
        bool exists = (uint64_t)cells[row] < first_ucpus[machine + 1] - first_ucpus[machine];
        cells[row] = exists ? first_ucpus[machine] + cells[row] : CELL_NULL;
    }
    table_write(table, user->ucpu, cells);
    free(cells);
}

void cpu_tables_link(struct store *store)
{
    uint32_t machine_count = store->tables[TABLE_MACHINE].row_count;
    uint32_t *first_ucpus = NEW_ARRAY(uint32_t, machine_count + 1);
    for (uint32_t machine = 1; machine <= machine_count; machine++)
        first_ucpus[machine] = table_lower_bound(&store->tables[TABLE_CPU], CPU_MACHINE_ID, machine);
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        /* A track may name a CPU that the machine has not shown, so its column is never a mere copy. */
        if (machine_count == 1 && users[i].table != TABLE_TRACK)
            table_copy_column(&store->tables[users[i].table], users[i].cpu, users[i].ucpu);
        else
            link_table(store, &users[i], first_ucpus);
    }
    free(first_ucpus);
}
