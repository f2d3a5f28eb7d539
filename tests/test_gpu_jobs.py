"""Jobs from whole traces: their times, names, engines, dependencies and waits. Times are in microseconds."""

import pytest
from harness import problems, query
from writers.ftrace import line, trace
from writers.gpu import INTERRUPT, AmdJob, NewJob, OldJob, fence

TIMES = "SELECT queued_ts / 1000, submit_ts / 1000, ts / 1000, dur / 1000, signal_ts / 1000 FROM gpu_job"
READY = "SELECT ready_ts / 1000 FROM gpu_job"
DEPS = "SELECT job_id, needs_job_id FROM gpu_job_dep"
ENGINES = "SELECT engine_id FROM gpu_job"


@pytest.mark.parametrize("a, b", [(OldJob(1), OldJob(2, address=0x8000)), (NewJob(1), NewJob(2)),
                                  (AmdJob(1), AmdJob(2)), (AmdJob(1, since_617=True), AmdJob(2, since_617=True))])
def test_a_job_starts_when_submitted_or_when_the_one_before_it_ends(save, a, b):
    path = save(trace(a.queue(10), a.run(20), a.scheduled(21), b.queue(30), b.run(40), b.scheduled(41), a.end(100),
                      b.end(150)))
    assert query(path, TIMES) == [(10, 20, 20, 80, 100), (30, 40, 100, 50, 150)]
    assert query(path, "SELECT DISTINCT timing, status, ready_ts, tid FROM gpu_job JOIN thread USING (utid)") == [
        ("inferred", "done", None, 100)]
    assert query(path, "SELECT job_id, ts, dur FROM gpu_job_run") == [(0, 20_000, 80_000), (1, 100_000, 50_000)]
    assert not [name for name in problems(path) if name.startswith("gpu")]


def test_a_job_is_a_slice_on_its_engines_track(save):
    path = save(trace(NewJob(1).whole(10, 20, 50), NewJob(1, 21, "sdma0").whole(60, 70, 75)))
    assert query(path, "SELECT j.id, s.ts, s.dur, s.name, t.name, t.type FROM gpu_job j JOIN slice s ON s.id = "
                       "j.slice_id JOIN track t ON t.id = s.track_id ORDER BY 1") == [
        (0, 20_000, 30_000, "app", "gfx", "gpu_job"), (1, 70_000, 5_000, "app", "sdma0", "gpu_job")]


@pytest.mark.parametrize("sched, amd", [(OldJob(7), AmdJob(7)), (NewJob(7), AmdJob(7, since_617=True))])
def test_amdgpu_and_the_scheduler_log_one_job(save, sched, amd):
    path = save(trace(amd.queue(10), sched.queue(11), sched.run(20), amd.run(21), amd.scheduled(22),
                      fence(49, "signaled", 0, 7, driver="amdgpu"), sched.end(50), amd.signal(51)))
    assert query(path, TIMES) == [(10, 20, 20, 30, 50)]
    assert query(path, "SELECT j.context, j.seqno, j.driver, e.name, e.kind, g.driver FROM gpu_job j, gpu_engine e, "
                       "gpu g") == [(11, 7, "amdgpu", "gfx", "hardware", "amdgpu")]


def test_amdgpu_joins_the_scheduler_when_the_rings_name_is_an_address(save):
    sched, amd = OldJob(7, ring="ffff91cb1ab1bdd0"), AmdJob(7)
    path = save(trace(amd.queue(10), sched.queue(11), sched.run(20), amd.run(21), sched.end(50)))
    assert query(path, TIMES) == [(10, 20, 20, 30, 50)]
    assert query(path, "SELECT name FROM gpu_engine") == [("gfx",)]


def test_amdgpu_before_linux_4_12_is_joined_by_address(save):
    text = "adev=ffff01, sched_job=ffff02, first ib=ffff03, sched fence=ffff04, ring name:gfx, num_ibs:1"
    path = save(trace(
        line(10, "amdgpu_cs_ioctl", text),
        line(11, "amd_sched_job", "entity=ffff05, sched job=ffff02, fence=ffff04, ring=gfx, job count:0, "
                                  "hw job count:0"),
        line(20, "amdgpu_sched_run_job", text, "gfx", 190),
        line(50, "amd_sched_process_job", "fence=ffff04 signaled", **INTERRUPT)))
    assert query(path, TIMES) == [(10, 20, 20, 30, 50)]


@pytest.mark.parametrize("prefix", ["dma_fence", "fence"])
def test_fences_are_compared_by_their_low_halves(save, prefix):
    job = NewJob(2**32 + 5)
    path = save(trace(job.queue(10), job.run(20), fence(50, "signaled", 11, 5, prefix=prefix)))
    assert query(path, "SELECT seqno, dur FROM gpu_job") == [(2**32 + 5, 30_000)]


def test_an_old_job_takes_the_numbers_of_the_fences_that_its_thread_just_made(save):
    a, b, c = OldJob(1), OldJob(2, 21, address=0x8000), OldJob(3, 31, address=0x9000)
    path = save(trace(a.make_fences(9), a.queue(10), b.make_fences(11), c.make_fences(12), b.queue(13), c.queue(14)))
    assert query(path, "SELECT context, seqno FROM gpu_job") == [(11, 1), (None, None), (None, None)]


def test_devices_keep_rings_of_one_name_apart(save):
    a, b, amd = NewJob(1), NewJob(1, 21, device="0000:04:00.0"), AmdJob(1, 21, since_617=True)
    path = save(trace(a.queue(10), amd.queue(11), b.queue(12), a.run(20), b.run(21), a.end(50), b.end(60)))
    assert query(path, "SELECT pci_bdf, j.driver, dur / 1000 FROM gpu_job j JOIN gpu USING (ugpu) ORDER BY j.id") == [
        ("0000:03:00.0", "drm_sched", 30), ("0000:04:00.0", "amdgpu", 39)]


def test_scheduler_threads_keep_rings_of_one_name_apart(save):
    a, b = OldJob(1), OldJob(1, 21, address=0x8000)
    path = save(trace(a.queue(10), b.queue(11), a.run(20, comm="gfx", tid=190), b.run(21, comm="gfx", tid=290),
                      a.end(50), b.end(60)))
    assert query(path, "SELECT engine_id, dur / 1000 FROM gpu_job") == [(0, 30), (1, 39)]


def test_two_counts_of_job_ids_keep_rings_of_one_name_apart(save):
    jobs = [OldJob(9000), OldJob(5, 21), OldJob(9001, 31), OldJob(6, 21)]
    path = save(trace(*(job.whole(100 * i, 100 * i + 10, 100 * i + 50) for i, job in enumerate(jobs))))
    assert query(path, ENGINES) == [(1,), (0,), (1,), (0,)]


def test_a_count_of_job_ids_that_only_jumps_ahead_is_one_ring(save):
    path = save(trace(OldJob(5).whole(0, 10, 50), OldJob(9000, 21).whole(100, 110, 150)))
    assert query(path, ENGINES) == [(0,), (0,)]


def test_a_job_is_ready_when_its_last_dependency_ends(save):
    a, b, c = NewJob(1, 11, "sdma0"), NewJob(1, 21, "sdma1"), NewJob(1, 31)
    path = save(trace(a.queue(1), b.queue(2), c.queue(3), c.needs(4, a), c.needs(4, b), c.blocked(5, a), a.run(10),
                      b.run(10), a.end(40), b.end(60), c.run(70), c.end(90)))
    assert query(path, READY) == [(1,), (2,), (60,)]
    assert query(path, DEPS) == [(2, 0), (2, 1)]


def test_a_dependency_on_the_same_ring_waits_only_for_the_scheduled_fence(save):
    a, b = NewJob(1), NewJob(1, 21)
    path = save(trace(a.queue(1), b.queue(2), b.needs(3, a), b.blocked(4, NewJob(1, 10)), a.run(10), a.scheduled(11),
                      b.run(15), a.end(40), b.end(60)))
    assert query(path, READY) == [(1,), (10,)]
    assert query(path, DEPS) == [(1, 0)]
    assert query(path, "SELECT dur / 1000 FROM gpu_job") == [(30,), (20,)]


@pytest.mark.parametrize("signal, ready", [(fence(30, "signaled", 99, 1, driver="vgem"), 30), ("", None)])
def test_a_fence_of_no_job_holds_a_job_back_until_it_is_seen_to_signal(save, signal, ready):
    job = NewJob(1)
    path = save(trace(job.queue(1), job.blocked(2, NewJob(1, 99)), signal, job.run(40), job.end(50)))
    assert query(path, READY) == [(ready,)]
    assert query(path, DEPS) == []


def test_an_old_dependency_is_found_by_its_address(save):
    a, b = OldJob(1, 11, "sdma0"), OldJob(1, 21, address=0x8000)
    path = save(trace(a.queue(1), b.queue(2), b.needs(3, a), a.run(10), a.end(40), b.run(45), b.end(60)))
    assert query(path, READY) == [(1,), (40,)]
    assert query(path, DEPS) == [(1, 0)]


def test_waits_pair_by_thread_and_do_not_end_the_job(save):
    job = NewJob(1)
    path = save(trace(
        job.queue(1), job.run(2), fence(10, "wait_start", 11, 1, tid=5), fence(12, "wait_start", 11, 1, tid=6),
        fence(13, "wait_start", 99, 1, tid=7), fence(20, "wait_end", 11, 1, tid=6),
        fence(21, "wait_end", 99, 1, tid=7), fence(22, "wait_end", 11, 1, tid=8), job.end(50),
        fence(55, "wait_end", 11, 1, tid=5)))
    assert query(path, "SELECT tid, job_id, ts / 1000, dur / 1000 FROM gpu_wait JOIN thread USING (utid) "
                       "ORDER BY ts") == [(5, 0, 10, 45), (6, 0, 12, 8)]
    assert query(path, TIMES) == [(1, 2, 2, 48, 50)]
    assert problems(path)["gpu_wait_cut"] == 1


@pytest.mark.parametrize("job", [OldJob(1), NewJob(1), AmdJob(1)])
def test_a_key_that_comes_again_is_another_job(save, job):
    path = save(trace(job.whole(10, 20, 50), job.run(120), job.end(150), job.whole(210, 220, 260)))
    assert query(path, TIMES) == [(10, 20, 20, 30, 50), (None, 120, 120, 30, 150), (210, 220, 220, 40, 260)]


def test_vblanks_of_old_and_new_kernels(save):
    path = save(trace(line(10, "drm_vblank_event", "crtc=1, seq=81"), NewJob(1).queue(15),
                      line(20, "drm_vblank_event", "crtc=0, seq=7, time=19000, high-prec=true")))
    assert query(path, "SELECT ts, ugpu, crtc, seq FROM vblank") == [(10_000, 0, 1, 81), (20_000, 0, 0, 7)]


def test_frequency_and_memory_are_counters(save):
    path = save(trace(line(10, "gpu_frequency", "state=585000 gpu_id=1"),
                      line(20, "gpu_mem_total", "gpu_id=1 pid=0 size=4096"),
                      line(30, "gpu_mem_total", "gpu_id=1 pid=100 size=1024")))
    assert query(path, "SELECT name, type, unit, value FROM counter JOIN counter_track t ON t.id = track_id "
                       "ORDER BY ts") == [("gpufreq", "gpu_frequency", "kHz", 585000),
                                          ("GPU Memory", "gpu_memory", "bytes", 4096),
                                          ("GPU Memory", "process_gpu_memory", "bytes", 1024)]
    assert query(path, "SELECT gpu_id, uri = '/gpu_frequency_0_' || id FROM gpu_counter_track "
                       "WHERE name = 'gpufreq'") == [(1, 1)]


def test_a_job_that_is_run_again_after_a_reset_is_one_job(save):
    text = "sched_job=7, timeline=gfx, context=52, seqno=907, ring_name=gfx, num_ibs=1"
    path = save(trace(line(1, "amdgpu_cs_ioctl", text), line(2, "amdgpu_sched_run_job", text, tid=8),
                      line(50, "amdgpu_sched_run_job", text, tid=9), fence(60, "signaled", 52, 907)))
    assert query(path, "SELECT queued_ts, ts, dur, status FROM gpu_job") == [(1000, 2000, 58000, "reset")]
    assert problems(path) == {}
