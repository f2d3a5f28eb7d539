/* The GPU records' schema, as a FileDescriptorSet (google/protobuf/descriptor.proto) in an ExtensionDescriptor. */
#include "export/perfetto/extension_schema.h"
#include "export/perfetto/gpu.h"

static void put_scalar(struct proto_writer *to, const char *name, uint32_t number, unsigned type)
{
    size_t field = proto_begin(to, MESSAGE_FIELD);
    put_member(to, name, number, LABEL_OPTIONAL, type);
    proto_end(to, field);
}

/* Adds the batch's field, and begins its type. */
static size_t begin_record(struct proto_writer *to, const char *name, uint32_t number, const char *message)
{
    size_t field = proto_begin(to, MESSAGE_FIELD);
    put_member(to, name, number, LABEL_REPEATED, TYPE_MESSAGE);
    size_t type_name = proto_begin(to, MEMBER_TYPE_NAME);
    proto_put_raw(to, STR(".fenceline.GpuBatch."));
    proto_put_raw(to, str_from(message));
    proto_end(to, type_name);
    proto_end(to, field);
    size_t nested = proto_begin(to, MESSAGE_NESTED);
    proto_put_bytes(to, MESSAGE_NAME, str_from(message));
    return nested;
}

static unsigned type_of(enum record_value type)
{
    if (type == AS_INT || type == AS_AMOUNT || type == AS_TIME)
        return TYPE_SINT64;
    return type == AS_REAL ? TYPE_DOUBLE : TYPE_UINT64;
}

static void put_batch(struct proto_writer *to)
{
    size_t batch = proto_begin(to, PROTO_MESSAGE);
    proto_put_bytes(to, MESSAGE_NAME, STR("GpuBatch"));
    put_scalar(to, "base_ts", BATCH_BASE_TS, TYPE_INT64);
    size_t text = begin_record(to, "text", BATCH_TEXT, "Text");
    put_scalar(to, "id", TEXT_ID, TYPE_UINT64);
    put_scalar(to, "text", TEXT_BYTES, TYPE_BYTES);
    proto_end(to, text);
    for (enum record_kind kind = RECORD_GPU; kind < RECORD_KIND_END; kind++) {
        const struct record_type *type = &gpu_record_types[kind];
        size_t record = begin_record(to, type->name, kind, type->message);
        if (type->has_id)
            put_scalar(to, "id", RECORD_ID, TYPE_UINT64);
        for (size_t i = 0; i < type->field_count; i++)
            put_scalar(to, type->fields[i].name, type->fields[i].number, type_of(type->fields[i].type));
        proto_end(to, record);
    }
    proto_end(to, batch);
}

static void put_packet_field(struct proto_writer *to, const char *name, uint32_t number, struct str message)
{
    size_t field = proto_begin(to, MESSAGE_FIELD);
    put_member(to, name, number, LABEL_OPTIONAL, TYPE_MESSAGE);
    proto_put_bytes(to, MEMBER_TYPE_NAME, message);
    proto_end(to, field);
}

/*
 * Perfetto merges these fields into its own TracePacket. As extensions they would need an extension_range for protoc,
 * which Perfetto's copy of descriptor.proto has no field for.
 */
static void put_packet_file(struct proto_writer *to)
{
    size_t file = proto_begin(to, SET_FILE);
    proto_put_bytes(to, PROTO_FILE_NAME, STR("fenceline/trace_packet.proto"));
    proto_put_bytes(to, PROTO_PACKAGE, STR("perfetto.protos"));
    proto_put_bytes(to, PROTO_IMPORT, STR(TRACKS_FILE));
    proto_put_bytes(to, PROTO_IMPORT, STR(GPU_FILE));
    size_t message = proto_begin(to, PROTO_MESSAGE);
    proto_put_bytes(to, MESSAGE_NAME, STR("TracePacket"));
    put_packet_field(to, "tracks", FIELD_OWN_TRACKS, STR(".fenceline.Tracks"));
    put_packet_field(to, "gpu_batch", FIELD_OWN_GPU, STR(".fenceline.GpuBatch"));
    proto_end(to, message);
    proto_end(to, file);
}

static void put_gpu_file(struct proto_writer *to)
{
    size_t file = proto_begin(to, SET_FILE);
    proto_put_bytes(to, PROTO_FILE_NAME, STR(GPU_FILE));
    proto_put_bytes(to, PROTO_PACKAGE, STR("fenceline"));
    put_batch(to);
    proto_end(to, file);
}

void perfetto_describe_gpu_records(struct perfetto_export *export)
{
    perfetto_begin_plain_packet(export, 0, CELL_NULL);
    size_t descriptor = proto_begin(&export->writer, PACKET_EXTENSION_DESCRIPTOR);
    size_t set = proto_begin(&export->writer, EXTENSION_SET);
    put_gpu_file(&export->writer);
    put_tracks_file(&export->writer);
    put_packet_file(&export->writer);
    proto_end(&export->writer, set);
    proto_end(&export->writer, descriptor);
    perfetto_end_packet(export);
}
