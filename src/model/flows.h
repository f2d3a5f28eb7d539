/* Arrows between slices, from points that name their flow and come in any order. */
#pragma once

#include "model/slices.h"

enum flow_phase {
    FLOW_BEGIN,  /* starts the flow afresh */
    FLOW_STEP,   /* an arrow from the flow's last point, if it has one; the flow goes on from here */
    FLOW_END,    /* the same, and the flow is over */
    FLOW_BRANCH, /* the same, and the flow stays at its last point, from which more arrows may leave */
    FLOW_RELAY,  /* like FLOW_STEP, but it cannot start the flow */
};

struct flow_point {
    int64_t ts;
    uint64_t id;    /* as the trace gives it */
    uint64_t scope; /* whatever else tells flows apart, such as a name and the file */
    enum flow_phase phase;
    slice_handle slice;
    int64_t arg_set; /* for the arrow that ends here; 0 for none */
};

void flows_add(struct store *store, const struct flow_point *point);

/* An arrow between two known slices. */
void flows_link(struct store *store, int64_t ts, slice_handle from, slice_handle to);

/* Before slices_finish(). */
void flows_prepare(struct slices *slices);

/* After it. Fills `flow`. */
void flows_finish(struct store *store, struct problems *problems);
