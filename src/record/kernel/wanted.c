#include "record/kernel/wanted.h"

#include "gpu/gpu_model.h"
#include "load/models.h"
#include "model/cpu_models.h"

static const struct model_type *const default_models[] = {&sched_model, &task_model, &cpu_power_model, &gpu_model};

/* No model reads these, but they show in ftrace_event when a frame reached the display. */
static const struct event_type flips[] = {
    {"drm", "drm_vblank_event_queued"},
    {"drm", "drm_vblank_event_delivered"},
    {"amdgpu_dm", "amdgpu_dm_atomic_commit_tail_begin"},
    {"amdgpu_dm", "amdgpu_dm_atomic_commit_tail_finish"},
    {"i915", "intel_crtc_flip_done"},
    {"i915", "intel_plane_async_flip"},
    {"xe", "intel_crtc_flip_done"},
    {"xe", "intel_plane_async_flip"},
};

/* sched_wakeup would double the wakings, and sched_process_fork the births. Only exports have the system "fenceline".
 */
static bool is_needless(const struct event_type *type)
{
    return strcmp(type->name, "sched_wakeup") == 0 || strcmp(type->name, "sched_process_fork") == 0 ||
           strcmp(type->system, "fenceline") == 0;
}

static void declare(const struct model_type *model, struct machine *machine)
{
    void *state = memory_zeroed(1, model->size);
    model->start(state, machine);
    if (model->free)
        model->free(state);
    free(state);
}

/* Models declare their events as they start, so they are started on a trace that stays empty. */
void wanted_events_find(struct wanted_events *wanted)
{
    struct string_pool *strings = string_pool_new();
    struct store *store = store_new(strings);
    struct event_catalog *catalog = &wanted->declared;
    event_catalog_init(catalog);

    struct machine_commons *commons = machine_commons_new(store);
    struct machine *machine = machine_new(commons, catalog);
    for (size_t i = 0; i < COUNT_OF(default_models); i++)
        declare(default_models[i], machine);
    machine_free(machine);
    machine_commons_free(commons);
    store_free(store);
    for (size_t i = EVENT_FIRST_DECLARED; i < catalog->count; i++) {
        if (!is_needless(catalog->types[i]))
            vector_push(&wanted->by_default, catalog->types[i]);
    }
    for (size_t i = 0; i < COUNT_OF(flips); i++)
        vector_push(&wanted->by_default, &flips[i]);

    struct models all = {0};
    store = store_new(strings);
    models_start(&all, store, catalog, 1);
    models_free(&all);
    store_free(store);
    string_pool_free(strings);
}

void wanted_events_free(struct wanted_events *wanted)
{
    vector_free(&wanted->by_default);
}
