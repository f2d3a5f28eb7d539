/* The details of a GPU job: whose it was, its life, what it waited for and who waited for it. */
#include "analysis/units.h"
#include "timeline/sheet.h"

struct job {
    uint32_t id;
    int64_t queued_ts, ready_ts, submit_ts, ts, end_ts, signal_ts;
    bool is_inferred;
    struct place last_run; /* at the job's end */
};

static int64_t job_cell(const struct sheet *sheet, unsigned column, uint32_t job)
{
    return store_cell(sheet->store, TABLE_GPU_JOB, column, job);
}

static const char *timing_in_words(const char *timing)
{
    static const char *const words[][2] = {
        {"gpu", "Measured by the GPU's own clock"},
        {"kernel", "Measured by the kernel, which logged the start and the end"},
        {"inferred", "Inferred: the trace does not show the start, so it is taken from the submission or the end of "
                     "the job before"},
        {"unknown", "Unknown: the trace does not show when it ran"},
    };
    return in_words(timing, words, COUNT_OF(words));
}

static const char *status_in_words(const char *status)
{
    static const char *const words[][2] = {
        {"done", "Done"},
        {"unfinished", "Unfinished when the trace ended"},
        {"lost", "Lost: its end is missing from the trace"},
        {"hung", "Hung"},
        {"faulted", "Faulted"},
        {"reset", "Cut short by a reset"},
        {"evicted", "Done, with an eviction"},
        {"throttled", "Done, but throttled"},
    };
    return in_words(status, words, COUNT_OF(words));
}

static void add_identity(struct sheet *sheet, uint32_t job)
{
    struct store *store = sheet->store;
    int64_t ugpu = job_cell(sheet, JOB_UGPU, job);
    sheet_process(sheet, job_cell(sheet, JOB_UPID, job));
    sheet_thread(sheet, "Thread", job_cell(sheet, JOB_UTID, job));
    sheet_text(sheet, "Engine",
               store_cell_text(store, TABLE_GPU_ENGINE, ENGINE_NAME, job_cell(sheet, JOB_ENGINE_ID, job)));
    sheet_text(sheet, "GPU", store_cell_text(store, TABLE_GPU, GPU_NAME, ugpu));
    sheet_text(sheet, "Driver", store_cell_text(store, TABLE_GPU_JOB, JOB_DRIVER, job));
    sheet_integer(sheet, "Context", job_cell(sheet, JOB_CONTEXT, job));
    sheet_integer(sheet, "Seqno", job_cell(sheet, JOB_SEQNO, job));
    sheet_integer(sheet, "Priority", job_cell(sheet, JOB_PRIORITY, job));
    sheet_text(sheet, "Status", status_in_words(store_cell_text(store, TABLE_GPU_JOB, JOB_STATUS, job)));
    sheet_text(sheet, "Timing", timing_in_words(store_cell_text(store, TABLE_GPU_JOB, JOB_TIMING, job)));
    if (job_cell(sheet, JOB_RETIRED_TOGETHER, job) == 1)
        sheet_text(sheet, "Caution", "Its end was logged in one go with other jobs', so its length is unreliable");
    if (store->tables[TABLE_TRACE_FILE].row_count > 1)
        sheet_text(sheet, "File",
                   store_cell_text(store, TABLE_TRACE_FILE, FILE_NAME, job_cell(sheet, JOB_TRACE_FILE_ID, job)));
}

static void add_wait_phase(struct sheet *sheet, struct phase phase)
{
    if (phase.start != CELL_NULL && phase.end != CELL_NULL && phase.start < phase.end)
        vector_push(&sheet->life, phase);
}

static void add_runs(struct sheet *sheet, struct job *job)
{
    const struct table *runs = store_table(sheet->store, TABLE_GPU_JOB_RUN);
    int64_t reach = CELL_NULL;
    for (uint32_t run = NO_RUN; (run = job_next_run(sheet->store, job->id, run)) != NO_RUN;) {
        int64_t start = max_i64(table_get(runs, RUN_TS, run), reach);
        int64_t end = max_i64(time_after(table_get(runs, RUN_TS, run), table_get(runs, RUN_DUR, run)), start);
        add_wait_phase(sheet, (struct phase){"preempted", reach, start, job->is_inferred});
        vector_push(&sheet->life, {"running", start, end, job->is_inferred});
        const char *uri =
            timeline_row_of(sheet->timeline, ROW_JOBS, (uint32_t)table_get(runs, RUN_ENGINE_ID, run))->uri;
        if (uri != job->last_run.uri)
            job->last_run = (struct place){.uri = uri, .ts = job->last_run.ts};
        reach = end;
    }
    if (reach == CELL_NULL && job->ts != CELL_NULL)
        vector_push(&sheet->life, {"running", job->ts, job->end_ts, job->is_inferred});
}

/* A job is runnable once nothing holds it back. If the trace does not say when that was, its submission stands in. */
static void find_life(struct sheet *sheet, struct job *job)
{
    int64_t runnable_ts = job->ready_ts != CELL_NULL ? job->ready_ts : job->submit_ts;
    if (job->ts != CELL_NULL)
        runnable_ts = runnable_ts == CELL_NULL ? job->ts : min_i64(runnable_ts, job->ts);
    bool ends_at_start = job->ready_ts == CELL_NULL && job->submit_ts == CELL_NULL;
    add_wait_phase(sheet, (struct phase){"queued", job->queued_ts, runnable_ts, ends_at_start && job->is_inferred});
    add_wait_phase(sheet, (struct phase){"runnable", runnable_ts, job->ts != CELL_NULL ? job->ts : job->submit_ts,
                                         job->is_inferred});
    add_runs(sheet, job);
    add_wait_phase(sheet, (struct phase){"signalled", job->end_ts, job->signal_ts, job->is_inferred});
}

static void add_times(struct sheet *sheet, const struct job *job)
{
    sheet_section(sheet, "Times");
    sheet_time(sheet, "Queued", job->queued_ts);
    sheet_time(sheet, "Ready", job->ready_ts);
    sheet_time(sheet, "Submitted", job->submit_ts);
    sheet_time(sheet, "Started", job->ts);
    sheet_time(sheet, "Ended", job->end_ts);
    sheet_time(sheet, "Signalled", job->signal_ts);
    int64_t last_ts = max_i64(job->signal_ts, job->end_ts);
    if (job->queued_ts != CELL_NULL && last_ts != CELL_NULL)
        sheet_duration(sheet, "In all", time_between(job->queued_ts, last_ts));
}

static void add_launch(struct sheet *sheet, const struct job *job)
{
    struct place from = sheet_link_to(sheet, "Launched by", ITEM_SLICE, job_cell(sheet, JOB_LAUNCH_SLICE_ID, job->id));
    if (!from.uri && job->queued_ts != CELL_NULL)
        from = place_on_thread(sheet->timeline, job_cell(sheet, JOB_UTID, job->id), job->queued_ts);
    sheet_arrow(sheet, "submit", from, sheet->place);
}

static void add_dependencies(struct sheet *sheet, const struct job *job)
{
    const struct table *deps = store_table(sheet->store, TABLE_GPU_JOB_DEP);
    for (uint32_t row = table_lower_bound(deps, DEP_JOB_ID, job->id);
         row < deps->row_count && table_get(deps, DEP_JOB_ID, row) == job->id; row++) {
        struct place needed = sheet_link_to(sheet, "Needs", ITEM_JOB, table_get(deps, DEP_NEEDS_JOB_ID, row));
        sheet_arrow(sheet, "needs", place_at(needed, place_end(&needed)), sheet->place);
    }
    each_row_with(row, deps, DEP_NEEDS_JOB_ID, job->id)
        sheet_link_to(sheet, "Needed by", ITEM_JOB, table_get(deps, DEP_JOB_ID, row));
}

/* Those of its slice, but for the launch, which has its own arrow. */
static void add_flows(struct sheet *sheet, const struct job *job, int64_t slice)
{
    const struct table *flows = store_table(sheet->store, TABLE_FLOW);
    each_row_with(flow, flows, FLOW_SLICE_IN, slice) {
        int64_t from = table_get(flows, FLOW_SLICE_OUT, flow);
        if (from != job_cell(sheet, JOB_LAUNCH_SLICE_ID, job->id))
            sheet_arrow(sheet, "flow", sheet_link_to(sheet, "From", ITEM_SLICE, from), sheet->place);
    }
    each_row_with(flow, flows, FLOW_SLICE_OUT, slice)
        sheet_arrow(sheet, "flow", job->last_run,
                    sheet_link_to(sheet, "To", ITEM_SLICE, table_get(flows, FLOW_SLICE_IN, flow)));
}

static void add_holds(struct sheet *sheet, uint32_t job)
{
    const struct table *holds = store_table(sheet->store, TABLE_GPU_JOB_HOLD);
    sheet_section(sheet, "Held back by");
    each_row_with(row, holds, HOLD_JOB_ID, job) {
        const char *kind = store_cell_text(sheet->store, TABLE_GPU_JOB_HOLD, HOLD_KIND, row);
        const char *name = store_cell_text(sheet->store, TABLE_GPU_JOB_HOLD, HOLD_NAME, row);
        if (sheet_has_room(sheet))
            sheet_duration(sheet,
                           sheet_format(sheet, "%s%s%s", kind ? kind : "hold", name ? " " : "", name ? name : ""),
                           table_get(holds, HOLD_DUR, row));
    }
}

static void add_waiters(struct sheet *sheet, const struct job *job)
{
    const struct table *waits = store_table(sheet->store, TABLE_GPU_WAIT);
    sheet_section(sheet, "Threads that waited");
    each_row_with(row, waits, WAIT_JOB_ID, job->id) {
        int64_t utid = table_get(waits, WAIT_UTID, row), dur = table_get(waits, WAIT_DUR, row);
        int64_t end = time_after(table_get(waits, WAIT_TS, row), dur);
        if (utid == CELL_NULL || !sheet_has_room(sheet))
            continue;
        sheet_duration(sheet, sheet_thread_name(sheet, (uint32_t)utid), dur);
        /* A wait that timed out was not ended by the job. */
        if (end >= job->last_run.ts)
            sheet_arrow(sheet, "wake", job->last_run, place_on_thread(sheet->timeline, utid, end));
    }
}

static void add_incidents_and_stages(struct sheet *sheet, uint32_t job)
{
    const struct table *incidents = store_table(sheet->store, TABLE_GPU_INCIDENT);
    const struct table *stages = store_table(sheet->store, TABLE_GPU_JOB_STAGE);
    sheet_section(sheet, "Incidents");
    each_row_with(row, incidents, INCIDENT_JOB_ID, job)
        sheet_link_to(sheet, store_text(sheet->store, table_get(incidents, INCIDENT_KIND, row)).data, ITEM_SLICE,
                      table_get(incidents, INCIDENT_SLICE_ID, row));
    sheet_section(sheet, "Render stages");
    each_row_with(row, stages, JOB_STAGE_JOB_ID, job) {
        int64_t slice = table_get(stages, JOB_STAGE_SLICE_ID, row);
        if (slice != CELL_NULL)
            sheet_link_to(sheet, show_duration(store_cell(sheet->store, TABLE_SLICE, SLICE_DUR, (uint32_t)slice)).text,
                          ITEM_SLICE, slice);
    }
}

void sheet_describe_job(struct sheet *sheet, uint32_t id)
{
    int64_t ts = job_cell(sheet, JOB_TS, id), slice = job_cell(sheet, JOB_SLICE_ID, id);
    struct job job = {
        .id = id,
        .queued_ts = job_cell(sheet, JOB_QUEUED_TS, id),
        .ready_ts = job_cell(sheet, JOB_READY_TS, id),
        .submit_ts = job_cell(sheet, JOB_SUBMIT_TS, id),
        .ts = ts,
        .end_ts = ts == CELL_NULL ? CELL_NULL : place_end(&sheet->place),
        .signal_ts = job_cell(sheet, JOB_SIGNAL_TS, id),
        .is_inferred = job_cell(sheet, JOB_TIMING, id) == store_intern(sheet->store, "inferred"),
        .last_run = place_at(sheet->place, place_end(&sheet->place)),
    };
    find_life(sheet, &job);
    sheet_explain(sheet, (struct subject){SUBJECT_JOB, id});

    sheet_begin(sheet, "GPU job");
    add_identity(sheet, id);
    add_times(sheet, &job);
    sheet_section(sheet, "Links");
    add_launch(sheet, &job);
    add_dependencies(sheet, &job);
    if (slice != CELL_NULL)
        add_flows(sheet, &job, slice);
    add_holds(sheet, id);
    add_waiters(sheet, &job);
    add_incidents_and_stages(sheet, id);
    if (slice != CELL_NULL)
        sheet_args(sheet, store_cell(sheet->store, TABLE_SLICE, SLICE_ARG_SET_ID, (uint32_t)slice));
}
