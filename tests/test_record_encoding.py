"""The recorder's encoding of kernel pages. unit/replay_dat gives it those of a trace.dat, and no kernel is traced."""

import random
import subprocess
import zipfile

import pytest
from harness import BINARY, problems, query, run
from writers.dat import Dat

REPLAY = BINARY.parent / "tests/unit/replay_dat"
pytestmark = pytest.mark.skipif(not REPLAY.exists(), reason="built without libtracefs")

JOBS = """SELECT j.ts, j.dur, seqno, context, queued_ts, submit_ts, signal_ts, tid
          FROM gpu_job j LEFT JOIN thread USING (utid) ORDER BY j.id"""
RUNS = "SELECT ts, dur, cpu, tid, priority FROM sched JOIN thread USING (utid) ORDER BY ts, cpu, sched.id"
EVENTS = "SELECT ts, cpu, e.name, tid FROM ftrace_event e JOIN thread USING (utid) ORDER BY ts, cpu, e.id"


def replay(path):
    run(path, path.with_suffix(".pftrace"), binary=REPLAY)
    return path.with_suffix(".pftrace")


def arguments(path):
    return dict(query(path, "SELECT key, coalesce(string_value, int_value) FROM ftrace_event JOIN args "
                            "USING (arg_set_id)"))


@pytest.mark.parametrize("long_size, page_size", [(8, 4096), (4, 4096), (8, 65536)])
def test_a_random_schedule_survives_with_ties_gaps_and_missing_switches(save, long_size, page_size):
    rng = random.Random(long_size + page_size)
    trace = Dat(long_size=long_size, page_size=page_size)
    trace.declare("sched", "sched_waking", ["char comm[16]", "pid_t pid", "int prio", "int target_cpu"])
    logged = []
    for number in (0, 3):
        cpu, ts, running = trace.cpu(number), 1000, 0
        for _ in range(6000):
            ts += rng.choice((0, 200_000, 300_000, 1 << 28))
            other = 100 * number + rng.randrange(1, 40)
            if rng.random() < 0.002:
                cpu.lose(5)
            if rng.random() < 0.01:
                running = other + 50
            name = rng.choice(("sched_switch", "sched_waking", "print"))
            logged.append((ts, number, name, running))
            if name == "sched_switch":
                cpu.switch(ts, f"task {running}", running, f"task {other}", other, prio=rng.choice((-1, 120)))
                running = other
            elif name == "sched_waking":
                cpu.event(ts, running, name, f"task {other}", other, 120, number)
            else:
                cpu.print(ts, running, "hello")
    original = save(trace.to_bytes())
    recorded = replay(original)
    assert query(recorded, EVENTS) == sorted(logged, key=lambda event: event[:2])
    for sql in (RUNS, "SELECT ts, dur, cpu FROM lost_span ORDER BY 1, 3"):
        assert query(recorded, sql) == query(original, sql) != []


@pytest.mark.parametrize("long_size", [4, 8])
def test_an_event_that_no_model_declares_keeps_every_field(save, long_size):
    trace = Dat(long_size=long_size)
    trace.symbols[0xc000_1000], trace.constants[0xc000_8000] = "tick", "constant"
    trace.declare("toy", "toy_event", ["long below", "u32 above", "u16 pair[2]", "__data_loc char[] text",
                                       "void * function", "const char * label"],
                  '"%ps %s", REC->function, REC->label')
    trace.cpu(0).event(1000, 7, "toy_event", -5, 0xffff_ffff, [3, 4], "words", 0xc000_1004, 0xc000_8000)
    assert arguments(replay(save(trace.to_bytes()))) == {
        "below": -5, "above": 0xffff_ffff, "pair[0]": 3, "pair[1]": 4, "text": "words", "function": "tick",
        "label": "constant"}


def test_a_field_that_perfettos_message_lacks_still_reaches_its_model(save):
    trace = Dat()
    trace.declare("mdss", "tracing_mark_write", ["int pid", "__data_loc char[] trace_name", "char trace_type",
                                                 "int value"])
    trace.cpu(0).event(1000, 7, "tracing_mark_write", 7, "depth", ord("C"), 42)
    assert query(replay(save(trace.to_bytes())), "SELECT ts, value FROM counter") == [(1000, 42)]


def test_a_work_items_function_has_its_name(save):
    trace = Dat()
    trace.symbols.update({0x1000: "first_work", 0x2000: "second_work"})
    trace.declare("workqueue", "workqueue_execute_start", ["void * work", "void * function"])
    for ts, function in enumerate((0x1000, 0x2000, 0x1000)):
        trace.cpu(ts).event(1000 + ts, 7 + ts, "workqueue_execute_start", 0x9000, function)
    recorded = replay(save(trace.to_bytes()))
    assert query(recorded, "SELECT name FROM slice ORDER BY ts") == [("first_work",), ("second_work",), ("first_work",)]
    assert problems(recorded) == {}


@pytest.mark.parametrize("name", ["amdgpu", "linux61-virtio-gpu", "linux612-virtio-gpu"])
def test_real_pages_give_the_jobs_and_the_schedule_of_their_trace_dat(shared, save, name):
    if name == "amdgpu":
        with zipfile.ZipFile(shared / "traces/amdgpu-gpuvis.zip") as archive:
            original = save(archive.read(next(member for member in archive.namelist() if member.endswith(".dat"))))
    else:
        packed = save(subprocess.check_output(["zstd", "-dc", shared / f"recordings/{name}.dat.zst"]))
        original = packed.with_name("plain")
        subprocess.run(["trace-cmd", "convert", "-i", packed, "-o", original, "--compression", "none"], check=True,
                       capture_output=True)
    recorded = replay(original)
    for sql in (JOBS, RUNS):
        assert query(recorded, sql) == query(original, sql) != []
