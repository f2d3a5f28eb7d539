"""GPU events as the kernel's `trace` file prints them. Times are in microseconds."""

from dataclasses import dataclass

from writers.ftrace import line

WORKER = {"comm": "kworker/u8:1", "tid": 77}
INTERRUPT = {"comm": "<idle>", "tid": 0}


def fence(us, moment, context, seqno, driver="drm_sched", timeline="gfx", prefix="dma_fence", **columns):
    text = f"driver={driver} timeline={timeline} context={context} seqno={seqno}"
    return line(us, f"{prefix}_{moment}", text, **columns)


def lost(cpu=0):
    return f"CPU:{cpu} [LOST 9 EVENTS]\n"


def filler(us, cpu=0):
    """An event that shows only that the CPU was being recorded."""
    return line(us, "irq_handler_exit", "irq=1 ret=handled", **INTERRUPT, cpu=cpu)


@dataclass
class Job:
    """Each method gives one event of the job. `context` is that of its finished fence."""

    seqno: int
    context: int = 11
    ring: str = "gfx"
    tid: int = 100

    def signal(self, us, **columns):
        return fence(us, "signaled", self.context, self.seqno, timeline=self.ring, **INTERRUPT | columns)

    def scheduled(self, us):
        return fence(us, "signaled", self.context - 1, self.seqno, timeline=self.ring, **WORKER)

    def whole(self, queued, run, end):
        return self.queue(queued) + self.run(run) + self.end(end)


@dataclass
class OldJob(Job):
    """The DRM scheduler until Linux 6.16. The job's id is its seqno."""

    address: int | None = 0x7C00

    def pointer(self):
        return "(____ptrval____)" if self.address is None else f"{self.address:016x}"

    def text(self):
        return (f"entity={self.context << 8:016x}, id={self.seqno}, fence={self.pointer()}, ring={self.ring}, "
                "job count:0, hw job count:1")

    def make_fences(self, us):
        return "".join(fence(us, "init", context, self.seqno, timeline=self.ring, tid=self.tid)
                       for context in (self.context - 1, self.context))

    def queue(self, us, **columns):
        return line(us, "drm_sched_job", self.text(), tid=self.tid, **columns)

    def needs(self, us, other):
        text = (f"job ring={self.ring}, id={self.seqno}, depends fence={other.pointer()}, context={other.context}, "
                f"seq={other.seqno}")
        return line(us, "drm_sched_job_wait_dep", text, **WORKER)

    def run(self, us, **columns):
        return line(us, "drm_run_job", self.text(), **WORKER | columns)

    def end(self, us, **columns):
        return line(us, "drm_sched_process_job", f"fence={self.pointer()} signaled", **INTERRUPT | columns)


@dataclass
class NewJob(Job):
    """The DRM scheduler since Linux 6.17."""

    device: str = "0000:03:00.0"

    def key(self):
        return f"fence={self.context}:{self.seqno}"

    def text(self):
        return f"dev={self.device}, {self.key()}, ring={self.ring}, job count:0, hw job count:1, client_id:1"

    def queue(self, us, **columns):
        return line(us, "drm_sched_job_queue", self.text(), tid=self.tid, **columns)

    def needs(self, us, other):
        return line(us, "drm_sched_job_add_dep", f"{self.key()} depends on {other.key()}", tid=self.tid)

    def blocked(self, us, other):
        return line(us, "drm_sched_job_unschedulable", f"{self.key()} depends on unsignalled {other.key()}", **WORKER)

    def run(self, us, **columns):
        return line(us, "drm_sched_job_run", self.text(), **WORKER | columns)

    def end(self, us, **columns):
        return line(us, "drm_sched_job_done", f"{self.key()} signaled", **INTERRUPT | columns)


@dataclass
class AmdJob(Job):
    """amdgpu's own events, from Linux 4.12 to 6.16, or since 6.17."""

    since_617: bool = False

    def text(self):
        if self.since_617:
            return f"timeline={self.ring}, fence={self.context}:{self.seqno}, ring_name={self.ring}, num_ibs=1"
        return (f"sched_job={self.seqno}, timeline={self.ring}, context={self.context}, seqno={self.seqno}, "
                "ring_name=ffff91cb1ab1bdd0, num_ibs=1")

    def queue(self, us, **columns):
        return line(us, "amdgpu_cs_ioctl", self.text(), tid=self.tid, **columns)

    def run(self, us, **columns):
        return line(us, "amdgpu_sched_run_job", self.text(), **WORKER | columns)

    def end(self, us, **columns):
        return self.signal(us, **columns)
