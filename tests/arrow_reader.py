"""Reads an Arrow stream from its capsule, by the C data interface's rules alone, and checks them on the way."""

import ctypes
import struct
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p

RELEASE = CFUNCTYPE(None, c_void_p)
FETCH = CFUNCTYPE(c_int, c_void_p, c_void_p)


class Schema(Structure):
    pass


class Array(Structure):
    pass


class Stream(Structure):
    _fields_ = [("get_schema", FETCH), ("get_next", FETCH), ("get_last_error", c_void_p), ("release", RELEASE),
                ("private_data", c_void_p)]


def tail_of(kind):
    return [("children", POINTER(POINTER(kind))), ("dictionary", POINTER(kind)), ("release", RELEASE),
            ("private_data", c_void_p)]


Schema._fields_ = [("format", c_char_p), ("name", c_char_p), ("metadata", c_void_p), ("flags", c_int64),
                   ("n_children", c_int64), *tail_of(Schema)]
Array._fields_ = [*((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
                  ("buffers", POINTER(c_void_p)), *tail_of(Array)]


def move(source):
    moved = type(source).from_buffer_copy(source)
    source.release = RELEASE()
    return moved


def release(item):
    item.release(byref(item))
    assert not item.release


def numbers(array, index, code, count):
    assert array.buffers[index] % 8 == 0
    return struct.unpack(f"{count}{code}", ctypes.string_at(array.buffers[index], count * struct.calcsize(code)))


def values_of(schema, array):
    form, count = schema.format.decode(), array.length
    assert (array.offset, array.n_children) == (0, schema.n_children)
    assert array.n_buffers == {"n": 0, "l": 2, "g": 2, "U": 3, "Z": 3, "+us": 1}[form.split(":")[0]]
    if form == "n":
        assert array.null_count == count
        return [None] * count
    if form.startswith("+us:"):
        assert array.null_count == 0
        children = {int(code): values_of(schema.children[i][0], array.children[i][0])
                    for i, code in enumerate(form[4:].split(","))}
        assert {len(child) for child in children.values()} == {count}
        return [children[code][row] for row, code in enumerate(numbers(array, 0, "b", count))]
    if form in "lg":
        values = numbers(array, 1, "q" if form == "l" else "d", count)
    else:
        offsets = numbers(array, 1, "q", count + 1)
        data = ctypes.string_at(array.buffers[2], offsets[-1])
        values = [data[start:end].decode() if form == "U" else data[start:end]
                  for start, end in zip(offsets, offsets[1:])]
    bits = numbers(array, 0, "B", (count + 7) // 8) if array.buffers[0] else [255] * count
    values = [value if bits[row // 8] >> row % 8 & 1 else None for row, value in enumerate(values)]
    assert values.count(None) == array.null_count
    return list(values)


def read(source):
    """Each column's name, format and values, and each batch's length. Columns are read after all else is released."""
    pointer_of = ctypes.PYFUNCTYPE(POINTER(Stream), ctypes.py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi))
    capsule = source.__arrow_c_stream__()
    stream = move(pointer_of(capsule, b"arrow_array_stream")[0])
    del capsule, source
    schema, batches, lengths = Schema(), [], []
    assert stream.get_schema(byref(stream), byref(schema)) == 0
    assert schema.format == b"+s"
    while True:
        assert stream.get_next(byref(stream), byref(batch := Array())) == 0
        if not batch.release:
            break
        assert (batch.n_buffers, batch.null_count, batch.n_children) == (1, 0, schema.n_children)
        batches.append([move(batch.children[i][0]) for i in range(batch.n_children)])
        lengths.append(batch.length)
        release(batch)
    release(stream)
    columns = []
    for i in range(schema.n_children):
        field = schema.children[i][0]
        values = [value for batch in batches for value in values_of(field, batch[i])]
        columns.append((field.name.decode(), field.format.decode(), values))
        for batch in batches:
            release(batch[i])
    release(schema)
    return columns, lengths
