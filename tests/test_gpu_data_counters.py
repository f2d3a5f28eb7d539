"""GPU counters and their descriptors."""

import random

from harness import problems, query
from writers.gpu_data import GPU_CLOCK, clock_sync, counter_descriptor, interned, samples
from writers.proto import packed

VALUES = "SELECT name, ts, value FROM counter JOIN gpu_counter_track t ON t.id = track_id ORDER BY name, ts"


def test_a_sample_describes_the_interval_that_ends_at_it_unless_it_looks_forwards(save):
    trace = save(counter_descriptor({1: "back", 2: {2: "forward", 11: 2}}) + clock_sync(1000, 0)
                 + samples(10, {1: 5, 2: 5}, clock=GPU_CLOCK) + samples(20, {1: 0.5, 2: -3}, clock=GPU_CLOCK))
    assert query(trace, VALUES) == [("back", 1010, 0.5), ("back", 1020, 0), ("forward", 1010, 5), ("forward", 1020, -3)]


def test_samples_in_any_order_give_the_same_intervals(save):
    rng = random.Random(3)
    series = {ts: {1: rng.randrange(99), 2: rng.randrange(99)} for ts in rng.sample(range(10**6), 1500)}
    trace = save(counter_descriptor({1: "a", 2: "b"}) + b"".join(samples(*item) for item in series.items()))
    times = sorted(series)
    assert query(trace, VALUES) == [(name, ts, series[later][number] if later else 0)
                                    for number, name in ((1, "a"), (2, "b"))
                                    for ts, later in zip(times, times[1:] + [None])]


def test_a_value_after_mesas_silence_describes_one_period(save):
    rest = samples(10, {1: 0}) + samples(20, {}) + samples(30, {}) + samples(40, {1: 80})
    mesa = counter_descriptor({1: "busy"}, more={2: {3: "i915.Render", 5: 1}})
    assert query(save(mesa + rest), VALUES) == [("busy", 10, 0), ("busy", 30, 80), ("busy", 40, 0)]
    assert query(save(counter_descriptor({1: "busy"}) + rest), VALUES) == [("busy", 10, 80), ("busy", 40, 0)]


def test_two_producers_may_use_the_same_ids(save):
    trace = save(counter_descriptor({1: "a"}, 0, 1) + counter_descriptor({1: "b"}, 1, 2)
                 + b"".join(samples(ts, {1: ts + number}, sequence=number) for ts in (10, 20) for number in (1, 2)))
    assert query(trace, VALUES) == [("a", 10, 21), ("a", 20, 0), ("b", 10, 22), ("b", 20, 0)]
    assert query(trace, "SELECT name, gpu_id FROM gpu_counter_track") == [("a", 0), ("b", 1)]


def test_an_interned_descriptor_sent_again_goes_on_with_its_tracks(save):
    descriptor = interned({}, more={47: {1: 5, 3: 2, 2: {1: {1: 1, 2: "a"}}}})
    trace = save(descriptor + samples(10, {1: 1}, {4: 5}) + descriptor + samples(20, {1: 2}, {4: 5}))
    assert query(trace, VALUES) == [("a", 10, 2), ("a", 20, 0)]
    assert query(trace, "SELECT gpu_id, (SELECT count(*) FROM gpu_counter_group) FROM gpu_counter_track") == [(2, 1)]


def test_counters_never_sampled_have_their_units_and_groups(save):
    specs = {1: {2: "fill", 3: "Pixels drawn", 7: 26, 8: 22, 10: packed([3, 5])}, 2: {2: "busy", 7: 37}, 3: "plain"}
    descriptor = counter_descriptor(specs, more={6: {1: 100, 2: "Cache", 4: [2]}})
    trace = save(descriptor + descriptor)
    assert query(trace, """SELECT t.name, t.description, unit, group_id, g.name FROM gpu_counter_group g
                           JOIN gpu_counter_track t ON t.id = track_id ORDER BY t.id, group_id""") == [
        ("fill", "Pixels drawn", "Pixel/s", 3, None), ("fill", "Pixels drawn", "Pixel/s", 5, None),
        ("busy", None, "%", 0, None), ("busy", None, "%", 100, "Cache"), ("plain", None, None, 0, None)]
    assert problems(trace) == {}


def test_samples_and_specs_that_cannot_be_used_are_counted(save):
    trace = save(counter_descriptor({1: "a", 2: {}}) + counter_descriptor({1: "b"}) + samples(None, {1: 1})
                 + samples(10, {1: 1, 2: 1, 3: 1}) + samples(20, {1: 1}, {4: 9}))
    assert query(trace, VALUES) == [("a", 10, 0)]
    assert problems(trace) == {"gpu_counters_invalid_spec": 2, "gpu_counters_missing_timestamp": 1,
                               "gpu_counters_missing_spec": 3}
