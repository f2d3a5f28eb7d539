/*
 * Android's frame timeline. SurfaceFlinger writes a frame's beginning and end when it is over, tied by a cookie, and
 * frames overlap; so they are put in order first, and then on lanes.
 */
#include "import/perfetto/frame_timeline.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/flows.h"
#include "model/lanes.h"

enum { FRAME_TIMELINE_PACKET = 76 };

static const struct track_type expected_track = {"android_expected_frame_timeline", SCOPE_PROCESS, false,
                                                 "Expected Timeline"};
static const struct track_type actual_track = {"android_actual_frame_timeline", SCOPE_PROCESS, false,
                                               "Actual Timeline"};

struct frame_event {
    int64_t ts, cookie, token, display_token, arg_set;
    uint32_t number, upid;
    enum frame_kind kind;
    slice_handle slice; /* NO_ID if it has none */
};

struct frame_timeline {
    VECTOR(struct frame_event) events;
    struct lanes lanes;
    struct map open_by_cookie, expected_tokens, display_by_token;
};

static void add_event(struct frame_timeline *self, const struct trace_packet *packet, enum frame_kind kind,
                      const struct fields *frame)
{
    struct frame_event event = {packet->ts,
                                (int64_t)int_of(frame, FRAME_COOKIE),
                                (int64_t)int_of(frame, FRAME_TOKEN),
                                .number = (uint32_t)self->events.count,
                                .kind = kind,
                                .slice = NO_ID};
    unsigned pid_field = is_surface_frame(kind) ? SURFACE_PID : DISPLAY_PID;
    unsigned display_field = is_surface_frame(kind) ? SURFACE_DISPLAY_TOKEN : FRAME_TOKEN;
    bool has_start = has_int(frame, FRAME_TOKEN) && has_int(frame, pid_field) && has_int(frame, display_field);
    if (!has_int(frame, FRAME_COOKIE) || (kind != FRAME_END && !has_start)) {
        packet_problem(packet, PROBLEM_FRAME_INVALID);
        return;
    }
    if (kind != FRAME_END) {
        event.display_token = (int64_t)int_of(frame, display_field);
        event.arg_set = packet_arg_set(packet, kind);
        event.upid = threads_process_at(packet->import->machine->threads, (uint32_t)int_of(frame, pid_field), event.ts);
    }
    vector_push(&self->events, event);
}

static void take(void *state, const struct trace_packet *packet)
{
    struct fields event, frame;
    if (packet->ts_is_lost || !fields_read_checked(&event, packet->payload, packet))
        return;
    for (unsigned kind = EXPECTED_DISPLAY; kind <= FRAME_END; kind++) {
        if (!has_bytes(&event, kind))
            continue;
        if (fields_read_checked(&frame, bytes_of(&event, kind), packet))
            add_event(state, packet, kind, &frame);
        return;
    }
    packet_problem(packet, PROBLEM_FRAME_INVALID);
}

static struct track_key timeline_of(const struct machine *machine, const struct frame_event *start)
{
    bool is_actual = start->kind == ACTUAL_DISPLAY || start->kind == ACTUAL_SURFACE;
    return (struct track_key){is_actual ? &actual_track : &expected_track, machine->file, start->upid};
}

static void begin_frame(struct frame_timeline *self, struct machine *machine, struct frame_event *start)
{
    map_put(&self->open_by_cookie, (uint64_t)start->cookie, 0, (uint32_t)(start - self->events.items));
    if (start->kind == EXPECTED_SURFACE) {
        /* Each of an app's layers repeats the same expectation. */
        if (map_get(&self->expected_tokens, start->upid, (uint64_t)start->token) != MAP_MISSING)
            return;
        map_put(&self->expected_tokens, start->upid, (uint64_t)start->token, 0);
    }
    char name[24];
    snprintf(name, sizeof(name), "%" PRId64, start->token);
    struct track_key timeline = timeline_of(machine, start);
    struct slice_mark mark = {start->ts, lanes_begin(&self->lanes, &timeline, start->cookie),
                              store_intern(machine->store, name), .arg_set = start->arg_set};
    start->slice = slices_begin(machine->slices, &mark);
}

static void end_frame(struct frame_timeline *self, struct import *import, const struct frame_event *end)
{
    uint32_t at = map_remove(&self->open_by_cookie, (uint64_t)end->cookie, 0);
    if (at == MAP_MISSING) {
        problems_add(import->problems, PROBLEM_FRAME_END_UNPAIRED, 1, end->ts);
        return;
    }
    struct track_key timeline = timeline_of(import->machine, &self->events.items[at]);
    uint32_t track = lanes_end(&self->lanes, &timeline, end->cookie);
    if (track != NO_LANE)
        slices_end(import->machine->slices, &(struct slice_mark){end->ts, track});
}

/* An arrow leads from each app's frame to the next display frame with its token. */
static void link_frames(struct frame_timeline *self, struct store *store)
{
    for (size_t i = self->events.count; i-- > 0;) {
        const struct frame_event *event = &self->events.items[i];
        if (event->kind == ACTUAL_DISPLAY)
            map_put(&self->display_by_token, (uint64_t)event->token, 0, (uint32_t)i);
        uint32_t display = map_get(&self->display_by_token, (uint64_t)event->display_token, 0);
        if (event->kind == ACTUAL_SURFACE && display != MAP_MISSING)
            flows_link(store, event->ts, event->slice, self->events.items[display].slice);
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct frame_event *a = left, *b = right;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->number, b->number);
}

static void finish(void *state, struct import *import)
{
    struct frame_timeline *self = state;
    self->lanes.tracks = import->machine->tracks;
    vector_sort(&self->events, compare_events);
    vector_each(event, &self->events) {
        if (event->kind == FRAME_END)
            end_frame(self, import, event);
        else
            begin_frame(self, import->machine, event);
    }
    link_frames(self, import->machine->store);
}

static void free_state(void *state)
{
    struct frame_timeline *self = state;
    vector_free(&self->events);
    lanes_free(&self->lanes);
    map_free(&self->open_by_cookie);
    map_free(&self->expected_tokens);
    map_free(&self->display_by_token);
}

const struct data_source frame_timeline_source = {
    {FRAME_TIMELINE_PACKET}, sizeof(struct frame_timeline), .take = take, .finish = finish,
    .free = free_state,      .read_args = read_frame_args};
