/* What converters of scheduler traces write: a thread's state as an event, named as in `thread_state`. */
#include "import/chrome.h"

/* Otherwise `thread_state` is derived from the kernel's events, and these would count its time twice. */
static bool may_fill_tables(const struct store *store)
{
    return store->tables[TABLE_THREAD_STATE].row_count ||
           (store->tables[TABLE_SCHED].row_count == 0 && store->tables[TABLE_STATE_CHANGE].row_count == 0);
}

static void add_run(struct chrome *chrome, const struct chrome_event *event, uint32_t utid, int64_t cpu)
{
    struct row row = table_append(&chrome->machine->store->tables[TABLE_SCHED]);
    row_set(row, SCHED_TS, event->ts);
    row_set(row, SCHED_DUR, event->dur);
    row_set(row, SCHED_CPU, cpu);
    row_set(row, SCHED_UTID, utid);
    chrome->import->file->cpu_count = (uint32_t)max_i64(chrome->import->file->cpu_count, cpu + 1);
}

void chrome_take_state(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread)
{
    struct store *store = chrome->machine->store;
    if (event->dur < 0 || event->ts + event->dur > TS_MAX || event->name == STRING_NONE) {
        chrome_count(chrome, PROBLEM_JSON_EVENT_INVALID, event);
        return;
    }
    if (!may_fill_tables(store)) {
        chrome_count(chrome, PROBLEM_JSON_STATE_SKIPPED, event);
        return;
    }
    chrome->has_states = true;
    slices_widen_bounds(chrome->machine->slices, event->ts);
    slices_widen_bounds(chrome->machine->slices, event->ts + event->dur);
    struct row row = table_append(&store->tables[TABLE_THREAD_STATE]);
    row_set(row, STATE_TS, event->ts);
    row_set(row, STATE_DUR, event->dur);
    row_set(row, STATE_UTID, thread->utid);
    row_set(row, STATE_STATE, event->name);

    bool is_running = str_equal(store_text(store, event->name), STR("Running"));
    int64_t cpu = -1, io_wait;
    for (struct json_walk walk = json_walk_using(event->args, chrome->reader->use_avx2); json_next(&walk);) {
        if (json_key_is(walk.key, STR("cpu")))
            json_to_integer(walk.value, &cpu);
        else if (json_key_is(walk.key, STR("io_wait")) && json_to_integer(walk.value, &io_wait))
            row_set(row, STATE_IO_WAIT, io_wait);
        else if (json_key_is(walk.key, STR("blocked_function")) && walk.value.data[0] == '"')
            row_set(row, STATE_BLOCKED_FUNCTION,
                    string_cache_intern(&chrome->strings, json_to_text(walk.value, &chrome->text)));
    }
    if (is_running && cpu >= MAX_CPUS) {
        problems_add(chrome->import->problems, PROBLEM_CPU_OUT_OF_RANGE, 1, event->ts);
    } else if (is_running && cpu >= 0) {
        row_set(row, STATE_CPU, cpu);
        add_run(chrome, event, thread->utid, cpu);
    }
}

void chrome_finish_states(struct chrome *chrome)
{
    struct store *store = chrome->machine->store;
    if (!chrome->has_states)
        return;
    store_derive_later(store, TABLE_THREAD_STATE, NULL);
    table_sort(&store->tables[TABLE_THREAD_STATE], STATE_TS);
    table_sort(&store->tables[TABLE_SCHED], SCHED_TS);
}
