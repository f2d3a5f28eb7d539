/* Arguments that stay in a packet until a query asks. The importer says how each kind of payload shows them. */
#pragma once

#include "format/proto/index.h"
#include "format/proto/interning.h"
#include "format/proto/message_types.h"

/* A reference is this flag, a few bits for its maker's own use, and the packet's position. */
#define PACKET_REF_FLAG (UINT64_C(1) << 47)
enum { PACKET_REF_POSITION_BITS = 40, PACKET_REF_DETAILS = 128 };

static inline uint64_t packet_ref(uint64_t position, unsigned detail)
{
    return PACKET_REF_FLAG | (uint64_t)detail << PACKET_REF_POSITION_BITS | position;
}

/* A packet that is read again. A query may make up a reference, so its bytes and `detail` may be anything. */
struct stored_packet {
    struct str body, payload;
    uint32_t field; /* the payload's number in TracePacket */
    unsigned detail;
    const struct interning *interning;
    generation_id generation;
    const struct message_types *types;
};

/* The message that the packet's sequence had interned under this field of InternedData. `data` is NULL if none. */
static inline struct str stored_packet_interned(const struct stored_packet *packet, uint32_t field, uint64_t iid)
{
    const struct interned *entry = interning_find(packet->interning, packet->generation, field, iid);
    return entry ? entry->message : (struct str){0};
}

/* The text in field 2 of such a message. `data` is NULL if there is no such message. */
static inline struct str stored_packet_text(const struct stored_packet *packet, uint32_t field, uint64_t iid)
{
    return wire_get_bytes(stored_packet_interned(packet, field, iid), INTERNED_STRING_TEXT);
}

typedef void packet_args_reader(const struct stored_packet *packet, struct arg_visitor visitor);

/* What the importer works from, and what it leaves for queries. */
struct proto_packets {
    const struct proto_index *index;
    struct interning interning;
    struct message_types types;
    packet_args_reader *(*find_reader)(uint32_t field); /* gives NULL for a field that has none */
};

/* `reader` is that of proto_format. */
struct proto_packets *proto_reader_packets(void *reader);

/* One thread's. Start with all zeros. */
struct packet_cursor {
    struct input_cache file, spill;
    const struct packet_run *run;
    size_t generation_hints[64]; /* by sequence */
};

void read_packet_args(const struct proto_packets *packets, struct packet_cursor *cursor, uint64_t ref,
                      struct arg_visitor visitor);
void packet_cursor_free(struct packet_cursor *cursor);
