/*
 * Arm's Midgard and Bifrost. panfrost logs nothing itself, and all but the newest kernels call the scheduler of every
 * job slot pan_js. The slot shows in the timeline of the fence that it makes as it runs a job: panfrost-js-0
 * (fragment), -1 (vertex and tiler) or -2 (compute). A client has a queue for each slot, so one such fence places all
 * of that queue's jobs.
 */

#include "gpu/drivers/drm_sched.h"

struct panfrost {
    struct sched_jobs *sched;
};

/* 0 if the trace does not name the job's queue. */
static uint64_t queue_of(const struct sched_job *record, const struct gpu_job *job)
{
    return record->entity || job->context == CELL_NULL ? record->entity : (uint32_t)job->context;
}

static void move_to_slot(struct sched_jobs *sched, struct gpu_job *job, string_id slot)
{
    struct gpu_engine engine = {sched->gpus->engines.items[job->engine].ugpu, slot};
    job->engine = gpu_engine_get(sched->gpus, &engine);
    sched_jobs_record(sched, job)->engine_is_sure = true;
}

/* A closed queue's address may serve another slot later, so a job goes by its nearest neighbour. */
static void place_jobs(struct sched_jobs *sched, string_id panfrost, bool backwards)
{
    struct map slots = {0};
    for (size_t step = 0; step < sched->jobs.count; step++) {
        size_t i = backwards ? sched->jobs.count - 1 - step : step;
        const struct sched_job *record = &sched->jobs.items[i];
        struct gpu_job *job = &sched->gpus->jobs.items[i];
        if (record->driver != panfrost)
            continue;
        uint64_t queue = queue_of(record, job);
        if (record->hardware_timeline && queue)
            map_put(&slots, queue, 0, record->hardware_timeline);
        string_id slot = record->hardware_timeline ? record->hardware_timeline : map_get(&slots, queue, 0);
        if (slot != MAP_MISSING && !record->engine_is_sure)
            move_to_slot(sched, job, slot);
    }
    map_free(&slots);
}

static void start(void *state, struct gpus *gpus)
{
    ((struct panfrost *)state)->sched = drm_sched_jobs(gpus);
}

static void finish(void *state)
{
    struct sched_jobs *sched = ((struct panfrost *)state)->sched;
    string_id name = store_intern(sched->gpus->machine->store, "panfrost");
    place_jobs(sched, name, false);
    place_jobs(sched, name, true);
}

const struct gpu_driver panfrost_driver = {sizeof(struct panfrost), start, finish};
