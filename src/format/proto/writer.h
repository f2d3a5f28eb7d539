/* Writes the protobuf wire format into a growing buffer. Fields are named by their tags, as in tags.h. */
#pragma once

#include "base/vector.h"
#include "format/proto/wire.h"

enum { PROTO_MAX_VARINT = 10 };

/* All zeros is an empty writer. Set `count` to 0 to use it again, and release it with vector_free(). */
struct proto_writer {
    char *items;
    size_t count, capacity;
};

static inline struct str proto_written(const struct proto_writer *writer)
{
    return (struct str){writer->items, writer->count};
}

/* There must be room for PROTO_MAX_VARINT bytes. Returns the end. */
static ALWAYS_INLINE char *proto_encode_varint(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

/* A number without a tag, such as an item of a packed field. */
static ALWAYS_INLINE void proto_put_varint(struct proto_writer *writer, uint64_t value)
{
    vector_reserve(writer, PROTO_MAX_VARINT);
    writer->count = (size_t)(proto_encode_varint(writer->items + writer->count, value) - writer->items);
}

/* Bytes that are encoded already. */
static inline void proto_put_raw(struct proto_writer *writer, struct str bytes)
{
    if (bytes.size == 0)
        return;
    vector_reserve(writer, bytes.size);
    memcpy(writer->items + writer->count, bytes.data, bytes.size);
    writer->count += bytes.size;
}

static ALWAYS_INLINE void proto_put_uint(struct proto_writer *writer, uint32_t tag, uint64_t value)
{
    vector_reserve(writer, 2 * PROTO_MAX_VARINT);
    char *end = proto_encode_varint(proto_encode_varint(writer->items + writer->count, tag), value);
    writer->count = (size_t)(end - writer->items);
}

/* For int32 and int64. A negative value takes ten bytes in either. */
static ALWAYS_INLINE void proto_put_int(struct proto_writer *writer, uint32_t tag, int64_t value)
{
    proto_put_uint(writer, tag, (uint64_t)value);
}

static inline void proto_put_fixed64(struct proto_writer *writer, uint32_t tag, uint64_t value)
{
    proto_put_varint(writer, tag);
    proto_put_raw(writer, (struct str){(const char *)&value, sizeof(value)});
}

static inline void proto_put_double(struct proto_writer *writer, uint32_t tag, double value)
{
    proto_put_fixed64(writer, tag, load_u64(&value));
}

/* For strings, bytes, packed fields, and messages that another writer holds. */
static inline void proto_put_bytes(struct proto_writer *writer, uint32_t tag, struct str bytes)
{
    proto_put_uint(writer, tag, bytes.size);
    proto_put_raw(writer, bytes);
}

/* Starts a nested message or a packed field. Returns what proto_end() needs. End the innermost first. */
static ALWAYS_INLINE size_t proto_begin(struct proto_writer *writer, uint32_t tag)
{
    proto_put_uint(writer, tag, 0);
    return writer->count;
}

/* One byte was left for the size, which is enough for most messages. A longer one moves to make room. */
static ALWAYS_INLINE void proto_end(struct proto_writer *writer, size_t begin)
{
    size_t size = writer->count - begin;
    if (unlikely(size >= 0x80)) {
        size_t more = (size_t)(63 - __builtin_clzll(size)) / 7;
        vector_reserve(writer, more);
        memmove(writer->items + begin + more, writer->items + begin, size);
        writer->count += more;
    }
    proto_encode_varint(writer->items + begin - 1, size);
}
