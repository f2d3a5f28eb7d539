/* Fills `frame` and `frame_job` from the other tables. docs/frames.md defines each source. */
#pragma once

#include "store/store.h"

/* The values of frame.source. */
#define FRAME_SOURCE_MARKER "marker"
#define FRAME_SOURCE_TIMELINE "frame timeline"
#define FRAME_SOURCE_CHOREOGRAPHER "choreographer"
#define FRAME_SOURCE_STEP "profiler step"
#define FRAME_SOURCE_PRESENT "present"
#define FRAME_SOURCE_GPUVIS "gpuvis"
#define FRAME_SOURCE_SLICE "frame slice"
#define FRAME_SOURCE_KGSL "kgsl"
#define FRAME_SOURCE_FLIP "page flip"

/* Both tables are then filled when either is first read. */
void frames_derive_later(struct store *store);

/* Whether store->frame_marker gave any frame. */
bool frames_have_marker(struct store *store);
