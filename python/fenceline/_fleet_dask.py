"""
Runs a job on a Dask cluster. A task is a few traces, which the worker gives to a child process: no trace can then crash
or stall the worker. Dask itself runs a task again if its worker dies.
"""

import contextlib
import importlib
import threading
import uuid
import weakref
from typing import Any, Generator, Iterator

from . import _fleet_workers
from ._fleet_child import Job, Outcome
from ._fleet_workers import Task

# A task pays for starting a process, and a dead worker loses a task's work.
_TASKS_PER_THREAD = 4
_MAX_TRACES_PER_TASK = 100

# Dask cannot cancel a task that has begun, so each worker keeps a flag for every run that it has a part in.
_stop_flags: "weakref.WeakValueDictionary[str, threading.Event]" = weakref.WeakValueDictionary()
_stop_flags_lock = threading.Lock()


def _stop_flag(run_id: str) -> threading.Event:
    with _stop_flags_lock:
        return _stop_flags.setdefault(run_id, threading.Event())


def _stop(run_id: str) -> None:
    """The timer keeps the flag for a task that was just starting."""
    flag = _stop_flag(run_id)
    flag.set()
    keeper = threading.Timer(10, flag.set)
    keeper.daemon = True
    keeper.start()


class _Share:
    """An object of its own, as Dask would search lists and tuples for tasks."""

    def __init__(self, run_id: str, job: Job, tasks: list[Task]) -> None:
        self.run_id, self.job, self.tasks = run_id, job, tasks


def _read_traces(share: _Share) -> dict[int, Outcome]:
    return dict(_fleet_workers.run(share.job, share.tasks, 1, 1, _stop_flag(share.run_id)))


class _Run:
    def __init__(self, client: Any, job: Job) -> None:
        self.client, self.job, self.id = client, job, uuid.uuid4().hex
        self.pending: dict[Any, list[Task]] = {}

    def outcomes(self, groups: list[list[Task]], killed: list[Task]) -> Iterator[tuple[int, Outcome]]:
        """Adds to `killed` what Dask gave up on, after too many workers had died with it."""
        distributed = importlib.import_module("distributed")
        for group in groups:
            share, key = _Share(self.id, self.job, group), f"fenceline-{uuid.uuid4().hex}"
            self.pending[self.client.submit(_read_traces, share, key=key)] = group
        for future in distributed.as_completed(list(self.pending), loop=self.client.loop):
            try:
                yield from future.result().items()
            except distributed.KilledWorker:
                killed += self.pending[future]
            del self.pending[future]
            future.release()


def run(client: Any, job: Job, tasks: list[Task]) -> Generator[tuple[int, Outcome], None, None]:
    threads = max(1, sum(client.nthreads().values()))
    size = max(1, min(_MAX_TRACES_PER_TASK, len(tasks) // (threads * _TASKS_PER_THREAD)))
    ours = _Run(client, job)
    suspects: list[Task] = []
    guilty: list[Task] = []
    try:
        yield from ours.outcomes([tasks[first:first + size] for first in range(0, len(tasks), size)], suspects)
        # Dask blames every task that a dead worker held, so only a trace that runs alone can be judged.
        for task in suspects:
            yield from ours.outcomes([[task]], guilty)
        yield from ((index, Outcome(failure=("crash", "every Dask worker that took it died"))) for index, _ in guilty)
    finally:
        if ours.pending:
            # The cluster may be what failed, and that error is the one to show.
            with contextlib.suppress(Exception):
                client.cancel(list(ours.pending))
                client.run(_stop, ours.id, on_error="ignore")
