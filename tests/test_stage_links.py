"""Render stages beside the kernel's jobs. Times are in microseconds."""

import random

from harness import query, report, run
from test_report_text import words
from writers.gpu_data import counter_descriptor, interned, samples, stage, submit
from writers.proto import bundle, generic, process_tree

GAME, VIDEO, STRANGER = 700, 800, 900
SETUP = (process_tree(1000, [(pid, 1, ["app"]) for pid in (GAME, VIDEO)])
         + interned({1: "queue", 2: "pass"}, {pid: pid for pid in (GAME, VIDEO, STRANGER)}))
LINKS = """SELECT s.ts / 1000, j.seqno FROM gpu_slice s LEFT JOIN gpu_job_stage l ON l.slice_id = s.id
           LEFT JOIN gpu_job j ON j.id = l.job_id WHERE s.name = 'pass' ORDER BY s.ts"""


def jobs(*rows, device="0000:03:00.0"):
    """Each row is (pid, ring, queued, start, end). Their seqnos count from 1."""
    events = []
    for seqno, (pid, ring, queued, start, end) in enumerate(rows, 1):
        key = {"fence_context": pid, "fence_seqno": seqno}
        names = {"name": ring, "dev": device, **key}
        events += [(queued, generic(queued * 1000, "drm_sched_job_queue", pid, **names)),
                   (start, generic(start * 1000, "drm_sched_job_run", 77, **names)),
                   (end, generic(end * 1000, "drm_sched_job_done", 0, **key))]
    return bundle(0, [event for _, event in sorted(events, key=lambda pair: pair[0])], sequence=5)


def work(pid, start, end, submission=None, gpu=0):
    return stage(start * 1000, (end - start) * 1000, 1, 2, pid, submission, more={11: gpu})


TWO_JOBS = jobs((GAME, "gfx", 10, 1000, 2000), (GAME, "gfx", 20, 2000, 3000))


def test_a_stage_goes_to_the_job_that_it_overlaps_most_and_neither_moves(save):
    path = save(SETUP + TWO_JOBS + work(GAME, 1100, 1500) + work(GAME, 1600, 2030) + work(GAME, 1990, 2900)
                + work(GAME, 5000, 5100) + jobs((VIDEO, "vcn", 9000, 9001, 9002)))
    assert query(path, LINKS) == [(1100, 1), (1600, 1), (1990, 2), (5000, None)]
    assert query(path, "SELECT ts / 1000, dur / 1000 FROM gpu_job ORDER BY ts") == [
        (1000, 1000), (2000, 1000), (9001, 1)]
    gpu, = report(path)["gpus"]
    assert gpu["busy_ns"] == 2_001_000
    assert gpu["stage_links"] == {"linked": 3, "outside": 1, "overhang_ns": {
        "mean": 13333, "p50": 10_000, "p95": 30_000, "p99": 30_000, "max": 30_000}}
    assert "stages 3 in jobs, 1 outside; overhang p50 10.0 µs, max 30.0 µs" in words(run("report", path).stdout)


def test_a_stages_middle_may_lie_100_microseconds_outside_its_job(save):
    path = save(SETUP + TWO_JOBS + work(GAME, 880, 918) + work(GAME, 3090, 3110))
    assert query(path, LINKS) == [(880, None), (3090, 2)]


def test_the_process_tells_apart_jobs_that_run_at_once(save):
    path = save(SETUP + jobs((GAME, "gfx", 10, 1000, 3000), (VIDEO, "vcn", 20, 1500, 2000))
                + work(GAME, 1600, 1700) + work(VIDEO, 1800, 1900) + work(VIDEO, 2500, 2600))
    assert query(path, LINKS) == [(1600, 1), (1800, 2), (2500, None)]
    assert report(path, "--process", VIDEO)["gpus"][0]["stage_links"]["linked"] == 1


def test_a_process_that_the_kernel_knows_by_another_pid_is_linked_by_time(save):
    assert query(save(SETUP + TWO_JOBS + work(STRANGER, 2100, 2200)), LINKS) == [(2100, 2)]


def test_a_submission_finds_its_job_however_far_the_clocks_have_drifted(save):
    calls = submit(9000, 1, GAME, GAME) + submit(19000, 2, GAME, GAME)
    path = save(SETUP + TWO_JOBS + calls + work(GAME, 2100, 2900, submission=1))
    assert query(path, LINKS) == [(2100, 1)]
    assert report(path)["gpus"][0]["stage_links"]["overhang_ns"]["max"] == 900_000


def test_a_gpu_that_user_space_numbers_differently_is_one_row(save):
    counters = counter_descriptor({1: "ALU"}, gpu=1) + samples(1_000_000, {1: 5}, more={3: 1})
    path = save(SETUP + counters + work(GAME, 1100, 1500, gpu=1) + work(GAME, 2100, 2500, gpu=1) + TWO_JOBS
                + work(VIDEO, 1200, 1300, gpu=2))
    assert query(path, "SELECT gpu, name FROM gpu ORDER BY gpu") == [(0, "0000:03:00.0"), (2, None)]
    assert query(path, """SELECT DISTINCT t.type, gpu FROM track t
                          JOIN gpu ON ugpu = extract_arg(dimension_arg_set_id, 'ugpu') ORDER BY gpu, t.type""") == [
        ("gpu_counter", 0), ("gpu_job", 0), ("gpu_render_stage", 0), ("gpu_render_stage", 2)]
    assert query(path, LINKS) == [(1100, 1), (1200, None), (2100, 2)]
    assert sorted((gpu["gpu"], gpu["busy_ns"]) for gpu in report(path)["gpus"]) == [(0, 2_000_000), (2, 100_000)]


def test_a_second_gpu_that_works_for_another_process_stays_apart(save):
    path = save(SETUP + TWO_JOBS + work(VIDEO, 1100, 1500, gpu=1))
    assert query(path, "SELECT gpu, count(*) FROM gpu_job JOIN gpu USING (ugpu) GROUP BY gpu") == [(0, 2), (1, 1)]
    assert [gpu["stage_links"] for gpu in report(path)["gpus"]] == [None, None]


def test_random_stages_find_the_jobs_that_they_were_made_in(save):
    rng = random.Random(4)
    rows, stages, free = [], {}, {"gfx": 100, "vcn": 100}
    for seqno in range(1, 301):
        pid, ring = rng.choice([(GAME, "gfx"), (VIDEO, "vcn")])
        start = free[ring] + rng.randrange(1, 50)
        free[ring] = start + rng.randrange(100, 5000)
        rows.append((pid, ring, start - 1, start, free[ring]))
        stages[rng.randrange(start, free[ring] - 50)] = (pid, seqno)
    path = save(SETUP + jobs(*rows) + b"".join(work(pid, ts, ts + 50) for ts, (pid, _) in stages.items()))
    assert query(path, LINKS) == sorted((ts, seqno) for ts, (_, seqno) in stages.items())
