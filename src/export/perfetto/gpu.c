/* Chooses the rows of the GPU tables that the cut keeps, and writes them as records. */
#include "export/perfetto/gpu.h"

#include "export/cut.h"
#include "store/args.h"

enum runs { RUNS_NONE, RUNS_WHOLE, RUNS_OTHER };

struct gpu_part {
    struct store *store;
    const struct cut *cut;
    struct gpu_batches batches;
    struct job_slices slices;
    struct arg_reader args;
    bool *kept_jobs;
    uint8_t *runs;           /* by job: an enum runs */
    bool *stage_engines;     /* by engine */
    struct map job_of_stage; /* by its slice */
    uint32_t machine;        /* of the GPU whose arguments are being read */
};

static int64_t cell_at(const struct gpu_part *part, enum table_id table, unsigned column, int64_t row)
{
    return table_get(&part->store->tables[table], column, (uint32_t)row);
}

static uint32_t machine_of_gpu(const struct gpu_part *part, int64_t ugpu)
{
    return ugpu == CELL_NULL ? 0 : (uint32_t)cell_at(part, TABLE_GPU, GPU_MACHINE_ID, ugpu);
}

/* Every record but a vblank names a GPU or a job. */
static uint32_t machine_of(const struct gpu_part *part, enum record_kind kind, const int64_t *cells)
{
    const struct record_type *type = &gpu_record_types[kind];
    if (kind == RECORD_JOB)
        return machine_of_gpu(part, cells[JOB_UGPU]);
    if (kind == RECORD_VBLANK)
        return (uint32_t)cells[VBLANK_MACHINE_ID];
    const struct record_field *field = type->fields;
    while (field->type != AS_GPU && field->type != AS_JOB)
        field++;
    int64_t cell = cells[field->column];
    return machine_of_gpu(part, field->type == AS_GPU ? cell : cell_at(part, TABLE_GPU_JOB, JOB_UGPU, cell));
}

static void read_row(const struct gpu_part *part, enum record_kind kind, uint32_t row, int64_t *cells)
{
    const struct table *table = &part->store->tables[gpu_record_types[kind].table];
    for (unsigned column = 0; column < table->column_count; column++)
        cells[column] = table_get(table, column, row);
    cells[table->column_count] = CELL_NULL;
}

static int64_t flag(bool is_set)
{
    return is_set ? 1 : CELL_NULL;
}

/* Fills in the further column, and says whether to write the row. What belongs to a job goes with it, whenever it was.
 */
static bool prepare_row(const struct gpu_part *part, enum record_kind kind, uint32_t row, int64_t *cells)
{
    switch (kind) {
    case RECORD_ENGINE:
        cells[SAVED_ENGINE_OF_STAGES] = flag(part->stage_engines[row]);
        return true;
    case RECORD_JOB:
        cells[SAVED_JOB_RAN_WHOLE] = flag(part->runs[row] == RUNS_WHOLE);
        cells[JOB_RETIRED_TOGETHER] = flag(cells[JOB_RETIRED_TOGETHER] == 1);
        return part->kept_jobs[row];
    case RECORD_RUN:
        return part->runs[cells[RUN_JOB_ID]] != RUNS_WHOLE;
    case RECORD_STAGE: {
        uint32_t job = map_get(&part->job_of_stage, (uint64_t)cells[STAGE_SLICE_ID], 0);
        cells[SAVED_STAGE_JOB] = job == MAP_MISSING ? CELL_NULL : job;
        return true;
    }
    case RECORD_INCIDENT:
        return cut_keeps_instant(part->cut, cells[INCIDENT_TS]) &&
               (cells[INCIDENT_UPID] == CELL_NULL || cut_keeps_process(part->cut, cells[INCIDENT_UPID]));
    case RECORD_WORK_PERIOD:
        return cut_keeps_span(part->cut, cells[PERIOD_TS], cells[PERIOD_DUR]);
    case RECORD_VBLANK:
        return cut_keeps_instant(part->cut, cells[VBLANK_TS]);
    default:
        return true;
    }
}

static void write_table(struct gpu_part *part, enum record_kind kind)
{
    uint32_t count = part->store->tables[gpu_record_types[kind].table].row_count;
    int64_t cells[SAVED_MAX_COLUMNS] = {0};
    for (uint32_t row = 0; row < count; row++) {
        read_row(part, kind, row, cells);
        if (prepare_row(part, kind, row, cells))
            gpu_batches_add(&part->batches, machine_of(part, kind, cells), kind, row, cells);
    }
}

static bool write_property(void *context, const struct arg *arg)
{
    struct gpu_part *part = context;
    if (arg->type != ARG_STRING)
        return true;
    const int64_t cells[] = {[PROPERTY_KEY] = string_pool_intern(part->store->strings, arg->key),
                             [PROPERTY_VALUE] = string_pool_intern(part->store->strings, arg->text)};
    gpu_batches_add(&part->batches, part->machine, RECORD_GPU_PROPERTY, 0, cells);
    return true;
}

/* Each is flushed at once, so that the GPUs of several machines are loaded in their order. */
static void write_gpus(struct gpu_part *part)
{
    int64_t cells[SAVED_MAX_COLUMNS] = {0};
    for (uint32_t ugpu = 0; ugpu < part->store->tables[TABLE_GPU].row_count; ugpu++) {
        read_row(part, RECORD_GPU, ugpu, cells);
        cells[SAVED_GPU_UGPU] = ugpu;
        part->machine = machine_of_gpu(part, ugpu);
        gpu_batches_add(&part->batches, part->machine, RECORD_GPU, ugpu, cells);
        if (cells[GPU_ARG_SET_ID] != CELL_NULL)
            args_visit(&part->args, cells[GPU_ARG_SET_ID], (struct arg_visitor){write_property, part});
        gpu_batches_flush(&part->batches);
    }
}

/* Most jobs ran in one stretch, which then needs no record. */
static void count_runs(struct gpu_part *part)
{
    const struct table *runs = &part->store->tables[TABLE_GPU_JOB_RUN], *jobs = &part->store->tables[TABLE_GPU_JOB];
    part->runs = NEW_ARRAY(uint8_t, jobs->row_count);
    for (uint32_t row = 0; row < runs->row_count; row++) {
        uint32_t job = (uint32_t)table_get(runs, RUN_JOB_ID, row);
        bool is_whole = part->runs[job] == RUNS_NONE && table_get(runs, RUN_TS, row) == table_get(jobs, JOB_TS, job) &&
                        table_get(runs, RUN_DUR, row) == table_get(jobs, JOB_DUR, job) &&
                        table_get(runs, RUN_ENGINE_ID, row) == table_get(jobs, JOB_ENGINE_ID, job);
        part->runs[job] = is_whole ? RUNS_WHOLE : RUNS_OTHER;
    }
}

static bool is_stage(const struct gpu_part *part, int64_t slice)
{
    if (slice == CELL_NULL || part->store->tables[TABLE_GPU_STAGE].row_count == 0)
        return false;
    int64_t type = cell_at(part, TABLE_TRACK, TRACK_TYPE, cell_at(part, TABLE_SLICE, SLICE_TRACK_ID, slice));
    return str_equal(store_text(part->store, type), STR("gpu_render_stage"));
}

static void survey_jobs(struct gpu_part *part)
{
    const struct table *tables = part->store->tables, *jobs = &tables[TABLE_GPU_JOB];
    part->kept_jobs = NEW_ARRAY(bool, jobs->row_count);
    part->stage_engines = NEW_ARRAY(bool, tables[TABLE_GPU_ENGINE].row_count);
    for (uint32_t job = 0; job < jobs->row_count; job++) {
        part->kept_jobs[job] = cut_keeps_job(part->cut, job);
        part->stage_engines[table_get(jobs, JOB_ENGINE_ID, job)] |= is_stage(part, table_get(jobs, JOB_SLICE_ID, job));
    }
    for (uint32_t row = 0; row < tables[TABLE_GPU_JOB_STAGE].row_count; row++)
        map_put(&part->job_of_stage, (uint64_t)cell_at(part, TABLE_GPU_JOB_STAGE, JOB_STAGE_SLICE_ID, row), 0,
                (uint32_t)cell_at(part, TABLE_GPU_JOB_STAGE, JOB_STAGE_JOB_ID, row));
    count_runs(part);
}

static void write_part(struct perfetto_export *export, void *state)
{
    struct gpu_part *part = state;
    part->store = part->args.store = export->store;
    part->cut = export->cut;
    survey_jobs(part);
    part->batches = (struct gpu_batches){export, .kept_jobs = part->kept_jobs};
    part->slices = (struct job_slices){export, part->kept_jobs};

    perfetto_describe_gpu_records(export);
    write_gpus(part);
    job_slices_write(&part->slices);
    for (enum record_kind kind = RECORD_ENGINE; kind < RECORD_KIND_END; kind++)
        write_table(part, kind);
    gpu_batches_flush(&part->batches);
}

static void release_part(void *state)
{
    struct gpu_part *part = state;
    gpu_batches_free(&part->batches);
    job_slices_free(&part->slices);
    arg_reader_free(&part->args);
    map_free(&part->job_of_stage);
    free(part->kept_jobs);
    free(part->runs);
    free(part->stage_engines);
}

void perfetto_write_gpus_and_tracks(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(struct gpu_part), write_part, release_part);
}
