"""Which files are from one machine, and what the tables hold when there are several."""

import itertools
import json
import random

import pytest
from harness import query, run
from test_stage_links import GAME, SETUP, jobs, work
from writers import chrome, ftrace, proto
from writers.gpu import NewJob

IDLE, APP, DAEMON = ("swapper", 0), ("app", 100), ("daemon", 200)
FILES = "SELECT m.name FROM trace_file f JOIN machine m ON m.id = f.machine_id ORDER BY f.id"
AMBIGUOUS = "SELECT trace_id FROM stats WHERE name = 'machine_ambiguous' AND value ORDER BY 1"


def ask(arguments, sql):
    output = run("query", *arguments, "--format", "json", "-Q", sql).stdout
    return json.loads(output, object_pairs_hook=lambda pairs: tuple(value for _, value in pairs))


def named(*paths):
    return [word for at, path in enumerate(paths) for word in ("--machine", f"m{at}", path)]


def kineto(rank=None, host=None, late=False, ts=10):
    """One kernel on GPU 0. If `late`, the file says whose it is after its events."""
    facts = {"distributedInfo": None if rank is None else {"rank": rank, "world_size": 8}, "host_name": host}
    facts = {key: value for key, value in facts.items() if value is not None}
    events = {"traceEvents": [
        chrome.whole("cudaLaunchKernel", ts, 1, cat="cuda_runtime", args={"correlation": 1}),
        chrome.whole("gemm", ts + 5, 3, cat="kernel", pid=0, tid=7, args={"device": 0, "stream": 7, "correlation": 1})]}
    return json.dumps({"schemaVersion": 1, **(events | facts if late else facts | events)})


def kernel(host=None):
    return (f"# hostname : {host}\n" if host else "") + ftrace.trace(ftrace.switch(10, IDLE, APP))


def of_guest(number, *packets):
    """Adds a machine id to each of these packets."""
    marked = b""
    for packet in packets:
        body = packet[next(at for at in range(1, 6) if packet[at] < 128) + 1:]
        marked += proto.field(1, body + proto.field(98, number))
    return marked


@pytest.mark.parametrize("contents, names, ambiguous", [
    ([kernel(), kineto()], [None, None], []),
    ([kernel("a"), kernel(), kineto(host="a")], ["a", "a", "a"], []),
    ([kernel("a"), kernel("b"), kernel()], ["a", "b", None], [2]),
    ([kineto(0, "a"), kineto(1, "a")], ["rank 0 (a)", "rank 1 (a)"], []),
    ([kineto(0, "a"), kineto(0, "b"), kineto(0)], ["rank 0 (a)", "rank 0 (b)", "rank 0"], [2]),
    ([kineto(0, "a"), kineto(0), kineto(1)], ["rank 0 (a)", "rank 0 (a)", "rank 1"], []),
    ([kineto(0, "a"), kineto(1, "b"), kernel("b")], ["rank 0 (a)", "rank 1 (b)", "rank 1 (b)"], []),
    ([kineto(0, "a"), kineto(1, "a"), kernel("a")], ["rank 0 (a)", "rank 1 (a)", "a"], [2]),
    ([kineto(3), kernel("a"), kernel()], ["rank 3 (a)"] * 3, []),
    ([kineto(0), kineto(1), kernel()], ["rank 0", "rank 1", None], [2]),
    ([kineto(0, late=True), kineto(1, "b", late=True)], ["rank 0", "rank 1 (b)"], []),
    ([kineto(-1), kineto(0)], ["rank 0", "rank 0"], []),
    ([chrome.trace(chrome.whole("x", 1, 1), metadata={"hostname": "a"}), kernel("b")], ["a", "b"], []),
    ([proto.packet({45: {17: "a"}}), kernel("b")], ["a", "b"], []),
])
def test_files_go_to_machines_by_what_they_say_in_any_order(save, contents, names, ambiguous):
    paths = [save(content) for content in contents]
    tables = set()
    for order in itertools.permutations(range(len(paths))):
        arguments = [paths[at] for at in order]
        assert ask(arguments, FILES) == [(names[at],) for at in order]
        assert [order[file] for file, in ask(arguments, AMBIGUOUS)] == ambiguous
        tables.add(tuple(ask(arguments, "SELECT id, name, host_name, rank, world_size FROM machine")))
    assert len(tables) == 1 and len(tables.pop()) == len(set(names))


def test_an_ambiguous_file_is_named_in_a_warning(save):
    done = run("query", save(kernel("a")), save(kernel("b")), save(kernel(), "which.txt"), "-Q", "SELECT 1")
    assert "several machines" in done.stderr and "which.txt" in done.stderr


def test_the_users_name_overrules_hosts_and_ranks(save):
    a, b, silent = save(kineto(0, "a")), save(kineto(1, "b")), save(kernel())
    sql = "SELECT name, host_name, rank, world_size FROM machine ORDER BY name"
    assert ask(["--machine", "x", a, b], sql) == [("x", None, None, None)]
    assert ask([silent, "--machine", "x", a], sql) == [(None, None, None, None), ("x", "a", 0, 8)]
    assert ask([a, "--machine", "x", a], FILES) == [("rank 0 (a)",), ("x",)]


@pytest.mark.parametrize("name", ["b", "rank 1", "rank 1 (b)"])
def test_the_user_can_put_a_file_on_a_machine_that_others_describe(save, name):
    arguments = [save(kineto(0, "a")), save(kineto(1, "b")), "--machine", name, save(kernel())]
    assert ask(arguments, FILES) == [("rank 0 (a)",), ("rank 1 (b)",), ("rank 1 (b)",)]
    assert ask(arguments, AMBIGUOUS) == []


def test_an_embedded_trace_is_from_the_outer_ones_machine(save):
    paths = [save(chrome.trace(chrome.whole("x", 1, 1), host_name=host, systemTraceEvents=kernel())) for host in "ab"]
    assert ask(paths, FILES) == [("a",), ("b",), ("a",), ("b",)]


def test_each_rank_has_its_own_gpu_and_threads_and_jobs_are_in_one_order(save):
    starts = random.Random(1).sample(range(10, 10_000, 20), 200)
    paths = [save(kineto(rank, ts=ts)) for rank, ts in enumerate(starts)]
    rows = ask(paths, """SELECT m.id, m.rank, t.machine_id, k.machine_id, r.ts - s.ts FROM gpu_job j
        JOIN gpu g ON g.ugpu = j.ugpu JOIN machine m ON m.id = g.machine_id JOIN thread t ON t.utid = j.utid
        JOIN gpu_job_run r ON r.job_id = j.id JOIN slice s ON s.id = j.launch_slice_id JOIN track k ON k.id = s.track_id
        ORDER BY j.id""")
    assert rows == [(rank,) * 4 + (5000,) for rank in sorted(range(200), key=starts.__getitem__)]


def test_cpus_are_numbered_machine_by_machine_and_each_machine_idles_apart(save):
    left = save(ftrace.trace(ftrace.switch(10, IDLE, APP, cpu=1), ftrace.switch(30, APP, IDLE, cpu=1)))
    right = save(ftrace.trace(ftrace.switch(20, IDLE, APP, cpu=1), ftrace.switch(50, APP, IDLE, cpu=1)))
    both = named(left, right)
    assert ask(both, "SELECT ucpu, cpu, machine_id FROM cpu") == [(0, 0, 0), (1, 1, 0), (2, 0, 1), (3, 1, 1)]
    assert ask(both, "SELECT ts / 1000, dur, cpu, ucpu, is_idle, machine_id FROM sched JOIN thread USING (utid)"
                     " ORDER BY ts") == [
        (10, 20_000, 1, 1, 0, 0), (20, 30_000, 1, 3, 0, 1), (30, -1, 1, 1, 1, 0), (50, -1, 1, 3, 1, 1)]
    assert ask(both, "SELECT ts / 1000, state, ucpu FROM thread_state") == [
        (10, "Running", 1), (20, "Running", 3), (30, "S", None), (50, "S", None)]


def random_machine(rng):
    lines, running = [], [IDLE, IDLE]
    for us in range(1000, 40_000, 200):
        us, cpu = us + rng.randrange(50), rng.randrange(2)
        after = rng.choice([thread for thread in (IDLE, APP, DAEMON) if thread == IDLE or thread not in running])
        job = NewJob(us // 200)
        if after != running[cpu]:
            lines.append(ftrace.switch(us, running[cpu], after, cpu=cpu))
        running[cpu] = after
        lines += rng.choice([
            [ftrace.line(us + 1, "cpu_frequency", f"state={rng.randrange(1, 9)}00000 cpu_id={cpu}", tgid=100)],
            [ftrace.marker(us + 1, "B|100|draw"), ftrace.marker(us + 90, "E|100")],
            [ftrace.line(us + 1, "drm_vblank_event", f"crtc=0, seq={us}")],
            [job.queue(us + 1), job.run(us + 20), job.end(us + 100)]])
    return ftrace.trace(*lines)


# Each gives its rows in the table's own order, with the machine first and the time second.
BY_MACHINE = [
    "SELECT c.machine_id, ts, dur, s.cpu, tid, end_state, t.machine_id = c.machine_id FROM sched s"
    " LEFT JOIN cpu c USING (ucpu) LEFT JOIN thread t USING (utid)",
    "SELECT machine_id, ts, dur, cpu, tid, state FROM thread_state LEFT JOIN thread USING (utid)",
    "SELECT machine_id, ts, dur, s.cpu, freq_khz FROM sched_cycles s LEFT JOIN cpu USING (ucpu)",
    "SELECT machine_id, ts, name, e.cpu FROM ftrace_event e LEFT JOIN cpu USING (ucpu)",
    "SELECT machine_id, ts, dur, value FROM counter_span LEFT JOIN track t ON t.id = track_id",
    "SELECT machine_id, ts, dur, s.name, depth FROM slice s LEFT JOIN track t ON t.id = track_id",
    "SELECT crtc_machine_id AS machine_id, ts, seq FROM vblank",
    "SELECT machine_id, queued_ts, ts, dur, seqno FROM gpu_job LEFT JOIN gpu USING (ugpu)",
    "SELECT machine_id, r.ts, r.dur, seqno FROM gpu_job_run r LEFT JOIN gpu_job j ON j.id = job_id"
    " LEFT JOIN gpu USING (ugpu)",
]


@pytest.mark.parametrize("sql", BY_MACHINE)
def test_a_machines_rows_are_the_same_beside_others_and_all_are_in_order(save, sql):
    rng = random.Random(sql)
    paths = [save(random_machine(rng)) for _ in range(3)]
    together = ask(named(*paths), sql)
    assert [row[1] for row in together] == sorted(row[1] for row in together)
    for machine, path in enumerate(paths):
        alone = [row[1:] for row in query(path, sql)]
        assert alone and [row[1:] for row in together if row[0] == machine] == alone


def test_render_stages_meet_only_their_own_machines_jobs(save):
    linked = SETUP + jobs((GAME, "gfx", 10, 1000, 2000)) + work(GAME, 1100, 1500, gpu=5)
    paths = [save(linked), save(SETUP + work(GAME, 1200, 1300)), save(linked)]
    assert ask(named(*paths), "SELECT ugpu, machine_id FROM gpu ORDER BY 2") == [(0, 0), (2, 1), (1, 2)]
    assert ask(named(*paths), "SELECT machine_id, dur / 1000 FROM gpu_job JOIN gpu USING (ugpu) ORDER BY 1") == [
        (0, 1000), (1, 100), (2, 1000)]
    assert ask(named(*paths), """SELECT t.machine_id, t.ugpu = j.ugpu FROM gpu_job_stage l
        JOIN gpu_job j ON j.id = l.job_id JOIN slice s ON s.id = l.slice_id JOIN gpu_track t ON t.id = s.track_id
        ORDER BY 1""") == [(0, 1), (2, 1)]


def test_a_models_warning_names_its_machine(save):
    sound = save(ftrace.trace(ftrace.switch(10, IDLE, APP)))
    odd = save(ftrace.trace(ftrace.switch(10, IDLE, APP), ftrace.switch(500, DAEMON, IDLE)))
    (machine, message), = ask(named(sound, odd), "SELECT machine_id, message FROM stats WHERE value > 0"
                                                 " AND name LIKE '%switch%'")
    assert machine == 1 and message.endswith(" on m1")


def runs(start, end):
    return proto.bundle(0, [proto.switch(start, IDLE, APP), proto.switch(end, APP, IDLE)])


RUNS = """SELECT m.raw_id, m.name, ts, dur FROM sched JOIN thread t USING (utid) JOIN machine m ON m.id = t.machine_id
          WHERE NOT is_idle ORDER BY ts"""


@pytest.mark.parametrize("wrap", [lambda packets: packets, proto.deflated])
def test_one_perfetto_file_may_hold_several_machines(save, wrap):
    path = save(wrap(of_guest(9, runs(30, 70)) + runs(10, 50)
                     + of_guest(7, proto.packet({45: {17: "vm"}}), runs(20, 90)) + of_guest(9, runs(100, 105))))
    assert query(path, RUNS) == [(0, None, 10, 40), (7, "vm", 20, 70), (9, "machine 9", 30, 40),
                                 (9, "machine 9", 100, 5)]
    assert query(path, "SELECT extract_arg(arg_set_id, 'next_pid') FROM ftrace_event WHERE ts IN (20, 105)") == [
        (100,), (0,)]
    assert ask(["--machine", "x", path], FILES) == [("x",), ("x: vm",), ("x: machine 9",)]


def test_a_machine_id_means_one_machine_in_all_files(save):
    paths = [save(of_guest(7, runs(10, 20))), save(of_guest(7, runs(30, 40)))]
    assert ask(paths, "SELECT machine_id FROM thread WHERE tid = 100") == [(0,)]
    assert ask(paths, "SELECT raw_id FROM machine") == [(7,)]
    assert ask(["--machine", "x", paths[0]], "SELECT name FROM machine") == [("x",)]


def test_ranks_keep_their_numbers_and_hosts_through_an_export(save, tmp_path):
    run("export", save(kineto(2, "a")), save(kineto(5)), save(kineto(6, "b")), "-o", tmp_path / "all.pftrace")
    assert query(tmp_path / "all.pftrace", "SELECT name, rank, host_name FROM machine") == [
        ("rank 2 (a)", 2, "a"), ("rank 5", 5, None), ("rank 6 (b)", 6, "b")]


def test_each_machine_describes_its_own_cpus(save):
    path = save(proto.packet({67: {1: [{1: "big", 2: 900}] * 2}})
                + of_guest(7, proto.packet({67: {1: {1: "small", 2: 300}}})))
    assert query(path, "SELECT machine_id, f.cpu, processor, freq FROM cpu_freq f JOIN cpu USING (ucpu)") == [
        (0, 0, "big", 900), (0, 1, "big", 900), (1, 0, "small", 300)]


def test_a_remote_clock_sync_puts_a_guest_on_its_hosts_clock(save):
    def exchange(guest_ts, host_ts):
        return {2: {1: {1: proto.BOOT, 2: guest_ts}}, 3: {1: {1: proto.BOOT, 2: host_ts}}}

    # The guest's clock is 5000 ahead, and a message takes 10.
    sync = proto.packet({107: {1: [exchange(5100, 110), exchange(5120, 130)]}})
    path = save(runs(200, 300) + of_guest(7, sync, runs(5250, 5260)))
    assert query(path, RUNS) == [(0, None, 200, 100), (7, "machine 7", 250, 10)]


def test_a_packet_cut_before_its_machine_id_is_not_given_to_the_host(save):
    path = save((runs(10, 20) + of_guest(7, runs(30, 40), runs(50, 60)))[:-4])
    assert query(path, RUNS) == [(0, None, 10, 10), (7, "machine 7", 30, 10)]
    assert query(path, "SELECT value FROM stats WHERE name = 'file_cut_off'") == [(1,)]


def test_too_many_machines_in_a_file_are_refused(save):
    path = save(b"".join(proto.packet({98: number}) for number in range(1, 2**14 + 2)))
    assert "more than 16384 machines" in run("query", path, "-Q", "SELECT 1", status=1).stderr
