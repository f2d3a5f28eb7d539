#include "format/proto/schema.h"

#include "format/proto/descriptor_set.h"
#include "format/proto/tags.h"

/* Fields with higher numbers are shown under their numbers. */
enum { MAX_FIELD_NUMBER = 255 };

/* A schema while it is put together. */
struct draft {
    struct str name;
    uint16_t type;
    uint32_t field_limit;
    struct schema_field fields[MAX_FIELD_NUMBER + 1];
};

static void draft_start(struct draft *draft, struct str name)
{
    draft->name = name;
    draft->type = EVENT_UNDECLARED;
    draft->field_limit = 0;
}

static struct schema_field *draft_field(struct draft *draft, uint32_t number)
{
    while (draft->field_limit <= number)
        draft->fields[draft->field_limit++] = (struct schema_field){.type = VALUE_INT, .kind = FIELD_UNUSED};
    return &draft->fields[number];
}

static void add_draft(struct schemas *schemas, uint32_t number, const struct draft *draft)
{
    size_t size = draft->field_limit * sizeof(struct schema_field);
    struct event_schema *schema = arena_alloc(&schemas->memory, sizeof(*schema) + size);
    schema->name = string_pool_intern(schemas->strings, draft->name);
    schema->type = draft->type;
    schema->slot_count = (uint16_t)schemas->catalog->types[draft->type]->field_count;
    schema->field_limit = draft->field_limit;
    memcpy(schema->fields, draft->fields, size);
    if (number < SCHEMA_DIRECT_NUMBERS) {
        schemas->direct[number] = schema;
        return;
    }
    map_put(&schemas->other_by_number, number, 0, (uint32_t)schemas->others.count);
    vector_push(&schemas->others, schema);
}

static void bind_field(struct schema_field *field, const struct event_type *type, size_t slot)
{
    const struct event_field *declared = &type->fields[slot];
    if (declared->kind == FIELD_SYMBOL)
        field->type = VALUE_SYMBOL;
    else if (field->key.size == 0 && declared->kind == FIELD_POINTER)
        field->type = VALUE_UINT;
    field->key = str_from(declared->name);
    field->kind = (uint8_t)declared->kind;
    field->slot = (uint8_t)slot;
}

static void bind_by_number(const struct event_catalog *catalog, uint16_t type_number, struct draft *draft)
{
    const struct event_type *type = catalog->types[type_number];
    draft->type = type_number;
    for (size_t slot = 0; slot < type->field_count; slot++) {
        if (type->fields[slot].proto_number)
            bind_field(draft_field(draft, type->fields[slot].proto_number), type, slot);
    }
}

static void add_known(struct schemas *schemas, const struct known_event *known)
{
    struct draft draft;
    draft_start(&draft, str_from(known->name));
    struct str words = str_from(known->fields);
    for (uint32_t number = 1; words.size; number++) {
        struct str type = str_split(&words, ' '), key = str_split(&type, ':');
        if (type.size)
            *draft_field(&draft, number) = (struct schema_field){key, (uint8_t)type.data[0], FIELD_UNUSED};
    }
    for (uint16_t type = EVENT_FIRST_DECLARED; type < schemas->catalog->count && !draft.type; type++) {
        if (schemas->catalog->types[type]->proto_number == known->number)
            bind_by_number(schemas->catalog, type, &draft);
    }
    add_draft(schemas, known->number, &draft);
}

void schemas_init(struct schemas *schemas, const struct event_catalog *catalog, struct string_pool *strings)
{
    schemas->catalog = catalog;
    schemas->strings = strings;
    for (size_t i = 0; i < known_event_count; i++)
        add_known(schemas, &known_events[i]);
    for (uint16_t number = catalog->count - 1; number >= EVENT_FIRST_DECLARED; number--) {
        const struct event_type *type = catalog->types[number];
        if (type->proto_number && !schemas_find(schemas, type->proto_number))
            add_known(schemas, &(struct known_event){type->proto_number, type->name, ""});
        string_id name = string_pool_intern(strings, str_from(type->name));
        uint32_t namesake = map_get(&schemas->type_by_name, name, 0);
        schemas->next_namesake[number] = namesake == MAP_MISSING ? 0 : (uint16_t)namesake;
        map_put(&schemas->type_by_name, name, 0, number);
    }
}

void schemas_free(struct schemas *schemas)
{
    arena_free(&schemas->memory);
    vector_free(&schemas->others);
    map_free(&schemas->other_by_number);
    map_free(&schemas->type_by_name);
}

/* A GenericFtraceEvent and a DescriptorProto list their fields' names alike. */
_Static_assert((int)GENERIC_FIELD == MESSAGE_FIELD && (int)GENERIC_KEY == MESSAGE_FIELD_NAME, "");

static size_t count_declared_fields(const struct event_type *type, struct str message)
{
    size_t count = 0;
    struct wire_field field;
    for (struct wire wire = wire_of(message); wire_next(&wire, &field);) {
        if (field.tag == GENERIC_FIELD)
            count += event_type_find_field(type, wire_get_bytes(wire_bytes(&field), GENERIC_KEY)) >= 0;
    }
    return count;
}

/* Among declared events of one name, that of the same system wins, or else the one that shares the most fields. */
static uint16_t find_type(const struct schemas *schemas, string_id name, struct str system, struct str message)
{
    uint32_t first = map_get(&schemas->type_by_name, name, 0);
    if (first == MAP_MISSING)
        return EVENT_UNDECLARED;
    if (!schemas->next_namesake[first])
        return (uint16_t)first;
    uint16_t best = EVENT_UNDECLARED;
    size_t most = 0;
    for (uint16_t number = (uint16_t)first; number; number = schemas->next_namesake[number]) {
        const struct event_type *type = schemas->catalog->types[number];
        if (type->system && str_equal(system, str_from(type->system)))
            return number;
        size_t shared = count_declared_fields(type, message);
        if (shared > most) {
            most = shared;
            best = number;
        }
    }
    return best;
}

uint16_t schemas_type_of_generic(const struct schemas *schemas, string_id name, struct str generic)
{
    return find_type(schemas, name, STR(""), generic);
}

static enum value_type value_type_of(uint64_t protobuf_type)
{
    enum { DOUBLE = 1, FLOAT = 2, UINT64 = 4, FIXED64 = 6, FIXED32 = 7, UINT32 = 13 };
    if (protobuf_type == DOUBLE || protobuf_type == FLOAT)
        return VALUE_REAL;
    bool is_unsigned =
        protobuf_type == UINT64 || protobuf_type == FIXED64 || protobuf_type == FIXED32 || protobuf_type == UINT32;
    return is_unsigned ? VALUE_UINT : VALUE_INT;
}

static void add_described_field(struct schemas *schemas, struct draft *draft, struct str description)
{
    uint64_t number = wire_get_int(description, MESSAGE_FIELD_NUMBER);
    if (number > MAX_FIELD_NUMBER)
        return;
    struct schema_field *field = draft_field(draft, (uint32_t)number);
    if (field->key.size)
        return;
    field->key = arena_copy(&schemas->memory, wire_get_bytes(description, MESSAGE_FIELD_NAME));
    field->type = (uint8_t)value_type_of(wire_get_int(description, MESSAGE_FIELD_TYPE));
    const struct event_type *type = schemas->catalog->types[draft->type];
    int slot = event_type_find_field(type, field->key);
    if (slot >= 0)
        bind_field(field, type, (size_t)slot);
}

/* A known event keeps its name and its fields, and gains those that it lacks. */
static void add_described(struct schemas *schemas, uint32_t number, struct str name, struct str system,
                          struct str message)
{
    const struct event_schema *known = schemas_find(schemas, number);
    struct draft draft;
    if (known) {
        draft_start(&draft, string_pool_get(schemas->strings, known->name));
        draft.type = known->type;
        draft.field_limit = known->field_limit;
        memcpy(draft.fields, known->fields, known->field_limit * sizeof(known->fields[0]));
    } else {
        draft_start(&draft, name);
        draft.type = find_type(schemas, string_pool_intern(schemas->strings, name), system, message);
    }
    struct wire_field field;
    for (struct wire wire = wire_of(message); wire_next(&wire, &field);) {
        if (field.tag == MESSAGE_FIELD)
            add_described_field(schemas, &draft, wire_bytes(&field));
    }
    add_draft(schemas, number, &draft);
}

void schemas_add_descriptor(struct schemas *schemas, struct str descriptor)
{
    uint32_t number = (uint32_t)wire_get_int(descriptor, DESCRIPTOR_NUMBER);
    struct str message = wire_get_bytes(descriptor, DESCRIPTOR_MESSAGE), name = wire_get_bytes(message, MESSAGE_NAME);
    if (!schemas_find(schemas, number) && name.size)
        add_described(schemas, number, name, wire_get_bytes(descriptor, DESCRIPTOR_GROUP), message);
}

static void add_from_set(void *schemas, uint32_t number, struct str name, struct str message)
{
    if (number != FTRACE_GENERIC && name.size)
        add_described(schemas, number, name, STR(""), message);
}

void schemas_add_set(struct schemas *schemas, struct str set)
{
    if (set.size)
        descriptor_set_each_event(set, add_from_set, schemas);
}
