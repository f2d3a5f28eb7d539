"""Writes a simulated ftrace text trace: make_sample.py OUT.

A game, a compositor and a video encoder share a GPU for four seconds, under Linux 6.17's DRM scheduler. The game
stutters once: it stops to compile a shader, and meanwhile the governor lowers the idle GPU's clock.
Times are microseconds.
"""

import heapq
import math
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

HEADER = """\
# tracer: nop
#
# This trace is simulated, not recorded. Fenceline's demo/make_sample.py wrote it.
#
#           TASK-PID       TGID    CPU#  |||||  TIMESTAMP  FUNCTION
"""
START, END = 5_000_000_000, 5_004_000_000
STUTTER = START + 2_400_000
REFRESH = 16_667
GPU_MHZ = (800, 1500, 2100)
CPU_MHZ = (1400, 2800, 4200)
INTERRUPT_CPU = 3


@dataclass(frozen=True)
class Task:
    name: str
    tid: int
    pid: int
    cpu: int


GAME = Task("RenderThread", 4107, 4100, 0)
GAME_MAIN = Task("game", 4100, 4100, 0)
COMPOSITOR = Task("compositor", 1210, 1210, 1)
ENCODER = Task("encoder", 5230, 5230, 2)
SCHEDULER = Task("kworker/u16:2", 88, 88, INTERRUPT_CPU)
IDLE = Task("<idle>", 0, 0, 0)


@dataclass(frozen=True)
class Event:
    ts: int
    cpu: int
    text: str
    in_interrupt: bool = False
    switches_to: Task | None = None


@dataclass(frozen=True)
class Job:
    ring: str
    context: int
    seqno: int
    start: int
    end: int

    @property
    def key(self) -> str:
        return f"fence={self.context}:{self.seqno}"

    @property
    def fence(self) -> str:
        return f"driver=drm_sched timeline={self.ring} context={self.context} seqno={self.seqno}"


@dataclass
class Machine:
    chance: random.Random
    events: list[Event] = field(default_factory=list)
    rings: dict[str, list[Job]] = field(default_factory=dict)
    contexts: dict[int, list[Job]] = field(default_factory=dict)
    scheduler_calls: list[int] = field(default_factory=list)
    gpu_mhz: int = GPU_MHZ[1]

    def about(self, us: float) -> int:
        return round(us * self.chance.lognormvariate(0, 0.08))

    def log(self, ts: int, cpu: int, text: str, in_interrupt: bool = False) -> None:
        self.events.append(Event(ts, cpu, text, in_interrupt))

    def switch(self, ts: int, cpu: int, before: Task, after: Task) -> None:
        names = [f"swapper/{cpu}" if task is IDLE else task.name for task in (before, after)]
        text = (f"sched_switch: prev_comm={names[0]} prev_pid={before.tid} prev_prio=120 "
                f"prev_state={'R' if before is IDLE else 'S'} ==> "
                f"next_comm={names[1]} next_pid={after.tid} next_prio=120")
        self.events.append(Event(ts, cpu, text, switches_to=after))

    def wake(self, ts: int, task: Task, from_cpu: int) -> int:
        """An interrupt wakes the task. Returns when it runs."""
        text = f"sched_waking: comm={task.name} pid={task.tid} prio=120 target_cpu={task.cpu:03}"
        self.log(ts, from_cpu, text, in_interrupt=True)
        self.switch(ts + 12, task.cpu, IDLE, task)
        return ts + 13

    def sleep(self, ts: int, task: Task) -> None:
        self.switch(ts, task.cpu, task, IDLE)

    def work(self, ts: int, task: Task, name: str, us: int) -> int:
        self.log(ts, task.cpu, f"tracing_mark_write: B|{task.pid}|{name}")
        self.log(ts + us, task.cpu, f"tracing_mark_write: E|{task.pid}")
        return ts + us + 1

    def submit(self, ts: int, task: Task, ring: str, context: int, us: int, needs: Job | None = None) -> Job:
        """Rings run their jobs in order. `context` is that of the job's finished fence."""
        earlier, own = self.rings.setdefault(ring, []), self.contexts.setdefault(context, [])
        run = max(ts, needs.end if needs else 0) + self.about(45)
        start = max(run, earlier[-1].end if earlier else 0)
        job = Job(ring, context, len(own) + 1, start, start + us)

        def fields(at: int, in_hardware: int) -> str:
            in_hardware += sum(other.end > at for other in earlier[-4:])
            return (f"dev=0000:03:00.0, {job.key}, ring={ring}, job count:0, hw job count:{in_hardware}, "
                    f"client_id:{task.cpu + 11}")

        self.log(ts, task.cpu, f"drm_sched_job_queue: {fields(ts, 0)}")
        if needs:
            self.log(ts + 1, task.cpu, f"drm_sched_job_add_dep: {job.key} depends on {needs.key}")
        self.scheduler_calls.append(run)
        self.log(run, SCHEDULER.cpu, f"drm_sched_job_run: {fields(run, 1)}")
        self.log(job.end, INTERRUPT_CPU, f"drm_sched_job_done: {job.key} signaled", in_interrupt=True)
        self.log(job.end + 1, INTERRUPT_CPU, f"dma_fence_signaled: {job.fence}", in_interrupt=True)
        earlier.append(job)
        own.append(job)
        return job

    def wait(self, ts: int, task: Task, job: Job) -> int:
        if job.end < ts + 5:
            return ts
        self.log(ts, task.cpu, f"dma_fence_wait_start: {job.fence}")
        self.sleep(ts + 3, task)
        ts = self.wake(job.end + 2, task, INTERRUPT_CPU)
        self.log(ts, task.cpu, f"dma_fence_wait_end: {job.fence}")
        return ts + 1


# An actor yields the time of its next step, so that the rings see all submissions in order.
Actor = Iterator[int]
GAME_CONTEXT, COMPOSITOR_CONTEXT, COPY_CONTEXT, ENCODE_CONTEXT = 52, 40, 60, 62


def next_vblank(ts: int) -> int:
    return ts + REFRESH - (ts - START) % REFRESH


def game(machine: Machine) -> Actor:
    ts = START
    while True:
        vblank = next_vblank(ts)
        ts = machine.wake(vblank + 30, GAME_MAIN, INTERRUPT_CPU)
        ts = machine.work(ts, GAME_MAIN, "Simulate", machine.about(1400))
        machine.log(ts, GAME.cpu, f"sched_waking: comm={GAME.name} pid={GAME.tid} prio=120 target_cpu={GAME.cpu:03}")
        machine.switch(ts + 4, GAME.cpu, GAME_MAIN, GAME)
        ts += 5
        if vblank <= STUTTER < vblank + REFRESH:
            ts = machine.work(ts, GAME, "Compile shader", 62_000)
        ts = machine.work(ts, GAME, "Record commands", machine.about(2100))
        yield ts
        cycles = 13e6 + 3.5e6 * math.sin((ts - START) / 500_000)
        frame = machine.submit(ts, GAME, "gfx_0.0.0", GAME_CONTEXT, machine.about(cycles / machine.gpu_mhz))
        ts = machine.work(machine.wait(ts + 20, GAME, frame), GAME, "vkQueuePresentKHR", machine.about(90))
        machine.sleep(ts, GAME)


def compositor(machine: Machine) -> Actor:
    for vblank in range(START + 2 * REFRESH, END + 2 * REFRESH, REFRESH):
        ts = machine.wake(vblank - 4500, COMPOSITOR, COMPOSITOR.cpu)
        ts = machine.work(ts, COMPOSITOR, "Repaint", machine.about(420))
        yield ts
        finished = [frame for frame in machine.contexts.get(GAME_CONTEXT, [])[-2:] if frame.end < ts]
        us = machine.about(1.5e6 / machine.gpu_mhz)
        machine.submit(ts, COMPOSITOR, "gfx_0.0.0", COMPOSITOR_CONTEXT, us, finished[-1] if finished else None)
        machine.sleep(ts + 60, COMPOSITOR)


def encoder(machine: Machine) -> Actor:
    for vblank in range(START + 2 * REFRESH, END + 2 * REFRESH, 2 * REFRESH):
        ts = machine.wake(vblank - 3800, ENCODER, ENCODER.cpu)
        ts = machine.work(ts, ENCODER, "Capture", machine.about(200))
        yield ts
        screen = machine.contexts[COMPOSITOR_CONTEXT][-1]
        copy = machine.submit(ts, ENCODER, "sdma0", COPY_CONTEXT, machine.about(640), screen)
        picture = machine.submit(ts + 30, ENCODER, "vcn_enc_0.0", ENCODE_CONTEXT, machine.about(5200), copy)
        ts = machine.work(machine.wait(ts + 50, ENCODER, picture), ENCODER, "Write packet", machine.about(900))
        machine.sleep(ts, ENCODER)


def display(machine: Machine) -> Actor:
    for seq, ts in enumerate(range(START, END + REFRESH, REFRESH), 300_000):
        yield ts
        text = f"drm_vblank_event: crtc=0, seq={seq}, time={ts * 1000}, high-prec=true"
        machine.log(ts, INTERRUPT_CPU, text, in_interrupt=True)


def gpu_governor(machine: Machine) -> Actor:
    period, level = 2 * REFRESH, 1
    machine.log(START, INTERRUPT_CPU, f"gpu_frequency: state={machine.gpu_mhz * 1000} gpu_id=0", in_interrupt=True)
    for ts in range(START + 2 * period + 500, END, period):
        yield ts
        recent = machine.rings["gfx_0.0.0"][-8:]
        load = sum(max(min(job.end, ts) - max(job.start, ts - period), 0) for job in recent) / period
        level = 2 if load > 0.66 else 0 if load < 0.2 else 1 if load < 0.38 else level
        if machine.gpu_mhz != GPU_MHZ[level]:
            machine.gpu_mhz = GPU_MHZ[level]
            machine.log(ts, INTERRUPT_CPU, f"gpu_frequency: state={machine.gpu_mhz * 1000} gpu_id=0", in_interrupt=True)


def cpu_governor(machine: Machine) -> Actor:
    for ts in range(START, END, 100_000):
        yield ts
        for cpu in range(INTERRUPT_CPU + 1):
            mhz = machine.chance.choices(CPU_MHZ, (0, 1, 4) if cpu == GAME.cpu else (4, 1, 0))[0]
            machine.log(ts, cpu, f"cpu_frequency: state={mhz * 1000} cpu_id={cpu}", in_interrupt=True)


def run_scheduler_thread(machine: Machine) -> None:
    """Puts the kernel's worker on its CPU around each job that it hands to the hardware."""
    calls = sorted(machine.scheduler_calls)
    for before, ts, after in zip([0] + calls, calls, calls[1:] + [2 * END]):
        if ts - before > 40:
            machine.wake(ts - 20, SCHEDULER, SCHEDULER.cpu)
        if after - ts > 40:
            machine.sleep(ts + 10, SCHEDULER)


def simulate() -> list[Event]:
    machine = Machine(random.Random(1))
    actors = [actor(machine) for actor in (display, gpu_governor, cpu_governor, game, compositor, encoder)]
    for ts in heapq.merge(*actors):
        if ts > END:
            break
    run_scheduler_thread(machine)
    return sorted((event for event in machine.events if event.ts <= END), key=lambda event: event.ts)


def as_text(events: list[Event]) -> Iterator[str]:
    yield HEADER
    running: dict[int, Task] = {}
    for event in events:
        task = running.get(event.cpu, IDLE)
        flags = "d.h1." if event.in_interrupt else "d..2." if event.switches_to else "....."
        yield (f"{task.name:>16}-{task.tid:<7} ({task.pid or '-------':>7}) [{event.cpu:03}] {flags} "
               f"{event.ts // 10**6:5}.{event.ts % 10**6:06}: {event.text}\n")
        running[event.cpu] = event.switches_to or task


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: make_sample.py OUT")
    Path(sys.argv[1]).write_text("".join(as_text(simulate())))
