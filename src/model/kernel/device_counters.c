/* Counters of things that an event names: clocks, thermal zones, cooling devices, and a CPU's load. */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/tracks.h"

/* A track's name is the device's or the CPU's, and then the type's. */
static const struct track_type clock_rate_track = {"clock_frequency", SCOPE_GLOBAL, true, "Frequency"};
static const struct track_type clock_state_track = {"clock_state", SCOPE_GLOBAL, true, "State"};
static const struct track_type temperature_track = {"thermal_temperature", SCOPE_GLOBAL, true, "Temperature"};
static const struct track_type cooling_track = {"cooling_device_counter", SCOPE_GLOBAL, true, "Cooling Device"};
static const struct track_type cpu_utilization_track = {"cpu_utilization", SCOPE_CPU, true, "Util"};
static const struct track_type cpu_capacity_track = {"cpu_capacity", SCOPE_CPU, true, "Cap"};
static const struct track_type cpu_running_track = {"cpu_nr_running", SCOPE_CPU, true, "Nr Running"};

const struct track_type *const clock_frequency_track = &clock_rate_track;

struct device_counters {
    struct machine *machine;
    struct map tracks;
};

/* `device` is a name, or a CPU's number. */
static uint32_t add_track(struct machine *machine, const struct track_type *type, uint32_t device)
{
    char name[256];
    if (type->scope == SCOPE_CPU)
        snprintf(name, sizeof(name), "Cpu %u %s", device, type->name);
    else
        snprintf(name, sizeof(name), "%.200s %s", string_pool_get(machine->store->strings, device).data, type->name);
    uint32_t owner = type->scope == SCOPE_CPU ? device : 0;
    return tracks_get(machine->tracks,
                      &(struct track_key){type, machine->file, owner, store_intern(machine->store, name)});
}

static void add_value(struct device_counters *counters, const struct track_type *type, uint32_t device, int64_t ts,
                      double value)
{
    struct machine *machine = counters->machine;
    uint64_t device_in_file = (uint64_t)machine->file << 32 | device;
    uint32_t track = map_get(&counters->tracks, (uintptr_t)type, device_in_file);
    if (unlikely(track == MAP_MISSING)) {
        track = add_track(machine, type, device);
        map_put(&counters->tracks, (uintptr_t)type, device_in_file, track);
    }
    tracks_add_value(machine->tracks, track, ts, value);
}

/* Each device's event is declared with these two first. */
enum { DEVICE, VALUE };

static void add_to_device(void *model, const struct track_type *type, const struct kernel_event *event)
{
    if (event_has(event, DEVICE))
        add_value(model, type, event_name(event, DEVICE), event->ts, (double)event_int(event, VALUE));
}

static const struct event_field clock_fields[] = {
    {"name", FIELD_NAME, 1}, {"state", FIELD_INT, 2}, {"cpu_id", FIELD_INT, 3}};
static const char *const clock_patterns[] = {"{name} state={state} cpu_id={cpu_id}", NULL};
static const struct event_type clock_enable = {"power", "clock_enable", 14, EVENT_FIELDS(clock_fields), clock_patterns};
static const struct event_type clock_disable = {"power", "clock_disable", 15, EVENT_FIELDS(clock_fields),
                                                clock_patterns};
static const struct event_type clock_set_rate = {"power", "clock_set_rate", 16, EVENT_FIELDS(clock_fields),
                                                 clock_patterns};

static void on_clock_rate(void *model, const struct kernel_event *event)
{
    add_to_device(model, &clock_rate_track, event);
}

static void on_clock_state(void *model, const struct kernel_event *event)
{
    add_to_device(model, &clock_state_track, event);
}

static const struct event_field zone_fields[] = {
    {"thermal_zone", FIELD_NAME, 4}, {"temp", FIELD_INT, 2}, {"id", FIELD_INT, 1}, {"temp_prev", FIELD_INT, 3}};
static const struct event_type thermal_temperature = {
    "thermal", "thermal_temperature", 341, EVENT_FIELDS(zone_fields),
    EVENT_PATTERNS("thermal_zone={thermal_zone} id={id} temp_prev={temp_prev} temp={temp}")};

static void on_temperature(void *model, const struct kernel_event *event)
{
    add_to_device(model, &temperature_track, event);
}

static const struct event_field cooling_fields[] = {{"type", FIELD_NAME, 2}, {"target", FIELD_INT, 1}};
static const struct event_type cdev_update = {"thermal", "cdev_update", 342, EVENT_FIELDS(cooling_fields),
                                              EVENT_PATTERNS("type={type} target={target}")};

static void on_cooling(void *model, const struct kernel_event *event)
{
    add_to_device(model, &cooling_track, event);
}

enum { LOAD_CPU, LOAD_UTILIZATION, LOAD_CAPACITY, LOAD_RUNNING };
static const struct event_field load_fields[] = {
    {"cpu", FIELD_INT, 4}, {"cpu_util", FIELD_INT, 6}, {"capacity", FIELD_INT, 2}, {"nr_running", FIELD_INT, 11}};
static const struct event_type sched_cpu_util_cfs = {"sched", "sched_cpu_util_cfs", 421, EVENT_FIELDS(load_fields)};

static void on_load(void *model, const struct kernel_event *event)
{
    struct machine *machine = ((struct device_counters *)model)->machine;
    uint64_t cpu = event_u64(event, LOAD_CPU);
    if (cpu >= MAX_CPUS) {
        problems_add(machine->problems, PROBLEM_CPU_OUT_OF_RANGE, 1, event->ts);
        return;
    }
    (void)vector_at(&machine->cpus, cpu);
    add_value(model, &cpu_utilization_track, (uint32_t)cpu, event->ts, (double)event_int(event, LOAD_UTILIZATION));
    add_value(model, &cpu_capacity_track, (uint32_t)cpu, event->ts, (double)event_int(event, LOAD_CAPACITY));
    add_value(model, &cpu_running_track, (uint32_t)cpu, event->ts, (double)event_int(event, LOAD_RUNNING));
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&clock_set_rate, on_clock_rate},       {&clock_enable, on_clock_state}, {&clock_disable, on_clock_state},
        {&thermal_temperature, on_temperature}, {&cdev_update, on_cooling},      {&sched_cpu_util_cfs, on_load},
    };
    ((struct device_counters *)model)->machine = machine;
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    map_free(&((struct device_counters *)model)->tracks);
}

const struct model_type device_counters_model = {sizeof(struct device_counters), start, NULL, release};
