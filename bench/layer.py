"""Measures the CPU time that the Vulkan layer adds to a submit of ten render passes, recording them included.

The test program runs on the mock driver, in turn alone and under `fenceline record`; each figure is the least of nine
runs. The whole process counts, so the layer is also charged for the mock's running of the commands that it adds.
The status is 1 if that comes to 20 µs or more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TARGET_US, RUNS, PASSES = 20, 9, 10


class Cost(NamedTuple):
    submits: int
    thread_us: float
    process_us: float


def measure(build: Path, *before: str | Path) -> Cost:
    folder = build / "tests/vulkan"
    environment = os.environ | {"VK_DRIVER_FILES": str(folder / "mock.json")}
    done = subprocess.run([*before, folder / "scenarios", "benchmark"], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    submits, thread_ns, process_ns = map(int, done.stdout.split()[-3:])
    return Cost(submits, thread_ns / submits / 1e3, process_ns / submits / 1e3)


def measure_recorded(binary: Path, trace: Path) -> Cost:
    """A layer that skipped work would look cheap, so every pass must be in the trace."""
    cost = measure(binary.parent, binary, "record", "--no-kernel", "--no-counters", "--no-report", "-o", trace, "--")
    sql = "SELECT count(*) FROM gpu_slice WHERE render_pass != 0"
    passes = int(subprocess.check_output([binary, "query", trace, "--format", "csv", "-Q", sql]).split()[-1])
    if passes != cost.submits * PASSES:
        sys.exit(f"the trace has {passes} of {cost.submits * PASSES} render passes")
    return cost


def least(costs: list[Cost]) -> Cost:
    return Cost(costs[0].submits, min(cost.thread_us for cost in costs), min(cost.process_us for cost in costs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary.absolute()
    with tempfile.TemporaryDirectory() as folder:
        turns = [(measure(binary.parent), measure_recorded(binary, Path(folder, "trace"))) for _ in range(RUNS)]
    alone, recorded = least([turn[0] for turn in turns]), least([turn[1] for turn in turns])
    added = recorded.process_us - alone.process_us
    print(f"Vulkan layer: {added:.1f} µs of CPU a submit of {PASSES} render passes (target: under {TARGET_US}), "
          f"{recorded.thread_us - alone.thread_us:.1f} µs of it in the program's thread; "
          f"{recorded.process_us:.1f} µs with the layer, {alone.process_us:.1f} µs without")
    return added >= TARGET_US


if __name__ == "__main__":
    sys.exit(main())
