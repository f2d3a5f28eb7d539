"""
Runs a job on child processes. Each is a new interpreter that imports only this package: a fork would copy the caller's
locks, and multiprocessing's spawn would run the caller's script again.
"""

import collections
import multiprocessing.connection
import signal
import subprocess
import sys
import threading
import time
from typing import Generator

from ._fleet_child import Job, Outcome
from ._fleet_sources import Source
from ._library import Error

Task = tuple[int, Source]

_START = "import sys; sys.path[:] = sys.argv[2:]; import fenceline._fleet_child as child; child.serve(int(sys.argv[1]))"
_POLL_SECONDS = 0.1
_MAX_FAILED_STARTS = 3
_WORTH_A_RETRY = ("crash", "read")


class _Child:
    def __init__(self, job: Job) -> None:
        self.connection, theirs = multiprocessing.connection.Pipe()
        with theirs:
            # In a session of its own, Ctrl-C reaches only the caller, who ends it.
            self._process = subprocess.Popen(
                [sys.executable, *["-B"] * sys.dont_write_bytecode, "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True)
        self.is_ready = False
        self.task: Task | None = None
        self.deadline: float | None = None
        self.send(job)

    def send(self, message: object) -> None:
        try:
            self.connection.send(message)
        except ConnectionError:
            pass  # Reading shows that it died.

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self.connection.close()

    def cause_of_death(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        return f"ended with status {status}" if status >= 0 else f"died of a signal: {signal.strsignal(-status)}"


class _Pool:
    def __init__(self, job: Job, threads: int, stop: threading.Event) -> None:
        self._job, self._threads, self._stop = job, threads, stop
        self._children: list[_Child] = []
        self._failed_starts = 0

    def _remove(self, child: _Child) -> None:
        child.kill()
        self._children.remove(child)

    def _assign(self, child: _Child, task: Task) -> None:
        child.task = task
        child.deadline = None if self._job.timeout is None else time.monotonic() + self._job.timeout
        child.send((task[1].location, self._threads))

    def _receive(self, child: _Child) -> Outcome | None:
        try:
            message = child.connection.recv()
        except (EOFError, OSError):
            cause = child.cause_of_death()
            self._remove(child)
            self._failed_starts += not child.is_ready
            if self._failed_starts >= _MAX_FAILED_STARTS:
                raise Error(f"cannot start a worker with {sys.executable}: it {cause}") from None
            return Outcome(failure=("crash", f"the process that read it {cause}"))
        child.is_ready, self._failed_starts = True, 0
        return message if isinstance(message, Outcome) else None

    def _check(self, child: _Child) -> Outcome | None:
        if child.connection.poll():
            return self._receive(child)
        if child.task and child.deadline is not None and time.monotonic() > child.deadline:
            self._remove(child)
            return Outcome(failure=("timeout", f"it took more than {self._job.timeout:g} s"))
        return None

    def run(self, tasks: list[Task], size: int) -> Generator[tuple[Task, Outcome], None, None]:
        waiting = collections.deque(tasks)
        while (waiting or any(child.task for child in self._children)) and not self._stop.is_set():
            while waiting and len(self._children) < size:
                self._children.append(_Child(self._job))
            for child in self._children[:size]:
                if waiting and child.is_ready and not child.task:
                    self._assign(child, waiting.popleft())
            multiprocessing.connection.wait([child.connection for child in self._children], _POLL_SECONDS)
            for child in list(self._children):
                if (outcome := self._check(child)) and (task := child.task):
                    child.task = None
                    yield task, outcome

    def shrink(self, size: int) -> None:
        while len(self._children) > size:
            self._remove(self._children[-1])


def run(job: Job, tasks: list[Task], processes: int, threads: int,
        stop: threading.Event) -> Generator[tuple[int, Outcome], None, None]:
    """Second tries come last and alone, since what killed a process may have been its neighbours' use of memory."""
    pool, again = _Pool(job, threads, stop), []
    try:
        for task, outcome in pool.run(tasks, processes):
            if outcome.failure and outcome.failure[0] in _WORTH_A_RETRY:
                again.append(task)
            else:
                yield task[0], outcome
        pool.shrink(1)
        yield from ((task[0], outcome) for task, outcome in pool.run(again, 1))
    finally:
        pool.shrink(0)
