"""Measures loading on generated traces, beside `trace-cmd report` and beside merely reading the file.

Fenceline's time is a whole `fenceline report`, the best of five. The kernel formats hold the same events; the status is
1 if one is not loaded 5 times as fast as trace-cmd prints them, or takes more than half the trace.dat's size in memory.
With --perfetto, its shell loads the files that it can read too, and the same targets hold against it.
Then the same amount is loaded as 64 files, which may take 1.3 times as long as one.
"""

import argparse
import gzip
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

FASTER, SMALLER = 5, 2
FILES, MANY_FILES_RATIO = 64, 1.3
WORKLOAD = importlib.import_module("writers.workload")
FORMS: dict[str, Callable[[int], Iterator[bytes]]] = WORKLOAD.FORMS


@dataclass(order=True)
class Cost:
    seconds: float
    megabytes: float


def measure(*command: str | Path, repeats: int = 5) -> Cost:
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6))
    return min(costs)


def generate(path: Path, seconds: int) -> None:
    with path.open("wb") as out:
        out.writelines(FORMS[path.name](seconds))


def generate_many(folder: Path, seconds: int) -> None:
    """The whole, its consecutive pieces, and ranks, which are pieces that all cover the same time."""
    form, _, compression = folder.name.partition(".")

    def write(name: str, *arguments: int) -> None:
        with gzip.open(folder / name, "wb", 1) if compression else (folder / name).open("wb") as out:
            for part in WORKLOAD.FORMS[form](*arguments):
                out.write(part)

    folder.mkdir(parents=True)
    write("whole", seconds * FILES)
    for number in range(FILES):
        write(f"piece{number:02}", seconds, number * seconds)
        write(f"rank{number:02}", seconds, 0, *[number] * (form == "json"))


def compare_many(binary: str, folder: Path) -> bool:
    ranks: list[str | Path] = []
    for rank in sorted(folder.glob("rank*")):
        ranks += ["--machine", rank.name, rank] if folder.name in WORKLOAD.KERNEL_FORMS else [rank]
    inputs: dict[str, Sequence[str | Path]] = {
        "whole": [folder / "whole"], "pieces": sorted(folder.glob("piece*")), "ranks": ranks}
    # In turns, so that a busy spell of the machine slows all alike.
    turns = [{name: measure(binary, "report", *words, repeats=1) for name, words in inputs.items()} for _ in range(5)]
    costs = {name: min(turn[name] for turn in turns) for name in inputs}
    whole = costs.pop("whole")
    for name, cost in costs.items():
        print(f"{folder.name:7} {FILES} {name}: {cost.seconds / whole.seconds:.2f}x the time of one file "
              f"({whole.seconds:.3f} s), {cost.megabytes / whole.megabytes:.2f}x its memory")
    return all(cost.seconds <= MANY_FILES_RATIO * whole.seconds for cost in costs.values())


def many_files(binary: str, seconds: int) -> bool:
    met = True
    for form in (*WORKLOAD.KERNEL_FORMS, "json", "json.gz"):
        with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                pool.submit(generate_many, Path(folder, form), max(round(seconds / FILES), 1)).result()
            met &= compare_many(binary, Path(folder, form))
    return met


def compare(ours: Cost, theirs: Cost, name: str) -> bool:
    faster, smaller = theirs.seconds / ours.seconds, theirs.megabytes / ours.megabytes
    print(f"{'':6} against {name}: {faster:.1f}x as fast, {smaller:.1f}x as small")
    return faster >= FASTER and smaller >= SMALLER


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seconds", type=int, default=150, help="of trace, with 22,000 events in each")
    parser.add_argument("--perfetto", metavar="SHELL", help="the path of trace_processor_shell")
    parser.add_argument("--many", action="store_true", help="only compare 64 files with one")
    args = parser.parse_args()
    if args.many:
        return 0 if many_files(args.binary, args.seconds) else 1
    met = True
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        paths = [Path(folder, form) for form in FORMS]
        # A child's peak memory starts from its parent's, so the large buffers are made elsewhere.
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            list(pool.map(generate, paths, [args.seconds] * len(paths)))
        dat = Path(folder, "dat")
        trace_cmd = Cost(measure("trace-cmd", "report", dat, repeats=1).seconds, dat.stat().st_size / 1e6)
        for path in paths:
            size, ours = path.stat().st_size / 1e6, measure(args.binary, "report", path)
            alone, reading = measure(args.binary, "report", path, "--threads", "1"), measure("cat", path)
            print(f"{path.name:6} {size:.0f} MB in {ours.seconds:.3f} s ({size / ours.seconds:.0f} MB/s) and "
                  f"{ours.megabytes:.0f} MB; {ours.seconds / reading.seconds:.1f}x the time to read it, "
                  f"{alone.seconds / ours.seconds:.2f}x as fast as on one thread")
            if path.name in WORKLOAD.KERNEL_FORMS:
                met &= compare(ours, trace_cmd, "trace-cmd's time and the trace.dat's size")
            if args.perfetto and path != dat:
                met &= compare(ours, measure(args.perfetto, path, "-Q", "SELECT 1", repeats=1), "Perfetto")
    met &= many_files(args.binary, args.seconds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
