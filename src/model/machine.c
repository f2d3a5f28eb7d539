#include "model/machine.h"

#include "model/slices.h"
#include "model/threads.h"
#include "model/tracks.h"
#include "store/args.h"

struct machine *machine_new(struct store *store, struct event_catalog *catalog)
{
    struct parts {
        struct machine machine;
        struct problems problems;
        struct threads threads;
        struct tracks tracks;
        struct slices slices;
    } *parts = NEW(struct parts);

    struct machine *machine = &parts->machine;
    machine->id = table_append(&store->tables[TABLE_MACHINE]).id;
    machine->store = store;
    machine->catalog = catalog;
    machine->problems = &parts->problems;
    machine->threads = &parts->threads;
    machine->tracks = &parts->tracks;
    machine->slices = &parts->slices;
    parts->tracks = (struct tracks){.store = store, .machine_id = machine->id};
    slices_init(machine->slices, store);
    threads_init(machine->threads, store);
    return machine;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    for (size_t type = 0; type < EVENT_MAX_TYPES; type++)
        vector_free(&machine->subscribers[type]);
    vector_free(&machine->cpus);
    threads_free(machine->threads);
    tracks_free(machine->tracks);
    slices_free(machine->slices);
    free(machine);
}

void machine_subscribe(struct machine *machine, const struct subscription *subscriptions, size_t count, void *model)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t type = event_catalog_add(machine->catalog, subscriptions[i].type);
        vector_push(&machine->subscribers[type], {subscriptions[i].handle, model});
    }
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

void machine_take_event(struct machine *machine, struct kernel_event *event)
{
    if (likely(event->name != STRING_NONE)) {
        struct cpu_record *cpu = vector_at(&machine->cpus, event->cpu);
        if (unlikely(!cpu->seen))
            *cpu = (struct cpu_record){.first_ts = event->ts, .seen = true, .running_utid = IDLE_UTID};
        cpu->last_ts = event->ts;
        event->utid = thread_of(machine, cpu, event);

        struct row row = table_append(&machine->store->tables[TABLE_FTRACE_EVENT]);
        row_set(row, FTRACE_TS, event->ts);
        row_set(row, FTRACE_NAME, event->name);
        row_set(row, FTRACE_CPU, event->cpu);
        row_set(row, FTRACE_UTID, event->utid);
        row_set(row, FTRACE_ARG_SET_ID, arg_set_in_file(machine->file, event->args_ref));
        if (event->flags != FLAGS_UNKNOWN)
            row_set(row, FTRACE_COMMON_FLAGS, event->flags);
    }
    for (size_t i = 0; i < machine->subscribers[event->type].count; i++) {
        const struct subscriber *subscriber = &machine->subscribers[event->type].items[i];
        subscriber->handle(subscriber->model, event);
    }
}
