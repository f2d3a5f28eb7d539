"""A connection to a trace's tables."""

import numbers
import os
import threading
from typing import Any, Mapping, Sequence

from ._library import Error, Handle, Structs, c_string, call, ffi, interruptible, lib
from ._result import Result, Value

Parameters = Sequence[Value] | Mapping[str, Value]


def _fields_of(value: object) -> dict[str, Any]:
    if value is None:
        return {"type": lib.FENCELINE_NULL}
    if isinstance(value, numbers.Integral):
        return {"type": lib.FENCELINE_INTEGER, "integer": int(value)}
    if isinstance(value, numbers.Real):
        return {"type": lib.FENCELINE_REAL, "real": float(value)}
    if isinstance(value, str):
        kind, data = lib.FENCELINE_TEXT, value.encode("utf-8", "surrogateescape")
    elif isinstance(value, (bytes, bytearray, memoryview)):
        kind, data = lib.FENCELINE_BLOB, bytes(value)
    else:
        raise TypeError(f"a parameter is None, a number, text or bytes, not {type(value).__name__}")
    return {"type": kind, "bytes": ffi.from_buffer(data), "byte_count": len(data)}


def _structs_of(params: Parameters) -> Structs:
    if isinstance(params, (str, bytes)):
        raise TypeError("params is a sequence or a mapping of values, as in [value]")
    named = params.items() if isinstance(params, Mapping) else [(None, value) for value in params]
    return Structs("fenceline_parameter", *({"name": name, **_fields_of(value)} for name, value in named))


class Session:
    """Has its own views and tables, and runs one query at a time. Several sessions query one trace at once."""

    def __init__(self, trace: Handle) -> None:
        pointer = call(lib.fenceline_session_open, trace.pointer)
        self._handle: Handle | None = Handle(pointer, lib.fenceline_session_close, trace)
        self._lock = threading.Lock()

    def _use(self) -> Handle:
        if handle := self._handle:
            return handle
        raise Error("the session or its trace is closed")

    def query(self, sql: str, params: Parameters | None = None) -> Result:
        """Runs the statements, and returns all of the last one's rows. `params` fill each ?, or each :name."""
        handle, source, values = self._use(), c_string(sql), _structs_of(() if params is None else params)
        cancelled = running = False
        turn = threading.Lock()  # so that cancelling never hits another thread's query

        def run() -> Handle:
            cursor = call(lib.fenceline_query_with, handle.pointer, source, values.pointer, len(values.pointer))
            try:
                return Handle(call(lib.fenceline_cursor_read_columns, cursor), lib.fenceline_columns_free)
            finally:
                lib.fenceline_cursor_close(cursor)

        def run_in_turn() -> Handle:
            nonlocal running
            with self._lock:
                running = True
                try:
                    if cancelled:
                        raise Error("interrupted")
                    return run()
                finally:
                    with turn:
                        running = False

        def cancel() -> None:
            nonlocal cancelled
            cancelled = True
            with turn:
                if running:
                    lib.fenceline_session_interrupt(handle.pointer)

        return Result(interruptible(run_in_turn, cancel))

    def interrupt(self) -> None:
        """Makes the query that another thread is running fail soon."""
        handle = self._use()
        lib.fenceline_session_interrupt(handle.pointer)

    def add_sql_package(self, folder: str | os.PathLike[str], name: str | None = None) -> None:
        """Lets INCLUDE PERFETTO MODULE name.a.b run folder/a/b.sql. The name is by default the folder's own."""
        handle = self._use()
        with self._lock:
            call(lib.fenceline_session_add_package, handle.pointer, c_string(os.fsencode(folder)),
                 ffi.NULL if name is None else c_string(name))

    def close(self) -> None:
        """A query that is running finishes first. Results stay usable."""
        self._handle = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
