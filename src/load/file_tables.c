#include "load/file_tables.h"

/* The numbers of system calls depend on it, so it cannot wait for the other facts. */
static void note_architecture(struct machine *machine, const struct source *source)
{
    vector_each(fact, &source->file.facts) {
        if (fact->name == store_intern(machine->store, "system_machine"))
            table_set(&machine->store->tables[TABLE_MACHINE], MACHINE_ARCH, machine->id, fact->text);
    }
}

void file_tables_begin(struct store *store, const source_list *sources)
{
    vector_each(listed, sources) {
        const struct source *source = *listed;
        struct row row = table_append(&store->tables[TABLE_TRACE_FILE]);
        row_set(row, FILE_NAME, store_intern(store, source->name));
        row_set(row, FILE_TRACE_TYPE, store_intern(store, source->format->name));
        row_set(row, FILE_MACHINE_ID, source->machine_id);
        note_architecture(source->machine, source);
        const struct format *format = source->format;
        vector_push(&store->arg_sources,
                    {source->reader, format->decoder_new, format->read_args, format->decoder_free});
    }
}

static void write_facts(struct machine *machine, const struct source *source)
{
    static const struct {
        const char *fact;
        unsigned column;
        bool is_integer;
    } of_machine[] = {{"system_name", MACHINE_SYSNAME},
                      {"system_release", MACHINE_RELEASE},
                      {"system_version", MACHINE_VERSION},
                      {"system_machine", MACHINE_ARCH},
                      {"android_build_fingerprint", MACHINE_FINGERPRINT},
                      {"android_device_manufacturer", MACHINE_MANUFACTURER},
                      {"android_sdk_version", MACHINE_SDK_VERSION, true},
                      {"system_ram_bytes", MACHINE_RAM_BYTES, true}};
    struct store *store = machine->store;
    vector_each(fact, &source->file.facts) {
        struct row row = table_append(&store->tables[TABLE_METADATA]);
        row_set(row, METADATA_NAME, fact->name);
        row_set(row, METADATA_KEY_TYPE, store_intern(store, "single"));
        row_set(row, METADATA_INT_VALUE, fact->text == STRING_NONE ? fact->integer : CELL_NULL);
        row_set(row, METADATA_STR_VALUE, fact->text);
        row_set(row, METADATA_MACHINE_ID, machine->id);
        row_set(row, METADATA_TRACE_ID, source->id);
        for (size_t i = 0; i < COUNT_OF(of_machine); i++) {
            bool is_integer = fact->text == STRING_NONE;
            if (fact->name == store_intern(store, of_machine[i].fact) && is_integer == of_machine[i].is_integer)
                table_set(&store->tables[TABLE_MACHINE], of_machine[i].column, machine->id,
                          is_integer ? fact->integer : fact->text);
        }
    }
}

static void write_cpus(struct machine *machine, uint64_t count)
{
    struct store *store = machine->store;
    count = max_u64(count, max_u64(machine->cpus.count, machine->cpu_descriptions.count));
    table_set(&store->tables[TABLE_MACHINE], MACHINE_NUM_CPUS, machine->id, count ? (int64_t)count : CELL_NULL);
    for (uint32_t cpu = 0; cpu < count; cpu++) {
        struct row row = table_append(&store->tables[TABLE_CPU]);
        row_set(row, CPU_CPU, cpu);
        row_set(row, CPU_MACHINE_ID, machine->id);
        if (cpu < machine->cpu_descriptions.count) {
            const struct cpu_description *described = &machine->cpu_descriptions.items[cpu];
            row_set(row, CPU_PROCESSOR, described->processor);
            row_set(row, CPU_SPEED, described->capacity);
            row_set(row, CPU_CLUSTER_ID, described->cluster);
        }
    }
}

static void write_identity(struct store *store, uint32_t id, const struct machine_identity *identity)
{
    struct table *machines = &store->tables[TABLE_MACHINE];
    char *name = machine_identity_name(identity);
    /* An export has put in the name that the machine had. */
    if (*name && (identity->label.size || table_get(machines, MACHINE_NAME, id) == CELL_NULL))
        table_set(machines, MACHINE_NAME, id, store_intern(store, name));
    free(name);
    if (identity->host.size)
        table_set(machines, MACHINE_HOST, id, string_pool_intern(store->strings, identity->host));
    table_set(machines, MACHINE_RAW_ID, id, identity->raw_id);
    table_set(machines, MACHINE_RANK, id, identity->rank);
    table_set(machines, MACHINE_WORLD_SIZE, id, identity->world_size);
}

static void write_machines(const struct models *models, const machine_plan *plan, const source_list *sources)
{
    uint64_t *cpu_counts = NEW_ARRAY(uint64_t, plan->count);
    vector_each(listed, sources) {
        struct source *source = *listed;
        uint64_t *count = &cpu_counts[source->machine_id];
        *count = max_u64(*count, min_u64(source->file.cpu_count, MAX_CPUS));
        problems_add(&source->file.problems, PROBLEM_MACHINE_AMBIGUOUS, source->machine_is_ambiguous, 0);
    }
    for (uint32_t id = 0; id < plan->count; id++) {
        write_identity(models->commons->store, id, &plan->items[id]);
        write_cpus(models->machines.items[id].machine, cpu_counts[id]);
    }
    free(cpu_counts);
}

static void count_overlaps(const source_list *sources)
{
    for (size_t i = 1; i < sources->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            int64_t start = max_i64(sources->items[i]->start_ts, sources->items[earlier]->start_ts);
            struct machine *machine = sources->items[i]->machine;
            if (machine == sources->items[earlier]->machine &&
                start < min_i64(sources->items[i]->end_ts, sources->items[earlier]->end_ts)) {
                problems_add(machine->problems, PROBLEM_FILES_OVERLAP, 1, start);
                break;
            }
        }
    }
}

static void write_times(struct table *files, const struct source *source)
{
    int64_t start = source_start_ts(source), end = source_end_ts(source);
    if (start > end) {
        table_set(files, FILE_COMPLETE_TS, source->id, CELL_NULL);
        return;
    }
    table_set(files, FILE_START_TS, source->id, start);
    table_set(files, FILE_END_TS, source->id, end);
    if (source->start_ts <= source->end_ts) {
        table_set(files, FILE_KERNEL_START_TS, source->id, source->start_ts);
        table_set(files, FILE_KERNEL_END_TS, source->id, source->end_ts);
    }
    int64_t complete_ts = max_i64(table_get(files, FILE_COMPLETE_TS, source->id), start);
    table_set(files, FILE_COMPLETE_TS, source->id, min_i64(complete_ts, end));
}

static void write_bounds(struct store *store)
{
    const struct table *files = &store->tables[TABLE_TRACE_FILE];
    int64_t start_ts = INT64_MAX, end_ts = INT64_MIN;
    for (uint32_t file = 0; file < files->row_count; file++) {
        if (table_get(files, FILE_START_TS, file) != CELL_NULL) {
            start_ts = min_i64(start_ts, table_get(files, FILE_START_TS, file));
            end_ts = max_i64(end_ts, table_get(files, FILE_END_TS, file));
        }
    }
    struct row bounds = table_append(&store->tables[TABLE_TRACE_BOUNDS]);
    row_set(bounds, BOUNDS_START_TS, start_ts <= end_ts ? start_ts : 0);
    row_set(bounds, BOUNDS_END_TS, start_ts <= end_ts ? end_ts : 0);
}

void file_tables_end(const struct models *models, const machine_plan *plan, const source_list *sources)
{
    struct store *store = models->commons->store;
    struct table *files = &store->tables[TABLE_TRACE_FILE];
    vector_each(listed, sources) {
        const struct source *source = *listed;
        table_set(files, FILE_SIZE, source->id, (int64_t)input_size(source->file.input));
        write_facts(source->machine, source);
        if (!source->file.has_own_bounds)
            write_times(files, source);
    }
    write_bounds(store);
    write_machines(models, plan, sources);
    count_overlaps(sources);
}
