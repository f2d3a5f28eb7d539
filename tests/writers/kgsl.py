"""kgsl's events, as text, trace.dat or protobuf. Times are in microseconds."""

from dataclasses import dataclass
from fractions import Fraction

from writers import dat, ftrace, proto

MARKER, EOF, SYNC = 0x2, 0x100, 0x400
ACTIVE, NAP, SLUMBER = 0x2, 0x4, 0x80
WORKER = 77
WORDS = {"flags": {0: "none", MARKER: "MARKER", EOF: "EOF", SYNC: "SYNC"}, "recovery": {0: "none"},
         "state": {ACTIVE: "ACTIVE", NAP: "NAP", SLUMBER: "SLUMBER"}, "fault": {4: "timeout"}, "action": {2: "replay"}}
WIDE = {"ticks", "start", "retire", "secs", "usecs"}

KEY = "ctx={id} ctx_prio={prio} ts={timestamp} "
OLD_KEY = "ctx={id} ts={timestamp} "
SUBMITTED = "inflight={inflight} flags={flags} ticks={ticks} time={secs}.{usecs}"
RETIRED = "inflight={inflight} recovery={recovery} flags={flags} start={start} retire={retire}"
TIMESTAMP_POINT = "ctx={syncobj_context_id} sync ctx={context_id} ts={timestamp}"

# An event has the fields that its kernel prints.
LINUX_4_4 = {
    "adreno_cmdbatch_queued": KEY + "queued={queued} flags={flags}",
    "adreno_cmdbatch_sync": KEY + "ticks={ticks}",
    "adreno_cmdbatch_submitted": KEY + SUBMITTED + " rb_id={rb_id} r/w=1a/2b, q_inflight=1",
    "adreno_cmdbatch_retired": KEY + RETIRED + " rb_id={rb_id}, r/w=2b/2b, q_inflight=0",
    "adreno_cmdbatch_fault": OLD_KEY + "type={fault}",
    "adreno_cmdbatch_recovery": OLD_KEY + "action={action}",
    "adreno_gpu_fault": "ctx={ctx} ts={ts} rb_id=0 status=800003 RB=2B/1A IB1=C0001000/10 IB2=0/0",
    "syncpoint_timestamp": TIMESTAMP_POINT,
    "syncpoint_timestamp_expire": TIMESTAMP_POINT,
    "syncpoint_fence": "ctx={syncobj_context_id} fence={fence_name}",
    "syncpoint_fence_expire": "ctx={syncobj_context_id} fence={fence_name}",
    "kgsl_issueibcmds": ("d_name=kgsl-3d0 ctx={drawctxt_id} ib=0x0 numibs=2 ts={timestamp} flags={flags} "
                         "result={result} type=GL"),
    "kgsl_context_create": "d_name=kgsl-3d0 ctx={id} flags=PREAMBLE|PER_CONTEXT_TS priority=8 type=GL",
    "kgsl_waittimestamp_entry": "d_name=kgsl-3d0 ctx={context_id} curr_ts=0 ts={wait_ts} timeout=4294967295",
    "kgsl_waittimestamp_exit": "d_name=kgsl-3d0 curr_ts={curr_ts} result=0",
    "kgsl_mmu_pagefault": "d_name=kgsl-3d0 page=0xc0001000 pt={pt} op=read",
    "kgsl_pwrlevel": "d_name=kgsl-3d0 pwrlevel=1 freq={freq} prev_pwrlevel=2 prev_freq=1",
    "gpu_frequency": "gpu_freq={gpu_freq}Khz gpu_id={gpu_id}",
    "kgsl_gpu_frequency": "gpu_freq={gpu_freq}Khz gpu_id={gpu_id} ticks=7000100",
    "kgsl_bcl_clock_throttling": "crc_25=0 crc_58={crc_58pct} crc_75=0",
    "kgsl_pwr_set_state": "d_name=kgsl-3d0 state={state}",
    "kgsl_gpubusy": "d_name=kgsl-3d0 busy={busy} elapsed={elapsed}",
    "kgsl_clock_throttling": "idle_10=5 crc_50={crc_50pct} crc_more50=0 crc_less50=0 adj=0",
}
KERNELS = {
    "5.10": LINUX_4_4 | {
        "adreno_cmdbatch_submitted": LINUX_4_4["adreno_cmdbatch_submitted"] + " dq_id=-1",
        "adreno_cmdbatch_retired": (LINUX_4_4["adreno_cmdbatch_retired"]
                                    + ", dq_id=4294967295, submitted_to_rb=0 retired_on_gmu=0"),
    },
    "4.4": LINUX_4_4,
    "3.10": LINUX_4_4 | {
        "adreno_cmdbatch_queued": OLD_KEY + "queued={queued} flags={flags}",
        "adreno_cmdbatch_sync": None,
        "adreno_cmdbatch_submitted": OLD_KEY + SUBMITTED,
        "adreno_cmdbatch_retired": OLD_KEY + RETIRED,
    },
}
KERNELS["3.4"] = KERNELS["3.10"] | {
    "adreno_cmdbatch_submitted": OLD_KEY + "inflight={inflight}",
    "adreno_cmdbatch_retired": OLD_KEY + "inflight={inflight} recovery={recovery}",
}

MESSAGES = {
    "gpu_frequency": (509, "gpu_freq gpu_id"),
    "adreno_cmdbatch_queued": (534, "id timestamp queued flags prio"),
    "adreno_cmdbatch_submitted": (535, "id timestamp inflight flags ticks secs usecs prio rb_id"),
    "adreno_cmdbatch_sync": (536, "id timestamp ticks prio"),
    "adreno_cmdbatch_retired": (537, "id timestamp inflight recovery flags start retire prio rb_id"),
}


@dataclass
class Event:
    us: int
    name: str
    values: dict
    tid: int = WORKER


def event(us, name, tid=WORKER, **values):
    return Event(us, name, values, tid)


def lost(us):
    return Event(us, "lost", {})


def steady_ticks(us):
    return 7_000_000 + round(us * Fraction(96, 5))


@dataclass
class Batch:
    """Each method gives a list of events. `ticks` and `cpu_us` read the GPU's and the CPU's clock at a time."""

    context: int
    timestamp: int
    tid: int = 100
    flags: int = 0
    priority: int = 8
    ticks: object = steady_ticks
    cpu_us: object = staticmethod(lambda us: us + 95_004_021)
    is_lpac: bool = False

    def event(self, us, stage, tid=WORKER, **values):
        common = {"id": self.context, "timestamp": self.timestamp, "prio": self.priority, "flags": self.flags,
                  "inflight": 1, "recovery": 0, "rb_id": 4 if self.is_lpac else self.priority // 4}
        return [Event(us, "adreno_cmdbatch_" + stage, common | values, tid)]

    def queue(self, us, depth=1):
        return self.event(us, "queued", self.tid, queued=depth)

    def submit(self, us, late=0, **sync_values):
        secs, usecs = divmod(self.cpu_us(us), 10**6)
        return (self.event(us, "sync", ticks=self.ticks(us), **sync_values)
                + self.event(us + late, "submitted", ticks=self.ticks(us), secs=secs, usecs=usecs))

    def retire(self, us, start=None, end=None):
        start, end = (0, 0) if start is None else (self.ticks(start), self.ticks(end))
        return self.event(us, "retired", start=start, retire=end)

    def whole(self, start, end, late=0):
        """Queued 200 us before it starts, submitted 100 before, and retired 50 after it ends."""
        return self.queue(start - 200) + self.submit(start - 100, late) + self.retire(end + 50, start, end)


def logged(events, kernel):
    """In order, with the fields that this kernel has."""
    for item in sorted(events, key=lambda item: item.us):
        if form := KERNELS[kernel].get(item.name, "lost"):
            values = {key: value for key, value in item.values.items() if f"{{{key}}}" in form}
            yield Event(item.us, item.name, values, item.tid)


def as_text(events, kernel="5.10"):
    def line(item):
        if item.name == "lost":
            return "CPU:0 [LOST 9 EVENTS]\n"
        values = {key: WORDS[key][value] if key in WORDS else value for key, value in item.values.items()}
        return ftrace.line(item.us, item.name, KERNELS[kernel][item.name].format(**values), tid=item.tid)

    return ftrace.trace(*map(line, logged(events, kernel)))


def as_dat(events, kernel="5.10"):
    trace = dat.Dat()
    for item in logged(events, kernel):
        if item.name == "lost":
            trace.cpu(0).lose(9)
            continue
        if item.name not in trace.formats:
            kinds = {key: "__data_loc char[]" if isinstance(value, str) else "u64" if key in WIDE else "u32"
                     for key, value in item.values.items()}
            trace.declare("kgsl", item.name, [f"{kind} {key}" for key, kind in kinds.items()])
        trace.cpu(0).event(item.us * 1000, item.tid, item.name, *item.values.values())
    return trace.to_bytes()


def as_proto(events, kernel="5.10"):
    def record(item):
        if item.name not in MESSAGES:
            return proto.generic(item.us * 1000, item.name, item.tid, **item.values)
        number, names = MESSAGES[item.name]
        fields = {index: item.values.get(name) for index, name in enumerate(names.split(), 1)}
        return proto.event(item.us * 1000, number, fields, item.tid)

    return proto.bundle(0, map(record, logged(events, kernel)))
