/*
 * GraphicsFrameEvent: the moments in a buffer's life, and the phases between them. The app has it from dequeue to
 * queue, the GPU until its acquire fence, SurfaceFlinger from latch to present, and the display until the layer's next.
 */
#include <stdio.h>

#include "import/perfetto/fields.h"
#include "model/tracks.h"

enum { GRAPHICS_FRAME_PACKET = 57, FRAME_BUFFER_EVENT = WIRE_LEN(1) };
enum { BUFFER_FRAME = 1, BUFFER_MOMENT, BUFFER_LAYER, BUFFER_DURATION, BUFFER_ID };
enum moment { DEQUEUE = 1, QUEUE, ACQUIRE = 4, LATCH, PRESENT = 8 };

static const char *const moment_names[] = {"unspecified_event",
                                           "Dequeue",
                                           "Queue",
                                           "Post",
                                           "AcquireFenceSignaled",
                                           "Latch",
                                           "HWCCompositionQueued",
                                           "FallbackComposition",
                                           "PresentFenceSignaled",
                                           "ReleaseFenceSignaled",
                                           "Modify",
                                           "Detach",
                                           "Attach",
                                           "Cancel"};

static const struct track_type buffer_track = {"graphics_frame_event", SCOPE_GLOBAL};

struct buffer_event {
    int64_t ts, dur;
    uint64_t moment;
    uint32_t number, buffer, frame;
    string_id layer;
};

/* A slice that waits for its end. An app's also waits for its frame number, which a dequeue does not know. */
struct phase {
    const struct buffer_event *start; /* NULL if there is none */
    uint32_t track;
};

struct buffer {
    struct phase phase;
    int64_t queue_ts, acquire_ts, latch_ts; /* or CELL_NULL */
};

struct graphics_frames {
    VECTOR(struct buffer_event) events;
    VECTOR(struct buffer) buffers; /* and one for each layer's display */
    struct map buffer_by_id;
};

#define THE_DISPLAY UINT64_MAX

static void take(void *state, const struct trace_packet *packet)
{
    struct graphics_frames *self = state;
    struct fields event;
    if (packet->ts_is_lost || !payload_is_whole(packet) ||
        !fields_read_checked(&event, wire_get_bytes(packet->payload, FRAME_BUFFER_EVENT), packet))
        return;
    uint64_t dur = int_of(&event, BUFFER_DURATION);
    if (!has_int(&event, BUFFER_ID))
        packet_problem(packet, PROBLEM_BUFFER_EVENT_INVALID);
    else if (dur > (uint64_t)(TS_MAX - packet->ts))
        packet_problem(packet, PROBLEM_GPU_DURATION_INVALID);
    else
        vector_push(&self->events,
                    {packet->ts, (int64_t)dur, (uint64_t)int_or_null(&event, BUFFER_MOMENT),
                     (uint32_t)self->events.count, (uint32_t)int_of(&event, BUFFER_ID),
                     (uint32_t)int_of(&event, BUFFER_FRAME), text_of(&event, BUFFER_LAYER, packet->import)});
}

static struct buffer *find_buffer(struct graphics_frames *self, uint64_t id, string_id layer)
{
    uint32_t at = map_get(&self->buffer_by_id, id, layer);
    if (at == MAP_MISSING) {
        at = (uint32_t)self->buffers.count;
        vector_push(&self->buffers, {{NULL}, CELL_NULL, CELL_NULL, CELL_NULL});
        map_put(&self->buffer_by_id, id, layer, at);
    }
    return &self->buffers.items[at];
}

/* A `prefix` of NULL means the layer's display. */
static uint32_t find_track(struct machine *machine, const char *prefix, const struct buffer_event *event)
{
    char name[1024];
    const char *layer = store_text(machine->store, event->layer).data;
    if (prefix)
        snprintf(name, sizeof(name), "%s%u %s", prefix, event->buffer, layer);
    else
        snprintf(name, sizeof(name), "Display_%s", layer);
    struct track_key key = {&buffer_track, machine->file, 0, store_intern(machine->store, name)};
    return tracks_get(machine->tracks, &key);
}

static int64_t frame_args(struct store *store, uint32_t frame, string_id layer)
{
    int64_t set = CELL_NULL;
    args_add(store, &set, store_intern(store, "frame_number"), ARG_INT, frame);
    args_add(store, &set, store_intern(store, "layer_name"), ARG_STRING,
             layer != STRING_NONE ? layer : store_intern(store, "no_layer_name"));
    return set;
}

static void add_gap(struct store *store, int64_t *set, const char *key, int64_t from, int64_t to)
{
    if (from != CELL_NULL && to != CELL_NULL)
        args_add(store, set, store_intern(store, key), ARG_INT, max_i64(to - from, 0));
}

static void add_moment(struct machine *machine, const struct buffer *buffer, const struct buffer_event *event)
{
    struct store *store = machine->store;
    int64_t set = frame_args(store, event->frame, event->layer);
    if (event->moment == PRESENT) {
        add_gap(store, &set, "queue_to_acquire_time", buffer->queue_ts, buffer->acquire_ts);
        add_gap(store, &set, "acquire_to_latch_time", buffer->acquire_ts, buffer->latch_ts);
        add_gap(store, &set, "latch_to_present_time", buffer->latch_ts, event->ts);
    }
    struct slice_mark mark = {event->ts, find_track(machine, "Buffer: ", event),
                              store_intern(store, NAME_IN(moment_names, event->moment, "unknown_event")),
                              .arg_set = set};
    slices_add(machine->slices, &mark, event->dur);
}

/* An `end` of NULL means that the trace does not show it. */
static void end_phase(struct machine *machine, struct phase *phase, const struct buffer_event *end)
{
    const struct buffer_event *start = phase->start;
    if (!start)
        return;
    phase->start = NULL;
    uint32_t frame = start->moment != DEQUEUE ? start->frame : end ? end->frame : 0;
    char name[16];
    snprintf(name, sizeof(name), "%u", frame);
    struct slice_mark mark = {start->ts, phase->track, store_intern(machine->store, name),
                              .arg_set = frame_args(machine->store, frame, start->layer)};
    if (end)
        slices_add(machine->slices, &mark, end->ts - start->ts);
    else
        slices_abandon(machine->slices, slices_begin(machine->slices, &mark));
}

static void begin_phase(struct machine *machine, struct phase *phase, const char *prefix,
                        const struct buffer_event *event)
{
    end_phase(machine, phase, NULL);
    *phase = (struct phase){event, find_track(machine, prefix, event)};
}

static void follow_buffer(struct machine *machine, struct buffer *buffer, const struct buffer_event *event)
{
    const struct buffer_event *start = buffer->phase.start;
    uint64_t began_by = start ? start->moment : 0;
    if ((began_by == DEQUEUE && event->moment == QUEUE) || (began_by == QUEUE && event->moment == ACQUIRE) ||
        (began_by == LATCH && event->moment == PRESENT))
        end_phase(machine, &buffer->phase, event);

    if (event->moment == DEQUEUE) {
        begin_phase(machine, &buffer->phase, "APP_", event);
    } else if (event->moment == QUEUE) {
        buffer->queue_ts = event->ts;
        /* The GPU may be done before the app queues the buffer. */
        if (began_by != DEQUEUE || buffer->acquire_ts <= start->ts)
            begin_phase(machine, &buffer->phase, "GPU_", event);
    } else if (event->moment == ACQUIRE) {
        buffer->acquire_ts = event->ts;
    } else if (event->moment == LATCH) {
        buffer->latch_ts = event->ts;
        begin_phase(machine, &buffer->phase, "SF_", event);
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct buffer_event *a = left, *b = right;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->number, b->number);
}

static void finish(void *state, struct import *import)
{
    struct graphics_frames *self = state;
    struct machine *machine = import->machine;
    vector_sort(&self->events, compare_events);
    vector_each(event, &self->events) {
        struct buffer *buffer = find_buffer(self, event->buffer, event->layer);
        add_moment(machine, buffer, event);
        follow_buffer(machine, buffer, event);
        if (event->moment == PRESENT) {
            struct phase *shown = &find_buffer(self, THE_DISPLAY, event->layer)->phase;
            end_phase(machine, shown, event);
            begin_phase(machine, shown, NULL, event);
        }
    }
    vector_each(buffer, &self->buffers)
        end_phase(machine, &buffer->phase, NULL);
}

static void free_state(void *state)
{
    struct graphics_frames *self = state;
    vector_free(&self->events);
    vector_free(&self->buffers);
    map_free(&self->buffer_by_id);
}

const struct data_source graphics_frame_source = {
    {GRAPHICS_FRAME_PACKET}, sizeof(struct graphics_frames), .take = take, .finish = finish, .free = free_state};
