"""Measures how fast a million rows of a generated trace reach pandas, from the query to the DataFrame.

With a checkout of Perfetto, its Python client fetches the same rows, and the status is 1 if they differ, or unless
ours come 10 times as fast. That client talks to `fenceline serve`, or with --perfetto to Perfetto's own shell.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

FASTER, ROWS, SECONDS = 10, 1_000_000, 150
QUERIES = {
    "a table": f"SELECT ts, dur, utid, end_state, priority FROM sched LIMIT {ROWS}",
    "a join": f"SELECT ts, dur, name, end_state, priority FROM sched JOIN thread USING (utid) LIMIT {ROWS}",
}


def best_of(repeats: int, fetch: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        frame = None  # so that freeing the last one is not timed
        began = time.perf_counter()
        frame = fetch()
        times.append(time.perf_counter() - began)
    return min(times), frame


def open_client(args: argparse.Namespace, path: Path, stack: ExitStack) -> Any:
    sys.path.insert(0, str(Path(args.checkout) / "python"))
    perfetto = importlib.import_module("perfetto.trace_processor")
    if args.perfetto:
        config = perfetto.TraceProcessorConfig(bin_path=args.perfetto)
        return stack.enter_context(perfetto.TraceProcessor(trace=str(path), config=config))
    server = stack.enter_context(subprocess.Popen([args.binary, "serve", "--port", "0", path], stdout=subprocess.PIPE))
    stack.callback(server.terminate)
    assert server.stdout
    address = server.stdout.readline().decode().strip().removeprefix("http://")
    if not address:  # Without one, the client would download a shell of its own.
        sys.exit("fenceline serve did not start")
    return stack.enter_context(perfetto.TraceProcessor(addr=address))


def are_equal(ours: Any, theirs: Any) -> bool:
    return bool((ours.astype(object).where(ours.notna(), None).values == theirs.values).all())


def measure(name: str, trace: Any, client: Any, must_be_equal: bool) -> bool:
    seconds, ours = best_of(5, lambda: trace.query(QUERIES[name]).to_pandas())
    if len(ours) != ROWS:
        sys.exit(f"{name} gave {len(ours)} rows, not {ROWS}")
    print(f"{name:8} {seconds * 1000:6.0f} ms", end="" if client else "\n")
    if not client:
        return True
    their_seconds, theirs = best_of(3, lambda: client.query(QUERIES[name]).as_pandas_dataframe())
    agree = are_equal(ours, theirs) if must_be_equal else ours.shape == theirs.shape
    print(f"; the client {their_seconds * 1000:.0f} ms, {their_seconds / seconds:.1f} times as long",
          "" if agree else "(the rows differ)")
    return agree and their_seconds >= FASTER * seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--checkout", default=os.environ.get("PERFETTO_CHECKOUT"), help="Perfetto's source")
    parser.add_argument("--perfetto", metavar="SHELL", help="the path of trace_processor_shell")
    args = parser.parse_args()
    os.environ["FENCELINE_LIBRARY"] = str(Path(args.binary).absolute().with_name("libfenceline.so"))
    sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "trace.pftrace"
        with path.open("wb") as out:
            out.writelines(importlib.import_module("writers.workload").as_proto(SECONDS))
        trace = importlib.import_module("fenceline").Trace(path)
        client = open_client(args, path, stack) if args.checkout else None
        server = "Perfetto's shell" if args.perfetto else "`fenceline serve`"
        print(f"{ROWS:,} rows of 5 columns into pandas;",
              f"Perfetto's client talks to {server}" if client else "set PERFETTO_CHECKOUT to compare with its client")
        met = [measure(name, trace, client, not args.perfetto) for name in QUERIES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
