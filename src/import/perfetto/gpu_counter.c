/* GpuCounterEvent: descriptors, inline or interned, and the samples that they give names to. */
#include "base/prefetch.h"
#include "format/proto/counter_units.h"
#include "gpu/counters.h"
#include "import/perfetto/fields.h"

enum { GPU_COUNTER_PACKET = 52, INTERNED_DESCRIPTORS = 47 };
enum { COUNTERS_DESCRIPTOR = 1, COUNTERS_SAMPLE, COUNTERS_GPU_ID, COUNTERS_DESCRIPTOR_IID };
enum { INTERNED_DESCRIPTOR = 2, INTERNED_GPU_ID };
enum { DESCRIPTOR_SPEC = 1, DESCRIPTOR_BLOCK, DESCRIPTOR_GROUPS = 6 };
enum { BLOCK_NAME = WIRE_LEN(3) };
enum { SPEC_ID = 1, SPEC_NAME, SPEC_DESCRIPTION, SPEC_UNITS = 7, SPEC_PER_UNITS, SPEC_GROUPS = 10, SPEC_DIRECTION };
enum { LOOKS_FORWARDS = 2 };
enum { DECLARED_ID = 1, DECLARED_NAME, DECLARED_DESCRIPTION, DECLARED_MEMBERS };
enum { SAMPLE_ID = WIRE_INT(1), SAMPLE_INT = WIRE_INT(2), SAMPLE_REAL = WIRE_TAG(3, WIRE_FIXED64) };

/*
 * A counter's id holds in a scope: an interned descriptor, or else the sequence, since two producers may well pick the
 * same ids. A sequence that declared none uses the first in the file.
 */
#define ANY_SEQUENCE (UINT64_C(1) << 32)

static const struct track_type backward_track = {"gpu_counter", SCOPE_GPU, true, .looks_back = true};
static const struct track_type forward_track = {"gpu_counter", SCOPE_GPU, true};

struct counter {
    uint32_t track, ugpu;
    string_id name;
    bool is_new;      /* its descriptor is being read */
    bool omits_zeros; /* the producer leaves out a 0 that follows a 0 */
    int64_t zero_ts;  /* the time of its last sample if that was 0, or CELL_NULL */
};

struct counter_group {
    string_id name, description;
};

struct gpu_counters {
    struct import *import;
    VECTOR(struct counter) counters;
    struct map counter_by_id, counter_by_track, scope_by_iid;
    VECTOR(int64_t) last_sample_ts; /* by sequence */

    /* Of the descriptor being read. */
    VECTOR(struct counter_group) groups;
    struct map group_by_id;
    VECTOR(char) unit;
};

/* What a worker makes of a packet. */
struct samples {
    uint32_t count, incomplete;
    bool has_more; /* a descriptor, its id, or damage */
    struct sample {
        uint64_t id;
        double value;
    } all[];
};

struct descriptor {
    struct str message;
    uint64_t scope;
    uint32_t ugpu;
    bool omits_zeros;
};

static void start(void *state, struct import *import, struct proto_packets *packets)
{
    (void)packets;
    ((struct gpu_counters *)state)->import = import;
}

static void append_units(struct gpu_counters *self, struct repeated units, char separator)
{
    for (uint64_t unit; repeated_next(&units, &unit);) {
        const char *name = NAME_IN(measure_units, unit, "Unknown");
        if (!*name)
            continue;
        if (separator)
            vector_push(&self->unit, separator);
        for (; *name; name++)
            vector_push(&self->unit, *name);
        separator = ':';
    }
}

/* As in "Pixel/s" or "Triangle/ms:ms". */
static string_id make_unit(struct gpu_counters *self, struct str spec)
{
    struct repeated units = repeated_in(spec, SPEC_UNITS), per_units = repeated_in(spec, SPEC_PER_UNITS);
    self->unit.count = 0;
    append_units(self, units, 0);
    append_units(self, per_units, '/');
    if (self->unit.count)
        return string_pool_intern(self->import->file->strings, (struct str){self->unit.items, self->unit.count});
    uint64_t none;
    return repeated_next(&units, &none) || repeated_next(&per_units, &none)
               ? store_intern(self->import->machine->store, "")
               : STRING_NONE;
}

static void add_to_group(struct gpu_counters *self, uint32_t track, uint32_t group_id, bool is_named)
{
    struct row row = table_append(&self->import->machine->store->tables[TABLE_GPU_COUNTER_GROUP]);
    row_set(row, GROUP_GROUP_ID, (int32_t)group_id);
    row_set(row, GROUP_TRACK_ID, track);
    uint32_t at = is_named ? map_get(&self->group_by_id, group_id, 0) : MAP_MISSING;
    if (at != MAP_MISSING) {
        row_set(row, GROUP_NAME, self->groups.items[at].name);
        row_set(row, GROUP_DESCRIPTION, self->groups.items[at].description);
    }
}

static void describe_track(struct gpu_counters *self, uint32_t track, struct str message, const struct fields *spec)
{
    struct table *tracks = &self->import->machine->store->tables[TABLE_TRACK];
    table_set(tracks, TRACK_DESCRIPTION, track, text_of(spec, SPEC_DESCRIPTION, self->import));
    table_set(tracks, TRACK_UNIT, track, make_unit(self, message));
    struct repeated groups = repeated_in(message, SPEC_GROUPS);
    bool has_group = false;
    for (uint64_t group; repeated_next(&groups, &group); has_group = true)
        add_to_group(self, track, (uint32_t)group, true);
    if (!has_group)
        add_to_group(self, track, 0, false);
}

static void add_counter(struct gpu_counters *self, const struct trace_packet *packet,
                        const struct descriptor *descriptor, struct str message)
{
    struct fields spec;
    fields_read(&spec, message);
    uint32_t id = (uint32_t)int_of(&spec, SPEC_ID), at = map_get(&self->counter_by_id, descriptor->scope, id);
    string_id name = text_of(&spec, SPEC_NAME, self->import);
    if (!has_int(&spec, SPEC_ID) || name == STRING_NONE ||
        (at != MAP_MISSING &&
         (self->counters.items[at].name != name || self->counters.items[at].ugpu != descriptor->ugpu))) {
        packet_problem(packet, PROBLEM_COUNTER_SPEC_INVALID);
        return;
    }
    bool looks_back = int_of(&spec, SPEC_DIRECTION) != LOOKS_FORWARDS;
    struct track_key key = {looks_back ? &backward_track : &forward_track, self->import->machine->file,
                            descriptor->ugpu, name, id};
    uint32_t track = gpu_track_get(self->import->gpus, &key, descriptor->ugpu);
    at = map_get(&self->counter_by_track, track, 0);
    if (at == MAP_MISSING) {
        at = (uint32_t)self->counters.count;
        vector_push(&self->counters,
                    {track, descriptor->ugpu, name, true, looks_back && descriptor->omits_zeros, CELL_NULL});
        map_put(&self->counter_by_track, track, 0, at);
        describe_track(self, track, message, &spec);
    }
    map_put(&self->counter_by_id, descriptor->scope, id, at);
    if (descriptor->scope < ANY_SEQUENCE && map_get(&self->counter_by_id, ANY_SEQUENCE, id) == MAP_MISSING)
        map_put(&self->counter_by_id, ANY_SEQUENCE, id, at);
}

/* Mesa's pps-producer puts the kernel driver's name before that of each block. */
static bool is_from_mesa(struct str descriptor)
{
    static const char *const drivers[] = {"i915.", "xe.", "msm.", "panfrost.", "panthor.", "v3d."};
    struct str name = wire_get_bytes(wire_get_bytes(descriptor, WIRE_LEN(DESCRIPTOR_BLOCK)), BLOCK_NAME);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (str_starts_with(name, str_from(drivers[i])))
            return true;
    }
    return false;
}

static void name_groups(struct gpu_counters *self, struct str descriptor)
{
    self->groups.count = 0;
    map_free(&self->group_by_id);
    struct repeated groups = repeated_in(descriptor, DESCRIPTOR_GROUPS);
    for (struct fields group; next_message(&groups, &group);) {
        map_put(&self->group_by_id, (uint32_t)int_of(&group, DECLARED_ID), 0, (uint32_t)self->groups.count);
        vector_push(&self->groups, {text_of(&group, DECLARED_NAME, self->import),
                                    text_of(&group, DECLARED_DESCRIPTION, self->import)});
    }
}

static void add_members(struct gpu_counters *self, const struct descriptor *descriptor)
{
    struct repeated groups = repeated_in(descriptor->message, DESCRIPTOR_GROUPS);
    for (struct str group; next_bytes(&groups, &group);) {
        uint32_t group_id = (uint32_t)wire_get_int(group, WIRE_INT(DECLARED_ID));
        struct repeated members = repeated_in(group, DECLARED_MEMBERS);
        for (uint64_t id; repeated_next(&members, &id);) {
            uint32_t at = map_get(&self->counter_by_id, descriptor->scope, (uint32_t)id);
            if (at != MAP_MISSING && self->counters.items[at].is_new)
                add_to_group(self, self->counters.items[at].track, group_id, true);
        }
    }
}

/* Producers send a descriptor again whenever their state is cleared, which adds nothing. */
static void add_descriptor(struct gpu_counters *self, const struct trace_packet *packet, struct str message,
                           uint64_t scope, uint64_t gpu_id)
{
    struct descriptor descriptor = {message, scope, gpu_by_packet_id(self->import->gpus, (uint32_t)gpu_id),
                                    is_from_mesa(message)};
    size_t first_new = self->counters.count;
    name_groups(self, message);
    struct repeated specs = repeated_in(message, DESCRIPTOR_SPEC);
    for (struct str spec; next_bytes(&specs, &spec);)
        add_counter(self, packet, &descriptor, spec);
    add_members(self, &descriptor);
    for (size_t i = first_new; i < self->counters.count; i++)
        self->counters.items[i].is_new = false;
}

static uint64_t interned_scope(struct gpu_counters *self, const struct trace_packet *packet, uint64_t iid)
{
    uint32_t number = map_get(&self->scope_by_iid, packet->sequence->generation, iid);
    if (number != MAP_MISSING)
        return ANY_SEQUENCE + 1 + number;
    struct fields interned;
    fields_read(&interned, packet_interned(packet, INTERNED_DESCRIPTORS, iid));
    if (!has_bytes(&interned, INTERNED_DESCRIPTOR))
        return UINT64_MAX;
    number = (uint32_t)self->scope_by_iid.count;
    map_put(&self->scope_by_iid, packet->sequence->generation, iid, number);
    add_descriptor(self, packet, bytes_of(&interned, INTERNED_DESCRIPTOR), ANY_SEQUENCE + 1 + number,
                   int_of(&interned, INTERNED_GPU_ID));
    return ANY_SEQUENCE + 1 + number;
}

static ALWAYS_INLINE bool read_sample(struct str message, struct sample *sample)
{
    bool has_value = false;
    struct wire wire = wire_of(message);
    struct wire_field field;
    uint64_t id = likely(wire_next_int(&wire, SAMPLE_ID, &field)) ? (uint32_t)field.value : UINT64_MAX;
    if (wire_next_int(&wire, SAMPLE_INT, &field)) {
        sample->value = (double)(int64_t)field.value;
        has_value = true;
    }
    while (wire_next(&wire, &field)) {
        if (field.tag == SAMPLE_ID) {
            id = (uint32_t)field.value;
        } else if (field.tag == SAMPLE_INT || field.tag == SAMPLE_REAL) {
            sample->value = field.tag == SAMPLE_INT ? (double)(int64_t)field.value : wire_real(field.value);
            has_value = true;
        }
    }
    sample->id = id;
    return has_value && id != UINT64_MAX;
}

static void prepare(uint32_t number, struct str payload, prepared_words *prepared)
{
    (void)number;
    enum { LEAST_SAMPLE_BYTES = 6 };
    size_t most = payload.size / LEAST_SAMPLE_BYTES + 1;
    vector_reserve(prepared, (sizeof(struct samples) + most * sizeof(struct sample)) / 8);
    struct samples *samples = (struct samples *)(prepared->items + prepared->count);
    uint32_t count = 0, incomplete = 0;
    bool has_more = false;
    struct wire wire = wire_of(payload);
    for (struct wire_field field;
         wire_next_bytes(&wire, WIRE_LEN(COUNTERS_SAMPLE), &field) || wire_next(&wire, &field);) {
        prefetch_ahead_of_writes(&samples->all[count]);
        if (field.tag != WIRE_LEN(COUNTERS_SAMPLE))
            has_more |= field.tag != WIRE_INT(COUNTERS_GPU_ID);
        else if (likely(read_sample(wire_bytes(&field), &samples->all[count])))
            count++;
        else
            incomplete++;
    }
    *samples = (struct samples){count, incomplete, has_more || !wire_is_done(&wire)};
    prepared->count += (sizeof(struct samples) + count * sizeof(struct sample)) / 8;
}

/* NULL if there is none. */
static ALWAYS_INLINE struct counter *find_counter(struct gpu_counters *self, uint64_t scope, uint64_t id)
{
    uint32_t at = map_get(&self->counter_by_id, scope, id);
    if (unlikely(at == MAP_MISSING && scope < ANY_SEQUENCE))
        at = map_get(&self->counter_by_id, ANY_SEQUENCE, id);
    return at == MAP_MISSING ? NULL : &self->counters.items[at];
}

static void add_samples(struct gpu_counters *self, const struct trace_packet *packet, uint64_t scope)
{
    const struct samples *samples = packet->prepared;
    struct tracks *tracks = self->import->machine->tracks;
    int64_t *last_ts = vector_at(&self->last_sample_ts, packet->sequence->index);
    int64_t previous_ts = *last_ts, ts = *last_ts = packet->ts;
    uint32_t unknown = samples->incomplete;
    for (const struct sample *sample = samples->all, *end = sample + samples->count; sample < end; sample++) {
        struct counter *counter = find_counter(self, scope, sample->id);
        if (unlikely(!counter)) {
            unknown++;
            continue;
        }
        if (counter->omits_zeros) {
            /* Without the last of the missing zeros, this value would describe the whole silence. */
            if (counter->zero_ts != CELL_NULL && counter->zero_ts < previous_ts && previous_ts < ts)
                tracks_add_value(tracks, counter->track, previous_ts, 0);
            counter->zero_ts = sample->value == 0 ? ts : CELL_NULL;
        }
        tracks_add_value(tracks, counter->track, ts, sample->value);
    }
    problems_add(self->import->problems, PROBLEM_COUNTER_SAMPLE_UNKNOWN, unknown, packet->place);
}

/* False if the packet is damaged. */
static bool take_descriptor(struct gpu_counters *self, const struct trace_packet *packet, uint64_t *scope)
{
    struct fields event;
    if (!fields_read_checked(&event, packet->payload, packet))
        return false;
    if (has_int(&event, COUNTERS_DESCRIPTOR_IID))
        *scope = interned_scope(self, packet, int_of(&event, COUNTERS_DESCRIPTOR_IID));
    else if (has_bytes(&event, COUNTERS_DESCRIPTOR))
        add_descriptor(self, packet, bytes_of(&event, COUNTERS_DESCRIPTOR), *scope, int_of(&event, COUNTERS_GPU_ID));
    return true;
}

static void take(void *state, const struct trace_packet *packet)
{
    const struct samples *samples = packet->prepared;
    uint64_t scope = packet->sequence->id;
    if (samples->has_more && !take_descriptor(state, packet, &scope))
        return;
    if (packet->has_ts)
        add_samples(state, packet, scope);
    else if (!packet->ts_is_lost && samples->count + samples->incomplete)
        packet_problem(packet, PROBLEM_COUNTER_WITHOUT_TIME);
}

static void free_state(void *state)
{
    struct gpu_counters *self = state;
    vector_free(&self->counters);
    vector_free(&self->last_sample_ts);
    vector_free(&self->groups);
    vector_free(&self->unit);
    map_free(&self->counter_by_id);
    map_free(&self->counter_by_track);
    map_free(&self->scope_by_iid);
    map_free(&self->group_by_id);
}

const struct data_source gpu_counter_source = {{GPU_COUNTER_PACKET}, sizeof(struct gpu_counters), start, take,
                                               .free = free_state,   .prepare = prepare};
