/*
 * Gathers kernel events into Perfetto's bundles, one CPU in each. Events at one time load in the order of their
 * bundles in the file, and in a bundle as compact switches, compact wakings, and then the rest. The scheduler's
 * events are placed so that this is the order in which they were added.
 */
#pragma once

#include "export/perfetto/parts.h"

struct compact_event {
    int64_t ts;
    uint32_t utid; /* who gets the CPU, or is woken */
    int32_t priority;
    int64_t state_or_cpu; /* prev_state, or target_cpu */
    int32_t flags;        /* of a waking; -1 if unknown */
};

enum bundle_section { SECTION_SWITCHES, SECTION_WAKINGS, SECTION_PLAIN };

struct bundle_draft {
    uint32_t ucpu;
    bool follows_loss;
    VECTOR(struct compact_event) compact[SECTION_PLAIN];
    struct proto_writer plain;
    int64_t last_ts; /* of the scheduler's last event in it, and that event's section */
    enum bundle_section last_section;
};

/* Start with bundles_init() on all zeros. */
struct bundles {
    struct perfetto_export *export;
    VECTOR(struct bundle_draft) drafts; /* the first `used` are open, and will be written in this order */
    uint32_t used;
    struct bundled_cpu {
        uint32_t draft; /* 1 + its latest open one, or 0 */
        bool has_lost;
    } * cpus;
    int64_t last_ts; /* of the scheduler's last event, and 1 + its draft */
    uint32_t last_draft;
    size_t weight;

    struct comm_slot {
        uint32_t bundle, index;
    } * comms; /* by utid: where its name is in the bundle being written */
    uint32_t bundles_written;

    struct proto_writer *writer; /* of the plain event that has begun */
    size_t event, payload;
};

void bundles_init(struct bundles *bundles, struct perfetto_export *export);
void bundles_flush(struct bundles *bundles);
void bundles_free(struct bundles *bundles);

/* Says that the CPU's record is broken before its next event. */
static inline void bundles_mark_loss(struct bundles *bundles, uint32_t ucpu)
{
    bundles->cpus[ucpu] = (struct bundled_cpu){.has_lost = true};
}

/* Each CPU's events must be added in the order of time. */
void bundles_add_compact(struct bundles *bundles, uint32_t ucpu, enum bundle_section section,
                         struct compact_event event);

/*
 * Starts an FtraceEvent, and in it the message with this number. Put its fields in the writer that is returned.
 * Without `keeps_order` it may change places with other events at its time.
 */
struct proto_writer *bundles_begin_event(struct bundles *bundles, uint32_t ucpu, int64_t ts, uint64_t pid,
                                         uint32_t number, bool keeps_order);
void bundles_end_event(struct bundles *bundles);

/* Whether a compact event could be added now without starting another bundle on account of its CPU's last event. */
static inline bool bundles_fit_compact(const struct bundles *bundles, uint32_t ucpu, enum bundle_section section,
                                       int64_t ts)
{
    uint32_t at = bundles->cpus[ucpu].draft;
    return !at || bundles->drafts.items[at - 1].last_ts < ts || bundles->drafts.items[at - 1].last_section <= section;
}
