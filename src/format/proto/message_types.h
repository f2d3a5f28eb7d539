/* The names and types of messages' fields, from the protobuf descriptors in a trace. */
#pragma once

#include "base/map.h"
#include "base/string_pool.h"
#include "base/vector.h"

/* Numbered as in FieldDescriptorProto. */
enum proto_type {
    PROTO_DOUBLE = 1,
    PROTO_FLOAT,
    PROTO_INT64,
    PROTO_UINT64,
    PROTO_INT32,
    PROTO_FIXED64,
    PROTO_FIXED32,
    PROTO_BOOL,
    PROTO_STRING,
    PROTO_GROUP,
    PROTO_MESSAGE,
    PROTO_BYTES,
    PROTO_UINT32,
    PROTO_ENUM,
    PROTO_SFIXED32,
    PROTO_SFIXED64,
    PROTO_SINT32,
    PROTO_SINT64,
};

/* A message or enum is known by its full name, such as ".perfetto.protos.TrackEvent". */
struct message_field {
    string_id name, type_name;
    enum proto_type type;
    bool is_repeated;
};

/* Start with {.strings = pool}. The first to describe a field or value settles it. */
struct message_types {
    struct string_pool *strings;
    VECTOR(struct message_field) fields;
    struct map field_by_number, enum_names;
};

/* Takes a FileDescriptorSet. */
void message_types_add_files(struct message_types *types, struct str files);
void message_types_add_field(struct message_types *types, string_id message, uint32_t number,
                             struct message_field field);
void message_types_free(struct message_types *types);

/* NULL if nothing describes it. */
static inline const struct message_field *message_types_field(const struct message_types *types, string_id message,
                                                              uint32_t number)
{
    uint32_t at = map_get(&types->field_by_number, message, number);
    return at == MAP_MISSING ? NULL : &types->fields.items[at];
}

/* STRING_NONE if the value has no name. */
static inline string_id message_types_enum_name(const struct message_types *types, string_id type, int32_t value)
{
    uint32_t name = map_get(&types->enum_names, type, (uint32_t)value);
    return name == MAP_MISSING ? STRING_NONE : name;
}
