/* Makes one row of two GPUs that turn out to be the same device. Later rows move up. */
#include "gpu/counters.h"
#include "gpu/finish.h"

struct merge {
    uint32_t from, into;
};

static uint32_t renumber(struct merge merge, uint32_t ugpu)
{
    ugpu = ugpu == merge.from ? merge.into : ugpu;
    return ugpu - (ugpu > merge.from);
}

static void renumber_column(struct merge merge, struct table *table, unsigned column)
{
    int64_t *cells = NEW_ARRAY(int64_t, table->row_count);
    table_read(table, column, 0, table->row_count, cells);
    for (uint32_t row = 0; row < table->row_count; row++)
        cells[row] = cells[row] == CELL_NULL ? CELL_NULL : renumber(merge, (uint32_t)cells[row]);
    table_write(table, column, cells);
    free(cells);
}

static void renumber_tables(struct merge merge, struct table *tables)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; tables[table].row_count && i < table_schemas[table].column_count; i++) {
            const struct column_schema *column = &table_schemas[table].columns[i];
            if (column->type == COLUMN_INT && strcmp(column->name, "ugpu") == 0)
                renumber_column(merge, &tables[table], column->stored);
        }
    }
}

/* The row that stays takes what only the other knows. */
static void merge_rows(struct merge merge, struct table *table)
{
    uint32_t count = table->row_count;
    unsigned columns = table->column_count;
    int64_t *cells = NEW_ARRAY(int64_t, (size_t)columns * count);
    for (unsigned column = 0; column < columns; column++) {
        int64_t *of_column = &cells[(size_t)column * count];
        table_read(table, column, 0, count, of_column);
        if (of_column[merge.into] == CELL_NULL)
            of_column[merge.into] = of_column[merge.from];
    }
    table_clear(table);
    for (uint32_t ugpu = 0; ugpu < count; ugpu++) {
        if (ugpu == merge.from)
            continue;
        struct row row = table_append(table);
        for (unsigned column = 0; column < columns; column++)
            row_set(row, column, cells[(size_t)column * count + ugpu]);
    }
    free(cells);
}

static void renumber_tracks(struct merge merge, struct gpus *gpus)
{
    struct table *tracks = &gpus->machine->store->tables[TABLE_TRACK];
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        struct track_key *key = &gpus->machine->tracks->keys.items[track];
        if (key->type->scope == SCOPE_GPU)
            key->owner = renumber(merge, key->owner);
        if (table_get(tracks, TRACK_GPU_ID, track) != CELL_NULL && table_get(tracks, TRACK_UGPU, track) != CELL_NULL)
            gpu_track_assign(gpus, track, (uint32_t)table_get(tracks, TRACK_UGPU, track));
    }
}

void gpus_merge(struct gpus *gpus, uint32_t from, uint32_t into)
{
    struct merge merge = {from, into};
    struct table *tables = gpus->machine->store->tables;
    merge_rows(merge, &tables[TABLE_GPU]);
    renumber_tables(merge, tables);
    renumber_tracks(merge, gpus);
    vector_each(engine, &gpus->engines)
        engine->ugpu = renumber(merge, engine->ugpu);
    vector_each(incident, &gpus->incidents)
        incident->ugpu = renumber(merge, incident->ugpu);
    vector_each(queue, &gpus->stages.queues)
        queue->ugpu = renumber(merge, queue->ugpu);
    /* These are keyed by the old rows. Only stages get engines from here on, on GPUs that have none. */
    map_free(&gpus->engine_by_name);
    map_free(&gpus->ugpu_by_number);
    map_free(&gpus->ugpu_by_device);
}
