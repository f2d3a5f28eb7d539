/*
 * How a model declares a kernel event, once, for every format. Each reader binds the declarations when it opens a
 * file, and then fills a struct kernel_event with the declared fields, in order.
 */
#pragma once

#include "base/str.h"

enum field_kind {
    FIELD_INT,        /* In text decimal, with or without a sign, or hexadecimal after "0x". */
    FIELD_POINTER,    /* In text hexadecimal, with or without "0x". "(____ptrval____)" leaves the field absent. */
    FIELD_NAME,       /* A string with few distinct values, as a string_id. */
    FIELD_TEXT,       /* Any other string, copied into the event, without a final newline. */
    FIELD_SYMBOL,     /* A kernel address, as the string_id of its function; absent if the trace lacks the name. */
    FIELD_TASK_STATE, /* Bits of enum task_state, however this kernel numbers or spells them. */
    FIELD_UNUSED,     /* No model reads it. It is declared so that it has its name among the arguments. */
};

/* A word that text prints for a number, or for a bit in a list such as "A|B". A NULL name ends a list of these. */
struct field_word {
    const char *name;
    int64_t value;
};

struct event_field {
    const char *name; /* as in the event's `format` file */
    enum field_kind kind;
    uint8_t proto_number;           /* in Perfetto's message for the event; 0 if it has none */
    const struct field_word *words; /* for FIELD_INT. Words that are not listed count as 0 */
    const char *other_name;         /* in other kernel versions */
};

enum { EVENT_MAX_FIELDS = 24 };

/*
 * A pattern is the event's text, with "{field}" for each value, or "{field:x}" for an integer in hexadecimal without
 * "0x". A name that is no field's is only an argument, and "{_}" is not even that. A space stands for one or more. A
 * number ends with its digits, and what follows a pattern's end is ignored, since kernels add fields there. A string
 * ends where the rest of the pattern matches, or else with the line. Patterns are tried in order; after them comes
 * the "name=value" form of `trace-cmd report -R`, so an event that prints just that needs no pattern. That form
 * must hold all the fields that some one pattern gives, or any field if there is no pattern.
 *
 * "{field:plugin}" is a task state as trace-cmd's sched_switch plugin spells it, with "SDTtZXxW" for the bits whatever
 * the kernel means by them. Text does not print a "print" event's fields, so that needs no pattern: "buf" is filled.
 */
struct event_type {
    const char *system, *name;
    uint16_t proto_number; /* in Perfetto's FtraceEvent; 0 if it has none */
    const struct event_field *fields;
    size_t field_count;
    const char *const *patterns; /* NULL, or a list that ends with NULL */
};

#define EVENT_FIELDS(array) .fields = (array), .field_count = COUNT_OF(array)
#define EVENT_PATTERNS(...) .patterns = ((const char *const[]){__VA_ARGS__, NULL})

/* The index of the field with this name or other name, or -1. */
int event_type_find_field(const struct event_type *type, struct str name);
