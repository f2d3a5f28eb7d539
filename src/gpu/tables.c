/* Makes one whole of the GPU tables, to which each machine has added its rows. */
#include "base/sort.h"
#include "gpu/counters.h"
#include "gpu/gpu_model.h"

static void renumber_column(struct table *table, unsigned column, const uint32_t *new_ids)
{
    int64_t *cells = NEW_ARRAY(int64_t, table->row_count);
    table_read(table, column, 0, table->row_count, cells);
    for (uint32_t row = 0; row < table->row_count; row++)
        cells[row] = cells[row] == CELL_NULL ? CELL_NULL : new_ids[cells[row]];
    table_write(table, column, cells);
    free(cells);
}

/* In every table's column of this name. */
static void renumber(struct store *store, const char *name, const uint32_t *new_ids)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; store->tables[table].row_count && i < table_schemas[table].column_count; i++) {
            const struct column_schema *column = &table_schemas[table].columns[i];
            if (column->type == COLUMN_INT && strcmp(column->name, name) == 0)
                renumber_column(&store->tables[table], column->stored, new_ids);
        }
    }
}

/* Drops the rows that stand for another, and turns `ids` from the row that each stands for into its new row. */
static void drop_merged_rows(struct table *table, uint32_t *ids)
{
    struct table kept = {.column_count = table->column_count};
    uint32_t *places = NEW_ARRAY(uint32_t, table->row_count);
    for (uint32_t ugpu = 0; ugpu < table->row_count; ugpu++) {
        if (ids[ugpu] != ugpu)
            continue;
        struct row row = table_append(&kept);
        places[ugpu] = row.id;
        for (unsigned column = 0; column < table->column_count; column++)
            row_set(row, column, table_get(table, column, ugpu));
    }
    for (uint32_t ugpu = 0; ugpu < table->row_count; ugpu++)
        ids[ugpu] = places[ids[ugpu]];
    free(places);
    table_clear(table);
    *table = kept;
}

static void renumber_tracks(struct gpus *gpus, const uint32_t *new_ids)
{
    struct table *tracks = &gpus->machine->store->tables[TABLE_TRACK];
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        struct track_key *key = &gpus->machine->tracks->keys.items[track];
        if (key->type->scope == SCOPE_GPU)
            key->owner = new_ids[key->owner];
        int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
        if (ugpu != CELL_NULL && table_get(tracks, TRACK_GPU_ID, track) != CELL_NULL)
            gpu_track_assign(gpus, track, (uint32_t)ugpu);
    }
}

static void drop_merged_gpus(struct gpus *const *all, size_t count)
{
    struct store *store = all[0]->machine->store;
    struct table *table = &store->tables[TABLE_GPU];
    uint32_t *ids = NEW_ARRAY(uint32_t, table->row_count);
    for (uint32_t ugpu = 0; ugpu < table->row_count; ugpu++)
        ids[ugpu] = ugpu;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        vector_each(merged, &all[i]->merged) {
            ids[merged->from] = merged->into;
            any = true;
        }
    }
    if (any) {
        drop_merged_rows(table, ids);
        renumber(store, "ugpu", ids);
        renumber_tracks(all[0], ids);
    }
    free(ids);
}

static void order_jobs(struct store *store)
{
    static const unsigned times[] = {JOB_QUEUED_TS, JOB_READY_TS, JOB_SUBMIT_TS, JOB_TS, JOB_SIGNAL_TS};
    struct table *jobs = &store->tables[TABLE_GPU_JOB];
    int64_t *earliest = NEW_ARRAY(int64_t, jobs->row_count), cells[BLOCK_ROWS];
    for (uint32_t row = 0; row < jobs->row_count; row++)
        earliest[row] = TS_AFTER_ALL;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        for (uint32_t row = 0; row < jobs->row_count; row++) {
            if (row % BLOCK_ROWS == 0)
                table_read(jobs, times[i], row, BLOCK_ROWS, cells);
            if (cells[row % BLOCK_ROWS] != CELL_NULL)
                earliest[row] = min_i64(earliest[row], cells[row % BLOCK_ROWS]);
        }
    }
    uint32_t *order = sort_indexes(earliest, jobs->row_count), *new_ids = NEW_ARRAY(uint32_t, jobs->row_count);
    free(earliest);
    for (uint32_t row = 0; row < jobs->row_count; row++)
        new_ids[order[row]] = row;
    table_reorder(jobs, order);
    renumber(store, "job_id", new_ids);
    renumber(store, "needs_job_id", new_ids);
    free(new_ids);
    free(order);
    table_sort(&store->tables[TABLE_GPU_JOB_DEP], DEP_JOB_ID);
    table_sort(&store->tables[TABLE_GPU_JOB_RUN], RUN_TS);
}

void gpu_tables_finish(struct gpus *const *all, size_t count)
{
    struct store *store = all[0]->machine->store;
    drop_merged_gpus(all, count);
    if (count > 1)
        order_jobs(store);
    table_sort(&store->tables[TABLE_GPU_WAIT], WAIT_TS);
    table_sort(&store->tables[TABLE_GPU_JOB_HOLD], HOLD_TS);
    table_sort(&store->tables[TABLE_GPU_INCIDENT], INCIDENT_TS);
    table_sort(&store->tables[TABLE_GPU_WORK_PERIOD], PERIOD_TS);
    table_sort(&store->tables[TABLE_VBLANK], VBLANK_TS);
}
