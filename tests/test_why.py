"""Each cause, planted in a simulated trace, is named first; and the parts always add up. Times are in microseconds."""

import json
import random
from collections import Counter
from itertools import accumulate

import pytest
import test_gpu_loss
import test_i915
import test_mali
import test_virtio_gpu
from harness import query, run
from test_kgsl import fence, sync_object
from test_kineto import call, kernel, profile
from test_scheduled_drivers import lima_job, msm_job, panfrost_job, v3d_job
from writers import gpu_events, i915, kgsl, scheduled
from writers.ftrace import line, marker, switch, trace
from writers.gpu import AmdJob, NewJob, OldJob, filler, lost
from writers.gpu import fence as fence_event
from writers.i915 import Request
from writers.kgsl import Batch

APP, HOG, WORKER, IDLE = ("app", 100), ("hog", 300), ("kworker/u8:1", 77), ("swapper", 0)
every_scheduler = pytest.mark.parametrize("kind", [OldJob, NewJob, AmdJob])


def in_order(*texts):
    lines = "".join(texts).splitlines(keepends=True)
    return trace(*sorted(lines, key=lambda text: float(text.split(": ")[0].split()[-1])))


def wake(us, who, by=HOG, **columns):
    return line(us, "sched_waking", f"comm={who[0]} pid={who[1]} prio=120 target_cpu=000", *by, **columns)


def why(path, where="1"):
    """The answer for the last job that meets the condition."""
    [(job,)] = query(path, f"SELECT max(id) FROM gpu_job WHERE {where}")
    return json.loads(run("why", path, "--job", job, "--format", "json").stdout)["subjects"][0]


def first(answer, cause, us):
    """Checks the largest cause, and returns it."""
    top = (answer.get("causes") or answer["within"])[0]
    assert (top["cause"], top["ns"]) == (cause, pytest.approx(us * 1000, rel=0.05))
    return top


def blamed(cause):
    return cause["blame"][0]


@every_scheduler
def test_a_busy_submitter_counts_from_its_last_wake_up(save, kind):
    path = save(in_order(switch(10, APP, IDLE), wake(5000, APP), switch(5010, IDLE, APP),
                         kind(1).whole(9010, 9020, 9100)))
    answer = why(path)
    first(answer, "thread_running", 4000)
    assert answer["start_ts"] == 5_000_000


@every_scheduler
def test_a_starved_submitter_blames_who_had_the_cpu(save, kind):
    path = save(in_order(switch(10, APP, HOG), wake(1000, APP), switch(7000, HOG, APP, "R"),
                         kind(1).whole(7050, 7060, 7200)))
    assert blamed(first(why(path), "cpu_wait", 6000))["tid"] == 300


@every_scheduler
@pytest.mark.parametrize("state, in_call", [("D", False), ("S", True)])
def test_a_blocked_submitter_blames_who_woke_it(save, kind, state, in_call):
    path = save(in_order(switch(10, IDLE, APP), marker(20, "B|100|vkQueueSubmit") * in_call,
                         switch(100, APP, HOG, state), wake(5100, APP), switch(5110, HOG, APP),
                         kind(1).whole(5150, 5160, 5300), marker(5155, "E|100") * in_call))
    assert blamed(first(why(path), "thread_blocked", 5000))["tid"] == 300


def test_without_scheduling_the_submitting_call_is_unknown_but_named(save):
    path = save(in_order(marker(20, "B|100|vkQueueSubmit"), marker(30, "B|100|compile"), marker(4030, "E|100"),
                         AmdJob(1).whole(4050, 4060, 4100), marker(4055, "E|100")))
    blame = blamed(first(why(path), "unknown", 4040))
    assert blame["slice"] == "compile" and "sched_switch" in blame["detail"]


def test_a_dependency_is_followed_down_the_chain(save):
    copy, compute, draw = NewJob(1, 31, "sdma0"), NewJob(1, 21, "comp_1.0.0"), NewJob(1)
    path = save(in_order(copy.whole(10, 20, 8020), compute.whole(30, 8030, 8100), compute.needs(31, copy),
                         draw.whole(40, 8110, 8200), draw.needs(41, compute)))
    outer = first(why(path), "dependency", 8060)
    inner = first(outer, "dependency", 7980)
    assert (blamed(outer)["job"], blamed(inner)["job"]) == (1, 0)
    first(inner, "gpu_running", 7980)


def test_a_ready_job_behind_a_held_one_does_not_blame_the_scheduler(save):
    copy, held, behind = NewJob(1, 31, "sdma0"), NewJob(1), NewJob(2)
    path = save(in_order(copy.whole(10, 20, 8020), held.whole(30, 8030, 8100), held.needs(31, copy),
                         behind.whole(40, 8040, 8200)))
    assert blamed(first(why(path), "dependency", 7980))["job"] == 1


def test_a_sync_object_is_named(save):
    batch = Batch(1, 1)
    path = save(kgsl.as_text(fence(90, 1, "display") + sync_object(95, 1) + batch.queue(100, 2)
                             + fence(6100, 1, "display", "_expire") + batch.submit(6120)
                             + batch.retire(6400, 6150, 6350)))
    assert blamed(first(why(path), "dependency", 6000))["detail"] == "display"


def test_cycles_and_long_chains_end(save):
    jobs = [NewJob(1, 11 + 10 * n, f"ring{n}") for n in range(40)]
    chain = [job.queue(10 + n) + job.needs(10 + n, jobs[n - 1]) for n, job in enumerate(jobs)]
    pair = NewJob(1, 901, "a"), NewJob(1, 911, "b")
    cycle = [job.queue(60) + job.needs(61, other) for job, other in (pair, pair[::-1])]
    ended = [NewJob(1, 2001 + 10 * n, job.ring).whole(1, 2, 3) for n, job in enumerate([*jobs, *pair])]
    path = save(in_order(*ended, *chain, *cycle, filler(9000)))
    assert max(part["depth"] for part in why(path)["parts"]) == 1
    assert max(part["depth"] for part in why(path, "context = 401")["parts"]) == 8
    assert_adds_up(path)


@every_scheduler
@pytest.mark.parametrize("submitted", [120, 5025], ids=["on the ring", "in the scheduler's queue"])
def test_a_job_behind_another_blames_it(save, kind, submitted):
    other = kind(1, 21, tid=200)
    other.address = 0x9000
    path = save(in_order(other.whole(10, 20, 5020), kind(2).whole(100, submitted, 5100)))
    assert blamed(first(why(path), "engine_busy", 4920))["job"] == 0


def test_a_kernel_waits_behind_overlapping_ones_once(save):
    path = save(profile(call(10, 1), kernel(15, 3000, 1), call(20, 2), kernel(2000, 3000, 2), call(30, 3),
                        kernel(5002, 10, 3)))
    first(why(path), "engine_busy", 4970)


def test_a_kernel_waits_for_another_streams_event(save):
    path = save(profile(call(10, 1), kernel(15, 9000, 1, stream=8), call(16, 2, "cudaEventRecord"),
                        call(20, 3, "cudaStreamWaitEvent"), call(30, 4), kernel(9018, 10, 4)))
    assert blamed(first(why(path), "dependency", 8985))["job"] == 0


def test_a_late_scheduler_blames_who_had_its_cpu(save):
    job, other = NewJob(2), NewJob(1, 21)
    path = save(in_order(other.whole(1, 2, 3), job.queue(100), job.needs(100, other),
                         switch(10, WORKER, HOG, cpu=1), wake(105, WORKER, APP), switch(4100, HOG, WORKER, "R", cpu=1),
                         job.run(4110, cpu=1), job.end(4200)))
    assert blamed(first(first(why(path), "scheduler_late", 4010), "cpu_wait", 3995))["tid"] == 300


def test_i915s_scheduler_may_be_late_too(save):
    request = Request(31, 1)
    first(why(save(i915.as_text(request.add(10, 12), request.enter(3012), request.end(3100)))), "scheduler_late", 3000)


@pytest.mark.parametrize("kind", [OldJob, AmdJob])
def test_without_a_ready_time_the_scheduler_is_not_blamed(save, kind):
    path = save(trace(kind(1).whole(100, 4100, 4200)))
    assert "gpu_scheduler" in blamed(first(why(path), "unknown", 4000))["detail"]


@pytest.mark.parametrize("text", [
    trace(AmdJob(1).whole(10, 20, 7020)), kgsl.as_text(Batch(1, 1).whole(1000, 8000)),
    profile(call(10, 1), kernel(15, 7000, 1))], ids=["amdgpu", "kgsl", "cuda"])
def test_a_long_job_is_running(save, text):
    first(why(save(text)), "gpu_running", 7000)


@pytest.mark.parametrize("text", [
    kgsl.as_text(Batch(1, 1).whole(1000, 7000) + Batch(2, 1, priority=0).whole(1500, 6500)),
    scheduled.as_text(msm_job("new", 1, 900, 950, 1000, 7000, ring=2) + msm_job("new", 2, 1400, 1450, 1500, 6500))],
    ids=["kgsl", "msm"])
def test_a_preempted_job_blames_its_preemptor(save, text):
    assert blamed(first(why(save(text), "id = 0"), "preempted", 5000))["job"] == 1


def test_a_late_retirement_is_the_signal(save):
    batch = Batch(1, 1)
    first(why(save(kgsl.as_text(batch.queue(10) + batch.submit(20) + batch.retire(3200, 30, 200)))), "signal", 3000)


def test_a_starved_waiter_is_part_of_the_signal(save):
    path = save(in_order(switch(5, IDLE, APP), AmdJob(1).whole(10, 20, 200), fence_event(30, "wait_start", 11, 1),
                         switch(40, APP, HOG), wake(201, APP, flags="d.h.."), switch(3190, HOG, APP, "R"),
                         fence_event(3200, "wait_end", 11, 1)))
    assert blamed(first(first(why(path), "signal", 3000), "cpu_wait", 2989))["tid"] == 300


def test_lost_events_are_unknown(save):
    other, job = AmdJob(1, 21), AmdJob(2)
    path = save(trace(other.queue(10), other.run(20), job.queue(100), lost(), other.end(6100), job.run(6110),
                      job.end(6200)))
    assert "lost" in blamed(first(why(path), "unknown", 6010))["detail"]


def test_the_time_between_files_is_unknown(save):
    job = AmdJob(1)
    files = save(trace(job.queue(10), filler(100))), save(trace(filler(9100), job.run(9110), job.end(9200)))
    assert query(files[0], "SELECT cause, dur FROM why_job(0) WHERE detail LIKE '%recording%'", files[1]) == [
        ("unknown", 9_000_000)]


def test_a_hang_is_remarked_on_for_the_job_behind_it(save):
    hung, behind = Batch(1, 1), Batch(2, 1)
    path = save(kgsl.as_text(Batch(3, 1).whole(300, 400) + hung.queue(500) + hung.submit(510) + behind.queue(600)
                             + behind.submit(610) + [kgsl.event(9000, "adreno_gpu_fault", ctx=1, ts=1)]
                             + behind.retire(9300, 9100, 9200)))
    answer = why(path)
    assert blamed(first(answer, "engine_busy", 8500))["job"] == 1
    assert [remark["incident"] for remark in answer["remarks"] if remark["kind"] == "incident"] == ["hang"]


def beside_amd_job(text):
    return in_order(AmdJob(1).whole(1000, 1100, 9000), text)


INCIDENTS = {
    "page fault": lambda us: beside_amd_job(line(
        us, "amdgpu_iv", "ih:0 client_id:27 src_id:0 ring:0 vmid:3 timestamp: 1 pasid:32769 "
                         "src_data: 00000001 00000000 00000000 00000000")),
    "eviction": lambda us: beside_amd_job(line(us, "amdgpu_bo_move", "bo=0000000012345678, from=2, to=1, size=4096")),
    "reset": lambda us: beside_amd_job(line(us, "amdgpu_reset_reg_dumps", "amdgpu register dump 0x2004: 0xa0003028")),
    "throttling": lambda us: kgsl.as_text(Batch(1, 1).whole(1000, 9000)
                                          + [kgsl.event(us, "kgsl_clock_throttling", crc_50pct=9)]),
}


@pytest.mark.parametrize("kind", INCIDENTS)
@pytest.mark.parametrize("us, is_named", [(5000, True), (9500, False)])
def test_an_incident_is_remarked_on_only_within_the_stretch(save, kind, us, is_named):
    answer = why(save(INCIDENTS[kind](us)))
    assert [remark["incident"] for remark in answer["remarks"] if remark["kind"] == "incident"] == [kind] * is_named
    assert (kind in " ".join(answer["sentences"])) == is_named


def test_a_slice_whose_end_may_be_lost_is_not_blamed(save):
    path = save(trace(switch(10, IDLE, APP), marker(20, "B|100|old"), lost(), switch(100, APP, IDLE), wake(5000, APP),
                      switch(5010, IDLE, APP), AmdJob(1).whole(9010, 9020, 9100)))
    assert blamed(first(why(path), "thread_running", 4000))["slice"] is None


def test_a_kernel_is_behind_one_whose_launch_is_missing(save):
    path = save(profile(kernel(5, 10, 1), call(20, 3), kernel(9000, 20, 2), kernel(9022, 10, 3)))
    [(ahead,)] = query(path, "SELECT id FROM gpu_job WHERE dur = 20000")
    assert blamed(first(why(path, "ts = 9022000"), "engine_busy", 9000))["job"] == ahead


def test_a_low_frequency_has_its_cost(save):
    levels = [kgsl.event(us, "kgsl_pwrlevel", freq=hz) for us, hz in ((1, 200_000_000), (5000, 800_000_000))]
    [remark] = why(save(kgsl.as_text(levels + Batch(1, 1).whole(1000, 6000))))["remarks"]
    assert (remark["kind"], remark["khz"], remark["top_khz"]) == ("low_frequency", 200_000, 800_000)
    assert remark["cost_ns"] == pytest.approx(4_000_000 * 3 / 4, rel=0.001)


def test_inferred_times_are_remarked_on(save):
    assert [remark["kind"] for remark in why(save(trace(AmdJob(1).whole(10, 20, 90))))["remarks"]] == ["inferred"]


def test_the_story_measures_long_queues_exactly(save):
    tids = [200 if n % 4 else 100 for n in range(60)]
    path = save(in_order(*(AmdJob(n + 1, tid + 1, tid=tid).whole(10 + n, 10 + n, 110 + 100 * n)
                           for n, tid in enumerate(tids))))
    expected = Counter()
    for n in range(0, 60, 4):
        for ahead in range(n):
            expected[tids[ahead]] += 1000 * (100 - n * (ahead == 0))
    waits = json.loads(run("why", path, "--format", "json").stdout)["waits"]
    group = next(group for group in waits if group["jobs"] == 15)
    assert (group["behind_own_ns"], group["behind"]["ns"]) == (expected[100], expected[200])


def test_the_culprit_is_found_among_many_owners_and_long_queues(save):
    tids = [1000 + n % 20 for n in range(1200)]
    ends = list(accumulate((500 if tid == 1007 else 20 for tid in tids), initial=2000))
    path = save(in_order(*(AmdJob(n + 1, 2 * tid + 1, tid=tid).whole(10 + n, 10 + n, ends[n + 1])
                           for n, tid in enumerate(tids))))
    waits = json.loads(run("why", path, "--format", "json").stdout)["waits"]
    group = next(group for group in waits if group["pid"] == 1019)
    ahead = sum(tids[:n].count(1007) for n, tid in enumerate(tids) if tid == 1019)
    assert (group["behind"]["pid"], group["behind"]["ns"]) == (1007, ahead * 500_000)


def assert_adds_up(path):
    """The parts of each depth tile the part above, and those of depth 0 span all of the job's times."""
    jobs = {}
    for job, *part in query(path, "SELECT j.id, w.ts, w.dur, w.depth FROM gpu_job j, why_job(j.id) w"):
        jobs.setdefault(job, []).append(part)
    assert jobs
    for job, *times in query(path, """SELECT id, iif(queued_ts > ts, ts, queued_ts), submit_ts, ts, ts + dur, signal_ts
                                      FROM gpu_job"""):
        times = [ts for ts in times if ts is not None]
        parts = jobs.get(job, [])
        if not parts:
            assert min(times) == max(times)
            continue
        ends, previous = [parts[0][0]], None
        for ts, dur, depth in parts:
            assert dur > 0 and depth <= len(ends)
            if depth == len(ends):
                ends.append(previous)
            assert len(set(ends[depth:])) == 1 and ts == ends[depth]
            ends[depth:], previous = [ts + dur], ts
        assert len(set(ends)) == 1 and parts[0][0] <= min(times) and ends[0] >= max(times)
    for group in json.loads(run("why", path, "--format", "json").stdout)["waits"]:
        assert sum(cause["ns"] for cause in group["causes"]) == group["latency_ns"]


def spans(rng, count=60):
    """(number, queued, start, end) of jobs that keep one engine mostly busy."""
    queued = end = 1000
    for number in range(1, count + 1):
        queued += rng.randint(20, 300)
        start = max(queued, end) + rng.randint(20, 60)
        end = start + rng.randint(10, 250)
        yield number, queued, start, end


def with_scheduler(kind):
    def write(rng, drops):
        events, _ = test_gpu_loss.simulate(rng, kind)
        running = IDLE
        for us in range(5, events[-1][0], 37):
            after = rng.choice([thread for thread in (APP, HOG, WORKER, IDLE) if thread != running])
            events += [(us, 0, wake(us, rng.choice([APP, WORKER]), running)),
                       (us + 3, 0, switch(us + 3, running, after, rng.choice("RSD")))]
            running = after
        for us, cpu, text in list(events):
            if kind is NewJob and "job_queue" in text and rng.random() < 0.3:
                context, seqno = map(int, text.split("fence=")[1].split(",")[0].split(":"))
                needed = NewJob(max(seqno - rng.randint(1, 3), 1), rng.choice([11, 21]))
                events += [(us, cpu, NewJob(seqno, context).needs(us, needed)),
                           (us + 1, 0, fence_event(us + 1, "wait_start", context, seqno)),
                           (us + 150, 0, fence_event(us + 150, "wait_end", context, seqno))]
        events.sort(key=lambda event: event[0])
        return trace(*(test_gpu_loss.drop_runs_of_events(rng, events) if drops else (text for *_, text in events)))
    return write


def with_driver(job):
    def write(rng, drops):
        events = [event for span in spans(rng) for event in job(*span)]
        return scheduled.as_text(scheduled.drop_some(events, rng, rng.random() < 0.5) if drops else events)
    return write


def write_kgsl(rng, drops):
    events = []
    for number, queued, start, end in spans(rng):
        batch = Batch(rng.randint(1, 2), number)
        events += sync_object(queued - 1, batch.context) * (rng.random() < 0.3) + batch.queue(queued, 2)
        events += batch.submit(rng.randint(queued, start)) + batch.retire(end + 9, start, end)
    return kgsl.as_text([kgsl.lost(event.us) if drops and rng.random() < 0.05 else event for event in events])


def write_i915(rng, drops):
    events, _ = test_i915.simulate(rng)
    return i915.as_text(*(i915.lost(event.us) if drops and rng.random() < 0.05 else [event] for event in events))


def write_mali(rng, drops):
    events, _ = test_mali.simulate(rng, preempts=True)
    return gpu_events.as_text([event for event in events if not drops or rng.random() > 0.05])


def write_virtio(rng, drops):
    events = [(us, make(us, seqno=number)) for number, queued, _, end in spans(rng)
              for us, make in ((queued, test_virtio_gpu.command), (end, test_virtio_gpu.response))]
    return gpu_events.as_text([event for _, event in sorted(events, key=lambda pair: pair[0])
                               if not drops or rng.random() > 0.05])


def write_cuda(rng, drops):
    events = []
    for number, queued, start, end in spans(rng):
        name = rng.choice(["cudaStreamWaitEvent", "cudaEventRecord", "cudaStreamSynchronize"])
        events += [call(queued - 9, 1000 + number, name), call(queued, number, dur=rng.randint(1, 9)),
                   kernel(start - rng.randint(0, 90), end - start, number, stream=rng.choice([7, 8]))]
    return profile(*(event for event in events if not drops or rng.random() > 0.1))


WORKLOADS = {
    "old scheduler": with_scheduler(OldJob), "new scheduler": with_scheduler(NewJob), "amdgpu": with_scheduler(AmdJob),
    "msm": with_driver(lambda n, queued, start, end: msm_job("new", n, queued, start - 5, start, end, ring=n % 2)),
    "v3d": with_driver(lambda *span: v3d_job("old", "render", *span)),
    "lima": with_driver(lambda *span: lima_job("old", *span)),
    "panfrost": with_driver(lambda *span: panfrost_job("new", *span)),
    "kgsl": write_kgsl, "i915": write_i915, "mali": write_mali, "virtio": write_virtio, "cuda": write_cuda,
}


@pytest.mark.parametrize("driver", WORKLOADS)
@pytest.mark.parametrize("seed, drops", [(0, False), (1, True), (2, True)])
def test_the_parts_add_up_at_every_depth(save, driver, seed, drops):
    assert_adds_up(save(WORKLOADS[driver](random.Random(seed), drops)))
