#include "gpu/gpu_model.h"

#include "gpu/driver.h"
#include "gpu/finish.h"

static const struct gpu_driver *const all_drivers[] = {
#define DRIVER(name) &name##_driver,
#include "gpu/drivers/all.def"
};

void *gpu_driver_state(const struct gpus *gpus, const struct gpu_driver *driver)
{
    const struct started_driver *started = gpus->drivers.items;
    while (started->driver != driver)
        started++;
    return started->state;
}

static void start(void *model, struct machine *machine)
{
    struct gpus *gpus = model;
    gpus->machine = machine;
    gpus->end_cpus_begin_ts = TS_BEFORE_ALL;
    size_t subscribers_before[EVENT_MAX_TYPES];
    for (size_t type = 0; type < EVENT_MAX_TYPES; type++)
        subscribers_before[type] = machine->subscribers[type].count;
    vector_reserve(&gpus->drivers, COUNT_OF(all_drivers));
    for (size_t i = 0; i < COUNT_OF(all_drivers); i++) {
        vector_push(&gpus->drivers, (struct started_driver){all_drivers[i], memory_zeroed(1, all_drivers[i]->size)});
        all_drivers[i]->start(vector_last(&gpus->drivers)->state, gpus);
    }
    file_gaps_start(gpus, subscribers_before);
}

static void finish(void *model)
{
    struct gpus *gpus = model;
    file_gaps_finish(gpus);
    gpus_find_late_record(gpus);
    for (size_t i = gpus->drivers.count; i-- > 0;) {
        const struct started_driver *started = &gpus->drivers.items[i];
        if (started->driver->finish)
            started->driver->finish(started->state);
    }
    gpus_time_jobs(gpus);
    gpus_find_ready_times(gpus);
    gpus_blame_incidents(gpus);
    gpus_restore_jobs(gpus);
    gpus_join_listed(gpus);
    gpus_link_stages(gpus);
    gpus_add_stage_jobs(gpus);
    gpus_restore_rest(gpus);
    gpus_write(gpus);
    vector_free(&gpus->jobs); /* before the slices are nested, when memory is at its peak */
}

static void free_model(void *model)
{
    struct gpus *gpus = model;
    vector_each(started, &gpus->drivers) {
        if (started->driver->free)
            started->driver->free(started->state);
        free(started->state);
    }
    gpus_free_saved(gpus);
    gpu_stages_free(&gpus->stages);
    listed_gpus_free(&gpus->listed);
    gpus_free(gpus);
}

const struct model_type gpu_model = {sizeof(struct gpus), start, finish, free_model, .counts_once = true};
