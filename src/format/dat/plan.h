/* How to turn records of one format into events: a model's declaration, bound to this kernel's layout. */
#pragma once

#include "format/dat/layout.h"

/* The commonest kinds of field have lists of their own, which are run without a branch on the kind. */
struct dat_plan {
    string_id name;
    uint16_t type;
    uint16_t marker_type; /* of bprint and bputs, for those that are atrace markers */
    uint8_t field_count, integer_count, comm_count, other_count;
    uint32_t present;  /* of the integers and comms */
    uint32_t min_size; /* of a record that holds every fixed field below */

    struct plan_integer {
        uint64_t mask, sign_bit; /* the second is 0 for unsigned fields */
        uint32_t offset;
        uint8_t index, size;
    } integers[EVENT_MAX_FIELDS];

    /* Names in an array of 16 bytes. */
    struct plan_comm {
        uint32_t offset, index;
    } comms[EVENT_MAX_FIELDS];

    struct plan_other {
        const struct dat_field *field;
        enum field_kind kind;
        uint32_t index;
    } others[EVENT_MAX_FIELDS];

    bool has_states;
    struct state_table states;
    struct dat_layout layout;

    /* ftrace's own events whose format does not tell the whole story. */
    enum { SHAPE_PLAIN, SHAPE_BPRINT, SHAPE_BPUTS, SHAPE_KERNEL_STACK } shape;
};

/* Events move between systems. One in another system is taken if it has most of the declared fields. */
uint16_t dat_find_type(const struct event_catalog *catalog, struct str system, const struct dat_layout *layout);

/* NULL if this kernel lacks the field, or has it in a form that does not fit the declaration. */
const struct dat_field *dat_find_declared(const struct dat_layout *layout, const struct event_field *declared);

/* Fills a zeroed plan. */
void dat_plan_make(struct dat_plan *plan, const struct dat_container *dat, struct dat_format_file file);
void dat_plan_free(struct dat_plan *plan);
