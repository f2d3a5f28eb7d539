"""PyTorch's profiler traces, on CUDA and ROCm. Times are in microseconds."""

import json
import random

import pytest
from harness import problems, query, report, run
from test_report_text import assert_fits_a_screen, words

PID = 500
SPAN = {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "PyTorch Profiler",
        "ts": 0, "dur": 10**6}


def event(category, name, ts, dur, pid=PID, tid=PID, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}


def kernel(ts, dur, correlation, name="gemm", stream=7, device=0, category="kernel"):
    return event(category, name, ts, dur, device, stream, device=device, stream=stream, correlation=correlation)


def call(ts, correlation, name="cudaLaunchKernel", dur=2, category="cuda_runtime", **who):
    return event(category, name, ts, dur, correlation=correlation, **who)


def step(ts, dur):
    return event("user_annotation", "ProfilerStep#3", ts, dur)


def profile(*events, devices=("A100",)):
    return json.dumps({"traceEvents": [*events, SPAN],
                       "deviceProperties": [{"id": n, "name": name} for n, name in enumerate(devices)]})


@pytest.mark.parametrize("launch, work", [("cuda_runtime", "kernel"), ("cuda_driver", "gpu_memcpy"),
                                          ("cuda_runtime", "gpu_memset"), ("Runtime", "Kernel"), ("Runtime", "Memcpy"),
                                          ("Runtime", "Memset")])
def test_a_job_is_tied_to_its_slice_and_its_launch(save, launch, work):
    path = save(profile(kernel(20, 5, 1, category=work), call(10, 1, category=launch, tid=501)))
    assert query(path, """SELECT j.name, j.ts, j.dur, queued_ts, timing, status, e.name, kind, j.driver, tid,
                                 s.category, l.name
                          FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id JOIN thread USING (utid)
                          JOIN slice s ON s.id = j.slice_id JOIN slice l ON l.id = launch_slice_id""") == [
        ("gemm", 20_000, 5000, 10_000, "gpu", "done", "stream 7", "stream", "cuda", 501, work, "cudaLaunchKernel")]
    assert query(path, "SELECT count(*) FROM slice") == [(3,)]


def test_jobs_find_their_launches_in_any_order(save):
    chance = random.Random(1)
    jobs = [(chance.randrange(1000, 9000), chance.randrange(50), chance.randrange(1, 40), chance.randrange(3))
            for _ in range(3000)]
    events = [kernel(ts, dur, launch, stream=stream) for ts, dur, launch, stream in jobs]
    events += [call(10 * launch, launch, "cudaGraphLaunch") for launch in range(1, 40)]
    chance.shuffle(events)
    path = save(profile(*events))
    assert sorted(query(path, "SELECT ts / 1000, dur / 1000, queued_ts / 10000 FROM gpu_job")) == sorted(
        job[:3] for job in jobs)
    assert {engine["name"]: engine["busy_ns"] for engine in report(path)["gpus"][0]["engines"]} == {
        f"stream {n}": 1000 * len({us for ts, dur, _, stream in jobs if stream == n for us in range(ts, ts + dur)})
        for n in range(3)}


def test_the_launch_is_the_runtime_call_around_the_drivers(save):
    events = [call(11, 1, "cuLaunchKernel", 1, "cuda_driver"), call(10, 1, dur=4), kernel(20, 5, 1)]
    for ordered in (events, events[::-1]):
        assert query(save(profile(*ordered)), "SELECT queued_ts FROM gpu_job") == [(10_000,)]


def test_a_job_without_a_launch_belongs_to_the_only_process(save):
    owner = "SELECT queued_ts, pid FROM gpu_job LEFT JOIN process USING (upid)"
    assert query(save(profile(kernel(20, 5, 1), step(0, 50))), owner) == [(None, PID)]
    merged = profile(kernel(20, 5, 1), call(10, 1), call(12, 1, pid=600, tid=600))
    assert query(save(merged), owner) == [(None, None)]


def test_older_rocm_builds_give_queues_as_threads_and_launches_as_flows(save):
    def linked(slice_event, phase, number):
        where = {key: slice_event[key] for key in ("pid", "tid", "ts")}
        return [slice_event, {"ph": phase, "cat": "ac2g", "name": "ac2g", "id": number, "bp": "e", **where}]

    events = [*linked(event("cuda_runtime", "hipLaunchKernel", 10, 2, stream="0x0"), "s", 1),
              *linked(event("cuda_runtime", "hipMemcpyAsync", 13, 2), "s", 2),
              *linked(event("gpu_memcpy", "CopyHostToDevice", 22, 4, 2, 2), "f", 2),
              event("kernel", "unlinked", 30, 1, 2, 0),
              *linked(event("kernel", "gemm", 20, 5, 2, 0, stream="0x0"), "f", 1)]
    path = save(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    assert query(path, """SELECT j.name, ts / 1000, dur / 1000, queued_ts / 1000, e.name, j.driver
                          FROM gpu_job j JOIN gpu_engine e ON e.id = engine_id ORDER BY ts""") == [
        ("gemm", 20, 5, 10, "stream 0", "hip"), ("CopyHostToDevice", 22, 4, 13, "stream 2", "hip"),
        ("unlinked", 30, 1, None, "stream 0", "hip")]


@pytest.mark.parametrize("category", ["xpu_runtime", "xpu_driver", None])
def test_intel_xpu_jobs_run_on_their_sycl_queue(save, category):
    events = [event("kernel", "gemm", 20, 5, 1, 64, device=1, correlation=4, **{"sycl queue": 64}),
              event("gpu_memcpy", "Memcpy D2M", 31, 1, 1, 64, device=1, correlation=5, **{"sycl queue": 64})]
    if category:
        events += [call(10, 4, "urEnqueueKernelLaunch", category=category),
                   call(30, 5, "urEnqueueUSMMemcpy", category=category)]
    devices = [{"id": 0, "name": "Intel(R) UHD"}, {"id": 1, "name": "Intel(R) Arc"}]
    path = save(json.dumps({"schemaVersion": 1, "deviceProperties": devices, "traceEvents": events}))
    assert query(path, """SELECT ts / 1000, queued_ts / 1000, e.name, j.driver FROM gpu_job j
                          JOIN gpu_engine e ON e.id = engine_id ORDER BY ts""") == [
        (20, category and 10, "stream 64", "xpu"), (31, category and 30, "stream 64", "xpu")]
    assert query(path, "SELECT gpu, name FROM gpu") == [(1, "Intel(R) Arc")]
    assert query(path, "SELECT count(*) FROM gpu_wait") == [(0,)]


def test_another_programs_kernel_category_makes_no_job(save):
    assert query(save(profile(event("kernel", "syscall", 5, 5))), "SELECT count(*) FROM gpu_job") == [(0,)]


@pytest.mark.parametrize("launch, devices, device, expected", [
    ("cudaLaunchKernel", ["T4", "L4", "A10"], 1, (1, "L4", "cuda")),
    ("hipLaunchKernel", ["MI300X", "MI300X"], 9, (9, "MI300X", "hip")),
    ("hipLaunchKernel", ["MI210", "MI300X"], 1, (1, None, "hip")),
])
def test_only_the_gpus_in_use_are_listed(save, launch, devices, device, expected):
    path = save(profile(call(1, 1, launch), kernel(20, 5, 1, device=device), devices=devices))
    assert query(path, "SELECT gpu, name, driver FROM gpu") == [expected]


@pytest.mark.parametrize("steps, window", [([], (100, 350)), ([step(50, 100), step(150, 100)], (50, 350)),
                                           ([step(120, 400)], (100, 520))])
def test_the_window_is_the_steps_widened_to_the_jobs(save, steps, window):
    result = report(save(profile(kernel(100, 10, 1), kernel(300, 50, 2), *steps)))
    assert (result["start"], result["end"]) == (window[0] * 1000, window[1] * 1000)
    assert result["gpus"][0]["busy_ns"] == 60_000 and result["problems"] == []


def test_a_range_outside_the_steps_says_where_they_are(save):
    path = save(profile(kernel(100, 10, 1)))
    assert "from @0.0001s to @0.00011s" in run("report", path, "--to", "50us", status=2).stderr


TWO_STREAMS = [call(1, 1), call(4, 2), kernel(10, 30, 1, "first", 7), kernel(10, 50, 2, "second", 8)]
WAITS = "SELECT name, w.ts / 1000, w.dur / 1000 FROM gpu_wait w JOIN gpu_job j ON j.id = job_id"


@pytest.mark.parametrize("events, waits", [
    ([call(20, 3, "cudaDeviceSynchronize", 45)], [("second", 20, 45)]),
    ([call(20, 3, "cudaStreamSynchronize", 22)], [("first", 20, 22)]),
    ([call(20, 3, "cudaStreamSynchronize", 45),
      event("cuda_sync", "Stream Sync", 20, 45, 0, 8, correlation=3, stream=8, device=0)],
     [("second", 20, 45)]),
    ([call(70, 3, "cudaDeviceSynchronize"), call(71, 4, tid=501), kernel(71, 1, 4)], []),
    ([call(70, 3, "cudaMemcpyAsync", 9), kernel(72, 5, 3, "Memcpy DtoH (Device -> Pageable)")],
     [("Memcpy DtoH (Device -> Pageable)", 70, 9)]),
    ([call(70, 3, "cudaMemcpyAsync", 9), kernel(72, 5, 3, "Memcpy DtoD (Device -> Device)")], []),
], ids=["device", "one-stream-ends", "named-stream", "launched-later", "blocking-copy", "async-copy"])
def test_a_blocking_call_waits_for_the_last_earlier_job_to_end(save, events, waits):
    assert query(save(profile(*TWO_STREAMS, *events)), WAITS) == waits


def test_one_unclear_wait_leaves_the_wait_time_unknown(save):
    path = save(profile(*TWO_STREAMS, call(20, 3, "cudaDeviceSynchronize", 45),
                        call(20, 4, "cudaStreamSynchronize", 45, tid=501)))
    assert [engine["wait_ns"] for engine in report(path)["gpus"][0]["engines"]] == [None, None]
    assert problems(path)["gpu_wait_unclear"] == 1


def test_the_report_ranks_kernels_by_time(save):
    add = "void at::native::(anonymous namespace)::add<c10::Half>(int)"
    path = save(profile(step(0, 1000), kernel(0, 100, 1), kernel(100, 200, 2, add), kernel(300, 400, 3, add),
                        *(kernel(700 + n, 1, 4, f"{n}" + "x" * 3000) for n in range(50))))
    assert report(path)["gpus"][0]["kernels"][:2] == [
        {"name": add, "count": 2, "total_ns": 600_000, "mean_ns": 300_000},
        {"name": "gemm", "count": 1, "total_ns": 100_000, "mean_ns": 100_000}]
    text = run("report", path).stdout
    assert "add<Half>(int) 60.0% 600 µs 2 300 µs" in words(text)
    assert_fits_a_screen(text)


@pytest.mark.parametrize("name, shown", [
    ("std::enable_if<((8)>(0)), void>::type vllm::norm<c10::Half, 8>(int*)", "norm<Half, 8>(int*)"),
    ("void (anonymous namespace)::fill(int)", "fill(int)"),
    ("Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"),
])
def test_a_kernels_name_loses_its_return_type_and_namespaces(save, name, shown):
    assert f"{shown} 100% 5.00 µs 1 5.00 µs" in words(run("report", save(profile(kernel(0, 5, 1, name)))).stdout)


def test_the_text_names_the_stream_that_was_waited_for(save):
    text = run("report", save(profile(*TWO_STREAMS, call(20, 3, "cudaStreamSynchronize", 22)))).stdout
    assert "backlog stream 7: waited on 44.0% of the time" in words(text)


def test_a_profile_without_gpu_work_says_how_to_record_it(save):
    text = run("report", save(profile(step(0, 1000)))).stdout
    assert "ProfilerActivity.CUDA" in text and "trace-cmd" not in text


STREAMS = """SELECT e.name, group_concat(j.ts / 1000, ' ') FROM gpu_engine e LEFT JOIN gpu_job j ON e.id = engine_id
             GROUP BY e.id ORDER BY min(j.ts)"""


@pytest.mark.parametrize("with_calls", [(True, True), (True, False), (False, True), (False, False)])
def test_the_parts_of_one_profile_share_their_streams(save, with_calls):
    parts = [[kernel(20, 5, 1), kernel(30, 5, 2, stream=8)],
             [kernel(40, 5, 3, stream=9), kernel(50, 5, 4, stream=8), kernel(60, 5, 5)]]
    files = [save(profile(*part, *[call(10 + n, 10 + n)] * with_calls[n])) for n, part in enumerate(parts)]
    assert query(files[0], STREAMS, files[1]) == [("stream 7", "20 60"), ("stream 8", "30 50"), ("stream 9", "40")]


def test_two_processes_have_streams_of_their_own(save):
    files = [save(profile(kernel(ts, 5, 1), call(10, 1, pid=pid, tid=pid)))
             for ts, pid in ((20, 500), (30, 600), (40, 500))]
    assert query(files[0], STREAMS, *files[1:]) == [("stream 7", "20 40"), ("stream 7", "30")]


@pytest.mark.parametrize("spell", [float, str])
def test_ids_that_a_script_rewrote_as_reals_or_text_still_tie_a_job_to_its_launch(save, spell):
    path = save(profile(kernel(20, 5, spell(31), stream=spell(9), device=spell(0)), call(10, spell(31))))
    assert query(path, "SELECT queued_ts, e.name FROM gpu_job JOIN gpu_engine e ON e.id = engine_id") == [
        (10_000, "stream 9")]
