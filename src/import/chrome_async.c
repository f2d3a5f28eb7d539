/* Asynchronous slices. Those with one id nest on one track, which is named after the outermost. */
#include "base/sort.h"
#include "import/chrome.h"

static char nestable_phase(char phase)
{
    return (char)(phase == 'b' || phase == 'S' ? 'b' : phase == 'e' || phase == 'F' ? 'e' : 'n');
}

void chrome_take_async(struct chrome *chrome, const struct chrome_event *event, const struct chrome_thread *thread)
{
    if (!(event->flags & CHROME_HAS_ID)) {
        chrome_count(chrome, PROBLEM_JSON_EVENT_INVALID, event);
        return;
    }
    char phase = nestable_phase(event->phase);
    uint32_t upid = event->flags & CHROME_ID_IS_LOCAL ? thread->upid : NO_ID;
    /* The older phases do not nest: their name is part of their key. */
    string_id key_name = phase == event->phase ? STRING_NONE : event->name;
    uint64_t scope = hash_pair((uint64_t)event->category << 32 | event->id_scope, (uint64_t)key_name << 32 | upid);
    uint64_t cookie = hash_pair(event->id, scope + (event->flags & CHROME_ID_IS_TEXT));
    vector_push(&chrome->async, {event->ts, chrome_arg_set(chrome, event), cookie, event->bind_id, event->name,
                                 event->category, upid, event->flags, phase});
}

static struct track_key group_of(const struct chrome *chrome, const struct chrome_async *event)
{
    static const struct track_type global = {"legacy_async_global_slice", SCOPE_GLOBAL};
    static const struct track_type of_process = {"legacy_async_process_slice", SCOPE_PROCESS};
    bool is_global = event->upid == NO_ID;
    return (struct track_key){is_global ? &global : &of_process, chrome->machine->file, is_global ? 0 : event->upid,
                              event->root_name};
}

/* Takes the slice that `end` closes out of its id's chain of open ones. NULL if none has its name. */
static const struct chrome_async *take_beginning(struct chrome *chrome, const struct chrome_async *end)
{
    struct chrome_async *all = chrome->async.items;
    uint32_t innermost = map_get(&chrome->innermost_async, end->cookie, 0), *link = &innermost;
    for (int step = 0; *link != MAP_MISSING && step < MAX_END_SEARCH; step++, link = &all[*link].outer) {
        const struct chrome_async *open = &all[*link];
        if (end->name != STRING_NONE && end->name != open->name)
            continue;
        *link = open->outer;
        if (innermost == MAP_MISSING)
            map_remove(&chrome->innermost_async, end->cookie, 0);
        else
            map_put(&chrome->innermost_async, end->cookie, 0, innermost);
        return open;
    }
    return NULL;
}

static void end_slice(struct chrome *chrome, const struct chrome_async *event)
{
    const struct chrome_async *beginning = take_beginning(chrome, event);
    if (!beginning) {
        problems_add(chrome->import->problems, PROBLEM_END_WITHOUT_BEGIN, 1, event->ts);
        return;
    }
    struct track_key group = group_of(chrome, beginning);
    uint32_t track = lanes_end(&chrome->lanes, &group, (int64_t)event->cookie);
    slices_end(chrome->machine->slices,
               &(struct slice_mark){event->ts, track, event->name, event->category, event->arg_set});
}

static void begin_slice(struct chrome *chrome, uint32_t index)
{
    struct chrome_async *event = &chrome->async.items[index];
    if (event->name == STRING_NONE)
        event->name = chrome->no_name;
    event->outer = map_get(&chrome->innermost_async, event->cookie, 0);
    event->root_name = event->outer == MAP_MISSING ? event->name : chrome->async.items[event->outer].root_name;
    struct track_key group = group_of(chrome, event);
    uint32_t track = lanes_begin(&chrome->lanes, &group, (int64_t)event->cookie);
    if (event->phase == 'n')
        lanes_end(&chrome->lanes, &group, (int64_t)event->cookie);
    else
        map_put(&chrome->innermost_async, event->cookie, 0, index);
    struct slice_mark mark = {event->ts, track, event->name, event->category, event->arg_set};
    slice_handle slice = slices_add(chrome->machine->slices, &mark, event->phase == 'n' ? 0 : -1);
    if (event->flags & CHROME_HAS_BIND_ID)
        chrome_bind_flow(chrome, event->ts, event->bind_id, event->flags, slice);
}

void chrome_finish_async(struct chrome *chrome)
{
    size_t count = chrome->async.count;
    int64_t *times = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = chrome->async.items[i].ts;
    uint32_t *order = sort_indexes(times, count);
    free(times);
    for (size_t i = 0; i < count; i++) {
        if (chrome->async.items[order[i]].phase == 'e')
            end_slice(chrome, &chrome->async.items[order[i]]);
        else
            begin_slice(chrome, order[i]);
    }
    free(order);
}
