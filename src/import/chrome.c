/* Imports Chrome's JSON: finds each event's thread, makes its slice, or hands it to the part that knows its phase. */
#include "import/chrome.h"

#include "base/prefetch.h"

static void look_up_thread(struct chrome *chrome, const struct chrome_event *event, struct chrome_thread *thread)
{
    struct threads *threads = chrome->machine->threads;
    int64_t ts = event->phase == 'M' ? TS_MAX : event->ts;
    thread->upid = threads_process_at(threads, thread->pid, ts);
    thread->utid = threads_thread_at(threads, thread->pid, thread->tid, ts);
    struct process *process = &threads->processes.items[thread->upid];
    if (process->name == STRING_NONE)
        process->name = event->pid_word;
    threads_name(threads, thread->utid, event->tid_word, NAME_RECALLED);
}

static bool is_about_its_thread(const struct chrome *chrome, const struct chrome_event *event)
{
    if (event->phase == 'M')
        return str_starts_with(store_text(chrome->machine->store, event->name), STR("thread_"));
    if (strchr("iIR", event->phase))
        return event->instant_scope != 'g' && event->instant_scope != 'p';
    return strchr("XBEstfT", event->phase) != NULL;
}

/* An event without a tid belongs to the main thread. In one that is about a whole process, 0 stands for none. */
static int64_t tid_of(const struct chrome *chrome, const struct chrome_event *event, int64_t pid)
{
    return event->tid == JSON_ABSENT || (event->tid == 0 && !is_about_its_thread(chrome, event)) ? pid : event->tid;
}

static struct chrome_thread *thread_of(struct chrome *chrome, const struct chrome_event *event)
{
    int64_t pid = event->pid == NO_PID ? 0 : event->pid, tid = tid_of(chrome, event, pid);
    struct chrome_thread *thread = &chrome->recent[hash_pair((uint64_t)pid, (uint64_t)tid) % COUNT_OF(chrome->recent)];
    if (unlikely(!thread->known || thread->pid != pid || thread->tid != tid)) {
        *thread = (struct chrome_thread){pid, tid, .track = NO_ID, .known = !chrome->ids_are_reused};
        look_up_thread(chrome, event, thread);
    }
    return thread;
}

static uint32_t track_of(struct chrome *chrome, struct chrome_thread *thread)
{
    if (unlikely(thread->track == NO_ID))
        thread->track = tracks_of_thread(chrome->machine->tracks, chrome->machine->file, thread->utid);
    return thread->track;
}

/* `dur` is -1 for a beginning. */
static slice_handle add_slice(struct chrome *chrome, const struct chrome_event *event, uint32_t track, int64_t dur)
{
    struct thread_clocks clocks = {event->thread_ts, event->phase == 'X' ? event->thread_dur : CELL_NULL, CELL_NULL,
                                   CELL_NULL};
    struct slice_mark mark = {event->ts, track, event->name, event->category, chrome_arg_set(chrome, event)};
    if (clocks.ts != CELL_NULL || clocks.dur != CELL_NULL)
        mark.thread = &clocks;
    if (event->phase == 'E')
        return slices_end(chrome->machine->slices, &mark);
    if (mark.name == STRING_NONE)
        mark.name = chrome->no_name;
    slice_handle slice = slices_add(chrome->machine->slices, &mark, dur);
    if (unlikely(event->flags & CHROME_HAS_BIND_ID))
        chrome_bind_flow(chrome, event->ts, event->bind_id, event->flags, slice);
    return slice;
}

/* A duration of -1 is how Perfetto exports a slice that never ended. */
static void take_complete(struct chrome *chrome, const struct chrome_event *event, struct chrome_thread *thread)
{
    enum { UNFINISHED_NS = -1000 };
    if (unlikely(event->dur < 0 ? event->dur != UNFINISHED_NS : event->ts + event->dur > TS_MAX)) {
        chrome_count(chrome, PROBLEM_JSON_EVENT_INVALID, event);
        return;
    }
    slice_handle slice = add_slice(chrome, event, track_of(chrome, thread), max_i64(event->dur, -1));
    kineto_add(&chrome->kineto,
               &(struct kineto_event){event->ts, event->dur, event->wanted[JSON_ARG_CORRELATION],
                                      event->wanted[JSON_ARG_STREAM], event->wanted[JSON_ARG_DEVICE], event->name,
                                      event->category, thread->utid, slice, thread->pid, thread->tid});
}

static void take_instant(struct chrome *chrome, const struct chrome_event *event, struct chrome_thread *thread)
{
    static const struct track_type global = {"legacy_chrome_global_instants", SCOPE_GLOBAL};
    static const struct track_type of_process = {"chrome_process_instant", SCOPE_PROCESS};
    struct machine *machine = chrome->machine;
    uint32_t track;
    if (event->instant_scope == 'g')
        track = tracks_get(machine->tracks, &(struct track_key){&global, machine->file});
    else if (event->instant_scope == 'p')
        track = tracks_get(machine->tracks, &(struct track_key){&of_process, machine->file, thread->upid});
    else
        track = track_of(chrome, thread);
    add_slice(chrome, event, track, 0);
}

static void take_event(struct chrome *chrome, const struct chrome_event *event)
{
    if (unlikely(event->ts == JSON_ABSENT && event->phase != 'M')) {
        chrome_count(chrome, PROBLEM_JSON_EVENT_INCOMPLETE, event);
        return;
    }
    struct chrome_thread *thread = thread_of(chrome, event);
    switch (event->phase) {
    case 'X':
        take_complete(chrome, event, thread);
        break;
    case 'B':
    case 'E':
        add_slice(chrome, event, track_of(chrome, thread), -1);
        break;
    case 'i':
    case 'I':
    case 'R':
        take_instant(chrome, event, thread);
        break;
    case 's':
    case 't':
    case 'f':
        chrome_take_flow(chrome, event, track_of(chrome, thread));
        if (event->flags & CHROME_HAS_ID)
            kineto_add_flow(&chrome->kineto, thread->utid, event->ts, (int64_t)event->id);
        break;
    case 'b':
    case 'e':
    case 'n':
    case 'S':
    case 'p':
    case 'F':
        chrome_take_async(chrome, event, thread);
        break;
    case 'T':
        (event->flags & CHROME_HAS_ID ? chrome_take_async : chrome_take_state)(chrome, event, thread);
        break;
    case 'C':
        chrome_take_counter(chrome, event, thread);
        break;
    case 'M':
        chrome_take_metadata(chrome, event, thread);
        break;
    default:
        chrome_count(chrome, PROBLEM_JSON_PHASE_SKIPPED, event);
    }
}

static void take_events(void *context, const struct chrome_event *events, size_t count)
{
    enum { EVENTS_AHEAD = 8, FETCHED_AHEAD = 16 };
    struct chrome *chrome = context;
    if (unlikely(!chrome->has_events) && count) {
        chrome->has_events = true;
        chrome->kineto.is_declared = json_top_value(chrome->reader, "schemaVersion", &chrome->text).size > 0;
    }
    const struct time_shift *shift = &chrome->import->file->clock.shift;
    for (const struct chrome_event *event = events; count > 0; count--, event++) {
        for (size_t line = 0; line < sizeof(*event) && count > FETCHED_AHEAD; line += CACHE_LINE_BYTES)
            __builtin_prefetch((const char *)&event[FETCHED_AHEAD] + line);
        if (count > EVENTS_AHEAD)
            kineto_expect(&chrome->kineto, event[EVENTS_AHEAD].wanted[JSON_ARG_CORRELATION]);
        if (unlikely(event->phase == 'c') && event->ts != JSON_ABSENT && chrome_take_clock_sync(chrome, event))
            continue;
        if (likely(shift->count == 0) || event->ts == JSON_ABSENT || event->phase == 'M') {
            take_event(chrome, event);
            continue;
        }
        struct chrome_event shifted = *event;
        if (import_shift_time(chrome->import, shift, &shifted.ts))
            take_event(chrome, &shifted);
    }
}

static void note_progress(void *context, uint64_t bytes)
{
    const struct import *import = ((struct chrome *)context)->import;
    import->progress(import->progress_context, bytes);
}

static void name_devices(struct chrome *chrome)
{
    struct str devices = json_top_value(chrome->reader, "deviceProperties", &chrome->text);
    for (struct json_walk walk = json_walk(devices); json_next(&walk);) {
        int64_t number;
        struct str name = json_to_text(json_member(walk.value, "name"), &chrome->name);
        if (name.size && json_to_integer(json_member(walk.value, "id"), &number))
            kineto_name_device(&chrome->kineto, number, string_pool_intern(chrome->strings.pool, name));
    }
}

static bool run(void *state, void *reader, struct import *import, struct error *error)
{
    struct chrome *chrome = state;
    struct machine *machine = import->machine;
    chrome->import = import;
    chrome->machine = machine;
    chrome->reader = reader;
    chrome->no_name = store_intern(machine->store, "[No name]");
    chrome->lanes.tracks = machine->tracks;
    chrome->strings.pool = machine->store->strings;
    kineto_init(&chrome->kineto, import);
    chrome->ids_are_reused = machine->threads->reuses_tids;

    if (!json_read_events(reader, &(struct json_sink){chrome, take_events, note_progress, import->problems}, error))
        return false;
    chrome_describe_clock(chrome);
    chrome_finish_async(chrome);
    name_devices(chrome);
    kineto_finish(&chrome->kineto);
    chrome_finish_states(chrome);
    return true;
}

static void free_state(void *state)
{
    struct chrome *chrome = state;
    vector_free(&chrome->async);
    kineto_free(&chrome->kineto);
    lanes_free(&chrome->lanes);
    map_free(&chrome->innermost_async);
    vector_free(&chrome->name);
    vector_free(&chrome->text);
}

const struct importer json_importer = {&json_format, sizeof(struct chrome), run, free_state};
