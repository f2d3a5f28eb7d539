/* Turns the kernel's records into Perfetto's FtraceEvent: its own message where that holds all that a model reads. */
#pragma once

#include "format/dat/symbols.h"
#include "record/kernel/choice.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* The fields of a switch and of a waking, in the order of compact sched's columns. */
enum { SCHED_FIELD_PID, SCHED_FIELD_PRIO, SCHED_FIELD_STATE_OR_CPU, SCHED_FIELD_COMM, SCHED_FIELD_COUNT };

struct event_encoding {
    const struct chosen_event *event;
    uint16_t number;   /* in FtraceEvent */
    uint32_t min_size; /* of a record that holds every fixed field */
    VECTOR(struct numbered_field) fields;
    enum { ROLE_NONE, ROLE_SWITCH, ROLE_WAKING, ROLE_NEW_TASK } role;
    const struct dat_field *role_fields[SCHED_FIELD_COUNT]; /* a new task has only the pid */
};

/* All zeros is empty. */
struct event_encoder {
    VECTOR(struct event_encoding) by_id;
    struct dat_symbols functions, constants;
    struct map symbol_ids;           /* by the place of the name */
    struct proto_writer new_symbols; /* fields of InternedData, which the caller writes and clears */
};

void encoder_init(struct event_encoder *encoder, const struct event_choice *choice);

/* Reads the running kernel's functions and constant strings, if some field needs them. Call it before encoding. */
void encoder_load_symbols(struct event_encoder *encoder, const struct tracing *tracing);
void encoder_free(struct event_encoder *encoder);

/* `record` is padded, as for the functions below. NULL if it is of no chosen event, or too short for it. */
static inline const struct event_encoding *encoder_find(const struct event_encoder *encoder, struct str record)
{
    uint64_t id = dat_number(record.data, 2, HOST_IS_BIG_ENDIAN);
    const struct event_encoding *encoding = id < encoder->by_id.count ? &encoder->by_id.items[id] : NULL;
    return encoding && encoding->event && record.size >= encoding->min_size ? encoding : NULL;
}

static inline int32_t record_tid(struct str record)
{
    return (int32_t)dat_number(record.data + RECORD_TID, 4, HOST_IS_BIG_ENDIAN);
}

static inline int64_t record_integer(const struct dat_field *field, const char *from)
{
    uint64_t number = dat_number(from, field->item_size, HOST_IS_BIG_ENDIAN);
    return field->is_signed && !field->is_pointer ? dat_extend_sign(number, field->item_size) : (int64_t)number;
}

/* Adds one of a bundle's events. */
void encoder_put_event(struct event_encoder *encoder, const struct event_encoding *encoding, uint64_t ts,
                       struct str record, struct proto_writer *writer);
