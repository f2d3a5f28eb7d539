#include "load/file_tables.h"

#include <inttypes.h>
#include <stdio.h>

/* The numbers of system calls depend on it, so it cannot wait for the other facts. */
static void note_architecture(struct machine *machine, const struct source *source)
{
    vector_each(fact, &source->file.facts) {
        if (fact->name == store_intern(machine->store, "system_machine"))
            table_set(&machine->store->tables[TABLE_MACHINE], MACHINE_ARCH, machine->id, fact->text);
    }
}

void file_tables_begin(struct machine *machine, const source_list *sources)
{
    struct store *store = machine->store;
    vector_each(listed, sources) {
        const struct source *source = *listed;
        struct row row = table_append(&store->tables[TABLE_TRACE_FILE]);
        row_set(row, FILE_NAME, store_intern(store, source->name));
        row_set(row, FILE_TRACE_TYPE, store_intern(store, source->format->name));
        row_set(row, FILE_MACHINE_ID, machine->id);
        note_architecture(machine, source);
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
                      {"system_ram_bytes", MACHINE_RAM_BYTES, true},
                      {"host_name", MACHINE_NAME}};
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
    uint32_t described = store->tables[TABLE_CPU].row_count; /* by an importer */
    count = max_u64(count, described);
    table_set(&store->tables[TABLE_MACHINE], MACHINE_RAW_ID, machine->id, 0);
    table_set(&store->tables[TABLE_MACHINE], MACHINE_NUM_CPUS, machine->id, count ? (int64_t)count : CELL_NULL);
    for (uint32_t cpu = described; cpu < count; cpu++) {
        struct row row = table_append(&store->tables[TABLE_CPU]);
        row_set(row, CPU_CPU, cpu);
        row_set(row, CPU_MACHINE_ID, machine->id);
    }
}

static void count_overlaps(struct machine *machine, const source_list *sources)
{
    for (size_t i = 1; i < sources->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            int64_t start = max_i64(sources->items[i]->start_ts, sources->items[earlier]->start_ts);
            if (start < min_i64(sources->items[i]->end_ts, sources->items[earlier]->end_ts)) {
                problems_add(machine->problems, PROBLEM_FILES_OVERLAP, 1, start);
                break;
            }
        }
    }
}

void file_tables_end(struct machine *machine, const source_list *sources)
{
    struct store *store = machine->store;
    struct table *files = &store->tables[TABLE_TRACE_FILE];
    int64_t start_ts = INT64_MAX, end_ts = INT64_MIN;
    uint64_t cpu_count = machine->cpus.count;
    vector_each(listed, sources) {
        const struct source *source = *listed;
        table_set(files, FILE_SIZE, source->id, (int64_t)input_size(source->file.input));
        write_facts(machine, source);
        cpu_count = max_u64(cpu_count, min_u64(source->file.cpu_count, MAX_CPUS));
        int64_t file_start = min_i64(source->start_ts, source->imported_start_ts);
        int64_t file_end = max_i64(source->end_ts, source->imported_end_ts);
        if (file_start > file_end) {
            table_set(files, FILE_COMPLETE_TS, source->id, CELL_NULL);
            continue;
        }
        table_set(files, FILE_START_TS, source->id, file_start);
        table_set(files, FILE_END_TS, source->id, file_end);
        if (source->start_ts <= source->end_ts) {
            table_set(files, FILE_KERNEL_START_TS, source->id, source->start_ts);
            table_set(files, FILE_KERNEL_END_TS, source->id, source->end_ts);
        }
        int64_t complete_ts = max_i64(table_get(files, FILE_COMPLETE_TS, source->id), file_start);
        table_set(files, FILE_COMPLETE_TS, source->id, min_i64(complete_ts, file_end));
        start_ts = min_i64(start_ts, file_start);
        end_ts = max_i64(end_ts, file_end);
    }
    struct row bounds = table_append(&store->tables[TABLE_TRACE_BOUNDS]);
    row_set(bounds, BOUNDS_START_TS, start_ts <= end_ts ? start_ts : 0);
    row_set(bounds, BOUNDS_END_TS, start_ts <= end_ts ? end_ts : 0);
    write_cpus(machine, cpu_count);
    count_overlaps(machine, sources);
}

static void describe_place(char *text, size_t size, enum place_kind kind, int64_t place, const struct source *source)
{
    if (kind == PLACE_TIME)
        snprintf(text, size, "%" PRId64 ".%06" PRId64 " s", place / NS_PER_SECOND,
                 imaxabs(place % NS_PER_SECOND) / 1000);
    else if (source && source->format->line_at)
        snprintf(text, size, "line %" PRIu64, source->format->line_at(source->reader, (uint64_t)place));
    else
        snprintf(text, size, "byte %" PRId64, place);
}

static string_id make_message(struct store *store, const struct problem_kind *kind, struct problem problem,
                              const struct source *source)
{
    char place[64] = "", message[2048];
    if (kind->place != PLACE_NONE)
        describe_place(place, sizeof(place), kind->place, problem.first_place, source);
    const char *lead = !*place ? "" : problem.count == 1 ? ", at " : ", first at ";
    bool names_file = source && store->tables[TABLE_TRACE_FILE].row_count > 1;
    snprintf(message, sizeof(message), "%s: %" PRIu64 "%s%s%s%s", kind->description, problem.count, lead, place,
             names_file ? " in " : "", names_file ? source->name : "");
    return store_intern(store, message);
}

static void write_stat(struct machine *machine, enum problem_id id, struct problem problem, const struct source *source)
{
    static const char *const severities[] = {
        [SEVERITY_INFO] = "info", [SEVERITY_DATA_LOSS] = "data_loss", [SEVERITY_ERROR] = "error"};
    const struct problem_kind *kind = &problem_kinds[id];
    struct store *store = machine->store;
    struct row row = table_append(&store->tables[TABLE_STATS]);
    row_set(row, STATS_NAME, store_intern(store, kind->name));
    row_set(row, STATS_SEVERITY, store_intern(store, severities[kind->severity]));
    row_set(row, STATS_SOURCE, store_intern(store, source || kind->place == PLACE_OFFSET ? "trace" : "analysis"));
    row_set(row, STATS_VALUE, (int64_t)problem.count);
    row_set(row, STATS_DESCRIPTION, store_intern(store, kind->description));
    row_set(row, STATS_ADVICE, store_intern(store, kind->advice));
    row_set(row, STATS_MACHINE_ID, machine->id);
    if (source)
        row_set(row, STATS_TRACE_ID, source->id);
    if (problem.count)
        row_set(row, STATS_MESSAGE, make_message(store, kind, problem, source));
}

void file_tables_write_stats(struct machine *machine, const source_list *sources)
{
    for (int id = 0; id < PROBLEM_COUNT; id++) {
        bool in_files = false;
        vector_each(listed, sources) {
            const struct source *source = *listed;
            if (source->file.problems.of[id].count) {
                write_stat(machine, id, source->file.problems.of[id], source);
                in_files = true;
            }
        }
        if (machine->problems->of[id].count || !in_files)
            write_stat(machine, id, machine->problems->of[id], NULL);
    }
}
