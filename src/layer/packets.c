/* Descriptions are lasting packets, and everything else depends on those alone, so that --ring can drop it. */
#include "layer/packets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/proto/tags.h"
#include "format/proto/writer.h"

enum { MAX_PACKET = 1024 }; /* every text in one is limited */

/* Field numbers. */
enum { PACKET_TRACK_EVENT = 11, PACKET_RENDER_STAGE = 53, PACKET_VULKAN_API = 65 };
enum { INTERNED_CONTEXT = 23, INTERNED_SPEC };
enum { CONTEXT_IID = 1, CONTEXT_PID, CONTEXT_API, API_VULKAN = 2 };
enum { SPEC_IID = 1, SPEC_NAME, SPEC_DESCRIPTION, SPEC_CATEGORY };
enum { TRACK_UUID = 1, TRACK_PROCESS = 3, TRACK_THREAD, TASK_PID = 1, TASK_TID, THREAD_NAME = 5, PROCESS_NAME };
enum { EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_NAME = 23, SLICE_BEGIN = 1, SLICE_END };
enum { API_OBJECT_NAME = 1, API_SUBMIT };
enum { OBJECT_PID = 1, OBJECT_DEVICE, OBJECT_TYPE, OBJECT_HANDLE, OBJECT_NAME };
enum { SUBMIT_DURATION = 1, SUBMIT_PID, SUBMIT_TID, SUBMIT_QUEUE, SUBMIT_COMMAND_BUFFER, SUBMIT_ID };
enum { RENDER_EVENT_ID = 1, RENDER_DURATION, RENDER_CONTEXT = 5, RENDER_EXTRA, RENDER_TARGET = 8, RENDER_PASS };
enum { RENDER_SUBMISSION = 10, RENDER_GPU, RENDER_COMMAND_BUFFER, RENDER_QUEUE, RENDER_KIND, RENDER_NAME = 17 };
enum { EXTRA_NAME = 1, EXTRA_VALUE };

static void put_tagged(struct message *message, uint32_t tag, uint64_t value)
{
    char *end = proto_encode_varint(proto_encode_varint(message->bytes + message->size, tag), value);
    message->size = (size_t)(end - message->bytes);
}

static void put_number(struct message *message, uint32_t field, uint64_t value)
{
    put_tagged(message, WIRE_INT(field), value);
}

static void put_text(struct message *message, uint32_t field, const char *text)
{
    size_t size = name_size(text);
    put_tagged(message, WIRE_LEN(field), size);
    memcpy(message->bytes + message->size, text, size);
    message->size += size;
}

/* A nested message's size always takes two bytes. */
static size_t begin(struct message *message, uint32_t tag)
{
    put_tagged(message, tag, 0x80);
    return message->size;
}

static void end(struct message *message, size_t begun)
{
    size_t size = message->size - begun;
    message->bytes[begun - 2] = (char)(size | 0x80);
    message->bytes[begun - 1] = (char)(size >> 7);
}

void packets_flush(struct packets *packets)
{
    struct message *messages[] = {&packets->lasting, &packets->timed};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        if (messages[i]->size > 1)
            connection_send(packets->connection, messages[i]->bytes, messages[i]->size);
        messages[i]->size = 1;
    }
}

/* Leaves room for two packets, so that a slice's begin and end go in one message. */
static void make_room(struct packets *packets, const struct message *message)
{
    if (message->size + 2 * (size_t)MAX_PACKET > LAYER_MAX_MESSAGE)
        packets_flush(packets);
}

static size_t begin_packet(struct packets *packets, struct message *message, int64_t ts)
{
    size_t packet = begin(message, TRACE_PACKET);
    put_tagged(message, PACKET_SEQUENCE_ID, packets->connection->sequence);
    if (ts)
        put_tagged(message, PACKET_TIMESTAMP, (uint64_t)ts);
    return packet;
}

/* The same for every device of a process. A tid of 0 stands for the process. */
static uint64_t track_uuid(const struct packets *packets, pid_t tid)
{
    return UINT64_C(0x766b) << 48 | (uint64_t)packets->device->tracking->pid << 24 | (uint64_t)tid;
}

/* Empty if the thread has gone. */
static void read_thread_name(pid_t tid, char *name, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/task/%d/comm", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, name, capacity);
    name[size > 0 ? size - 1 : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static void describe_task(struct packets *packets, pid_t tid, const char *name)
{
    struct message *out = &packets->lasting;
    make_room(packets, out);
    size_t packet = begin_packet(packets, out, 0), track = begin(out, PACKET_TRACK_DESCRIPTOR);
    put_number(out, TRACK_UUID, track_uuid(packets, tid));
    size_t task = begin(out, tid ? WIRE_LEN(TRACK_THREAD) : WIRE_LEN(TRACK_PROCESS));
    put_number(out, TASK_PID, (uint64_t)packets->device->tracking->pid);
    if (tid)
        put_number(out, TASK_TID, (uint64_t)tid);
    if (*name)
        put_text(out, tid ? THREAD_NAME : PROCESS_NAME, name);
    end(out, task);
    end(out, track);
    end(out, packet);
}

static void put_spec(struct message *out, uint64_t iid, const char *name, const char *description, unsigned category)
{
    size_t spec = begin(out, WIRE_LEN(INTERNED_SPEC));
    put_number(out, SPEC_IID, iid);
    put_text(out, SPEC_NAME, name);
    put_text(out, SPEC_DESCRIPTION, description);
    put_number(out, SPEC_CATEGORY, category);
    end(out, spec);
}

void packets_begin(struct packets *packets, struct device *device, struct connection *connection)
{
    enum { OTHER, GRAPHICS, COMPUTE };
    packets->device = device;
    packets->connection = connection;
    packets->timed.bytes[packets->timed.size++] = LAYER_TIMED;
    packets->lasting.bytes[packets->lasting.size++] = LAYER_LASTING;

    struct message *out = &packets->lasting;
    size_t packet = begin_packet(packets, out, 0);
    put_tagged(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);
    size_t interned = begin(out, PACKET_INTERNED_DATA), context = begin(out, WIRE_LEN(INTERNED_CONTEXT));
    put_number(out, CONTEXT_IID, connection->sequence);
    put_number(out, CONTEXT_PID, (uint64_t)device->tracking->pid);
    put_number(out, CONTEXT_API, API_VULKAN);
    end(out, context);
    put_spec(out, 1 + STAGE_COMMAND_BUFFER, "command buffer", "A primary command buffer", OTHER);
    put_spec(out, 1 + STAGE_RENDER_PASS, "render pass", "A render pass instance", GRAPHICS);
    put_spec(out, 1 + STAGE_DISPATCH, "dispatch", "A compute dispatch", COMPUTE);
    put_spec(out, 1 + STAGE_LABEL, "label", "A debug label", OTHER);
    end(out, interned);
    end(out, packet);
    describe_task(packets, 0, program_invocation_short_name);
}

/* The same in every process, so that they share a queue's track. */
static uint64_t queue_iid(const struct queue *queue)
{
    return 1 + STAGE_KINDS + (uint64_t)queue->index * MAX_FAMILIES + queue->family;
}

void packets_add_queue(struct packets *packets, const struct queue *queue)
{
    VkQueueFlags flags = packets->device->families[queue->family].queueFlags;
    const char *kind = flags & VK_QUEUE_GRAPHICS_BIT  ? "graphics"
                       : flags & VK_QUEUE_COMPUTE_BIT ? "compute"
                                                      : "transfer";
    char name[64];
    snprintf(name, sizeof(name), "%s %u.%u", kind, queue->family, queue->index);
    struct message *out = &packets->lasting;
    make_room(packets, out);
    size_t packet = begin_packet(packets, out, 0), interned = begin(out, PACKET_INTERNED_DATA);
    put_spec(out, queue_iid(queue), name, packets->device->name, 0);
    end(out, interned);
    end(out, packet);
}

static void put_slice_edge(struct packets *packets, const struct call *call, bool is_end)
{
    struct message *out = &packets->timed;
    size_t packet = begin_packet(packets, out, is_end ? call->end_ts : call->ts);
    size_t event = begin(out, WIRE_LEN(PACKET_TRACK_EVENT));
    put_number(out, EVENT_TYPE, is_end ? SLICE_END : SLICE_BEGIN);
    put_number(out, EVENT_TRACK, track_uuid(packets, call->tid));
    if (!is_end)
        put_text(out, EVENT_NAME, call->function);
    end(out, event);
    end(out, packet);
}

static void add_submit(struct packets *packets, const struct call *call)
{
    struct message *out = &packets->timed;
    size_t packet = begin_packet(packets, out, call->ts);
    size_t event = begin(out, WIRE_LEN(PACKET_VULKAN_API)), submit = begin(out, WIRE_LEN(API_SUBMIT));
    put_number(out, SUBMIT_DURATION, (uint64_t)(call->end_ts - call->ts));
    put_number(out, SUBMIT_PID, (uint64_t)packets->device->tracking->pid);
    put_number(out, SUBMIT_TID, (uint64_t)call->tid);
    put_number(out, SUBMIT_QUEUE, call->object);
    for (uint32_t i = 0; i < call->buffer_count; i++)
        put_number(out, SUBMIT_COMMAND_BUFFER, call->buffers[i]);
    put_number(out, SUBMIT_ID, call->number);
    end(out, submit);
    end(out, event);
    end(out, packet);
}

/* Some programs name their command buffers anew in every frame. */
static void add_object_name(struct packets *packets, const struct call *call)
{
    size_t place = handle_bucket(call->object) % PACKETS_CACHE;
    if (packets->names[place].object == call->object && strcmp(packets->names[place].name, call->name) == 0)
        return;
    packets->names[place].object = call->object;
    memcpy(packets->names[place].name, call->name, MAX_NAME);

    struct message *out = &packets->lasting;
    make_room(packets, out);
    size_t packet = begin_packet(packets, out, call->ts);
    size_t event = begin(out, WIRE_LEN(PACKET_VULKAN_API)), object = begin(out, WIRE_LEN(API_OBJECT_NAME));
    put_number(out, OBJECT_PID, (uint64_t)packets->device->tracking->pid);
    put_number(out, OBJECT_DEVICE, (uintptr_t)packets->device->handle);
    put_number(out, OBJECT_TYPE, call->number);
    put_number(out, OBJECT_HANDLE, call->object);
    put_text(out, OBJECT_NAME, call->name);
    end(out, object);
    end(out, event);
    end(out, packet);
}

void packets_add_call(struct packets *packets, const struct call *call)
{
    if (call->kind == CALL_OBJECT_NAME) {
        add_object_name(packets, call);
        return;
    }
    if (packets->threads[call->tid % PACKETS_CACHE] != call->tid) {
        char name[32];
        read_thread_name(call->tid, name, sizeof(name));
        describe_task(packets, call->tid, name);
        packets->threads[call->tid % PACKETS_CACHE] = call->tid;
    }
    make_room(packets, &packets->timed);
    if (call->kind == CALL_SUBMIT) {
        add_submit(packets, call);
    } else {
        put_slice_edge(packets, call, false);
        put_slice_edge(packets, call, true);
    }
}

/* As "1920x1080". This runs for every pass, and snprintf() would take longer than all the rest. */
static void put_size(struct message *out, const char *key, const uint32_t *size, size_t count)
{
    char text[40], *first = text + sizeof(text);
    for (size_t i = count; i-- > 0;) {
        *--first = i + 1 < count ? 'x' : '\0';
        uint32_t number = size[i];
        do
            *--first = (char)('0' + number % 10);
        while (number /= 10);
    }
    size_t extra = begin(out, WIRE_LEN(RENDER_EXTRA));
    put_text(out, EXTRA_NAME, key);
    put_text(out, EXTRA_VALUE, first);
    end(out, extra);
}

void packets_add_stage(struct packets *packets, const struct queue *queue, uint32_t submission,
                       const struct stage *stage)
{
    const struct mark *mark = stage->mark;
    struct message *out = &packets->timed;
    make_room(packets, out);
    size_t packet = begin_packet(packets, out, stage->ts), event = begin(out, WIRE_LEN(PACKET_RENDER_STAGE));
    put_number(out, RENDER_EVENT_ID, (uint64_t)packets->connection->sequence << 36 | ++packets->last_event);
    put_number(out, RENDER_DURATION, (uint64_t)(stage->end_ts - stage->ts));
    put_number(out, RENDER_CONTEXT, packets->connection->sequence);
    put_number(out, RENDER_SUBMISSION, submission);
    if (packets->device->gpu_number)
        put_number(out, RENDER_GPU, packets->device->gpu_number);
    put_number(out, RENDER_COMMAND_BUFFER, (uintptr_t)stage->command_buffer);
    put_number(out, RENDER_QUEUE, queue_iid(queue));
    put_number(out, RENDER_KIND, 1 + (uint64_t)mark->kind);
    if (mark->render_pass) {
        put_number(out, RENDER_PASS, mark->render_pass);
        put_number(out, RENDER_TARGET, mark->framebuffer);
    }
    if (stage->name && *stage->name)
        put_text(out, RENDER_NAME, stage->name);
    if (mark->size[0] && mark->kind == STAGE_DISPATCH)
        put_size(out, "groups", mark->size, 3);
    else if (mark->size[0])
        put_size(out, "render_area", mark->size, 2);
    end(out, event);
    end(out, packet);
}
