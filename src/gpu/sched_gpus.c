/*
 * Whose driver each of the DRM scheduler's engines is, and which GPU it is on. Events that name no device are at first
 * taken for GPU 0's. But a GPU has one driver, so on a laptop with an Intel and an AMD GPU they may be another's.
 */

#include "gpu/sched_jobs.h"

struct naming {
    struct sched_jobs *sched;
    struct gpus *gpus;
    struct map ugpu_by_driver;
    string_id unknown_driver;
    string_id driver_of_other_rings; /* one whose rings are of no known family, as amdgpu's are */
    struct map scheduled_drivers;    /* a set */
};

static void claim(struct naming *naming, uint32_t ugpu, string_id driver)
{
    if (!gpu_driver_name(naming->gpus, ugpu))
        gpu_set_driver_name(naming->gpus, ugpu, driver);
    if (gpu_driver_name(naming->gpus, ugpu) == driver && map_get(&naming->ugpu_by_driver, driver, 0) == MAP_MISSING)
        map_put(&naming->ugpu_by_driver, driver, 0, ugpu);
}

/* The GPU that was assumed, unless that is another driver's. */
static uint32_t gpu_of_driver(struct naming *naming, uint32_t assumed, string_id driver)
{
    if (map_get(&naming->ugpu_by_driver, driver, 0) == MAP_MISSING)
        claim(naming, assumed, driver);
    if (gpu_driver_name(naming->gpus, assumed) == driver)
        return assumed;
    if (map_get(&naming->ugpu_by_driver, driver, 0) == MAP_MISSING)
        claim(naming, gpu_add_unnumbered(naming->gpus), driver);
    return map_get(&naming->ugpu_by_driver, driver, 0);
}

/* Returns, by engine, whether an event named its device. */
static bool *read_jobs(struct naming *naming)
{
    struct sched_jobs *sched = naming->sched;
    struct gpus *gpus = naming->gpus;
    bool *is_placed = NEW_ARRAY(bool, gpus->engines.count);
    for (size_t i = 0; i < sched->jobs.count; i++) {
        const struct sched_job *record = &sched->jobs.items[i];
        uint32_t index = gpus->jobs.items[i].engine;
        struct gpu_engine *engine = &gpus->engines.items[index];
        if (record->stage == STAGE_NONE)
            continue;
        vector_at(&sched->engines, index)->ours = true;
        is_placed[index] |= record->device != STRING_NONE;
        if (!record->driver || engine->driver == record->driver)
            continue;
        engine->driver = engine->driver ? engine->driver : record->driver;
        if (record->ring && !sched_jobs_ring(sched, record->ring)->driver)
            naming->driver_of_other_rings = record->driver;
    }
    return is_placed;
}

/* The kernel's own jobs have no driver's events, and nor may whole rings. They go by the other jobs. */
static string_id guess_driver(const struct naming *naming, uint32_t ugpu, bool is_placed)
{
    string_id owner = gpu_driver_name(naming->gpus, ugpu);
    if (!is_placed && naming->driver_of_other_rings)
        return naming->driver_of_other_rings;
    bool is_owners = owner && (is_placed || map_get(&naming->scheduled_drivers, owner, 0) != MAP_MISSING);
    return is_owners ? owner : naming->unknown_driver;
}

static void renumber_engines(struct gpus *gpus, const uint32_t *moved)
{
    vector_each(job, &gpus->jobs)
        job->engine = moved[job->engine];
    vector_each(run, &gpus->runs)
        run->engine = moved[run->engine];
    vector_each(end, &gpus->stray_ends)
        end->engine = end->engine == NO_ID ? NO_ID : moved[end->engine];
    vector_each(incident, &gpus->incidents)
        incident->engine = incident->engine == NO_ID ? NO_ID : moved[incident->engine];
}

/* Returns the engine that stands for this one from now on. */
static uint32_t settle_engine(struct naming *naming, uint32_t index, bool is_placed)
{
    struct gpu_engine engine = naming->gpus->engines.items[index];
    if (!engine.driver)
        engine.driver = guess_driver(naming, engine.ugpu, is_placed);
    if (!is_placed)
        engine.ugpu = gpu_of_driver(naming, engine.ugpu, engine.driver);
    else
        claim(naming, engine.ugpu, engine.driver);
    index = gpu_engine_get(naming->gpus, &engine);
    naming->gpus->engines.items[index].driver = engine.driver;
    return index;
}

static void settle_engines(struct naming *naming, const bool *is_placed)
{
    struct gpus *gpus = naming->gpus;
    uint32_t count = (uint32_t)gpus->engines.count, *moved = NEW_ARRAY(uint32_t, count);
    bool *is_used = NEW_ARRAY(bool, count);
    vector_each(job, &gpus->jobs)
        is_used[job->engine] = true;
    /* Engines that are sure of their GPU name it first, and then those that are sure of their driver. */
    for (uint32_t i = 0; i < count; i++) {
        const struct gpu_engine *engine = &gpus->engines.items[i];
        bool ours = vector_at(&naming->sched->engines, i)->ours;
        if (engine->driver && ours)
            map_put(&naming->scheduled_drivers, engine->driver, 0, 0);
        if (engine->driver && (is_placed[i] || !ours))
            claim(naming, engine->ugpu, engine->driver);
        is_used[i] &= ours;
        moved[i] = i;
    }
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < count; i++) {
            if (!is_used[i] || (pass == 0 && !gpus->engines.items[i].driver))
                continue;
            moved[i] = settle_engine(naming, i, is_placed[i]);
            is_used[i] = false;
        }
    }
    renumber_engines(gpus, moved);
    free(is_used);
    free(moved);
}

/* A GPU whose jobs only the scheduler logged may well be that of the incident's driver. */
static void place_incident(struct naming *naming, struct gpu_incident *incident)
{
    uint32_t of_unknown = map_get(&naming->ugpu_by_driver, naming->unknown_driver, 0);
    if (of_unknown != MAP_MISSING && map_get(&naming->ugpu_by_driver, incident->driver, 0) == MAP_MISSING)
        incident->ugpu = of_unknown;
    else
        incident->ugpu = gpu_of_driver(naming, incident->ugpu, incident->driver);
}

void sched_jobs_name_drivers(struct sched_jobs *sched)
{
    struct gpus *gpus = sched->gpus;
    if (sched->jobs.count == 0 && gpus->incidents.count == 0)
        return;
    struct naming naming = {sched, gpus, .unknown_driver = store_intern(gpus->machine->store, "drm_sched")};
    bool *is_placed = read_jobs(&naming);
    settle_engines(&naming, is_placed);
    vector_each(incident, &gpus->incidents) {
        if (incident->driver)
            place_incident(&naming, incident);
    }
    free(is_placed);
    map_free(&naming.ugpu_by_driver);
    map_free(&naming.scheduled_drivers);
}
