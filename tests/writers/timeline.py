"""The page's test traces, which tests/ui/traces.js describes. `python -m writers.timeline FOLDER` saves them."""

import sys
from pathlib import Path

from writers import kgsl
from writers.ftrace import line, marker, switch, trace
from writers.gpu import INTERRUPT, NewJob, fence, filler, lost
from writers.gpu_data import counter_descriptor, interned, samples, stage
from writers.proto import bundle, generic, packet, process_tree
from writers.proto import marker as proto_marker
from writers.proto import switch as proto_switch

ORIGIN_MS = 1_000_000
GAME, COMPOSITOR, IDLE = ("game", 100), ("compositor", 200), ("swapper", 0)
HOSTILE = ['<img/src="x"/onerror="document.title=1">', "</script><script>document.title=2</script><!--",
           "bell\x07 esc\x1b[31m \u202eright\u2028 & \"quoted\" 'too' \\"]


def us(ms):
    return round((ORIGIN_MS + ms) * 1000)


def ns(ms):
    return us(ms) * 1000


def by(task, cpu):
    return {"comm": task[0], "tid": task[1], "tgid": task[1], "cpu": cpu}


def at(ms, write, *arguments, **columns):
    return ms, write(us(ms), *arguments, **columns)


def in_order(events):
    return trace(*(text for _, text in sorted(events, key=lambda event: event[0])))


def on_cpu(task, cpu, start, end, *inside):
    return [at(start - 0.5, line, "sched_waking", f"comm={task[0]} pid={task[1]} prio=120 target_cpu={cpu:03}",
               **INTERRUPT, cpu=cpu),
            at(start, switch, IDLE, task, "R", cpu=cpu), *inside, at(end, switch, task, IDLE, cpu=cpu, tgid=task[1])]


def work(task, cpu, name, start, end):
    return [at(start, marker, f"B|{task[1]}|{name}", **by(task, cpu)), at(end, marker, f"E|{task[1]}", **by(task, cpu))]


def frame(number, compose_ring):
    t = 20 * number
    render, compose = NewJob(number + 1, 11, tid=100), NewJob(number + 1, 21, compose_ring, 200)
    return [
        *on_cpu(GAME, 0, t + 1, t + 5, *work(GAME, 0, "frame", t + 1, t + 5), *work(GAME, 0, "draw", t + 2, t + 4),
                at(t + 3, render.queue, comm="game", tgid=100),
                at(t + 5, fence, "wait_start", 11, number + 1, **by(GAME, 0))),
        at(t + 4, render.run), at(t + 10, render.end),
        *on_cpu(GAME, 0, t + 11, t + 12, at(t + 11, fence, "wait_end", 11, number + 1, **by(GAME, 0))),
        *on_cpu(COMPOSITOR, 1, t + 5, t + 7, *work(COMPOSITOR, 1, "compose", t + 5, t + 7),
                at(t + 6, compose.queue, comm="compositor", tgid=200, cpu=1),
                at(t + 6, line, "drm_sched_job_add_dep", f"{compose.key()} depends on {render.key()}",
                   **by(COMPOSITOR, 1))),
        at(t + 11, compose.run), at(t + 13, compose.end),
        at(t + 16, line, "drm_vblank_event", f"crtc=0, seq={number + 1}", **INTERRUPT),
    ]


def gpu_frequency(ms, mhz):
    return at(ms, line, "gpu_frequency", f"state={mhz * 1000} gpu_id=0", **INTERRUPT)


def cpu_frequency(ms, cpu, mhz):
    return at(ms, line, "cpu_frequency", f"state={mhz * 1000} cpu_id={cpu}", **INTERRUPT, cpu=cpu)


def desktop(compose_ring="gfx"):
    copy = NewJob(1, 31, "sdma0", 100)
    return in_order([
        cpu_frequency(0, 0, 1000), cpu_frequency(0, 1, 1000), cpu_frequency(50, 0, 2000),
        gpu_frequency(0, 400), gpu_frequency(40, 800),
        *(event for number in range(5) for event in frame(number, compose_ring)),
        at(44.5, copy.queue, comm="game", tgid=100), at(54, copy.run), at(56, copy.end),
        at(94, filler, 1), (98, lost(1)), at(98, filler, 1), at(100, filler, 0), at(100, filler, 1)])


def second_frequency():
    return in_order([gpu_frequency(0, 300), gpu_frequency(60, 600), at(100, filler)])


def adreno():
    events = [kgsl.event(us(0), "gpu_frequency", gpu_freq=500_000, gpu_id=0)]
    packets = (process_tree(ns(0), [(100, 1, ["game"])]) + interned({1: "queue", 2: "Binning", 3: "Render"}, {1: 100})
               + counter_descriptor({1: {2: "ALU busy", 7: 37}, 2: {2: "Read", 7: 7}}, sequence=2,
                                    more={6: [{1: 100, 2: "Shaders", 4: [1]}, {1: 101, 2: "Memory", 4: [2]}]}))
    for number in range(5):
        t = 20 * number
        events += kgsl.Batch(1, number + 1).whole(us(t + 4), us(t + 10))
        packets += stage(ns(t + 4), 2_000_000, 1, 2) + stage(ns(t + 6), 4_000_000, 1, 3)
    packets += b"".join(samples(ns(20 * n), {1: 10 * n, 2: 1000 * n}, sequence=2) for n in range(6))
    return packets + kgsl.as_proto([*events, kgsl.event(us(100), "gpu_frequency", gpu_freq=500_000, gpu_id=0)])


def hostile():
    markup, script, _ = HOSTILE
    job = {"fence_context": 11, "fence_seqno": 1}
    names = {"name": script, "dev": "0000:03:00.0", **job}
    events = [proto_switch(ns(0), IDLE, (markup, 100), 0), generic(ns(1), "drm_sched_job_queue", 100, **names),
              generic(ns(2), "drm_sched_job_run", 77, **names), generic(ns(8), "drm_sched_job_done", 0, **job)]
    for number, name in enumerate(HOSTILE, 1):
        events += [proto_marker(ns(20 * number), f"B|100|{name}"), proto_marker(ns(20 * number + 10), "E|100")]
    return (process_tree(ns(0), [(100, 1, [markup])]) + bundle(0, [*events, proto_switch(ns(100), (markup, 100), IDLE)])
            + interned({1: markup, 2: script}, {1: 100}, sequence=2) + stage(ns(3), 4_000_000, 1, 2, sequence=2))


def stutter():
    expected, actual, end = 3, 4, 5
    packets = process_tree(ns(0), [(100, 1, ["game"])])
    for token, (due, start, finish) in enumerate([(0, 0, 10), (20, 22, 50), (60, 60, 70), (84, 84, 94)], 1):
        on_time = finish <= due + 16
        verdict = {6: 1 if on_time else 2, 7: int(on_time), 9: 1 if on_time else 64, 10: 1}
        for kind, times, more in ((expected, (due, due + 16), {}), (actual, (start, finish), verdict)):
            cookie = 10 * token + kind
            packets += packet({76: {kind: {1: cookie, 2: token, 3: 100 + token, 4: 100, 5: "Board", **more}}},
                              ns(times[0]))
            packets += packet({76: {end: {1: cookie}}}, ns(times[1]))
    return packets


def main(folder):
    for name, content in {"desktop.txt": desktop(), "clocks.txt": second_frequency(), "adreno.pftrace": adreno(),
                          "hostile.pftrace": hostile(), "stutter.pftrace": stutter(),
                          "apart.txt": desktop("comp")}.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
