/* Each CPU's frequency, its limits, and its idle state. These events name their CPU, and may be logged on another. */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/tracks.h"

enum counter { FREQUENCY, IDLE_STATE, LEAST_FREQUENCY, MOST_FREQUENCY, COUNTER_KINDS };

static const struct track_type track_types[COUNTER_KINDS] = {
    [FREQUENCY] = {"cpu_frequency", SCOPE_CPU, true, "cpufreq", "kHz"},
    [IDLE_STATE] = {"cpu_idle", SCOPE_CPU, true, "cpuidle"},
    [LEAST_FREQUENCY] = {"cpu_min_frequency_limit", SCOPE_CPU, true, NULL, "kHz"},
    [MOST_FREQUENCY] = {"cpu_max_frequency_limit", SCOPE_CPU, true, NULL, "kHz"},
};

const struct track_type *const cpu_frequency_track = &track_types[FREQUENCY];

struct cpu_tracks {
    struct cached_track of[COUNTER_KINDS];
};

struct cpu_power {
    struct machine *machine;
    VECTOR(struct cpu_tracks) cpus;
};

static uint32_t find_track(struct machine *machine, enum counter counter, uint32_t cpu)
{
    (void)vector_at(&machine->cpus, cpu);
    struct track_key key = {&track_types[counter], machine->file, cpu};
    if (!key.type->name) {
        char name[48];
        snprintf(name, sizeof(name), "Cpu %u %s Freq Limit", cpu, counter == MOST_FREQUENCY ? "Max" : "Min");
        key.name = store_intern(machine->store, name);
    }
    return tracks_get(machine->tracks, &key);
}

static void add_value(struct cpu_power *power, enum counter counter, uint64_t cpu, int64_t ts, uint32_t value)
{
    struct machine *machine = power->machine;
    if (cpu >= MAX_CPUS) {
        problems_add(machine->problems, PROBLEM_CPU_OUT_OF_RANGE, 1, ts);
        return;
    }
    struct cached_track *cached = &vector_at(&power->cpus, cpu)->of[counter];
    if (unlikely(cached->file_plus_1 != machine->file + 1))
        *cached = (struct cached_track){machine->file + 1, find_track(machine, counter, (uint32_t)cpu)};
    tracks_add_value(machine->tracks, cached->track, ts, value);
}

enum { STATE, STATE_CPU_ID };
static const struct event_field state_fields[] = {{"state", FIELD_INT, 1}, {"cpu_id", FIELD_INT, 2}};
static const char *const state_patterns[] = {"state={state} cpu_id={cpu_id}", NULL};
static const struct event_type cpu_frequency = {"power", "cpu_frequency", 11, EVENT_FIELDS(state_fields),
                                                state_patterns};
static const struct event_type cpu_idle = {"power", "cpu_idle", 13, EVENT_FIELDS(state_fields), state_patterns};

static void on_frequency(void *model, const struct kernel_event *event)
{
    add_value(model, FREQUENCY, event_u64(event, STATE_CPU_ID), event->ts, (uint32_t)event_int(event, STATE));
}

/* 4294967295 means that the CPU left its idle state. */
static void on_idle(void *model, const struct kernel_event *event)
{
    add_value(model, IDLE_STATE, event_u64(event, STATE_CPU_ID), event->ts, (uint32_t)event_int(event, STATE));
}

enum { LIMIT_MIN, LIMIT_MAX, LIMIT_CPU_ID };
static const struct event_field limit_fields[] = {
    {"min_freq", FIELD_INT, 1}, {"max_freq", FIELD_INT, 2}, {"cpu_id", FIELD_INT, 3}};
static const struct event_type cpu_frequency_limits = {"power", "cpu_frequency_limits", 12, EVENT_FIELDS(limit_fields),
                                                       EVENT_PATTERNS("min={min_freq} max={max_freq} cpu_id={cpu_id}")};

static void on_limits(void *model, const struct kernel_event *event)
{
    uint64_t cpu = event_u64(event, LIMIT_CPU_ID);
    add_value(model, MOST_FREQUENCY, cpu, event->ts, (uint32_t)event_int(event, LIMIT_MAX));
    add_value(model, LEAST_FREQUENCY, cpu, event->ts, (uint32_t)event_int(event, LIMIT_MIN));
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&cpu_frequency, on_frequency}, {&cpu_idle, on_idle}, {&cpu_frequency_limits, on_limits}};
    ((struct cpu_power *)model)->machine = machine;
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    vector_free(&((struct cpu_power *)model)->cpus);
}

const struct model_type cpu_power_model = {sizeof(struct cpu_power), start, NULL, release};
