#include "gpu/counters.h"
#include "gpu/finish.h"

static struct table *gpu_table(const struct gpus *gpus)
{
    return &gpus->machine->store->tables[TABLE_GPU];
}

uint32_t gpu_by_packet_id(struct gpus *gpus, uint32_t number)
{
    struct listed_gpus *listed = &gpus->listed;
    if (map_get(&listed->files, gpus->machine->file, 0) == MAP_MISSING)
        return gpu_by_number(gpus, number);
    uint32_t ugpu = map_get(&listed->ugpu_by_number, number, 0);
    if (ugpu == MAP_MISSING) {
        ugpu = gpu_add_row(gpus, number);
        map_put(&listed->ugpu_by_number, number, 0, ugpu);
    }
    return ugpu;
}

void gpus_add_listed(struct gpus *gpus, uint32_t number, struct listed_gpu gpu)
{
    map_put(&gpus->listed.files, gpus->machine->file, 0, 0);
    gpu.ugpu = gpu_by_packet_id(gpus, number);
    gpu_set_driver_name(gpus, gpu.ugpu, gpu.driver);
    *vector_at(&gpus->listed.all, number) = gpu;
}

bool gpu_is_listed(const struct gpus *gpus, uint32_t ugpu)
{
    uint64_t number = (uint64_t)gpu_number_of(gpus, ugpu);
    const struct listed_gpu *gpu = number < gpus->listed.all.count ? &gpus->listed.all.items[number] : NULL;
    return gpu && gpu->device && gpu->ugpu == ugpu;
}

/* By ugpu, to be freed. The scheduler's name stands in for a driver that logged nothing of its own. */
static string_id *find_drivers(const struct gpus *gpus)
{
    string_id *drivers = NEW_ARRAY(string_id, gpu_table(gpus)->row_count);
    string_id unknown = store_intern(gpus->machine->store, "drm_sched");
    vector_each(ugpu, &gpus->ugpus) {
        if (gpu_driver_name(gpus, *ugpu) != unknown)
            drivers[*ugpu] = gpu_driver_name(gpus, *ugpu);
    }
    vector_each(engine, &gpus->engines) {
        if (!drivers[engine->ugpu] && engine->driver != unknown)
            drivers[engine->ugpu] = engine->driver;
    }
    return drivers;
}

/* By its address or card if the events gave one, or else the only one that it can be. NO_ID if there is none. */
static uint32_t find_listed(const struct gpus *gpus, uint32_t ugpu, string_id driver)
{
    string_id name = cell_string(table_get(gpu_table(gpus), GPU_NAME, ugpu));
    bool has_address = table_get(gpu_table(gpus), GPU_PCI_BDF, ugpu) != CELL_NULL;
    uint32_t candidates = 0, candidate = NO_ID;
    vector_each(gpu, &gpus->listed.all) {
        if (!gpu->device)
            continue;
        if (name && (name == gpu->device || name == gpu->card))
            return gpu->ugpu;
        if (!has_address && (!driver || driver == gpu->driver)) {
            candidates++;
            candidate = gpu->ugpu;
        }
    }
    return candidates == 1 ? candidate : NO_ID;
}

static void relabel_tracks(struct gpus *gpus, const bool *is_renumbered)
{
    const struct table *tracks = &gpus->machine->store->tables[TABLE_TRACK];
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
        if (ugpu != CELL_NULL && is_renumbered[ugpu] && table_get(tracks, TRACK_GPU_ID, track) != CELL_NULL)
            gpu_track_assign(gpus, track, (uint32_t)ugpu);
    }
}

/*
 * Analyses need one clock for a GPU. The samples give it from the start, and on i915 the kernel logs only what was
 * asked for, so the kernel's track gets another type.
 */
static void prefer_sampled_frequencies(struct gpus *gpus)
{
    struct store *store = gpus->machine->store;
    struct table *tracks = &store->tables[TABLE_TRACK];
    string_id type = store_intern(store, "gpu_frequency");
    struct map clocked = {0}, joined = {0}; /* a set of GPUs and files; the listed GPU that another has joined */
    vector_each(merge, &gpus->merged) {
        if (gpu_is_listed(gpus, merge->into))
            map_put(&joined, merge->from, 0, merge->into);
    }
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (table_get(tracks, TRACK_TYPE, track) == type)
            map_put(&clocked, (uint64_t)table_get(tracks, TRACK_UGPU, track),
                    (uint64_t)table_get(tracks, TRACK_TRACE_FILE_ID, track), 0);
    }
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (table_get(tracks, TRACK_TYPE, track) != type)
            continue;
        uint32_t listed = map_get(&joined, (uint64_t)table_get(tracks, TRACK_UGPU, track), 0);
        uint64_t file = (uint64_t)table_get(tracks, TRACK_TRACE_FILE_ID, track);
        if (listed != MAP_MISSING && map_get(&clocked, listed, file) != MAP_MISSING) {
            table_set(tracks, TRACK_TYPE, track, store_intern(store, "gpu_logged_frequency"));
            table_set(tracks, TRACK_NAME, track, store_intern(store, "gpufreq (kernel)"));
        }
    }
    map_free(&clocked);
    map_free(&joined);
}

static bool is_number_listed(const struct gpus *gpus, int64_t number)
{
    return map_get(&gpus->listed.ugpu_by_number, (uint64_t)number, 0) != MAP_MISSING;
}

void gpus_join_listed(struct gpus *gpus)
{
    enum { MAX_JOINS = 256 }; /* each goes through every engine */
    if (gpus->listed.all.count == 0)
        return;
    string_id *drivers = find_drivers(gpus);
    bool *is_renumbered = NEW_ARRAY(bool, gpu_table(gpus)->row_count);
    int64_t spare = 0;
    vector_each(ugpu, &gpus->ugpus) {
        int64_t number = gpu_number_of(gpus, *ugpu);
        if (map_get(&gpus->ugpu_by_number, (uint64_t)number, 0) != *ugpu)
            continue;
        uint32_t listed = gpus->merged.count < MAX_JOINS ? find_listed(gpus, *ugpu, drivers[*ugpu]) : NO_ID;
        if (listed != NO_ID) {
            gpus_merge(gpus, *ugpu, listed);
        } else if (is_number_listed(gpus, number)) {
            while (is_number_listed(gpus, spare) || map_get(&gpus->ugpu_by_number, (uint64_t)spare, 0) != MAP_MISSING)
                spare++;
            table_set(gpu_table(gpus), GPU_GPU, *ugpu, spare++);
            is_renumbered[*ugpu] = true;
        }
    }
    relabel_tracks(gpus, is_renumbered);
    prefer_sampled_frequencies(gpus);
    free(is_renumbered);
    free(drivers);
}

void listed_gpus_free(struct listed_gpus *listed)
{
    vector_free(&listed->all);
    map_free(&listed->ugpu_by_number);
    map_free(&listed->files);
}
