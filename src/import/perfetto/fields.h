/* A small message read all at once, for data sources that want most of its fields. */
#pragma once

#include "format/proto/plain_packet.h"
#include "format/proto/repeated.h"
#include "import/perfetto/data_source.h"

enum { FIELD_LIMIT = 32 };

/* The last value of each field below FIELD_LIMIT. A field of the wrong type is absent. */
struct fields {
    uint32_t numbers, texts; /* a bit for each that is there */
    uint64_t values[FIELD_LIMIT];
    const char *data[FIELD_LIMIT];
};

/* False if the message is damaged; the fields before the damage are still read. */
static inline bool fields_read(struct fields *fields, struct str message)
{
    uint32_t numbers = 0, texts = 0;
    struct wire wire = wire_of(message);
    for (struct wire_field field; wire_next(&wire, &field);) {
        uint32_t number = wire_number(&field);
        if (number >= FIELD_LIMIT)
            continue;
        uint32_t bit = UINT32_C(1) << number;
        numbers = wire_type(&field) == WIRE_BYTES ? numbers & ~bit : numbers | bit;
        texts = wire_type(&field) == WIRE_BYTES ? texts | bit : texts & ~bit;
        fields->values[number] = field.value;
        fields->data[number] = field.data;
    }
    fields->numbers = numbers;
    fields->texts = texts;
    return wire_is_done(&wire);
}

/* The same, and damage is counted. */
static inline bool fields_read_checked(struct fields *fields, struct str message, const struct trace_packet *packet)
{
    bool whole = fields_read(fields, message);
    if (unlikely(!whole))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
    return whole;
}

/* A data source's prepare(), for fields_read_prepared(). A text is kept as its offset, above its size. */
static inline void fields_prepare(uint32_t number, struct str payload, prepared_words *prepared)
{
    (void)number;
    struct fields fields;
    bool whole = fields_read(&fields, payload);
    vector_reserve(prepared, FIELD_LIMIT + 2);
    uint64_t *word = prepared->items + prepared->count;
    *word++ = whole;
    *word++ = (uint64_t)fields.texts << 32 | fields.numbers;
    for (uint32_t left = fields.numbers; left; left &= left - 1)
        *word++ = fields.values[__builtin_ctz(left)];
    for (uint32_t left = fields.texts; left; left &= left - 1)
        *word++ =
            (uint64_t)(fields.data[__builtin_ctz(left)] - payload.data) << 32 | fields.values[__builtin_ctz(left)];
    prepared->count = (size_t)(word - prepared->items);
}

/* fields_read_checked() of the payload, without touching its bytes, which another core has. */
static inline bool fields_read_prepared(struct fields *fields, const struct trace_packet *packet)
{
    const uint64_t *word = packet->prepared;
    bool whole = *word++;
    fields->numbers = (uint32_t)*word;
    fields->texts = (uint32_t)(*word++ >> 32);
    for (uint32_t left = fields->numbers; left; left &= left - 1)
        fields->values[__builtin_ctz(left)] = *word++;
    for (uint32_t left = fields->texts; left; left &= left - 1, word++) {
        fields->values[__builtin_ctz(left)] = (uint32_t)*word;
        fields->data[__builtin_ctz(left)] = packet->payload.data + (*word >> 32);
    }
    if (unlikely(!whole))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
    return whole;
}

/* Damage is counted. */
static inline bool payload_is_whole(const struct trace_packet *packet)
{
    struct fields fields;
    return fields_read_checked(&fields, packet->payload, packet);
}

static inline bool has_int(const struct fields *fields, unsigned number)
{
    return fields->numbers >> number & 1;
}

static inline bool has_bytes(const struct fields *fields, unsigned number)
{
    return fields->texts >> number & 1;
}

static inline uint64_t int_of(const struct fields *fields, unsigned number)
{
    return has_int(fields, number) ? fields->values[number] : 0;
}

static inline int64_t int_or_null(const struct fields *fields, unsigned number)
{
    return has_int(fields, number) ? (int64_t)fields->values[number] : CELL_NULL;
}

static inline double float_of(const struct fields *fields, unsigned number)
{
    uint32_t bits = (uint32_t)int_of(fields, number);
    float real;
    memcpy(&real, &bits, sizeof(real));
    return real;
}

static inline struct str bytes_of(const struct fields *fields, unsigned number)
{
    return has_bytes(fields, number) ? (struct str){fields->data[number], fields->values[number]} : STR("");
}

/* STRING_NONE if the field is absent. */
static inline string_id text_of(const struct fields *fields, unsigned number, const struct import *import)
{
    return has_bytes(fields, number) ? string_pool_intern(import->file->strings, bytes_of(fields, number))
                                     : STRING_NONE;
}

/* The name of an enum's value, from a table that may have holes. */
#define NAME_IN(names, value, fallback) ((value) < COUNT_OF(names) && (names)[value] ? (names)[value] : (fallback))

/* For repeated_next() if the field holds integers, and for the two below if it holds bytes. */
static inline struct repeated repeated_in(struct str message, uint32_t number)
{
    return repeated_of(message, number, WIRE_VARINT);
}

static inline bool next_bytes(struct repeated *values, struct str *bytes)
{
    for (struct wire_field field; wire_next(&values->message, &field);) {
        if (field.tag == WIRE_LEN(values->number)) {
            *bytes = wire_bytes(&field);
            return true;
        }
    }
    return false;
}

static inline bool next_message(struct repeated *values, struct fields *fields)
{
    struct str message;
    if (!next_bytes(values, &message))
        return false;
    fields_read(fields, message);
    return true;
}

/* The process that wrote the packet, as the tracing service saw it, or 0. */
static inline int32_t packet_writer_pid(const struct trace_packet *packet)
{
    return (int32_t)wire_get_int(packet->body, PACKET_TRUSTED_PID);
}

/* NO_ID for a pid of 0, which is how packets say that they know none. */
static inline uint32_t packet_process(const struct trace_packet *packet, int32_t pid)
{
    return pid > 0 ? threads_process_at(packet->import->machine->threads, pid, packet->ts) : NO_ID;
}
