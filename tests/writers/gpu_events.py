"""One list of events, as text, trace.dat or protobuf. Times are in microseconds, and all events are on CPU 0."""

from dataclasses import dataclass

from writers import ftrace, proto
from writers.dat import Dat

LOST = "lost"


@dataclass
class Kind:
    """`fields` maps each declaration to its protobuf number, which is 0 if the event is a generic one there."""

    system: str
    name: str
    number: int
    fields: dict[str, int]
    text: str

    def __call__(self, us, *values, tid=100):
        return self, us, tid, values


def as_text(events):
    return ftrace.trace(*("CPU:0 [LOST 9 EVENTS]\n" if event == LOST else
                          ftrace.line(event[1], event[0].name, event[0].text.format(*event[3]), tid=event[2])
                          for event in events))


def as_dat(events):
    dat = Dat()
    for event in events:
        if event == LOST:
            dat.cpu(0).lose(9)
            continue
        kind, us, tid, values = event
        if kind.name not in dat.formats:
            dat.declare(kind.system, kind.name, list(kind.fields))
        dat.cpu(0).event(us * 1000, tid, kind.name, *values)
    return dat.to_bytes()


def proto_event(kind, us, tid, values):
    if kind.number:
        return proto.event(us * 1000, kind.number, dict(zip(kind.fields.values(), values)), tid)
    names = [declaration.split()[-1] for declaration in kind.fields]
    return proto.generic(us * 1000, kind.name, tid, **dict(zip(names, values)))


def as_proto(events):
    return proto.bundle(0, [proto_event(*event) for event in events])


FORMATS = [as_text, as_dat, as_proto]

FENCE_FIELDS = {"__data_loc char[] driver": 2, "__data_loc char[] timeline": 4, "u32 context": 1, "u32 seqno": 3}
FENCE = {moment: Kind("dma_fence", f"dma_fence_{moment}", number, FENCE_FIELDS,
                      "driver={} timeline={} context={} seqno={}")
         for number, moment in enumerate(["init", "emit", "signaled", "wait_start", "wait_end"], 414)}


def in_us(rows):
    return [tuple(cell // 1000 if isinstance(cell, int) else cell for cell in row) for row in rows]


def drop_some(events, random, count, marked):
    """Leaves out `count` short stretches, each with a marker in its place or not."""
    kept = list(events)
    for _ in range(count):
        at = random.randrange(1, len(kept) - 4)
        kept[at:at + (random.randint(1, 3) if marked else 1)] = [LOST] * marked
    return kept
