/* The modules that come with Fenceline. Their names and columns are those that Perfetto documents. */
#include "sql/dialect/module.h"

#define INTERVALS_OF(rows) "_counter_intervals((SELECT _counter_runs(id, ts, track_id, value) FROM " rows "))"

/* Materialised, so that SQLite can index it for a join. */
static const char counter_intervals[] =
    "CREATE PERFETTO MACRO counter_leading_intervals(counter_table TableOrSubquery) RETURNS TableOrSubquery AS (\n"
    "  WITH _intervals AS MATERIALIZED (SELECT * FROM " INTERVALS_OF("$counter_table") ")\n"
                                                                                       "  SELECT * FROM _intervals);\n";

/* The first macro's body is in intersect_macro.c. */
static const char intervals_intersect[] =
    "CREATE PERFETTO MACRO _interval_intersect(tabs List, columns List) RETURNS TableOrSubquery AS ;\n"
    "CREATE PERFETTO MACRO _interval_intersect_single(ts Expr, dur Expr, t TableOrSubquery)\n"
    "RETURNS TableOrSubquery AS (SELECT id_0 AS id, ts, dur\n"
    "  FROM _interval_intersect!(($t, (SELECT 0 AS id, $ts AS ts, $dur AS dur)), ()));\n";

#define VALUES_OF(tracks, name)                                                                                        \
    INTERVALS_OF("counter\n  WHERE track_id IN (SELECT id FROM " tracks " WHERE name = '" name "')")                   \
    " v\nCROSS JOIN " tracks " t ON t.id = v.track_id"

static const char cpu_frequency[] =
    "INCLUDE PERFETTO MODULE counters.intervals;\n"
    "CREATE PERFETTO TABLE cpu_frequency_counters AS\n"
    "SELECT v.id, v.track_id, v.ts, v.dur, CAST(v.value AS INTEGER) AS freq, cpu.ucpu, t.cpu\n"
    "FROM " VALUES_OF("cpu_counter_track", "cpufreq") " LEFT JOIN cpu ON cpu.cpu = t.cpu"
                                                      " AND cpu.machine_id IS t.machine_id;\n";

/* The kernel logs leaving idle as the state (u32)-1. */
static const char cpu_idle[] =
    "INCLUDE PERFETTO MODULE counters.intervals;\n"
    "CREATE PERFETTO TABLE cpu_idle_counters AS\n"
    "SELECT v.id, v.track_id, v.ts, v.dur, ifnull(nullif(CAST(v.value AS INTEGER), 0xffffffff), -1) AS idle, t.cpu\n"
    "FROM " VALUES_OF("cpu_counter_track", "cpuidle") ";\n";

static const char gpu_frequency[] = "INCLUDE PERFETTO MODULE counters.intervals;\n"
                                    "CREATE PERFETTO TABLE android_gpu_frequency AS\n"
                                    "SELECT v.ts, v.dur, t.gpu_id, CAST(v.value AS INTEGER) AS gpu_freq,\n"
                                    "  CAST(round(v.value - v.delta_value) AS INTEGER) AS prev_gpu_freq,\n"
                                    "  CAST(v.next_value AS INTEGER) AS next_gpu_freq\n"
                                    "FROM " VALUES_OF("gpu_counter_track", "gpufreq") " WHERE t.gpu_id IS NOT NULL;\n";

#define SLICE_FIRST "SELECT s.id, s.ts, s.dur, s.category, s.name, s.track_id, k.name AS track_name,\n"
#define SLICE_THREAD "  t.name AS thread_name, t.utid, t.tid,\n"
#define SLICE_LAST "  p.name AS process_name, p.upid, p.pid, s.depth, s.parent_id, s.arg_set_id"

static const char slices_with_context[] =
    "CREATE PERFETTO VIEW thread_slice AS\n" SLICE_FIRST SLICE_THREAD "  t.is_main_thread,\n" SLICE_LAST
    ", s.thread_ts, s.thread_dur\n"
    "FROM slice s JOIN thread_track k ON k.id = s.track_id JOIN thread t ON t.utid = k.utid\n"
    "LEFT JOIN process p ON p.upid = t.upid;\n"
    "CREATE PERFETTO VIEW process_slice AS\n" SLICE_FIRST SLICE_LAST ", s.thread_ts, s.thread_dur\n"
    "FROM slice s JOIN process_track k ON k.id = s.track_id JOIN process p ON p.upid = k.upid;\n"
    "CREATE PERFETTO VIEW thread_or_process_slice AS\n" SLICE_FIRST SLICE_THREAD SLICE_LAST "\n"
    "FROM slice s JOIN _track k ON k.id = s.track_id LEFT JOIN thread t ON t.utid = k.utid\n"
    "LEFT JOIN process p ON p.upid = ifnull(t.upid, k.upid) WHERE k.utid IS NOT NULL OR k.upid IS NOT NULL;\n";

static const char sched_with_context[] =
    "CREATE PERFETTO VIEW sched_with_thread_process AS\n"
    "SELECT s.id, s.ts, s.dur, s.utid, t.name AS thread_name, t.upid, p.name AS process_name, s.cpu, s.end_state,\n"
    "  s.priority\n"
    "FROM sched s JOIN thread t ON t.utid = s.utid LEFT JOIN process p ON p.upid = t.upid;\n";

#define TIME_UNIT(unit, ns)                                                                                            \
    "CREATE PERFETTO FUNCTION time_from_" unit "(amount LONG) RETURNS DURATION AS SELECT $amount * " ns ";\n"          \
    "CREATE PERFETTO FUNCTION time_to_" unit "(ns DURATION) RETURNS LONG AS SELECT $ns / " ns ";\n"

/* clang-format off */
static const char time_conversion[] =
    TIME_UNIT("ns", "1")
    TIME_UNIT("us", "1000")
    TIME_UNIT("ms", "1000000")
    TIME_UNIT("s", "1000000000")
    TIME_UNIT("min", "60000000000")
    TIME_UNIT("hours", "3600000000000")
    TIME_UNIT("days", "86400000000000");
/* clang-format on */

void modules_add_built_in(struct dialect *dialect)
{
    static const struct module modules[] = {
        {"android.gpu.frequency", gpu_frequency},
        {"counters.intervals", counter_intervals},
        {"intervals.intersect", intervals_intersect},
        {"linux.cpu.frequency", cpu_frequency},
        {"linux.cpu.idle", cpu_idle},
        {"sched.with_context", sched_with_context},
        {"slices.with_context", slices_with_context},
        {"time.conversion", time_conversion},
    };
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        vector_push(&dialect->modules, modules[i]);
}
