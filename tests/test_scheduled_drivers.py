"""The drivers on the DRM scheduler. Every test runs on text and on a trace.dat. Times are in microseconds."""

import random
from dataclasses import replace

import pytest
from harness import problems, query
from writers import proto
from writers.ftrace import line, trace
from writers.scheduled import (APP, FORMATS, INTERRUPT, OTHER, WORKER, Scheduled, after_loss, as_dat, as_text,
                               drop_some, event, fence)

ENGINES = "SELECT name, driver, kind FROM gpu_engine ORDER BY name"
JOBS = ("SELECT e.name, tid, queued_ts / 1000, (ts + 500) / 1000, (ts + dur + 500) / 1000, timing FROM gpu_job j "
        "JOIN gpu_engine e ON e.id = engine_id LEFT JOIN thread USING (utid) ORDER BY j.id")
WAITS = "SELECT tid, job_id, ts / 1000, dur / 1000 FROM gpu_wait JOIN thread USING (utid)"
INCIDENTS = "SELECT ts / 1000, kind, job_id FROM gpu_incident"
STATUSES = "SELECT status FROM gpu_job ORDER BY id"
COUNTER = "SELECT ts / 1000, value FROM counter JOIN gpu_counter_track t ON t.id = track_id WHERE name = '{}'"
DEVICE = "0000:00:02.0"

with_scheduler = pytest.mark.parametrize("era", ["old", "new"])
every_era = pytest.mark.parametrize("era", ["old", "new", "none"])


@pytest.fixture(params=[as_text, as_dat])
def load(request, save):
    return lambda events: save(request.param(events))


def wait(start, end, *names):
    return fence(start, OTHER, "wait_start", *names) + fence(end, OTHER, "wait_end", *names)


@with_scheduler
@pytest.mark.parametrize("ring, driver, kind", [
    ("vecs12", "xe", "queue"), ("panthor-vm-bind", "panthor", "queue"), ("pp", "lima", "hardware"),
    ("130000.gpu", "etnaviv", "hardware"), ("v3d_tfu", "v3d", "hardware"), ("pan_js", "panfrost", "hardware"),
    ("fragment", "panfrost", "hardware"), ("vertex-tiler", "panfrost", "hardware"),
    ("compute-only", "panfrost", "hardware"), ("fdac0000.npu", "rocket", "hardware"),
    ("38500000.npu", "etnaviv", "hardware"), ("pvr-queue", "powervr", "queue"), ("amdxdna_js", "amdxdna", "queue"),
    ("geometry", "drm_sched", "hardware")])
def test_a_rings_name_gives_its_driver_and_kind(load, era, ring, driver, kind):
    assert query(load(Scheduled(era, ring, 1).whole(1, 2, 9)), ENGINES) == [(ring, driver, kind)]


@with_scheduler
@pytest.mark.parametrize("ring", ["panthor-queue", "nouveau_sched", "pvr-queue", "amdxdna_js"])
def test_clients_with_queues_of_one_name_do_not_wait_for_each_other(load, era, ring):
    path = load(Scheduled(era, ring, 1).whole(1, 10, 50) + Scheduled(era, ring, 1, 2, OTHER).whole(2, 20, 70)
                + Scheduled(era, ring, 2).whole(3, 30, 90))
    assert [row[3:5] for row in query(path, JOBS)] == [(10, 50), (20, 70), (50, 90)]
    assert [kind for *_, kind in query(path, ENGINES)] == ["queue", "queue"]


@with_scheduler
def test_a_panfrost_slot_is_told_by_any_hardware_fence_of_the_same_queue(load, era):
    jobs = (Scheduled(era, "pan_js", 1).whole(1, 10, 50) + Scheduled(era, "pan_js", 1, 2).whole(2, 20, 70)
            + Scheduled(era, "pan_js", 2).whole(3, 30, 90) + Scheduled(era, "pan_js", 2, 2).queue(95))
    path = load(jobs + fence(21, WORKER, "init", "panfrost", "panfrost-js-0", 1, 1)
                + fence(31, WORKER, "init", "panfrost", "panfrost-js-1", 2, 2))
    assert [(row[0], row[3]) for row in query(path, JOBS)] == [
        ("panfrost-js-1", 10), ("panfrost-js-0", 20), ("panfrost-js-1", 50), ("panfrost-js-0", None)]
    assert query(path, "SELECT DISTINCT driver FROM gpu_engine") == [("panfrost",)]


@with_scheduler
@pytest.mark.parametrize("ring, driver", [("130000.gpu", "etnaviv"), ("panthor-queue", "panthor"), ("ring0", "msm")])
def test_a_wait_on_the_hardware_fence_is_a_wait_for_the_job(load, era, ring, driver):
    names = (driver, "hardware", 3, 7)
    job, made = Scheduled(era, ring, 1).whole(1, 10, 50), fence(11, WORKER, "init", *names)
    assert query(load(job + made + wait(20, 52, *names)), WAITS) == [(OTHER, 0, 20, 32)]
    assert query(load(job + after_loss(made) + wait(20, 52, *names)), WAITS) == []


def test_another_drivers_fence_in_the_schedulers_thread_ends_no_job(load):
    names = ("rockchip", "CRTC:41", 3, 7)
    path = load(Scheduled("new", "pan_js", 1).whole(1, 10, 50) + fence(11, WORKER, "init", *names)
                + fence(20, INTERRUPT, "signaled", *names))
    assert query(path, JOBS) == [("pan_js", APP, 1, 10, 50, "inferred")]


@every_era
def test_lima_gives_context_and_seqno(load, era):
    task = {"task_id": 5, "context": 11, "seqno": 5, "pipe": "gp"}
    path = load(event(1, APP, "lima_task_submit", **task) + Scheduled(era, "gp", 5).whole(2, 10, 50)
                + event(10, WORKER, "lima_task_run", **task) + fence(50, 0, "signaled", "drm_sched", "gp", 11, 5))
    assert query(path, JOBS) == [("gp", APP, 1, 10, 50, "inferred")]
    assert query(path, "SELECT driver, context, seqno FROM gpu_job") == [("lima", 11, 5)]


def test_devfreq_counts_for_gpus_and_not_for_buses(load):
    devices = ["fb000000.gpu", "soc:qcom,gpubw", "dmc", "kgsl-busmon", "fb000000.gpu"]
    path = load([event(us, WORKER, "devfreq_frequency", dev_name=name, freq=us * 10**8)[0]
                 for us, name in enumerate(devices, 1)])
    assert query(path, COUNTER.format("gpufreq")) == [(1, 100_000), (5, 500_000)]


def test_devfreq_is_read_from_protobuf(save):
    path = save(proto.bundle(0, [proto.event(3000, 541, {1: "1c500000.mali", 2: 848_000_000})]))
    assert query(path, COUNTER.format("gpufreq")) == [(3, 848_000)]


def test_panthor_is_off_while_its_cache_is(load):
    path = load(event(1, 0, "gpu_power_status", dev_name="fb000000.gpu", l2_bitmap=1)
                + event(5, 0, "gpu_power_status", dev_name="fb000000.gpu", l2_bitmap=0))
    assert query(path, COUNTER.format("GPU Powered")) == [(1, 1), (5, 0)]


def v3d_start(us, unit, seqno, tid=WORKER, commands=0x1000):
    if unit in ("tfu", "csd"):
        return event(us, tid, f"v3d_submit_{unit}", seqno=seqno)
    return event(us, tid, "v3d_submit_cl", seqno=seqno, is_render=int(unit == "render"),
                 list="RCL" if unit == "render" else "BCL", ctnqba=commands, ctnqea=commands + 64)


def v3d_irq(us, unit, seqno):
    return event(us, INTERRUPT, f"v3d_{ {'bin': 'bcl', 'render': 'rcl'}.get(unit, unit)}_irq", seqno=seqno)


def v3d_job(era, unit, seqno, queued, start, end):
    job = Scheduled(era, f"v3d_{unit}", seqno, 1 + ["bin", "render", "tfu", "csd"].index(unit))
    return job.whole(queued, start - 2, end + 2) + v3d_start(start, unit, seqno) + v3d_irq(end, unit, seqno)


@every_era
def test_v3d_times_each_unit_by_its_own_events(load, era):
    times = {"bin": (1, 10, 40), "render": (2, 20, 90), "tfu": (3, 30, 50), "csd": (4, 35, 70)}
    path = load(sum((v3d_job(era, unit, 5, *each) for unit, each in times.items()), []))
    assert query(path, JOBS) == [(f"v3d_{unit}", *((None, None) if era == "none" else (APP, queued)), start, end,
                                  "kernel") for unit, (queued, start, end) in times.items()]


def test_v3ds_ioctl_names_the_owner_of_a_list_that_is_queued_once(load):
    def ioctl(us, tid, commands):
        return event(us, tid, "v3d_submit_cl_ioctl", ct1qba=commands, ct1qea=commands + 64)

    path = load(ioctl(1, APP, 0x1000) + ioctl(2, OTHER, 0x2000) + ioctl(3, APP, 0x1000)
                + v3d_start(10, "render", 1, commands=0x2000) + v3d_start(20, "render", 2) + v3d_start(30, "render", 3))
    assert [row[1:3] for row in query(path, JOBS)] == [(OTHER, 2), (None, None), (None, None)]


@with_scheduler
def test_a_v3d_reset_blames_the_stuck_job_and_starts_the_other_again(load, era):
    stuck, innocent = Scheduled(era, "v3d_render", 1), Scheduled(era, "v3d_bin", 1, 2)
    path = load(stuck.whole(1, 10, 520) + v3d_start(11, "render", 1) + innocent.whole(2, 400, 601)
                + v3d_start(401, "bin", 1) + event(510, 78, "v3d_reset_begin") + v3d_start(530, "bin", 2, tid=78)
                + v3d_irq(600, "bin", 2))
    assert query(path, INCIDENTS) == [(510, "reset", 0)]
    assert query(path, STATUSES) == [("reset",), ("done",)]
    assert query(path, JOBS)[1] == ("v3d_bin", APP, 2, 530, 600, "kernel")


class XeJob:
    def __init__(self, era, guc_id, number, tid=APP, device=DEVICE, client=None):
        client = client or guc_id
        self.tid, self.scheduled = tid, Scheduled(era, f"rcs{guc_id}", number, client, tid, device)
        seqno = 2**32 - 128 + number
        self.values = {"dev": device, "guc_id": guc_id, "seqno": seqno % 2**32, "lrc_seqno": seqno % 2**32,
                       "ctx": 500 + client, "fence": 0x3A0000 + client * 0x1000 + number % 4 * 64, "error": 0,
                       "guc_state": 0x3}

    def log(self, us, tid, name, **values):
        return event(us, tid, f"xe_{name}", **self.values | values)

    def queue(self, us):
        return self.log(us, self.tid, "hw_fence_create") + self.log(us, self.tid, "sched_job_exec") \
            + self.scheduled.queue(us + 1)

    def run(self, us):
        return self.scheduled.run(us) + self.log(us, WORKER, "sched_job_run")

    def end(self, us):
        return self.log(us, INTERRUPT, "hw_fence_signal") + self.scheduled.end(us + 1) \
            + self.log(us + 2, WORKER, "sched_job_free")

    def whole(self, queued, run, end):
        return self.queue(queued) + self.run(run) + self.end(end)


@every_era
def test_xe_queues_run_side_by_side_and_a_poll_is_no_end(load, era):
    first = XeJob(era, 4, 1)
    path = load(first.whole(1, 10, 50) + XeJob(era, 9, 1, OTHER).whole(3, 20, 70) + XeJob(era, 4, 2).whole(5, 30, 90)
                + first.log(15, APP, "hw_fence_try_signal") + wait(40, 55, DEVICE, "rcs0", 504, 2**32 - 127))
    name = "guc" if era == "none" else "rcs"
    assert query(path, JOBS) == [(name + "4", APP, 1, 10, 50, "inferred"), (name + "9", OTHER, 3, 20, 70, "inferred"),
                                 (name + "4", APP, 5, 50, 90, "inferred")]
    assert query(path, ENGINES) == [(name + "4", "xe", "queue"), (name + "9", "xe", "queue")]
    assert query(path, WAITS) == [(OTHER, 0, 40, 15)]


@every_era
def test_two_xe_gpus_stay_apart(load, era):
    path = load(XeJob(era, 4, 1).whole(1, 10, 50) + XeJob(era, 4, 1, OTHER, "0000:03:00.0", 5).whole(3, 20, 70))
    assert query(path, "SELECT g.name, g.driver, ts / 1000 FROM gpu_job JOIN gpu g USING (ugpu) ORDER BY ts") \
        == [(DEVICE, "xe", 10), ("0000:03:00.0", "xe", 20)]


def test_an_xe_job_from_before_the_trace_holds_its_queue(load):
    path = load(XeJob("none", 4, 1).end(40) + XeJob("none", 4, 2).whole(1, 10, 90))
    assert query(path, JOBS) == [("guc4", APP, 1, 40, 90, "inferred")]


@pytest.mark.parametrize("head", ["dev=0000:00:02.0, fence=3a40, seqno=9, lrc_seqno=9, gt=1", "fence=0x3a40, seqno=9",
                                  "fence=3a40, seqno=9, lrc_seqno=9"])
def test_xes_other_spellings(save, head):
    text = f"{head}, guc_id=4, batch_addr=0x0000001a0000, guc_state=0x3, flags=0x0, error=0"
    path = save(trace(line(1, "xe_sched_job_exec", text), line(5, "xe_sched_job_run", text, tid=WORKER),
                      line(9, "xe_hw_fence_signal", "ctx=0x000000000000004e, fence=3a40, seqno=9")))
    assert query(path, JOBS) == [("guc4", APP, 1, 5, 9, "inferred")]


@every_era
def test_a_long_running_xe_job_has_no_end(load, era):
    job = XeJob(era, 4, 1)
    path = load(job.queue(1) + job.run(10) + job.log(11, WORKER, "sched_job_set_error", error=-95) + job.end(12))
    assert query(path, "SELECT submit_ts / 1000, dur, status FROM gpu_job") == [(10, None, "unfinished")]


@every_era
def test_xes_incidents_and_power(load, era):
    hung, reset = XeJob(era, 4, 1), XeJob(era, 9, 1)
    path = load(hung.whole(1, 10, 60) + reset.whole(3, 20, 70) + hung.log(30, WORKER, "sched_job_timedout")
                + reset.log(40, WORKER, "exec_queue_reset", gt_id=1) + hung.log(80, APP, "vma_evict")
                + hung.log(81, WORKER, "vma_pagefault") + reset.log(82, WORKER, "exec_queue_memory_cat_error", gt_id=0)
                + hung.log(90, WORKER, "pm_runtime_suspend") + hung.log(95, APP, "pm_runtime_resume"))
    assert query(path, INCIDENTS) == [(30, "hang", 0), (40, "reset", 1), (80, "eviction", None),
                                      (81, "page fault", None), (82, "page fault", None)]
    assert query(path, STATUSES) == [("hung",), ("reset",)]
    assert query(path, COUNTER.format("GPU Powered")) == [(90, 0), (95, 1)]


@pytest.mark.parametrize("guc_state, incidents", [(0x281, []), (0x201, [(30, "hang", 0)])])
def test_the_timeout_of_a_job_on_a_killed_xe_queue_is_no_hang(load, guc_state, incidents):
    job = XeJob("new", 4, 1)
    path = load(job.whole(1, 10, 60) + job.log(30, WORKER, "sched_job_timedout", guc_state=guc_state))
    assert query(path, INCIDENTS) == incidents


@pytest.mark.parametrize("vm, comma", [("", ","), ("vm=00000000c0ffee40, ", ","), ("vm=00000000c0ffee40, ", "")])
def test_xes_vma_events_in_each_spelling(save, vm, comma):
    text = f"dev={DEVICE}, vma=00000000c0ffee00, {vm}asid=0x00001, start=0x10000, end=0x1ffff, userptr=0x20{comma}"
    path = save(trace(line(1, "xe_vma_evict", text)))
    assert query(path, "SELECT kind, g.name FROM gpu_incident JOIN gpu g USING (ugpu)") == [("eviction", DEVICE)]
    assert query(path, "SELECT extract_arg(arg_set_id, 'vma'), extract_arg(arg_set_id, 'ptr') FROM ftrace_event") == [
        ("00000000c0ffee00", 0x20)]


@with_scheduler
def test_a_powervr_fence_that_follows_a_run_is_not_that_jobs(load, era):
    path = load(Scheduled(era, "pvr-queue", 1).whole(1, 10, 50) + fence(12, WORKER, "init", "powervr", "geometry", 5, 2)
                + wait(20, 90, "powervr", "geometry", 5, 2))
    assert query(path, WAITS) == []


def ticks(us):
    return 7_000_000 + round(us * 19.2)


def msm_job(era, number, queued, run, start, end, ring=0, tid=APP, stamped=True):
    names = {"id": number, "pid": tid, "ringid": ring, "seqno": number - 256}
    stamps = {"start_ticks": ticks(start) * stamped, "end_ticks": ticks(end) * stamped}
    return (event(queued, tid, "msm_gpu_submit", **names)
            + Scheduled(era, f"ring{ring}", number, ring + 1, tid).whole(queued + 2, run, end + 5)
            + event(run, WORKER, "msm_gpu_submit_flush", **names, ticks=ticks(run)) * stamped
            + event(end + 100, 78, "msm_gpu_submit_retired", **names, **stamps))


@every_era
def test_msm_rings_are_priorities_of_one_engine_and_preempt(load, era):
    path = load(msm_job(era, 1, 1, 10, 20, 900, ring=2) + msm_job(era, 2, 100, 200, 250, 400, tid=OTHER))
    assert query(path, JOBS) == [("gpu", APP, 1, 20, 900, "gpu"), ("gpu", OTHER, 100, 250, 400, "gpu")]
    assert query(path, ENGINES) == [("gpu", "msm", "hardware")]
    assert query(path, "SELECT priority FROM gpu_job") == [(2,), (0,)]
    assert query(path, "SELECT job_id, (ts + 500) / 1000, (dur + 500) / 1000 FROM gpu_job_run") \
        == [(0, 20, 230), (1, 250, 150), (0, 400, 500)]


def test_msms_clock_fit_counts_each_flush_and_retirement(load):
    path = load(msm_job("none", 1, 1, 10, 20, 900) + msm_job("none", 2, 1100, 1200, 1250, 1400))
    assert query(path, "SELECT pieces, samples FROM gpu_clock_fit") == [(1, 4)]


def test_msms_events_are_read_under_their_first_systems_name(load, monkeypatch):
    for name in ("msm_gpu_submit", "msm_gpu_submit_flush", "msm_gpu_submit_retired"):
        monkeypatch.setitem(FORMATS, name, ("drm_msm", *FORMATS[name][1:]))
    assert query(load(msm_job("none", 1, 1, 10, 20, 900)), JOBS) == [("gpu", APP, 1, 20, 900, "gpu")]


@with_scheduler
def test_an_msm_job_is_not_placed_before_it_was_queued(load, era):
    # The counter stood still for 5 ms between the two jobs.
    second = [replace(each, us=each.us + 5000) for each in msm_job(era, 2, 1100, 1200, 1250, 1400)]
    assert query(load(msm_job(era, 1, 1, 10, 20, 900) + second), JOBS) == [
        ("gpu", APP, 1, 20, 900, "gpu"), ("gpu", APP, 6100, 6200, 6405, "inferred")]


def test_an_msm_job_is_ready_when_what_it_needs_on_another_ring_has_ended(load):
    needs = event(103, APP, "drm_sched_job_add_dep", fence_context=11, fence_seqno=2, ctx=31, seqno=1)
    path = load(msm_job("new", 1, 1, 10, 20, 300, ring=2) + msm_job("new", 2, 100, 320, 330, 400) + needs)
    assert query(path, "SELECT ready_ts / 1000 FROM gpu_job WHERE id = 1") == [(305,)]


@pytest.mark.parametrize("era, start, end", [("old", 10, 305), ("new", 10, 305), ("none", 1, 400)])
def test_an_msm_gpu_without_stamps_is_inferred(load, era, start, end):
    path = load(msm_job(era, 1, 1, 10, 20, 300, stamped=False))
    assert query(path, JOBS) == [("gpu", APP, 1, start, end, "inferred")]


def test_msms_flush_names_the_thread_and_an_unsigned_seqno(load):
    path = load(msm_job("none", 1, 1, 10, 20, 300)[1:])
    assert query(path, "SELECT tid, queued_ts, seqno FROM gpu_job JOIN thread USING (utid)") \
        == [(APP, None, 2**32 - 255)]


@with_scheduler
def test_a_submission_that_msm_refuses_is_no_job(load, era):
    path = load(msm_job(era, 1, 1, 10, 20, 50) + event(200, APP, "msm_gpu_submit", id=2, pid=APP, ringid=1)
                + msm_job(era, 3, 300, 310, 320, 350))
    assert query(path, "SELECT queued_ts / 1000, priority, timing FROM gpu_job") == [(1, 0, "gpu"), (300, 0, "gpu")]
    assert "gpu_job_cut" not in problems(path)


def test_msm_does_not_believe_stamps_from_before_the_flush(load):
    path = load(msm_job("new", 1, 1, 10, 20, 50) + msm_job("new", 2, 300, 310, 20, 350))
    assert query(path, JOBS)[1] == ("gpu", APP, 300, 310, 355, "inferred")


def test_msms_frequency_power_and_evictions(load):
    path = load(event(1, WORKER, "msm_gpu_resume") + event(2, WORKER, "msm_gpu_freq_change", freq=267)
                + event(3, WORKER, "devfreq_frequency", dev_name="5000000.gpu", freq=266_666_667)
                + event(4, APP, "msm_gem_shrink", purged=9, evicted=0)
                + event(5, APP, "msm_gem_shrink", purged=0, evicted=9) + event(6, WORKER, "msm_gpu_suspend"))
    assert query(path, COUNTER.format("gpufreq")) == [(2, 267_000)]
    assert query(path, COUNTER.format("GPU Powered")) == [(1, 1), (6, 0)]
    assert query(path, INCIDENTS) == [(5, "eviction", None)]


@with_scheduler
@pytest.mark.parametrize("driver", ["xe", "msm"])
def test_a_job_whose_queueing_by_the_scheduler_is_missing_is_one_row(load, driver, era):
    write = JOB_WRITERS[driver][1]
    first = [each for each in write(era, 1, 1, 20, 50) if each.name not in ("drm_sched_job", "drm_sched_job_queue")]
    assert [row[1:5] for row in query(load(first + write(era, 2, 300, 320, 350)), JOBS)] \
        == [(APP, 1, 20, 50), (APP, 300, 320, 350)]


def lima_job(era, number, queued, start, end):
    task = {"task_id": number, "context": 11, "seqno": number, "pipe": "pp"}
    return (event(queued, APP, "lima_task_submit", **task) + Scheduled(era, "pp", number).whole(queued + 1, start, end)
            + event(start, WORKER, "lima_task_run", **task) + fence(end, 0, "signaled", "drm_sched", "pp", 11, number))


def panfrost_job(era, number, queued, start, end):
    names = ("panfrost", "panfrost-js-0", 1, number)
    return (Scheduled(era, "pan_js", number).whole(queued, start, end) + fence(start, WORKER, "init", *names)
            + fence(end, INTERRUPT, "signaled", *names))


JOB_WRITERS = {
    "v3d": ("kernel", lambda era, number, *times: v3d_job(era, "render", number, *times)),
    "msm": ("gpu", lambda era, number, queued, start, end: msm_job(era, number, queued, start - 10, start, end)),
    "xe": ("inferred", lambda era, number, *times: XeJob(era, 4, number).whole(*times)),
    "lima": ("inferred", lima_job),
    "panfrost": ("inferred", panfrost_job),
}


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("driver, era", [(driver, era) for driver in JOB_WRITERS for era in ("old", "new", "none")
                                         if (driver, era) != ("panfrost", "none")])
def test_dropped_events_give_no_job_a_wrong_time(load, driver, era, marked):
    """Where the loss is marked, even inferred times must be right, and lie in their own job's row."""
    rng = random.Random(f"{driver} {era} {marked}")
    (timing, write), events, queued_at, now = JOB_WRITERS[driver], [], {}, 100
    for number in range(1, 401):
        start = now + rng.randint(30, 90)
        end = start + rng.randint(100, 900)
        events += write(era, number, now, start, end)
        queued_at[start, end] = now
        now = end + rng.randint(10, 200)
    rows = query(load(drop_some(events, rng, marked)), JOBS)
    timed = [row for row in rows if row[5] == timing]
    assert len(timed) > 200 and {row[5] for row in rows} <= {timing, "inferred", "unknown"}
    for _, _, queued, start, end, _ in timed if marked or timing != "inferred" else []:
        # Without its own signal, an xe job ends at the scheduler's, which is one later.
        truth = queued_at.get((start, end)) or driver == "xe" and queued_at.get((start, end - 1))
        assert truth, (start, end)
        assert not marked or queued is None or 0 <= queued - truth <= 2
