"""i915's events in each of their layouts, as text or as a trace.dat. Times are in microseconds."""

import re
from dataclasses import dataclass

from writers.dat import Dat
from writers.ftrace import line, trace

# For each kernel: the events' prefix, how they name a request, and what each adds ("" for the rest).
LAYOUTS = {
    "6.12": ("i915_request", "dev={dev}, engine={class}:{instance}, ctx={ctx}, seqno={seqno}",
             {"": ", tail={tail}", "queue": ", flags={flags:#x}", "in": ", prio={prio}, port={port}",
              "out": ", completed?={completed}", "wait_begin": ", flags={flags:#x}"}),
    "5.3": ("i915_request", "dev={dev}, engine={class}:{instance}, hw_id={hw_id}, ctx={ctx}, seqno={seqno}",
            {"": "", "queue": ", flags={flags:#x}", "in": ", prio={prio}, port={port}",
             "out": ", completed?={completed}", "wait_begin": ", flags={flags:#x}"}),
    "4.19": ("i915_request", "dev={dev}, engine={class}:{instance}, hw_id={hw_id}, ctx={ctx}, seqno={seqno}",
             {"": ", global={global}", "queue": ", flags={flags:#x}",
              "in": ", prio={prio}, global={global_seqno}, port={port}",
              "out": ", global={global_seqno}, completed?={completed}",
              "wait_begin": ", global={global}, blocking=0, flags={flags:#x}"}),
    "4.14": ("i915_gem_request", "dev={dev}, ring={ring}, ctx={ctx}, seqno={seqno}",
             {"": ", global={global}", "queue": ", flags={flags:#x}", "in": ", global={global_seqno}, port={port}",
              "wait_begin": ", global={global}, blocking=0, flags={flags:#x}"}),
    "4.4": ("i915_gem_request", "dev={dev}, ring={ring}, seqno={seqno}",
            {"": "", "wait_begin": ", blocking=no"}),
}
TYPES = {"ctx": "u64", "class": "u16", "instance": "u16", "prio": "int", "vm": "u64", "size": "u64", "align": "u64",
         "driver": "__data_loc char[]", "timeline": "__data_loc char[]"}


@dataclass
class Event:
    us: int
    name: str
    pattern: str
    values: dict
    tid: int = 0
    system: str = "i915"

    def text(self):
        return self.pattern.format_map(self.values)


@dataclass
class Request:
    ctx: int
    seqno: int
    engine: tuple = (0, 0)
    kernel: str = "6.12"
    dev: int = 0
    number: int = 0  # its global seqno

    def log(self, us, moment, tid=0, engine=None, **more):
        prefix, head, rests = LAYOUTS[self.kernel]
        engine = engine or self.engine
        number = 0 if moment in ("add", "submit") else self.number
        values = {"dev": self.dev, "class": engine[0], "instance": engine[1], "ring": engine[0], "ctx": self.ctx,
                  "seqno": self.seqno, "hw_id": 5, "tail": 96, "flags": 1, "global": number, "global_seqno": number}
        return [Event(us, f"{prefix}_{moment}", head + rests.get(moment, rests[""]), values | more, tid)]

    def add(self, us, ready=None, tid=100):
        return self.log(us, "add", tid) + (self.log(ready, "submit") if ready else [])

    def enter(self, us, port=0, prio=0, **more):
        return self.log(us, "in", port=port, prio=prio, **more)

    def leave(self, us, completed=1, **more):
        return self.log(us, "out", completed=completed, **more)

    def fence(self, us, moment="signaled", driver="i915", tid=0):
        values = {"driver": driver, "timeline": "signaled", "context": self.ctx, "seqno": self.seqno}
        return [Event(us, f"dma_fence_{moment}", " ".join(f"{key}={{{key}}}" for key in values), values, tid,
                      "dma_fence")]

    def end(self, us, **more):
        return self.fence(us) + self.leave(us + 2, **more)

    def wait(self, begin, end, tid=200):
        return self.log(begin, "wait_begin", tid) + self.log(end, "wait_end", tid)


def notify(us, ring, number, name="intel_engine_notify"):
    pattern = "dev={dev}, ring={ring}, seqno={seqno}" + ", waiters={waiters}" * (name == "intel_engine_notify")
    return [Event(us, name, pattern, {"dev": 0, "ring": ring, "seqno": number, "waiters": 1})]


def lost(us):
    """Events are missing between the one before this and the one after."""
    return [Event(us, "", "", {})]


def in_order(groups):
    return sorted((event for group in groups for event in group), key=lambda event: event.us)


def as_text(*groups):
    return trace(*(line(e.us, e.name, e.text(), comm="app" if e.tid else "<idle>", tid=e.tid) if e.name
                   else "CPU:0 [LOST 9 EVENTS]\n" for e in in_order(groups)))


def as_dat(*groups):
    dat = Dat()
    for event in in_order(groups):
        if not event.name:
            dat.cpu(0).lose(9)
            continue
        fields = re.findall(r"\{(\w+)", event.pattern)
        if event.name not in dat.formats:
            dat.declare(event.system, event.name, [f"{TYPES.get(field, 'u32')} {field}" for field in fields])
        dat.cpu(0).event(event.us * 1000, event.tid, event.name, *(event.values[field] for field in fields))
    return dat.to_bytes()
