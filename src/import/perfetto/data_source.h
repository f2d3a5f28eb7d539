/*
 * A data source reads some kinds of Perfetto's packets. It gets them in the file's order, which is not that of time,
 * with their sequence's state applied. To add one, define a `struct data_source` and list it in data_sources.def.
 */
#pragma once

#include "format/proto/packet_args.h"
#include "import/importer.h"

/* One writer's packets. */
struct packet_sequence {
    uint32_t id;
    uint32_t index;           /* counts from 0, for a source's own vector of state */
    generation_id generation; /* changes when the sequence clears its state */
    bool is_valid;            /* it has cleared its state, and lost no packet since */
    bool has_first_packet;    /* its very first is in the trace */
    struct str defaults;      /* its TracePacketDefaults, or empty; they stay at this address */

    /* The importer's own. */
    uint32_t default_clock, last_clock, last_delta_base;
    struct clock_cursor cursor;

    /* So many ticks from the first, in packets that give this clock number, need only the offset added. */
    uint32_t plain_clock;
    int64_t plain_first_ticks, plain_offset;
    uint64_t plain_tick_count;
};

/* Valid during the call only. */
struct trace_packet {
    uint32_t field;           /* the payload's number in TracePacket */
    struct str payload, body; /* the field's bytes and the whole packet's, padded for wire.h */
    const void *prepared;     /* what prepare() made of the payload */

    /*
     * On the trace's clock, within TS_MAX of 0. Without `has_ts` it is the latest time so far: the packet gives none,
     * or, with `ts_is_lost`, one that cannot be converted, which has been counted as a problem.
     */
    int64_t ts;
    bool has_ts, ts_is_lost;
    uint32_t clock; /* the number of the clock that it was on */

    struct packet_sequence *sequence;
    int64_t place;     /* in the file, for problems */
    uint64_t position; /* rises from packet to packet */
    struct import *import;
    struct proto_packets *packets;
};

typedef VECTOR(uint64_t) prepared_words;

enum { MAX_SOURCE_FIELDS = 12, MAX_SOURCE_FIELD_NUMBER = 1999 };

/* Only `fields` and take() are required. */
struct data_source {
    uint32_t fields[MAX_SOURCE_FIELDS]; /* numbers in TracePacket; a field has one source */

    /* Its state is `size` zeroed bytes. start() comes before any packet; free() is called even after a raise. */
    size_t size;
    void (*start)(void *state, struct import *import, struct proto_packets *packets);
    void (*take)(void *state, const struct trace_packet *packet);
    void (*finish)(void *state, struct import *import);
    void (*free)(void *state);

    /* take() runs on one thread, so parse a common payload here, on any, and append the result. */
    void (*prepare)(uint32_t field, struct str payload, prepared_words *prepared);

    /* Shows the arguments of a packet_arg_set(), on any thread, after the state has been freed. */
    packet_args_reader *read_args;
};

#define DATA_SOURCE(name) extern const struct data_source name;
#include "import/perfetto/data_sources.def"
#undef DATA_SOURCE

/* An arg_set_id that leads to the source's read_args(). `detail`, below PACKET_REF_DETAILS, is handed back to it. */
static inline int64_t packet_arg_set(const struct trace_packet *packet, unsigned detail)
{
    return arg_set_in_file(packet->import->machine->file, packet_ref(packet->position, detail));
}

/* The message that the packet's sequence has interned under this field of InternedData. `data` is NULL if none. */
static inline struct str packet_interned(const struct trace_packet *packet, uint32_t field, uint64_t iid)
{
    const struct interned *entry =
        interning_find(&packet->packets->interning, packet->sequence->generation, field, iid);
    return entry ? entry->message : (struct str){0};
}

/* The text in field 2 of such a message, where InternedString and its like have it. STRING_NONE if there is none. */
static inline string_id packet_interned_text(const struct trace_packet *packet, uint32_t field, uint64_t iid)
{
    struct interned *entry = interning_find(&packet->packets->interning, packet->sequence->generation, field, iid);
    if (unlikely(entry && entry->text == STRING_NONE))
        entry->text =
            string_pool_intern(packet->import->file->strings, wire_get_bytes(entry->message, INTERNED_STRING_TEXT));
    return entry ? entry->text : STRING_NONE;
}

/* For a time inside a payload, on the clock with this number. False, and counted, if it cannot be converted. */
bool packet_convert_time(const struct trace_packet *packet, uint32_t clock, int64_t ticks, int64_t *ts);

static inline void packet_problem(const struct trace_packet *packet, enum problem_id problem)
{
    problems_add(packet->import->problems, problem, 1, packet->place);
}
