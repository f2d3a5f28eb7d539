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

enum { RECENT_SEQUENCES = 256 };

/* All zeros is empty. */
struct sequences {
    VECTOR(struct packet_sequence) all;
    struct map by_id;
    struct packet_sequence *recent[RECENT_SEQUENCES]; /* by id, modulo their number */

    /* The times on an incremental clock count from the one before. */
    VECTOR(int64_t) delta_bases;
    struct map delta_base_by_clock;
    int64_t latest_ts;
};

/* For any packet; sequences_advance() does the usual ones itself. */
bool sequences_advance_any(struct sequences *sequences, const struct packet_head *head, struct trace_packet *packet);

/* Given a packet's body, place and position, sets its sequence and time. False if it needs state that is lost. */
static ALWAYS_INLINE bool sequences_advance(struct sequences *sequences, struct packet_head head,
                                            struct trace_packet *packet)
{
    struct packet_sequence *sequence = sequences->recent[head.sequence_id % RECENT_SEQUENCES];
    if (likely(sequence && sequence->id == head.sequence_id && sequence->plain_clock == head.clock &&
               (head.flags & ~(unsigned)HEAD_NEEDS_STATE) == HEAD_HAS_TS &&
               (uint64_t)head.ticks - (uint64_t)sequence->plain_first_ticks < sequence->plain_tick_count &&
               packet->field && (sequence->is_valid || !(head.flags & HEAD_NEEDS_STATE)))) {
        packet->sequence = sequence;
        packet->clock = head.clock ? head.clock : sequence->default_clock;
        packet->ts = head.ticks + sequence->plain_offset;
        packet->has_ts = true;
        packet->ts_is_lost = false;
        sequences->latest_ts = max_i64(sequences->latest_ts, packet->ts);
        return true;
    }
    return sequences_advance_any(sequences, &head, packet);
}

void sequences_free(struct sequences *sequences);
