"""Threads never change a result, and never race: these run the build with TSan."""

import gzip
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, query, run
from test_record import SAMPLER, fake_gpu
from view_client import receive, view
from vulkan_runs import EXPECTED, Recording, mock, scenarios
from writers.workload import FORMS, KERNEL_FORMS, one_second

TSAN = ROOT / "build-tsan"
SECONDS = 2
EVERYTHING = """
    SELECT id, ts, name, utid, cpu, NULL FROM ftrace_event UNION ALL
    SELECT id, ts, state, utid, dur, waker_id FROM thread_state UNION ALL
    SELECT id, ts, name, track_id, dur, parent_id FROM slice UNION ALL
    SELECT id, ts, timing, utid, dur, queued_ts FROM gpu_job UNION ALL
    SELECT id, ts, value, track_id, NULL, NULL FROM counter UNION ALL
    SELECT utid, tid, name, upid, NULL, NULL FROM thread"""


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    paths = {form: tmp_path_factory.mktemp("workload") / form for form in FORMS}
    for form, path in paths.items():
        data = b"".join(FORMS[form](SECONDS))
        path.write_bytes(gzip.compress(data, 1) if form == "text" else data)
    return paths


def test_every_format_gives_the_same_tables_on_any_number_of_threads(traces):
    expected = query(traces["text"], EVERYTHING, "--threads", 1)
    assert sum(row[2] == "sched_switch" for row in expected) == SECONDS * sum(e[3] == "switch" for e in one_second())
    for form in KERNEL_FORMS:
        assert query(traces[form], EVERYTHING, "--threads", 5, binary=TSAN / "fenceline") == expected, form


@pytest.mark.parametrize("form, jobs_a_second", [("json", 7000), ("gpu", 5000)])
def test_imported_events_are_the_same_on_any_number_of_threads(traces, form, jobs_a_second):
    expected = query(traces[form], EVERYTHING, "--threads", 1)
    assert sum(row[2] == "gpu" for row in expected) == SECONDS * jobs_a_second
    assert query(traces[form], EVERYTHING, "--threads", 5, binary=TSAN / "fenceline") == expected


@pytest.mark.parametrize("program", sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit_tests_have_no_races(program):
    assert "[  PASSED  ]" in run(binary=TSAN / "tests/unit" / program).stderr


def test_the_timeline_answers_many_requests_at_once_as_it_does_one_at_a_time(traces):
    def ask(server, number):
        if number % 4 == 0:
            return server.tiles([(22 - number // 4, 0, track["uri"]) for track in server.tracks()])
        if number % 4 == 1:
            return server.details("gpu_job", number), server.api("search", text="e", ts=number)
        if number % 4 == 2:
            return server.api("report", start=number, end=10**8)
        track = server.api("track", f"SELECT ts, dur, name FROM slice LIMIT {number}")
        return server.tile(22, 0, track["uri"])["dur"], server.query("SELECT count(*) FROM thread_state")["rows"]

    with view(traces["text"]) as server:
        expected = [ask(server, number) for number in range(12)]
    with view(traces["text"], binary=TSAN / "fenceline") as server, ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, [server] * 12, range(12))) == expected
        endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
        cancelled, left_running = (server.send(f"api/query?ticket={ticket}", endless) for ticket in "ab")
        while not server.api("cancel", "", ticket="a"):
            pass
        assert receive(cancelled).text == "cancelled"
    left_running.close()


def test_sources_write_to_a_ring_while_it_is_cut(tmp_path):
    out, source = tmp_path / "ring.pftrace", shlex.join([*SAMPLER, "1"])
    done = run("record", "--no-kernel", "--ring", "100ms", "--sample-hz", 1000, "-o", out, "--root", fake_gpu(tmp_path),
               "sh", "-c", f"{source} & {source} & sleep 1; wait", binary=TSAN / "fenceline")
    assert "ThreadSanitizer" not in done.stderr
    assert query(out, "SELECT count(*) FROM metadata WHERE name GLOB '*ring_start_ns'") == [(1,)]


def test_the_vulkan_layer_and_its_recorder_have_no_race(tmp_path):
    built = TSAN / "tests/vulkan"
    command = scenarios("queues", *EXPECTED, built=built)
    recording = Recording(tmp_path, mock(built), command, binary=TSAN / "fenceline")
    assert len(recording.stages_of("threads")) == len(EXPECTED["threads"])
