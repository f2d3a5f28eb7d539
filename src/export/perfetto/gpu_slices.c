/* What Perfetto's UI shows of a job: its life as its slice's arguments, and arrows from its submitter and its needs. */
#include "base/sort.h"
#include "export/cut.h"
#include "export/perfetto/gpu.h"
#include "export/perfetto/tracks.h"

static int64_t job_cell(const struct job_slices *self, unsigned column, int64_t job)
{
    return table_get(&self->export->store->tables[TABLE_GPU_JOB], column, (uint32_t)job);
}

/* CELL_NULL unless both the job and that slice are written. */
static int64_t written_slice(const struct job_slices *self, unsigned column, int64_t job)
{
    int64_t slice = self->kept_jobs[job] ? job_cell(self, column, job) : CELL_NULL;
    return slice != CELL_NULL && perfetto_keeps_slice(self->export, (uint32_t)slice) ? slice : CELL_NULL;
}

static void plan(struct job_slices *self, int64_t slice, struct job_addition addition)
{
    vector_push(&self->slices, slice);
    vector_push(&self->additions, addition);
}

/* The trace may have drawn it already, as PyTorch does for a launch. */
static void plan_arrow(struct job_slices *self, int64_t from, int64_t to)
{
    if (from == CELL_NULL || to == CELL_NULL || from == to ||
        map_get(&self->drawn, (uint64_t)from, (uint64_t)to) != MAP_MISSING)
        return;
    struct job_addition arrow = {self->flow_count++, true};
    plan(self, from, arrow);
    plan(self, to, arrow);
}

/* A job whose time on the GPU is unknown has no slice, and this instant is all that shows it. */
static void mark_submitter(struct job_slices *self, uint32_t job, int64_t slice)
{
    int64_t utid = job_cell(self, JOB_UTID, job), queued_ts = job_cell(self, JOB_QUEUED_TS, job);
    int64_t ts = queued_ts != CELL_NULL ? queued_ts : job_cell(self, JOB_SUBMIT_TS, job);
    if (utid == CELL_NULL || store_is_idle(self->export->store, utid) || !self->export->threads[utid].is_kept ||
        ts < 0 || !cut_keeps_instant(self->export->cut, ts))
        return;
    struct job_addition arrow = {self->flow_count++, true};
    struct str name =
        job_cell(self, JOB_TS, job) == CELL_NULL ? STR("Queue GPU job (never timed)") : STR("Queue GPU job");
    perfetto_write_flow_instant(self->export, (uint32_t)utid, ts, name, FIRST_FREE_FLOW_ID + arrow.id);
    if (slice != CELL_NULL)
        plan(self, slice, arrow);
}

static void plan_jobs(struct job_slices *self)
{
    struct store *store = self->export->store;
    const struct table *flows = &store->tables[TABLE_FLOW], *deps = &store->tables[TABLE_GPU_JOB_DEP];
    uint32_t job_count = store->tables[TABLE_GPU_JOB].row_count;
    for (uint32_t row = 0; job_count && row < flows->row_count; row++)
        map_put(&self->drawn, (uint64_t)table_get(flows, FLOW_SLICE_OUT, row),
                (uint64_t)table_get(flows, FLOW_SLICE_IN, row), row);
    for (uint32_t job = 0; job < job_count; job++) {
        int64_t slice = written_slice(self, JOB_SLICE_ID, job), launch = written_slice(self, JOB_LAUNCH_SLICE_ID, job);
        if (slice != CELL_NULL)
            plan(self, slice, (struct job_addition){job});
        if (launch != CELL_NULL)
            plan_arrow(self, launch, slice);
        else if (self->kept_jobs[job])
            mark_submitter(self, job, slice);
    }
    for (uint32_t row = 0; row < deps->row_count; row++)
        plan_arrow(self, written_slice(self, JOB_SLICE_ID, table_get(deps, DEP_NEEDS_JOB_ID, row)),
                   written_slice(self, JOB_SLICE_ID, table_get(deps, DEP_JOB_ID, row)));
    map_free(&self->drawn);
}

static void note_text(const struct job_slices *self, struct slice_event *event, const char *name, int64_t cell)
{
    if (cell_string(cell) != STRING_NONE)
        slice_event_note_text(event, name, store_text(self->export->store, cell));
}

/* The prefix keeps them apart from the slice's own arguments, among which PyTorch has a `context` and a `queued`. */
static void note_job(const struct job_slices *self, uint32_t job, struct slice_event *event)
{
    static const struct {
        const char *name;
        unsigned column;
    } numbers[] = {{"job_context", JOB_CONTEXT},     {"job_seqno", JOB_SEQNO},       {"job_priority", JOB_PRIORITY},
                   {"job_queued_ts", JOB_QUEUED_TS}, {"job_ready_ts", JOB_READY_TS}, {"job_submit_ts", JOB_SUBMIT_TS},
                   {"job_signal_ts", JOB_SIGNAL_TS}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int64_t cell = job_cell(self, numbers[i].column, job);
        if (cell != CELL_NULL)
            slice_event_note_int(event, numbers[i].name, cell);
    }
    note_text(self, event, "job_timing", job_cell(self, JOB_TIMING, job));
    note_text(self, event, "job_status", job_cell(self, JOB_STATUS, job));

    const struct table *tables = self->export->store->tables;
    int64_t upid = job_cell(self, JOB_UPID, job), utid = job_cell(self, JOB_UTID, job);
    if (upid != CELL_NULL) {
        note_text(self, event, "job_process", table_get(&tables[TABLE_PROCESS], PROCESS_NAME, (uint32_t)upid));
        slice_event_note_int(event, "job_pid", table_get(&tables[TABLE_PROCESS], PROCESS_PID, (uint32_t)upid));
    } else if (utid != CELL_NULL) {
        note_text(self, event, "job_thread", table_get(&tables[TABLE_THREAD], THREAD_NAME, (uint32_t)utid));
        slice_event_note_int(event, "job_tid", table_get(&tables[TABLE_THREAD], THREAD_TID, (uint32_t)utid));
    }
}

static void add_to_slice(void *context, uint32_t slice, struct slice_event *event)
{
    struct job_slices *self = context;
    for (; self->next < self->slices.count && self->slices.items[self->order[self->next]] <= slice; self->next++) {
        uint32_t index = self->order[self->next];
        const struct job_addition *addition = &self->additions.items[index];
        if (self->slices.items[index] != slice)
            continue;
        if (addition->is_arrow)
            slice_event_add_flow(event, FIRST_FREE_FLOW_ID + addition->id);
        else
            note_job(self, addition->id, event);
    }
}

void job_slices_write(struct job_slices *self)
{
    plan_jobs(self);
    self->order = sort_indexes(self->slices.items, self->slices.count);
    perfetto_write_tracks(self->export, &(struct slice_additions){add_to_slice, self});
}

void job_slices_free(struct job_slices *self)
{
    vector_free(&self->slices);
    vector_free(&self->additions);
    map_free(&self->drawn);
    free(self->order);
}
