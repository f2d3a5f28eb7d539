/* The tracks, slices, counter values, flows and states of Fenceline's own export. They come back row for row. */
#include "import/perfetto/exported_tracks.h"

#include "format/proto/own_track_tags.h"
#include "import/perfetto/exported_args.h"
#include "import/perfetto/exported_frame.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/track_event_tags.h"
#include "model/flows.h"
#include "model/tracks.h"

struct loaded_slice {
    uint32_t id;
    slice_handle handle;
};

struct exported_tracks {
    struct map track_by_id;
    VECTOR(struct loaded_slice) slices; /* by rising id */
};

/* What a packet's track event holds. */
struct shown_event {
    string_id name, category;
    int64_t arg_set; /* or 0 */
    double value;
};

static const struct loaded_slice *find_slice(const struct exported_tracks *self, uint64_t id)
{
    if (self->slices.count == 0 || id > vector_last(&self->slices)->id)
        return NULL;
    /* It is at `low` unless a cut left gaps in the ids. */
    size_t high = self->slices.count - 1, low = high - min_u64(vector_last(&self->slices)->id - id, high);
    while (low < high && self->slices.items[low].id < id) {
        size_t middle = low + (high - low) / 2;
        if (self->slices.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return self->slices.items[low].id == id ? &self->slices.items[low] : NULL;
}

slice_handle exported_slice(const struct import *import, uint64_t id)
{
    const struct loaded_slice *slice = find_slice(import->exported_tracks, id);
    return slice ? slice->handle : NO_ID;
}

/* These shape only the uri. The row gets its own type. */
static const struct track_type *type_like(enum track_scope scope, struct str type, bool is_counter)
{
#define IN_EACH_SCOPE(...)                                                                                             \
    {                                                                                                                  \
        {NULL, SCOPE_GLOBAL, __VA_ARGS__}, {NULL, SCOPE_THREAD, __VA_ARGS__}, {NULL, SCOPE_PROCESS, __VA_ARGS__},      \
            {NULL, SCOPE_CPU, __VA_ARGS__},                                                                            \
        {                                                                                                              \
            NULL, SCOPE_GPU, __VA_ARGS__                                                                               \
        }                                                                                                              \
    }
    static const struct track_type slices[] = IN_EACH_SCOPE(false), counters[] = IN_EACH_SCOPE(true),
                                   states[] = IN_EACH_SCOPE(.uri_stem = "state"),
                                   frequencies[] = IN_EACH_SCOPE(true, .uri_stem = "gpu_frequency");
    if (!is_counter) {
        str_split(&type, '_');
        return str_equal(type, STR("state_track_event")) ? &states[scope] : &slices[scope];
    }
    bool is_frequency = str_equal(type, STR("gpu_frequency")) || str_equal(type, STR("gpu_top_level_frequency")) ||
                        str_equal(type, STR("gpu_logged_frequency"));
    return is_frequency ? &frequencies[scope] : &counters[scope];
}

static uint32_t add_track_row(struct import *import, const struct fields *track)
{
    static const unsigned columns[] = {
        [SCOPE_THREAD] = TRACK_UTID, [SCOPE_PROCESS] = TRACK_UPID, [SCOPE_CPU] = TRACK_CPU, [SCOPE_GPU] = TRACK_UGPU};
    struct machine *machine = import->machine;
    uint32_t owners[] = {0, NO_ID, NO_ID, NO_ID, NO_ID};
    if (has_int(track, OWN_TRACK_TID))
        owners[SCOPE_THREAD] = threads_thread_at(machine->threads, NO_PID, int_or_null(track, OWN_TRACK_TID), TS_MAX);
    if (has_int(track, OWN_TRACK_PID))
        owners[SCOPE_PROCESS] = threads_process_at(machine->threads, int_or_null(track, OWN_TRACK_PID), TS_MAX);
    if (has_int(track, OWN_TRACK_CPU) && int_of(track, OWN_TRACK_CPU) < MAX_CPUS) {
        owners[SCOPE_CPU] = (uint32_t)int_of(track, OWN_TRACK_CPU);
        (void)vector_at(&machine->cpus, owners[SCOPE_CPU]);
    }
    if (has_int(track, OWN_TRACK_GPU))
        owners[SCOPE_GPU] = gpu_by_number(import->gpus, int_or_null(track, OWN_TRACK_GPU));
    enum track_scope scope = SCOPE_GLOBAL;
    for (enum track_scope other = SCOPE_GPU; other > SCOPE_GLOBAL; other--)
        scope = owners[other] != NO_ID ? other : scope;

    struct table *table = &machine->store->tables[TABLE_TRACK];
    const struct track_type *type =
        type_like(scope, bytes_of(track, OWN_TRACK_TYPE), int_of(track, OWN_TRACK_IS_COUNTER));
    uint32_t file = exported_file(import, int_of(track, OWN_TRACK_FILE_ID));
    uint32_t row =
        tracks_get(machine->tracks, &(struct track_key){type, file, owners[scope], .detail = table->row_count});
    for (enum track_scope other = SCOPE_THREAD; other <= SCOPE_GPU; other++)
        table_set(table, columns[other], row, cell_from_id(owners[other]));
    return row;
}

static void add_groups(struct import *import, uint32_t track, struct str message)
{
    struct repeated groups = repeated_in(message, OWN_TRACK_GROUP);
    for (struct fields group; next_message(&groups, &group);) {
        struct row row = table_append(&import->machine->store->tables[TABLE_GPU_COUNTER_GROUP]);
        row_set(row, GROUP_GROUP_ID, (int32_t)int_of(&group, OWN_GROUP_ID));
        row_set(row, GROUP_TRACK_ID, track);
        row_set(row, GROUP_NAME, text_of(&group, OWN_GROUP_NAME, import));
        row_set(row, GROUP_DESCRIPTION, text_of(&group, OWN_GROUP_DESCRIPTION, import));
    }
}

static void add_track(struct exported_tracks *self, const struct trace_packet *packet, uint64_t id, struct str message)
{
    struct import *import = packet->import;
    struct table *table = &import->machine->store->tables[TABLE_TRACK];
    struct fields track;
    if (!fields_read_checked(&track, message, packet))
        return;
    uint32_t row = add_track_row(import, &track);
    table_set(table, TRACK_NAME, row, text_of(&track, OWN_TRACK_NAME, import));
    table_set(table, TRACK_TYPE, row, text_of(&track, OWN_TRACK_TYPE, import));
    table_set(table, TRACK_UNIT, row, text_of(&track, OWN_TRACK_UNIT, import));
    table_set(table, TRACK_DESCRIPTION, row, text_of(&track, OWN_TRACK_DESCRIPTION, import));
    table_set(table, TRACK_GPU_ID, row, int_or_null(&track, OWN_TRACK_GPU_ID));
    table_set(table, TRACK_DIMENSION_ARG_SET_ID, row, exported_args_store(packet, message, OWN_TRACK_DIMENSION));
    table_set(table, TRACK_SOURCE_ARG_SET_ID, row, exported_args_store(packet, message, OWN_TRACK_SOURCE_ARG));
    if (has_int(&track, OWN_TRACK_PARENT_ID))
        table_set(table, TRACK_PARENT_ID, row,
                  cell_from_id(map_get(&self->track_by_id, int_of(&track, OWN_TRACK_PARENT_ID), 0)));
    add_groups(import, row, message);
    map_put(&self->track_by_id, id, 0, row);
}

/* NO_ID, and counted, if no such track was described. */
static uint32_t find_track(const struct exported_tracks *self, const struct trace_packet *packet, uint64_t id,
                           bool is_counter)
{
    const struct table *table = &packet->import->machine->store->tables[TABLE_TRACK];
    uint32_t track = map_get(&self->track_by_id, id, 0);
    if (likely(track != MAP_MISSING && table_get(table, TRACK_IS_COUNTER, track) == is_counter))
        return track;
    packet_problem(packet, PROBLEM_TRACK_EVENT_INVALID);
    return NO_ID;
}

static struct shown_event read_event(const struct trace_packet *packet, const struct fields *own)
{
    struct shown_event event = {0};
    struct str message = wire_get_bytes(packet->body, WIRE_LEN(FIELD_TRACK_EVENT));
    struct wire wire = wire_of(message);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == EVENT_NAME_IID)
            event.name = packet_interned_text(packet, INTERNED_EVENT_NAMES, field.value);
        else if (field.tag == WIRE_INT(EVENT_CATEGORY_IIDS))
            event.category = packet_interned_text(packet, INTERNED_CATEGORIES, field.value);
        else if (field.tag == EVENT_VALUE || field.tag == EVENT_REAL_VALUE)
            event.value = field.tag == EVENT_VALUE ? (double)(int64_t)field.value : wire_real(field.value);
        else if (field.tag == EVENT_ANNOTATION && !event.arg_set &&
                 wire_get_int(wire_bytes(&field), ANNOTATION_NAME_IID) % NAME_CLASS_COUNT != CLASS_NOTE)
            event.arg_set = packet_arg_set(packet, 0);
    }
    if (unlikely(!wire_is_done(&wire)))
        packet_problem(packet, PROBLEM_PACKET_DAMAGED);
    if (int_of(own, OWN_HAS_IDS))
        exported_args_find_ids(packet, message, EVENT_ANNOTATION >> 3);
    return event;
}

static void add_slice(struct exported_tracks *self, const struct trace_packet *packet, const struct fields *own,
                      struct slice_mark mark, int64_t dur)
{
    struct thread_clocks clocks = {int_or_null(own, OWN_THREAD_TS), int_or_null(own, OWN_THREAD_TS + 1),
                                   int_or_null(own, OWN_THREAD_TS + 2), int_or_null(own, OWN_THREAD_TS + 3)};
    if (own->numbers >> OWN_THREAD_TS & 15)
        mark.thread = &clocks;
    uint32_t id = (uint32_t)int_of(own, OWN_SLICE_ID);
    if (self->slices.count && id <= vector_last(&self->slices)->id)
        self->slices.count = 0; /* Another export was appended to the file. */
    const struct loaded_slice *parent =
        has_int(own, OWN_PARENT_GAP) ? find_slice(self, id - int_of(own, OWN_PARENT_GAP)) : NULL;
    slice_handle handle = slices_add_nested(packet->import->machine->slices, &mark, dur,
                                            (uint32_t)int_of(own, OWN_DEPTH), parent ? &parent->handle : NULL);
    vector_push(&self->slices, {id, handle});
}

static void add_state(struct machine *machine, const struct slice_mark *mark, int64_t dur)
{
    struct row row = table_append(&machine->store->tables[TABLE_TRACK_STATE]);
    row_set(row, TRACK_STATE_TS, mark->ts);
    row_set(row, TRACK_STATE_DUR, dur);
    row_set(row, TRACK_STATE_TRACK_ID, mark->track);
    row_set(row, TRACK_STATE_CATEGORY, mark->category);
    row_set(row, TRACK_STATE_VALUE, mark->name);
    row_set(row, TRACK_STATE_ARG_SET_ID, mark->arg_set ? mark->arg_set : CELL_NULL);
    slices_widen_bounds(machine->slices, mark->ts);
    slices_widen_bounds(machine->slices, mark->ts + max_i64(dur, 0));
}

static void add_event(struct exported_tracks *self, const struct trace_packet *packet, const struct fields *own)
{
    struct machine *machine = packet->import->machine;
    uint64_t kind = int_of(own, OWN_KIND), earlier = int_of(own, OWN_EARLIER);
    uint32_t track = find_track(self, packet, int_of(own, OWN_TRACK_ID), kind == OWN_KIND_VALUE);
    if (track == NO_ID || packet->ts_is_lost)
        return;
    int64_t ts = packet->ts - (int64_t)min_u64(earlier, TS_MAX);
    if (unlikely(earlier > TS_MAX || int_of(own, OWN_DUR) > (uint64_t)(TS_MAX - max_i64(ts, 0)))) {
        packet_problem(packet, PROBLEM_TRACK_EVENT_TIME_INVALID);
        return;
    }
    int64_t dur = has_int(own, OWN_DUR) ? (int64_t)int_of(own, OWN_DUR) : -1;
    struct shown_event event = read_event(packet, own);
    struct slice_mark mark = {ts, track, event.name, event.category, event.arg_set};
    if (kind == OWN_KIND_SLICE) {
        add_slice(self, packet, own, mark, dur);
    } else if (kind == OWN_KIND_STATE) {
        add_state(machine, &mark, dur);
    } else {
        struct table *counter = &machine->store->tables[TABLE_COUNTER];
        tracks_add_value(machine->tracks, track, ts, event.value);
        if (event.arg_set)
            table_set(counter, COUNTER_ARG_SET_ID, counter->row_count - 1, event.arg_set);
    }
}

static void add_ftrace_values(const struct exported_tracks *self, const struct trace_packet *packet, uint64_t id)
{
    uint32_t track = find_track(self, packet, id, true);
    struct repeated events = repeated_in(wire_get_bytes(packet->body, PACKET_FTRACE_EVENTS), BUNDLE_EVENT >> 3);
    for (struct str event; track != NO_ID && next_bytes(&events, &event);) {
        uint64_t ticks = 0, state = 0;
        struct wire wire = wire_of(event);
        for (struct wire_field field; wire_next(&wire, &field);) {
            if (field.tag == FTRACE_TIMESTAMP)
                ticks = field.value;
            else if (wire_type(&field) == WIRE_BYTES)
                state = wire_get_int(wire_bytes(&field), power_state_tag(field.tag));
        }
        int64_t ts;
        if (packet_convert_time(packet, packet->clock, (int64_t)ticks, &ts))
            tracks_add_value(packet->import->machine->tracks, track, ts, (double)state);
    }
}

static void add_gpu_values(const struct exported_tracks *self, const struct trace_packet *packet)
{
    struct repeated samples = repeated_in(wire_get_bytes(packet->body, PACKET_GPU_COUNTERS), GPU_COUNTERS_SAMPLE >> 3);
    for (struct fields sample; !packet->ts_is_lost && next_message(&samples, &sample);) {
        uint32_t track = find_track(self, packet, int_of(&sample, GPU_SAMPLE_ID >> 3), true);
        double value = has_int(&sample, GPU_SAMPLE_REAL >> 3) ? wire_real(int_of(&sample, GPU_SAMPLE_REAL >> 3))
                                                              : (double)(int64_t)int_of(&sample, GPU_SAMPLE_INT >> 3);
        if (track != NO_ID)
            tracks_add_value(packet->import->machine->tracks, track, packet->ts, value);
    }
}

static void add_flow(const struct trace_packet *packet, struct str message)
{
    struct import *import = packet->import;
    struct fields flow;
    if (!fields_read_checked(&flow, message, packet))
        return;
    slice_handle out = exported_slice(import, int_of(&flow, OWN_FLOW_OUT));
    slice_handle in = exported_slice(import, int_of(&flow, OWN_FLOW_IN));
    if (out == NO_ID || in == NO_ID) {
        problems_add(import->machine->problems, PROBLEM_FLOW_WITHOUT_SLICE, 1, packet->ts);
    } else if (!has_int(&flow, OWN_FLOW_TRACE_ID)) {
        flows_link(import->machine->store, packet->ts, out, in);
    } else {
        struct flow_point point = {packet->ts, int_of(&flow, OWN_FLOW_TRACE_ID), import->machine->file, FLOW_BEGIN,
                                   out};
        flows_add(import->machine->store, &point);
        int64_t args = exported_args_store(packet, message, OWN_FLOW_ARG);
        point = (struct flow_point){point.ts, point.id, point.scope, FLOW_END, in, args == CELL_NULL ? 0 : args};
        flows_add(import->machine->store, &point);
    }
}

static void take(void *state, const struct trace_packet *packet)
{
    struct fields own;
    if (!fields_read_checked(&own, packet->payload, packet))
        return;
    uint64_t kind = int_of(&own, OWN_KIND);
    if (kind >= OWN_KIND_SLICE && kind <= OWN_KIND_STATE) {
        add_event(state, packet, &own);
    } else if (kind == OWN_KIND_FTRACE_VALUES) {
        add_ftrace_values(state, packet, int_of(&own, OWN_TRACK_ID));
    } else if (kind == OWN_KIND_GPU_VALUES) {
        add_gpu_values(state, packet);
    } else if (kind != OWN_KIND_NONE) {
        packet_problem(packet, PROBLEM_PACKET_NOT_READ);
    } else if (has_bytes(&own, OWN_TRACK)) {
        add_track(state, packet, int_of(&own, OWN_TRACK_ID), bytes_of(&own, OWN_TRACK));
    } else {
        struct repeated flows = repeated_in(packet->payload, OWN_FLOW);
        for (struct str flow; next_bytes(&flows, &flow);)
            add_flow(packet, flow);
    }
}

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    (void)packets;
    import->exported_tracks = state;
}

static void free_state(void *state)
{
    struct exported_tracks *self = state;
    map_free(&self->track_by_id);
    vector_free(&self->slices);
}

const struct data_source exported_tracks_source = {{FIELD_OWN_TRACKS}, sizeof(struct exported_tracks), start, take,
                                                   .free = free_state, .read_args = read_exported_args};
