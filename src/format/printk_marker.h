/* Drivers write atrace's markers with trace_printk() too. Models get those as they get a write to trace_marker. */
#pragma once

#include "event/catalog.h"

/* Kernel code prints all sorts, so this asks for a phase and the start of a pid. A slice's end needs no pid. */
static inline bool printk_is_marker(struct str message)
{
    if (message.size <= 2)
        return str_equal(message, STR("E")) || str_equal(message, STR("E|"));
    return message.data[1] == '|' && message.data[0] >= 'A' && message.data[0] <= 'Z' && message.data[2] >= '0' &&
           message.data[2] <= '9';
}

/* The number of the type that models declare for trace_marker, or EVENT_UNDECLARED. */
static inline uint16_t printk_marker_type(const struct event_catalog *catalog)
{
    for (uint16_t number = EVENT_FIRST_DECLARED; number < catalog->count; number++) {
        if (strcmp(catalog->types[number]->name, "print") == 0)
            return number;
    }
    return EVENT_UNDECLARED;
}
