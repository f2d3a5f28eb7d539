"""Checks that very many threads, tracks, names, unfinished jobs and the like cause nothing quadratic.

Each crowd of crowds.py is written with a tenth of --count things and with all of them. Each use of the two traces is
timed in CPU seconds, loading included. The status is 1 if a thing costs over 3 times as much in the larger one: linear
work gives 1, or up to 2 as it outgrows the caches, and quadratic work gives 10. Such a run is stopped early.
"""

import argparse
import math
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from http.client import HTTPException
from multiprocessing import get_context
from pathlib import Path

from crowds import CROWDS, Crowd
from view import CLIENT, cpu_seconds

STEP, MAX_RATIO, TRIES, PATIENCE_SECONDS = 10, 3, 2, 60
QUERIES = "SELECT " + ", ".join(f"(SELECT count(*) FROM {rows})" for rows in (
    "slice JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) JOIN process USING (upid)",
    "(SELECT sum(dur) FROM slice GROUP BY name)",
    "(SELECT sum(dur) FROM thread_state GROUP BY utid)",
    "counter_span JOIN track t ON t.id = track_id",
    "gpu_job j JOIN gpu_engine e ON e.id = j.engine_id LEFT JOIN slice s ON s.id = j.slice_id",
    "flow JOIN slice s ON s.id = slice_in"))
USES: dict[str, list[str]] = {
    "report": ["report"], "why": ["why"], "queries": ["query", "-Q", QUERIES], "outline": [],
    "perfetto": ["export", "--format", "perfetto", "-o", "-"], "json": ["export", "--format", "json", "-o", "-"]}


def write(path: Path, name: str, form: str, count: int) -> None:
    (crowd,) = (crowd for crowd in CROWDS if crowd.name == name)
    path.write_bytes(crowd.forms[form](crowd.events(count)))


def trace_of(folder: Path, crowd: Crowd, form: str, count: int) -> Path:
    path = folder / f"{crowd.name}-{count}.{form}"
    if not path.exists():
        with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:  # which gives its memory back
            pool.submit(write, path, crowd.name, form, count).result()
    return path


def cost(binary: str, use: str, trace: Path, limit: float) -> float:
    """CPU seconds, or infinity if it was stopped at the limit."""
    def set_limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(limit), math.ceil(limit)))

    if use == "outline":
        try:
            with CLIENT.view(trace, binary=binary, stderr=subprocess.DEVNULL, preexec_fn=set_limit) as server:
                if server.request("api/outline").status != 200:
                    sys.exit(f"no outline of {trace}")
                return cpu_seconds(server)
        except (OSError, HTTPException, AssertionError):
            return math.inf
    command = [binary, USES[use][0], str(trace), *USES[use][1:]]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=set_limit)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) == -signal.SIGKILL:
        return math.inf
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return float(usage.ru_utime + usage.ru_stime)


def growth(binary: str, use: str, small: Path, large: Path) -> tuple[float, float]:
    """The larger trace's seconds, and how many times as much a thing costs there."""
    base = min(cost(binary, use, small, PATIENCE_SECONDS) for _ in range(TRIES))
    allowed, seconds = base * STEP * MAX_RATIO, math.inf
    if math.isinf(base):
        return math.inf, math.inf
    for _ in range(TRIES):
        seconds = min(seconds, cost(binary, use, large, allowed))
        if seconds <= allowed or math.isinf(seconds):
            break
    return seconds, seconds / base / STEP


def check_count(binary: str, crowd: Crowd, trace: Path, count: int) -> None:
    command = [binary, "query", str(trace), "--format", "csv", "-Q", f"SELECT count(*) FROM {crowd.counted}"]
    found = int(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1])
    if found < count:
        sys.exit(f"{trace.name} gives only {found} rows of {crowd.counted}")


def try_crowd(args: argparse.Namespace, folder: Path, crowd: Crowd, form: str) -> bool:
    small, large = (trace_of(folder, crowd, form, count) for count in (args.count // STEP, args.count))
    check_count(args.binary, crowd, small, args.count // STEP)
    # What follows loading is the same for every format.
    uses = args.uses if form == next(iter(crowd.forms)) else args.uses[:1]
    results = {use: growth(args.binary, use, small, large) for use in uses}
    met = all(ratio <= MAX_RATIO for _, ratio in results.values())
    print(f"{crowd.name + '.' + form:34}", *(f"{use} {seconds:.2f} s {ratio:.1f}x " for use, (seconds, ratio) in
                                             results.items()), "" if met else "GROWS", flush=True)
    if not args.keep:
        large.unlink()
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=1_000_000, help="of things in the larger trace")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for CROWD.FORMAT")
    parser.add_argument("--uses", nargs="+", choices=USES, default=list(USES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the traces there, and use those it has")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        results = [try_crowd(args, args.keep or Path(folder), crowd, form) for crowd in CROWDS for form in crowd.forms
                   if re.search(args.only, f"{crowd.name}.{form}")]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
