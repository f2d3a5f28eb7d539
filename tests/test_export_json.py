"""Exports to Chrome's JSON, read as JSON and loaded back."""

import json
import random
from decimal import Decimal

import pytest
from harness import problems, query, run
from writers import chrome, ftrace, two_programs

US = f"(ts - {two_programs.START_NS}) / 1000"
SLICES = "SELECT ts, dur, name FROM slice WHERE category IS NOT 'gpu_submit' ORDER BY 1, 2, 3"
ARROWS = "SELECT a.name, a.ts, b.name, b.ts FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"


@pytest.fixture
def export(tmp_path):
    def write(*arguments):
        run("export", *arguments, "-o", tmp_path / "out.json")
        return tmp_path / "out.json"

    return write


def events(path, phases):
    document = json.loads(path.read_bytes().decode(), parse_float=Decimal, parse_constant=pytest.fail)
    return [event for event in document["traceEvents"] if event["ph"] in phases]


def test_slices_counters_and_scheduling_load_back(save, export):
    trace = save(two_programs.TRACE)
    out = export(trace)
    for sql in (SLICES, "SELECT ts, value FROM counter ORDER BY 1",
                "SELECT ts, dur, cpu, tid, end_state, priority FROM sched JOIN thread USING (utid)",
                "SELECT ts, dur, state, t.name, w.name FROM thread_state JOIN thread t USING (utid)"
                " LEFT JOIN thread w ON w.utid = waker_utid ORDER BY 1, 4"):
        assert query(out, sql) == query(trace, sql) != []
    assert problems(out) == {}
    assert [(event["ph"], event["name"]) for event in events(out, "Bbe")] == [
        ("b", "load"), ("B", "unfinished"), ("e", "load")]
    assert sorted(query(out, "SELECT name FROM counter_track")) == [
        ("CPU 0 cpufreq value",), ("fps value",), ("lines value",)]


def test_a_job_is_on_its_engine_and_joined_to_its_thread(save, export):
    assert query(export(save(two_programs.TRACE)), """
        SELECT t.name, (a.ts - 1e9) / 1000, engine.name, gpu.name LIKE 'GPU 0%', (b.ts - 1e9) / 1000, b.dur / 1000,
               extract_arg(b.arg_set_id, 'args.job.seqno')
        FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in
        JOIN thread_track ta ON ta.id = a.track_id JOIN thread t ON t.utid = ta.utid
        JOIN thread_track tb ON tb.id = b.track_id JOIN thread engine ON engine.utid = tb.utid
        JOIN process gpu ON gpu.upid = engine.upid ORDER BY a.ts""") == [
        ("game", 30, "gfx", 1, 32, 8, 1), ("game", 90, "gfx", 1, 95, 55, 2), ("shell", 140, "gfx", 1, 160, 10, 1)]


def test_a_range_brings_open_slices_whole_and_counter_values(save, export):
    out = export(save(two_programs.TRACE), "--from", "120us", "--to", "180us")
    assert query(out, f"SELECT {US}, dur / 1000, name FROM slice WHERE category IS NOT 'gpu_submit'") == [
        (10, 240, "frame"), (23, 237, "load"), (95, 55, "game"), (110, 20, "prompt"), (160, 10, "shell")]
    assert query(out, f"SELECT {US}, value FROM counter ORDER BY 2") == [(120, 3), (120, 60), (120, 600)]
    assert query(out, f"SELECT {US}, dur / 1000, name FROM sched JOIN thread USING (utid) WHERE tid") == [
        (100, 100, "shell")]


@pytest.mark.parametrize("process", ["shell", "200"])
def test_a_process_keeps_its_own_work_and_the_machines_counters(save, export, process):
    out = export(save(two_programs.TRACE), "--process", process)
    assert query(out, "SELECT name FROM slice") == [("prompt",), ("GPU submit",), ("shell",)]
    assert query(out, "SELECT value FROM counter") == [(500,), (600,), (3,), (700,)]
    assert query(out, f"SELECT {US}, dur / 1000 FROM sched WHERE utid") == [(100, 100)]
    assert b"game" not in out.read_bytes()


def test_times_are_exact_past_what_a_double_holds(save, export):
    out = export(save('[{"ph":"X","pid":1,"tid":1,"name":"a","ts":1700000000123456.007,"dur":0.001},'
                      '{"ph":"X","pid":1,"tid":1,"name":"b","ts":-0.25,"dur":100}]'))
    assert [(event["ts"], event["dur"]) for event in events(out, "X")] == [
        (Decimal("-0.25"), 100), (Decimal("1700000000123456.007"), Decimal("0.001"))]


def test_arguments_keep_their_keys_types_and_values(save, export):
    args = {"n": -2**63, "u": 2**64 - 1, "whole": 2.0, "tiny": 1e-300, "yes": True, "deep": {"list": [1, "two"]}}
    trace = save(chrome.trace(chrome.whole("a", 1, 2, args=args, tts=5, tdur=1, cat="c")))
    sql = ("SELECT key, value_type, int_value, real_value, string_value, category, thread_ts, thread_dur"
           " FROM slice JOIN args USING (arg_set_id)")
    assert query(export(trace), sql) == query(trace, sql) and len(query(trace, sql)) == 7


def test_any_bytes_give_valid_json(save, export):
    name = bytes(byte for byte in range(1, 256) if byte not in b"\n\r|") + "é😀".encode()
    text = ftrace.trace(ftrace.switch(1, ("idle", 0), ("COMM", 5)), ftrace.marker(2, "B|5|<NAME>", comm="COMM", tid=5),
                        ftrace.switch(3, ("COMM", 5), ("idle", 0)))
    out = export(save(text.encode().replace(b"NAME", name).replace(b"COMM", b'a"\\\xff\x01')))
    assert [event["name"] for event in events(out, "B")] == ["<" + name.decode(errors="replace") + ">"]
    assert query(out, "SELECT tid, dur FROM sched JOIN thread USING (utid) WHERE tid") == [(5, 2000)]


def test_instants_keep_their_scope(save, export):
    out = export(save(chrome.trace(*(chrome.event("i", scope, ts, s=scope) for ts, scope in enumerate("tpg")))))
    assert [(event["name"], event["s"]) for event in events(out, "i")] == [("t", "t"), ("p", "p"), ("g", "g")]


def test_an_arrow_reaches_a_parent_whose_child_begins_with_it(save, export):
    trace = save(chrome.trace(
        chrome.whole("from", 10, 10, bind_id=1, flow_out=True), chrome.whole("first", 10, 4),
        chrome.whole("second", 14, 1), chrome.whole("to", 30, 10, tid=3, bind_id=1, flow_in=True),
        chrome.whole("child", 30, 5, tid=3)))
    assert query(export(trace), ARROWS) == [("from", 10000, "to", 30000)]


def test_equal_pids_of_two_machines_stay_apart(save, export):
    def recording(name):
        return save(two_programs.TRACE.replace("frame", name))

    out = export("--machine", "left", recording("one"), "--machine", "right", recording("two"))
    assert query(out, """SELECT s.name, p.name FROM slice s JOIN thread_track t ON t.id = track_id
                         JOIN thread USING (utid) JOIN process p USING (upid)
                         WHERE s.name IN ('one', 'two') ORDER BY 1""") == [
        ("one", "game on left"), ("two", "game (pid 100) on right")]
    assert query(out, "SELECT cpu, count(DISTINCT utid), sum(dur) FROM sched WHERE utid GROUP BY 1") == [
        (0, 2, 300000), (1, 2, 300000)]


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_keeps_exactly_what_overlaps_it(save, export, seed):
    rng = random.Random(seed)
    spans = [(0, 200)] + [(rng.randrange(150), rng.randrange(40)) for _ in range(150)]
    written = [chrome.whole(f"s{i}", ts, dur, tid=i) for i, (ts, dur) in enumerate(spans) if i % 2 == 0]
    for i, (ts, dur) in list(enumerate(spans))[1::2]:
        written += [chrome.event("b", f"s{i}", ts, id=i, cat="c"), chrome.event("e", f"s{i}", ts + dur, id=i, cat="c")]
    start, end = sorted(rng.sample(range(1, 150), 2))
    out = export(save(chrome.trace(*written)), "--from", f"{start}us", "--to", f"{end}us")
    assert query(out, SLICES) == sorted((ts * 1000, dur * 1000, f"s{i}") for i, (ts, dur) in enumerate(spans)
                                        if ts < end and (ts >= start or ts + dur > start))
