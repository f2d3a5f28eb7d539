"""One query, or the report, over many traces: on local processes, or on a Dask cluster."""

import contextlib
import os
import re
import threading
import warnings
from typing import Any, Generator, Iterable, Mapping

from . import _fleet_dask, _fleet_sources, _fleet_workers
from ._fleet_child import Job, Outcome
from ._fleet_frames import LABEL, Piece, frame_of, text_frame
from ._library import Error
from ._session import Parameters
from ._trace import Time, Trace

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_BLANK = b'[{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": ""}}]'
_OPTIONAL_LISTS = {"machines", "slices"}  # of the report, which a blank trace may not show
_REHEARSAL_SECONDS = 1
_MISTAKE = re.compile(r"syntax error|incomplete input|unrecognized token|no such |ambiguous column|misuse of |"
                      r"wrong number of arguments|parameter")


class BatchWarning(UserWarning):
    """Some traces failed, or were damaged. Batch.errors and Batch.warnings say which."""

    __module__ = "fenceline"


def _rehearse(sql: str, params: Parameters | None) -> tuple[list[str], str | None]:
    """Runs the query on a trace with nothing in it. Returns its columns, and any error that real data might cure."""
    with Trace(_BLANK, threads=1) as trace, trace.session() as session:
        timer = threading.Timer(_REHEARSAL_SECONDS, session.interrupt)
        timer.start()
        try:
            return session.query(sql, params).columns, None
        except Error as error:
            if _MISTAKE.search(str(error).partition("\n")[0]):
                raise
            return [], str(error)
        finally:
            timer.cancel()
            timer.join()


def _check_columns(names: list[str]) -> None:
    if LABEL in names:
        raise Error(f"the query has a column '{LABEL}' of its own; rename it with AS")


class Batch:
    """
    Traces that are each loaded alone; see batch(). `traces` has their names, in the order of every result. After a run,
    `errors` is a frame of those that failed, and `warnings` one of what was wrong with the others.
    """

    def __init__(self, paths: Paths, *, client: Any = None, storage_options: Mapping[str, Any] | None = None,
                 processes: int | None = None, timeout: float | None = None, frame_marker: str | None = None) -> None:
        if processes is not None and (processes < 1 or client is not None):
            raise Error("processes is a number from 1 up, and only for a batch without a client")
        if timeout is not None and not timeout > 0:
            raise Error(f"timeout is a number of seconds above 0, not {timeout}")
        self._client, self._processes = client, processes
        self._common: dict[str, Any] = {"storage_options": dict(storage_options or {}), "timeout": timeout,
                                        "frame_marker": frame_marker}
        given = [os.fsdecode(path) for path in ([paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths)]
        listing = (given, os.getcwd(), self._common["storage_options"])
        self._sources: list[_fleet_sources.Source] = (
            _fleet_sources.expand(*listing) if client is None else
            client.submit(_fleet_sources.expand, *listing, pure=False).result())
        self.traces: list[str] = [source.name for source in self._sources]
        self._keep({})

    def _keep(self, outcomes: dict[int, Outcome]) -> None:
        named = [(self.traces[index], outcomes[index]) for index in sorted(outcomes)]
        self.errors: Any = text_frame([LABEL, "kind", "message"],
                                      [(name, *outcome.failure) for name, outcome in named if outcome.failure])
        self.warnings: Any = text_frame([LABEL, "message"],
                                        [(name, text) for name, outcome in named for text in outcome.warnings])

    def _outcomes(self, job: Job) -> Generator[tuple[int, Outcome], None, None]:
        tasks = list(enumerate(self._sources))
        if self._client is not None:
            return _fleet_dask.run(self._client, job, tasks)
        cores = len(os.sched_getaffinity(0))
        processes = max(1, min(self._processes or cores, len(tasks)))
        return _fleet_workers.run(job, tasks, processes, max(1, cores // processes), threading.Event())

    def _run(self, job: Job, blank_error: str | None = None) -> list[tuple[str, Piece]]:
        """If a trace fails as a blank one did before any has succeeded, the request is to blame."""
        outcomes: dict[int, Outcome] = {}
        self._keep({})
        with contextlib.closing(self._outcomes(job)) as running:
            for index, outcome in running:
                if outcome.piece:
                    _check_columns(outcome.piece.names)
                    blank_error = None
                elif outcome.failure == ("query", blank_error):
                    raise Error(blank_error)
                outcomes[index] = outcome
        self._keep(outcomes)
        self._warn()
        return [(name, piece) for index, name in enumerate(self.traces) if (piece := outcomes[index].piece)]

    def _warn(self) -> None:
        for table, name, verb in ((self.errors, "errors", "failed"), (self.warnings, "warnings", "had warnings")):
            if len(table):
                warnings.warn(f"{table[LABEL].nunique()} of {len(self)} traces {verb}; see the batch's .{name}. The "
                              f"first is {table[LABEL][0]!r}: {table['message'][0]!r}", BatchWarning, stacklevel=4)

    def query(self, sql: str, params: Parameters | None = None) -> Any:
        """A pandas.DataFrame of every trace's rows, after a column `trace`. Raises Error if the SQL is wrong."""
        names, blank_error = _rehearse(sql, params)
        _check_columns(names)
        plain = dict(params) if isinstance(params, Mapping) else None if params is None else list(params)
        return frame_of(self._run(Job(sql=sql, params=plain, **self._common), blank_error), names)

    def report(self, section: str | None = None, *, start: Time | None = None, end: Time | None = None,
               process: int | str | None = None) -> Any:
        """
        A pandas.DataFrame with a row for each trace: its totals, and its whole report. With a `section` such as
        "processes" or "gpus.engines", it has a row for each item of that list instead. The rest is as Trace.report().
        """
        if section is not None:
            with Trace(_BLANK, threads=1) as blank:
                lists = {key for key, value in blank.report().items() if isinstance(value, list)} | _OPTIONAL_LISTS
            if section.partition(".")[0] not in lists:
                raise Error(f"the report has no list {section!r}; it has {', '.join(sorted(lists))}")
        job = Job(section=section, window={"start": start, "end": end, "process": process}, **self._common)
        return frame_of(self._run(job), [])

    def __len__(self) -> int:
        return len(self.traces)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} traces{f', {len(self.errors)} failed' if len(self.errors) else ''}>"


def batch(paths: Paths, *, client: Any = None, storage_options: Mapping[str, Any] | None = None,
          processes: int | None = None, timeout: float | None = None, frame_marker: str | None = None) -> Batch:
    """
    `paths` is a path, a glob, a folder of traces or an fsspec URL, or several of these. They are read by `processes`
    local processes, by default one for each core, or on the cluster of a Dask `client`. `timeout` is in seconds for
    each trace.
    """
    return Batch(paths, client=client, storage_options=storage_options, processes=processes, timeout=timeout,
                 frame_marker=frame_marker)
