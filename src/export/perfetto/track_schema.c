/* Declares the message of own_track_tags.h to readers that do not know it. */
#include "export/perfetto/extension_schema.h"
#include "format/proto/own_track_tags.h"
#include "import/perfetto/track_event_tags.h"

struct member {
    const char *name; /* NULL ends a list */
    uint32_t number;
    unsigned type;
    const char *message;
    bool is_repeated;
};

#define LIST_OF(message) TYPE_MESSAGE, ".fenceline." message, true

static const struct member tracks[] = {
    {"track_id", OWN_TRACK_ID, TYPE_UINT64},
    {"kind", OWN_KIND, TYPE_UINT64},
    {"slice_id", OWN_SLICE_ID, TYPE_UINT64},
    {"dur", OWN_DUR, TYPE_INT64},
    {"parent_gap", OWN_PARENT_GAP, TYPE_UINT64},
    {"depth", OWN_DEPTH, TYPE_UINT64},
    {"thread_ts", OWN_THREAD_TS, TYPE_INT64},
    {"thread_dur", OWN_THREAD_TS + 1, TYPE_INT64},
    {"thread_instruction_count", OWN_THREAD_TS + 2, TYPE_INT64},
    {"thread_instruction_delta", OWN_THREAD_TS + 3, TYPE_INT64},
    {"has_ids", OWN_HAS_IDS, TYPE_BOOL},
    {"earlier", OWN_EARLIER, TYPE_INT64},
    {"track", OWN_TRACK, TYPE_MESSAGE, ".fenceline.Track"},
    {"flow", OWN_FLOW, LIST_OF("Flow")},
    {0},
};

static const struct member track[] = {
    {"name", OWN_TRACK_NAME, TYPE_STRING},
    {"type", OWN_TRACK_TYPE, TYPE_STRING},
    {"is_counter", OWN_TRACK_IS_COUNTER, TYPE_BOOL},
    {"unit", OWN_TRACK_UNIT, TYPE_STRING},
    {"description", OWN_TRACK_DESCRIPTION, TYPE_STRING},
    {"parent_id", OWN_TRACK_PARENT_ID, TYPE_UINT64},
    {"tid", OWN_TRACK_TID, TYPE_INT64},
    {"pid", OWN_TRACK_PID, TYPE_INT64},
    {"cpu", OWN_TRACK_CPU, TYPE_UINT64},
    {"gpu", OWN_TRACK_GPU, TYPE_INT64},
    {"gpu_id", OWN_TRACK_GPU_ID, TYPE_INT64},
    {"dimension", OWN_TRACK_DIMENSION, LIST_OF("Annotation")},
    {"source_arg", OWN_TRACK_SOURCE_ARG, LIST_OF("Annotation")},
    {"group", OWN_TRACK_GROUP, LIST_OF("Group")},
    {"file_id", OWN_TRACK_FILE_ID, TYPE_UINT64},
    {0},
};

static const struct member group[] = {
    {"id", OWN_GROUP_ID, TYPE_INT64},
    {"name", OWN_GROUP_NAME, TYPE_STRING},
    {"description", OWN_GROUP_DESCRIPTION, TYPE_STRING},
    {0},
};

static const struct member flow[] = {
    {"slice_out", OWN_FLOW_OUT, TYPE_UINT64},
    {"slice_in", OWN_FLOW_IN, TYPE_UINT64},
    {"trace_id", OWN_FLOW_TRACE_ID, TYPE_INT64},
    {"arg", OWN_FLOW_ARG, LIST_OF("Annotation")},
    {0},
};

/* What we use of DebugAnnotation. Perfetto refuses a trace that names a type which it cannot resolve. */
static const struct member annotation[] = {
    {"name_iid", ANNOTATION_NAME_IID >> 3, TYPE_UINT64},
    {"bool_value", ANNOTATION_BOOL >> 3, TYPE_BOOL},
    {"uint_value", ANNOTATION_UINT >> 3, TYPE_UINT64},
    {"int_value", ANNOTATION_INT >> 3, TYPE_INT64},
    {"double_value", ANNOTATION_REAL >> 3, TYPE_DOUBLE},
    {"string_value", ANNOTATION_TEXT >> 3, TYPE_STRING},
    {"pointer_value", ANNOTATION_POINTER >> 3, TYPE_UINT64},
    {"string_value_iid", ANNOTATION_TEXT_IID >> 3, TYPE_UINT64},
    {0},
};

static void put_message(struct proto_writer *to, const char *name, const struct member *members)
{
    size_t message = proto_begin(to, PROTO_MESSAGE);
    proto_put_bytes(to, MESSAGE_NAME, str_from(name));
    for (const struct member *member = members; member->name; member++) {
        size_t field = proto_begin(to, MESSAGE_FIELD);
        put_member(to, member->name, member->number, member->is_repeated ? LABEL_REPEATED : LABEL_OPTIONAL,
                   member->type);
        if (member->message)
            proto_put_bytes(to, MEMBER_TYPE_NAME, str_from(member->message));
        proto_end(to, field);
    }
    proto_end(to, message);
}

void put_tracks_file(struct proto_writer *to)
{
    size_t file = proto_begin(to, SET_FILE);
    proto_put_bytes(to, PROTO_FILE_NAME, STR(TRACKS_FILE));
    proto_put_bytes(to, PROTO_PACKAGE, STR("fenceline"));
    put_message(to, "Tracks", tracks);
    put_message(to, "Track", track);
    put_message(to, "Group", group);
    put_message(to, "Flow", flow);
    put_message(to, "Annotation", annotation);
    proto_end(to, file);
}
