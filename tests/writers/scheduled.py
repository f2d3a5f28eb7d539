"""Events of the DRM scheduler and the drivers on it, as text or as a trace.dat. Times are in microseconds."""

from dataclasses import dataclass, replace

from writers.dat import Dat
from writers.ftrace import line, trace

APP, OTHER, WORKER, INTERRUPT = 100, 200, 77, 0
STRING = "__data_loc char[]"
FORMATS = {}


def declare(system, names, fields, text):
    for name in names.split():
        FORMATS[name] = (system, fields.replace("str ", STRING + " ").split(", "), text)


declare("gpu_scheduler", "drm_sched_job drm_run_job", "void * entity, void * fence, str name, u64 id",
        "entity={entity:016x}, id={id}, fence={fence:016x}, ring={name}, job count:0, hw job count:1")
declare("gpu_scheduler", "drm_sched_process_job", "void * fence", "fence={fence:016x} signaled")
declare("gpu_scheduler", "drm_sched_job_queue drm_sched_job_run",
        "str name, str dev, u64 fence_context, u64 fence_seqno",
        "dev={dev}, fence={fence_context}:{fence_seqno}, ring={name}, job count:0, hw job count:1, client_id:1")
declare("gpu_scheduler", "drm_sched_job_done", "u64 fence_context, u64 fence_seqno",
        "fence={fence_context}:{fence_seqno} signaled")
declare("gpu_scheduler", "drm_sched_job_add_dep", "u64 fence_context, u64 fence_seqno, u64 ctx, u64 seqno",
        "fence={fence_context}:{fence_seqno} depends on fence={ctx}:{seqno}")
declare("dma_fence", "dma_fence_init dma_fence_signaled dma_fence_wait_start dma_fence_wait_end",
        "str driver, str timeline, u32 context, u32 seqno",
        "driver={driver} timeline={timeline} context={context} seqno={seqno}")
declare("lima", "lima_task_submit lima_task_run", "u64 task_id, u32 context, u32 seqno, str pipe",
        "task={task_id}, context={context} seqno={seqno} pipe={pipe}")
declare("v3d", "v3d_submit_cl_ioctl", "u32 dev, u32 ct1qba, u32 ct1qea", "dev=0, RCL {ct1qba:#010x}..{ct1qea:#010x}")
declare("v3d", "v3d_submit_cl", "u32 dev, u8 is_render, u64 seqno, u32 ctnqba, u32 ctnqea",
        "dev=0, {list}, seqno={seqno}, {ctnqba:#010x}..{ctnqea:#010x}")
declare("v3d", "v3d_submit_tfu v3d_submit_csd v3d_bcl_irq v3d_rcl_irq v3d_tfu_irq v3d_csd_irq", "u32 dev, u64 seqno",
        "dev=0, seqno={seqno}")
declare("v3d", "v3d_reset_begin", "u32 dev", "dev=0")
declare("xe", "xe_sched_job_exec xe_sched_job_run xe_sched_job_free xe_sched_job_timedout xe_sched_job_set_error",
        "str dev, u32 seqno, u32 lrc_seqno, u16 guc_id, u32 guc_state, int error, void * fence",
        "dev={dev}, fence={fence:016x}, seqno={seqno}, lrc_seqno={lrc_seqno}, guc_id={guc_id}, "
        "batch_addr=0x0000001a0000, guc_state={guc_state:#x}, flags=0x0, error={error}")
declare("xe", "xe_hw_fence_create xe_hw_fence_signal xe_hw_fence_try_signal",
        "str dev, u64 ctx, u32 seqno, void * fence", "dev={dev}, ctx={ctx:#018x}, fence={fence:016x}, seqno={seqno}")
declare("xe", "xe_exec_queue_reset xe_exec_queue_memory_cat_error", "str dev, u8 gt_id, u16 guc_id",
        "dev={dev}, 0:0x1, gt={gt_id}, width=1, guc_id={guc_id}, guc_state=0x3, flags=0x0")
declare("xe", "xe_vma_evict xe_vma_pagefault", "str dev",
        "dev={dev}, vma=00000000c0ffee00, asid=0x00001, start=0x000000010000, end=0x00000001ffff, userptr=0x0,")
declare("xe", "xe_pm_runtime_suspend xe_pm_runtime_resume", "str dev",
        "dev={dev} caller_function=pci_pm_runtime_suspend+0x6a/0x1a0")
declare("drm_msm_gpu", "msm_gpu_submit", "pid_t pid, u32 id, u32 ringid",
        "id={id} pid={pid} ring={ringid} bos=1 cmds=1")
declare("drm_msm_gpu", "msm_gpu_submit_flush", "pid_t pid, u32 id, u32 ringid, u32 seqno, u64 ticks",
        "id={id} pid={pid} ring={ringid}:{seqno} ticks={ticks}")
declare("drm_msm_gpu", "msm_gpu_submit_retired",
        "pid_t pid, u32 id, u32 ringid, u32 seqno, u64 start_ticks, u64 end_ticks",
        "id={id} pid={pid} ring={ringid}:{seqno} elapsed=1 ns mhz=585 start={start_ticks} end={end_ticks}")
declare("drm_msm_gpu", "msm_gpu_freq_change", "u32 freq", "new_freq={freq}")
declare("drm_msm_gpu", "msm_gpu_suspend msm_gpu_resume", "u32 dummy", "0")
declare("drm_msm_gpu", "msm_gem_shrink", "u32 purged, u32 evicted, u32 active_evicted",
        "nr_to_scan=128 pg, purged={purged} pg, evicted={evicted} pg, active_purged=0 pg, active_evicted=0 pg")
declare("panthor", "gpu_power_status", "str dev_name, u64 l2_bitmap",
        "{dev_name}: shader_bitmap=0x0 tiler_bitmap=0x0 l2_bitmap={l2_bitmap:#x}")
declare("devfreq", "devfreq_frequency", "str dev_name, unsigned long freq",
        "dev_name={dev_name:30} freq={freq:<12} prev_freq=200000000    load=42")


@dataclass
class Event:
    us: int
    tid: int
    name: str
    values: dict
    after_loss: bool = False


def event(us, tid, name, /, **values):
    """A list of one, so that events add up."""
    return [Event(us, tid, name, values)]


def after_loss(events):
    return [replace(events[0], after_loss=True), *events[1:]]


def as_text(events):
    return trace(*("CPU:0 [LOST 9 EVENTS]\n" * each.after_loss
                   + line(each.us, each.name, FORMATS[each.name][2].format(**each.values), f"task{each.tid}", each.tid)
                   for each in sorted(events, key=lambda each: each.us)))


def as_dat(events):
    dat = Dat()
    for name, (system, fields, _) in FORMATS.items():
        dat.declare(system, name, fields)
    for each in sorted(events, key=lambda each: each.us):
        if each.after_loss:
            dat.cpu(0).lose(9)
        values = (each.values.get(field.split()[-1], 0) for field in FORMATS[each.name][1])
        dat.cpu(0).event(each.us * 1000, each.tid, each.name, *values)
    return dat.to_bytes()


def drop_some(events, rng, marked):
    """Drops a tenth of the events, in bursts. The first event stays, so that every gap has a beginning."""
    events, kept, burst, dropped = sorted(events, key=lambda each: each.us), [], 0, False
    for each in events:
        burst = rng.randint(1, 8) if kept and burst <= 0 and rng.random() < 0.025 else burst - 1
        if burst <= 0:
            kept.append(replace(each, after_loss=marked and dropped))
        dropped = burst > 0
    return kept


def fence(us, tid, moment, driver, timeline, context, seqno):
    return event(us, tid, f"dma_fence_{moment}", driver=driver, timeline=timeline, context=context, seqno=seqno)


@dataclass
class Scheduled:
    """The scheduler's events for a job. `era` is "old" (until Linux 6.16), "new", or "none" if not recorded."""

    era: str
    ring: str
    number: int
    client: int = 1
    tid: int = APP
    device: str = "0000:00:02.0"

    def log(self, us, tid, old, new):
        values = {"entity": self.client << 8, "fence": 0x7C0000 + self.client * 0x1000 + self.number % 4 * 64,
                  "name": self.ring, "id": self.number, "dev": self.device, "fence_context": 10 * self.client + 1,
                  "fence_seqno": self.number}
        return [] if self.era == "none" else event(us, tid, old if self.era == "old" else new, **values)

    def queue(self, us):
        return self.log(us, self.tid, "drm_sched_job", "drm_sched_job_queue")

    def run(self, us):
        return self.log(us, WORKER, "drm_run_job", "drm_sched_job_run")

    def end(self, us):
        return self.log(us, INTERRUPT, "drm_sched_process_job", "drm_sched_job_done")

    def whole(self, queued, run, end):
        return self.queue(queued) + self.run(run) + self.end(end)
