"""The packets of GPU drivers, as Mesa's write them."""

import struct

from writers.proto import BOOT, field, message, packet, snapshot, varint

CLEARED = 1
# Mesa hashes a name and sets the top bit, so the clock is global and its number is negative as an int32.
GPU_CLOCK = 0x80000000 | 0x1234567


def real(number, value):
    return varint(number << 3 | 1) + struct.pack("<d", value)


def clock_sync(cpu_ts, gpu_ts, sequence=1):
    return snapshot({BOOT: cpu_ts, GPU_CLOCK: gpu_ts}, sequence=sequence)


def interned(specs, contexts=None, sequence=1, more=None):
    """`specs` maps ids to the names of queues and stages, and `contexts` to pids."""
    data = {24: [{1: iid, 2: name} for iid, name in specs.items()],
            23: [{1: iid, 2: pid, 3: 2} for iid, pid in (contexts or {}).items()], **(more or {})}
    return packet({13: CLEARED, 12: data}, 0, sequence)


def listed(queues, stages, sequence=1):
    """Freedreno's and Turnip's inline lists, which they send at time 0."""
    lists = {2: [{1: name} for name in queues], 3: [{1: name} for name in stages]}
    return packet({13: CLEARED, 53: {11: 0, 7: lists}}, 0, sequence)


def stage(ts, dur, queue, kind, context=1, submission=None, inline=False, more=None, writer=None, **options):
    names = {3: queue, 4: kind} if inline else {13: queue, 14: kind}
    return packet({53: {1: 0, 2: dur, **names, 5: context, 10: submission, **(more or {})}, 79: writer}, ts, **options)


def submit(ts, submission, pid=None, tid=None, dur=None, buffers=None, writer=None, sequence=9):
    return packet({65: {2: {1: dur, 2: pid, 3: tid, 5: buffers, 6: submission}}, 79: writer}, ts, sequence)


def object_name(ts, kind, handle, name, pid=None):
    return packet({65: {1: {1: pid, 3: kind, 4: handle, 5: name}}}, ts, 9)


def counter_descriptor(specs, gpu=0, sequence=1, more=None):
    """`specs` maps ids to names, or to a spec's further fields. Like pps-producer's, the packet has no time."""
    entries = [{1: number, **({2: spec} if isinstance(spec, str) else spec)} for number, spec in specs.items()]
    return packet({52: {3: gpu, 1: {1: entries, **(more or {})}}}, sequence=sequence)


def samples(ts, values, more=None, **options):
    entries = [field(1, number) + real(3, value) if isinstance(value, float) else message({1: number, 2: value})
               for number, value in values.items()]
    return packet({52: {2: entries, **(more or {})}}, ts, **options)
