/* What the files that read track events share. */
#pragma once

#include "import/perfetto/described_tracks.h"
#include "import/perfetto/track_event_tags.h"
#include "import/perfetto/track_groups.h"
#include "model/flows.h"

/* What track events keep of a packet sequence. */
struct event_sequence {
    /* From its TrackEventDefaults. */
    const char *defaults_seen;
    struct str defaults;
    uint64_t default_uuid;

    uint64_t last_uuid;
    uint32_t last_track; /* its index among the described tracks, plus 1 */

    /* From its latest ThreadDescriptor. `utid` holds while `reuses` is that of the described tasks. */
    bool has_thread, has_utid;
    int64_t pid, tid;
    uint32_t utid, reuses;

    /* What legacy deltas count from, within this generation. */
    generation_id reference_generation;
    int64_t ts, thread_ts, instructions;

    /* The latest of its INTERNED_SEQUENCE_THREADS. */
    generation_id noted_generation;
    uint32_t noted_utid, noted_count;
};

struct track_events {
    struct machine *machine;
    struct message_types *types;
    struct described_tracks tracks;
    struct track_groups groups;
    VECTOR(struct event_sequence) sequences;
    struct string_cache strings;
    byte_buffer text;

    VECTOR(struct running_total) totals; /* of incremental counters, by sequence and track */
    struct map total_by_track;
    VECTOR(struct state_change) states;
    VECTOR(uint32_t) current_states; /* by track, plus 1 */
    struct map async_names;
};

/* Each is 0 if absent. */
struct legacy_event {
    uint64_t phase, name_iid, id, bind_id, flow_direction, instant_scope;
    int64_t duration_us, thread_duration_us, instruction_delta;
    uint32_t id_tag; /* which kind of id it has */
    uint32_t pid, tid;
    struct str id_scope;
    bool has_pid, has_tid, has_bind_id, binds_to_enclosing;
};

/* One event, on its way to the tables. */
struct track_event {
    const struct trace_packet *packet;
    struct event_sequence *sequence;
    const struct legacy_event *legacy; /* or NULL */
    struct slice_mark mark;
    struct thread_clocks clocks;
    uint32_t described;  /* an index among the described tracks; NO_ID if it goes on its thread's own track */
    uint32_t utid, upid; /* of its track, or NO_ID */
    bool has_args, has_flows, has_old_flows;
    bool leaves_thread; /* its phase puts it on another track than that of `utid` */

    /* If mark.track is a group's. */
    bool is_shared;
    uint64_t member;
};

/* track_events.c. Sets the mark's track from the event's own. False, and counted, if that holds no slices. */
bool event_choose_track(struct track_events *self, struct track_event *event);

/* Adds the mark, with its arguments and flows. `dur` is a length, or one of these. */
enum { SLICE_BEGINS = -1, SLICE_ENDS = -2 };
void event_add_slice(struct track_events *self, struct track_event *event, int64_t dur);

/* legacy_events.c */
void legacy_event_read(struct str bytes, struct legacy_event *legacy);
void legacy_event_add(struct track_events *self, struct track_event *event);
void legacy_event_add_flow(struct track_events *self, const struct track_event *event, slice_handle slice);

/* Takes a ThreadDescriptor as that of the sequence's writer. */
void sequence_set_thread(struct event_sequence *sequence, const struct trace_packet *packet,
                         struct task_descriptor thread);

/* NO_ID if the sequence has no thread. */
uint32_t sequence_utid(struct track_events *self, struct event_sequence *sequence, int64_t ts);

/* For an event without a track: the thread that it or its sequence names. False, and counted, if that is absurd. */
bool legacy_event_find_thread(struct track_events *self, struct track_event *event);

/* Applies the times that stand in the event itself. False, and counted, if they are of no use. */
bool legacy_event_read_times(struct track_event *event, bool *has_ts);
void legacy_event_add_thread_counters(struct track_events *self, const struct track_event *event);

/* event_counters.c */
void event_add_value(struct track_events *self, struct track_event *event, double value);
void event_add_extra_values(struct track_events *self, struct track_event *event);
void event_add_state(struct track_events *self, struct track_event *event);
void event_states_finish(struct track_events *self);

/* event_args.c. A reference's detail is the id of an INTERNED_SEQUENCE_THREADS, or 0. */
void read_track_event_args(const struct stored_packet *packet, struct arg_visitor visitor);

/* Adds what is known of the typed arguments, where the trace has not described them. */
void event_args_add_types(struct message_types *types, struct store *store);

static inline int64_t ns_from_us(int64_t us)
{
    return min_i64(max_i64(us, -INT64_MAX / 1000), INT64_MAX / 1000) * 1000;
}
