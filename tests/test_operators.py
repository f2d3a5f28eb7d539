"""The functions on slices and flows, and to_ftrace."""

import json
import random

import pytest
from harness import problems, query, run
from writers import ftrace, proto, workload


def nested_markers(rng):
    """Slices on three threads, many with the same time, and some left open."""
    us, depths, lines = 1, {10: 0, 11: 0, 12: 0}, []
    for number in range(200):
        us += rng.choice((0, 0, 1))
        tid = rng.choice(list(depths))
        ends = depths[tid] and rng.random() < 0.48
        depths[tid] += -1 if ends else 1
        lines.append(ftrace.marker(us, "E|10" if ends else f"B|10|s{number}", tid=tid))
    return ftrace.trace(*lines)


def ancestors(parents, slice_id):
    return [] if parents[slice_id] is None else ancestors(parents, parents[slice_id]) + [parents[slice_id]]


@pytest.mark.parametrize("seed", range(3))
def test_relatives_follow_parent_ids_in_the_order_of_ids(save, seed):
    trace = save(nested_markers(random.Random(seed)))
    parents = dict(query(trace, "SELECT id, parent_id FROM slice"))
    pairs = [(above, below) for below in parents for above in ancestors(parents, below)]
    assert len(pairs) > 100
    assert query(trace, "SELECT a.id, s.id FROM slice s, ancestor_slice(s.id) a") == pairs
    assert query(trace, "SELECT s.id, d.id FROM descendant_slice(s.id) d, slice s") == sorted(pairs)
    tested = query(trace, "SELECT a.id, b.id FROM slice a, slice b WHERE slice_is_ancestor(a.id, b.id)")
    assert sorted(tested) == sorted(pairs)


@pytest.fixture
def family(save):
    return save(ftrace.trace(*(ftrace.marker(us, text) for us, text in enumerate(("B|1|a", "B|1|b", "E|1", "E|1"), 1))))


def test_relatives_have_the_slices_columns(family):
    columns = ("id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur, "
               "thread_instruction_count, thread_instruction_delta")
    assert query(family, "SELECT * FROM ancestor_slice(1) UNION ALL SELECT * FROM descendant_slice(0)") == query(
        family, f"SELECT {columns} FROM slice")
    assert query(family, "SELECT id FROM descendant_slice(0) WHERE name = 'b' OR depth = 9") == [(1,)]


def test_null_has_no_relatives(family):
    assert query(family, "SELECT count(*), slice_is_ancestor(NULL, 1), slice_is_ancestor(0, 2), to_ftrace(NULL) "
                         "FROM ancestor_slice(NULL)") == [(0, None, None, None)]


@pytest.mark.parametrize("sql, message", [
    ("* FROM ancestor_slice(2)", "ancestor_slice: no slice has id 2"),
    ("* FROM following_flow(-1)", "no slice has id -1"),
    ("* FROM descendant_slice('x')", "must be a slice's id"), ("* FROM descendant_slice", "must be a slice's id"),
    ("to_ftrace(4)", "must be an id in ftrace_event"),
])
def test_a_bad_id_is_named(family, sql, message):
    assert message in run("query", family, "-Q", f"SELECT {sql}", status=1).stderr


def flowing_slices(rng):
    """Chrome JSON: on each thread, nests of three slices, with flows from some to later ones."""
    slices = [{"ph": "X", "name": "s", "cat": "c", "pid": 1, "tid": tid,
               "ts": 100 * nest + 10 * depth + tid, "dur": 90 - 20 * depth}
              for nest in range(6) for depth in range(3) for tid in range(1, 4)]
    points = []
    for number in range(40):
        for phase, index in zip("sf", sorted(rng.sample(range(len(slices)), 2))):
            points.append({**slices[index], "ph": phase, "id": number + 1, "bp": "e", "ts": slices[index]["ts"] + 1})
    return json.dumps({"traceEvents": slices + points})


def reach(start, arrows, relatives):
    """The flows met by leaving `start` along arrows of (flow, from, to), and from the relatives of what they reach."""
    slices, found = {start}, set()
    while True:
        sources = slices.union(*map(relatives, slices))
        more = {(flow, to) for flow, source, to in arrows if source in sources}
        if more == found:
            return {flow for flow, _ in found}
        found, slices = more, slices | {to for _, to in more}


@pytest.mark.parametrize("seed", range(3))
def test_flows_are_followed_once_each_to_their_ends(save, seed):
    trace = save(flowing_slices(random.Random(seed)))
    parents = dict(query(trace, "SELECT id, parent_id FROM slice"))
    forwards = query(trace, "SELECT id, slice_out, slice_in FROM flow")
    backwards = [(flow, to, source) for flow, source, to in forwards]
    assert len(forwards) == 40
    below = {s: [other for other in parents if s in ancestors(parents, other)] for s in parents}
    expected = {
        "directly_connected_flow": lambda s: reach(s, forwards, lambda _: []) | reach(s, backwards, lambda _: []),
        "following_flow": lambda s: reach(s, forwards, below.get),
        "preceding_flow": lambda s: reach(s, backwards, lambda other: ancestors(parents, other)),
    }
    for function, flows in expected.items():
        rows = query(trace, f"SELECT s.id, f.id, slice_out, slice_in FROM slice s, {function}(s.id) f")
        assert sorted(rows) == [(s, *forwards[flow]) for s in parents for flow in sorted(flows(s))], function


def printed(trace):
    return [line for line, in query(trace, "SELECT to_ftrace(id) FROM ftrace_event")]


def test_an_event_is_printed_as_the_kernel_prints_it(save):
    bodies = ["d.h. 1.000002: task_newtask: pid=7 comm=a b clone_flags=0x3d0f00 oom_score_adj=-1",
              ".N.. 1.000003001: tracing_mark_write: B|100|x=1", "..s. 2.000000: unheard_of: a=1 b=two words",
              ".... 3.000000: prose: just words, then a=1"]
    lines = [f"             app-100   (  100) [002] {body}" for body in bodies]
    assert printed(save("\n".join(lines) + "\n")) == lines


def test_a_line_break_in_a_marker_starts_no_event(save):
    [line] = printed(save(proto.bundle(0, [proto.marker(1000, "one\ntwo")])))
    assert line.endswith(" 0.000001: tracing_mark_write: one two")


SAME_EVENTS = [
    "SELECT ts, e.name, cpu, tid, ifnull(common_flags, 0) FROM ftrace_event e JOIN thread USING (utid) ORDER BY e.id",
    "SELECT ts, dur, cpu, tid, end_state, priority FROM sched JOIN thread USING (utid) ORDER BY sched.id",
    "SELECT ts, value FROM counter", "SELECT context, seqno, queued_ts, ts, dur FROM gpu_job",
]


def check_reads_back(trace, save):
    again = save("".join(line + "\n" for line in printed(trace)))
    assert not [name for name in problems(again) if name.startswith("text_")]
    for sql in SAME_EVENTS:
        assert query(again, sql) == query(trace, sql), sql
    assert query(again, "SELECT count(*) > 10 FROM sched") == [(1,)]


@pytest.mark.parametrize("write", [workload.as_text, workload.as_dat, workload.as_proto])
def test_printed_events_read_back_the_same(save, write):
    check_reads_back(save(b"".join(part.encode() if isinstance(part, str) else part for part in write(1))), save)


@pytest.mark.parametrize("name", ["arm64-6cpu-rtapp-bprint.dat.zst", "arm64-6cpu-sched-load.dat.zst"])
def test_real_events_read_back_the_same(save, shared, name):
    check_reads_back(shared / "traces" / name, save)
