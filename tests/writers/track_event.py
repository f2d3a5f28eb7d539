"""Perfetto's track events. `more` are further fields of the message, by number, and `beside` of its packet."""

import struct

from writers import proto

BEGIN, END, INSTANT, COUNTER, STATE = range(1, 6)
CLEARED, NEEDS_STATE = {13: 1}, {13: 2}


def fixed64(number, value):
    """A whole field, of a float or an int."""
    return proto.varint(number << 3 | 1) + struct.pack("<d" if isinstance(value, float) else "<Q", value)


def track(uuid, name=None, parent=None, more=None, beside=None, **options):
    return proto.packet({60: {1: uuid, 2: name, 5: parent, **(more or {})}, **(beside or {})}, **options)


def thread(uuid, pid, tid, name=None, **options):
    return track(uuid, more={4: {1: pid, 2: tid, 5: name}}, **options)


def process(uuid, pid, name=None, **options):
    return track(uuid, more={3: {1: pid, 6: name}}, **options)


def event(ts, kind, uuid, name=None, more=None, raw=b"", beside=None, **options):
    """A `name` that is an int is interned. `raw` are whole fields."""
    fields = {9: kind, 11: uuid, 10 if isinstance(name, int) else 23: name, **(more or {})}
    return proto.packet({11: proto.message(fields) + raw, **(beside or {})}, ts, **options)


def legacy(ts, phase, name, fields=None, more=None, **options):
    return event(ts, None, None, name, {22: "cat", 6: {2: ord(phase), **(fields or {})}, **(more or {})}, **options)


def interned(number, texts):
    """Fields of a packet that intern texts, given by id."""
    return {12: {number: [{1: iid, 2: text} for iid, text in texts.items()]}}
