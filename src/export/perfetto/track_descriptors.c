/* Describes each track twice in one packet: as Perfetto's UI should show it, and as its row was. */
#include <inttypes.h>
#include <stdio.h>

#include "export/perfetto/track_writer.h"

enum group_kind { GROUP_OF_CPU, GROUP_OF_GPU, GROUP_OF_TYPE };
enum { ORDER_BY_NAME = 1 };

static void put_descriptor(struct track_writer *self, uint64_t uuid, uint64_t parent_uuid, struct str name)
{
    proto_put_uint(&self->event, TRACK_DESC_UUID, uuid);
    if (parent_uuid)
        proto_put_uint(&self->event, TRACK_DESC_PARENT, parent_uuid);
    proto_put_bytes(&self->event, TRACK_DESC_NAME, name);
}

static struct str name_group(const struct track_writer *self, enum group_kind kind, int64_t key, char *text,
                             size_t size)
{
    const struct table *gpus = &self->store->tables[TABLE_GPU];
    if (kind == GROUP_OF_TYPE)
        return store_text(self->store, key);
    if (kind == GROUP_OF_CPU) {
        snprintf(text, size, "CPU %" PRId64, key);
    } else {
        struct str name = store_text(self->store, table_get(gpus, GPU_NAME, (uint32_t)key));
        snprintf(text, size, "GPU %" PRId64 "%s%.*s", table_get(gpus, GPU_GPU, (uint32_t)key), name.size ? ": " : "",
                 (int)min_u64(name.size, size / 2), name.data);
    }
    return str_from(text);
}

static uint64_t group_uuid(struct track_writer *self, uint32_t machine, enum group_kind kind, int64_t key)
{
    uint64_t where = (uint64_t)machine << 8 | kind;
    uint32_t known = map_get(&self->groups, where, (uint64_t)key);
    if (known != MAP_MISSING)
        return known;
    uint64_t uuid = perfetto_new_uuid(self->export);
    map_put(&self->groups, where, (uint64_t)key, (uint32_t)uuid);
    char text[256];
    track_packet_start(self, machine);
    put_descriptor(self, uuid, 0, name_group(self, kind, key, text, sizeof(text)));
    proto_put_uint(&self->event, TRACK_DESC_CHILD_ORDERING, ORDER_BY_NAME);
    track_packet_close(self, track_packet_open(self, CELL_NULL), PACKET_TRACK_DESCRIPTOR);
    return uuid;
}

static bool has_type(const struct track_writer *self, uint32_t id, struct str type)
{
    return str_equal(store_text(self->store, track_cell(self, TRACK_TYPE, id)), type);
}

/* The id of its parent, if that has been written, or CELL_NULL. */
static int64_t written_parent(const struct track_writer *self, uint32_t id)
{
    int64_t parent = track_cell(self, TRACK_PARENT_ID, id);
    return parent >= 0 && parent < id && self->tracks[parent].uuid ? parent : CELL_NULL;
}

/* A track of jobs goes under its GPU even if, like Kineto's, it poses as a thread's. */
static uint64_t find_parent_uuid(struct track_writer *self, uint32_t id)
{
    const struct written_track *track = &self->tracks[id];
    int64_t cell;
    if (track->engine != CELL_NULL) {
        cell = table_get(&self->store->tables[TABLE_GPU_ENGINE], ENGINE_UGPU, (uint32_t)track->engine);
        return group_uuid(self, track->machine, GROUP_OF_GPU, cell);
    }
    if ((cell = written_parent(self, id)) != CELL_NULL)
        return self->tracks[cell].uuid;
    if ((cell = track_cell(self, TRACK_UTID, id)) != CELL_NULL)
        return perfetto_thread_uuid(self->export, (uint32_t)cell);
    if ((cell = track_cell(self, TRACK_UPID, id)) != CELL_NULL)
        return perfetto_process_uuid(self->export, (uint32_t)cell);
    if ((cell = track_cell(self, TRACK_CPU, id)) != CELL_NULL)
        return group_uuid(self, track->machine, GROUP_OF_CPU, cell);
    if ((cell = track_cell(self, TRACK_UGPU, id)) != CELL_NULL)
        return group_uuid(self, track->machine, GROUP_OF_GPU, cell);
    /* The kernel has hundreds of counters of some types. */
    if (track_cell(self, TRACK_IS_COUNTER, id) && !has_type(self, id, STR("global_counter_track_event")))
        return group_uuid(self, track->machine, GROUP_OF_TYPE, track_cell(self, TRACK_TYPE, id));
    return 0;
}

/* Returns false if the track needs no descriptor, because it is a thread's own or Perfetto makes one itself. */
static bool place_track(struct track_writer *self, uint32_t id)
{
    struct written_track *track = &self->tracks[id];
    track->uuid = perfetto_track_uuid(id);
    track->shown_name = cell_string(track_cell(self, TRACK_NAME, id));
    if (track->shown_name == STRING_NONE && track->engine != CELL_NULL)
        track->shown_name =
            cell_string(table_get(&self->store->tables[TABLE_GPU_ENGINE], ENGINE_NAME, (uint32_t)track->engine));
    if (track->shown_name == STRING_NONE)
        track->shown_name = cell_string(track_cell(self, TRACK_TYPE, id));
    if (track->native_tag)
        return false;
    track->parent_uuid = find_parent_uuid(self, id);
    /* A second file's slices need not nest with the first's, so only one track becomes the thread's own. */
    if (track->engine != CELL_NULL || !has_type(self, id, STR("thread_execution")) ||
        map_get(&self->taken, track->parent_uuid, 0) != MAP_MISSING)
        return true;
    map_put(&self->taken, track->parent_uuid, 0, id);
    track->uuid = track->parent_uuid;
    return false;
}

static void put_shown_track(struct track_writer *self, uint32_t id)
{
    static const char *const units[] = {NULL, "ns", "count", "bytes"};
    const struct written_track *track = &self->tracks[id];
    struct proto_writer *to = &self->event;
    put_descriptor(self, track->uuid, track->parent_uuid, store_text(self->store, track->shown_name));
    put_text_cell(self, to, TRACK_DESC_DESCRIPTION, track_cell(self, TRACK_DESCRIPTION, id));
    struct str type = store_text(self->store, track_cell(self, TRACK_TYPE, id));
    str_split(&type, '_');
    if (str_equal(type, STR("state_track_event")))
        proto_put_bytes(to, TRACK_DESC_STATE, STR(""));
    if (!track_cell(self, TRACK_IS_COUNTER, id))
        return;
    struct str unit = store_text(self->store, track_cell(self, TRACK_UNIT, id));
    size_t counter = proto_begin(to, TRACK_DESC_COUNTER), known = COUNT_OF(units) - 1;
    while (known && !str_equal(unit, str_from(units[known])))
        known--;
    if (known)
        proto_put_uint(to, COUNTER_DESC_UNIT, known);
    else if (unit.size)
        proto_put_bytes(to, COUNTER_DESC_UNIT_NAME, unit);
    proto_end(to, counter);
}

static void put_owners(struct track_writer *self, uint32_t id)
{
    struct proto_writer *to = &self->event;
    int64_t utid = track_cell(self, TRACK_UTID, id), upid = track_cell(self, TRACK_UPID, id);
    int64_t ugpu = track_cell(self, TRACK_UGPU, id);
    if (utid != CELL_NULL)
        put_int_cell(to, OWN_TRACK_TID, perfetto_tid(self->export, (uint32_t)utid));
    if (upid != CELL_NULL)
        put_int_cell(to, OWN_TRACK_PID, perfetto_pid(self->export, (uint32_t)upid));
    if (ugpu != CELL_NULL)
        put_int_cell(to, OWN_TRACK_GPU, table_get(&self->store->tables[TABLE_GPU], GPU_GPU, (uint32_t)ugpu));
    put_int_cell(to, OWN_TRACK_CPU, track_cell(self, TRACK_CPU, id));
    put_int_cell(to, OWN_TRACK_GPU_ID, track_cell(self, TRACK_GPU_ID, id));
    put_int_cell(to, OWN_TRACK_FILE_ID, track_cell(self, TRACK_TRACE_FILE_ID, id));
}

static void put_row(struct track_writer *self, uint32_t id)
{
    const struct table *groups = &self->store->tables[TABLE_GPU_COUNTER_GROUP];
    struct proto_writer *to = &self->event;
    put_text_cell(self, to, WIRE_LEN(OWN_TRACK_NAME), track_cell(self, TRACK_NAME, id));
    put_text_cell(self, to, WIRE_LEN(OWN_TRACK_TYPE), track_cell(self, TRACK_TYPE, id));
    if (track_cell(self, TRACK_IS_COUNTER, id))
        put_int_cell(to, OWN_TRACK_IS_COUNTER, 1);
    put_text_cell(self, to, WIRE_LEN(OWN_TRACK_UNIT), track_cell(self, TRACK_UNIT, id));
    put_text_cell(self, to, WIRE_LEN(OWN_TRACK_DESCRIPTION), track_cell(self, TRACK_DESCRIPTION, id));
    put_int_cell(to, OWN_TRACK_PARENT_ID, written_parent(self, id));
    put_owners(self, id);
    put_args(self, WIRE_LEN(OWN_TRACK_DIMENSION), track_cell(self, TRACK_DIMENSION_ARG_SET_ID, id));
    put_args(self, WIRE_LEN(OWN_TRACK_SOURCE_ARG), track_cell(self, TRACK_SOURCE_ARG_SET_ID, id));
    for (uint32_t row = self->tracks[id].first_group; row != NO_GROUP; row = self->next_group[row]) {
        size_t group = proto_begin(to, WIRE_LEN(OWN_TRACK_GROUP));
        put_int_cell(to, OWN_GROUP_ID, table_get(groups, GROUP_GROUP_ID, row));
        put_text_cell(self, to, WIRE_LEN(OWN_GROUP_NAME), table_get(groups, GROUP_NAME, row));
        put_text_cell(self, to, WIRE_LEN(OWN_GROUP_DESCRIPTION), table_get(groups, GROUP_DESCRIPTION, row));
        proto_end(to, group);
    }
}

static void write_track(struct track_writer *self, uint32_t id)
{
    bool is_shown = place_track(self, id);
    track_packet_start(self, self->tracks[id].machine);
    put_row(self, id);
    size_t opened = track_packet_open(self, CELL_NULL);
    put_int_cell(&self->export->writer, OWN_TRACK_ID, id);
    proto_put_bytes(&self->export->writer, WIRE_LEN(OWN_TRACK), proto_written(&self->event));
    self->event.count = 0;
    if (is_shown)
        put_shown_track(self, id);
    track_packet_close(self, opened, is_shown ? PACKET_TRACK_DESCRIPTOR : 0);
}

void write_track_descriptors(struct track_writer *self)
{
    for (uint32_t id = 0; id < self->store->tables[TABLE_TRACK].row_count; id++) {
        if (cut_keeps_track(self->export->cut, id))
            write_track(self, id);
    }
}

/* Perfetto's UI draws siblings of one name as one track. */
uint64_t write_lane_descriptor(struct track_writer *self, uint32_t id)
{
    const struct written_track *track = &self->tracks[id];
    uint64_t uuid = perfetto_new_uuid(self->export);
    track_packet_start(self, track->machine);
    put_descriptor(self, uuid, track->parent_uuid,
                   track->uuid == track->parent_uuid ? STR("Overlapping or unfinished")
                                                     : store_text(self->store, track->shown_name));
    track_packet_close(self, track_packet_open(self, CELL_NULL), PACKET_TRACK_DESCRIPTOR);
    return uuid;
}
