/* The counter values and states in track events. */
#include "format/proto/repeated.h"
#include "import/perfetto/track_events.h"

struct running_total {
    double value;
    generation_id generation;
};

struct state_change {
    int64_t ts, dur, arg_set;
    uint32_t track, order;
    string_id value, category;
};

/* NULL, and counted, if the track is of another kind. */
static struct described_track *track_of_kind(struct track_events *self, const struct track_event *event, uint32_t at,
                                             enum track_kind kind)
{
    struct described_track *track = at == NO_ID ? NULL : &self->tracks.all.items[at];
    if (unlikely(!track || track->kind != kind)) {
        packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
        return NULL;
    }
    if (unlikely(track->track == NO_ID))
        described_tracks_add_row(&self->tracks, track, event->mark.name, event->packet);
    return track;
}

/* Each sequence adds up an incremental counter by itself, from 0 when it clears its state. */
static double absolute_value(struct track_events *self, const struct packet_sequence *sequence,
                             const struct described_track *track, double value)
{
    value *= track->multiplier;
    if (!track->is_incremental)
        return value;
    uint32_t at = map_get(&self->total_by_track, sequence->index, track->track);
    if (unlikely(at == MAP_MISSING)) {
        at = (uint32_t)self->totals.count;
        map_put(&self->total_by_track, sequence->index, track->track, at);
    }
    struct running_total *total = vector_at(&self->totals, at);
    if (total->generation != sequence->generation)
        *total = (struct running_total){0, sequence->generation};
    return total->value += value;
}

void event_add_value(struct track_events *self, struct track_event *event, double value)
{
    const struct described_track *track = track_of_kind(self, event, event->described, KIND_COUNTER);
    if (!track)
        return;
    struct table *counter = &self->machine->store->tables[TABLE_COUNTER];
    tracks_add_value(self->machine->tracks, track->track, event->mark.ts,
                     absolute_value(self, event->packet->sequence, track, value));
    if (event->has_args)
        table_set(counter, COUNTER_ARG_SET_ID, counter->row_count - 1, packet_arg_set(event->packet, 0));
}

static void add_extra_value(struct track_events *self, struct track_event *event, uint64_t uuid, double value)
{
    const struct described_track *track =
        track_of_kind(self, event, described_tracks_meet(&self->tracks, uuid, event->packet), KIND_COUNTER);
    if (!track)
        return;
    value = absolute_value(self, event->packet->sequence, track, value);
    tracks_add_value(self->machine->tracks, track->track, event->mark.ts, value);
    if (track->thread_clock && value >= 0 && value <= (double)TS_MAX)
        *(track->thread_clock == BUILTIN_THREAD_TIME ? &event->clocks.ts : &event->clocks.instructions) =
            (int64_t)value;
}

static void add_extra_values(struct track_events *self, struct track_event *event, bool are_real)
{
    struct str payload = event->packet->payload;
    struct repeated values = are_real ? repeated_of(payload, EVENT_EXTRA_REAL_VALUES, WIRE_FIXED64)
                                      : repeated_of(payload, EVENT_EXTRA_VALUES, WIRE_VARINT);
    uint64_t value, uuid;
    if (!repeated_next(&values, &value))
        return;
    struct repeated uuids = repeated_of(payload, are_real ? EVENT_EXTRA_REAL_TRACKS : EVENT_EXTRA_TRACKS, WIRE_VARINT);
    bool has_uuid = repeated_next(&uuids, &uuid);
    if (!has_uuid) {
        uuids = repeated_of(event->sequence->defaults, uuids.number, WIRE_VARINT);
        has_uuid = repeated_next(&uuids, &uuid);
    }
    for (; has_uuid; has_uuid = repeated_next(&uuids, &uuid)) {
        add_extra_value(self, event, uuid, are_real ? wire_real(value) : (double)(int64_t)value);
        if (!repeated_next(&values, &value))
            return;
    }
    packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
}

void event_add_extra_values(struct track_events *self, struct track_event *event)
{
    add_extra_values(self, event, false);
    add_extra_values(self, event, true);
}

void event_add_state(struct track_events *self, struct track_event *event)
{
    const struct described_track *track = track_of_kind(self, event, event->described, KIND_STATE);
    if (!track)
        return;
    vector_push(&self->states, {event->mark.ts, -1, event->has_args ? packet_arg_set(event->packet, 0) : CELL_NULL,
                                track->track, (uint32_t)self->states.count, event->mark.name, event->mark.category});
    slices_widen_bounds(self->machine->slices, event->mark.ts);
}

static int compare_changes(const void *left, const void *right)
{
    const struct state_change *a = left, *b = right;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->order, b->order);
}

/* A change to the same value changes nothing, and one to no value only ends the state. */
void event_states_finish(struct track_events *self)
{
    vector_sort(&self->states, compare_changes);
    vector_each(change, &self->states) {
        uint32_t *current = vector_at(&self->current_states, change->track);
        struct state_change *before = *current ? &self->states.items[*current - 1] : NULL;
        if (before && before->value == change->value) {
            change->value = STRING_NONE;
            continue;
        }
        if (before)
            before->dur = change->ts - before->ts;
        *current = (uint32_t)(change - self->states.items) + 1;
    }
    vector_each(change, &self->states) {
        if (change->value == STRING_NONE)
            continue;
        struct row row = table_append(&self->machine->store->tables[TABLE_TRACK_STATE]);
        row_set(row, TRACK_STATE_TS, change->ts);
        row_set(row, TRACK_STATE_DUR, change->dur);
        row_set(row, TRACK_STATE_TRACK_ID, change->track);
        row_set(row, TRACK_STATE_CATEGORY, change->category);
        row_set(row, TRACK_STATE_VALUE, change->value);
        row_set(row, TRACK_STATE_ARG_SET_ID, change->arg_set);
    }
}
