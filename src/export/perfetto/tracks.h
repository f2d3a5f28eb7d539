/* Writes every track, slice, counter value, flow and state, and lets the GPU's part add to the slices. */
#pragma once

#include "export/perfetto/parts.h"

/* A slice's event, while it is being written. */
struct slice_event;

/* What these add is for Perfetto's UI alone: it comes back as no argument and no flow. */
void slice_event_note(struct slice_event *event, const struct arg *arg);

/* Perfetto draws an arrow between two events that have one flow id, from the earlier to the later. */
void slice_event_add_flow(struct slice_event *event, uint64_t flow_id);

/* The rows of `flow` have ids below this. */
#define FIRST_FREE_FLOW_ID (UINT64_C(1) << 33)

struct slice_additions {
    /* Called for each slice that is written, by rising id. It must write no packet. */
    void (*add)(void *context, uint32_t slice, struct slice_event *event);
    void *context;
};

/* Loading finds each GPU by its `gpu` number, so describe the GPUs first. */
void perfetto_write_tracks(struct perfetto_export *export, const struct slice_additions *additions);
