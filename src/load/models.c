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

static void start_machine(struct machine_models *models)
{
    vector_reserve(&models->states, COUNT_OF(types));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        vector_push(&models->states, memory_zeroed(1, types[i]->size));
        if (types[i] == &gpu_model)
            models->gpus = models->states.items[i];
        models->machine->counts_once = types[i]->counts_once;
        types[i]->start(models->states.items[i], models->machine);
    }
}

void models_start(struct models *models, struct store *store, struct event_catalog *catalog, uint32_t count)
{
    models->commons = machine_commons_new(store);
    vector_reserve(&models->machines, count);
    for (uint32_t id = 0; id < count; id++)
        vector_push(&models->machines, {machine_new(models->commons, catalog)});
    vector_each(machine, &models->machines)
        start_machine(machine);
    store->event_types.count = 0;
    for (size_t i = EVENT_FIRST_DECLARED; i < catalog->count; i++)
        vector_push(&store->event_types, catalog->types[i]);
}

static void finish_machine(struct machine_models *models)
{
    machine_enter(models->machine, models->machine->file);
    for (size_t i = 0; i < models->states.count; i++) {
        if (types[i]->finish)
            types[i]->finish(models->states.items[i]);
    }
}

static void finish_gpu_tables(const struct models *models)
{
    struct gpus **all = NEW_ARRAY(struct gpus *, models->machines.count);
    for (size_t id = 0; id < models->machines.count; id++)
        all[id] = models->machines.items[id].gpus;
    gpu_tables_finish(all, models->machines.count);
    free(all);
}

void models_finish(struct models *models)
{
    struct machine_commons *commons = models->commons;
    struct store *store = commons->store;
    threads_settle(&commons->threads);
    vector_each(machine, &models->machines)
        finish_machine(machine);
    finish_gpu_tables(models);
    table_sort(&store->tables[TABLE_LOST_SPAN], LOST_TS);

    struct problems *problems =
        models->machines.count == 1 ? models->machines.items[0].machine->problems : &commons->problems;
    flows_prepare(&commons->slices);
    slices_finish(&commons->slices, problems);
    flows_finish(store, problems);
    tracks_finish(&commons->tracks);
    threads_write(&commons->threads, store);
    cpu_tables_link(store);
}

void models_free(struct models *models)
{
    vector_each(machine, &models->machines) {
        for (size_t i = 0; i < machine->states.count; i++) {
            if (types[i]->free)
                types[i]->free(machine->states.items[i]);
            free(machine->states.items[i]);
        }
        vector_free(&machine->states);
        machine_free(machine->machine);
    }
    vector_free(&models->machines);
    machine_commons_free(models->commons);
    *models = (struct models){0};
}
