/*
 * The frequency of a GPU that devfreq governs, as on most Arm boards. Memory buses log the same event, and only the
 * device's name tells them apart: "fb000000.gpu" and "3d00000.qcom,kgsl-3d0" are GPUs, and "soc:qcom,gpubw" is not.
 */

#include "gpu/counters.h"
#include "gpu/driver.h"

struct devfreq {
    struct gpus *gpus;
    uint64_t samples;
};

enum { DEVICE, FREQ_HZ };

static const struct event_field fields[] = {
    [DEVICE] = {"dev_name", FIELD_NAME, 1}, [FREQ_HZ] = {"freq", FIELD_INT, 2}, {"prev_freq", FIELD_UNUSED, 3},
    {"busy_time", FIELD_UNUSED, 4},         {"total_time", FIELD_UNUSED, 5},
};

static const struct event_type frequency = {
    "devfreq", "devfreq_frequency", 541, EVENT_FIELDS(fields),
    EVENT_PATTERNS("dev_name={dev_name} freq={freq} prev_freq={prev_freq} load={load}")};

static bool is_gpu(struct str device)
{
    static const char *const nodes[] = {"gpu", "gpu-panthor", "mali", "kgsl-3d0", "gp10b", "gv11b", "ga10b"};
    size_t node = device.size;
    while (node > 0 && !strchr(".,:", device.data[node - 1]))
        node--;
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        if (str_equal(str_skip(device, node), str_from(nodes[i])))
            return true;
    }
    return false;
}

static void on_frequency(void *state, const struct kernel_event *event)
{
    struct devfreq *devfreq = state;
    struct gpus *gpus = devfreq->gpus;
    /* A driver that logs its own frequency does so first, and also when it overrules devfreq. */
    if (gpus->frequency_samples != devfreq->samples || !event_has(event, FREQ_HZ))
        return;
    uint32_t ugpu = map_get(&gpus->ugpu_by_device, event_name(event, DEVICE), 0);
    if (ugpu == MAP_MISSING && !is_gpu(store_text(gpus->machine->store, event_name(event, DEVICE))))
        return;
    uint64_t freq_khz = event_u64(event, FREQ_HZ) / 1000;
    gpu_count_frequency(gpus, ugpu == MAP_MISSING ? 0 : gpu_number_of(gpus, ugpu), event->ts, (double)freq_khz);
    devfreq->samples++;
}

static void start(void *state, struct gpus *gpus)
{
    ((struct devfreq *)state)->gpus = gpus;
    machine_subscribe(gpus->machine, &(struct subscription){&frequency, on_frequency, PER_FILE}, 1, state);
}

const struct gpu_driver devfreq_driver = {sizeof(struct devfreq), start};
