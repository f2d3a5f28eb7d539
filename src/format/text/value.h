/* The values in an event's text: where one ends, and what it means. */
#pragma once

#include "event/event_type.h"
#include "event/task_state.h"
#include "format/text/scan.h"

enum syntax {
    SYNTAX_INTEGER,
    SYNTAX_STRING, /* the only one that does not show its own end */
    SYNTAX_HEX,
    SYNTAX_POINTER,
    SYNTAX_STATE,
    SYNTAX_PLUGIN_STATE,
};

/* A place for a value. */
struct slot {
    enum syntax syntax;
    enum field_kind kind; /* FIELD_UNUSED if it is no field */
    int field;            /* or -1 */
    const struct field_word *words;
    struct str key; /* empty if it is not even an argument */
};

struct value {
    const struct slot *slot;
    struct str text;
    uint64_t number; /* where the syntax is that of one */
};

/* What the head of the file showed about sched_switch's prev_state. */
struct state_dialect {
    bool from_4_14;       /* the kernel is Linux 4.14 or later */
    bool plugin_is_fixed; /* trace-cmd's plugin uses that kernel's letters */
};

const char *value_scan_rare(enum syntax syntax, const char *at, uint64_t *number);

/* Returns the end of the value at `at`, or NULL if there is none. Not for strings. */
static ALWAYS_INLINE const char *value_scan(enum syntax syntax, const char *at, uint64_t *number)
{
    if (likely(syntax == SYNTAX_INTEGER))
        return scan_integer(at, number);
    if (syntax < SYNTAX_STATE)
        return value_scan_rare(syntax, at, number);
    const char *end = at;
    while (is_name_byte(*end) || *end == '|' || *end == '+')
        end++;
    return end > at ? end : NULL;
}

/* The kernel prints "(____ptrval____)" until it can hash pointers. */
static inline bool value_is_hidden_pointer(const struct value *value)
{
    return ends_with(value->text, STR("ptrval____)")) || ends_with(value->text, STR("ptrval)"));
}

int64_t value_of_words(const struct value *value);
unsigned value_task_state(const struct value *value, struct state_dialect dialect);

/* The function's name without offset or module; empty if the text is only an address. */
struct str value_symbol(struct str text);

enum { ARRAY_MAX_BYTES = 256 };

/* `trace-cmd report -R` prints a string that holds odd bytes as "ARRAY[61, 00]". Other text is returned as it is. */
struct str value_string(struct str text, char buffer[ARRAY_MAX_BYTES]);
