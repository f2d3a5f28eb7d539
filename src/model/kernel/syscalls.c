/* System calls, as slices on the threads that make them. The events give only a number. */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/kernel/syscall_names.h"
#include "model/thread_slices.h"
#include "store/args.h"

struct syscalls {
    struct machine *machine;
    string_id ret_key, sigreturn;
    struct map names; /* by number */
};

static string_id name_of(struct syscalls *syscalls, int64_t number)
{
    string_id name = map_get(&syscalls->names, (uint64_t)number, 0);
    if (likely(name != MAP_MISSING))
        return name;
    struct store *store = syscalls->machine->store;
    int64_t architecture = table_get(&store->tables[TABLE_MACHINE], MACHINE_ARCH, syscalls->machine->id);
    struct str words = syscall_names(store_text(store, architecture));
    for (int64_t skipped = 0; skipped < number && words.size; skipped++)
        str_split(&words, ' ');
    struct str word = str_split(&words, ' ');
    char text[64];
    if (number >= 0 && word.size > 1)
        snprintf(text, sizeof(text), "sys_%.*s", STR_ARG(word));
    else
        snprintf(text, sizeof(text), "sys_%lld", (long long)number);
    name = store_intern(store, text);
    map_put(&syscalls->names, (uint64_t)number, 0, name);
    return name;
}

enum { ID, RET };
static const struct event_field enter_fields[] = {{"id", FIELD_INT, 1}};
static const struct event_type sys_enter = {"raw_syscalls", "sys_enter", 329, EVENT_FIELDS(enter_fields),
                                            EVENT_PATTERNS("NR {id} ({args})")};
static const struct event_field exit_fields[] = {{"id", FIELD_INT, 1}, {"ret", FIELD_INT, 2}};
static const struct event_type sys_exit = {"raw_syscalls", "sys_exit", 330, EVENT_FIELDS(exit_fields),
                                           EVENT_PATTERNS("NR {id} = {ret}")};

static void on_enter(void *model, const struct kernel_event *event)
{
    struct syscalls *syscalls = model;
    struct machine *machine = syscalls->machine;
    if (!event_has(event, ID))
        return;
    struct slice_mark mark = {event->ts, thread_slices_track(machine->thread_slices, event->utid),
                              name_of(syscalls, event_int(event, ID)),
                              .arg_set = arg_set_in_file(machine->file, event->args_ref)};

    /* This one returns to where the signal came, with no exit under its own number. */
    if (mark.name == syscalls->sigreturn)
        slices_add(machine->slices, &mark, 0);
    else
        thread_slices_begin_syscall(machine->thread_slices, &mark);
}

static void on_syscall_exit(void *model, const struct kernel_event *event)
{
    struct syscalls *syscalls = model;
    struct thread_slices *threads = syscalls->machine->thread_slices;
    uint32_t track = thread_slices_track(threads, event->utid);
    if (!event_has(event, ID) || thread_slices_syscall(threads, track) != name_of(syscalls, event_int(event, ID)))
        return;
    int64_t args = CELL_NULL;
    if (event_has(event, RET))
        args_add(syscalls->machine->store, &args, syscalls->ret_key, ARG_INT, event_int(event, RET));
    thread_slices_end_syscall(threads, track, event->ts, args);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {{&sys_enter, on_enter}, {&sys_exit, on_syscall_exit}};
    *(struct syscalls *)model = (struct syscalls){machine, store_intern(machine->store, "ret"),
                                                  store_intern(machine->store, "sys_rt_sigreturn")};
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    map_free(&((struct syscalls *)model)->names);
}

const struct model_type syscalls_model = {sizeof(struct syscalls), start, NULL, release};
