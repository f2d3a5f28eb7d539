/*
 * Slices, flows and states as track events. A slice's end is written right after its beginning: Perfetto sorts by
 * time and keeps ties in the file's order, which puts an end before the next slice that begins just then.
 */
#include "base/sort.h"
#include "export/perfetto/track_writer.h"

#define NO_END INT64_MAX
#define NO_PARENT UINT32_MAX

/* How many lanes a slice tries before it gets a new one, so that heaps of overlapping slices take linear time. */
enum { MAX_LANE_TRIES = 16, FLOWS_PER_PACKET = 256 };

/* Perfetto gives an end to the innermost open slice, so slices that overlap without nesting need tracks of their own.
 */
struct lane {
    uint64_t uuid;
    VECTOR(int64_t) ends; /* of the slices open on it */
};

struct track_lanes {
    VECTOR(struct lane) lanes;
    size_t next_try;
    VECTOR(uint32_t) unfinished;
};

/* A slice's place once the cut has taken some of its ancestors. */
struct cut_place {
    uint32_t parent, dropped_above;
};

enum { IS_KEPT = 1, IS_ABANDONED = 2 };

struct slice_writer {
    const struct table *table, *flows;
    uint8_t *flags;           /* by slice */
    struct cut_place *places; /* by slice; NULL if nothing is cut */
    struct track_lanes *tracks;
    uint32_t track_count;

    /* Each flow's earlier and later slice, and those ends in the order of the slices. */
    int64_t *flow_ends;
    uint32_t *flow_order;
    size_t next_flow_end;
};

struct slice_event {
    struct track_writer *writer;
};

void slice_event_note(struct slice_event *event, const struct arg *arg)
{
    put_annotation(event->writer, EVENT_ANNOTATION, CLASS_NOTE, arg);
}

void slice_event_add_flow(struct slice_event *event, uint64_t flow_id)
{
    proto_put_fixed64(&event->writer->event, WIRE_TAG(EVENT_FLOWS, WIRE_FIXED64), flow_id);
}

/* An unfinished slice that later ones do not lie in would swallow them in Perfetto. */
static void find_abandoned(struct slice_writer *slices, uint32_t id, uint32_t track_id)
{
    struct track_lanes *track = &slices->tracks[track_id];
    while (track->unfinished.count && table_get(slices->table, SLICE_DEPTH, *vector_last(&track->unfinished)) >=
                                          table_get(slices->table, SLICE_DEPTH, id))
        slices->flags[track->unfinished.items[--track->unfinished.count]] |= IS_ABANDONED;
    if (table_get(slices->table, SLICE_DUR, id) < 0)
        vector_push(&track->unfinished, id);
}

static struct cut_place place_in_cut(const struct slice_writer *slices, uint32_t id)
{
    int64_t parent = table_get(slices->table, SLICE_PARENT_ID, id);
    if (parent == CELL_NULL)
        return (struct cut_place){NO_PARENT, 0};
    struct cut_place above = slices->places[parent];
    return slices->flags[parent] & IS_KEPT ? (struct cut_place){(uint32_t)parent, above.dropped_above}
                                           : (struct cut_place){above.parent, above.dropped_above + 1};
}

static void survey_slices(const struct track_writer *self, struct slice_writer *slices)
{
    const struct cut *cut = self->export->cut;
    uint32_t count = slices->table->row_count;
    slices->flags = NEW_ARRAY(uint8_t, count);
    if (cut_has_range(cut) || cut_has_process(cut))
        slices->places = NEW_ARRAY(struct cut_place, count);
    for (uint32_t id = 0; id < count; id++) {
        if (slices->places)
            slices->places[id] = place_in_cut(slices, id);
        if (slices->places && !cut_keeps_slice(cut, id))
            continue;
        slices->flags[id] = IS_KEPT;
        find_abandoned(slices, id, (uint32_t)table_get(slices->table, SLICE_TRACK_ID, id));
    }
}

static bool keeps_flow(const struct slice_writer *slices, size_t flow)
{
    return slices->flags[slices->flow_ends[2 * flow]] & slices->flags[slices->flow_ends[2 * flow + 1]] & IS_KEPT;
}

static void order_flow_ends(struct slice_writer *slices)
{
    size_t count = slices->flows->row_count;
    slices->flow_ends = NEW_ARRAY(int64_t, 2 * count);
    for (size_t flow = 0; flow < count; flow++) {
        int64_t out = table_get(slices->flows, FLOW_SLICE_OUT, (uint32_t)flow);
        int64_t in = table_get(slices->flows, FLOW_SLICE_IN, (uint32_t)flow);
        slices->flow_ends[2 * flow] = min_i64(out, in);
        slices->flow_ends[2 * flow + 1] = max_i64(out, in);
    }
    slices->flow_order = sort_indexes(slices->flow_ends, 2 * count);
}

/* Each arrow is a flow of its own to Perfetto, which begins at whichever slice it meets first. */
static void put_flow_ends(struct track_writer *self, uint32_t id)
{
    struct slice_writer *slices = self->slices;
    for (; slices->next_flow_end < 2 * (size_t)slices->flows->row_count; slices->next_flow_end++) {
        uint32_t end = slices->flow_order[slices->next_flow_end];
        if (slices->flow_ends[end] > id)
            break;
        if (keeps_flow(slices, end / 2))
            proto_put_fixed64(&self->event, WIRE_TAG(end % 2 ? EVENT_ENDING_FLOWS : EVENT_FLOWS, WIRE_FIXED64),
                              end / 2 + 1);
    }
}

static bool lane_takes(struct lane *lane, int64_t ts, int64_t end)
{
    while (lane->ends.count && *vector_last(&lane->ends) <= ts)
        lane->ends.count--;
    if (lane->ends.count && *vector_last(&lane->ends) < end)
        return false;
    vector_push(&lane->ends, end);
    return true;
}

static uint64_t choose_lane(struct track_writer *self, uint32_t track_id, int64_t ts, int64_t end, bool is_abandoned)
{
    struct track_lanes *track = &self->slices->tracks[track_id];
    if (unlikely(track->lanes.count == 0))
        vector_push(&track->lanes, {self->tracks[track_id].uuid});
    if (likely(!is_abandoned && lane_takes(track->lanes.items, ts, end)))
        return track->lanes.items[0].uuid;
    size_t spare = track->lanes.count - 1;
    for (size_t tries = min_u64(spare, MAX_LANE_TRIES); tries; tries--, track->next_try++) {
        struct lane *lane = &track->lanes.items[1 + track->next_try % spare];
        if (lane_takes(lane, ts, end))
            return lane->uuid;
    }
    vector_push(&track->lanes, {write_lane_descriptor(self, track_id)});
    lane_takes(vector_last(&track->lanes), ts, end);
    return vector_last(&track->lanes)->uuid;
}

static void put_place(const struct slice_writer *slices, struct proto_writer *out, uint32_t id)
{
    int64_t depth = table_get(slices->table, SLICE_DEPTH, id), parent = table_get(slices->table, SLICE_PARENT_ID, id);
    if (slices->places) {
        parent = slices->places[id].parent == NO_PARENT ? CELL_NULL : slices->places[id].parent;
        depth -= slices->places[id].dropped_above;
    }
    if (parent != CELL_NULL)
        put_int_cell(out, OWN_PARENT_GAP, id - parent);
    if (depth > 0)
        put_int_cell(out, OWN_DEPTH, depth);
}

/* For Perfetto, whose field is in microseconds. Ours has the exact times. */
static void put_thread_time(struct track_writer *self, int64_t start, int64_t used)
{
    if (start >= 0 && used >= 0)
        proto_put_uint(&self->event, EVENT_THREAD_ABSOLUTE_US, ((uint64_t)start + (uint64_t)used) / 1000);
}

static void write_slice(struct track_writer *self, uint32_t id)
{
    const struct table *table = self->slices->table;
    int64_t ts = table_get(table, SLICE_TS, id), dur = table_get(table, SLICE_DUR, id);
    uint32_t track_id = (uint32_t)table_get(table, SLICE_TRACK_ID, id);
    const struct written_track *track = &self->tracks[track_id];
    uint64_t uuid =
        dur == 0 ? track->uuid
                 : choose_lane(self, track_id, ts, dur < 0 ? NO_END : ts + dur, self->slices->flags[id] & IS_ABANDONED);
    track_packet_start(self, track->machine);
    put_event_head(self, dur ? EVENT_TYPE_BEGIN : EVENT_TYPE_INSTANT, uuid);
    put_event_names(self, table_get(table, SLICE_NAME, id), table_get(table, SLICE_CATEGORY, id));
    put_args(self, EVENT_ANNOTATION, table_get(table, SLICE_ARG_SET_ID, id));
    put_thread_time(self, table_get(table, SLICE_THREAD_TS, id), 0);
    put_flow_ends(self, id);
    self->additions->add(self->additions->context, id, &(struct slice_event){self});

    struct proto_writer *out = &self->export->writer;
    size_t opened = track_packet_open(self, ts);
    put_int_cell(out, OWN_TRACK_ID, track_id);
    put_int_cell(out, OWN_KIND, OWN_KIND_SLICE);
    put_int_cell(out, OWN_SLICE_ID, id);
    put_int_cell(out, OWN_DUR, dur < 0 ? CELL_NULL : dur);
    put_place(self->slices, out, id);
    for (unsigned column = SLICE_THREAD_TS; column <= SLICE_INSTRUCTION_DELTA; column++)
        put_int_cell(out, OWN_THREAD_TS + column - SLICE_THREAD_TS, table_get(table, column, id));
    track_packet_close(self, opened, WIRE_LEN(FIELD_TRACK_EVENT));
    if (dur <= 0)
        return;
    track_packet_start(self, track->machine);
    put_event_head(self, EVENT_TYPE_END, uuid);
    put_thread_time(self, table_get(table, SLICE_THREAD_TS, id), table_get(table, SLICE_THREAD_DUR, id));
    write_shown_event(self, ts + dur);
}

static void end_flow_packet(struct track_writer *self)
{
    size_t opened = track_packet_open(self, CELL_NULL);
    proto_put_raw(&self->export->writer, proto_written(&self->event));
    track_packet_close(self, opened, 0);
}

/* The ids on the events lose an arrow's direction, number and arguments, so the rows follow the slices. */
static void write_flows(struct track_writer *self)
{
    const struct slice_writer *slices = self->slices;
    unsigned held = 0;
    for (uint32_t row = 0; row < slices->flows->row_count; row++) {
        if (!keeps_flow(slices, row))
            continue;
        int64_t out = table_get(slices->flows, FLOW_SLICE_OUT, row);
        uint32_t machine = self->tracks[table_get(slices->table, SLICE_TRACK_ID, (uint32_t)out)].machine;
        if (held == FLOWS_PER_PACKET || (held && machine != self->machine)) {
            end_flow_packet(self);
            held = 0;
        }
        if (held++ == 0)
            track_packet_start(self, machine);
        size_t flow = proto_begin(&self->event, WIRE_LEN(OWN_FLOW));
        put_int_cell(&self->event, OWN_FLOW_OUT, out);
        put_int_cell(&self->event, OWN_FLOW_IN, table_get(slices->flows, FLOW_SLICE_IN, row));
        put_int_cell(&self->event, OWN_FLOW_TRACE_ID, table_get(slices->flows, FLOW_TRACE_ID, row));
        put_args(self, WIRE_LEN(OWN_FLOW_ARG), table_get(slices->flows, FLOW_ARG_SET_ID, row));
        proto_end(&self->event, flow);
    }
    if (held)
        end_flow_packet(self);
}

void write_slices_and_flows(struct track_writer *self)
{
    struct slice_writer *slices = self->slices = NEW(struct slice_writer);
    slices->table = &self->store->tables[TABLE_SLICE];
    slices->flows = &self->store->tables[TABLE_FLOW];
    slices->tracks = NEW_ARRAY(struct track_lanes, self->store->tables[TABLE_TRACK].row_count);
    slices->track_count = self->store->tables[TABLE_TRACK].row_count;
    survey_slices(self, slices);
    order_flow_ends(slices);
    for (uint32_t id = 0; id < slices->table->row_count; id++) {
        if (slices->flags[id] & IS_KEPT)
            write_slice(self, id);
    }
    write_flows(self);
}

void slice_writer_free(struct slice_writer *slices)
{
    if (!slices)
        return;
    for (uint32_t track = 0; track < slices->track_count; track++) {
        vector_each(lane, &slices->tracks[track].lanes)
            vector_free(&lane->ends);
        vector_free(&slices->tracks[track].lanes);
        vector_free(&slices->tracks[track].unfinished);
    }
    free(slices->tracks);
    free(slices->flags);
    free(slices->places);
    free(slices->flow_ends);
    free(slices->flow_order);
    free(slices);
}

/* An event without a name ends a state. */
void write_states(struct track_writer *self)
{
    const struct table *table = &self->store->tables[TABLE_TRACK_STATE];
    struct proto_writer *out = &self->export->writer;
    for (uint32_t row = 0; row < table->row_count; row++) {
        int64_t ts = table_get(table, TRACK_STATE_TS, row), dur = table_get(table, TRACK_STATE_DUR, row);
        int64_t track_id = table_get(table, TRACK_STATE_TRACK_ID, row);
        const struct written_track *track = &self->tracks[track_id];
        if (!track->uuid || !cut_keeps_span(self->export->cut, ts, dur))
            continue;
        track_packet_start(self, track->machine);
        put_event_head(self, EVENT_TYPE_STATE, track->uuid);
        put_event_names(self, table_get(table, TRACK_STATE_VALUE, row), table_get(table, TRACK_STATE_CATEGORY, row));
        put_args(self, EVENT_ANNOTATION, table_get(table, TRACK_STATE_ARG_SET_ID, row));
        size_t opened = track_packet_open(self, ts);
        put_int_cell(out, OWN_TRACK_ID, track_id);
        put_int_cell(out, OWN_KIND, OWN_KIND_STATE);
        put_int_cell(out, OWN_DUR, dur < 0 ? CELL_NULL : dur);
        track_packet_close(self, opened, WIRE_LEN(FIELD_TRACK_EVENT));
        if (dur < 0)
            continue;
        track_packet_start(self, track->machine);
        put_event_head(self, EVENT_TYPE_STATE, track->uuid);
        write_shown_event(self, ts + dur);
    }
}
