/*
 * The protobuf wire format. Bounds are checked after a varint is read, not for each of its bytes, so a message must
 * be followed by WIRE_PADDING readable bytes. Buffers from base/input.h are.
 */
#pragma once

#include "base/memory.h"

enum { WIRE_PADDING = 32 };
enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

#define WIRE_TAG(number, type) ((number) << 3 | (type))
#define WIRE_INT(number) WIRE_TAG(number, WIRE_VARINT)
#define WIRE_LEN(number) WIRE_TAG(number, WIRE_BYTES)

/* What is left of a message. */
struct wire {
    const char *at, *end;
};

/* Switch on `tag`, so that a field of the wrong type is an unknown field. */
struct wire_field {
    uint32_t tag;
    uint64_t value;   /* the size, for WIRE_BYTES */
    const char *data; /* for WIRE_BYTES */
};

static ALWAYS_INLINE struct wire wire_of(struct str message)
{
    return (struct wire){message.data, message.size ? message.data + message.size : message.data};
}

static ALWAYS_INLINE uint32_t wire_number(const struct wire_field *field)
{
    return field->tag >> 3;
}

static ALWAYS_INLINE enum wire_type wire_type(const struct wire_field *field)
{
    return (enum wire_type)(field->tag & 7);
}

static ALWAYS_INLINE struct str wire_bytes(const struct wire_field *field)
{
    return (struct str){field->data, field->value};
}

static inline double wire_real(uint64_t fixed64)
{
    double value;
    memcpy(&value, &fixed64, sizeof(value));
    return value;
}

/* A copy with its padding. */
static inline struct str wire_copy(struct arena *arena, struct str message)
{
    char *copy = arena_alloc(arena, message.size + WIRE_PADDING);
    memset(mempcpy(copy, message.data, message.size), 0, WIRE_PADDING);
    return (struct str){copy, message.size};
}

/* Joins the low seven bits of each byte. */
static ALWAYS_INLINE uint64_t wire_squeeze(uint64_t word)
{
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    return (word & UINT64_C(0x000000000fffffff)) | (word & UINT64_C(0x0fffffff00000000)) >> 4;
}

/* Reads at most ten bytes, and returns what follows. It has no branch on the length, so it suits varied values. */
static ALWAYS_INLINE const char *wire_long_varint(const char *at, uint64_t *value)
{
    uint64_t word = load_u64(at), stops = ~word & UINT64_C(0x8080808080808080);
    if (likely(stops)) {
        *value = wire_squeeze(word & (stops ^ (stops - 1)));
        return at + (__builtin_ctzll(stops) >> 3) + 1;
    }
    *value = wire_squeeze(word) | (uint64_t)(at[8] & 0x7f) << 56;
    if (!(at[8] & 0x80))
        return at + 9;
    *value |= (uint64_t)(at[9] & 1) << 63;
    return at + 10;
}

static ALWAYS_INLINE const char *wire_varint(const char *at, uint64_t *value)
{
    if (*at & 0x80)
        return wire_long_varint(at, value);
    *value = (unsigned char)*at;
    return at + 1;
}

/* For tags and lengths. Perfetto's writers pad the length of a nested message to four bytes. */
static ALWAYS_INLINE const char *wire_short_varint(const char *at, uint64_t *value)
{
    uint32_t word = load_u32(at);
    if (likely(!(word & 0x80))) {
        *value = word & 0x7f;
        return at + 1;
    }
    *value = (word & 0x7f) | (word & 0x7f00) >> 1;
    if (!(word & 0x8000))
        return at + 2;
    if (likely((word & 0xffff0000) == 0x00800000))
        return at + 4;
    return wire_long_varint(at, value);
}

/* Reads a tag and a value or length, and returns what follows them; NULL if they are no field. Checks no bounds. */
static ALWAYS_INLINE const char *wire_field_head(const char *at, struct wire_field *field)
{
    uint64_t tag;
    at = wire_short_varint(at, &tag);
    *field = (struct wire_field){.tag = (uint32_t)tag, .data = at};
    if (unlikely(tag - 8 > UINT32_MAX - 8))
        return NULL;
    if ((tag & 7) == WIRE_VARINT)
        return wire_varint(at, &field->value);
    if (likely((tag & 7) == WIRE_BYTES))
        return field->data = wire_short_varint(at, &field->value);
    if ((tag & 7) == WIRE_FIXED64) {
        field->value = load_u64(at);
        return at + 8;
    }
    field->value = load_u32(at);
    return (tag & 7) == WIRE_FIXED32 ? at + 4 : NULL;
}

/* False at the end, or at a field that is damaged or cut off, where it stays: see wire_is_done(). */
static ALWAYS_INLINE bool wire_next(struct wire *wire, struct wire_field *field)
{
    if (wire->at == wire->end)
        return false;
    const char *at = wire_field_head(wire->at, field);
    if (unlikely(!at || at > wire->end))
        return false;
    if (wire_type(field) == WIRE_BYTES) {
        if (unlikely(field->value > (size_t)(wire->end - at)))
            return false;
        at += field->value;
    }
    wire->at = at;
    return true;
}

/* wire_next(), but quicker, and only if the next field is a varint with this tag of one byte. Not for NULL. */
static ALWAYS_INLINE bool wire_next_int(struct wire *wire, uint8_t tag, struct wire_field *field)
{
    if ((uint8_t)*wire->at != tag)
        return false;
    const char *at = wire_varint(wire->at + 1, &field->value);
    if (unlikely(at > wire->end))
        return false;
    field->tag = tag;
    wire->at = at;
    return true;
}

/* The same for a field of bytes. */
static ALWAYS_INLINE bool wire_next_bytes(struct wire *wire, uint8_t tag, struct wire_field *field)
{
    if ((uint8_t)*wire->at != tag)
        return false;
    const char *at = field->data = wire_short_varint(wire->at + 1, &field->value);
    if (unlikely(at > wire->end || field->value > (size_t)(wire->end - at)))
        return false;
    field->tag = tag;
    wire->at = at + field->value;
    return true;
}

static ALWAYS_INLINE bool wire_is_done(const struct wire *wire)
{
    return wire->at == wire->end;
}

/* Where wire_next() stopped early: gives what there is of a field of bytes that runs past the end. */
static inline bool wire_cut_field(const struct wire *wire, struct wire_field *field)
{
    if (wire_is_done(wire))
        return false;
    const char *at = wire_field_head(wire->at, field);
    if (!at || at > wire->end || wire_type(field) != WIRE_BYTES)
        return false;
    field->value = min_u64(field->value, (size_t)(wire->end - at));
    return true;
}

/* Finds the first field with this tag. */
static inline bool wire_find(struct str message, uint32_t tag, struct wire_field *field)
{
    for (struct wire wire = wire_of(message); wire_next(&wire, field);) {
        if (field->tag == tag)
            return true;
    }
    return false;
}

/* An absent field reads as 0 or empty. */
static inline uint64_t wire_get_int(struct str message, uint32_t tag)
{
    struct wire_field field;
    return wire_find(message, tag, &field) ? field.value : 0;
}

static inline struct str wire_get_bytes(struct str message, uint32_t tag)
{
    struct wire_field field;
    return wire_find(message, tag, &field) ? wire_bytes(&field) : (struct str){message.data, 0};
}
