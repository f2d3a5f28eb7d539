"""Jobs from dma_fence events alone."""

import random
import subprocess

import pytest
from harness import problems, query
from writers.ftrace import trace
from writers.gpu import NewJob, fence
from writers.gpu_events import FENCE, FORMATS, as_text, drop_some, in_us

TIMES = "SELECT queued_ts, submit_ts, ts, ts + dur, signal_ts, timing FROM gpu_job ORDER BY id"


def radeon(moment, us, seqno, timeline="radeon.gfx", context=1, tid=100):
    return FENCE[moment](us, "radeon", timeline, context, seqno, tid=tid)


@pytest.mark.parametrize("write", FORMATS)
def test_each_timeline_is_an_engine(save, write):
    path = save(write([radeon("init", 10, 2), radeon("signaled", 14, 1), radeon("init", 15, 9, "radeon.dma", 4),
                       radeon("init", 20, 3), radeon("wait_start", 21, 3, tid=7), radeon("signaled", 30, 2),
                       radeon("signaled", 35, 9, "radeon.dma", 4), radeon("signaled", 70, 3),
                       radeon("wait_end", 72, 3, tid=7)]))
    assert in_us(query(path, TIMES)) == [(10, None, 14, 30, 30, "inferred"), (15, None, 15, 35, 35, "inferred"),
                                         (20, None, 30, 70, 70, "inferred")]
    assert query(path, "SELECT driver, name, kind FROM gpu_engine") == [("radeon", "radeon.gfx", "queue"),
                                                                        ("radeon", "radeon.dma", "queue")]
    assert query(path, "SELECT job_id, ts, dur FROM gpu_wait") == [(2, 21000, 51000)]


@pytest.mark.parametrize("driver, first_seqno", [("qxl", 5), ("virtio_gpu", 0), ("newgpu", 5)])
def test_an_emitted_fence_is_queued_and_submitted_then(save, driver, first_seqno):
    path = save(as_text([FENCE[moment](us, driver, "ring", 1, seqno)
                         for moment, us, seqno in [("init", 5, first_seqno), ("emit", 10, 5), ("signaled", 30, 5)]]))
    assert in_us(query(path, TIMES)) == [(10, 10, 10, 30, 30, "inferred")]


def test_a_late_signal_does_not_lengthen_the_job(save):
    path = save(as_text([radeon("init", 10, 1), radeon("init", 20, 2), radeon("signaled", 30, 2),
                         radeon("signaled", 900, 1)]))
    assert query(path, "SELECT sum(dur), max(ts + dur), max(signal_ts) FROM gpu_job") == [(20000, 30000, 900000)]


def test_a_reused_key_is_a_new_job(save):
    path = save(as_text([radeon("init", 10, 1), radeon("signaled", 20, 1), radeon("init", 30, 1),
                         radeon("signaled", 45, 1)]))
    assert in_us(query(path, "SELECT ts, dur FROM gpu_job")) == [(10, 10), (30, 15)]


def test_fences_that_are_no_gpu_work_give_no_jobs(save):
    names = [("vgem", "unbound"), ("dma_fence_array", "unbound"), ("dma_fence_chain", "unbound"), ("stub", "stub"),
             ("sw_sync", "RenderThread"), ("exynos", "CRTC:160-exynos-crtc-0"), ("radeon", "CRTC:42-crtc-0"),
             ("vc4", "CONNECTOR:50-Writeback-1"), ("mali", "mali.timeline"), ("kgsl-timeline", "kgsl-3d0_9-app(1)"),
             ("sde_fence:crtc97:1", "crtc97"), ("drm_sched", "gfx")]
    path = save(as_text([FENCE[moment](10 * at + late, *pair, at, 1) for at, pair in enumerate(names, 1)
                         for late, moment in enumerate(["init", "signaled"])]))
    assert query(path, "SELECT (SELECT count(*) FROM gpu_job), (SELECT count(*) FROM gpu)") == [(0, 0)]
    assert problems(path) == {}


@pytest.mark.parametrize("driver", ["amdgpu", "0000:00:02.0", "newgpu"])
def test_a_hardware_fence_is_a_job_only_if_nothing_else_logs_jobs(save, driver):
    job = NewJob(1)
    made, signalled = fence(5, "init", 2, 77, driver), fence(29, "signaled", 2, 77, driver)
    sql = "SELECT context FROM gpu_job"
    assert query(save(trace(made, job.queue(10), job.run(20), signalled, job.end(30))), sql) == [(job.context,)]
    assert query(save(trace(made, signalled)), sql) == [(2,)]


def test_a_driver_with_only_fences_is_a_gpu_beside_another(save):
    path = save(trace(NewJob(1).whole(10, 20, 30), fence(40, "init", 2, 1, "radeon"),
                      fence(50, "signaled", 2, 1, "radeon")))
    assert query(path, "SELECT ugpu, dur FROM gpu_job") == [(0, 10000), (1, 10000)]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_dropped_events_never_give_a_job_anothers_signal(save, seed, marked):
    rng, events, ends, now = random.Random(seed), [], {}, 10
    for seqno in range(1, 200):
        now += 2 * rng.randint(1, 9)
        ends[now] = max([now - 1, *ends.values()]) + 2 * rng.randint(1, 6)
        events += [radeon("init", now, seqno), radeon("signaled", ends[now], seqno)]
    path = save(as_text(drop_some(sorted(events, key=lambda each: each[1]), rng, 12, marked)))
    rows = in_us(query(path, "SELECT queued_ts, ts + dur, timing FROM gpu_job WHERE ts IS NOT NULL"))
    assert len(rows) > 120 and all(end == ends[queued] and timing == "inferred" for queued, end, timing in rows)


def test_a_real_guests_fences_alone_give_its_fenced_commands(save, shared):
    text = subprocess.run(["zstd", "-dc", shared / "recordings/linux612-virtio-gpu.txt.zst"], capture_output=True,
                          check=True).stdout
    path = save(b"".join(line for line in text.splitlines(True) if b"virtio_gpu_cmd_" not in line))
    assert query(path, "SELECT driver, count(ts) FROM gpu_job GROUP BY 1") == [
        ("virtio_gpu", text.count(b"dma_fence_emit:"))]
