"""Reads the library's Arrow streams."""

import itertools
from dataclasses import dataclass
from typing import Any, Iterator

from ._library import Error, Handle, Structs, call, ffi, lib, text

NULL, INTEGER, REAL, INDEXED, UNION = "n", "l", "g", "i", "+us:0,1,2,3"


def _release(struct: Any) -> None:
    """One that a consumer has taken has no `release`."""
    if struct.release:
        struct.release(struct)


def _new(name: str) -> Handle:
    return Handle(ffi.new(f"struct {name} *"), _release)


def open_stream(columns: Handle, **options: int) -> Handle:
    stream, chosen = _new("ArrowArrayStream"), Structs("fenceline_arrow_options", options)
    call(lib.fenceline_columns_to_arrow, columns.pointer, chosen.pointer, stream.pointer)
    return stream


@dataclass
class Column:
    """One column of a batch. Its buffers are valid for as long as it lives."""

    schema: Any
    array: Any
    owners: tuple[Handle, Handle]

    def __len__(self) -> int:
        return int(self.array.length)

    @property
    def format(self) -> str:
        return text(self.schema.format)

    def buffer(self, index: int, size: int) -> memoryview:
        return memoryview(ffi.buffer(self.array.buffers[index], size))

    def validity(self) -> memoryview | None:
        """A bit for each row, lowest first; or None if no row is NULL."""
        return self.buffer(0, (len(self) + 7) // 8) if self.array.null_count else None

    def children(self) -> list["Column"]:
        return [Column(self.schema.children[i], self.array.children[i], self.owners)
                for i in range(self.array.n_children)]

    def dictionary(self) -> list[str] | list[bytes]:
        values = Column(self.schema.dictionary, self.array.dictionary, self.owners)
        offsets = values.buffer(1, (len(values) + 1) * 8).cast("q")
        data = bytes(values.buffer(2, offsets[-1]))
        pieces = [data[start:end] for start, end in itertools.pairwise(offsets)]
        return list(map(bytes.decode, pieces)) if values.format == "U" else pieces


def read_batches(columns: Handle, **options: int) -> Iterator[list[Column]]:
    stream = open_stream(columns, dictionaries=True, **options)

    def fetch(function: Any, name: str) -> Handle:
        out = _new(name)
        if function(stream.pointer, out.pointer):
            raise Error(text(stream.pointer.get_last_error(stream.pointer)))
        return out

    schema = fetch(stream.pointer.get_schema, "ArrowSchema")
    while (batch := fetch(stream.pointer.get_next, "ArrowArray")).pointer.release:
        yield Column(schema.pointer, batch.pointer, (schema, batch)).children()
