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

/* A notice is no event of its CPU, so the CPU's record still ends where the gap began. */
static void on_lost(void *model, const struct kernel_event *event)
{
    struct gpus *gpus = model;
    const struct machine *machine = gpus->machine;
    bool seen = event->cpu < machine->cpus.count && machine->cpus.items[event->cpu].seen;
    gaps_add(&gpus->gaps, seen ? machine->cpus.items[event->cpu].last_ts : TS_BEFORE_ALL, event->ts);
}

static void on_overwritten(void *model, const struct kernel_event *event)
{
    gaps_add(&((struct gpus *)model)->gaps, TS_BEFORE_ALL, event->ts);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription notices[] = {{&notice_lost, on_lost}, {&notice_overwritten, on_overwritten}};
    struct gpus *gpus = model;
    gpus->machine = machine;
    gpus->end_cpus_begin_ts = TS_BEFORE_ALL;
    machine_subscribe(machine, notices, COUNT_OF(notices), gpus);
    vector_reserve(&gpus->drivers, COUNT_OF(all_drivers));
    for (size_t i = 0; i < COUNT_OF(all_drivers); i++) {
        vector_push(&gpus->drivers, (struct started_driver){all_drivers[i], memory_zeroed(1, all_drivers[i]->size)});
        all_drivers[i]->start(vector_last(&gpus->drivers)->state, gpus);
    }
}

static void finish(void *model)
{
    struct gpus *gpus = model;
    gaps_settle(&gpus->gaps);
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
    gpus_free(gpus);
}

const struct model_type gpu_model = {sizeof(struct gpus), start, finish, free_model};
