/* What the tracing service says of the recording: facts for `metadata`, and its losses for `stats`. */
#include <inttypes.h>
#include <stdio.h>

#include "event/recorder_facts.h"
#include "format/proto/tags.h"
#include "import/perfetto/fields.h"

enum { CONFIG_PACKET = 33, STATS_PACKET = 35, TRIGGER_PACKET = 46, SERVICE_PACKET = 69, UUID_PACKET = 89 };
enum { ATTRIBUTES_PACKET = 126 };
enum { CONFIG_SESSION_NAME = 22, CONFIG_UUID_HIGH = 27, CONFIG_UUID_LOW };
enum { UUID_HIGH = 1, UUID_LOW };
enum { TRIGGER_NAME = 1 };
enum { STATS_BUFFERS = 1 };

static const struct {
    bool of_buffer;
    unsigned field;
    enum problem_id problem;
} losses[] = {
    {true, 3, PROBLEM_TRACED_OVERWRITTEN},    {true, 6, PROBLEM_TRACED_PATCH_FAILED},
    {true, 9, PROBLEM_TRACED_ABI_VIOLATION},  {true, 18, PROBLEM_TRACED_BUFFER_FULL},
    {true, 19, PROBLEM_TRACED_WRITER_LOSS},   {false, 8, PROBLEM_TRACED_DISCARDED},
    {false, 14, PROBLEM_TRACED_FLUSH_FAILED},
};

struct recording {
    uint64_t lost[COUNT_OF(losses)]; /* the service sends its totals again and again */
    bool has_uuid_packet;
};

/* Replaces any fact of that name. */
static void set_fact(const struct trace_packet *packet, const char *name, string_id text, int64_t integer)
{
    struct trace_file *file = packet->import->file;
    struct file_fact fact = {string_pool_intern(file->strings, str_from(name)), text, integer};
    vector_each(old, &file->facts) {
        if (old->name == fact.name) {
            *old = fact;
            return;
        }
    }
    vector_push(&file->facts, fact);
}

static void set_text(const struct trace_packet *packet, const char *name, const struct fields *fields, unsigned number)
{
    if (has_bytes(fields, number))
        set_fact(packet, name, text_of(fields, number, packet->import), 0);
}

static void set_uuid(const struct trace_packet *packet, uint64_t high, uint64_t low)
{
    if (high == 0 && low == 0)
        return;
    char text[40];
    snprintf(text, sizeof(text), "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
             high >> 16 & 0xffff, high & 0xffff, low >> 48, low & UINT64_C(0xffffffffffff));
    set_fact(packet, "trace_uuid", store_intern(packet->import->machine->store, text), 0);
}

static void note_service_event(const struct trace_packet *packet, const struct fields *event)
{
    static const char *const names[] = {[1] = "all_data_source_started_ns",
                                        [2] = "tracing_started_ns",
                                        [3] = "all_data_source_flushed_ns",
                                        [5] = "tracing_disabled_ns"};
    for (unsigned number = 0; number < COUNT_OF(names); number++) {
        if (names[number] && int_of(event, number) && packet->has_ts)
            set_fact(packet, names[number], STRING_NONE, packet->ts);
    }
}

static void note_attributes(const struct trace_packet *packet)
{
    struct machine *machine = packet->import->machine;
    struct repeated attributes = repeated_in(packet->payload, ATTRIBUTES_ITEM >> 3);
    for (struct str attribute; next_bytes(&attributes, &attribute);) {
        struct str key = wire_get_bytes(attribute, ATTRIBUTE_KEY);
        if (str_equal(key, STR(RECORDER_VERSION_KEY))) {
            set_fact(packet, ATTRIBUTE_PREFIX RECORDER_VERSION_KEY,
                     string_pool_intern(packet->import->file->strings, wire_get_bytes(attribute, ATTRIBUTE_TEXT)), 0);
        } else if (str_equal(key, STR(RING_START_KEY)) && packet->has_ts) {
            /* The packet's time is the same, and on the trace's clock. */
            set_fact(packet, ATTRIBUTE_PREFIX RING_START_KEY, STRING_NONE, packet->ts);
            machine_record_begins(machine, machine->file, packet->ts);
        }
    }
}

static void note_losses(struct recording *self, struct str message, const struct fields *service)
{
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        self->lost[i] = losses[i].of_buffer ? 0 : int_of(service, losses[i].field);
    struct repeated buffers = repeated_in(message, STATS_BUFFERS);
    for (struct fields buffer; next_message(&buffers, &buffer);) {
        for (size_t i = 0; i < COUNT_OF(losses); i++)
            self->lost[i] += losses[i].of_buffer ? int_of(&buffer, losses[i].field) : 0;
    }
}

static void take(void *state, const struct trace_packet *packet)
{
    struct recording *self = state;
    struct fields fields;
    if (!fields_read_checked(&fields, packet->payload, packet))
        return;
    switch (packet->field) {
    case CONFIG_PACKET:
        set_text(packet, "unique_session_name", &fields, CONFIG_SESSION_NAME);
        if (!self->has_uuid_packet)
            set_uuid(packet, int_of(&fields, CONFIG_UUID_HIGH), int_of(&fields, CONFIG_UUID_LOW));
        break;
    case UUID_PACKET:
        self->has_uuid_packet = true;
        set_uuid(packet, int_of(&fields, UUID_HIGH), int_of(&fields, UUID_LOW));
        break;
    case TRIGGER_PACKET:
        set_text(packet, "trace_trigger", &fields, TRIGGER_NAME);
        break;
    case SERVICE_PACKET:
        note_service_event(packet, &fields);
        break;
    case ATTRIBUTES_PACKET:
        note_attributes(packet);
        break;
    default:
        note_losses(self, packet->payload, &fields);
    }
}

static void finish(void *state, struct import *import)
{
    const struct recording *self = state;
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        problems_add(import->problems, losses[i].problem, self->lost[i], 0);
}

const struct data_source recording_source = {
    {CONFIG_PACKET, STATS_PACKET, TRIGGER_PACKET, SERVICE_PACKET, UUID_PACKET, ATTRIBUTES_PACKET},
    sizeof(struct recording),
    .take = take,
    .finish = finish};
