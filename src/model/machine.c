#include "model/machine.h"

struct machine_commons *machine_commons_new(struct store *store)
{
    struct machine_commons *commons = NEW(struct machine_commons);
    commons->store = commons->tracks.store = store;
    commons->names.pool = store->strings;
    commons->event_threads.column_count = 1;
    slices_init(&commons->slices, store);
    return commons;
}

void machine_commons_free(struct machine_commons *commons)
{
    if (!commons)
        return;
    threads_free(&commons->threads);
    tracks_free(&commons->tracks);
    slices_free(&commons->slices);
    table_clear(&commons->event_threads);
    free(commons);
}

struct machine *machine_new(struct machine_commons *commons, struct event_catalog *catalog)
{
    uint32_t id = commons->threads.machine = table_append(&commons->store->tables[TABLE_MACHINE]).id;
    threads_add_idle(&commons->threads, commons->store);
    struct parts {
        struct machine machine;
        struct problems problems;
    } *parts = NEW(struct parts);

    struct machine *machine = &parts->machine;
    machine->id = id;
    machine->store = commons->store;
    machine->catalog = catalog;
    machine->problems = &parts->problems;
    machine->threads = &commons->threads;
    machine->tracks = &commons->tracks;
    machine->slices = &commons->slices;
    machine->names = &commons->names;
    machine->event_threads = &commons->event_threads;
    return machine;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    for (size_t type = 0; type < EVENT_MAX_TYPES; type++)
        vector_free(&machine->subscribers[type]);
    vector_free(&machine->cpus);
    vector_free(&machine->cpu_descriptions);
    vector_free(&machine->left_ts);
    map_free(&machine->left_at);
    free(machine);
}

void machine_subscribe(struct machine *machine, const struct subscription *subscriptions, size_t count, void *model)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t type = event_catalog_add(machine->catalog, subscriptions[i].type);
        vector_push(&machine->subscribers[type],
                    {subscriptions[i].handle, model, !machine->counts_once || subscriptions[i].copies == PER_FILE});
    }
}

void machine_unsubscribe_last(struct machine *machine, uint16_t type, event_handler *handle)
{
    machine->subscribers[type].count -= vector_last(&machine->subscribers[type])->handle == handle;
}

void machine_record_begins(struct machine *machine, uint32_t file, int64_t ts)
{
    struct table *files = &machine->store->tables[TABLE_TRACE_FILE];
    table_set(files, FILE_COMPLETE_TS, file, max_i64(ts, table_get(files, FILE_COMPLETE_TS, file)));
}

static ALWAYS_INLINE uint32_t thread_of(struct machine *machine, const struct cpu_record *cpu,
                                        const struct kernel_event *event)
{
    if (event->tid == TID_RUNNING)
        return cpu->running_utid;
    uint32_t utid = threads_get(machine->threads, event->tid);
    threads_name(machine->threads, utid, event->comm, NAME_RECALLED);
    if (event->tgid != TGID_UNKNOWN && unlikely(threads_upid(machine->threads, utid) == NO_ID))
        threads_adopt(machine->threads, utid, event->tgid);
    return utid;
}

int64_t machine_last_ts_in_file(const struct machine *machine, uint16_t cpu)
{
    if (cpu < machine->cpus.count && machine->cpus.items[cpu].file_plus_1 == machine->file + 1)
        return machine->cpus.items[cpu].last_ts;
    uint32_t index = map_get(&machine->left_at, machine->file, cpu);
    return index == MAP_MISSING ? TS_BEFORE_ALL : machine->left_ts.items[index];
}

static void change_file(struct machine *machine, struct cpu_record *cpu, const struct kernel_event *event)
{
    if (cpu->seen) {
        uint32_t index = map_get(&machine->left_at, cpu->file_plus_1 - 1, event->cpu);
        if (index == MAP_MISSING) {
            index = (uint32_t)machine->left_ts.count;
            map_put(&machine->left_at, cpu->file_plus_1 - 1, event->cpu, index);
        }
        *vector_at(&machine->left_ts, index) = cpu->last_ts;
    } else {
        *cpu = (struct cpu_record){.first_ts = event->ts, .seen = true, .running_utid = threads_idle(machine->threads)};
    }
    cpu->file_plus_1 = machine->file + 1;
}

static ALWAYS_INLINE void take(struct machine *machine, struct kernel_event *event, bool is_copy)
{
    if (likely(event->name != STRING_NONE)) {
        struct cpu_record *cpu = vector_at(&machine->cpus, event->cpu);
        if (unlikely(cpu->file_plus_1 != machine->file + 1))
            change_file(machine, cpu, event);
        cpu->last_ts = event->ts;
        event->utid = thread_of(machine, cpu, event);
        row_set(table_append(machine->event_threads), 0, event->utid);
    }
    for (size_t i = 0; i < machine->subscribers[event->type].count; i++) {
        const struct subscriber *subscriber = &machine->subscribers[event->type].items[i];
        if (!is_copy || subscriber->takes_copies)
            subscriber->handle(subscriber->model, event);
    }
}

void machine_take_event(struct machine *machine, struct kernel_event *event)
{
    take(machine, event, false);
}

void machine_take_copy(struct machine *machine, struct kernel_event *event)
{
    problems_add(machine->problems, PROBLEM_EVENT_COPIES, event->name != STRING_NONE, event->ts);
    machine->is_copy = true;
    take(machine, event, true);
    machine->is_copy = false;
}
