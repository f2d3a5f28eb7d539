/* The steps of suspending and resuming the machine, as slices that may overlap. */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/lanes.h"
#include "model/slices.h"
#include "store/args.h"

static const struct track_type steps_track = {"suspend_resume", SCOPE_GLOBAL, false, "Suspend/Resume Latency"};

struct suspend {
    struct machine *machine;
    struct lanes lanes;
    string_id entering; /* the name of the open suspend_enter step */
};

enum { ACTION, VAL, START };
static const struct field_word edges[] = {{"begin", 1}, {"end", 0}, {0}};
static const struct event_field fields[] = {
    {"action", FIELD_NAME, 1}, {"val", FIELD_INT, 2}, {"start", FIELD_INT, 3, edges}};
static const struct event_type suspend_resume = {"power", "suspend_resume", 113, EVENT_FIELDS(fields),
                                                 EVENT_PATTERNS("{action}[{val}] {start}")};

static void end_step(struct suspend *suspend, const struct track_key *group, string_id name, int64_t ts)
{
    uint32_t track = lanes_end(&suspend->lanes, group, name);
    if (track == NO_LANE)
        problems_add(suspend->machine->problems, PROBLEM_END_WITHOUT_BEGIN, 1, ts);
    else
        slices_end(suspend->machine->slices, &(struct slice_mark){ts, track});
    if (name == suspend->entering)
        suspend->entering = STRING_NONE;
}

static void begin_step(struct suspend *suspend, const struct track_key *group, string_id name,
                       const struct kernel_event *event)
{
    struct store *store = suspend->machine->store;
    if (lanes_is_open(&suspend->lanes, group, name))
        slices_cut(suspend->machine->slices, lanes_end(&suspend->lanes, group, name), event->ts);
    struct slice_mark mark = {event->ts, lanes_begin(&suspend->lanes, group, name), name, .arg_set = CELL_NULL};
    args_add(store, &mark.arg_set, store_intern(store, "utid"), ARG_UINT, event->utid);
    args_add(store, &mark.arg_set, store_intern(store, "cpu"), ARG_UINT, event->cpu);
    args_add(store, &mark.arg_set, store_intern(store, "event_type"), ARG_STRING,
             store_intern(store, "Main Kernel Suspend Event"));
    slices_begin(suspend->machine->slices, &mark);
}

static void on_step(void *model, const struct kernel_event *event)
{
    struct suspend *suspend = model;
    struct store *store = suspend->machine->store;
    struct str action = string_pool_get(store->strings, event_name(event, ACTION));
    struct track_key group = {&steps_track, suspend->machine->file};

    /* This step's value is a CPU, and another may end it. */
    int value = str_equal(action, STR("timekeeping_freeze")) ? 0 : (int)event_int(event, VAL);
    char text[64];
    snprintf(text, sizeof(text), "%s(%d)", action.data, value);
    string_id name = store_intern(store, text);
    if (event_int(event, START)) {
        begin_step(suspend, &group, name, event);
        if (str_equal(action, STR("suspend_enter")))
            suspend->entering = name;
        return;
    }
    end_step(suspend, &group, name, event->ts);

    /* When freezing fails, the kernel thaws without ending suspend_enter. */
    if (suspend->entering != STRING_NONE && str_equal(action, STR("thaw_processes")))
        end_step(suspend, &group, suspend->entering, event->ts);
}

static void start(void *model, struct machine *machine)
{
    *(struct suspend *)model = (struct suspend){machine, {.tracks = machine->tracks}};
    machine_subscribe(machine, &(struct subscription){&suspend_resume, on_step}, 1, model);
}

static void release(void *model)
{
    lanes_free(&((struct suspend *)model)->lanes);
}

const struct model_type suspend_model = {sizeof(struct suspend), start, NULL, release};
