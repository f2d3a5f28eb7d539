"""Tracks, slices, counters, flows and states, through the Perfetto export and back."""

import random
import subprocess
from collections import Counter, defaultdict
from itertools import zip_longest

import pytest
from harness import problems, query, run
from proto_reader import fields_of
from writers import chrome, proto
from writers import track_event as te

OWN_TRACKS = 1971

# Ids differ from load to load, so each is replaced by what it names.
ARGS = """(SELECT group_concat(key || '=' || value_type || ':' || coalesce(CASE
    WHEN key IN ('utid', 'legacy_event.passthrough_utid') THEN (SELECT tid FROM thread WHERE utid = int_value)
    WHEN key = 'upid' THEN (SELECT pid FROM process WHERE upid = int_value)
    WHEN key = 'ugpu' THEN (SELECT gpu FROM gpu WHERE ugpu = int_value)
    ELSE coalesce(int_value, string_value, printf('%!.17g', real_value)) END, ''), ';')
    FROM args WHERE arg_set_id = {})"""
TRACKS = f"""SELECT t.id, t.name, type, parent_id, is_counter, unit, description, t.cpu, gpu_id,
    rtrim(uri, '0123456789_'),
    (SELECT tid FROM thread WHERE utid = t.utid), (SELECT pid FROM process WHERE upid = t.upid),
    (SELECT gpu FROM gpu WHERE ugpu = t.ugpu), {ARGS.format('t.dimension_arg_set_id')},
    {ARGS.format('t.source_arg_set_id')} FROM _track t"""
# Each is a number of columns and a query. Of a large trace's slices, a sample has its arguments compared.
ROWS = {
    "tracks": (15, TRACKS),
    "slices": (13, f"""SELECT id, ts, dur, track_id, category, name, depth, parent_id, thread_ts, thread_dur,
        thread_instruction_count, thread_instruction_delta,
        iif(id < 1000 OR id % 17 = 0, {ARGS.format('s.arg_set_id')}, NULL) FROM slice s"""),
    "counters": (4, f"SELECT track_id, ts, value, {ARGS.format('c.arg_set_id')} FROM counter c ORDER BY track_id, id"),
    "flows": (4, f"SELECT slice_out, slice_in, trace_id, {ARGS.format('f.arg_set_id')} FROM flow f"),
    "states": (6, f"SELECT ts, dur, track_id, category, value, {ARGS.format('s.arg_set_id')} FROM state s"),
    "groups": (4, "SELECT track_id, group_id, name, description FROM gpu_counter_group ORDER BY track_id, id"),
    "frames": (4, "SELECT id, jank_type, layer_name, surface_frame_token FROM actual_frame_timeline_slice"),
}


@pytest.fixture
def export(tmp_path):
    def write(*arguments):
        path = tmp_path / "export.pftrace"
        run("export", *arguments, "--format", "perfetto", "-o", path)
        return path

    return write


def all_rows(*traces):
    """The rows of each of ROWS as lines, from one load."""
    tables, selects = [], []
    for name, (count, sql) in ROWS.items():
        columns = [f"c{i}" for i in range(count)]
        tables.append(f"of_{name}({', '.join(columns)}) AS MATERIALIZED ({sql})")
        cells = " || ' ' || ".join(f"quote({column})" for column in columns)
        selects.append(f"SELECT '{name} ' || {cells} FROM of_{name}")
    sql = f"WITH {', '.join(tables)} {' UNION ALL '.join(selects)}"
    return run("query", *traces, "--format", "csv", "-Q", sql).stdout.splitlines()[1:]


def assert_same(export, *traces):
    before, after = all_rows(*traces), all_rows(export(*traces))
    assert next(((a, b) for a, b in zip_longest(before, after) if a != b), None) is None, traces
    return before


def decode(data):
    """A message's values by field number."""
    fields = defaultdict(list)
    for number, value in fields_of(data):
        fields[number].append(value)
    return fields


def packets(path):
    return [decode(packet) for packet in decode(path.read_bytes())[1]]


def as_perfetto_sees_it(path):
    """The slices as (ts, dur, name), and the arrows as pairs of those, by Perfetto's rules and without our fields."""
    names, events = {}, []
    for packet in packets(path):
        for entry in (decode(name) for interned in packet[12] for name in decode(interned)[2]):
            names[entry[1][0]] = entry[2][0].decode()
        events += [(packet[8][0], decode(event)) for event in packet[11]]
    slices, arrows, stacks, flows = [], [], defaultdict(list), {}
    for ts, event in sorted(events, key=lambda pair: pair[0]):
        kind, stack = event[9][0], stacks[event[11][0]]
        if kind == te.END:
            ended = stack.pop()
            ended[1] = ts - ended[0]
        elif kind in (te.BEGIN, te.INSTANT):
            slices.append([ts, -1 if kind == te.BEGIN else 0, names[event[10][0]]])
            stack += slices[-1:] * (kind == te.BEGIN)
            flows.update({flow: slices[-1] for flow in event[47]})
            arrows += [(flows.pop(flow), slices[-1]) for flow in event[48]]
    return sorted(map(tuple, slices)), sorted((tuple(a), tuple(b)) for a, b in arrows)


def random_json(seed):
    """Few times and threads, so that slices tie, overlap and stay open."""
    rng, events = random.Random(seed), []
    for number in range(200):
        who = {"pid": rng.randint(1, 2), "tid": rng.randint(1, 3), "cat": rng.choice(["a", "b,c", ""])}
        args = rng.choice([{}, {"n": -number, "deep": {"list": [1.5, True, None, "é"], "a.b": ""}}, {"s": "x" * 2000}])
        ts, kind = 1000 + rng.randint(0, 60), rng.choice("XXXXXBEibeCsf")
        if kind == "X":
            clocks = rng.choice([{}, {"tts": ts // 2, "tdur": 1}])
            events.append(chrome.whole(f"s{number}", ts, rng.choice([0, 1, 5, 20]), args=args, **who, **clocks))
        elif kind == "C":
            events.append(chrome.event("C", "level", ts, args={"v": rng.choice([0.1, -3, 2.0**60])}, **who))
        elif kind in "besf":
            events.append(chrome.event(kind, "async", ts, id=rng.randint(1, 3), bp="e", **{**who, "cat": "a"}))
        else:
            events.append(chrome.event(kind, f"s{number}" if kind != "E" else None, ts, args=args, **who))
    return chrome.trace(*events)


@pytest.mark.parametrize("seed", range(8))
def test_random_slices_come_back_and_look_the_same_to_perfetto(save, export, seed):
    trace = save(random_json(seed))
    assert {"tracks", "slices", "counters"} <= {row.strip('"').split()[0] for row in assert_same(export, trace)}
    slices, arrows = as_perfetto_sees_it(export(trace))
    by_id = query(trace, "SELECT ts, dur, name FROM slice ORDER BY id")
    assert slices == sorted(by_id) and len(slices) > 50
    assert arrows == sorted((by_id[min(ends)], by_id[max(ends)])
                            for ends in query(trace, "SELECT slice_out, slice_in FROM flow"))


@pytest.mark.parametrize("seed", range(6))
def test_a_cut_keeps_open_slices_and_values_and_drops_arrows_that_lose_an_end(save, export, seed):
    trace, rng = save(random_json(seed)), random.Random(seed)
    start = 1_000_000 + 1000 * rng.randint(10, 30)
    end = start + 1000 * rng.randint(1, 20)
    cut = export(trace, "--from", f"@{start}ns", "--to", f"@{end}ns")

    def kept(ts, dur):
        return ts < end and (ts >= start or dur < 0 or ts + dur > start)

    sql = "SELECT ts, dur, name, track_id FROM slice ORDER BY id"
    assert query(cut, sql) == [row for row in query(trace, sql) if kept(*row[:2])]
    sql = """SELECT a.ts, a.dur, b.ts, b.dur, a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
             JOIN slice b ON b.id = slice_in ORDER BY flow.id"""
    assert query(cut, sql) == [row for row in query(trace, sql) if kept(*row[:2]) and kept(*row[2:4])]
    sql = "SELECT track_id, ts, value FROM counter ORDER BY id"
    values = query(trace, sql)
    latest = {track: (track, ts, value) for track, ts, value in values if ts <= start}
    assert Counter(query(cut, sql)) == Counter([(track, start, value) for track, ts, value in latest.values()
                                                if ts < start] + [row for row in values if start <= row[1] < end])


def test_a_cut_by_process_keeps_its_slices_alone(save, export):
    trace = save(chrome.trace(chrome.whole("mine", 1, 9), chrome.whole("inner", 2, 1),
                              chrome.whole("other", 1, 9, pid=7, tid=7),
                              chrome.event("C", "level", 3, pid=7, args={"v": 1})))
    cut = export(trace, "--process", "1")
    assert query(cut, "SELECT name, depth, parent_id FROM slice") == [("mine", 0, None), ("inner", 1, 0)]
    assert query(cut, "SELECT count(*) FROM counter") == [(0,)]


def test_a_slice_moves_up_when_the_cut_takes_its_parent(save, export):
    trace = save(chrome.trace(chrome.whole("top", 0, 100), chrome.whole("gone", 1, 5), chrome.event("B", "open", 2),
                              chrome.whole("inner", 50, 5)))
    cut = export(trace, "--from", "@40us")
    assert query(cut, "SELECT name, depth, parent_id FROM slice") == [("top", 0, None), ("open", 1, 0), ("inner", 2, 1)]


def test_times_below_zero_come_back(save, export):
    trace = save(chrome.trace(chrome.whole("early", -5, 9), chrome.whole("late", 7, 1)))
    assert query(export(trace), "SELECT ts, dur FROM slice") == [(-5000, 9000), (7000, 1000)]


def test_described_tracks_states_and_typed_annotations_come_back(save, export):
    notes = {4: [{10: "flag", 2: 1}, {10: "big", 3: 2**64 - 1}, {10: "at", 7: 0xdead}, {10: "text", 6: ""}]}
    trace = save(b"".join([
        te.process(1, 10, "game"), te.thread(2, 10, 11, "main"), te.track(3, "group", 1), te.track(4, "child", 3),
        te.track(5, "heap", 1, {8: {6: "pages"}, 14: "In use"}), te.track(6, "phase", 2, {18: {}}),
        te.event(10, te.BEGIN, 4, "load", notes), te.event(30, te.END, 4), te.event(12, te.COUNTER, 5, None, {30: -7}),
        te.event(13, te.COUNTER, 5, None, notes, te.fixed64(44, 0.1)), te.event(14, te.STATE, 6, "menu", notes),
        te.event(20, te.STATE, 6, "play"), te.event(15, te.INSTANT, 2, "from", raw=te.fixed64(47, 99)),
        te.event(16, te.INSTANT, 4, "to", raw=te.fixed64(48, 99))]))
    assert_same(export, trace)
    assert query(export(trace), "SELECT ts, dur, value FROM state") == [(14, 6, "menu"), (20, -1, "play")]
    assert query(export(trace), "SELECT slice_out, slice_in, trace_id FROM flow") == [(1, 2, 99)]


def power_trace(start):
    events = [proto.event(start, 11, {1: 300_000, 2: 1}), proto.event(start + 1, 13, {1: 2**32 - 1, 2: 1}),
              proto.event(start + 2, 332, {1: 0, 2: 500_000})]
    spec = {1: 9, 2: "Fill", 3: "Pixels drawn", 7: 26, 8: 22, 10: 3}
    descriptor = {1: spec, 6: {1: 40, 2: "Mine", 4: 9}}
    return b"".join([proto.packet({1: {1: 1, 2: events}}), proto.packet({52: {1: descriptor}}, start)] +
                    [proto.packet({52: {2: {1: 9, 2: value}}}, start + value) for value in (3, 4, 5)])


def test_frequencies_and_gpu_counters_use_perfettos_own_messages(save, export):
    trace = save(power_trace(100))
    assert_same(export, trace)
    ours = [packet for packet in packets(export(trace)) if packet[OWN_TRACKS]]
    events = [decode(event) for packet in ours for bundle in packet[1] for event in decode(bundle)[2]]
    assert [(event[1], dict(decode(event[number][0]))) for event, number in zip(events, (11, 13, 332))] == [
        ([100], {1: [300_000], 2: [1]}), ([101], {1: [2**32 - 1], 2: [1]}), ([102], {1: [0], 2: [500_000]})]
    spec, = [decode(decode(found)[1][0]) for packet in ours for event in packet[52] for found in decode(event)[1]]
    assert (spec[2], spec[7], spec[8], spec[10], spec[11]) == ([b"Fill"], [26], [22], [3], [2])
    assert not any(packet[11] for packet in ours)


def test_two_files_tracks_of_one_counter_stay_two(save, export):
    first, second = save(power_trace(100)), save(power_trace(200))
    assert_same(export, first, second)
    both = export(first, second)
    assert query(both, "SELECT count(*) FROM counter_track WHERE name = 'gpufreq'") == [(2,)]
    names = [name for packet in packets(both) for track in packet[60] for name in decode(track)[2]]
    assert names.count(b"gpufreq") == names.count(b"Fill") == 1


def test_each_machines_slices_and_counters_stay_its_own(save, export):
    files = [save(random_json(1)), "--machine", "other", save(random_json(2))]
    both = export(*files)
    for sql in ("""SELECT t.machine_id, s.ts, s.dur, s.name, s.depth, p.name, extract_arg(s.arg_set_id, 'args.n')
                   FROM slice s JOIN track t ON t.id = s.track_id LEFT JOIN slice p ON p.id = s.parent_id""",
                "SELECT machine_id, ts, value FROM counter JOIN track t ON t.id = track_id"):
        before = query(files[0], sql, *files[1:])
        assert Counter(query(both, sql)) == Counter(before) and {row[0] for row in before} == {0, 1}


def test_the_file_declares_our_field_without_an_extension_range(save, export):
    """Perfetto's schema has no field for such a range, so protoc would show it as unknown."""
    written = packets(export(save(random_json(0)), save(power_trace(100))))
    files, = [decode(descriptor)[1][0] for packet in written for descriptor in packet[72]]
    assert not any(decode(message)[5] for file in decode(files)[1] for message in decode(file)[4])
    ours = b"".join(proto.field(OWN_TRACKS, packet[OWN_TRACKS]) for packet in written)
    text = subprocess.run(["protoc", f"--descriptor_set_in={save(files)}", "--decode=perfetto.protos.TracePacket"],
                          input=ours, capture_output=True, check=True).stdout.decode()
    assert 'name: "Mine"' in text and "slice_out" in text
    assert not [line for line in text.splitlines() if line.strip()[0].isdigit()]


def test_a_damaged_export_loads_what_is_left(save, export):
    whole, rng = export(save(random_json(1)), save(power_trace(100))).read_bytes(), random.Random(1)
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(30):
            damaged[rng.randrange(200, len(whole))] = rng.randrange(256)
        run("query", save(bytes(damaged)), "-Q", ROWS["slices"][1], status=(0, 1))
    orphan = proto.packet({OWN_TRACKS: {1: 9999, 2: 1, 3: 10**6}, 11: {9: te.INSTANT}}, 5)
    assert sum(problems(save(whole + orphan)).values()) == sum(problems(save(whole)).values()) + 1
