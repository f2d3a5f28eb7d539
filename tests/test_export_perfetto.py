"""The Perfetto export's frame and kernel part: machines, tasks, the schedule, raw events and the report's window."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import problems, query, report, run
from writers import ftrace, proto

IDLE = ("swapper", 0)
WHO = "t.machine_id, t.tid, t.name"
SCHED = f"SELECT ts, dur, cpu, {WHO}, end_state, priority FROM sched JOIN thread t USING (utid) ORDER BY sched.id"
STATES = f"""SELECT s.ts, s.dur, s.cpu, {WHO}, s.state, s.io_wait, s.blocked_function, w.tid AS waker, s.waker_id,
                    s.irq_context
             FROM thread_state s JOIN thread t USING (utid) LEFT JOIN thread w ON w.utid = s.waker_utid ORDER BY s.id"""
TASKS = """SELECT t.machine_id, tid, t.name, t.start_ts, t.end_ts, p.pid, p.name, p.start_ts, p.end_ts, p.uid,
                  p.cmdline, parent.pid
           FROM thread t LEFT JOIN process p USING (upid) LEFT JOIN process parent ON parent.upid = p.parent_upid
           ORDER BY 1, 2, 3, 4, 5, 6, 7, 8, 9"""
LOST = "SELECT ts, dur, cpu, count FROM lost_span ORDER BY 1, 2, 3"
MACHINES = "SELECT name, host_name, rank, world_size, release, arch, num_cpus FROM machine"
RAW = """SELECT ts, cpu, e.name, tid, key, coalesce(int_value, string_value) FROM ftrace_event e
         JOIN thread USING (utid) JOIN args USING (arg_set_id) WHERE e.name = '{}' ORDER BY 1, 2, 5"""


def assert_same(original, exported, *arguments, queries=(SCHED, STATES, TASKS, LOST, MACHINES)):
    for sql in queries:
        assert query(exported, sql) == query(original, sql, *arguments), sql
    assert report(exported) == report(original, *arguments)


def waking(us, woken, waker=IDLE, event="sched_waking", **columns):
    return ftrace.line(us, event, f"comm={woken[0]} pid={woken[1]} prio=120 target_cpu=001", *waker, **columns)


def random_lines(seed, start=1000, count=250, damage=True):
    """A kernel with three CPUs, many events at one time, and tids that are used again."""
    rng = random.Random(seed)
    running, asleep, lines, us = [IDLE] * 3, [(f"task {tid}", tid) for tid in range(100, 108)], [], start
    for step in range(count):
        us += rng.choice([0, 0, 1, 3, 20])
        cpu, dice, other = rng.randrange(3), rng.random(), rng.choice(asleep)
        me = {"comm": running[cpu][0], "tid": running[cpu][1], "cpu": cpu}
        if dice < 0.5:
            after = IDLE if running[cpu] != IDLE and rng.random() < 0.3 else asleep.pop(asleep.index(other))
            state = rng.choice(["S", "S", "D", "R", "R+", "I", "T", "D|K", "P"])
            if not damage or rng.random() > 0.03:
                lines.append(ftrace.switch(us, running[cpu], after, state, cpu))
            asleep += [running[cpu]] * (running[cpu] != IDLE)
            running[cpu] = after
        elif dice < 0.8:
            lines.append(waking(us, other, running[cpu], cpu=cpu, flags=rng.choice([".....", "d.h.."])))
        elif dice < 0.88:
            text = f"pid={other[1]} iowait={rng.randrange(2)} caller=wait_{rng.randrange(3)}+0x10/0x20"
            lines.append(ftrace.line(us, "sched_blocked_reason", text, **me))
        elif dice < 0.91:
            asleep[asleep.index(other)] = (f"new{step}", other[1])
            lines.append(ftrace.line(us, "sched_process_free", f"comm={other[0]} pid={other[1]} prio=120", **me))
            text = f"pid={other[1]} comm=new{step} clone_flags={rng.choice(['0', '10000'])} oom_score_adj=0"
            lines.append(ftrace.line(us, "task_newtask", text, **me))
        elif dice < 0.93 and damage:
            lines += [f"CPU:{cpu} [LOST {step + 1} EVENTS]\n", ftrace.line(us, "after_loss", "a=1", **me)]
        else:
            lines.append(ftrace.line(us, "cpu_frequency", f"state={rng.randrange(1, 4)}000000 cpu_id={cpu}", **me))
    return lines


@pytest.mark.parametrize("seed", range(6))
def test_a_random_schedule_comes_back_row_for_row(save, export, seed):
    trace = save(ftrace.trace(*random_lines(seed)))
    assert len(query(trace, SCHED)) > 80
    once = export(trace)
    assert_same(trace, once)
    assert_same(trace, export(once), queries=(SCHED, STATES))


@pytest.mark.parametrize("start", [1500, 9000])
def test_files_with_an_overlap_or_a_gap_keep_their_window(save, export, start):
    first, second = (save(ftrace.trace(*random_lines(seed, us, damage=False))) for seed, us in ((1, 1000), (2, start)))
    spans = "SELECT ts, dur, value FROM counter_span ORDER BY 1, 2, 3"
    assert_same(first, export(first, second), second, queries=(SCHED, STATES, TASKS, spans))


def test_machines_stay_apart(save, export):
    first, second = (save(ftrace.trace(*random_lines(seed))) for seed in (1, 2))
    out = export(first, "--machine", "other", second)
    ordered = SCHED.replace("sched.id", "ts, t.machine_id, sched.id")
    for sql in (ordered, TASKS, LOST, MACHINES):
        assert query(out, sql) == query(first, sql, "--machine", "other", second)


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_has_the_runs_and_states_of_its_range(save, export, seed):
    trace = save(ftrace.trace(*random_lines(seed, damage=False)))
    start = random.Random(seed).choice(query(trace, SCHED)[30:60])[0] + seed % 2 * 500
    end = start + 300_000
    limits = ["--from", f"@{start}ns", "--to", f"@{end}ns"]
    out = export(trace, *limits)
    assert query(out, SCHED) == [row for row in query(trace, SCHED)
                                 if row[0] < end and (row[0] >= start or row[1] < 0 or row[0] + row[1] > start)]
    clipped = f"""SELECT max(ts, {start}) AS a, iif(dur < 0, {end}, min(ts + dur, {end})) AS b, tid, name, state
                  FROM thread_state JOIN thread USING (utid) WHERE a < b ORDER BY 1, 2, 3, 4"""
    assert query(out, clipped) == query(trace, clipped)
    for key in ("start", "end", "window_ns", "cpus"):
        assert report(out)[key] == report(trace, *limits)[key]


def test_a_cut_carries_in_why_a_thread_is_blocked(save, export):
    app, other = ("app", 100), ("other", 200)
    trace = save(ftrace.trace(
        ftrace.switch(10, IDLE, app), ftrace.switch(20, app, other, "D"),
        ftrace.line(21, "sched_blocked_reason", "pid=100 iowait=1 caller=read_page+0x1/0x2", *other),
        waking(50, app, other), ftrace.switch(60, other, app)))
    sql = "SELECT ts, dur, io_wait, blocked_function FROM thread_state WHERE state = 'D'"
    assert query(export(trace, "--from", "@30us"), sql) == [(30_000, 20_000, 1, "read_page")]


def test_a_process_cut_has_its_own_runs_and_claims_no_idle_time(save, export):
    app, other = ("app", 100), ("secret", 200)
    trace = save(ftrace.trace(ftrace.switch(10, other, app, tgid=200), ftrace.switch(20, app, other, tgid=100),
                              ftrace.switch(30, other, IDLE, tgid=200), ftrace.switch(40, IDLE, app),
                              ftrace.switch(45, app, IDLE, "D", tgid=100)))
    out = export(trace, "--process", "app")
    assert query(out, "SELECT ts, dur, end_state FROM sched") == [(10_000, 10_000, "S"), (40_000, 5_000, "D")]
    assert b"secret" not in out.read_bytes()


def test_a_ring_buffer_that_starts_late_still_moves_the_window(save, export):
    trace = save(b"".join(proto.bundle(cpu, [proto.switch(start, IDLE, ("app", 100 + cpu)),
                                             proto.switch(9000, ("app", 100 + cpu), IDLE)], previous_end=start - 1)
                          for cpu, start in enumerate([1000, 5000])))
    out = export(trace)
    assert query(out, "SELECT start_ts, complete_ts FROM trace_file") == [(1000, 4999)]
    assert_same(trace, out)


@pytest.mark.parametrize("release", ["4.4.1", "4.9.1", "6.1.0"])
def test_compact_events_with_unknown_wakers_come_back(save, export, release):
    switches = [(ts, 1 + ts // 100 % 2, f"t{ts // 100 % 3}", 10 + ts // 100 % 3, 110) for ts in range(100, 900, 100)]
    wakings = [(ts, 0, "t5", 15 + ts, 120) for ts in (50, 150, 450, 650)]
    trace = save(proto.system_info(release) + proto.bundle(0, compact=proto.compact_sched(switches[:4], wakings[:2])) +
                 proto.bundle(0, compact=proto.compact_sched(switches[4:], wakings[2:]), lost=1))
    assert_same(trace, export(trace))


def test_processes_keep_their_names_users_and_parents(save, export):
    tree = {1: [{1: 1, 2: 0, 3: ["init"], 5: 0}, {1: 50, 2: 1, 3: ["Web Content", "-x", "y"], 5: 10123}],
            2: [{1: 51, 3: 50, 2: "worker"}]}
    trace = save(proto.packet({2: tree}, 5) + proto.bundle(0, [proto.switch(10, IDLE, ("worker", 51))]))
    sql = """SELECT p.name, p.cmdline, p.uid, q.name FROM process p JOIN process q ON q.upid = p.parent_upid
             WHERE p.pid = 50"""
    assert query(export(trace), sql) == [("Web Content", "Web Content -x y", 10123, "init")]


def test_raw_events_keep_their_arguments_and_make_nothing_twice(save, export):
    trace = save(ftrace.trace(ftrace.marker(10, "B|100|draw"), ftrace.line(15, "vendor_event", "level=-3 mode=fast"),
                              ftrace.marker(20, "E|100"), ftrace.marker(30, "C|100|load|7")))
    out = export(trace)
    assert query(out, RAW.format("vendor_event")) == [(15_000, 0, "vendor_event", 100, "level", -3),
                                                      (15_000, 0, "vendor_event", 100, "mode", "fast")]
    assert query(out, RAW.format("print")) == query(trace, RAW.format("print"))
    assert query(out, "SELECT (SELECT count(*) FROM slice), (SELECT count(*) FROM counter)") == [(1, 1)]


def test_frequencies_and_idle_states_are_written_once(save, export):
    out = export(save(ftrace.trace(ftrace.line(10, "cpu_frequency", "state=900 cpu_id=0"),
                                   ftrace.line(20, "cpu_idle", "state=2 cpu_id=0"),
                                   ftrace.line(30, "gpu_frequency", "state=300 gpu_id=0"))))
    assert query(out, "SELECT ts, value FROM counter") == [(10_000, 900), (20_000, 2), (30_000, 300)]
    assert query(out, "SELECT name FROM ftrace_event") == []


@pytest.mark.parametrize("name", ["out.pftrace", "out.json"])
def test_kernel_events_before_time_0_are_not_left_out_silently(save, tmp_path, name):
    trace = save(ftrace.trace(*(ftrace.switch(us, IDLE, ("app", us)) for us in (10, 20, 30, 40))))
    done = run("export", "--offset", "-25us", trace, "-o", tmp_path / name)
    assert re.search(r"warning: Kernel events before time 0.*: 2\. ", done.stderr)
    if name == "out.pftrace":
        assert problems(tmp_path / name)["export_events_before_zero"] == 2
    assert "time 0" not in run("export", "--offset", "-25us", trace, "-o", tmp_path / name, "--from", "@0s").stderr


def test_a_retired_count_keeps_its_row(save):
    sql = "SELECT value FROM stats WHERE name = 'proto_packet_of_other_machine'"
    assert query(save(ftrace.trace(ftrace.switch(10, IDLE, ("app", 100)))), sql) == [(0,)]


def without_frame(data):
    """The packets but for those that only Fenceline reads."""
    kept, at = b"", 0
    while at < len(data):
        length = re.match(rb"\n[\x80-\xff]*.", data[at:at + 8], re.S).group()
        end = at + len(length) + sum((byte & 127) << 7 * i for i, byte in enumerate(length[1:]))
        kept += data[at:end] * (proto.varint(1970 << 3 | 2) not in data[at:at + len(length) + 6])
        at = end
    return kept


def test_the_schedule_needs_nothing_that_perfetto_skips(save, export):
    trace = save(ftrace.trace(*random_lines(3, damage=False)))
    sql = "SELECT ts, dur, cpu, name, end_state FROM sched JOIN thread USING (utid) ORDER BY ts, cpu, sched.id"
    plain = save(without_frame(export(trace).read_bytes()).replace(b"task_newtask", b"task_ignored"))
    assert query(plain, sql) == query(trace, sql)


def frame(fields):
    return proto.packet({1970: fields})


def test_format_1_opens(save):
    """Written field by field as docs/formats/export.md has it. Users keep such files."""
    spare = 1 << 22
    trace = save(frame({1: 1, 3: 0}) + frame({6: {1: "old.dat", 3: 50, 4: 900, 5: 80, 29: 0}}) +
                 frame({7: {1: "system_release", 3: "6.1.0"}}) + frame({9: {1: 400, 2: 100, 3: 0, 4: 7}}) +
                 frame({5: {1: 100, 2: "second", 3: 90, 29: spare}}) +
                 proto.bundle(0, [proto.switch(100, IDLE, ("second", spare)),
                                  proto.generic(150, "print", buf="B|100|not a slice"),
                                  proto.event(300, 4, {2: spare, 4: 2 | (2 + 1024 + 1) << 16, 6: 0, 7: -1}, spare)]))
    assert query(trace, SCHED) == [(100, 200, 0, 0, 100, "second", "DK", 120)]
    assert query(trace, "SELECT start_ts, complete_ts, end_ts FROM trace_file") == [(50, 80, 900)]
    assert query(trace, "SELECT release, (SELECT count(*) FROM slice) FROM machine") == [("6.1.0", 0)]
    assert query(trace, LOST) == [(400, 100, 0, 7)]
    assert problems(trace) == {}


def test_an_export_from_a_later_format_is_refused(save):
    trace = save(frame({1: 2}) + proto.bundle(0, [proto.switch(100, IDLE, ("app", 100))]))
    assert "export in format 2" in run("report", trace, status=1).stderr


def assert_known_to_perfetto(path):
    """protoc prints a field that the schema lacks by its number. Only our extensions of TracePacket may be such."""
    checkout = os.environ.get("PERFETTO_CHECKOUT")
    if not checkout or not shutil.which("protoc"):
        pytest.skip("needs protoc, and Perfetto's source in PERFETTO_CHECKOUT")
    with open(path, "rb") as data:
        text = subprocess.run(["protoc", "-I", checkout, "--decode=perfetto.protos.Trace",
                               Path(checkout) / "protos/perfetto/trace/perfetto_trace.proto"],
                              stdin=data, capture_output=True, check=True).stdout
    assert b"clock_snapshot {" in text
    defined = re.sub(rb"\n  197[012](: .*| \{(\n    .*)*\n  \})", b"", text)
    assert re.findall(rb"\n *\d+[: ].*", defined) == []


def test_protoc_knows_every_field_of_a_cut(save, export):
    assert_known_to_perfetto(export(save(ftrace.trace(*random_lines(0))), "--from", "200us"))
