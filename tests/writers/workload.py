"""One made-up second of a busy machine, repeated to any length. The kernel formats hold the same events."""

import functools
import json
import random
import re

from writers import dat, ftrace, gpu_data, proto, track_event

CPUS, START, SECOND = 4, 1000, 10**9
THREADS = [("swapper", 0)] + [(f"{name}-{n}", 1000 + 10 * n + i) for n in range(20)
                              for i, name in enumerate(("RenderThread", "binder:worker", "kworker/u8"))]
RUN_FIELDS = ["__data_loc char[] name", "u32 job_count", "int hw_job_count", "__data_loc char[] dev",
              "u64 fence_context", "u64 fence_seqno", "u64 client_id"]
RUN_TEXT = "dev=%s, fence=%llu:%llu, ring=%s, job count:%u, hw job count:%d, client_id:%llu"
DEVICE = "0000:03:00.0"


@functools.cache
def one_second():
    """Events as (microseconds, cpu, thread, kind, detail)."""
    rng, running, job, events = random.Random(1), [THREADS[0]] * CPUS, 0, []
    for step in range(20_000):
        us, cpu = START * 10**6 + step * 50 + rng.randrange(40), rng.randrange(CPUS)
        thread, other = running[cpu], rng.choice([each for each in THREADS if each not in running or not each[1]])
        if step >= 20_000 - CPUS:  # all idle again, so that the next second fits
            cpu = step % CPUS
            events.append((us, cpu, running[cpu], "switch", THREADS[0]))
        elif step % 40 in (0, 2, 20):
            job += step % 40 == 0
            events.append((us, cpu, thread, {0: "queue", 2: "run", 20: "done"}[step % 40], job))
        elif step % 10 == 5:
            events.append((us, cpu, thread, "print", f"B|1000|draw pass {rng.randrange(30)}"))
            events.append((us + 5, cpu, thread, "print", "E|1000"))
        elif step % 3 == 0:
            events.append((us, cpu, thread, "waking", other))
        else:
            events.append((us, cpu, thread, "switch", other))
            running[cpu] = other
    return events


def as_text(seconds, first=0):
    lines = []
    for us, cpu, thread, kind, detail in one_second():
        if kind == "switch":
            lines.append(ftrace.switch(us, thread, detail, cpu=cpu))
            continue
        name, text = f"drm_sched_job_{kind}", f"fence=2:{detail} signaled"
        if kind == "print":
            name, text = "tracing_mark_write", detail
        elif kind == "waking":
            name, text = "sched_waking", f"comm={detail[0]} pid={detail[1]} prio=120 target_cpu=000"
        elif kind != "done":
            text = RUN_TEXT.replace("ll", "") % (DEVICE, 2, detail, "gfx_0.0.0", 0, 1, 1)
        lines.append(ftrace.line(us, name, text, *thread, cpu=cpu))
    parts = re.split(rf" {START}(?=\.\d{{6}}:)", "".join(lines))
    yield ftrace.trace().encode()
    for second in range(START + first, START + first + seconds):
        yield f" {second}".join(parts).encode()


def as_dat(seconds, first=0, events=None, **options):
    trace = dat.Dat(**options)
    trace.comms = {tid: comm for comm, tid in THREADS[1:]}
    trace.declare("sched", "sched_waking", ["char comm[16]", "pid_t pid", "int prio", "int target_cpu"],
                  '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu')
    for kind in ("queue", "run"):
        trace.declare("gpu_scheduler", f"drm_sched_job_{kind}", RUN_FIELDS,
                      f'"{RUN_TEXT}", __get_str(dev), REC->fence_context, REC->fence_seqno, __get_str(name), '
                      "REC->job_count, REC->hw_job_count, REC->client_id")
    trace.declare("gpu_scheduler", "drm_sched_job_done", RUN_FIELDS[4:6],
                  '"fence=%llu:%llu signaled", REC->fence_context, REC->fence_seqno')
    for us, cpu, (comm, tid), kind, detail in events or one_second():
        buffer, ts = trace.cpu(cpu), us * 1000 + first * SECOND
        if kind == "switch":
            buffer.switch(ts, comm, tid, *detail)
        elif kind == "print":
            buffer.print(ts, tid, detail)
        elif kind == "waking":
            buffer.event(ts, tid, "sched_waking", *detail, 120, 0)
        else:
            values = (2, detail) if kind == "done" else ("gfx_0.0.0", 0, 1, DEVICE, 2, detail, 1)
            buffer.event(ts, tid, f"drm_sched_job_{kind}", *values)
    trace.repeat(seconds, SECOND)
    yield trace.to_bytes()


def proto_event(ts, thread, kind, detail):
    if kind == "switch":
        return proto.switch(ts, thread, detail)
    if kind == "print":
        return proto.marker(ts, detail, thread[1])
    if kind == "waking":
        return proto.event(ts, 20, {1: detail[0], 2: detail[1], 3: 120, 5: 0}, thread[1])
    if kind == "done":
        return proto.event(ts, 592, {1: 2, 2: detail}, thread[1])
    fields = {1: "gfx_0.0.0", 2: 0, 3: 1, 4: DEVICE, 5: 2, 6: detail, 7: 1}
    return proto.event(ts, {"queue": 593, "run": 594}[kind], fields, thread[1])


def as_proto(seconds, first=0, events=None):
    """Each event is encoded once; only its time, which is its first field, is written anew."""
    bundles = {}
    for us, cpu, *rest in events or one_second():
        encoded = proto_event(0, *rest)[2:]
        bundles.setdefault((us // 100_000, cpu), []).append((us * 1000, encoded))
    for second in range(first, first + seconds):
        for (_, cpu), timed in sorted(bundles.items()):
            records = (b"\x08" + proto.varint(ts + second * SECOND) + rest for ts, rest in timed)
            yield proto.packet({1: proto.field(1, cpu) + b"".join(b"\x12%c%s" % (len(one), one) for one in records)})


def as_kineto(seconds, first=0, rank=None):
    """Another workload, with as many events: a PyTorch job's operators, their launches and their kernels."""
    def whole(category, name, pid, tid, offset, dur, **args):
        text = json.dumps({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": "T", "dur": dur,
                           "args": {**args, "correlation": "C"}}, indent=1)
        return offset, text.replace('"T"', "%d.125").replace('"C"', "%d") + ",\n"

    templates = [whole("cpu_op", "aten::addmm", 500, 500, 0, 40.5, **{"Input Dims": [[4096, 1024], [1024]]}),
                 whole("cuda_runtime", "cudaLaunchKernel", 500, 500, 10, 8.25, cbid=211),
                 whole("kernel", "gemm_128x64_nn", 0, 7, 30, 90.75, device=0, stream=7, grid=[32, 16, 1])]
    yield b'{%s"traceEvents": [\n' % (b"" if rank is None else b'"distributedInfo": {"rank": %d}, ' % rank)
    for second in range(first, first + seconds):
        launches = range(second * 7000, (second + 1) * 7000)
        yield "".join(text % (n * 140 + offset, n + 1) for n in launches for offset, text in templates).encode()
    yield b'{"ph": "M", "name": "process_name", "pid": 500, "args": {"name": "python"}}]}'


def as_gpu_data(seconds):
    """And another: a program's track events, and its driver's render stages and counters, every millisecond."""
    rng = random.Random(2)
    timed = []
    for ms in range(1000):
        now = ms * 10**6
        timed.append((now, gpu_data.samples(None, {n: rng.randrange(10**5) for n in range(16)}, sequence=3)))
        timed += [(now + n * 200_000, gpu_data.stage(None, 150_000, 1, 2 + n % 2, submission=ms, sequence=2))
                  for n in range(5)]
        timed += [(now + n * 50_000, track_event.event(None, kind, 9, 1 if kind == track_event.BEGIN else None))
                  for n, kind in enumerate(([track_event.BEGIN] * 2 + [track_event.END] * 2) * 4)]
    yield track_event.thread(9, 700, 701, "render", beside=track_event.CLEARED | track_event.interned(2, {1: "draw"}))
    yield gpu_data.interned({1: "queue", 2: "binning", 3: "shading"}, {1: 700}, sequence=2)
    yield gpu_data.counter_descriptor({n: f"counter {n}" for n in range(16)}, sequence=3)
    bodies = [(ts, packet[2 + (packet[1] > 127):]) for ts, packet in timed]
    for second in range(START, START + seconds):
        yield b"".join(proto.field(1, b"\x40" + proto.varint(ts + second * SECOND) + body) for ts, body in bodies)


KERNEL_FORMS = {"text": as_text, "dat": as_dat, "proto": as_proto}
FORMS = KERNEL_FORMS | {"json": as_kineto, "gpu": as_gpu_data}
