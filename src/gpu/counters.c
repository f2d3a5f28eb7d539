#include "gpu/counters.h"

#include "store/args.h"

static const struct track_type frequency_track = {"gpu_frequency", SCOPE_GPU, true, "gpufreq", "kHz", "gpu_frequency"};
static const struct track_type power_track = {"gpu_power_state", SCOPE_GPU, true, "GPU Powered"};
static const struct track_type memory_track = {"gpu_memory", SCOPE_GPU, true, "GPU Memory", "bytes"};
static const struct track_type process_memory_track = {"process_gpu_memory", SCOPE_PROCESS, true, "GPU Memory",
                                                       "bytes"};

static void label_track(struct gpus *gpus, uint32_t track, uint32_t ugpu, int64_t number)
{
    struct store *store = gpus->machine->store;
    struct table *tracks = &store->tables[TABLE_TRACK];
    int64_t dimensions = CELL_NULL;
    args_add(store, &dimensions, store_intern(store, "ugpu"), ARG_INT, ugpu);
    args_add(store, &dimensions, store_intern(store, "gpu"), ARG_INT, number);
    table_set(tracks, TRACK_UGPU, track, ugpu);
    table_set(tracks, TRACK_GPU_ID, track, number);
    table_set(tracks, TRACK_DIMENSION_ARG_SET_ID, track, dimensions);
}

void gpu_track_assign(struct gpus *gpus, uint32_t track, uint32_t ugpu)
{
    label_track(gpus, track, ugpu, gpu_number_of(gpus, ugpu));
}

uint32_t gpu_frequency_track(struct gpus *gpus, uint32_t file, uint32_t ugpu, int64_t gpu_id)
{
    struct track_key key = {&frequency_track, file, ugpu,
                            .detail = gpu_id == gpu_number_of(gpus, ugpu) ? ugpu : ~gpu_id};
    uint32_t tracks_before = gpus->machine->store->tables[TABLE_TRACK].row_count;
    uint32_t track = tracks_get(gpus->machine->tracks, &key);
    if (track >= tracks_before)
        label_track(gpus, track, ugpu, gpu_id);
    return track;
}

uint32_t gpu_track_get(struct gpus *gpus, const struct track_key *key, uint32_t ugpu)
{
    uint32_t tracks_before = gpus->machine->store->tables[TABLE_TRACK].row_count;
    uint32_t track = tracks_get(gpus->machine->tracks, key);
    if (track >= tracks_before)
        gpu_track_assign(gpus, track, ugpu);
    return track;
}

static void count(struct gpus *gpus, const struct track_type *type, uint32_t ugpu, uint32_t upid, int64_t ts,
                  double value)
{
    struct track_key key = {type, gpus->machine->file, type->scope == SCOPE_GPU ? ugpu : upid, .detail = ugpu};
    tracks_add_value(gpus->machine->tracks, gpu_track_get(gpus, &key, ugpu), ts, value);
}

void gpu_count_frequency_of(struct gpus *gpus, uint32_t ugpu, int64_t ts, double freq_khz)
{
    gpus->frequency_samples++;
    count(gpus, &frequency_track, ugpu, NO_ID, ts, freq_khz);
}

void gpu_count_frequency(struct gpus *gpus, int64_t gpu_number, int64_t ts, double freq_khz)
{
    gpu_count_frequency_of(gpus, gpu_by_number(gpus, gpu_number), ts, freq_khz);
}

void gpu_count_power(struct gpus *gpus, int64_t gpu_number, int64_t ts, bool is_on)
{
    count(gpus, &power_track, gpu_by_number(gpus, gpu_number), NO_ID, ts, is_on);
}

void gpu_count_memory(struct gpus *gpus, int64_t gpu_number, uint32_t upid, int64_t ts, double bytes)
{
    count(gpus, upid == NO_ID ? &memory_track : &process_memory_track, gpu_by_number(gpus, gpu_number), upid, ts,
          bytes);
}
