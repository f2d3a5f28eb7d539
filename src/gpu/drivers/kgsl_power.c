/* kgsl's frequency, power state, own count of busy time, and throttling. A device has one Adreno GPU. */

#include "gpu/drivers/kgsl_power.h"

#include "gpu/counters.h"
#include "gpu/incidents.h"

/* The last values on one file's tracks. */
struct logged {
    uint64_t freq_khz;
    int64_t busy_window_ts;
    bool has_frequency, has_busy_window, has_state, is_on;
    bool has_own_frequency; /* in one of kgsl's events, and not only in Android's */
};

struct kgsl_power {
    struct gpus *gpus;
    VECTOR(struct logged) files;
    int64_t throttled_until;
};

/* The governor samples a busy GPU every 10 ms or so. */
enum { THROTTLING_PAUSE_NS = 100000000 };

/* In every other state the GPU's clock is stopped, or it is not yet running commands. */
enum { STATE_ACTIVE = 2 };

static const struct field_word state_words[] = {
    {"INIT", 0x1}, {"ACTIVE", STATE_ACTIVE}, {"NAP", 0x4}, {"SLEEP", 0x8}, {"SUSPEND", 0x10}, {"SLUMBER", 0x80}, {NULL},
};

enum { VALUE };
enum { BUSY_US, ELAPSED_US };

static const struct event_field frequency_fields[] = {[VALUE] = {"gpu_freq", FIELD_INT, 1},
                                                      {"gpu_id", FIELD_UNUSED, 2}};
static const struct event_field level_fields[] = {[VALUE] = {"freq", FIELD_INT}};
static const struct event_field state_fields[] = {[VALUE] = {"state", FIELD_INT, .words = state_words}};
static const struct event_field busy_fields[] = {
    [BUSY_US] = {"busy", FIELD_INT}, [ELAPSED_US] = {"elapsed", FIELD_INT}};
static const struct event_field throttle_fields[] = {
    {"crc_50pct", FIELD_INT}, {"crc_more50pct", FIELD_INT}, {"crc_less50pct", FIELD_INT}};
static const struct event_field battery_fields[] = {
    {"crc_25pct", FIELD_INT}, {"crc_58pct", FIELD_INT}, {"crc_75pct", FIELD_INT}};

#define LEVEL "d_name={device_name} pwrlevel={pwrlevel} freq={freq}"

static const char *const frequency_patterns[] = {"gpu_freq={gpu_freq}Khz gpu_id={gpu_id}", NULL};

static const struct event_type frequency = {"kgsl", "gpu_frequency", 509, EVENT_FIELDS(frequency_fields),
                                            frequency_patterns};
/* Its name in the drivers that log Android's event too. */
static const struct event_type renamed_frequency = {"kgsl", "kgsl_gpu_frequency", 0, EVENT_FIELDS(frequency_fields),
                                                    frequency_patterns};
static const struct event_type level = {
    "kgsl", "kgsl_pwrlevel", EVENT_FIELDS(level_fields),
    EVENT_PATTERNS(LEVEL " prev_pwrlevel={prev_pwrlevel} prev_freq={prev_freq}", LEVEL)};
static const struct event_type set_state = {"kgsl", "kgsl_pwr_set_state", EVENT_FIELDS(state_fields),
                                            EVENT_PATTERNS("d_name={device_name} state={state}")};
static const struct event_type busy = {"kgsl", "kgsl_gpubusy", EVENT_FIELDS(busy_fields),
                                       EVENT_PATTERNS("d_name={device_name} busy={busy} elapsed={elapsed}")};
static const struct event_type throttling = {
    "kgsl", "kgsl_clock_throttling", EVENT_FIELDS(throttle_fields),
    EVENT_PATTERNS(
        "idle_10={idle_10pct} crc_50={crc_50pct} crc_more50={crc_more50pct} crc_less50={crc_less50pct} adj={adj}")};
static const struct event_type battery_throttling = {
    "kgsl", "kgsl_bcl_clock_throttling", EVENT_FIELDS(battery_fields),
    EVENT_PATTERNS("crc_25={crc_25pct} crc_58={crc_58pct} crc_75={crc_75pct}")};

static const struct track_type busy_track = {"kgsl_gpubusy", SCOPE_GPU, true, "GPU Busy", "%", .looks_back = true};

static struct logged *logged_of(struct kgsl_power *power)
{
    return vector_at(&power->files, power->gpus->machine->file);
}

static bool note_change(struct logged *logged, uint64_t freq_khz)
{
    bool is_change = !logged->has_frequency || freq_khz != logged->freq_khz;
    logged->has_frequency = true;
    logged->freq_khz = freq_khz;
    return is_change;
}

bool kgsl_repeats_frequency(const struct gpus *gpus, uint64_t freq_khz)
{
    struct logged *logged = logged_of(gpu_driver_state(gpus, &kgsl_power_driver));
    return !note_change(logged, freq_khz) && logged->has_own_frequency;
}

/* One change is logged by up to three events. */
static void set_frequency(struct kgsl_power *power, int64_t ts, uint64_t freq_khz)
{
    struct logged *logged = logged_of(power);
    logged->has_own_frequency = true;
    if (note_change(logged, freq_khz))
        gpu_count_frequency(power->gpus, 0, ts, (double)freq_khz);
}

/* Android has an event of the same name with other fields, and text does not say whose it is. */
static void on_frequency(void *power, const struct kernel_event *event)
{
    if (event_has(event, VALUE))
        set_frequency(power, event->ts, event_u64(event, VALUE));
}

static void on_level(void *power, const struct kernel_event *event)
{
    set_frequency(power, event->ts, (uint32_t)event_u64(event, VALUE) / 1000);
}

static void on_set_state(void *state, const struct kernel_event *event)
{
    struct kgsl_power *power = state;
    struct logged *logged = logged_of(power);
    bool is_on = event_int(event, VALUE) == STATE_ACTIVE;
    if (!logged->has_state || is_on != logged->is_on)
        gpu_count_power(power->gpus, 0, event->ts, is_on);
    logged->has_state = true;
    logged->is_on = is_on;
}

/* Linux 3.4 logs nonsense for the length of the window that ends as the GPU goes to sleep. */
static void on_busy(void *state, const struct kernel_event *event)
{
    struct kgsl_power *power = state;
    struct machine *machine = power->gpus->machine;
    struct logged *logged = logged_of(power);
    int64_t busy_us = (uint32_t)event_u64(event, BUSY_US), elapsed_us = (int32_t)event_u64(event, ELAPSED_US);
    if (elapsed_us < busy_us && logged->has_busy_window)
        elapsed_us = (event->ts - logged->busy_window_ts) / 1000;
    logged->has_busy_window = true;
    logged->busy_window_ts = event->ts;
    if (elapsed_us <= 0 || elapsed_us < busy_us)
        return;
    uint32_t ugpu = gpu_by_number(power->gpus, 0);
    uint32_t track = gpu_track_get(power->gpus, &(struct track_key){&busy_track, machine->file, ugpu}, ugpu);
    tracks_add_value(machine->tracks, track, event->ts, 100.0 * (double)busy_us / (double)elapsed_us);
}

/*
 * The throttled cycles are logged whenever the governor samples them, so an incident is where they begin. A7xx logs no
 * sample that has none, and then only a pause shows the end.
 */
static void on_throttling(void *state, const struct kernel_event *event)
{
    struct kgsl_power *power = state;
    bool is_throttled = false;
    for (unsigned i = 0; i < COUNT_OF(throttle_fields); i++)
        is_throttled |= event_int(event, i) != 0;
    if (is_throttled && event->ts >= power->throttled_until)
        gpu_incident_add(power->gpus, INCIDENT_THROTTLE, gpu_by_number(power->gpus, 0), event->name, event);
    power->throttled_until = event->ts + (is_throttled ? THROTTLING_PAUSE_NS : 0);
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {
        {&frequency, on_frequency, PER_FILE}, {&renamed_frequency, on_frequency, PER_FILE},
        {&level, on_level, PER_FILE},         {&set_state, on_set_state, PER_FILE},
        {&busy, on_busy, PER_FILE},           {&throttling, on_throttling},
        {&battery_throttling, on_throttling},
    };
    struct kgsl_power *power = state;
    *power = (struct kgsl_power){gpus, .throttled_until = TS_BEFORE_ALL};
    machine_subscribe(gpus->machine, events, COUNT_OF(events), power);
}

static void release(void *state)
{
    vector_free(&((struct kgsl_power *)state)->files);
}

const struct gpu_driver kgsl_power_driver = {sizeof(struct kgsl_power), start, NULL, release};
