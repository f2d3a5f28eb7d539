/* Splits an event's text into "name=value" or "name:value" pairs, without knowing the event. */
#pragma once

#include "event/event_type.h"

struct pair {
    struct str key, value;
    bool is_decimal; /* even if the event prints this field in hexadecimal */
};

struct pairs {
    struct str lead; /* what stands before the first pair; all of the text if there is none */
    struct str rest;
    char sign;
    const struct event_type *type;
};

/* `type` may be NULL. It helps to tell where a thread's name ends. */
struct pairs pairs_of(struct str text, const struct event_type *type);

bool pairs_next(struct pairs *pairs, struct pair *pair);
