/* SystemInfo: the machine's facts, under the names that Perfetto gives them in `metadata`. */
#include "format/proto/index.h"

struct fact_name {
    uint32_t tag;
    const char *name;
};

static const struct fact_name utsname_facts[] = {
    {WIRE_LEN(1), "system_name"},
    {WIRE_LEN(2), "system_version"},
    {UTSNAME_RELEASE, "system_release"},
    {WIRE_LEN(4), "system_machine"},
};

static const struct fact_name system_facts[] = {
    {WIRE_LEN(2), "android_build_fingerprint"}, {WIRE_LEN(4), "tracing_service_version"},
    {WIRE_INT(5), "android_sdk_version"},       {WIRE_INT(7), "timezone_off_mins"},
    {WIRE_LEN(9), "android_soc_model"},         {WIRE_LEN(10), "android_hardware_revision"},
    {WIRE_LEN(11), "android_storage_model"},    {WIRE_LEN(12), "android_ram_model"},
    {WIRE_LEN(13), "android_guest_soc_model"},  {WIRE_LEN(14), "android_device_manufacturer"},
    {WIRE_LEN(15), "android_serial_console"},   {WIRE_INT(16), "system_ram_bytes"},
};

static void add_facts(struct trace_file *file, struct str message, const struct fact_name *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct wire_field field;
        if (!wire_find(message, names[i].tag, &field))
            continue;
        if (wire_type(&field) == WIRE_BYTES)
            trace_file_add_fact(file, names[i].name, wire_bytes(&field));
        else
            vector_push(&file->facts, {string_pool_intern(file->strings, str_from(names[i].name)), STRING_NONE,
                                       (int64_t)field.value});
    }
}

/* Our export calls a rank as the machine table does: "rank 1", or "rank 1 (node7)". */
static void add_machine_name(struct trace_file *file, struct str name)
{
    struct str rest = name;
    int64_t rank;
    if (str_equal(str_split(&rest, ' '), STR("rank")) && str_to_int(str_split(&rest, ' '), &rank) && rank >= 0 &&
        (rest.size == 0 || (rest.data[0] == '(' && rest.data[rest.size - 1] == ')'))) {
        vector_push(&file->facts, {string_pool_intern(file->strings, STR("rank")), STRING_NONE, rank});
        name = rest.size ? (struct str){rest.data + 1, rest.size - 2} : rest;
    }
    if (name.size)
        trace_file_add_fact(file, "host_name", name);
}

/* From a release such as "4.9.112-g1a2b" or "6.1-rc2". */
static enum kernel_age age_of(struct str release)
{
    struct str version = str_split(&release, '-');
    int64_t major, minor;
    if (!str_to_int(str_split(&version, '.'), &major) || !str_to_int(str_split(&version, '.'), &minor))
        return KERNEL_UNKNOWN;
    return major < 4 || (major == 4 && minor < 14) ? KERNEL_BEFORE_4_14 : KERNEL_SINCE_4_14;
}

void index_add_system_info(struct proto_index *index, struct str info)
{
    if (index->has_system_info)
        return;
    index->has_system_info = true;
    uint64_t cpu_count = wire_get_int(info, SYSTEM_CPU_COUNT);
    if (cpu_count <= MAX_CPUS)
        index->file->cpu_count = (uint32_t)cpu_count;
    if (index->is_export) /* Its frame has all the facts. */
        return;
    struct str utsname = wire_get_bytes(info, SYSTEM_UTSNAME);
    add_facts(index->file, utsname, utsname_facts, COUNT_OF(utsname_facts));
    add_facts(index->file, info, system_facts, COUNT_OF(system_facts));
    add_machine_name(index->file, wire_get_bytes(info, SYSTEM_MACHINE_NAME));
    index->kernel_age = age_of(wire_get_bytes(utsname, UTSNAME_RELEASE));
}
