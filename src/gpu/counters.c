#include "gpu/counters.h"

#include "model/tracks.h"

static const struct track_type frequency_track = {"gpu_frequency", SCOPE_GPU, true, "gpufreq", "kHz", "gpu_frequency"};
static const struct track_type memory_track = {"gpu_memory", SCOPE_GPU, true, "GPU Memory", "bytes"};
static const struct track_type process_memory_track = {"process_gpu_memory", SCOPE_PROCESS, true, "GPU Memory",
                                                       "bytes"};

static void count(struct gpus *gpus, const struct track_type *type, int64_t gpu_number, uint32_t upid, int64_t ts,
                  double value)
{
    struct machine *machine = gpus->machine;
    struct table *tracks = &machine->store->tables[TABLE_TRACK];
    uint32_t ugpu = gpu_by_number(gpus, gpu_number), tracks_before = tracks->row_count;
    struct track_key key = {type, machine->file, type->scope == SCOPE_GPU ? ugpu : upid, .detail = ugpu};
    uint32_t track = tracks_get(machine->tracks, &key);
    if (track >= tracks_before) {
        table_set(tracks, TRACK_UGPU, track, ugpu);
        table_set(tracks, TRACK_GPU_ID, track, gpu_number);
    }
    tracks_add_value(machine->tracks, track, ts, value);
}

void gpu_count_frequency(struct gpus *gpus, int64_t gpu_number, int64_t ts, double freq_khz)
{
    count(gpus, &frequency_track, gpu_number, NO_ID, ts, freq_khz);
}

void gpu_count_memory(struct gpus *gpus, int64_t gpu_number, uint32_t upid, int64_t ts, double bytes)
{
    count(gpus, upid == NO_ID ? &memory_track : &process_memory_track, gpu_number, upid, ts, bytes);
}
