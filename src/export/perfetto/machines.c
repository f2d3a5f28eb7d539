/* What opens the export: its version, the clocks, each machine with its CPUs, and what is known of the recording. */
#include "clock/clock_graph.h"
#include "export/cut.h"
#include "export/perfetto/frame.h"
#include "format/proto/exported_machine.h"

enum {
    SYSTEM_FINGERPRINT = WIRE_LEN(2),
    SYSTEM_SDK_VERSION = WIRE_INT(5),
    SYSTEM_MANUFACTURER = WIRE_LEN(14),
    SYSTEM_RAM_BYTES = WIRE_INT(16),
    SYSTEM_NAME_OF_MACHINE = WIRE_LEN(17),
};
enum { UTSNAME_SYSNAME = WIRE_LEN(1), UTSNAME_VERSION = WIRE_LEN(2), UTSNAME_MACHINE = WIRE_LEN(4) };
enum { PACKET_CPU_INFO = WIRE_LEN(67), CPU_INFO_CPU = WIRE_LEN(1) };
enum { CPU_INFO_PROCESSOR = WIRE_LEN(1), CPU_INFO_FREQUENCY = WIRE_INT(2), CPU_INFO_CAPACITY = WIRE_INT(3) };

static int64_t machine_cell(const struct store *store, unsigned column, uint32_t machine)
{
    return table_get(&store->tables[TABLE_MACHINE], column, machine);
}

/* Some formats give only the release, and Perfetto believes a release only of Linux. */
static struct str system_name(const struct store *store, uint32_t machine)
{
    struct str name = store_text(store, machine_cell(store, MACHINE_SYSNAME, machine));
    return name.size || !store_text(store, machine_cell(store, MACHINE_RELEASE, machine)).size ? name : STR("Linux");
}

int64_t perfetto_kernel_version(const struct store *store, uint32_t machine)
{
    struct str release = store_text(store, machine_cell(store, MACHINE_RELEASE, machine));
    int64_t major, minor;
    if (!str_equal(system_name(store, machine), STR("Linux")) || !str_to_int(str_split(&release, '.'), &major) ||
        !str_to_int(str_split(&release, '.'), &minor) || major != (uint32_t)major || minor != (uint32_t)minor)
        return KERNEL_VERSION(4, 4);
    return KERNEL_VERSION(major, min_i64(minor, 999));
}

/* What a machine's times are on, as one of its files that was not moved says. */
struct machine_clock {
    string_id name;
    bool has_base;
    int64_t base_ns;
    uint32_t file;
};

static bool was_left_in_place(const struct table *files, uint32_t file)
{
    int64_t offset = table_get(files, FILE_CLOCK_OFFSET, file);
    return table_get(files, FILE_CLOCK_SHIFT, file) == (offset == CELL_NULL ? 0 : offset);
}

static void find_clocks(struct store *store, struct machine_clock *clocks)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE), *facts = store_table(store, TABLE_METADATA);
    for (uint32_t file = 0; file < files->row_count; file++) {
        struct machine_clock *clock = &clocks[table_get(files, FILE_MACHINE_ID, file)];
        if (clock->name == STRING_NONE && was_left_in_place(files, file))
            *clock = (struct machine_clock){cell_string(table_get(files, FILE_CLOCK, file)), .file = file};
    }
    string_id base_name = store_intern(store, BASE_TIME_FACT);
    for (uint32_t row = 0; row < facts->row_count; row++) {
        if (table_get(facts, METADATA_NAME, row) != base_name)
            continue;
        struct machine_clock *clock = &clocks[table_get(facts, METADATA_MACHINE_ID, row)];
        if (clock->name != STRING_NONE && clock->file == table_get(facts, METADATA_TRACE_ID, row)) {
            clock->has_base = true;
            clock->base_ns = table_get(facts, METADATA_INT_VALUE, row);
        }
    }
}

static void put_identity(struct perfetto_export *export, uint32_t machine, const struct machine_clock *clock)
{
    const struct store *store = export->store;
    size_t identity = proto_begin(&export->writer, WIRE_LEN(FRAME_IDENTITY));
    perfetto_put_text(export, WIRE_LEN(IDENTITY_HOST), machine_cell(store, MACHINE_HOST, machine));
    perfetto_put_number(export, WIRE_INT(IDENTITY_RANK), machine_cell(store, MACHINE_RANK, machine));
    perfetto_put_number(export, WIRE_INT(IDENTITY_WORLD_SIZE), machine_cell(store, MACHINE_WORLD_SIZE, machine));
    perfetto_put_number(export, WIRE_INT(IDENTITY_RAW_ID), machine_cell(store, MACHINE_RAW_ID, machine));
    perfetto_put_text(export, WIRE_LEN(IDENTITY_CLOCK), clock->name);
    perfetto_put_number(export, WIRE_INT(IDENTITY_BASE_NS), clock->has_base ? clock->base_ns : CELL_NULL);
    proto_end(&export->writer, identity);
}

static void write_version(struct perfetto_export *export, uint32_t machine, const struct machine_clock *clock)
{
    struct proto_writer *writer = &export->writer;
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    proto_put_uint(writer, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);
    size_t frame = proto_begin(writer, WIRE_LEN(FIELD_OWN_FRAME));
    proto_put_uint(writer, WIRE_INT(FRAME_VERSION), EXPORT_VERSION);
    proto_put_bytes(writer, WIRE_LEN(FRAME_RELEASE), STR(FENCELINE_VERSION));
    proto_put_uint(writer, WIRE_INT(FRAME_STATES_BEFORE_4_14),
                   perfetto_kernel_version(export->store, machine) < KERNEL_VERSION(4, 14));
    perfetto_put_text(export, WIRE_LEN(FRAME_MACHINE_NAME), machine_cell(export->store, MACHINE_NAME, machine));
    put_identity(export, machine, clock);
    proto_end(writer, frame);
    perfetto_end_packet(export);
}

static void put_reading(struct proto_writer *writer, int64_t clock, int64_t ns)
{
    size_t reading = proto_begin(writer, SNAPSHOT_CLOCK);
    proto_put_int(writer, READING_CLOCK_ID, clock);
    proto_put_int(writer, READING_TIMESTAMP, ns);
    proto_end(writer, reading);
}

/* Of the rows of clock_snapshot from `first` to `end`. */
static void write_snapshot(struct perfetto_export *export, int64_t ts, uint32_t first, uint32_t end)
{
    const struct table *readings = store_table(export->store, TABLE_CLOCK_SNAPSHOT);
    perfetto_begin_plain_packet(export, 0, CELL_NULL);
    size_t snapshot = proto_begin(&export->writer, PACKET_CLOCK_SNAPSHOT);
    proto_put_uint(&export->writer, SNAPSHOT_PRIMARY_CLOCK, CLOCK_NUMBER_BOOT);
    put_reading(&export->writer, CLOCK_NUMBER_BOOT, ts);
    for (uint32_t row = first; row < end; row++) {
        int64_t clock = table_get(readings, CLOCK_ROW_CLOCK_ID, row);
        if (clock > 0 && clock < CLOCK_NUMBER_BOOT)
            put_reading(&export->writer, clock, table_get(readings, CLOCK_ROW_VALUE, row));
    }
    proto_end(&export->writer, snapshot);
    perfetto_end_packet(export);
}

/*
 * Perfetto takes kernel events to be on the boot clock, so that is the name of the trace's clock here. Only the first
 * machine gets snapshots: the others' times are aligned already, and without snapshots Perfetto leaves them alone.
 */
static void write_clocks(struct perfetto_export *export)
{
    const struct table *readings = store_table(export->store, TABLE_CLOCK_SNAPSHOT);
    int64_t last_ts = -1;
    for (uint32_t first = 0, end = 0; first < readings->row_count; first = end) {
        bool relates_clocks = false;
        int64_t id = table_get(readings, CLOCK_ROW_SNAPSHOT_ID, first), ts = table_get(readings, CLOCK_ROW_TS, first);
        for (; end < readings->row_count && table_get(readings, CLOCK_ROW_SNAPSHOT_ID, end) == id; end++)
            relates_clocks |= table_get(readings, CLOCK_ROW_CLOCK_ID, end) == CLOCK_NUMBER_REALTIME;
        if (relates_clocks && ts > last_ts && table_get(readings, CLOCK_ROW_MACHINE_ID, first) == 0)
            write_snapshot(export, last_ts = ts, first, end);
    }
    if (last_ts < 0)
        write_snapshot(export,
                       max_i64(table_get(store_table(export->store, TABLE_TRACE_BOUNDS), BOUNDS_START_TS, 0), 0), 0, 0);
}

static void write_system_info(struct perfetto_export *export, uint32_t machine)
{
    const struct store *store = export->store;
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    size_t info = proto_begin(&export->writer, PACKET_SYSTEM_INFO);
    size_t utsname = proto_begin(&export->writer, SYSTEM_UTSNAME);
    if (system_name(store, machine).size)
        proto_put_bytes(&export->writer, UTSNAME_SYSNAME, system_name(store, machine));
    perfetto_put_text(export, UTSNAME_VERSION, machine_cell(store, MACHINE_VERSION, machine));
    perfetto_put_text(export, UTSNAME_RELEASE, machine_cell(store, MACHINE_RELEASE, machine));
    perfetto_put_text(export, UTSNAME_MACHINE, machine_cell(store, MACHINE_ARCH, machine));
    proto_end(&export->writer, utsname);
    perfetto_put_text(export, SYSTEM_FINGERPRINT, machine_cell(store, MACHINE_FINGERPRINT, machine));
    perfetto_put_number(export, SYSTEM_SDK_VERSION, machine_cell(store, MACHINE_SDK_VERSION, machine));
    perfetto_put_number(export, SYSTEM_CPU_COUNT, machine_cell(store, MACHINE_NUM_CPUS, machine));
    perfetto_put_text(export, SYSTEM_MANUFACTURER, machine_cell(store, MACHINE_MANUFACTURER, machine));
    perfetto_put_number(export, SYSTEM_RAM_BYTES, machine_cell(store, MACHINE_RAM_BYTES, machine));
    perfetto_put_text(export, SYSTEM_NAME_OF_MACHINE, machine_cell(store, MACHINE_NAME, machine));
    proto_end(&export->writer, info);
    perfetto_end_packet(export);
}

/* A CPU's rows of cpu_freq stand together. Returns the row count if it has none. */
static uint32_t first_frequency(const struct table *frequencies, uint32_t ucpu)
{
    uint32_t row = 0;
    while (row < frequencies->row_count && table_get(frequencies, CPU_FREQ_UCPU, row) != ucpu)
        row++;
    return row;
}

/* Only the CPUs that a CpuInfo described have a cluster, and they are their machine's first. */
static void write_cpu_info(struct perfetto_export *export, uint32_t first)
{
    const struct table *cpus = store_table(export->store, TABLE_CPU);
    const struct table *frequencies = store_table(export->store, TABLE_CPU_FREQ);
    int64_t machine = table_get(cpus, CPU_MACHINE_ID, first);
    perfetto_begin_plain_packet(export, (uint32_t)machine, CELL_NULL);
    size_t info = proto_begin(&export->writer, PACKET_CPU_INFO);
    for (uint32_t ucpu = first; ucpu < cpus->row_count && table_get(cpus, CPU_MACHINE_ID, ucpu) == machine &&
                                table_get(cpus, CPU_CLUSTER_ID, ucpu) != CELL_NULL;
         ucpu++) {
        size_t cpu = proto_begin(&export->writer, CPU_INFO_CPU);
        perfetto_put_text(export, CPU_INFO_PROCESSOR, table_get(cpus, CPU_PROCESSOR, ucpu));
        for (uint32_t row = first_frequency(frequencies, ucpu);
             row < frequencies->row_count && table_get(frequencies, CPU_FREQ_UCPU, row) == ucpu; row++)
            proto_put_int(&export->writer, CPU_INFO_FREQUENCY, table_get(frequencies, CPU_FREQ_FREQ, row));
        perfetto_put_number(export, CPU_INFO_CAPACITY, table_get(cpus, CPU_SPEED, ucpu));
        proto_end(&export->writer, cpu);
    }
    proto_end(&export->writer, info);
    perfetto_end_packet(export);
}

static void write_cpus(struct perfetto_export *export)
{
    const struct table *cpus = store_table(export->store, TABLE_CPU);
    for (uint32_t ucpu = 0; ucpu < cpus->row_count; ucpu++) {
        if (table_get(cpus, CPU_CPU, ucpu) == 0 && table_get(cpus, CPU_CLUSTER_ID, ucpu) != CELL_NULL)
            write_cpu_info(export, ucpu);
    }
}

static void write_machines(struct perfetto_export *export, void *state)
{
    struct machine_clock *clocks = state;
    find_clocks(export->store, clocks);
    for (uint32_t machine = 0; machine < store_table(export->store, TABLE_MACHINE)->row_count; machine++) {
        write_version(export, machine, &clocks[machine]);
        if (machine == 0)
            write_clocks(export);
        write_system_info(export, machine);
    }
    write_cpus(export);
}

void perfetto_write_machines(struct perfetto_export *export)
{
    size_t count = store_table(export->store, TABLE_MACHINE)->row_count;
    perfetto_run_part(export, count * sizeof(struct machine_clock), write_machines, NULL);
}
