/* Every row starts where a thread gets a CPU or where a frequency changes, so one pass over both gives them in order.
 */
#include "model/sched_cycles.h"

#include "base/cleanup.h"

struct level {
    int64_t ts, end, khz;
    uint32_t ucpu;
    uint32_t before; /* 1 + the index of the CPU's level before it, or 0 */
};

struct run {
    int64_t id, ts, dur, ucpu, utid;
};

struct cpu_state {
    uint32_t level; /* 1 + the index of its latest, or 0 */
    struct run run;
};

struct cycles {
    struct store *store;
    struct table *table;
    VECTOR(struct level) levels;
    VECTOR(struct cpu_state) cpus;
    size_t levels_begun;
};

/* A level lasts until the CPU's next, or while any file that has shown its frequency would show a change. */
static void add_level(struct cycles *cycles, uint32_t track, int64_t ts, int64_t value)
{
    const struct table *tracks = store_table(cycles->store, TABLE_TRACK);
    uint32_t ucpu = (uint32_t)table_get(tracks, TRACK_UCPU, track);
    uint32_t file = (uint32_t)table_get(tracks, TRACK_TRACE_FILE_ID, track);
    struct cpu_state *state = vector_at(&cycles->cpus, ucpu);
    int64_t end = max_i64(ts, table_get(store_table(cycles->store, TABLE_TRACE_FILE), FILE_END_TS, file));
    if (state->level) {
        struct level *before = &cycles->levels.items[state->level - 1];
        end = max_i64(end, before->end);
        before->end = min_i64(before->end, ts);
    }
    vector_push(&cycles->levels, {ts, end, llround(cell_real(value)), ucpu, state->level});
    state->level = (uint32_t)cycles->levels.count;
}

static void find_levels(struct cycles *cycles)
{
    const struct table *counter = store_table(cycles->store, TABLE_COUNTER);
    const struct table *tracks = store_table(cycles->store, TABLE_TRACK);
    string_id type = string_pool_find(cycles->store->strings, STR("cpu_frequency"));
    for (uint32_t row = 0; type != STRING_NONE && row < counter->row_count; row++) {
        uint32_t track = (uint32_t)table_get(counter, COUNTER_TRACK_ID, row);
        if (table_get(tracks, TRACK_TYPE, track) == type && table_get(tracks, TRACK_UCPU, track) != CELL_NULL)
            add_level(cycles, track, table_get(counter, COUNTER_TS, row), table_get(counter, COUNTER_VALUE, row));
    }
    vector_each(state, &cycles->cpus)
        *state = (struct cpu_state){.run = {.ts = INT64_MIN}};
}

static void add_row(struct cycles *cycles, const struct run *run, const struct level *level)
{
    int64_t ts = max_i64(run->ts, level->ts), dur = min_i64(run->dur - (ts - run->ts), level->end - ts);
    struct row row = table_append(cycles->table);
    row_set(row, CYCLES_SCHED_ID, run->id);
    row_set(row, CYCLES_TS, ts);
    row_set(row, CYCLES_DUR, dur);
    row_set(row, CYCLES_CPU, table_get(&cycles->store->tables[TABLE_CPU], CPU_CPU, (uint32_t)run->ucpu));
    row_set(row, CYCLES_UCPU, run->ucpu);
    row_set(row, CYCLES_UTID, run->utid);
    row_set(row, CYCLES_FREQ_KHZ, level->khz);
    if (dur >= 0)
        row_set(row, CYCLES_CYCLES, cell_from_real((double)dur * (double)level->khz / 1e6));
}

static void begin_levels(struct cycles *cycles, int64_t until)
{
    while (cycles->levels_begun < cycles->levels.count && cycles->levels.items[cycles->levels_begun].ts <= until) {
        const struct level *level = &cycles->levels.items[cycles->levels_begun++];
        struct cpu_state *state = &cycles->cpus.items[level->ucpu];
        state->level = (uint32_t)cycles->levels_begun;
        if (state->run.dur > 0 && level->ts < state->run.ts + state->run.dur)
            add_row(cycles, &state->run, level);
    }
}

/* The run meets the level in force, and any that began with it and took no time. */
static void begin_run(struct cycles *cycles, struct run run)
{
    begin_levels(cycles, run.ts);
    if ((uint64_t)run.ucpu >= cycles->cpus.count)
        return;
    struct cpu_state *state = &cycles->cpus.items[run.ucpu];
    state->run = run;
    for (uint32_t at = state->level; at;) {
        const struct level *level = &cycles->levels.items[at - 1];
        if (level->ts != run.ts && level->end <= run.ts)
            break;
        add_row(cycles, &run, level);
        at = level->before;
    }
}

static void fill(void *context)
{
    struct cycles *cycles = context;
    const struct table *sched = store_table(cycles->store, TABLE_SCHED);
    find_levels(cycles);
    for (uint32_t row = 0; cycles->levels.count && row < sched->row_count; row++)
        begin_run(cycles, (struct run){row, table_get(sched, SCHED_TS, row), table_get(sched, SCHED_DUR, row),
                                       table_get(sched, SCHED_UCPU, row), table_get(sched, SCHED_UTID, row)});
    begin_levels(cycles, INT64_MAX);
}

static void free_cycles(void *context)
{
    struct cycles *cycles = context;
    vector_free(&cycles->levels);
    vector_free(&cycles->cpus);
}

void sched_cycles_derive(struct store *store, struct table *table)
{
    with_cleanup(fill, free_cycles, &(struct cycles){store, table});
}
