"""Traces that hold very many of one kind of thing, for scale.py, each with the formats to write it in."""

import importlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

PROTO, TRACK, CHROME, GPU_DATA, KERNEL, FTRACE, GPU, I915, KGSL = (
    importlib.import_module(f"writers.{name}")
    for name in ("proto", "track_event", "chrome", "gpu_data", "gpu_events", "ftrace", "gpu", "i915", "kgsl"))

Events = Iterable[Any]
Writer = Callable[[Events], Any]  # which gives bytes


@dataclass
class Crowd:
    name: str
    counted: str  # rows of which there are at least as many as things, or the trace was not read as it was meant
    forms: dict[str, Writer]
    events: Callable[[int], Events]


CROWDS: list[Crowd] = []


def crowd(forms: dict[str, Writer], counted: str) -> Callable[[Callable[[int], Events]], None]:
    return lambda events: CROWDS.append(Crowd(events.__name__, counted, forms, events))


def in_bundles(events: Events) -> bytes:
    rest = iter(events)
    return b"".join(map(KERNEL.as_proto, iter(lambda: list(itertools.islice(rest, 500)), [])))


KERNEL_FORMS: dict[str, Writer] = {"text": lambda events: KERNEL.as_text(events).encode(), "dat": KERNEL.as_dat,
                                   "proto": in_bundles}
LINES: dict[str, Writer] = {"text": lambda lines: FTRACE.trace(*lines).encode()}
I915_FORMS: dict[str, Writer] = {"text": lambda groups: I915.as_text(*groups).encode()}
KGSL_FORMS: dict[str, Writer] = {"text": lambda groups: KGSL.as_text(itertools.chain(*groups)).encode()}
PACKETS: dict[str, Writer] = {"proto": b"".join}
JSON: dict[str, Writer] = {"json": lambda events: json.dumps({"traceEvents": list(events)}).encode()}

SWITCH = KERNEL.Kind("sched", "sched_switch", 4,
                     {"char prev_comm[16]": 1, "pid_t prev_pid": 2, "int prev_prio": 3, "long prev_state": 4,
                      "char next_comm[16]": 5, "pid_t next_pid": 6, "int next_prio": 7},
                     "prev_comm={0} prev_pid={1} prev_prio={2} prev_state=S ==> "
                     "next_comm={4} next_pid={5} next_prio={6}")
NEW_TASK = KERNEL.Kind("task", "task_newtask", 235,
                       {"pid_t pid": 1, "char comm[16]": 2, "unsigned long clone_flags": 3, "short oom_score_adj": 4},
                       "pid={} comm={} clone_flags={:x} oom_score_adj={}")
PRINT = KERNEL.Kind("ftrace", "print", 3, {"unsigned long ip": 1, "char buf[]": 2}, "tracing_mark_write: {1}")
JOB = {step: KERNEL.Kind("gpu_scheduler", f"drm_sched_job_{step}", 0,
                         {"__data_loc char[] name": 0, "u64 fence_context": 0, "u64 fence_seqno": 0},
                         "dev=0000:03:00.0, fence={1}:{2}, ring={0}, job count:0, hw job count:1, client_id:1")
       for step in ("queue", "run")}
JOB_DONE = KERNEL.Kind("gpu_scheduler", "drm_sched_job_done", 0, {"u64 fence_context": 0, "u64 fence_seqno": 0},
                       "fence={}:{} signaled")
FIRST_ID = 1000


def numbered(count: int, first_us: int = 0) -> Iterator[tuple[int, int]]:
    """An id that may be a tid, and a time in microseconds, for each thing."""
    return ((FIRST_ID + at, first_us + 10 * (at + 1)) for at in range(count))


def mark(us: int, text: str, tid: int = 100) -> Any:
    return PRINT(us, 0, text + "\n", tid=tid)


def switch(us: int, before: int, after: int) -> Any:
    return SWITCH(us, f"t{before}", before, 120, 1, f"t{after}", after, 120, tid=before)


def job(us: int, ring: str, context: int, seqno: int, tid: int = 100) -> Events:
    return (JOB["queue"](us, ring, context, seqno, tid=tid), JOB["run"](us + 1, ring, context, seqno, tid=77),
            JOB_DONE(us + 5, context, seqno, tid=0))


@crowd(KERNEL_FORMS, "thread")
def threads(count: int) -> Events:
    return (switch(us, tid - 1, tid) for tid, us in numbered(count))


@crowd(KERNEL_FORMS, "thread")
def reuses_of_a_tid(count: int) -> Events:
    for _, us in numbered(count):
        yield from (NEW_TASK(us, 200, "child", 0, 0), switch(us + 1, 100, 200), switch(us + 5, 200, 100))


@crowd(KERNEL_FORMS, "frame")
def processes_with_frames(count: int) -> Events:
    for pid, us in numbered(count):
        yield from (mark(us, f"B|{pid}|Choreographer#doFrame 1", pid), mark(us + 5, f"E|{pid}", pid))


@crowd(KERNEL_FORMS, "slice WHERE dur = -1")
def open_slices(count: int) -> Events:
    return (mark(us, f"B|100|slice {number}") for number, us in numbered(count))


@crowd(KERNEL_FORMS, "slice")
def async_ids(count: int) -> Events:
    yield from (mark(us, f"S|100|request|{cookie}") for cookie, us in numbered(count))
    yield from (mark(us, f"F|100|request|{cookie}") for cookie, us in numbered(count, 10 * count))


@crowd(KERNEL_FORMS, "counter_track")
def counters(count: int) -> Events:
    return (mark(us, f"C|100|counter {number}|1") for number, us in numbered(count))


@crowd(KERNEL_FORMS, "gpu_job WHERE dur IS NULL")
def queued_jobs(count: int) -> Events:
    return (JOB["queue"](us, "gfx", 11, seqno) for seqno, us in numbered(count))


@crowd(KERNEL_FORMS, "gpu_job")
def unfinished_jobs(count: int) -> Events:
    for context, us in numbered(count):
        yield from itertools.islice(job(us, "gfx", 2 * context, 1), 2)


@crowd(KERNEL_FORMS, "gpu_job WHERE dur > 0")
def backlog_of_jobs(count: int) -> Events:
    yield from (JOB["queue"](us, "gfx", 2 * tid, 1, tid=tid) for tid, us in numbered(count))
    for tid, us in numbered(count, 10 * count):
        yield from itertools.islice(job(us, "gfx", 2 * tid, 1), 1, None)


@crowd(KERNEL_FORMS, "gpu_engine")
def engines(count: int) -> Events:
    for number, us in numbered(count):
        yield from job(us, f"ring{number}", 2 * number, 1)


@crowd(KERNEL_FORMS, "ftrace_event")
def open_fences(count: int) -> Events:
    for context, us in numbered(count):
        for step, moment in enumerate(("init", "emit", "wait_start")):
            yield KERNEL.FENCE[moment](us + step, "virtio_gpu", "controlq", context, 1, tid=context)


@crowd(LINES, "lost_span")
def losses_among_open_things(count: int) -> Events:
    for tid, us in numbered(count):
        work = GPU.NewJob(1, 2 * tid, f"ring{tid}", tid)
        yield (FTRACE.switch(us, ("app", tid - 1), ("app", tid), "R") + FTRACE.marker(us + 1, f"B|{tid}|work", tid=tid)
               + work.queue(us + 2) + work.run(us + 3) + GPU.fence(us + 4, "wait_start", 2 * tid, 1, tid=tid)
               + GPU.lost())
    yield GPU.filler(10 * count + 10)


@crowd(LINES, "gpu")
def gpus(count: int) -> Events:
    for number, us in numbered(count):
        yield GPU.NewJob(1, 2 * number, device=f"{number:x}.gpu").whole(us, us + 1, us + 5)


@crowd(LINES, "gpu_job")
def chain_of_dependencies(count: int) -> Events:
    jobs = [GPU.NewJob(1, 2 * number, f"ring{number % 2}") for number, _ in numbered(count)]
    for at, (_, us) in enumerate(numbered(count)):
        yield jobs[at].queue(us) + "".join(jobs[at].needs(us + 1, jobs[other]) for other in (0, at - 1) if at)
    yield from (work.run(us) + work.end(us + 5) for work, (_, us) in zip(jobs, numbered(count, 10 * count)))


@crowd(LINES, "thread")
def waiters_for_one_fence(count: int) -> Events:
    work = GPU.NewJob(1)
    yield work.queue(1) + work.run(2)
    yield from (GPU.fence(us, "wait_start", 11, 1, tid=tid) for tid, us in numbered(count))
    yield work.end(10 * count + 5)
    yield from (GPU.fence(us, "wait_end", 11, 1, tid=tid) for tid, us in numbered(count, 10 * count))


@crowd(LINES, "frame")
def presenting_threads(count: int) -> Events:
    for turn in range(2):
        for tid, us in numbered(count, 10 * count * turn):
            yield (FTRACE.switch(us, ("app", tid - 1), ("app", tid), tgid=100)
                   + GPU.NewJob(turn + 1, 2 * tid, tid=tid).whole(us + 1, us + 2, us + 3)
                   + FTRACE.marker(us + 4, "eglSwapBuffers", tid=tid, tgid=100)
                   + FTRACE.line(us + 5, "drm_vblank_event", f"crtc=0, seq={us // 10}"))


@crowd(LINES, "thread")
def threads_that_exit(count: int) -> Events:
    yield from (FTRACE.marker(us, "B|100|work", tid=tid, tgid=100) for tid, us in numbered(count))
    for tid, us in numbered(count, 10 * count):
        yield "".join(FTRACE.line(us, f"sched_process_{step}", f"comm=app pid={tid} prio=120", tid=tid, tgid=100)
                      for step in ("exit", "free"))


@crowd(LINES, "thread")
def binder_calls(count: int) -> Events:
    for tid, us in numbered(count):
        yield FTRACE.line(us, "binder_transaction", f"transaction={tid} dest_node=1 dest_proc=100 dest_thread=0 "
                          "reply=0 flags=0x10 code=0x1", tid=tid)
    for number, us in numbered(count, 10 * count):
        yield FTRACE.line(us, "binder_transaction_received", f"transaction={number}")


@crowd(I915_FORMS, "gpu_job")
def unfinished_i915_requests(count: int) -> Events:
    for context, us in numbered(count):
        request = I915.Request(context, 1)
        yield request.add(us, us + 1) + request.enter(us + 2)


@crowd(KGSL_FORMS, "gpu_job")
def unfinished_kgsl_batches(count: int) -> Events:
    for context, us in numbered(count):
        batch = KGSL.Batch(context, 1)
        yield batch.queue(us) + batch.submit(us + 2)


@crowd(PACKETS, "thread_track")
def thread_tracks(count: int) -> Events:
    for tid, us in numbered(count):
        yield TRACK.thread(tid, tid, tid, f"t{tid}") + TRACK.event(us * 1000, TRACK.INSTANT, tid, "work")


@crowd(PACKETS, "track")
def child_tracks(count: int) -> Events:
    yield TRACK.process(1, 100, "app")
    for uuid, us in numbered(count):
        yield TRACK.track(uuid, f"track {uuid}", 1) + TRACK.event(us * 1000, TRACK.BEGIN, uuid, f"work {uuid}")


@crowd(PACKETS, "slice")
def namesake_tracks(count: int) -> Events:
    yield TRACK.process(1, 100, "app")
    for uuid, us in numbered(count):
        yield TRACK.track(uuid, "request", 1) + TRACK.event(us * 1000, TRACK.BEGIN, uuid, "work")
    yield from (TRACK.event(us * 1000, TRACK.END, uuid) for uuid, us in numbered(count, 10 * count))


@crowd(PACKETS, "slice")
def sequences(count: int) -> Events:
    yield TRACK.thread(1, 100, 100, "app")
    for number, us in numbered(count):
        names = TRACK.CLEARED | TRACK.interned(2, {1: f"work {number}"})
        yield TRACK.event(us * 1000, TRACK.INSTANT, 1, 1, beside=names, sequence=number)


@crowd(PACKETS, "flow")
def track_flows(count: int) -> Events:
    yield TRACK.thread(1, 100, 100, "app")
    for flow, us in itertools.chain(numbered(count), numbered(count, 10 * count)):
        yield TRACK.event(us * 1000, TRACK.INSTANT, 1, "work", raw=TRACK.fixed64(47, flow))


@crowd(PACKETS, "gpu_job")
def stage_contexts(count: int) -> Events:
    yield GPU_DATA.interned({1: "queue", 2: "render"})
    yield from (GPU_DATA.stage(us * 1000, 10_000 * count, 1, 2, context, context) for context, us in numbered(count))


@crowd(PACKETS, "gpu_engine")
def stage_queues(count: int) -> Events:
    yield GPU_DATA.interned({2: "render"})
    for queue, us in numbered(count):
        yield PROTO.packet({12: {24: {1: queue, 2: f"queue {queue}"}}})
        yield GPU_DATA.stage(us * 1000, 5000, queue, 2, 1, queue)


@crowd(PACKETS, "gpu_counter_track")
def gpu_counters(count: int) -> Events:
    for number, us in numbered(count):
        yield GPU_DATA.counter_descriptor({number: f"counter {number}"}) + GPU_DATA.samples(us * 1000, {number: 1})


@crowd(JSON, "process")
def json_processes(count: int) -> Events:
    return (CHROME.whole(f"work {pid}", us, 5, pid=pid, tid=pid) for pid, us in numbered(count))


@crowd(JSON, "slice WHERE dur = -1")
def json_open_slices(count: int) -> Events:
    yield from (CHROME.event("B", f"work {number}", us) for number, us in numbered(count))
    yield from (CHROME.event("e", f"other {number}", us, cat="c", id=1) for number, us in numbered(count, 10 * count))


@crowd(JSON, "slice")
def json_overlapping_slices(count: int) -> Events:
    return (CHROME.whole("work", us, 10 * count) for _, us in numbered(count))


@crowd(JSON, "slice")
def json_async_ids(count: int) -> Events:
    yield from (CHROME.event("b", "request", us, cat="c", id=number) for number, us in numbered(count))
    yield from (CHROME.event("e", "request", us, cat="c", id=number) for number, us in numbered(count, 10 * count))


@crowd(JSON, "slice")
def json_names_of_one_async_id(count: int) -> Events:
    yield from (CHROME.event("b", f"step {number}", us, cat="c", id=1) for number, us in numbered(count))
    yield from (CHROME.event("e", f"step {number}", us, cat="c", id=1) for number, us in numbered(count, 10 * count))


@crowd(JSON, "counter_track")
def json_counters(count: int) -> Events:
    return (CHROME.event("C", "memory", us, args={f"pool {number}": 1}) for number, us in numbered(count))


@crowd(JSON, "flow")
def json_flows(count: int) -> Events:
    for phase, first_us in ("s", 0), ("f", 10 * count):
        for flow, us in numbered(count, first_us):
            yield from (CHROME.whole("work", us, 5), CHROME.event(phase, "flow", us + 1, cat="c", id=flow, bp="e"))


def launch(us: int, number: int, stream: int, kernel_us: int) -> Events:
    return (CHROME.whole("cudaLaunchKernel", us, 2, cat="cuda_runtime", args={"correlation": number}),
            CHROME.whole(f"kernel {number}", kernel_us, 4, cat="kernel", pid=0, tid=stream,
                         args={"device": 0, "stream": stream, "correlation": number}))


@crowd(JSON, "gpu_engine")
def streams(count: int) -> Events:
    for number, us in numbered(count):
        yield from launch(us, number, number, us + 3)


@crowd(JSON, "frame")
def steps_with_a_backlog(count: int) -> Events:
    for number, us in numbered(count):
        yield CHROME.whole(f"ProfilerStep#{number}", us - 1, 9, cat="user_annotation")
        yield from launch(us, number, 7, us + 10 * count)


@crowd(JSON, "gpu_engine")
def streams_and_synchronisations(count: int) -> Events:
    for number, us in numbered(count):
        yield from launch(us, 2 * number, number, us + 3)
        link = {"correlation": 2 * number + 1}
        yield CHROME.whole("cudaDeviceSynchronize", us + 3, 5, cat="cuda_runtime", args=link)
        yield CHROME.whole("Context Sync", us + 3, 5, cat="cuda_sync", pid=0, tid=-1,
                           args={"cuda_sync_kind": "Context Sync", "device": 0, "stream": -1, **link})


@crowd(JSON, "gpu_job")
def launching_threads(count: int) -> Events:
    for number, us in numbered(count):
        call, kernel = launch(us, number, 7, us + 3)
        yield from (call | {"tid": number}, kernel | {"name": "ncclKernel_AllReduce"})


def on_device(kernel: dict[str, Any], number: int) -> dict[str, Any]:
    return kernel | {"pid": number, "args": kernel["args"] | {"device": number}}


@crowd(JSON, "gpu")
def devices(count: int) -> Events:
    for number, us in numbered(count):
        call, kernel = launch(us, number, 7, us + 3)
        yield from (call, on_device(kernel, number))


@crowd(JSON, "gpu")
def devices_with_a_backlog(count: int) -> Events:
    yield from launch(0, 0, 7, 3)
    for number, us in numbered(count):
        call, kernel = launch(us, number, 7, us + 10 * count)
        yield from (call, on_device(kernel, number))
        yield CHROME.whole("cudaEventSynchronize", us + 3, 5, cat="cuda_runtime")
