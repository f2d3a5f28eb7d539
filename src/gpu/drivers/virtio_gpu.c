/*
 * virtio-gpu's commands to the host, each a slice from when it is queued until its response. Both carry the command's
 * seqno, except in older kernels, which get no slices. A response's `type` is its own, and not the command's.
 */
#include "gpu/driver.h"
#include "model/lanes.h"
#include "model/slices.h"

struct virtio_gpu {
    struct machine *machine;
    struct lanes lanes;
    string_id cursor;
};

enum { QUEUE_NAME, TYPE, SEQNO, NUM_FREE, DEV };
static const struct event_field fields[] = {
    {"name", FIELD_NAME, 5},    {"type", FIELD_INT, 8},     {"seqno", FIELD_INT, 7},
    {"num_free", FIELD_INT, 6}, {"dev", FIELD_INT, 2},      {"vq", FIELD_INT, 9},
    {"flags", FIELD_INT, 4},    {"fence_id", FIELD_INT, 3}, {"ctx_id", FIELD_INT, 1}};
#define OLD_PATTERN "vdev={dev} vq={vq} name={name} type={type} flags={flags} fence_id={fence_id} ctx_id={ctx_id}"
static const char *const patterns[] = {(OLD_PATTERN " num_free={num_free} seqno={seqno}"), OLD_PATTERN, NULL};
static const struct event_type cmd_queue = {"virtio_gpu", "virtio_gpu_cmd_queue", 468, EVENT_FIELDS(fields), patterns};
static const struct event_type cmd_response = {"virtio_gpu", "virtio_gpu_cmd_response", 469, EVENT_FIELDS(fields),
                                               patterns};

/* The high byte of a type is its group: 2D, 3D or cursor. */
static const char *command_name(uint64_t type)
{
    static const char *const names[][16] = {
        [1] = {"GET_DISPLAY_INFO", "RESOURCE_CREATE_2D", "RESOURCE_UNREF", "SET_SCANOUT", "RESOURCE_FLUSH",
               "TRANSFER_TO_HOST_2D", "RESOURCE_ATTACH_BACKING", "RESOURCE_DETACH_BACKING", "GET_CAPSET_INFO",
               "GET_CAPSET", "GET_EDID", "RESOURCE_ASSIGN_UUID", "RESOURCE_CREATE_BLOB", "SET_SCANOUT_BLOB"},
        [2] = {"CTX_CREATE", "CTX_DESTROY", "CTX_ATTACH_RESOURCE", "CTX_DETACH_RESOURCE", "RESOURCE_CREATE_3D",
               "TRANSFER_TO_HOST_3D", "TRANSFER_FROM_HOST_3D", "SUBMIT_3D", "RESOURCE_MAP_BLOB", "RESOURCE_UNMAP_BLOB"},
        [3] = {"UPDATE_CURSOR", "MOVE_CURSOR"},
    };
    uint64_t group = type >> 8, index = type & 0xff;
    const char *name = group < COUNT_OF(names) && index < COUNT_OF(names[0]) ? names[group][index] : NULL;
    return name ? name : "[unknown command]";
}

/* Notes the queue's free entries, and returns the key of its slices' tracks. */
static struct track_key take_queue(struct virtio_gpu *virtio, const struct kernel_event *event)
{
    static const struct track_type commands[] = {{"virtgpu_queue_event", SCOPE_GLOBAL, false, "Virtgpu Control Queue"},
                                                 {"virtgpu_queue_event", SCOPE_GLOBAL, false, "Virtgpu Cursor Queue"}};
    static const struct track_type room[] = {{"virtgpu_num_free", SCOPE_GLOBAL, true, "Virtgpu Control Free"},
                                             {"virtgpu_num_free", SCOPE_GLOBAL, true, "Virtgpu Cursor Free"}};
    struct machine *machine = virtio->machine;
    bool is_cursor = event_name(event, QUEUE_NAME) == virtio->cursor;
    uint32_t device = (uint32_t)event_int(event, DEV);
    if (event_has(event, NUM_FREE))
        tracks_add_value(machine->tracks,
                         tracks_get(machine->tracks, &(struct track_key){&room[is_cursor], machine->file, device}),
                         event->ts, (double)event_int(event, NUM_FREE));
    return (struct track_key){&commands[is_cursor], machine->file, device};
}

static void on_queued(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    struct track_key queue = take_queue(virtio, event);
    if (!event_has(event, SEQNO))
        return;
    struct slice_mark mark = {event->ts, lanes_begin(&virtio->lanes, &queue, event_int(event, SEQNO)),
                              store_intern(virtio->machine->store, command_name(event_u64(event, TYPE)))};
    slices_begin(virtio->machine->slices, &mark);
}

static void on_response(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    struct track_key queue = take_queue(virtio, event);
    uint32_t track = event_has(event, SEQNO) ? lanes_end(&virtio->lanes, &queue, event_int(event, SEQNO)) : NO_LANE;
    if (track != NO_LANE)
        slices_end(virtio->machine->slices, &(struct slice_mark){event->ts, track});
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription subscriptions[] = {{&cmd_queue, on_queued}, {&cmd_response, on_response}};
    struct machine *machine = gpus->machine;
    *(struct virtio_gpu *)state =
        (struct virtio_gpu){machine, {.tracks = machine->tracks}, store_intern(machine->store, "cursor")};
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), state);
}

static void release(void *state)
{
    lanes_free(&((struct virtio_gpu *)state)->lanes);
}

const struct gpu_driver virtio_gpu_driver = {sizeof(struct virtio_gpu), start, NULL, release};
