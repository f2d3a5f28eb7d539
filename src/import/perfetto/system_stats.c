/* SysStats: what the recorder polls from /proc and /sys about the whole machine. */
#include <stdarg.h>
#include <stdio.h>

#include "gpu/counters.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/system_stat_names.h"
#include "model/cpu_models.h"

enum { SYSTEM_STATS_PACKET = 7 };
enum {
    POLLED_MEMINFO = WIRE_LEN(1),
    POLLED_VMSTAT = WIRE_LEN(2),
    POLLED_CPU_TIMES = WIRE_LEN(3),
    POLLED_FORKS = WIRE_INT(4),
    POLLED_IRQ_TOTAL = WIRE_INT(5),
    POLLED_IRQ = WIRE_LEN(6),
    POLLED_SOFTIRQ_TOTAL = WIRE_INT(7),
    POLLED_SOFTIRQ = WIRE_LEN(8),
    POLLED_DEVFREQ = WIRE_LEN(10),
    POLLED_PRESSURE = WIRE_LEN(14),
    POLLED_THERMAL = WIRE_LEN(15),
    POLLED_IDLE = WIRE_LEN(16),
};
enum { POLLED_CPU_KHZ = 11, POLLED_GPU_MHZ = 17 };
enum { ENTRY_KEY = 1, ENTRY_VALUE, THERMAL_TYPE }; /* nearly every message begins so */

static const struct track_type meminfo_track = {"meminfo", SCOPE_GLOBAL, true, .unit = "bytes"};
static const struct track_type vmstat_track = {"vmstat", SCOPE_GLOBAL, true};
static const struct track_type cpu_time_track = {"cpustat", SCOPE_CPU, true};
static const struct track_type fork_track = {"num_forks", SCOPE_GLOBAL, true, "num_forks"};
static const struct track_type irq_total_track = {"num_irq_total", SCOPE_GLOBAL, true, "num_irq_total"};
static const struct track_type softirq_total_track = {"num_softirq_total", SCOPE_GLOBAL, true, "num_softirq_total"};
static const struct track_type irq_track = {"num_irq", SCOPE_GLOBAL, true};
static const struct track_type softirq_track = {"num_softirq", SCOPE_GLOBAL, true};
static const struct track_type pressure_track = {"psi", SCOPE_GLOBAL, true};
static const struct track_type thermal_track = {"thermal_temperature_sys", SCOPE_GLOBAL, true, .unit = "C"};
static const struct track_type idle_track = {"cpu_idle_state", SCOPE_CPU, true, .unit = "us"};

/* In the order of their fields, from ENTRY_VALUE on. */
static const char cpu_time_names[] = "cpu.times.user_ns cpu.times.user_nice_ns cpu.times.system_mode_ns "
                                     "cpu.times.idle_ns cpu.times.io_wait_ns cpu.times.irq_ns cpu.times.softirq_ns "
                                     "cpu.times.steal_ns";
static const char pressure_names[] = "psi.cpu.some psi.cpu.full psi.io.some psi.io.full psi.mem.some psi.mem.full";

typedef VECTOR(string_id) name_list;

struct system_stats {
    name_list meminfo, vmstat, cpu_times, pressure;
};

static void split_names(name_list *list, struct string_pool *strings, const char *words)
{
    for (struct str rest = str_from(words); rest.size;)
        vector_push(list, string_pool_intern(strings, str_split(&rest, ' ')));
}

static PRINTF_LIKE(2) string_id format_name(const struct trace_packet *packet, const char *format, ...)
{
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);
    return store_intern(packet->import->machine->store, name);
}

static void count(const struct trace_packet *packet, const struct track_type *type, uint64_t cpu, string_id name,
                  double value)
{
    struct machine *machine = packet->import->machine;
    if (cpu >= MAX_CPUS) {
        packet_problem(packet, PROBLEM_SYSTEM_STAT_NOT_READ);
        return;
    }
    if (type->scope == SCOPE_CPU)
        (void)vector_at(&machine->cpus, cpu);
    struct track_key key = {type, machine->file, (uint32_t)cpu, name};
    tracks_add_value(machine->tracks, tracks_get(machine->tracks, &key), packet->ts, value);
}

static void count_listed(const struct trace_packet *packet, const struct track_type *type, const name_list *names,
                         uint64_t number, double value)
{
    if (number - 1 < names->count)
        count(packet, type, 0, names->items[number - 1], value);
    else
        packet_problem(packet, PROBLEM_SYSTEM_STAT_NOT_READ);
}

static void count_idle_states(const struct trace_packet *packet, uint64_t cpu, struct str message)
{
    struct repeated states = repeated_in(message, ENTRY_VALUE);
    for (struct fields state; next_message(&states, &state);) {
        struct str name = bytes_of(&state, ENTRY_KEY);
        count(packet, &idle_track, cpu, format_name(packet, "cpuidle%u.%.*s", (unsigned)cpu, STR_ARG(name)),
              (double)int_of(&state, ENTRY_VALUE));
    }
}

static void add_entry(const struct system_stats *self, const struct trace_packet *packet, uint32_t tag,
                      struct str message)
{
    struct fields entry;
    if (!fields_read_checked(&entry, message, packet))
        return;
    uint64_t key = int_of(&entry, ENTRY_KEY);
    struct str name = bytes_of(&entry, ENTRY_KEY);
    double value = (double)int_of(&entry, ENTRY_VALUE);
    switch (tag) {
    case POLLED_MEMINFO:
        count_listed(packet, &meminfo_track, &self->meminfo, key, value * 1024);
        break;
    case POLLED_VMSTAT:
        count_listed(packet, &vmstat_track, &self->vmstat, key, value);
        break;
    case POLLED_PRESSURE:
        count_listed(packet, &pressure_track, &self->pressure, key, value);
        break;
    case POLLED_CPU_TIMES:
        for (unsigned i = 0; i < self->cpu_times.count; i++)
            count(packet, &cpu_time_track, key, self->cpu_times.items[i], (double)int_of(&entry, ENTRY_VALUE + i));
        break;
    case POLLED_IRQ:
    case POLLED_SOFTIRQ: {
        const struct track_type *type = tag == POLLED_IRQ ? &irq_track : &softirq_track;
        count(packet, type, 0, format_name(packet, "%s (id: %u)", type->type, (unsigned)key), value);
        break;
    }
    case POLLED_DEVFREQ:
        count(packet, clock_frequency_track, 0, format_name(packet, "%.*s Frequency", STR_ARG(name)), value);
        break;
    case POLLED_THERMAL:
        count(packet, &thermal_track, 0, text_of(&entry, THERMAL_TYPE, packet->import), value);
        break;
    case POLLED_IDLE:
        count_idle_states(packet, key, message);
        break;
    default:
        packet_problem(packet, PROBLEM_SYSTEM_STAT_NOT_READ);
    }
}

static void count_frequencies(const struct trace_packet *packet)
{
    struct repeated cpus = repeated_in(packet->payload, POLLED_CPU_KHZ);
    for (uint64_t khz, cpu = 0; repeated_next(&cpus, &khz); cpu++)
        count(packet, cpu_frequency_track, cpu, STRING_NONE, (uint32_t)khz);
    struct repeated gpus = repeated_in(packet->payload, POLLED_GPU_MHZ);
    for (uint64_t mhz; repeated_next(&gpus, &mhz);)
        gpu_count_frequency(packet->import->gpus, 0, packet->ts, (double)mhz * 1000);
}

static void take(void *state, const struct trace_packet *packet)
{
    struct system_stats *self = state;
    if (packet->ts_is_lost || !payload_is_whole(packet))
        return;
    if (self->pressure.count == 0) {
        struct string_pool *strings = packet->import->file->strings;
        split_names(&self->meminfo, strings, meminfo_names);
        split_names(&self->vmstat, strings, vmstat_names);
        split_names(&self->cpu_times, strings, cpu_time_names);
        split_names(&self->pressure, strings, pressure_names);
    }
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == POLLED_FORKS)
            count(packet, &fork_track, 0, STRING_NONE, (double)field.value);
        else if (field.tag == POLLED_IRQ_TOTAL)
            count(packet, &irq_total_track, 0, STRING_NONE, (double)field.value);
        else if (field.tag == POLLED_SOFTIRQ_TOTAL)
            count(packet, &softirq_total_track, 0, STRING_NONE, (double)field.value);
        else if (wire_type(&field) == WIRE_BYTES && wire_number(&field) != POLLED_CPU_KHZ &&
                 wire_number(&field) != POLLED_GPU_MHZ)
            add_entry(self, packet, field.tag, wire_bytes(&field));
    }
    count_frequencies(packet);
}

static void free_state(void *state)
{
    struct system_stats *self = state;
    vector_free(&self->meminfo);
    vector_free(&self->vmstat);
    vector_free(&self->cpu_times);
    vector_free(&self->pressure);
}

const struct data_source system_stats_source = {
    {SYSTEM_STATS_PACKET}, sizeof(struct system_stats), .take = take, .free = free_state};
