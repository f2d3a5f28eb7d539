/* Which engine each of the DRM scheduler's jobs is on. */

#include "gpu/sched_jobs.h"

/* The kernel cuts a thread's name to this length. */
enum { COMM_LENGTH = 15 };

const struct sched_ring *sched_jobs_ring(struct sched_jobs *sched, string_id name)
{
    uint32_t index = map_get(&sched->ring_by_name, name, 0);
    if (index != MAP_MISSING)
        return &sched->rings.items[index];
    struct store *store = sched->gpus->machine->store;
    struct str text = store_text(store, name);
    const struct ring_family *family = ring_family_find(text);
    struct sched_ring ring = {name ? name : store_intern(store, "unknown"), STRING_NONE, RINGS_SHARE_NAME, CELL_NULL};
    if (family) {
        ring.driver = store_intern(store, family->driver);
        ring.layout = family->layout;
    }
    if (ring.layout == RINGS_ARE_PRIORITIES) {
        ring.engine_name = store_intern(store, "gpu");
        ring.priority = text.data[text.size - 1] - '0';
    }
    map_put(&sched->ring_by_name, name, 0, (uint32_t)sched->rings.count);
    vector_push(&sched->rings, ring);
    return vector_last(&sched->rings);
}

/* Old kernels name a client by its entity, and new ones by its fence context. */
static uint32_t client_number(struct sched_jobs *sched, const struct sched_job *record, const struct gpu_job *job)
{
    uint64_t context = record->entity || job->context == CELL_NULL ? 0 : (uint32_t)job->context;
    uint32_t number = map_get(&sched->clients, record->entity, context);
    if (number == MAP_MISSING) {
        number = (uint32_t)sched->clients.count;
        map_put(&sched->clients, record->entity, context, number);
    }
    return number;
}

static void place(struct sched_jobs *sched, struct gpu_job *job, string_id name, uint32_t instance)
{
    struct sched_job *record = sched_jobs_record(sched, job);
    const struct sched_ring *ring = sched_jobs_ring(sched, name);
    struct gpu_engine engine = {
        .ugpu = record->device ? gpu_by_device(sched->gpus, record->device) : gpu_by_number(sched->gpus, 0),
        .name = ring->engine_name,
        .instance = instance,
    };
    if (ring->layout == RINGS_ARE_QUEUES) {
        engine.kind = ENGINE_QUEUE;
        engine.instance = client_number(sched, record, job);
    }
    job->engine = gpu_engine_get(sched->gpus, &engine);
    job->priority = ring->priority;
    vector_at(&sched->engines, job->engine)->ours = true;
    record->engine_is_sure = ring->layout != RINGS_SHARE_NAME;
    if (ring->driver)
        record->driver = ring->driver;
}

void sched_jobs_place(struct sched_jobs *sched, struct gpu_job *job)
{
    place(sched, job, sched_jobs_record(sched, job)->ring, 0);
}

void sched_jobs_place_by_thread(struct sched_jobs *sched, struct gpu_job *job, const struct kernel_event *event)
{
    const struct machine *machine = sched->gpus->machine;
    string_id comm = event->comm ? event->comm : machine->threads->threads.items[event->utid].name;
    const struct sched_job *record = sched_jobs_record(sched, job);
    string_id ring = record->ring;
    if (ring == STRING_NONE) {
        ring = comm;
        place(sched, job, ring, 0);
    }
    struct str name = store_text(machine->store, ring);
    name.size = min_u64(name.size, COMM_LENGTH);
    if (record->engine_is_sure || !str_equal(store_text(machine->store, comm), name))
        return;
    struct sched_engine *engine = &sched->engines.items[job->engine];
    if (engine->thread == 0)
        engine->thread = event->utid;
    if (engine->thread != event->utid)
        place(sched, job, ring, event->utid);
}
