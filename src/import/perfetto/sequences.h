/* The state of Perfetto's packet sequences, as one thread walks the file: interning, defaults and clocks. */
#pragma once

#include "import/perfetto/data_source.h"

enum {
    HEAD_HAS_TS = 1,
    HEAD_NEEDS_STATE = 2,
    HEAD_CHANGES_STATE = 4, /* it clears or loses state, or has defaults, interned data or a clock snapshot */
};

/* What a worker finds around a packet's payload. */
struct packet_head {
    int64_t ticks;
    uint32_t sequence_id, clock;
    unsigned flags;
};

/* All zeros is empty. */
struct sequences {
    VECTOR(struct packet_sequence) all;
    struct map by_id;
    struct packet_sequence *last;

    /* The times on an incremental clock count from the one before. */
    VECTOR(int64_t) delta_bases;
    struct map delta_base_by_clock;
    int64_t latest_ts;
};

/* Given a packet's body, place and position, sets its sequence and time. False if it needs state that is lost. */
bool sequences_advance(struct sequences *sequences, const struct packet_head *head, struct trace_packet *packet);

void sequences_free(struct sequences *sequences);
