"""Slices and counter values in numbers that take many windows to sort, whatever their order in the file."""

import json
import random

import pytest
from harness import query

THREADS, PERIODS = 3, 1500


def make_periods(rng):
    """Each period has an outer slice around an inner one. In the later half they begin together."""
    events, expected = [], []
    for tid in range(1, THREADS + 1):
        where = {"pid": 1, "tid": tid}
        events.append({"ph": "B", "name": "all", "ts": 0, **where})
        expected.append((tid, 0, PERIODS * 100 + 100, "all", None))
        for period in range(PERIODS):
            start = period * 100 + 10
            inner = start + (period < PERIODS // 2)
            spans = [("outer", start, rng.randint(50, 80), "all"), ("inner", inner, rng.randint(1, 40), "outer")]
            paired = rng.randrange(2)
            for at, (name, ts, dur, parent) in enumerate(spans):
                expected.append((tid, ts, dur, name, parent))
                if at == paired:
                    events += [{"ph": "B", "name": name, "ts": ts, **where}, {"ph": "E", "ts": ts + dur, **where}]
                else:
                    events.append({"ph": "X", "name": name, "ts": ts, "dur": dur, **where})
        events.append({"ph": "E", "ts": PERIODS * 100 + 100, **where})
    return events, expected


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shuffled", [False, True])
def test_many_slices_nest_in_any_order(save, shuffled, threads):
    rng = random.Random(1)
    events, expected = make_periods(rng)
    if shuffled:
        rng.shuffle(events)
    rows = query(save(json.dumps(events)), "SELECT tid, s.ts / 1000, s.dur / 1000, s.name, p.name FROM slice s"
                 " JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)"
                 " LEFT JOIN slice p ON p.id = s.parent_id ORDER BY s.id", "--threads", threads)
    assert sorted(rows) == sorted(expected)
    assert [row[1] for row in rows] == sorted(row[1] for row in expected)


@pytest.mark.parametrize("distinct_times", [1, 7, 10**6])
def test_many_counter_values_are_sorted_with_ties_as_they_came(save, distinct_times):
    rng = random.Random(2)
    values = [(rng.randrange(distinct_times) + 1, value) for value in range(12000)] + [(0, -1)]
    events = [{"ph": "C", "name": "c", "pid": 1, "ts": ts, "args": {"v": value}} for ts, value in values]
    assert query(save(json.dumps(events)), "SELECT ts / 1000, value FROM counter ORDER BY id") == sorted(values)


def test_thread_clocks_that_begin_after_many_slices_leave_those_without(save):
    events = [{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": ts * 10, "dur": 5} for ts in range(3000)]
    events[2500] |= {"tts": 7, "tdur": 3}
    assert query(save(json.dumps(events)), "SELECT ts / 10000, dur, thread_ts, thread_dur FROM slice") == [
        (ts, 5000, *((7000, 3000) if ts == 2500 else (None, None))) for ts in range(3000)]
