"""A loaded trace: its SQL, report, causes and export."""

import io
import json
import os
import threading
import weakref
from typing import IO, Any, Iterable, Literal, NoReturn, Sequence

from ._library import Error, Handle, Structs, c_string, call, ffi, interruptible, lib, texts, written
from ._result import Result
from ._session import Parameters, Session

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

# Nanoseconds, or text as on the command line.
Time = int | str


def _is_one(sources: object) -> bool:
    return isinstance(sources, (str, os.PathLike, bytes, bytearray, memoryview)) or hasattr(sources, "read")


def _name_and_data(source: Any, default_name: str) -> tuple[str, bytes | None]:
    """What could change is copied, since the library reads it for as long as the trace is open."""
    if isinstance(source, (str, os.PathLike)):
        return os.fsdecode(source), None
    if isinstance(source, io.TextIOBase):
        raise TypeError("open the trace in binary mode")
    if not _is_one(source):
        raise TypeError(f"a trace is a path, bytes or a binary file, not {type(source).__name__}")
    name = getattr(source, "name", None)
    data = bytes(source.read() if hasattr(source, "read") else source)
    return name if name and isinstance(name, str) else default_name, data


def _one_each(values: Sequence[Any] | None, count: int, what: str) -> Sequence[Any]:
    if values is None:
        return [None] * count
    if isinstance(values, str) or len(values) != count:
        raise Error(f"{what} needs one item for each of the {count} files; an item may be None")
    return values


def _offset_ns(offset: Time | None) -> int | None:
    if not isinstance(offset, str):
        return offset
    parsed = ffi.new("int64_t *")
    if not lib.fenceline_parse_duration(c_string(offset), parsed):
        raise Error(f"the offset {offset!r} is not a length of time, such as 1.5s or -200ms")
    return int(parsed[0])


def _window(start: Time | None, end: Time | None, process: int | str | None) -> dict[str, Any]:
    def edge(time: Time | None) -> str | None:
        return time if time is None or isinstance(time, str) else f"@{time}ns"

    return {"from": edge(start), "to": edge(end), "process": None if process is None else str(process)}


def _load(names: list[str], path_fields: list[dict[str, Any]], fields: dict[str, Any]) -> Handle:
    cancelled = threading.Event()
    paths = [c_string(os.fsencode(name)) for name in names]
    path_options = Structs("fenceline_path_options", *path_fields)
    progress = ffi.callback("bool(void *, uint64_t, uint64_t)", lambda *_: not cancelled.is_set())
    options = Structs("fenceline_open_options", {**fields, "progress": progress, "path_options": path_options.pointer})
    return interruptible(
        lambda: Handle(call(lib.fenceline_open, paths, len(paths), options.pointer), lib.fenceline_close, path_options),
        cancelled.set)


class Trace:
    """
    One file, folder or archive, or several as one trace. `machines` and `offsets` have an item for each. Any thread may
    use it. Its `start` and `end` are nanoseconds, and its `warnings` say what was wrong with the files.
    """

    def __init__(self, paths: Source | Iterable[Source], *, threads: int | None = None,
                 machines: Sequence[str | None] | None = None, offsets: Sequence[Time | None] | None = None,
                 frame_marker: str | None = None, descriptors: str | os.PathLike[str] | None = None) -> None:
        given: Any = [paths] if _is_one(paths) else paths
        sources = [_name_and_data(source, f"memory{index or ''}") for index, source in enumerate(given)]
        path_fields = [
            {"machine": machine, "offset_ns": _offset_ns(offset), "has_offset": offset is not None,
             "data": None if data is None else ffi.from_buffer(data), "data_size": len(data or b"")}
            for (_, data), machine, offset in zip(sources, _one_each(machines, len(sources), "machines"),
                                                  _one_each(offsets, len(sources), "offsets"))]
        self._names = [name for name, _ in sources]
        handle = _load(self._names, path_fields, {"threads": threads, "frame_marker": frame_marker,
                                                  "descriptors_path": descriptors and os.fsencode(descriptors)})
        bounds = ffi.new("int64_t[2]")
        lib.fenceline_bounds(handle.pointer, bounds, bounds + 1)
        self.start: int = bounds[0]
        self.end: int = bounds[1]
        self.warnings: list[str] = texts(lib.fenceline_warning, handle.pointer)
        self._handle: Handle | None = handle
        self._lock = threading.RLock()
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        self._shared: Session | None = None

    def _use(self) -> Handle:
        if handle := self._handle:
            return handle
        raise Error("the trace is closed")

    def _shared_session(self) -> Session:
        with self._lock:
            self._shared = self._shared or self.session()
            return self._shared

    def session(self) -> Session:
        """A connection of its own, whose queries run beside those of other threads."""
        with self._lock:
            session = Session(self._use())
            self._sessions.add(session)
            return session

    def query(self, sql: str, params: Parameters | None = None) -> Result:
        """As Session.query(), in a session that all threads share."""
        return self._shared_session().query(sql, params)

    def add_sql_package(self, folder: str | os.PathLike[str], name: str | None = None) -> None:
        """As Session.add_sql_package(), for query()."""
        self._shared_session().add_sql_package(folder, name)

    def _analyse(self, kind: str, fields: dict[str, Any], form: int) -> str:
        new, write, free = (getattr(lib, f"fenceline_{kind}_{verb}") for verb in ("new", "write", "free"))
        trace, options = self._use(), Structs(f"fenceline_{kind}_options", fields)
        analysis = Handle(call(new, trace.pointer, options.pointer), free, trace)
        return written(lambda out: write(analysis.pointer, out, form))

    def report(self, *, start: Time | None = None, end: Time | None = None,
               process: int | str | None = None) -> dict[str, Any]:
        """The report's JSON. A number is a timestamp; text is as for --from and --to. `process` is a name or a pid."""
        return dict(json.loads(self._analyse("report", _window(start, end, process), lib.FENCELINE_REPORT_JSON)))

    def report_text(self, *, start: Time | None = None, end: Time | None = None,
                    process: int | str | None = None) -> str:
        """The report as the command prints it."""
        return self._analyse("report", _window(start, end, process), lib.FENCELINE_REPORT_TEXT)

    def _why(self, job: int | None, frame: int | None, worst: int | None, window: dict[str, Any], form: int) -> str:
        has_limits = worst is not None or any(value is not None for value in window.values())
        if (job is not None) + (frame is not None) + has_limits > 1:
            raise Error("give a job, or a frame, or any of worst, start, end and process")
        subject = ({"subject": lib.FENCELINE_WHY_JOB, "id": job} if job is not None else
                   {"subject": lib.FENCELINE_WHY_FRAME, "id": frame} if frame is not None else
                   {"subject": lib.FENCELINE_WHY_WORST, "worst_count": worst})
        return self._analyse("why", {**subject, **window}, form)

    def why(self, *, job: int | None = None, frame: int | None = None, worst: int | None = None,
            start: Time | None = None, end: Time | None = None, process: int | str | None = None) -> dict[str, Any]:
        """The JSON of `fenceline why`: the causes for one job's or frame's id, or else for the worst few."""
        return dict(json.loads(self._why(job, frame, worst, _window(start, end, process), lib.FENCELINE_REPORT_JSON)))

    def why_text(self, *, job: int | None = None, frame: int | None = None, worst: int | None = None,
                 start: Time | None = None, end: Time | None = None, process: int | str | None = None) -> str:
        """The same, as the command prints it."""
        return self._why(job, frame, worst, _window(start, end, process), lib.FENCELINE_REPORT_TEXT)

    def export(self, path: str | os.PathLike[str], format: Literal["perfetto", "json", "sqlite"] | None = None, *,
               start: Time | None = None, end: Time | None = None, process: int | str | None = None) -> None:
        """Writes the file whole or not at all. By default its extension gives the format."""
        formats = {None: lib.FENCELINE_EXPORT_BY_EXTENSION, "perfetto": lib.FENCELINE_EXPORT_PERFETTO,
                   "json": lib.FENCELINE_EXPORT_JSON, "sqlite": lib.FENCELINE_EXPORT_SQLITE}
        if format not in formats:
            raise Error(f"there is no format {format!r}; use perfetto, json or sqlite")
        trace = self._use()
        options = Structs("fenceline_export_options", {"format": formats[format], **_window(start, end, process)})
        call(lib.fenceline_export, trace.pointer, c_string(os.fsencode(path)), options.pointer)

    def close(self) -> None:
        """Closes its sessions too. Calls that are running finish first, and results stay usable."""
        with self._lock:
            for session in self._sessions:
                session.close()
            self._handle = self._shared = None

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Trace cannot be copied or pickled; send its path instead")

    def __repr__(self) -> str:
        return f"<{'' if self._handle else 'closed '}Trace of {', '.join(map(repr, self._names))}>"
