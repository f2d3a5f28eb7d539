"""Fitting GPU ticks to the trace's clock, through kgsl. Times are in microseconds."""

import bisect
import math
import random

import pytest
from harness import query
from writers import kgsl
from writers.kgsl import Batch, steady_ticks

TICKS_PER_US = 19.2
SECOND = 10**6


def frames(count, period=10_000, start=SECOND):
    return [(start + period * index, start + period * index + 3000) for index in range(count)]


def log(spans, lateness=lambda index: 0, **clocks):
    return [event for index, span in enumerate(spans)
            for event in Batch(1, index + 1, **clocks).whole(*span, lateness(index))]


def worst_miss_us(trace, spans):
    rows = query(trace, "SELECT ts, ts + dur FROM gpu_job WHERE timing = 'gpu' ORDER BY seqno")
    assert len(rows) == len(spans)
    return max(abs(got / 1000 - true) for row, span in zip(rows, spans) for got, true in zip(row, span))


@pytest.mark.parametrize("ppm", [-400, 40, 400])
def test_drift_is_followed_and_stated(save, ppm):
    spans = frames(200) + [(4 * SECOND, 6 * SECOND)]
    trace = save(kgsl.as_text(log(spans, ticks=lambda us: round(us * TICKS_PER_US * (1 + ppm / 1e6)))))
    assert worst_miss_us(trace, spans) < 1
    assert query(trace, "SELECT rate_error_ppm FROM gpu_clock_fit")[0][0] == pytest.approx(ppm, abs=0.5)


def test_a_drift_that_changes_is_fitted_in_pieces(save):
    spans = frames(1000, 20_000)  # one line would miss by 150 us
    trace = save(kgsl.as_text(log(spans, ticks=lambda us: round((us + 150 * math.sin(us / 3e6)) * TICKS_PER_US))))
    assert worst_miss_us(trace, spans) < 2


@pytest.mark.parametrize("kernel", ["5.10", "3.10"])
def test_the_counter_may_wrap_inside_a_job_and_many_times_between_two(save, kernel):
    spans = frames(5) + frames(5, start=1000 * SECOND)
    wrap = spans[2][0] + 1000
    trace = save(kgsl.as_text(log(spans, ticks=lambda us: round((us - wrap) * TICKS_PER_US) % 2**32), kernel))
    assert worst_miss_us(trace, spans) < 1


@pytest.mark.parametrize("kernel", ["5.10", "3.10"])
@pytest.mark.parametrize("clock", ["restarts", "pauses", "leaps"])
def test_the_counter_may_jump_while_the_gpu_sleeps(save, kernel, clock):
    wakes = [SECOND, 2 * SECOND, 3 * SECOND]
    spans = [span for wake in wakes for span in frames(4, start=wake + 1000)]
    shift = {"restarts": -SECOND, "pauses": -5000, "leaps": 70 * SECOND}[clock]
    events = log(spans, ticks=lambda us: steady_ticks(us + shift * bisect.bisect(wakes, us)))
    assert worst_miss_us(save(kgsl.as_text(events, kernel)), spans) < 1


def test_late_events_move_nothing_without_syncs(save):
    """Only every tenth is logged at once, and the microseconds of `time=` have from one to six digits."""
    spans = frames(300)
    events = log(spans, lambda index: index % 10 * 300, cpu_us=lambda us: us + 103)
    assert worst_miss_us(save(kgsl.as_text(events, "3.10")), spans) < 1


def test_the_cpu_clock_places_a_lone_late_reading_after_a_restart(save):
    spans = frames(10) + frames(1, start=2 * SECOND)
    events = log(spans, lambda index: 900 * (index == 10), ticks=lambda us: steady_ticks(us % (3 * SECOND // 2)))
    assert worst_miss_us(save(kgsl.as_text(events, "3.10")), spans) < 1


def test_the_cpu_clock_may_stop_in_a_suspend(save):
    spans = frames(10) + frames(10, start=9 * SECOND)
    events = log(spans, lambda index: index % 3 * 40, cpu_us=lambda us: us - 5 * SECOND * (us > 8 * SECOND))
    assert worst_miss_us(save(kgsl.as_text(events, "3.10")), spans) < 1


def test_a_very_late_event_is_not_taken_for_a_restart(save):
    spans = frames(10, 100_000)
    events = log(spans)
    events[11].us += 60_000  # the third batch's retirement
    assert events[11].name.endswith("retired")
    trace = save(kgsl.as_text(events))
    assert worst_miss_us(trace, spans) < 1
    assert query(trace, "SELECT pieces FROM gpu_clock_fit")[0][0] <= 2


def test_the_stated_error_is_the_scatter_of_the_samples(save):
    events = log(frames(40), lambda index: 20)
    for sync in [event for event in events if event.name.endswith("sync")][::2]:
        sync.us += 10
    assert query(save(kgsl.as_text(events)), "SELECT error_ns FROM gpu_clock_fit")[0][0] == pytest.approx(5000, abs=500)


def test_too_few_samples_state_a_large_error(save):
    trace = save(kgsl.as_text(log(frames(1)), "3.10"))
    assert query(trace, "SELECT error_ns >= 1000000 FROM gpu_clock_fit") == [(1,)]


@pytest.mark.parametrize("seed", range(5))
def test_nonsense_ticks_give_no_impossible_time(save, seed):
    rng = random.Random(seed)

    def nonsense(us):
        return rng.getrandbits(rng.choice([1, 31, 32, 63, 64]))

    trace = save(kgsl.as_dat(log(frames(200), ticks=nonsense, cpu_us=nonsense)))
    impossible = "ts < 0 OR dur < 0 OR ts + dur > signal_ts + 200000"
    assert query(trace, f"SELECT count(*), sum({impossible}) FROM gpu_job") == [(200, 0)]


def simulate(rng):
    """Bursts of two contexts' batches, some preempting. Each burst restarts the counter and reuses the keys."""
    wakes, events, truth = [], [], []
    rate = TICKS_PER_US * (1 + rng.uniform(-1e-4, 1e-4))

    def ticks(us):
        return 50_000 + round((us - wakes[bisect.bisect(wakes, us) - 1]) * rate)

    now = SECOND
    for _ in range(6):
        wakes.append(now := now + rng.randint(100_000, 300_000))
        for seqno in range(1, rng.randint(2, 30)):
            start = now + rng.randint(400, 2000)
            now = start + rng.randint(2000, 5000)
            for context, span in [(1, (start, now)), (2, (start + 500, start + 1500))][:rng.randint(1, 2)]:
                events += Batch(context, seqno, ticks=ticks).whole(*span, late=rng.choice([1, 2, 5, 40, 120]))
                truth.append((context, seqno, *span))
    return events, truth


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kernel", ["5.10", "3.10"])
@pytest.mark.parametrize("marked", [False, True])
def test_dropped_events_give_no_job_a_wrong_time(save, seed, kernel, marked):
    rng = random.Random(seed)
    events, truth = simulate(rng)
    kept = []
    for event in events:
        dropped = rng.random() < (0.05, 0.3)[seed % 2]
        kept += [kgsl.lost(event.us)] * marked if dropped else [event]
    trace = save((kgsl.as_text if seed < 4 else kgsl.as_dat)(kept, kernel))
    rows = query(trace, "SELECT context, seqno, ts / 1e3, (ts + dur) / 1e3, queued_ts / 1000 FROM gpu_job "
                        "WHERE timing IN ('gpu', 'kernel')")
    assert len(rows) > len(truth) / 2
    for context, seqno, start, end, queued in rows:
        true = min((job for job in truth if job[:2] == (context, seqno)), key=lambda job: abs(job[2] - start))
        assert (start, end) == pytest.approx(true[2:], abs=10)
        assert queued in (None, true[2] - 200)
