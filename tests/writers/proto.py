"""Perfetto's protobuf. A trace is its packets joined. Times are in nanoseconds."""

import zlib

BOOT, MONOTONIC, MONOTONIC_RAW = 6, 3, 5


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def field(number, value):
    """An int is a varint, a dict a message, a list a repeated field, and None no field."""
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = message(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def packed(values):
    return b"".join(map(varint, values)) or None


def packet(fields, ts=None, sequence=1, clock=None):
    return field(1, {8: ts, 58: clock, **fields, 10: sequence})


def deflated(*packets):
    return field(1, {50: zlib.compress(b"".join(packets))})


def zstd_stored(*packets):
    """A packet with a zstd frame of raw blocks, which takes no compressor to write."""
    data, step = b"".join(packets), 1 << 16
    frame = b"\x28\xb5\x2f\xfd\x00\x38"
    for at in range(0, len(data), step):
        block = data[at:at + step]
        frame += (len(block) << 3 | (at + step >= len(data))).to_bytes(3, "little") + block
    return field(1, {133: frame})


def event(ts, number, fields, tid=100):
    """An FtraceEvent."""
    return message({1: ts, 2: tid, number: fields})


def switch(ts, before, after, state=1):
    """`before` and `after` are (comm, tid)."""
    return event(ts, 4, {1: before[0], 2: before[1], 3: 120, 4: state, 5: after[0], 6: after[1], 7: 120}, before[1])


def marker(ts, text, tid=100):
    return event(ts, 3, {2: text + "\n"}, tid)


def generic(ts, name, /, tid=100, **values):
    fields = [{1: key, 3 if isinstance(value, str) else 4: value} for key, value in values.items()]
    return event(ts, 327, {1: name, 2: fields}, tid)


def descriptor(number, group, name, **types):
    """Describes an event whose fields are numbered from 1. Types are protobuf's: 3 int64, 4 uint64, 9 string."""
    fields = [{1: key, 3: at, 5: kind} for at, (key, kind) in enumerate(types.items(), 1)]
    return {1: number, 3: group, 2: {1: name, 2: fields}}


def compact_sched(switches=(), wakings=()):
    """A switch is (ts, prev_state, comm, tid, prio), and a waking (ts, target_cpu, comm, tid, prio)."""
    comms = {comm: at for at, comm in enumerate(dict.fromkeys(row[2] for row in [*switches, *wakings]))}
    fields = {5: list(comms)}
    for rows, numbers in ((switches, (1, 2, 6, 3, 4)), (wakings, (7, 9, 11, 8, 10))):
        befores = [0] + [row[0] for row in rows]
        encoded = [(row[0] - before, row[1], comms[row[2]], *row[3:]) for before, row in zip(befores, rows)]
        fields.update(zip(numbers, map(packed, zip(*encoded))))
    return dict(sorted(fields.items(), key=lambda item: (item[0] != 5, item[0])))


def bundle(cpu, events=(), compact=None, lost=None, previous_end=None, more=None, beside=None, sequence=1):
    """A packet. `more` are further fields of the bundle, and `beside` of the packet."""
    fields = {1: cpu, 3: lost, 10: previous_end, 2: list(events), 4: compact, **(more or {})}
    return packet({1: fields, **(beside or {})}, sequence=sequence)


def symbols(names, cleared=False):
    """Fields of a packet that intern kernel symbols, given by id."""
    return {12: {26: [{1: number, 2: name} for number, name in names.items()]}, 13: int(cleared) or None}


def snapshot(readings, primary=None, sequence=1):
    """`readings` maps a clock to its time, or to (ticks, nanoseconds per tick)."""
    pairs = {clock: time if isinstance(time, tuple) else (time, None) for clock, time in readings.items()}
    clocks = [{1: clock, 2: ticks, 4: unit} for clock, (ticks, unit) in pairs.items()]
    return packet({6: {1: clocks, 2: primary}}, sequence=sequence)


def process_tree(ts, processes=(), threads=(), **options):
    """A process is (pid, ppid, arguments), and a thread (tid, tgid, name)."""
    tree = {1: [{1: pid, 2: ppid, 3: list(arguments)} for pid, ppid, arguments in processes],
            2: [{1: tid, 3: tgid, 2: name} for tid, tgid, name in threads]}
    return packet({2: tree}, ts, **options)


def system_info(release):
    return packet({45: {1: {1: "Linux", 3: release, 4: "aarch64"}}})
