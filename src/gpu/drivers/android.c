/*
 * The frequency and memory events that Android asks of every GPU driver.
 *
 * A Pixel's Mali has two clocks, which its driver logs back to back as GPUs 0 and 1: the top level's (job manager,
 * tiler and L2 cache) and the shader cores'. Whether a GPU 1 is real is therefore decided at the end.
 */

#include "gpu/counters.h"
#include "gpu/drivers/kgsl_power.h"
#include "gpu/drivers/mali.h"

enum { FREQUENCY_KHZ, FREQUENCY_GPU };

static const struct event_field frequency_fields[] = {
    [FREQUENCY_KHZ] = {"state", FIELD_INT, 2},
    [FREQUENCY_GPU] = {"gpu_id", FIELD_INT, 1},
};

enum { MEMORY_GPU, MEMORY_PID, MEMORY_BYTES };

static const struct event_field memory_fields[] = {
    [MEMORY_GPU] = {"gpu_id", FIELD_INT, 1},
    [MEMORY_PID] = {"pid", FIELD_INT, 2},
    [MEMORY_BYTES] = {"size", FIELD_INT, 3},
};

static const struct event_type frequency = {"power", "gpu_frequency", 332, EVENT_FIELDS(frequency_fields)};
static const struct event_type memory = {"gpu_mem", "gpu_mem_total", 340, EVENT_FIELDS(memory_fields)};

enum { TOP_LEVEL_CLOCK, SHADER_CLOCK };

struct frequency_sample {
    int64_t ts, gpu_number;
    uint64_t freq_khz;
    uint32_t file, utid;
    bool exists;
};

struct android {
    struct gpus *gpus;
    VECTOR(struct frequency_sample) held; /* of GPUs other than 0 */
    VECTOR(struct frequency_sample) last; /* by file; all zeros if there is none */
    size_t unpaired;                      /* held samples that did not follow one of GPU 0 from the same thread */
    bool stopped_together;
};

/* kgsl has an event of the same name with other fields, and text does not say whose it is. */
static void on_frequency(void *state, const struct kernel_event *event)
{
    struct android *android = state;
    if (!event_has(event, FREQUENCY_KHZ))
        return;
    struct frequency_sample *last = vector_at(&android->last, android->gpus->machine->file), before = *last;
    struct frequency_sample sample = {event->ts,
                                      event_int(event, FREQUENCY_GPU),
                                      event_u64(event, FREQUENCY_KHZ),
                                      android->gpus->machine->file,
                                      event->utid,
                                      true};
    *last = sample;
    if (sample.gpu_number == TOP_LEVEL_CLOCK) {
        if (!kgsl_repeats_frequency(android->gpus, sample.freq_khz))
            gpu_count_frequency(android->gpus, sample.gpu_number, sample.ts, (double)sample.freq_khz);
        return;
    }
    bool is_paired = before.exists && before.gpu_number == TOP_LEVEL_CLOCK && before.utid == sample.utid &&
                     (before.freq_khz == 0) == (sample.freq_khz == 0);
    android->unpaired += !is_paired && (before.exists || android->held.count == 0);
    android->stopped_together |= is_paired && sample.freq_khz == 0;
    vector_push(&android->held, sample);
}

/* Without Mali's jobs to go by, the two must also stop together. A trace may begin in mid-pair, or lose a few. */
static bool has_two_clocks(const struct android *android)
{
    vector_each(sample, &android->held) {
        if (sample->gpu_number != SHADER_CLOCK)
            return false;
    }
    if (android->held.count == 0 || map_get(&android->gpus->ugpu_by_number, SHADER_CLOCK, 0) != MAP_MISSING)
        return false;
    return mali_is_only_gpu(android->gpus) ||
           (android->stopped_together && android->unpaired <= 1 + android->held.count / 16);
}

/* Both tracks keep Perfetto's name and gpu_id. The type `gpu_frequency`, which analyses go by, is the shaders' alone.
 */
static void retype_top_level_tracks(struct store *store, uint32_t ugpu)
{
    struct table *tracks = &store->tables[TABLE_TRACK];
    string_id type = store_intern(store, "gpu_frequency");
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (table_get(tracks, TRACK_TYPE, track) == type && table_get(tracks, TRACK_UGPU, track) == ugpu)
            table_set(tracks, TRACK_TYPE, track, store_intern(store, "gpu_top_level_frequency"));
    }
}

static void finish(void *state)
{
    struct android *android = state;
    struct gpus *gpus = android->gpus;
    bool two_clocks = has_two_clocks(android);
    if (two_clocks)
        retype_top_level_tracks(gpus->machine->store, gpu_by_number(gpus, 0));
    vector_each(sample, &android->held) {
        uint32_t ugpu = gpu_by_number(gpus, two_clocks ? 0 : sample->gpu_number);
        uint32_t track = gpu_frequency_track(gpus, sample->file, ugpu, sample->gpu_number);
        tracks_add_value(gpus->machine->tracks, track, sample->ts, (double)sample->freq_khz);
        /* That driver logs 0 when it cuts the power. */
        gpus->machine->file = sample->file;
        if (two_clocks)
            gpu_count_power(gpus, 0, sample->ts, sample->freq_khz != 0);
    }
}

/* Pid 0 is the whole GPU. A process's memory is also freed after its death, which must not bring it back. */
static void on_memory(void *state, const struct kernel_event *event)
{
    struct gpus *gpus = state;
    struct threads *threads = gpus->machine->threads;
    int64_t pid = event_int(event, MEMORY_PID);
    uint32_t upid = NO_ID;
    if (pid != 0) {
        uint32_t utid = threads_find(threads, pid);
        bool dead = utid != NO_ID && threads->threads.items[utid].end_ts != CELL_NULL;
        upid = dead ? threads_upid(threads, utid) : threads_get_process(threads, pid);
        if (upid == NO_ID)
            return;
    }
    gpu_count_memory(gpus, event_int(event, MEMORY_GPU), upid, event->ts, (double)event_u64(event, MEMORY_BYTES));
}

static void start(void *state, struct gpus *gpus)
{
    ((struct android *)state)->gpus = gpus;
    machine_subscribe(gpus->machine, &(struct subscription){&frequency, on_frequency, PER_FILE}, 1, state);
    machine_subscribe(gpus->machine, &(struct subscription){&memory, on_memory, PER_FILE}, 1, gpus);
}

static void release(void *state)
{
    vector_free(&((struct android *)state)->held);
    vector_free(&((struct android *)state)->last);
}

const struct gpu_driver android_driver = {sizeof(struct android), start, finish, release};
