"""Perfetto's track events: tracks, slices, counters, states, flows, legacy phases and arguments."""

import random

from harness import problems, query
from writers import proto
from writers.proto import packet
from writers.track_event import (BEGIN, CLEARED, COUNTER, END, INSTANT, STATE, event, fixed64, interned, legacy,
                                 process, thread, track)

MAIN = thread(1, 10, 11, "main", beside=CLEARED)
SLICES = "SELECT ts, dur, name, depth FROM slice ORDER BY ts, id"
ARGS = "SELECT key, coalesce(int_value, real_value, string_value) FROM slice JOIN args USING (arg_set_id)"
FLOWS = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ORDER BY 1, 2"


def span(ts, end, uuid, name, **options):
    return event(ts, BEGIN, uuid, name, **options) + event(end, END, uuid)


def test_slices_nest_on_a_thread_whose_descriptor_comes_last(save):
    trace = save(event(10, BEGIN, 1, "frame") + span(20, 30, 1, "draw") + event(35, INSTANT, 1, "swap")
                 + event(50, END, 1) + MAIN + process(2, 10, "game"))
    assert query(trace, SLICES) == [(10, 40, "frame", 0), (20, 10, "draw", 1), (35, 0, "swap", 1)]
    assert query(trace, "SELECT tid, thread.name, process.name FROM thread_track JOIN thread USING (utid)"
                 " JOIN process USING (upid)") == [(11, "main", "game")]
    assert problems(trace) == {}


def test_an_end_with_a_category_passes_over_slices_of_another(save):
    trace = save(MAIN + event(10, BEGIN, 1, "a", {22: "x"}) + event(20, BEGIN, 1, "b")
                 + event(30, END, 1, None, {22: "x"}) + event(45, END, 1))
    assert query(trace, "SELECT name, dur FROM slice") == [("a", 20), ("b", 25)]


def test_an_end_with_a_name_closes_a_slice_that_has_none(save):
    trace = save(MAIN + event(10, BEGIN, 1) + event(30, END, 1, "late") + span(40, 45, 1, "next"))
    assert query(trace, SLICES) == [(10, 20, None, 0), (40, 5, "next", 0)]


def test_categories_are_joined(save):
    trace = save(event(1, INSTANT, 1, "a", {3: [1, 2], 22: "z"}, beside=interned(1, {1: "x", 2: "y"}))
                 + event(2, INSTANT, 1, "b", {3: 2}) + event(3, INSTANT, 1, "c", {3: 9}))
    assert query(trace, "SELECT category FROM slice") == [("x,y,z",), ("y",), ("unknown(9)",)]


def test_a_track_takes_its_scope_from_its_ancestors(save):
    trace = save(track(4, "leaf", 3, {14: "words", 15: 2}) + track(3, "branch", 2) + process(2, 10)
                 + event(1, INSTANT, 4, "a"))
    assert query(trace, "SELECT t.type, p.name, pid, extract_arg(t.source_arg_set_id, 'description') FROM slice"
                 " JOIN process_track t ON t.id = track_id JOIN track p ON p.id = t.parent_id JOIN process USING (upid)"
                 ) == [("process_track_event", "branch", 10, "words")]


def test_cycles_missing_parents_and_long_chains_lose_no_events(save):
    chain = b"".join(track(uuid, "link", uuid + 1) for uuid in range(100, 5000))
    trace = save(track(1, "a", 2) + track(2, "b", 1) + track(3, "c", 3) + track(4, "d", 99) + chain
                 + b"".join(event(uuid, INSTANT, uuid, "x") for uuid in (1, 2, 3, 4, 100)))
    assert query(trace, "SELECT ts FROM slice") == [(1,), (2,), (3,), (4,), (100,)]
    assert list(problems(trace)) == ["track_hierarchy_invalid"]


def test_a_second_uuid_is_a_new_thread_unless_the_kernel_saw_it(save):
    twice = MAIN + thread(2, 10, 11, "other")
    count = "SELECT count(*) FROM thread WHERE tid = 11"
    assert query(save(twice), count) == [(2,)]
    assert query(save(proto.bundle(0, [proto.marker(5, "hello", 11)]) + twice), count) == [(1,)]


def test_siblings_of_one_name_use_as_few_tracks_as_their_overlap_allows(save):
    rng = random.Random(2)
    spans = [(ts, ts + 2 * rng.randrange(200) + 1) for ts in rng.sample(range(0, 20_000, 2), 500)]
    trace = save(b"".join(track(uuid, "load") + span(ts, end, uuid, "x") for uuid, (ts, end) in enumerate(spans, 1)))
    assert query(trace, "SELECT ts, ts + dur FROM slice WHERE depth = 0") == sorted(spans)
    overlap = max(sum(ts <= at < end for ts, end in spans) for at, _ in spans)
    assert query(trace, "SELECT count(*), max(type) FROM track") == [(overlap, "global_merged_track_event")]


def test_an_incremental_counter_adds_up_per_sequence_and_restarts_at_a_clearing(save):
    trace = save(track(5, "memory", more={8: {3: 3, 4: 1024, 5: 1}}) + event(1, COUNTER, 5, more={30: 2})
                 + event(2, COUNTER, 5, more={30: 7}, sequence=2) + event(3, COUNTER, 5, raw=fixed64(44, -0.5))
                 + event(4, COUNTER, 5, more={30: 1}, beside=CLEARED))
    assert query(trace, "SELECT value, unit FROM counters") == [(kb * 1024, "bytes") for kb in (2, 7, 1.5, 1)]


def test_extra_counters_give_a_slice_its_thread_time(save):
    trace = save(MAIN + track(2, None, 1, {8: {1: 1, 4: 1000, 5: 1}}) + track(3, None, 1, {8: {1: 2}})
                 + packet({59: {11: {11: 1, 31: [2, 3]}}})
                 + event(10, BEGIN, None, "a", {12: [5, 100]})
                 + event(90, END, None, None, {12: proto.packed([2, 130])}))
    assert query(trace, "SELECT thread_ts, thread_dur, thread_instruction_count, thread_instruction_delta FROM slice"
                 ) == [(5000, 2000, 100, 30)]


def test_a_state_lasts_until_another(save):
    changes = [(30, "idle"), (10, "busy"), (20, "busy"), (45, None), (50, "off")]
    trace = save(track(1, "power", more={18: {}}) + b"".join(event(ts, STATE, 1, name) for ts, name in changes))
    assert query(trace, "SELECT ts, dur, value, name FROM state JOIN state_track t ON t.id = track_id ORDER BY ts") == [
        (10, 20, "busy", "power"), (30, 15, "idle", "power"), (50, -1, "off", "power")]


def test_events_that_do_not_suit_their_track_are_counted(save):
    trace = save(MAIN + track(2, more={8: {}}) + event(1, COUNTER, 1, more={30: 1}) + event(2, BEGIN, 2, "a")
                 + event(3, STATE, 1, "b") + event(4, None, 1, "c") + legacy(5, "X", "d", {3: 2**62}))
    assert query(trace, SLICES) == []
    assert problems(trace) == {"track_event_parser_errors": 5}


def test_a_flow_with_a_64_bit_id_runs_in_order_of_time_until_it_terminates(save):
    points = [(30, "c", 48), (10, "a", 47), (20, "b", 47), (40, "d", 47), (50, "e", 47)]
    trace = save(b"".join(event(ts, INSTANT, 1, name, raw=fixed64(number, 2**64 - 2)) for ts, name, number in points))
    assert query(trace, FLOWS) == [("a", "b"), ("b", "c"), ("d", "e")]


def test_legacy_flows_bind_to_slices_and_need_their_start(save):
    def bound(ts, name, bind_id, direction):
        return legacy(ts, "X", name, {3: 1, 8: bind_id, 13: direction})

    trace = save(MAIN + bound(0, "a", 1, 2) + bound(2000, "b", 1, 1) + bound(4000, "c", 1, 1)
                 + bound(6000, "d", 2, 3) + bound(8000, "e", 2, 1)
                 + legacy(6500, "s", "flow", {6: 1}) + legacy(7500, "f", "flow", {6: 1}))
    assert query(trace, FLOWS) == [("a", "b"), ("a", "c"), ("d", "e")]
    assert problems(trace) == {"flow_end_without_start": 2}


def test_legacy_deltas_count_from_the_thread_descriptor(save):
    trace = save(packet({44: {1: 10, 2: 11, 6: 100, 7: 50}} | CLEARED) + legacy(None, "B", "a", more={1: 5, 2: 1})
                 + legacy(None, "X", "b", {3: 2, 4: 1}, {16: 106, 17: 52}) + legacy(None, "E", "a", more={1: 10, 2: 4})
                 + legacy(None, "I", "lost", more={1: 1}, beside={42: 1}))
    assert query(trace, "SELECT ts, dur, thread_ts, thread_dur FROM slice") == [
        (105_000, 10_000, 51_000, 4000), (106_000, 2000, 52_000, 1000)]
    assert problems(trace) == {"packet_skipped_seq_needs_incremental_state_invalid": 1}


def test_legacy_asynchronous_events_pair_by_id(save):
    steps = [(10, "b", "load", 1), (20, "b", "load", 2), (25, "n", "byte", 1), (30, "e", "load", 1),
             (70, "e", "load", 2)]
    trace = save(MAIN + b"".join(legacy(ts, phase, name, {6: number}) for ts, phase, name, number in steps))
    assert query(trace, SLICES) == [(10, 20, "load", 0), (20, 50, "load", 0), (25, 0, "byte", 1)]
    assert query(trace, "SELECT extract_arg(s.arg_set_id, 'legacy_trace_source_id'), tid FROM slice s JOIN thread"
                 " ON utid = extract_arg(s.arg_set_id, 'legacy_event.passthrough_utid') ORDER BY ts"
                 ) == [(1, 11), (2, 11), (1, 11)]


def test_annotations_of_every_kind_become_arguments(save):
    annotations = [{1: 1, 4: -3}, proto.message({10: "a.b"}) + fixed64(5, 0.25),
                   {10: "map", 11: [{10: "on", 2: 1}, {10: "list", 12: [{6: "x"}, {3: 4}]}]},
                   {10: "old", 8: {1: 1, 2: ["k"], 3: [{1: 2, 4: [{5: 6}]}]}},
                   {10: "json", 9: '{"a": [1, "\\u00e9"]}'}, {10: "broken", 9: "{"}]
    trace = save(event(1, BEGIN, 1, "a", {4: annotations}, beside=interned(3, {1: "n"}))
                 + event(2, END, 1, more={4: {10: "late", 4: 9}}))
    assert dict(query(trace, ARGS)) == {
        "debug.n": -3, "debug.a_b": 0.25, "debug.map.on": 1, "debug.map.list[0]": "x", "debug.map.list[1]": 4,
        "debug.old.k[0]": 6, "debug.json.a[0]": 1, "debug.json.a[1]": "é", "debug.broken": "{", "debug.late": 9}


def test_typed_arguments_take_their_names_from_descriptors_that_come_later(save):
    fields = [{1: "offsets", 3: 1, 4: 3, 5: 18}, {1: "kind", 3: 2, 5: 14, 6: ".game.Frame.Kind"}]
    file = {2: "game", 4: {1: "Frame", 2: fields, 4: {1: "Kind", 2: {1: "LATE", 2: 3}}},
            7: {1: "frame", 2: ".perfetto.protos.TrackEvent", 3: 2000, 5: 11, 6: ".game.Frame"}}
    trace = save(event(1, INSTANT, 1, "a", {2000: {1: proto.packed([3, 4]), 2: 3}, 5: {1: 7}, 25: {1: "tap"}},
                       beside={12: {4: {1: 7, 2: "a.c", 3: "run", 4: 12}}}) + packet({72: {1: {1: file}}}))
    assert dict(query(trace, ARGS)) == {
        "frame.offsets[0]": -2, "frame.offsets[1]": 2, "frame.kind": "LATE", "chrome_user_event.action": "tap",
        "task.posted_from.file_name": "a.c", "task.posted_from.function_name": "run",
        "task.posted_from.line_number": 12}


def test_an_annotation_that_is_too_deep_leaves_the_others(save):
    deep = proto.message({4: 1})
    for _ in range(3000):
        deep = proto.message({12: deep})
    assert query(save(event(1, INSTANT, 1, "a", {4: [deep, {10: "b", 4: 2}]})), ARGS) == [("debug.b", 2)]


def random_message(rng, depth):
    values = [0, 1, 2, 3, 4, 5, 64, *b"BEXIbenSTFstfM", 2**31, 2**62, 2**63, 2**63 - 1, 2**64 - 1]
    numbers = [*range(1, 24), 28, 30, 31, 34, 36, 42, 45, 46, 47, 52]
    fields = {rng.choice(numbers): random_message(rng, depth - 1) if rng.random() < 0.1 * depth else rng.choice(values)
              for _ in range(rng.randrange(7))}
    return proto.message(fields) + rng.randbytes(rng.random() < 0.02)


def test_nonsense_gives_the_same_tables_on_any_number_of_threads(save):
    rng, packets = random.Random(3), [MAIN]
    for _ in range(20_000):
        number = rng.choice([11] * 8 + [60, 60, 44, 43, 12, 59, 72])
        sense = {11: {9: rng.randrange(6), 11: rng.randrange(6), 6: random_message(rng, 0)}, 60: {1: rng.randrange(99)}}
        body = proto.message(sense.get(number, {})) + random_message(rng, 3)
        packets.append(packet({number: body, 13: int(rng.random() < 0.05)}, rng.randrange(2**62), rng.randrange(1, 4)))
    trace = save(b"".join(packets))
    sql = "SELECT ts, dur, track_id, hex(name), hex(key), hex(display_value)"
    sql += " FROM slice LEFT JOIN args USING (arg_set_id)"
    rows = query(trace, sql, "--threads", "1")
    assert len(rows) > 100 and query(trace, sql, "--threads", "4") == rows


def test_a_made_up_argument_set_is_harmless(save):
    trace = save(MAIN + event(1, INSTANT, 1, "a", {4: {10: "n", 4: 5}}))
    assert query(trace, "WITH RECURSIVE shifts(n) AS (SELECT -200 UNION ALL SELECT n + 1 FROM shifts WHERE n < 200)"
                 " SELECT n FROM shifts, slice WHERE extract_arg(arg_set_id + n, 'debug.n') = 5") == [(0,)]
