/* Brings back the saved tables: the GPUs' descriptions, and all that refers to the jobs of saved_jobs.c. */
#include "gpu/restoring.h"
#include "gpu/words.h"

enum row_kind { ROW_HOLD, ROW_WAIT, ROW_INCIDENT, ROW_OF_TABLE };

/* Who gave the rows that no saved file did. */
#define RECORDINGS (MAP_MISSING - 1)

struct saved_file *gpus_add_saved_file(struct gpus *gpus)
{
    vector_reserve(&gpus->saved.files, 1);
    struct saved_file *saved = NEW(struct saved_file);
    saved->file = gpus->machine->file;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        saved->tables[i].column_count = table_schemas[i].stored_count + 1;
    vector_push(&gpus->saved.files, saved);
    return saved;
}

static uint32_t *unknown_ids(size_t count)
{
    uint32_t *ids = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = NO_ID;
    return ids;
}

static void describe_gpus(struct table *table, const struct table *saved)
{
    static const unsigned texts[] = {GPU_NAME,         GPU_DRIVER, GPU_VENDOR, GPU_MODEL,
                                     GPU_ARCHITECTURE, GPU_UUID,   GPU_PCI_BDF};
    for (uint32_t row = 0; row < saved->row_count; row++) {
        uint32_t ugpu = (uint32_t)table_get(saved, SAVED_GPU_UGPU, row);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            if (cell_string(table_get(table, texts[i], ugpu)) == STRING_NONE)
                table_set(table, texts[i], ugpu, table_get(saved, texts[i], row));
        }
        if (table_get(table, GPU_ARG_SET_ID, ugpu) == CELL_NULL)
            table_set(table, GPU_ARG_SET_ID, ugpu, table_get(saved, GPU_ARG_SET_ID, row));
    }
}

static uint32_t count_files(const struct machine *machine)
{
    const struct table *files = &machine->store->tables[TABLE_TRACE_FILE];
    uint32_t count = 0;
    for (uint32_t file = 0; file < files->row_count; file++)
        count += table_get(files, FILE_MACHINE_ID, file) == machine->id;
    return count;
}

static int compare_starts(const void *left, const void *right, void *files)
{
    uint32_t a = (*(struct saved_file *const *)left)->file, b = (*(struct saved_file *const *)right)->file;
    int64_t a_ts = table_get(files, FILE_START_TS, a), b_ts = table_get(files, FILE_START_TS, b);
    return a_ts != b_ts ? COMPARE(a_ts, b_ts) : COMPARE(a, b);
}

void gpus_restore_jobs(struct gpus *gpus)
{
    if (gpus->saved.files.count == 0)
        return;
    struct restoring *self = gpus->saved.restoring = NEW(struct restoring);
    self->gpus = gpus;
    self->may_repeat = count_files(gpus->machine) > 1;
    /* Where two files differ on a job, the earlier has seen more of what came before it. */
    qsort_r(gpus->saved.files.items, gpus->saved.files.count, sizeof(struct saved_file *), compare_starts,
            &gpus->machine->store->tables[TABLE_TRACE_FILE]);
    vector_each(saved, &gpus->saved.files) {
        const struct table *tables = (*saved)->tables;
        vector_push(&self->files, {*saved});
        struct restored_file *file = vector_last(&self->files);
        file->engines = unknown_ids(tables[TABLE_GPU_ENGINE].row_count);
        file->jobs = unknown_ids(tables[TABLE_GPU_JOB].row_count);
        file->gives_runs = NEW_ARRAY(bool, tables[TABLE_GPU_JOB].row_count);
        describe_gpus(&gpus->machine->store->tables[TABLE_GPU], &tables[TABLE_GPU]);
    }
    restore_jobs(self, false);
    self->kernel_engines = gpus->engines.count;
}

/* False if another file has given a row like this. Rows that are alike within one file all count. */
static bool is_new(struct restoring *self, uint32_t file, unsigned kind, int64_t ts, uint64_t a, uint64_t b)
{
    if (!self->may_repeat)
        return true;
    uint64_t hash = hash_pair(a, b) + kind;
    uint32_t giver = map_get(&self->giver_by_key, hash, (uint64_t)ts);
    if (giver == MAP_MISSING)
        map_put(&self->giver_by_key, hash, (uint64_t)ts, file);
    return giver == MAP_MISSING || giver == file;
}

static bool is_new_hold(struct restoring *self, uint32_t file, const struct gpu_hold *hold)
{
    return is_new(self, file, ROW_HOLD, hold->ts, hold->job, (uint64_t)hold->kind << 32 | hold->name);
}

static bool is_new_incident(struct restoring *self, uint32_t file, const struct gpu_incident *incident)
{
    string_id kind = store_intern(self->gpus->machine->store, incident_kind_words[incident->kind]);
    return is_new(self, file, ROW_INCIDENT, incident->ts, kind, incident->name != STRING_NONE ? incident->name : kind);
}

/* Tables that the drivers fill directly, and the columns that tell their rows apart. */
static const struct plain_table {
    enum table_id id;
    unsigned ugpu, time, a, b;
} plain_tables[] = {
    {TABLE_GPU_STAGE, STAGE_UGPU, STAGE_TS, STAGE_DUR, STAGE_NAME},
    {TABLE_GPU_CLOCK_FIT, FIT_UGPU, FIT_SAMPLES, FIT_UGPU, FIT_ERROR_NS},
    {TABLE_GPU_WORK_PERIOD, PERIOD_UGPU, PERIOD_TS, PERIOD_UGPU, PERIOD_UID},
    {TABLE_VBLANK, VBLANK_UGPU, VBLANK_TS, VBLANK_CRTC, VBLANK_SEQ},
};

static bool is_new_row(struct restoring *self, uint32_t file, const struct plain_table *plain,
                       const struct table *table, uint32_t row)
{
    return is_new(self, file, ROW_OF_TABLE + plain->id, table_get(table, plain->time, row),
                  (uint64_t)table_get(table, plain->a, row), (uint64_t)table_get(table, plain->b, row));
}

static bool may_be_own_gpu(const struct machine *machine, int64_t ugpu)
{
    return ugpu == CELL_NULL ||
           table_get(&machine->store->tables[TABLE_GPU], GPU_MACHINE_ID, (uint32_t)ugpu) == machine->id;
}

static void note_recorded_rows(struct restoring *self)
{
    const struct gpus *gpus = self->gpus;
    vector_each(hold, &gpus->holds)
        is_new_hold(self, RECORDINGS, hold);
    vector_each(wait, &gpus->waits) {
        if (wait->ts != CELL_NULL && wait->end_ts != CELL_NULL)
            is_new(self, RECORDINGS, ROW_WAIT, wait->ts, gpus->fences.items[wait->fence].job, wait->utid);
    }
    vector_each(incident, &gpus->incidents) {
        if (!incident->is_repeat)
            is_new_incident(self, RECORDINGS, incident);
    }
    for (size_t i = 0; i < COUNT_OF(plain_tables); i++) {
        const struct table *table = &gpus->machine->store->tables[plain_tables[i].id];
        for (uint32_t row = 0; row < table->row_count; row++) {
            if (may_be_own_gpu(gpus->machine, table_get(table, plain_tables[i].ugpu, row)))
                is_new_row(self, RECORDINGS, &plain_tables[i], table, row);
        }
    }
}

static uint32_t job_at(const struct restored_file *file, const struct table *table, unsigned column, uint32_t row)
{
    int64_t job = table_get(table, column, row);
    return job == CELL_NULL ? NO_ID : file->jobs[job];
}

static void add_runs(struct gpus *gpus, const struct restored_file *file)
{
    const struct table *runs = &file->saved->tables[TABLE_GPU_JOB_RUN];
    for (uint32_t row = 0; row < runs->row_count; row++) {
        int64_t ts = table_get(runs, RUN_TS, row), job = table_get(runs, RUN_JOB_ID, row);
        uint32_t engine = file->engines[table_get(runs, RUN_ENGINE_ID, row)];
        if (file->gives_runs[job] && engine != NO_ID)
            vector_push(&gpus->runs, {ts, ts + table_get(runs, RUN_DUR, row), file->jobs[job], engine});
    }
}

static uint32_t add_fence(struct gpus *gpus, uint32_t job)
{
    vector_push(&gpus->fences, (struct gpu_fence){.signal_ts = CELL_NULL, .job = job});
    return (uint32_t)gpus->fences.count - 1;
}

/* gpus_write() drops those that come twice. */
static void add_deps(struct gpus *gpus, const struct restored_file *file)
{
    const struct table *deps = &file->saved->tables[TABLE_GPU_JOB_DEP];
    for (uint32_t row = 0; row < deps->row_count; row++) {
        uint32_t job = job_at(file, deps, DEP_JOB_ID, row);
        if (job != NO_ID)
            vector_push(&gpus->deps, {job, add_fence(gpus, job_at(file, deps, DEP_NEEDS_JOB_ID, row))});
    }
}

static void add_holds(struct restoring *self, const struct restored_file *file)
{
    const struct table *holds = &file->saved->tables[TABLE_GPU_JOB_HOLD];
    for (uint32_t row = 0; row < holds->row_count; row++) {
        int64_t ts = table_get(holds, HOLD_TS, row), dur = table_get(holds, HOLD_DUR, row);
        struct gpu_hold hold = {ts, dur == CELL_NULL ? CELL_NULL : ts + dur, job_at(file, holds, HOLD_JOB_ID, row),
                                cell_string(table_get(holds, HOLD_KIND, row)),
                                cell_string(table_get(holds, HOLD_NAME, row))};
        if (hold.job != NO_ID && is_new_hold(self, file->saved->file, &hold))
            vector_push(&self->gpus->holds, hold);
    }
}

static void add_waits(struct restoring *self, const struct restored_file *file)
{
    const struct table *waits = &file->saved->tables[TABLE_GPU_WAIT];
    for (uint32_t row = 0; row < waits->row_count; row++) {
        int64_t ts = table_get(waits, WAIT_TS, row);
        uint32_t job = job_at(file, waits, WAIT_JOB_ID, row), utid = (uint32_t)table_get(waits, WAIT_UTID, row);
        if (job != NO_ID && is_new(self, file->saved->file, ROW_WAIT, ts, job, utid))
            vector_push(&self->gpus->waits,
                        {ts, ts + table_get(waits, WAIT_DUR, row), utid, add_fence(self->gpus, job), .is_saved = true});
    }
}

static void add_incidents(struct restoring *self, const struct restored_file *file)
{
    const struct table *incidents = &file->saved->tables[TABLE_GPU_INCIDENT];
    for (uint32_t row = 0; row < incidents->row_count; row++) {
        int64_t engine = table_get(incidents, INCIDENT_ENGINE_ID, row);
        struct str kind = store_text(self->gpus->machine->store, table_get(incidents, INCIDENT_KIND, row));
        struct gpu_incident incident = {
            .ts = table_get(incidents, INCIDENT_TS, row),
            .ugpu = (uint32_t)table_get(incidents, INCIDENT_UGPU, row),
            .file = file->saved->file,
            .engine = engine == CELL_NULL ? NO_ID : file->engines[engine],
            .job = job_at(file, incidents, INCIDENT_JOB_ID, row),
            .utid = NO_ID,
            .upid = id_from_cell(table_get(incidents, INCIDENT_UPID, row)),
            .name = cell_string(table_get(incidents, INCIDENT_NAME, row)),
            .kind = (enum incident_kind)WORD_INDEX(incident_kind_words, kind),
            .is_saved = true,
            .slice = id_from_cell(table_get(incidents, INCIDENT_SLICE_ID, row)),
        };
        if (is_new_incident(self, incident.file, &incident))
            vector_push(&self->gpus->incidents, incident);
    }
}

static void add_plain_rows(struct restoring *self, const struct restored_file *file, const struct plain_table *plain)
{
    struct gpus *gpus = self->gpus;
    const struct table *saved = &file->saved->tables[plain->id];
    struct table *table = &gpus->machine->store->tables[plain->id];
    for (uint32_t from = 0; from < saved->row_count; from++) {
        if (!is_new_row(self, file->saved->file, plain, saved, from))
            continue;
        struct row row = table_append(table);
        for (unsigned column = 0; column < table->column_count; column++)
            row_set(row, column, table_get(saved, column, from));
        if (plain->id != TABLE_GPU_STAGE)
            continue;
        slices_referenced_by(gpus->machine->slices, TABLE_GPU_STAGE, STAGE_SLICE_ID);
        uint32_t job = job_at(file, saved, SAVED_STAGE_JOB, from);
        if (job != NO_ID)
            vector_push(&gpus->stages.in_jobs, {job, (slice_handle)table_get(saved, STAGE_SLICE_ID, from)});
    }
}

void gpus_restore_rest(struct gpus *gpus)
{
    struct restoring *self = gpus->saved.restoring;
    if (!self)
        return;
    restore_jobs(self, true);
    if (self->may_repeat)
        note_recorded_rows(self);
    vector_each(file, &self->files) {
        add_runs(gpus, file);
        add_deps(gpus, file);
        add_holds(self, file);
        add_waits(self, file);
        add_incidents(self, file);
        for (size_t i = 0; i < COUNT_OF(plain_tables); i++)
            add_plain_rows(self, file, &plain_tables[i]);
    }
    gpus_free_saved(gpus);
}

static void free_restoring(struct restoring *self)
{
    vector_each(file, &self->files) {
        free(file->engines);
        free(file->jobs);
        free(file->gives_runs);
    }
    vector_free(&self->files);
    vector_free(&self->claimers);
    struct map *maps[] = {&self->job_by_key,    &self->job_counts,  &self->engine_by_key,
                          &self->engine_counts, &self->file_counts, &self->giver_by_key};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(self);
}

void gpus_free_saved(struct gpus *gpus)
{
    if (gpus->saved.restoring)
        free_restoring(gpus->saved.restoring);
    gpus->saved.restoring = NULL;
    vector_each(saved, &gpus->saved.files) {
        for (size_t i = 0; i < TABLE_COUNT; i++)
            table_clear(&(*saved)->tables[i]);
        free(*saved);
    }
    vector_free(&gpus->saved.files);
}
