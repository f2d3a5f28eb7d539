/* Walks from a slice to its relatives, and along flows, in time that depends on what is found. */
#pragma once

#include "sql/column.h"

/* For each slice, the rows of some table that name it in one column. */
struct slice_links {
    uint32_t *starts, *rows;
};

typedef VECTOR(uint32_t) id_list;

/* Start with {store}. Links are made when first needed. */
struct slice_graph {
    struct store *store;
    struct slice_links children, flows_out, flows_in;
    VECTOR(uint8_t) marks;             /* by slice; only those in `visits` have any */
    VECTOR(struct slice_visit) visits; /* of the last walk along flows */
    id_list relatives;
};

/* Fills the empty list `found` with what it reaches from a slice that exists. May raise. */
typedef void slice_walk(struct slice_graph *graph, uint32_t slice, id_list *found);

/* These find slices, in the order of their ids. */
slice_walk slice_graph_ancestors, slice_graph_descendants;

/* These find flows, nearest first. */
slice_walk slice_graph_connected_flows, slice_graph_following_flows, slice_graph_preceding_flows;

void slice_graph_free(struct slice_graph *graph);
