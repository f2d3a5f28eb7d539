/*
 * Fenceline's extensions of TracePacket, which hold what an export needs and Perfetto's messages have no place for.
 * Perfetto skips them. Users keep these files: never change what a number means.
 */
#pragma once

#include "event/own_events.h"
#include "format/proto/wire.h"

/* Raised only when an older release would misread a file. New fields do not raise it. */
enum { EXPORT_VERSION = 1 };

/* Numbers, not tags, from the range that TracePacket leaves to extensions. */
enum { FIELD_OWN_FRAME = 1970, FIELD_OWN_TRACKS = 1971, FIELD_OWN_GPU = 1972 };

/* In FIELD_OWN_FRAME. Each machine's packets open with the first three; see exported_rows.h for the rows. */
enum {
    FRAME_VERSION = 1,
    FRAME_RELEASE,            /* of Fenceline */
    FRAME_STATES_BEFORE_4_14, /* how prev_state is numbered */
    FRAME_PROCESS,
    FRAME_THREAD,
    FRAME_FILE,
    FRAME_FACT,
    FRAME_STAT,
    FRAME_LOST_SPAN,
    FRAME_MACHINE_NAME,
    FRAME_IDENTITY,
    FRAME_GPU_CONTEXT,
};

/* In FRAME_IDENTITY: what knows the machine, and the clock of its times, again beside other files. */
enum { IDENTITY_HOST = 1, IDENTITY_RANK, IDENTITY_WORLD_SIZE, IDENTITY_RAW_ID, IDENTITY_CLOCK, IDENTITY_BASE_NS };

/* A switch to the idle thread with this priority ends a thread's run, and does not say who ran next. */
enum { PRIORITY_OF_NOBODY = -1 };

/* Perfetto reads 16 bits of prev_state. Where those cannot tell the state, 1 + its enum task_state lies above. */
enum { EXACT_STATE_SHIFT = 16 };

/* A waking outside compact sched has no field for the kernel's flags, so 1 + those lie above the 32 bits of its pid. */
enum { WAKER_FLAGS_SHIFT = 32 };
