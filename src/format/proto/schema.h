/* What each event number in a bundle means: its name, its fields, and where those go in the declared event. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "event/kernel_event.h"
#include "format/proto/wire.h"

/* The letters stand in the table of known events. */
enum value_type { VALUE_INT = 'i', VALUE_UINT = 'u', VALUE_REAL = 'r', VALUE_TEXT = 's', VALUE_SYMBOL = 'k' };

struct schema_field {
    struct str key; /* empty if the field is unknown */
    uint8_t type;   /* enum value_type */
    uint8_t kind;   /* enum field_kind; FIELD_UNUSED if it is not declared */
    uint8_t slot;   /* among the declared fields */
};

struct event_schema {
    string_id name;
    uint16_t type, slot_count; /* in the catalog, and how many fields are declared there */
    uint32_t field_limit;
    struct schema_field fields[]; /* by number */
};

enum { SCHEMA_DIRECT_NUMBERS = 1024 };

/* Changes only while the file is opened. */
struct schemas {
    const struct event_catalog *catalog;
    struct string_pool *strings;
    struct arena memory;
    struct event_schema *direct[SCHEMA_DIRECT_NUMBERS];
    VECTOR(struct event_schema *) others;
    struct map other_by_number;
    struct map type_by_name; /* the first; next_namesake leads on from it, until 0 */
    uint16_t next_namesake[EVENT_MAX_TYPES];
};

/* Binds the known events and the declared ones. `schemas` starts as all zeros. */
void schemas_init(struct schemas *schemas, const struct event_catalog *catalog, struct string_pool *strings);
void schemas_free(struct schemas *schemas);

/* Adds a bundle's GenericEventDescriptor, unless its number is known. */
void schemas_add_descriptor(struct schemas *schemas, struct str descriptor);

/* Adds the events of a FileDescriptorSet, which may be empty. */
void schemas_add_set(struct schemas *schemas, struct str set);

/* The declared type for a GenericFtraceEvent with this name, or EVENT_UNDECLARED. */
uint16_t schemas_type_of_generic(const struct schemas *schemas, string_id name, struct str generic);

/* NULL if the number is unknown. */
static inline struct event_schema *schemas_find(const struct schemas *schemas, uint32_t number)
{
    if (likely(number < SCHEMA_DIRECT_NUMBERS))
        return schemas->direct[number];
    uint32_t index = map_get(&schemas->other_by_number, number, 0);
    return index == MAP_MISSING ? NULL : schemas->others.items[index];
}

/* `fields` has a word for each number from 1 on: "name:type", or "-" for a number that is not in use. */
struct known_event {
    uint16_t number;
    const char *name, *fields;
};

extern const struct known_event known_events[];
extern const size_t known_event_count;
