/* CpuInfo: each CPU's make, capacity and frequencies. The first such packet counts. */
#include "base/sort.h"
#include "import/perfetto/fields.h"

enum { CPU_INFO_PACKET = 67, INFO_CPUS = 1 };
enum { INFO_PROCESSOR = 1, INFO_FREQUENCIES, INFO_CAPACITY };

/* Returns the highest, or CELL_NULL. */
static int64_t add_frequencies(struct machine *machine, uint32_t cpu, struct str message)
{
    int64_t highest = CELL_NULL;
    struct repeated frequencies = repeated_in(message, INFO_FREQUENCIES);
    for (uint64_t khz; repeated_next(&frequencies, &khz);) {
        struct row row = table_append(&machine->store->tables[TABLE_CPU_FREQ]);
        row_set(row, CPU_FREQ_CPU, cpu);
        row_set(row, CPU_FREQ_UCPU, machine->id); /* until the CPUs are numbered */
        row_set(row, CPU_FREQ_FREQ, (uint32_t)khz);
        highest = max_i64(highest, (uint32_t)khz);
    }
    return highest;
}

/* False, and nothing is set, unless every CPU has a speed. */
static bool rank_clusters(struct machine *machine, const int64_t *speeds)
{
    uint32_t *order = sort_indexes(speeds, machine->cpu_descriptions.count);
    bool known = speeds[order[0]] != CELL_NULL;
    for (uint32_t i = 0, cluster = 0; known && i < machine->cpu_descriptions.count; i++) {
        cluster += i > 0 && speeds[order[i]] != speeds[order[i - 1]];
        machine->cpu_descriptions.items[order[i]].cluster = cluster;
    }
    free(order);
    return known;
}

static void take(void *state, const struct trace_packet *packet)
{
    (void)state;
    struct machine *machine = packet->import->machine;
    if (machine->cpu_descriptions.count || !payload_is_whole(packet))
        return;
    int64_t *capacities = NEW_ARRAY(int64_t, (size_t)2 * MAX_CPUS), *highest = capacities + MAX_CPUS;
    struct repeated listed = repeated_in(packet->payload, INFO_CPUS);
    for (struct str message; machine->cpu_descriptions.count < MAX_CPUS && next_bytes(&listed, &message);) {
        struct fields cpu;
        fields_read(&cpu, message);
        uint32_t number = (uint32_t)machine->cpu_descriptions.count;
        capacities[number] = int_or_null(&cpu, INFO_CAPACITY);
        highest[number] = add_frequencies(machine, number, message);
        vector_push(&machine->cpu_descriptions, {text_of(&cpu, INFO_PROCESSOR, packet->import), capacities[number]});
    }
    if (machine->cpu_descriptions.count && !rank_clusters(machine, capacities))
        rank_clusters(machine, highest);
    free(capacities);
}

const struct data_source cpu_info_source = {{CPU_INFO_PACKET}, .take = take};
