/* VulkanApiEvent: the calls that submit work, and the names that a program gives its objects. */
#include <stdio.h>

#include "import/perfetto/fields.h"
#include "model/tracks.h"

enum { VULKAN_API_PACKET = 65 };
enum { API_OBJECT_NAME = 1, API_SUBMIT };
enum { OBJECT_PID = 1, OBJECT_TYPE = 3, OBJECT_HANDLE, OBJECT_NAME };
enum { SUBMIT_DURATION = 1, SUBMIT_PID, SUBMIT_TID, SUBMIT_COMMAND_BUFFERS = 5, SUBMIT_ID };
enum { VK_COMMAND_BUFFER = 6, VK_RENDER_PASS = 18, VK_FRAMEBUFFER = 24 }; /* VkObjectType */

static const struct track_type api_track = {"vulkan_events", SCOPE_GLOBAL, false, "Vulkan Events"};

/* Turnip gives no pid. */
static int32_t pid_of(const struct trace_packet *packet, const struct fields *event, unsigned number)
{
    return has_int(event, number) ? (int32_t)int_of(event, number) : packet_writer_pid(packet);
}

static void add_name(const struct trace_packet *packet, const struct fields *object)
{
    uint64_t type = int_of(object, OBJECT_TYPE);
    if (type != VK_COMMAND_BUFFER && type != VK_RENDER_PASS && type != VK_FRAMEBUFFER)
        return;
    unsigned column = type == VK_COMMAND_BUFFER ? STAGE_COMMAND_BUFFER
                      : type == VK_RENDER_PASS  ? STAGE_RENDER_PASS
                                                : STAGE_RENDER_TARGET;
    vector_push(&packet->import->gpus->stages.names,
                {packet->has_ts ? packet->ts : 0, (int64_t)int_of(object, OBJECT_HANDLE), column,
                 packet_process(packet, pid_of(packet, object, OBJECT_PID)),
                 text_of(object, OBJECT_NAME, packet->import)});
}

static void add_submit(const struct trace_packet *packet, const struct fields *submit)
{
    struct machine *machine = packet->import->machine;
    uint64_t dur = int_of(submit, SUBMIT_DURATION);
    if (dur > (uint64_t)(TS_MAX - packet->ts)) {
        packet_problem(packet, PROBLEM_GPU_DURATION_INVALID);
        return;
    }
    struct slice_mark mark = {packet->ts, tracks_get(machine->tracks, &(struct track_key){&api_track, machine->file}),
                              store_intern(machine->store, "vkQueueSubmit"), .arg_set = packet_arg_set(packet, 0)};
    slice_handle slice = slices_add(machine->slices, &mark, (int64_t)dur);
    if (!has_int(submit, SUBMIT_ID))
        return;
    int32_t pid = pid_of(packet, submit, SUBMIT_PID), tid = (int32_t)int_of(submit, SUBMIT_TID);
    uint32_t upid = packet_process(packet, pid);
    uint32_t utid = tid > 0 ? threads_thread_at(machine->threads, pid > 0 ? pid : NO_PID, tid, packet->ts) : NO_ID;
    vector_push(&packet->import->gpus->stages.submits,
                {packet->ts, (uint32_t)int_of(submit, SUBMIT_ID), utid, upid, slice});
}

static void take(void *state, const struct trace_packet *packet)
{
    (void)state;
    struct fields event, inner;
    if (!fields_read_checked(&event, packet->payload, packet))
        return;
    if (has_bytes(&event, API_OBJECT_NAME) && fields_read_checked(&inner, bytes_of(&event, API_OBJECT_NAME), packet))
        add_name(packet, &inner);
    if (has_bytes(&event, API_SUBMIT) && !packet->ts_is_lost &&
        fields_read_checked(&inner, bytes_of(&event, API_SUBMIT), packet))
        add_submit(packet, &inner);
}

static void read_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    struct str message = wire_get_bytes(packet->payload, WIRE_LEN(API_SUBMIT));
    struct fields submit;
    fields_read(&submit, message);
    bool more = arg_visit_integer(visitor, STR("submission_id"), ARG_INT, (uint32_t)int_of(&submit, SUBMIT_ID)) &&
                arg_visit_integer(visitor, STR("pid"), ARG_INT, (uint32_t)int_of(&submit, SUBMIT_PID)) &&
                arg_visit_integer(visitor, STR("tid"), ARG_INT, (uint32_t)int_of(&submit, SUBMIT_TID));
    struct repeated buffers = repeated_in(message, SUBMIT_COMMAND_BUFFERS);
    uint64_t handle;
    for (unsigned i = 0; more && repeated_next(&buffers, &handle); i++) {
        char key[32];
        snprintf(key, sizeof(key), "command_buffers[%u]", i);
        more = (i > 0 || arg_visit_integer(visitor, STR("command_buffer"), ARG_UINT, (int64_t)handle)) &&
               arg_visit_integer(visitor, str_from(key), ARG_UINT, (int64_t)handle);
    }
}

const struct data_source vulkan_api_source = {{VULKAN_API_PACKET}, .take = take, .read_args = read_args};
