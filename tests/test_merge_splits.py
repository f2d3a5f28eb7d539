"""A trace that is split anywhere gives the whole trace's jobs, and the order of the files changes nothing."""

import itertools
import json
import random
import re

import pytest
import test_i915
import test_kineto as kineto
import test_mali
from harness import query, report
from test_scheduled_drivers import msm_job
from writers import gpu_data, gpu_events, i915, scheduled
from writers.ftrace import line, trace
from writers.gpu import NewJob

JOBS = """SELECT e.name, context, seqno, tid, queued_ts, ready_ts, submit_ts, ts, dur, signal_ts, status, timing,
                 (SELECT count(*) FROM gpu_job_run WHERE job_id = j.id)
          FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id LEFT JOIN thread USING (utid)
          ORDER BY 1, 2, 3, 5, 7, 8"""
STAMP = re.compile(r" (\d+\.\d+): ")


def assert_splits_give_the_whole(save, text, rng, overlaps):
    lines = text.splitlines(keepends=True)
    events = [each for each in lines if STAMP.search(each)]
    head, stamps = "".join(lines[:lines.index(events[0])]), [STAMP.search(each)[1] for each in events]
    edges = [i for i in range(1, len(events)) if stamps[i] != stamps[i - 1]]
    whole = query(save(head + "".join(events)), JOBS)
    assert len(whole) >= 40
    for overlap in overlaps:
        at = rng.randrange(len(edges) - overlap)
        files = [save(head + "".join(part)) for part in (events[:edges[at + overlap]], events[edges[at]:])]
        rng.shuffle(files)
        assert query(files[0], JOBS, files[1]) == whole, (stamps[edges[at]], overlap)


def msm_text(era, rng):
    events, queued, free = [], 10, 0
    for number in range(1, 41):
        queued += rng.choice([5, 50, 700])
        start = max(free + 6, queued + 20)
        free = start + rng.choice([20, 300])
        events += msm_job(era, number, queued, queued + 4, start, free)
    return scheduled.as_text(events)


DRIVERS = {
    "i915": lambda rng: i915.as_text(test_i915.simulate(rng)[0]),
    "mali": lambda rng: gpu_events.as_text(test_mali.simulate(rng, preempts=True)[0]),
    **{f"msm, {era} scheduler": lambda rng, era=era: msm_text(era, rng) for era in ("old", "new", "none")},
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_split_trace_of_each_driver_gives_the_whole_traces_jobs(save, driver):
    rng = random.Random(7)
    assert_splits_give_the_whole(save, DRIVERS[driver](rng), rng, (0, 0, 0, 0, 1, 7, 30))


def test_the_real_amdgpu_trace_can_be_split(shared, save):
    lines = query(shared / "traces/amdgpu-gpuvis.zip", "SELECT to_ftrace(id) || char(10) FROM ftrace_event")
    text = trace(*(each for each, in lines))
    assert_splits_give_the_whole(save, text, random.Random(7), (0, 0, 0, 5, 2000))


def test_the_order_of_files_in_any_formats_changes_nothing(save):
    def profile(*times):
        return kineto.profile(*(each for ts in times for each in (kineto.call(ts, ts), kineto.kernel(ts + 9, 5, ts))))

    def counted(times, value):
        return gpu_data.counter_descriptor({1: "load"}) + b"".join(gpu_data.samples(ts, {1: value}) for ts in times)

    files = [save(each) for each in (
        profile(10, 30), profile(30, 60, 80), counted([5000, 40_000, 50_000], 2), counted([30_000, 70_000], 8),
        json.dumps([{"ph": "X", "name": "work", "pid": kineto.PID, "tid": 1, "ts": 5, "dur": 10}]),
        trace(line(1, "gpu_frequency", "state=5 gpu_id=0"), NewJob(1).whole(10, 20, 30)))]
    jobs, summary = query(files[0], JOBS, *files[1:]), report(*files)
    assert len(jobs) == 5
    for order in random.Random(1).sample(list(itertools.permutations(files)), 8):
        assert query(order[0], JOBS, *order[1:]) == jobs
        assert report(*order) == summary
