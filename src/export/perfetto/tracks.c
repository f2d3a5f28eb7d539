#include "base/cleanup.h"
#include "export/perfetto/track_writer.h"

static void find_engines(struct track_writer *self)
{
    const struct table *jobs = &self->store->tables[TABLE_GPU_JOB], *slices = &self->store->tables[TABLE_SLICE];
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        int64_t slice = table_get(jobs, JOB_SLICE_ID, job);
        if (slice != CELL_NULL)
            self->tracks[table_get(slices, SLICE_TRACK_ID, (uint32_t)slice)].engine =
                table_get(jobs, JOB_ENGINE_ID, job);
    }
}

static void list_groups(struct track_writer *self)
{
    const struct table *groups = &self->store->tables[TABLE_GPU_COUNTER_GROUP];
    self->next_group = NEW_ARRAY(uint32_t, groups->row_count);
    for (uint32_t row = groups->row_count; row-- > 0;) {
        struct written_track *track = &self->tracks[table_get(groups, GROUP_TRACK_ID, row)];
        self->next_group[row] = track->first_group;
        track->first_group = row;
    }
}

static void write_all(void *context)
{
    struct track_writer *self = context;
    uint32_t count = self->store->tables[TABLE_TRACK].row_count;
    self->texts.pool = string_pool_new();
    self->tracks = NEW_ARRAY(struct written_track, count);
    for (uint32_t id = 0; id < count; id++)
        self->tracks[id] = (struct written_track){
            .machine = (uint32_t)track_cell(self, TRACK_MACHINE_ID, id), .engine = CELL_NULL, .first_group = NO_GROUP};
    find_engines(self);
    list_groups(self);
    choose_native_counters(self);
    write_track_descriptors(self);
    write_slices_and_flows(self);
    write_states(self);
    write_counters(self);
}

static void release(void *context)
{
    struct track_writer *self = context;
    slice_writer_free(self->slices);
    counter_writer_free(self->counters);
    vector_each(sequence, &self->sequences)
        vector_free(&sequence->interned_as);
    vector_free(&self->sequences);
    vector_free(&self->event);
    vector_free(&self->interned);
    vector_free(&self->text_by_store_id);
    string_pool_free(self->texts.pool);
    arg_reader_free(&self->args);
    map_free(&self->groups);
    map_free(&self->taken);
    free(self->next_group);
    free(self->tracks);
    free(self);
}

void perfetto_write_tracks(struct perfetto_export *export, const struct slice_additions *additions)
{
    struct track_writer *self = NEW(struct track_writer);
    self->export = export;
    self->store = self->args.store = export->store;
    self->additions = additions;
    with_cleanup(write_all, release, self);
}
