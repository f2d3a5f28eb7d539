/*
 * virtio-gpu. Every command to the host is a job, queued and submitted when it enters the queue and signalled at its
 * response. That is a round trip, of which the host's GPU is only a part.
 *
 * A response's `type` is its own, and not the command's. Newer kernels give both a seqno. In older ones a fenced
 * command pairs by its fence id, and the rest by order: a host that renders in 3D answers those at once, and holds
 * the fenced ones back until their work is done.
 */
#include "gpu/drivers/dma_fence.h"
#include "model/lanes.h"

enum { CURSOR_QUEUE = 1 };
enum { COMMAND_HAS_FENCE = 1 };

/* An event without a seqno, kept until the gaps are known. */
struct step {
    int64_t ts;
    enum { STEP_COMMAND, STEP_RESPONSE, STEP_FENCED_RESPONSE } kind;
    uint32_t job; /* NO_ID for a STEP_RESPONSE */
};

struct queue {
    uint32_t engine;
    VECTOR(struct step) steps;
};

struct emitted_fence {
    uint32_t context, seqno;
};

struct virtio_gpu {
    struct gpus *gpus;
    struct lanes lanes;
    string_id driver;
    VECTOR(struct queue) queues;
    VECTOR(struct emitted_fence) emitted; /* by thread_slot() */
    struct map queue_by_place, gpu_by_device;
    struct map by_seqno, by_fence_id; /* unanswered jobs, by engine and that */
    struct map without_fence;         /* fenced jobs whose dma_fence_emit was not seen, by fence id */
};

enum { QUEUE_NAME, TYPE, SEQNO, NUM_FREE, DEV, VQ, FLAGS, FENCE_ID, CONTEXT };
static const struct event_field fields[] = {
    {"name", FIELD_UNUSED, 5},  {"type", FIELD_INT, 8},     {"seqno", FIELD_INT, 7},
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

/* By number, for `name` is an address in perf's recordings of Linux 6.1. */
static bool is_cursor(const struct kernel_event *event)
{
    return event_int(event, VQ) == CURSOR_QUEUE;
}

static bool is_fenced(const struct kernel_event *event)
{
    return event_u64(event, FLAGS) & COMMAND_HAS_FENCE;
}

/* `dev` counts all virtio devices, disks too, so it is no GPU's number. */
static uint32_t gpu_of(struct virtio_gpu *virtio, uint64_t device)
{
    uint32_t ugpu = map_get(&virtio->gpu_by_device, device, 0);
    if (ugpu == MAP_MISSING) {
        ugpu = gpu_add_device(virtio->gpus);
        map_put(&virtio->gpu_by_device, device, 0, ugpu);
    }
    return ugpu;
}

static struct queue *queue_of(struct virtio_gpu *virtio, const struct kernel_event *event)
{
    uint64_t device = event_u64(event, DEV);
    uint32_t index = map_get(&virtio->queue_by_place, device, is_cursor(event));
    if (index == MAP_MISSING) {
        struct gpu_engine engine = {
            .ugpu = gpu_of(virtio, device),
            .name = store_intern(virtio->gpus->machine->store, is_cursor(event) ? "cursor" : "control"),
            .driver = virtio->driver,
            .kind = ENGINE_QUEUE,
        };
        index = (uint32_t)virtio->queues.count;
        vector_push(&virtio->queues, (struct queue){gpu_engine_get(virtio->gpus, &engine)});
        map_put(&virtio->queue_by_place, device, is_cursor(event), index);
    }
    return &virtio->queues.items[index];
}

/* Notes the queue's free entries, and returns the key of its slices' tracks. Both are Perfetto's. */
static struct track_key count_room(struct machine *machine, const struct kernel_event *event)
{
    static const struct track_type commands[] = {{"virtgpu_queue_event", SCOPE_GLOBAL, false, "Virtgpu Control Queue"},
                                                 {"virtgpu_queue_event", SCOPE_GLOBAL, false, "Virtgpu Cursor Queue"}};
    static const struct track_type room[] = {{"virtgpu_num_free", SCOPE_GLOBAL, true, "Virtgpu Control Free"},
                                             {"virtgpu_num_free", SCOPE_GLOBAL, true, "Virtgpu Cursor Free"}};
    uint32_t device = (uint32_t)event_int(event, DEV);
    struct track_key key = {&room[is_cursor(event)], machine->file, device};
    if (event_has(event, NUM_FREE))
        tracks_add_value(machine->tracks, tracks_get(machine->tracks, &key), event->ts,
                         (double)event_int(event, NUM_FREE));
    return (struct track_key){&commands[is_cursor(event)], machine->file, device};
}

/* A command that another file speaks for still shows on this file's counter. */
static void on_copy(void *state, const struct kernel_event *event)
{
    struct machine *machine = ((struct virtio_gpu *)state)->gpus->machine;
    if (machine->is_copy)
        count_room(machine, event);
}

/* A fence has seqno 0 at dma_fence_init. It gets its id here, just before the same thread queues its command. */
static void on_fence_emitted(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    if (event_name(event, FENCE_DRIVER) == virtio->driver)
        *vector_at(&virtio->emitted, thread_slot(virtio->gpus->machine, event->utid)) =
            (struct emitted_fence){(uint32_t)event_u64(event, FENCE_CONTEXT), (uint32_t)event_u64(event, FENCE_SEQNO)};
}

static void attach_fence(struct virtio_gpu *virtio, const struct gpu_job *job, const struct kernel_event *event)
{
    struct emitted_fence *fence = vector_at(&virtio->emitted, thread_slot(virtio->gpus->machine, event->utid));
    uint32_t id = (uint32_t)event_u64(event, FENCE_ID);
    if (id != 0 && fence->seqno == id)
        gpu_fence_attach(virtio->gpus, fence->context, id, job);
    else
        map_put(&virtio->without_fence, id, 0, gpu_job_index(virtio->gpus, job));
    *fence = (struct emitted_fence){0};
}

/* Where dma_fence_emit was not recorded, the id alone finds the job, unless another device counts too. */
static void on_fence_awaited(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    if (event_name(event, FENCE_DRIVER) != virtio->driver || virtio->gpu_by_device.count != 1)
        return;
    uint32_t id = (uint32_t)event_u64(event, FENCE_SEQNO), job = map_remove(&virtio->without_fence, id, 0);
    if (job != MAP_MISSING)
        gpu_fence_attach(virtio->gpus, event_u64(event, FENCE_CONTEXT), id, &virtio->gpus->jobs.items[job]);
}

static void on_queued(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    struct machine *machine = virtio->gpus->machine;
    struct track_key tracks = count_room(machine, event);
    struct queue *queue = queue_of(virtio, event);
    struct gpu_job *job = gpu_job_add(virtio->gpus, queue->engine);
    uint32_t index = gpu_job_index(virtio->gpus, job);
    job->name = store_intern(machine->store, command_name(event_u64(event, TYPE)));
    job->context = event_int(event, CONTEXT);
    job->utid = event->utid;
    job->queued_ts = job->submit_ts = event->ts;
    if (is_fenced(event))
        attach_fence(virtio, job, event);

    if (event_has(event, SEQNO)) {
        job->seqno = event_int(event, SEQNO);
        struct slice_mark mark = {event->ts, lanes_begin(&virtio->lanes, &tracks, job->seqno), job->name};
        job->slice = slices_begin(machine->slices, &mark);
        map_put(&virtio->by_seqno, queue->engine, event_u64(event, SEQNO), index);
    } else if (is_fenced(event)) {
        map_put(&virtio->by_fence_id, queue->engine, event_u64(event, FENCE_ID), index);
    } else {
        vector_push(&queue->steps, (struct step){event->ts, STEP_COMMAND, index});
    }
}

static void on_response(void *state, const struct kernel_event *event)
{
    struct virtio_gpu *virtio = state;
    struct gpus *gpus = virtio->gpus;
    struct track_key tracks = count_room(gpus->machine, event);
    struct queue *queue = queue_of(virtio, event);
    uint32_t job;
    if (event_has(event, SEQNO)) {
        uint32_t track = lanes_end(&virtio->lanes, &tracks, event_int(event, SEQNO));
        if (track != NO_LANE)
            slices_end(gpus->machine->slices, &(struct slice_mark){event->ts, track});
        job = map_remove(&virtio->by_seqno, queue->engine, event_u64(event, SEQNO));
    } else if (is_fenced(event)) {
        job = map_remove(&virtio->by_fence_id, queue->engine, event_u64(event, FENCE_ID));
        if (job != MAP_MISSING)
            vector_push(&queue->steps, (struct step){event->ts, STEP_FENCED_RESPONSE, job});
    } else {
        vector_push(&queue->steps, (struct step){event->ts, STEP_RESPONSE, NO_ID});
        return;
    }
    if (job != MAP_MISSING)
        gpu_job_signal(gpus, &gpus->jobs.items[job], event);
    else
        gpu_stray_end(gpus, queue->engine, event->ts);
}

/*
 * How many commands were outstanding before the first step: the fewest that leave no response ahead of its command,
 * which is exact if the queue ever runs empty. A fenced response follows those of all earlier commands, so it sets a
 * limit, and a command that is missing further on cannot shift what came before.
 */
static int64_t count_outstanding(const struct step *steps, size_t count)
{
    int64_t responses = 0, commands = 0, least = 0, most = INT64_MAX, commands_before_fence = 0;
    for (size_t i = 0, passed = 0; i < count && least < most; i++) {
        commands += steps[i].kind == STEP_COMMAND;
        responses += steps[i].kind == STEP_RESPONSE;
        least = max_i64(least, responses - commands);
        if (steps[i].kind != STEP_FENCED_RESPONSE)
            continue;
        for (; passed < i && (steps[passed].kind != STEP_COMMAND || steps[passed].job < steps[i].job); passed++)
            commands_before_fence += steps[passed].kind == STEP_COMMAND;
        if (commands_before_fence > 0)
            most = min_i64(most, responses - commands_before_fence);
    }
    return least;
}

/* No events are known to be lost among these steps. */
static void pair_by_order(struct gpus *gpus, uint32_t engine, const struct step *steps, size_t count)
{
    int64_t outstanding = count_outstanding(steps, count);
    uint32_t first_open_job = 0; /* earlier ones lost their responses */
    for (size_t i = 0, oldest = 0; i < count; i++) {
        if (steps[i].kind == STEP_FENCED_RESPONSE)
            first_open_job = (uint32_t)max_u64(first_open_job, steps[i].job);
        if (steps[i].kind != STEP_RESPONSE)
            continue;
        while (oldest < i && (steps[oldest].kind != STEP_COMMAND || steps[oldest].job < first_open_job))
            oldest++;
        if (outstanding-- > 0 || oldest == i)
            gpu_stray_end(gpus, engine, steps[i].ts);
        else
            gpus->jobs.items[steps[oldest++].job].signal_ts = steps[i].ts;
    }
}

static void finish(void *state)
{
    struct virtio_gpu *virtio = state;
    vector_each(queue, &virtio->queues) {
        const struct step *steps = queue->steps.items;
        for (size_t first = 0, end = 1; first < queue->steps.count; end++) {
            if (end < queue->steps.count && !gaps_between(&virtio->gpus->gaps, steps[end - 1].ts, steps[end].ts))
                continue;
            pair_by_order(virtio->gpus, queue->engine, steps + first, end - first);
            first = end;
        }
    }
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription subscriptions[] = {{&cmd_queue, on_queued},
                                                        {&cmd_response, on_response},
                                                        {&cmd_queue, on_copy, PER_FILE},
                                                        {&cmd_response, on_copy, PER_FILE}};
    struct machine *machine = gpus->machine;
    *(struct virtio_gpu *)state =
        (struct virtio_gpu){gpus, {.tracks = machine->tracks}, store_intern(machine->store, "virtio_gpu")};
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), state);
    dma_fence_subscribe(gpus, FENCE_EMIT, on_fence_emitted, state);
    dma_fence_subscribe(gpus, FENCE_WAIT_START, on_fence_awaited, state);
}

static void release(void *state)
{
    struct virtio_gpu *virtio = state;
    lanes_free(&virtio->lanes);
    vector_each(queue, &virtio->queues)
        vector_free(&queue->steps);
    vector_free(&virtio->queues);
    vector_free(&virtio->emitted);
    map_free(&virtio->queue_by_place);
    map_free(&virtio->gpu_by_device);
    map_free(&virtio->by_seqno);
    map_free(&virtio->by_fence_id);
    map_free(&virtio->without_fence);
}

const struct gpu_driver virtio_gpu_driver = {sizeof(struct virtio_gpu), start, finish, release};
