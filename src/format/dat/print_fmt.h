/* What an event's "print fmt", a printf format and its arguments in C, tells about its fields. */
#pragma once

#include "base/str.h"

/* One conversion of the kernel's printf, such as "%-8llx" or "%pS". */
struct conversion {
    struct str before; /* the plain text before it */
    struct str flags;
    int width, precision; /* or one of the two below */
    char length;          /* 0, 'H' for "hh", 'h', 'l' for all that are as wide as a long, or 'L' for 64 bits */
    char letter;          /* 0 at the end of the format */
    char pointer_kind;    /* the letter after 'p', or 0 */
};

enum { CONVERSION_UNSET = -1, CONVERSION_FROM_ARGUMENT = -2, CONVERSION_MAX_WIDTH = 256 };

struct conversion conversion_take(struct str *format);

static inline bool conversion_is_symbol(struct conversion conversion)
{
    return conversion.pointer_kind && strchr("sSfFB", conversion.pointer_kind);
}

/* Calls `found` for each conversion whose argument is just a field, with or without a cast. */
void print_fmt_each_field(struct str print_fmt, void (*found)(void *context, struct str field, struct conversion),
                          void *context);

/* Bits of enum task_state, by the low and the high byte of this kernel's number. */
struct state_table {
    uint16_t by_byte[2][256];
};

/* Fills a zeroed table from sched_switch's print fmt. Fails if that has no list of letters with known values. */
bool print_fmt_task_states(struct str print_fmt, struct state_table *table);
