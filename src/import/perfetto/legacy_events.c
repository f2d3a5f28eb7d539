/* Track events in their older forms: with the phases of Chrome's JSON, times of their own, and a thread for a track. */
#include "import/perfetto/track_events.h"

void legacy_event_read(struct str bytes, struct legacy_event *legacy)
{
    *legacy = (struct legacy_event){0};
    struct wire wire = wire_of(bytes);
    for (struct wire_field field; wire_next(&wire, &field);) {
        switch (field.tag) {
        case LEGACY_NAME_IID:
            legacy->name_iid = field.value;
            break;
        case LEGACY_PHASE:
            legacy->phase = field.value;
            break;
        case LEGACY_DURATION_US:
            legacy->duration_us = (int64_t)field.value;
            break;
        case LEGACY_THREAD_DURATION_US:
            legacy->thread_duration_us = (int64_t)field.value;
            break;
        case LEGACY_INSTRUCTION_DELTA:
            legacy->instruction_delta = (int64_t)field.value;
            break;
        case LEGACY_UNSCOPED_ID:
        case LEGACY_LOCAL_ID:
        case LEGACY_GLOBAL_ID:
            legacy->id = field.value;
            legacy->id_tag = field.tag;
            break;
        case LEGACY_ID_SCOPE:
            legacy->id_scope = wire_bytes(&field);
            break;
        case LEGACY_BIND_ID:
            legacy->bind_id = field.value;
            legacy->has_bind_id = true;
            break;
        case LEGACY_BIND_TO_ENCLOSING:
            legacy->binds_to_enclosing = field.value;
            break;
        case LEGACY_FLOW_DIRECTION:
            legacy->flow_direction = field.value;
            break;
        case LEGACY_INSTANT_SCOPE:
            legacy->instant_scope = field.value;
            break;
        case LEGACY_PID:
            legacy->pid = (uint32_t)field.value;
            legacy->has_pid = true;
            break;
        case LEGACY_TID:
            legacy->tid = (uint32_t)field.value;
            legacy->has_tid = true;
            break;
        default:
            break;
        }
    }
}

void sequence_set_thread(struct event_sequence *sequence, const struct trace_packet *packet,
                         struct task_descriptor thread)
{
    sequence->pid = descriptor_pid(thread);
    sequence->tid = descriptor_tid(thread);
    sequence->has_thread = sequence->tid != 0;
    sequence->has_utid = false;
    sequence->reference_generation = packet->sequence->generation;
    sequence->ts = ns_from_us((int64_t)wire_get_int(thread.plain, THREAD_DESC_REFERENCE_US));
    sequence->thread_ts = ns_from_us((int64_t)wire_get_int(thread.plain, THREAD_DESC_THREAD_US));
    sequence->instructions = (int64_t)wire_get_int(thread.plain, THREAD_DESC_INSTRUCTIONS);
}

uint32_t sequence_utid(struct track_events *self, struct event_sequence *sequence, int64_t ts)
{
    if (!sequence->has_thread)
        return NO_ID;
    if (!sequence->has_utid || sequence->reuses != self->tracks.tasks.reuses) {
        sequence->utid = threads_thread_at(self->machine->threads, sequence->pid, sequence->tid, ts);
        sequence->reuses = self->tracks.tasks.reuses;
        sequence->has_utid = true;
    }
    return sequence->utid;
}

bool legacy_event_find_thread(struct track_events *self, struct track_event *event)
{
    const struct legacy_event *legacy = event->legacy;
    const struct event_sequence *sequence = event->sequence;
    if (legacy && (legacy->has_pid || legacy->has_tid)) {
        int64_t pid = legacy->has_pid ? legacy->pid : sequence->pid, tid = legacy->has_tid ? (int64_t)legacy->tid : -1;
        if (!pid || !tid) {
            packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
            return false;
        }
        event->utid = threads_thread_at(self->machine->threads, pid,
                                        sequence->tid > UINT32_MAX ? sandboxed_tid(pid, tid) : tid, event->mark.ts);
    } else {
        event->utid = sequence_utid(self, event->sequence, event->mark.ts);
    }
    event->upid = threads_upid(self->machine->threads, event->utid);
    return true;
}

static int64_t advance(int64_t *total, int64_t delta)
{
    if (__builtin_add_overflow(*total, delta, total))
        *total = delta < 0 ? -INT64_MAX : INT64_MAX;
    return *total;
}

/* These times are on the monotonic clock, which is taken for the trace's if no snapshot relates them. */
static bool set_time(struct track_event *event, int64_t monotonic_ns)
{
    const struct trace_packet *packet = event->packet;
    if (!clock_graph_convert(&packet->packets->index->clocks, &packet->sequence->cursor, CLOCK_NUMBER_MONOTONIC,
                             monotonic_ns, &event->mark.ts))
        event->mark.ts = monotonic_ns;
    if (monotonic_ns >= 0 && (uint64_t)event->mark.ts <= TS_MAX)
        return import_shift_time(packet->import, &packet->import->file->clock.shift, &event->mark.ts);
    packet_problem(packet, PROBLEM_TRACK_EVENT_TIME_INVALID);
    return false;
}

bool legacy_event_read_times(struct track_event *event, bool *has_ts)
{
    struct event_sequence *sequence = event->sequence;
    bool has_own_ts = false, has_delta = false;
    int64_t ts = 0;
    struct wire wire = wire_of(event->packet->payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        int64_t value = (int64_t)field.value;
        has_delta |=
            field.tag == EVENT_DELTA_US || field.tag == EVENT_THREAD_DELTA_US || field.tag == EVENT_INSTRUCTIONS_DELTA;
        if (field.tag == EVENT_DELTA_US || (field.tag == EVENT_ABSOLUTE_US && value)) {
            ts = field.tag == EVENT_DELTA_US ? advance(&sequence->ts, ns_from_us(value)) : ns_from_us(value);
            has_own_ts = *has_ts = true;
        } else if (field.tag == EVENT_THREAD_DELTA_US) {
            event->clocks.ts = advance(&sequence->thread_ts, ns_from_us(value));
        } else if (field.tag == EVENT_THREAD_ABSOLUTE_US) {
            event->clocks.ts = ns_from_us(value);
        } else if (field.tag == EVENT_INSTRUCTIONS_DELTA) {
            event->clocks.instructions = advance(&sequence->instructions, value);
        } else if (field.tag == EVENT_INSTRUCTIONS_ABSOLUTE) {
            event->clocks.instructions = value;
        }
    }
    const struct packet_sequence *state = event->packet->sequence;
    if (has_delta && (!state->is_valid || sequence->reference_generation != state->generation)) {
        packet_problem(event->packet, PROBLEM_PACKET_STATE_LOST);
        return false;
    }
    return !has_own_ts || set_time(event, ts);
}

static void add_thread_counter(struct machine *machine, const struct track_event *event, const struct track_type *type,
                               int64_t value)
{
    if (event->utid != NO_ID && value != CELL_NULL)
        tracks_add_value(machine->tracks,
                         tracks_get(machine->tracks, &(struct track_key){type, machine->file, event->utid}),
                         event->mark.ts, (double)value);
}

void legacy_event_add_thread_counters(struct track_events *self, const struct track_event *event)
{
    static const struct track_type time = {"thread_time", SCOPE_THREAD, true, "thread_time"};
    static const struct track_type instructions = {"thread_instructions", SCOPE_THREAD, true,
                                                   "thread_instruction_count"};
    add_thread_counter(self->machine, event, &time, event->clocks.ts);
    add_thread_counter(self->machine, event, &instructions, event->clocks.instructions);
}

static bool refuse(const struct track_event *event)
{
    packet_problem(event->packet, PROBLEM_TRACK_EVENT_INVALID);
    return false;
}

/* Returns whether the track is new. */
static bool leave_thread(struct track_events *self, struct track_event *event, const struct track_key *key)
{
    size_t known = self->machine->tracks->keys.count;
    event->mark.track = tracks_get(self->machine->tracks, key);
    event->leaves_thread = true;
    return event->mark.track == known;
}

static void describe_track(struct store *store, uint32_t track, string_id scope, bool is_local)
{
    int64_t set = CELL_NULL;
    args_add(store, &set, store_intern(store, "source"), ARG_STRING, store_intern(store, "chrome"));
    if (scope != STRING_NONE) {
        args_add(store, &set, store_intern(store, "trace_id_is_process_scoped"), ARG_BOOL, is_local);
        args_add(store, &set, store_intern(store, "source_scope"), ARG_STRING, scope);
    }
    table_set(&store->tables[TABLE_TRACK], TRACK_SOURCE_ARG_SET_ID, track, set);
}

/* What an asynchronous event's id is unique in. Those that nest have their category, and the older ones their name. */
static string_id async_scope(struct track_events *self, const struct track_event *event)
{
    const struct legacy_event *legacy = event->legacy;
    if (!legacy->id_scope.data)
        return legacy->phase == 'b' || legacy->phase == 'e' || legacy->phase == 'n' ? event->mark.category
                                                                                    : event->mark.name;
    struct str category = store_text(self->machine->store, event->mark.category);
    size_t size = category.size + 1 + legacy->id_scope.size;
    self->text.count = 0;
    vector_reserve(&self->text, size);
    char *end = mempcpy(mempcpy(self->text.items, category.data, category.size), ":", 1);
    memcpy(end, legacy->id_scope.data, legacy->id_scope.size);
    return string_cache_intern(&self->strings, (struct str){self->text.items, size});
}

/* All events with one id go in the group that is named after the first of them. */
static bool choose_async_track(struct track_events *self, struct track_event *event)
{
    static const struct track_type global = {"legacy_async_global_slice"},
                                   local = {"legacy_async_process_slice", SCOPE_PROCESS};
    const struct legacy_event *legacy = event->legacy;
    bool is_local = legacy->id_tag == LEGACY_LOCAL_ID;
    if (!legacy->id_tag || (is_local && event->upid == NO_ID))
        return refuse(event);
    string_id scope = async_scope(self, event);
    uint64_t realm = (uint64_t)(is_local ? event->upid : NO_ID) << 32 | scope;
    string_id name = map_get(&self->async_names, realm, legacy->id);
    if (name == MAP_MISSING) {
        name = event->mark.name;
        map_put(&self->async_names, realm, legacy->id, name);
    }
    if (leave_thread(self, event,
                     &(struct track_key){is_local ? &local : &global, self->machine->file, is_local ? event->upid : 0,
                                         name, scope}))
        describe_track(self->machine->store, event->mark.track, scope, is_local);
    event->is_shared = true;
    event->member = legacy->id;
    return true;
}

static void add_async(struct track_events *self, struct track_event *event, int64_t dur)
{
    event->has_args |= dur != SLICE_ENDS;
    if (choose_async_track(self, event))
        event_add_slice(self, event, dur);
}

static bool choose_instant_track(struct track_events *self, struct track_event *event)
{
    static const struct track_type global = {"legacy_chrome_global_instants"},
                                   process = {"chrome_process_instant", SCOPE_PROCESS};
    uint64_t scope = event->legacy->instant_scope;
    if (scope != LEGACY_SCOPE_GLOBAL && scope != LEGACY_SCOPE_PROCESS)
        return event_choose_track(self, event);
    bool is_global = scope == LEGACY_SCOPE_GLOBAL;
    if (!is_global && event->upid == NO_ID)
        return refuse(event);
    if (leave_thread(
            self, event,
            &(struct track_key){is_global ? &global : &process, self->machine->file, is_global ? 0 : event->upid}))
        describe_track(self->machine->store, event->mark.track, STRING_NONE, false);
    return true;
}

static void add_complete(struct track_events *self, struct track_event *event)
{
    int64_t dur = ns_from_us(event->legacy->duration_us);
    if (dur < 0 || dur > TS_MAX - event->mark.ts) {
        refuse(event);
        return;
    }
    if (event->clocks.ts != CELL_NULL)
        event->clocks.dur = ns_from_us(event->legacy->thread_duration_us);
    if (event->clocks.instructions != CELL_NULL)
        event->clocks.instruction_delta = event->legacy->instruction_delta;
    if (event_choose_track(self, event))
        event_add_slice(self, event, dur);
}

/* A flow's own event binds to the slice around it, or at the flow's end to the next. */
static void add_flow_event(struct track_events *self, struct track_event *event, enum flow_phase phase)
{
    const struct legacy_event *legacy = event->legacy;
    if (!(legacy->id_tag ? event_choose_track(self, event) : refuse(event)))
        return;
    const struct slice_mark *mark = &event->mark;
    bool binds_to_next = phase == FLOW_BRANCH && !legacy->binds_to_enclosing;
    slice_handle slice = (binds_to_next ? slices_next : slices_enclosing)(self->machine->slices, mark->track, mark->ts);
    if (event->is_shared)
        track_groups_add(&self->groups, mark->track, event->member, mark->ts, 0, slice);
    uint64_t realm = (uint64_t)(legacy->id_tag == LEGACY_LOCAL_ID ? event->upid : NO_ID) << 32 | self->machine->file;
    uint64_t scope = hash_pair((uint64_t)mark->category << 32 | mark->name, realm);
    flows_add(self->machine->store, &(struct flow_point){mark->ts, legacy->id, scope, phase, slice});
}

void legacy_event_add_flow(struct track_events *self, const struct track_event *event, slice_handle slice)
{
    static const enum flow_phase phases[] = {
        [LEGACY_FLOW_IN] = FLOW_BRANCH, [LEGACY_FLOW_OUT] = FLOW_BEGIN, [LEGACY_FLOW_IN_OUT] = FLOW_RELAY};
    const struct legacy_event *legacy = event->legacy;
    if (legacy->has_bind_id && legacy->flow_direction && legacy->flow_direction < COUNT_OF(phases))
        flows_add(self->machine->store, &(struct flow_point){event->mark.ts, legacy->bind_id, self->machine->file,
                                                             phases[legacy->flow_direction], slice});
}

static void take_metadata(struct track_events *self, const struct track_event *event)
{
    struct threads *threads = self->machine->threads;
    struct str what = store_text(self->machine->store, event->mark.name);
    struct str text = wire_get_bytes(wire_get_bytes(event->packet->payload, EVENT_ANNOTATION), ANNOTATION_TEXT);
    if (text.size && event->utid != NO_ID && str_equal(what, STR("thread_name")))
        threads_name(threads, event->utid, string_cache_intern(&self->strings, text), NAME_LISTED);
    else if (text.size && event->upid != NO_ID && str_equal(what, STR("process_name")))
        threads->processes.items[event->upid].name = string_cache_intern(&self->strings, text);
    else
        packet_problem(event->packet, PROBLEM_TRACK_EVENT_PHASE_NOT_READ);
}

void legacy_event_add(struct track_events *self, struct track_event *event)
{
    uint64_t phase = event->legacy->phase;
    switch (phase) {
    case 'B':
    case 'E':
    case 'R':
        event->has_args |= phase == 'R';
        if (event_choose_track(self, event))
            event_add_slice(self, event, phase == 'B' ? SLICE_BEGINS : phase == 'E' ? SLICE_ENDS : 0);
        break;
    case 'X':
        add_complete(self, event);
        break;
    case 'i':
    case 'I':
        if (choose_instant_track(self, event))
            event_add_slice(self, event, 0);
        break;
    case 'b':
    case 'S':
        add_async(self, event, SLICE_BEGINS);
        break;
    case 'e':
    case 'F':
        add_async(self, event, SLICE_ENDS);
        break;
    case 'n':
    case 'T':
    case 'p':
        add_async(self, event, 0);
        break;
    case 's':
    case 't':
    case 'f':
        add_flow_event(self, event, phase == 's' ? FLOW_BEGIN : phase == 't' ? FLOW_RELAY : FLOW_BRANCH);
        break;
    case 'M':
        take_metadata(self, event);
        break;
    default:
        packet_problem(event->packet, PROBLEM_TRACK_EVENT_PHASE_NOT_READ);
    }
}
