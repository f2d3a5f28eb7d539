/* Interrupt handlers and soft interrupts, as slices on two tracks of each CPU. Neither kind nests in itself. */
#include "model/kernel/interrupts.h"

#include <stdio.h>

#include "model/cpu_models.h"
#include "model/slices.h"
#include "model/tracks.h"
#include "store/args.h"

enum level { HARD, SOFT, LEVEL_COUNT };

/* These are Perfetto's names. The kernel has called the sixth IRQ_POLL since 4.5. */
static const char *const vector_names[] = {"HI",           "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                           "BLOCK_IOPOLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
enum { VECTOR_COUNT = COUNT_OF(vector_names) };

struct running {
    bool is_open;
    uint32_t utid;
    int64_t number;
    slice_handle slice;
};

struct cpu_tracks {
    struct cached_track of[LEVEL_COUNT];
};

struct interrupts {
    struct machine *machine;
    string_id category, vectors[VECTOR_COUNT];
    int64_t vector_args[VECTOR_COUNT], result_args[2]; /* each made at its first use, and shared */
    VECTOR(struct cpu_tracks) cpus;
    VECTOR(struct running) running; /* by track_slot() */
    struct map slice_names;
};

static uint32_t find_track(struct machine *machine, enum level level, uint32_t cpu)
{
    static const struct track_type types[] = {{"cpu_irq", SCOPE_CPU}, {"cpu_softirq", SCOPE_CPU}};
    char name[32];
    snprintf(name, sizeof(name), "%s Cpu %u", level == SOFT ? "SoftIrq" : "Irq", cpu);
    struct track_key key = {&types[level], machine->file, cpu, store_intern(machine->store, name)};
    return tracks_get(machine->tracks, &key);
}

uint32_t interrupts_soft_track(struct machine *machine, uint32_t cpu)
{
    return find_track(machine, SOFT, cpu);
}

static uint32_t track_of(struct interrupts *interrupts, enum level level, uint32_t cpu)
{
    struct machine *machine = interrupts->machine;
    struct cached_track *cached = &vector_at(&interrupts->cpus, cpu)->of[level];
    if (unlikely(cached->file_plus_1 != machine->file + 1)) {
        *cached = (struct cached_track){machine->file + 1, find_track(machine, level, cpu)};
        (void)vector_at(&interrupts->running, track_slot(interrupts->machine, cached->track));
    }
    return cached->track;
}

bool interrupts_in_tasklets(struct machine *machine, const struct kernel_event *event)
{
    enum { VECTOR_HI = 0, VECTOR_TASKLET = 6 };
    const struct cached_track *cached = &vector_at(&machine->interrupts->cpus, event->cpu)->of[SOFT];
    if (cached->file_plus_1 != machine->file + 1)
        return false;
    const struct running *running = &machine->interrupts->running.items[track_slot(machine, cached->track)];
    return running->is_open && running->utid == event->utid &&
           (running->number == VECTOR_HI || running->number == VECTOR_TASKLET);
}

static void abandon(struct interrupts *interrupts, uint32_t track)
{
    struct running *running = &interrupts->running.items[track_slot(interrupts->machine, track)];
    if (running->is_open)
        slices_abandon(interrupts->machine->slices, running->slice);
    running->is_open = false;
}

enum { NUMBER, ENTRY_NAME, EXIT_RET = ENTRY_NAME };

static void enter(struct interrupts *interrupts, enum level level, const struct kernel_event *event, string_id name)
{
    uint32_t track = track_of(interrupts, level, event->cpu);
    abandon(interrupts, track);
    struct slice_mark mark = {event->ts, track, name, interrupts->category};
    interrupts->running.items[track_slot(interrupts->machine, track)] =
        (struct running){true, event->utid, event_int(event, NUMBER), slices_begin(interrupts->machine->slices, &mark)};
}

static void leave(struct interrupts *interrupts, enum level level, const struct kernel_event *event, int64_t args)
{
    uint32_t track = track_of(interrupts, level, event->cpu);
    if (interrupts->running.items[track_slot(interrupts->machine, track)].number != event_int(event, NUMBER))
        abandon(interrupts, track);
    interrupts->running.items[track_slot(interrupts->machine, track)].is_open = false;
    slices_end(interrupts->machine->slices, &(struct slice_mark){event->ts, track, .arg_set = args});
}

static int64_t shared_arg(struct store *store, int64_t *set, const char *key, const char *text, int64_t number)
{
    if (unlikely(*set == 0)) {
        *set = CELL_NULL;
        args_add(store, set, store_intern(store, key), text ? ARG_STRING : ARG_INT,
                 text ? store_intern(store, text) : number);
    }
    return *set;
}

static const struct event_field entry_fields[] = {{"irq", FIELD_INT, 1}, {"name", FIELD_NAME, 2}};
static const struct event_type irq_handler_entry = {"irq", "irq_handler_entry", 36, EVENT_FIELDS(entry_fields),
                                                    EVENT_PATTERNS("irq={irq} name={name}")};

static void on_entry(void *model, const struct kernel_event *event)
{
    struct interrupts *interrupts = model;
    string_id device = event_name(event, ENTRY_NAME), name = map_get(&interrupts->slice_names, device, 0);
    if (unlikely(name == MAP_MISSING)) {
        struct store *store = interrupts->machine->store;
        char text[256];
        snprintf(text, sizeof(text), "IRQ (%s)", string_pool_get(store->strings, device).data);
        name = store_intern(store, text);
        map_put(&interrupts->slice_names, device, 0, name);
    }
    enter(interrupts, HARD, event, name);
}

static const struct field_word results[] = {{"unhandled", 0}, {"handled", 1}, {0}};
static const struct event_field exit_fields[] = {{"irq", FIELD_INT, 1}, {"ret", FIELD_INT, 2, results}};
static const struct event_type irq_handler_exit = {"irq", "irq_handler_exit", 37, EVENT_FIELDS(exit_fields),
                                                   EVENT_PATTERNS("irq={irq} ret={ret}")};

/* 2 means that it woke the handler's thread, which the kernel too prints as "handled". */
static void on_handler_exit(void *model, const struct kernel_event *event)
{
    struct interrupts *interrupts = model;
    bool handled = event_int(event, EXIT_RET) != 0;
    leave(interrupts, HARD, event,
          shared_arg(interrupts->machine->store, &interrupts->result_args[handled], "ret", results[handled].name, 0));
}

static const struct event_field soft_fields[] = {{"vec", FIELD_INT, 1}};
static const char *const soft_patterns[] = {"vec={vec} [action={action}]", "vec={vec}", NULL};
static const struct event_type softirq_entry = {"irq", "softirq_entry", 24, EVENT_FIELDS(soft_fields), soft_patterns};
static const struct event_type softirq_exit = {"irq", "softirq_exit", 25, EVENT_FIELDS(soft_fields), soft_patterns};

static void on_soft_entry(void *model, const struct kernel_event *event)
{
    struct interrupts *interrupts = model;
    if (event_has(event, NUMBER) && event_u64(event, NUMBER) < VECTOR_COUNT)
        enter(interrupts, SOFT, event, interrupts->vectors[event_u64(event, NUMBER)]);
}

static void on_soft_exit(void *model, const struct kernel_event *event)
{
    struct interrupts *interrupts = model;
    int64_t vector = event_int(event, NUMBER);
    if (event_has(event, NUMBER) && (uint64_t)vector < VECTOR_COUNT)
        leave(interrupts, SOFT, event,
              shared_arg(interrupts->machine->store, &interrupts->vector_args[vector], "vec", NULL, vector));
}

/* An exit after the gap would most likely be that of a later run. */
static void on_lost(void *model, const struct kernel_event *event)
{
    struct interrupts *interrupts = model;
    for (enum level level = HARD; level < LEVEL_COUNT && event->cpu < interrupts->cpus.count; level++) {
        const struct cached_track *cached = &interrupts->cpus.items[event->cpu].of[level];
        if (cached->file_plus_1 == interrupts->machine->file + 1)
            abandon(interrupts, cached->track);
    }
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&irq_handler_entry, on_entry},  {&irq_handler_exit, on_handler_exit},
        {&softirq_entry, on_soft_entry}, {&softirq_exit, on_soft_exit},
        {&notice_lost, on_lost},
    };
    struct interrupts *interrupts = model;
    interrupts->machine = machine;
    machine->interrupts = interrupts;
    interrupts->category = store_intern(machine->store, "irq");
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++)
        interrupts->vectors[vector] = store_intern(machine->store, vector_names[vector]);
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    struct interrupts *interrupts = model;
    vector_free(&interrupts->cpus);
    vector_free(&interrupts->running);
    map_free(&interrupts->slice_names);
}

const struct model_type interrupts_model = {sizeof(struct interrupts), start, NULL, release};
