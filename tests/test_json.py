"""What the events of Chrome's JSON become."""

import json
import random
from decimal import ROUND_HALF_UP, Decimal

from harness import problems, query
from writers.chrome import event, trace, whole

SLICES = "SELECT name, ts / 1000, dur / 1000, depth FROM slice ORDER BY ts, depth"
TRACKS = "SELECT s.name, t.type, t.name AS track FROM slice s JOIN track t ON t.id = s.track_id ORDER BY s.ts"
FLOWS = ("SELECT o.name AS a, i.name AS b FROM flow JOIN slice o ON o.id = slice_out JOIN slice i ON i.id = slice_in "
         "ORDER BY 1, 2")
ARGS = "SELECT key, value_type, display_value FROM slice JOIN args USING (arg_set_id) ORDER BY args.id"


def test_unsorted_events_pair_and_nest(save):
    path = save(trace(event("E", "", 50, args={"b": 2}, tts=19), whole("inner", 20, 5, tts=8, tdur=3),
                      event("i", "mark", 22), event("B", "outer", 10, args={"a": 1}, tts=7), event("B", "open", 60)))
    assert query(path, "SELECT name, ts, dur, depth, thread_ts, thread_dur FROM slice") == [
        ("outer", 10000, 40000, 0, 7000, 12000), ("inner", 20000, 5000, 1, 8000, 3000),
        ("mark", 22000, 0, 2, None, None), ("open", 60000, -1, 0, None, None)]
    assert query(path, ARGS) == [("args.a", "int", "1"), ("args.b", "int", "2")]
    assert query(path, "SELECT trace_type FROM trace_file") == [("json",)]


def test_the_longer_of_two_that_begin_together_is_the_outer(save):
    path = save(trace(event("B", "short", 10), whole("long", 10, 9), event("E", "short", 12),
                      whole("brief", 30, 2), event("B", "lasting", 30), event("E", "lasting", 39),
                      event("B", "empty", 39), event("E", "empty", 39), whole("last", 39, 1)))
    assert query(path, SLICES) == [("long", 10, 9, 0), ("short", 10, 2, 1), ("lasting", 30, 9, 0), ("brief", 30, 2, 1),
                                   ("last", 39, 1, 0), ("empty", 39, 0, 1)]


def test_an_ends_category_tells_which_of_two_that_begin_together_is_the_outer(save):
    path = save(trace(event("B", "a", 10, cat="x"), whole("whole", 10, 5), event("B", "b", 11, cat="y"),
                      event("E", "", 12, cat="x"), event("E", "", 20, cat="y")))
    assert query(path, SLICES)[:2] == [("whole", 10, 5, 0), ("a", 10, 2, 1)]


def test_overlapping_events_keep_their_times_and_are_counted(save):
    path = save(trace(whole("a", 0, 10), whole("b", 8, 10), whole("c", 18, 1)))
    assert query(path, SLICES) == [("a", 0, 10, 0), ("b", 8, 10, 0), ("c", 18, 1, 0)]
    assert problems(path) == {"slice_spill_overlapping_complete_event": 1}


def test_times_are_exact_in_every_spelling(save):
    rng = random.Random(1)
    texts = ["1790000000123456.789", "0.0005", "0.00049", "1e3", "1.5E+2", "25e-4", "-3.25", "0e999999999999", "7.0"]
    for _ in range(500):
        fraction = "." + "".join(rng.choices("0123456789", k=rng.randint(1, 9)))
        texts.append(str(rng.randrange(10 ** rng.randint(1, 13))) + rng.choice(["", fraction])
                     + rng.choice(["", "", f"e{rng.randint(-9, 2)}"]))
    lines = [f'{{"ph":"i","name":"{n}","ts":{json.dumps(text) if n % 3 == 1 else text}}}'
             for n, text in enumerate(texts)]
    expected = [(int((Decimal(text) * 1000).to_integral_value(ROUND_HALF_UP)),) for text in texts]
    assert query(save("\n".join(lines)), "SELECT ts FROM slice ORDER BY CAST(name AS INT)") == expected


def test_threads_may_be_words_or_wide_numbers(save):
    wide = 1 << 40
    path = save(trace(whole("a", 1, 1, pid="host", tid="main"), whole("b", 2, 1, tid=wide + 2),
                      whole("c", 3, 1, tid="2"), whole("d", 4, 1, pid=5, tid=2), whole("e", 5, 1, pid=0, tid=0),
                      {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "two"}},
                      {"ph": "M", "name": "thread_name", "pid": 0, "tid": 0, "args": {"name": "zero"}},
                      {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "one"}}))
    rows = query(path, "SELECT t.name AS thread, p.name, tid, pid FROM slice s JOIN thread_track k ON k.id = track_id "
                       "JOIN thread t USING (utid) JOIN process p USING (upid) ORDER BY ts")
    assert rows[0][:2] == ("main", "host")
    assert rows[1:] == [(None, "one", wide + 2, 1), ("two", "one", 2, 1), (None, None, 2, 5), ("zero", None, 0, 0)]


def test_a_name_that_is_null_is_no_name(save):
    path = save(trace(whole("work", 1, 1), event("M", "thread_name", 0, args={"name": None}),
                      event("M", "process_name", 0, args={"name": None})))
    sql = "SELECT t.name AS thread, p.name FROM thread t JOIN process p USING (upid) WHERE tid = 2"
    assert query(path, sql) == [(None, None)]


def test_thread_0_is_not_the_main_thread(save):
    path = save(trace(whole("path", 1, 9, tid=0), whole("work", 2, 1, tid=1),
                      {"ph": "X", "name": "bare", "pid": 1, "ts": 4, "dur": 1},
                      event("M", "thread_name", 0, tid=0, args={"name": "critical"}),
                      event("M", "thread_name", 0, tid=1, args={"name": "main"}),
                      event("M", "process_name", 0, pid=8, tid=0, args={"name": "other"})))
    assert query(path, "SELECT s.name, depth, tid, t.name FROM slice s JOIN thread_track k ON k.id = track_id "
                       "JOIN thread t USING (utid) ORDER BY ts") == [
        ("path", 0, 0, "critical"), ("work", 0, 1, "main"), ("bare", 0, 1, "main")]
    assert query(path, "SELECT tid FROM thread JOIN process USING (upid) WHERE pid = 8") == [(8,)]


def test_instants_go_to_the_track_of_their_scope(save):
    path = save(trace(event("i", "t", 1, s="t"), event("I", "p", 2, s="p"), event("R", "g", 3, s="g")))
    assert query(path, TRACKS) == [("t", "thread_execution", None), ("p", "chrome_process_instant", None),
                                   ("g", "legacy_chrome_global_instants", None)]


def test_async_slices_nest_by_id_and_otherwise_take_lanes(save):
    big = 2 ** 64 - 1
    path = save(trace(event("e", "load", 9, id=big, pid=7), event("b", "load", 1, id=big),
                      event("b", "load", 2, id="x"), event("b", "part", 3, id=big),
                      event("n", "note", 4, id=big), event("e", "part", 5, id=big),
                      event("e", "load", 12, id="x"), event("e", "stray", 13, id="y"),
                      event("S", "old", 20, id=1), event("T", "old", 21, id=1), event("F", "old", 24, id=1)))
    assert query(path, SLICES) == [("load", 1, 8, 0), ("load", 2, 10, 0), ("part", 3, 2, 1), ("note", 4, 0, 2),
                                   ("old", 20, 4, 0), ("old", 21, 0, 1)]
    assert [row[2] for row in query(path, TRACKS)] == ["load"] * 4 + ["old"] * 2
    assert problems(path) == {"misplaced_end_event": 1}


def test_an_async_end_of_another_name_closes_nothing(save):
    path = save(trace(event("b", "a", 1, id=1), event("e", "stray", 2, id=1), event("b", "a", 3, id=2),
                      event("e", "a", 4, id=1), event("e", "a", 9, id=2)))
    assert query(path, SLICES) == [("a", 1, 3, 0), ("a", 3, 6, 0)]
    assert problems(path) == {"misplaced_end_event": 1}


def test_a_local_id_holds_in_its_process_only(save):
    local = {"local": "0x1"}
    path = save(trace(event("b", "a", 1, id2=local), event("b", "a", 2, id2=local, pid=3),
                      event("e", "a", 4, id2=local), event("e", "a", 9, id2=local, pid=3)))
    assert query(path, SLICES) == [("a", 1, 3, 0), ("a", 2, 7, 0)]
    assert {row[1] for row in query(path, TRACKS)} == {"legacy_async_process_slice"}


def test_flows_step_branch_and_bind_to_the_next_slice(save):
    path = save(trace(event("s", "go", 0, id="0xa", cat="c"), whole("a", 0, 5),
                      whole("b", 10, 5), event("t", "go", 11, id=10, cat="c"),
                      whole("c", 20, 5), event("f", "go", 21, id=10, cat="c", bp="e"),
                      event("f", "go", 22, id=10, cat="c"), whole("d", 30, 5),
                      event("f", "other", 31, id=10, cat="c", bp="e")))
    assert query(path, FLOWS) == [("a", "b"), ("b", "c"), ("b", "d")]
    assert query(path, "SELECT DISTINCT EXTRACT_ARG(arg_set_id, 'name'), EXTRACT_ARG(arg_set_id, 'cat') FROM flow") == [
        ("go", "c")]
    assert problems(path) == {"flow_end_without_start": 1}


def test_a_step_starts_no_flow(save):
    path = save(trace(whole("a", 0, 5), event("t", "go", 1, id=1), whole("b", 10, 5),
                      event("f", "go", 11, id=1, bp="e"), whole("c", 20, 1, bind_id=1, flow_in=True, flow_out=True),
                      whole("d", 30, 1, bind_id=1, flow_in=True)))
    assert query(path, FLOWS) == []
    assert problems(path) == {"flow_end_without_start": 4}


def test_bind_ids_join_slices(save):
    path = save(trace(whole("c", 20, 1, bind_id="0x5", flow_in=True, flow_out=False),
                      whole("a", 0, 1, bind_id="0x5", flow_out=True),
                      whole("b", 10, 1, bind_id="0x5", flow_in=True, flow_out=True), whole("d", 30, 1, bind_id=5)))
    assert query(path, FLOWS) == [("a", "b"), ("b", "c")]
    assert problems(path) == {"flow_without_direction": 1}


def test_an_argument_without_a_value_costs_no_others(save):
    path = save('[{"ph": "i", "ts": 1, "args": {"a": 1, "group": , "b": 2, "last": }}]')
    assert query(path, ARGS) == [("args.a", "int", "1"), ("args.b", "int", "2")]


def test_each_argument_of_a_counter_is_a_track(save):
    path = save(trace(event("C", "mem", 2, args={"used": 1.5, "free": "7", "kind": "heap"}),
                      event("C", "mem", 1, id="gpu", args={"used": -3})))
    sql = "SELECT name, value FROM counter JOIN process_counter_track t ON t.id = track_id ORDER BY ts, name"
    assert query(path, sql) == [("mem id: gpu used", -3), ("mem free", 7), ("mem used", 1.5)]
    assert problems(path) == {"json_parser_failure": 1}


def test_thread_states_fill_the_scheduling_tables(save):
    path = save(trace(event("T", "D", 6, dur=4, args={"io_wait": 1, "blocked_function": "read"}),
                      event("T", "Running", 1, dur=5, args={"cpu": 3})))
    assert query(path, "SELECT ts, dur, state, cpu, io_wait, blocked_function FROM thread_state") == [
        (1000, 5000, "Running", 3, None, None), (6000, 4000, "D", None, 1, "read")]
    assert query(path, "SELECT ts, dur, cpu, tid FROM sched JOIN thread USING (utid)") == [(1000, 5000, 3, 2)]
    assert query(path, "SELECT * FROM trace_bounds") == [(1000, 10000)]


def test_events_that_make_no_rows_are_counted(save):
    path = save(trace(*(event(phase, "x", 1, id=1) for phase in "PNODvc"), event("X", "no dur", 1),
                      event("b", "no id", 1), event("s", "no id", 1), whole("no time", "soon", 1),
                      whole("late", 1e17, 1), {"name": "no phase"}, {}))
    assert problems(path) == {"json_phase_skipped": 6, "json_parser_failure": 2, "flow_invalid_id": 1,
                              "json_tokenizer_failure": 3}


def test_arguments_have_perfettos_keys_and_types(save):
    args = {"a": [{"b": 1}, [2.5, True]], "none": None, "big": 2 ** 64 - 1, "é/\"": "\n😀\\", "x.y": -4, "e": {}}
    path = save(trace(whole("s", 1, 1, args=args)))
    expected = [("args.a[0].b", "int", "1"), ("args.a[1][0]", "real", "2.5"), ("args.a[1][1]", "bool", "true"),
                ("args.big", "uint", str(2 ** 64 - 1)), ("args.é/\"", "string", "\n😀\\"), ("args.x.y", "int", "-4")]
    assert query(path, ARGS) == expected
    for key, _, shown in expected:
        assert query(path, f"SELECT display_value FROM args WHERE key = '{key}'") == [(shown,)]


def test_extract_arg_finds_only_the_whole_key(save):
    path = save(trace(*(whole("s", ts, 1, args=args) for ts, args in enumerate(
        [{"n": {"m": 1}}, {"n.m": 2}, {"nn": {"m": 3}}, {"k": "n"}, {"k": {"n": {"m": 4}}},
         {"p": "x" * 50000, "n.m": 5}]))))
    assert query(path, "SELECT EXTRACT_ARG(arg_set_id, 'args.n.m') FROM slice") == [
        (1,), (2,), (None,), (None,), (None,), (5,)]


def test_odd_escapes_cost_no_event(save):
    path = save(r'[{"ph":"i","ts":1,"name":"C:\dir \ud83d \ud83d\ude00 \u00e9 \u12' + '\t\n"}]')
    assert query(path, "SELECT name FROM slice") == [("C:\\dir \ufffd 😀 é \\u12\t\n",)]


def test_system_events_and_metadata_are_loaded_once(save):
    lines = [f"  app-2  (  1) [000] ....  {1 + n}.000000: tracing_mark_write: C|1|\"é😀\"|{n}\n" for n in range(6000)]
    path = save(trace(whole("s", 1, 1), systemTraceEvents="# tracer: nop\n" + "".join(lines),
                      metadata={"cores": 8, "os": "x", "gpu": {"id": 1}, "none": None}))
    assert query(path, "SELECT name, count(*), sum(value) FROM counter JOIN track t ON t.id = track_id GROUP BY 1") == [
        ('"é😀"', 6000, sum(range(6000)))]
    assert query(path, "SELECT tid FROM slice JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) "
                       "WHERE thread.name = 'app'") == [(2,)]
    assert query(path, "SELECT name, int_value, str_value FROM metadata WHERE name GLOB 'json_*'") == [
        ("json_metadata.cores", 8, None), ("json_metadata.os", None, "x"), ("json_metadata.gpu", None, '{"id": 1}')]
    assert problems(path) == {}
