/* The values of a repeated field of numbers, packed or not. */
#pragma once

#include "format/proto/wire.h"

struct repeated {
    struct wire message, packed;
    uint32_t number;
    enum wire_type type; /* of a value */
};

static inline struct repeated repeated_of(struct str message, uint32_t number, enum wire_type type)
{
    return (struct repeated){.message = wire_of(message), .number = number, .type = type};
}

/* False at the end of a packed field's bytes, or at a value that is cut off. */
static inline bool wire_next_packed(struct wire *packed, enum wire_type type, uint64_t *value)
{
    if (wire_is_done(packed))
        return false;
    const char *next = packed->at + (type == WIRE_FIXED64 ? 8 : 4);
    if (type == WIRE_VARINT)
        next = wire_varint(packed->at, value);
    else
        *value = type == WIRE_FIXED64 ? load_u64(packed->at) : load_u32(packed->at);
    packed->at = next <= packed->end ? next : packed->end;
    return next <= packed->end;
}

static inline bool repeated_next(struct repeated *values, uint64_t *value)
{
    struct wire_field field;
    while (!wire_next_packed(&values->packed, values->type, value)) {
        if (!wire_next(&values->message, &field))
            return false;
        if (field.tag == WIRE_LEN(values->number)) {
            values->packed = wire_of(wire_bytes(&field));
        } else if (field.tag == WIRE_TAG(values->number, values->type)) {
            *value = field.value;
            break;
        }
    }
    return true;
}
