"""Several files on one clock: --offset, what ties clocks together, and the warning where nothing does."""

import itertools
import random
import struct
import subprocess

import pytest
from harness import query, run
from writers import chrome, dat, ftrace, proto, track_event, workload

S, MS = 10**9, 10**6
REALTIME, MONOTONIC, BOOT = 1, 3, 6
WALL = 1_700_000_000 * S
DATE, OFFSET, TRACE_ID, TIME_SHIFT, TSC2NSEC = 1, 7, 11, 12, 14


def text(*lines, **instants):
    """Each keyword is an instant and its time."""
    return ftrace.trace(*lines, *(ftrace.marker(ts // 1000, f"I|100|{name}") for name, ts in instants.items()))


def sync(ts, what):
    return ftrace.marker(ts // 1000, f"trace_event_clock_sync: {what}")


def kernel(clock, *options, version=7, **instants):
    trace = dat.Dat(version, clock=clock)
    trace.options += options
    for name, ts in instants.items():
        trace.cpu(0).print(ts, 100, f"I|100|{name}")
    return trace.to_bytes()


def perfetto(*snapshots, **instants):
    markers = [proto.marker(ts, f"I|100|{name}") for name, ts in instants.items()]
    return b"".join(map(proto.snapshot, snapshots)) + proto.bundle(0, markers)


def program(*events, members=None, **instants):
    slices = [chrome.whole(name, ts // 1000, 5) for name, ts in instants.items()]
    return chrome.trace(*events, *slices, **(members or {}))


def times(*arguments):
    return dict(query(arguments[0], "SELECT name, ts FROM slice", *arguments[1:]))


def aligned(*paths):
    """The slices' times, which are the same in every order of the files, and come without a word on clocks."""
    results = [times(*order) for order in itertools.permutations(paths)]
    assert all(result == results[0] for result in results)
    assert "clock" not in warnings(*paths)
    return results[0]


def warnings(*arguments):
    said = run("query", *arguments, "-Q", "SELECT 1").stderr
    return said.replace(str(arguments[-1].parent), "")


def ties(*arguments):
    return query(arguments[0], "SELECT clock, clock_shift, clock_tie FROM trace_file ORDER BY id", *arguments[1:])


@pytest.mark.parametrize("words", [["FILE", "--offset", "1s"], ["FILE", "--machine", "a"], ["--offset", "1", "FILE"],
                                   ["--offset", "soon", "FILE"], ["--offset", "1s", "--offset", "2s", "FILE"],
                                   ["--machine", "", "FILE"], ["--offset", "99999999999s", "FILE"]])
def test_a_misplaced_or_unreadable_option_is_misuse(save, words):
    path = save(text(a=S))
    assert "--" in run("report", *(path if word == "FILE" else word for word in words), status=2).stderr


def test_an_offset_moves_the_next_file_only(save):
    a, b, c = save(text(a=5 * S)), save(text(b=5 * S)), save(text(c=5 * S))
    assert times(a, "--offset", "-6.5s", b, c) == {"a": 5 * S, "b": -1500 * MS, "c": 5 * S}
    assert ties(a, "--offset", "+2s", b)[1] == (None, 2 * S, "offset")


TIMED = {
    "ftrace_event": "ts", "sched": "ts", "thread_state": "ts", "slice": "ts", "counter": "ts", "lost_span": "ts",
    "gpu_job": "queued_ts submit_ts ready_ts ts signal_ts", "gpu_job_run": "ts",
    "gpu_wait": "ts", "gpu_work_period": "ts", "vblank": "ts", "clock_snapshot": "ts", "process": "start_ts end_ts",
    "thread": "start_ts end_ts", "trace_bounds": "start_ts end_ts", "trace_file": "complete_ts profiled_start_ts",
}


def check_all_times_move(path, offset):
    """Sums stand for the rows. They are taken modulo a prime, so that none overflows."""
    def summary(moved, *options):
        parts = [f"SELECT '{table}.{column}', count({column}), min({column}) - {moved}, "
                 f"sum(({column} - {moved}) % 1000003) FROM {table}"
                 for table, columns in TIMED.items() for column in columns.split()]
        parts += [f"SELECT '{table}', count(*), sum(dur), 0 FROM {table}" for table in ("slice", "sched", "gpu_job")]
        parts += ["SELECT 'flow', count(*), 0, 0 FROM flow", "SELECT 'stats', sum(value), 0, 0 FROM stats"]
        return run("query", *options, path, "--format", "csv", "-Q", " UNION ALL ".join(parts)).stdout.splitlines()[1:]

    assert summary(offset, "--offset", f"{offset}ns") == summary(0)


@pytest.mark.parametrize("form", workload.FORMS)
def test_an_offset_moves_every_time_and_no_duration(save, form):
    check_all_times_move(save(b"".join(workload.FORMS[form](1))), random.Random(form).randrange(-10**13, -10**12))


@pytest.mark.parametrize("name", ["android12-frametimeline", "android11-s21", "ftrace-adreno", "amdgpu-gpuvis",
                                  "kineto-a100-multistream", "chrome-flows", "android13-pixel6a"])
def test_an_offset_moves_every_time_of_a_real_trace(shared, name):
    check_all_times_move(min((shared / "traces").glob(name + "*")), -(10**15) - 7)


@pytest.mark.parametrize("make", [text, program, perfetto, lambda **instants: kernel("mono", **instants)])
def test_events_that_an_offset_takes_out_of_range_are_counted(save, make):
    path, offset = save(make(a=S, b=3 * S)), f"{2**62 - 2 * S}ns"
    assert times("--offset=" + offset, path) == {"a": 2**62 - S}
    assert "out of range: 1" in warnings("--offset", offset, path)
    assert times(f"--offset=-{2**63 - 1}ns", path) == times(f"--offset={2**63 - 1}ns", path) == {}


@pytest.mark.parametrize("version", [6, 7])
def test_one_files_snapshots_convert_anothers_clock_across_a_suspend(save, version):
    phone = save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, {BOOT: 152 * S, MONOTONIC: 12 * S}, a=101 * S))
    mono = save(kernel("mono", version=version, early=9 * S, before=11 * S, after=13 * S))
    boot = save(kernel("boot", version=version, same=160 * S))
    assert aligned(phone, mono, boot) == {"a": 101 * S, "early": 99 * S, "before": 101 * S, "after": 153 * S,
                                          "same": 160 * S}
    assert ties(phone, mono, boot) == [("BOOTTIME", 0, "reference"), ("MONOTONIC", 90 * S, "snapshot"),
                                       ("BOOTTIME", 0, "same clock")]
    assert times(phone, "--offset", "1ms", mono)["after"] == 153 * S + MS


def test_chromes_clock_domain_is_found_after_its_events(save):
    phone = save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, a=101 * S))
    browser = save(program(b=500 * S, members={"metadata": {"clock-domain": "LINUX_CLOCK_MONOTONIC"}}))
    assert aligned(phone, browser) == {"a": 101 * S, "b": 590 * S}


def test_packets_without_snapshots_borrow_another_files(save):
    phone = save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, a=101 * S))
    driver = save(track_event.track(1, "t") + track_event.event(11 * S, track_event.BEGIN, 1, "b", clock=MONOTONIC))
    assert aligned(phone, driver) == {"a": 101 * S, "b": 101 * S}


def test_machines_meet_on_the_wall_clock(save):
    a = save(perfetto({BOOT: 100 * S, REALTIME: WALL}, a=101 * S))
    b = save(perfetto({BOOT: 7 * S, REALTIME: WALL + 2 * S}, b=8 * S))
    for order in ((["--machine=a", a], ["--machine=b", b]), (["--machine=b", b], ["--machine=a", a])):
        assert times(*order[0], *order[1]) == {"a": 101 * S, "b": 103 * S}


def test_kineto_files_are_placed_by_their_base_times(save):
    late = save(program(late=S, members={"baseTimeNanoseconds": WALL + 50 * S}))
    early = save(program(early=49 * S, members={"baseTimeNanoseconds": WALL}))
    old = save(program(old=WALL + 52 * S))
    assert times(late) == {"late": S}
    assert aligned(late, early) == {"late": 51 * S, "early": 49 * S}
    assert aligned(late, old) == {"late": WALL + 51 * S, "old": WALL + 52 * S}
    assert aligned(late, save(perfetto({BOOT: 3 * S, REALTIME: WALL}, a=S))) == {"late": 54 * S, "a": S}


def test_a_date_ties_trace_dat_to_the_wall_clock_and_its_own_clock_too(save):
    dated = save(kernel("mono", (DATE, b"0x%x\0" % (WALL // 1000)), a=5 * S))
    others = save(kernel("mono", b=6 * S)), save(program(c=7 * S, members={"baseTimeNanoseconds": WALL}))
    assert aligned(dated, *others) == {"a": WALL + 5 * S, "b": WALL + 6 * S, "c": WALL + 7 * S}


def test_a_recorded_offset_stays_and_counts_as_the_users(save):
    moved = save(kernel("local", (OFFSET, b"%d\0" % (60 * S)), a=S))
    assert aligned(moved, save(perfetto(b=500 * S))) == {"a": 61 * S, "b": 500 * S}


def guest_option(host_id, cpus):
    """Each CPU's samples are (time, offset, scaling, fraction bits)."""
    def column(samples, index):
        return struct.pack(f"<{len(samples)}q", *(sample[index] for sample in samples))

    body = b"".join(struct.pack("<I", len(cpu)) + column(cpu, 0) + column(cpu, 1) + column(cpu, 2) for cpu in cpus)
    return TIME_SHIFT, struct.pack("<QII", host_id, 1, len(cpus)) + body + b"".join(column(cpu, 3) for cpu in cpus)


def test_a_guest_goes_by_its_hosts_clock_as_in_trace_cmd(save):
    rng, guest, to_ns = random.Random(3), dat.Dat(7, clock="x86-tsc"), (TSC2NSEC, struct.pack("<IIQ", 3, 2, 0))
    cpus = [[(n * S, 900 * S + rng.randrange(10**5), 4, 2) for n in range(2, 6)], [(S, 800 * S, 1, 0)]]
    guest.options += [guest_option(77, cpus), to_ns]
    for n, ticks in enumerate(sorted(rng.randrange(S, 7 * S) for _ in range(40))):
        guest.cpu(n % 2).print(ticks, 100, f"I|100|g{n}")
    path = save(guest.to_bytes())
    lines = subprocess.run(["trace-cmd", "report", "-t", path], capture_output=True, text=True, check=True).stdout
    expected = {line.split("|")[-1]: int(line.split()[2].strip(":").replace(".", ""))
                for line in lines.splitlines() if "I|100" in line}
    assert len(expected) == 40
    host = save(kernel("x86-tsc", (TRACE_ID, struct.pack("<Q", 77)), to_ns, h=900 * S))
    assert times("--machine=vm", path, "--machine=host", host) == {"h": 675 * S, **expected}
    assert max(times(path).values()) < 7 * S


@pytest.mark.parametrize("version", [6, 7])
def test_an_instance_on_another_clock_is_converted_or_warned_of(save, version):
    trace = dat.Dat(version, clock="boot")
    trace.instance_clocks["gpu"] = "mono"
    trace.cpu(0).print(102 * S, 100, "I|100|top")
    trace.cpu(0, "gpu").print(13 * S, 100, "I|100|inner")
    path, phone = save(trace.to_bytes()), save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, a=101 * S))
    assert aligned(path, phone) == {"a": 101 * S, "top": 102 * S, "inner": 103 * S}
    assert times(path) == {"top": 102 * S, "inner": 13 * S}
    assert "Clocks of buffer instances" in warnings(path)


@pytest.mark.parametrize("members", [None, {"metadata": {"clock-domain": "LINUX_CLOCK_MONOTONIC"}}])
def test_parent_ts_ties_a_systrace_to_the_program(save, members):
    system = save(text(sync(50 * S, "parent_ts=49.5"), a=51 * S))
    assert aligned(system, save(program(b=51 * S, members=members))) == {"a": 51 * S, "b": 51500 * MS}


def test_realtime_ts_ties_two_machines(save):
    a = save(text(sync(50 * S, f"realtime_ts={WALL // MS}"), a=51 * S))
    b = save(text(sync(7 * S, f"realtime_ts={WALL // MS + 250}"), b=8 * S))
    assert times("--machine=b", b, "--machine=a", a) == {"a": 51 * S, "b": 51250 * MS}


def test_a_markers_own_error_moves_nothing(save):
    a = save(text(sync(50 * S, "parent_ts=49.999996"), a=51 * S))
    b = save(text(sync(60 * S, "parent_ts=59.999989"), b=61 * S))
    assert aligned(a, b) == {"a": 51 * S, "b": 61 * S}


def test_a_later_piece_follows_the_one_with_the_marker(save):
    phone = save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, a=101 * S, z=104 * S))
    first, second = save(text(sync(50 * S, "parent_ts=11"), b=51 * S)), save(text(c=52 * S))
    assert aligned(phone, first, second) == {"a": 101 * S, "b": 102 * S, "c": 103 * S, "z": 104 * S}


def test_a_sync_id_lies_halfway_between_the_request_and_its_answer(save):
    asked = chrome.event("c", "clock_sync", 900_000_400, args={"sync_id": "x1", "issue_ts": 900_000_000})
    controller, device = save(program(asked, b=901 * S)), save(text(sync(50 * S, "name=x1"), a=51 * S))
    assert aligned(controller, device) == {"a": 51 * S, "b": 51 * S - 200_000}
    assert "Nothing ties" in warnings(controller, save(text(sync(50 * S, "name=x1"), sync(51 * S, "name=x1"))))


def test_an_unnamed_clock_is_the_one_that_puts_the_file_beside_the_others(save):
    phone = save(perfetto({BOOT: 100 * S, MONOTONIC: 10 * S}, a=101 * S, z=104 * S))
    assert aligned(phone, save(text(b=102 * S)))["b"] == 102 * S
    assert ties(phone, save(text(b=12 * S)))[1] == (None, 90 * S, "guess, snapshot")


def test_files_that_nothing_ties_are_named_unless_an_offset_is_given(save):
    a, b = save(text(a=10 * S), "a.txt"), save(text(b=500 * S), "b.txt")
    for order in ((a, b), (b, a)):
        assert "Nothing ties the clock of /b.txt to that of /a.txt" in warnings(*order)
    assert "--offset" in warnings(a, b)
    assert ties(a, b) == [(None, 0, "none")] * 2
    assert warnings(a, "--offset", "0", b) == warnings("--offset", "1s", a, b) == ""


def test_nearness_stands_for_a_tie_only_on_one_machine_and_without_names(save):
    a, b = save(text(a=10 * S)), save(program(b=10 * S + MS))
    assert ties(a, b) == [(None, 0, "assumed")] * 2 and warnings(a, b) == ""
    assert "Nothing ties" in warnings("--machine=a", a, "--machine=b", b)
    assert "Nothing ties" in warnings(save(kernel("mono", a=10 * S)), save(kernel("boot", b=10 * S + MS)))


def test_a_trace_inside_another_moves_with_it(save):
    path = save(program(a=5 * S, members={"systemTraceEvents": text(sync(5 * S, "parent_ts=1"), b=6 * S)}))
    assert times(path) == {"a": 5 * S, "b": 6 * S}
    assert times("--offset=2s", path) == {"a": 7 * S, "b": 8 * S}


def test_shifted_files_merge_in_order_on_any_number_of_threads(save):
    rng = random.Random(5)
    stamps = [sorted(rng.randrange(10**7) for _ in range(9000)) for _ in range(3)]
    bases = [rng.randrange(5 * 10**6) for _ in stamps]
    paths = [save(ftrace.trace(sync(0, f"realtime_ts={WALL // MS + base // 1000}"),
                               *(ftrace.line(us, "tick", "n=1") for us in own))) for base, own in zip(bases, stamps)]
    expected = sorted(us * 1000 + (base // 1000 - bases[0] // 1000) * MS
                      for base, own in zip(bases, stamps) for us in own)
    machines = [word for n, path in enumerate(paths) for word in (f"--machine=m{n}", path)]
    for threads in (1, 4):
        rows = query(machines[0], "SELECT ts FROM ftrace_event WHERE name = 'tick' ORDER BY id", *machines[1:],
                     "--threads", threads)
        assert [ts for ts, in rows] == expected


@pytest.mark.parametrize("offset, place", [("-500ms", "0.750000"), ("-1500ms", "-0.250000"), ("-3s", "-1.750000")])
def test_a_problem_before_time_zero_keeps_its_sign(tmp_path, offset, place):
    path = tmp_path / "trace.txt"
    path.write_text(ftrace.trace(ftrace.marker(1_250_000, "E|100")))
    sql = "SELECT message FROM stats WHERE name = 'misplaced_end_event'"
    assert f", at {place} s" in run("query", "--offset", offset, path, "--format", "csv", "-Q", sql).stdout
