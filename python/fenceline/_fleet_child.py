"""The process that reads a batch's traces, one at a time. Whatever a trace does to it costs no other trace."""

import contextlib
import os
import queue
import threading
import warnings
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from ._fleet_frames import Piece, piece_of_report, piece_of_rows
from ._fleet_sources import Storage
from ._library import Error
from ._session import Parameters
from ._trace import Trace


@dataclass(frozen=True)
class Job:
    """What to do with each trace: the query, or without one, the report."""

    storage_options: dict[str, Any] = field(repr=False)  # may hold credentials
    timeout: float | None
    frame_marker: str | None
    sql: str | None = None
    params: Parameters | None = None
    section: str | None = None
    window: dict[str, Any] = field(default_factory=dict)


class Outcome(NamedTuple):
    piece: Piece | None = None
    failure: tuple[str, str] | None = None  # its kind, and a message
    warnings: tuple[str, ...] = ()


def _answer(job: Job, trace: Trace) -> Outcome:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UnicodeWarning)
        if job.sql is None:
            piece = piece_of_report(trace.report(**job.window), job.section)
        else:
            result = trace.query(job.sql, job.params)
            piece = piece_of_rows(result.columns, list(result))
    return Outcome(piece, warnings=(*trace.warnings, *(str(warning.message) for warning in raised)))


def _attempt(job: Job, storage: Storage, location: str, threads: int) -> Outcome:
    kind = "read"
    try:
        with storage.fetch(location) as source:
            kind = "load"
            with Trace(source, threads=threads, frame_marker=job.frame_marker) as trace:
                kind = "report" if job.sql is None else "query"
                return _answer(job, trace)
    except Exception as error:  # a file system may raise anything
        return Outcome(failure=(kind, str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"))


def _listen(parent: Connection, requests: "queue.SimpleQueue[Any]") -> None:
    """Ends the process when its parent dies, even in the middle of a trace."""
    try:
        while True:
            requests.put(parent.recv())
    finally:
        os._exit(0)


def serve(descriptor: int) -> None:
    # If memory runs out, the kernel should end this process, and not the notebook or the Dask worker.
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    parent = Connection(descriptor)
    job = parent.recv()
    requests: "queue.SimpleQueue[tuple[str, int]]" = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(parent, requests), daemon=True).start()
    storage = Storage(job.storage_options)
    parent.send("ready")
    while True:
        parent.send(_attempt(job, storage, *requests.get()))
