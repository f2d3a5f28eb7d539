/* A declared event's patterns, compiled, and matching them against its text. event/event_type.h has the language. */
#pragma once

#include "base/memory.h"
#include "format/text/value.h"

enum { MATCH_MAX_VALUES = 2 * EVENT_MAX_FIELDS };

struct binding {
    const struct event_type *type;
    struct pattern *patterns;
    size_t pattern_count;
    struct slot slots[EVENT_MAX_FIELDS]; /* for the "name=value" form */
    int message_field;                   /* of a print event, or -1 */
};

struct match {
    size_t count;
    struct str rest; /* what follows the pattern's end */
    bool as_pairs;   /* no pattern matched, and the values were picked from among the text's pairs */
    struct value values[MATCH_MAX_VALUES];
};

void binding_init(struct binding *binding, const struct event_type *type, struct arena *arena);

/* `text` runs to the end of its line. */
bool binding_match(const struct binding *binding, struct str text, struct match *match);
