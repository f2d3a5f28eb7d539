"""Traces with the GPUs of two drivers. Times are in microseconds."""

import pytest
from harness import query, report
from writers.ftrace import line, trace
from writers.gpu import AmdJob, NewJob, OldJob

JOBS = "SELECT g.driver, j.driver, ts / 1000, dur / 1000 FROM gpu_job j JOIN gpu g USING (ugpu) ORDER BY ts"
GPUS = "SELECT count(*), count(DISTINCT gpu) FROM gpu"


def intel_job(queued, run, end):
    head = "dev=0, engine=0:0, ctx=70, seqno=1"
    return (line(queued, "i915_request_add", f"{head}, tail=96")
            + line(run, "i915_request_in", f"{head}, prio=0, port=0")
            + line(end, "i915_request_out", f"{head}, completed?=1"))


def xe_job(queued, run, end):
    return NewJob(1, 71, "rcs4", device="0000:00:02.0").whole(queued, run, end)


def virtio_job(queued, run, end):
    text = "vdev=3 vq=0 name=control type=0x207 flags=0x0 fence_id=0 ctx_id=2"
    return line(run, "virtio_gpu_cmd_queue", text) + line(end, "virtio_gpu_cmd_response", text)


def nouveau_job(queued, run, end):
    return OldJob(1, 71, "nouveau_sched", address=0x9900).whole(queued, run, end)


OTHERS = [("i915", intel_job), ("xe", xe_job), ("virtio_gpu", virtio_job), ("nouveau", nouveau_job)]


@pytest.mark.parametrize("driver, other", OTHERS)
@pytest.mark.parametrize("amd_at, other_at", [(0, 100), (100, 0)])
def test_amdgpu_and_its_incidents_are_not_on_another_drivers_gpu(save, driver, other, amd_at, other_at):
    amd = (AmdJob(1).whole(amd_at + 1, amd_at + 10, amd_at + 50)
           + line(amd_at + 60, "amdgpu_bo_move", "bo=00000000c0ffee00, from=2, to=1, size=4096"))
    theirs = other(other_at + 1, other_at + 10, other_at + 30)
    path = save(trace(amd + theirs if amd_at < other_at else theirs + amd))
    assert set(query(path, JOBS)) == {("amdgpu", "amdgpu", amd_at + 10, 40), (driver, driver, other_at + 10, 20)}
    assert query(path, GPUS) == [(2, 2)]
    assert query(path, "SELECT driver FROM gpu_incident JOIN gpu USING (ugpu)") == [("amdgpu",)]


def test_a_ring_of_no_known_driver_is_not_i915s(save):
    path = save(trace(intel_job(1, 10, 30), OldJob(1).whole(101, 110, 150)))
    assert query(path, JOBS) == [("i915", "i915", 10, 20), ("drm_sched", "drm_sched", 110, 40)]


def test_the_kernels_own_ring_goes_with_amdgpus_others(save):
    path = save(trace(OldJob(1, 21, "sdma0").whole(1, 10, 30), xe_job(41, 50, 60), AmdJob(1).whole(101, 110, 150)))
    assert query(path, JOBS) == [("amdgpu", "amdgpu", 10, 20), ("xe", "xe", 50, 10), ("amdgpu", "amdgpu", 110, 40)]
    assert query(path, GPUS) == [(2, 2)]


def test_a_frequency_before_i915s_first_request_is_still_its_own(save):
    path = save(trace(NewJob(1).whole(1, 10, 30), line(40, "intel_gpu_freq_change", "new_freq=300"),
                      intel_job(41, 50, 60)))
    assert query(path, "SELECT g.name, g.driver FROM gpu_counter_track JOIN gpu g USING (ugpu)") == [("card0", "i915")]


def test_i915s_waits_do_not_show_that_nobody_waited_for_amdgpu(save):
    text = "dev=0, engine=0:0, ctx=70, seqno=1"
    wait = line(35, "i915_request_wait_begin", f"{text}, flags=0x1") + line(45, "i915_request_wait_end", text)
    path = save(trace(intel_job(1, 10, 30), wait, AmdJob(1).whole(101, 110, 150)))
    waits = {engine["name"]: engine["wait_ns"] for gpu in report(path)["gpus"] for engine in gpu["engines"]}
    assert waits == {"rcs0": 10_000, "gfx": None}


def test_a_vblank_is_neither_gpus(save):
    path = save(trace(intel_job(1, 10, 30), line(40, "drm_vblank_event", "crtc=1, seq=81"),
                      AmdJob(1).whole(101, 110, 150)))
    assert query(path, "SELECT ugpu FROM vblank") == [(None,)]
