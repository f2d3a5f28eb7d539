#include "import/perfetto/arg_tree.h"

#include <stdio.h>

#include "format/json/value.h"
#include "format/proto/repeated.h"
#include "import/perfetto/track_event_tags.h"

static ALWAYS_INLINE void append(struct arg_tree *tree, struct str text)
{
    size_t size = min_u64(text.size, sizeof(tree->key) - tree->key_size);
    if (size)
        memcpy(tree->key + tree->key_size, text.data, size);
    tree->key_size += size;
}

void arg_tree_name(struct arg_tree *tree, size_t stem, struct str name)
{
    tree->key_size = stem;
    if (stem && stem < sizeof(tree->key))
        tree->key[tree->key_size++] = '.';
    append(tree, name);
}

void arg_tree_index(struct arg_tree *tree, size_t stem, size_t index)
{
    char text[24];
    tree->key_size = stem;
    append(tree, (struct str){text, (size_t)snprintf(text, sizeof(text), "[%zu]", index)});
}

static bool show_integer(const struct arg_tree *tree, enum arg_type type, uint64_t value)
{
    return arg_visit_integer(tree->visitor, arg_tree_key(tree), type, type == ARG_BOOL ? value != 0 : (int64_t)value);
}

static bool show_real(const struct arg_tree *tree, double value)
{
    return arg_visit_real(tree->visitor, arg_tree_key(tree), value);
}

static bool show_text(const struct arg_tree *tree, struct str text)
{
    return arg_visit_text(tree->visitor, arg_tree_key(tree), text);
}

static bool descend(struct arg_tree *tree, bool (*show)(struct arg_tree *, struct str), struct str value)
{
    if (tree->depth >= MAX_ARG_DEPTH)
        return true;
    tree->depth++;
    bool goes_on = show(tree, value);
    tree->depth--;
    return goes_on;
}

static bool show_json_value(struct arg_tree *tree, struct str value)
{
    byte_buffer text = {0};
    bool goes_on = true;
    if (value.data[0] == '{' || value.data[0] == '[') {
        size_t stem = tree->key_size, index = 0;
        for (struct json_walk walk = json_walk(value); goes_on && json_next(&walk);) {
            if (str_equal(walk.value, STR("null")))
                continue;
            text.count = 0;
            if (walk.is_object) {
                json_unescape(walk.key, &text);
                arg_tree_name(tree, stem, (struct str){text.items, text.count});
            } else {
                arg_tree_index(tree, stem, index++);
            }
            goes_on = descend(tree, show_json_value, walk.value);
        }
    } else {
        struct arg arg = json_to_arg(value, &text);
        arg.key = arg_tree_key(tree);
        goes_on = tree->visitor.visit(tree->visitor.context, &arg);
    }
    vector_free(&text);
    return goes_on;
}

/* What is no JSON is shown as it is. */
static bool show_json(struct arg_tree *tree, struct str json)
{
    char *padded = memory_zeroed(json.size + INPUT_PADDING, 1);
    memcpy(padded, json.data, json.size);
    struct json_scan scan = {padded + json.size};
    const char *start = json_skip_space(padded), *end = json_skip_value(&scan, start);
    bool is_json = end && end > start && json_skip_space(end) == scan.end;
    bool goes_on = is_json ? show_json_value(tree, str_between(start, end)) : show_text(tree, json);
    free(padded);
    return goes_on;
}

static struct str next_key(struct wire *keys)
{
    for (struct wire_field field; wire_next(keys, &field);) {
        if (field.tag == NESTED_KEY)
            return wire_bytes(&field);
    }
    return STR("");
}

static bool show_nested(struct arg_tree *tree, struct str nested)
{
    size_t stem = tree->key_size, index = 0;
    struct wire wire = wire_of(nested), keys = wire;
    bool goes_on = true;
    for (struct wire_field field; goes_on && wire_next(&wire, &field);) {
        tree->key_size = stem;
        if (field.tag == NESTED_ENTRY) {
            arg_tree_name(tree, stem, next_key(&keys));
            goes_on = descend(tree, show_nested, wire_bytes(&field));
        } else if (field.tag == NESTED_ITEM) {
            arg_tree_index(tree, stem, index++);
            goes_on = descend(tree, show_nested, wire_bytes(&field));
        } else if (field.tag == NESTED_INT || field.tag == NESTED_BOOL) {
            goes_on = show_integer(tree, field.tag == NESTED_INT ? ARG_INT : ARG_BOOL, field.value);
        } else if (field.tag == NESTED_REAL) {
            goes_on = show_real(tree, wire_real(field.value));
        } else if (field.tag == NESTED_TEXT) {
            goes_on = show_text(tree, wire_bytes(&field));
        }
    }
    return goes_on;
}

/* A text that a message has either itself or by its id. */
static struct str own_or_interned(const struct arg_tree *tree, struct str message, uint32_t own_tag, uint32_t iid_tag,
                                  uint32_t interned_field)
{
    struct wire wire = wire_of(message);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == own_tag)
            return wire_bytes(&field);
        if (field.tag == iid_tag)
            return stored_packet_text(tree->packet, interned_field, field.value);
    }
    return STR("");
}

static bool show_typed_value(struct arg_tree *tree, struct str annotation)
{
    struct str name =
        own_or_interned(tree, annotation, ANNOTATION_TYPE, ANNOTATION_TYPE_IID, INTERNED_ANNOTATION_TYPES);
    string_id type = name.size ? string_pool_find(tree->packet->types->strings, name) : STRING_NONE;
    return type == STRING_NONE || arg_tree_message(tree, type, wire_get_bytes(annotation, ANNOTATION_MESSAGE), NULL);
}

static bool show_annotation_value(struct arg_tree *tree, struct str annotation);

static bool show_annotation_field(struct arg_tree *tree, const struct wire_field *field, size_t *index)
{
    switch (field->tag) {
    case ANNOTATION_BOOL:
        return show_integer(tree, ARG_BOOL, field->value);
    case ANNOTATION_UINT:
        return show_integer(tree, ARG_UINT, field->value);
    case ANNOTATION_INT:
        return show_integer(tree, ARG_INT, field->value);
    case ANNOTATION_POINTER:
        return show_integer(tree, ARG_POINTER, field->value);
    case ANNOTATION_REAL:
        return show_real(tree, wire_real(field->value));
    case ANNOTATION_TEXT:
        return show_text(tree, wire_bytes(field));
    case ANNOTATION_TEXT_IID: {
        struct str text = stored_packet_text(tree->packet, INTERNED_ANNOTATION_STRINGS, field->value);
        return !text.data || show_text(tree, text);
    }
    case ANNOTATION_JSON:
        return show_json(tree, wire_bytes(field));
    case ANNOTATION_NESTED:
        return show_nested(tree, wire_bytes(field));
    case ANNOTATION_ENTRY:
        return arg_tree_annotation(tree, tree->key_size, wire_bytes(field));
    case ANNOTATION_ITEM:
        arg_tree_index(tree, tree->key_size, (*index)++);
        return descend(tree, show_annotation_value, wire_bytes(field));
    default:
        return true;
    }
}

static bool show_annotation_value(struct arg_tree *tree, struct str annotation)
{
    size_t stem = tree->key_size, index = 0;
    bool is_typed = false;
    struct wire wire = wire_of(annotation);
    for (struct wire_field field; wire_next(&wire, &field); tree->key_size = stem) {
        is_typed |= field.tag == ANNOTATION_MESSAGE;
        if (!show_annotation_field(tree, &field, &index))
            return false;
    }
    return !is_typed || show_typed_value(tree, annotation);
}

bool arg_tree_annotation(struct arg_tree *tree, size_t stem, struct str annotation)
{
    arg_tree_name(tree, stem, STR(""));
    size_t start = tree->key_size;
    struct str name =
        own_or_interned(tree, annotation, ANNOTATION_NAME, ANNOTATION_NAME_IID, INTERNED_ANNOTATION_NAMES);
    tree->key_size += min_u64(name.size, sizeof(tree->key) - start);
    for (size_t i = 0, size = tree->key_size - start; i < size; i++) {
        /* These would read as further levels. */
        char byte = name.data[i];
        tree->key[start + i] = (char)(byte == '.' || byte == '[' || byte == ']' ? '_' : byte);
    }
    /* Every key below begins with this one. */
    if (tree->visitor.needed_key.size && tree->key_size > tree->visitor.needed_key.size)
        return true;
    return descend(tree, show_annotation_value, annotation);
}

bool arg_tree_location(struct arg_tree *tree, size_t stem, uint64_t iid)
{
    struct str location = stored_packet_interned(tree->packet, INTERNED_SOURCE_LOCATIONS, iid);
    if (!location.data)
        return true;
    arg_tree_name(tree, stem, STR("file_name"));
    if (!show_text(tree, wire_get_bytes(location, LOCATION_FILE)))
        return false;
    arg_tree_name(tree, stem, STR("function_name"));
    if (!show_text(tree, wire_get_bytes(location, LOCATION_FUNCTION)))
        return false;
    arg_tree_name(tree, stem, STR("line_number"));
    return show_integer(tree, ARG_UINT, wire_get_int(location, LOCATION_LINE));
}

static enum wire_type wire_type_of(enum proto_type type)
{
    if (type == PROTO_DOUBLE || type == PROTO_FIXED64 || type == PROTO_SFIXED64)
        return WIRE_FIXED64;
    if (type == PROTO_FLOAT || type == PROTO_FIXED32 || type == PROTO_SFIXED32)
        return WIRE_FIXED32;
    return type >= PROTO_STRING && type <= PROTO_BYTES ? WIRE_BYTES : WIRE_VARINT;
}

static bool show_number(const struct arg_tree *tree, const struct message_field *described, uint64_t value)
{
    const struct message_types *types = tree->packet->types;
    float single;
    switch (described->type) {
    case PROTO_DOUBLE:
        return show_real(tree, wire_real(value));
    case PROTO_FLOAT:
        memcpy(&single, &value, sizeof(single));
        return show_real(tree, single);
    case PROTO_BOOL:
        return show_integer(tree, ARG_BOOL, value);
    case PROTO_UINT32:
    case PROTO_UINT64:
    case PROTO_FIXED32:
    case PROTO_FIXED64:
        return show_integer(tree, ARG_UINT, value);
    case PROTO_SINT32:
    case PROTO_SINT64:
        return show_integer(tree, ARG_INT, value >> 1 ^ -(value & 1));
    case PROTO_INT32:
    case PROTO_SFIXED32:
        return show_integer(tree, ARG_INT, (uint64_t)(int32_t)value);
    case PROTO_ENUM: {
        string_id name = message_types_enum_name(types, described->type_name, (int32_t)value);
        return name == STRING_NONE ? show_integer(tree, ARG_INT, value)
                                   : show_text(tree, string_pool_get(types->strings, name));
    }
    default:
        return show_integer(tree, ARG_INT, value);
    }
}

static bool show_described(struct arg_tree *tree, const struct message_field *described, const struct wire_field *field,
                           size_t *index)
{
    size_t stem = tree->key_size;
    enum wire_type type = wire_type_of(described->type);
    if (wire_type(field) == WIRE_BYTES && type != WIRE_BYTES) {
        struct wire packed = wire_of(wire_bytes(field));
        for (uint64_t value; wire_next_packed(&packed, type, &value);) {
            arg_tree_index(tree, stem, (*index)++);
            if (!show_number(tree, described, value))
                return false;
        }
    }
    if (wire_type(field) != type)
        return true;
    if (described->is_repeated)
        arg_tree_index(tree, stem, (*index)++);
    if (described->type == PROTO_MESSAGE)
        return arg_tree_message(tree, described->type_name, wire_bytes(field), NULL);
    if (type == WIRE_BYTES)
        return described->type != PROTO_STRING || show_text(tree, wire_bytes(field));
    return show_number(tree, described, field->value);
}

/* How many values each of a message's repeated fields has had. Past the last place, they share it. */
struct repeats {
    size_t count;
    struct repeat {
        uint32_t number;
        size_t index;
    } of[32];
};

static size_t *index_of(struct repeats *repeats, uint32_t number)
{
    for (size_t i = 0; i < repeats->count; i++) {
        if (repeats->of[i].number == number)
            return &repeats->of[i].index;
    }
    repeats->count = min_u64(repeats->count + 1, COUNT_OF(repeats->of));
    repeats->of[repeats->count - 1] = (struct repeat){number, 0};
    return &repeats->of[repeats->count - 1].index;
}

bool arg_tree_message(struct arg_tree *tree, string_id type, struct str message, bool (*wanted)(uint32_t number))
{
    const struct message_types *types = tree->packet->types;
    size_t stem = tree->key_size;
    struct repeats repeats;
    repeats.count = 0;
    bool goes_on = true;
    struct wire wire = wire_of(tree->depth++ < MAX_ARG_DEPTH ? message : STR(""));
    for (struct wire_field field; goes_on && wire_next(&wire, &field);) {
        uint32_t number = wire_number(&field);
        const struct message_field *described =
            !wanted || wanted(number) ? message_types_field(types, type, number) : NULL;
        if (!described)
            continue;
        arg_tree_name(tree, stem, string_pool_get(types->strings, described->name));
        goes_on =
            show_described(tree, described, &field, described->is_repeated ? index_of(&repeats, number) : &(size_t){0});
    }
    tree->depth--;
    return goes_on;
}
