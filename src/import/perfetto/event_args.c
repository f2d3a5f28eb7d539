/* The arguments of a track event, under Perfetto's keys, when a query asks. */
#include <inttypes.h>
#include <stdio.h>

#include "import/perfetto/arg_tree.h"
#include "import/perfetto/track_events.h"

#define TYPE_NAME(name) ".perfetto.protos." name

/* The common typed arguments, for a trace that does not describe them. */
static const struct known_field {
    const char *message;
    uint32_t number;
    enum proto_type type;
    const char *name, *type_name;
} known_fields[] = {
    {TYPE_NAME("TrackEvent"), 25, PROTO_MESSAGE, "chrome_user_event", TYPE_NAME("ChromeUserEvent")},
    {TYPE_NAME("TrackEvent"), 26, PROTO_MESSAGE, "chrome_keyed_service", TYPE_NAME("ChromeKeyedService")},
    {TYPE_NAME("TrackEvent"), 28, PROTO_MESSAGE, "chrome_histogram_sample", TYPE_NAME("ChromeHistogramSample")},
    {TYPE_NAME("TrackEvent"), 33, PROTO_MESSAGE, "source_location", TYPE_NAME("SourceLocation")},
    {TYPE_NAME("TrackEvent"), 34, PROTO_UINT64, "source_location_iid"},
    {TYPE_NAME("TrackEvent"), 38, PROTO_MESSAGE, "chrome_mojo_event_info", TYPE_NAME("ChromeMojoEventInfo")},
    {TYPE_NAME("TrackEvent"), 3001, PROTO_ENUM, "gpu_api", TYPE_NAME("GpuApi")},
    {TYPE_NAME("ChromeUserEvent"), 1, PROTO_STRING, "action"},
    {TYPE_NAME("ChromeUserEvent"), 2, PROTO_UINT64, "action_hash"},
    {TYPE_NAME("ChromeKeyedService"), 1, PROTO_STRING, "name"},
    {TYPE_NAME("ChromeHistogramSample"), 1, PROTO_UINT64, "name_hash"},
    {TYPE_NAME("ChromeHistogramSample"), 2, PROTO_STRING, "name"},
    {TYPE_NAME("ChromeHistogramSample"), 3, PROTO_INT64, "sample"},
    {TYPE_NAME("ChromeHistogramSample"), 4, PROTO_UINT64, "name_iid"},
    {TYPE_NAME("SourceLocation"), 2, PROTO_STRING, "file_name"},
    {TYPE_NAME("SourceLocation"), 3, PROTO_STRING, "function_name"},
    {TYPE_NAME("SourceLocation"), 4, PROTO_UINT32, "line_number"},
    {TYPE_NAME("ChromeMojoEventInfo"), 1, PROTO_STRING, "watcher_notify_interface_tag"},
    {TYPE_NAME("ChromeMojoEventInfo"), 2, PROTO_UINT32, "ipc_hash"},
    {TYPE_NAME("ChromeMojoEventInfo"), 3, PROTO_STRING, "mojo_interface_tag"},
    {TYPE_NAME("ChromeMojoEventInfo"), 5, PROTO_BOOL, "is_reply"},
    {TYPE_NAME("ChromeMojoEventInfo"), 6, PROTO_UINT64, "payload_size"},
    {TYPE_NAME("ChromeMojoEventInfo"), 7, PROTO_UINT64, "data_num_bytes"},
};

void event_args_add_types(struct message_types *types, struct store *store)
{
    static const char *const gpu_apis[] = {"GPU_API_UNDEFINED", "GPU_API_OPEN_GL", "GPU_API_VULKAN",
                                           "GPU_API_OPEN_CL",   "GPU_API_CUDA",    "GPU_API_HIP"};
    for (size_t i = 0; i < COUNT_OF(gpu_apis); i++)
        map_put(&types->enum_names, store_intern(store, TYPE_NAME("GpuApi")), i, store_intern(store, gpu_apis[i]));
    for (const struct known_field *known = known_fields; known < known_fields + COUNT_OF(known_fields); known++)
        message_types_add_field(types, store_intern(store, known->message), known->number,
                                (struct message_field){store_intern(store, known->name),
                                                       store_intern(store, known->type_name), known->type});
}

/* The fields that are shown as their descriptors say. */
static bool is_typed_argument(uint32_t number)
{
    return (number >= 24 && number <= 29) || (number >= 32 && number <= 35) || (number >= 38 && number <= 41) ||
           number == 43 || number == 49 || number >= EVENT_FIRST_EXTENSION;
}

static bool show_location(struct arg_tree *tree, struct str stem, uint64_t iid)
{
    arg_tree_name(tree, 0, stem);
    return arg_tree_location(tree, stem.size, iid);
}

static bool show_interned(const struct arg_tree *tree, struct str key, uint32_t field, uint64_t iid)
{
    struct str text = stored_packet_text(tree->packet, field, iid);
    return !text.data || arg_visit_text(tree->visitor, key, text);
}

static bool show_log_message(struct arg_tree *tree, struct str log)
{
    struct wire_field priority;
    return show_interned(tree, STR("track_event.log_message.message"), INTERNED_LOG_BODIES,
                         wire_get_int(log, LOG_MESSAGE_BODY_IID)) &&
           show_location(tree, STR("track_event.log_message"), wire_get_int(log, LOG_MESSAGE_LOCATION_IID)) &&
           (!wire_find(log, LOG_MESSAGE_PRIORITY, &priority) ||
            arg_visit_integer(tree->visitor, STR("track_event.priority"), ARG_INT, (int64_t)priority.value));
}

static bool show_correlation_number(const struct arg_tree *tree, uint64_t number)
{
    char text[32];
    snprintf(text, sizeof(text), "tp:#%" PRIu64, number);
    return arg_visit_text(tree->visitor, STR("correlation_id"), str_from(text));
}

static bool show_field(struct arg_tree *tree, const struct wire_field *field)
{
    switch (field->tag) {
    case EVENT_ANNOTATION:
        arg_tree_name(tree, 0, STR("debug"));
        return arg_tree_annotation(tree, tree->key_size, wire_bytes(field));
    case EVENT_LOCATION_IID:
        return show_location(tree, STR("source"), field->value);
    case EVENT_TASK:
        return show_location(tree, STR("task.posted_from"), wire_get_int(wire_bytes(field), TASK_LOCATION_IID));
    case EVENT_LOG_MESSAGE:
        return show_log_message(tree, wire_bytes(field));
    case EVENT_HISTOGRAM_SAMPLE:
        return show_interned(tree, STR("chrome_histogram_sample.name"), INTERNED_HISTOGRAM_NAMES,
                             wire_get_int(wire_bytes(field), HISTOGRAM_NAME_IID));
    case EVENT_CORRELATION_ID:
        return show_correlation_number(tree, field->value);
    case EVENT_CORRELATION_TEXT:
        return arg_visit_text(tree->visitor, STR("correlation_id"), wire_bytes(field));
    case EVENT_CORRELATION_IID:
        return show_interned(tree, STR("correlation_id"), INTERNED_CORRELATION_IDS, field->value);
    default:
        return true;
    }
}

static bool show_fields(struct arg_tree *tree)
{
    const struct stored_packet *packet = tree->packet;
    bool has_typed = false;
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        has_typed |= is_typed_argument(wire_number(&field));
        if (!show_field(tree, &field))
            return false;
    }
    tree->key_size = 0;
    return !has_typed || arg_tree_message(tree, string_pool_find(packet->types->strings, STR(TYPE_NAME("TrackEvent"))),
                                          packet->payload, is_typed_argument);
}

static bool is_one_of(uint64_t phase, const char *phases)
{
    return phase && phase < 128 && strchr(phases, (int)phase);
}

void read_track_event_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    if (packet->field != FIELD_TRACK_EVENT)
        return;
    struct arg_tree tree;
    tree.packet = packet;
    tree.visitor = visitor;
    tree.depth = 0;
    if (visitor.needed_key.size && !str_starts_with(visitor.needed_key, STR("legacy_"))) {
        show_fields(&tree);
        return;
    }
    struct legacy_event legacy;
    legacy_event_read(wire_get_bytes(packet->payload, EVENT_LEGACY), &legacy);
    if (is_one_of(legacy.phase, "bnSTp") &&
        !arg_visit_integer(visitor, STR("legacy_trace_source_id"), ARG_INT, (int64_t)legacy.id))
        return;
    if (!show_fields(&tree))
        return;
    const struct interned *writer =
        interning_find(packet->interning, packet->generation, INTERNED_SEQUENCE_THREADS, packet->detail);
    if (writer && !arg_visit_integer(visitor, STR("legacy_event.passthrough_utid"), ARG_UINT, writer->text))
        return;
    char phase = (char)legacy.phase;
    if (is_one_of(legacy.phase, "RSTp"))
        arg_visit_text(visitor, STR("legacy_event.phase"), (struct str){&phase, 1});
}
