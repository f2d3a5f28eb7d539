/*
 * Counter values. Perfetto's UI draws CPU frequency and idle states, GPU frequency and GPU counters properly only from
 * its own messages, so those are used where they can hold a track. It makes one track of each CPU's or GPU's, so a
 * second file's goes out as a counter track, like all the rest.
 */
#include "export/perfetto/track_writer.h"
#include "format/proto/counter_units.h"

enum { GPU_COUNTERS_DESCRIPTOR = WIRE_LEN(1), GPU_COUNTERS_GPU_ID = 3 };
enum { DESCRIPTOR_SPEC = WIRE_LEN(1), DESCRIPTOR_GROUPS = WIRE_LEN(6) };
enum { SPEC_ID = 1, SPEC_NAME, SPEC_DESCRIPTION, SPEC_UNITS = 7, SPEC_PER_UNITS, SPEC_GROUPS = 10, SPEC_DIRECTION };
enum { DECLARED_ID = 1, DECLARED_NAME, DECLARED_DESCRIPTION, DECLARED_MEMBERS };
enum { LOOKS_FORWARDS = 2, LAST_FIXED_GROUP = 7 };
enum { BATCH_BYTES = 16 << 10 };

struct counter_writer {
    struct counter_batch {
        struct proto_writer events; /* FtraceEvents that wait for their bundle */
        bool is_described;
    } * batches; /* by track */
    uint32_t track_count;

    /* The samples of one GPU at one time that wait for their packet. */
    struct proto_writer samples;
    const struct written_track *sampled;
    int64_t sample_ts;

    struct map natives;
    uint32_t *carried;
};

static uint32_t native_tag_of(struct str type)
{
    static const struct {
        const char *type;
        uint32_t tag;
    } natives[] = {{"cpu_frequency", POWER_CPU_FREQUENCY},
                   {"cpu_idle", POWER_CPU_IDLE},
                   {"gpu_frequency", POWER_GPU_FREQUENCY},
                   {"gpu_top_level_frequency", POWER_GPU_FREQUENCY},
                   {"gpu_counter", PACKET_GPU_COUNTERS}};
    for (size_t i = 0; i < COUNT_OF(natives); i++) {
        if (str_equal(type, str_from(natives[i].type)))
            return natives[i].tag;
    }
    return 0;
}

static bool fits_natively(const struct table *counter, uint32_t row, uint32_t tag)
{
    return table_get(counter, COUNTER_TS, row) >= 0 && table_get(counter, COUNTER_ARG_SET_ID, row) == CELL_NULL &&
           (tag == PACKET_GPU_COUNTERS || (uint64_t)table_get(counter, COUNTER_VALUE, row) <= UINT32_MAX);
}

static void choose_native(struct track_writer *self, uint32_t id)
{
    struct written_track *track = &self->tracks[id];
    uint32_t tag = native_tag_of(store_text(self->store, track_cell(self, TRACK_TYPE, id)));
    bool is_of_cpu = tag == POWER_CPU_FREQUENCY || tag == POWER_CPU_IDLE;
    int64_t owner = track_cell(self, is_of_cpu ? TRACK_CPU : TRACK_GPU_ID, id);
    string_id name = cell_string(track_cell(self, TRACK_NAME, id));
    if (!tag || (uint64_t)owner > INT32_MAX || name == STRING_NONE)
        return;
    uint64_t what = (uint64_t)tag << 32 | name, whose = (uint64_t)track->machine << 32 | (uint64_t)owner;
    if (map_get(&self->counters->natives, what, whose) != MAP_MISSING)
        return;
    map_put(&self->counters->natives, what, whose, id);
    track->native_tag = tag;
    track->native_owner = (uint32_t)owner;
}

void choose_native_counters(struct track_writer *self)
{
    const struct table *counter = &self->store->tables[TABLE_COUNTER];
    uint32_t count = self->store->tables[TABLE_TRACK].row_count;
    self->counters = NEW(struct counter_writer);
    self->counters->batches = NEW_ARRAY(struct counter_batch, count);
    self->counters->track_count = count;
    for (uint32_t id = 0; id < count; id++)
        choose_native(self, id);
    for (uint32_t row = 0; self->counters->natives.count && row < counter->row_count; row++) {
        struct written_track *track = &self->tracks[table_get(counter, COUNTER_TRACK_ID, row)];
        if (track->native_tag && !fits_natively(counter, row, track->native_tag))
            track->native_tag = 0;
    }
}

static void put_value(struct proto_writer *to, uint32_t int_tag, uint32_t real_tag, int64_t cell)
{
    if (cell > -CELL_WHOLE_LIMIT && cell < CELL_WHOLE_LIMIT)
        proto_put_int(to, int_tag, cell);
    else
        proto_put_double(to, real_tag, cell == CELL_NULL ? NAN : cell_real(cell));
}

static void write_event_value(struct track_writer *self, uint32_t id, int64_t ts, int64_t value, int64_t arg_set)
{
    track_packet_start(self, self->tracks[id].machine);
    put_event_head(self, EVENT_TYPE_COUNTER, self->tracks[id].uuid);
    put_value(&self->event, EVENT_VALUE, EVENT_REAL_VALUE, value);
    put_args(self, EVENT_ANNOTATION, arg_set);
    size_t opened = track_packet_open(self, ts);
    put_int_cell(&self->export->writer, OWN_TRACK_ID, id);
    put_int_cell(&self->export->writer, OWN_KIND, OWN_KIND_VALUE);
    track_packet_close(self, opened, WIRE_LEN(FIELD_TRACK_EVENT));
}

static void write_bundle(struct track_writer *self, uint32_t id)
{
    const struct written_track *track = &self->tracks[id];
    struct proto_writer *events = &self->counters->batches[id].events;
    track_packet_start(self, track->machine);
    proto_put_uint(&self->event, BUNDLE_CPU, track->native_tag == POWER_GPU_FREQUENCY ? 0 : track->native_owner);
    proto_put_raw(&self->event, proto_written(events));
    events->count = 0;
    size_t opened = track_packet_open(self, CELL_NULL);
    put_int_cell(&self->export->writer, OWN_TRACK_ID, id);
    put_int_cell(&self->export->writer, OWN_KIND, OWN_KIND_FTRACE_VALUES);
    track_packet_close(self, opened, PACKET_FTRACE_EVENTS);
}

static void add_ftrace_value(struct track_writer *self, uint32_t id, int64_t ts, int64_t value)
{
    const struct written_track *track = &self->tracks[id];
    struct proto_writer *to = &self->counters->batches[id].events;
    size_t event = proto_begin(to, BUNDLE_EVENT);
    proto_put_int(to, FTRACE_TIMESTAMP, ts);
    proto_put_uint(to, FTRACE_PID, 0);
    size_t fields = proto_begin(to, track->native_tag);
    proto_put_int(to, power_state_tag(track->native_tag), value);
    proto_put_uint(to, power_owner_tag(track->native_tag), track->native_owner);
    proto_end(to, fields);
    proto_end(to, event);
    if (to->count >= BATCH_BYTES)
        write_bundle(self, id);
}

/* `units` is as in "Triangle:ms". */
static void put_units(struct proto_writer *to, uint32_t number, struct str units)
{
    while (units.size) {
        struct str name = str_split(&units, ':');
        for (size_t unit = 1; unit < COUNT_OF(measure_units); unit++) {
            if (str_equal(name, str_from(measure_units[unit])))
                proto_put_uint(to, WIRE_INT(number), unit);
        }
    }
}

static bool is_fixed_group(const struct table *groups, uint32_t row)
{
    return (uint64_t)table_get(groups, GROUP_GROUP_ID, row) <= LAST_FIXED_GROUP &&
           cell_string(table_get(groups, GROUP_NAME, row)) == STRING_NONE;
}

static void put_counter_spec(struct track_writer *self, uint32_t id)
{
    const struct table *groups = &self->store->tables[TABLE_GPU_COUNTER_GROUP];
    struct proto_writer *to = &self->event;
    size_t spec = proto_begin(to, DESCRIPTOR_SPEC);
    put_int_cell(to, SPEC_ID, id);
    put_text_cell(self, to, WIRE_LEN(SPEC_NAME), track_cell(self, TRACK_NAME, id));
    put_text_cell(self, to, WIRE_LEN(SPEC_DESCRIPTION), track_cell(self, TRACK_DESCRIPTION, id));
    struct str unit = store_text(self->store, track_cell(self, TRACK_UNIT, id));
    put_units(to, SPEC_UNITS, str_split(&unit, '/'));
    put_units(to, SPEC_PER_UNITS, unit);
    for (uint32_t row = self->tracks[id].first_group; row != NO_GROUP; row = self->next_group[row]) {
        if (is_fixed_group(groups, row))
            put_int_cell(to, SPEC_GROUPS, table_get(groups, GROUP_GROUP_ID, row));
    }
    /* Loading has moved each value to the start of the time that it describes. */
    put_int_cell(to, SPEC_DIRECTION, LOOKS_FORWARDS);
    proto_end(to, spec);
}

static void describe_gpu_counter(struct track_writer *self, uint32_t id, int64_t ts)
{
    const struct table *groups = &self->store->tables[TABLE_GPU_COUNTER_GROUP];
    struct proto_writer *to = &self->event;
    track_packet_start(self, self->tracks[id].machine);
    size_t descriptor = proto_begin(to, GPU_COUNTERS_DESCRIPTOR);
    put_counter_spec(self, id);
    for (uint32_t row = self->tracks[id].first_group; row != NO_GROUP; row = self->next_group[row]) {
        if (is_fixed_group(groups, row))
            continue;
        size_t group = proto_begin(to, DESCRIPTOR_GROUPS);
        put_int_cell(to, DECLARED_ID, (uint32_t)table_get(groups, GROUP_GROUP_ID, row));
        put_text_cell(self, to, WIRE_LEN(DECLARED_NAME), table_get(groups, GROUP_NAME, row));
        put_text_cell(self, to, WIRE_LEN(DECLARED_DESCRIPTION), table_get(groups, GROUP_DESCRIPTION, row));
        put_int_cell(to, DECLARED_MEMBERS, id);
        proto_end(to, group);
    }
    proto_end(to, descriptor);
    put_int_cell(to, GPU_COUNTERS_GPU_ID, self->tracks[id].native_owner);
    track_packet_close(self, track_packet_open(self, ts), PACKET_GPU_COUNTERS);
}

static void write_samples(struct track_writer *self)
{
    struct counter_writer *counters = self->counters;
    if (counters->samples.count == 0)
        return;
    track_packet_start(self, counters->sampled->machine);
    proto_put_raw(&self->event, proto_written(&counters->samples));
    put_int_cell(&self->event, GPU_COUNTERS_GPU_ID, counters->sampled->native_owner);
    counters->samples.count = 0;
    size_t opened = track_packet_open(self, counters->sample_ts);
    put_int_cell(&self->export->writer, OWN_KIND, OWN_KIND_GPU_VALUES);
    track_packet_close(self, opened, PACKET_GPU_COUNTERS);
}

static void add_gpu_sample(struct track_writer *self, uint32_t id, int64_t ts, int64_t value)
{
    struct counter_writer *counters = self->counters;
    const struct written_track *track = &self->tracks[id], *last = counters->sampled;
    if (last && (ts != counters->sample_ts || track->machine != last->machine ||
                 track->native_owner != last->native_owner || counters->samples.count >= BATCH_BYTES))
        write_samples(self);
    if (unlikely(!counters->batches[id].is_described)) {
        describe_gpu_counter(self, id, ts);
        counters->batches[id].is_described = true;
    }
    counters->sampled = track;
    counters->sample_ts = ts;
    size_t sample = proto_begin(&counters->samples, GPU_COUNTERS_SAMPLE);
    proto_put_uint(&counters->samples, GPU_SAMPLE_ID, id);
    put_value(&counters->samples, GPU_SAMPLE_INT, GPU_SAMPLE_REAL, value);
    proto_end(&counters->samples, sample);
}

static void write_value(struct track_writer *self, uint32_t row, int64_t ts)
{
    const struct table *counter = &self->store->tables[TABLE_COUNTER];
    uint32_t id = (uint32_t)table_get(counter, COUNTER_TRACK_ID, row), tag = self->tracks[id].native_tag;
    int64_t value = table_get(counter, COUNTER_VALUE, row);
    if (!self->tracks[id].uuid)
        return;
    if (tag == PACKET_GPU_COUNTERS)
        add_gpu_sample(self, id, ts, value);
    else if (tag)
        add_ftrace_value(self, id, ts, value);
    else
        write_event_value(self, id, ts, value, table_get(counter, COUNTER_ARG_SET_ID, row));
}

void write_counters(struct track_writer *self)
{
    const struct table *counter = &self->store->tables[TABLE_COUNTER];
    const struct cut *cut = self->export->cut;
    size_t carried_count;
    self->counters->carried = cut_carried_counters(cut, &carried_count);
    for (size_t i = 0; i < carried_count; i++)
        write_value(self, self->counters->carried[i], cut->from);
    for (uint32_t row = table_lower_bound(counter, COUNTER_TS, cut->from); row < counter->row_count; row++) {
        int64_t ts = table_get(counter, COUNTER_TS, row);
        if (ts > cut->to)
            break;
        write_value(self, row, ts);
    }
    write_samples(self);
    for (uint32_t id = 0; id < self->counters->track_count; id++) {
        if (self->counters->batches[id].events.count)
            write_bundle(self, id);
    }
}

void counter_writer_free(struct counter_writer *counters)
{
    if (!counters)
        return;
    for (uint32_t id = 0; id < counters->track_count; id++)
        vector_free(&counters->batches[id].events);
    free(counters->batches);
    vector_free(&counters->samples);
    map_free(&counters->natives);
    free(counters->carried);
    free(counters);
}
