"""The timeline's tiles, against the tables that they are made from."""

import bisect
import itertools
import math
import random
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import pytest
from view_client import view
from writers import chrome, ftrace, workload

BUCKETS, EXACT_ITEMS, INFERRED, UNFINISHED = 512, 1000, 1, 2
IDLE = ("swapper", 0)
THREADS = [("render", 100), ("worker", 101), ("audio", 200)]
Span = namedtuple("Span", "ts dur depth id name")
Step = namedtuple("Step", "ts value id")


def busy_trace(seed):
    """Bursts of every kind of event, with pauses of every length between them. It ends with nothing left open."""
    rng, us, running, lines = random.Random(seed), 10**6, [IDLE] * 2, []
    open_slices, queued, submitted, done = 0, 0, 0, 0
    for step in range(24_000):
        us += rng.choice([1, 1, 2, 5, 30]) if rng.random() < 0.995 else int(10 ** rng.uniform(2, 5.5))
        kind, cpu = rng.randrange(10), rng.randrange(2)
        if kind < 4:
            after = rng.choice([each for each in THREADS + [IDLE] if each not in running])
            lines.append(ftrace.switch(us, running[cpu], after, rng.choice("RSD"), cpu))
            running[cpu] = after
        elif kind < 6:
            begins = open_slices == 0 or (open_slices < 3 and rng.random() < 0.5)
            open_slices += 1 if begins else -1
            lines.append(ftrace.marker(us, f"B|100|pass {rng.randrange(9)}" if begins else "E|100", comm="render"))
        elif kind < 7:
            value = rng.choice([rng.randrange(-50, 50), round(rng.random(), 4)]) if step % 997 else 10**9
            lines.append(ftrace.marker(us, f"C|100|level|{value}", comm="render"))
        elif kind < 9:
            job = "dev=0000:03:00.0, fence=2:%d, ring=gfx_0.0.0, job count:0, hw job count:1, client_id:1"
            if done < submitted and rng.random() < 0.9:
                done += 1
                lines.append(ftrace.line(us, "drm_sched_job_done", f"fence=2:{done} signaled", *THREADS[0]))
            elif submitted < queued and rng.random() < 0.7:
                submitted += 1
                lines.append(ftrace.line(us, "drm_sched_job_run", job % submitted, *THREADS[0]))
            else:
                queued += 1
                lines.append(ftrace.line(us, "drm_sched_job_queue", job % queued, *THREADS[0]))
        else:
            lines.append(ftrace.line(us, "drm_vblank_event", f"crtc=0, seq={step}", *THREADS[0]))
    lines += [ftrace.marker(us + 1, "E|100", comm="render")] * open_slices
    lines += [ftrace.switch(us + 2, running[cpu], IDLE, cpu=cpu) for cpu in range(2) if running[cpu] != IDLE]
    return ftrace.trace(*lines, ftrace.marker(us + 100, "C|100|other|1", comm="render"))


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiles") / "trace"
    path.write_text(busy_trace(1))
    with view(path) as server:
        yield server


def rows(server, sql):
    """With START standing for the trace's start. It is asked for in parts, since an answer's rows are limited."""
    found = []
    while True:
        answer = server.query(f"SELECT * FROM ({sql}) LIMIT -1 OFFSET {len(found)}".replace(
            "START", "(SELECT start_ts FROM trace_bounds)"))
        found += [[int(cell) if numeric and isinstance(cell, str) else cell
                   for cell, numeric in zip(row, answer["numeric"])] for row in answer["rows"]]
        if not answer["truncated"]:
            return found


def uri_of(server, **wanted):
    """Of the first such track."""
    outline = server.outline()
    return next(track["uri"] for track in server.tracks() + outline["overview"] if wanted.items() <= track.items())


def some_tiles(server, uri, times, seed):
    """(start, bucket, tile) at every level, around some of the times."""
    rng = random.Random(seed)
    keys = [(level, ts // (BUCKETS << level), uri) for level in range(28) for ts in rng.choices(times, k=2)]
    return [(index * BUCKETS << level, 1 << level, tile) for (level, index, _), tile in zip(keys, server.tiles(keys))]


def entries(tile, *columns):
    return list(zip(*(tile[column] for column in columns), strict=True))


def check_spans(server, uri, spans):
    """Each entry must stand for the next so many of the spans that touch the tile."""
    spans = sorted(spans, key=lambda span: (span.depth, span.ts, span.id))
    exact = set()
    for start, bucket, tile in some_tiles(server, uri, [span.ts for span in spans], 2):
        touching = [span for span in spans
                    if span.ts < start + BUCKETS * bucket and (span.ts >= start or span.ts + span.dur > start)]
        assert sum(tile["count"]) == len(touching)
        assert tile["exact"] == (len(tile["ts"]) == len(touching))
        assert tile["exact"] or len(touching) > EXACT_ITEMS
        assert tile["exact"] or len(tile["ts"]) <= (2 * BUCKETS + 1) * len(set(tile["depth"]))
        exact.add(tile["exact"])
        remaining = iter(touching)
        for ts, dur, depth, id, name, count, busy in entries(tile, "ts", "dur", "depth", "id", "name", "count", "busy"):
            merged = list(itertools.islice(remaining, count))
            longest = max(merged, key=lambda span: span.dur)
            assert (start + ts, start + ts + dur) == (merged[0].ts, merged[-1].ts + merged[-1].dur)
            assert (depth, id, tile["texts"][name]) == (longest.depth, longest.id, longest.name)
            assert busy == sum(span.dur for span in merged)
            if count > 1:
                assert longest.dur < bucket and merged[0].ts // bucket == merged[-1].ts // bucket
    assert exact == {True, False}


SPANS = {
    "sched": ({"kind": "sched", "cpu": 1},
              "SELECT ts - START, dur, 0, s.id, name FROM sched s JOIN thread USING (utid) WHERE cpu = 1 AND tid != 0"),
    "slices": ({"kind": "slices"},
               "SELECT ts - START, dur, depth, id, name FROM slice WHERE name GLOB 'pass *'"),
    "jobs": ({"kind": "jobs"},
             "SELECT r.ts - START, r.dur, 0, j.id, 'render' FROM gpu_job_run r JOIN gpu_job j ON j.id = job_id"),
    "vblanks": ({"kind": "marks"}, "SELECT ts - START, 0, 0, rowid, 'vblank' FROM vblank"),
}


@pytest.mark.parametrize("source", SPANS)
def test_every_span_is_counted_once_at_every_level(busy, source):
    track, sql = SPANS[source]
    check_spans(busy, uri_of(busy, **track), [Span(*row) for row in rows(busy, sql)])


def test_a_thread_shows_its_states_except_sleep(busy):
    [[utid]] = rows(busy, "SELECT utid FROM thread WHERE tid = 101")
    end = busy.outline()["duration"]
    states = rows(busy, f"SELECT ts - START, iif(dur < 0, {end} - ts + START, dur), 0, id, state FROM thread_state "
                        f"WHERE utid = {utid} AND state != 'S'")
    check_spans(busy, f"/thread_state_{utid}", [Span(*row) for row in states])


def pieces(steps, times, start, end):
    """(value, length) of each known step that is in force in the stretch, or begins in it."""
    first = bisect.bisect_left(times, start)
    first -= first > 0 and (first == len(times) or times[first] > start)
    return [(steps[i].value, min(times[i + 1] if i + 1 < len(times) else end, end) - max(times[i], start))
            for i in range(first, bisect.bisect_left(times, end)) if steps[i].value is not None]


def check_values(server, uri, steps, shows_extremes=True):
    times, exact = [step.ts for step in steps], set()
    known = [step.value for step in steps if step.value is not None]
    for start, bucket, tile in some_tiles(server, uri, times[:-1], 3):
        end, found = start + BUCKETS * bucket, entries(tile, "ts", "value", "min", "max")
        exact.add(tile["exact"])
        assert tile["ts"] == sorted(tile["ts"]) and (tile["ts"][0] <= 0 or start < times[0])
        assert tile["exact"] or len(found) <= 2 * BUCKETS
        assert not shows_extremes or tile["bounds"] == pytest.approx([min(known), max(known)])
        for (ts, value, least, most), until in zip(found, [start + ts for ts in tile["ts"][1:]] + [end]):
            parts = pieces(steps, times, max(start + ts, start), until)
            if not parts:
                assert value is None or until == start + ts
                continue
            mean = sum(value * length for value, length in parts) / sum(length for _, length in parts)
            assert math.isclose(value, mean, rel_tol=1e-9, abs_tol=1e-9)
            if shows_extremes or tile["exact"]:
                assert math.isclose(least, min(parts)[0]) and math.isclose(most, max(parts)[0])
        if tile["exact"] and shows_extremes:
            assert [id for ts, id in entries(tile, "ts", "id") if ts >= 0] == [
                step.id for step in steps if start <= step.ts < end]
    assert exact == {True, False}


def overlaps(stretches, value_of):
    """Steps for how many of the (start, end) there are at each time."""
    changes = {0: 0}
    for start, end in stretches:
        changes[start] = changes.get(start, 0) + 1
        changes[end] = changes.get(end, 0) - 1
    times = sorted(changes)
    return [Step(ts, value_of(count), -1) for ts, count in zip(times, itertools.accumulate(map(changes.get, times)))]


def test_a_counter_keeps_its_mean_and_its_spikes_and_ends_with_its_file(busy):
    steps = rows(busy, "SELECT ts - START, value, c.id FROM counter c JOIN track t ON t.id = track_id "
                       "WHERE name = 'level'")
    end = Step(busy.outline()["duration"], None, -1)
    check_values(busy, uri_of(busy, name="level"), [Step(*row) for row in steps] + [end])


def test_queue_depth_counts_jobs_from_queueing_until_they_begin(busy):
    end = busy.outline()["duration"]
    waits = rows(busy, f"SELECT queued_ts - START, coalesce(ts, submit_ts, START + {end}) - START FROM gpu_job")
    check_values(busy, "/gpu_queue_0", overlaps(waits, int))


def test_gpu_load_is_the_share_of_time_with_a_job_running(busy):
    steps = overlaps(rows(busy, "SELECT ts - START, ts + dur - START FROM gpu_job_run"), lambda count: min(count, 1))
    for uri in ("/gpu_load_0", "/overview_gpus"):
        check_values(busy, uri, steps, shows_extremes=False)


def test_cpu_load_is_the_mean_over_cpus(busy):
    runs = rows(busy, "SELECT ts - START, ts + dur - START FROM sched WHERE utid != 0")
    check_values(busy, "/overview_cpus", overlaps(runs, lambda count: count / 2), shows_extremes=False)


def test_spans_of_a_query_are_stacked_where_they_overlap(busy):
    track = busy.api("track", "SELECT (SELECT start_ts FROM trace_bounds) + column1 AS ts, column2 AS dur, column3 AS "
                              "name FROM (VALUES (30, 5, 'last'), (0, 30, 'outer'), (10, 0, 'mark'), (5, 10, 'inner'))")
    tile = busy.tile(0, 0, track["uri"])
    assert track["depth"] == 3
    assert [(ts, dur, depth, tile["texts"][name]) for ts, dur, depth, name in entries(
        tile, "ts", "dur", "depth", "name")] == [(0, 30, 0, "outer"), (30, 5, 0, "last"), (5, 10, 1, "inner"),
                                                 (10, 0, 2, "mark")]


def test_a_query_whose_spans_all_overlap_still_gives_small_tiles(busy):
    track = busy.api("track", "SELECT ts, 1e15 AS dur, 'long' AS name FROM ftrace_event")
    tile = busy.tile(40, 0, track["uri"])
    assert track["depth"] == 64 and len(tile["ts"]) <= 2 * 64
    assert sum(tile["count"]) == rows(busy, "SELECT count(*) FROM ftrace_event")[0][0]


def test_values_of_every_size_survive_and_infinity_is_unknown(busy):
    rng = random.Random(4)
    values = [0.1, -2.5, 1e308, -1e-300, 2**53] + [rng.uniform(-1, 1) * 10**n for n in range(-25, 25)]
    values += [10**n + near for n in range(16) for near in (-1, 0)]
    listed = ", ".join(f"({n}, {value})" for n, value in enumerate(values + ["NULL", "9e999"]))
    track = busy.api("track", "SELECT (SELECT start_ts FROM trace_bounds) + column1 AS ts, column2 AS value "
                              f"FROM (VALUES {listed})")
    found = busy.tile(0, 0, track["uri"])["value"]
    assert found[:-2] == pytest.approx(values, rel=1e-12, abs=0) and found[-2:] == [None, None]
    assert found[-34:-2] == values[-32:]


def test_absurd_times_and_keys_do_not_overflow(busy):
    track = busy.api("track", f"SELECT column1 AS ts, {2**63 - 1} AS dur, 'far' AS name "
                              f"FROM (VALUES ({-2**63}), (0), ({2**63 - 1}))")
    assert [len(busy.tile(52, index, track["uri"])["ts"]) for index in (-1, 0, 1)] == [2, 3, 0]
    keys = [(-1, 0), (53, 0), (2**40, 0), (0, 2**63 - 1), (52, 2), (30, -2**62)]
    assert busy.tiles([(*key, track["uri"]) for key in keys] + [(0, 0, "/nothing")]) == [None] * 7
    for each in busy.tracks() + busy.outline()["overview"]:
        assert None not in busy.tiles([(52, index, each["uri"]) for index in (-1, 0, 1)])


def test_what_is_unfinished_lasts_until_its_own_file_ends(save):
    first = save(ftrace.trace(ftrace.switch(100, IDLE, THREADS[0]), ftrace.marker(110, "B|100|open", comm="render"),
                              ftrace.marker(120, "C|100|level|7", comm="render"),
                              ftrace.switch(200, IDLE, THREADS[1], cpu=1)))
    second = save(ftrace.trace(ftrace.switch(9 * 10**7, IDLE, THREADS[2], cpu=1)))
    with view(first, second) as server:
        sched, slices, counter = server.tiles(
            [(20, 0, uri_of(server, **track)) for track in ({"kind": "sched"}, {"kind": "slices"}, {"name": "level"})])
    assert entries(sched, "ts", "dur", "flags") == [(0, 100_000, UNFINISHED)]
    assert entries(slices, "ts", "dur", "flags") == [(10_000, 90_000, UNFINISHED)]
    assert entries(counter, "ts", "value") == [(20_000, 7), (100_000, None)]


def test_inferred_runs_are_flagged(busy):
    timings = dict(rows(busy, "SELECT id, timing FROM gpu_job"))
    tile = busy.tile(24, 0, uri_of(busy, kind="jobs"))
    assert INFERRED in tile["flags"]
    assert tile["flags"] == [INFERRED * (timings[id] == "inferred") for id in tile["id"]]


def test_kernels_that_overlap_on_a_stream_are_stacked(save):
    kernels = [chrome.whole(name, ts, dur, cat="kernel", pid=0, tid=7, args={"device": 0, "stream": 7})
               for name, ts, dur in [("a", 0, 10), ("b", 5, 10), ("c", 12, 10)]]
    with view(save(chrome.trace(*kernels))) as server:
        [track] = [track for track in server.tracks() if track["kind"] == "jobs"]
        tile = server.tile(10, 0, track["uri"])
    assert track["depth"] == 2 and tile["flags"] == [0, 0, 0]
    assert [(tile["texts"][name], depth) for name, depth in entries(tile, "name", "depth")] == [
        ("a", 0), ("c", 0), ("b", 1)]


def test_requests_that_come_at_once_get_the_same_tiles(busy, save):
    keys = [(24, 0, track["uri"]) for track in busy.tracks()]
    expected = busy.tiles(keys)
    with view(save(busy_trace(1))) as server, ThreadPoolExecutor(4) as pool:
        turned = list(pool.map(lambda turn: server.tiles(keys[turn:] + keys[:turn]), range(8)))
    assert turned == [expected[turn:] + expected[:turn] for turn in range(8)]


@pytest.mark.parametrize("seconds, opens", [(1, True), (50, False)])
def test_a_large_schedule_opens_without_thread_states(save, seconds, opens):
    def shown_kinds(groups):
        return {kind for group in groups if not group["collapsed"]
                for kind in {track["kind"] for track in group["tracks"]} | shown_kinds(group["groups"])}

    with view(save(b"".join(workload.as_dat(seconds)))) as server:
        kinds = shown_kinds(server.outline()["groups"])
    assert "jobs" in kinds and ("states" in kinds) == opens
