/*
 * Writes to trace_marker in Android's convention. Any other text there goes to gpuvis_markers.c.
 *
 *   B|pid|name  E|pid               a slice on the writing thread      I|pid|name        an instant on it
 *   S|pid|name|id  F|pid|name|id    a slice of the process             C|pid|name|value  a counter
 *   G|pid|track|name|id  H|pid|track|id  the same on a named track     N|pid|track|name  an instant on one
 */
#include "model/atrace.h"

#include "model/cpu_models.h"
#include "model/gpuvis_markers.h"
#include "model/lanes.h"
#include "model/plain_markers.h"
#include "model/thread_slices.h"
#include "model/threads.h"
#include "store/args.h"

static const struct track_type async_track = {"atrace_async_slice", SCOPE_PROCESS};
static const struct track_type named_track = {"atrace_async_slice_for_track", SCOPE_PROCESS};
static const struct track_type counter_track = {"atrace_counter", SCOPE_PROCESS, true};

enum { RECENT_COUNTERS = 1024 };

struct recent_counter {
    uint32_t upid;
    string_id name;
    struct cached_track cached;
};

struct atrace {
    struct machine *machine;
    struct lanes lanes;
    struct gpuvis_markers gpuvis;
    string_id cookie_key, empty_name;
    VECTOR(struct recent_counter) recent_counters;
};

struct marker {
    const struct kernel_event *event;
    char phase;
    int64_t pid;
    struct str rest;
};

static string_id take_name(struct atrace *atrace, struct marker *marker)
{
    struct str name = str_split(&marker->rest, '|');
    return name.size ? string_cache_intern(atrace->machine->names, name) : STRING_NONE;
}

static ALWAYS_INLINE uint32_t own_track(struct atrace *atrace, const struct kernel_event *event, int64_t pid)
{
    struct machine *machine = atrace->machine;

    /* In a container the writer's idea of its pid is not the kernel's, so this never overrules the kernel. */
    if (unlikely(threads_upid(machine->threads, event->utid) == NO_ID) && pid > 0)
        threads_adopt(machine->threads, event->utid, pid);
    return thread_slices_track(machine->thread_slices, event->utid);
}

static ALWAYS_INLINE uint32_t named_process(struct threads *threads, const struct kernel_event *event, int64_t pid)
{
    uint32_t own = threads_upid(threads, event->utid);
    const struct process *process = own == NO_ID ? NULL : &threads->processes.items[own];
    return process && process->pid == pid && process->end_ts == CELL_NULL ? own : threads_get_process(threads, pid);
}

static struct track_key of_process(struct atrace *atrace, struct marker *marker, const struct track_type *type)
{
    struct machine *machine = atrace->machine;
    uint32_t upid = named_process(machine->threads, marker->event, marker->pid);
    return (struct track_key){type, machine->file, upid, take_name(atrace, marker)};
}

static void add_value(struct atrace *atrace, const struct kernel_event *event, int64_t pid, string_id name,
                      double value)
{
    struct machine *machine = atrace->machine;
    uint32_t upid = named_process(machine->threads, event, pid);
    size_t at = hash_pair(upid, name) % RECENT_COUNTERS;
    struct recent_counter *recent = vector_at(&atrace->recent_counters, at);
    if (unlikely(recent->upid != upid || recent->name != name || recent->cached.file_plus_1 != machine->file + 1)) {
        uint32_t track = tracks_get(machine->tracks, &(struct track_key){&counter_track, machine->file, upid, name});
        *recent = (struct recent_counter){upid, name, {machine->file + 1, track}};
    }
    tracks_add_value(machine->tracks, recent->cached.track, event->ts, value);
}

/* The write() that carries a marker would straddle the slice's edge, so it ends at the marker. */
static ALWAYS_INLINE struct slice_mark at_slice_edge(struct atrace *atrace, const struct marker *marker, string_id name)
{
    struct thread_slices *threads = atrace->machine->thread_slices;
    struct slice_mark mark = {marker->event->ts, own_track(atrace, marker->event, marker->pid), name};
    if (unlikely(thread_slices_syscall(threads, mark.track) != STRING_NONE))
        thread_slices_end_syscall(threads, mark.track, mark.ts, 0);
    return mark;
}

static bool begin_slice(struct atrace *atrace, const struct marker *marker)
{
    string_id name = marker->rest.size ? string_cache_intern(atrace->machine->names, marker->rest) : atrace->empty_name;
    struct slice_mark mark = at_slice_edge(atrace, marker, name);
    thread_slices_begin(atrace->machine->thread_slices, &mark);
    return true;
}

static bool end_slice(struct atrace *atrace, const struct marker *marker)
{
    struct slice_mark mark = at_slice_edge(atrace, marker, STRING_NONE);
    thread_slices_end(atrace->machine->thread_slices, &mark);
    return true;
}

static bool add_instant(struct atrace *atrace, struct marker *marker)
{
    struct slice_mark mark = {marker->event->ts};
    if (marker->phase == 'N') {
        struct track_key group = of_process(atrace, marker, &named_track);
        mark.track = lanes_free_track(&atrace->lanes, &group);
    } else {
        mark.track = own_track(atrace, marker->event, marker->pid);
    }
    mark.name = take_name(atrace, marker);
    if (mark.name != STRING_NONE)
        slices_add(atrace->machine->slices, &mark, 0);
    return mark.name != STRING_NONE;
}

static bool begin_async(struct atrace *atrace, struct marker *marker)
{
    struct track_key group = of_process(atrace, marker, marker->phase == 'S' ? &async_track : &named_track);
    string_id name = marker->phase == 'S' ? group.name : take_name(atrace, marker);
    int64_t cookie, args = CELL_NULL;
    if (name == STRING_NONE || !str_to_int(str_split(&marker->rest, '|'), &cookie))
        return false;

    /* S slices do not nest: a second with the same id is the first, said again. */
    if (marker->phase == 'S' && lanes_is_open(&atrace->lanes, &group, cookie))
        return true;
    args_add(atrace->machine->store, &args, atrace->cookie_key, ARG_INT, cookie);
    uint32_t track = lanes_begin(&atrace->lanes, &group, cookie);
    slices_begin(atrace->machine->slices, &(struct slice_mark){marker->event->ts, track, name, .arg_set = args});
    return true;
}

static bool end_async(struct atrace *atrace, struct marker *marker)
{
    struct track_key group = of_process(atrace, marker, marker->phase == 'F' ? &async_track : &named_track);
    struct str id = str_split(&marker->rest, '|');
    if (marker->phase == 'H' && marker->rest.size)
        id = str_split(&marker->rest, '|'); /* Older writers repeat the name. */
    int64_t cookie;
    if (!str_to_int(id, &cookie))
        return false;
    uint32_t track = lanes_end(&atrace->lanes, &group, cookie);
    if (track == NO_LANE)
        problems_add(atrace->machine->problems, PROBLEM_END_WITHOUT_BEGIN, 1, marker->event->ts);
    else
        slices_end(atrace->machine->slices, &(struct slice_mark){marker->event->ts, track});
    return true;
}

static bool set_counter(struct atrace *atrace, struct marker *marker)
{
    string_id name = take_name(atrace, marker);
    double value;
    if (name == STRING_NONE || !str_to_real(str_split(&marker->rest, '|'), &value))
        return false;
    add_value(atrace, marker->event, marker->pid, name, value);
    return true;
}

/* The usual pid, of a few digits, is read in one pass. */
static ALWAYS_INLINE bool take_pid(struct marker *marker)
{
    enum { SHORT_DIGITS = 9 };
    struct str text = marker->rest;
    size_t at = 0;
    for (; at < min_u64(text.size, SHORT_DIGITS) && text.data[at] >= '0' && text.data[at] <= '9'; at++)
        marker->pid = marker->pid * 10 + (text.data[at] - '0');
    if (likely(at && (at == text.size || text.data[at] == '|'))) {
        marker->rest = str_skip(text, at + 1);
        return true;
    }
    marker->pid = 0;
    return str_to_int(str_split(&marker->rest, '|'), &marker->pid) && marker->pid >= 0;
}

/* False only for text that is meant as a marker, and is malformed. */
static bool apply(struct atrace *atrace, struct marker *marker)
{
    bool has_pid = take_pid(marker);
    switch (marker->phase) {
    case 'B':
        return has_pid && begin_slice(atrace, marker);
    case 'E':
        return end_slice(atrace, marker);
    case 'I':
    case 'N':
        return has_pid && add_instant(atrace, marker);
    case 'S':
    case 'G':
        return has_pid && begin_async(atrace, marker);
    case 'F':
    case 'H':
        return has_pid && end_async(atrace, marker);
    case 'C':
        return has_pid && set_counter(atrace, marker);
    default:
        return true;
    }
}

enum { PRINT_IP, PRINT_BUF };
static const struct event_field print_fields[] = {{"ip", FIELD_UNUSED, 1}, {"buf", FIELD_TEXT, 2}};
static const struct event_type print = {"ftrace", "print", 3, EVENT_FIELDS(print_fields), EVENT_PATTERNS("{buf}")};

static void on_print(void *model, const struct kernel_event *event)
{
    struct atrace *atrace = model;
    struct str text = event_text(event, PRINT_BUF);
    if (trim_is_plain_marker(&text)) {
        plain_markers_add(atrace->machine, event, text);
        gpuvis_take_marker(&atrace->gpuvis, atrace->machine, event, text);
        return;
    }
    struct marker marker = {event, text.data[0], 0, str_skip(text, 2)};
    if (!apply(atrace, &marker))
        problems_add(atrace->machine->problems, PROBLEM_MARKER_MALFORMED, 1, event->ts);
}

void atrace_take_kernel_marker(struct atrace *atrace, const struct kernel_event *event, char phase, int64_t pid,
                               string_id name, int64_t value)
{
    struct machine *machine = atrace->machine;
    if (name == STRING_NONE)
        name = atrace->empty_name;
    if (phase == 'C' && pid >= 0)
        add_value(atrace, event, pid, name, (double)value);
    else if (phase == 'B')
        thread_slices_begin(machine->thread_slices,
                            &(struct slice_mark){event->ts, own_track(atrace, event, pid), name});
    else if (phase == 'E')
        thread_slices_end(machine->thread_slices, &(struct slice_mark){event->ts, own_track(atrace, event, pid)});
    else if (phase == 'I')
        slices_add(machine->slices, &(struct slice_mark){event->ts, own_track(atrace, event, pid), name}, 0);
    else
        problems_add(machine->problems, PROBLEM_MARKER_MALFORMED, 1, event->ts);
}

static void start(void *model, struct machine *machine)
{
    struct atrace *atrace = model;
    atrace->machine = machine;
    atrace->lanes.tracks = machine->tracks;
    atrace->cookie_key = store_intern(machine->store, "cookie");
    atrace->empty_name = store_intern(machine->store, "[empty slice name]");
    machine_subscribe(machine, &(struct subscription){&print, on_print}, 1, model);
    plain_markers_subscribe(machine);
    vendor_markers_subscribe(machine, atrace);
}

static void release(void *model)
{
    struct atrace *atrace = model;
    lanes_free(&atrace->lanes);
    gpuvis_markers_free(&atrace->gpuvis);
    vector_free(&atrace->recent_counters);
}

const struct model_type atrace_model = {sizeof(struct atrace), start, NULL, release};
