/* What the reader needs from the frame of Fenceline's own export: that it is one, its machine, clock and facts. */
#include <inttypes.h>

#include "format/proto/index.h"
#include "format/proto/own_tags.h"

static void add_version(struct proto_index *index, uint64_t version, struct str frame)
{
    if (version > EXPORT_VERSION)
        error_raise("it is an export in format %" PRIu64 ", and this release of Fenceline reads up to format %d; "
                    "use a newer one",
                    version, EXPORT_VERSION);
    index->is_export = true;
    index->kernel_age =
        wire_get_int(frame, WIRE_INT(FRAME_STATES_BEFORE_4_14)) ? KERNEL_BEFORE_4_14 : KERNEL_SINCE_4_14;
}

static void add_fact(struct trace_file *file, struct str row)
{
    enum { FACT_NAME = WIRE_LEN(1), FACT_INTEGER = WIRE_INT(2), FACT_TEXT = WIRE_LEN(3) };
    struct wire_field text;
    vector_push(&file->facts,
                {string_pool_intern(file->strings, wire_get_bytes(row, FACT_NAME)),
                 wire_find(row, FACT_TEXT, &text) ? string_pool_intern(file->strings, wire_bytes(&text)) : STRING_NONE,
                 (int64_t)wire_get_int(row, FACT_INTEGER)});
}

static int64_t number_or_none(struct str message, uint32_t number)
{
    struct wire_field field;
    return wire_find(message, WIRE_INT(number), &field) ? (int64_t)field.value : INT64_MIN;
}

static string_id text_or_none(struct trace_file *file, struct str message, uint32_t number)
{
    struct str text = wire_get_bytes(message, WIRE_LEN(number));
    return text.size ? string_pool_intern(file->strings, text) : STRING_NONE;
}

/* `name` is as in trace_file.clock. */
static struct clock_name clock_called(struct trace_file *file, struct str name)
{
    static const char *const names[] = {"REALTIME",         "REALTIME_COARSE", "MONOTONIC",
                                        "MONOTONIC_COARSE", "MONOTONIC_RAW",   "BOOTTIME"};
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        if (str_equal(name, str_from(names[i])))
            return (struct clock_name){CLOCK_NUMBER_REALTIME + i, STRING_NONE};
    }
    return clock_name_from(file->strings, name);
}

static void add_identity(struct proto_index *index, struct str identity, struct str frame)
{
    struct trace_file *file = index->file;
    index->exported_machine = (struct exported_machine){true,
                                                        text_or_none(file, frame, FRAME_MACHINE_NAME),
                                                        text_or_none(file, identity, IDENTITY_HOST),
                                                        number_or_none(identity, IDENTITY_RANK),
                                                        number_or_none(identity, IDENTITY_WORLD_SIZE),
                                                        (uint32_t)wire_get_int(identity, WIRE_INT(IDENTITY_RAW_ID))};
    int64_t base_ns = number_or_none(identity, IDENTITY_BASE_NS);
    file->clock.has_base = base_ns != INT64_MIN;
    if (file->clock.has_base)
        file->clock.base_ns = base_ns;
    else
        file->clock.name = clock_called(file, wire_get_bytes(identity, WIRE_LEN(IDENTITY_CLOCK)));
}

void index_add_own_frame(struct proto_index *index, struct str frame)
{
    struct wire wire = wire_of(frame);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == WIRE_INT(FRAME_VERSION))
            add_version(index, field.value, frame);
        else if (field.tag == WIRE_LEN(FRAME_FACT))
            add_fact(index->file, wire_bytes(&field));
        else if (field.tag == WIRE_LEN(FRAME_IDENTITY))
            add_identity(index, wire_bytes(&field), frame);
    }
}
