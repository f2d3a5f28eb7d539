/* VulkanMemoryEvent: a row for each, and counters of what each process holds. */
#include <stdio.h>

#include "import/perfetto/fields.h"
#include "model/tracks.h"

enum { VULKAN_MEMORY_PACKET = 62, INTERNED_FUNCTIONS = 5, INTERNED_KEYS = 22 };
enum {
    MEMORY_SOURCE = 1,
    MEMORY_OPERATION,
    MEMORY_TIMESTAMP,
    MEMORY_PID,
    MEMORY_ADDRESS,
    MEMORY_SIZE,
    MEMORY_CALLER_IID,
    MEMORY_SCOPE,
    MEMORY_ANNOTATIONS,
    MEMORY_DEVICE = 16,
    MEMORY_DEVICE_MEMORY,
    MEMORY_TYPE,
    MEMORY_HEAP,
    MEMORY_OBJECT,
};
enum { NOTE_KEY_IID = 1, NOTE_INT, NOTE_REAL, NOTE_TEXT_IID };
enum { FROM_DRIVER = 1, FROM_DEVICE_MEMORY = 3, FROM_BUFFER, FROM_IMAGE };
enum { OP_CREATE = 1, OP_DESTROY, OP_BIND, OP_DESTROY_BOUND };

static const char *const sources[] = {"UNSPECIFIED",       "DRIVER",     "DEVICE",
                                      "GPU_DEVICE_MEMORY", "GPU_BUFFER", "GPU_IMAGE"};
static const char *const operations[] = {"UNSPECIFIED", "CREATE", "DESTROY", "BIND", "DESTROY_BOUND", "ANNOTATIONS"};
static const char *const scopes[] = {"UNSPECIFIED", "COMMAND", "OBJECT", "CACHE", "DEVICE", "INSTANCE"};

static const struct track_type driver_track = {"vulkan_driver_mem", SCOPE_PROCESS, true};
static const struct track_type allocation_track = {"vulkan_device_mem_allocation", SCOPE_PROCESS, true};
static const struct track_type bind_track = {"vulkan_device_mem_bind", SCOPE_PROCESS, true};

/* Threads' packets interleave, so the totals wait until the changes are in order. */
struct change {
    int64_t ts;
    double bytes;
    uint32_t track, row;
};

struct vulkan_memory {
    VECTOR(struct change) changes;
};

/* NO_ID if the event changes no total. */
static uint32_t find_track(struct machine *machine, const struct fields *event, uint32_t upid)
{
    uint64_t source = int_of(event, MEMORY_SOURCE), operation = int_of(event, MEMORY_OPERATION);
    uint64_t scope = int_of(event, MEMORY_SCOPE);
    unsigned type = (uint32_t)int_of(event, MEMORY_TYPE);
    bool allocates = operation == OP_CREATE || operation == OP_DESTROY;
    bool binds = operation == OP_BIND || operation == OP_DESTROY_BOUND;
    struct track_key key = {.file = machine->file, .owner = upid};
    char name[64];
    if (source == FROM_DRIVER && allocates && scope > 0 && scope < COUNT_OF(scopes)) {
        key.type = &driver_track;
        snprintf(name, sizeof(name), "vulkan.mem.driver.scope.%s", scopes[scope]);
    } else if ((source == FROM_DEVICE_MEMORY && allocates) ||
               ((source == FROM_BUFFER || source == FROM_IMAGE) && binds)) {
        key.type = binds ? &bind_track : &allocation_track;
        snprintf(name, sizeof(name), "vulkan.mem.device.memory.type.%u.%s", type, binds ? "bind" : "allocation");
    } else {
        return NO_ID;
    }
    key.name = store_intern(machine->store, name);
    return tracks_get(machine->tracks, &key);
}

static uint32_t add_row(const struct trace_packet *packet, const struct fields *event, int64_t ts, uint32_t upid)
{
    static const struct {
        unsigned field, column;
    } copied[] = {{MEMORY_DEVICE, VULKAN_DEVICE},        {MEMORY_DEVICE_MEMORY, VULKAN_DEVICE_MEMORY},
                  {MEMORY_TYPE, VULKAN_MEMORY_TYPE},     {MEMORY_HEAP, VULKAN_HEAP},
                  {MEMORY_OBJECT, VULKAN_OBJECT_HANDLE}, {MEMORY_ADDRESS, VULKAN_MEMORY_ADDRESS},
                  {MEMORY_SIZE, VULKAN_MEMORY_SIZE}};
    struct store *store = packet->import->machine->store;
    struct row row = table_append(&store->tables[TABLE_VULKAN_MEMORY]);
    row_set(row, VULKAN_TIMESTAMP, ts);
    row_set(row, VULKAN_UPID, cell_from_id(upid));
    row_set(row, VULKAN_SOURCE, store_intern(store, NAME_IN(sources, int_of(event, MEMORY_SOURCE), sources[0])));
    row_set(row, VULKAN_OPERATION,
            store_intern(store, NAME_IN(operations, int_of(event, MEMORY_OPERATION), operations[0])));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        row_set(row, copied[i].column, int_or_null(event, copied[i].field));
    if (has_int(event, MEMORY_SCOPE))
        row_set(row, VULKAN_SCOPE, store_intern(store, NAME_IN(scopes, int_of(event, MEMORY_SCOPE), scopes[0])));
    if (has_int(event, MEMORY_CALLER_IID))
        row_set(row, VULKAN_FUNCTION_NAME,
                packet_interned_text(packet, INTERNED_FUNCTIONS, int_of(event, MEMORY_CALLER_IID)));
    if (has_bytes(event, MEMORY_ANNOTATIONS))
        row_set(row, VULKAN_ARG_SET_ID, packet_arg_set(packet, 0));
    return row.id;
}

static void take(void *state, const struct trace_packet *packet)
{
    struct vulkan_memory *self = state;
    struct fields event;
    int64_t ts = packet->ts;
    if (!fields_read_checked(&event, packet->payload, packet))
        return;
    if (has_int(&event, MEMORY_TIMESTAMP) ? !packet_convert_time(packet, 0, int_or_null(&event, MEMORY_TIMESTAMP), &ts)
                                          : packet->ts_is_lost)
        return;
    struct machine *machine = packet->import->machine;
    int32_t pid = (int32_t)int_of(&event, MEMORY_PID);
    uint32_t upid = pid > 0 ? threads_process_at(machine->threads, pid, ts) : NO_ID;
    uint32_t row = add_row(packet, &event, ts, upid), track = upid == NO_ID ? NO_ID : find_track(machine, &event, upid);
    uint64_t operation = int_of(&event, MEMORY_OPERATION);
    double bytes = (double)int_of(&event, MEMORY_SIZE);
    if (track != NO_ID)
        vector_push(&self->changes, {ts, operation == OP_CREATE || operation == OP_BIND ? bytes : -bytes, track, row});
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->row, b->row);
}

static void finish(void *state, struct import *import)
{
    struct vulkan_memory *self = state;
    vector_sort(&self->changes, compare_changes);
    double *totals = NEW_ARRAY(double, import->machine->tracks->keys.count);
    vector_each(change, &self->changes)
        tracks_add_value(import->machine->tracks, change->track, change->ts, totals[change->track] += change->bytes);
    free(totals);
}

static void free_state(void *state)
{
    vector_free(&((struct vulkan_memory *)state)->changes);
}

static struct str interned_key(const struct stored_packet *packet, uint64_t iid)
{
    struct str text = wire_get_bytes(stored_packet_interned(packet, INTERNED_KEYS, iid), INTERNED_STRING_TEXT);
    return text.data ? text : STR("");
}

static void read_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    struct repeated notes = repeated_in(packet->payload, MEMORY_ANNOTATIONS);
    bool more = true;
    for (struct fields note; more && next_message(&notes, &note);) {
        struct str key = interned_key(packet, int_of(&note, NOTE_KEY_IID));
        if (has_int(&note, NOTE_INT))
            more = arg_visit_integer(visitor, key, ARG_INT, (int64_t)int_of(&note, NOTE_INT));
        else if (has_int(&note, NOTE_REAL))
            more = arg_visit_real(visitor, key, wire_real(int_of(&note, NOTE_REAL)));
        else if (has_int(&note, NOTE_TEXT_IID))
            more = arg_visit_text(visitor, key, interned_key(packet, int_of(&note, NOTE_TEXT_IID)));
    }
}

const struct data_source vulkan_memory_source = {{VULKAN_MEMORY_PACKET}, sizeof(struct vulkan_memory),
                                                 .take = take,           .finish = finish,
                                                 .free = free_state,     .read_args = read_args};
