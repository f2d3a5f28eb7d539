/* The packet that nearly all are: one payload, with its time and sequence. It is read without the general wire.h. */
#pragma once

#include "format/proto/tags.h"

enum { PACKET_TRUSTED_PID = WIRE_INT(79) };

/* What is absent is 0. */
struct plain_packet {
    uint64_t ticks, sequence_id, clock, sequence_flags;
    bool has_ts;
    struct wire_field payload;
};

static ALWAYS_INLINE const char *plain_varint(const char *at, uint64_t *value)
{
    *value = (unsigned char)*at;
    return likely(*value < 0x80) ? at + 1 : wire_long_varint(at, value);
}

/* Fields with tags of one byte, in the order in which the SDK and then the tracing service write them. */
static ALWAYS_INLINE const char *plain_packet_numbers(const char *at, struct plain_packet *packet)
{
    uint64_t value;
    if (*at == PACKET_TRUSTED_UID)
        at = wire_varint(at + 1, &value);
    if (*at == PACKET_SEQUENCE_ID)
        at = plain_varint(at + 1, &packet->sequence_id);
    if (*at == PACKET_SEQUENCE_FLAGS) {
        at = plain_varint(at + 1, &value);
        packet->sequence_flags |= value;
    }
    return at;
}

/* Reads a payload, or a number that stands elsewhere. NULL for anything else. */
static ALWAYS_INLINE const char *plain_packet_field(const char *at, const char *end, struct plain_packet *packet)
{
    uint64_t tag, value;
    at = wire_short_varint(at, &tag);
    if (likely((tag & 7) == WIRE_BYTES)) {
        at = wire_short_varint(at, &value);
        if (unlikely(packet->payload.tag || tag - 8 > UINT32_MAX - 8 || at > end || value > (size_t)(end - at)))
            return NULL;
        packet->payload = (struct wire_field){(uint32_t)tag, value, at};
        return at + value;
    }
    if (tag == PACKET_TIMESTAMP) {
        packet->has_ts = true;
        return wire_long_varint(at, &packet->ticks);
    }
    return tag == PACKET_CLOCK_ID      ? wire_varint(at, &packet->clock)
           : tag == PACKET_SEQUENCE_ID ? wire_varint(at, &packet->sequence_id)
           : tag == PACKET_TRUSTED_PID ? wire_varint(at, &value)
                                       : NULL;
}

/*
 * False if the packet has anything else, clears its sequence's state, or is damaged. It may look at the bytes that
 * follow the packet, up to the zeros that pad their buffer.
 */
static ALWAYS_INLINE bool plain_packet_read(struct str body, struct plain_packet *packet)
{
    *packet = (struct plain_packet){0};
    const char *at = body.data, *end = body.data + body.size;
    if (likely(*at == PACKET_TIMESTAMP)) {
        at = wire_long_varint(at + 1, &packet->ticks);
        packet->has_ts = true;
    }
    if (*at == PACKET_SEQUENCE_FLAGS)
        at = plain_varint(at + 1, &packet->sequence_flags);
    do {
        if (unlikely(at >= end || !(at = plain_packet_field(at, end, packet))))
            return false;
        at = plain_packet_numbers(at, packet);
    } while (unlikely(at != end));
    return packet->payload.tag && !(packet->sequence_flags & SEQUENCE_FLAG_STATE_CLEARED);
}
