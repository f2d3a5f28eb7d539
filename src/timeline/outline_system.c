/* The outline's CPUs, and the tracks that belong to no GPU, CPU or process. */
#include <inttypes.h>

#include "timeline/outline.h"

/* With more CPUs than this, their frequencies start collapsed. */
enum { FEW_CPUS = 16 };

struct topic {
    const char *key, *name, *kind;
    bool is_of_cpus;
    const char *type_prefixes[6];
};

/* In the page's order. A track goes to the first that names its type. */
static const struct topic topics[] = {
    {"frequency", "Frequency", "counters", true, {"cpu_frequency"}},
    {"idle", "Idle states", "counters", true, {"cpu_idle"}},
    {"graphics", "Graphics", "other", false, {"gpu_", "graphics_", "virtgpu_", "vulkan_"}},
    {"interrupts", "Interrupts", "other", false, {"cpu_irq", "cpu_softirq", "num_irq", "num_softirq"}},
    {"power", "Clocks and temperatures", "counters", false, {"clock_", "cooling_", "thermal_", "suspend_"}},
    {"memory", "Memory", "counters", false, {"meminfo", "vmstat"}},
};
static const struct topic cpu_counters = {"counters", "Counters", "counters", true};
static const struct topic other_slices = {"slices", "Other slices", "other"};
static const struct topic other_counters = {"counters", "Other counters", "counters"};

static uint32_t cpus_group(struct outline *outline, uint32_t machine)
{
    return outline_subgroup(outline, "cpus",
                            (struct outline_group){.name = "CPUs",
                                                   .kind = "cpus",
                                                   .parent = outline_machine_group(outline, machine),
                                                   .rank = {{SECTION_CPUS}}});
}

static void add_sched(struct outline *outline, uint32_t ucpu)
{
    const struct table *cpus = store_table(outline->store, TABLE_CPU);
    uint32_t machine = (uint32_t)table_get(cpus, CPU_MACHINE_ID, ucpu), cpu = (uint32_t)table_get(cpus, CPU_CPU, ucpu);
    outline_add_row(
        outline, (struct timeline_row){outline_text(outline, "/sched_%u", ucpu), ROW_SCHED, ucpu, machine},
        (struct outline_entry){.name = outline_text(outline, "CPU %u", cpu),
                               .description = store_cell_text(outline->store, TABLE_CPU, CPU_PROCESSOR, ucpu),
                               .group = cpus_group(outline, machine),
                               .rank = {{cpu}},
                               .cpu_plus_1 = cpu + 1});
}

static const struct topic *topic_of(const struct outline *outline, uint32_t track, int64_t *order)
{
    const struct table *tracks = &outline->store->tables[TABLE_TRACK];
    struct str type = store_text(outline->store, table_get(tracks, TRACK_TYPE, track));
    for (*order = 0; *order < (int64_t)COUNT_OF(topics); ++*order) {
        for (const char *const *prefix = topics[*order].type_prefixes; *prefix; prefix++) {
            if (str_starts_with(type, str_from(*prefix)))
                return &topics[*order];
        }
    }
    if (table_get(tracks, TRACK_IS_COUNTER, track) != 1)
        return &other_slices;
    ++*order;
    return table_get(tracks, TRACK_CPU, track) != CELL_NULL ? &cpu_counters : &other_counters;
}

static void add_other_track(struct outline *outline, uint32_t track)
{
    const struct table *tracks = &outline->store->tables[TABLE_TRACK];
    uint32_t machine = (uint32_t)table_get(tracks, TRACK_MACHINE_ID, track);
    int64_t cpu = table_get(tracks, TRACK_CPU, track), order;
    const struct topic *topic = topic_of(outline, track, &order);
    bool is_frequency = topic == &topics[0];
    struct outline_group group = {
        .name = topic->name,
        .kind = topic->kind,
        .parent = topic->is_of_cpus ? cpus_group(outline, machine) : outline_machine_group(outline, machine),
        .rank = {{SECTION_OTHER, order}},
        .collapsed = !is_frequency || outline->store->tables[TABLE_CPU].row_count > FEW_CPUS,
    };
    struct outline_entry entry = {.group = outline_subgroup(outline, topic->key, group), .rank = {{cpu}}};
    const char *name = store_cell_text(outline->store, TABLE_TRACK, TRACK_NAME, track);
    if (cpu != CELL_NULL && is_frequency)
        entry.name = outline_text(outline, "CPU %" PRId64 " frequency", cpu);
    else if (cpu != CELL_NULL && !(name && strcasestr(name, outline_text(outline, "cpu %" PRId64, cpu))))
        entry.note = outline_text(outline, "CPU %" PRId64, cpu);
    outline_add_track(outline, track, entry);
}

void outline_add_system(struct outline *outline)
{
    for (uint32_t ucpu = 0; ucpu < store_table(outline->store, TABLE_CPU)->row_count; ucpu++) {
        if (outline->census.cpu_has_sched[ucpu])
            add_sched(outline, ucpu);
    }
    for (uint32_t track = 0; track < store_table(outline->store, TABLE_TRACK)->row_count; track++) {
        if (outline_lacks(outline, track))
            add_other_track(outline, track);
    }
}
