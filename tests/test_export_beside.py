"""A Perfetto export, loaded beside the files that it was made from."""

import json

import pytest
import test_kineto as kineto
from harness import problems, query, run
from writers import proto
from writers.ftrace import trace
from writers.gpu import NewJob

MACHINES = "SELECT id, name, host_name, rank, world_size, raw_id FROM machine"
JOBS = "SELECT machine_id, queued_ts, ts, dur, status FROM gpu_job JOIN gpu USING (ugpu) ORDER BY 1, 2, 3"
BASE = 1_700_000_000_000_000_000


def ask(arguments, sql):
    return query(arguments[0], sql, *arguments[1:])


def profile(ts, **facts):
    return json.dumps(facts | json.loads(kineto.profile(kineto.call(ts, 1), kineto.kernel(ts + 10, 5, 1))))


@pytest.mark.parametrize("facts", [
    [{"distributedInfo": {"rank": rank, "world_size": 8}} for rank in (0, 1, 2)],
    [{"host_name": host} for host in "abc"]])
def test_machines_and_base_times_are_known_again(save, export, facts):
    files = [save(profile(10, baseTimeNanoseconds=BASE + n * 10**9, **each)) for n, each in enumerate(facts)]
    jobs = [(n, n * 10**9 + 10_000, n * 10**9 + 20_000, 5000, "done") for n in range(3)]
    once = export(*files)
    for arguments in ([once], [once, *files], [files[2], export(once)]):
        assert ask(arguments, JOBS) == jobs
        assert ask(arguments, MACHINES) == ask(files, MACHINES)
        assert "Nothing ties" not in run("report", *arguments).stderr


def test_machines_that_the_user_named_are_known_by_those_names(save, export):
    named = ["--machine", "left", save(trace(NewJob(1).whole(10, 20, 30))),
             "--machine", "right", save(trace(NewJob(1).whole(15, 25, 45)))]
    assert ask([export(*named), *named], JOBS) == [(0, 10_000, 20_000, 10_000, "done"),
                                                   (1, 15_000, 25_000, 20_000, "done")]


def test_the_machines_of_an_export_never_become_one(save, export):
    out = export(save(profile(10)), "--machine", "a", save(profile(10, host_name="a")))
    assert [row[0] for row in query(out, JOBS)] == [0, 1]


@pytest.mark.parametrize("facts, clock", [({}, None), ({"metadata": {"clock-domain": "LINUX_CLOCK_MONOTONIC"}},
                                                       "MONOTONIC"), ({"baseTimeNanoseconds": BASE}, "REALTIME")])
def test_an_export_is_on_the_clock_of_its_trace(save, export, facts, clock):
    assert query(export(save(profile(10, **facts))), "SELECT clock FROM trace_file") == [(clock,)]


def test_snapshots_move_an_export_as_they_move_its_original(save, export):
    out = export(save(profile(10, metadata={"clock-domain": "LINUX_CLOCK_MONOTONIC"})))
    system = save(proto.snapshot({6: 1_000_000, 3: 1000}))
    assert query(out, "SELECT ts FROM gpu_job", system) == [(20_000 + 999_000,)]


def test_jobs_before_time_0_come_back(save, export):
    out = export("--offset", "-25us", save(trace(NewJob(1).whole(10, 20, 30))))
    assert query(out, JOBS) == [(0, -15_000, -5000, 10_000, "done")]
    assert "export_gpu_record_invalid" not in problems(out)
