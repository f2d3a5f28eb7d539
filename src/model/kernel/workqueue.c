/*
 * Work items, as slices on the workers that run them. A worker runs one at a time. Since Linux 6.9, the items of a BH
 * workqueue run in a soft interrupt instead, on top of any thread, and so are the CPU's.
 */
#include "model/cpu_models.h"
#include "model/kernel/interrupts.h"
#include "model/thread_slices.h"
#include "store/args.h"

struct work {
    uint64_t address;
    slice_handle slice;
    string_id name; /* STRING_NONE while the worker is idle */
};

struct workqueue {
    struct machine *machine;
    string_id category, unnamed;
    string_id drain;             /* the one function that runs other items: those left on a CPU that went offline */
    VECTOR(struct work) drains;  /* by track_slot(), while such an item runs */
    VECTOR(struct work) running; /* by track_slot() */
    VECTOR(int64_t) cpu_args;    /* each made at its first use, and shared */
    VECTOR(struct cached_track) soft_tracks; /* by CPU */
};

enum { WORK, FUNCTION };
static const struct event_field fields[] = {{"work", FIELD_POINTER, 1}, {"function", FIELD_SYMBOL, 2}};
static const char *const patterns[] = {"work struct {work}: function {function}", "work struct {work}", NULL};
static const struct event_type execute_start = {"workqueue", "workqueue_execute_start", 58, EVENT_FIELDS(fields),
                                                patterns};
static const struct event_type execute_end = {"workqueue", "workqueue_execute_end", 57, EVENT_FIELDS(fields), patterns};

static int64_t cpu_args(struct workqueue *queue, uint16_t cpu)
{
    int64_t *set = vector_at(&queue->cpu_args, cpu);
    if (unlikely(*set == 0)) {
        *set = CELL_NULL;
        args_add(queue->machine->store, set, store_intern(queue->machine->store, "cpu"), ARG_INT, cpu);
    }
    return *set;
}

/* The idle thread is no worker. Perfetto's protobuf and perf's text have no flags. */
static bool is_in_softirq(struct workqueue *queue, const struct kernel_event *event)
{
    return event->tid == 0 || (event->flags == FLAGS_UNKNOWN ? interrupts_in_tasklets(queue->machine, event)
                                                             : event->flags & FLAG_SOFTIRQ);
}

static uint32_t track_of(struct workqueue *queue, const struct kernel_event *event, bool in_softirq)
{
    struct machine *machine = queue->machine;
    if (likely(!in_softirq))
        return thread_slices_track(machine->thread_slices, event->utid);
    struct cached_track *cached = vector_at(&queue->soft_tracks, event->cpu);
    if (cached->file_plus_1 != machine->file + 1)
        *cached = (struct cached_track){machine->file + 1, interrupts_soft_track(machine, event->cpu)};
    return cached->track;
}

static struct work *work_on(struct workqueue *queue, uint32_t track)
{
    return vector_at(&queue->running, track_slot(queue->machine, track));
}

static void abandon(struct workqueue *queue, uint32_t track, bool in_softirq)
{
    struct work *work = work_on(queue, track);
    if (work->name == STRING_NONE)
        return;
    if (in_softirq)
        slices_abandon(queue->machine->slices, work->slice);
    else
        thread_slices_abandon(queue->machine->thread_slices, track, work->slice);
    work->name = STRING_NONE;
}

static void resume_drain(struct workqueue *queue, uint32_t track)
{
    struct work *drain = vector_at(&queue->drains, track_slot(queue->machine, track));
    *work_on(queue, track) = *drain;
    drain->name = STRING_NONE;
}

static void on_start(void *model, const struct kernel_event *event)
{
    struct workqueue *queue = model;
    struct machine *machine = queue->machine;
    bool in_softirq = is_in_softirq(queue, event);
    uint32_t track = track_of(queue, event, in_softirq);
    if (unlikely(work_on(queue, track)->name == queue->drain) && in_softirq)
        *vector_at(&queue->drains, track_slot(machine, track)) = *work_on(queue, track);
    else
        abandon(queue, track, in_softirq);
    string_id name = event_has(event, FUNCTION) ? event_name(event, FUNCTION) : queue->unnamed;
    struct slice_mark mark = {event->ts, track, name, queue->category, cpu_args(queue, event->cpu)};
    slice_handle slice =
        in_softirq ? slices_begin(machine->slices, &mark) : thread_slices_begin(machine->thread_slices, &mark);
    *work_on(queue, track) = (struct work){event_u64(event, WORK), slice, name};
}

static void on_end(void *model, const struct kernel_event *event)
{
    struct workqueue *queue = model;
    bool in_softirq = is_in_softirq(queue, event);
    uint32_t track = track_of(queue, event, in_softirq);
    struct work *work = work_on(queue, track);
    struct slice_mark mark = {event->ts, track, work->name};

    /* Text hides addresses until the kernel has a key to hash them with. */
    bool is_another = work->address && event_has(event, WORK) && work->address != event_u64(event, WORK);
    if (work->name == STRING_NONE)
        problems_add(queue->machine->problems, PROBLEM_END_WITHOUT_BEGIN, 1, event->ts);
    else if (is_another)
        abandon(queue, track, in_softirq);
    else if (in_softirq)
        slices_end(queue->machine->slices, &mark);
    else
        thread_slices_end(queue->machine->thread_slices, &mark);
    work->name = STRING_NONE;
    if (in_softirq)
        resume_drain(queue, track);
}

/* As for the soft interrupt around it, an end after the gap would most likely be that of a later run. */
static void on_lost(void *model, const struct kernel_event *event)
{
    struct workqueue *queue = model;
    const struct cached_track *cached = vector_at(&queue->soft_tracks, event->cpu);
    if (cached->file_plus_1 != queue->machine->file + 1)
        return;
    abandon(queue, cached->track, true);
    resume_drain(queue, cached->track);
    abandon(queue, cached->track, true);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&execute_start, on_start}, {&execute_end, on_end}, {&notice_lost, on_lost}};
    struct workqueue *queue = model;
    queue->machine = machine;
    queue->drain = store_intern(machine->store, "drain_dead_softirq_workfn");
    queue->category = store_intern(machine->store, "workqueue");
    queue->unnamed = store_intern(machine->store, "[unknown function]");
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    vector_free(&((struct workqueue *)model)->running);
    vector_free(&((struct workqueue *)model)->drains);
    vector_free(&((struct workqueue *)model)->cpu_args);
    vector_free(&((struct workqueue *)model)->soft_tracks);
}

const struct model_type workqueue_model = {sizeof(struct workqueue), start, NULL, release};
