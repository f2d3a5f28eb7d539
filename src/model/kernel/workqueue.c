/* Work items, as slices on the workers that run them. A worker runs one at a time. */
#include "model/cpu_models.h"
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
    VECTOR(struct work) running; /* by track_slot() */
    VECTOR(int64_t) cpu_args;    /* each made at its first use, and shared */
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

static void on_start(void *model, const struct kernel_event *event)
{
    struct workqueue *queue = model;
    struct thread_slices *threads = queue->machine->thread_slices;
    uint32_t track = thread_slices_track(threads, event->utid);
    struct work *work = vector_at(&queue->running, track_slot(queue->machine, track));
    if (work->name != STRING_NONE)
        thread_slices_abandon(threads, track, work->slice);
    string_id name = event_has(event, FUNCTION) ? event_name(event, FUNCTION) : queue->unnamed;
    struct slice_mark mark = {event->ts, track, name, queue->category, cpu_args(queue, event->cpu)};
    *work = (struct work){event_u64(event, WORK), thread_slices_begin(threads, &mark), name};
}

static void on_end(void *model, const struct kernel_event *event)
{
    struct workqueue *queue = model;
    struct thread_slices *threads = queue->machine->thread_slices;
    uint32_t track = thread_slices_track(threads, event->utid);
    struct work *work = vector_at(&queue->running, track_slot(queue->machine, track));

    /* Text hides addresses until the kernel has a key to hash them with. */
    bool is_another = work->address && event_has(event, WORK) && work->address != event_u64(event, WORK);
    if (work->name == STRING_NONE)
        problems_add(queue->machine->problems, PROBLEM_END_WITHOUT_BEGIN, 1, event->ts);
    else if (is_another)
        thread_slices_abandon(threads, track, work->slice);
    else
        thread_slices_end(threads, &(struct slice_mark){event->ts, track, work->name});
    work->name = STRING_NONE;
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {{&execute_start, on_start}, {&execute_end, on_end}};
    struct workqueue *queue = model;
    queue->machine = machine;
    queue->category = store_intern(machine->store, "workqueue");
    queue->unnamed = store_intern(machine->store, "[unknown function]");
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    vector_free(&((struct workqueue *)model)->running);
    vector_free(&((struct workqueue *)model)->cpu_args);
}

const struct model_type workqueue_model = {sizeof(struct workqueue), start, NULL, release};
