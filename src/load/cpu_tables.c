#include "load/cpu_tables.h"

#include "store/table_blocks.h"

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

struct cpu_range {
    uint32_t first, count;
};

/* By owner. Machine m has the rows of `cpu` from first_ucpus[m] up to first_ucpus[m + 1]. */
static struct cpu_range *find_ranges(const struct store *store, const struct cpu_user *user,
                                     const uint32_t *first_ucpus)
{
    const struct table *owners = &store->tables[user->owners];
    struct cpu_range *ranges = NEW_ARRAY(struct cpu_range, owners->row_count);
    for (uint32_t row = 0; row < owners->row_count; row++) {
        int64_t machine = user->owners == TABLE_MACHINE ? row : table_get(owners, user->machine_of_owner, row);
        ranges[row] = (struct cpu_range){first_ucpus[machine], first_ucpus[machine + 1] - first_ucpus[machine]};
    }
    return ranges;
}

static void link_table(struct store *store, const struct cpu_user *user, const uint32_t *first_ucpus)
{
    struct table *table = &store->tables[user->table];
    struct cpu_range *ranges = find_ranges(store, user, first_ucpus);
    int64_t cells[BLOCK_ROWS], owners[BLOCK_ROWS];
    for (uint32_t first = 0; first < table->row_count; first += BLOCK_ROWS) {
        size_t count = table_read(table, user->cpu, first, BLOCK_ROWS, cells);
        table_read(table, user->owner, first, BLOCK_ROWS, owners);
        for (size_t i = 0; i < count; i++) {
            struct cpu_range range = ranges[owners[i]];
            cells[i] = (uint64_t)cells[i] < range.count ? range.first + cells[i] : CELL_NULL;
        }
        table_write_block(table, user->ucpu, first, cells);
    }
    free(ranges);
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
            table_share_column(&store->tables[users[i].table], users[i].cpu, users[i].ucpu);
        else
            link_table(store, &users[i], first_ucpus);
    }
    free(first_ucpus);
}
