/*
 * What goes wrong on amdgpu. It has no event for a hang, and none that names the GPU or a fault's process.
 *
 * - A page fault is one of the interrupts that amdgpu_iv logs.
 * - An eviction is a buffer's move from video memory to the system's. Most moves are a new buffer's, the other way.
 * - A reset shows as a dump of registers, if some are listed in debugfs, and as unfinished jobs that are run again.
 */

#include "gpu/drivers/amdgpu_incidents.h"

#include "gpu/incidents.h"

/* Signs of a reset that are closer than this are of one reset. */
#define RESET_NS INT64_C(2000000000)

enum { CLIENT, SOURCE };

static const struct event_field interrupt_fields[] = {
    [CLIENT] = {"client_id", FIELD_INT},
    [SOURCE] = {"src_id", FIELD_INT},
    {"ih", FIELD_UNUSED},
    {"ring_id", FIELD_UNUSED},
    {"vmid", FIELD_UNUSED, .other_name = "vm_id"},
    {"timestamp", FIELD_UNUSED},
    {"pasid", FIELD_UNUSED, .other_name = "pas_id"},
};

#define INTERRUPT(vmid_key, pasid_key)                                                                                 \
    "client_id:{client_id} src_id:{src_id} ring:{ring_id} " vmid_key ":{vmid} timestamp: {timestamp} " pasid_key       \
    ":{pasid} src_data: {src_data}"

static const struct event_type interrupt = {"amdgpu", "amdgpu_iv", EVENT_FIELDS(interrupt_fields),
                                            EVENT_PATTERNS(("ih:{ih} " INTERRUPT("vmid", "pasid")),
                                                           INTERRUPT("vmid", "pasid"), INTERRUPT("vmid", "pas_id"),
                                                           INTERRUPT("vm_id", "pas_id"))};

enum { FROM, TO };

static const struct event_field move_fields[] = {
    [FROM] = {"old_placement", FIELD_INT},
    [TO] = {"new_placement", FIELD_INT},
    {"bo", FIELD_POINTER},
    {"bo_size", FIELD_UNUSED},
};

static const char *const move_patterns[] = {"bo={bo}, from={old_placement}, to={new_placement}, size={bo_size}",
                                            "bo={bo} from:{old_placement} to {new_placement} with size = {bo_size}",
                                            NULL};
static const struct event_type move = {"amdgpu", "amdgpu_bo_move", EVENT_FIELDS(move_fields),
                                       .patterns = move_patterns};
static const struct event_type old_move = {"amdgpu", "amdgpu_ttm_bo_move", EVENT_FIELDS(move_fields),
                                           .patterns = move_patterns};

static const struct event_field dump_fields[] = {{"address", FIELD_INT}, {"value", FIELD_INT}};
static const struct event_type register_dump = {"amdgpu", "amdgpu_reset_reg_dumps", EVENT_FIELDS(dump_fields),
                                                EVENT_PATTERNS("amdgpu register dump {address}: {value}")};

static struct gpu_incident *note(struct gpus *gpus, enum incident_kind kind, const char *name,
                                 const struct kernel_event *event)
{
    struct store *store = gpus->machine->store;
    struct gpu_incident *incident =
        gpu_incident_add(gpus, kind, gpu_by_number(gpus, 0), store_intern(store, name), event);
    incident->driver = store_intern(store, "amdgpu");
    return incident;
}

static void on_interrupt(void *state, const struct kernel_event *event)
{
    static const struct {
        int64_t client, source;
        const char *name;
    } faults[] = {
        /* Before Vega, every interrupt is client 0's. */
        {0x00, 146, "invalid page"},
        {0x00, 147, "protection fault"},
        /* The multimedia hub, and Arcturus's second. */
        {0x12, 0, "mmhub page fault"},
        {0x06, 0, "mmhub page fault"},
        /* The graphics hub, before RDNA 3 and since. */
        {0x1b, 0, "gfxhub page fault"},
        {0x0a, 0, "gfxhub page fault"},
    };
    for (size_t i = 0; i < COUNT_OF(faults) && event_has(event, CLIENT) && event_has(event, SOURCE); i++) {
        if (event_int(event, CLIENT) == faults[i].client && event_int(event, SOURCE) == faults[i].source)
            note(((struct amdgpu_incidents *)state)->gpus, INCIDENT_PAGE_FAULT, faults[i].name, event);
    }
}

static void on_move(void *state, const struct kernel_event *event)
{
    enum { SYSTEM, GTT, VRAM }; /* A buffer that is being freed moves to -1. */
    int64_t to = event_int(event, TO);
    if (event_int(event, FROM) == VRAM && event_has(event, TO) && (to == SYSTEM || to == GTT))
        note(((struct amdgpu_incidents *)state)->gpus, INCIDENT_EVICTION, to == GTT ? "VRAM to GTT" : "VRAM to system",
             event);
}

static struct gpu_incident *note_reset(struct amdgpu_incidents *incidents, const struct kernel_event *event)
{
    struct gpu_incident *reset = note(incidents->gpus, INCIDENT_RESET, "GPU reset", event);
    reset->is_repeat = event->ts < incidents->reset_until;
    incidents->reset_until = event->ts + RESET_NS;
    return reset;
}

static void on_register_dump(void *incidents, const struct kernel_event *event)
{
    note_reset(incidents, event);
}

void amdgpu_job_run_again(struct amdgpu_incidents *incidents, const struct gpu_job *job,
                          const struct kernel_event *event)
{
    note_reset(incidents, event)->job = gpu_job_index(incidents->gpus, job);
}

void amdgpu_incidents_start(struct amdgpu_incidents *incidents, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&interrupt, on_interrupt}, {&move, on_move}, {&old_move, on_move}, {&register_dump, on_register_dump}};
    incidents->gpus = gpus;
    machine_subscribe(gpus->machine, events, COUNT_OF(events), incidents);
}
