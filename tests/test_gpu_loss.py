"""Jobs in traces that lack events: cut at the edges, overwritten, or with gaps. Times are in microseconds."""

import random

import pytest
from harness import problems, query, report
from writers.ftrace import trace
from writers.gpu import AmdJob, NewJob, OldJob, filler, lost

TIMES = "SELECT submit_ts / 1000, ts / 1000, signal_ts / 1000, status FROM gpu_job"


def test_an_end_after_a_gap_is_not_matched_by_address(save):
    path = save(trace(OldJob(1).queue(10), OldJob(1).run(20), lost(), OldJob(5).end(90), OldJob(6).whole(91, 92, 99)))
    assert query(path, TIMES) == [(20, None, None, "lost"), (92, 92, 99, "done")]
    assert problems(path)["gpu_job_end_lost"] == problems(path)["gpu_job_end_unmatched"] == 1


def test_a_gap_that_is_reported_late_still_takes_the_end_back(save):
    path = save(trace(OldJob(1).queue(10), OldJob(1).run(20), OldJob(5).end(90, cpu=1), lost(), filler(95)))
    assert query(path, TIMES) == [(20, None, None, "lost")]


def test_an_end_after_a_gap_is_matched_by_context_and_seqno(save):
    a, b = NewJob(1), NewJob(2)
    path = save(trace(a.whole(1, 2, 3), b.queue(10), b.run(20), lost(), b.end(90)))
    assert query(path, TIMES) == [(2, 2, 3, "done"), (20, 20, 90, "done")]


def test_fences_made_before_a_gap_are_not_the_next_jobs(save):
    a, b = OldJob(1), OldJob(2, address=0x8000)
    path = save(trace(a.make_fences(1), lost(), b.queue(10), b.run(20), a.signal(30), b.end(50)))
    assert query(path, "SELECT context, signal_ts / 1000 FROM gpu_job") == [(None, 50)]


@pytest.mark.parametrize("gap", ["", lost()])
def test_no_start_is_inferred_behind_a_job_that_may_still_have_been_running(save, gap):
    a, b, c = NewJob(1), NewJob(2), NewJob(3)
    path = save(trace(a.run(10), b.run(20), c.run(30), gap, b.end(80), c.end(90)))
    assert query(path, TIMES) == [(10, None, None, "lost"), (20, None, 80, "done"), (30, 80, 90, "done")]
    assert problems(path)["gpu_job_start_unknown"] == 1


@pytest.mark.parametrize("kind, start", [(NewJob, 40), (AmdJob, 40), (OldJob, None)])
def test_a_job_from_before_the_trace_holds_the_engine_until_it_ends(save, kind, start):
    before = OldJob(1, address=0x8000) if kind is OldJob else kind(1)
    path = save(trace(kind(2).queue(10), kind(2).run(20), before.end(40), kind(2).end(90)))
    assert query(path, TIMES) == [(20, start, 90, "done")]


def test_jobs_cut_by_the_traces_end_give_no_warning(save):
    path = save(trace(NewJob(1).whole(1, 2, 3), NewJob(2).run(10), NewJob(3).queue(20)))
    assert query(path, TIMES)[1:] == [(10, None, None, "unfinished"), (None, None, None, "unfinished")]
    assert problems(path)["gpu_job_cut"] == 2
    assert report(path)["problems"] == []


def test_hidden_addresses_end_no_job(save):
    a, b = OldJob(1, address=None), OldJob(2, address=None, tid=200)
    path = save(trace(a.queue(1), b.queue(2), a.run(3), b.run(4), a.end(10), b.end(20)))
    assert query(path, "SELECT queued_ts / 1000, submit_ts / 1000, signal_ts FROM gpu_job") == [
        (1, 3, None), (2, 4, None)]
    assert problems(path)["gpu_fence_address_hidden"] == 2


def test_a_trace_without_ends_says_what_to_record(save):
    assert problems(save(trace(*(AmdJob(i).run(i) for i in range(10)))))["gpu_job_ends_not_recorded"] == 10


@pytest.mark.parametrize("overwritten", [True, False])
def test_the_window_begins_with_the_last_cpu_only_if_the_jobs_before_it_have_no_ends(save, overwritten):
    events = []
    for i in range(1, 7):
        events.append(AmdJob(i).run(100 * i))
        if i > 3 or not overwritten:
            events.append(AmdJob(i).end(100 * i + 50, cpu=1 if i > 3 else 0))
        if i == 3:
            events += [filler(380, cpu=1), filler(390, cpu=2)]
    path = save(trace(*events))
    assert report(path)["start"] == (390_000 if overwritten else 100_000)
    assert problems(path).get("gpu_record_begins_late") == (3 if overwritten else None)
    assert query(path, "SELECT count(ts) FROM gpu_job") == [(3 if overwritten else 6,)]


def simulate(rng, kind):
    """Returns events as (us, cpu, text), and each job's true (queued, start, end) by the time of its run."""
    events, truth, free, last_run, addresses, used = [], {}, {}, {}, {}, set()

    def unique(us):
        while us in used:
            us += 1
        used.add(us)
        return us

    queued = 100
    for number in range(1, 301):
        ring = rng.choice(["gfx", "sdma0"])
        queued = unique(queued + rng.randint(5, 120))
        run = last_run[ring] = unique(max(queued, last_run.get(ring, 0)) + rng.randint(1, 30))
        start = max(run, free.get(ring, 0))
        end = free[ring] = unique(start + rng.randint(5, 150))
        job = kind(number, 11 if ring == "gfx" else 21, ring)
        if kind is OldJob:  # The lowest free address, so that they are reused at once.
            job.address = next(address for address in range(1, 999) if addresses.get(address, 0) < queued)
            addresses[job.address] = end
        truth[run] = (queued, start, end)
        for us, event in ((queued, job.queue), (run, job.run), (end, job.end)):
            cpu = rng.randrange(2)
            events.append((us, cpu, event(us, cpu=cpu)))
    return sorted(events), truth


def drop_runs_of_events(rng, events):
    """Each CPU now and then loses some events, and says so before its next."""
    lines, to_drop, dropped = [filler(0, 0), filler(0, 1)], [0, 0], [False, False]
    ending = [(events[-1][0] + 1, cpu, filler(events[-1][0] + 1, cpu)) for cpu in (0, 1)]
    for index, (_, cpu, text) in enumerate(events + ending):
        if rng.random() < 0.02:
            to_drop[cpu] = rng.randint(1, 12)
        if to_drop[cpu] and index < len(events):
            to_drop[cpu] -= 1
            dropped[cpu] = True
        else:
            lines.append(lost(cpu) * dropped[cpu] + text)
            dropped[cpu] = False
    return lines


@pytest.mark.parametrize("kind", [OldJob, NewJob, AmdJob])
@pytest.mark.parametrize("seed", range(6))
def test_lost_events_never_give_a_job_a_wrong_time(save, kind, seed):
    rng = random.Random(seed)
    events, truth = simulate(rng, kind)
    by_queued = {times[0]: times for times in truth.values()}
    rows = query(save(trace(*drop_runs_of_events(rng, events))),
                 "SELECT submit_ts / 1000, queued_ts / 1000, ts / 1000, signal_ts / 1000 FROM gpu_job")
    for run, *times in rows:
        true_times = truth[run] if run else by_queued[times[0]]
        assert all(got in (None, true) for got, true in zip(times, true_times)), (times, true_times)
    assert 100 < sum(row[2] is not None for row in rows) < len(truth)


@pytest.mark.parametrize("seed", range(6))
def test_inferred_runs_on_one_engine_never_overlap_whatever_the_events(save, seed):
    rng = random.Random(seed)
    events = []
    for tick in range(3000):
        kind = rng.choice([OldJob, NewJob, AmdJob])
        job = kind(rng.randrange(4), rng.choice([11, 12, 21]), rng.choice(["gfx", "sdma0"]))
        event = rng.choice([job.queue, job.run, job.end, job.end, job.signal])
        events.append(lost() * (rng.random() < 0.01) + event(tick // 2))
    runs = query(save(trace(*events)), "SELECT engine_id, ts, ts + dur FROM gpu_job_run ORDER BY 1, 2, 3")
    assert len(runs) > 30
    assert all(start <= end for _, start, end in runs)
    assert all(a[2] <= b[1] for a, b in zip(runs, runs[1:]) if a[0] == b[0])
