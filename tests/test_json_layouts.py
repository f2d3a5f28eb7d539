"""The same events give the same rows however they are written, and damage costs only the events that it touches."""

import gzip
import json
import os
import random
import re
import zipfile

import pytest
from harness import problems, query, run
from writers.chrome import event, trace, whole

ROWS = "SELECT name, ts, dur, EXTRACT_ARG(arg_set_id, 'args.text') AS text FROM slice ORDER BY id"
NAMES = "SELECT name FROM slice ORDER BY ts"
PORTABLE = dict(os.environ, FENCELINE_NO_AVX2="1")
DECOY = whole("decoy", 1, 1)
PIECES = ["},{", '"', "\\", "\\\\", json.dumps(DECOY), "]}", "\n", "é😀", "plain", " " * 61]


def random_events(rng, count):
    events = []
    for n in range(count):
        name, text = ("".join(rng.choices(PIECES, k=rng.randint(1, 5))) for _ in range(2))
        decoys = [DECOY] * (4500 if n == count // 2 else rng.randint(0, 3))
        event = whole(name, n * 10, rng.randint(0, 9), args={"inner": decoys, "text": text}, extra=[DECOY])
        events.append(dict(rng.sample(list(event.items()), len(event))))
    return events


def layouts(events):
    lines = [json.dumps(event, ensure_ascii=False) for event in events]
    yield json.dumps(events, separators=(",", ":"))
    yield "\ufeff\n\n" + json.dumps({"traceEvents": events}, indent=2).replace("\n", "\r\n") + "\n\n"
    yield json.dumps({"before": [DECOY] * 6000, "traceEvents": events, "after": [DECOY] * 6000},
                     separators=(" , ", " : "))
    yield "Saving the trace\n[\n" + "".join(line[:-1] + ",},\n" for line in lines)
    yield "\n".join(lines)
    yield "\n" + trace(*events[:100]) + " " * 600000 + json.dumps(events[100:])


def test_any_layout_on_any_threads_gives_the_same_rows(save):
    rng = random.Random(1)
    events = random_events(rng, 2000)
    expected = [(e["name"], e["ts"] * 1000, e["dur"] * 1000, e["args"]["text"]) for e in events]
    rng.shuffle(events)
    for text in layouts(events):
        path = save(text)
        assert query(path, ROWS, "--threads", 1) == expected
        assert query(path, ROWS, "--threads", 5, env=PORTABLE) == expected
        assert query("-", ROWS, "--threads", 3, stdin=gzip.compress(text.encode(), 1)) == expected
        assert problems(path) == {}


def test_a_long_first_event_needs_no_array(save):
    path = save(json.dumps({"args": {"text": "x" * 600000}, **whole("a", 1, 1)}) + "\n" + json.dumps(whole("b", 2, 1)))
    assert query(path, NAMES) == [("a",), ("b",)]


def plain_lines(count):
    return [json.dumps(whole(str(n), n, 1, args={"a": [n, {"b": "c"}]})) for n in range(count)]


def test_a_lost_quote_or_bracket_costs_its_own_event_only(save):
    rng, lines = random.Random(3), plain_lines(9000)
    broken = sorted(rng.sample(range(1, 8990, 2), 300))
    for n in broken:
        at = rng.choice([at for at, byte in enumerate(lines[n]) if byte in '"{}[]'])
        lines[n] = lines[n][:at] + lines[n][at + 1:]
    text = "[" + ",\n".join(lines) + "]"
    path, first = save(text), text.index(lines[broken[0]])
    for threads in (1, 4):
        assert query(path, NAMES, "--threads", threads) == [(str(n),) for n in range(9000) if n not in broken]
    assert problems(path) == {"json_damaged": 300}
    assert f"300, first at byte {first}" in run("query", path, "-Q", "SELECT 1").stderr


def test_a_cut_file_warns_only_inside_an_event(save):
    head = "[" + plain_lines(1)[0] + ","
    last = r'{"ph":"X","ts":1.5e1,"dur":"1","name":"\"","t":true,"args":{"a":["\\"]}}'
    for size in range(len(last) + 1):
        sql = "SELECT count(*), (SELECT sum(value) FROM stats WHERE name = 'file_cut_off') AS cut FROM slice"
        assert query(save(head + last[:size]), sql) == [(1 + (size == len(last)), 0 < size < len(last))]


def test_an_object_that_is_not_closed_warns(save):
    path = save(trace(whole("a", 1, 1))[:-2])
    assert query(path, NAMES) == [("a",)]
    assert problems(path) == {"file_cut_off": 1}


def test_changed_bytes_give_the_same_rows_on_any_threads(save):
    rng = random.Random(4)
    data = bytearray(trace(*random_events(rng, 1500)).encode())
    for _ in range(400):
        data[rng.randrange(2000, len(data))] = rng.choice(b'"\\{}[],:\0 x9')
    path = save(bytes(data))
    sql = "SELECT ts, dur, hex(name), count(key) FROM slice LEFT JOIN args USING (arg_set_id) GROUP BY slice.id"
    rows = query(path, sql, "--threads", 1)
    assert len(rows) >= 1500 - 400
    assert query(path, sql, "--threads", 4, env=PORTABLE) == rows


def test_events_past_the_limits_are_skipped_and_counted(save):
    def nested(name, depth):
        return f'{{"ph":"i","ts":{depth},"name":"{name}","args":{{"a":{"[" * (depth - 1)}1{"]" * (depth - 1)}}}}}'

    large = json.dumps(whole("large", 1, 1, args={"a": "x" * (64 << 20)}))
    path = save("[" + ",".join([nested("deep", 257), nested("fits", 256), large, nested("last", 2)]) + "]")
    assert query(path, NAMES) == [("last",), ("fits",)]
    assert problems(path) == {"json_too_deep": 1, "json_too_large": 1}


@pytest.mark.parametrize("text", ["[" * 100000, '[{"a":' * 100000, '{"name": "package"}', "[1, 2]", '[{"a": "ph"}]',
                                  json.dumps([{"row": n} for n in range(40000)])], ids=range(6))
def test_json_that_is_no_trace_is_refused(save, text):
    assert " trace" in run("query", save(text, "data"), "-Q", "SELECT 1", status=1).stderr


def test_an_empty_trace_is_a_trace(save):
    assert query(save(trace()), NAMES) == []


def test_other_json_in_an_archive_is_skipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("info.json", '{"version": 1}')
        archive.writestr("trace.json", trace(whole("a", 1, 1)))
    assert query(tmp_path / "a.zip", NAMES) == [("a",)]


def test_spacing_order_and_digits_may_change_with_every_member(save):
    rng, lines, expected = random.Random(5), [], []

    def gap():
        return rng.choice(["", "", " ", "  ", "\n\t", " " * rng.randrange(30)])
    for n in range(5000):
        ts, tid, digits = rng.randrange(10 ** rng.randint(1, 15)), rng.randrange(1, 10 ** rng.randint(1, 9)), n % 4
        fraction = rng.randrange(10 ** digits)
        members = [("ph", '"X"'), ("ts", f"{ts}.{fraction:0{digits}}" if digits else ts), ("dur", 0), ("tid", tid),
                   ("pid", 1), ("name", f'"{"n" * rng.randrange(40)}{n}"'), ("cat", '"c"'), ("cat", '"c"'),
                   *((rng.choice(["t", "tsx", "names", "x" * 30, str(n)]), 7) for _ in range(rng.randrange(4)))]
        expected.append((members[5][1].strip('"'), ts * 1000 + fraction * 10 ** (3 - digits), tid))
        rng.shuffle(members)
        lines.append("{" + ",".join(f'{gap()}"{key}"{gap()}:{gap()}{value}{gap()}' for key, value in members) + "}")
    path = save("[" + ",".join(lines) + "]")
    sql = "SELECT s.name, ts, tid FROM slice s JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)"
    assert sorted(query(path, sql)) == sorted(expected)


@pytest.mark.parametrize("share", [0.2, 1])
@pytest.mark.parametrize("is_object", [True, False])
def test_any_character_of_any_string_may_be_an_escape(save, share, is_object):
    rng = random.Random(share)

    def escaped(string):
        letters = (f"\\u{ord(letter):04X}" if rng.random() < share else letter for letter in string[0][1:-1])
        return '"' + "".join(letters) + '"'
    events = [
        event("M", "thread_name", 0, args={"name": "main"}), event("C", "memory", 1, args={"used": 4}),
        whole("cudaLaunchKernel", 2, 3, cat="cuda_runtime", tts=7, tdur=1, args={"correlation": 9, "a": {"b": "c"}}),
        whole("gemm", 6, 2, cat="kernel", pid=0, tid=7, args={"correlation": 9, "stream": 7, "device": 0}),
        event("s", "go", 3, id=1, cat="x"), event("f", "go", 7, id=1, cat="x", bp="e", pid=0, tid=7),
        event("b", "wait", 1, id2={"local": "0x1"}), event("e", "wait", 4, id2={"local": "0x1"}),
        event("i", "tick", 9, s="g")]
    members = dict(metadata={"host_name": "box"}, deviceProperties=[{"id": 0, "name": "A100"}], schemaVersion=1)
    plain = trace(*events, **members) if is_object else "\n".join(map(json.dumps, events))
    paths = save(plain, "plain"), save(re.sub('"[^"]*"', escaped, plain), "escaped")
    for sql in ("SELECT name, category, ts, dur, thread_ts, thread_dur, track_id FROM slice", "SELECT * FROM gpu_job",
                "SELECT key, display_value FROM args", "SELECT slice_out, slice_in FROM flow", "SELECT * FROM gpu",
                "SELECT name, type FROM track", "SELECT tid, name FROM thread", "SELECT ts, value FROM counter",
                "SELECT extract_arg(arg_set_id, 'args.correlation'), extract_arg(arg_set_id, 'args.a.b') FROM slice",
                "SELECT group_concat(name || str_value) FROM metadata WHERE name GLOB '*host*'"):
        rows = query(paths[0], sql)
        assert rows and query(paths[1], sql) == rows, sql


def test_thousands_of_flows_in_any_order_each_join_their_own_slices(save):
    rng, events, last, arrows, lost = random.Random(6), [], {}, [], 0
    for ts in range(14000):
        phase, flow = rng.choice("stf"), rng.randrange(3000)
        events += [whole("a", ts, 0.5), event(phase, "flow", ts, id=flow, cat="c", bp="e")]
        if phase != "s" and flow not in last:
            lost += 1
            continue
        if phase != "s":
            arrows.append((last[flow], ts))
        if phase != "f":
            last[flow] = ts
    rng.shuffle(events)
    path = save(trace(*events))
    for threads in 1, 3:
        assert query(path, "SELECT slice_out, slice_in FROM flow ORDER BY id", "--threads", threads) == arrows
    assert problems(path) == {"flow_end_without_start": lost}
