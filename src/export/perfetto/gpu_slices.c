/* What Perfetto's UI shows of a job: its life as its slice's arguments, and arrows from its submitter and its needs. */
#include <inttypes.h>
#include <stdio.h>

#include "base/sort.h"
#include "export/cut.h"
#include "export/perfetto/gpu.h"
#include "export/perfetto/tracks.h"
#include "import/perfetto/track_event_tags.h"

/* Where a job's notes go: its slice's event or, if that is NULL, the instant that is being written. */
struct job_event {
    struct job_slices *self;
    struct slice_event *slice;
};

static int64_t job_cell(const struct job_slices *self, unsigned column, int64_t job)
{
    return table_get(&self->export->store->tables[TABLE_GPU_JOB], column, (uint32_t)job);
}

/* CELL_NULL unless both the job and that slice are written. */
static int64_t written_slice(const struct job_slices *self, unsigned column, int64_t job)
{
    int64_t slice = self->kept_jobs[job] ? job_cell(self, column, job) : CELL_NULL;
    return slice != CELL_NULL && cut_keeps_slice(self->export->cut, (uint32_t)slice) ? slice : CELL_NULL;
}

/* A job with no `ts` has no slice, and is shown at the nearest time that is known. */
static int64_t untimed_at(const struct job_slices *self, int64_t job)
{
    static const unsigned columns[] = {JOB_SUBMIT_TS, JOB_SIGNAL_TS, JOB_QUEUED_TS};
    int64_t ts = CELL_NULL;
    for (size_t i = 0; i < COUNT_OF(columns) && ts == CELL_NULL; i++)
        ts = job_cell(self, columns[i], job);
    return ts;
}

/* The job's slice. Such instants are numbered on from the slices, by job. */
static int64_t shown_as(const struct job_slices *self, int64_t job)
{
    if (!self->kept_jobs[job] || job_cell(self, JOB_TS, job) != CELL_NULL)
        return written_slice(self, JOB_SLICE_ID, job);
    int64_t ts = untimed_at(self, job);
    return ts >= 0 && cut_keeps_instant(self->export->cut, ts)
               ? self->export->store->tables[TABLE_SLICE].row_count + job
               : CELL_NULL;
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

/* An empty FIELD_OWN_TRACKS, first in the packet, makes Fenceline pass over the rest. */
static size_t begin_shown_packet(struct perfetto_export *export, uint32_t machine, int64_t ts, uint32_t tag)
{
    perfetto_begin_plain_packet(export, machine, ts);
    proto_put_bytes(&export->writer, WIRE_LEN(FIELD_OWN_TRACKS), STR(""));
    return proto_begin(&export->writer, tag);
}

/* An instant on the thread's own track, from which an arrow can start. */
static void write_submission(struct perfetto_export *export, uint32_t utid, int64_t ts, uint64_t flow_id)
{
    uint64_t uuid = perfetto_thread_uuid(export, utid);
    uint32_t machine = (uint32_t)table_get(&export->store->tables[TABLE_THREAD], THREAD_MACHINE_ID, utid);
    size_t event = begin_shown_packet(export, machine, ts, WIRE_LEN(FIELD_TRACK_EVENT));
    proto_put_uint(&export->writer, EVENT_TYPE, EVENT_TYPE_INSTANT);
    proto_put_uint(&export->writer, EVENT_TRACK_UUID, uuid);
    proto_put_bytes(&export->writer, EVENT_NAME, STR("Queue GPU job"));
    proto_put_fixed64(&export->writer, WIRE_TAG(EVENT_FLOWS, WIRE_FIXED64), flow_id);
    proto_end(&export->writer, event);
    perfetto_end_packet(export);
}

static void mark_submitter(struct job_slices *self, uint32_t job, int64_t slice)
{
    int64_t utid = job_cell(self, JOB_UTID, job), queued_ts = job_cell(self, JOB_QUEUED_TS, job);
    int64_t ts = queued_ts != CELL_NULL ? queued_ts : job_cell(self, JOB_SUBMIT_TS, job);
    if (utid == CELL_NULL || store_is_idle(self->export->store, utid) || !cut_keeps_thread(self->export->cut, utid) ||
        ts < 0 || !cut_keeps_instant(self->export->cut, ts))
        return;
    struct job_addition arrow = {self->flow_count++, true};
    write_submission(self->export, (uint32_t)utid, ts, FIRST_FREE_FLOW_ID + arrow.id);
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
        int64_t slice = shown_as(self, job), launch = written_slice(self, JOB_LAUNCH_SLICE_ID, job);
        if (slice != CELL_NULL)
            plan(self, slice, (struct job_addition){job});
        if (launch != CELL_NULL)
            plan_arrow(self, launch, slice);
        else if (self->kept_jobs[job])
            mark_submitter(self, job, slice);
    }
    for (uint32_t row = 0; row < deps->row_count; row++)
        plan_arrow(self, shown_as(self, table_get(deps, DEP_NEEDS_JOB_ID, row)),
                   shown_as(self, table_get(deps, DEP_JOB_ID, row)));
    map_free(&self->drawn);
}

static void note(struct job_event event, const struct arg *arg)
{
    if (event.slice) {
        slice_event_note(event.slice, arg);
        return;
    }
    struct proto_writer *to = &event.self->export->writer;
    size_t annotation = proto_begin(to, EVENT_ANNOTATION);
    proto_put_bytes(to, ANNOTATION_NAME, arg->key);
    if (arg->type == ARG_STRING)
        proto_put_bytes(to, ANNOTATION_TEXT, arg->text);
    else
        proto_put_int(to, ANNOTATION_INT, arg->integer);
    proto_end(to, annotation);
}

static void note_int(struct job_event event, const char *name, int64_t cell)
{
    if (cell != CELL_NULL)
        note(event, &(struct arg){str_from(name), ARG_INT, {cell}});
}

static void note_text(struct job_event event, const char *name, int64_t cell)
{
    if (cell_string(cell) != STRING_NONE)
        note(event, &(struct arg){str_from(name), ARG_STRING, .text = store_text(event.self->export->store, cell)});
}

/* The prefix keeps them apart from the slice's own arguments, among which PyTorch has a `context` and a `queued`. */
static void note_job(struct job_event event, uint32_t job)
{
    const struct job_slices *self = event.self;
    static const struct {
        const char *name;
        unsigned column;
    } numbers[] = {{"job_context", JOB_CONTEXT},     {"job_seqno", JOB_SEQNO},       {"job_priority", JOB_PRIORITY},
                   {"job_queued_ts", JOB_QUEUED_TS}, {"job_ready_ts", JOB_READY_TS}, {"job_submit_ts", JOB_SUBMIT_TS},
                   {"job_signal_ts", JOB_SIGNAL_TS}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        note_int(event, numbers[i].name, job_cell(self, numbers[i].column, job));
    note_text(event, "job_timing", job_cell(self, JOB_TIMING, job));
    note_text(event, "job_status", job_cell(self, JOB_STATUS, job));

    const struct table *tables = self->export->store->tables;
    int64_t upid = job_cell(self, JOB_UPID, job), utid = job_cell(self, JOB_UTID, job);
    if (upid != CELL_NULL) {
        note_text(event, "job_process", table_get(&tables[TABLE_PROCESS], PROCESS_NAME, (uint32_t)upid));
        note_int(event, "job_pid", table_get(&tables[TABLE_PROCESS], PROCESS_PID, (uint32_t)upid));
    } else if (utid != CELL_NULL) {
        note_text(event, "job_thread", table_get(&tables[TABLE_THREAD], THREAD_NAME, (uint32_t)utid));
        note_int(event, "job_tid", table_get(&tables[TABLE_THREAD], THREAD_TID, (uint32_t)utid));
    }
}

static void add_planned(struct job_event event, int64_t slice)
{
    struct job_slices *self = event.self;
    for (; self->next < self->slices.count && self->slices.items[self->order[self->next]] <= slice; self->next++) {
        uint32_t index = self->order[self->next];
        const struct job_addition *addition = &self->additions.items[index];
        if (self->slices.items[index] != slice)
            continue;
        if (!addition->is_arrow)
            note_job(event, addition->id);
        else if (event.slice)
            slice_event_add_flow(event.slice, FIRST_FREE_FLOW_ID + addition->id);
        else
            proto_put_fixed64(&self->export->writer, WIRE_TAG(EVENT_FLOWS, WIRE_FIXED64),
                              FIRST_FREE_FLOW_ID + addition->id);
    }
}

static void add_to_slice(void *context, uint32_t slice, struct slice_event *event)
{
    add_planned((struct job_event){context, event}, slice);
}

static uint64_t untimed_track(struct job_slices *self, uint32_t machine, uint32_t engine)
{
    struct perfetto_export *export = self->export;
    uint64_t *uuid = vector_at(&self->untimed_tracks, engine);
    if (*uuid)
        return *uuid;
    const struct table *engines = &export->store->tables[TABLE_GPU_ENGINE];
    uint32_t ugpu = (uint32_t)table_get(engines, ENGINE_UGPU, engine);
    char name[256];
    snprintf(name, sizeof(name), "GPU %" PRId64 " %.*s: jobs never timed",
             table_get(&export->store->tables[TABLE_GPU], GPU_GPU, ugpu),
             STR_ARG(store_text(export->store, table_get(engines, ENGINE_NAME, engine))));
    *uuid = perfetto_new_uuid(export);
    size_t descriptor = begin_shown_packet(export, machine, CELL_NULL, PACKET_TRACK_DESCRIPTOR);
    proto_put_uint(&export->writer, TRACK_DESC_UUID, *uuid);
    proto_put_bytes(&export->writer, TRACK_DESC_NAME, str_from(name));
    proto_end(&export->writer, descriptor);
    perfetto_end_packet(export);
    return *uuid;
}

static void write_untimed_jobs(struct job_slices *self)
{
    struct perfetto_export *export = self->export;
    const struct table *tables = export->store->tables;
    for (uint32_t job = 0; job < tables[TABLE_GPU_JOB].row_count; job++) {
        if (job_cell(self, JOB_TS, job) != CELL_NULL || shown_as(self, job) == CELL_NULL)
            continue;
        uint32_t ugpu = (uint32_t)job_cell(self, JOB_UGPU, job);
        uint32_t machine = (uint32_t)table_get(&tables[TABLE_GPU], GPU_MACHINE_ID, ugpu);
        uint64_t track = untimed_track(self, machine, (uint32_t)job_cell(self, JOB_ENGINE_ID, job));
        size_t event = begin_shown_packet(export, machine, untimed_at(self, job), WIRE_LEN(FIELD_TRACK_EVENT));
        proto_put_uint(&export->writer, EVENT_TYPE, EVENT_TYPE_INSTANT);
        proto_put_uint(&export->writer, EVENT_TRACK_UUID, track);
        proto_put_bytes(&export->writer, EVENT_NAME, store_text(export->store, job_cell(self, JOB_STATUS, job)));
        add_planned((struct job_event){self}, shown_as(self, job));
        proto_end(&export->writer, event);
        perfetto_end_packet(export);
    }
}

void job_slices_write(struct job_slices *self)
{
    plan_jobs(self);
    self->order = sort_indexes(self->slices.items, self->slices.count);
    perfetto_write_tracks(self->export, &(struct slice_additions){add_to_slice, self});
    write_untimed_jobs(self);
}

void job_slices_free(struct job_slices *self)
{
    vector_free(&self->slices);
    vector_free(&self->additions);
    map_free(&self->drawn);
    vector_free(&self->untimed_tracks);
    free(self->order);
}
