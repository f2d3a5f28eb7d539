#include "format/proto/survey.h"

#include "format/proto/own_tags.h"
#include "format/proto/plain_packet.h"
#include "format/proto/unpack.h"

/* What a packet holds, as bits. */
enum { HOLDS_OTHER = 1, HOLDS_CONTEXT = 2, HOLDS_BUNDLE = 4, HOLDS_PACKETS = 8, HOLDS_GUEST_ID = 16 };
enum { HOLDS_OWN_TRACKS = 32 };

static ALWAYS_INLINE unsigned field_holds(const struct wire_field *field, uint32_t own_id)
{
    struct wire_field symbol;
    if (wire_type(field) != WIRE_BYTES) {
        if (unlikely(field->tag == PACKET_SEQUENCE_FLAGS && field->value & SEQUENCE_FLAG_STATE_CLEARED) ||
            unlikely(field->tag == PACKET_STATE_CLEARED))
            return HOLDS_CONTEXT | HOLDS_OTHER;
        if (unlikely(field->tag == PACKET_PREVIOUS_DROPPED))
            return HOLDS_OTHER;
        return unlikely(field->tag == PACKET_MACHINE_ID && !own_id && (uint32_t)field->value) ? HOLDS_GUEST_ID : 0;
    }
    switch (field->tag) {
    case WIRE_LEN(FIELD_OWN_TRACKS):
        return HOLDS_OWN_TRACKS | HOLDS_OTHER;
    case PACKET_FTRACE_EVENTS:
        return HOLDS_BUNDLE;
    case PACKET_DEFLATED:
    case PACKET_ZSTD:
        return HOLDS_PACKETS;
    case WIRE_LEN(FIELD_OWN_FRAME):
    case PACKET_PROCESS_TREE:
    case PACKET_CLOCK_SNAPSHOT:
    case PACKET_FTRACE_STATS:
    case PACKET_SYSTEM_INFO:
    case PACKET_DEFAULTS:
    case PACKET_TRACK_DESCRIPTOR:
    case PACKET_SERVICE_EVENT:
    case PACKET_REMOTE_CLOCK_SYNC:
        return HOLDS_CONTEXT | HOLDS_OTHER;
    case PACKET_INTERNED_DATA:
        return wire_find(wire_bytes(field), INTERNED_KERNEL_SYMBOL, &symbol) ? HOLDS_CONTEXT : HOLDS_OTHER;
    default:
        return HOLDS_OTHER;
    }
}

/* Like wire_find(), but also gives what there is of a field that is cut off. */
static bool find_even_if_cut(struct str message, uint32_t tag, struct wire_field *field)
{
    struct wire wire = wire_of(message);
    while (wire_next(&wire, field)) {
        if (field->tag == tag)
            return true;
    }
    return wire_cut_field(&wire, field) && field->tag == tag;
}

static void note_packet(struct survey *survey, struct str body, bool broken)
{
    struct noted_packet noted = {.body = body, .broken = broken};
    struct wire_field field;
    if (find_even_if_cut(body, PACKET_FTRACE_EVENTS, &field)) {
        noted.bundle = wire_bytes(&field);
        bundle_summarize(noted.bundle, &noted.summary);
    }
    vector_push(&survey->noted, noted);
}

static void note_guest_packet(struct survey *survey, const char *start, struct str body)
{
    struct guest_run run = {(size_t)(start - survey->packets.data), (size_t)(body.data + body.size - start)};
    struct wire wire = wire_of(body);
    for (struct wire_field field; !run.guest_id && wire_next(&wire, &field);)
        run.guest_id = field.tag == PACKET_MACHINE_ID ? (uint32_t)field.value : 0;
    if (survey->guest_runs.count) {
        struct guest_run *last = vector_last(&survey->guest_runs);
        if (last->guest_id == run.guest_id && last->start + last->size == run.start) {
            last->size += run.size;
            return;
        }
    }
    vector_push(&survey->guest_runs, run);
}

/* All but the commonest case, which is a sound packet that holds only something else. */
static void look_closer(struct survey *survey, const char *start, struct str body, unsigned holds, bool damaged)
{
    int64_t place = survey_place(survey, start);
    /* No recorder compresses twice. */
    if (damaged || holds & HOLDS_PACKETS)
        problems_add(&survey->problems, PROBLEM_PACKET_DAMAGED, 1, place);
    if (damaged || holds & (HOLDS_BUNDLE | HOLDS_CONTEXT))
        note_packet(survey, body, damaged);
}

/* Surveys about RUN_BYTES. False if it meets a compressed packet that should be unpacked first. */
static bool survey_run(struct survey *survey, struct wire *rest)
{
    struct wire trace = *rest;
    bool has_others = false;
    struct str body;
    for (const char *start = trace.at; start - rest->at < RUN_BYTES && next_packet(&trace, &body); start = trace.at) {
        struct plain_packet plain;
        if (likely(plain_packet_read(body, &plain) && field_holds(&plain.payload, 0) == HOLDS_OTHER)) {
            has_others = true;
            continue;
        }
        unsigned holds = 0;
        struct wire wire = wire_of(body);
        for (struct wire_field field; wire_next(&wire, &field);)
            holds |= field_holds(&field, survey->guest_id);
        /* The importer reads all of such a packet, even a bundle or a descriptor. */
        if (unlikely(holds & HOLDS_OWN_TRACKS))
            holds &= ~(unsigned)(HOLDS_OWN_TRACKS | HOLDS_BUNDLE | HOLDS_CONTEXT);
        if (unlikely(holds > HOLDS_OTHER || !wire_is_done(&wire))) {
            if (holds & HOLDS_GUEST_ID) {
                note_guest_packet(survey, start, body);
                continue;
            }
            if (holds & HOLDS_PACKETS && !survey->is_unpacked)
                return false;
            look_closer(survey, start, body, holds, !wire_is_done(&wire));
        }
        has_others |= holds & HOLDS_OTHER;
    }
    vector_push(&survey->runs, {(size_t)(rest->at - survey->packets.data), (size_t)(trace.at - rest->at), has_others});
    *rest = trace;
    return true;
}

/* `packets` are whole. */
static bool survey_runs(struct survey *survey, struct str packets)
{
    survey->packets = packets;
    for (struct wire rest = wire_of(packets); !wire_is_done(&rest);) {
        if (!survey_run(survey, &rest))
            return false;
    }
    return true;
}

static void pad(byte_buffer *buffer)
{
    vector_reserve(buffer, INPUT_PADDING);
    memset(buffer->items + buffer->count, 0, INPUT_PADDING);
}

/* Appends the whole packets that this one holds, and returns true, if it is compressed. */
static bool unpack_packet(struct survey *survey, struct str body, int64_t place)
{
    struct wire_field field;
    if (!find_even_if_cut(body, PACKET_DEFLATED, &field) && !find_even_if_cut(body, PACKET_ZSTD, &field))
        return false;
    if (!survey->unpacker)
        survey->unpacker = unpacker_new();
    byte_buffer *into = &survey->unpacked;
    size_t start = into->count;
    enum unpack_result result = (field.tag == PACKET_ZSTD ? unpack_zstd : unpack_zlib)(
        survey->unpacker, wire_bytes(&field), into, MAX_PACKET_BYTES);
    expansion_add(survey->expansion, into->count - start);
    pad(into);

    struct wire trace = {into->items + start, into->items + (result == UNPACK_TOO_LARGE ? start : into->count)};
    for (struct str inner; next_packet(&trace, &inner);)
        continue;
    into->count = (size_t)(trace.at - into->items);
    if (result == UNPACK_TOO_LARGE)
        problems_add(&survey->problems, PROBLEM_PACKET_TOO_LARGE, 1, place);
    else if (!survey->broken && (result == UNPACK_DAMAGED || !wire_is_done(&trace)))
        problems_add(&survey->problems, PROBLEM_COMPRESSION_DAMAGED, 1, place);
    return true;
}

static void unpack_all(struct survey *survey, struct str packets)
{
    struct wire trace = wire_of(packets);
    struct str body;
    for (const char *start = trace.at; next_packet(&trace, &body); start = trace.at) {
        if (unpack_packet(survey, body, (int64_t)survey->offset + (start - packets.data)))
            continue;
        size_t size = (size_t)(trace.at - start);
        vector_reserve(&survey->unpacked, size);
        memcpy(survey->unpacked.items + survey->unpacked.count, start, size);
        survey->unpacked.count += size;
    }
}

static void forget_findings(struct survey *survey, struct str packets)
{
    survey->packets = packets;
    survey->is_unpacked = false;
    survey->noted.count = survey->runs.count = survey->guest_runs.count = survey->unpacked.count = 0;
    survey->problems = (struct problems){0};
}

void survey_packets(struct survey *survey)
{
    struct str given = {survey->bytes.items, survey->bytes.count};
    forget_findings(survey, given);
    if (survey->broken) {
        struct wire_field packet;
        if (!wire_cut_field(&(struct wire){given.data, given.data + given.size}, &packet))
            return;
        if (!unpack_packet(survey, wire_bytes(&packet), (int64_t)survey->offset)) {
            note_packet(survey, wire_bytes(&packet), true);
            return;
        }
    } else {
        if (survey_runs(survey, given))
            return;
        forget_findings(survey, given);
        unpack_all(survey, given);
    }
    pad(&survey->unpacked);
    survey->is_unpacked = true;
    survey_runs(survey, (struct str){survey->unpacked.items, survey->unpacked.count});
}

void survey_free(struct survey *survey)
{
    vector_free(&survey->bytes);
    vector_free(&survey->noted);
    vector_free(&survey->runs);
    vector_free(&survey->guest_runs);
    vector_free(&survey->unpacked);
    unpacker_free(survey->unpacker);
}
