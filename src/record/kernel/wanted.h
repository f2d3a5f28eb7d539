/* Which kernel events a recording takes unasked: those that the scheduling, task, power and GPU models declare. */
#pragma once

#include "base/vector.h"
#include "event/catalog.h"

/* All zeros is empty. */
struct wanted_events {
    struct event_catalog declared; /* by any model */
    VECTOR(const struct event_type *) by_default;
};

void wanted_events_find(struct wanted_events *wanted);
void wanted_events_free(struct wanted_events *wanted);
