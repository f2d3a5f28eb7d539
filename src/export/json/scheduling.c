/*
 * Scheduling, as the ftrace text in `systemTraceEvents`: the one form from which both Perfetto and chrome://tracing
 * draw CPUs and thread states. Time that is left out or unknown is shown as idle.
 */
#include "analysis/scan.h"
#include "export/json/writer.h"

enum { DEFAULT_PRIORITY = 120, MAX_COMM = 64 };

static bool is_idle(const struct json_export *json, int64_t utid)
{
    return !is_row_of(json->threads, utid) || table_get(json->threads, THREAD_IS_IDLE, (uint32_t)utid) == 1;
}

/* The text has no way to write a time below 0. */
static bool is_kept(const struct json_export *json, int64_t ts, int64_t dur, int64_t utid)
{
    return ts >= 0 && cut_keeps_span(json->cut, ts, dur) && cut_keeps_thread(json->cut, utid);
}

bool json_name_scheduled_threads(struct json_export *json)
{
    bool found = false;
    struct scan scan = {store_table(json->store, TABLE_SCHED), 3, {SCHED_TS, SCHED_DUR, SCHED_UTID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (!is_kept(json, scan.cells[0][i], scan.cells[1][i], scan.cells[2][i]))
                continue;
            found = true;
            if (!is_idle(json, scan.cells[2][i]))
                json_thread_lane(json, (uint32_t)scan.cells[2][i]);
        }
    }
    return found;
}

/* A thread that has no lane is written as the idle one. */
static struct lane lane_of(const struct json_export *json, int64_t utid)
{
    return is_idle(json, utid) ? (struct lane){0} : json->lanes.of_threads[utid];
}

/* Nothing in a name may end the line, or pass for a column or a field. */
static void put_comm(struct json_export *json, int64_t utid)
{
    struct str name =
        lane_of(json, utid).is_known ? json_text(json, json->threads, THREAD_NAME, (uint32_t)utid) : STR("swapper");
    name = name.size ? name : STR("<...>");
    name.size = min_u64(name.size, MAX_COMM);
    char *at = output_reserve(json->out, name.size);
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];
        bool is_safe = (signed char)byte >= ' ' && byte != '"' && byte != '\\' && byte != '=' && byte != '[' &&
                       !(i == 0 && byte == '#');
        at[i] = (char)(is_safe ? byte : '_');
    }
    json->out->next += name.size;
}

static void begin_line(struct json_export *json, int64_t utid, int64_t cpu, int64_t ts)
{
    struct output *out = json->out;
    struct lane lane = lane_of(json, utid);
    lane.is_known ? put_comm(json, utid) : PUT(out, "<idle>");
    PUT(out, "-");
    put_integer(out, lane.tid);
    PUT(out, " (");
    lane.is_known ? put_integer(out, lane.pid) : PUT(out, "-----");
    output_text(out, cpu < 10 ? STR(") [00") : cpu < 100 ? STR(") [0") : STR(") ["));
    put_integer(out, cpu);
    PUT(out, "] .... ");
    put_fixed(out, ts, 9);
}

static void write_switch(struct json_export *json, int64_t cpu, int64_t ts, struct cpu_now next)
{
    struct output *out = json->out;
    struct cpu_now *now = &json->cpus.items[cpu];
    struct cpu_now before = now->is_running ? *now : (struct cpu_now){CELL_NULL, .priority = DEFAULT_PRIORITY};
    struct str state = now->is_running ? store_text(json->store, before.state) : STR("R");
    begin_line(json, before.utid, cpu, ts);
    PUT(out, ": sched_switch: prev_comm=");
    put_comm(json, before.utid);
    PUT(out, " prev_pid=");
    put_integer(out, lane_of(json, before.utid).tid);
    PUT(out, " prev_prio=");
    put_integer(out, before.priority);
    PUT(out, " prev_state=");
    put_escaped(out, state.size ? state : STR("R"));
    PUT(out, " ==> next_comm=");
    put_comm(json, next.utid);
    PUT(out, " next_pid=");
    put_integer(out, lane_of(json, next.utid).tid);
    PUT(out, " next_prio=");
    put_integer(out, next.priority);
    PUT(out, "\\n");
    *now = next;
}

static void end_stretch(struct json_export *json, int64_t cpu, int64_t ts)
{
    write_switch(json, cpu, ts, (struct cpu_now){CELL_NULL, .priority = DEFAULT_PRIORITY});
}

static void write_stretch(struct json_export *json, const struct table *sched, uint32_t row, int64_t ts)
{
    int64_t dur = table_get(sched, SCHED_DUR, row), utid = table_get(sched, SCHED_UTID, row);
    /* Several machines' CPUs are numbered on from one another. */
    bool is_alone = store_table(json->store, TABLE_MACHINE)->row_count <= 1;
    int64_t cpu = table_get(sched, is_alone ? SCHED_CPU : SCHED_UCPU, row);
    const struct cpu_now *now = vector_at(&json->cpus, cpu);
    bool is_written = is_kept(json, ts, dur, utid);
    if (now->is_running && now->end != CELL_NULL && now->end < ts)
        end_stretch(json, cpu, now->end);
    else if (now->is_running && !is_written)
        end_stretch(json, cpu, ts);
    *vector_at(&json->last_cpus, utid) = cpu;
    int64_t priority = table_get(sched, SCHED_PRIORITY, row);
    if (is_written)
        write_switch(json, cpu, ts,
                     (struct cpu_now){utid, dur < 0 ? CELL_NULL : time_after(ts, dur),
                                      table_get(sched, SCHED_END_STATE, row),
                                      priority == CELL_NULL ? DEFAULT_PRIORITY : priority, true});
}

static void write_waking(struct json_export *json, const struct table *states, uint32_t row)
{
    int64_t waker = table_get(states, STATE_WAKER_UTID, row);
    if (waker == CELL_NULL)
        return;
    int64_t ts = table_get(states, STATE_TS, row), utid = table_get(states, STATE_UTID, row);
    if (!lane_of(json, utid).is_known || !is_kept(json, ts, table_get(states, STATE_DUR, row), utid))
        return;
    int64_t target = *vector_at(&json->last_cpus, utid);
    begin_line(json, waker, lane_of(json, waker).is_known ? *vector_at(&json->last_cpus, waker) : target, ts);
    PUT(json->out, ": sched_waking: comm=");
    put_comm(json, utid);
    PUT(json->out, " pid=");
    put_integer(json->out, lane_of(json, utid).tid);
    PUT(json->out, " prio=120 target_cpu=");
    put_integer(json->out, target);
    PUT(json->out, "\\n");
}

/* Without this chrome://tracing refuses to show the kernel's events beside the others. */
static void write_clock_sync(struct json_export *json, const struct table *sched)
{
    uint32_t row = 0;
    while (!is_kept(json, table_get(sched, SCHED_TS, row), table_get(sched, SCHED_DUR, row),
                    table_get(sched, SCHED_UTID, row)))
        row++;
    begin_line(json, CELL_NULL, 0, table_get(sched, SCHED_TS, row));
    PUT(json->out, ": tracing_mark_write: trace_event_clock_sync: parent_ts=");
    put_fixed(json->out, table_get(sched, SCHED_TS, row), 9);
    PUT(json->out, "\\n");
}

void json_write_scheduling(struct json_export *json)
{
    const struct table *sched = store_table(json->store, TABLE_SCHED);
    const struct table *states = store_table(json->store, TABLE_THREAD_STATE);
    PUT(json->out, "# tracer: nop\\n#\\n");
    write_clock_sync(json, sched);
    uint32_t state = 0;
    for (uint32_t row = 0; row < sched->row_count; row++) {
        int64_t ts = table_get(sched, SCHED_TS, row);
        for (; state < states->row_count && table_get(states, STATE_TS, state) <= ts; state++)
            write_waking(json, states, state);
        write_stretch(json, sched, row, ts);
    }
    for (; state < states->row_count; state++)
        write_waking(json, states, state);
    for (size_t cpu = 0; cpu < json->cpus.count; cpu++) {
        if (json->cpus.items[cpu].is_running && json->cpus.items[cpu].end != CELL_NULL)
            end_stretch(json, (int64_t)cpu, json->cpus.items[cpu].end);
    }
}
