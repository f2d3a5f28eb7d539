#include "load/models.h"

#include "gpu/gpu_model.h"
#include "load/cpu_tables.h"
#include "model/cpu_models.h"
#include "model/flows.h"
#include "model/threads.h"
#include "model/tracks.h"

static const struct model_type *const types[] = {
    &sched_model,           &task_model,           &ring_buffer_model, &cpu_power_model, &atrace_model,
    &thread_slices_model,   &binder_model,         &interrupts_model,  &workqueue_model, &suspend_model,
    &device_counters_model, &process_memory_model, &syscalls_model,    &v4l2_model,      &gpu_model,
};

void models_start(struct models *models, struct store *store, struct event_catalog *catalog)
{
    models->machine = machine_new(store, catalog);
    vector_reserve(&models->states, COUNT_OF(types));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        vector_push(&models->states, memory_zeroed(1, types[i]->size));
        if (types[i] == &gpu_model)
            models->gpus = models->states.items[i];
        types[i]->start(models->states.items[i], models->machine);
    }
    store->event_types.count = 0;
    for (size_t i = EVENT_FIRST_DECLARED; i < catalog->count; i++)
        vector_push(&store->event_types, catalog->types[i]);
}

void models_finish(struct models *models)
{
    struct machine *machine = models->machine;
    threads_settle(machine->threads);
    for (size_t i = 0; i < models->states.count; i++) {
        if (types[i]->finish)
            types[i]->finish(models->states.items[i]);
    }
    flows_prepare(machine->slices);
    slices_finish(machine->slices, machine->problems);
    flows_finish(machine->store, machine->problems);
    tracks_finish(machine->tracks);
    threads_write(machine->threads, machine->store, machine->id);
    cpu_tables_link(machine->store);
}

void models_free(struct models *models)
{
    for (size_t i = 0; i < models->states.count; i++) {
        if (types[i]->free)
            types[i]->free(models->states.items[i]);
        free(models->states.items[i]);
    }
    vector_free(&models->states);
    machine_free(models->machine);
    *models = (struct models){0};
}
