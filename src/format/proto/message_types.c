#include "format/proto/message_types.h"

#include "format/proto/tags.h"

/* google/protobuf/descriptor.proto. Enums and their values have their names where messages do. */
enum { SET_FILE = WIRE_LEN(1) };
enum { FILE_PACKAGE = WIRE_LEN(2), FILE_MESSAGE = WIRE_LEN(4), FILE_ENUM = WIRE_LEN(5), FILE_EXTENSION = WIRE_LEN(7) };
enum { MESSAGE_NESTED = WIRE_LEN(3), MESSAGE_ENUM = WIRE_LEN(4), MESSAGE_EXTENSION = WIRE_LEN(6) };
enum { MESSAGE_FIELD_EXTENDS = WIRE_LEN(2), MESSAGE_FIELD_LABEL = WIRE_INT(4), MESSAGE_FIELD_TYPE_NAME = WIRE_LEN(6) };
enum { LABEL_REPEATED = 3 };
enum { ENUM_VALUE = WIRE_LEN(2), ENUM_VALUE_NUMBER = WIRE_INT(2) };

/* This also bounds how deeply types nest. */
enum { MAX_NAME_BYTES = 256 };

static string_id text_of(const struct message_types *types, struct str message, uint32_t tag)
{
    return string_pool_intern(types->strings, wire_get_bytes(message, tag));
}

/* STRING_NONE if it is too long. */
static string_id full_name(const struct message_types *types, string_id scope, struct str name)
{
    struct str outer = string_pool_get(types->strings, scope);
    char full[MAX_NAME_BYTES];
    if (outer.size + 1 + name.size > sizeof(full))
        return STRING_NONE;
    char *end = mempcpy(mempcpy(mempcpy(full, outer.data, outer.size), ".", 1), name.data, name.size);
    return string_pool_intern(types->strings, str_between(full, end));
}

void message_types_add_field(struct message_types *types, string_id message, uint32_t number,
                             struct message_field field)
{
    if (map_get(&types->field_by_number, message, number) != MAP_MISSING)
        return;
    vector_push(&types->fields, field);
    map_put(&types->field_by_number, message, number, (uint32_t)types->fields.count - 1);
}

static void add_field(struct message_types *types, string_id message, struct str field)
{
    uint64_t type = wire_get_int(field, MESSAGE_FIELD_TYPE);
    if (type >= PROTO_DOUBLE && type <= PROTO_SINT64)
        message_types_add_field(types, message, (uint32_t)wire_get_int(field, MESSAGE_FIELD_NUMBER),
                                (struct message_field){text_of(types, field, MESSAGE_FIELD_NAME),
                                                       text_of(types, field, MESSAGE_FIELD_TYPE_NAME),
                                                       (enum proto_type)type,
                                                       wire_get_int(field, MESSAGE_FIELD_LABEL) == LABEL_REPEATED});
}

static void add_enum(struct message_types *types, string_id scope, struct str descriptor)
{
    string_id name = full_name(types, scope, wire_get_bytes(descriptor, MESSAGE_NAME));
    struct wire wire = wire_of(descriptor);
    for (struct wire_field field; name != STRING_NONE && wire_next(&wire, &field);) {
        if (field.tag != ENUM_VALUE)
            continue;
        uint32_t value = (uint32_t)wire_get_int(wire_bytes(&field), ENUM_VALUE_NUMBER);
        if (map_get(&types->enum_names, name, value) == MAP_MISSING)
            map_put(&types->enum_names, name, value, text_of(types, wire_bytes(&field), MESSAGE_NAME));
    }
}

static void add_extension(struct message_types *types, struct str field)
{
    add_field(types, text_of(types, field, MESSAGE_FIELD_EXTENDS), field);
}

static void add_message(struct message_types *types, string_id scope, struct str descriptor)
{
    string_id name = full_name(types, scope, wire_get_bytes(descriptor, MESSAGE_NAME));
    struct wire wire = wire_of(descriptor);
    for (struct wire_field field; name != STRING_NONE && wire_next(&wire, &field);) {
        if (field.tag == MESSAGE_FIELD)
            add_field(types, name, wire_bytes(&field));
        else if (field.tag == MESSAGE_NESTED)
            add_message(types, name, wire_bytes(&field));
        else if (field.tag == MESSAGE_ENUM)
            add_enum(types, name, wire_bytes(&field));
        else if (field.tag == MESSAGE_EXTENSION)
            add_extension(types, wire_bytes(&field));
    }
}

static void add_file(struct message_types *types, struct str file)
{
    struct str package = wire_get_bytes(file, FILE_PACKAGE);
    string_id scope = package.size ? full_name(types, STRING_NONE, package) : STRING_NONE;
    struct wire wire = wire_of(file);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == FILE_MESSAGE)
            add_message(types, scope, wire_bytes(&field));
        else if (field.tag == FILE_ENUM)
            add_enum(types, scope, wire_bytes(&field));
        else if (field.tag == FILE_EXTENSION)
            add_extension(types, wire_bytes(&field));
    }
}

void message_types_add_files(struct message_types *types, struct str files)
{
    struct wire wire = wire_of(files);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == SET_FILE)
            add_file(types, wire_bytes(&field));
    }
}

void message_types_free(struct message_types *types)
{
    vector_free(&types->fields);
    map_free(&types->field_by_number);
    map_free(&types->enum_names);
}
