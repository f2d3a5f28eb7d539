"""`sched_cycles`, against the explicit span join and the report."""

import random

import pytest
from harness import query, report, run
from writers import ftrace

JOIN = """
    CREATE VIEW s AS SELECT id AS sched_id, ts, dur, cpu, utid, ucpu FROM sched;
    CREATE VIEW f AS SELECT ts, dur, cpu, value AS khz
        FROM counter_span c JOIN cpu_counter_track t ON t.id = c.track_id WHERE t.name = 'cpufreq';
    CREATE VIRTUAL TABLE j USING SPAN_JOIN(s PARTITIONED cpu, f PARTITIONED cpu);
    CREATE VIEW explicit AS SELECT sched_id, ts, dur, cpu, utid, khz, iif(dur < 0, NULL, dur * khz / 1e6), ucpu FROM j;
    SELECT (SELECT count(*) FROM sched_cycles), (SELECT count(*) FROM explicit),
        (SELECT count(*) FROM (SELECT * FROM sched_cycles EXCEPT SELECT * FROM explicit)),
        (SELECT count(*) FROM (SELECT * FROM explicit EXCEPT SELECT * FROM sched_cycles)),
        (SELECT count(*) FROM (SELECT ts < lag(ts) OVER () AS falls FROM sched_cycles) WHERE falls)"""


def check_against_join(trace):
    [(rows, explicit, extra, missing, out_of_order)] = query(trace, JOIN)
    assert (rows, extra, missing, out_of_order) == (explicit, 0, 0, 0), trace
    return rows


def frequency(us, cpu, khz):
    return ftrace.line(us, "cpu_frequency", f"state={khz} cpu_id={cpu}", "<idle>", 0)


def thread(tid):
    return (f"t{tid}", tid) if tid else ("swapper", 0)


def random_trace(rng, ends_idle):
    us, running, lines = 1000, [0, 0, 0], []
    for _ in range(300):
        us += rng.choice((0, 0, 1, 7))
        cpu = rng.randrange(3)
        if rng.random() < 0.3:
            lines.append(frequency(us, cpu, rng.choice((300_001, 1_000_000, 2_841_600))))
        else:
            tid = rng.choice([tid for tid in (0, 10 + cpu, 20 + cpu) if tid != running[cpu]])
            lines.append(ftrace.switch(us, thread(running[cpu]), thread(tid), cpu=cpu, tgid=running[cpu]))
            running[cpu] = tid
    if ends_idle:
        lines += [ftrace.switch(us, thread(tid), thread(0), cpu=cpu, tgid=tid)
                  for cpu, tid in enumerate(running) if tid]
    return ftrace.trace(*lines)


def test_a_run_is_split_where_the_frequency_changes_and_the_last_has_no_cycles(save):
    trace = save(ftrace.trace(
        ftrace.switch(10, thread(0), thread(5)), frequency(12, 0, 1_000_000), frequency(15, 0, 2_000_000),
        frequency(16, 1, 7), ftrace.switch(20, thread(5), thread(6), tgid=5),
        ftrace.marker(30, "end", comm="t6", tid=6, tgid=6)))
    sql = "SELECT sched_id, ts, dur, cpu, tid, freq_khz, cycles FROM sched_cycles JOIN thread USING (utid)"
    assert query(trace, sql) == [
        (0, 12_000, 3000, 0, 5, 1_000_000, 3000), (0, 15_000, 5000, 0, 5, 2_000_000, 10_000),
        (1, 20_000, -1, 0, 6, 2_000_000, None)]
    # The report also counts the last thread, up to the end of the trace.
    assert {row["pid"]: row["cpu_cycles"] for row in report(trace)["processes"]} == {5: 13_000, 6: 20_000}


def test_a_frequency_from_another_file_lasts_to_that_files_end(save):
    sched = save(ftrace.trace(ftrace.switch(10, thread(0), thread(5)), ftrace.switch(40, thread(5), thread(0))))
    clocks = save(ftrace.trace(frequency(20, 0, 1_000_000), ftrace.marker(25, "end")))
    assert query(sched, "SELECT ts, dur, cycles FROM sched_cycles", clocks) == [(20_000, 5000, 5000)]


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_the_explicit_join(save, seed):
    assert check_against_join(save(random_trace(random.Random(seed), ends_idle=False))) > 100


@pytest.mark.parametrize("seed", range(4))
def test_its_sums_are_the_reports(save, seed):
    trace = save(random_trace(random.Random(seed), ends_idle=True))
    sql = "SELECT tid, sum(cycles) FROM sched_cycles JOIN thread USING (utid) WHERE tid GROUP BY tid"
    sums = dict(query(trace, sql))
    assert len(sums) == 6
    assert {row["pid"]: row["cpu_cycles"] for row in report(trace)["processes"]} == pytest.approx(sums, abs=1)


def test_it_equals_the_explicit_join_on_real_traces(shared):
    files = [path for path in sorted((shared / "traces").rglob("*")) if path.is_file()]
    traces = [path for path in files if run("query", path, "-Q", "SELECT 1", status=(0, 1)).returncode == 0]
    assert sum(check_against_join(trace) > 0 for trace in traces) >= 2
