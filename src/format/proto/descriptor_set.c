#include "format/proto/descriptor_set.h"

#include <errno.h>
#include <stdio.h>

#include "base/map.h"
#include "format/proto/tags.h"

/* All of Perfetto's own schema takes about one megabyte. */
enum { MAX_SET_BYTES = 64 << 20, MAX_NESTING = 32 };

enum { SET_FILE = WIRE_LEN(1) };
enum { PROTO_FILE_PACKAGE = WIRE_LEN(2), PROTO_FILE_MESSAGE = WIRE_LEN(4), PROTO_FILE_EXTENSION = WIRE_LEN(7) };
enum { MESSAGE_NESTED = WIRE_LEN(3), MESSAGE_EXTENSION = WIRE_LEN(6) };
enum { MESSAGE_FIELD_EXTENDEE = WIRE_LEN(2), MESSAGE_FIELD_TYPE_NAME = WIRE_LEN(6), TYPE_MESSAGE = 11 };

struct contents {
    VECTOR(struct str) messages, events; /* DescriptorProtos, and FieldDescriptorProtos */
    struct map by_path;
    bool is_damaged;
};

/* A full name, such as ".perfetto.protos.FtraceEvent", is known by a hash of its parts. */
static uint64_t extend_path(uint64_t path, struct str dotted)
{
    while (dotted.size) {
        struct str part = str_split(&dotted, '.');
        if (part.size)
            path = hash_pair(path, hash_text(part));
    }
    return path;
}

static bool is_ftrace_event(uint64_t path)
{
    return path == extend_path(0, STR("perfetto.protos.FtraceEvent"));
}

static void add_event(struct contents *contents, uint64_t owner, struct str field)
{
    if (is_ftrace_event(owner) && wire_get_int(field, MESSAGE_FIELD_TYPE) == TYPE_MESSAGE)
        vector_push(&contents->events, field);
}

static void add_extension(struct contents *contents, struct str field)
{
    add_event(contents, extend_path(0, wire_get_bytes(field, MESSAGE_FIELD_EXTENDEE)), field);
}

static void read_message(struct contents *contents, uint64_t scope, struct str message, unsigned depth)
{
    uint64_t path = extend_path(scope, wire_get_bytes(message, MESSAGE_NAME));
    map_put(&contents->by_path, path, 0, (uint32_t)contents->messages.count);
    vector_push(&contents->messages, message);
    struct wire wire = wire_of(message);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == MESSAGE_FIELD)
            add_event(contents, path, wire_bytes(&field));
        else if (field.tag == MESSAGE_EXTENSION)
            add_extension(contents, wire_bytes(&field));
        else if (field.tag == MESSAGE_NESTED && depth < MAX_NESTING)
            read_message(contents, path, wire_bytes(&field), depth + 1);
    }
    contents->is_damaged |= !wire_is_done(&wire);
}

static void read_file(struct contents *contents, struct str file)
{
    uint64_t package = extend_path(0, wire_get_bytes(file, PROTO_FILE_PACKAGE));
    struct wire wire = wire_of(file);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == PROTO_FILE_MESSAGE)
            read_message(contents, package, wire_bytes(&field), 0);
        else if (field.tag == PROTO_FILE_EXTENSION)
            add_extension(contents, wire_bytes(&field));
    }
    contents->is_damaged |= !wire_is_done(&wire);
}

static struct contents read_set(struct str set)
{
    struct contents contents = {0};
    struct wire wire = wire_of(set);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == SET_FILE)
            read_file(&contents, wire_bytes(&field));
    }
    contents.is_damaged |= !wire_is_done(&wire);
    return contents;
}

static void contents_free(struct contents *contents)
{
    vector_free(&contents->messages);
    vector_free(&contents->events);
    map_free(&contents->by_path);
}

void descriptor_set_each_event(struct str set, described_event_handler *handle, void *context)
{
    struct contents contents = read_set(set);
    vector_each(event, &contents.events) {
        uint32_t at = map_get(&contents.by_path, extend_path(0, wire_get_bytes(*event, MESSAGE_FIELD_TYPE_NAME)), 0);
        handle(context, (uint32_t)wire_get_int(*event, MESSAGE_FIELD_NUMBER),
               wire_get_bytes(*event, MESSAGE_FIELD_NAME),
               at == MAP_MISSING ? (struct str){event->data, 0} : contents.messages.items[at]);
    }
    contents_free(&contents);
}

/* It may be a pipe, so its size is not known beforehand. */
static bool read_whole(const char *path, byte_buffer *set, struct error *error)
{
    enum { STEP = 1 << 20 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "%s", strerror(errno));
    for (size_t got = STEP; got == STEP && set->count <= MAX_SET_BYTES; set->count += got) {
        vector_reserve(set, STEP + INPUT_PADDING);
        got = fread(set->items + set->count, 1, STEP, file);
    }
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    memset(set->items + set->count, 0, INPUT_PADDING);
    if (failure)
        return error_set(error, "%s", strerror(failure));
    return set->count <= MAX_SET_BYTES || error_set(error, "descriptors may take %d MB at most", MAX_SET_BYTES >> 20);
}

static bool check(struct str set, struct error *error)
{
    struct contents contents = read_set(set);
    bool has_events = contents.events.count > 0;
    contents_free(&contents);
    if (contents.is_damaged)
        return error_set(error, "not a whole FileDescriptorSet; make one with protoc --include_imports -o FILE");
    return has_events || error_set(error, "it describes no event of perfetto.protos.FtraceEvent");
}

bool descriptor_set_load(const char *path, byte_buffer *set, struct error *error)
{
    return (read_whole(path, set, error) && check((struct str){set->items, set->count}, error)) ||
           error_prefix(error, path);
}
