#!/usr/bin/env python3
"""How often `diff --fail-above 2` fails seeded pairs of runs: of one workload, and with 10% more GPU time after.

    bench/diff_rates.py FENCELINE
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
writer = import_module("writers.runs")


@dataclass
class Workload:
    frames: int
    memory: float  # the correlation of neighbouring frames' drift
    drift: float
    tail: float
    runs: int = 1
    stray: float = 0  # how far whole runs differ


WORKLOADS = [
    Workload(200, 0.9, 0.03, 0.03),
    Workload(600, 0.95, 0.04, 0.05),
    Workload(200, 0.98, 0.1, 0.03),
    Workload(30, 0.9, 0.03, 0.03),
    Workload(60, 0.9, 0.03, 0.03, 5, 0.015),
]


def write_side(folder: Path, workload: Workload, seed: int, scale: float) -> Path:
    folder.mkdir(exist_ok=True)
    rng = random.Random(seed)
    for run in range(workload.runs):
        level = scale * math.exp(rng.gauss(0, workload.stray))
        costs = writer.drifting_costs(rng.random(), workload.frames, level, workload.memory, workload.drift,
                                      workload.tail)
        (folder / str(run)).write_text(writer.recording(writer.program([[cost] for cost in costs])))
    return folder


def measure(binary: str, workload: Workload, seeds: range, scratch: Path) -> str:
    failures, covered = {1.0: 0, 1.1: 0}, 0
    for seed in seeds:
        before = write_side(scratch / "before", workload, 2 * seed, 1)
        for scale in failures:
            after = write_side(scratch / "after", workload, 2 * seed + 1, scale)
            done = subprocess.run([binary, "diff", before, after, "--fail-above=2", "--format=json", "--threads=1"],
                                  capture_output=True)
            if done.returncode not in (0, 3):
                sys.exit(done.stderr.decode())
            failures[scale] += done.returncode == 3
        change = next(c for c in json.loads(done.stdout)["changes"] if c["figure"] == "gpu_time_per_frame")
        covered += change["low_percent"] <= 10 <= change["high_percent"]
    count = len(seeds)
    return f"same {failures[1.0] / count:.1%}, slower {failures[1.1] / count:.1%}, covered {covered / count:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--pairs", type=int, default=200)
    options = parser.parse_args()
    for workload in WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            seeds = range(options.first_seed, options.first_seed + options.pairs)
            print(workload, measure(options.binary, workload, seeds, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
