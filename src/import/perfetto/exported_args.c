#include "import/perfetto/exported_args.h"

#include "format/proto/own_track_tags.h"
#include "import/perfetto/arg_tree.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/track_event_tags.h"

/* No field of InternedData has this number. Under it, the rows that ids name are kept for the queries. */
enum { INTERNED_ROWS = 1 << 29 };

struct annotation {
    uint64_t name_iid;
    enum name_class key_class;
    struct wire_field value; /* its tag is 0 if there is none */
};

static struct annotation read_annotation(struct str bytes)
{
    struct annotation annotation = {0};
    struct wire wire = wire_of(bytes);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == ANNOTATION_NAME_IID)
            annotation.name_iid = field.value;
        else
            annotation.value = field;
    }
    annotation.key_class = annotation.name_iid % NAME_CLASS_COUNT;
    return annotation;
}

static uint64_t row_key(const struct annotation *annotation)
{
    return annotation->value.value << NAME_CLASS_BITS | annotation->key_class;
}

static uint32_t find_row(struct import *import, enum name_class key_class, int64_t number)
{
    if (key_class == CLASS_UGPU)
        return gpu_by_number(import->gpus, number);
    if (key_class == CLASS_UPID)
        return threads_process_at(import->machine->threads, number, TS_MAX);
    return threads_thread_at(import->machine->threads, NO_PID, number, TS_MAX);
}

void exported_args_find_ids(const struct trace_packet *packet, struct str message, uint32_t number)
{
    struct repeated annotations = repeated_in(message, number);
    for (struct str bytes; next_bytes(&annotations, &bytes);) {
        struct annotation annotation = read_annotation(bytes);
        if (annotation.key_class < CLASS_UTID)
            continue;
        uint32_t row = find_row(packet->import, annotation.key_class, (int64_t)annotation.value.value);
        interning_put(&packet->packets->interning, packet->sequence->generation, INTERNED_ROWS, row_key(&annotation),
                      (struct interned){.text = row});
    }
}

static struct arg value_of(const struct stored_packet *packet, const struct wire_field *value)
{
    switch (value->tag) {
    case ANNOTATION_BOOL:
        return (struct arg){.type = ARG_BOOL, .integer = value->value != 0};
    case ANNOTATION_UINT:
        return (struct arg){.type = ARG_UINT, .integer = (int64_t)value->value};
    case ANNOTATION_INT:
        return (struct arg){.type = ARG_INT, .integer = (int64_t)value->value};
    case ANNOTATION_POINTER:
        return (struct arg){.type = ARG_POINTER, .integer = (int64_t)value->value};
    case ANNOTATION_REAL:
        return (struct arg){.type = ARG_REAL, .real = wire_real(value->value)};
    case ANNOTATION_TEXT:
        return (struct arg){.type = ARG_STRING, .text = wire_bytes(value)};
    case ANNOTATION_TEXT_IID: {
        struct str text = stored_packet_text(packet, INTERNED_ANNOTATION_STRINGS, value->value);
        return (struct arg){.type = text.data ? ARG_STRING : ARG_NULL, .text = text};
    }
    default:
        return (struct arg){.type = ARG_NULL};
    }
}

static bool show_annotation(const struct stored_packet *packet, struct str bytes, struct arg_visitor visitor)
{
    struct annotation annotation = read_annotation(bytes);
    struct arg arg = value_of(packet, &annotation.value);
    arg.key = name_class_key(annotation.key_class);
    if (annotation.key_class >= CLASS_UTID) {
        const struct interned *row =
            interning_find(packet->interning, packet->generation, INTERNED_ROWS, row_key(&annotation));
        return !row || arg_visit_integer(visitor, arg.key, arg.type == ARG_UINT ? ARG_UINT : ARG_INT, row->text);
    }
    struct str name = stored_packet_text(packet, INTERNED_ANNOTATION_NAMES, annotation.name_iid);
    if (annotation.key_class == CLASS_NOTE || !name.data)
        return true;
    char key[MAX_KEY_BYTES];
    if (arg.key.size) {
        name.size = min_u64(name.size, sizeof(key) - arg.key.size);
        memcpy(key, arg.key.data, arg.key.size);
        memcpy(key + arg.key.size, name.data, name.size);
        name = (struct str){key, arg.key.size + name.size};
    }
    arg.key = name;
    return visitor.visit(visitor.context, &arg);
}

static void show_annotations(const struct stored_packet *packet, struct str message, uint32_t number,
                             struct arg_visitor visitor)
{
    struct repeated annotations = repeated_in(message, number);
    for (struct str bytes; next_bytes(&annotations, &bytes) && show_annotation(packet, bytes, visitor);)
        continue;
}

void read_exported_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    show_annotations(packet, wire_get_bytes(packet->body, WIRE_LEN(FIELD_TRACK_EVENT)), EVENT_ANNOTATION >> 3, visitor);
}

struct storing {
    struct store *store;
    int64_t set;
};

static bool store_arg(void *context, const struct arg *arg)
{
    struct storing *storing = context;
    struct string_pool *strings = storing->store->strings;
    int64_t cell = arg->type == ARG_STRING ? string_pool_intern(strings, arg->text)
                   : arg->type == ARG_REAL ? cell_from_real(arg->real)
                                           : arg->integer;
    args_add(storing->store, &storing->set, string_pool_intern(strings, arg->key), arg->type, cell);
    return true;
}

int64_t exported_args_store(const struct trace_packet *packet, struct str message, uint32_t number)
{
    exported_args_find_ids(packet, message, number);
    struct stored_packet stored = {.interning = &packet->packets->interning,
                                   .generation = packet->sequence->generation};
    struct storing storing = {packet->import->machine->store, CELL_NULL};
    show_annotations(&stored, message, number, (struct arg_visitor){store_arg, &storing});
    return storing.set;
}
