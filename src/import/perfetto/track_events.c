/* Track events, which programs write with Perfetto's SDK: slices, instants, flows, counters and states. */
#include "import/perfetto/track_events.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/proto/repeated.h"
#include "import/perfetto/event_summary.h"

static string_id intern_text(struct track_events *self, const struct trace_packet *packet, uint64_t text)
{
    return string_cache_intern_padded(&self->strings,
                                      (struct str){packet->payload.data + (text >> 32), (uint32_t)text});
}

static string_id join_categories(struct track_events *self, const struct trace_packet *packet)
{
    enum { MAX_CATEGORY_BYTES = 4096 };
    self->text.count = 0;
    struct repeated iids = repeated_of(packet->payload, EVENT_CATEGORY_IIDS, WIRE_VARINT);
    for (uint64_t iid; self->text.count < MAX_CATEGORY_BYTES && repeated_next(&iids, &iid);) {
        struct str category = packet_interned(packet, INTERNED_CATEGORIES, iid);
        if (category.data)
            add_to_list(&self->text, wire_get_bytes(category, INTERNED_STRING_TEXT));
    }
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == EVENT_CATEGORY)
            add_to_list(&self->text, wire_bytes(&field));
    }
    return self->text.count ? string_cache_intern(&self->strings, (struct str){self->text.items, self->text.count})
                            : STRING_NONE;
}

static string_id category_of(struct track_events *self, const struct trace_packet *packet,
                             const struct event_summary *summary)
{
    if (unlikely(summary->flags & HAS_CATEGORIES))
        return join_categories(self, packet);
    if (!(summary->flags & HAS_CATEGORY_IID))
        return summary->flags & HAS_CATEGORY_TEXT ? intern_text(self, packet, summary->category) : STRING_NONE;
    string_id category = packet_interned_text(packet, INTERNED_CATEGORIES, summary->category);
    if (likely(category != STRING_NONE))
        return category;
    char unknown[32];
    snprintf(unknown, sizeof(unknown), "unknown(%" PRIu64 ")", summary->category);
    return string_cache_intern(&self->strings, str_from(unknown));
}

static ALWAYS_INLINE string_id name_of(struct track_events *self, const struct trace_packet *packet,
                                       const struct legacy_event *legacy)
{
    const struct event_summary *summary = packet->prepared;
    if (summary->flags & HAS_NAME_TEXT)
        return intern_text(self, packet, summary->name);
    uint64_t iid = summary->flags & HAS_NAME_IID ? summary->name : 0;
    if (!iid && legacy)
        iid = legacy->name_iid;
    if (!iid)
        return STRING_NONE;
    string_id name = packet_interned_text(packet, INTERNED_EVENT_NAMES, iid);
    if (unlikely(name == STRING_NONE))
        packet_problem(packet, PROBLEM_TRACK_EVENT_NAME_UNKNOWN);
    return name;
}

static ALWAYS_INLINE struct event_sequence *find_sequence(struct track_events *self, const struct trace_packet *packet)
{
    struct event_sequence *sequence = vector_at(&self->sequences, packet->sequence->index);
    if (unlikely(sequence->defaults_seen != packet->sequence->defaults.data)) {
        sequence->defaults_seen = packet->sequence->defaults.data;
        sequence->defaults = wire_get_bytes(packet->sequence->defaults, DEFAULTS_TRACK_EVENT);
        sequence->default_uuid = wire_get_int(sequence->defaults, EVENT_TRACK_UUID);
    }
    return sequence;
}

static bool find_track(struct track_events *self, struct track_event *event, const struct event_summary *summary)
{
    struct event_sequence *sequence = event->sequence;
    uint64_t uuid = summary->flags & HAS_TRACK ? summary->track_uuid : sequence->default_uuid;
    if (unlikely(!uuid)) {
        bool wants_default = summary->flags & HAS_TRACK && summary->type && !(event->legacy && event->legacy->has_tid);
        if ((sequence->has_thread && !wants_default) || (event->legacy && event->legacy->has_pid))
            return legacy_event_find_thread(self, event);
    }
    if (sequence->last_uuid != uuid || !sequence->last_track) {
        sequence->last_track = described_tracks_meet(&self->tracks, uuid, event->packet) + 1;
        sequence->last_uuid = uuid;
    }
    event->described = sequence->last_track - 1;
    const struct described_track *track = &self->tracks.all.items[event->described];
    if (track->scope == SCOPE_THREAD) {
        event->utid = track->owner;
        event->upid = threads_upid(self->machine->threads, track->owner);
    } else if (track->scope == SCOPE_PROCESS) {
        event->upid = track->owner;
    }
    return true;
}

bool event_choose_track(struct track_events *self, struct track_event *event)
{
    if (event->described == NO_ID) {
        event->mark.track = tracks_of_thread(self->machine->tracks, self->machine->file, event->utid);
        return true;
    }
    struct described_track *track = &self->tracks.all.items[event->described];
    if (unlikely(track->kind != KIND_SLICES)) {
        packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
        return false;
    }
    if (unlikely(track->track == NO_ID))
        described_tracks_add_row(&self->tracks, track, event->mark.name, event->packet);
    event->mark.track = track->track;
    event->is_shared = track->is_shared;
    event->member = track->uuid;
    return true;
}

/* An event that is not on its thread's track still tells who wrote it. Returns a reference's detail. */
static unsigned note_writer(struct track_events *self, const struct track_event *event)
{
    struct event_sequence *sequence = event->sequence;
    uint32_t utid = event->utid != NO_ID ? event->utid : sequence_utid(self, sequence, event->mark.ts);
    if (utid == NO_ID || (event->upid != NO_ID && threads_upid(self->machine->threads, utid) != event->upid))
        return 0;
    generation_id generation = event->packet->sequence->generation;
    if (sequence->noted_generation != generation) {
        sequence->noted_generation = generation;
        sequence->noted_count = 0;
    }
    if (sequence->noted_count == 0 || sequence->noted_utid != utid) {
        if (sequence->noted_count == PACKET_REF_DETAILS - 1)
            return 0;
        sequence->noted_utid = utid;
        interning_put(&event->packet->packets->interning, generation, INTERNED_SEQUENCE_THREADS,
                      ++sequence->noted_count, (struct interned){.text = utid});
    }
    return sequence->noted_count;
}

static void add_flows(struct track_events *self, const struct track_event *event, slice_handle slice, uint32_t number,
                      enum flow_phase phase)
{
    struct repeated ids =
        repeated_of(event->packet->payload, number, number >= EVENT_FLOWS ? WIRE_FIXED64 : WIRE_VARINT);
    for (uint64_t id; repeated_next(&ids, &id);)
        flows_add(self->machine->store, &(struct flow_point){event->mark.ts, id, self->machine->file, phase, slice});
}

/* A GpuCorrelation names the render stages that the slice submitted or waited for. */
static void link_stages(const struct trace_packet *packet, slice_handle slice)
{
    enum { SUBMITTED_IDS = 1, AWAITED_IDS };
    struct str correlation = wire_get_bytes(packet->payload, WIRE_LEN(EVENT_GPU_CORRELATION));
    for (uint32_t number = SUBMITTED_IDS; number <= AWAITED_IDS; number++) {
        struct repeated ids = repeated_of(correlation, number, WIRE_VARINT);
        for (uint64_t id; repeated_next(&ids, &id);)
            vector_push(&packet->import->gpus->stages.links,
                        {id, number == SUBMITTED_IDS ? LINK_SLICE_SUBMITS : LINK_SLICE_WAITS, slice});
    }
}

static void add_all_flows(struct track_events *self, const struct track_event *event, slice_handle slice)
{
    if (event->legacy)
        legacy_event_add_flow(self, event, slice);
    if (unlikely(((const struct event_summary *)event->packet->prepared)->flags & HAS_STAGES))
        link_stages(event->packet, slice);
    if (!event->has_flows && !event->has_old_flows)
        return;
    add_flows(self, event, slice, event->has_flows ? EVENT_FLOWS : EVENT_OLD_FLOWS, FLOW_STEP);
    add_flows(self, event, slice, event->has_flows ? EVENT_ENDING_FLOWS : EVENT_OLD_ENDING_FLOWS, FLOW_END);
}

void event_add_slice(struct track_events *self, struct track_event *event, int64_t dur)
{
    struct slices *slices = self->machine->slices;
    struct slice_mark *mark = &event->mark;
    bool is_off_thread = event->utid == NO_ID || event->leaves_thread;
    unsigned detail = is_off_thread && dur != SLICE_ENDS ? note_writer(self, event) : 0;
    if (event->has_args || detail)
        mark->arg_set = packet_arg_set(event->packet, detail);
    if (!is_off_thread && (event->clocks.ts != CELL_NULL || event->clocks.instructions != CELL_NULL)) {
        mark->thread = &event->clocks;
        if (dur == 0 && event->clocks.dur == CELL_NULL && event->clocks.ts != CELL_NULL)
            event->clocks.dur = 0;
        if (dur == 0 && event->clocks.instruction_delta == CELL_NULL && event->clocks.instructions != CELL_NULL)
            event->clocks.instruction_delta = 0;
    }
    slice_handle slice = dur == SLICE_ENDS     ? slices_end(slices, mark)
                         : dur == SLICE_BEGINS ? slices_begin(slices, mark)
                                               : slices_add(slices, mark, dur);
    if (event->is_shared) {
        track_groups_add(&self->groups, mark->track, event->member, mark->ts, dur == SLICE_ENDS ? -1 : dur != 0, slice);
        if (dur > 0)
            track_groups_add(&self->groups, mark->track, event->member, mark->ts + dur, -1, NO_MARK);
    }
    add_all_flows(self, event, slice);
}

static void add_event(struct track_events *self, struct track_event *event, const struct event_summary *summary)
{
    if (summary->type == EVENT_TYPE_COUNTER && summary->flags & HAS_VALUE) {
        event_add_value(self, event, summary->value);
    } else if (summary->type == EVENT_TYPE_STATE) {
        event_add_state(self, event);
    } else if (event->legacy && event->legacy->phase) {
        legacy_event_add(self, event);
    } else if (summary->type < EVENT_TYPE_BEGIN || summary->type > EVENT_TYPE_INSTANT) {
        packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
    } else if (event_choose_track(self, event)) {
        static const int64_t durations[] = {
            [EVENT_TYPE_BEGIN] = SLICE_BEGINS, [EVENT_TYPE_END] = SLICE_ENDS, [EVENT_TYPE_INSTANT] = 0};
        event_add_slice(self, event, durations[summary->type]);
    }
}

/* An initialiser of this size compiles to a string instruction, which is slow to start. */
static void start_event(struct track_events *self, struct track_event *event, const struct trace_packet *packet)
{
    const struct event_summary *summary = packet->prepared;
    event->packet = packet;
    event->sequence = find_sequence(self, packet);
    event->legacy = NULL;
    event->mark = (struct slice_mark){packet->ts};
    event->clocks = (struct thread_clocks){CELL_NULL, CELL_NULL, CELL_NULL, CELL_NULL};
    event->described = event->utid = event->upid = NO_ID;
    event->has_args = summary->flags & HAS_ARGS;
    event->has_flows = summary->flags & HAS_FLOWS;
    event->has_old_flows = summary->flags & HAS_OLD_FLOWS;
    event->leaves_thread = event->is_shared = false;
}

__attribute__((noinline)) static void take_event(struct track_events *self, const struct trace_packet *packet)
{
    const struct event_summary *summary = packet->prepared;
    struct legacy_event legacy;
    struct track_event event;
    start_event(self, &event, packet);
    bool has_ts = packet->has_ts;
    if (unlikely(summary->flags & IS_DAMAGED))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
    if (unlikely(summary->flags & HAS_LEGACY_TIMES) && !legacy_event_read_times(&event, &has_ts))
        return;
    if (unlikely(!has_ts)) {
        if (!packet->ts_is_lost)
            packet_problem(packet, PROBLEM_TRACK_EVENT_TIME_INVALID);
        return;
    }
    if (summary->flags & HAS_LEGACY) {
        legacy_event_read(wire_get_bytes(packet->payload, EVENT_LEGACY), &legacy);
        event.legacy = &legacy;
    }
    event.mark.name = name_of(self, packet, event.legacy);
    event.mark.category = category_of(self, packet, summary);
    if (!find_track(self, &event, summary))
        return;
    if (unlikely(summary->flags & HAS_LEGACY_TIMES))
        legacy_event_add_thread_counters(self, &event);
    if (summary->flags & HAS_EXTRA_VALUES)
        event_add_extra_values(self, &event);
    add_event(self, &event, summary);
}

/* Most events only begin or end a slice on the thread's track that their sequence last used. False for any other. */
static ALWAYS_INLINE bool take_plain_event(struct track_events *self, const struct trace_packet *packet)
{
    enum { PLAIN = HAS_TRACK | HAS_NAME_IID | HAS_NAME_TEXT | HAS_CATEGORY_IID | HAS_CATEGORY_TEXT | HAS_ARGS };
    const struct event_summary *summary = packet->prepared;
    if (summary->flags & ~(uint32_t)PLAIN || summary->type < EVENT_TYPE_BEGIN || summary->type > EVENT_TYPE_INSTANT ||
        !packet->has_ts)
        return false;
    const struct event_sequence *sequence = find_sequence(self, packet);
    uint64_t uuid = summary->flags & HAS_TRACK ? summary->track_uuid : sequence->default_uuid;
    if (!uuid || uuid != sequence->last_uuid)
        return false;
    const struct described_track *track = &self->tracks.all.items[sequence->last_track - 1];
    if (track->scope != SCOPE_THREAD || track->owner == NO_ID || track->kind != KIND_SLICES || track->track == NO_ID ||
        track->is_shared)
        return false;

    struct slice_mark mark = {packet->ts, track->track, name_of(self, packet, NULL)};
    if (summary->flags & (HAS_CATEGORY_IID | HAS_CATEGORY_TEXT))
        mark.category = category_of(self, packet, summary);
    mark.arg_set = summary->flags & HAS_ARGS ? packet_arg_set(packet, 0) : 0;
    if (summary->type == EVENT_TYPE_END)
        slices_end(self->machine->slices, &mark);
    else
        slices_add(self->machine->slices, &mark, summary->type == EVENT_TYPE_BEGIN ? SLICE_BEGINS : 0);
    return true;
}

/* Before there were tracks, a packet described its sequence's thread or process by itself. */
__attribute__((noinline)) static void take_descriptor(struct track_events *self, const struct trace_packet *packet)
{
    if (packet->field == FIELD_EXTENSION_DESCRIPTOR) {
        message_types_add_files(&packet->packets->types, wire_get_bytes(packet->payload, EXTENSION_FILES));
        return;
    }
    struct described_tasks *tasks = &self->tracks.tasks;
    struct event_sequence *sequence = find_sequence(self, packet);
    struct task_descriptor task = {packet->payload};
    if (packet->field == FIELD_TRACK_DESCRIPTOR) {
        described_tracks_take(&self->tracks, packet);
        task = track_descriptor_thread(packet->payload);
        if (task.plain.data)
            sequence_set_thread(sequence, packet, task);
    } else if (packet->field == FIELD_THREAD_DESCRIPTOR) {
        sequence_set_thread(sequence, packet, task);
        if (sequence->has_thread)
            described_tasks_name_thread(tasks, sequence_utid(self, sequence, packet->ts), task);
    } else {
        described_tasks_name_process(tasks, threads_process_at(tasks->threads, descriptor_pid(task), packet->ts), task);
    }
}

static void take(void *state, const struct trace_packet *packet)
{
    if (unlikely(packet->field != FIELD_TRACK_EVENT))
        take_descriptor(state, packet);
    else if (!take_plain_event(state, packet))
        take_event(state, packet);
}

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    struct track_events *self = state;
    self->machine = import->machine;
    self->types = &packets->types;
    self->strings.pool = import->file->strings;
    described_tracks_start(&self->tracks, import, packets->index);
}

static void finish(void *state, struct import *import)
{
    struct track_events *self = state;
    track_groups_finish(&self->groups, import->machine);
    event_states_finish(self);
    event_args_add_types(self->types, import->machine->store);
}

static void free_state(void *state)
{
    struct track_events *self = state;
    described_tracks_free(&self->tracks);
    track_groups_free(&self->groups);
    vector_free(&self->sequences);
    vector_free(&self->text);
    vector_free(&self->totals);
    vector_free(&self->states);
    vector_free(&self->current_states);
    map_free(&self->total_by_track);
    map_free(&self->async_names);
}

const struct data_source track_event_source = {
    .fields = {FIELD_TRACK_EVENT, FIELD_TRACK_DESCRIPTOR, FIELD_THREAD_DESCRIPTOR, FIELD_PROCESS_DESCRIPTOR,
               FIELD_EXTENSION_DESCRIPTOR},
    .size = sizeof(struct track_events),
    .start = start,
    .take = take,
    .finish = finish,
    .free = free_state,
    .prepare = event_summarize,
    .read_args = read_track_event_args,
};
